//! One run, driven step by step around a fault. The case records what was done to its target and when, and from that
//! derives the right verdict and the earliest time at which it may come.

use std::ops::Range;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::fixture::Fixture;
use super::targets::{Target, TargetKind};
use crate::support::watch::{Report, Watch};

/// Where the run is when the fault comes, and what its target does meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Waiting for a baseline. The target becomes stable, which is no success.
    Unstable,
    /// Armed. Nothing happens, so nothing starts.
    Idle,
    /// Armed. A whole rollout comes and goes.
    Armed,
    /// Started. The rollout finishes.
    Started,
    /// Within `stableFor`. The target relapses and recovers.
    Settling,
    /// Within the grace period. The failure clears.
    Recovering,
    /// Within the grace period. The failure persists.
    Failing,
}

impl Stage {
    pub const ALL: [Self; 7] = [
        Self::Unstable,
        Self::Idle,
        Self::Armed,
        Self::Started,
        Self::Settling,
        Self::Recovering,
        Self::Failing,
    ];

    /// Whether `stableFor` or the grace period is running when the fault comes.
    pub fn is_timed(self) -> bool {
        matches!(self, Self::Settling | Self::Recovering | Self::Failing)
    }
}

pub struct RunCase<'a> {
    pub name: String,
    pub kind: TargetKind,
    pub stage: Stage,
    pub target: Box<dyn Target + 'a>,
    pub spec: Value,
    pub watch: Watch,
    /// Both `stableFor` and the grace period, where the stage has one.
    window: SignedDuration,
    /// The run's clock cannot have begun before this.
    clock_began: Timestamp,
    /// Whether the clock may have run out before the target had moved. Only the soak verifies such a case.
    late: bool,
    earliest_start: Timestamp,
    earliest_verdict: Timestamp,
}

impl<'a> RunCase<'a> {
    /// Creates the target and the watch.
    pub fn new(fixture: &Fixture<'a>, name: String, kind: TargetKind, stage: Stage, window: SignedDuration) -> Self {
        let mut target = kind.create(fixture.env, &name);
        if stage == Stage::Unstable {
            target.begin(false);
        }
        let seconds = |used: bool| format!("{}s", if used { window.as_secs() } else { 0 });
        let spec = json!({
            "target": target.reference(matches!(stage, Stage::Recovering | Stage::Failing)),
            "stableFor": seconds(stage == Stage::Settling),
            "failureGracePeriod": seconds(true),
        });
        let (watch, now) = (fixture.watch(&name, spec.clone()), Timestamp::now());
        let (clock_began, earliest_start, earliest_verdict) = (now, now, now);
        Self {
            name,
            kind,
            stage,
            target,
            spec,
            watch,
            window,
            clock_began,
            late: false,
            earliest_start,
            earliest_verdict,
        }
    }

    pub fn await_baseline(&mut self) {
        match self.stage {
            Stage::Unstable => self.watch.waits_as("WaitingForStable"),
            _ => self.watch.until_armed(),
        };
    }

    /// Takes the target as far as it goes without starting a clock.
    pub fn begin_rollout(&mut self) {
        if matches!(self.stage, Stage::Started | Stage::Settling) {
            self.begin(false);
        }
    }

    pub fn await_start(&mut self) {
        if matches!(self.stage, Stage::Started | Stage::Settling) {
            self.watch.until_started();
        }
    }

    pub fn start_clock(&mut self) {
        self.clock_began = Timestamp::now();
        match self.stage {
            Stage::Settling => self.settle(),
            Stage::Recovering | Stage::Failing => self.begin(true),
            _ => {}
        }
    }

    /// Waits until the run's clock is seen to be running.
    pub fn await_clock(&mut self) {
        let sign = self.kind.failure_text();
        let running = |report: &Report| report.reason() == "Settling" || report.mentions(sign) || report.is("Done");
        if self.stage.is_timed() {
            self.watch.until("its clock to run", running);
        }
    }

    pub fn move_during_fault(&mut self) {
        match self.stage {
            Stage::Idle | Stage::Failing => {}
            Stage::Armed => self.roll_out(),
            Stage::Unstable | Stage::Started | Stage::Recovering => self.settle(),
            Stage::Settling => self.target.relapse(),
        }
        self.late = self.stage.is_timed() && Timestamp::now() >= self.clock_began + self.window;
        if self.stage == Stage::Settling && !self.late {
            self.earliest_verdict = Timestamp::now() + self.window;
        }
        if self.stage == Stage::Settling {
            self.target.settle();
        }
    }

    /// Records a time in which the program certainly could not read the cluster, and which no clock may count.
    pub fn record_outage(&mut self, outage: &Range<Timestamp>) {
        assert!(
            !self.late,
            "the clock of {} may have run out before the outage",
            self.name
        );
        match self.stage {
            Stage::Settling => self.earliest_verdict = outage.end + self.window,
            Stage::Failing => self.clock_began += outage.end.duration_since(outage.start),
            _ => {}
        }
    }

    pub fn await_late_baseline(&mut self) {
        if matches!(self.stage, Stage::Unstable | Stage::Idle) {
            self.watch.waits_as("Armed");
        }
    }

    pub fn move_after_fault(&mut self) {
        if matches!(self.stage, Stage::Unstable | Stage::Idle) {
            self.roll_out();
        }
    }

    /// Waits for the verdict, which must be right and must not be early.
    pub fn verify(&mut self) -> Report {
        let verdict = self
            .watch
            .until(&format!("a verdict on {}", self.name), |report| report.is("Done"));
        let failed = self.stage == Stage::Failing
            || (self.stage == Stage::Recovering && self.late && verdict.reason() == self.kind.failure());
        let (reason, earliest) = match self.stage {
            _ if failed => (self.kind.failure(), self.clock_began + self.window),
            Stage::Settling => ("RolledOut", self.earliest_verdict.max(self.clock_began + self.window)),
            _ => ("RolledOut", self.earliest_verdict),
        };
        assert_eq!(verdict.reason(), reason, "wrong verdict on {}", self.name);
        for (kind, earliest) in [("Started", self.earliest_start), ("Done", earliest)] {
            let at: Timestamp = verdict.condition(kind)["lastTransitionTime"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap();
            assert!(
                at.as_second() >= earliest.as_second(),
                "{} was {kind} at {at}, before {earliest}",
                self.name
            );
        }
        verdict
    }

    /// Whether the run's clock had time to run out before its target moved, in which case `verify` checks less.
    pub fn was_late(&self) -> bool {
        self.late
    }

    fn roll_out(&mut self) {
        self.begin(false);
        self.settle();
    }

    fn begin(&mut self, failing: bool) {
        self.earliest_start = Timestamp::now();
        self.target.begin(failing);
    }

    fn settle(&mut self) {
        self.earliest_verdict = Timestamp::now();
        self.target.settle();
    }
}
