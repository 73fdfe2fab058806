//! Deployments, rolled out by the real controller.

use serde_json::{Value, json};

use crate::support::cluster::succeed;
use crate::support::objects::Object;
use crate::support::route::Route;
use crate::support::test_env::TestEnv;
use crate::support::{condition, merged, now};

fn slow_to_stop(seconds: u64) -> Value {
    json!({"template": {"spec": {"terminationGracePeriodSeconds": seconds}}})
}

fn until_overdue(web: &Object) {
    // If a write conflicts, the Deployment controller can go on taking a Recreate for complete, and start no clock.
    let under_way =
        json!({"type": "Progressing", "status": "True", "reason": "ReplicaSetUpdated", "lastUpdateTime": now()});
    web.patch_status(json!({"conditions": [under_way]}));
    web.until("pass its progress deadline", |web| {
        condition(&web["status"], "Progressing")["reason"] == "ProgressDeadlineExceeded"
    });
}

#[test]
pub fn scaling_is_no_start_and_the_later_change_is() {
    let env = TestEnv::shared();
    let web = env.deployment(2, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));

    web.patch(json!({"metadata": {"annotations": {"owner": "shop"}}, "spec": {"replicas": 5}}));
    web.until_updated(5);
    let advice = Route::current().spells("baseline: None", "--baseline None");
    assert_eq!(watch.waits_naming(&["2", "5", advice]).reason(), "Armed");
    assert!(!watch.latest().is("Started"));

    web.set_image("web:2");
    assert_eq!(watch.ends("RolledOut").progress(), [5, 5, 5]);
}

#[test]
fn a_second_change_is_followed_unless_told_to_fail() {
    let env = TestEnv::shared();
    let web = env.deployment(2, json!({}));
    let mut follows = env.arm(json!({"target": web.reference()}));
    let mut strict = env.arm(json!({"target": web.reference(), "ifSuperseded": "Fail"}));

    web.set_image("web:2.held");
    web.set_image("web:3");

    strict.ends("Superseded");
    assert_eq!(follows.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
fn one_replica_that_may_be_unavailable_is_not_done_with_none_ready() {
    let env = TestEnv::shared();
    let web = env.deployment(
        1,
        json!({"strategy": {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}}}),
    );
    let mut watch = env.arm(json!({"target": web.reference()}));

    web.set_image("web:2.held");
    let pod = env.pod_with("web:2.held");
    watch.waits("none to be ready", |report| {
        report.progress() == [1, 1, 0] && report.blocker(&pod.name).is_some()
    });
    assert_eq!(condition(&web.get()["status"], "Available")["status"], "True");
    pod.steer("ready");

    assert_eq!(watch.ends("RolledOut").progress(), [1, 1, 1]);
}

#[test]
fn a_paused_rollout_blocks_until_it_is_resumed() {
    let env = TestEnv::shared();
    let web = env.deployment(2, json!({}));
    web.patch(json!({"spec": {"paused": true}}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "0s"}));

    web.set_image("web:2");
    assert!(watch.waits_naming(&["paused", "kubectl rollout resume"]).is("Started"));
    web.patch(json!({"spec": {"paused": false}}));

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
fn a_fresh_progress_deadline_fails_and_names_the_pod() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "1s"}));

    web.set_image("web:2.held");
    let pod = env.pod_with("web:2.held");
    watch.waits_naming(&[&pod.name, "0/1 new pods ready; 1 old pod still serves"]);
    web.patch(json!({"spec": {"progressDeadlineSeconds": 2}}));

    let verdict = watch.ends("TargetFailed");
    assert!(
        verdict
            .assert_mentions(&["ProgressDeadlineExceeded"])
            .message()
            .contains(&pod.name)
    );
}

