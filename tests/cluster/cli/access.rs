//! Finding the cluster, credentials, proxies, and narrow rights.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::invocation::{Invocation, Shell};
use crate::support::cluster::succeed;
use crate::support::merged;
use crate::support::sandbox::Port;
use crate::support::test_env::TestEnv;

const ROLL_OUT: &str = "run deploy/web -- kubectl set image deploy/web app=web:2";

/// Grants rights in the test's namespace. `subject` is kubectl's `--user` or `--group` flag.
fn grant(env: &TestEnv, subject: &str, resources: &str) {
    let resources = format!("--resource={resources}");
    succeed(&mut env.kubectl(&["create", "role", "deployer", "--verb=get,list,watch,patch", &resources]));
    succeed(&mut env.kubectl(&["create", "rolebinding", "deployer", "--role=deployer", subject]));
}

#[test]
fn flags_choose_the_kubeconfig_the_context_and_the_namespace() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let mut shell = Shell::new(&env);
    shell.write("right", &shell.kubeconfig);
    let here = merged(shell.kubeconfig["contexts"][0].clone(), json!({"name": "here"}));
    shell.kubeconfig["contexts"][0]["context"]["namespace"] = "default".into();
    shell.kubeconfig["contexts"].as_array_mut().unwrap().push(here);
    shell.exits(1, "check deploy/web").says(&["does not exist"]);
    for flag in ["--kubeconfig right", "--context here", &format!("-n {}", env.namespace)] {
        shell.exits(0, &format!("status deploy/web {flag}"));
        shell.exits(0, &format!("{flag} check deploy/web"));
    }
    let mut lost = shell.command("check deploy/web --context here");
    Invocation::start(lost.env("KUBECONFIG", "missing"))
        .exits(2)
        .says(&["--context needs a kubeconfig"]);
    shell.write("second", &shell.kubeconfig);
    shell.write(
        "first",
        json!({"apiVersion": "v1", "kind": "Config", "current-context": "here"}),
    );
    Invocation::start(
        shell
            .command("check deploy/web")
            .env("KUBECONFIG", "missing:first:second"),
    )
    .exits(0);
}

#[test]
fn rights_in_one_namespace_are_enough() {
    let env = TestEnv::shared();
    grant(&env, "--user=dana", "deployments,replicasets,pods,widgets.example.com");
    env.deployment(1, json!({}));
    env.widget("knob");
    let mut shell = Shell::new(&env);
    shell.exits(0, "check widget/knob --as dana");
    shell.exits(5, "check deploy/web --as dana -n default");
    shell.kubeconfig["users"][0]["user"]["as"] = "dana".into();
    shell.exits(0, ROLL_OUT);
    shell
        .exits(1, "run deploy/web -- kubectl set image deploy/web app=Web:3")
        .says(&["PodFailed"]);
}

#[test]
fn without_access_to_pods_it_judges_from_the_workload_and_says_so() {
    let env = TestEnv::shared();
    grant(&env, "--group=deployers", "deployments");
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    let identity = "--as dana --as-group deployers";
    shell
        .exits(0, &format!("check deploy/web {identity}"))
        .says(&["access to pods"]);
    shell
        .exits(0, &format!("{identity} {ROLL_OUT}"))
        .says(&["RolledOut", "access to pods"]);
}

#[test]
fn pods_that_may_be_listed_but_not_watched_do_not_keep_restarting_the_clock() {
    let env = TestEnv::shared();
    grant(&env, "--user=dana", "deployments");
    succeed(&mut env.kubectl(&["create", "role", "lister", "--verb=list", "--resource=pods"]));
    succeed(&mut env.kubectl(&["create", "rolebinding", "lister", "--role=lister", "--user=dana"]));
    env.deployment(1, json!({}));

    // Longer than the longest delay between retries.
    Shell::new(&env)
        .exits(0, "status deploy/web --as dana --stable-for 12s")
        .says(&["No access to pods"]);
}

#[test]
fn a_target_that_may_be_listed_but_not_watched_is_exit_5_and_the_command_never_starts() {
    let env = TestEnv::shared();
    let resources = "--resource=deployments,rolloutwatches,widgets.example.com";
    succeed(&mut env.kubectl(&["create", "role", "lister", "--verb=get,list", resources]));
    succeed(&mut env.kubectl(&["create", "rolebinding", "lister", "--role=lister", "--user=dana"]));
    env.cluster
        .until_allowed("dana", &format!("list deployments -n {}", env.namespace));
    env.deployment(1, json!({}));
    env.store("release", json!({"target": env.widget("knob").reference()}));
    let shell = Shell::new(&env);

    shell
        .exits(5, "wait release --as dana")
        .says(&["watch", "rolloutwatches"]);
    shell
        .exits(5, "run widget/knob --as dana -- touch ran")
        .says(&["may not watch widgets"]);
    shell
        .exits(5, "status widget/knob --as dana --stable-for 1h")
        .says(&["may not watch widgets"]);
    assert!(!shell.has("ran"));
    shell.exits(0, "check deploy/web --as dana");
}

