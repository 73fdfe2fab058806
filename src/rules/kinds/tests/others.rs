//! The kinds that run no pods.

use serde_json::{Value, json};

use crate::rules::{Verdict::*, testing::*};

#[test]
fn cluster_operators() {
    let operator = |states: &[&str]| {
        vec![object(
            "config.openshift.io/v1",
            "ClusterOperator",
            "dns",
            "",
            conditions(states),
        )]
    };
    assert_verdicts(&[
        (
            operator(&["Available=True", "Progressing=False", "Degraded=False"]),
            Stable,
            "Available=True",
        ),
        (
            operator(&["Available=True", "Progressing=True", "Degraded=False"]),
            Progressing,
            "Progressing=True",
        ),
        (
            operator(&["Available=True", "Progressing=False", "Degraded=True"]),
            Progressing,
            "Degraded=True",
        ),
        (
            operator(&["Available=Unknown", "Progressing=False", "Degraded=False"]),
            Progressing,
            "Available=Unknown",
        ),
        (
            operator(&["Available=True", "Progressing=False"]),
            Progressing,
            "no Degraded",
        ),
    ]);
}

#[test]
fn openshift_machine_sets() {
    const VERSION: &str = "machine.openshift.io/v1beta1";
    let status = json!({"observedGeneration": 1, "replicas": 1, "readyReplicas": 1});
    let set = || {
        object(
            VERSION,
            "MachineSet",
            "workers",
            "",
            json!({"spec": {"replicas": 1}, "status": status}),
        )
    };
    let running = json!({"status": {"phase": "Running", "nodeRef": {"name": "n"}}});
    let machine = |name: &str, rest: Value| merged(object(VERSION, "Machine", name, "workers", running.clone()), rest);
    let node = |ready: &str| object("v1", "Node", "n", "", conditions(&[ready]));
    let deleting = json!({"metadata": {"deletionTimestamp": "2029-01-01T00:00:00Z"}});
    assert_verdicts(&[
        (
            vec![set(), machine("a", json!({})), node("Ready=True")],
            Stable,
            "1 of 1",
        ),
        (
            vec![set(), machine("a", json!({})), node("Ready=False")],
            Progressing,
            "Machine/a on n: NodeNotReady",
        ),
        (vec![set(), machine("a", json!({}))], Progressing, "NodeNotFound"),
        (
            vec![
                set(),
                machine("a", json!({"status": {"nodeRef": {"uid": "other"}}})),
                node("Ready=True"),
            ],
            Progressing,
            "NodeNotFound",
        ),
        (
            vec![
                set(),
                machine("a", json!({})),
                machine("b", deleting),
                node("Ready=True"),
            ],
            Progressing,
            "Machine/b on n: Deleting",
        ),
        (
            vec![
                set(),
                machine(
                    "a",
                    json!({"status": {"phase": "Failed", "errorMessage": "no capacity"}}),
                ),
            ],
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
        (
            widget(conditions(&["Ready=False", "Available=True"])),
            Progressing,
            "Ready=False",
        ),
        (observing(json!("1"), Value::Null), Progressing, "generation 1"),
        (observing(json!(2), json!(1)), Progressing, "generation 1"),
        (observing(json!(1), json!(2)), Stable, "Ready=True"),
        (
            widget(json!({"status": {"conditions": "fine"}})),
            Unknown,
            "condition or expressions",
        ),
        (widget(json!({})), Unknown, "condition or expressions"),
        (vec![object("v1", "ConfigMap", "c", "", json!({}))], Stable, "exists"),
    ]);
}

#[test]
fn services_and_claims() {
    let service = |spec: Value| object("v1", "Service", "web", "", json!({"spec": spec}));
    let selecting = |app: &str, ready: bool| {
        let endpoints =
            json!({"endpoints": [{"conditions": {"ready": ready}, "targetRef": {"kind": "Pod", "name": "p"}}]});
        let slice = object("discovery.k8s.io/v1", "EndpointSlice", "web-1", "web", endpoints);
        vec![
            service(json!({"selector": {"app": app}})),
            slice,
            pod("p", "", json!({"metadata": {"labels": {"app": "blue"}}})),
        ]
    };
    let claim = |phase: &str, has: &str| {
        let claim = json!({"spec": {"resources": {"requests": {"storage": "2Gi"}}}, "status": {"phase": phase, "capacity": {"storage": has}}});
        vec![object("v1", "PersistentVolumeClaim", "data", "", claim)]
    };
    assert_verdicts(&[
        (vec![service(json!({}))], Stable, ""),
        (
            vec![service(json!({"type": "LoadBalancer"}))],
            Progressing,
            "no address",
        ),
        (selecting("blue", true), Stable, "ready endpoints"),
        (selecting("blue", false), Progressing, "app=blue"),
        (selecting("green", true), Progressing, "app=green"),
        (claim("Bound", "2048Mi"), Stable, "Bound"),
        (claim("Bound", "2G"), Progressing, "2G of the 2Gi"),
        (
            vec![merged(
                claim("Bound", "2Gi").remove(0),
                json!({"spec": {"volumeAttributesClassName": "fast"}}),
            )],
            Progressing,
            "class fast",
        ),
        (claim("Pending", ""), Progressing, "no volume"),
        (claim("Lost", ""), Failing, "Lost"),
    ]);
}
