//! Who may write a RolloutMonitor, and that the controller may create its watches.

use std::process::Output;

use serde_json::{Value, json};

use super::chart::{account, install_beside};
use crate::support::cluster::run_with_input;
use crate::support::controller::RELEASE;
use crate::support::merged;
use crate::support::objects::{Kind, ROLLOUT_MONITOR, ROLLOUT_WATCH};
use crate::support::sandbox::poll;
use crate::support::tenant::{Tenant, assert_refused, assert_succeeded, named, on, stderr};
use crate::support::test_env::TestEnv;

const OPENSHIFT: &str = "machine.openshift.io/v1beta1";
const CLUSTER_API: &str = "cluster.x-k8s.io/v1beta2";

/// Asks the apiserver whether `user` may create the object, and stores nothing.
fn try_create(env: &TestEnv, user: &str, kind: Kind, body: Value) -> Output {
    let head = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": "dry-run"}});
    let mut kubectl = env.kubectl(&["create", "--dry-run=server", "--validate=false", "-f", "-"]);
    run_with_input(kubectl.args(["--as", user]), &merged(head, body).to_string())
}

/// A null `spec` is left out.
fn try_monitor(tenant: &Tenant, spec: &Value) -> Output {
    try_create(&tenant.env, tenant.name(), ROLLOUT_MONITOR, json!({"spec": spec}))
}

fn try_patch(tenant: &Tenant, patch: Value) -> Output {
    let patch = patch.to_string();
    tenant.kubectl(&["patch", "rmon/stored", "--dry-run=server", "--type=merge", "-p", &patch])
}

/// Tries the kinds both in a new monitor and in an edit of the stored one.
fn try_kinds(tenant: &Tenant, kinds: &Value) -> [Output; 2] {
    let spec = json!({"kinds": kinds});
    [try_monitor(tenant, &spec), try_patch(tenant, json!({"spec": spec}))]
}

#[track_caller]
fn assert_kinds_refused(tenant: &Tenant, kinds: &Value, message: &str) {
    for output in try_kinds(tenant, kinds) {
        assert_refused(&output, message);
    }
}

#[track_caller]
fn assert_kinds_admitted(tenant: &Tenant, kinds: &Value) {
    for output in try_kinds(tenant, kinds) {
        assert_succeeded(&output);
    }
}

/// A tenant who may write monitors and read nothing else. Somebody else has stored a monitor in their namespace.
fn monitor_author() -> Tenant {
    let tenant = Tenant::new();
    tenant.grant("*", "rolloutwatch.io", "rolloutmonitors");
    let spec = json!({"kinds": [{"apiVersion": "batch/v1", "kind": "Job"}]});
    let stored = tenant.env.object(ROLLOUT_MONITOR, "stored");
    stored.create(json!({"spec": spec}));
    let is_checked = || stderr(&try_monitor(&tenant, &spec)).contains("denied request");
    assert!(
        poll(|| is_checked().then_some(())).is_some(),
        "the policy never applied"
    );
    tenant
}

#[test]
fn a_monitor_that_names_no_kind_needs_list_on_the_default_kinds_and_on_pods() {
    let tenant = monitor_author();
    for (group, resource) in [
        ("apps", "deployments"),
        ("apps", "statefulsets"),
        ("apps", "daemonsets"),
        ("", "pods"),
    ] {
        let refusal = format!("you may not list {resource}");
        assert_refused(&try_monitor(&tenant, &Value::Null), &refusal);
        assert_kinds_refused(&tenant, &Value::Null, &refusal);
        assert_kinds_refused(&tenant, &json!([]), &refusal);
        tenant.grant("list", group, resource);
    }
    assert_succeeded(&try_monitor(&tenant, &Value::Null));
    assert_kinds_admitted(&tenant, &Value::Null);
    assert_kinds_admitted(&tenant, &json!([]));
}

