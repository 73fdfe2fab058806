//! What a run makes of its pods over time: crashes, rejections, probes, and pods that go away.

use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::Reason::*,
    rules::testing::{conditions, merged, object, pod, waiting, warning},
    simulation::faults::{FaultKind, SECOND, timestamp},
};

fn watch(rest: Value) -> Script {
    let target = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"});
    Script::new(merged(
        json!({"target": target, "baseline": "None", "failureGracePeriod": "30s"}),
        rest,
    ))
}

fn set(desired: i64, ready: i64) -> Value {
    let status =
        json!({"observedGeneration": 1, "replicas": desired, "readyReplicas": ready, "availableReplicas": ready});
    object(
        "apps/v1",
        "ReplicaSet",
        "web",
        "",
        json!({"spec": {"replicas": desired}, "status": status}),
    )
}

fn watch_job() -> Script {
    watch(json!({"target": {"apiVersion": "batch/v1", "kind": "Job", "name": "job"}}))
}

fn job() -> Value {
    object("batch/v1", "Job", "job", "", json!({}))
}

fn rejected(name: &str, owner: &str) -> Value {
    let status = json!({"phase": "Failed", "reason": "OutOfcpu", "conditions": [], "containerStatuses": []});
    pod(name, owner, json!({"status": status}))
}

fn at(seconds: i64) -> String {
    timestamp(seconds * SECOND).to_string()
}

fn backing_off(restarts: i64) -> Value {
    let mut pod = pod("p", "web", waiting("CrashLoopBackOff"));
    pod["status"]["containerStatuses"][0]["restartCount"] = restarts.into();
    pod
}

fn up(restarts: i64, since: i64) -> Value {
    let container = json!({
        "name": "app", "ready": true, "restartCount": restarts,
        "state": {"running": {"startedAt": at(since)}}, "lastState": {"terminated": {"exitCode": 3}},
    });
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": at(since)});
    pod(
        "p",
        "web",
        json!({"status": {"conditions": [ready], "containerStatuses": [container]}}),
    )
}

fn probed(since: i64) -> Value {
    merged(
        up(0, since),
        json!({"spec": {"containers": [{"name": "app", "livenessProbe": {}}]}}),
    )
}

fn warning_at(seconds: i64, reason: &str, message: &str) -> Value {
    merged(
        warning("p", reason, message, 0),
        json!({"firstTimestamp": at(seconds), "lastTimestamp": at(seconds)}),
    )
}

fn streams(script: &mut Script) -> usize {
    script.process().network.stream_ids().len()
}

#[test]
fn a_crash_fails_only_if_it_comes_a_grace_period_after_the_first() {
    let mut script = watch(json!({}));
    script.apply(&[set(1, 0), backing_off(1)]);
    script.pass(29);
    assert_eq!(script.apply(&[set(1, 0), backing_off(2)]), Progressing);
    assert_eq!(script.pass(200), Progressing, "it waits for its next try");
    assert_eq!(script.apply(&[set(1, 0), backing_off(3)]), PodFailed);
}

#[test]
fn staying_ready_resets_the_clock_of_crashes() {
    for (uptime, expected) in [(9, PodFailed), (12, Progressing)] {
        let mut script = watch(json!({"stableFor": "1m"}));
        script.apply(&[set(1, 0), backing_off(1)]);
        script.pass(40);
        script.apply(&[set(1, 1), up(2, 40)]);
        script.pass(uptime);
        assert_eq!(script.apply(&[set(1, 0), backing_off(2)]), expected);
    }
}

#[test]
fn rejections_fail_if_they_go_on_though_each_rejected_pod_is_deleted() {
    let mut script = watch(json!({}));
    script.apply(&[set(1, 0), rejected("first", "web")]);
    assert_eq!(script.pass(40), Progressing, "one rejection is not many");
    script.apply(&[set(1, 0)]);
    assert_eq!(script.apply(&[set(1, 0), rejected("second", "web")]), PodFailed);
    script.assert_says("OutOfcpu");
}

