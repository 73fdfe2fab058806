//! Works out what each member of a release must still do, and which of its failures count.

use std::{borrow::Cow, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::row::{Doubt, Row, RowState, SILENCE, change_of};
use crate::{
    api::{IfUnverified, MemberChange, MemberOutcome, Reason, Selector},
    rules::{FailurePolicy, Finding, Freshness, Member, Severity},
    run::{
        aggregate::{AggregateStatus, Aggregator},
        command::CommandState,
        group::Group,
        membership::{Hooks, Membership, Presence, ReleasePlan, Selection},
        observation::{Coverage, Observations, View},
        phase::Phase,
        plan::Plan,
        situation::ReferenceStatus,
    },
    time::after,
    tracker::{ChangeHistory, ChangeState, Ending, MemberResult, Tracker},
};

/// A pod is unready for a while in any rollout, so what merely holds a member up blocks it only once its counts
/// have stood still for this long.
const BLOCKED_AFTER: SignedDuration = SignedDuration::from_secs(15);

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

/// One member, with all that is known of it.
struct Candidate<'a, 'b> {
    aggregator: &'b Aggregator<'a, 'b>,
    membership: &'b Membership,
    name: &'b Arc<str>,
    member: Option<&'a Arc<Member>>,
    history: &'b ChangeHistory,
    presence: Option<Presence>,
}

impl<'a> Surveyor<'a, '_> {
    pub fn survey(&self) -> Survey<'a> {
        let mut survey = Survey {
            references: Vec::new(),
            rows: Vec::new(),
            has_members: false,
            wake_at: None,
        };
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
        let aggregator = Aggregator {
            plan: self.plan,
            view,
            group: Some(group),
            is_target: true,
            followed: true,
        };
        let never_seen = membership
            .named
            .keys()
            .filter(|name| !group.changes.contains_key(*name));
        let histories = group.changes.iter().chain(never_seen.map(|name| (name, &unseen)));
        status.stable = true;
        status.reconciling = true;
        for (name, history) in histories {
            let candidate = Candidate {
                aggregator: &aggregator,
                membership,
                name,
                member: view.members.get(name),
                history,
                presence: membership.named.get(name).copied(),
            };
            if !candidate.is_member() {
                continue;
            }
            let mut state = self.state_of(&candidate);
            if let Some(until) = self.ends_at(state, &candidate) {
                state = survey.advance(state, until, self.now);
            }
            let first_finding = status.findings.len();
            status.findings.extend(self.findings_of(state, &candidate));
            let mut row = Row {
                reference: index,
                view,
                name: name.clone(),
                member: candidate.member,
                change: candidate.change(),
                state,
                outcome: state.outcome(),
                findings: first_finding..status.findings.len(),
                changed_at: history.changed_at,
            };
            if state == RowState::Unstable {
                let progressed_at = history.progress.map(|(_, since)| since);
                let since = progressed_at
                    .max(history.changed_at)
                    .or(self.armed_at())
                    .unwrap_or(self.now);
                row.outcome = survey.outcome_of_unstable(&status.findings[first_finding..], since, self.now);
                if history.is_hook && matches!(history.ending, Ending::Failed(_)) {
                    row.outcome = MemberOutcome::Failed;
                }
            }
            self.add_to_status(&row, &candidate, status);
            survey.has_members |= state != RowState::EndedBefore && history.state != ChangeState::Expired;
            survey.rows.push(row);
        }
        status.reconciling &= !status.stable;
    }

    fn add_to_status(&self, row: &Row<'a>, candidate: &Candidate<'a, '_>, status: &mut AggregateStatus<'a>) {
        if row.state.holds_up() {
            status.stable = false;
            status.reconciling &= row.member.is_some_and(|member| member.assessment.reconciling);
        }
        status.unverified |= row.outcome == MemberOutcome::Unverified;
        let Some(member) = row.member else { return };
        if row.outcome == MemberOutcome::Listed || row.change == MemberChange::Removed {
            return;
        }
        status.counted.get_or_insert_default().push(member);
        if candidate.history.state.is_followed() {
            status.stable_for = row.view.rule.stable_for();
            if row.view.rests_on_owned {
                let due = candidate.aggregator.tracker(member).and_then(Tracker::operator_due);
                status.operator_due = status.operator_due.take().max(due);
            }
        }
    }

    fn state_of(&self, candidate: &Candidate<'a, '_>) -> RowState {
        let Candidate { history, presence, .. } = *candidate;
        let view = candidate.aggregator.view;
        match view.coverage {
            Coverage::Secret => return RowState::NeverRead,
            Coverage::Forbidden if view.rule.built_in.freshness == Freshness::Stored => return RowState::NotRead,
            Coverage::Forbidden => return RowState::Doubted(Doubt::Forbidden),
            Coverage::Read | Coverage::NotServed(_) => {}
        }
        let Some(member) = candidate.member else {
            return candidate.state_when_absent();
        };
        let has_not_changed = matches!(history.state, ChangeState::Unchanged | ChangeState::Leaving);
        let is_past_job = match &member.mismatch {
            Some(_) => member.assessment.ended,
            None => has_not_changed && presence.is_none() && candidate.aggregator.had_ended(member),
        };
        match history.state {
            ChangeState::Lost => RowState::Lost,
            _ if presence == Some(Presence::MustGo) && member.marks.is_kept_by_helm => RowState::KeptByHelm,
            _ if is_past_job && !history.state.is_removal() => RowState::EndedBefore,
            _ if has_not_changed && self.release.is_open => RowState::NotJudged,
            state if state.is_removal() || presence == Some(Presence::MustGo) => RowState::AwaitingRemoval,
            _ => self.state_by_rule(member, candidate),
        }
    }

    fn state_by_rule(&self, member: &'a Member, candidate: &Candidate<'a, '_>) -> RowState {
        let view = candidate.aggregator.view;
        let assessment = &member.assessment;
        let is_silent = view.rule.has_no_rule() && assessment.says_nothing() && !member.terminating;
        match candidate.aggregator.result(member) {
            MemberResult::Unexpected(_) => RowState::Unexpected,
            MemberResult::Stable if self.plan.stable_for.is_none() => RowState::Settling,
            MemberResult::Stable => RowState::Stable,
            MemberResult::AcceptedUnverified | MemberResult::AwaitingEvidence => RowState::Doubted(Doubt::MaybeStale),
            MemberResult::Unstable if is_silent && !view.has_status_subresource && !member.has_status => {
                RowState::Statusless
            }
            MemberResult::Unstable if is_silent => RowState::Doubted(Doubt::Silent),
            MemberResult::Unstable if self.is_idle_service(member, view) => RowState::Idle,
            MemberResult::Unstable | MemberResult::ScaledAway => RowState::Unstable,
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

    /// Returns whether the member is a Service that lacks only the pods of a member which wants none.
    fn is_idle_service(&self, service: &Member, view: &View<'_>) -> bool {
        let Some(wanted) = service.assessment.absent_pods.as_deref() else {
            return false;
        };
        let neighbours = self
            .observations
            .views()
            .filter(|(_, other)| other.namespace == view.namespace);
        let workloads = neighbours.flat_map(|(_, other)| other.members());
        let idle = workloads.filter(|workload| workload.assessment.wants_no_pods());
        let mut selectors = idle.filter_map(|workload| workload.assessment.absent_pods.as_deref());
        let holds = |outer: &Selector, inner: &Selector| {
            !inner.match_labels.is_empty() && inner.matches(|key| outer.match_labels.get(key).map(String::as_str))
        };
        !service.assessment.wants_no_pods() && selectors.any(|own| holds(own, wanted) || holds(wanted, own))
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
                let failed = aggregator.finding(name, "Failed", cause);
                own(failed.failure(Reason::TargetFailed, FailurePolicy::Immediate, identity()))
            }
            _ => return Vec::new(),
        };

        let history = candidate.history;
        let is_as_before = matches!(history.state, ChangeState::Unchanged | ChangeState::Scaled);
        let command_runs = self.command.is_some_and(CommandState::is_running);
        let waits_for_late_change = self.plan.start_timeout.is_none_or(|timeout| timeout.is_positive());
        for finding in findings.iter_mut().filter(|finding| finding.failure.is_some()) {
            // The command may be about to fix an old failure. A hook may be another release's, and fails Helm anyway.
            if command_runs && (is_as_before || history.is_hook || state == RowState::Lost) {
                finding.to_mut().failure = None;
            } else if is_as_before && waits_for_late_change {
                // Nothing says when the change is complete, so this member's fix may be a moment behind the others'.
                finding.to_mut().allow_grace_period();
            }
        }
        findings
    }

    fn armed_at(&self) -> Option<Timestamp> {
        self.phase.arming().map(|arming| arming.at)
    }
}

