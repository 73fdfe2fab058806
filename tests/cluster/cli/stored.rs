//! `create` and `wait`.

use std::sync::Arc;

use rustix::process::Signal;
use serde_json::json;

use super::invocation::Shell;
use crate::support::cluster::{Cluster, succeed};
use crate::support::condition;
use crate::support::objects::ROLLOUT_WATCH;
use crate::support::test_env::TestEnv;

fn create(shell: &Shell, arguments: &str) -> String {
    shell.exits(0, &format!("create {arguments}")).stdout.trim_end().into()
}

#[test]
fn create_returns_a_fresh_armed_watch_and_wait_its_verdict() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    let mut names = Vec::new();
    for (image, code, reason) in [("web:2", 0, "RolledOut"), ("Web:3", 1, "PodFailed")] {
        let name = create(&shell, "deploy/web");
        let watch = env.object(ROLLOUT_WATCH, &name).get();
        assert_eq!(condition(&watch["status"], "StableBeforeStarting")["status"], "True");
        assert_eq!(watch["spec"]["ttlSecondsAfterFinished"], 86_400);
        let mut wait = shell.start(&format!("wait {name}"));
        wait.until("Armed");
        web.set_image(image);
        wait.exits(code).says(&[reason]);
        assert_eq!(
            shell
                .exits(code, &format!("wait rw/{name} -o json"))
                .json()
                .pop()
                .unwrap()["reason"],
            reason
        );
        names.push(name);
    }
    assert_ne!(names[0], names[1]);
}

#[test]
fn create_prints_no_name_unless_the_watch_is_armed() {
    let env = TestEnv::shared();
    let printed = Shell::new(&env).exits(3, "create deploy/missing --timeout 2s");
    assert_eq!(printed.says(&["NeverStable"]).stdout, "");
}

#[test]
fn kubectl_accepts_what_a_dry_run_prints() {
    let env = TestEnv::shared();
    let shell = Shell::new(&env);
    let manifests = [
        "deploy/web --expect-image '*/web:2' --expect-annotation release=012 --run-id no --requires 'co --all'",
        "widgets -l 'tier in (front),!old' --condition Ready=False --min-count 2 --baseline None",
        "clusterrole/system:basic-user --current 'has(self.rules)' --start-timeout 90s --if-unchanged succeed",
        "endpoints/web --absent --baseline None",
    ]
    .map(|arguments| create(&shell, &format!("{arguments} --dry-run")));
    let stored = || succeed(&mut env.kubectl(&["get", "rw", "-o", "name"])).lines().count();
    assert_eq!(stored(), 0);
    succeed(
        env.kubectl(&["apply", "-f"])
            .arg(shell.write("watches.yaml", manifests.join("\n---\n"))),
    );
    assert_eq!(stored(), manifests.len());
}

#[test]
fn wait_tells_of_a_watch_that_is_missing_deleted_or_out_of_time() {
    let env = TestEnv::shared();
    let target = env.deployment(1, json!({})).reference();
    let shell = Shell::new(&env);
    let watch = env.store("release", json!({"target": target}));
    shell.exits(2, "wait relaese").says(&["did you mean release"]);
    shell.exits(2, "wait deploy/web").says(&["use status"]);
    shell
        .exits(3, "wait release --timeout 1s")
        .says(&["no verdict in time"]);
    let mut wait = shell.start("wait release");
    wait.until("Armed");
    watch.object.delete();
    wait.exits(1).says(&["deleted"]);

    let name = create(&shell, "deploy/web --start-timeout 1s");
    shell.exits(3, &format!("wait {name}")).says(&["NeverStarted"]);
}

#[test]
fn with_no_crd_and_then_no_controller_nothing_passes_for_a_verdict() {
    let env = TestEnv::within(Arc::new(Cluster::start()));
    let web = env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    shell.exits(2, "create deploy/web").says(&["install the chart"]);
    shell.exits(2, "wait web").says(&["install the chart"]);
    shell.exits(0, "run deploy/web -- kubectl set image deploy/web app=web:2");

    env.cluster.install_chart(&[]);
    let mut controller = env.cluster.start_controller(&[]);
    let watch = env.store("release", json!({"target": web.reference(), "baseline": "None"}));
    shell.exits(0, "wait release");
    controller.process.stop(Signal::TERM);

    web.set_image("Web:3");
    watch.object.patch(json!({"spec": {"runID": "second"}}));
    let mut wait = shell.start("wait release");
    wait.until("WaitingForController");
    let _controller = env.cluster.start_controller(&[]);
    wait.exits(1).says(&["PodFailed"]);
}
