//! Faults between the program and the apiserver. These hold on every `Route`.

use std::collections::HashMap;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use http::Method;
use serde_json::json;

use crate::support::faults::case::Stage;
use crate::support::faults::exchange::Exchange;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::matrix::{each_stage_once, every_stage_on, with_matrix};
use crate::support::faults::proxy::Mode;
use crate::support::faults::targets::TargetKind;
use crate::support::merged;
use crate::support::route::Route;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

/// The kinds whose verdict rests on more than one stream.
const OWNERS: [TargetKind; 3] = [TargetKind::Deployment, TargetKind::StatefulSet, TargetKind::MachineSet];

/// The control: the verdicts that every other test here expects are those of an undisturbed run.
#[test]
fn no_fault() {
    with_matrix(TestEnv::unserved, &each_stage_once(), |_, mut matrix| {
        matrix.advance()?;
        matrix.verify();
        Ok(())
    });
}

#[test]
fn the_apiserver_restarts() {
    with_matrix(TestEnv::unshared, &each_stage_once(), |fixture, mut matrix| {
        // The targets cannot change while the apiserver is down, so they change just before, with the proxy cut.
        fixture.proxy.cut(Mode::Down);
        matrix.advance()?;
        fixture
            .env
            .cluster
            .with_apiserver_down(|| fixture.proxy.set(Mode::Clear));
        matrix.verify_after_outage();
        Ok(())
    });
}

#[test]
pub fn the_missed_events_are_gone() {
    // On the command line each case is a process with streams of its own, so the whole matrix would be costly.
    let cells = match Route::current() {
        Route::Controller => every_stage_on(&TargetKind::ALL),
        Route::CommandLine => each_stage_once(),
    };
    with_matrix(TestEnv::unserved, &cells, |fixture, mut matrix| {
        fixture.proxy.cut(Mode::Down);
        matrix.advance()?;
        fixture.proxy.cut(Mode::Expired);
        fixture.proxy.until_answered(410);
        matrix.verify_after_outage();
        Ok(())
    });
}

#[test]
fn a_burst_of_429_and_500_is_met_with_back_off() {
    with_matrix(TestEnv::unserved, &each_stage_once(), |fixture, mut matrix| {
        let began = Instant::now();
        fixture.proxy.cut(Mode::Refusing);
        matrix.advance()?;
        fixture.proxy.set(Mode::Clear);

        // Seven delays take the back-off to 7.5s or more. On the command line, each run of a kind has its own streams.
        let most = Stage::ALL.len() as u64 * (8 + began.elapsed().as_secs() / 7);
        let mut attempts = HashMap::<_, u64>::new();
        for refused in fixture
            .proxy
            .take_log()
            .into_iter()
            .filter(|request| matches!(request.code, 429 | 500))
        {
            // A stream may check its resourceVersion with a list of one object before it watches again.
            let is_version_check = refused.is_metadata_list() && refused.parameter("limit") == Some("1");
            if refused.is_watch() || is_version_check || refused.method == Method::PUT {
                *attempts.entry((refused.path, refused.query)).or_default() += 1;
            }
        }
        let (request, count) = attempts
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .expect("nothing was refused");
        assert!((2..=most).contains(&count), "{request:?} was tried {count} times");
        matrix.verify_after_outage();
        Ok(())
    });
}

#[test]
fn every_connection_goes_silent() {
    with_matrix(TestEnv::unserved, &each_stage_once(), |fixture, mut matrix| {
        fixture.proxy.silence();
        matrix.advance()?;
        matrix.verify();
        Ok(())
    });
}

#[test]
fn a_proxy_that_keeps_cutting_connections_holds_up_no_clock() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.serve();
    let [good, bad] = ["good", "bad"].map(|name| env.widget(name).reference());
    let bad = merged(bad, json!({"expressions": {"failed": "true"}}));
    let mut watches = [("good", good), ("bad", bad)].map(|(name, target)| {
        fixture.watch(
            name,
            json!({"target": target, "baseline": "None", "stableFor": "20s", "failureGracePeriod": "20s"}),
        )
    });
    watches.iter_mut().for_each(|watch| drop(watch.until_started()));

    std::thread::scope(|threads| {
        let ((_until_dropped, over), proxy) = (channel::<()>(), &fixture.proxy);
        threads.spawn(move || {
            while over.recv_timeout(Duration::from_secs(3)) == Err(RecvTimeoutError::Timeout) {
                // To cut a request that a busy apiserver has not answered, or a watch that has just opened, is an outage.
                if proxy.has_been_idle_for(Duration::from_millis(1500)) {
                    proxy.cut(Mode::Clear);
                }
            }
        });
        watches[0].ends("RolledOut");
        watches[1].ends("TargetFailed");
    });
    let is_shortened = |request: &Exchange| request.is_watch() && request.parameter("timeoutSeconds") != Some("60");
    assert!(
        fixture.proxy.take_log().iter().any(is_shortened),
        "no watch would last until its bookmark"
    );
}

#[test]
fn the_targets_lag_behind_what_they_own() {
    lag(
        &[
            "/deployments",
            "/statefulsets",
            "/machinesets",
            "/widgets",
            "/clusteroperators",
        ],
        &TargetKind::ALL,
    );
}

#[test]
pub fn pods_and_nodes_lag_behind_their_owners() {
    lag(&["/pods", "/nodes"], &OWNERS);
}

#[test]
fn machines_replica_sets_and_revisions_lag_behind_the_rest() {
    lag(&["/machines", "/replicasets", "/controllerrevisions"], &OWNERS);
}

fn lag(streams: &'static [&'static str], kinds: &[TargetKind]) {
    // At these stages a stale cache would give a wrong baseline, start, success or failure.
    let stages = [Stage::Unstable, Stage::Armed, Stage::Settling, Stage::Recovering];
    let mut cells = every_stage_on(kinds);
    cells.retain(|(_, stage)| stages.contains(stage));
    with_matrix(TestEnv::unserved, &cells, |fixture, mut matrix| {
        fixture.proxy.set(Mode::Lagging(streams));
        matrix.advance()?;
        fixture.proxy.set(Mode::Clear);
        matrix.verify();
        Ok(())
    });
}

#[test]
pub fn the_token_is_revoked_and_rotated() {
    with_matrix(TestEnv::unserved, &each_stage_once(), |fixture, mut matrix| {
        fixture.revoke_token();
        fixture.proxy.cut(Mode::Down);
        matrix.advance()?;
        let refused = poll(|| {
            fixture.proxy.cut(Mode::Clear);
            std::thread::sleep(Duration::from_secs(1));
            fixture
                .proxy
                .take_log()
                .iter()
                .any(|request| request.code == 401)
                .then_some(())
        });
        assert!(refused.is_some(), "the old token still works");
        fixture.issue_token();
        matrix.verify_after_outage();
        Ok(())
    });
}
