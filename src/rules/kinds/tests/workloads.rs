//! The kinds that run pods.

use serde_json::{Value, json};

use crate::rules::{Verdict::*, testing::*};

fn stateful_set(rest: Value) -> Value {
    let status = json!({"observedGeneration": 1, "replicas": 2, "readyReplicas": 2, "availableReplicas": 2,
                        "updatedReplicas": 2, "currentRevision": "old", "updateRevision": "new"});
    merged(
        object(
            "apps/v1",
            "StatefulSet",
            "db",
            "",
            json!({"spec": {"replicas": 2}, "status": status}),
        ),
        rest,
    )
}

fn member(ordinal: u8, revision: &str, rest: Value) -> Value {
    merged(
        pod(
            &format!("db-{ordinal}"),
            "db",
            json!({"metadata": {"labels": {"controller-revision-hash": revision}}}),
        ),
        rest,
    )
}

#[test]
fn stateful_sets() {
    let new = |ordinal| member(ordinal, "new", json!({}));
    let old = |ordinal| member(ordinal, "old", json!({}));
    let with = |spec: Value, updated: u8| stateful_set(json!({"spec": spec, "status": {"updatedReplicas": updated}}));
    let partition =
        |start: u8| json!({"ordinals": {"start": start}, "updateStrategy": {"rollingUpdate": {"partition": 1}}});
    let a_minute_old =
        json!({"metadata": {"creationTimestamp": "2029-12-31T23:59:00Z"}, "status": {"phase": "Pending"}});
    let slow_to_start = merged(waiting("ContainerCreating"), a_minute_old);
    let held_by_finalizer = json!({
        "metadata": {"deletionTimestamp": ago(0), "finalizers": ["example.com/hold"]}, "status": {"phase": "Succeeded"},
    });
    let whole = || stateful_set(json!({}));
    let refusal = json!({"apiVersion": "v1", "kind": "Event", "involvedObject": {"uid": "db"}, "reason": "FailedCreate",
                         "message": "create Pod db-1 in StatefulSet db failed error: exceeded quota"});
    assert_verdicts(&[
        (vec![whole(), new(0), new(1)], Stable, "2/2 pods ready"),
        (
            vec![whole(), old(0), new(1)],
            Progressing,
            "1/2 new pods ready; 1 old pod still serves",
        ),
        (
            vec![stateful_set(json!({"metadata": {"generation": 2}})), new(0), new(1)],
            Progressing,
            "generation 1",
        ),
        (vec![with(partition(0), 1), old(0), new(1)], Stable, "partition 1"),
        (vec![with(partition(5), 1), old(5), new(6)], Stable, "partition 1"),
        (
            vec![with(partition(0), 1), new(0), old(1)],
            Progressing,
            "above the partition",
        ),
        (
            vec![with(json!({"updateStrategy": {"type": "OnDelete"}}), 1), old(0), new(1)],
            Progressing,
            "delete db-0",
        ),
        (
            vec![
                stateful_set(json!({"spec": {"minReadySeconds": 9}, "status": {"availableReplicas": 1}})),
                new(0),
                new(1),
            ],
            Progressing,
            "minReadySeconds",
        ),
        (
            vec![whole(), new(0), member(1, "new", waiting("ImagePullBackOff"))],
            Failing,
            "Pod/db-1 on node-a: ImagePullBackOff: container app",
        ),
        (
            vec![whole(), new(0), member(1, "new", waiting("CrashLoopBackOff"))],
            Failing,
            "exited with code 3",
        ),
        (
            vec![whole(), new(0), member(1, "new", waiting("InvalidImageName"))],
            Failed,
            "InvalidImageName",
        ),
        (
            vec![whole(), new(0), member(1, "old", waiting("CrashLoopBackOff"))],
            Failing,
            "delete that pod",
        ),
        (
            vec![whole(), new(0), member(1, "old", waiting("InvalidImageName"))],
            Failing,
            "delete that pod",
        ),
        (
            vec![
                with(json!({"podManagementPolicy": "Parallel"}), 1),
                new(0),
                member(1, "old", waiting("ErrImagePull")),
            ],
            Progressing,
            "ErrImagePull",
        ),
        (
            vec![whole(), new(0), member(1, "old", conditions(&["PodScheduled=False"]))],
            Progressing,
            "delete that pod",
        ),
        (
            vec![whole(), new(0), member(1, "new", slow_to_start)],
            Progressing,
            "is slow to start",
        ),
        (
            vec![whole(), new(0), refusal],
            Failing,
            "exceeded quota; raise the quota",
        ),
        (
            vec![
                with(json!({}), 0),
                old(0),
                old(1),
                warning("db", "FailedDelete", "denied by policy", 0),
            ],
            Failing,
            "FailedDelete: denied by policy",
        ),
        (
            vec![
                with(json!({}), 0),
                old(0),
                old(1),
                warning("db", "FailedUpdate", "forbidden", 60),
            ],
            Progressing,
            "FailedUpdate: forbidden",
        ),
        (
            vec![with(json!({}), 0), old(0), member(1, "old", held_by_finalizer)],
            Progressing,
            "Pod/db-1 on node-a: Terminating: it has stopped, but its finalizers hold it: example.com/hold",
        ),
    ]);
}

