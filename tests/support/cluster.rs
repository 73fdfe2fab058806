//! Real etcd, kube-apiserver and kube-controller-manager on loopback, for any user.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use hyper_util::{client::legacy, rt::TokioExecutor};
use kube::client::{ConfigExt, retry::RetryPolicy};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tower::{BoxError, ServiceBuilder, retry::RetryLayer};

use super::control_plane::{Ports, TOOLS, start_apiserver, start_controller_manager, start_etcd};
use super::objects::{self, Kind, Object};
use super::sandbox::{Sandbox, Server};
use super::{RUNTIME, condition, in_repository, items, kubelet, merged};

/// The files in `tests/crds` for which `ROLLOUTWATCH_UPSTREAM_CRDS` has the originals start with these.
const UPSTREAM_PREFIXES: [&str; 2] = ["openshift-", "capi-"];
/// These define the same names as the v1beta2 files, and serving both would take a conversion webhook.
const OLDER_CLUSTER_API: &str = "capi-v1beta1-";

pub struct Cluster {
    pub client: Client,
    /// The administrator's.
    pub kubeconfig: PathBuf,
    token: String,
    kubelet: JoinHandle<()>,
    retired: kubelet::RetiredNamespaces,
    controller_manager: Server,
    apiserver: Mutex<Server>,
    etcd: Mutex<Server>,
    ports: Ports,
    pub sandbox: Sandbox,
}

impl Cluster {
    /// A cluster with three simulated Nodes and the foreign CRDs, but nothing of RolloutWatch.
    pub fn start() -> Self {
        // Simulated Nodes send no heartbeats, and must stay as tests set them.
        Self::start_with("*,-node-lifecycle-controller")
    }

    /// A cluster with no workload controllers and no kubelet, so that the caller writes every status.
    pub fn start_without_workloads() -> Self {
        let cluster = Self::start_with("serviceaccount-controller,clusterrole-aggregation-controller");
        cluster.kubelet.abort();
        cluster
    }

    fn start_with(controllers: &str) -> Self {
        LazyLock::force(&TOOLS);
        let sandbox = Sandbox::new();
        let ports = Ports::reserve();
        let token: String = std::iter::repeat_with(fastrand::alphanumeric).take(32).collect();
        fs::write(
            sandbox.path("tokens.csv"),
            format!("{token},admin,admin,system:masters\n"),
        )
        .unwrap();
        let kubeconfig = write_kubeconfig(&sandbox, &ports.url(), "admin", "default", json!({"token": token}));

        let etcd = start_etcd(&sandbox, &ports);
        let mut apiserver = start_apiserver(&sandbox, &ports);
        apiserver.wait_until_ready(|| connect(&kubeconfig).is_some_and(|client| is_ready(&client)));
        let client = connect(&kubeconfig).unwrap();
        let retired = kubelet::RetiredNamespaces::default();
        let cluster = Self {
            controller_manager: start_controller_manager(&sandbox, &kubeconfig, controllers),
            kubelet: RUNTIME.spawn(kubelet::run(client.clone(), retired.clone())),
            retired,
            apiserver: Mutex::new(apiserver),
            client,
            kubeconfig,
            token,
            etcd: Mutex::new(etcd),
            ports,
            sandbox,
        };
        cluster.install_foreign_crds(|file| !file.starts_with(OLDER_CLUSTER_API));
        for name in ["node-a", "node-b", "node-c"] {
            cluster.add_node(
                name,
                json!({kubelet::GENERAL_PURPOSE: "true", "kubernetes.io/os": "linux"}),
            );
        }
        cluster.wait_for_service_account("default");
        cluster
    }

    pub fn url(&self) -> String {
        self.ports.url()
    }

    pub fn apiserver_id(&self) -> u32 {
        self.apiserver.lock().unwrap().id()
    }

    pub fn restart_apiserver(&self) {
        self.with_apiserver_down(|| ());
    }

    pub fn with_apiserver_down(&self, during: impl FnOnce()) {
        let mut apiserver = self.apiserver.lock().unwrap();
        apiserver.stop(Signal::KILL);
        during();
        *apiserver = start_apiserver(&self.sandbox, &self.ports);
        apiserver.wait_until_ready(|| is_ready(&self.client));
    }

