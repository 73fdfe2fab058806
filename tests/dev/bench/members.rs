//! What one member's rollout costs in a selector or a release of many Deployments, against the same in a small one.

use std::fs::{self, File};
use std::ops::Range;
use std::path::PathBuf;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};

use super::api::for_each;
use super::fleet::Fleet;
use super::served::{Group, microseconds_each, spent_on, until_at_rest, until_idle};
use super::size::WideSize;
use super::{row, start_cluster};
use crate::support::cluster::Cluster;
use crate::support::controller::Controller;
use crate::support::items;
use crate::support::sandbox::poll;

const FOLLOWERS: [&str; 3] = ["a RolloutWatch's selector", "a ReleaseWatch", "`rolloutwatch release`"];
/// Every Deployment of a fleet has this label.
const LABEL: (&str, &str) = ("app.kubernetes.io/name", "shop");
/// The release's command makes a file to show that it runs, and exits once that file is gone.
const COMMAND: &str = r#"touch "$0"; while [ -e "$0" ]; do sleep 0.2; done"#;

/// The Deployments of one namespace. Three processes follow them at once, so that they share the writes.
struct Members {
    fleet: Fleet,
    watches: [(Group, Controller); 2],
    release: Release,
}

/// A running `rolloutwatch release`.
struct Release {
    process: Child,
    marker: PathBuf,
    output: PathBuf,
}

pub fn measure(size: &WideSize) {
    let cluster = start_cluster();
    let sides = size.members.map(|count| Members::start(&cluster, count));
    let mut spent = [[Duration::ZERO; 2]; FOLLOWERS.len()];
    for numbers in size.turns_of(size.changed_members) {
        for (side, members) in sides.iter().enumerate() {
            for (follower, cost) in members.cost(numbers.clone()).into_iter().enumerate() {
                spent[follower][side] += cost;
            }
        }
    }
    for members in sides {
        members.release.finish(size.changed_members);
    }
    for (follower, spent) in FOLLOWERS.into_iter().zip(spent) {
        let [small, large] = spent.map(|spent| microseconds_each(spent, size.changed_members) / 1e3);
        row(
            &format!(
                "CPU per changed member, in {follower} of {} Deployments",
                size.members[1]
            ),
            &format!("{large:.2} ms"),
            &format!("{:.2} × that with {} ({small:.2} ms)", large / small, size.members[0]),
        );
    }
}

impl Members {
    fn start(cluster: &Cluster, count: usize) -> Self {
        let fleet = Fleet::in_one_namespace(cluster, &format!("members-{count}"));
        fleet.add_deployments(0..count);
        let namespace = fleet.namespace(0);
        let selector = json!({"matchLabels": {LABEL.0: LABEL.1}});

        let rollout = Group::of_rollouts(cluster, &namespace, "selector");
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "selector": selector});
        rollout.add(1, &json!({"target": target, "stableFor": "1h"}));
        let release = Group::of_releases(cluster, &namespace, "release");
        release.add(1, &json!({"members": {"selector": selector}, "stableFor": "1h"}));
        let watches = [rollout, release].map(|group| {
            let controller = group.start_controller(cluster, &["--watch-namespaces", &namespace]);
            (group, controller)
        });
        let members = Self {
            fleet,
            watches,
            release: Release::start(cluster, &namespace),
        };
        members.until_at_rest("Armed");
        members
    }

    fn until_at_rest(&self, reason: &str) {
        for (group, controller) in &self.watches {
            group.until_reason(reason);
            until_at_rest(controller);
        }
        until_idle(self.release.process.id());
    }

    /// Returns each follower's CPU time for the rollouts of these members.
    fn cost(&self, numbers: Range<usize>) -> [Duration; FOLLOWERS.len()] {
        let [rollout, release] = self.watches.each_ref().map(|(_, controller)| controller.process.id());
        spent_on([rollout, release, self.release.process.id()], || {
            for_each(numbers.clone(), |number| self.fleet.change_template(number));
            // Without this wait, Settling might still be that of the turn before.
            for (group, _) in &self.watches {
                group.until_reason("Progressing");
            }
            for_each(numbers, |number| self.fleet.replace_pod(number));
            self.until_at_rest("Settling");
        })
    }
}

impl Release {
    /// Returns once the command runs, which it does only after the members' baselines are taken.
    fn start(cluster: &Cluster, namespace: &str) -> Self {
        let marker = cluster.sandbox.path(&format!("{namespace}.running"));
        let output = cluster.sandbox.path(&format!("{namespace}.json"));
        let process = cluster
            .rolloutwatch(&cluster.kubeconfig)
            .args(["release", "-n", namespace, "-l", &format!("{}={}", LABEL.0, LABEL.1)])
            .args(["--stable-for=0s", "-o", "json", "--", "sh", "-c", COMMAND])
            .arg(&marker)
            .stdout(File::create(&output).unwrap())
            .spawn()
            .unwrap();
        poll(|| marker.exists().then_some(())).expect("the release never ran its command");
        Self {
            process,
            marker,
            output,
        }
    }

    fn finish(mut self, changed: usize) {
        fs::remove_file(&self.marker).unwrap();
        let exit = poll(|| self.process.try_wait().unwrap()).expect("the release never ended");
        let output = fs::read_to_string(&self.output).unwrap();
        let verdict: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
        assert!(exit.success(), "the release failed: {verdict}");
        let members = items(&verdict["members"]).iter();
        assert_eq!(members.filter(|member| member["change"] == "Changed").count(), changed);
    }
}
