//! How etcd, kube-apiserver and kube-controller-manager are found and started.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use super::in_repository;
use super::sandbox::{Port, Sandbox, Server};

/// The directory of the Kubernetes programs.
pub static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new(in_repository("tests/tools.sh"))
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "tests/tools.sh found no Kubernetes programs: see its message and its header"
    );
    String::from_utf8(output.stdout).unwrap().trim().into()
});

pub struct Ports {
    apiserver: Port,
    etcd: Port,
    etcd_peer: Port,
}

impl Ports {
    pub fn reserve() -> Self {
        Self {
            apiserver: Port::reserve(),
            etcd: Port::reserve(),
            etcd_peer: Port::reserve(),
        }
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.apiserver.address())
    }
}

pub fn start_etcd(sandbox: &Sandbox, ports: &Ports) -> Server {
    let (client, peer) = (ports.etcd.address(), ports.etcd_peer.address());
    let mut etcd = sandbox.command(&TOOLS.join("etcd"));
    etcd.arg("--unsafe-no-fsync")
        .arg("--data-dir")
        .arg(sandbox.path("etcd"))
        .args([
            format!("--listen-client-urls=http://{client}"),
            format!("--advertise-client-urls=http://{client}"),
            format!("--listen-peer-urls=http://{peer}"),
            format!("--initial-advertise-peer-urls=http://{peer}"),
            format!("--initial-cluster=default=http://{peer}"),
        ]);
    let mut server = sandbox.start("etcd", &mut etcd);
    server.wait_until_ready(|| std::net::TcpStream::connect(&client).is_ok());
    server
}

pub fn start_apiserver(sandbox: &Sandbox, ports: &Ports) -> Server {
    let mut apiserver = sandbox.command(&TOOLS.join("kube-apiserver"));
    apiserver.current_dir(sandbox.path("")).args([
        &format!("--etcd-servers=http://{}", ports.etcd.address()),
        &format!("--secure-port={}", ports.apiserver.number),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        // The apiserver makes its serving key before it reads these, which saves generating another.
        "--service-account-key-file=apiserver.key",
        "--service-account-signing-key-file=apiserver.key",
        "--service-account-issuer=https://kubernetes.default.svc",
        // Without the node lifecycle controller, nothing would remove the taint from a new Node.
        "--disable-admission-plugins=TaintNodesByCondition",
        "--shutdown-watch-termination-grace-period=2s",
    ]);
    // A busy machine is shared out by thread. With one thread for each core, an apiserver that serves a dozen tests would
    // get no more of it than one kubectl, and take many seconds over a list. The benchmark keeps the default.
    if cfg!(test) {
        apiserver.env("GOMAXPROCS", "8");
    }
    sandbox.start("kube-apiserver", &mut apiserver)
}

pub fn start_controller_manager(sandbox: &Sandbox, kubeconfig: &Path, controllers: &str) -> Server {
    let mut manager = sandbox.command(&TOOLS.join("kube-controller-manager"));
    manager
        .current_dir(sandbox.path(""))
        .arg("--kubeconfig")
        .arg(kubeconfig)
        .args([
            &format!("--controllers={controllers}"),
            "--leader-elect=false",
            "--secure-port=0",
            "--service-account-private-key-file=apiserver.key",
            "--root-ca-file=apiserver.crt",
            "--flex-volume-plugin-dir=volume-plugins",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]);
    sandbox.start("kube-controller-manager", &mut manager)
}
