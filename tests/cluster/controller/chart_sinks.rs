//! What the chart makes of sinks and of the values that go with them.

use std::fs;

use serde_json::{Value, json};

use super::chart::{CHART, helm, install_beside};
use crate::support::cluster::succeed;
use crate::support::controller::RELEASE;
use crate::support::helm::{HELM_3, HELM_4};
use crate::support::objects::{DEPLOYMENT, Kind};
use crate::support::test_env::TestEnv;
use crate::support::{in_repository, items, merged};

const NETWORK_POLICY: Kind = Kind::namespaced("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");
const SINKS_FLAG: &str = "--sinks=";

fn slack(url: &str) -> Value {
    json!({"name": "chat", "type": "Slack", "url": url})
}

/// Keeps the values that are not given, and returns the template of the pods.
fn upgrade(env: &TestEnv, values: Value) -> Value {
    succeed(helm(env, "upgrade", &values).arg("--reuse-values"));
    pod_template(env)
}

fn pod_template(env: &TestEnv) -> Value {
    env.object(DEPLOYMENT, RELEASE).get()["spec"]["template"].clone()
}

fn arguments(template: &Value) -> Vec<&str> {
    let arguments = items(&template["spec"]["containers"][0]["args"]);
    arguments.iter().filter_map(Value::as_str).collect()
}

/// The Secret volume that the container finds at that directory. It must be one that is updated, and that anyone may read.
#[track_caller]
fn secret_at<'a>(template: &'a Value, directory: &str) -> &'a Value {
    let mounts = items(&template["spec"]["containers"][0]["volumeMounts"]);
    let mount = mounts.iter().find(|mount| mount["mountPath"] == directory).unwrap();
    assert!(mount["subPath"].is_null(), "{mount}");
    let volumes = items(&template["spec"]["volumes"]);
    let volume = volumes.iter().find(|volume| volume["name"] == mount["name"]).unwrap();
    assert_eq!(volume["secret"]["defaultMode"].as_u64().unwrap() & 0o444, 0o444);
    &volume["secret"]
}

/// What the controller would read at the path of `--sinks`.
fn sinks_file(env: &TestEnv, template: &Value) -> Value {
    let arguments = arguments(template);
    let path = arguments.iter().find_map(|argument| argument.strip_prefix(SINKS_FLAG));
    let (directory, file) = path.unwrap().rsplit_once('/').unwrap();
    let secret = secret_at(template, directory)["secretName"].as_str().unwrap();
    let format = format!("go-template={{{{index .data {file:?} | base64decode}}}}");
    serde_saphyr::from_str(&succeed(&mut env.kubectl(&["get", "secret", secret, "-o", &format]))).unwrap()
}

fn egress(env: &TestEnv) -> Vec<Value> {
    items(&env.object(NETWORK_POLICY, RELEASE).get()["spec"]["egress"]).to_vec()
}

fn tcp(ports: &[u16]) -> Value {
    let ports: Vec<_> = ports
        .iter()
        .map(|port| json!({"port": port, "protocol": "TCP"}))
        .collect();
    json!({"ports": ports})
}

#[track_caller]
fn assert_nothing_is_added(env: &TestEnv) {
    let template = pod_template(env);
    let container = &template["spec"]["containers"][0];
    for field in [
        &template["metadata"]["annotations"],
        &template["spec"]["volumes"],
        &container["volumeMounts"],
        &container["env"],
    ] {
        assert!(field.is_null(), "{template:#}");
    }
    for argument in arguments(&template) {
        assert!(!argument.starts_with(SINKS_FLAG) && argument != "--workload-metrics");
    }
    assert_eq!(egress(env), [tcp(&[443, 6443])]);
    let secrets = ["get", "secrets", "--field-selector=type=Opaque", "-o", "name"];
    assert_eq!(succeed(&mut env.kubectl(&secrets)), "");
}

