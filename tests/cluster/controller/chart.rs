//! The chart's values, and `deploy/`.

use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, succeed};
use crate::support::controller::RELEASE;
use crate::support::objects::{CLUSTER_ROLE, DEPLOYMENT, Kind, LEASE, ROLLOUT_WATCH, definition};
use crate::support::test_env::TestEnv;
use crate::support::{items, merged};

pub const CHART: &str = "charts/rolloutwatch";

pub fn helm(env: &TestEnv, verb: &str, values: &Value) -> Command {
    let mut helm = env.cluster.tool("helm");
    helm.args([verb, RELEASE, CHART, "-n", &env.namespace]);
    for (key, value) in values.as_object().unwrap() {
        helm.args(["--set-json", &format!("{key}={value}")]);
    }
    helm
}

/// Installs a further release, named like the first, in the test's namespace. Returns its Deployment.
pub fn install_beside(env: &TestEnv, values: Value) -> Value {
    succeed(&mut helm(
        env,
        "install",
        &merged(values, json!({"crds.enabled": false})),
    ));
    env.object(DEPLOYMENT, RELEASE).get()
}

pub fn account(namespace: &str) -> String {
    format!("system:serviceaccount:{namespace}:{RELEASE}")
}

fn once_stable(target: Value) -> Value {
    json!({"target": target, "baseline": "None", "stableFor": "0s"})
}

#[test]
fn an_install_for_chosen_namespaces_serves_them_with_no_rights_elsewhere() {
    let (home, served, other) = (TestEnv::unserved(), TestEnv::unserved(), TestEnv::unserved());
    let (cluster, user) = (&home.cluster, account(&home.namespace));
    let lamps = Kind::namespaced("by-value.example.com/v1", "Lamp", "lamps");
    cluster.install_crd(definition(lamps));
    let deployment = install_beside(
        &home,
        json!({
            "watchNamespaces": [served.namespace],
            "watchSelector": "shard notin (b)",
            "rbac.extraRules": [{"apiGroups": ["by-value.example.com"], "resources": ["lamps"], "verbs": ["get", "list", "watch"]}],
        }),
    );
    let _controller = cluster.start_controller_of(&deployment);

    served
        .store("web", once_stable(served.deployment(1, json!({})).reference()))
        .ends("RolledOut");
    let lamp = served.object(lamps, "lamp");
    lamp.create_ready();
    served.store("lamp", once_stable(lamp.reference())).ends("RolledOut");
    let outsider = merged(lamp.reference(), json!({"namespace": other.namespace}));
    served
        .store("outsider", once_stable(outsider))
        .waits_as("Forbidden")
        .assert_mentions(&["--cross-namespace"]);

    assert!(home.object(LEASE, RELEASE).get()["spec"]["holderIdentity"].is_string());
    for request in [
        "list nodes".into(),
        "list rolloutwatches -A".into(),
        format!("list pods -n {}", other.namespace),
        format!("list pods -n {}", home.namespace),
        format!("update leases/other -n {}", home.namespace),
        format!("update lamps.by-value.example.com -n {}", served.namespace),
    ] {
        assert!(!cluster.allows(&user, &request), "it may {request}");
    }
}

#[test]
fn a_labelled_cluster_role_lets_the_controller_read_another_kind() {
    let env = TestEnv::shared();
    let lamp = env.object(Kind::namespaced("by-label.example.com/v1", "Lamp", "lamps"), "lamp");
    env.cluster.install_crd(definition(lamp.kind));
    lamp.create_ready();
    let mut watch = env.store("lamp", once_stable(lamp.reference()));
    watch
        .waits_as("Forbidden")
        .assert_mentions(&["rolloutwatch.io/aggregate-to-controller"]);

    env.object(CLUSTER_ROLE, "lamps").create(json!({
        "metadata": {"labels": {"rolloutwatch.io/aggregate-to-controller": "true"}},
        "rules": [{"apiGroups": ["by-label.example.com"], "resources": ["lamps"], "verbs": ["get", "list", "watch"]}],
    }));

    watch.ends("RolledOut");
}

#[test]
fn access_is_lent_only_under_the_policy() {
    let env = TestEnv::shared();
    let lent = |values| {
        let manifests = succeed(&mut helm(&env, "template", &values));
        [
            "kind: ValidatingAdmissionPolicy",
            "deletecollection",
            "- --cross-namespace",
        ]
        .map(|text| manifests.contains(text))
    };
    assert_eq!(lent(json!({})), [true, true, true]);
    assert_eq!(lent(json!({"crossNamespace": false})), [true, true, false]);
    assert_eq!(lent(json!({"watchNamespaces": ["a"]})), [true, true, false]);
    assert_eq!(lent(json!({"rbac.aggregateClusterRoles": false})), [true, false, true]);
    assert_eq!(lent(json!({"admissionPolicy.enabled": false})), [false, false, false]);
}

