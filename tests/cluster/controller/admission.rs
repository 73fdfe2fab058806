//! The admission policy and the roles for users, as a tenant with few rights meets them.

use serde_json::{Value, json};

use crate::support::controller::RELEASE;
use crate::support::objects::{Kind, ROLLOUT_WATCH};
use crate::support::sandbox::poll;
use crate::support::tenant::{Tenant, assert_refused, assert_succeeded, named, on};
use crate::support::test_env::TestEnv;
use crate::support::{items, merged};

const OPENSHIFT: &str = "machine.openshift.io/v1beta1";

fn on_changed(target: Value, change: Value) -> Value {
    on(merged(target, change))
}

#[test]
fn an_editor_follows_a_rollout_in_their_own_namespace_but_cannot_write_its_status() {
    let tenant = Tenant::editor();
    let web = tenant.env.deployment(1, json!({}));
    tenant.ends(
        "web",
        &merged(on(web.reference()), json!({"stableFor": "0s"})),
        "RolledOut",
    );

    for verb in ["update", "patch"] {
        let request = format!("{verb} rolloutwatches -n {}", tenant.name());
        assert!(tenant.env.cluster.allows(tenant.name(), &request));
        assert!(
            !tenant
                .env
                .cluster
                .allows(tenant.name(), &format!("{request} --subresource=status"))
        );
    }
    assert_succeeded(&tenant.kubectl(&["delete", "rw/web"]));
}

#[test]
fn a_tenants_typo_is_called_one() {
    let tenant = Tenant::editor();
    for (api_version, kind, message) in [
        (
            "apps/v1",
            "Deploymnet",
            "kind is mistyped: the API group apps has no resource deploymnets",
        ),
        (
            "app/v1",
            "Deployment",
            "apiVersion is mistyped: deployments are in apps/v1",
        ),
        ("v1", "Job", "apiVersion is mistyped: jobs are in batch/v1"),
        ("v1", "Servcie", "check apiVersion and kind for a typo"),
    ] {
        tenant.is_refused(&on(named(api_version, kind)), message);
    }

    let web = tenant.env.deployment(1, json!({}));
    for (name, change, advice) in [
        ("name", json!({"name": "wbe"}), "did you mean web?"),
        (
            "version",
            json!({"apiVersion": "apps/v2"}),
            "did you mean apiVersion apps/v1?",
        ),
    ] {
        let spec = merged(on_changed(web.reference(), change), json!({"baseline": "WhenStable"}));
        assert_succeeded(&tenant.apply(name, &spec, false));
        let message = |watch: &Value| watch["status"]["message"].to_string();
        let watch = tenant
            .env
            .object(ROLLOUT_WATCH, name)
            .until(advice, |watch| message(watch).contains(advice));
        assert!(
            !message(&watch).contains("Immediate") && !message(&watch).contains("CRD"),
            "{watch}"
        );
    }
}

#[test]
fn a_viewer_reads_watches_and_writes_none() {
    let tenant = Tenant::with_role("view");
    assert_succeeded(&tenant.kubectl(&["get", "rw"]));
    tenant.is_refused(
        &on(named("v1", "ConfigMap")),
        r#"cannot create resource "rolloutwatches""#,
    );
}

