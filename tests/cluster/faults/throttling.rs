//! An apiserver that asks for a delay has not failed. It does so for the first watch of a custom resource, until its
//! own cache of that kind has started.

use serde_json::json;

use crate::support::controller::Controller;
use crate::support::faults::exchange::Exchange;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::Mode;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

#[test]
fn a_list_and_a_watch_that_are_each_throttled_once_give_no_warning() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    fixture.proxy.set(Mode::ThrottlingOnly("/releasewatches"));
    let controller = fixture.start_namespaced_controller(&[]);

    let is_open =
        |request: &Exchange| request.is_for(&["/releasewatches"]) && request.is_watch() && request.code == 200;
    let opened = poll(|| fixture.proxy.take_log().into_iter().find(is_open));
    assert!(opened.is_some(), "no watch was opened");

    let log = controller.process.log();
    let lines: Vec<_> = throttling_of("/releasewatches", &log).collect();
    assert!(lines.len() >= 2 && lines.into_iter().all(is_notice), "{log}");
}

/// Starts a standby beside a leader that has armed a watch on a Widget. Once the standby is ready, `check` gets it and
/// the requests that it has made.
fn with_a_ready_standby(mode: Mode, check: impl FnOnce(&Controller, &[Exchange])) {
    let env = TestEnv::unserved();
    let [first, second] = [(); 2].map(|()| Fixture::new(&env));
    let leader = first.start_namespaced_controller(&["--leader-elect"]);
    leader.until_metric("rolloutwatch_leader 1");
    let _watch = env.arm(json!({"target": env.widget("cache").reference()}));

    second.proxy.set(mode);
    let standby = second.start_namespaced_controller(&["--leader-elect"]);
    check(&standby, &second.proxy.take_log());
}

#[test]
fn a_standby_is_not_ready_before_a_throttled_list_is_answered() {
    for collection in ["/widgets", "/releasewatches"] {
        with_a_ready_standby(Mode::ThrottlingOnly(collection), |_, requests| {
            let codes: Vec<_> = requests
                .iter()
                .filter(|request| request.is_stream_list() && request.is_for(&[collection]))
                .map(|list| list.code)
                .collect();
            assert!(codes.first() == Some(&429) && codes.contains(&200), "{requests:#?}");
        });
    }
}

#[test]
fn a_kind_that_stays_throttled_becomes_a_warning_and_does_not_keep_a_standby_unready() {
    with_a_ready_standby(Mode::ThrottlingForGood("/widgets"), |standby, _| {
        let log = poll(|| Some(standby.process.log()).filter(|log| throttling_of("/widgets", log).any(is_warning)));
        let log = log.expect("no warning came");

        assert!(throttling_of("/widgets", &log).take(2).all(is_notice), "{log}");
    });
}

fn throttling_of<'a>(collection: &str, log: &'a str) -> impl Iterator<Item = &'a str> {
    log.lines()
        .filter(move |line| line.contains(collection) && line.contains("HTTP 429"))
}

fn is_notice(line: &str) -> bool {
    line.contains("INFO") && line.contains("asks for a delay")
}

fn is_warning(line: &str) -> bool {
    line.contains("WARN") && line.contains("cannot watch")
}