#[test]
fn bad_values_are_refused_by_name() {
    let env = TestEnv::shared();
    for (key, value, named) in [
        ("replicas", json!(3), "replicas"),
        ("replicaCount", json!(-1), "replicaCount"),
        ("logFormat", json!("xml"), "logFormat"),
        ("image.digest", json!("latest"), "digest"),
        ("admissionPolicy.enable", json!(false), "enable"),
        ("admissionPolicy.enabled", json!("false"), "enabled"),
        ("watchNamespaces", json!("a,b"), "watchNamespaces"),
        ("watchNamespaces", json!([""]), "watchNamespaces"),
        ("workloadMetrics", json!("true"), "workloadMetrics"),
        ("extraEnv", json!([{"name": "PORT", "value": 1}]), "extraEnv"),
        ("serviceMonitor.interval", json!("often"), "interval"),
        (
            "rbac.extraRules",
            json!([{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["*"]}]),
            "verbs",
        ),
        (
            "rbac.extraRules",
            json!([{"apiGroups": [""], "resources": ["secrets"]}]),
            "covers Secrets",
        ),
        (
            "rbac.extraRules",
            json!([{"apiGroups": ["*"], "resources": ["*"]}]),
            "covers Secrets",
        ),
    ] {
        let output = helm(&env, "template", &json!({key: value})).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(named),
            "{key}={value}: {message}"
        );
    }
}

#[test]
fn every_option_installs() {
    let env = TestEnv::unserved();
    let monitor = Kind::namespaced("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors");
    let rules = Kind::namespaced("monitoring.coreos.com/v1", "PrometheusRule", "prometheusrules");
    env.cluster.install_crd(definition(monitor));
    env.cluster.install_crd(definition(rules));
    let deployment = install_beside(
        &env,
        json!({
            "podDisruptionBudget": {"enabled": true, "maxUnavailable": "50%"},
            "networkPolicy.enabled": true,
            "serviceMonitor": {"enabled": true, "labels": {"release": "prometheus"}},
            "prometheusRule.enabled": true,
            "dashboard.enabled": true,
            "priorityClassName": "system-cluster-critical",
            "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}],
        }),
    );
    let get = |kind, name| env.object(kind, name).get();
    let (pods, pod) = (&deployment["spec"]["selector"], &deployment["spec"]["template"]["spec"]);

    assert_eq!(pod["priorityClassName"], "system-cluster-critical");
    assert_eq!(pod["topologySpreadConstraints"][0]["labelSelector"], *pods);
    let budget = get(
        Kind::namespaced("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
        RELEASE,
    );
    assert_eq!(
        (&budget["spec"]["selector"], &budget["spec"]["maxUnavailable"]),
        (pods, &json!("50%"))
    );
    let network = get(
        Kind::namespaced("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
        RELEASE,
    );
    assert_eq!(network["spec"]["podSelector"], *pods);

    let (service, monitor) = (
        get(Kind::namespaced("v1", "Service", "services"), RELEASE),
        get(monitor, RELEASE),
    );
    assert_eq!(service["spec"]["selector"], pods["matchLabels"]);
    let labels = &service["metadata"]["labels"];
    assert_eq!(
        merged(labels.clone(), monitor["spec"]["selector"]["matchLabels"].clone()),
        *labels
    );
    assert_eq!(
        monitor["spec"]["endpoints"][0]["port"],
        service["spec"]["ports"][0]["name"]
    );
    assert_eq!(monitor["metadata"]["labels"]["release"], "prometheus");
    assert!(
        items(&get(rules, RELEASE)["spec"]["groups"][0]["rules"])
            .iter()
            .any(|rule| rule["alert"].is_string())
    );
    let dashboard = get(
        Kind::namespaced("v1", "ConfigMap", "configmaps"),
        "rolloutwatch-dashboard",
    );
    let dashboard: Value = serde_json::from_str(dashboard["data"]["rolloutwatch.json"].as_str().unwrap()).unwrap();
    assert!(!items(&dashboard["panels"]).is_empty());
}

/// One test, since both halves need a cluster to themselves.
#[test]
fn a_watch_outlives_the_chart_and_is_served_by_the_plain_manifests_under_restricted_pod_security() {
    let env = TestEnv::within(Arc::new(Cluster::start()));
    let cluster = &env.cluster;
    cluster.install_chart(&[]);
    let mut watch = env.store("web", once_stable(env.deployment(1, json!({})).reference()));

    succeed(
        cluster
            .tool("helm")
            .args(["uninstall", RELEASE, "-n", RELEASE, "--cascade=foreground"]),
    );
    let deployment = cluster.object(DEPLOYMENT, RELEASE, RELEASE);
    deployment.until("be gone", Value::is_null);
    let crd = succeed(&mut env.kubectl(&["get", "crd", "rolloutwatches.rolloutwatch.io", "-o", "json"]));
    assert!(!crd.contains("\"deletionTimestamp\""));
    env.object(ROLLOUT_WATCH, "web").get();

    succeed(cluster.tool("kubectl").args(["apply", "-k", "deploy"]));
    let deployment = deployment.until("have its pods admitted", |deployment| {
        deployment["status"]["replicas"] == 2
    });
    let lax = cluster
        .tool("kubectl")
        .args(["run", "lax", "--image=lax", "-n", RELEASE])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&lax.stderr).contains(r#"violates PodSecurity "restricted"#),
        "{lax:?}"
    );
    let _controller = cluster.start_controller_of(&deployment);
    watch.ends("RolledOut");
}
