//! What a run compares against, and targets that come and go.

use serde_json::json;

use crate::support::objects::{STATEFUL_SET, WIDGET};
use crate::support::test_env::TestEnv;

#[test]
fn when_stable_lets_an_earlier_rollout_finish_and_follows_the_next() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    db.set_image("db:2.held");

    let mut watch = env.watch(json!({"target": db.reference()}));
    assert!(!watch.waits_as("WaitingForStable").is("StableBeforeStarting"));
    env.pod("db-0").release("db:2.held");
    let armed = watch.waits_as("Armed");
    assert_eq!(armed.condition("StableBeforeStarting")["reason"], "Stable");
    assert!(!armed.is("Started"));

    db.set_image("db:3");
    watch.ends("RolledOut");
    assert_eq!(env.pod("db-0").get()["spec"]["containers"][0]["image"], "db:3");
}

#[test]
fn immediate_arms_on_a_broken_target_and_follows_its_fix() {
    let env = TestEnv::shared();
    let db = env.object(STATEFUL_SET, "db");
    db.create_workload(
        "db:1.unpullable",
        json!({"replicas": 1, "updateStrategy": {"type": "OnDelete"}}),
    );
    env.pod("db-0")
        .until("fail to pull", |pod| pod["status"].to_string().contains("ImagePull"));

    let mut watch = env.arm(json!({"target": db.reference(), "baseline": "Immediate", "failureGracePeriod": "0s"}));
    assert_eq!(
        watch.latest().condition("StableBeforeStarting")["reason"],
        "NotRequired"
    );
    db.set_image("db:2");
    watch.waits("the old pod to block", |report| {
        report.is("Started") && report.blocker("db-0").is_some()
    });
    env.pod("db-0").delete();

    watch.ends("RolledOut");
}

#[test]
pub fn immediate_arms_on_an_absent_target_and_follows_its_first_install() {
    let env = TestEnv::shared();
    let db = env.object(STATEFUL_SET, "db");
    let mut watch = env.arm(json!({"target": db.reference(), "baseline": "Immediate"}));
    assert!(!watch.latest().is("Started"));

    db.create_workload("db:1", json!({"replicas": 2}));

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
fn none_follows_a_change_that_is_already_made() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    db.set_image("db:2.held");

    let mut watch = env.watch(json!({"target": db.reference(), "baseline": "None"}));
    let report = watch.waits_naming(&["db-0"]);
    assert!(report.is("Started"));
    assert_eq!(report.condition("StableBeforeStarting")["reason"], "NotRequired");
    env.pod("db-0").release("db:2.held");

    watch.ends("RolledOut");
}

#[test]
fn a_missing_target_is_named_and_clears_when_it_appears() {
    let env = TestEnv::shared();
    let widget = env.object(WIDGET, "cache");
    let mut when_stable = env.watch(json!({"target": widget.reference()}));
    let mut none = env.watch(json!({"target": widget.reference(), "baseline": "None"}));
    assert!(
        !when_stable
            .waits_as("TargetNotFound")
            .assert_mentions(&["cache"])
            .is("StableBeforeStarting")
    );
    assert!(!none.waits_as("TargetNotFound").is("Started"));

    widget.create_ready();

    when_stable.waits_as("Armed");
    none.ends("RolledOut");
}

#[test]
fn creating_the_target_again_is_a_start() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.reference()}));

    widget.delete();
    widget.create_ready();

    watch.ends("RolledOut");
}

#[test]
fn a_target_deleted_mid_rollout_fails_the_run() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.reference(), "failureGracePeriod": "1s"}));
    widget.edit_to_generation(2);
    watch.until_started();

    widget.delete();

    watch.ends("TargetDeleted").assert_mentions(&["cache"]);
}
