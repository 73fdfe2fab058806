//! A user with few rights, who writes watches through the admission policy.

use std::process::Output;

use serde_json::{Value, json};

use super::cluster::{run_with_input, succeed};
use super::condition;
use super::objects::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, Kind, RELEASE_WATCH, ROLLOUT_WATCH, definition};
use super::sandbox::poll;
use super::test_env::TestEnv;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ROLE: Kind = Kind::namespaced(RBAC, "Role", "roles");
const ROLE_BINDING: Kind = Kind::namespaced(RBAC, "RoleBinding", "rolebindings");

/// A user named after their namespace.
pub struct Tenant {
    pub env: TestEnv,
}

impl Tenant {
    /// May write watches, and nothing else.
    pub fn new() -> Self {
        let tenant = Self { env: TestEnv::shared() };
        tenant.grant("*", "rolloutwatch.io", "rolloutwatches");
        tenant.until_policy_applies()
    }

    pub fn with_role(role: &str) -> Self {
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

    pub fn editor() -> Self {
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

    pub fn name(&self) -> &str {
        &self.env.namespace
    }

    pub fn grant(&self, verb: &str, group: &str, resource: &str) {
        self.grant_rule(
            Some(self.name()),
            json!({"verbs": [verb], "apiGroups": [group], "resources": [resource]}),
        );
    }

    /// In a namespace, or else everywhere. Returns once the rule is in force.
    pub fn grant_rule(&self, namespace: Option<&str>, rule: Value) {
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

    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        self.env
            .kubectl(arguments)
            .args(["--as", self.name()])
            .output()
            .unwrap()
    }

    pub fn apply(&self, name: &str, spec: &Value, dry_run: bool) -> Output {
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
    pub fn is_admitted(&self, spec: &Value) {
        assert_succeeded(&self.apply("dry-run", spec, true));
    }

    #[track_caller]
    pub fn is_refused(&self, spec: &Value, message: &str) {
        assert_refused(&self.apply("dry-run", spec, true), message);
    }

    /// Stores the watch, and returns the message of its verdict.
    #[track_caller]
    pub fn ends(&self, name: &str, spec: &Value, reason: &str) -> String {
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
    pub fn install_kind(&self, kind: Kind) {
        self.env.cluster.install_crd(definition(kind));
        self.env.object(kind, "it").create_ready();
    }
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[track_caller]
pub fn assert_succeeded(output: &Output) {
    assert!(output.status.success(), "{}", stderr(output));
}

#[track_caller]
pub fn assert_refused(output: &Output, message: &str) {
    assert!(
        !output.status.success() && stderr(output).contains(message),
        "expected {message:?} in {output:?}"
    );
}

pub fn named(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "name": "it"})
}

pub fn on(target: Value) -> Value {
    json!({"target": target, "baseline": "None"})
}
