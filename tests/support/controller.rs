//! Installs the chart, and runs the controller outside the cluster under the chart's ServiceAccount.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::cluster::{Cluster, succeed};
use super::objects::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING};
use super::sandbox::{Port, Server, poll};
use super::window::Late;
use super::{WAIT_TIMEOUT, items};

/// The name of the Helm release, its namespace and its ServiceAccount.
pub const RELEASE: &str = "rolloutwatch";

pub struct Controller {
    pub process: Server,
    port: Port,
}

impl Cluster {
    /// The simulated kubelet reports the chart's pods as ready, but runs nothing in them.
    pub fn install_chart(&self, helm_arguments: &[&str]) {
        let install = [
            "install",
            RELEASE,
            "charts/rolloutwatch",
            "-n",
            RELEASE,
            "--create-namespace",
        ];
        succeed(self.tool("helm").args(install).args(helm_arguments));
        self.wait_for_crd("rolloutwatches.rolloutwatch.io");
        self.wait_for_crd("rolloutrules.rolloutwatch.io");
        self.wait_for_crd("releasewatches.rolloutwatch.io");
        self.wait_for_crd("rolloutmonitors.rolloutwatch.io");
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

    /// Whether RBAC allows `request`, such as `get pods -n web`.
    pub fn allows(&self, user: &str, request: &str) -> bool {
        let output = self
            .tool("kubectl")
            .args(["auth", "can-i", "--as", user])
            .args(request.split(' '))
            .output()
            .unwrap();
        match String::from_utf8_lossy(&output.stdout).split_whitespace().next() {
            Some("yes") => true,
            Some("no") => false,
            _ => panic!("no answer to {request}: {output:?}"),
        }
    }

    /// Grants take a moment to be aggregated, and to reach the authorizer.
    #[track_caller]
    pub fn until_allowed(&self, user: &str, request: &str) {
        assert!(
            poll(|| self.allows(user, request).then_some(())).is_some(),
            "{user} may not {request}"
        );
    }

    /// The binary under test.
    pub fn rolloutwatch(&self, kubeconfig: &Path) -> Command {
        let mut command = self.sandbox.command(&binary());
        command.env("KUBECONFIG", kubeconfig);
        command
    }

    /// Returns the start of a `PATH` that has the binary under test, kubectl and Helm.
    pub fn programs(&self) -> String {
        let binary = binary();
        format!(
            "{}:{}",
            binary.parent().unwrap().display(),
            self.tools_directory().display()
        )
    }

    /// Returns bash in the project's directory, as a user has it after pasting what `make cluster` prints.
    pub fn bash(&self, kubeconfig: &Path, script: &str) -> Command {
        let mut bash = self.sandbox.command(Path::new("bash"));
        let path = format!("{}:{}", self.programs(), std::env::var("PATH").unwrap());
        bash.env("KUBECONFIG", kubeconfig).env("PATH", path);
        bash.current_dir(super::in_repository("")).args(["-c", script]);
        bash
    }

    /// Returns once the controller says that it is ready.
    pub fn start_controller(&self, arguments: &[&str]) -> Controller {
        self.start_controller_as(RELEASE, RELEASE, arguments)
    }

    /// As a pod of this Deployment would run: under its ServiceAccount, with its arguments but for the address.
    pub fn start_controller_of(&self, deployment: &Value) -> Controller {
        let pod = &deployment["spec"]["template"]["spec"];
        let arguments: Vec<_> = items(&pod["containers"][0]["args"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let ["controller", "--listen", _, arguments @ ..] = &arguments[..] else {
            panic!("unexpected {arguments:?}")
        };
        let namespace = deployment["metadata"]["namespace"].as_str().unwrap();
        self.start_controller_as(namespace, pod["serviceAccountName"].as_str().unwrap(), arguments)
    }

    fn start_controller_as(&self, namespace: &str, account: &str, arguments: &[&str]) -> Controller {
        self.start_controller_with(&self.kubeconfig_for_service_account(namespace, account), arguments)
    }

    pub fn start_controller_with(&self, kubeconfig: &Path, arguments: &[&str]) -> Controller {
        self.start_controller_by(&mut self.rolloutwatch(kubeconfig), arguments)
    }

    /// `command` is the binary, with the environment that the test has given it.
    pub fn start_controller_by(&self, command: &mut Command, arguments: &[&str]) -> Controller {
        let port = Port::reserve();
        command
            .args(["controller", "--listen", &port.address()])
            .args(arguments);
        let mut process = self.sandbox.start(&format!("controller-{}", port.number), command);
        process.wait_until_ready(|| get(&port, "/readyz").is_some());
        Controller { process, port }
    }
}

impl Controller {
    /// The body at that path, if the controller answers 200.
    pub fn get(&self, path: &str) -> Option<String> {
        get(&self.port, path)
    }

    /// The sum of the series whose lines begin like this.
    pub fn metric(&self, start: &str) -> f64 {
        let metrics = self.get("/metrics").unwrap_or_default();
        let value = |line: &str| line.rsplit(' ').next()?.parse::<f64>().ok();
        metrics
            .lines()
            .filter(|line| line.starts_with(start))
            .filter_map(value)
            .sum()
    }

    /// A starved leader can lose its Lease during a test's set-up, and the roles are then not as the test claims.
    pub fn still_leads(&self) -> Result<(), Late> {
        if self.metric("rolloutwatch_leader ") == 1. {
            Ok(())
        } else {
            Err(Late)
        }
    }

    #[track_caller]
    pub fn until_metric(&self, line: &str) {
        let found = poll(|| self.get("/metrics")?.lines().any(|served| served == line).then_some(()));
        assert!(
            found.is_some(),
            "{line} never came; the metrics are {:?}",
            self.get("/metrics")
        );
    }
}

fn get(port: &Port, path: &str) -> Option<String> {
    let mut stream = TcpStream::connect(port.address()).ok()?;
    stream.set_read_timeout(Some(WAIT_TIMEOUT)).ok()?;
    stream
        .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
        .ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    (head.split(' ').nth(1) == Some("200")).then(|| body.to_owned())
}

/// Cargo tells tests where the binary is. An example finds it above its own directory.
fn binary() -> PathBuf {
    option_env!("CARGO_BIN_EXE_rolloutwatch").map_or_else(
        || {
            std::env::current_exe()
                .unwrap()
                .ancestors()
                .nth(2)
                .unwrap()
                .join("rolloutwatch")
        },
        PathBuf::from,
    )
}
