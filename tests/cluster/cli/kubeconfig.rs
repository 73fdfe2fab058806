//! Kubeconfigs as tools and people write them. Whatever kubectl can use works, and the rest gets a plain error.

use std::fs;
use std::net::TcpStream;
use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::invocation::{Invocation, Shell};
use crate::support::merged;
use crate::support::sandbox::{Port, poll};
use crate::support::test_env::TestEnv;

const USER: &str = "/users/0/user";
const CLUSTER: &str = "/clusters/0/cluster";
const CONTEXT: &str = "/contexts/0/context";

/// Sets these fields of the kubeconfig. Unlike a merge patch, this keeps a null.
fn set(shell: &mut Shell, place: &str, fields: Value) {
    let entry = shell.kubeconfig.pointer_mut(place).unwrap().as_object_mut().unwrap();
    entry.extend(fields.as_object().unwrap().clone());
}

#[track_caller]
fn assert_works_as_in_kubectl(shell: &Shell, files: &str) {
    let mut kubectl = shell.program(Path::new("kubectl"), "get sa/default");
    Invocation::start(kubectl.env("KUBECONFIG", files)).exits(0);
    Invocation::start(shell.command("check sa/default").env("KUBECONFIG", files)).exits(0);
}

fn openssl(shell: &Shell, line: &str) -> String {
    let output = shell.program(Path::new("openssl"), line).output();
    let output = output.expect("this test needs the openssl program");
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Writes `NAME.crt` and `NAME.key`.
fn make_version_1_certificate(shell: &Shell, name: &str) {
    let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
    openssl(shell, &format!("req -new {key} -subj /CN={name} -out request"));
    // OpenSSL 3.2 and later make version 1 only when asked, by a flag that the earlier ones lack.
    let line = format!("req -x509v1 -key {name}.key -subj /CN={name} -config /dev/null -out {name}.crt");
    if !shell
        .program(Path::new("openssl"), &line)
        .output()
        .unwrap()
        .status
        .success()
    {
        openssl(
            shell,
            &format!("x509 -req -in request -signkey {name}.key -out {name}.crt"),
        );
    }
    assert!(openssl(shell, &format!("x509 -in {name}.crt -noout -text")).contains("Version: 1"));
}

#[test]
fn what_kubectl_accepts_works() {
    let env = TestEnv::bare();
    let original = Shell::new(&env).kubeconfig;
    let token = original["users"][0]["user"]["token"].as_str().unwrap();
    let broken = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let good = fs::read_to_string(env.cluster.sandbox.path("apiserver.crt")).unwrap();
    let authority = BASE64_STANDARD.encode(good + broken);
    let lines: Vec<_> = authority.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
    let wrapped = lines.join("\r\n") + "\n";
    let unused_users = json!([
        original["users"][0],
        {"name": "oidc", "user": {"auth-provider": {"name": "oidc", "config": null}}},
        {"name": "misspelt", "user": {"exec": {"command": "login", "interactiveMode": "never"}}},
        {"name": "", "user": null},
    ]);
    let unused_contexts = json!([original["contexts"][0], {"name": "new", "context": {"cluster": "", "user": ""}}]);
    let cases = [
        (
            "",
            json!({"users": unused_users, "contexts": unused_contexts, "preferences": null}),
        ),
        ("", json!({"extensions": [{"name": "tool", "extension": null}]})),
        (
            USER,
            json!({"username": "", "password": "", "as": "", "tokenFile": "", "exec": null}),
        ),
        (
            USER,
            json!({"client-certificate-data": "", "client-key-data": "", "client-key": ""}),
        ),
        (USER, json!({"token": "", "tokenFile": "token"})),
        (USER, json!({"token": "stale", "tokenFile": "token"})),
        (USER, json!({"tokenFile": "missing"})),
        (
            CLUSTER,
            json!({"tls-server-name": "", "proxy-url": "", "certificate-authority-data": ""}),
        ),
        (
            CLUSTER,
            json!({"certificate-authority": "", "certificate-authority-data": wrapped}),
        ),
        (
            CLUSTER,
            json!({"certificate-authority": null, "insecure-skip-tls-verify": true}),
        ),
        (CLUSTER, json!({"tls-server-name": "kubernetes.default"})),
    ];
    for (place, fields) in cases {
        println!("{place}: {fields}");
        let mut shell = Shell::new(&env);
        set(&mut shell, place, fields);
        // A relative path starts from the kubeconfig's directory.
        fs::create_dir(shell.directory.join("kube")).unwrap();
        shell.write("kube/token", format!("{token}\r\n"));
        shell.write("kube/config", &shell.kubeconfig);
        assert_works_as_in_kubectl(&shell, "kube/config");
    }
}

#[test]
fn an_empty_value_in_one_file_does_not_hide_the_next_files() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    shell.write("empty", "");
    shell.write(
        "blank",
        "current-context: old\ncurrent-context: ''\nclusters: null\npreferences: {colors: yes}\n",
    );
    shell.write("full", &shell.kubeconfig);
    assert_works_as_in_kubectl(&shell, "empty:blank:full");
    shell.exits(0, "check sa/default --context '' --kubeconfig '' --as ''");
    shell
        .exits(5, "check sa/default --kubeconfig blank")
        .says(&["no current-context"]);
}

