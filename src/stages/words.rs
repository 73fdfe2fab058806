//! The messages, written for someone reading a CI log: what is awaited, how far it is, what blocks it, what to try.

use k8s_openapi::jiff::Timestamp;

use super::{Plan, Sighting, standing::Standing, time};
use crate::{
    api::{Baseline, IfUnchanged, Reason, RolloutWatchStatus},
    rules::{Finding, Severity, Starts},
    stages::View,
};

pub struct Words<'a> {
    pub plan: &'a Plan,
    pub status: &'a RolloutWatchStatus,
    pub sightings: &'a [Sighting],
    pub standings: &'a [Standing],
    /// Worst first.
    pub findings: &'a [Finding],
}

impl Words<'_> {
    fn label(&self) -> &str {
        self.standings.first().map_or(&self.status.target, |target| &target.label)
    }

    fn target(&self) -> Option<&View> {
        self.sightings.first()?.view.as_ref()
    }

    fn target_is_missing(&self) -> bool {
        self.standings.first().is_some_and(|target| target.missing)
    }

    fn notes(&self) -> String {
        let mut notes: Vec<&str> =
            self.sightings.iter().filter_map(|it| Some(it.view.as_ref()?.note.as_str())).collect();
        notes.dedup();
        notes.concat()
    }

    /// The first reference that is not stable, and the worst thing in its way.
    fn obstacle(&self) -> String {
        let unstable = self.standings.iter().enumerate().find(|(_, standing)| !standing.stable);
        let Some((index, standing)) = unstable else { return format!("{}: {}", self.label(), self.summary()) };
        let required = if index > 0 { ", which is required" } else { "" };
        let mut text = format!("{}{required}: {}", standing.label, standing.summary);
        let mut worst = standing.findings.iter().rev().max_by_key(|finding| finding.severity);
        if self.findings.first().is_some_and(|it| it.severity >= Severity::Failing) {
            worst = self.findings.first();
        }
        if let Some(worst) = worst.filter(|_| !standing.missing) {
            text += &worst.cite(self.label(), &text);
            if self.findings.len() > 1 && worst.severity > Severity::Routine {
                text += &format!(" (and {} more)", self.findings.len() - 1);
            }
            text += &advice(worst);
        }
        text
    }

    fn summary(&self) -> &str {
        self.standings.first().map_or("", |target| &target.summary)
    }

    pub fn waiting(&self) -> (Reason, String) {
        let (armed, started) = (self.status.armed_at.is_some(), self.status.started_at.is_some());
        let (reason, message) = if started {
            (Reason::Progressing, format!("Waiting for {}", self.obstacle()))
        } else if armed {
            (Reason::Armed, format!("{}: waiting for {}", self.label(), self.awaited()))
        } else {
            (Reason::WaitingForStable, format!("Waiting for a stable baseline of {}", self.unstable_baseline()))
        };
        // An absent target is no hold-up if its creation is the change that is awaited.
        let awaits_creation = armed && !started && self.plan.baseline == Baseline::Immediate;
        (
            if self.target_is_missing() && !awaits_creation { Reason::TargetNotFound } else { reason },
            message + &self.notes(),
        )
    }

    fn unstable_baseline(&self) -> String {
        let case = if self.target_is_missing() { "if the change creates it" } else { "if the change is the fix" };
        let expected = self.mismatch().map_or_else(String::new, |mismatch| format!("; {mismatch}"));
        format!("{}{expected}; {case}, use {}", self.obstacle(), self.plan.setting("baseline", "Immediate"))
    }

    fn mismatch(&self) -> Option<String> {
        let member = self.target()?.members.iter().find(|member| member.mismatch.is_some())?;
        let whose = if self.plan.target().name.is_some() { String::new() } else { format!("{}: ", member.name) };
        Some(whose + member.mismatch.as_ref()?)
    }

    /// What would be a start, and what has happened that is none.
    fn awaited(&self) -> String {
        if self.target_is_missing() {
            return format!("it to be created: {}", self.summary());
        }
        if let Some(mismatch) = self.mismatch() {
            return format!("the expected rollout: {mismatch}");
        }
        let awaits = self.target().map_or("it to change", |view| view.rule.awaits);
        let false_start = self.false_start().unwrap_or_default();
        match self.plan.target().name {
            Some(_) => format!("{awaits}{false_start}"),
            None => format!("a member to begin a rollout, to join or to leave{false_start}"),
        }
    }

    fn false_start(&self) -> Option<String> {
        let known = |name: &str| self.status.run.members.iter().find(|it| it.reference == 0 && it.name == name);
        let on_any_change = self.target()?.rule.starts == Starts::OnAnyChange;
        let change = self.target()?.members.iter().find_map(|member| {
            let known = known(&member.name)?;
            let who = if self.plan.target().name.is_some() { "it" } else { &member.name };
            match known.size.zip(member.assessment.progress) {
                Some((was, is)) if was != is.desired => Some(format!("{who} was scaled {was} to {}", is.desired)),
                _ if member.terminating => Some(format!("{who} is being deleted")),
                _ if known.generation != member.generation && !on_any_change => Some(format!("{who} was edited")),
                _ if self.status.run.stable_at_baseline && !member.assessment.is_stable() => {
                    Some(format!("{who} became unstable ({})", member.assessment.summary))
                }
                _ => None,
            }
        })?;
        Some(format!(
            "; {change}, which is no rollout; to wait for that, use {}",
            self.plan.setting("baseline", "None")
        ))
    }

    pub fn settling(&self, cause: &str) -> (Reason, String) {
        (Reason::Settling, format!("{} is stable ({}); {cause}{}", self.label(), self.summary(), self.notes()))
    }

    pub fn succeeded(&self) -> (Reason, String) {
        let partitioned = self.target().is_some_and(|view| view.members.iter().any(|it| it.assessment.partitioned));
        let (reason, what) = if self.standings.iter().any(|standing| standing.unverified) {
            (Reason::Unverified, "looks stable, though nothing shows that the status is from after the change")
        } else if self.plan.target().absent {
            return (Reason::RolledOut, format!("{} is gone", self.label()));
        } else if partitioned {
            (Reason::Partitioned, "rolled out as far as its partition allows")
        } else {
            (Reason::RolledOut, "rolled out")
        };
        (reason, format!("{} {what}: {}{}{}", self.label(), self.summary(), self.required(), self.notes()))
    }

    fn required(&self) -> &'static str {
        if self.standings.len() > 1 { "; all that it requires is stable" } else { "" }
    }

    pub fn unchanged(&self) -> (Reason, String) {
        let (label, summary) = (self.label(), self.summary());
        (
            Reason::Unchanged,
            format!("{label} needed no rollout, and is stable: {summary}{}{}", self.required(), self.notes()),
        )
    }

    pub fn turned(&self, reason: Reason, cause: &str) -> String {
        match reason {
            Reason::RolledBack => format!("{cause}; the change is not live"),
            _ => format!("{cause}; this is no longer the rollout that was being followed"),
        }
    }

    pub fn failed(&self, finding: &Finding, after_grace: bool) -> (Reason, String) {
        let reason = finding.failure.as_ref().map_or(Reason::TargetFailed, |trouble| trouble.reason);
        let grace = self.plan.grace_period;
        if reason == Reason::TargetDeleted {
            return (
                reason,
                format!("{} was deleted during its rollout, and did not come back in {grace:#}", self.label()),
            );
        }
        let how =
            if after_grace && grace.is_positive() { format!("kept failing for {grace:#}") } else { "failed".into() };
        let owner = self.standings.iter().position(|it| it.findings.iter().any(|it| it.blocker == finding.blocker));
        let who = match owner.filter(|index| *index > 0).and_then(|index| self.standings.get(index)) {
            Some(required) => format!("{}, which is required,", required.label),
            None => self.label().into(),
        };
        let cause = finding.cite(self.label(), "");
        (reason, format!("{who} {how}: {}{}{}", cause.trim_start_matches("; "), advice(finding), self.notes()))
    }

    /// `blind` is why the target is out of sight, if it is.
    pub fn out_of_time(&self, blind: Option<&str>, now: Timestamp) -> (Reason, String) {
        let by_start_timeout = time(&self.status.start_deadline).is_some_and(|deadline| deadline <= now);
        let allowed = if by_start_timeout { self.plan.start_timeout } else { self.plan.timeout }.unwrap_or_default();
        let stable = self.standings.iter().all(|standing| standing.stable);
        let (reason, what, cause) = if self.status.armed_at.is_none() {
            (Reason::NeverStable, "No stable baseline", self.unstable_baseline())
        } else if self.status.started_at.is_none() {
            let advice = match self.plan.if_unchanged {
                IfUnchanged::Succeed if !stable => format!("; not stable either: {}", self.obstacle()),
                IfUnchanged::Fail if stable && !self.plan.expects && self.false_start().is_none() => {
                    format!("; if no change is fine, use {}", self.plan.setting("ifUnchanged", "Succeed"))
                }
                _ => String::new(),
            };
            (
                Reason::NeverStarted,
                "No rollout began",
                format!("{}: waited for {}{advice}", self.label(), self.awaited()),
            )
        } else if stable {
            (Reason::TimedOut, "Not done", format!("{} is stable, but has not been so for long enough", self.label()))
        } else {
            (Reason::TimedOut, "Not done", self.obstacle())
        };
        (reason, format!("{what} in {allowed:#}. {}{}", blind.unwrap_or(&cause), self.notes()))
    }
}

fn advice(finding: &Finding) -> String {
    if finding.advice.is_empty() { String::new() } else { format!("; {}", finding.advice) }
}