#[test]
fn sinks_reach_the_pod_as_written_and_only_through_a_secret() {
    let env = TestEnv::unserved();
    let sinks = json!([
        {"name": "1e3", "type": "CloudEvents", "url": "https://audit.example.com/hidden?a={{.Values}}&b='\"#c"},
        {"name": "Team_chat.no", "type": "Slack", "urlFile": "/injected/url", "namespaces": ["no", "123"]},
    ]);
    install_beside(&env, json!({"sinks": sinks, "workloadMetrics": true}));

    let template = pod_template(&env);
    assert_eq!(sinks_file(&env, &template), sinks);
    assert!(arguments(&template).contains(&"--workload-metrics"));
    assert_eq!(items(&template["spec"]["volumes"]).len(), 1);
    let viewable = succeed(&mut env.kubectl(&["get", "deployments,configmaps", "-o", "json"]));
    assert!(!viewable.contains("hidden"), "{viewable}");
}

#[test]
fn an_edit_of_the_sinks_replaces_the_pods_and_their_removal_leaves_nothing() {
    let env = TestEnv::unserved();
    let sinks = json!([slack("https://chat.example.com/a")]);
    install_beside(
        &env,
        json!({"sinks": sinks, "podAnnotations": {"team": "a"}, "networkPolicy.enabled": true}),
    );
    let first = pod_template(&env);
    assert_eq!(first["metadata"]["annotations"]["team"], "a");

    assert_eq!(upgrade(&env, json!({"sinks": sinks})), first);
    assert_ne!(
        upgrade(&env, json!({"sinks": [slack("https://chat.example.com/b")]})),
        first
    );

    let values = json!({"crds.enabled": false, "networkPolicy.enabled": true});
    succeed(&mut helm(&env, "upgrade", &values));
    assert_nothing_is_added(&env);
}

#[test]
fn a_path_under_secrets_mounts_that_key_and_no_other() {
    let env = TestEnv::unserved();
    // This is a valid name for a Secret, but not for a volume.
    let long_name = format!("{}.example.com", "a".repeat(63));
    let key_file = format!("/secrets/{long_name}/.key");
    let variables = json!([
        {"name": "SSL_CERT_FILE", "value": "/secrets/123/ca.crt"},
        {"name": "HTTPS_PROXY", "valueFrom": {"secretKeyRef": {"name": "proxy", "key": "url"}}},
    ]);
    let sinks = json!([
        {"name": "a", "type": "CloudEvents", "urlFile": "/secrets/hooks/a", "signingKeyFile": key_file},
        {"name": "b", "type": "CloudEvents", "urlFile": "/secrets/hooks/b", "signingKeyFile": key_file},
    ]);
    install_beside(&env, json!({"sinks": sinks, "extraEnv": variables}));

    let template = pod_template(&env);
    assert_eq!(template["spec"]["containers"][0]["env"], variables);
    assert_eq!(items(&template["spec"]["volumes"]).len(), 4);
    for (name, keys) in [
        ("hooks", vec!["a", "b"]),
        (&long_name, vec![".key"]),
        ("123", vec!["ca.crt"]),
    ] {
        let secret = secret_at(&template, &format!("/secrets/{name}"));
        let files: Vec<_> = keys.iter().map(|key| json!({"key": key, "path": key})).collect();
        assert_eq!(secret["secretName"], name);
        assert_eq!(items(&secret["items"]), files);
        assert_eq!(secret["optional"], true);
    }
}

#[test]
fn the_network_policy_opens_dns_and_the_ports_of_the_sinks_unless_it_is_given_rules() {
    let env = TestEnv::unserved();
    let sinks = json!([
        {"name": "a", "type": "Slack", "url": "http://receiver.shop/path:1"},
        {"name": "b", "type": "Slack", "url": "https://user:2@audit.example.com:8443?at=host:3"},
        {"name": "c", "type": "Slack", "url": "http://[::1]:9000"},
        {"name": "d", "type": "Slack", "url": "HTTP://[::1]/"},
        {"name": "e", "type": "Slack", "urlFile": "/secrets/chat/url"},
    ]);
    install_beside(&env, json!({"sinks": sinks, "networkPolicy.enabled": true}));
    let apiserver = tcp(&[443, 6443]);
    let dns = json!({"ports": [
        {"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"},
        {"port": 5353, "protocol": "UDP"}, {"port": 5353, "protocol": "TCP"},
    ]});
    assert_eq!(
        egress(&env),
        [apiserver.clone(), dns.clone(), tcp(&[80, 8443, 9000, 443])]
    );

    upgrade(&env, json!({"sinks": [slack("https://chat.example.com")]}));
    assert_eq!(egress(&env), [apiserver.clone(), dns, tcp(&[443])]);

    let (own_dns, proxy) = (tcp(&[1053]), tcp(&[3128]));
    upgrade(
        &env,
        json!({"networkPolicy": {"dnsEgress": [own_dns], "sinkEgress": [proxy]}}),
    );
    assert_eq!(egress(&env), [apiserver, own_dns, proxy]);
}

