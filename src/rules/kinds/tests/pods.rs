//! What one pod's status and warning Events mean.

use serde_json::{Value, json};

use crate::rules::{Verdict::*, WarningDemand, testing::*};

const MISSING_SECRET: &str = r#"MountVolume.SetUp failed for volume "v" : secret "unmade" not found"#;
const LIVENESS_MISS: &str = "Liveness probe failed: refused";

fn created(age: i64) -> Value {
    json!({"metadata": {"creationTimestamp": ago(age)}})
}

fn starting(owner: &str, age: i64) -> Value {
    let pending = merged(waiting("ContainerCreating"), json!({"status": {"phase": "Pending"}}));
    pod("p", owner, merged(pending, created(age)))
}

/// The pod's one container has this spec and this status, and the pod turned ready or unready `age` seconds ago.
fn with_container(spec: Value, status: Value, age: i64) -> Value {
    let ready = json!({"type": "Ready", "status": status["ready"] == true, "lastTransitionTime": ago(age)});
    let [spec, status] = [spec, status].map(|part| merged(json!({"name": "app"}), part));
    let status = json!({"conditions": [ready], "containerStatuses": [status]});
    pod("p", "", json!({"spec": {"containers": [spec]}, "status": status}))
}

fn running(age: i64) -> Value {
    json!({"ready": true, "state": {"running": {"startedAt": ago(age)}}})
}

fn exit(code: i64, started: i64, finished: i64) -> Value {
    json!({"terminated": {"exitCode": code, "startedAt": ago(started), "finishedAt": ago(finished)}})
}

fn restarted(last: Value, age: i64) -> Value {
    merged(running(age), json!({"restartCount": 1, "lastState": last}))
}

fn misses(message: &str, count: i64, first: i64, last: i64) -> Value {
    merged(
        warning("p", "Unhealthy", message, last),
        json!({"count": count, "firstTimestamp": ago(first)}),
    )
}

#[test]
fn what_needs_a_person_fails_and_what_needs_time_blocks() {
    let mount = |message, age| vec![starting("", 600), warning("p", "FailedMount", message, age)];
    let unscheduled = |message: &str| {
        let condition = json!({"type": "PodScheduled", "status": "False", "message": message});
        vec![pod(
            "p",
            "",
            json!({"status": {"phase": "Pending", "conditions": [condition], "containerStatuses": []}}),
        )]
    };
    let unready = with_container(json!({}), json!({"state": running(30)["state"]}), 30);
    assert_verdicts(&[
        (
            mount(MISSING_SECRET, 1),
            Failing,
            "\"unmade\" not found; create what is missing",
        ),
        (
            mount(MISSING_SECRET, 300),
            Progressing,
            "its last warning was FailedMount",
        ),
        (
            mount("timed out waiting for the condition", 1),
            Progressing,
            "FailedMount: timed out",
        ),
        (
            vec![
                starting("", 9),
                warning("p", "FailedAttachVolume", "Multi-Attach error", 1),
            ],
            Progressing,
            "Multi-Attach error",
        ),
        (
            unscheduled(r#"persistentvolumeclaim "data" not found"#),
            Failing,
            "\"data\" not found",
        ),
        (
            unscheduled("pod has unbound immediate PersistentVolumeClaims"),
            Progressing,
            "unbound",
        ),
        (unscheduled("1 Insufficient cpu"), Progressing, "add capacity"),
        (
            vec![unready, misses("Readiness probe failed: 503", 9, 30, 1)],
            Progressing,
            "container app: Readiness probe failed: 503",
        ),
    ]);
}

#[test]
fn a_job_fails_with_a_pod_that_cannot_start_but_not_with_one_that_crashes() {
    let job = || object("batch/v1", "Job", "job", "", json!({}));
    let with_pod = |reason| vec![job(), pod("p", "job", waiting(reason))];
    let no_account = r#"error looking up service account a/b: serviceaccount "b" not found"#;
    assert_verdicts(&[
        (with_pod("ImagePullBackOff"), Failing, "ImagePullBackOff"),
        (
            with_pod("CreateContainerConfigError"),
            Failing,
            "CreateContainerConfigError",
        ),
        (with_pod("CrashLoopBackOff"), Progressing, "code 3"),
        (with_pod("RunContainerError"), Progressing, "RunContainerError"),
        (
            vec![
                job(),
                starting("job", 9),
                warning("p", "FailedMount", MISSING_SECRET, 1),
            ],
            Failing,
            "unmade",
        ),
        (
            vec![job(), warning("job", "FailedCreate", no_account, 1)],
            Failing,
            "not found; create what is missing",
        ),
    ]);
}

#[test]
fn a_job_fails_with_a_sidecar_that_keeps_its_pod_from_starting_unless_it_counts_the_restarts() {
    let with = |policy: &str, phase: &str| {
        let template = json!({"spec": {"template": {"spec": {"restartPolicy": policy}}}});
        let sidecar = json!({"name": "proxy", "restartCount": 1, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
        let rest = json!({
            "spec": {"restartPolicy": policy, "initContainers": [{"name": "proxy", "restartPolicy": "Always"}]},
            "status": {"phase": phase, "conditions": [], "initContainerStatuses": [sidecar]},
        });
        vec![object("batch/v1", "Job", "job", "", template), pod("p", "job", rest)]
    };
    assert_verdicts(&[
        (with("Never", "Pending"), Failing, "proxy"),
        (with("Never", "Running"), Progressing, "proxy"),
        (with("OnFailure", "Pending"), Progressing, "proxy"),
    ]);
}

#[test]
fn a_pod_that_the_scheduler_holds_back_names_its_claims() {
    let unscheduled = |spec: Value| {
        let status = json!({"phase": "Pending", "conditions": [], "containerStatuses": []});
        let spec = merged(spec, json!({"nodeName": ""}));
        pod("p", "", merged(created(9), json!({"spec": spec, "status": status})))
    };
    let volume = json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]});
    let device = json!({"resourceClaims": [{"resourceClaimName": "gpu"}]});
    let no_template = r#"resourceclaimtemplate.resource.k8s.io "gpus" not found"#;
    let refusal = warning("p", "FailedResourceClaimCreation", no_template, 1);
    assert_verdicts(&[
        (vec![unscheduled(volume)], Progressing, "PersistentVolumeClaim/data"),
        (vec![unscheduled(device)], Progressing, "ResourceClaim/gpu"),
        (vec![unscheduled(json!({})), refusal], Failing, no_template),
    ]);
}

