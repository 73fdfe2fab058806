//! The second half of a reconcile. The trackers are up to date, so the run is summed up, decided and put into words.

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::Time,
    jiff::{SignedDuration, Timestamp, Unit},
};

use super::{
    aggregate::AggregateStatus,
    command::{CommandState, UserChange},
    deadlines::{Deadlines, Overdue, Overtime},
    decision::{Decider, Decision, Needs},
    membership::ReleasePlan,
    messages::{Awaited, Explained, Messages},
    observation::{Observations, Trust},
    pacing::RoundOutcome,
    phase::Phase,
    plan::Plan,
    release::{Conclusion, ReleaseMessages, Surveyor, Table},
    situation::{ReferenceStatus, Situation},
    stable_for::StableWindow,
    summary::Summary,
    unavailable::Unavailable,
};
use crate::{
    api::{IfUnchanged, Reason},
    time::after,
};

pub struct Round<'a> {
    pub plan: &'a Plan,
    pub observations: &'a Observations<'a>,
    pub trust: Trust,
    pub deadlines: Deadlines,
    pub change: UserChange,
    pub was_armed: bool,
    pub now: Timestamp,
    /// This is earlier than `now` if the round was put off.
    pub stable_since: Timestamp,
    pub phase: &'a mut Phase,
    pub command: Option<&'a mut CommandState>,
    pub overdue: &'a mut Overdue,
    pub overtime: &'a mut Overtime,
    pub summary: &'a mut Summary,
    pub table: Option<&'a mut Table>,
}

#[derive(Default)]
pub struct RoundResult {
    pub step: Step,
    pub outcome: RoundOutcome,
    pub has_new_table: bool,
}

#[derive(Default)]
pub enum Step {
    /// A request is under way, so the status stays as it is.
    #[default]
    Undecided,
    Wait(Explained),
    End(Explained),
}

impl<'a> Round<'a> {
    /// `diverted` is the verdict that the trackers have found, if any. In a release, `culprit` labels its member.
    pub fn play(self, diverted: Option<(Reason, String)>, culprit: &str) -> RoundResult {
        if let Some(cause @ Unavailable::Invalid(_)) = self.observations.unavailable() {
            let verdict = Explained {
                reason: Reason::InvalidSpec,
                message: cause.to_string(),
            };
            return RoundResult {
                step: Step::End(verdict),
                ..RoundResult::default()
            };
        }
        match &self.plan.release {
            Some(release) => self.play_release(release, diverted, culprit),
            None => self.play_rollout(diverted),
        }
    }

    fn play_rollout(mut self, diverted: Option<(Reason, String)>) -> RoundResult {
        let started = self.phase.start().is_some();
        let mut references = Vec::new();
        let mut groups = Vec::new();
        for (index, (planned, observation)) in self.observations.0.iter().enumerate() {
            // Until the baseline is taken, only the targets are in the way.
            if planned.is_target() || self.phase.arming().is_some() {
                let group = self.phase.group(index);
                let status = AggregateStatus::of(self.plan, planned, observation, group, started);
                references.push(ReferenceStatus {
                    planned,
                    observation,
                    status,
                });
                groups.push(group);
            }
        }
        let targets = references
            .iter()
            .zip(groups)
            .filter(|(reference, _)| reference.planned.is_target());
        let Some((target, group)) = targets.min_by_key(|(target, _)| target.status.stable) else {
            return RoundResult::default();
        };
        let awaited = Awaited::of(self.phase, target, group);
        let situation = Situation::new(&references);
        if !self.observations.is_disconnected() {
            self.summary.describe(target, &situation);
        }
        if let Some(command) = &mut self.command
            && self.phase.arming().is_some()
            && (self.change == UserChange::Pending || (self.change == UserChange::UnderWay && !self.was_armed))
        {
            command.note_older_failures(&situation.findings);
        }

        let (decision, needs) = self.decide(&situation, diverted, started);
        let grace_ends_at = self.note_grace_period(&decision, &situation);
        let messages = Messages {
            grace_ends_at,
            plan: self.plan,
            awaited,
            target,
            situation: &situation,
            timeout: self.timeout_to_name(),
            change: self.change,
        };
        RoundResult {
            step: Step::of(&decision, messages.explain(&decision)),
            outcome: outcome(self.plan, &situation, needs),
            has_new_table: false,
        }
    }

