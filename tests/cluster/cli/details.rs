//! What is printed after a failure: warning Events and log lines.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread;

use serde_json::{Value, json};

use super::invocation::Shell;
use crate::support::config_maps::CONFIG_MAP;
use crate::support::objects::Kind;
use crate::support::sandbox::{Port, poll};
use crate::support::test_env::TestEnv;
use crate::support::{merged, now};

const EVENT: Kind = Kind::namespaced("v1", "Event", "events");

fn record_event(env: &TestEnv, about: &Value, type_: &str, message: &str) {
    let metadata = &about["metadata"];
    let name: String = std::iter::repeat_with(fastrand::lowercase).take(12).collect();
    env.cluster
        .object(EVENT, metadata["namespace"].as_str().unwrap_or("default"), &name)
        .create(json!({
            "involvedObject": {
                "apiVersion": about["apiVersion"], "kind": about["kind"],
                "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"],
            },
            "type": type_, "reason": "Noticed", "message": message, "lastTimestamp": now(),
        }));
}

/// A Node on which every container has the same log. Pods get there by the node selector `pool`.
pub struct Logs {
    pub pool: Value,
    kubelet: Child,
    _port: Port,
}

impl Logs {
    pub fn serve(env: &TestEnv, log: &'static str) -> Self {
        let (port, pool) = (Port::reserve(), json!({"pool": env.namespace}));
        let kubelet = serve_log(env, &port, log);
        env.cluster.add_node(&env.namespace, pool.clone()).patch_status(json!({
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port.number}},
        }));
        Self {
            pool,
            kubelet,
            _port: port,
        }
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        let _ = self.kubelet.kill();
        let _ = self.kubelet.wait();
    }
}

/// Stands in for a kubelet's HTTPS port: answers each request for a container's log with `log`.
fn serve_log(env: &TestEnv, port: &Port, log: &'static str) -> Child {
    let sandbox = &env.cluster.sandbox;
    let mut openssl = sandbox.command(Path::new("openssl"));
    openssl.args([
        "s_server",
        "-quiet",
        "-accept",
        &port.address(),
        "-cert",
        "apiserver.crt",
        "-key",
        "apiserver.key",
    ]);
    openssl
        .current_dir(sandbox.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = openssl.spawn().expect("this test needs the openssl program");
    let (requests, mut answers) = (
        BufReader::new(server.stdout.take().unwrap()),
        server.stdin.take().unwrap(),
    );
    thread::spawn(move || {
        for _ in requests
            .lines()
            .map_while(Result::ok)
            .filter(|line| line.starts_with("GET /containerLogs/"))
        {
            let answer = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{log}", log.len());
            answers.write_all(answer.as_bytes()).unwrap();
        }
    });
    poll(|| TcpStream::connect(port.address()).ok()).expect("openssl never listened");
    server
}

#[test]
fn a_failure_comes_with_warning_events_and_harmless_log_lines() {
    let env = TestEnv::shared();
    let logs = Logs::serve(&env, "starting\n\x1b[2Jno database\x07\n");
    env.deployment(1, json!({"template": {"spec": {"nodeSelector": logs.pool}}}))
        .set_image("web:2.exits-3");
    let pod = env.pod_with("web:2.exits-3").get();
    record_event(&env, &pod, "Warning", "the volume is \x1b[31mfull");
    record_event(&env, &pod, "Normal", "all is well");

    let shell = Shell::new(&env);
    let printed = shell.exits(1, "status deploy/web --failure-grace-period 1s");
    printed.says(&[
        "PodFailed",
        "Noticed: the volume is",
        "container app",
        "| starting",
        r"| \u{1b}[2Jno database\u{7}",
    ]);
    assert!(!printed.mentions("all is well"), "{printed:?}");
    let verdict = shell
        .exits(1, "status deploy/web --failure-grace-period 1s -o json")
        .json()
        .pop()
        .unwrap();
    assert_eq!(
        [&verdict["warnings"][0]["reason"], &verdict["logs"][0]["lines"][0]],
        ["Noticed", "starting"]
    );
}

#[test]
fn the_warnings_of_an_earlier_pod_of_the_same_name_are_left_out() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    record_event(&env, &env.pod("db-0").get(), "Warning", "old warning");
    db.set_image("db:2.unpullable");
    record_event(&env, &env.pod_with("db:2.unpullable").get(), "Warning", "new warning");
    let printed = Shell::new(&env).exits(1, "status sts/db --failure-grace-period 1s");
    assert!(!printed.says(&["new warning"]).mentions("old warning"), "{printed:?}");
}

#[test]
fn the_warnings_of_an_earlier_target_of_the_same_name_are_left_out() {
    let env = TestEnv::bare();
    let flag = env.object(CONFIG_MAP, "flag").create(json!({}));
    let earlier = merged(flag.clone(), json!({"metadata": {"uid": "earlier"}}));
    record_event(&env, &earlier, "Warning", "old warning");
    // Times are whole seconds, and only they put the Events in order.
    let recorded_at = now();
    poll(|| (now() != recorded_at).then_some(())).unwrap();
    record_event(&env, &flag, "Warning", "new warning");
    let printed = Shell::new(&env).exits(1, "status cm/flag --failed true --failure-grace-period 0s");
    assert!(!printed.says(&["new warning"]).mentions("old warning"), "{printed:?}");
}

#[test]
fn finds_the_warnings_of_a_cluster_scoped_target() {
    let env = TestEnv::shared();
    let node = env.cluster.add_node(&env.namespace, json!({}));
    record_event(&env, &node.get(), "Warning", "the disk is full");
    let line = format!("status node/{} --failed true --failure-grace-period 1s", node.name);
    Shell::new(&env).exits(1, &line).says(&["the disk is full"]);
}
