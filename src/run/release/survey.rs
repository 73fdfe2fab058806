//! Goes through the members of a release, and works out which of their failures count.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    candidate::Candidate,
    row::{Doubt, Row, RowState, SILENCE},
    scope::STABLE_FOR_WITHOUT_COMMAND,
};
use crate::{
    api::{IfUnverified, MemberOutcome, Reason},
    rules::{FailurePolicy, Finding, NextStep, Severity},
    run::{
        aggregate::{AggregateStatus, Aggregator},
        command::CommandState,
        group::Group,
        member_summary::{MemberSummary, Stability},
        membership::{Membership, Presence, ReleasePlan},
        observation::{Observations, View},
        phase::Phase,
        plan::Plan,
        situation::ReferenceStatus,
    },
    time::after,
    tracker::{ChangeHistory, ChangeState, Ending, Tracker},
};

/// A pod is unready for a while in any rollout, so what merely holds a member up blocks it only once its counts
/// have stood still for this long.
const BLOCKED_AFTER: SignedDuration = SignedDuration::from_secs(15);

#[derive(Default)]
pub struct Survey<'a> {
    pub references: Vec<ReferenceStatus<'a>>,
    /// These are in the order of their references.
    pub rows: Vec<Row<'a>>,
    pub has_members: bool,
    /// At this time a row changes even if no object does.
    pub wake_at: Option<Timestamp>,
}

pub struct Surveyor<'a, 'b> {
    pub plan: &'b Plan,
    pub release: &'b ReleasePlan,
    pub observations: &'a Observations<'a>,
    pub phase: &'b Phase,
    pub command: Option<&'b CommandState>,
    pub now: Timestamp,
}

