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
mod judge;
mod kinds;
mod object;
mod pod_facts;
mod revision;
mod rule;
mod rule_set;
mod subject;
#[cfg(test)]
pub mod testing;
mod workload;

pub use assessment::{Failure, FailurePolicy, Finding, Severity, Verdict};
pub use cel::Budget;
pub use criteria::{Criteria, ExpressionError, ExpressionProblem};
pub use digest::Detail;
pub use judge::{Judge, Member};
#[cfg(test)]
pub use kinds::RULES;
pub use kinds::{built_in_kind, rule_for, stray_nodes};
pub use object::{Object, selector_of};
pub use revision::Revision;
pub use rule::{Rule, Starts};
pub use rule_set::{Kind, RuleSet};
pub use subject::{NoRelatedObjects, Related, RelatedObjects};
pub use workload::MINIMUM_UPTIME;
