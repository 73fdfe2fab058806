//! Watch streams, and the consistent reads that check their caches.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::cluster::succeed;
use crate::support::config_maps::CONFIG_MAP;
use crate::support::controller::Controller;
use crate::support::faults::exchange::Exchange;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::Mode;
use crate::support::merged;
use crate::support::objects::{DEPLOYMENT, Kind};
use crate::support::sandbox::poll;
use crate::support::stored::StoredWatch;
use crate::support::test_env::TestEnv;

const ENDPOINT_SLICE: Kind = Kind::namespaced("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
/// The number of objects in one page of a consistent read.
const PAGE_SIZE: usize = 500;

#[test]
fn a_service_does_not_succeed_on_stale_endpoint_slices() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_controller(&[]);
    let (service, slice) = (
        env.service_for("blue", "web", json!({})),
        env.object(ENDPOINT_SLICE, "web-manual"),
    );
    // The endpoint names no pod, so only the slice itself can show that it is no longer ready.
    let endpoints = |ready: bool| json!({"endpoints": [{"addresses": ["192.0.2.1"], "conditions": {"ready": ready}}]});
    let owner = merged(
        service.reference(),
        json!({"uid": service.get()["metadata"]["uid"], "controller": true}),
    );
    slice.create(merged(
        endpoints(true),
        json!({"metadata": {"ownerReferences": [owner]}, "addressType": "IPv4", "ports": [{"port": 80}]}),
    ));
    let mut watch = env.arm(json!({"target": service.reference(), "stableFor": "0s"}));

    fixture.proxy.set(Mode::Lagging(&["/endpointslices"]));
    slice.patch(endpoints(false));
    service.patch(json!({"spec": {"selector": {"app": "green"}}}));

    assert!(watch.waits_as("Disconnected").is("Started"));
    fixture.proxy.set(Mode::Clear);
    watch.waits_naming(&["no ready endpoints"]);
    slice.patch(endpoints(true));
    watch.ends("RolledOut");
}

#[test]
fn a_consistent_read_is_paged() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&[]);
    let members = PAGE_SIZE + 1;
    env.create_config_maps((0..members).map(|number| format!("member-{number}")), &json!({}));
    let target = merged(CONFIG_MAP.selector(json!({"set": "big"})), json!({"minCount": members}));

    env.watch(json!({"target": target, "baseline": "None", "stableFor": "0s"}))
        .ends("RolledOut");

    let reads: Vec<_> = fixture
        .proxy
        .take_log()
        .into_iter()
        .filter(Exchange::is_metadata_list)
        .collect();
    assert!(
        reads.iter().all(|read| read.parameter("limit").is_some()),
        "a read has no limit: {reads:?}"
    );
    let is_next_page = |read: &Exchange| read.is_for(&["/configmaps"]) && read.parameter("continue").is_some();
    assert!(
        reads.iter().any(is_next_page),
        "no read asked for a second page: {reads:?}"
    );
}

#[test]
fn a_link_that_cannot_carry_a_whole_page_is_given_smaller_ones() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    // A cluster-wide stream would page through the thousands of ConfigMaps that other tests leave, one at a time.
    let _controller = fixture.start_namespaced_controller(&[]);
    // Even the metadata of so many is longer than what the link carries.
    env.create_config_maps((0..50).map(|number| format!("member-{number}")), &json!({}));
    let target = merged(CONFIG_MAP.selector(json!({"set": "big"})), json!({"minCount": 50}));

    fixture.proxy.set(Mode::CuttingPagesAfter(10_000));

    env.watch(json!({"target": target, "baseline": "None", "stableFor": "0s"}))
        .ends("RolledOut");
    let log = fixture.proxy.take_log();
    let is_smaller = |list: &&Exchange| list.parameter("continue").is_some();
    assert!(log.iter().filter(is_smaller).any(Exchange::is_stream_list), "{log:?}");
    assert!(log.iter().filter(is_smaller).any(Exchange::is_metadata_list), "{log:?}");
}

#[test]
fn a_list_that_outlasts_its_continue_token_is_no_silent_wait() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&[]);
    env.create_config_maps((0..PAGE_SIZE).map(|number| format!("member-{number}")), &json!({}));
    let target = CONFIG_MAP.selector(json!({"set": "big"}));

    fixture.proxy.set(Mode::ExpiredTokens);
    let mut watch = env.watch(json!({"target": target, "baseline": "None", "stableFor": "0s"}));

    watch.waits_as("Disconnected").assert_mentions(&["continue parameter"]);
    fixture.proxy.set(Mode::Clear);
    watch.ends("RolledOut");
}

fn resource_version(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap()
}

fn advance_etcd(env: &TestEnv, versions: usize) {
    env.create_config_maps((0..versions).map(|number| format!("filler-{number}")), &json!({}));
}

