//! What the requests say of their sender, and how they yield to an apiserver that throttles.

use serde_json::json;

use super::invocation::Shell;
use crate::support::faults::exchange::Exchange;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::{FaultProxy, Mode, RETRY_AFTER};
use crate::support::items;
use crate::support::objects::{RELEASE_WATCH, ROLLOUT_WATCH};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

fn shell_through<'a>(env: &'a TestEnv, proxy: &FaultProxy) -> Shell<'a> {
    let mut shell = Shell::new(env);
    shell.kubeconfig["clusters"][0]["cluster"]["server"] = proxy.url.as_str().into();
    shell
}

/// Returns the requests that the proxy throttled and that were then repeated, none of which may have come early.
#[track_caller]
fn repeated_after_the_delay(log: &[Exchange]) -> Vec<&Exchange> {
    let mut repeated = Vec::new();
    for (index, throttled) in log
        .iter()
        .enumerate()
        .filter(|(_, request)| request.is_throttled_by_proxy)
    {
        if let Some(next) = log[index + 1..]
            .iter()
            .find(|next| next.purpose() == throttled.purpose())
        {
            assert!(
                next.received_at - throttled.received_at >= RETRY_AFTER,
                "{next:?} came early"
            );
            repeated.push(throttled);
        }
    }
    repeated
}

#[test]
fn each_command_waits_as_long_as_retry_after_asks_and_goes_on() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    env.store(
        "release",
        json!({"target": env.widget("knob").reference(), "baseline": "None"}),
    );
    type Expected = fn(&Exchange) -> bool;
    let cases: [(&str, Expected); 5] = [
        ("check deploy/web", |request| request.is_for(&["/apis/apps/v1"])),
        ("check widget/knob", |request| request.is_for(&["/apis"])),
        ("status widget/knob --stable-for 5s", Exchange::is_metadata_list),
        ("create deploy/web", |request| request.method == "POST"),
        ("wait release", Exchange::is_stream_list),
    ];
    let started = cases.map(|(line, is_expected)| {
        let proxy = FaultProxy::new(env.cluster.anonymous_client());
        proxy.set(Mode::Throttling);
        (shell_through(&env, &proxy).start(line), proxy, is_expected)
    });
    for (mut invocation, proxy, is_expected) in started {
        invocation.exits(0);
        let log = proxy.take_log();
        assert!(repeated_after_the_delay(&log).into_iter().any(is_expected), "{log:#?}");
    }
}

#[test]
fn wait_finds_a_release_watch_by_its_bare_name_though_that_kind_is_throttled() {
    let env = TestEnv::shared();
    let members = json!({"selector": {"matchLabels": {"part-of": "shop"}}});
    env.object(RELEASE_WATCH, "shop")
        .create(json!({"spec": {"members": members, "startTimeout": "1s"}}));
    let proxy = FaultProxy::new(env.cluster.anonymous_client());
    proxy.set(Mode::ThrottlingOnly("/releasewatches"));

    shell_through(&env, &proxy)
        .exits(3, "wait shop")
        .says(&["NeverStarted"]);

    let log = proxy.take_log();
    assert!(
        repeated_after_the_delay(&log)
            .into_iter()
            .any(Exchange::is_metadata_list),
        "{log:#?}"
    );
}

#[test]
fn the_controller_waits_as_long_as_retry_after_asks() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&["--leader-elect"]);
    fixture.proxy.set(Mode::Throttling);
    env.watch(json!({"target": env.widget("knob").reference(), "baseline": "None"}))
        .ends("RolledOut");

    let mut log = Vec::new();
    let covers_every_write = poll(|| {
        log.extend(fixture.proxy.take_log());
        // Events are separate requests with one purpose, so a second one is no repeat of the first.
        let (events, mut others): (Vec<_>, Vec<_>) =
            log.iter().cloned().partition(|request| request.is_for(&["/events"]));
        // Two streams list the rules, one for the engine and one for their status. Monitors get a new stream when the
        // Lease is taken.
        others.retain(|request| !request.is_for(&["/rolloutrules", "/rolloutmonitors"]));
        let repeated = repeated_after_the_delay(&others);
        let was_repeated = |end| {
            repeated
                .iter()
                .any(|request| request.method == "PUT" && request.is_for(&[end]))
        };
        let has_event = events.iter().any(|request| request.code == 201);
        (was_repeated("/status") && was_repeated("/leases/rolloutwatch") && has_event).then_some(())
    });
    assert!(covers_every_write.is_some(), "{log:#?}");
}

#[test]
fn requests_name_the_program_and_check_sends_no_watch() {
    let env = TestEnv::shared();
    env.deployment(1, json!({}));
    let proxy = FaultProxy::new(env.cluster.anonymous_client());
    let shell = shell_through(&env, &proxy);

    shell.exits(0, "check deploy/web");
    // The apiserver serves no watch for this kind.
    shell.exits(0, "check componentstatuses --all --current true");
    let log = proxy.take_log();
    assert!(
        log.iter().any(Exchange::is_stream_list) && !log.iter().any(Exchange::is_watch),
        "{log:#?}"
    );

    let name = shell.exits(0, "create deploy/web").stdout;
    let watch = env.object(ROLLOUT_WATCH, name.trim()).get();
    let managers: Vec<_> = items(&watch["metadata"]["managedFields"])
        .iter()
        .map(|entry| &entry["manager"])
        .collect();
    assert_eq!(managers, ["rolloutwatch", "rolloutwatch"]);
    for request in log.into_iter().chain(proxy.take_log()) {
        assert_eq!(request.user_agent, concat!("rolloutwatch/", env!("CARGO_PKG_VERSION")));
    }
}
