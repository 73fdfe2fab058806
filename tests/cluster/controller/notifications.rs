//! Each verdict reaches its sinks at least once and under one id, whatever happens to the controller or the sink.

use std::time::Duration;

use http::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::cluster::succeed;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::Mode;
use crate::support::merged;
use crate::support::objects::{DEPLOYMENT, RELEASE_WATCH, WIDGET};
use crate::support::receiver::{NOTIFY, NOTIFY_ON_FAILURE, Received, Receiver, Reply, outbox};
use crate::support::sandbox::poll;
use crate::support::stored::StoredWatch;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

const DELIVERED: &str = r#"rolloutwatch_notifications_total{result="delivered",sink="audit"}"#;

fn audit_flag(env: &TestEnv, audit: &Receiver) -> String {
    env.sinks_flag(json!([audit.sink("audit", "CloudEvents")]))
}

/// Stores a watch that succeeds at once, on a new Widget of the same name.
pub fn succeeding(env: &TestEnv, name: &str, annotations: Value, spec: Value) -> StoredWatch {
    let target = env.widget(name).reference();
    let least = json!({"target": target, "baseline": "None", "stableFor": "0s"});
    env.store_annotated(name, annotations, merged(least, spec))
}

fn audited(env: &TestEnv, name: &str) -> StoredWatch {
    succeeding(env, name, json!({NOTIFY: "audit"}), json!({}))
}

#[track_caller]
fn assert_one_message(requests: &[Received]) {
    for request in requests {
        assert_eq!((request.id(), &request.body), (requests[0].id(), &requests[0].body));
    }
}

#[test]
fn a_cloud_event_carries_the_line_that_history_prints() {
    let env = TestEnv::unserved();
    let (audit, pager) = (Receiver::start(), Receiver::start());
    let sinks = json!([audit.sink("audit", "CloudEvents"), pager.sink("pager", "CloudEvents")]);
    let controller = env.start_controller(&[&env.sinks_flag(sinks)]);
    let both = json!({NOTIFY: "audit", NOTIFY_ON_FAILURE: "pager, audit"});

    succeeding(&env, "good", both.clone(), json!({}))
        .object
        .until_delivered();

    let [request] = &audit.requests()[..] else {
        panic!("{:#?}", audit.requests())
    };
    let mut history = env.cluster.rolloutwatch(&env.cluster.kubeconfig);
    let line: Value =
        serde_json::from_str(&succeed(history.args(["history", "-ojson", "-n", &env.namespace]))).unwrap();
    assert_eq!(line["outcome"], "success");
    assert_eq!(request.headers["content-type"], "application/cloudevents+json");
    assert_eq!(
        request.json(),
        json!({
            "specversion": "1.0",
            "id": request.id(),
            "source": format!("/apis/rolloutwatch.io/v1alpha1/namespaces/{}/rolloutwatches/good", env.namespace),
            "type": "io.rolloutwatch.succeeded",
            "subject": "Widget/good",
            "time": line["doneAt"],
            "datacontenttype": "application/json",
            "data": line,
        })
    );

    let uncompilable = json!({"target": {"expressions": {"current": "1 +"}}});
    succeeding(&env, "bad", both, uncompilable).object.until_delivered();

    let [paged] = &pager.requests()[..] else {
        panic!("{:#?}", pager.requests())
    };
    assert_eq!(paged.json()["type"], "io.rolloutwatch.failed");
    assert_eq!(paged.json()["data"]["reason"], "InvalidSpec");
    assert_eq!(paged.json()["data"]["target"], "Widget/bad");
    assert_ne!(paged.id(), request.id());
    assert_eq!(controller.metric(DELIVERED), 2.);
}

