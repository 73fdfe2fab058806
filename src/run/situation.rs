//! All that one reconcile knows about a run's references. Both the decision and its wording rest on this.

use std::cmp::Reverse;

use super::{
    aggregate::AggregateStatus,
    observation::{Observation, View},
    plan::PlannedReference,
};
use crate::rules::{Explanation, Finding, Member};

/// One reference, with all that is known of it.
pub struct ReferenceStatus<'a> {
    pub planned: &'a PlannedReference,
    pub observation: &'a Observation<'a>,
    pub status: AggregateStatus<'a>,
}

pub struct Situation<'a> {
    pub references: &'a [ReferenceStatus<'a>],
    /// The findings of all references, worst first.
    pub findings: Vec<&'a Finding>,
}

impl<'a> ReferenceStatus<'a> {
    /// The members that have a say in the verdict.
    pub fn members(&self) -> impl Iterator<Item = &'a Member> {
        let chosen = self.status.counted.as_deref();
        let view = if chosen.is_none() {
            self.observation.view()
        } else {
            None
        };
        let all = view.into_iter().flat_map(View::members);
        all.chain(chosen.into_iter().flatten().copied())
    }
}

impl<'a> Situation<'a> {
    pub fn new(references: &'a [ReferenceStatus<'a>]) -> Self {
        let mut findings: Vec<&Finding> = references
            .iter()
            .flat_map(|reference| &reference.status.findings)
            .map(AsRef::as_ref)
            .collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        Self { references, findings }
    }

    pub fn all_stable(&self) -> bool {
        self.references.iter().all(|reference| reference.status.stable)
    }

    /// The keys of the failures that have not cleared, though no finding shows them.
    pub fn hidden_failures(&self) -> Vec<&String> {
        let keys = self.members().flat_map(|member| &member.assessment.lasting_failures);
        keys.collect()
    }

    /// The keys of the failures that controllers are trying to get past. Their timers go on, but one that is older than
    /// the run counts if it comes back, because that try was of the change.
    pub fn retried_failures(&self) -> impl Iterator<Item = &String> {
        self.members().flat_map(|member| &member.assessment.retried_failures)
    }

    /// Adds what the references were judged without.
    pub fn add_notes(&self, explanation: Explanation) -> Explanation {
        let views = self
            .references
            .iter()
            .filter_map(|reference| reference.observation.view());
        let omissions = views.flat_map(|view| view.omissions.iter());
        omissions.fold(explanation, |explanation, omission| {
            explanation.and(omission.to_string())
        })
    }

    fn members(&self) -> impl Iterator<Item = &Member> {
        self.references.iter().flat_map(ReferenceStatus::members)
    }
}
