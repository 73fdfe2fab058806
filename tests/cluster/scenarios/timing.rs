//! Timeouts, `stableFor`, `failureGracePeriod` and `ifUnchanged`. Times are checked only from below.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::support::objects::STATEFUL_SET;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;
use crate::support::{condition, now};

#[test]
pub fn when_nothing_changes_either_timeout_ends_never_started() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let began = now().into();
    let mut watches = [("startTimeout", 2), ("timeout", 8)].map(|(field, seconds)| {
        (
            env.arm(json!({"target": db.reference(), field: format!("{seconds}s")})),
            seconds,
        )
    });

    for (watch, seconds) in &mut watches {
        let verdict = watch.ends("NeverStarted");
        assert!(verdict.is("StableBeforeStarting") && !verdict.is("Started"));
        assert!(verdict.seconds_to_done_from(&began) >= *seconds);
    }
}

#[test]
fn a_target_that_never_becomes_stable_ends_never_stable() {
    let env = TestEnv::shared();
    let db = env.object(STATEFUL_SET, "db");
    db.create_workload("db:1.held", json!({"replicas": 1}));
    env.pod("db-0").until("run", |pod| pod["status"]["phase"] == "Running");

    // The start timeout has not begun to count.
    let began = now().into();
    let mut watch = env.watch(json!({"target": db.reference(), "timeout": "6s", "startTimeout": "1s"}));

    let verdict = watch.ends("NeverStable");
    verdict.assert_mentions(&["db-0"]);
    assert_eq!(verdict.condition("StableBeforeStarting")["status"], "False");
    assert_eq!(verdict.condition("Started")["status"], "False");
    assert!(verdict.seconds_to_done_from(&began) >= 6);
}

#[test]
fn a_stuck_rollout_times_out_and_the_start_timeout_no_longer_applies() {
    repeat_if_late(10, |window| {
        let env = TestEnv::shared();
        let db = env.stateful_set(2, json!({}));
        let began = now().into();
        let seconds = window.0.as_secs() + 5;
        let timer = window.start();
        let mut watch = env.arm(
            json!({"target": db.reference(), "timeout": format!("{seconds}s"), "startTimeout": window.to_string()}),
        );

        db.set_image("db:2.held");
        env.pod_with("db:2.held");
        timer.check()?;

        let verdict = watch.ends("TimedOut");
        let blocker = verdict.blocker("db-1").expect("db-1 is no blocker");
        assert_eq!(blocker["kind"], "Pod");
        assert_eq!(blocker["node"], env.pod("db-1").get()["spec"]["nodeName"]);
        assert!(verdict.seconds_to_done_from(&began) >= seconds);
        Ok(())
    });
}

#[test]
fn a_timeout_of_zero_is_none() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.reference(), "timeout": "0s"}));

    widget.edit_to_generation(2);
    watch.waits_as("Progressing");
    widget.report_ready("True", 2);

    watch.ends("RolledOut");
}

#[test]
fn a_relapse_restarts_stable_for() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.watch(json!({"target": widget.reference(), "baseline": "None", "stableFor": "12s"}));
    watch.waits_as("Settling");

    sleep(Duration::from_secs(2));
    widget.report_ready("False", 1);
    let recovered = widget.report_ready("True", 1);

    let since = &condition(&recovered["status"], "Ready")["lastTransitionTime"];
    assert!(watch.ends("RolledOut").seconds_to_done_from(since) >= 12);
}

#[test]
fn a_failure_that_clears_within_the_grace_period_does_not_fail_the_run() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let mut watch = env.arm(json!({"target": db.reference()}));

    db.set_image("db:2.misconfigured");
    watch.waits_naming(&["db-0", "CreateContainerConfigError"]);
    env.pod("db-0").release("db:2.misconfigured");

    watch.ends("RolledOut");
}

#[test]
fn a_failure_before_the_start_does_not_fail_the_run() {
    repeat_if_late(8, |window| {
        let env = TestEnv::shared();
        let db = env.stateful_set(1, json!({}));
        let timer = window.start();
        let mut watch =
            env.arm(json!({"target": db.reference(), "failureGracePeriod": "0s", "startTimeout": window.to_string()}));

        env.pod("db-0").steer("exits-1");
        env.pod("db-0").until("crash", |pod| {
            pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == "CrashLoopBackOff"
        });
        timer.check()?;

        watch.ends("NeverStarted");
        Ok(())
    });
}

#[test]
fn if_unchanged_accepts_a_stable_target_at_the_start_timeout() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let began = now().into();

    let mut watch = env.arm(json!({"target": db.reference(), "startTimeout": "3s", "ifUnchanged": "Succeed"}));

    let verdict = watch.ends("Unchanged");
    assert!(!verdict.is("Started"));
    assert!(verdict.seconds_to_done_from(&began) >= 3);
}

#[test]
fn if_unchanged_does_not_accept_a_broken_target() {
    let env = TestEnv::shared();
    let db = env.object(STATEFUL_SET, "db");
    db.create_workload("db:1.held", json!({"replicas": 1}));

    let mut watch = env.arm(json!({
        "target": db.reference(), "baseline": "Immediate", "ifUnchanged": "Succeed", "startTimeout": "1s", "timeout": "8s",
    }));

    watch.ends("NeverStarted");
}

#[test]
fn if_unchanged_still_follows_a_change() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let mut watch = env.arm(json!({"target": db.reference(), "startTimeout": "1m", "ifUnchanged": "Succeed"}));

    db.set_image("db:2");

    watch.ends("RolledOut");
}
