//! OpenShift's static pods, pools, releases and Machines.

use serde_json::{Value, json};

use crate::rules::{Severity, Verdict::*, testing::*};

fn signals(object: &Value) -> Vec<String> {
    let signals = FakeCache::new(std::slice::from_ref(object)).assess().start_signals;
    signals.iter().map(|signal| signal.fingerprint().into()).collect()
}

fn with_condition(type_: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"conditions": [{"type": type_, "status": status, "reason": reason, "message": message}]})
}

/// Node `a` is at revision 8, which is the latest, and `rest` describes node `b`.
fn static_pods(kind: &str, rest: Value) -> Value {
    let nodes = [
        json!({"nodeName": "a", "currentRevision": 8}),
        merged(json!({"nodeName": "b", "currentRevision": 7}), rest),
    ];
    let status = json!({"latestAvailableRevision": 8, "nodeStatuses": nodes, "observedGeneration": 1});
    let body = json!({"metadata": {"generation": 5}, "status": status});
    object("operator.openshift.io/v1", kind, "cluster", "", body)
}

#[test]
fn static_pods_are_stable_when_each_node_has_the_latest_revision() {
    for kind in ["KubeAPIServer", "KubeControllerManager", "KubeScheduler", "Etcd"] {
        let with_node = |rest: Value| vec![static_pods(kind, rest)];
        let with_status = |status: Value| vec![merged(static_pods(kind, json!({})), json!({"status": status}))];
        let log = format!("installer: {}the disk is full", "a line of its log\n".repeat(200));
        let failed = json!({"lastFailedRevision": 8, "lastFailedRevisionErrors": [log]});
        let degraded = with_condition("InstallerControllerDegraded", "True", "Error", "a Secret is missing");
        assert_verdicts(&[
            (with_node(json!({"currentRevision": 8})), Stable, "2 of 2 nodes"),
            (
                with_node(json!({"targetRevision": 8})),
                Progressing,
                "Node/b: Installing",
            ),
            (
                with_node(json!({"lastFailedRevision": 7})),
                Progressing,
                "Node/b: Waiting",
            ),
            (with_node(failed.clone()), Progressing, "the disk is full"),
            (with_node(merged(failed, json!({"currentRevision": 8}))), Stable, ""),
            (with_status(json!({"nodeStatuses": []})), Progressing, "no nodes"),
            (
                with_status(json!({"latestAvailableRevision": 0})),
                Progressing,
                "no revision",
            ),
            (with_status(degraded), Progressing, "a Secret is missing"),
        ]);
    }
}

#[test]
fn only_a_new_revision_starts_static_pods() {
    let before = static_pods("Etcd", json!({}));
    let after = |patch: Value| signals(&merged(before.clone(), patch));
    let edit = json!({"metadata": {"generation": 6}, "spec": {"operatorLogLevel": "Debug"}});
    assert_eq!(after(edit), signals(&before));
    assert_ne!(
        after(json!({"status": {"latestAvailableRevision": 9}})),
        signals(&before)
    );
}

#[test]
fn an_operator_complains_of_errors_but_not_of_good_health() {
    let complaints = |status: &str, message: &str| {
        let body = json!({"status": with_condition("Degraded", status, "", message)});
        let operator = object("config.openshift.io/v1", "ClusterOperator", "dns", "", body);
        let complaints = FakeCache::new(&[operator]).assess().complaints;
        complaints
            .into_iter()
            .map(|found| found.blocker.message)
            .collect::<Vec<_>>()
    };
    let healthy = "NodeControllerDegraded: All master nodes are ready";
    for noise in ["", "All is well", healthy] {
        assert!(complaints("False", noise).is_empty(), "{noise}");
    }
    let error = "ConfigDegraded: port is not as expected";
    assert_eq!(complaints("False", &format!("{healthy}\n{error}")), [error]);
    assert_eq!(complaints("True", error), [error]);
}

/// The cluster has completed 4.19.1 from the image with the digest `a`.
fn cluster_version(update: Value, status: Value) -> Value {
    let release = json!({"version": "4.19.1", "image": "release@sha256:a", "state": "Completed"});
    let mut settled = json!({"observedGeneration": 1, "desired": release, "history": [release]});
    let mut conditions = vec![json!({"type": "Progressing", "status": "False"})];
    settled = merged(settled, status);
    conditions.extend(settled["conditions"].as_array().cloned().unwrap_or_default());
    settled["conditions"] = conditions.into();
    let body = json!({"spec": {"desiredUpdate": update}, "status": settled});
    object("config.openshift.io/v1", "ClusterVersion", "version", "", body)
}