/// A backup restarts the apiserver, and the controller's stream of watches may take many seconds to come back. Until then
/// it would list after a restore in any case. A stream that has brought a new watch is past all that came before.
fn until_the_controller_has_caught_up(env: &TestEnv, controller: &Controller) {
    let spec = json!({"target": env.widget("marker").reference(), "baseline": "None", "stableFor": "0s"});
    let _marker = env.store("marker", spec);
    controller.until_metric(r#"rolloutwatch_watches{reason="RolledOut"} 1"#);
}

/// A restore takes resourceVersions back. The apiserver accepts a watch from a version that it has not reached, and
/// sends nothing on it, so no error tells the controller that its caches are wrong.
#[test]
fn a_running_controller_serves_old_and_new_watches_after_etcd_is_restored() {
    let env = TestEnv::private(&[]);
    let controller = env.cluster.start_controller(&[]);
    let [old_widget, new_widget] = ["old", "new"].map(|name| env.widget(name));
    let mut old_watch = env.store("old", json!({"target": old_widget.reference()}));
    old_watch.until_armed();
    env.cluster.back_up_etcd();

    advance_etcd(&env, 500);
    old_widget.edit_to_generation(2);
    old_watch.until_started();
    let version_before_restore = resource_version(&old_watch.object.get());
    until_the_controller_has_caught_up(&env, &controller);
    env.cluster.restore_etcd();

    // The test's own stream is as stale as the controller's, so it follows the watch anew.
    let mut old_watch = StoredWatch::follow(old_watch.object.clone(), |watch| watch.get());
    assert!(
        resource_version(&old_watch.object.get()) < version_before_restore,
        "etcd was not restored"
    );
    let mut new_watch = env.store("new", json!({"target": new_widget.reference()}));
    new_watch.until_armed();
    for (widget, watch) in [(&old_widget, &mut old_watch), (&new_widget, &mut new_watch)] {
        widget.edit_to_generation(2);
        widget.report_ready("True", 2);
        watch.ends("RolledOut");
    }
}

/// Here etcd has passed its old version by the time the controller reconnects, so only its refused writes give a sign.
#[test]
fn writes_that_keep_conflicting_reveal_a_restore() {
    let env = TestEnv::private(&[]);
    let fixture = Fixture::new(&env);
    let controller = fixture.start_controller(&[]);
    let widget = env.widget("cache");
    let mut watch = env.store("cache", json!({"target": widget.reference(), "stableFor": "0s"}));
    watch.until_armed();
    env.cluster.back_up_etcd();
    advance_etcd(&env, 250);
    widget.edit_to_generation(2);
    watch.until_started();
    let version_of_watch = resource_version(&watch.object.get());
    until_the_controller_has_caught_up(&env, &controller);

    fixture.proxy.cut(Mode::Down);
    let version_before_restore = resource_version(&widget.patch(json!({"metadata": {"labels": {"a": "b"}}})));
    env.cluster.restore_etcd();
    // The apiserver caches a custom kind from its first use. A cache that began after the old version would answer 410,
    // which is another sign.
    let cached = "/apis/rolloutwatch.io/v1alpha1/rolloutwatches?resourceVersion=0";
    let cached: Value = serde_json::from_str(&succeed(&mut env.kubectl(&["get", "--raw", cached]))).unwrap();
    assert!(resource_version(&cached) < version_of_watch, "the cache began too late");
    advance_etcd(&env, 500);
    widget.edit_to_generation(2);
    assert!(resource_version(&widget.report_ready("True", 2)) > version_before_restore);
    let mut watch = StoredWatch::follow(watch.object.clone(), |watch| watch.get());
    assert!(
        watch.object.get()["status"]["startedAt"].is_null(),
        "etcd was not restored"
    );
    fixture.proxy.take_log();
    fixture.proxy.set(Mode::Clear);

    fixture.proxy.until_answered(409);
    watch.ends("RolledOut");
}

/// The expression compiles, and fails when it is first evaluated. That same step opens the streams of the
/// Deployment's ReplicaSets and pods.
#[test]
fn a_watch_that_ends_as_its_streams_open_leaves_none_open() {
    let env = TestEnv::unserved();
    let controller = env.cluster.start_controller(&["--watch-namespaces", &env.namespace]);
    let web = env.object(DEPLOYMENT, "web");
    web.create_workload("web:1", json!({"replicas": 0})).until_updated(0);
    let target = merged(
        web.reference(),
        json!({"expressions": {"current": "metadata.name.misspelt()"}}),
    );

    env.watch(json!({"target": target})).ends("InvalidSpec");

    controller.until_metric(r#"rolloutwatch_watches{reason="InvalidSpec"} 1"#);
    let streams = || controller.metric("rolloutwatch_streams{");
    assert!(
        poll(|| (streams() == 0.).then_some(())).is_some(),
        "{} streams are still open",
        streams()
    );
    // `metric` is also 0 for a controller that has died.
    controller.until_metric(r#"rolloutwatch_streams{state="live"} 0"#);
}

/// On the command line, `StandaloneRun` checks that these verdicts are exit code 3.
#[test]
pub fn the_timeout_ends_a_run_whose_list_is_never_answered() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.serve();
    let (widget, web) = (env.widget("cache"), env.deployment(0, json!({})));
    fixture.proxy.set(Mode::Hanging(&["/widgets", "/replicasets"]));

    // One run lacks its target, and the other lacks a related kind.
    let mut watches = [
        (
            "widgets",
            json!({"target": widget.reference(), "baseline": "None", "timeout": "1s"}),
        ),
        ("replicasets", json!({"target": web.reference(), "timeout": "1s"})),
    ]
    .map(|(resource, spec)| (resource, fixture.watch(resource, spec)));

    for (resource, watch) in &mut watches {
        watch.until("the deadline to pass", |report| {
            report.reason() == "Disconnected" && report.message().contains("Time is up")
        });
        let verdict = watch.until("a verdict", |report| report.is("Done"));
        assert!(
            ["NeverStable", "NeverStarted", "TimedOut"].contains(&verdict.reason()),
            "wrong verdict"
        );
        verdict.assert_mentions(&[resource]);
    }
    let log = fixture.proxy.take_log();
    for (resource, _) in &watches {
        // A Widget may own ReplicaSets, so each command lists those with a selector of its own.
        let lists: Vec<String> = log
            .iter()
            .filter(|request| request.is_stream_list() && request.is_for(&[resource]))
            .map(|request| request.collection())
            .collect();
        assert!(
            !lists.is_empty() && BTreeSet::from_iter(&lists).len() == lists.len(),
            "the verdict should come while the first list of {resource} is unanswered"
        );
    }
}
