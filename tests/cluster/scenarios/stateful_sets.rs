//! StatefulSets, rolled out by the real controller.

use serde_json::json;

use crate::support::test_env::TestEnv;
use crate::support::workloads::partition;
use crate::support::{condition, merged};

#[test]
fn progress_counts_up_through_twelve_replicas() {
    let env = TestEnv::shared();
    let db = env.stateful_set(12, json!({}));
    let mut watch = env.arm(json!({"target": db.reference()}));

    db.set_image("db:2.held");
    for ordinal in (0..12).rev() {
        let pod = format!("db-{ordinal}");
        watch.waits(&format!("{pod} to be updated and in the way"), |report| {
            report.progress()[..2] == [12, 12 - ordinal] && report.blocker(&pod).is_some()
        });
        env.pod(&pod).release("db:2.held");
    }

    let verdict = watch.ends("RolledOut");
    assert_eq!(verdict.progress(), [12, 12, 12]);
    assert!(verdict.is("Started") && verdict.blockers().is_empty());
}

fn canary_then_the_rest(first_ordinal: u64) {
    let env = TestEnv::shared();
    let pod = |offset| format!("db-{}", first_ordinal + offset);
    let db = env.stateful_set(5, merged(partition(3), json!({"ordinals": {"start": first_ordinal}})));

    let mut canary = env.arm(json!({"target": db.reference()}));
    db.set_image("db:2.held");
    env.pod(&pod(4)).release("db:2.held");
    canary.waits_naming(&[&pod(3)]);
    env.pod(&pod(3)).release("db:2.held");
    assert_eq!(canary.ends("Partitioned").progress()[1], 2);

    let mut rest = env.arm(json!({"target": db.reference()}));
    db.patch(json!({"spec": partition(0)}));
    env.pod(&pod(2)).release("db:2.held");
    env.pod(&pod(1)).release("db:2.held");
    rest.waits("the last pod", |report| {
        report.progress()[1] == 5 && report.blocker(&pod(0)).is_some()
    });
    env.pod(&pod(0)).release("db:2.held");
    assert_eq!(rest.ends("RolledOut").progress(), [5, 5, 5]);
}

#[test]
pub fn a_partition_ends_one_run_and_lowering_it_is_another() {
    canary_then_the_rest(0);
}

#[test]
fn a_partition_is_an_offset_from_the_first_ordinal() {
    canary_then_the_rest(8);
}

#[test]
fn on_delete_waits_and_names_the_pods_to_delete() {
    let env = TestEnv::shared();
    let db = env.stateful_set(2, json!({"updateStrategy": {"type": "OnDelete"}}));
    let mut watch = env.arm(json!({"target": db.reference()}));

    db.set_image("db:2");
    assert!(watch.waits_naming(&["db-0", "db-1"]).is("Started"));
    env.pod("db-0").delete();
    watch.waits("only db-1 to be left", |report| {
        report.mentions("db-1") && !report.mentions("db-0")
    });
    env.pod("db-1").delete();

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
fn ready_pods_are_not_enough_before_min_ready_seconds() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let mut watch = env.arm(json!({"target": db.reference(), "baseline": "Immediate"}));

    let mut template = db.get()["spec"]["template"].take();
    template["spec"]["containers"][0]["image"] = "db:2".into();
    db.patch(json!({"spec": {"minReadySeconds": 20, "template": template}}));

    let verdict = watch.ends("RolledOut");
    let pod = env.pod("db-0").get();
    assert_eq!(pod["spec"]["containers"][0]["image"], "db:2");
    assert!(verdict.seconds_to_done_from(&condition(&pod["status"], "Ready")["lastTransitionTime"]) >= 20);
}

#[test]
fn scaling_a_dying_pod_and_new_labels_are_no_start() {
    let env = TestEnv::shared();
    let db = env.stateful_set(3, json!({}));
    let mut watch = env.arm(json!({"target": db.reference()}));

    db.patch(json!({"metadata": {"labels": {"team": "storage"}}}));
    let old_uid = env.pod("db-0").get()["metadata"]["uid"].take();
    env.pod("db-0").delete();
    env.pod("db-0")
        .until("be replaced", |pod| !pod.is_null() && pod["metadata"]["uid"] != old_uid);
    db.patch(json!({"spec": {"replicas": 7}}));
    db.until_updated(7);
    let report = watch.waits("the scaling to be named", |report| {
        report.mentions("3") && report.mentions("7")
    });
    assert_eq!(report.reason(), "Armed");
    assert!(!watch.latest().is("Started"));

    db.set_image("db:2");
    assert_eq!(watch.ends("RolledOut").progress(), [7, 7, 7]);
}

#[test]
fn an_old_pod_that_is_still_terminating_holds_the_run() {
    let env = TestEnv::shared();
    let slow_to_stop = json!({"template": {"spec": {"terminationGracePeriodSeconds": 3600}}});
    let db = env.stateful_set(1, slow_to_stop);
    env.pod("db-0").steer("lingers");
    let mut watch = env.arm(json!({"target": db.reference()}));

    db.set_image("db:2");
    env.pod("db-0")
        .until("be terminating", |pod| pod["metadata"]["deletionTimestamp"].is_string());
    watch.waits_naming(&["db-0"]);
    env.pod("db-0").steer("ready");

    watch.ends("RolledOut");
}

#[test]
fn a_set_that_wants_no_pods_is_done_once_none_are_left() {
    let env = TestEnv::shared();
    let db = env.stateful_set(
        1,
        json!({"template": {"spec": {"terminationGracePeriodSeconds": 3600}}}),
    );
    env.pod("db-0").steer("lingers");
    db.patch(json!({"spec": {"replicas": 0}}));

    let mut watch = env.watch(json!({"target": db.reference(), "baseline": "None"}));
    watch.waits_naming(&["db-0"]);
    env.pod("db-0").steer("ready");

    watch.ends("RolledOut");
}

#[test]
fn an_unschedulable_pod_blocks_but_does_not_fail() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let mut watch = env.arm(json!({"target": db.reference(), "failureGracePeriod": "0s"}));

    db.set_image("db:2.unschedulable");
    watch.waits_naming(&["db-0", "Insufficient cpu"]);
    env.pod("db-0").release("db:2.unschedulable");

    watch.ends("RolledOut");
}

#[test]
fn an_unpullable_image_fails_with_the_pod_and_the_cause() {
    let env = TestEnv::shared();
    let db = env.stateful_set(2, json!({}));
    // Long enough for the pod to go from ErrImagePull to ImagePullBackOff and back.
    let mut watch = env.arm(json!({"target": db.reference(), "failureGracePeriod": "8s"}));

    db.set_image("db:2.unpullable");

    let verdict = watch.ends("PodFailed");
    verdict.assert_mentions(&["db-1", "db:2.unpullable"]);
    assert!(verdict.seconds_to_done_from(&env.pod("db-1").get()["metadata"]["creationTimestamp"]) >= 8);
}
