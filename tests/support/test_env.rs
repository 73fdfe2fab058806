//! A test's environment: a namespace of its own, in a cluster that suits the test's [`Route`].

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::{Value, json};

use super::cluster::{Cluster, succeed};
use super::controller::Controller;
use super::objects::{Kind, Object, ROLLOUT_WATCH};
use super::route::Route;
use super::standalone::StandaloneRun;
use super::stored::StoredWatch;
use super::watch::Watch;

static SHARED: LazyLock<(Arc<Cluster>, Controller)> = LazyLock::new(|| {
    let cluster = installed_cluster(&[]);
    let controller = cluster.start_controller(&["--cross-namespace"]);
    (cluster, controller)
});

static SHARED_BARE: LazyLock<Arc<Cluster>> = LazyLock::new(bare_cluster);

static SHARED_UNSERVED: LazyLock<Arc<Cluster>> = LazyLock::new(|| installed_cluster(&[]));

/// Several control planes starting at once would starve the tests that are already running.
static STARTING: Mutex<()> = Mutex::new(());

fn bare_cluster() -> Arc<Cluster> {
    let _guard = STARTING.lock();
    Arc::new(Cluster::start())
}

fn installed_cluster(helm_arguments: &[&str]) -> Arc<Cluster> {
    let _guard = STARTING.lock();
    let cluster = Cluster::start();
    cluster.let_controller_read("example.com");
    cluster.install_chart(helm_arguments);
    Arc::new(cluster)
}

pub fn random_name() -> String {
    std::iter::repeat_with(fastrand::lowercase).take(8).collect()
}

pub struct TestEnv {
    pub cluster: Arc<Cluster>,
    /// Letters only, so that it holds no number that a test looks for. Cluster-scoped objects put it in their names.
    pub namespace: String,
}

impl TestEnv {
    /// In the cluster that all tests of this route share. Its controller, if it has one, must be left alone.
    pub fn shared() -> Self {
        match Route::current() {
            Route::Controller => Self::within(SHARED.0.clone()),
            Route::CommandLine => Self::bare(),
        }
    }

    /// In the shared cluster that has nothing of RolloutWatch, and must stay so.
    pub fn bare() -> Self {
        Self::within(SHARED_BARE.clone())
    }

    /// As `shared`, but with no controller. Those that the test starts must serve only its own watches.
    pub fn unserved() -> Self {
        match Route::current() {
            Route::Controller => Self::within(SHARED_UNSERVED.clone()),
            Route::CommandLine => Self::bare(),
        }
    }

    /// As `unserved`, in a new cluster.
    pub fn unshared() -> Self {
        match Route::current() {
            Route::Controller => Self::private(&[]),
            Route::CommandLine => Self::within(bare_cluster()),
        }
    }

    /// As `shared`, in a new cluster. Keep the controller, if the route needs one, until the test ends.
    pub fn isolated(prepare: impl FnOnce(&Cluster)) -> (Self, Option<Controller>) {
        let installed = Route::current() == Route::Controller;
        let cluster = if installed {
            installed_cluster(&[])
        } else {
            bare_cluster()
        };
        prepare(&cluster);
        let controller = installed.then(|| cluster.start_controller(&["--cross-namespace"]));
        (Self::within(cluster), controller)
    }

    /// In a new cluster with the chart installed, and no controller until the test starts one.
    pub fn private(helm_arguments: &[&str]) -> Self {
        Self::within(installed_cluster(helm_arguments))
    }

    pub fn within(cluster: Arc<Cluster>) -> Self {
        let namespace = random_name();
        cluster.create_namespace(&namespace);
        Self { cluster, namespace }
    }

    /// Starts a controller with the chart's rights that serves only the watches which this test stores.
    pub fn start_controller(&self, arguments: &[&str]) -> Controller {
        let selector = format!("--watch-selector=test-env={}", self.namespace);
        self.cluster.start_controller(&[arguments, &[&selector]].concat())
    }

    pub fn object(&self, kind: Kind, name: &str) -> Object {
        self.cluster.object(kind, &self.namespace, name)
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut kubectl = self.cluster.tool("kubectl");
        kubectl.args(["-n", &self.namespace]).args(arguments);
        kubectl
    }

    /// Returns the kubeconfig of a user, named like the namespace, who may read and create only these resources in it.
    pub fn tenant(&self, resources: &[&str]) -> PathBuf {
        let user = &self.namespace;
        let role = ["create", "role", "tenant", "--verb=get,list,watch,create", "--resource"];
        succeed(self.kubectl(&role).arg(resources.join(",")));
        succeed(&mut self.kubectl(&["create", "rolebinding", "tenant", "--role=tenant", "--user", user]));
        self.cluster
            .until_allowed(user, &format!("list {} -n {user}", resources[0]));
        self.cluster.kubeconfig_for_user(user, user)
    }

    /// Begins a run of this spec.
    #[track_caller]
    pub fn watch(&self, spec: Value) -> Watch {
        match Route::current() {
            Route::Controller => self.store(&random_name(), spec).into_watch(),
            Route::CommandLine => {
                StandaloneRun::start(&self.cluster, &self.namespace, &self.cluster.kubeconfig, &spec).into_watch()
            }
        }
    }

    /// Creates a RolloutWatch, and follows its run.
    #[track_caller]
    pub fn store(&self, name: &str, spec: Value) -> StoredWatch {
        let body = json!({"metadata": {"labels": {"test-env": self.namespace}}, "spec": spec});
        StoredWatch::follow(self.object(ROLLOUT_WATCH, name), |watch| watch.create(body))
    }

    /// Makes an edit that begins a new run, and follows that one.
    pub fn edit(&self, name: &str, spec: Value) -> StoredWatch {
        StoredWatch::follow(self.object(ROLLOUT_WATCH, name), |watch| {
            watch.patch(json!({"spec": spec}))
        })
    }

    /// The message for a spec that cannot be compiled.
    #[track_caller]
    pub fn refusal(&self, spec: Value) -> String {
        match Route::current() {
            Route::Controller => self.watch(spec).ends("InvalidSpec").message().into(),
            Route::CommandLine => {
                StandaloneRun::start(&self.cluster, &self.namespace, &self.cluster.kubeconfig, &spec).into_refusal()
            }
        }
    }

    /// Begins a run, and returns once the change may be made.
    #[track_caller]
    pub fn arm(&self, spec: Value) -> Watch {
        let mut watch = self.watch(spec);
        watch.until_armed();
        watch
    }
}

impl Drop for TestEnv {
    fn drop(&mut self) {
        self.cluster.retire_pods(&self.namespace);
        if !std::thread::panicking() {
            return;
        }
        let files = std::fs::read_dir(self.cluster.sandbox.path(""))
            .into_iter()
            .flatten()
            .flatten();
        for file in files.filter(|file| file.file_name().to_string_lossy().starts_with("controller-")) {
            let log = std::fs::read_to_string(file.path()).unwrap_or_default();
            let relevant = |line: &&str| line.contains(&self.namespace) || line.contains("panicked");
            let lines: Vec<_> = log.lines().filter(relevant).collect();
            if !lines.is_empty() {
                eprintln!(
                    "The controller's log:\n{}",
                    lines[lines.len().saturating_sub(20)..].join("\n")
                );
            }
        }
    }
}
