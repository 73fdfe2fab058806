//! Installs the chart, and runs the controller outside the cluster under the chart's ServiceAccount.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::PATIENCE;
use super::cluster::{Cluster, succeed};
use super::objects::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING};
use super::sandbox::{Port, Server};

/// The name of the Helm release, its namespace and its ServiceAccount.
pub const RELEASE: &str = "rolloutwatch";

pub struct Controller {
    pub process: Server,
    port: Port,
}

impl Cluster {
    /// The simulated kubelet reports the chart's pods as ready, but runs nothing in them.
    pub fn install_chart(&self, helm_arguments: &[&str]) {
        let install = ["install", RELEASE, "charts/rolloutwatch", "-n", RELEASE, "--create-namespace"];
        succeed(self.tool("helm").args(install).args(helm_arguments));
        self.wait_for_crd("rolloutwatches.rolloutwatch.io");
        self.wait_for_aggregation("view");
    }

    /// Lets the controller read an API group, as an administrator would.
    pub fn let_controller_read(&self, group: &str) {
        let name = format!("read-{group}");
        self.object(CLUSTER_ROLE, "", &name)
            .create(json!({"rules": [{"apiGroups": [group], "resources": ["*"], "verbs": ["get", "list", "watch"]}]}));
        self.object(CLUSTER_ROLE_BINDING, "", &name).create(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": RELEASE, "name": RELEASE}],
        }));
    }

    /// The binary under test.
    pub fn rolloutwatch(&self, kubeconfig: &Path) -> Command {
        let mut command = self.sandbox.command(&binary());
        command.env("KUBECONFIG", kubeconfig);
        command
    }

    /// Returns once the controller says that it is ready.
    pub fn start_controller(&self, arguments: &[&str]) -> Controller {
        let port = Port::reserve();
        let mut command = self.rolloutwatch(&self.kubeconfig_for_service_account(RELEASE, RELEASE));
        command.args(["controller", "--listen", &port.address()]).args(arguments);
        let mut process = self.sandbox.start(&format!("controller-{}", port.number), &mut command);
        process.wait_until_ready(|| get(&port, "/readyz").is_some());
        Controller { process, port }
    }
}

impl Controller {
    /// The body at that path, if the controller answers 200.
    pub fn get(&self, path: &str) -> Option<String> {
        get(&self.port, path)
    }
}

fn get(port: &Port, path: &str) -> Option<String> {
    let mut stream = TcpStream::connect(port.address()).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
}

/// Cargo tells tests where the binary is. An example finds it above its own directory.
fn binary() -> PathBuf {
    option_env!("CARGO_BIN_EXE_rolloutwatch").map_or_else(
        || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("rolloutwatch"),
        PathBuf::from,
    )
}