    pub fn back_up_etcd(&self) {
        let backup = self.sandbox.path("etcd-backup");
        self.with_etcd_down(|data| drop(succeed(Command::new("cp").arg("-Rp").arg(data).arg(backup))));
    }

    pub fn restore_etcd(&self) {
        self.with_etcd_down(|data| {
            fs::remove_dir_all(data).unwrap();
            fs::rename(self.sandbox.path("etcd-backup"), data).unwrap();
        });
    }

    /// Stops the apiserver and etcd gracefully, and passes etcd's data directory to `during`.
    fn with_etcd_down(&self, during: impl FnOnce(&Path)) {
        let (mut apiserver, mut etcd) = (self.apiserver.lock().unwrap(), self.etcd.lock().unwrap());
        apiserver.stop(Signal::TERM);
        etcd.stop(Signal::TERM);
        during(&self.sandbox.path("etcd"));
        *etcd = start_etcd(&self.sandbox, &self.ports);
        *apiserver = start_apiserver(&self.sandbox, &self.ports);
        apiserver.wait_until_ready(|| is_ready(&self.client));
    }

    /// `kubectl` or `helm`, as the administrator.
    pub fn tool(&self, name: &str) -> Command {
        let mut command = self.sandbox.command(&TOOLS.join(name));
        command
            .env("KUBECONFIG", &self.kubeconfig)
            .current_dir(in_repository(""));
        command
    }

    pub fn tools_directory(&self) -> &Path {
        &TOOLS
    }

    /// `namespace` is ignored for a cluster-scoped kind.
    pub fn object(&self, kind: Kind, namespace: &str, name: &str) -> Object {
        Object::new(&self.client, kind, namespace, name)
    }

    pub fn create_namespace(&self, name: &str) {
        self.object(objects::NAMESPACE, "", name).create(json!({}));
        self.wait_for_service_account(name);
    }

    /// Makes the kubelet leave that namespace's pods alone. A crash loop would otherwise cost CPU long after its test.
    pub fn retire_pods(&self, namespace: &str) {
        self.retired.lock().unwrap().insert(namespace.into());
    }

    /// A Ready Node.
    pub fn add_node(&self, name: &str, labels: Value) -> Object {
        let node = self.object(objects::NODE, "", name);
        node.create(json!({"metadata": {"labels": labels}, "status": kubelet::node_status(json!({}), true)}));
        node
    }

    /// A user with no rights until a test grants some.
    pub fn kubeconfig_for_user(&self, user: &str, namespace: &str) -> PathBuf {
        let credentials = json!({"token": self.token, "as": user});
        write_kubeconfig(
            &self.sandbox,
            &self.url(),
            &format!("user-{namespace}-{user}"),
            namespace,
            credentials,
        )
    }

    pub fn kubeconfig_for_service_account(&self, namespace: &str, name: &str) -> PathBuf {
        let token = succeed(
            self.tool("kubectl")
                .args(["create", "token", name, "-n", namespace, "--duration=24h"]),
        );
        let credentials = json!({"token": token.trim()});
        write_kubeconfig(
            &self.sandbox,
            &self.url(),
            &format!("account-{namespace}-{name}"),
            namespace,
            credentials,
        )
    }

    /// A kubeconfig that reaches the cluster through the proxy at `url`.
    pub fn kubeconfig_through(&self, url: &str, name: &str, namespace: &str, credentials: Value) -> PathBuf {
        write_kubeconfig(&self.sandbox, url, name, namespace, credentials)
    }

    /// A client that adds no credentials and does not retry, as a proxy needs.
    pub fn anonymous_client(&self) -> Client {
        connect_with(
            &write_kubeconfig(&self.sandbox, &self.url(), "anonymous", "default", json!({})),
            false,
        )
        .unwrap()
    }

    pub fn install_crd(&self, definition: Value) {
        let name = definition["metadata"]["name"].as_str().unwrap().to_owned();
        self.object(objects::CRD, "", &name).create(definition);
        self.wait_for_crd(&name);
    }

