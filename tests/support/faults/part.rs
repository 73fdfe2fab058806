//! One run, played in acts around a fault. It knows what was done to its target and when, and so which verdict is right
//! and how soon that can come. A slow machine makes the check weaker, never wrong.

use std::ops::Range;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::rig::Rig;
use super::targets::{Core, Target};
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
    /// Within the grace period. The trouble passes.
    Troubled,
    /// Within the grace period. The trouble lasts.
    Doomed,
}

impl Stage {
    pub const ALL: [Self; 7] =
        [Self::Unstable, Self::Idle, Self::Armed, Self::Started, Self::Settling, Self::Troubled, Self::Doomed];
}

pub struct Part<'a> {
    pub name: String,
    pub core: Core,
    pub stage: Stage,
    pub target: Box<dyn Target + 'a>,
    pub spec: Value,
    pub watch: Watch,
    /// Both `stableFor` and the grace period, where the stage has one.
    window: SignedDuration,
    /// The run's clock cannot have begun before this.
    clock_began: Timestamp,
    /// The moves made during the fault came so late that the clock may have run out first.
    late: bool,
    earliest_start: Timestamp,
    earliest_verdict: Timestamp,
}

impl<'a> Part<'a> {
    /// Creates the target and the watch.
    pub fn new(rig: &Rig<'a>, name: String, core: Core, stage: Stage, window: SignedDuration) -> Self {
        let mut target = core.create(rig.scene, &name);
        if stage == Stage::Unstable {
            target.begin(false);
        }
        let seconds = |used: bool| format!("{}s", if used { window.as_secs() } else { 0 });
        let spec = json!({
            "target": target.reference(matches!(stage, Stage::Troubled | Stage::Doomed)),
            "stableFor": seconds(stage == Stage::Settling),
            "failureGracePeriod": seconds(true),
        });
        let (watch, now) = (rig.watch(&name, spec.clone()), Timestamp::now());
        let (clock_began, earliest_start, earliest_verdict) = (now, now, now);
        Self {
            name,
            core,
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
    pub fn approach(&mut self) {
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
            Stage::Troubled | Stage::Doomed => self.begin(true),
            _ => {}
        }
    }

    /// Waits until the run's clock is seen to be running.
    pub fn await_clock(&mut self) {
        let sign = self.core.sign_of_trouble();
        let running = |report: &Report| report.reason() == "Settling" || report.mentions(sign) || report.is("Done");
        if matches!(self.stage, Stage::Settling | Stage::Troubled | Stage::Doomed) {
            self.watch.until("its clock to run", running);
        }
    }

    pub fn move_during_fault(&mut self) {
        match self.stage {
            Stage::Idle | Stage::Doomed => {}
            Stage::Armed => self.roll_out(),
            Stage::Unstable | Stage::Started | Stage::Troubled => self.settle(),
            Stage::Settling => self.target.relapse(),
        }
        self.late = Timestamp::now() >= self.clock_began + self.window;
        if self.stage == Stage::Settling && !self.late {
            self.earliest_verdict = Timestamp::now() + self.window;
        }
        if self.stage == Stage::Settling {
            self.target.settle();
        }
    }

    /// Says that the run was certainly blind for that time.
    pub fn was_blind(&mut self, blind: &Range<Timestamp>) {
        let in_time = blind.start < self.clock_began + self.window;
        match self.stage {
            Stage::Settling if in_time => self.earliest_verdict = blind.end + self.window,
            Stage::Doomed if in_time => self.clock_began += blind.end.duration_since(blind.start),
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
    pub fn conclude(&mut self) -> Report {
        let verdict = self.watch.until(&format!("a verdict on {}", self.name), |report| report.is("Done"));
        let failed = self.stage == Stage::Doomed
            || (self.stage == Stage::Troubled && self.late && verdict.reason() == self.core.failure());
        let (reason, earliest) = match self.stage {
            _ if failed => (self.core.failure(), self.clock_began + self.window),
            Stage::Settling => ("RolledOut", self.earliest_verdict.max(self.clock_began + self.window)),
            _ => ("RolledOut", self.earliest_verdict),
        };
        assert_eq!(verdict.reason(), reason, "wrong verdict on {}", self.name);
        for (kind, earliest) in [("Started", self.earliest_start), ("Done", earliest)] {
            let at: Timestamp = verdict.condition(kind)["lastTransitionTime"].as_str().unwrap().parse().unwrap();
            assert!(at.as_second() >= earliest.as_second(), "{} was {kind} at {at}, before {earliest}", self.name);
        }
        verdict
    }

    /// Whether the run's clock had time to run out before its target moved, so that it showed less than it might.
    pub fn was_late(&self) -> bool {
        self.late && matches!(self.stage, Stage::Settling | Stage::Troubled)
    }

    fn roll_out(&mut self) {
        self.begin(false);
        self.settle();
    }

    fn begin(&mut self, troubled: bool) {
        self.earliest_start = Timestamp::now();
        self.target.begin(troubled);
    }

    fn settle(&mut self) {
        self.earliest_verdict = Timestamp::now();
        self.target.settle();
    }
}
