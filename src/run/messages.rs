//! The messages, written for someone who reads a CI log: what is awaited, how far it is, what blocks it, what to try.

use std::cmp::Reverse;

use k8s_openapi::jiff::SignedDuration;

use super::{
    command::UserChange,
    decision::Decision,
    group::Group,
    observation::View,
    phase::Phase,
    plan::{HintStyle, Plan},
    situation::{ReferenceStatus, Situation},
    stable_for::WaitCause,
    unavailable::Unavailable,
};
use crate::{
    api::{Baseline, IfUnchanged, Reason},
    rules::{Finding, Member, Severity, Starts},
};

const MAX_COMPLAINTS: usize = 3;

pub struct Explained {
    pub reason: Reason,
    pub message: String,
}

/// What a run that is not over waits for.
pub enum Awaited {
    Baseline,
    /// The text describes a change that was seen but is no rollout.
    Start {
        false_start: Option<String>,
    },
    Completion,
}

pub struct Messages<'a> {
    pub plan: &'a Plan,
    pub awaited: Awaited,
    /// The target that messages speak of: the first that is not stable, or else the first.
    pub target: &'a ReferenceStatus<'a>,
    pub situation: &'a Situation<'a>,
    /// The timeout to name if time is up.
    pub timeout: SignedDuration,
    pub change: UserChange,
}