impl<'a> Surveyor<'a, '_> {
    pub fn survey(&self) -> Survey<'a> {
        let mut survey = Survey::default();
        for (index, (planned, observation)) in self.observations.0.iter().enumerate() {
            let mut status = AggregateStatus {
                counted: Some(Vec::new()),
                ..AggregateStatus::default()
            };
            if let Some((view, membership)) = observation.view().zip(planned.membership.as_deref())
                && self.phase.tracking().is_some()
            {
                self.survey_reference(index, view, membership, &mut status, &mut survey);
            }
            survey.references.push(ReferenceStatus {
                planned,
                observation,
                status,
            });
        }
        survey.wait_for_providers();
        if !survey.has_members {
            for reference in &mut survey.references {
                reference.status.stable = false;
            }
        }
        survey
    }

    /// Surveys one member. `lacks_objects` says that it matters whether the member may provide what another lacks.
    pub fn summarize(
        &self,
        index: usize,
        name: &Arc<str>,
        timed: &HashSet<String>,
        lacks_objects: bool,
    ) -> Option<MemberSummary> {
        let (planned, observation) = self.observations.0.get(index)?;
        let (membership, group) = planned.membership.as_deref().zip(self.phase.group(index))?;
        let aggregator = self.aggregator(observation.view()?, group);
        let presence = membership.named.get(name).copied();
        let unseen = ChangeHistory::default();
        let history = group.changes.get(name).or(presence.map(|_| &unseen));
        let candidate = history.map(|history| self.candidate(&aggregator, membership, name, history, presence));
        let mut summary = MemberSummary::default();
        if let Some(candidate) = candidate.filter(Candidate::is_member) {
            let mut status = AggregateStatus::default();
            let row = self.row_of(index, &candidate, &mut status, &mut Survey::default());
            let stability = match row.counted_member() {
                _ if row.state.holds_up() => Stability::of_unstable(row.member.map(Arc::as_ref)),
                Some(_) => Stability::Stable,
                None => Stability::NotCounted,
            };
            summary = MemberSummary::new(stability, row.counted_member(), &status.findings, timed);
            if lacks_objects && row.may_provide(&status.findings) {
                summary.rests_on("it may provide what another lacks");
            }
            if !self.makes_a_release(&row, candidate.history) {
                summary.rests_on("it makes no release");
            }
        }
        // The Services of a workload that wants no pods need no endpoints.
        let member = aggregator.view.members.get(name);
        if let Some(idle) = member.filter(|member| member.assessment.wants_no_pods()) {
            summary.rests_on(idle.assessment.absent_pods.as_ref().map(|pods| &pods.match_labels));
        }
        Some(summary)
    }

    fn aggregator<'c>(&'c self, view: &'a View<'a>, group: &'c Group) -> Aggregator<'a, 'c> {
        Aggregator {
            plan: self.plan,
            view,
            group: Some(group),
            is_target: true,
            followed: true,
        }
    }

    fn candidate<'c>(
        &'c self,
        aggregator: &'c Aggregator<'a, 'c>,
        membership: &'c Membership,
        name: &'c Arc<str>,
        history: &'c ChangeHistory,
        presence: Option<Presence>,
    ) -> Candidate<'a, 'c> {
        Candidate {
            aggregator,
            observations: self.observations,
            release: self.release,
            command: self.command,
            membership,
            name,
            member: aggregator.view.members.get(name),
            history,
            presence,
        }
    }

    fn survey_reference(
        &self,
        index: usize,
        view: &'a View<'a>,
        membership: &Membership,
        status: &mut AggregateStatus<'a>,
        survey: &mut Survey<'a>,
    ) {
        let unseen = ChangeHistory::default();
        let no_group = Group::default();
        let group = self.phase.group(index).unwrap_or(&no_group);
        let aggregator = self.aggregator(view, group);
        let presence_of = |name| membership.named.get(name).copied();
        let seen = group.changes.iter();
        let seen = seen.map(|(name, history)| (name, history, presence_of(name)));
        let awaited = never_seen(membership, group).map(|(name, presence)| (name, &unseen, Some(presence)));
        status.stable = true;
        status.reconciling = true;
        for (name, history, presence) in seen.chain(awaited) {
            let candidate = self.candidate(&aggregator, membership, name, history, presence);
            if candidate.is_member() {
                let row = self.row_of(index, &candidate, status, survey);
                self.add_to_status(&row, &candidate, status);
                survey.has_members |= self.makes_a_release(&row, history);
                survey.rows.push(row);
            }
        }
        // Nothing says when a change is complete that came only after the command.
        if self.phase.start().is_some() && self.command.is_some_and(|command| command.changed_nothing) {
            status.stable_for = status.stable_for.max(STABLE_FOR_WITHOUT_COMMAND);
        }
        status.reconciling &= !status.stable;
    }

    /// Also adds the member's findings to `status`.
    fn row_of(
        &self,
        reference: usize,
        candidate: &Candidate<'a, '_>,
        status: &mut AggregateStatus<'a>,
        survey: &mut Survey<'a>,
    ) -> Row<'a> {
        let history = candidate.history;
        let mut state = candidate.state();
        if let Some(until) = self.ends_at(state, candidate) {
            state = survey.advance(state, until, self.now);
        }
        let findings = self.findings_of(state, candidate);
        let outcome = match state {
            RowState::Unstable if history.is_hook && matches!(history.ending, Ending::Failed(_)) => {
                MemberOutcome::Failed
            }
            RowState::Unstable => {
                let progressed_at = history.progress.map(|(_, since)| since);
                let since = progressed_at.max(history.changed_at).or(self.armed_at());
                survey.outcome_of_unstable(&findings, since.unwrap_or(self.now), self.now)
            }
            RowState::Missing
                if self.command.is_some_and(CommandState::has_succeeded) && !self.awaits_late_change() =>
            {
                MemberOutcome::Blocked
            }
            _ => state.outcome(),
        };
        let first_finding = status.findings.len();
        status.findings.extend(findings);
        Row {
            reference,
            group: self
                .observations
                .0
                .get(reference)
                .map_or("", |(planned, _)| planned.reference.group()),
            view: candidate.aggregator.view,
            name: candidate.name.clone(),
            member: candidate.member,
            change: candidate.change(),
            state,
            outcome,
            findings: first_finding..status.findings.len(),
            changed_at: history.changed_at,
        }
    }

    /// Returns whether a release that has only this member has any.
    fn makes_a_release(&self, row: &Row<'_>, history: &ChangeHistory) -> bool {
        match history.state {
            _ if row.state == RowState::EndedBefore => false,
            ChangeState::Expired => row.state == RowState::FailedAndGone || self.phase.start().is_some(),
            ChangeState::Removed => history.was_at_baseline,
            _ => true,
        }
    }

    fn add_to_status(&self, row: &Row<'a>, candidate: &Candidate<'a, '_>, status: &mut AggregateStatus<'a>) {
        if row.state.holds_up() {
            status.stable = false;
            status.reconciling &= row.member.is_some_and(|member| member.assessment.reconciling);
        }
        status.unverified |= row.outcome == MemberOutcome::Unverified;
        let Some(member) = row.counted_member() else {
            return;
        };
        status.counted.get_or_insert_default().push(member);
        if candidate.history.state.is_followed() {
            status.stable_for = row.view.rule.stable_for();
            if row.view.rests_on_owned {
                let due = candidate.aggregator.tracker(member).and_then(Tracker::operator_due);
                status.operator_due = status.operator_due.take().max(due);
            }
        }
    }

    /// Returns when a state that only time can end is over.
    fn ends_at(&self, state: RowState, candidate: &Candidate<'a, '_>) -> Option<Timestamp> {
        let member = candidate.member;
        match state {
            RowState::Settling => {
                let assessment = &member?.assessment;
                Some(assessment.settled_at.max(assessment.probed_at).unwrap_or(self.now))
            }
            RowState::Doubted(_) if self.plan.if_unverified == IfUnverified::Wait => None,
            RowState::Doubted(Doubt::Forbidden) => Some(self.now),
            // The status of a built-in kind that is in doubt, such as an Ingress, never answers an edit.
            RowState::Doubted(_) if !candidate.aggregator.view.rule.built_in.is_generic() => Some(self.now),
            RowState::Doubted(_) => {
                let armed_at = self.armed_at()?;
                let silent_since = match candidate.history.state {
                    ChangeState::Unchanged => member?.since.map_or(armed_at, |created| created.min(armed_at)),
                    _ => candidate.history.changed_at.unwrap_or(armed_at),
                };
                Some(after(silent_since, SILENCE))
            }
            _ => None,
        }
    }

    fn findings_of(&self, state: RowState, candidate: &Candidate<'a, '_>) -> Vec<Cow<'a, Finding>> {
        let Candidate { aggregator, name, .. } = *candidate;
        let identity = || format!("{} {} {name}", aggregator.view.kind, aggregator.view.namespace);
        let own = |finding| vec![Cow::Owned(finding)];
        let mut findings = match (state, candidate.member, &candidate.history.ending) {
            (RowState::Unstable | RowState::Stable | RowState::Settling, Some(member), _) => {
                aggregator.findings_of(member, aggregator.result(member))
            }
            (RowState::Missing, ..) => own(aggregator.finding(name, "NotFound", "")),
            (RowState::Lost, ..) => {
                let deleted = aggregator.finding(name, "Deleted", "");
                own(deleted.failure(Reason::TargetDeleted, FailurePolicy::AfterGracePeriod, identity()))
            }
            (RowState::FailedAndGone, _, Ending::Failed(cause)) => {
                let failed = aggregator
                    .finding(name, "Failed", cause)
                    .headlined(format!("failed: {cause}"));
                let failed = failed.followed_by(NextStep::None);
                own(failed.failure(Reason::TargetFailed, FailurePolicy::Immediate, identity()))
            }
            _ => return Vec::new(),
        };

        let history = candidate.history;
        let is_as_before = matches!(
            history.state,
            ChangeState::Unchanged | ChangeState::Scaled | ChangeState::Expired
        );
        let command_runs = self.command.is_some_and(CommandState::is_running);
        for finding in findings.iter_mut().filter(|finding| finding.failure.is_some()) {
            // The command may be about to fix an old failure. A hook may be another release's, and fails Helm anyway.
            if command_runs && (is_as_before || history.is_hook || state == RowState::Lost) {
                finding.to_mut().failure = None;
            } else if is_as_before && self.awaits_late_change() {
                // Nothing says when the change is complete, so this member's fix may be a moment behind the others'.
                finding.to_mut().allow_grace_period();
            }
        }
        findings
    }

    fn awaits_late_change(&self) -> bool {
        self.plan.start_timeout.is_none_or(|timeout| timeout.is_positive())
    }

    fn armed_at(&self) -> Option<Timestamp> {
        self.phase.arming().map(|arming| arming.at)
    }
}