#[test]
fn a_kind_needs_list_in_the_monitors_namespace_however_it_is_spelled() {
    let (tenant, neighbour) = (monitor_author(), TestEnv::shared());
    tenant.grant("list", "", "pods");
    tenant.grant("get", "batch", "cronjobs");
    tenant.grant("list", "example.com", "cronjobs");
    let elsewhere = json!({"verbs": ["list"], "apiGroups": ["batch"], "resources": ["cronjobs"]});
    tenant.grant_rule(Some(&neighbour.namespace), elsewhere);
    let spellings = [
        ("kind", "CronJob"),
        ("kind", "CRONJOB"),
        ("resource", "cronjobs"),
        ("resource", "CronJobs"),
    ]
    .map(|(field, name)| json!([{"apiVersion": "batch/v1", field: name}]));

    let refusal = format!(
        "spec.kinds[0]: you may not list cronjobs.batch in namespace {}",
        tenant.name()
    );
    for kinds in &spellings {
        assert_kinds_refused(&tenant, kinds, &refusal);
    }
    tenant.grant("list", "batch", "cronjobs");
    for kinds in &spellings {
        assert_kinds_admitted(&tenant, kinds);
    }
}

#[test]
fn each_of_16_kinds_is_checked_and_so_are_the_machines_and_nodes_behind_them() {
    let tenant = monitor_author();
    tenant.grant("list", "", "pods");
    let mut kinds = vec![json!({"apiVersion": "v1", "kind": "Pod"}); 14];
    kinds.extend([OPENSHIFT, CLUSTER_API].map(|version| json!({"apiVersion": version, "kind": "MachineSet"})));
    let widest = Value::from(kinds);
    for resource in ["machinesets", "machines"] {
        for group in ["machine.openshift.io", "cluster.x-k8s.io"] {
            assert_kinds_refused(&tenant, &widest, &format!("you may not list {resource}.{group}"));
            tenant.grant("list", group, resource);
        }
    }
    assert_kinds_refused(&tenant, &widest, "you may not list nodes at cluster scope");
    tenant.grant_rule(
        None,
        json!({"verbs": ["list"], "apiGroups": [""], "resources": ["nodes"]}),
    );
    assert_kinds_admitted(&tenant, &widest);

    for index in 0..16 {
        let mut kinds = widest.clone();
        kinds[index] = json!({"apiVersion": "v1", "kind": "ConfigMap"});
        let refusal = format!("spec.kinds[{index}]: you may not list configmaps");
        assert_refused(&try_monitor(&tenant, &json!({"kinds": kinds})), &refusal);
    }
}

#[test]
fn secrets_cannot_be_monitored_even_by_an_author_who_may_list_them() {
    let tenant = monitor_author();
    tenant.grant("list", "", "*");
    for (field, name) in [("kind", "SECRET"), ("resource", "secrets")] {
        let kinds = json!([{"apiVersion": "v1", field: name}]);
        assert_kinds_refused(&tenant, &kinds, "never reads Secrets");
    }
}

#[test]
fn any_edit_of_the_spec_is_checked_and_an_edit_of_the_metadata_is_not() {
    let tenant = monitor_author();
    let metadata = json!({"labels": {"team": "a"}, "finalizers": ["orphan"]});
    assert_succeeded(&try_patch(&tenant, json!({"metadata": metadata})));
    assert_refused(
        &try_patch(&tenant, json!({"spec": {"notify": {"always": ["audit"]}}})),
        "you may not list jobs.batch",
    );
}

#[test]
fn viewers_read_monitors_and_editors_write_them_but_no_role_writes_a_status() {
    for (role, may_write) in [("view", false), ("edit", true), ("admin", true)] {
        let tenant = Tenant::with_role(role);
        let (cluster, user) = (&tenant.env.cluster, tenant.name());
        assert_succeeded(&tenant.kubectl(&["get", "rmon"]));
        if may_write {
            cluster.until_allowed(user, &format!("create rolloutmonitors -n {user}"));
            assert_succeeded(&try_monitor(&tenant, &Value::Null));
        } else {
            assert_refused(&try_monitor(&tenant, &Value::Null), "cannot create resource");
        }
        for resource in ["rolloutmonitors", "rolloutwatches", "releasewatches"] {
            for verb in ["update", "patch"] {
                let request = format!("{verb} {resource} --subresource=status -n {user}");
                assert!(!cluster.allows(user, &request), "{role} may {request}");
            }
        }
    }
}