impl Messages<'_> {
    /// Returns `None` if the status stays as it is.
    pub fn explain(&self, decision: &Decision<'_>) -> Option<Explained> {
        Some(match decision {
            Decision::Undecided => return None,
            Decision::Waiting => self.waiting(),
            Decision::Unavailable(cause) => unavailable(cause),
            Decision::Overdue(cause) => overdue(cause),
            Decision::Settling(cause) => self.settling(cause),
            Decision::Succeeded => self.succeeded(),
            Decision::Unchanged => self.unchanged(),
            Decision::Failed(finding, grace_period) => self.failed(finding, *grace_period),
            Decision::Diverted(reason, cause) => Explained {
                reason: *reason,
                message: with_complaints(
                    format!("{cause}; {}", consequence(*reason)),
                    "",
                    self.situation.references,
                ),
            },
            Decision::CommandFailed(cause) => self.with_notes(Reason::CommandFailed, cause.clone()),
            Decision::OutOfTime(cause) => self.out_of_time(cause.map(|cause| unavailable(cause).message).as_deref()),
        })
    }

    fn waiting(&self) -> Explained {
        let (reason, message) = match self.awaited {
            Awaited::Baseline => (
                Reason::WaitingForStable,
                format!("Waiting for a stable baseline of {}", self.unstable_baseline()),
            ),
            Awaited::Start { .. } => (
                Reason::Armed,
                format!("{}: waiting for {}", self.label(), self.awaited_start()),
            ),
            Awaited::Completion => (Reason::Progressing, format!("Waiting for {}", self.obstacle())),
        };
        // A missing target holds nothing up if its creation is the change that is awaited.
        let awaits_creation = reason == Reason::Armed && self.plan.baseline == Baseline::Immediate;
        let reason = if self.target.status.missing && !awaits_creation {
            Reason::TargetNotFound
        } else {
            reason
        };
        self.with_notes(reason, message)
    }

    fn settling(&self, cause: &WaitCause) -> Explained {
        self.with_notes(
            Reason::Settling,
            format!("{} is stable ({}); {cause}", self.label(), self.summary()),
        )
    }

    fn succeeded(&self) -> Explained {
        let targets = self
            .situation
            .references
            .iter()
            .filter(|reference| reference.planned.is_target());
        let mut members = targets
            .filter_map(|target| target.observation.view())
            .flat_map(View::members);
        let (reason, what) = if self
            .situation
            .references
            .iter()
            .any(|reference| reference.status.unverified)
        {
            (
                Reason::Unverified,
                "looks stable, though nothing shows that the status is from after the change",
            )
        } else if self.target.planned.reference.absent {
            return Explained {
                reason: Reason::RolledOut,
                message: format!("{} is gone", self.label()),
            };
        } else if members.any(|member| member.assessment.partitioned) {
            (Reason::Partitioned, "rolled out as far as its partition allows")
        } else {
            (Reason::RolledOut, "rolled out")
        };
        self.with_notes(
            reason,
            format!(
                "{} {what}: {}{}{}",
                self.label(),
                self.summary(),
                self.target.status.caveat,
                self.required()
            ),
        )
    }

    fn unchanged(&self) -> Explained {
        let message = format!(
            "{} needed no rollout, and is stable: {}{}",
            self.label(),
            self.summary(),
            self.required()
        );
        self.with_notes(Reason::Unchanged, message)
    }

    /// `grace_period` is how long the failure was given, if it was given any time.
    fn failed(&self, finding: &Finding, grace_period: Option<SignedDuration>) -> Explained {
        let reason = finding
            .failure
            .as_ref()
            .map_or(Reason::TargetFailed, |failure| failure.reason);
        let has_finding = |reference: &&ReferenceStatus<'_>| {
            reference
                .status
                .findings
                .iter()
                .any(|own| own.blocker == finding.blocker)
        };
        let owner = self
            .situation
            .references
            .iter()
            .find(has_finding)
            .unwrap_or(self.target);
        let label = &owner.status.label;
        let grace_period = grace_period.unwrap_or_default();
        if reason == Reason::TargetDeleted {
            let message = format!("{label} was deleted during its rollout, and did not come back in {grace_period:#}");
            return Explained { reason, message };
        }
        let (role, subject) = if owner.planned.is_target() {
            ("", label.as_str())
        } else {
            (", which is required,", self.label())
        };
        let how = if grace_period.is_positive() {
            format!("kept failing for {grace_period:#}")
        } else {
            "failed".into()
        };
        let cause = finding.cite(subject, "");
        let message = format!(
            "{label}{role} {how}: {}{}",
            cause.trim_start_matches("; "),
            advice(finding)
        );
        self.with_notes(reason, with_complaints(message, label, self.situation.references))
    }

    /// `unavailable` says why the run could not be judged, if it could not.
    fn out_of_time(&self, unavailable: Option<&str>) -> Explained {
        let unfinished = unfinished_change(self.plan);
        let (reason, what, cause) = match &self.awaited {
            Awaited::Baseline => (Reason::NeverStable, "No stable baseline", self.unstable_baseline()),
            Awaited::Start { .. } if self.change.is_unfinished() && self.situation.all_stable() => (
                Reason::NeverStarted,
                "No rollout began",
                format!("{}: waited for {}; {unfinished}", self.label(), self.awaited_start()),
            ),
            Awaited::Completion if self.change.is_unfinished() && self.situation.all_stable() => (
                Reason::TimedOut,
                "Not done",
                format!("{} is stable, but {unfinished}", self.label()),
            ),
            Awaited::Start { false_start } => {
                let advice = match self.plan.if_unchanged {
                    IfUnchanged::Succeed if !self.situation.all_stable() => {
                        format!("; not stable either: {}", self.obstacle())
                    }
                    IfUnchanged::Fail
                        if self.situation.all_stable() && !self.plan.has_expect && false_start.is_none() =>
                    {
                        format!(
                            "; if no change is fine, use {}",
                            self.plan.setting("ifUnchanged", "Succeed")
                        )
                    }
                    _ => String::new(),
                };
                let cause = format!("{}: waited for {}{advice}", self.label(), self.awaited_start());
                (Reason::NeverStarted, "No rollout began", cause)
            }
            Awaited::Completion if self.situation.all_stable() => (
                Reason::TimedOut,
                "Not done",
                format!("{} is stable, but has not been so for long enough", self.label()),
            ),
            Awaited::Completion => (Reason::TimedOut, "Not done", self.obstacle()),
        };
        let message = format!("{what} in {:#}. {}", self.timeout, unavailable.unwrap_or(&cause));
        self.with_notes(
            reason,
            with_complaints(message, self.label(), self.situation.references),
        )
    }

    fn label(&self) -> &str {
        &self.target.status.label
    }

    fn summary(&self) -> &str {
        &self.target.status.summary
    }

    fn required(&self) -> &'static str {
        let requires = self
            .situation
            .references
            .iter()
            .any(|reference| !reference.planned.is_target());
        if requires {
            "; all that it requires is stable"
        } else {
            ""
        }
    }

    fn with_notes(&self, reason: Reason, message: String) -> Explained {
        Explained {
            reason,
            message: message + &self.situation.notes(),
        }
    }

    /// Names the first reference that is not stable, and the worst thing in its way.
    fn obstacle(&self) -> String {
        let Some(ReferenceStatus { planned, status, .. }) = self
            .situation
            .references
            .iter()
            .find(|reference| !reference.status.stable)
        else {
            return format!("{}: {}", self.label(), self.summary());
        };
        let role = if planned.is_target() { "" } else { ", which is required" };
        let mut text = format!("{}{role}: {}", status.label, status.summary);
        // A failure anywhere matters more than what merely blocks this reference.
        let failure = self
            .situation
            .findings
            .first()
            .copied()
            .filter(|finding| finding.severity >= Severity::Failing);
        let own_worst = status
            .findings
            .iter()
            .rev()
            .max_by_key(|finding| finding.severity)
            .map(AsRef::as_ref);
        if let Some(worst) = failure.or(own_worst)
            && !status.missing
        {
            text += &worst.cite(self.label(), &text);
            let omitted: usize = self
                .situation
                .references
                .iter()
                .map(|reference| reference.status.omitted)
                .sum();
            let more = self.situation.findings.len() + omitted - 1;
            if more > 0 && worst.severity > Severity::Routine {
                text += &format!(" (and {more} more)");
            }
            text += &advice(worst);
        }
        text
    }

    fn unstable_baseline(&self) -> String {
        let case = if self.target.status.missing {
            "if the change creates it"
        } else {
            "if the change is the fix"
        };
        let expected = self
            .mismatch()
            .map_or_else(String::new, |mismatch| format!("; {mismatch}"));
        format!(
            "{}{expected}; {case}, use {}",
            self.obstacle(),
            self.plan.setting("baseline", "Immediate")
        )
    }

    fn mismatch(&self) -> Option<String> {
        let mut members = self.target.observation.view()?.members();
        let (name, mismatch) = members.find_map(|member| Some((&member.name, member.mismatch.as_ref()?)))?;
        Some(if self.target.planned.reference.name.is_some() {
            mismatch.clone()
        } else {
            format!("{name}: {mismatch}")
        })
    }

    /// Says what would be a start, and what has happened that is none.
    fn awaited_start(&self) -> String {
        if self.target.status.missing {
            return format!("it to be created: {}", self.summary());
        }
        if let Some(mismatch) = self.mismatch() {
            return format!("the expected rollout: {mismatch}");
        }
        let view = self.target.observation.view();
        let has_ended = view.is_some_and(|view| view.members().all(|member| member.assessment.ended));
        let start = match self.target.planned.reference.name {
            Some(_) if has_ended => "it to be created again, because it has ended and an edit runs nothing".into(),
            Some(_) => view.map_or("it to change".into(), |view| view.rule.awaited_start()),
            None => "a member to begin a rollout, to join or to leave".into(),
        };
        match &self.awaited {
            Awaited::Start {
                false_start: Some(change),
            } => {
                format!(
                    "{start}; {change}, which is no rollout; to wait for that, use {}",
                    self.plan.setting("baseline", "None")
                )
            }
            _ => start.into(),
        }
    }
}

