//! Several controllers: replicas that share a Lease, and installs that share out the watches.

use http::Method;
use k8s_openapi::jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::controller::Controller;
use crate::support::faults::exchange::Exchange;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::Mode;
use crate::support::objects::{LEASE, ROLLOUT_WATCH};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

fn grant_leases(env: &TestEnv) {
    let role = [
        "create",
        "role",
        "leases",
        "--verb=create,get,list,watch,update",
        "--resource=leases",
    ];
    succeed(&mut env.kubectl(&role));
    succeed(&mut env.kubectl(&[
        "create",
        "rolebinding",
        "leases",
        "--role=leases",
        "--serviceaccount=rolloutwatch:rolloutwatch",
    ]));
}

fn replica(env: &TestEnv) -> Controller {
    let namespace = env.namespace.as_str();
    env.cluster.start_controller(&[
        "--leader-elect",
        "--lease-namespace",
        namespace,
        "--watch-namespaces",
        namespace,
    ])
}

/// A leader, and a standby that is ready.
fn pair(env: &TestEnv) -> (Controller, Controller) {
    grant_leases(env);
    let leader = replica(env);
    leader.until_metric("rolloutwatch_leader 1");
    let standby = replica(env);
    standby.until_metric("rolloutwatch_leader 0");
    (leader, standby)
}

#[test]
fn the_standby_finishes_the_run_of_a_leader_that_is_stopped_or_killed() {
    for signal in [Signal::TERM, Signal::KILL] {
        let env = TestEnv::unserved();
        let (mut leader, standby) = pair(&env);
        let widget = env.widget("cache");
        let mut watch = env.arm(json!({"target": widget.reference()}));
        let holder =
            || succeed(&mut env.kubectl(&["get", "lease/rolloutwatch", "-o", "jsonpath={.spec.holderIdentity}"]));
        let first_holder = holder();

        let exit = leader.process.stop(signal);
        if signal == Signal::TERM {
            assert!(exit.success());
            assert_ne!(holder(), first_holder, "the Lease was not handed over");
        }
        widget.edit_to_generation(2);
        widget.report_ready("True", 2);

        watch.ends("RolledOut");
        standby.until_metric("rolloutwatch_leader 1");
    }
}

#[test]
fn a_standby_writes_nothing_and_takes_over_with_the_caches_that_it_has() {
    let env = TestEnv::unserved();
    let [first, second] = [(); 2].map(|()| Fixture::new(&env));
    let mut leader = first.start_namespaced_controller(&["--leader-elect"]);
    leader.until_metric("rolloutwatch_leader 1");
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));

    let standby = second.start_namespaced_controller(&["--leader-elect"]);
    standby.until_metric(r#"rolloutwatch_streams{state="live"} 3"#);
    web.set_image("web:2.held");
    let pod = env.pod_with("web:2.held");
    watch.waits_naming(&[&pod.name]);
    assert_eq!(standby.metric("rolloutwatch_watches{"), 0., "the leader counts them");
    standby.until_metric("rolloutwatch_leader 0");
    assert!(standby.process.log().contains("standing by"));
    let requests = second.proxy.take_log();
    assert!(
        requests.iter().all(|request| request.method == Method::GET),
        "{requests:?}"
    );

    assert!(leader.process.stop(Signal::TERM).success());
    standby.until_metric(r#"rolloutwatch_watches{reason="Progressing"} 1"#);
    pod.steer("ready");
    watch.ends("RolledOut");
    let requests = second.proxy.take_log();
    let mut lists = requests.iter().filter(|request| request.is_stream_list());
    let cached = ["/rolloutwatches", "/deployments", "/replicasets", "/pods"];
    assert!(!lists.any(|list| list.is_for(&cached)), "{requests:?}");
}

#[test]
fn a_frozen_leader_wakes_up_as_a_standby() {
    let env = TestEnv::unserved();
    let (leader, standby) = pair(&env);
    let widget = env.widget("cache");
    let mut stored = env.store("cache", json!({"target": widget.reference()}));
    stored.until_armed();

    leader.process.signal(Signal::STOP);
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    stored.ends("RolledOut");
    let version = stored.object.get()["metadata"]["resourceVersion"].take();
    leader.process.signal(Signal::CONT);

    leader.until_metric("rolloutwatch_leader 0");
    leader.until_metric("rolloutwatch_ready 1");
    standby.until_metric("rolloutwatch_leader 1");
    assert_eq!(stored.object.get()["metadata"]["resourceVersion"], version);
}

#[test]
fn a_leader_that_cannot_renew_stops_writing_until_it_can() {
    let env = TestEnv::unserved();
    grant_leases(&env);
    let leader = replica(&env);
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.reference()}));

    succeed(&mut env.kubectl(&["delete", "role,rolebinding", "leases"]));
    leader.until_metric("rolloutwatch_leader 0");
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    leader.until_metric("rolloutwatch_ready 0");
    assert_eq!(leader.get("/readyz"), None);
    assert_eq!(watch.latest().reason(), "Armed");

    grant_leases(&env);
    watch.ends("RolledOut");
}