#[test]
fn a_bad_sink_is_refused_by_name_and_its_url_is_not_printed() {
    let env = TestEnv::unserved();
    let good = slack("https://chat.example.com/hidden");
    let with = |change| json!([merged(good.clone(), change)]);
    for (sinks, named) in [
        (json!([good, good]), "sinks[1]: another sink is named chat"),
        (with(json!({"name": "a,b"})), "name"),
        (with(json!({"name": "a".repeat(64)})), "name"),
        (with(json!({"type": "Mail"})), "type"),
        (with(json!({"namespace": "shop"})), "namespace"),
        (with(json!({"namespaces": []})), "namespaces"),
        (with(json!({"url": null})), "exactly one of url and urlFile"),
        (
            with(json!({"urlFile": "/secrets/a/b"})),
            "exactly one of url and urlFile",
        ),
        (with(json!({"url": ""})), "sinks[0].url"),
        (with(json!({"url": "chat.example.com/hidden"})), "sinks[0].url"),
        (
            with(json!({"url": "https://chat.example.com:65536/hidden"})),
            "sinks[0].url",
        ),
        (
            with(json!({"url": "https://chat.example.com/hidden\n"})),
            "sinks[0].url",
        ),
        (with(json!({"signingKeyFile": "key"})), "signingKeyFile"),
        (with(json!({"signingKeyFile": "/secrets/key"})), "/secrets/NAME/KEY"),
        (with(json!({"signingKeyFile": "/secrets/a/.."})), "/secrets/NAME/KEY"),
        (with(json!({"signingKeyFile": "/secrets/a/b/c"})), "/secrets/NAME/KEY"),
    ] {
        let output = helm(&env, "template", &json!({"sinks": sinks})).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(named),
            "{sinks}: {message}"
        );
        assert!(!message.contains("hidden"), "{message}");
    }
}

/// With `--reuse-values`, Helm takes the old chart's defaults in place of the new one's. So the old chart needs only those.
#[test]
fn an_upgrade_that_reuses_the_values_of_the_first_release_works_and_can_add_a_sink() {
    let old_chart = tempfile::tempdir().unwrap();
    let about = json!({"apiVersion": "v2", "name": "rolloutwatch", "version": "0.1.0"});
    fs::write(old_chart.path().join("Chart.yaml"), about.to_string()).unwrap();
    let old_values = in_repository("tests/chart-values-0.1.0.yaml");
    fs::copy(old_values, old_chart.path().join("values.yaml")).unwrap();

    for program in [&*HELM_3, &*HELM_4] {
        let env = TestEnv::unserved();
        let run = |arguments: &[&str]| {
            let mut helm = env.cluster.sandbox.command(program);
            helm.env("KUBECONFIG", &env.cluster.kubeconfig);
            helm.current_dir(in_repository(""));
            succeed(helm.args(arguments).args(["-n", &env.namespace]));
        };
        let chosen = "--set=crds.enabled=false,networkPolicy.enabled=true";
        run(&["install", RELEASE, old_chart.path().to_str().unwrap(), chosen]);

        run(&["upgrade", RELEASE, CHART, "--reuse-values"]);
        assert_nothing_is_added(&env);

        let sinks = json!([slack("http://receiver.shop:8080")]);
        let added = format!("--set-json=sinks={sinks}");
        run(&["upgrade", RELEASE, CHART, "--reuse-values", &added]);
        assert_eq!(sinks_file(&env, &pod_template(&env)), sinks);
        assert_eq!(egress(&env).last(), Some(&tcp(&[8080])));
    }
}
