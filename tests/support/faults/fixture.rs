//! Gives the program under test its own ServiceAccount and [`FaultProxy`], so that a test can break either without
//! affecting other tests.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::proxy::FaultProxy;
use crate::support::cluster::succeed;
use crate::support::controller::Controller;
use crate::support::objects::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, Kind, Object, SERVICE_ACCOUNT};
use crate::support::route::Route;
use crate::support::sandbox::poll;
use crate::support::standalone::StandaloneRun;
use crate::support::test_env::{TestEnv, random_name};
use crate::support::watch::Watch;

const SECRET: Kind = Kind::namespaced("v1", "Secret", "secrets");

pub struct Fixture<'a> {
    pub env: &'a TestEnv,
    pub proxy: FaultProxy,
    route: Route,
    account: String,
    kubeconfig: PathBuf,
}

impl<'a> Fixture<'a> {
    pub fn new(env: &'a TestEnv) -> Self {
        let (cluster, account) = (&env.cluster, random_name());
        let proxy = FaultProxy::new(cluster.anonymous_client());
        let credentials = json!({"tokenFile": cluster.sandbox.path(&account)});
        let kubeconfig = cluster.kubeconfig_through(&proxy.url, &account, &env.namespace, credentials);
        let fixture = Self {
            env,
            proxy,
            route: Route::current(),
            account,
            kubeconfig,
        };
        env.object(SERVICE_ACCOUNT, &fixture.account).create(json!({}));
        fixture.issue_token();
        fixture.grant(
            "own",
            json!(["rolloutwatch.io", "coordination.k8s.io", "events.k8s.io"]),
            json!(["*"]),
        );
        fixture.grant_reads();
        cluster.until_allowed(&fixture.user(), "list pods");
        fixture
    }

    /// Starts a controller that serves only this test's watches, through cluster-wide streams.
    pub fn start_controller(&self, arguments: &[&str]) -> Controller {
        let selector = format!("--watch-selector=test-env={}", self.env.namespace);
        let arguments = [&["--cross-namespace", &selector], arguments].concat();
        self.env.cluster.start_controller_with(&self.kubeconfig, &arguments)
    }

    /// As `start_controller`, with streams for this namespace only. A controller that lives through a whole matrix
    /// would otherwise receive the events of every other test, all through the proxy.
    pub fn start_namespaced_controller(&self, arguments: &[&str]) -> Controller {
        self.start_controller(&[&["--watch-namespaces", &self.env.namespace], arguments].concat())
    }

    /// The controller, if the route needs one.
    pub fn serve(&self) -> Option<Controller> {
        (self.route == Route::Controller).then(|| self.start_namespaced_controller(&[]))
    }

    pub fn watch(&self, name: &str, spec: Value) -> Watch {
        match self.route {
            Route::Controller => self.env.store(name, spec).into_watch(),
            Route::CommandLine => {
                StandaloneRun::start(&self.env.cluster, &self.env.namespace, &self.kubeconfig, &spec).into_watch()
            }
        }
    }

    pub fn grant_reads(&self) {
        let groups = json!([
            "",
            "apps",
            "batch",
            "discovery.k8s.io",
            "example.com",
            "config.openshift.io",
            "machine.openshift.io"
        ]);
        self.grant("reads", groups, json!(["get", "list", "watch"]));
    }

    /// Open watch streams are not affected, because the apiserver authorizes a request only when it begins.
    pub fn revoke_reads(&self) {
        self.grant_of("reads").iter().for_each(Object::delete);
        assert!(poll(|| (!self.env.cluster.allows(&self.user(), "list pods")).then_some(())).is_some());
    }

    /// Writes a new token to the file that the kubeconfig names, as the kubelet does.
    pub fn issue_token(&self) {
        self.env.object(SECRET, &self.account).create(json!({}));
        let bound = ["--bound-object-kind=Secret", "--bound-object-name", &self.account];
        let token = succeed(self.env.kubectl(&["create", "token", &self.account]).args(bound));
        let [draft, file] = ["-new", ""].map(|end| self.env.cluster.sandbox.path(&format!("{}{end}", self.account)));
        std::fs::write(&draft, token.trim()).unwrap();
        std::fs::rename(draft, file).unwrap();
    }

    /// The apiserver caches authentication, so it may accept the token for some seconds more.
    pub fn revoke_token(&self) {
        self.env.object(SECRET, &self.account).delete();
    }

    fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.env.namespace, self.account)
    }

    fn grant_of(&self, what: &str) -> [Object; 2] {
        [CLUSTER_ROLE, CLUSTER_ROLE_BINDING].map(|kind| self.env.object(kind, &format!("{}-{what}", self.account)))
    }

    fn grant(&self, what: &str, groups: Value, verbs: Value) {
        let [role, binding] = self.grant_of(what);
        role.create(json!({"rules": [{"apiGroups": groups, "resources": ["*"], "verbs": verbs}]}));
        binding.create(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role.name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.env.namespace, "name": self.account}],
        }));
    }
}