#[test]
fn the_progress_deadline_of_an_earlier_rollout_does_not_fail_its_undo() {
    let env = TestEnv::shared();
    let web = env.deployment(1, merged(slow_to_stop(3600), json!({"strategy": {"type": "Recreate"}})));
    web.patch(json!({"spec": {"progressDeadlineSeconds": 2}}));
    web.set_image("web:2.held.lingers");
    let stuck = env.pod_with("web:2.held.lingers");
    until_overdue(&web);
    let overdue = web.patch(json!({"spec": {"progressDeadlineSeconds": 600}}))["status"]["conditions"].take();
    let mut watch = env.arm(json!({"target": web.reference(), "baseline": "Immediate", "failureGracePeriod": "0s"}));

    web.set_image("web:1");
    watch.waits("the old pod to be terminating", |report| {
        report.is("Started")
            && report
                .blocker(&stuck.name)
                .is_some_and(|pod| pod["reason"] == "Terminating")
    });
    web.until("be observed", |web| {
        web["status"]["observedGeneration"] == web["metadata"]["generation"]
    });
    // Whether the Deployment controller keeps the condition depends on the order in which it sees the counts move.
    let stale = web.patch_status(json!({"conditions": overdue}));
    assert_eq!(
        condition(&stale["status"], "Progressing")["reason"],
        "ProgressDeadlineExceeded"
    );
    stuck.steer("ready");

    watch.ends("RolledOut");
}

#[test]
fn scaling_to_zero_is_done_once_no_pod_is_left() {
    let env = TestEnv::shared();
    let web = env.deployment(1, slow_to_stop(3600));
    let pod = env.pod_with("web:1");
    pod.steer("lingers");
    web.patch(json!({"spec": {"replicas": 0}}));
    web.until_updated(0);

    let mut watch = env.watch(json!({"target": web.reference(), "baseline": "None"}));
    watch.waits_naming(&[&pod.name]);
    pod.steer("ready");

    assert_eq!(watch.ends("RolledOut").progress(), [0, 0, 0]);
}

#[test]
fn an_old_pod_that_lingers_holds_the_run() {
    let env = TestEnv::shared();
    let web = env.deployment(1, slow_to_stop(3600));
    let old = env.pod_with("web:1");
    old.steer("lingers");
    let mut watch = env.arm(json!({"target": web.reference()}));

    web.set_image("web:2");
    web.until_updated(1);
    watch.waits_naming(&[&old.name, "Terminating"]);
    old.steer("ready");

    watch.ends("RolledOut");
}

#[test]
pub fn an_old_pod_holds_the_run_though_its_replica_set_is_gone() {
    let env = TestEnv::shared();
    let web = env.deployment(1, merged(slow_to_stop(3600), json!({"revisionHistoryLimit": 0})));
    let old = env.pod_with("web:1");
    old.steer("lingers");
    web.set_image("web:2");
    let set = format!(
        "rs/{}",
        old.get()["metadata"]["ownerReferences"][0]["name"].as_str().unwrap()
    );
    succeed(&mut env.kubectl(&["wait", "--for=delete", "--timeout=2m", &set]));

    let mut watch = env.watch(json!({"target": web.reference(), "baseline": "None"}));
    watch.waits_naming(&[&old.name, "Terminating"]);
    old.steer("ready");

    watch.ends("RolledOut");
}

#[test]
fn one_old_pod_among_many_holds_the_runs_on_a_wide_deployment() {
    let env = TestEnv::shared();
    let strategy = json!({"revisionHistoryLimit": 0, "strategy": {"rollingUpdate": {"maxSurge": "100%"}}});
    let web = env.deployment(40, merged(slow_to_stop(3600), strategy));
    let old = env.pod_with("web:1");
    old.steer("lingers");
    let mut watches = [(); 2].map(|()| env.arm(json!({"target": web.reference()})));

    web.set_image("web:2");
    for watch in &mut watches {
        watch.waits_naming(&["40/40 pods ready", &old.name, "Terminating"]);
    }
    old.steer("ready");
    for watch in &mut watches {
        assert_eq!(watch.ends("RolledOut").progress(), [40, 40, 40]);
    }
}

#[test]
fn an_old_pod_holds_the_run_only_until_its_deletion_deadline() {
    let env = TestEnv::shared();
    let web = env.deployment(1, slow_to_stop(5));
    let old = env.pod_with("web:1");
    old.steer("lingers");
    let mut watch = env.arm(json!({"target": web.reference()}));

    web.set_image("web:2");

    let verdict = watch.ends("RolledOut");
    assert!(verdict.seconds_to_done_from(&old.get()["metadata"]["deletionTimestamp"]) >= 0);
}

#[test]
fn a_target_deleted_midway_fails() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "1s"}));
    web.set_image("web:2.held");
    watch.until_started();

    web.delete();

    watch.ends("TargetDeleted").assert_mentions(&["web"]);
}

#[test]
fn a_target_deleted_and_created_again_is_a_rollout() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));

    web.delete();
    web.create_workload("web:1", json!({"replicas": 2}));

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}
