//! A run at each stage on each core target, so that one fault meets them all.

use std::ops::Range;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::case::{RunCase, Stage};
use super::fixture::Fixture;
use super::targets::TargetKind;
use crate::support::test_env::TestEnv;

/// Long enough for a busy machine to bring every run to its stage, and to move the targets, before a clock runs out.
const WINDOW: SignedDuration = SignedDuration::from_secs(15);

/// The controller, if the route needs one, runs until the test returns.
pub fn with_matrix(env: &TestEnv, test: impl FnOnce(&Fixture<'_>, RunMatrix<'_>)) {
    let fixture = Fixture::new(env);
    let _controller = fixture.serve();
    test(&fixture, RunMatrix::full(&fixture));
}

pub struct RunMatrix<'a> {
    pub cases: Vec<RunCase<'a>>,
    clocks_run_out: Timestamp,
    fault: Range<Timestamp>,
}

impl<'a> RunMatrix<'a> {
    pub fn full(fixture: &Fixture<'a>) -> Self {
        Self::of(fixture, &TargetKind::ALL, &Stage::ALL)
    }

    pub fn of(fixture: &Fixture<'a>, kinds: &[TargetKind], stages: &[Stage]) -> Self {
        let combinations = stages.iter().flat_map(|stage| kinds.iter().map(move |kind| (*kind, *stage)));
        let case =
            |(kind, stage)| RunCase::new(fixture, format!("{stage:?}-{kind:?}").to_lowercase(), kind, stage, WINDOW);
        let mut cases: Vec<RunCase<'_>> = combinations.map(case).collect();
        for step in [
            RunCase::await_baseline,
            RunCase::begin_rollout,
            RunCase::await_start,
            RunCase::start_clock,
            RunCase::await_clock,
        ] {
            cases.iter_mut().for_each(step);
        }
        let now = Timestamp::now();
        Self { cases, clocks_run_out: now + WINDOW, fault: now..now }
    }

    /// Moves the targets on, and returns once every clock that was running would have run out. Call it during the fault.
    pub fn advance(&mut self) {
        let began = Timestamp::now();
        // Those whose clocks are running go first.
        self.cases.iter_mut().rev().for_each(RunCase::move_during_fault);
        std::thread::sleep(
            Duration::try_from(self.clocks_run_out.duration_since(Timestamp::now())).unwrap_or_default(),
        );
        self.fault = began..Timestamp::now();
    }

    pub fn verify(mut self) {
        self.cases.iter_mut().for_each(RunCase::await_late_baseline);
        self.cases.iter_mut().for_each(RunCase::move_after_fault);
        self.cases.iter_mut().for_each(|case| drop(case.verify()));
    }

    /// As `verify`, and the time of the fault must not have counted towards any clock.
    pub fn verify_after_outage(mut self) {
        self.cases.iter_mut().for_each(|case| case.record_outage(&self.fault));
        self.verify();
    }
}
