//! The controller's process dies, freezes or is cut off.

use rustix::process::Signal;

use crate::support::controller::Controller;
use crate::support::faults::rig::Rig;
use crate::support::faults::troupe::Troupe;
use crate::support::faults::wire::Mode;
use crate::support::scene::Scene;

#[test]
fn the_controller_is_killed() {
    let scene = Scene::unserved();
    let rig = Rig::new(&scene);
    let mut controller = rig.start_controller(&[]);
    let mut troupe = Troupe::gather(&rig);

    controller.process.stop(Signal::KILL);
    troupe.play_on();
    let _controller = rig.start_controller(&[]);

    troupe.conclude_after_blindness();
}

/// The leader gets its wire back, if it is alive, while the standby is finishing the runs.
fn depose(strike: impl FnOnce(&Rig<'_>, &mut Controller), heal: impl FnOnce(&Rig<'_>, &Controller)) {
    let scene = Scene::unserved();
    let [rig, spare] = [(); 2].map(|()| Rig::new(&scene));
    let mut leader = rig.start_controller(&["--leader-elect"]);
    leader.until_metric("rolloutwatch_leader 1");
    let standby = spare.start_controller(&["--leader-elect"]);
    let mut troupe = Troupe::gather(&rig);

    strike(&rig, &mut leader);
    troupe.play_on();
    standby.until_metric("rolloutwatch_leader 1");
    heal(&rig, &leader);

    troupe.conclude();
}

#[test]
fn the_leader_is_killed() {
    depose(|_, leader| _ = leader.process.stop(Signal::KILL), |_, _| {});
}

#[test]
fn the_leader_is_frozen_and_thawed() {
    depose(
        |_, leader| leader.process.signal(Signal::STOP),
        |_, leader| {
            leader.process.signal(Signal::CONT);
            leader.until_metric("rolloutwatch_leader 0");
        },
    );
}

#[test]
fn the_leader_is_cut_off_and_its_requests_arrive_late() {
    depose(
        |rig, _| rig.wire.set(Mode::Stalled),
        |rig, leader| {
            leader.until_metric("rolloutwatch_leader 0");
            rig.wire.set(Mode::Clear);
        },
    );
}
