//! Describes how a run's references are doing, whatever the run makes of that.

use std::cmp::Reverse;

use super::common::CHECK_THE_NAME;
use crate::{
    rules::{Explanation, Finding, Obstacle, Severity, kubectl, kubectl_type},
    run::{
        observation::View,
        situation::{ReferenceStatus, Situation},
    },
    text,
};

const MAX_COMPLAINTS: usize = 3;

pub struct StateWords<'a> {
    /// This is the first target that is not stable, or else the first.
    pub target: &'a ReferenceStatus<'a>,
    pub situation: &'a Situation<'a>,
}

impl<'a> StateWords<'a> {
    /// Describes the first reference that is not stable, and the worst thing in the way.
    pub fn obstacle(&self) -> Explanation {
        let unstable = self.unstable();
        let status = &unstable.status;
        let (reference, explanation) = match self.worst() {
            _ if status.missing => (unstable, missing(unstable)),
            None => (unstable, Explanation::of_state(&status.label, &status.summary, None)),
            Some(finding) => {
                let (reference, owner) = self.owner_of(finding);
                let status = &reference.status;
                let worst = obstacle(reference, &owner, finding);
                let explanation = Explanation::of_state(&status.label, &status.summary, Some(worst));
                (reference, explanation.and(self.count_others(finding, &owner)))
            }
        };
        explanation.and(self.requirement(reference))
    }

    /// Returns `None` unless something is in the way that is worth attention. `cause` words the first sentence.
    pub fn problem(&self, cause: fn(Obstacle<'_>) -> String) -> Option<Explanation> {
        let finding = self.worst().filter(|_| !self.unstable().status.missing)?;
        let (reference, owner) = self.owner_of(finding);
        let worst = obstacle(reference, &owner, finding);
        finding
            .is_problem()
            .then(|| worst.explain(cause(worst)).and(self.requirement(reference)))
    }

    pub fn failure(&self, finding: &Finding) -> Explanation {
        let (reference, owner) = self.owner_of(finding);
        let failure = obstacle(reference, &owner, finding);
        let explanation = failure.explain(failure.cause());
        explanation
            .and_summary(&reference.status.summary)
            .and(self.requirement(reference))
    }

    /// Returns the reference that has the finding, and the label of the member that it holds up.
    pub fn owner_of(&self, finding: &Finding) -> (&'a ReferenceStatus<'a>, String) {
        let is_same = |own: &Finding| own.blocker == finding.blocker;
        let mut references = self.situation.references.iter();
        let reference = references
            .find(|reference| reference.status.findings.iter().any(|own| is_same(own)))
            .unwrap_or(self.target);
        let label = match reference.observation.view() {
            Some(view) if reference.planned.reference.name.is_none() => {
                match view
                    .members()
                    .find(|member| member.assessment.findings.iter().any(is_same))
                {
                    Some(member) => format!("{}/{}", view.kind, member.name),
                    None if finding.blocker.kind == view.kind => finding.label(),
                    None => reference.status.label.clone(),
                }
            }
            _ => reference.status.label.clone(),
        };
        (reference, label)
    }

    /// Adds the errors that members report, even stable ones, to the message of a bad end.
    pub fn add_complaints(&self, mut explanation: Explanation) -> Explanation {
        let references = self.situation.references.iter();
        let views = references.filter_map(|reference| reference.observation.view());
        let mut complaints = Vec::new();
        for member in views.flat_map(View::members) {
            let assessment = &member.assessment;
            let new = assessment.complaints.iter();
            let new = new.filter(|complaint| !explanation.quotes(complaint));
            complaints.extend(new.map(|complaint| (complaint, assessment.is_stable())));
        }
        complaints.sort_by_key(|(complaint, is_stable)| (Reverse(complaint.severity), *is_stable));
        for (complaint, _) in complaints.iter().take(MAX_COMPLAINTS) {
            explanation = explanation.and_mention(complaint, "");
        }
        match complaints.len().saturating_sub(MAX_COMPLAINTS) {
            0 => explanation,
            1 => explanation.and("1 more error is reported"),
            more => explanation.and(format!("{more} more errors are reported")),
        }
    }

    /// Ends the message with a command that shows the reference which is in the way, or else the target.
    pub fn look(&self, explanation: Explanation) -> Explanation {
        let reference = self.unstable();
        let Some(view) = reference.observation.view() else {
            return explanation;
        };
        let kind = kubectl_type(&view.kind, reference.planned.reference.group());
        match &reference.planned.reference.name {
            Some(name) if !reference.status.missing => {
                let command = kubectl("describe", &view.namespace, &[&format!("{kind}/{name}")]);
                explanation.or_running("see more", command)
            }
            _ => explanation.or_running("see what there is", kubectl("get", &view.namespace, &[&kind])),
        }
    }

    fn unstable(&self) -> &'a ReferenceStatus<'a> {
        let mut references = self.situation.references.iter();
        references
            .find(|reference| !reference.status.stable)
            .unwrap_or(self.target)
    }

    /// A failure anywhere matters more than what merely blocks the first reference that is not stable.
    fn worst(&self) -> Option<&'a Finding> {
        let status = &self.unstable().status;
        if status.stable {
            return None;
        }
        let worst_of_all = self.situation.findings.first().copied();
        let own_worst = status.findings.iter().rev().max_by_key(|finding| finding.severity);
        worst_of_all
            .filter(|finding| finding.severity >= Severity::Failing)
            .or(own_worst.map(AsRef::as_ref))
    }

    /// Counts the other objects that are in the way of `owner`.
    fn count_others(&self, worst: &Finding, owner: &str) -> String {
        let named = [worst.origin().label(), owner.into()];
        let findings = self.situation.findings.iter();
        let listed = findings.filter(|finding| !named.contains(&finding.label())).count();
        let references = self.situation.references.iter();
        let omitted: usize = references.map(|reference| reference.status.omitted).sum();
        match listed + omitted {
            _ if worst.severity == Severity::Routine => String::new(),
            0 => String::new(),
            1 => "1 more object is in the way".into(),
            more => format!("{more} more objects are in the way"),
        }
    }

    fn requirement(&self, reference: &ReferenceStatus<'_>) -> String {
        if reference.planned.is_target() {
            return String::new();
        }
        format!("{} requires {}", self.target.status.label, reference.status.label)
    }
}

fn obstacle<'a>(reference: &ReferenceStatus<'a>, owner: &'a str, finding: &'a Finding) -> Obstacle<'a> {
    let group = reference.planned.reference.group();
    Obstacle { owner, group, finding }
}

/// A name that matches nothing is most often mistyped.
pub fn missing(reference: &ReferenceStatus<'_>) -> Explanation {
    let (label, summary) = (&reference.status.label, &reference.status.summary);
    let cause = match summary.strip_prefix("it ") {
        Some(predicate) => format!("{label} {predicate}"),
        None => format!("{label}: {summary}"),
    };
    let was_deleted = reference
        .status
        .findings
        .iter()
        .any(|finding| finding.failure.is_some());
    match (similar_name(reference), &reference.planned.reference.name) {
        _ if was_deleted => Explanation::new(cause),
        (Some(similar), _) => Explanation::new(cause + &text::did_you_mean(Some(similar))),
        (None, Some(_)) => Explanation::new(cause).advising(CHECK_THE_NAME),
        (None, None) => Explanation::new(cause).advising("check the selector and the namespace for a typo"),
    }
}

pub fn similar_name<'a>(reference: &ReferenceStatus<'a>) -> Option<&'a str> {
    reference.observation.view()?.similar_name.as_deref()
}