#[test]
fn failing_pods_that_are_scaled_away_fail_unless_another_has_settled() {
    let failing = pod("failing", "web", waiting("ErrImagePull"));
    for (others, expected) in [(vec![], PodFailed), (vec![pod("settled", "web", json!({}))], RolledOut)] {
        let mut script = watch(json!({}));
        let pods = [&others[..], std::slice::from_ref(&failing)].concat();
        script.apply(&[&[set(2, 0)], &pods[..]].concat());
        script.apply(&[&[set(0, 0)], &pods[..]].concat());
        script.apply(&[set(0, 0)]);
        assert_eq!(script.pass(30), expected);
        script.assert_says(if others.is_empty() {
            "ErrImagePull"
        } else {
            "no pod runs now"
        });
    }
}

#[test]
fn scaling_to_zero_is_no_success_after_a_refusal_or_a_miss_of_a_probe_that_kills() {
    let mut unready = merged(up(0, 0), conditions(&["Ready=False"]));
    unready["status"]["containerStatuses"][0]["ready"] = false.into();
    let refusal = json!({"type": "ReplicaFailure", "status": "True", "message": "no such account"});
    let refused = merged(set(1, 0), json!({"status": {"conditions": [refusal]}}));
    let miss = |message| warning_at(0, "Unhealthy", message);
    for (objects, expected, words) in [
        (
            vec![set(1, 1), probed(0), miss("Liveness probe failed")],
            PodFailed,
            "liveness probe",
        ),
        (
            vec![set(1, 0), unready.clone(), miss("Startup probe failed")],
            PodFailed,
            "startup probe",
        ),
        (
            vec![set(1, 0), unready, miss("Readiness probe failed")],
            RolledOut,
            "no pod runs now",
        ),
        (vec![refused], PodFailed, "no such account"),
    ] {
        let mut script = watch(json!({}));
        script.apply(&objects);
        script.pass(15);
        let deleted = json!({"metadata": {"deletionTimestamp": at(45)}});
        let terminating = objects.get(1).map(|pod| merged(pod.clone(), deleted));
        script.apply(&[set(0, 0)].into_iter().chain(terminating).collect::<Vec<_>>());
        script.pass(20);
        script.apply(&[set(0, 0)]);
        assert_eq!(script.pass(30), expected, "{words}");
        script.assert_says(words);
    }
}