#[test]
fn a_shard_serves_only_its_own_watches() {
    let (env, elsewhere) = (TestEnv::unserved(), TestEnv::unserved());
    let controller =
        env.cluster
            .start_controller(&["--watch-namespaces", &env.namespace, "--watch-selector", "shard=a"]);
    let create = |env: &TestEnv, name: &str, shard: &str| {
        let spec = json!({"target": env.widget(name).reference()});
        let watch = env.object(ROLLOUT_WATCH, name);
        watch.create(json!({"metadata": {"labels": {"shard": shard}}, "spec": spec}));
        watch
    };
    let others = [
        create(&env, "other-label", "b"),
        create(&elsewhere, "other-namespace", "a"),
    ];
    let own = create(&env, "own", "a");

    own.until("be armed", |watch| watch["status"]["reason"] == "Armed");
    controller.until_metric(r#"rolloutwatch_watches{reason="Armed"} 1"#);
    others
        .iter()
        .for_each(|watch| assert_eq!(watch.get()["status"]["observedGeneration"], -1));

    others[0].patch(json!({"metadata": {"labels": {"shard": "a"}}}));
    others[0].until("be armed", |watch| watch["status"]["reason"] == "Armed");
}

#[test]
fn a_leader_that_loses_the_lease_gives_up_the_events_that_it_was_retrying() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    fixture.proxy.set(Mode::ThrottlingForGood("/events"));
    let leader = fixture.start_namespaced_controller(&["--leader-elect"]);
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.reference(), "stableFor": "10s"}));
    let is_event = |request: &Exchange| request.method == Method::POST && request.is_for(&["/events"]);
    assert!(poll(|| fixture.proxy.take_log().into_iter().find(is_event)).is_some());

    let lease = env.object(LEASE, "rolloutwatch");
    lease.patch(json!({"spec": {"holderIdentity": "another"}}));
    leader.until_metric("rolloutwatch_leader 0");
    lease.patch(json!({"spec": {"holderIdentity": ""}}));
    leader.until_metric("rolloutwatch_leader 1");
    fixture.proxy.set(Mode::Clear);
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    watch.ends("RolledOut");

    let reasons = || succeed(&mut env.kubectl(&["get", "events", "-o", "jsonpath={.items[*].reason}"]));
    let reasons = poll(|| Some(reasons()).filter(|reasons| reasons.contains("RolledOut")));
    assert!(!reasons.unwrap().contains("Armed"));
}

#[test]
fn a_watch_that_is_created_while_nobody_leads_begins_at_the_takeover() {
    let env = TestEnv::unserved();
    grant_leases(&env);
    let standby = replica(&env);
    standby.until_metric("rolloutwatch_leader 1");
    let web = env.deployment(1, json!({}));
    succeed(&mut env.kubectl(&["delete", "role,rolebinding", "leases"]));
    standby.until_metric("rolloutwatch_leader 0");
    let mut stored = env.store("web", json!({"target": web.reference()}));
    standby.until_metric(r#"rolloutwatch_streams{state="live"} 3"#);

    let freed_at = Timestamp::now();
    grant_leases(&env);
    let status = stored.until_armed().0;

    for field in ["beganAt", "armedAt"] {
        let at: Timestamp = status[field].as_str().unwrap().parse().unwrap();
        assert!(at >= freed_at, "{status}");
    }
}
