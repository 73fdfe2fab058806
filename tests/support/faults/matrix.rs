//! Runs at several stages on several kinds of target, so that one fault meets them all.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::case::{RunCase, Stage};
use super::fixture::Fixture;
use super::targets::TargetKind;
use crate::support::RUNTIME;
use crate::support::test_env::TestEnv;
use crate::support::window::{Late, Timer, Window, repeat_if_late};

/// Usually enough to start the clocks, inject the fault and move the targets, even while other tests run.
pub const WINDOW_SECONDS: i64 = 15;

/// Limits how many matrices create and move their targets at once. If all did, each would miss its window.
static BUSY_MATRICES: Semaphore = Semaphore::const_new(2);

pub type Cell = (TargetKind, Stage);

/// Every stage on each of these kinds.
pub fn every_stage_on(kinds: &[TargetKind]) -> Vec<Cell> {
    Stage::ALL
        .into_iter()
        .flat_map(|stage| kinds.iter().map(move |kind| (*kind, stage)))
        .collect()
}

/// Every stage once and every kind at least once, which is enough for a fault that treats all kinds alike.
pub fn each_stage_once() -> Vec<Cell> {
    TargetKind::ALL.into_iter().cycle().zip(Stage::ALL).collect()
}

/// Runs the test on a new matrix, and again if it comes late. The controller is started if the route needs one.
pub fn with_matrix(
    new_env: fn() -> TestEnv,
    cells: &[Cell],
    test: impl Fn(&Fixture<'_>, RunMatrix<'_>) -> Result<(), Late>,
) {
    repeat_if_late(WINDOW_SECONDS, |window| {
        let env = new_env();
        let fixture = Fixture::new(&env);
        let _controller = fixture.serve();
        test(&fixture, RunMatrix::new(&fixture, cells, window))
    });
}

pub struct RunMatrix<'a> {
    pub cases: Vec<RunCase<'a>>,
    /// No run's clock can run out before this timer does.
    pub timer: Timer,
    /// Every run's clock has run out by this time, unless the fault stops it.
    clocks_run_out: Timestamp,
    fault: Range<Timestamp>,
    /// Held until the targets have moved.
    permit: Option<SemaphorePermit<'static>>,
}

impl<'a> RunMatrix<'a> {
    /// Brings each run to its stage. The clocks are started last and together, to leave the test most of the window.
    pub fn new(fixture: &Fixture<'a>, cells: &[Cell], window: Window) -> Self {
        let permit = Some(RUNTIME.block_on(BUSY_MATRICES.acquire()).unwrap());
        let mut cases = in_parallel(cells, |&(kind, stage)| {
            let mut case = RunCase::new(
                fixture,
                format!("{stage:?}-{kind:?}").to_lowercase(),
                kind,
                stage,
                window.0,
            );
            case.await_baseline();
            case.begin_rollout();
            case.await_start();
            case
        });
        let timer = window.start();
        in_parallel(&mut cases, |case| {
            case.start_clock();
            case.await_clock();
        });
        let now = Timestamp::now();
        Self {
            cases,
            timer,
            clocks_run_out: now + window.0,
            fault: now..now,
            permit,
        }
    }

    /// Moves the targets on, and returns once every running clock would have run out. Call it during the fault.
    pub fn advance(&mut self) -> Result<(), Late> {
        let began = Timestamp::now();
        in_parallel(
            self.cases.iter_mut().filter(|case| case.stage.is_timed()),
            RunCase::move_during_fault,
        );
        if self.cases.iter().any(RunCase::was_late) {
            return Err(Late);
        }
        in_parallel(
            self.cases.iter_mut().filter(|case| !case.stage.is_timed()),
            RunCase::move_during_fault,
        );
        self.permit = None;
        thread::sleep(Duration::try_from(self.clocks_run_out.duration_since(Timestamp::now())).unwrap_or_default());
        self.fault = began..Timestamp::now();
        Ok(())
    }

    /// Waits for every verdict, which must be right and must not be early.
    pub fn verify(mut self) {
        self.cases.iter_mut().for_each(RunCase::await_late_baseline);
        in_parallel(&mut self.cases, RunCase::move_after_fault);
        self.cases.iter_mut().for_each(|case| drop(case.verify()));
    }

    /// As `verify`, and the time of the fault must not have counted towards any clock.
    pub fn verify_after_outage(mut self) {
        self.cases.iter_mut().for_each(|case| case.record_outage(&self.fault));
        self.verify();
    }
}

/// Gives each item a thread, because a step mostly waits for the cluster's controllers.
fn in_parallel<T: Send, R: Send>(items: impl IntoIterator<Item = T>, step: impl Fn(T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| step(item))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