impl Awaited {
    /// `group` holds the trackers of `target`.
    pub fn of(phase: &Phase, target: &ReferenceStatus<'_>, group: Option<&Group>) -> Self {
        match phase {
            Phase::Syncing | Phase::AwaitingBaseline => Self::Baseline,
            Phase::Armed(tracking) => Self::Start {
                false_start: group.and_then(|group| false_start(target, group, tracking.arming.was_stable)),
            },
            Phase::Started(..) | Phase::Done { .. } => Self::Completion,
        }
    }
}

pub fn unavailable(cause: &Unavailable) -> Explained {
    let retrying = if cause.is_transient() && !cause.is_syncing() {
        "; trying again"
    } else {
        ""
    };
    Explained {
        reason: cause.reason(),
        message: format!("{cause}{retrying}"),
    }
}

pub fn overdue(cause: &Unavailable) -> Explained {
    let Explained { reason, message } = unavailable(cause);
    Explained {
        reason,
        message: format!("{message}; time is up, but the target is judged first if it comes back soon"),
    }
}

/// What it means that a rollout was undone or overtaken.
pub fn consequence(reason: Reason) -> &'static str {
    match reason {
        Reason::RolledBack => "the change is not live",
        _ => "this is no longer the rollout that was being followed",
    }
}

pub fn unfinished_change(plan: &Plan) -> &'static str {
    match plan.hint_style {
        HintStyle::Flags => "the command has not finished",
        HintStyle::Fields => "change_made() has not been called",
    }
}

/// Adds the errors that members report to the message of a bad end about `subject`, unless it quotes them already.
fn with_complaints(mut message: String, subject: &str, references: &[ReferenceStatus<'_>]) -> String {
    let views = references.iter().filter_map(|reference| reference.observation.view());
    let mut complaints = Vec::new();
    for member in views.flat_map(View::members) {
        let assessment = &member.assessment;
        for complaint in &assessment.complaints {
            if !message.contains(&complaint.blocker.message) {
                complaints.push((complaint, assessment.is_stable()));
            }
        }
    }
    complaints.sort_by_key(|(complaint, is_stable)| (Reverse(complaint.severity), *is_stable));
    for (complaint, _) in complaints.iter().take(MAX_COMPLAINTS) {
        message += &complaint.cite(subject, "");
        message += &advice(complaint);
    }
    if complaints.len() > MAX_COMPLAINTS {
        message += &format!(" (and {} more)", complaints.len() - MAX_COMPLAINTS);
    }
    message
}

fn false_start(target: &ReferenceStatus<'_>, group: &Group, was_stable: bool) -> Option<String> {
    let view = target.observation.view()?;
    let describe = |member: &Member| {
        let baseline = group.trackers.get(&member.name)?.baseline()?;
        if group.had_ended(member) {
            return None;
        }
        let who = if target.planned.reference.name.is_some() {
            "it"
        } else {
            &member.name
        };
        match baseline.size.zip(member.assessment.progress) {
            Some((was, is)) if was != is.desired => Some(format!("{who} was scaled {was} to {}", is.desired)),
            _ if member.terminating => Some(format!("{who} is being deleted")),
            _ if baseline.generation != member.generation && view.rule.built_in.starts != Starts::OnAnyChange => {
                Some(format!("{who} was edited"))
            }
            _ if was_stable && !member.assessment.is_stable() => {
                Some(format!("{who} became unstable ({})", member.assessment.summary))
            }
            _ => None,
        }
    };
    view.members().find_map(describe)
}

fn advice(finding: &Finding) -> String {
    if finding.advice.is_empty() {
        String::new()
    } else {
        format!("; {}", finding.advice)
    }
}
