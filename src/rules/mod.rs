//! Objects in, assessments out. This module is pure: it does no I/O, and the time is an argument.
//!
//! A [`RuleSet`] picks the [`Rule`] for a kind. The rule assesses an [`Object`], and may read its pods and other
//! [`RelatedObjects`]. The [`Judge`] then applies the user's [`Criteria`] and checks that the status is fresh. For a
//! custom resource it adds the workloads that the object owns. That gives a [`Member`].

mod any_change;
mod assessment;
mod body;
mod catalog;
mod cel;
mod condition;
mod conventions;
mod criteria;
mod custom;
mod digest;
mod explanation;
mod family;
mod finding;
mod freshness;
mod history;
mod image;
mod judge;
mod kind_name;
mod kinds;
mod labels;
mod managed_fields;
mod marks;
mod object;
mod owned;
mod pods;
mod provenance;
mod refusals;
mod revision;
mod rule;
mod rule_list;
mod rule_set;
mod signal;
mod significance;
mod subject;
#[cfg(test)]
pub mod testing;
mod warnings;
mod workload;

pub use assessment::{Hold, NewPods, OwnedWorkload, Verdict};
pub use cel::Budget;
pub use criteria::{Criteria, ExpressionError, ExpressionProblem};
pub use custom::{RuleError, RuleSource};
pub use digest::Detail;
pub use explanation::{Explanation, MAX_MESSAGE, Obstacle, kubectl, kubectl_type, state_in_brief};
pub use finding::{Failure, FailurePolicy, Finding, NextStep, Severity};
pub use history::REVISIONS;
pub use judge::{Judge, Member};
pub use kind_name::KindName;
#[cfg(test)]
pub use kinds::RULES;
pub use kinds::{REPLICA_SETS, built_in_kind, rule_for, stray_nodes};
pub use marks::Marks;
pub use object::{Object, Tie, selector_of};
pub use owned::OWNED_KINDS;
pub use pods::{
    FIRST_BY_NAME, FailingPods, LONGEST_FAILING, LONGEST_WAIT_FOR_PROBE, MAX_UNSAMPLED_PODS, MINIMUM_UPTIME, PODS, Pod,
    PodSampler,
};
pub use provenance::{Provenance, SpecWrite};
pub use revision::Revision;
pub use rule::{Freshness, Rule, Starts};
pub use rule_list::{RuleCompiler, RuleList};
pub use rule_set::{KindRules, RuleSet, groups_with_kind};
pub use signal::{SignalName, SignalState, StartSignal};
pub use significance::differs_only_in_wording;
pub use subject::{FreeText, NoRelatedObjects, Related, RelatedObjects, Subject, WARNINGS};
pub use warnings::WarningDemand;