/// Returns the names and the `generateName`s for which no object has been seen.
fn never_seen<'a>(membership: &'a Membership, group: &'a Group) -> impl Iterator<Item = (&'a Arc<str>, Presence)> {
    let names = membership.named.iter().map(|(name, presence)| (name, *presence));
    let is_used = |prefix: &str| {
        let mut seen = group.changes.iter();
        seen.any(|(name, history)| history.is_new() && name.starts_with(prefix))
    };
    let prefixes = membership.prefixes.iter().filter(move |prefix| !is_used(prefix));
    names
        .filter(|(name, _)| !group.changes.contains_key(*name))
        .chain(prefixes.map(|prefix| (prefix, Presence::Required)))
}

impl<'a> Survey<'a> {
    pub fn findings(&self, row: &Row<'_>) -> &[Cow<'a, Finding>] {
        let findings = self
            .references
            .get(row.reference)
            .map(|reference| &reference.status.findings);
        findings
            .and_then(|all| all.get(row.findings.clone()))
            .unwrap_or_default()
    }

    pub fn worst_finding(&self, row: &Row<'_>) -> Option<&Finding> {
        let findings = self.findings(row).iter().rev();
        findings.max_by_key(|finding| finding.severity).map(AsRef::as_ref)
    }

    /// Returns whether the objects of this kind and namespace could be read.
    pub fn covers(&self, kind: &str, namespace: &str) -> bool {
        let mut views = self
            .references
            .iter()
            .filter_map(|reference| reference.observation.view());
        views.any(|view| view.kind == kind && view.namespace == namespace)
    }