    fn play_release(mut self, release: &ReleasePlan, diverted: Option<(Reason, String)>, culprit: &str) -> RoundResult {
        if let Some(command) = &mut self.command {
            command.changed_nothing |= !command.is_running() && self.phase.start().is_none();
        }
        let surveyor = Surveyor {
            plan: self.plan,
            release,
            observations: self.observations,
            phase: self.phase,
            command: self.command.as_deref(),
            now: self.now,
        };
        let survey = surveyor.survey();
        let situation = Situation::new(&survey.references);

        // If no change is fine, the start timeout ends only the wait for one. The members are then judged as they are.
        let accepts_no_change = self.plan.if_unchanged == IfUnchanged::Succeed && !self.plan.has_expect;
        let has_waited = self.deadlines.start.is_some_and(|deadline| deadline <= self.now)
            && !self.command.as_deref().is_some_and(CommandState::is_running);
        let is_judging = self.phase.start().is_some() || (accepts_no_change && has_waited && survey.has_members);
        if is_judging || (accepts_no_change && self.observations.unavailable().is_some()) {
            self.deadlines.start = None;
        }

        let has_come_to_nothing = self.phase.start().is_some()
            && !survey.has_members
            && self.command.as_deref().is_some_and(CommandState::has_succeeded)
            && self.observations.unavailable().is_none();
        let undone = || {
            (
                Reason::RolledBack,
                "All that the release added has been removed again".into(),
            )
        };
        let diverted = diverted.or_else(|| has_come_to_nothing.then(undone));

        let (decision, mut needs) = self.decide(&situation, diverted, is_judging);
        needs.wake_at = needs.wake_at.into_iter().chain(survey.wake_at).min();
        let grace_ends_at = self.note_grace_period(&decision, &situation);
        let messages = ReleaseMessages {
            grace_ends_at,
            plan: self.plan,
            release,
            survey: &survey,
            situation: &situation,
            phase: self.phase,
            is_judging,
            timeout: self.timeout_to_name(),
            change: self.change,
        };
        let step = Step::of(&decision, messages.explain(&decision));
        let conclusion = match &step {
            Step::End(verdict) => Some(Conclusion {
                reason: verdict.reason,
                at: self.now,
                culprit: messages.culprit(&decision, culprit),
            }),
            Step::Undecided | Step::Wait(_) => None,
        };
        // While a stream is down, its members are shown as they were last seen. A culprit is shown in any case.
        let has_culprit = conclusion.as_ref().is_some_and(|end| end.culprit.is_some());
        let mut has_new_table = false;
        if let Some(table) = self.table
            && self.phase.tracking().is_some()
            && (has_culprit || !self.observations.is_disconnected())
        {
            has_new_table = table.update(&survey, self.plan, self.phase, conclusion.as_ref());
            self.summary.progress = Some(table.progress());
            self.summary.list_blockers(&situation);
        }
        RoundResult {
            step,
            outcome: outcome(self.plan, &situation, needs),
            has_new_table,
        }
    }

    fn decide<'s>(
        &mut self,
        situation: &'s Situation<'s>,
        diverted: Option<(Reason, String)>,
        started: bool,
    ) -> (Decision<'s>, Needs)
    where
        'a: 's,
    {
        if let Some((reason, cause)) = diverted {
            return (Decision::Diverted(reason, cause), Needs::default());
        }
        let earliest = self.deadlines.earliest();
        *self.overdue = match *self.overdue {
            Overdue::ReportedAt(at) if earliest.is_some_and(|deadline| deadline <= at) => *self.overdue,
            _ => Overdue::No,
        };
        let mut decider = Decider {
            plan: self.plan,
            observations: self.observations,
            situation,
            trust: self.trust,
            change: self.change,
            command: self.command.as_deref(),
            deadlines: self.deadlines,
            started,
            now: self.now,
            stable_since: self.stable_since,
            timers: self.phase.timers_mut(),
            overdue: self.overdue,
            overtime: self.overtime,
            needs: Needs::default(),
        };
        (decider.decide(), decider.needs)
    }

    /// Returns when the first grace period that is running ends, and keeps that for a display.
    fn note_grace_period(&mut self, decision: &Decision<'_>, situation: &Situation<'_>) -> Option<Timestamp> {
        let ends_at = match (decision, self.phase.tracking()) {
            (Decision::Undecided, _) => return None,
            (Decision::Waiting, Some(tracking)) => {
                let since = tracking.timers.failures.oldest(&situation.findings);
                since.map(|since| after(since, self.plan.grace_period))
            }
            _ => None,
        };
        // A status stores whole seconds.
        let ends_at = ends_at.and_then(|at| at.round(Unit::Second).ok());
        self.summary.display.grace_ends_at = ends_at.map(Time);
        ends_at
    }

    fn timeout_to_name(&self) -> SignedDuration {
        let start_is_late = self.deadlines.start.is_some_and(|deadline| deadline <= self.now);
        let timeout = if start_is_late {
            self.plan.start_timeout
        } else {
            self.plan.timeout
        };
        timeout.unwrap_or_default()
    }
}

fn outcome(plan: &Plan, situation: &Situation<'_>, needs: Needs) -> RoundOutcome {
    RoundOutcome {
        needs,
        shortest_window: StableWindow::shortest(plan, situation),
        lacks_objects: situation.findings.iter().any(|finding| finding.is_of_missing_object),
    }
}

impl Step {
    fn of(decision: &Decision<'_>, explained: Option<Explained>) -> Self {
        match explained {
            None => Self::Undecided,
            Some(verdict) if decision.ends_run() => Self::End(verdict),
            Some(waiting) => Self::Wait(waiting),
        }
    }
}