#[test]
fn a_cluster_version_needs_the_desired_payload_and_not_only_its_version() {
    let multi = |status: Value| {
        vec![cluster_version(
            json!({"version": "4.19.1", "architecture": "Multi"}),
            status,
        )]
    };
    let by_image = |image: &str| vec![cluster_version(json!({"version": "4.19.1", "image": image}), json!({}))];
    let loaded = |digest: &str, architecture: &str| {
        let message = format!(r#"Payload loaded image="release@sha256:{digest}" architecture="{architecture}""#);
        with_condition("ReleaseAccepted", "True", "PayloadLoaded", &message)
    };
    let refused = with_condition("ReleaseAccepted", "False", "RetrievePayload", "it is not signed");
    assert_verdicts(&[
        (multi(json!({})), Progressing, "Multi"),
        (multi(loaded("a", "amd64")), Progressing, "Multi"),
        (multi(loaded("b", "Multi")), Progressing, "Multi"),
        (multi(loaded("a", "Multi")), Stable, ""),
        (multi(json!({"desired": {"architecture": "Multi"}})), Stable, ""),
        (by_image("release@sha256:b"), Progressing, "sha256:b is desired"),
        (by_image("mirror@sha256:a"), Stable, ""),
        (
            vec![cluster_version(Value::Null, refused)],
            Progressing,
            "it is not signed",
        ),
    ]);
}

#[test]
fn another_payload_of_the_same_version_is_a_start() {
    let asking = |update: Value| {
        signals(&cluster_version(
            merged(json!({"version": "4.19.1"}), update),
            json!({}),
        ))
    };
    let before = signals(&cluster_version(Value::Null, json!({})));
    assert_eq!(asking(json!({"image": "mirror@sha256:a"})), before);
    assert_ne!(asking(json!({"image": "release@sha256:b"})), before);
}

/// The pool of one machine moves to `rendered-NAME-2`.
fn pool(name: &str, updated: i64) -> Value {
    let configuration = json!({"name": format!("rendered-{name}-2")});
    let body = json!({
        "spec": {"configuration": configuration, "nodeSelector": {"matchLabels": {"pool": "yes"}}},
        "status": {
            "observedGeneration": 1, "configuration": configuration,
            "machineCount": 1, "updatedMachineCount": updated, "readyMachineCount": updated,
        },
    });
    object(
        "machineconfiguration.openshift.io/v1",
        "MachineConfigPool",
        name,
        "",
        body,
    )
}

/// The Node is Ready and Done at `rendered-worker-1`, unless `annotations` say otherwise.
fn pool_node(name: &str, annotations: &[(&str, &str)]) -> Value {
    let mut node = object("v1", "Node", name, "", conditions(&["Ready=True"]));
    node["metadata"]["labels"] = json!({"pool": "yes"});
    let old = "rendered-worker-1";
    for (key, value) in [("currentConfig", old), ("desiredConfig", old), ("state", "Done")]
        .iter()
        .chain(annotations)
    {
        node["metadata"]["annotations"][format!("machineconfiguration.openshift.io/{key}")] = json!(value);
    }
    node
}

const TOLD: (&str, &str) = ("desiredConfig", "rendered-worker-2");

#[test]
fn a_pool_names_the_nodes_that_hold_it_up() {
    let with = |node: Value| vec![pool("worker", 0), node];
    let annotated = |annotations: &[(&str, &str)]| with(pool_node("a", annotations));
    let drain = ("desiredDrain", "drain-rendered-worker-2");
    let drained = ("lastAppliedDrain", drain.1);
    let uncordon = ("desiredDrain", "uncordon-rendered-worker-2");
    let degraded = [TOLD, ("state", "Degraded"), ("reason", "a file differs")];
    let patched = |patch: Value| with(merged(pool_node("a", &[]), patch));
    assert_verdicts(&[
        (annotated(&[]), Progressing, "Node/a: Waiting"),
        (annotated(&[TOLD, drain]), Progressing, "Node/a: Draining"),
        (
            annotated(&[TOLD, drain, drained]),
            Progressing,
            "Updating: it is moving from rendered-worker-1 to",
        ),
        (annotated(&[TOLD, uncordon, drained]), Progressing, "Uncordoning"),
        (annotated(&degraded), Progressing, "a file differs"),
        (patched(conditions(&["Ready=False"])), Progressing, "Node/a: NotReady"),
        (
            patched(json!({"spec": {"unschedulable": true}})),
            Progressing,
            "Cordoned",
        ),
        (vec![pool("worker", 1), pool_node("a", &degraded)], Stable, ""),
    ]);
}

#[test]
fn a_pool_leaves_out_the_nodes_of_other_pools_and_those_that_wait_their_turn() {
    let named = |name: &str| {
        let findings = FakeCache::new(&[
            pool(name, 0),
            pool_node("waiting", &[]),
            pool_node("worker", &[TOLD]),
            pool_node("infra", &[("desiredConfig", "rendered-worker-infra-2")]),
            pool_node("master", &[("desiredConfig", "rendered-master-2")]),
            pool_node("windows", &[("desiredConfig", "")]),
        ])
        .assess()
        .findings;
        findings
            .into_iter()
            .map(|finding| finding.blocker.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(named("worker"), ["worker"]);
    // A Node that has just been given a custom pool's label still has a configuration of the worker pool.
    assert_eq!(named("worker-infra"), ["worker", "infra"]);
}

#[test]
fn the_controller_quotes_no_free_text_of_a_pools_nodes() {
    let text = "some private words";
    let unready = json!({"status": with_condition("Ready", "False", text, text)});
    let cache = FakeCache::new(&[
        pool("worker", 0),
        pool_node("a", &[TOLD, ("state", "Degraded"), ("reason", text)]),
        pool_node(
            "b",
            &[("currentConfig", text), ("desiredConfig", text), ("state", text)],
        ),
        merged(pool_node("c", &[]), unready),
    ]);
    let findings = cache.assess_without_free_text().findings;
    let shown: Vec<String> = findings.iter().map(|finding| finding.blocker.to_string()).collect();
    assert_eq!(shown.len(), 3);
    assert!(
        shown[0].contains("Degraded: it is moving from rendered-worker-1"),
        "{shown:?}"
    );
    assert!(!shown.concat().contains("private"), "{shown:?}");
}

fn machine(name: &str, phase: &str, status: Value) -> Value {
    let body = json!({"status": merged(json!({"phase": phase}), status)});
    object("machine.openshift.io/v1beta1", "Machine", name, "workers", body)
}

#[test]
fn a_machine_gives_the_cause_of_its_wait() {
    let provider = |status| json!({"providerStatus": with_condition("Created", status, "CreationFailed", "no quota")});
    let deleting = |type_, reason| vec![machine("a", "Deleting", with_condition(type_, "False", reason, "etcd"))];
    let unchecked = with_condition("InstanceExists", "Unknown", "ErrorCheckingProvider", "no credentials");
    let hooked = merged(
        with_condition("Drainable", "False", "HookPresent", "etcd"),
        json!({"nodeRef": {"name": "n"}}),
    );
    let node = object("v1", "Node", "n", "", conditions(&["Ready=True"]));
    assert_verdicts(&[
        (
            vec![machine("a", "Provisioning", provider("False"))],
            Progressing,
            "no quota",
        ),
        (
            vec![machine("a", "Provisioning", provider("True"))],
            Progressing,
            "no quota",
        ),
        (vec![machine("a", "Failed", provider("False"))], Failing, "no quota"),
        (vec![machine("a", "", unchecked)], Progressing, "no credentials"),
        (deleting("Drainable", "HookPresent"), Progressing, "lifecycleHooks"),
        (
            deleting("Terminable", "HookPresent"),
            Progressing,
            "Terminable=False (HookPresent: etcd)",
        ),
        (deleting("Drained", "DrainError"), Progressing, "DrainError: etcd"),
        (vec![machine("a", "Running", hooked), node], Stable, ""),
    ]);

    let set = object("machine.openshift.io/v1beta1", "MachineSet", "workers", "", json!({}));
    let booting = machine("a", "Provisioned", json!({}));
    let findings = FakeCache::new(&[set, booting, machine("b", "Provisioning", provider("False"))])
        .assess()
        .findings;
    assert_eq!(
        (&*findings[0].blocker.name, findings[0].severity),
        ("b", Severity::Stuck)
    );
}
