//! The controller's process dies, freezes or is cut off.

use rustix::process::Signal;

use crate::support::controller::Controller;
use crate::support::faults::fixture::Fixture;
use crate::support::faults::matrix::{RunMatrix, WINDOW_SECONDS, each_stage_once, every_stage_on};
use crate::support::faults::proxy::Mode;
use crate::support::faults::targets::TargetKind;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

#[test]
fn the_controller_is_killed() {
    repeat_if_late(WINDOW_SECONDS, |window| {
        let env = TestEnv::unserved();
        let fixture = Fixture::new(&env);
        let mut controller = fixture.start_controller(&[]);
        let mut matrix = RunMatrix::new(&fixture, &every_stage_on(&TargetKind::ALL), window);

        controller.process.stop(Signal::KILL);
        matrix.advance()?;
        let _controller = fixture.start_controller(&[]);

        matrix.verify_after_outage();
        Ok(())
    });
}

/// The old leader, if it is still alive, comes back while the standby is finishing the runs.
fn fail_over(inject: impl Fn(&Fixture<'_>, &mut Controller), recover: impl Fn(&Fixture<'_>, &Controller)) {
    repeat_if_late(WINDOW_SECONDS, |window| {
        let env = TestEnv::unserved();
        let [fixture, spare] = [(); 2].map(|()| Fixture::new(&env));
        let mut leader = fixture.start_namespaced_controller(&["--leader-elect"]);
        leader.until_metric("rolloutwatch_leader 1");
        let standby = spare.start_namespaced_controller(&["--leader-elect"]);
        let mut matrix = RunMatrix::new(&fixture, &each_stage_once(), window);

        leader.still_leads()?;
        inject(&fixture, &mut leader);
        matrix.advance()?;
        standby.until_metric("rolloutwatch_leader 1");
        recover(&fixture, &leader);

        matrix.verify();
        Ok(())
    });
}

#[test]
fn the_leader_is_killed() {
    fail_over(|_, leader| _ = leader.process.stop(Signal::KILL), |_, _| {});
}

#[test]
fn the_leader_is_frozen_and_thawed() {
    fail_over(
        |_, leader| leader.process.signal(Signal::STOP),
        |_, leader| {
            leader.process.signal(Signal::CONT);
            leader.until_metric("rolloutwatch_leader 0");
        },
    );
}

#[test]
fn the_leader_is_cut_off_and_its_requests_arrive_late() {
    fail_over(
        |fixture, _| fixture.proxy.set(Mode::Stalled),
        |fixture, leader| {
            leader.until_metric("rolloutwatch_leader 0");
            fixture.proxy.set(Mode::Clear);
        },
    );
}