#[test]
fn no_access_is_exit_5_and_the_command_never_starts() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let closed = Port::reserve();
    let failing_plugin = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "false"});
    let cases = [
        ("/users/0/user", json!({"as": "nobody"}), "nobody"),
        ("/users/0/user", json!({"token": "expired"}), "Unauthorized"),
        (
            "/users/0/user",
            json!({"token": null, "exec": failing_plugin}),
            "credentials",
        ),
        (
            "/clusters/0/cluster",
            json!({"server": format!("https://{}", closed.address())}),
            "refused",
        ),
    ];
    for (place, patch, cause) in cases {
        let mut shell = Shell::new(&env);
        let entry = shell.kubeconfig.pointer_mut(place).unwrap();
        *entry = merged(entry.take(), patch);
        let lines = [
            "run deploy/web -- touch ran",
            "status widget/knob",
            "check deploy/web",
            "create deploy/web",
            "wait web",
        ];
        for mut invocation in lines.map(|line| shell.start(line)) {
            invocation.exits(5).says(&[cause]);
        }
        assert!(!shell.has("ran"), "{cause}");
    }
}

#[test]
fn uses_an_exec_credential_plugin() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let mut shell = Shell::new(&env);
    let (user, version) = (
        &mut shell.kubeconfig["users"][0]["user"],
        "client.authentication.k8s.io/v1",
    );
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": user["token"]}});
    *user = json!({"exec": {
        "apiVersion": version, "interactiveMode": "Never", "command": "printenv", "args": ["CREDENTIAL"],
        "env": [{"name": "CREDENTIAL", "value": credential.to_string()}],
    }});
    shell.exits(0, ROLL_OUT);
}

/// Accepts a client's request for a tunnel, and returns what it said.
type Handshake = fn(&mut TcpStream) -> String;

fn http_handshake(client: &mut TcpStream) -> String {
    let lines = BufReader::new(&*client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
    head.join("\n")
}

/// The client offers its methods, logs in and names an address. It waits for the answer to each.
fn socks_handshake(client: &mut TcpStream) -> String {
    let mut said = String::new();
    for answer in [&[5, 2][..], &[1, 0], &[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]] {
        let mut message = [0; 64];
        let length = client.read(&mut message).unwrap_or(0);
        said += &String::from_utf8_lossy(&message[..length]);
        let _ = client.write_all(answer);
    }
    said
}

/// A proxy that tunnels to this one address, whatever is asked. Returns its own address, and each request.
fn proxy_to(address: String, handshake: Handshake) -> (SocketAddr, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (own, (sender, requests)) = (listener.local_addr().unwrap(), channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = sender.send(handshake(&mut client));
            let server = TcpStream::connect(&address).unwrap();
            for (mut from, mut to) in [
                (client.try_clone().unwrap(), server.try_clone().unwrap()),
                (server, client),
            ] {
                thread::spawn(move || {
                    let _ = io::copy(&mut from, &mut to);
                    let _ = to.shutdown(Shutdown::Write);
                });
            }
        }
    });
    (own, requests)
}

#[test]
fn goes_through_the_kubeconfigs_proxy() {
    // Nothing listens at the server's address, so only the proxy leads to the cluster.
    let closed = Port::reserve();
    let connect = format!("CONNECT {} HTTP/1.1", closed.address());
    let login = BASE64_STANDARD.encode("dana:p@ss");
    let cases: [(_, Handshake, [&str; 2]); 2] = [
        ("http", http_handshake, [&connect, &login]),
        ("socks5", socks_handshake, ["dana", "p@ss"]),
    ];
    for (scheme, handshake, expected) in cases {
        let env = TestEnv::shared();
        env.deployment(1, json!({}));
        let (proxy, requests) = proxy_to(env.cluster.url().replace("https://", ""), handshake);
        let mut shell = Shell::new(&env);
        let cluster: &mut Value = &mut shell.kubeconfig["clusters"][0]["cluster"];
        cluster["server"] = format!("https://{}", closed.address()).into();
        cluster["proxy-url"] = format!("{scheme}://dana:p%40ss@{proxy}").into();
        Invocation::start(shell.command(ROLL_OUT).env("NO_PROXY", "127.0.0.1")).exits(0);
        let request = requests.try_recv().unwrap();
        assert!(expected.iter().all(|part| request.contains(part)), "{request:?}");
    }
}

#[test]
fn a_cluster_on_loopback_is_not_sent_to_the_environments_proxy() {
    let env = TestEnv::shared();
    let closed = Port::reserve();
    let mut check = Shell::new(&env).command("check sa/default");
    Invocation::start(check.env("HTTPS_PROXY", format!("http://{}", closed.address()))).exits(0);
}
