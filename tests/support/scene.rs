//! Where one test plays: a namespace of its own, in a cluster where the chart is installed.

use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::Value;

use super::cluster::Cluster;
use super::controller::Controller;
use super::objects::{Kind, Object};
use super::watch::Watch;

static SHARED: LazyLock<(Arc<Cluster>, Controller)> = LazyLock::new(|| {
    let cluster = installed_cluster(&[]);
    let controller = cluster.start_controller(&["--cross-namespace"]);
    (cluster, controller)
});

fn installed_cluster(helm_arguments: &[&str]) -> Arc<Cluster> {
    // Several control planes starting at once would starve the tests that are already running.
    static STARTING: Mutex<()> = Mutex::new(());
    let _turn = STARTING.lock();
    let cluster = Cluster::start();
    cluster.let_controller_read("example.com");
    cluster.install_chart(helm_arguments);
    Arc::new(cluster)
}

pub struct Scene {
    pub cluster: Arc<Cluster>,
    /// Letters only, so that it holds no number that a test looks for. Cluster-scoped objects put it in their names.
    pub namespace: String,
}

impl Scene {
    /// In the cluster that all tests share, whose controller is running and must be left alone.
    pub fn shared() -> Self {
        Self::within(SHARED.0.clone())
    }

    /// In a new cluster, with no controller until the test starts one.
    pub fn private(helm_arguments: &[&str]) -> Self {
        Self::within(installed_cluster(helm_arguments))
    }

    pub fn within(cluster: Arc<Cluster>) -> Self {
        let namespace: String = std::iter::repeat_with(fastrand::lowercase).take(8).collect();
        cluster.create_namespace(&namespace);
        Self { cluster, namespace }
    }

    pub fn object(&self, kind: Kind, name: &str) -> Object {
        self.cluster.object(kind, &self.namespace, name)
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut kubectl = self.cluster.tool("kubectl");
        kubectl.args(["-n", &self.namespace]).args(arguments);
        kubectl
    }

    /// Begins a run of this spec.
    #[track_caller]
    pub fn watch(&self, spec: Value) -> Watch {
        let name: String = std::iter::repeat_with(fastrand::lowercase).take(8).collect();
        self.store(&name, spec).into_watch()
    }

    /// Begins a run, and returns once the change may be made.
    #[track_caller]
    pub fn arm(&self, spec: Value) -> Watch {
        let mut watch = self.watch(spec);
        watch.until_armed();
        watch
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let files = std::fs::read_dir(self.cluster.sandbox.path("")).into_iter().flatten().flatten();
        for file in files.filter(|file| file.file_name().to_string_lossy().starts_with("controller-")) {
            let log = std::fs::read_to_string(file.path()).unwrap_or_default();
            let relevant = |line: &&str| line.contains(&self.namespace) || line.contains("panicked");
            let lines: Vec<_> = log.lines().filter(relevant).collect();
            eprintln!("The controller's log:\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}