#[test]
fn a_release_watch_notifies_with_the_images_of_its_members() {
    let env = TestEnv::unserved();
    let audit = Receiver::start();
    let _controller = env.start_controller(&[&audit_flag(&env, &audit)]);
    env.deployment(1, json!({}));
    let metadata = json!({"labels": {"test-env": env.namespace}, "annotations": {NOTIFY: "audit"}});
    let body = json!({"metadata": metadata, "spec": {"members": {"selector": {}}, "stableFor": "0s"}});
    let mut watch = StoredWatch::follow(env.object(RELEASE_WATCH, "shop"), |watch| watch.create(body));
    watch.until_armed();

    env.object(DEPLOYMENT, "web").set_image("web:2");

    watch.object.until_delivered();
    let data = audit.requests()[0].json()["data"].take();
    assert_eq!([&data["kind"], &data["reason"]], ["ReleaseWatch", "RolledOut"]);
    assert_eq!(
        [&data["previousImages"], &data["images"]],
        [&json!(["web:1"]), &json!(["web:2"])]
    );
}

#[test]
fn a_sink_that_fails_throttles_redirects_or_hangs_gets_the_same_message_again() {
    let env = TestEnv::unserved();
    let (audit, elsewhere) = (Receiver::replying(Reply::Throttle(3)), Receiver::start());
    let controller = env.start_controller(&[&audit_flag(&env, &audit)]);
    let watch = audited(&env, "cache");
    audit.until_requests(1);

    for reply in [Reply::Status(500), Reply::Redirect(elsewhere.url.clone()), Reply::Hang] {
        audit.set(reply.clone());
        audit.until("another try", |request| request.reply == reply);
    }
    // Only the controller's timeout can end the request that hangs.
    audit.until_requests(audit.requests().len() + 1);
    assert_eq!(outbox(&watch.object.get())[0]["sinks"], json!(["audit"]));
    audit.set(Reply::Accept);

    watch.object.until_delivered();
    let requests = audit.requests();
    assert_one_message(&requests);
    assert!(
        requests[1].at - requests[0].at >= Duration::from_secs(3),
        "Retry-After was not heeded"
    );
    assert!(elsewhere.requests().is_empty(), "a redirect was followed");
    let retried = controller.metric(r#"rolloutwatch_notifications_total{result="retried""#);
    assert_eq!(
        [controller.metric(DELIVERED), retried],
        [1., (requests.len() - 1) as f64]
    );
}

#[test]
fn a_controller_that_is_killed_before_during_or_after_the_request_loses_no_message() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let audit = Receiver::replying(Reply::Hang);
    let url_file = env.write_file("url", "");
    let sinks = env.sinks_flag(json!([{"name": "audit", "type": "CloudEvents", "urlFile": url_file}]));
    let start = || fixture.start_namespaced_controller(&[&sinks]);

    // Without a URL, no request can be made.
    let mut controller = start();
    let mut watch = audited(&env, "cache");
    let verdict = watch.ends("RolledOut").0;
    controller.process.stop(Signal::KILL);

    env.write_file("url", &audit.url);
    controller = start();
    audit.until_requests(1);
    controller.process.stop(Signal::KILL);

    // The sink takes the message, but the controller cannot record that.
    fixture.proxy.set(Mode::RefusingOnly("/status"));
    audit.set(Reply::Accept);
    controller = start();
    controller.until_metric(&format!("{DELIVERED} 1"));
    fixture.proxy.until_answered(500);
    controller.process.stop(Signal::KILL);

    fixture.proxy.cut(Mode::Clear);
    controller = start();
    watch.object.until_delivered();
    let requests = audit.requests();
    assert!(requests.len() >= 3, "{requests:#?}");
    assert_one_message(&requests);
    assert_eq!(verdict["run"]["notifications"][0]["id"], requests[0].id());

    controller.process.stop(Signal::KILL);
    let _controller = start();
    audited(&env, "later").object.until_delivered();
    assert_eq!(
        audit.requests().len(),
        requests.len() + 1,
        "a recorded message was sent again"
    );
}