    pub fn row_of(&self, finding: &Finding) -> Option<&Row<'a>> {
        let has_it = |row: &&Row<'_>| self.findings(row).iter().any(|own| std::ptr::eq(&**own, finding));
        self.rows.iter().find(has_it)
    }

    /// Returns the state that follows `state` if `until` has passed.
    fn advance(&mut self, state: RowState, until: Timestamp, now: Timestamp) -> RowState {
        match state {
            _ if self.awaits(until, now) => state,
            RowState::Doubted(doubt) => RowState::Unverified(doubt),
            _ => RowState::Stable,
        }
    }

    fn outcome_of_unstable(
        &mut self,
        findings: &[Cow<'_, Finding>],
        since: Timestamp,
        now: Timestamp,
    ) -> MemberOutcome {
        let is_between_crashes = |finding: &Cow<'_, Finding>| {
            let failure = finding.failure.as_ref();
            failure.is_some_and(|failure| failure.policy == FailurePolicy::KeepTimer)
        };
        match findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::Failing | Severity::Failed) => MemberOutcome::Blocked,
            _ if findings.iter().any(is_between_crashes) => MemberOutcome::Blocked,
            Some(Severity::Stuck) if !self.awaits(after(since, BLOCKED_AFTER), now) => MemberOutcome::Blocked,
            _ => MemberOutcome::Waiting,
        }
    }

    /// Returns whether `moment` is still to come. If it is, the release is surveyed again then.
    fn awaits(&mut self, moment: Timestamp, now: Timestamp) -> bool {
        if now < moment && moment < Timestamp::MAX {
            self.wake_at = Some(self.wake_at.map_or(moment, |earlier| earlier.min(moment)));
        }
        now < moment
    }

    /// A missing Secret or ConfigMap only blocks while a Job or a custom resource may still be making it.
    fn wait_for_providers(&mut self) {
        if !self.rows.iter().any(|row| row.may_provide(self.findings(row))) {
            return;
        }
        for finding in self
            .references
            .iter_mut()
            .flat_map(|reference| &mut reference.status.findings)
        {
            if finding.is_of_missing_object {
                *finding = Cow::Owned(Finding::clone(finding).only_blocking());
            }
        }
    }
}
