//! An account of its own and a [`Wire`] for the program under test, so that either can be broken without harm to others.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::wire::Wire;
use crate::support::cluster::succeed;
use crate::support::controller::Controller;
use crate::support::objects::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, Kind, Object, SERVICE_ACCOUNT};
use crate::support::route::Route;
use crate::support::sandbox::poll;
use crate::support::scene::{Scene, random_name};
use crate::support::standalone::StandaloneRun;
use crate::support::watch::Watch;

const SECRET: Kind = Kind::namespaced("v1", "Secret", "secrets");

pub struct Rig<'a> {
    pub scene: &'a Scene,
    pub wire: Wire,
    route: Route,
    account: String,
    kubeconfig: PathBuf,
}

impl<'a> Rig<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        let (cluster, account) = (&scene.cluster, random_name());
        let wire = Wire::new(cluster.anonymous_client());
        let credentials = json!({"tokenFile": cluster.sandbox.path(&account)});
        let kubeconfig = cluster.kubeconfig_through(&wire.url, &account, &scene.namespace, credentials);
        let rig = Self { scene, wire, route: Route::current(), account, kubeconfig };
        scene.object(SERVICE_ACCOUNT, &rig.account).create(json!({}));
        rig.issue_token();
        rig.grant("own", json!(["rolloutwatch.io", "coordination.k8s.io", "events.k8s.io"]), json!(["*"]));
        rig.grant_reads();
        cluster.until_allowed(&rig.user(), "list pods");
        rig
    }

    /// It serves the scene's watches, through streams that cover the cluster.
    pub fn start_controller(&self, arguments: &[&str]) -> Controller {
        let selector = format!("--watch-selector=scene={}", self.scene.namespace);
        let arguments = [&["--cross-namespace", &selector], arguments].concat();
        self.scene.cluster.start_controller_with(&self.kubeconfig, &arguments)
    }

    /// The controller, if the route needs one.
    pub fn serve(&self) -> Option<Controller> {
        (self.route == Route::Controller).then(|| self.start_controller(&[]))
    }

    pub fn watch(&self, name: &str, spec: Value) -> Watch {
        match self.route {
            Route::Controller => self.scene.store(name, spec).into_watch(),
            Route::CommandLine => StandaloneRun::start(self.scene, &self.kubeconfig, &spec).into_watch(),
        }
    }

    pub fn grant_reads(&self) {
        let groups = json!(["", "apps", "batch", "example.com", "config.openshift.io", "machine.openshift.io"]);
        self.grant("reads", groups, json!(["get", "list", "watch"]));
    }

    /// Watches that are open stay so.
    pub fn revoke_reads(&self) {
        self.grant_of("reads").iter().for_each(Object::delete);
        assert!(poll(|| (!self.scene.cluster.allows(&self.user(), "list pods")).then_some(())).is_some());
    }

    /// Writes a new token to the file that the kubeconfig names, as the kubelet does.
    pub fn issue_token(&self) {
        self.scene.object(SECRET, &self.account).create(json!({}));
        let bound = ["--bound-object-kind=Secret", "--bound-object-name", &self.account];
        let token = succeed(self.scene.kubectl(&["create", "token", &self.account]).args(bound));
        let [draft, file] = ["-new", ""].map(|end| self.scene.cluster.sandbox.path(&format!("{}{end}", self.account)));
        std::fs::write(&draft, token.trim()).unwrap();
        std::fs::rename(draft, file).unwrap();
    }

    /// The apiserver may go on accepting it for some seconds.
    pub fn revoke_token(&self) {
        self.scene.object(SECRET, &self.account).delete();
    }

    fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.scene.namespace, self.account)
    }

    fn grant_of(&self, what: &str) -> [Object; 2] {
        [CLUSTER_ROLE, CLUSTER_ROLE_BINDING].map(|kind| self.scene.object(kind, &format!("{}-{what}", self.account)))
    }

    fn grant(&self, what: &str, groups: Value, verbs: Value) {
        let [role, binding] = self.grant_of(what);
        role.create(json!({"rules": [{"apiGroups": groups, "resources": ["*"], "verbs": verbs}]}));
        binding.create(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role.name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.scene.namespace, "name": self.account}],
        }));
    }
}
