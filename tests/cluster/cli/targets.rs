//! kubectl's ways of naming things.

use std::path::Path;

use serde_json::json;

use super::invocation::{Invocation, Shell};
use crate::support::objects::DEPLOYMENT;
use crate::support::test_env::TestEnv;

#[test]
fn every_spelling_finds_its_object() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}))
        .patch(json!({"metadata": {"labels": {"app": "web"}}}));
    env.widget("knob");
    let operator = env.operator("dns").name;
    let shell = Shell::new(&env);
    for (target, object) in [
        ("deploy/web", "Deployment/web"),
        ("Deployment web", "Deployment/web"),
        ("deployments.apps/web", "Deployment/web"),
        ("deployments.v1.apps/web", "Deployment/web"),
        ("deploy -l 'app in (web, db)'", "Deployment/web"),
        ("deploy --all", "Deployment/web"),
        ("widget/knob", "Widget/knob"),
        ("widgets.example.com/knob", "Widget/knob"),
        ("Widget.v1.example.com knob", "Widget/knob"),
        ("widgets.example/knob", "Widget/knob"),
        ("sa/default", "ServiceAccount/default"),
        ("no/node-a", "Node/node-a"),
        ("clusterrole/view -n elsewhere", "ClusterRole/view"),
        (&format!("co/{operator}"), &format!("ClusterOperator/{operator}")),
    ] {
        assert_eq!(
            shell.exits(0, &format!("check {target} -o json")).verdicts(),
            [format!("{object} stable")]
        );
    }
    shell.exits(0, "status clusterrole/view").says(&["RolledOut"]);
}

#[test]
fn requires_takes_a_target_with_its_own_flags() {
    let (env, other) = (TestEnv::shared(), TestEnv::shared());
    env.deployment(1, json!({}));
    let knob = other.widget("knob");
    knob.report_ready("False", 1);
    let requires = format!(
        "--requires no/node-a --requires 'widgets -l tier=front -n {}'",
        other.namespace
    );
    let shell = Shell::new(&env);
    let mut status = shell.start(&format!("status deploy/web {requires}"));
    status.until("knob");
    knob.report_ready("True", 1);
    status.exits(0);
}

#[test]
fn a_mistyped_kind_or_name_gets_the_nearest_match() {
    let env = TestEnv::shared();
    env.object(DEPLOYMENT, "checkout").create_workload("web:1", json!({}));
    let shell = Shell::new(&env);
    shell.exits(2, "check wigdet/knob").says(&["did you mean widget"]);
    shell
        .exits(2, "check widgets.exmaple.com/knob")
        .says(&["did you mean widgets.example.com"]);
    shell.exits(1, "check deploy/chekcout").says(&["did you mean checkout"]);
    shell
        .start("run deploy/chekcout -- touch ran")
        .until("did you mean checkout");
    assert!(!shell.has("ran"));
    let target = json!({"apiVersion": "apps/v1", "kind": "Deploymnet", "name": "checkout"});
    let watch = json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "spec": {"target": target}});
    shell.write("watch.json", watch);
    shell.start("status -f watch.json").until("did you mean Deployment");
}

#[test]
fn works_as_a_kubectl_plugin() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    let kubectl = |line| Invocation::start(&mut shell.program(&env.cluster.tools_directory().join("kubectl"), line));
    kubectl("rolloutwatch run deploy/web -- kubectl set image deploy/web app=web:2")
        .exits(0)
        .says(&["RolledOut"]);
    kubectl("rolloutwatch run deploy/web -- false").exits(4);
    kubectl("rolloutwatch run --help")
        .exits(0)
        .says(&["Usage: kubectl rolloutwatch run", "Examples:"]);
}

#[test]
fn bash_completes_commands_and_flags() {
    let env = TestEnv::shared();
    let shell = Shell::new(&env);
    let script = r#"source <(rolloutwatch completions bash)
        COMP_WORDS=(rolloutwatch "$@") COMP_CWORD=$#
        _rolloutwatch rolloutwatch "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
        echo "${COMPREPLY[@]}""#;
    shell.write("complete.sh", script);
    for (typed, offered) in [
        ("sta", "status"),
        ("run --stab", "--stable-for"),
        ("run --baseline Im", "Immediate"),
    ] {
        let mut bash = shell.program(Path::new("bash"), &format!("complete.sh {typed}"));
        assert_eq!(Invocation::start(&mut bash).exits(0).stdout.trim(), offered);
    }
}
