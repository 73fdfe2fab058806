//! The admission policy and the roles for users, as a tenant with few rights meets them.

use std::process::Output;

use serde_json::{Value, json};

use crate::support::cluster::{run_with_input, succeed};
use crate::support::controller::RELEASE;
use crate::support::objects::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, Kind, RELEASE_WATCH, ROLLOUT_WATCH, definition};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::{condition, items, merged};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ROLE: Kind = Kind::namespaced(RBAC, "Role", "roles");
const ROLE_BINDING: Kind = Kind::namespaced(RBAC, "RoleBinding", "rolebindings");
const OPENSHIFT: &str = "machine.openshift.io/v1beta1";

/// A user named after their namespace.
struct Tenant {
    env: TestEnv,
}

impl Tenant {
    /// May write watches, and nothing else.
    fn new() -> Self {
        let tenant = Self { env: TestEnv::shared() };
        tenant.grant("*", "rolloutwatch.io", "rolloutwatches");
        tenant.until_policy_applies()
    }

    fn with_role(role: &str) -> Self {
        let env = TestEnv::shared();
        succeed(&mut env.kubectl(&[
            "create",
            "rolebinding",
            role,
            "--clusterrole",
            role,
            "--user",
            &env.namespace,
        ]));
        let tenant = Self { env };
        tenant
            .env
            .cluster
            .until_allowed(tenant.name(), &format!("list rolloutwatches -n {}", tenant.name()));
        tenant
    }

    fn editor() -> Self {
        Self::with_role("edit").until_policy_applies()
    }

    /// The apiserver loads a new policy in the background.
    fn until_policy_applies(self) -> Self {
        let denied = || stderr(&self.apply("probe", &on(named("v1", "Node")), true)).contains("denied request");
        assert!(
            poll(|| denied().then_some(())).is_some(),
            "the policy never refused a Node"
        );
        self
    }

    fn name(&self) -> &str {
        &self.env.namespace
    }

    fn grant(&self, verb: &str, group: &str, resource: &str) {
        self.grant_rule(
            Some(self.name()),
            json!({"verbs": [verb], "apiGroups": [group], "resources": [resource]}),
        );
    }

    /// In a namespace, or else everywhere. Returns once the rule is in force.
    fn grant_rule(&self, namespace: Option<&str>, rule: Value) {
        let name = format!("{}-{}", self.name(), fastrand::u64(..));
        let (role, binding) = if namespace.is_some() {
            (ROLE, ROLE_BINDING)
        } else {
            (CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
        };
        let marker =
            json!({"verbs": ["get"], "apiGroups": [""], "resources": ["podtemplates"], "resourceNames": [name]});
        let cluster = &self.env.cluster;
        cluster
            .object(role, namespace.unwrap_or_default(), &name)
            .create(json!({"rules": [rule, marker]}));
        cluster
            .object(binding, namespace.unwrap_or_default(), &name)
            .create(json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role.name, "name": name},
                "subjects": [{"kind": "User", "name": self.name()}],
            }));
        cluster.until_allowed(
            self.name(),
            &format!("get podtemplates/{name} -n {}", namespace.unwrap_or("default")),
        );
    }

    fn kubectl(&self, arguments: &[&str]) -> Output {
        self.env
            .kubectl(arguments)
            .args(["--as", self.name()])
            .output()
            .unwrap()
    }

    fn apply(&self, name: &str, spec: &Value, dry_run: bool) -> Output {
        let kind = if spec["members"].is_null() {
            ROLLOUT_WATCH
        } else {
            RELEASE_WATCH
        };
        let watch = json!({
            "apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}, "spec": spec,
        });
        let mut kubectl = self
            .env
            .kubectl(&["create", "--as", self.name(), "--validate=false", "-f", "-"]);
        run_with_input(kubectl.args(dry_run.then_some("--dry-run=server")), &watch.to_string())
    }

    #[track_caller]
    fn is_admitted(&self, spec: &Value) {
        assert_succeeded(&self.apply("dry-run", spec, true));
    }

    #[track_caller]
    fn is_refused(&self, spec: &Value, message: &str) {
        assert_refused(&self.apply("dry-run", spec, true), message);
    }

    /// Stores the watch, and returns the message of its verdict.
    #[track_caller]
    fn ends(&self, name: &str, spec: &Value, reason: &str) -> String {
        assert_succeeded(&self.apply(name, spec, false));
        let done = |watch: &Value| condition(&watch["status"], "Done").clone();
        let done = done(
            &self
                .env
                .object(ROLLOUT_WATCH, name)
                .until("be done", |watch| done(watch)["status"] == "True"),
        );
        assert_eq!(done["reason"], reason, "{done}");
        done["message"].as_str().unwrap().into()
    }

    /// A kind that the controller may read, with one ready object named `it`.
    fn install_kind(&self, kind: Kind) {
        self.env.cluster.install_crd(definition(kind));
        self.env.object(kind, "it").create_ready();
    }
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[track_caller]
fn assert_succeeded(output: &Output) {
    assert!(output.status.success(), "{}", stderr(output));
}

#[track_caller]
fn assert_refused(output: &Output, message: &str) {
    assert!(
        !output.status.success() && stderr(output).contains(message),
        "expected {message:?} in {output:?}"
    );
}

fn named(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "name": "it"})
}

fn on(target: Value) -> Value {
    json!({"target": target, "baseline": "None"})
}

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
fn the_policy_fails_closed_and_draws_no_type_warning() {
    let kind = Kind::cluster_scoped(
        "admissionregistration.k8s.io/v1",
        "ValidatingAdmissionPolicy",
        "validatingadmissionpolicies",
    );
    let policy = TestEnv::shared()
        .object(kind, RELEASE)
        .until("be checked", |policy| policy["status"]["observedGeneration"] == 1);
    assert_eq!(policy["spec"]["failurePolicy"], "Fail");
    let warnings = &policy["status"]["typeChecking"]["expressionWarnings"];
    assert!(items(warnings).is_empty(), "{warnings:#}");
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