#[test]
fn a_ready_pod_is_not_stable_while_its_liveness_probe_is_failing() {
    let probed = |status, age| with_container(json!({"livenessProbe": {"periodSeconds": 10}}), status, age);
    let other_container = json!({"involvedObject": {"fieldPath": "spec.containers{proxy}"}});
    assert_verdicts(&[
        (vec![probed(running(60), 60)], Stable, ""),
        (
            vec![probed(running(60), 60), misses("Liveness probe errored", 1, 5, 5)],
            Progressing,
            "errored",
        ),
        (
            vec![probed(running(60), 60), misses(LIVENESS_MISS, 1, 19, 19)],
            Progressing,
            LIVENESS_MISS,
        ),
        (
            vec![probed(running(60), 60), misses(LIVENESS_MISS, 1, 25, 25)],
            Stable,
            "",
        ),
        (
            vec![probed(running(60), 60), misses("Startup probe failed", 2, 61, 59)],
            Stable,
            "",
        ),
        (
            vec![
                probed(running(60), 60),
                merged(misses(LIVENESS_MISS, 1, 1, 1), other_container),
            ],
            Stable,
            "",
        ),
        // The kubelet is killing the container, which ignores the signal for its 30 seconds of grace.
        (
            vec![probed(running(70), 70), misses(LIVENESS_MISS, 3, 60, 40)],
            Progressing,
            LIVENESS_MISS,
        ),
        // The restarted container has not yet lived as long as the last one did.
        (
            vec![
                probed(restarted(exit(0, 50, 20), 20), 20),
                misses(LIVENESS_MISS, 3, 41, 21),
            ],
            Progressing,
            "the kubelet killed it: Liveness probe failed",
        ),
        (
            vec![
                probed(restarted(exit(0, 80, 50), 50), 50),
                misses(LIVENESS_MISS, 3, 71, 51),
            ],
            Stable,
            "",
        ),
    ]);
}

