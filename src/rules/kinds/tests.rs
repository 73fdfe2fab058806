use serde_json::{Value, json};

use crate::rules::{Verdict::*, testing::*};

fn stateful_set(rest: Value) -> Value {
    let status = json!({"observedGeneration": 1, "replicas": 2, "readyReplicas": 2, "availableReplicas": 2,
                        "updatedReplicas": 2, "currentRevision": "old", "updateRevision": "new"});
    merged(object("apps/v1", "StatefulSet", "db", "", json!({"spec": {"replicas": 2}, "status": status})), rest)
}

fn member(ordinal: u8, revision: &str, rest: Value) -> Value {
    merged(
        pod(&format!("db-{ordinal}"), "db", json!({"metadata": {"labels": {"controller-revision-hash": revision}}})),
        rest,
    )
}

#[test]
fn stateful_sets() {
    let (new, old) = (|ordinal| member(ordinal, "new", json!({})), |ordinal| member(ordinal, "old", json!({})));
    let with = |spec: Value, updated: u8| stateful_set(json!({"spec": spec, "status": {"updatedReplicas": updated}}));
    let partition =
        |start: u8| json!({"ordinals": {"start": start}, "updateStrategy": {"rollingUpdate": {"partition": 1}}});
    let whole = || stateful_set(json!({}));
    let refusal = json!({"apiVersion": "v1", "kind": "Event", "involvedObject": {"uid": "db"},
                         "message": "create Pod db-1 in StatefulSet db failed error: exceeded quota"});
    assert_verdicts(&[
        (vec![whole(), new(0), new(1)], Stable, "2/2 updated"),
        (vec![whole(), old(0), new(1)], Progressing, "pods do not show"),
        (vec![stateful_set(json!({"metadata": {"generation": 2}})), new(0), new(1)], Progressing, "generation 1"),
        (vec![with(partition(0), 1), old(0), new(1)], Stable, "partition 1"),
        (vec![with(partition(5), 1), old(5), new(6)], Stable, "partition 1"),
        (vec![with(partition(0), 1), new(0), old(1)], Progressing, "above the partition"),
        (vec![with(json!({"updateStrategy": {"type": "OnDelete"}}), 1), old(0), new(1)], Progressing, "delete db-0"),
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
        (vec![whole(), new(0), member(1, "new", waiting("CrashLoopBackOff"))], Failing, "exited with code 3"),
        (vec![whole(), new(0), member(1, "new", waiting("InvalidImageName"))], Failed, "InvalidImageName"),
        (vec![whole(), new(0), member(1, "old", waiting("CrashLoopBackOff"))], Progressing, "delete that pod"),
        (vec![whole(), new(0), refusal], Failing, "exceeded quota"),
    ]);
}

#[test]
fn cluster_operators() {
    let operator =
        |states: &[&str]| vec![object("config.openshift.io/v1", "ClusterOperator", "dns", "", conditions(states))];
    assert_verdicts(&[
        (operator(&["Available=True", "Progressing=False", "Degraded=False"]), Stable, "Available=True"),
        (operator(&["Available=True", "Progressing=True", "Degraded=False"]), Progressing, "Progressing=True"),
        (operator(&["Available=True", "Progressing=False", "Degraded=True"]), Progressing, "Degraded=True"),
        (operator(&["Available=Unknown", "Progressing=False", "Degraded=False"]), Progressing, "Available=Unknown"),
        (operator(&["Available=True", "Progressing=False"]), Progressing, "no Degraded"),
    ]);
}

#[test]
fn openshift_machine_sets() {
    const VERSION: &str = "machine.openshift.io/v1beta1";
    let status = json!({"observedGeneration": 1, "replicas": 1, "readyReplicas": 1});
    let set = || object(VERSION, "MachineSet", "workers", "", json!({"spec": {"replicas": 1}, "status": status}));
    let running = json!({"status": {"phase": "Running", "nodeRef": {"name": "n"}}});
    let machine = |name: &str, rest: Value| merged(object(VERSION, "Machine", name, "workers", running.clone()), rest);
    let node = |ready: &str| object("v1", "Node", "n", "", conditions(&[ready]));
    let deleting = json!({"metadata": {"deletionTimestamp": "2029-01-01T00:00:00Z"}});
    assert_verdicts(&[
        (vec![set(), machine("a", json!({})), node("Ready=True")], Stable, "1 of 1"),
        (vec![set(), machine("a", json!({})), node("Ready=False")], Progressing, "Machine/a on n: NodeNotReady"),
        (vec![set(), machine("a", json!({}))], Progressing, "NodeNotFound"),
        (
            vec![set(), machine("a", json!({"status": {"nodeRef": {"uid": "other"}}})), node("Ready=True")],
            Progressing,
            "NodeNotFound",
        ),
        (
            vec![set(), machine("a", json!({})), machine("b", deleting), node("Ready=True")],
            Progressing,
            "Machine/b on n: Deleting",
        ),
        (
            vec![set(), machine("a", json!({"status": {"phase": "Failed", "errorMessage": "no capacity"}}))],
            Failing,
            "no capacity",
        ),
    ]);
}

#[test]
fn kinds_without_a_rule() {
    let widget = |rest: Value| vec![object("example.com/v1", "Widget", "w", "", rest)];
    let observing = |status: Value, condition: Value| {
        let conditions = json!([{"type": "Ready", "status": "True", "observedGeneration": condition}]);
        widget(
            json!({"metadata": {"generation": 2}, "status": {"observedGeneration": status, "conditions": conditions}}),
        )
    };
    assert_verdicts(&[
        (widget(conditions(&["Synced=True", "ready=true"])), Stable, "ready=true"),
        (widget(conditions(&["Ready=False", "Available=True"])), Progressing, "Ready=False"),
        (observing(json!("1"), Value::Null), Progressing, "generation 1"),
        (observing(json!(2), json!(1)), Progressing, "generation 1"),
        (observing(json!(1), json!(2)), Stable, "Ready=True"),
        (widget(json!({"status": {"conditions": "fine"}})), Unknown, "condition or expressions"),
        (widget(json!({})), Unknown, "condition or expressions"),
        (vec![object("v1", "ConfigMap", "c", "", json!({}))], Stable, "exists"),
    ]);
}