#[test]
fn a_mount_fails_only_if_a_try_fails_after_the_grace_period() {
    let creating = merged(waiting("ContainerCreating"), json!({"status": {"phase": "Pending"}}));
    let tried_at = |seconds| {
        let warning = warning_at(0, "FailedMount", r#"secret "a" not found"#);
        let warning = merged(warning, json!({"lastTimestamp": at(seconds)}));
        [set(1, 0), pod("p", "web", creating.clone()), warning]
    };
    let mut script = watch(json!({}));
    script.apply(&tried_at(0));
    script.pass(16);
    script.apply(&tried_at(16));
    assert_eq!(script.pass(100), Progressing, "the Secret may exist by now");
    assert_eq!(script.apply(&tried_at(116)), PodFailed);
}

#[test]
fn a_job_fails_if_its_pods_keep_being_rejected() {
    let mut script = watch_job();
    script.apply(&[job(), rejected("first", "job")]);
    assert_eq!(script.pass(40), Progressing);
    assert_eq!(script.apply(&[job(), rejected("second", "job")]), PodFailed);
}

#[test]
fn a_job_that_meets_its_deadline_names_what_its_pod_waited_for() {
    let unscheduled = json!({"type": "PodScheduled", "status": "False", "message": "Insufficient cpu"});
    let status = json!({"phase": "Pending", "conditions": [unscheduled], "containerStatuses": []});
    let mut script = watch_job();
    script.apply(&[job(), pod("p", "job", json!({"status": status}))]);
    script.apply(&[job()]);
    assert_eq!(
        script.apply(&[merged(job(), conditions(&["Failed=True"]))]),
        TargetFailed
    );
    script.assert_says("Job/job failed: Pod/p on node-a cannot be scheduled: Insufficient cpu (Unschedulable)");
}

#[test]
fn a_job_whose_pod_got_past_a_wait_reports_no_failure() {
    let mut script = watch_job();
    script.apply(&[job(), pod("p", "job", conditions(&["PodScheduled=False"]))]);
    for status in [up(0, 0)["status"].clone(), json!({"phase": "Succeeded"})] {
        script.apply(&[job(), pod("p", "job", json!({"status": status}))]);
        script.pass(5);
        assert_eq!(script.status().blockers, []);
    }
}

#[test]
fn the_cause_of_a_pod_that_is_gone_survives_a_restart() {
    let mut script = watch(json!({}));
    script.apply(&[set(1, 0), pod("p", "web", waiting("ErrImagePull"))]);
    let stored = script.status().clone();

    let target = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"});
    script.apply(&[set(0, 0)]);
    script.watch = script.add_watch(
        json!({"target": target, "baseline": "None", "failureGracePeriod": "30s"}),
        stored,
    );

    assert_eq!(script.pass(31), PodFailed);
    script.assert_says("ErrImagePull");
}

#[test]
fn success_with_no_pod_wanted_says_so() {
    let mut script = watch(json!({}));
    assert_eq!(script.apply(&[set(0, 0)]), RolledOut);
    script.assert_says("no pod ran");
}

#[test]
fn success_waits_for_the_first_liveness_probe_and_for_a_miss_to_pass() {
    let mut healthy = watch(json!({}));
    assert_eq!(healthy.apply(&[set(1, 1), probed(0)]), Settling);
    assert_eq!(healthy.pass(12), Settling);
    assert_eq!(healthy.pass(1), RolledOut);

    let mut script = watch(json!({"stableFor": "0s"}));
    script.apply(&[
        set(1, 1),
        probed(0),
        warning_at(0, "Unhealthy", "Liveness probe failed: 500"),
    ]);
    assert_eq!(script.pass(22), Progressing);
    script.assert_says("fails the liveness probe of container app: 500");
    assert_eq!(script.pass(1), RolledOut);
}

#[test]
fn success_waits_for_warnings_that_cannot_be_read_but_not_for_forbidden_ones() {
    for (fault, expected, words) in [
        (
            FaultKind::ServerErrors("events"),
            Settling,
            "checking the warning Events",
        ),
        (FaultKind::Forbidden("events"), RolledOut, "No access to events"),
    ] {
        let mut script = watch(json!({"stableFor": "0s"}));
        script.begin_fault(fault);
        script.apply(&[set(1, 1), probed(0)]);
        assert_eq!(script.pass(60), expected);
        script.assert_says(words);
    }
}

#[test]
fn warnings_are_read_only_while_a_followed_pod_is_blocked_or_settling() {
    let creating = merged(
        waiting("ContainerCreating"),
        json!({"metadata": {"creationTimestamp": at(60)}, "status": {"phase": "Pending"}}),
    );
    let mut script = watch(json!({"baseline": "WhenStable", "stableFor": "1h"}));
    script.apply(&[set(1, 1), probed(0)]);
    assert_eq!(script.pass(60), Armed);
    assert_eq!(streams(&mut script), 2, "ReplicaSets and pods");

    let missing = warning_at(60, "FailedMount", r#"secret "a" not found"#);
    script.apply(&[set(1, 0), pod("p", "web", creating), missing]);
    script.pass(4);
    assert_eq!(streams(&mut script), 2);
    script.pass(1);
    assert_eq!(streams(&mut script), 3);
    script.assert_says(r#"secret "a" not found"#);

    assert_eq!(script.apply(&[set(1, 1), up(0, 65)]), Settling);
    assert_eq!(streams(&mut script), 2);
}