/// Checks the controller's rights on monitors, and tries as the controller to create a monitor's watch on each kind.
fn assert_may_serve_monitors(env: &TestEnv, controller: &str, kinds: &[(&str, &str)]) {
    let request = |request: &str| format!("{request} -n {}", env.namespace);
    for right in [
        "get rolloutmonitors",
        "list rolloutmonitors",
        "watch rolloutmonitors",
        "update rolloutmonitors --subresource=status",
        // This one comes through the binding of the view role.
        "get cronjobs",
    ] {
        env.cluster.until_allowed(controller, &request(right));
    }
    for excess in [
        "update rolloutmonitors",
        "delete rolloutmonitors",
        "create releasewatches",
    ] {
        assert!(!env.cluster.allows(controller, &request(excess)), "it may {excess}");
    }

    // The policy is in force and does not exempt the controller, so the watches below pass on its rights.
    let beyond = json!({"spec": on(named("v1", "Secret"))});
    let is_refused = || stderr(&try_create(env, controller, ROLLOUT_WATCH, beyond.clone())).contains("may not get");
    assert!(
        poll(|| is_refused().then_some(())).is_some(),
        "the policy never applied"
    );

    let monitor = env.object(ROLLOUT_MONITOR, "all");
    let uid = monitor.create(json!({}))["metadata"]["uid"].clone();
    let owner = merged(monitor.reference(), json!({"uid": uid, "controller": true}));
    let common = [
        ("apps/v1", "Deployment"),
        ("apps/v1", "StatefulSet"),
        ("apps/v1", "DaemonSet"),
        ("batch/v1", "Job"),
        ("batch/v1", "CronJob"),
        (CLUSTER_API, "MachineDeployment"),
    ];
    for (api_version, kind) in common.iter().chain(kinds) {
        let watch = json!({"metadata": {"ownerReferences": [owner]}, "spec": on(named(api_version, kind))});
        assert_succeeded(&try_create(env, controller, ROLLOUT_WATCH, watch));
    }
}

#[test]
fn the_controller_may_create_a_monitors_watches_in_a_default_install() {
    assert_may_serve_monitors(&TestEnv::unserved(), &account(RELEASE), &[(OPENSHIFT, "MachineSet")]);
}

#[test]
fn the_controller_may_create_a_monitors_watches_in_its_chosen_namespaces_only() {
    let (home, served) = (TestEnv::unserved(), TestEnv::unserved());
    let lamps = json!({"apiGroups": ["monitored.example.com"], "resources": ["lamps"]});
    install_beside(
        &home,
        json!({"watchNamespaces": [served.namespace], "rbac.extraRules": [lamps]}),
    );
    let controller = account(&home.namespace);

    assert_may_serve_monitors(&served, &controller, &[("monitored.example.com/v1", "Lamp")]);
    for right in ["create rolloutwatches", "list rolloutmonitors"] {
        let request = format!("{right} -n {}", home.namespace);
        assert!(!home.cluster.allows(&controller, &request), "it may {request}");
    }
}

#[test]
fn the_controller_may_create_a_monitors_watches_with_every_optional_right_turned_off() {
    let env = TestEnv::unserved();
    install_beside(
        &env,
        json!({
            "crossNamespace": false,
            "ownedObjects": false,
            "rbac": {"aggregateClusterRoles": false, "publicRules": false},
        }),
    );
    assert_may_serve_monitors(&env, &account(&env.namespace), &[(OPENSHIFT, "MachineSet")]);
}