#[test]
fn another_namespace_needs_rights_there() {
    let (tenant, neighbour) = (Tenant::editor(), TestEnv::shared());
    let spec = on_changed(
        named("apps/v1", "Deployment"),
        json!({"namespace": neighbour.namespace}),
    );
    let there = format!("in namespace {}", neighbour.namespace);
    let grant = |verb, group, resource| {
        let rule = json!({"verbs": [verb], "apiGroups": [group], "resources": [resource]});
        tenant.grant_rule(Some(&neighbour.namespace), rule);
    };

    tenant.is_refused(
        &spec,
        &format!(r#"spec.target: you may not get deployments.apps "it" {there}"#),
    );
    grant("get", "apps", "deployments");
    tenant.is_refused(&spec, &format!("spec.target: you may not list pods {there}"));
    grant("list", "", "pods");
    tenant.is_admitted(&spec);
}

#[test]
fn a_name_needs_get_on_that_name_and_a_selector_needs_list() {
    let tenant = Tenant::new();
    let rule = json!({"verbs": ["get"], "apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["it"]});
    tenant.grant_rule(Some(tenant.name()), rule);
    let settings = named("v1", "ConfigMap");
    tenant.is_admitted(&on(settings.clone()));
    tenant.is_refused(
        &on_changed(settings.clone(), json!({"name": "other"})),
        r#"may not get configmaps "other""#,
    );

    let all = on(json!({"apiVersion": "v1", "kind": "ConfigMap", "selector": {}}));
    tenant.grant("get", "", "configmaps");
    tenant.is_refused(&all, "spec.target: you may not list configmaps in namespace");
    tenant.grant("list", "", "configmaps");
    tenant.is_admitted(&all);
}

#[test]
fn the_pods_machines_and_nodes_behind_a_reference_need_list() {
    let tenant = Tenant::new();
    tenant.grant("get", "*", "*");
    let capi = "cluster.x-k8s.io/v1beta2";
    let cases = [
        ("apps/v1", "Deployment", "pods"),
        ("apps/v1", "STATEFULSET", "pods"),
        ("apps/v1", "daemonset", "pods"),
        ("apps/v1", "ReplicaSet", "pods"),
        ("batch/v1", "Job", "pods"),
        ("v1", "Service", "pods"),
        (capi, "MachineSet", "machines.cluster.x-k8s.io"),
        (capi, "MachineDeployment", "machines.cluster.x-k8s.io"),
        (OPENSHIFT, "MachineSet", "machines.machine.openshift.io"),
        (OPENSHIFT, "Machine", "nodes"),
    ];
    for (api_version, kind, related) in cases {
        tenant.is_refused(
            &on(named(api_version, kind)),
            &format!("spec.target: you may not list {related} "),
        );
    }
    let by_resource = json!({"apiVersion": "apps/v1", "resource": "Deployments", "name": "it"});
    tenant.is_refused(&on(by_resource.clone()), "you may not list pods");
    tenant.is_admitted(&on_changed(by_resource, json!({"absent": true})));

    tenant.grant("list", "machine.openshift.io", "machines");
    let spec = json!({"target": named("v1", "ConfigMap"), "requires": [named(OPENSHIFT, "MachineSet")]});
    tenant.is_refused(&spec, "spec.requires[0]: you may not list nodes at cluster scope");
}

#[test]
fn the_most_references_of_the_costliest_kind_are_admitted_and_each_is_checked() {
    let tenant = Tenant::new();
    tenant.grant("*", "machine.openshift.io", "*");
    tenant.grant("get", "apps", "deployments");
    tenant.grant_rule(
        None,
        json!({"verbs": ["list"], "apiGroups": [""], "resources": ["nodes"]}),
    );
    let costly = merged(
        named(OPENSHIFT, "MachineSet"),
        json!({"name": "n".repeat(253), "nodeSelector": {}}),
    );
    let spec = json!({"target": costly, "requires": vec![&costly; 8]});
    tenant.is_admitted(&spec);

    for index in 0..8 {
        for (reference, right) in [
            (named("v1", "Pod"), "get pods"),
            (named("apps/v1", "Deployment"), "list pods"),
        ] {
            let mut spec = spec.clone();
            spec["requires"][index] = reference;
            tenant.is_refused(&spec, &format!("spec.requires[{index}]: you may not {right}"));
        }
    }
}

#[test]
fn a_spec_edit_is_checked_and_a_metadata_edit_is_not() {
    let tenant = Tenant::new();
    tenant.env.store("theirs", on(named("v1", "Node")));

    assert_succeeded(&tenant.kubectl(&["label", "rw/theirs", "team=a"]));
    let edit = tenant.kubectl(&[
        "patch",
        "rw/theirs",
        "--type=merge",
        "-p",
        r#"{"spec":{"runID":"again"}}"#,
    ]);
    assert_refused(&edit, r#"spec.target: you may not get nodes "it" at cluster scope"#);
}

#[test]
fn plurals_go_by_english_spelling_in_any_letter_case() {
    let tenant = Tenant::new();
    let kinds = [
        "POLICY",
        "Gateway",
        "Ingress",
        "Box",
        "Waltz",
        "Patch",
        "Mesh",
        "Endpoints",
        "Path",
    ];
    let plurals = [
        "policies",
        "gateways",
        "ingresses",
        "boxes",
        "waltzes",
        "patches",
        "meshes",
        "endpoints",
        "paths",
    ];
    for (kind, plural) in kinds.into_iter().zip(plurals) {
        tenant.is_refused(
            &on(named("example.com/v1", kind)),
            &format!("may not get {plural}.example.com "),
        );
    }
}

#[test]
fn a_right_on_the_guessed_plural_does_not_open_the_real_one() {
    let tenant = Tenant::new();
    tenant.install_kind(Kind::namespaced("example.com/v1", "Mouse", "mice"));
    tenant.grant("get", "example.com", "mouses");
    let message = tenant.ends("guessed", &on(named("example.com/v1", "Mouse")), "InvalidSpec");
    assert!(message.contains("resource: mice"), "{message}");

    let exact = on(json!({"apiVersion": "example.com/v1", "resource": "mice", "name": "it"}));
    tenant.is_refused(&exact, "may not get mice.example.com");
    tenant.grant("get", "example.com", "mice");
    tenant.ends("exact", &exact, "RolledOut");
}

#[test]
fn a_wildcard_role_opens_no_cluster_scoped_kind() {
    let tenant = Tenant::new();
    tenant.grant("*", "*", "*");
    for (api_version, kind) in [
        ("v1", "node"),
        ("config.openshift.io/v1", "ClusterOperator"),
        ("config.openshift.io/v1", "ClusterVersion"),
        ("machineconfiguration.openshift.io/v1", "MachineConfigPool"),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
        ("apiregistration.k8s.io/v1", "APIService"),
    ] {
        tenant.is_refused(&on(named(api_version, kind)), "at cluster scope");
    }
    tenant.is_refused(
        &on_changed(named("v1", "Node"), json!({"namespace": tenant.name()})),
        "at cluster scope",
    );
    tenant.ends(
        "node",
        &on_changed(named("v1", "Node"), json!({"scope": "Namespaced"})),
        "InvalidSpec",
    );

    tenant.install_kind(Kind::cluster_scoped("example.com/v1", "Planet", "planets"));
    let planet = named("example.com/v1", "Planet");
    let message = tenant.ends("unscoped", &on(planet.clone()), "InvalidSpec");
    assert!(message.contains("scope: Cluster"), "{message}");
    let scoped = on_changed(planet, json!({"scope": "Cluster"}));
    tenant.is_refused(&scoped, r#"may not get planets.example.com "it" at cluster scope"#);
    tenant.grant_rule(
        None,
        json!({"verbs": ["get"], "apiGroups": ["example.com"], "resources": ["planets"]}),
    );
    tenant.ends("scoped", &scoped, "RolledOut");
}

#[test]
fn secrets_are_not_read_even_for_an_author_who_may() {
    let tenant = Tenant::new();
    let spec = on(named("v1", "Secret"));
    tenant.is_refused(&spec, "may not get secrets");
    tenant.grant("get", "", "secrets");
    assert!(
        tenant
            .ends("secret", &spec, "InvalidSpec")
            .contains("never reads Secrets")
    );

    let controller = format!("system:serviceaccount:{RELEASE}:{RELEASE}");
    for verb in ["get", "list", "watch"] {
        assert!(
            !tenant
                .env
                .cluster
                .allows(&controller, &format!("{verb} secrets -n {RELEASE}"))
        );
    }
}

#[test]
fn each_policy_fails_closed_and_draws_no_type_warning() {
    let kind = Kind::cluster_scoped(
        "admissionregistration.k8s.io/v1",
        "ValidatingAdmissionPolicy",
        "validatingadmissionpolicies",
    );
    let env = TestEnv::shared();
    for suffix in ["", "-releases", "-monitors"] {
        let policy = env
            .object(kind, &format!("{RELEASE}{suffix}"))
            .until("be checked", |policy| policy["status"]["observedGeneration"] == 1);
        assert_eq!(policy["spec"]["failurePolicy"], "Fail");
        let warnings = &policy["status"]["typeChecking"]["expressionWarnings"];
        assert!(items(warnings).is_empty(), "{warnings:#}");
    }
}

#[test]
fn a_release_needs_the_right_to_list_each_kind_and_all_that_is_read_for_it() {
    let tenant = Tenant::new();
    tenant.grant("*", "rolloutwatch.io", "releasewatches");
    let release = |kinds: Value| json!({"members": {"selector": {}, "kinds": kinds}});
    let is_checked = || !tenant.apply("probe", &release(json!([])), true).status.success();
    assert!(
        poll(|| is_checked().then_some(())).is_some(),
        "the policy never applied"
    );

    for (group, resource) in [
        ("apps", "deployments"),
        ("apps", "statefulsets"),
        ("apps", "daemonsets"),
        ("batch", "jobs"),
        ("", "pods"),
    ] {
        tenant.is_refused(&release(json!([])), &format!("you may not list {resource}"));
        tenant.grant("list", group, resource);
    }
    tenant.is_admitted(&json!({"members": {"helmRelease": "shop"}}));

    // The last of 16 kinds is checked too, and then every check that the policy has is made.
    let mut kinds = vec![json!({"apiVersion": "apps/v1", "resource": "Deployments"}); 14];
    kinds.extend(
        [OPENSHIFT, "cluster.x-k8s.io/v1beta2"].map(|version| json!({"apiVersion": version, "kind": "MachineSet"})),
    );
    let widest = release(kinds.into());
    for resource in ["machinesets", "machines"] {
        for group in ["machine.openshift.io", "cluster.x-k8s.io"] {
            tenant.is_refused(&widest, &format!("you may not list {resource}.{group}"));
            tenant.grant("list", group, resource);
        }
    }
    tenant.is_refused(&widest, "you may not list nodes at cluster scope");
    tenant.grant_rule(
        None,
        json!({"verbs": ["list"], "apiGroups": [""], "resources": ["nodes"]}),
    );
    tenant.is_admitted(&widest);

    tenant.grant("list", "", "secrets");
    tenant.is_refused(
        &release(json!([{"apiVersion": "v1", "kind": "SECRET"}])),
        "never reads Secrets",
    );
}

#[test]
fn an_editor_may_write_a_release_watch_but_not_its_status() {
    let editor = Tenant::editor();
    editor.is_admitted(&json!({"members": {"selector": {}}}));
    let request = format!("update releasewatches --subresource status -n {}", editor.name());
    assert!(!editor.env.cluster.allows(editor.name(), &request));
}