#[test]
fn a_probe_or_hook_is_blamed_only_if_it_can_have_killed_the_container() {
    let message = |spec: Value, lived: i64, event: Value| {
        let crashed = with_container(spec, json!({"state": exit(7, lived + 1, 1)}), 1);
        FakeCache::new(&[crashed, event]).assess().findings[0]
            .blocker
            .message
            .clone()
    };
    let probe = || json!({"startupProbe": {"periodSeconds": 10}});
    let startup_misses = |count| misses("Startup probe failed: refused", count, 25, 2);
    let plain = "container app: exited with code 7";
    assert!(message(probe(), 30, startup_misses(3)).ends_with("killed it: Startup probe failed: refused"));
    assert_eq!(message(probe(), 30, startup_misses(2)), plain);
    assert_eq!(message(probe(), 5, startup_misses(3)), plain);
    let hook = json!({"lifecycle": {"postStart": {}}});
    assert!(message(hook, 1, warning("p", "FailedPostStartHook", "it failed", 1)).contains("FailedPostStartHook"));
}

#[test]
fn an_edit_in_place_blocks_until_it_is_applied() {
    let edited = |image: &str, status: Value| {
        let writer = json!({"time": ago(20), "fieldsV1": {"f:spec": {}}});
        let metadata = json!({"generation": 2, "creationTimestamp": ago(900), "managedFields": [writer]});
        let pod = with_container(json!({"image": "web:2"}), merged(status, json!({"image": image})), 900);
        merged(pod, json!({"metadata": metadata}))
    };
    let stopped = |finished| json!({"state": exit(143, 900, finished)});
    let resize = json!([{"type": "Ready", "status": "True"}, {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]);
    assert_verdicts(&[
        (
            vec![edited("docker.io/library/web:1", running(900))],
            Progressing,
            "still runs",
        ),
        (vec![edited("docker.io/library/web:2", running(900))], Stable, ""),
        (
            vec![edited("web:other-tag", restarted(exit(143, 900, 18), 18))],
            Stable,
            "",
        ),
        (
            vec![merged(
                edited("web:other-tag", running(900)),
                json!({"metadata": {"generation": 1}}),
            )],
            Stable,
            "",
        ),
        (vec![edited("web:1", stopped(18))], Progressing, "NotReady"),
        (vec![edited("web:1", stopped(30))], Failing, "code 143"),
        (
            vec![pod("p", "", json!({"status": {"conditions": resize}}))],
            Progressing,
            "PodResizePending: Infeasible",
        ),
        (
            vec![pod("p", "", json!({"status": {"resize": "InProgress"}}))],
            Progressing,
            "InProgress",
        ),
    ]);
}

#[test]
fn the_cause_is_the_first_thing_that_went_wrong() {
    let ended = |phase: &str, code: i64, rest: Value| {
        let spec = json!({"restartPolicy": "Never", "initContainers": [{"name": "helper", "restartPolicy": "Always"}]});
        let status = json!({
            "phase": phase, "conditions": [],
            "initContainerStatuses": [{"name": "helper", "state": exit(137, 60, 1)}],
            "containerStatuses": [{"name": "app", "state": exit(code, 50, 5)}],
        });
        FakeCache::new(&[pod("p", "", json!({"spec": spec, "status": merged(status, rest)}))])
            .assess()
            .findings
    };
    let cause = |rest| ended("Failed", 7, rest)[0].blocker.to_string();
    let preempted = json!({"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler", "lastTransitionTime": ago(6)});
    let two = json!([{"name": "late", "state": exit(2, 50, 3)}, {"name": "early", "state": exit(1, 50, 9)}]);

    assert!(cause(json!({})).ends_with("container app: exited with code 7"));
    assert!(cause(json!({"reason": "Evicted", "message": "disk is full. "})).ends_with("Evicted: disk is full"));
    assert!(cause(json!({"conditions": [preempted]})).ends_with("PreemptionByScheduler"));
    assert!(cause(json!({"containerStatuses": two})).contains("container early"));
    assert!(ended("Running", 0, json!({})).is_empty(), "a healthy pod is ending");
}

#[test]
fn only_a_blocked_or_settling_pod_asks_for_warnings() {
    let probed = |age| with_container(json!({"livenessProbe": {}}), running(age), age);
    for (pod, demand) in [
        (pod("p", "", json!({})), WarningDemand::None),
        (starting("", 4), WarningDemand::None),
        (starting("", 5), WarningDemand::Blocked),
        (pod("p", "", waiting("CrashLoopBackOff")), WarningDemand::None),
        (probed(5), WarningDemand::Settling),
        (probed(3600), WarningDemand::None),
    ] {
        assert_eq!(
            FakeCache::new(std::slice::from_ref(&pod)).assess().warning_demand,
            demand,
            "{pod}"
        );
    }
}
