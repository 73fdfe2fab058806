//! What the administrator's sinks receive, who may use them, and that their secrets stay secret.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::notifications::succeeding;
use crate::support::cluster::succeed;
use crate::support::controller::{Controller, RELEASE};
use crate::support::merged;
use crate::support::receiver::{NOTIFY, NOTIFY_ON_FAILURE, Receiver, Reply, SECRET_WORD, outbox};
use crate::support::sandbox::{Port, Sandbox, poll};
use crate::support::test_env::TestEnv;

const KEYS: [&str; 2] = [
    "whsec_dGhlIGZpcnN0IGtleSBvZiB0aGlzIHRlc3Q=",
    "whsec_dGhlIHNlY29uZCBrZXkgb2YgdGhpcyB0ZXN0",
];

fn start_with_variable(env: &TestEnv, sinks: Value, name: &str, value: &str) -> Controller {
    let kubeconfig = env.cluster.kubeconfig_for_service_account(RELEASE, RELEASE);
    let mut command = env.cluster.rolloutwatch(&kubeconfig);
    let arguments = ["--watch-namespaces", &env.namespace, &env.sinks_flag(sinks)];
    env.cluster.start_controller_by(command.env(name, value), &arguments)
}

#[track_caller]
fn until_logged(controller: &Controller, words: &str) {
    let found = poll(|| controller.process.log().contains(words).then_some(()));
    assert!(found.is_some(), "{words:?} is not in {}", controller.process.log());
}

#[test]
fn a_message_is_signed_and_sent_as_its_files_say_at_each_try() {
    let env = TestEnv::unserved();
    let (old, new) = (Receiver::replying(Reply::Status(404)), Receiver::start());
    let url_file = env.write_file("url", &format!("{}\n", old.url));
    let key_file = env.write_file("key", &format!("{}\n", KEYS[0]));
    let sink = json!({"name": "audit", "type": "CloudEvents", "urlFile": url_file, "signingKeyFile": key_file});
    let _controller = env.start_controller(&[&env.sinks_flag(json!([sink]))]);
    let watch = succeeding(&env, "cache", json!({NOTIFY: "audit"}), json!({}));
    old.until_requests(1);

    env.write_file("key", KEYS[1]);
    env.write_file("url", &new.url);

    watch.object.until_delivered();
    let keys_that_fit = |receiver: &Receiver| {
        let request = &receiver.requests()[0];
        KEYS.map(|key| {
            Webhook::new(key)
                .unwrap()
                .verify(request.body.as_bytes(), &request.headers)
                .is_ok()
        })
    };
    assert_eq!(
        [keys_that_fit(&old), keys_that_fit(&new)],
        [[true, false], [false, true]]
    );
    assert_eq!(old.requests()[0].id(), new.requests()[0].id());
}

#[test]
fn slack_gets_a_pods_message_as_text_and_no_more_than_one_message_a_second() {
    let env = TestEnv::unserved();
    let chat = Receiver::start();
    let _controller = env.start_controller(&[&env.sinks_flag(json!([chat.sink("chat", "Slack")]))]);
    let web = env.deployment(1, json!({}));
    let spec = json!({"target": web.reference(), "failureGracePeriod": "1s"});
    let mut watches =
        ["a", "b", "c"].map(|name| env.store_annotated(name, json!({NOTIFY_ON_FAILURE: "chat"}), spec.clone()));
    for watch in &mut watches {
        watch.until_armed();
    }

    web.set_image("<!channel>&co:2.unpullable");

    assert!(watches[0].ends("PodFailed").message().contains("<!channel>&co"));
    let requests = chat.until_requests(3);
    for request in &requests {
        let text = request.json()["text"].as_str().unwrap().to_owned();
        assert!(
            text.starts_with(&format!("Deployment/web in {} failed", env.namespace)),
            "{text}"
        );
        assert!(
            text.contains("&lt;!channel&gt;&amp;co") && !text.contains(['<', '>']),
            "{text}"
        );
    }
    assert!(requests.is_sorted_by(|earlier, later| later.at - earlier.at >= Duration::from_secs(1)));
}