#[test]
fn an_empty_namespace_is_the_default_one() {
    let env = TestEnv::bare();
    for namespace in [json!(""), json!(null)] {
        let mut shell = Shell::new(&env);
        set(&mut shell, CONTEXT, json!({"namespace": namespace}));
        shell.exits(0, "status svc/kubernetes --current true");
        shell.exits(1, "check svc/kubernetes --absent").says(&["still exists"]);
        shell.exits(3, "status svc/kubernetes --absent --timeout 2s");
    }
}

#[test]
fn a_version_1_client_certificate_is_shown_to_the_server() {
    let env = TestEnv::bare();
    let (sandbox, port) = (&env.cluster.sandbox, Port::reserve());
    let mut shell = Shell::new(&env);
    make_version_1_certificate(&shell, "microk8s");
    let own = ["apiserver.crt", "apiserver.key"].map(|file| sandbox.path(file).display().to_string());
    let line = format!(
        "s_server -www -Verify 1 -CAfile microk8s.crt -accept {} -cert {} -key {}",
        port.address(),
        own[0],
        own[1]
    );
    let server = sandbox.start(&env.namespace, &mut shell.program(Path::new("openssl"), &line));
    poll(|| TcpStream::connect(port.address()).ok()).expect("openssl never listened");

    set(
        &mut shell,
        USER,
        json!({"client-certificate": "microk8s.crt", "client-key": "microk8s.key"}),
    );
    shell.exits(0, "check ns/default");
    set(
        &mut shell,
        CLUSTER,
        json!({"server": format!("https://{}", port.address())}),
    );
    let _check = shell.start("check sa/default");
    assert!(
        poll(|| server.log().contains("microk8s").then_some(())).is_some(),
        "{}",
        server.log()
    );
}

#[test]
fn what_cannot_work_gets_a_plain_error_that_holds_no_secret() {
    let env = TestEnv::bare();
    let address = env.cluster.url().replace("https://", "");
    let certificate = env.cluster.sandbox.path("apiserver.crt");
    let oidc = json!({"name": "oidc", "config": {"id-token": "hunter\n2"}});
    let cases = [
        (USER, json!({"token": "hunter\n2"}), 5, "line break"),
        (USER, json!({"token": null, "auth-provider": oidc}), 5, "line break"),
        (
            USER,
            json!({"auth-provider": {"name": "azure"}}),
            5,
            "use an exec plugin",
        ),
        (USER, json!({"token": null, "tokenFile": "missing"}), 5, "missing"),
        (USER, json!({"token": null, "tokenFile": "/dev/null"}), 5, "is empty"),
        (USER, json!({"as": "a\nb"}), 5, "impersonate"),
        (USER, json!({"exec": "hunter2"}), 2, "users[0].user.exec"),
        (USER, json!({"client-certificate-data": "hunter2!"}), 5, "not base64"),
        (USER, json!({"client-certificate": certificate}), 5, "needs its key"),
        (
            USER,
            json!({"client-certificate": certificate, "client-key": certificate}),
            5,
            "client key must be",
        ),
        (
            USER,
            json!({"client-certificate": certificate, "client-key": "other.key"}),
            5,
            "does not belong",
        ),
        (CLUSTER, json!({"server": address}), 5, "https://HOST:PORT"),
        (CLUSTER, json!({"server": "/api"}), 5, "https://HOST:PORT"),
        (CLUSTER, json!({"server": ""}), 5, "no server"),
        (
            CLUSTER,
            json!({"proxy-url": "ftp://me:hunter2@127.0.0.1"}),
            5,
            "socks5://",
        ),
        (CLUSTER, json!({"certificate-authority": "other.key"}), 5, "PEM"),
        (
            CLUSTER,
            json!({"certificate-authority": "other.crt"}),
            5,
            "not signed by",
        ),
        (CLUSTER, json!({"tls-server-name": "a b"}), 5, "tls-server-name"),
        (CONTEXT, json!({"cluster": "other"}), 5, "no cluster \"other\""),
    ];
    let mut shell = Shell::new(&env);
    make_version_1_certificate(&shell, "other");
    let original = shell.kubeconfig.clone();
    for (place, patch, code, cause) in cases {
        shell.kubeconfig = original.clone();
        let entry = shell.kubeconfig.pointer_mut(place).unwrap();
        *entry = merged(entry.take(), patch);
        let printed = shell.exits(code, "check deploy/web");
        printed.says(&[cause]);
        assert!(!printed.mentions("hunter"), "{printed:?}");
    }
}
