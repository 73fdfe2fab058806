//! Objects in, assessments out. Pure: no I/O, and the time is an argument.
//!
//! An [`Object`] is judged by its kind's [`Rule`], which may read related objects through a [`World`]. The [`Judge`]
//! then applies the user's [`Criteria`] and checks that the status is fresh. A [`View`] holds the result for every
//! member of one reference.

mod assessment;
mod catalog;
mod cel;
mod condition;
mod conventions;
mod criteria;
mod judge;
mod kinds;
mod object;
mod pod_facts;
pub mod revision;
mod rule;
#[cfg(test)]
pub mod testing;
mod view;
mod workload;

pub use assessment::{Assessment, Course, Cue, Finding, Partition, Untracked, Verdict, Weight};
pub use criteria::Criteria;
pub use judge::{Judge, Kind, Member};
#[cfg(test)]
pub use kinds::RULES;
pub use kinds::{built_in_kind, rule_for};
pub use object::{Detail, Object, selector_of};
pub use rule::{Alone, Freshness, Related, Rule, Starts, Subject, World};
pub use view::View;
pub use workload::POD_TRIAL;