#[test]
fn deployments() {
    let template = |image: &str| json!({"spec": {"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"image": image}]}}}});
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    let web = |rest: Value| {
        merged(
            merged(
                object("apps/v1", "Deployment", "web", "", json!({"status": status})),
                template("2"),
            ),
            rest,
        )
    };
    let set = |image: &str, rest: Value| {
        let hash = json!({"spec": {"template": {"metadata": {"labels": {"pod-template-hash": image}}}}});
        merged(
            merged(
                object("apps/v1", "ReplicaSet", &format!("web-{image}"), "web", template(image)),
                hash,
            ),
            rest,
        )
    };
    let sets = || [set("1", json!({})), set("2", json!({}))];
    let with_sets = |deployment: Value, pods: &[Value]| [&[deployment], &sets()[..], pods].concat();
    let new = |rest| pod("new", "web-2", rest);
    let old = |rest| pod("old", "web-1", rest);
    let ending = |at: &str| json!({"metadata": {"deletionTimestamp": at}});
    let overdue = |set: &str| {
        let message = format!("ReplicaSet \"{set}\" has timed out progressing.");
        web(json!({"status": {"availableReplicas": 0, "conditions": [
            {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded", "message": message}]}}))
    };
    let no_set = json!({"type": "Progressing", "status": "False", "reason": "ReplicaSetCreateError", "message": "exceeded quota"});
    let refused = |pod| {
        vec![
            web(json!({})),
            set("1", json!({})),
            set("2", conditions(&["ReplicaFailure=True"])),
            pod,
        ]
    };
    let cannot_delete =
        json!({"status": {"conditions": [{"type": "ReplicaFailure", "status": "True", "reason": "FailedDelete"}]}});
    let surging = || web(json!({"status": {"replicas": 2}}));
    assert_verdicts(&[
        (with_sets(web(json!({})), &[new(json!({}))]), Stable, "1/1 pods ready"),
        (
            with_sets(web(json!({})), &[old(json!({}))]),
            Progressing,
            "0/1 new pods ready; 1 old pod still serves",
        ),
        (
            with_sets(web(json!({})), &[new(json!({})), old(ending("2030-01-01T00:00:30Z"))]),
            Progressing,
            "terminating",
        ),
        (
            with_sets(web(json!({})), &[new(json!({})), old(ending("2029-12-31T23:59:59Z"))]),
            Stable,
            "",
        ),
        (
            with_sets(surging(), &[old(json!({})), new(waiting("ErrImagePull"))]),
            Failing,
            "Pod/new",
        ),
        (
            with_sets(surging(), &[new(json!({})), old(waiting("CrashLoopBackOff"))]),
            Progressing,
            "Pod/old",
        ),
        (with_sets(overdue("web-2"), &[]), Failing, "ProgressDeadlineExceeded"),
        (with_sets(overdue("web-1"), &[]), Progressing, ""),
        (
            with_sets(
                surging(),
                &[new(merged(
                    conditions(&[]),
                    json!({"status": {"phase": "Failed", "reason": "Evicted"}}),
                ))],
            ),
            Progressing,
            "Evicted",
        ),
        (
            vec![
                web(json!({"metadata": {"generation": 2}, "status": {"conditions": [no_set]}})),
                set("1", json!({})),
            ],
            Failing,
            "exceeded quota",
        ),
        (
            with_sets(
                web(json!({"spec": {"paused": true}, "status": {"updatedReplicas": 0}})),
                &[old(json!({}))],
            ),
            Progressing,
            "resume",
        ),
        (
            vec![web(json!({})), set("2", conditions(&["ReplicaFailure=True"]))],
            Failing,
            "FailedCreate",
        ),
        (refused(old(json!({}))), Failing, "FailedCreate"),
        (
            vec![
                surging(),
                set("1", cannot_delete),
                set("2", json!({})),
                old(json!({})),
                new(json!({})),
            ],
            Failing,
            "FailedDelete",
        ),
        (
            vec![
                web(json!({"status": {"readyReplicas": 0}})),
                set("2", json!({})),
                new(json!({})),
            ],
            Progressing,
            "0/1 ready",
        ),
        (
            refused(old(ending("2030-01-01T00:00:30Z"))),
            Progressing,
            "FailedCreate",
        ),
        (refused(new(waiting("ContainerCreating"))), Progressing, "FailedCreate"),
        (
            vec![
                web(json!({})),
                set(
                    "2",
                    merged(
                        conditions(&["ReplicaFailure=True"]),
                        json!({"status": {"readyReplicas": 1}}),
                    ),
                ),
            ],
            Progressing,
            "FailedCreate",
        ),
        (
            vec![object(
                "apps/v1",
                "Deployment",
                "web",
                "",
                json!({"spec": {"replicas": 0}}),
            )],
            Progressing,
            "it has no status yet",
        ),
    ]);
}

#[test]
fn a_crash_keeps_its_timer_behind_a_container_that_is_not_ready() {
    let running = json!({"running": {"startedAt": "2029-12-31T23:59:59Z"}});
    let containers = json!([{"name": "app", "ready": true, "restartCount": 2, "state": running}, {"name": "proxy", "state": running}]);
    let pod = pod(
        "p",
        "",
        merged(
            conditions(&["Ready=False"]),
            json!({"status": {"containerStatuses": containers}}),
        ),
    );
    let findings = FakeCache::new(&[pod]).assess().findings;
    let crash = findings.iter().find_map(|finding| finding.failure.as_ref());
    assert_eq!(crash.unwrap().policy, crate::rules::FailurePolicy::KeepTimer);
}

#[test]
fn a_sidecar_without_a_probe_makes_its_pod_need_the_minimum_uptime() {
    for (policy, needs_uptime) in [(json!("Always"), true), (Value::Null, false)] {
        let spec =
            json!({"spec": {"containers": [{"readinessProbe": {}}], "initContainers": [{"restartPolicy": policy}]}});
        let cache = FakeCache::new(&[stateful_set(json!({})), member(0, "new", spec)]);
        assert_eq!(cache.assess().settled_at.is_some(), needs_uptime);
    }
}

#[test]
fn a_ready_count_that_is_stated_must_agree_with_the_available_one() {
    let deployment = |ready: Value| {
        let status = json!({"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2});
        let rest = json!({"spec": {"replicas": 2}, "status": merged(status, ready)});
        vec![object("apps/v1", "Deployment", "web", "", rest)]
    };
    let daemon_set = |ready: Value| {
        let status = json!({"observedGeneration": 1, "desiredNumberScheduled": 2, "currentNumberScheduled": 2,
            "updatedNumberScheduled": 2, "numberAvailable": 2});
        let rest = json!({"status": merged(status, ready)});
        vec![object("apps/v1", "DaemonSet", "agent", "", rest)]
    };
    for (objects, ready) in [
        (deployment(json!({"readyReplicas": 1})), 1),
        (deployment(json!({})), 2),
        (daemon_set(json!({"numberReady": 0})), 0),
        (daemon_set(json!({})), 2),
    ] {
        let assessment = FakeCache::new(&objects).assess();
        assert_eq!(
            (assessment.verdict, assessment.progress.unwrap().ready),
            (Progressing, ready)
        );
    }
}