#[test]
fn a_namespace_can_neither_use_anothers_sink_nor_name_a_url() {
    let env = TestEnv::unserved();
    let (own, private) = (Receiver::start(), Receiver::start());
    let sinks = json!([
        merged(
            own.sink("own", "CloudEvents"),
            json!({"namespaces": ["shop", env.namespace]})
        ),
        merged(private.sink("private", "CloudEvents"), json!({"namespaces": ["shop"]})),
    ]);
    let controller = env.start_controller(&[&env.sinks_flag(sinks)]);
    let chosen = format!("private, missing, {}, own", private.url);

    let mut watch = succeeding(&env, "cache", json!({NOTIFY: chosen}), json!({}));

    assert_eq!(
        watch.ends("RolledOut").0["run"]["notifications"][0]["sinks"],
        json!(["own"])
    );
    watch.object.until_delivered();
    assert_eq!([own.requests().len(), private.requests().len()], [1, 0]);
    let expected = ["(not a name)", "missing", "private"]
        .map(|name| format!("This namespace has no sink {name}; ask the administrator for the names of its sinks"));
    assert_eq!(env.until_events("UnknownSink", 3), expected);
    assert!(!controller.process.log().contains(SECRET_WORD));
    assert!(!controller.get("/metrics").unwrap().contains("missing"));
}

#[test]
fn a_stored_message_is_dropped_if_its_namespace_loses_the_sink() {
    let env = TestEnv::unserved();
    let (before, after) = (Receiver::replying(Reply::Status(500)), Receiver::start());
    let mut controller = env.start_controller(&[&env.sinks_flag(json!([before.sink("audit", "CloudEvents")]))]);
    let watch = succeeding(&env, "cache", json!({NOTIFY: "audit"}), json!({}));
    before.until_requests(1);
    controller.process.stop(Signal::TERM);
    assert_eq!(outbox(&watch.object.get()).len(), 1);

    let narrowed = merged(after.sink("audit", "CloudEvents"), json!({"namespaces": ["shop"]}));
    let _controller = env.start_controller(&[&env.sinks_flag(json!([narrowed]))]);

    watch.object.until_delivered();
    assert!(env.until_events("UnknownSink", 1)[0].contains("no sink audit"));
    assert!(after.requests().is_empty());
}

#[test]
fn a_forged_message_still_names_the_namespace_that_it_comes_from() {
    let env = TestEnv::unserved();
    let audit = Receiver::start();
    let _controller = env.start_controller(&[&env.sinks_flag(json!([audit.sink("audit", "CloudEvents")]))]);
    let mut watch = succeeding(&env, "cache", json!({}), json!({}));
    watch.ends("RolledOut");

    let entry = json!({"namespace": "billing", "name": "other", "outcome": "failure"}).to_string();
    let forged = json!([{"id": "forged", "sinks": ["audit"], "entry": entry}]);
    watch
        .object
        .patch_status(json!({"message": "forged", "run": {"notifications": forged}}));

    let event = audit.until_requests(1)[0].json();
    assert_eq!(
        [&event["data"]["namespace"], &event["data"]["name"]],
        [&env.namespace, "cache"]
    );
    assert!(!event.to_string().contains("billing"), "{event}");
}

