//! Puts the decision of a run on one target into words.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    awaited::{self, Awaited},
    common::{Explained, consequence, grace_sentence, lasted, overdue, unavailable, unfinished_change},
    state::{self, StateWords},
};
use crate::{
    api::{Baseline, IfUnchanged, Outcome, Reason},
    rules::{Explanation, Finding},
    run::{
        command::UserChange,
        decision::Decision,
        observation::View,
        plan::Plan,
        situation::{ReferenceStatus, Situation},
    },
};

pub struct Messages<'a> {
    pub plan: &'a Plan,
    pub awaited: Awaited,
    /// The target that messages speak of: the first that is not stable, or else the first.
    pub target: &'a ReferenceStatus<'a>,
    pub situation: &'a Situation<'a>,
    /// The timeout to name if time is up.
    pub timeout: SignedDuration,
    pub change: UserChange,
    pub grace_ends_at: Option<Timestamp>,
}

impl<'a> Messages<'a> {
    /// Returns `None` if the status stays as it is.
    pub fn explain(&self, decision: &Decision<'_>) -> Option<Explained> {
        let (reason, mut explanation) = match decision {
            Decision::Undecided => return None,
            Decision::Unavailable(cause) => return Some(unavailable(cause)),
            Decision::Overdue(cause) => return Some(overdue(cause)),
            Decision::Waiting => self.waiting(),
            Decision::Settling(cause) => {
                let message = format!("{} is stable ({}); {cause}", self.label(), self.summary());
                (Reason::Settling, Explanation::new(message))
            }
            Decision::Succeeded => self.succeeded(),
            Decision::Unchanged => {
                let message = format!("{} needed no rollout, and is stable: {}", self.label(), self.summary());
                (Reason::Unchanged, Explanation::new(message).and(self.required()))
            }
            Decision::Failed(finding, grace_period) => self.failed(finding, grace_period.unwrap_or_default()),
            Decision::Diverted(reason, cause) => (*reason, Explanation::new(cause).and(consequence(*reason))),
            Decision::CommandFailed(cause) => (Reason::CommandFailed, Explanation::new(cause)),
            Decision::OutOfTime(None) => self.out_of_time(),
            Decision::OutOfTime(Some(cause)) => {
                let (reason, missed) = self.missed_deadline();
                (reason, Explanation::new(cause.to_string()).and(missed))
            }
        };
        if matches!(reason.outcome(), Some(Outcome::Failure | Outcome::OutOfTime)) {
            explanation = self.state().add_complaints(explanation);
        }
        Some(Explained::new(reason, self.situation.add_notes(explanation)))
    }

    fn waiting(&self) -> (Reason, Explanation) {
        let is_missing = self.target.status.missing;
        let (reason, explanation) = match &self.awaited {
            Awaited::Baseline => (
                Reason::WaitingForStable,
                self.unstable_baseline("waiting for a stable baseline"),
            ),
            Awaited::Start { false_start } => (Reason::Armed, self.armed(false_start.as_deref())),
            Awaited::Completion => {
                let grace = self.grace_ends_at.map(grace_sentence).unwrap_or_default();
                (Reason::Progressing, self.state().obstacle().and(grace))
            }
        };
        // A missing target holds nothing up if its creation is the change that is awaited.
        let awaits_creation = reason == Reason::Armed && self.plan.baseline == Baseline::Immediate;
        if is_missing && !awaits_creation {
            (Reason::TargetNotFound, self.state().look(explanation))
        } else {
            (reason, explanation)
        }
    }

    fn armed(&self, false_start: Option<&str>) -> Explanation {
        let start = awaited::start_of(self.target);
        match (awaited::mismatch(self.target), false_start) {
            _ if self.target.status.missing && self.plan.baseline == Baseline::Immediate => {
                Explanation::new(format!("{}: waiting for {start}", self.label())).and(self.summary())
            }
            _ if self.target.status.missing => state::missing(self.target).and(format!("waiting for {start}")),
            (Some(mismatch), _) => Explanation::new(mismatch).and("waiting for the expected rollout"),
            (None, Some(change)) => self.no_rollout(change, format!("waiting for {start}")),
            (None, None) => Explanation::new(format!("{}: waiting for {start}", self.label())),
        }
    }

    fn succeeded(&self) -> (Reason, Explanation) {
        let references = || self.situation.references.iter();
        let targets = references().filter(|reference| reference.planned.is_target());
        let mut members = targets
            .filter_map(|target| target.observation.view())
            .flat_map(View::members);
        let (reason, what) = if references().any(|reference| reference.status.unverified) {
            (
                Reason::Unverified,
                "looks stable, though nothing shows that the status is from after the change",
            )
        } else if self.target.planned.reference.absent {
            return (Reason::RolledOut, Explanation::new(format!("{} is gone", self.label())));
        } else if members.any(|member| member.assessment.partitioned) {
            (Reason::Partitioned, "rolled out as far as its partition allows")
        } else {
            (Reason::RolledOut, "rolled out")
        };
        let message = format!(
            "{} {what}: {}{}",
            self.label(),
            self.summary(),
            self.target.status.caveat
        );
        (reason, Explanation::new(message).and(self.required()))
    }

