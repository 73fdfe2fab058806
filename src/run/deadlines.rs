//! When a run is out of time, and the ways in which it may go on a little longer.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{command::UserChange, phase::Phase, plan::Plan};
use crate::time::after;

/// How long a deadline waits for a lost connection, once that wait has been reported.
pub const OUTAGE_ALLOWANCE: SignedDuration = SignedDuration::from_secs(30);

/// A baseline that is stored within this time keeps its own time, which spares a second write.
const USUAL_WRITE_DELAY: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Deadlines {
    /// When `timeout` runs out.
    pub overall: Option<Timestamp>,
    /// When `startTimeout` runs out, until the run has started.
    pub start: Option<Timestamp>,
}

impl Deadlines {
    pub fn of(plan: &Plan, phase: &Phase, began_at: Timestamp, change: UserChange) -> Self {
        let awaited_since = match change {
            _ if phase.start().is_some() => None,
            UserChange::Unknown => phase.arming().map(|arming| arming.at),
            UserChange::Pending | UserChange::UnderWay => None,
            UserChange::MadeAt(at) => Some(at),
        };
        Self {
            overall: plan.timeout.map(|length| after(began_at, length)),
            start: awaited_since
                .zip(plan.start_timeout)
                .map(|(since, length)| after(since, length)),
        }
    }

    pub fn earliest(self) -> Option<Timestamp> {
        self.overall.into_iter().chain(self.start).min()
    }
}

/// The user makes the change on seeing the stored baseline, so a late write must not use up `startTimeout`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartClock {
    Running,
    AwaitingStorage,
}

impl StartClock {
    pub fn at_baseline(plan: &Plan, change: UserChange) -> Self {
        if change == UserChange::Unknown && plan.start_timeout.is_some_and(|length| length.is_positive()) {
            Self::AwaitingStorage
        } else {
            Self::Running
        }
    }

    /// Whether a baseline that is stored at `now` comes so late that the run counts as armed only then.
    pub fn is_late(self, phase: &Phase, now: Timestamp) -> bool {
        self == Self::AwaitingStorage
            && matches!(phase, Phase::Armed(tracking) if now > after(tracking.arming.at, USUAL_WRITE_DELAY))
    }

    /// Starts the clock, and returns whether the write was so late that `armedAt` has moved.
    pub fn note_stored(&mut self, phase: &mut Phase, now: Timestamp) -> bool {
        let is_late = self.is_late(phase, now);
        *self = Self::Running;
        if is_late && let Phase::Armed(tracking) = phase {
            tracking.arming.at = now;
        }
        is_late
    }
}

/// A deadline has passed while the target could not be read.
///
/// The rollout may well have finished, so that is no verdict yet. But once a status that says so has been stored, the
/// apiserver is evidently there, and the target gets only [`OUTAGE_ALLOWANCE`] more to come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overdue {
    No,
    Unreported,
    /// This outlasts short returns of the target, or a stream that keeps failing would put the deadline off for ever.
    ReportedAt(Timestamp),
}

/// A target that is found stable after an outage or a backlog may finish settling past the deadline, but only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overtime {
    Unused,
    Running,
    Spent,
}