#[test]
fn a_controller_that_is_told_to_stop_records_the_request_that_was_under_way() {
    // A stop waits only 2s, so an attempt that a busy machine makes late is repeated.
    let recorded = poll(|| {
        let env = TestEnv::unserved();
        let audit = Receiver::replying(Reply::Hang);
        let mut controller = env.start_controller(&[&audit_flag(&env, &audit)]);
        let watch = audited(&env, "cache");
        audit.until_requests(1);

        controller.process.signal(Signal::TERM);
        poll(|| controller.process.log().contains("stopping").then_some(())).unwrap();
        audit.set(Reply::Accept);

        // SIGCONT changes nothing, so this only waits for the exit.
        assert!(controller.process.stop(Signal::CONT).success());
        outbox(&watch.object.get()).is_empty().then_some(())
    });
    assert!(recorded.is_some(), "the delivery was never recorded");
}

#[test]
fn nothing_is_sent_until_the_verdict_is_stored() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let audit = Receiver::start();
    let controller = fixture.start_namespaced_controller(&[&audit_flag(&env, &audit)]);
    fixture.proxy.set(Mode::RefusingOnly("/status"));
    let uncompilable = json!({"target": {"expressions": {"current": "1 +"}}});
    let watch = succeeding(&env, "bad", json!({NOTIFY: "audit"}), uncompilable);

    let refusals = || controller.metric(r#"rolloutwatch_write_errors_total{cause="server"}"#);
    poll(|| (refusals() >= 3.).then_some(())).unwrap();
    assert!(audit.requests().is_empty());

    // Only the stream now tells the controller that its writes have landed.
    fixture.proxy.set(Mode::LosingReplies);
    watch.object.until_delivered();
    assert_eq!(audit.requests().len(), 1);
}

#[test]
fn a_standby_sends_only_what_its_leader_has_left() {
    repeat_if_late(1, |_| {
        let env = TestEnv::unserved();
        let fixture = Fixture::new(&env);
        let audit = Receiver::start();
        let sinks = audit_flag(&env, &audit);
        let replica = || fixture.start_namespaced_controller(&["--leader-elect", &sinks]);
        let mut leader = replica();
        leader.until_metric("rolloutwatch_leader 1");
        let standby = replica();
        audited(&env, "first").object.until_delivered();
        audit.set(Reply::Status(503));
        let second = audited(&env, "second");
        audit.until_requests(3);
        let sent_by_standby = standby.metric("rolloutwatch_notifications_total");
        leader.still_leads()?;
        assert_eq!(sent_by_standby, 0.);

        leader.process.stop(Signal::KILL);
        audit.set(Reply::Accept);

        second.object.until_delivered();
        assert_one_message(&audit.requests()[1..]);
        assert_eq!(standby.metric(DELIVERED), 1.);
        Ok(())
    });
}

#[test]
fn the_ttl_waits_for_a_sink_that_holds_up_no_verdict_and_no_other_sink() {
    let env = TestEnv::unserved();
    let (slow, audit) = (Receiver::replying(Reply::Hang), Receiver::start());
    let sinks = json!([slow.sink("slow", "CloudEvents"), audit.sink("audit", "CloudEvents")]);
    let _controller = env.start_controller(&[&env.sinks_flag(sinks)]);
    let expiring = |name, sinks| {
        succeeding(
            &env,
            name,
            json!({NOTIFY: sinks}),
            json!({"ttlSecondsAfterFinished": 0}),
        )
    };
    let held = expiring("held", "slow,audit");
    held.object.until("wait for one sink", |watch| {
        outbox(watch).first().is_some_and(|due| due["sinks"] == json!(["slow"]))
    });

    // Deletions go in the order in which they are due, so this one would have come second.
    expiring("free", "audit").object.until("expire", Value::is_null);
    assert_eq!(audit.requests().len(), 2);
    assert_eq!(outbox(&held.object.get()).len(), 1);

    slow.set(Reply::Accept);
    held.object.until("expire", Value::is_null);
    assert_eq!(slow.requests()[0].id(), audit.requests()[0].id());
}

