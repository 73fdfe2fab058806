//! Turns many trackers into one status. This module is pure.
//!
//! [`Run::reconcile`] takes an [`Observation`] of each reference. It brings the trackers up to date (`tracking`), sums
//! up each reference (`aggregate`), decides whether the run is over (`decision`), and says why (`messages`).
//! `release` has the tracking, the summing up and the messages for the members of a release. In a run of many members,
//! `pacing` puts off all but the tracking while no verdict can come of it.
//!
//! A silent connection looks just like a quiet target. So a verdict that rests on time passing, or on several streams,
//! waits until a consistent read has confirmed what the caches hold.

mod aggregate;
mod command;
mod conditions;
mod deadlines;
mod decision;
mod group;
mod member_summary;
mod members;
mod membership;
mod messages;
mod observation;
mod pacing;
mod phase;
mod plan;
mod record;
mod record_size;
mod release;
mod rollout;
mod round;
mod selection;
mod situation;
mod stable_for;
mod state;
mod summary;
mod tracking;
mod transition;
mod unavailable;

pub use command::UserChange;
pub use conditions::conditions;
pub use members::Members;
pub use membership::{Hooks, Membership, Presence, Selection};
pub use messages::grace_sentence;
pub use observation::{ChangedMembers, Coverage, Observation, Observations, Omission, Outage, Trust, View, Warnings};
#[cfg(test)]
pub use pacing::MAX_UNPACED_MEMBERS;
pub use plan::{HintStyle, InvalidSpec, MAX_MEMBERS, Plan, PlannedReference, run_hash};
pub use record::{load_signal, refused, store_signal};
pub use release::{Chosen, NamedObject, ObjectError, ReleaseScope, ReleaseSettings, release_run_hash};
pub use rollout::{MonitoredBaseline, RolloutNotes};
pub use state::Run;
pub use transition::{Reconciled, Transition};
pub use unavailable::{Credentials, Unavailable};
