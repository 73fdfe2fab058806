//! Objects in, assessments out. This module is pure: it does no I/O, and the time is an argument.
//!
//! A [`RuleSet`] picks the [`Rule`] for a kind. The rule assesses an [`Object`], and may read its pods and other
//! [`RelatedObjects`]. The [`Judge`] then applies the user's [`Criteria`] and checks that the status is fresh, which
//! gives a [`Member`].

mod assessment;
mod catalog;
mod cel;
mod condition;
mod conventions;
mod criteria;
mod digest;
mod finding;
mod history;
mod image;
mod judge;
mod kinds;
mod managed_fields;
mod object;
mod pods;
mod refusals;
mod revision;
mod rule;
mod rule_set;
mod signal;
mod subject;
#[cfg(test)]
pub mod testing;
mod warnings;
mod workload;

pub use assessment::{Hold, Verdict};
pub use cel::Budget;
pub use criteria::{Criteria, ExpressionError, ExpressionProblem};
pub use digest::Detail;
pub use finding::{Failure, FailurePolicy, Finding, MAX_BLOCKER_MESSAGE, Severity};
pub use judge::{Judge, Member};
#[cfg(test)]
pub use kinds::RULES;
pub use kinds::{built_in_kind, rule_for, stray_nodes};
pub use object::{Object, selector_of};
pub use pods::{LONGEST_WAIT_FOR_PROBE, MINIMUM_UPTIME};
pub use revision::Revision;
pub use rule::{Rule, Starts};
pub use rule_set::{Kind, RuleSet};
pub use signal::{SignalName, SignalState};
pub use subject::{FreeText, NoRelatedObjects, Related, RelatedObjects, WARNINGS};
pub use warnings::WarningDemand;