    fn failed(&self, finding: &Finding, grace_period: SignedDuration) -> (Reason, Explanation) {
        let failure = finding.failure.as_ref();
        let reason = failure.map_or(Reason::TargetFailed, |failure| failure.reason);
        if reason == Reason::TargetDeleted {
            let (_, label) = self.state().owner_of(finding);
            let message = format!("{label} was deleted during its rollout, and did not come back in {grace_period:#}");
            return (reason, Explanation::new(message));
        }
        (reason, self.state().failure(finding).and(lasted(grace_period)))
    }

    fn missed_deadline(&self) -> (Reason, String) {
        let (reason, what) = match self.awaited {
            Awaited::Baseline => (Reason::NeverStable, "No stable baseline"),
            Awaited::Start { .. } => (Reason::NeverStarted, "No rollout began"),
            Awaited::Completion => (Reason::TimedOut, "Not done"),
        };
        (reason, format!("{what} in {:#}", self.timeout))
    }

    fn out_of_time(&self) -> (Reason, Explanation) {
        let (reason, missed) = self.missed_deadline();
        let is_stable = self.situation.all_stable();
        let explanation = match &self.awaited {
            Awaited::Baseline => self.state().look(self.unstable_baseline(&missed)),
            Awaited::Start { false_start } => self.never_started(false_start.as_deref(), missed),
            Awaited::Completion if is_stable && self.change.is_unfinished() => {
                let unfinished = unfinished_change(self.plan);
                Explanation::new(format!("{} is stable, but {unfinished}", self.label())).and(missed)
            }
            Awaited::Completion if is_stable => Explanation::new(format!(
                "{} is stable, but has not been so for long enough",
                self.label()
            ))
            .and(missed)
            .advising(format!("set a longer {}", self.plan.setting("timeout", ""))),
            Awaited::Completion => self.state().look(self.state().obstacle().and(missed)),
        };
        (reason, explanation)
    }

    fn never_started(&self, false_start: Option<&str>, missed: String) -> Explanation {
        let state = self.state();
        let waited = format!("waited {:#} for {}", self.timeout, awaited::start_of(self.target));
        let unfinished = if self.change.is_unfinished() {
            unfinished_change(self.plan)
        } else {
            ""
        };
        if self.target.status.missing {
            return state.look(state::missing(self.target).and(waited).and(unfinished));
        }
        if let Some(mismatch) = awaited::mismatch(self.target) {
            // What is wrong with the target may be why the expected change has not come.
            let problem = state.problem(|worst| worst.cause()).unwrap_or_default();
            return Explanation::new(mismatch)
                .and(missed)
                .and(unfinished)
                .followed_by(problem);
        }
        if let Some(change) = false_start {
            return self.no_rollout(change, waited).and(unfinished);
        }
        if let Some(problem) = state.problem(|worst| worst.unchanged_cause()) {
            return problem.and(waited).and(unfinished);
        }
        if !unfinished.is_empty() {
            return Explanation::new(format!("nothing changed in {}, and {unfinished}", self.label())).and(waited);
        }
        if !self.situation.all_stable() && self.plan.if_unchanged == IfUnchanged::Succeed {
            return state.look(state.obstacle().and(format!("nothing changed in {:#}", self.timeout)));
        }
        let explanation = Explanation::new(format!("nothing changed in {}", self.label())).and(waited);
        if self.situation.all_stable() && self.plan.if_unchanged == IfUnchanged::Fail && !self.plan.has_expect {
            let setting = self.plan.setting("ifUnchanged", "Succeed");
            return explanation.advising(format!("if no change is fine, use {setting}"));
        }
        explanation
    }

    fn no_rollout(&self, change: &str, wait: String) -> Explanation {
        let setting = self.plan.setting("baseline", "None");
        Explanation::new(change)
            .and(wait)
            .advising(format!("to follow such a change, use {setting}"))
    }

    fn unstable_baseline(&self, wait: &str) -> Explanation {
        if state::similar_name(self.target).is_some() {
            return state::missing(self.target);
        }
        let case = if self.target.status.missing {
            "if the change creates it"
        } else {
            "if the change is the fix"
        };
        let explanation = self.state().obstacle().and(wait);
        explanation
            .and(awaited::mismatch(self.target).unwrap_or_default())
            .advising(format!("{case}, use {}", self.plan.setting("baseline", "Immediate")))
    }

    fn state(&self) -> StateWords<'a> {
        StateWords {
            target: self.target,
            situation: self.situation,
        }
    }

    fn label(&self) -> &str {
        &self.target.status.label
    }

    fn summary(&self) -> &str {
        &self.target.status.summary
    }

    fn required(&self) -> &'static str {
        let mut references = self.situation.references.iter();
        if references.all(|reference| reference.planned.is_target()) {
            ""
        } else {
            "all that it requires is stable"
        }
    }
}
