//! Works out whether one object is a member of a release, and what it must still do.

use std::sync::Arc;

use super::row::{Doubt, RowState, change_of};
use crate::{
    api::{MemberChange, Selector},
    rules::{Freshness, Member},
    run::{
        aggregate::Aggregator,
        command::CommandState,
        members::MemberTrait,
        membership::{Hooks, Membership, Presence, ReleasePlan, Selection},
        observation::{Coverage, Observations},
    },
    tracker::{ChangeHistory, ChangeState, Ending, MemberResult},
};

/// One object that is named or has been seen, with all that is known of it.
pub struct Candidate<'a, 'b> {
    pub aggregator: &'b Aggregator<'a, 'b>,
    pub observations: &'a Observations<'a>,
    pub release: &'b ReleasePlan,
    pub command: Option<&'b CommandState>,
    pub membership: &'b Membership,
    pub name: &'b Arc<str>,
    pub member: Option<&'a Arc<Member>>,
    pub history: &'b ChangeHistory,
    pub presence: Option<Presence>,
}

impl<'a> Candidate<'a, '_> {
    pub fn is_member(&self) -> bool {
        let history = self.history;
        if history.is_left_out {
            return false;
        }
        if let Some(presence) = self.presence {
            return presence != Presence::MustGo || !self.is_required_under_another_namespace();
        }
        if history.is_hook {
            return history.state == ChangeState::Added && self.is_own_hook();
        }
        match self.membership.selection {
            Some(Selection::Labels | Selection::Helm(_)) => true,
            // An object that Helm has kept, or has lost track of, still has its marks.
            Some(Selection::NewInHelm(_)) => !matches!(history.state, ChangeState::Unchanged | ChangeState::Found),
            // It begins with a `generateName`, as do the objects of earlier releases.
            None => history.is_new(),
        }
    }

    pub fn change(&self) -> MemberChange {
        match self.presence {
            Some(Presence::MustGo) => MemberChange::Removed,
            _ => change_of(self.history),
        }
    }

    pub fn state(&self) -> RowState {
        let view = self.aggregator.view;
        match (&view.coverage, self.member) {
            (Coverage::Secret, _) => RowState::NeverRead,
            (Coverage::Forbidden, _) if view.rule.built_in.freshness == Freshness::Stored => RowState::NotRead,
            (Coverage::Forbidden, _) => RowState::Doubted(Doubt::Forbidden),
            (_, Some(member)) => self.state_when_present(member),
            (_, None) => self.state_when_absent(),
        }
    }

    fn state_when_present(&self, member: &'a Member) -> RowState {
        let history = self.history;
        let must_go = self.presence == Some(Presence::MustGo);
        if history.state == ChangeState::Lost {
            return RowState::Lost;
        }
        if must_go && member.marks.is_kept_by_helm {
            return RowState::KeptByHelm;
        }
        if self.is_past_job(member) {
            return RowState::EndedBefore;
        }
        // An autoscaler that resizes a broken neighbour does not make it a part of this release.
        let is_bystander = match history.state {
            ChangeState::Unchanged | ChangeState::Leaving => true,
            ChangeState::Scaled => history.was_unstable,
            _ => false,
        };
        if is_bystander && self.release.is_open {
            return RowState::NotJudged;
        }
        if history.state.is_removal() || must_go {
            return RowState::AwaitingRemoval;
        }
        self.state_by_rule(member)
    }

    fn state_by_rule(&self, member: &'a Member) -> RowState {
        let view = self.aggregator.view;
        let is_silent = view.rule.has_no_rule() && member.assessment.says_nothing() && !member.terminating;
        match self.aggregator.result(member) {
            MemberResult::Unexpected(_) => RowState::Unexpected,
            MemberResult::Stable if self.aggregator.plan.stable_for.is_none() => RowState::Settling,
            MemberResult::Stable => RowState::Stable,
            MemberResult::AcceptedUnverified | MemberResult::AwaitingEvidence => RowState::Doubted(Doubt::MaybeStale),
            MemberResult::Unstable if is_silent && !view.has_status_subresource && !member.has_status => {
                RowState::Statusless
            }
            MemberResult::Unstable if is_silent => RowState::Doubted(Doubt::Silent),
            MemberResult::Unstable if self.is_idle_service(member) => RowState::Idle,
            MemberResult::Unstable | MemberResult::ScaledAway => RowState::Unstable,
        }
    }

    fn state_when_absent(&self) -> RowState {
        let history = self.history;
        let is_required = self.presence == Some(Presence::Required);
        if self.presence == Some(Presence::MustGo) {
            return RowState::Gone;
        }
        match history.state {
            ChangeState::Unchanged if !history.was_at_baseline => RowState::Missing,
            ChangeState::Found | ChangeState::Changed | ChangeState::Added => match history.ending {
                Ending::Succeeded => RowState::SucceededAndGone,
                Ending::Failed(_) => RowState::FailedAndGone,
                // Only a hook may go before it is seen to end, and Helm succeeds only if that has.
                Ending::NotEnded if self.command.is_some_and(CommandState::has_succeeded) => RowState::SucceededAndGone,
                Ending::NotEnded => RowState::GoneBeforeItsEnd,
            },
            // A TTL must not clear a failure that would count if the Job were still there.
            ChangeState::Expired if matches!(history.ending, Ending::Failed(_)) => {
                let has_failed_since = !history.had_ended && !self.release.is_open;
                if is_required || has_failed_since {
                    RowState::FailedAndGone
                } else {
                    RowState::Gone
                }
            }
            ChangeState::Expired => RowState::Gone,
            ChangeState::Lost => RowState::Lost,
            _ if is_required => RowState::Lost,
            _ => RowState::Gone,
        }
    }

    /// Returns whether the member had run to its end for an earlier release.
    fn is_past_job(&self, member: &Member) -> bool {
        match self.history.state {
            state if state.is_removal() => false,
            _ if member.mismatch.is_some() => member.assessment.ended,
            ChangeState::Unchanged => self.presence.is_none() && self.aggregator.had_ended(member),
            _ => false,
        }
    }

    fn is_own_hook(&self) -> bool {
        match &self.membership.hooks {
            Some(Hooks::Named(hooks)) => hooks.contains(&format!("{}/{}", self.aggregator.view.kind, self.name)),
            Some(Hooks::Any) | None => true,
        }
    }

    /// Two manifests may give one cluster-scoped object different namespaces, both of which the apiserver ignores.
    fn is_required_under_another_namespace(&self) -> bool {
        let own = self.aggregator.view;
        own.namespace.is_empty()
            && self.observations.0.iter().any(|(planned, observation)| {
                let presence = planned.membership.as_ref().and_then(|other| other.named.get(self.name));
                let view = observation.view();
                presence == Some(&Presence::Required)
                    && view.is_some_and(|view| view.kind == own.kind && view.namespace.is_empty())
            })
    }

    /// Returns whether the member is a Service that lacks only the pods of a member which wants none.
    fn is_idle_service(&self, service: &Member) -> bool {
        let Some(wanted) = service.assessment.absent_pods.as_deref() else {
            return false;
        };
        let views = self.observations.views().map(|(_, view)| view);
        let neighbours = views.filter(|view| view.namespace == self.aggregator.view.namespace);
        let idle = neighbours.flat_map(|view| view.members.with(MemberTrait::WantsNoPods));
        let mut selectors = idle.filter_map(|workload| workload.assessment.absent_pods.as_deref());
        let holds = |outer: &Selector, inner: &Selector| {
            !inner.match_labels.is_empty() && inner.matches(|key| outer.match_labels.get(key).map(String::as_str))
        };
        !service.assessment.wants_no_pods() && selectors.any(|own| holds(own, wanted) || holds(wanted, own))
    }
}