impl Candidate<'_, '_> {
    fn is_member(&self) -> bool {
        let history = self.history;
        let has_not_changed = matches!(history.state, ChangeState::Unchanged | ChangeState::Found);
        match (&self.membership.hooks, self.membership.selection) {
            _ if history.is_left_out => false,
            _ if self.presence.is_some() => true,
            _ if history.is_hook && history.state != ChangeState::Added => false,
            (Some(Hooks::Named(hooks)), _) if history.is_hook => {
                hooks.contains(&format!("{}/{}", self.aggregator.view.kind, self.name))
            }
            // An object that Helm has kept, or has lost track of, still has its marks.
            (_, Some(Selection::NewInHelm(_))) => !has_not_changed,
            _ => true,
        }
    }

    fn change(&self) -> MemberChange {
        match self.presence {
            Some(Presence::MustGo) => MemberChange::Removed,
            _ => change_of(self.history),
        }
    }

    fn state_when_absent(&self) -> RowState {
        match (self.history.state, &self.history.ending) {
            _ if self.presence == Some(Presence::MustGo) => RowState::Gone,
            (ChangeState::Unchanged, _) if !self.history.was_at_baseline => RowState::Missing,
            (state, Ending::Failed(_)) if state.is_followed() => RowState::FailedAndGone,
            (state, _) if state.is_followed() => RowState::SucceededAndGone,
            (ChangeState::Expired, _) => RowState::Gone,
            (ChangeState::Lost, _) => RowState::Lost,
            _ if self.presence == Some(Presence::Required) => RowState::Lost,
            _ => RowState::Gone,
        }
    }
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
        let lacks_object = |row: &Row<'_>| self.findings(row).iter().any(|finding| finding.is_of_missing_object);
        let may_provide = |row: &Row<'_>| {
            let is_provider = row.view.kind == "Job" || row.view.rule.built_in.is_generic();
            let is_at_work = matches!(row.state, RowState::Unstable | RowState::Doubted(_));
            is_provider && is_at_work && !lacks_object(row)
        };
        if !self.rows.iter().any(may_provide) {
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