#[test]
fn a_namespace_whose_queue_is_full_loses_the_further_messages_with_an_event() {
    let env = TestEnv::unserved();
    let audit = Receiver::replying(Reply::Hang);
    let watch = succeeding(&env, "cache", json!({}), json!({}));
    let backlog: Vec<Value> = (0..1001)
        .map(|id| json!({"id": id.to_string(), "sinks": ["audit"], "entry": "{}"}))
        .collect();
    watch.object.patch_status(json!({"run": {"notifications": backlog}}));

    let controller = env.start_controller(&[&env.sinks_flag(json!([audit.sink("audit", "CloudEvents")]))]);

    assert_eq!(
        env.until_events("NotificationAbandoned", 1),
        ["Gave up notifying the sink audit: 1000 messages of this namespace are waiting for it"]
    );
    controller.until_metric(r#"rolloutwatch_notifications_total{result="abandoned",sink="audit"} 1"#);
}

#[test]
fn a_failing_sink_is_logged_once_for_each_cause() {
    let env = TestEnv::unserved();
    let audit = Receiver::replying(Reply::Status(500));
    let controller = env.start_controller(&[&env.sinks_flag(json!([audit.sink("audit", "CloudEvents")]))]);
    let _watch = succeeding(&env, "cache", json!({NOTIFY: "audit"}), json!({}));
    env.until_events("NotificationDelayed", 1);
    audit.until_requests(2);

    audit.set(Reply::Status(502));

    until_logged(&controller, "it answered 502");
    let log = controller.process.log();
    assert_eq!(log.matches("it answered 500").count(), 1, "{log}");
}

#[test]
fn no_url_key_or_reply_shows_anywhere_even_at_trace_level() {
    let env = TestEnv::unserved();
    let (audit, closed) = (Receiver::replying(Reply::Status(500)), Port::reserve());
    let key_file = env.write_file("key", KEYS[0]);
    let sinks = json!([
        merged(audit.sink("audit", "CloudEvents"), json!({"signingKeyFile": key_file})),
        {"name": "closed", "type": "Slack", "url": format!("https://me:{SECRET_WORD}@{}/{SECRET_WORD}", closed.address())},
        {"name": "garbled", "type": "Slack", "urlFile": env.write_file("url", SECRET_WORD)},
    ]);
    let controller = start_with_variable(&env, sinks, "RUST_LOG", "trace,reqwest::connect=trace");

    let watch = succeeding(&env, "cache", json!({NOTIFY: "audit,closed,garbled"}), json!({}));

    for failure in ["it answered 500", "it cannot be reached", "its urlFile holds no"] {
        until_logged(&controller, failure);
    }
    audit.set(Reply::Accept);
    controller.until_metric(r#"rolloutwatch_notifications_total{result="delivered",sink="audit"} 1"#);
    let events = succeed(&mut env.kubectl(&["get", "events", "-o", "json"]));
    let (log, metrics) = (controller.process.log(), controller.get("/metrics").unwrap());
    for shown in [log, metrics, events, watch.object.get().to_string()] {
        for secret in [
            SECRET_WORD,
            &KEYS[0]["whsec_".len()..],
            &audit.address,
            &closed.address(),
        ] {
            assert_eq!(shown.lines().find(|line| line.contains(secret)), None);
        }
    }
}

#[test]
fn a_private_authority_is_trusted_only_through_ssl_cert_file() {
    let env = TestEnv::unserved();
    // The test's own apiserver is a TLS server with a private authority, and any answer shows that the handshake worked.
    let sinks = json!([{"name": "audit", "type": "CloudEvents", "url": format!("{}/hook", env.cluster.url())}]);
    let distrustful = env.start_controller(&[&env.sinks_flag(sinks.clone())]);
    succeeding(&env, "cache", json!({NOTIFY: "audit"}), json!({}));
    until_logged(&distrustful, "its certificate is not trusted");
    drop(distrustful);

    let authority = env.cluster.sandbox.path("apiserver.crt");
    let trusting = start_with_variable(&env, sinks, "SSL_CERT_FILE", authority.to_str().unwrap());

    until_logged(&trusting, "it answered 40");
}

#[test]
fn a_message_goes_through_the_proxy_that_the_environment_names() {
    let env = TestEnv::unserved();
    let (proxy, closed) = (Receiver::start(), Port::reserve());
    let sinks = json!([{"name": "audit", "type": "CloudEvents", "url": format!("http://{}/hook", closed.address())}]);
    let _controller = start_with_variable(&env, sinks, "HTTP_PROXY", &format!("http://{}", proxy.address));

    succeeding(&env, "cache", json!({NOTIFY: "audit"}), json!({}))
        .object
        .until_delivered();

    assert_eq!(proxy.requests()[0].headers["host"], closed.address());
}

#[test]
fn a_bad_sinks_file_stops_the_controller_before_it_looks_for_a_cluster() {
    let sandbox = Sandbox::new();
    let path = sandbox.path("sinks.yaml");
    let text = format!("- name: chat\r\n  type: Slack\r\n  url: htp://127.0.0.1/{SECRET_WORD}\r\n");
    std::fs::write(&path, text).unwrap();

    let mut controller = sandbox.command(env!("CARGO_BIN_EXE_rolloutwatch").as_ref());
    let output = controller.args(["controller", "--sinks"]).arg(&path).output().unwrap();

    let expected = format!(
        "rolloutwatch: {}: line 3: url must be one http or https URL\n",
        path.display()
    );
    assert_eq!(
        (output.status.code(), String::from_utf8(output.stderr).unwrap()),
        (Some(2), expected)
    );
}