#[test]
fn a_message_outlasts_an_edit_and_the_deletion_of_its_watch() {
    let env = TestEnv::unserved();
    let audit = Receiver::replying(Reply::Status(500));
    let sinks = audit_flag(&env, &audit);
    let mut controller = env.start_controller(&[&sinks]);
    let mut watch = audited(&env, "cache");
    watch.ends("RolledOut");
    env.edit("cache", json!({"runID": "2"})).ends("RolledOut");
    // This edit begins no run, and so makes no message.
    let status = env.edit("cache", json!({"timeout": "1h"})).ends("RolledOut").0;
    let due = outbox(&json!({"status": status})).to_vec();
    assert!(due.len() == 2 && due[0]["id"] != due[1]["id"], "{due:#?}");
    controller.process.stop(Signal::KILL);

    let controller = env.start_controller(&[&sinks]);
    controller.until_metric(r#"rolloutwatch_watches{reason="RolledOut"} 1"#);
    watch.object.delete();
    controller.until_metric(r#"rolloutwatch_watches{reason="RolledOut"} 0"#);
    audit.set(Reply::Accept);

    for message in due {
        audit.until("each message", |request| {
            request.reply == Reply::Accept && message["id"] == request.id()
        });
    }
}

#[test]
fn a_watch_that_finished_before_its_annotation_or_its_sink_sends_nothing() {
    let env = TestEnv::unserved();
    let audit = Receiver::start();
    let mut controller = env.start_controller(&[]);
    audited(&env, "before-sink").ends("RolledOut");
    controller.process.stop(Signal::KILL);
    let _controller = env.start_controller(&[&audit_flag(&env, &audit)]);
    let mut watch = succeeding(&env, "before-annotation", json!({}), json!({}));
    watch.ends("RolledOut");

    watch
        .object
        .patch(json!({"metadata": {"annotations": {NOTIFY: "audit"}}}));
    for name in ["before-sink", "before-annotation"] {
        env.edit(name, json!({"timeout": "1h"})).object.until_delivered();
    }

    assert!(audit.requests().is_empty(), "{:#?}", audit.requests());
    env.edit("before-annotation", json!({"runID": "2"}))
        .object
        .until_delivered();
    assert_eq!(audit.requests().len(), 1);
}

#[test]
fn under_a_crd_that_prunes_the_outbox_a_message_is_sent_once_from_memory() {
    let env = TestEnv::private(&[]);
    let run = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/run";
    let removal = json!([{"op": "remove", "path": format!("{run}/properties/notifications")}]).to_string();
    succeed(&mut env.kubectl(&[
        "patch",
        "crd/rolloutwatches.rolloutwatch.io",
        "--type=json",
        "-p",
        &removal,
    ]));
    let probe = env.store("probe", json!({"target": env.object(WIDGET, "none").reference()}));
    let is_pruned = || {
        let patch = json!({"status": {"run": {"notifications": [{"id": "1"}]}}}).to_string();
        let arguments = [
            "patch",
            "rw/probe",
            "--subresource=status",
            "--type=merge",
            "--dry-run=server",
            "-ojson",
        ];
        let patched = succeed(env.kubectl(&arguments).args(["-p", &patch]));
        (!patched.contains("notifications")).then_some(())
    };
    poll(is_pruned).unwrap();
    probe.object.delete();
    let fixture = Fixture::new(&env);
    let audit = Receiver::replying(Reply::Status(500));
    let _controller = fixture.start_controller(&[&audit_flag(&env, &audit)]);
    let mut watch = succeeding(
        &env,
        "cache",
        json!({NOTIFY: "audit"}),
        json!({"ttlSecondsAfterFinished": 0}),
    );
    watch.ends("RolledOut");
    watch.object.patch(json!({"metadata": {"labels": {"touched": "yes"}}}));
    audit.until_requests(3);
    assert!(outbox(&watch.object.get()).is_empty());

    audit.set(Reply::Accept);

    watch.object.until("expire", Value::is_null);
    let requests = audit.requests();
    assert_one_message(&requests);
    assert_eq!(
        requests.iter().filter(|request| request.reply == Reply::Accept).count(),
        1
    );
    let mut writes = fixture.proxy.take_log();
    writes.retain(|request| request.method == Method::PUT);
    assert!(writes.len() <= 8, "{writes:#?}");
}
