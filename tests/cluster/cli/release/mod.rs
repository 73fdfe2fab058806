//! `rolloutwatch release`, in front of real kubectl and real Helm 3 and 4.

mod access;
mod display;
mod helm;
mod input;
mod naming;
mod verdicts;

use std::fs;

use serde_json::{Value, json};

use super::invocation::{Invocation, Printed, Shell};
use crate::support::helm::{HELM_3, HELM_4};
use crate::support::items;
use crate::support::releases::stream;
use crate::support::test_env::TestEnv;

#[derive(Clone, Copy, PartialEq)]
enum Deployer {
    Kubectl,
    Helm3,
    Helm4,
}

/// A release named `shop`, whose manifests are a kustomization and a chart at once.
struct Shop<'a> {
    env: &'a TestEnv,
    shell: Shell<'a>,
    deployer: Deployer,
}

impl<'a> Shop<'a> {
    fn new(env: &'a TestEnv, deployer: Deployer) -> Self {
        let shell = Shell::new(env);
        fs::create_dir_all(shell.directory.join("shop/templates")).unwrap();
        shell.write(
            "shop/Chart.yaml",
            json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0"}),
        );
        shell.write("shop/kustomization.yaml", json!({"resources": ["templates/all.yaml"]}));
        Self { env, shell, deployer }
    }

    fn helm(&self) -> String {
        let program = if self.deployer == Deployer::Helm3 {
            &*HELM_3
        } else {
            &*HELM_4
        };
        program.display().to_string()
    }

    /// Writes the manifests, and returns the command that releases them.
    fn command(&self, objects: &[Value]) -> String {
        self.shell.write("shop/templates/all.yaml", stream(objects));
        match self.deployer {
            Deployer::Kubectl => "kubectl apply -k shop".into(),
            _ => format!(
                "{} upgrade --install shop ./shop -n {}",
                self.helm(),
                self.env.namespace
            ),
        }
    }

    fn start(&self, objects: &[Value], flags: &str) -> Invocation {
        self.shell
            .start(&format!("release -o json {flags} -- {}", self.command(objects)))
    }

    #[track_caller]
    fn passes(&self, objects: &[Value], reason: &str) -> ReleaseVerdict {
        ReleaseVerdict::of(self.start(objects, "").exits(0), reason)
    }

    #[track_caller]
    fn fails(&self, objects: &[Value], reason: &str) -> ReleaseVerdict {
        ReleaseVerdict::of(self.start(objects, "--failure-grace-period 1s").exits(1), reason)
    }
}

/// The last line of `-o json`.
struct ReleaseVerdict(Value);

impl ReleaseVerdict {
    #[track_caller]
    fn of(printed: Printed, reason: &str) -> Self {
        let verdict = printed.json().pop().unwrap();
        assert_eq!(
            [&verdict["event"], &verdict["reason"]],
            ["verdict", reason],
            "{printed:#?}"
        );
        Self(verdict)
    }

    /// Each member is written like `Deployment/web Changed Ok`.
    fn rows(&self) -> Vec<String> {
        let row = |member: &Value| {
            let [kind, name, change, result] =
                ["kind", "name", "change", "result"].map(|field| member[field].as_str().unwrap());
            format!("{kind}/{name} {change} {result}")
        };
        items(&self.0["members"]).iter().map(row).collect()
    }

    #[track_caller]
    fn has(&self, rows: &[&str]) -> &Self {
        for row in rows {
            assert!(
                self.rows().contains(&row.to_string()),
                "expected {row:?} in {:#}",
                self.0
            );
        }
        self
    }

    #[track_caller]
    fn says(&self, fact: &str) -> &Self {
        assert!(
            self.0["message"].as_str().unwrap().contains(fact),
            "expected {fact:?} in {:#}",
            self.0
        );
        self
    }
}