    pub fn wait_for_crd(&self, name: &str) {
        self.object(objects::CRD, "", name).until("be established", |crd| {
            condition(&crd["status"], "Established")["status"] == "True"
        });
    }

    /// Replaces Cluster API v1beta2 with v1beta1. Not for a cluster that other tests use.
    pub fn downgrade_cluster_api(&self) {
        let names =
            ["machines", "machinesets", "machinedeployments"].map(|plural| format!("{plural}.cluster.x-k8s.io"));
        succeed(self.tool("kubectl").args(["delete", "crd"]).args(names));
        self.install_foreign_crds(|file| file.starts_with(OLDER_CLUSTER_API));
    }

    fn install_foreign_crds(&self, wanted: impl Fn(&str) -> bool) {
        let upstream = std::env::var_os("ROLLOUTWATCH_UPSTREAM_CRDS").filter(|directory| !directory.is_empty());
        let mut kubectl = self.tool("kubectl");
        kubectl.args(["create", "--validate=false", "-o", "jsonpath={.metadata.name} "]);
        for file in fs::read_dir(in_repository("tests/crds")).unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            if !wanted(&name) {
                continue;
            }
            let original = upstream
                .as_ref()
                .filter(|_| UPSTREAM_PREFIXES.iter().any(|start| name.starts_with(start)));
            kubectl
                .arg("-f")
                .arg(original.map_or(file.path(), |directory| Path::new(directory).join(&name)));
        }
        succeed(&mut kubectl)
            .split_whitespace()
            .for_each(|name| self.wait_for_crd(name));
    }

    /// The apiserver refuses pods until the controller manager has created the default ServiceAccount.
    fn wait_for_service_account(&self, namespace: &str) {
        self.object(objects::SERVICE_ACCOUNT, namespace, "default")
            .until("exist", |account| !account.is_null());
    }

    /// Waits for the controller manager to fill an aggregated ClusterRole.
    pub fn wait_for_aggregation(&self, role: &str) {
        self.object(objects::CLUSTER_ROLE, "", role)
            .until("have rules", |role| !items(&role["rules"]).is_empty());
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.kubelet.abort();
    }
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

pub fn run_with_input(command: &mut Command, input: &str) -> Output {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn write_kubeconfig(sandbox: &Sandbox, server: &str, name: &str, namespace: &str, credentials: Value) -> PathBuf {
    let named = |entry| json!([merged(json!({"name": "test"}), entry)]);
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": named(json!({"cluster": {"server": server, "certificate-authority": sandbox.path("apiserver.crt")}})),
        "users": named(json!({"user": credentials})),
        "contexts": named(json!({"context": {"cluster": "test", "user": "test", "namespace": namespace}})),
    });
    let mut file = tempfile::NamedTempFile::new_in(sandbox.path("")).unwrap();
    file.write_all(kubeconfig.to_string().as_bytes()).unwrap();
    let path = sandbox.path(&format!("{name}.kubeconfig"));
    file.persist(&path).unwrap();
    path
}

/// None until the apiserver has written its certificate.
pub fn connect(kubeconfig: &Path) -> Option<Client> {
    connect_with(kubeconfig, true)
}

fn connect_with(kubeconfig: &Path, retry: bool) -> Option<Client> {
    RUNTIME.block_on(async {
        let kubeconfig = Kubeconfig::read_from(kubeconfig).ok()?;
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
            .await
            .ok()?;
        // The apiserver closes a connection after 32s if it was never used, as happens to the spare ones of a burst. A
        // request that is sent at that moment is lost, and kube's own pool would keep them for 90s.
        let pool = legacy::Client::builder(TokioExecutor::new())
            .pool_idle_timeout(Duration::from_secs(20))
            .build(config.rustls_https_connector().ok()?);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(retry.then(|| RetryLayer::new(RetryPolicy::server_retry())))
            .option_layer(config.auth_layer().ok()?)
            .layer(config.extra_headers_layer().ok()?)
            .map_err(BoxError::from)
            .service(pool);
        Some(Client::new(service, config.default_namespace))
    })
}

fn is_ready(client: &Client) -> bool {
    RUNTIME
        .block_on(client.request_text(http::Request::get("/readyz").body(Vec::new()).unwrap()))
        .is_ok()
}
