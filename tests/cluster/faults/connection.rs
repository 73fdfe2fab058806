//! Faults between the program and the apiserver. These hold on every `Route`.

use std::collections::HashMap;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use http::Method;
use serde_json::json;

use crate::support::faults::part::Stage;
use crate::support::faults::rig::Rig;
use crate::support::faults::troupe::with_troupe;
use crate::support::faults::wire::{Exchange, Mode};
use crate::support::merged;
use crate::support::sandbox::poll;
use crate::support::scene::Scene;

/// The control: the verdicts that every other test here expects are those of an undisturbed run.
#[test]
fn no_fault() {
    with_troupe(&Scene::unserved(), |_, mut troupe| {
        troupe.play_on();
        troupe.conclude();
    });
}

#[test]
fn the_apiserver_restarts() {
    with_troupe(&Scene::unshared(), |rig, mut troupe| {
        // The targets cannot move while it is down, so they move just before, unseen.
        rig.wire.cut(Mode::Down);
        troupe.play_on();
        rig.scene.cluster.with_apiserver_down(|| rig.wire.set(Mode::Clear));
        troupe.conclude_after_blindness();
    });
}

#[test]
fn the_missed_events_are_gone() {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        rig.wire.cut(Mode::Down);
        troupe.play_on();
        rig.wire.cut(Mode::Expired);
        rig.wire.until_answered(410);
        troupe.conclude_after_blindness();
    });
}

#[test]
fn a_burst_of_429_and_500_is_met_with_back_off() {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        let began = Instant::now();
        rig.wire.cut(Mode::Refusing);
        troupe.play_on();
        rig.wire.set(Mode::Clear);

        // Seven delays take the back-off to 7.5s or more. On the command line, each run of a kind has its own streams.
        let most = Stage::ALL.len() as u64 * (8 + began.elapsed().as_secs() / 7);
        let mut attempts = HashMap::<_, u64>::new();
        for refused in rig.wire.take_log().into_iter().filter(|it| matches!(it.code, 429 | 500)) {
            if refused.is_watch() || refused.method == Method::PUT {
                *attempts.entry((refused.path, refused.query)).or_default() += 1;
            }
        }
        let (request, count) = attempts.into_iter().max_by_key(|(_, count)| *count).expect("nothing was refused");
        assert!((2..=most).contains(&count), "{request:?} was tried {count} times");
        troupe.conclude_after_blindness();
    });
}

#[test]
fn every_connection_goes_silent() {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        rig.wire.silence();
        troupe.play_on();
        troupe.conclude();
    });
}

#[test]
fn a_proxy_that_keeps_cutting_connections_holds_up_no_clock() {
    let scene = Scene::unserved();
    let rig = Rig::new(&scene);
    let _controller = rig.serve();
    let [good, bad] = ["good", "bad"].map(|name| scene.widget(name).reference());
    let bad = merged(bad, json!({"expressions": {"failed": "true"}}));
    let mut watches = [("good", good), ("bad", bad)].map(|(name, target)| {
        rig.watch(name, json!({"target": target, "baseline": "None", "stableFor": "20s", "failureGracePeriod": "20s"}))
    });
    watches.iter_mut().for_each(|watch| drop(watch.until_started()));

    std::thread::scope(|threads| {
        let ((_until_dropped, over), wire) = (channel::<()>(), &rig.wire);
        threads.spawn(move || {
            while over.recv_timeout(Duration::from_secs(3)) == Err(RecvTimeoutError::Timeout) {
                wire.cut(Mode::Clear);
            }
        });
        watches[0].ends("RolledOut");
        watches[1].ends("TargetFailed");
    });
    let is_shortened = |it: &Exchange| it.is_watch() && !it.query.contains("timeoutSeconds=60");
    assert!(rig.wire.take_log().iter().any(is_shortened), "no watch would last until its bookmark");
}

#[test]
fn the_targets_lag_behind_what_they_own() {
    lag(&["/statefulsets", "/machinesets", "/widgets", "/clusteroperators"]);
}

#[test]
fn pods_and_nodes_lag_behind_their_owners() {
    lag(&["/pods", "/nodes"]);
}

#[test]
fn machines_and_revisions_lag_behind_the_rest() {
    lag(&["/machines", "/controllerrevisions"]);
}

fn lag(streams: &'static [&'static str]) {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        rig.wire.set(Mode::Lagging(streams));
        troupe.play_on();
        rig.wire.set(Mode::Clear);
        troupe.conclude();
    });
}

#[test]
fn the_token_is_revoked_and_rotated() {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        rig.revoke_token();
        rig.wire.cut(Mode::Down);
        troupe.play_on();
        let refused = poll(|| {
            rig.wire.cut(Mode::Clear);
            std::thread::sleep(Duration::from_secs(1));
            rig.wire.take_log().iter().any(|it| it.code == 401).then_some(())
        });
        assert!(refused.is_some(), "the old token still works");
        rig.issue_token();
        troupe.conclude_after_blindness();
    });
}
