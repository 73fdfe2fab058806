//! Turns many trackers into one status. This module is pure.
//!
//! [`Run::reconcile`] takes an [`Observation`] of each reference. It brings the trackers up to date (`tracking`), sums
//! up each reference (`aggregate`), decides whether the run is over (`decision`), and says why (`messages`).
//!
//! A silent connection looks just like a quiet target. So a verdict that rests on time passing, or on several streams,
//! waits until a consistent read has confirmed what the caches hold.

mod aggregate;
mod command;
mod conditions;
mod deadlines;
mod decision;
mod group;
mod messages;
mod observation;
mod phase;
mod plan;
mod record;
mod selection;
mod stable_for;
mod state;
mod summary;
mod tracking;
mod transition;
mod unavailable;

pub use command::UserChange;
pub use conditions::conditions;
pub use observation::{ChangedMembers, Members, Observation, Observations, Omission, Outage, Trust, View, Warnings};
pub use plan::{HintStyle, InvalidSpec, Plan, PlannedReference, run_hash};
pub use record::refused;
pub use state::Run;
pub use transition::{Reconciled, Transition};
pub use unavailable::{Credentials, MAX_MEMBERS, Unavailable};
