//! The stage machine: (plan, status, what is seen, now) gives the next status and when to look again. Pure.
//!
//! All state is in the status, so a run resumes from it alone. [`members`] keeps the record of each object and finds
//! starts and rollbacks, [`standing`] sums up how things stand, [`trouble`] keeps the grace clocks, [`step`] decides,
//! and [`words`] explains.
//!
//! A silent connection looks just like a quiet target. So a verdict that rests on time passing, or on several
//! streams, waits until a direct read has confirmed what the caches hold.

mod conditions;
mod members;
mod plan;
mod standing;
mod step;
mod trouble;
mod view;
mod words;

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::{SignedDuration, Timestamp},
};

pub use conditions::conditions;
pub use plan::{Dialect, Plan, run_hash};
pub use step::{deadline, is_unread, refuse, step};
pub use view::View;

use crate::api::{Reason, RolloutWatchStatus};

/// What can be seen of one reference.
#[derive(Clone, Default)]
pub struct Sighting {
    /// Present whenever the objects themselves are in sight, even if related ones are not.
    pub view: Option<View>,
    pub gap: Option<Gap>,
}

/// Why a reference is not in full sight.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// A read is under way.
    Pending,
    /// It may clear by itself.
    Held(Reason, String),
    /// The spec can never work.
    Invalid(String),
}

impl Gap {
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Pending | Self::Held(Reason::Disconnected, _))
    }
}

/// Whether the target is out of sight, or anything else is for a passing reason.
pub fn is_blind(sightings: &[Sighting]) -> bool {
    let hides = |(index, it): (usize, &Sighting)| it.gap.as_ref().is_some_and(|gap| index == 0 || gap.is_passing());
    sightings.iter().enumerate().any(hides)
}

/// A time out of sight.
#[derive(Clone, Copy, Debug)]
pub enum Lapse {
    /// A quick retry, or a quick list. Grace periods are only put off, or a shaky connection would keep any from ending.
    Brief(SignedDuration),
    /// Nobody knows when it began, so grace periods begin again.
    Long,
}

pub struct Input<'a> {
    pub plan: &'a Plan,
    /// The target's, then one for each of `requires`.
    pub sightings: &'a [Sighting],
    pub now: Timestamp,
    pub circumstances: Circumstances,
}

/// What the engine knows about the quality of the sightings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// Sight was lost, or the process was replaced, since the last step that was not blind.
    pub lapse: Option<Lapse>,
    /// It has had its one chance to finish `stableFor` after the deadline, and lost sight again.
    pub overtime_spent: bool,
    /// A direct read begun at this time agrees with the sightings.
    pub confirmed_at: Option<Timestamp>,
    /// When a status was first stored after a deadline had passed out of sight.
    pub overdue_stored_at: Option<Timestamp>,
    pub change: Change,
}

/// What is known about the making of the change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Change {
    #[default]
    Unknown,
    /// A command is making it. Nothing succeeds, and the start timeout does not run.
    UnderWay,
    MadeAt(Timestamp),
}

pub struct Next {
    /// Without its conditions, which [`conditions`] derives.
    pub status: RolloutWatchStatus,
    pub wake_at: Option<Timestamp>,
    /// A verdict waits for a direct read.
    pub confirm: bool,
    /// A deadline has passed while disconnected.
    pub overdue: bool,
    /// It is settling past its deadline.
    pub overtime: bool,
}

fn time(stored: &Option<MicroTime>) -> Option<Timestamp> {
    stored.as_ref().map(|time| time.0)
}

fn after(start: Timestamp, length: SignedDuration) -> Timestamp {
    start.checked_add(length).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests;
