//! Takes a release to its baseline and its start, and keeps the history of each member up to date.

use std::{cell::OnceCell, collections::HashSet, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::row::label;
use crate::{
    api::{Baseline, Reason},
    hash::Uid,
    rules::{Member, Starts},
    run::{
        command::CommandState,
        group::Group,
        members::MemberTrait,
        membership::{Membership, Presence, ReleasePlan},
        observation::{ChangedMembers, Coverage, Observation, Observations, View},
        phase::{Arming, Phase, Timers, Tracking},
        plan::Plan,
        tracking::Tracked,
    },
    tracker::{ChangeHistory, ChangeState, Completion, Context, Ending, Event, FirstSeen, Role, Tracker},
};

/// Controllers fill in objects of these kinds, with a CA bundle or aggregated rules for example. When a release resets
/// that and they restore it, the object is back at its earlier revision, though nobody has rolled it back.
const FILLED_IN_BY_CONTROLLERS: [&str; 9] = [
    "APIService",
    "ClusterRole",
    "CustomResourceDefinition",
    "EndpointSlice",
    "Endpoints",
    "Lease",
    "MutatingWebhookConfiguration",
    "ServiceAccount",
    "ValidatingWebhookConfiguration",
];

pub struct ReleaseUpdate<'a> {
    pub plan: &'a Plan,
    pub release: &'a ReleasePlan,
    pub observations: &'a Observations<'a>,
    pub command: Option<&'a CommandState>,
    /// This is set if earlier changes were not taken in, so that every member must be.
    pub all_members: bool,
    pub now: Timestamp,
}

/// What one update found among the members.
#[derive(Default)]
struct News {
    start: Option<String>,
    /// Each event has the label of its member.
    events: Vec<(String, Event)>,
    changed_trackers: Vec<(usize, Arc<str>)>,
}

/// One reference, as its members are updated.
struct ReferencePart<'a> {
    /// This is its place in the plan.
    index: usize,
    membership: &'a Membership,
    view: &'a View<'a>,
    context: Context<'a>,
    owners: &'a Owners<'a>,
}

/// Tells whether an owner is a member itself. Few members have an owner, so the UIDs are gathered only when asked for.
struct Owners<'a> {
    observations: &'a Observations<'a>,
    uids: OnceCell<HashSet<Uid>>,
}

impl ReleaseUpdate<'_> {
    pub fn apply(&self, phase: &mut Phase) -> Tracked {
        let mut news = News::default();
        let owners = Owners {
            observations: self.observations,
            uids: OnceCell::new(),
        };
        if matches!(phase, Phase::Syncing | Phase::AwaitingBaseline)
            && let Some(tracking) = self.take_baseline(&owners)
        {
            *phase = Phase::Armed(tracking);
            news.changed_trackers = phase.all_trackers();
        } else if let Phase::Armed(tracking) | Phase::Started(tracking, _) = phase {
            self.update_groups(tracking, &owners, &mut news);
        }
        if let Phase::Armed(tracking) = phase
            && let Some(evidence) = self.evidence_of_start(tracking, news.start)
        {
            phase.begin(&evidence, self.now);
        }

        let mut tracked = Tracked {
            changed_trackers: news.changed_trackers,
            ..Tracked::default()
        };
        let verdicts = news.events.into_iter().filter_map(|(member, event)| {
            let reason = event.verdict(self.plan.if_superseded)?;
            Some((reason, member, event))
        });
        if let Some((reason, member, event)) = verdicts.min_by_key(|(reason, ..)| *reason != Reason::RolledBack)
            && phase.start().is_some()
        {
            tracked.verdict = Some((reason, event.describe(&member)));
            tracked.culprit = member;
        }
        tracked
    }

    /// Returns whether an object may have joined the release or left it.
    fn may_have_other_members(&self, tracking: &Tracking) -> bool {
        let has_others = |((_, observation), group): (&(_, Observation<'_>), &Option<Group>)| {
            let Some((view, group)) = observation.view().zip(group.as_ref()) else {
                return true;
            };
            let is_known = |name: &Arc<str>| {
                let tracked = group.trackers.get(name).zip(view.members.get(name));
                tracked.is_some_and(|(tracker, member)| tracker.is_of(member))
            };
            !group.names_to_update(view, &view.changed).iter().all(is_known)
        };
        self.all_members || self.observations.0.iter().zip(&tracking.groups).any(has_others)
    }

    fn part<'a>(
        &self,
        index: usize,
        view: &'a View<'a>,
        complete: bool,
        owners: &'a Owners<'a>,
    ) -> Option<ReferencePart<'a>>
    where
        Self: 'a,
    {
        let context = Context {
            role: Role::Target,
            rule: &view.rule,
            by_selector: true,
            in_release: true,
            has_expect: self.plan.has_expect,
            started: false,
            command_runs: self.command.is_some_and(CommandState::is_running),
            complete,
        };
        Some(ReferencePart {
            index,
            membership: self.plan.references.get(index)?.membership.as_deref()?,
            view,
            context,
            owners,
        })
    }

    fn take_baseline<'a>(&'a self, owners: &'a Owners<'a>) -> Option<Tracking> {
        if self.observations.is_disconnected() {
            return None;
        }
        let mut groups = Vec::new();
        for (index, (_, observation)) in self.observations.0.iter().enumerate() {
            let part = self.part(index, observation.baseline_view()?, true, owners)?;
            let mut group = Group::default();
            for member in part.view.members() {
                let (tracker, history) = self.record(member, &part);
                group.trackers.insert(member.name.clone(), tracker);
                group.changes.insert(member.name.clone(), history);
            }
            groups.push(Some(group));
        }
        Some(Tracking {
            arming: Arming {
                at: self.now,
                was_stable: false,
            },
            groups: groups.into(),
            timers: Timers::default(),
        })
    }

    /// Records a member as it is at the baseline.
    fn record(&self, member: &Member, part: &ReferencePart<'_>) -> (Tracker, ChangeHistory) {
        let is_past_job = member.assessment.ended && !part.membership.named.contains_key(&member.name);
        let state = match self.plan.baseline {
            _ if member.terminating && !member.assessment.ended => ChangeState::Leaving,
            _ if self.plan.has_expect && member.mismatch.is_none() => ChangeState::Changed,
            Baseline::None if !self.plan.has_expect && !is_past_job => ChangeState::Found,
            _ => ChangeState::Unchanged,
        };
        let first_seen = if state.is_followed() {
            FirstSeen::AfterChange
        } else {
            FirstSeen::BeforeChange
        };
        let mut tracker = Tracker::new(member, first_seen, part.context);
        if state.is_followed() {
            tracker.start(member, part.context);
        }
        let mut history = ChangeHistory::at_baseline(member, state);
        part.classify(member, &mut history);
        history.observe(Some(member), self.now);
        (tracker, history)
    }

    fn update_groups<'a>(&'a self, tracking: &mut Tracking, owners: &'a Owners<'a>, news: &mut News) {
        let owners_may_differ = self.may_have_other_members(tracking);
        let observed = self.observations.0.iter().zip(&mut tracking.groups);
        for (index, ((_, observation), group)) in observed.enumerate() {
            let (view, complete) = match observation {
                Observation::Complete(view) if view.coverage != Coverage::Forbidden => (view, true),
                Observation::Partial(view, cause) if !cause.is_kind_not_found() => (view, false),
                _ => continue,
            };
            let Some(part) = self.part(index, view, complete, owners) else {
                continue;
            };
            // A reference has no group if a later plan brought it, so all of its members are new to the release.
            let changed = if self.all_members || group.is_none() {
                &ChangedMembers::All
            } else {
                &view.changed
            };
            let group = group.get_or_insert_default();
            let mut names = group.names_to_update(view, changed);
            // A member's owner may have come or gone on another stream.
            let is_misfiled = |member: &&Member| {
                let history = group.changes.get(&member.name);
                history.is_some_and(|history| history.is_left_out != part.leaves_out(member))
            };
            if owners_may_differ {
                let owned = view.members.with(MemberTrait::Owned);
                names.extend(owned.filter(is_misfiled).map(|member| member.name.clone()));
            }
            for name in names {
                self.update_member(name, group, &part, news);
            }
            group.forget_surplus(view);
        }
    }

    fn update_member(&self, name: Arc<str>, group: &mut Group, part: &ReferencePart<'_>, news: &mut News) {
        let member = part.view.members.get(&name).map(Arc::as_ref);
        let tracker_before = group.trackers.get(&name);
        if tracker_before.is_none() && member.is_none() {
            return;
        }
        let history_before = group.changes.get(&name);
        let mut tracker = tracker_before.cloned().unwrap_or_else(Tracker::unseen);
        let mut history = history_before.cloned().unwrap_or_default();
        let state_before = history.state;
        let is_same_object = member.is_some_and(|member| tracker.is_of(member));
        let context = Context {
            started: is_same_object && tracker.is_started(),
            ..part.context
        };
        let mut events = tracker.update(member, context);
        events.retain(|event| !event.is_only_scaling());
        if let Some(member) = member {
            part.classify(member, &mut history);
        }

        let presence = part.membership.named.get(&name).copied();
        let state = match member {
            Some(member) if !is_same_object && !member.terminating => state_of_newcomer(&history),
            Some(member) if !member.terminating && presence != Some(Presence::MustGo) => {
                self.state_after_edit(member, &tracker, state_before, &events, part)
            }
            _ if tracker_before.is_none() => ChangeState::Leaving,
            _ => state_after_deletion(&history, presence, context.command_runs),
        };
        history.enter(state, self.now);
        history.observe(member, self.now);
        if let Some(member) = member
            && state.is_followed()
            && member.mismatch.is_none()
        {
            tracker.start(member, context);
        }

        let is_old_hook = history.is_hook && state != ChangeState::Added;
        if !history.is_left_out && !is_old_hook && (state != state_before || !events.is_empty()) {
            let label = label(self.release, part.view, &name);
            if state != state_before && news.start.is_none() {
                news.start = self.describe_start(state, &label, events.first());
            }
            if !FILLED_IN_BY_CONTROLLERS.contains(&part.view.kind.as_str()) {
                news.events
                    .extend(events.into_iter().map(|event| (label.clone(), event)));
            }
        }
        if tracker_before != Some(&tracker) || history_before != Some(&history) {
            news.changed_trackers.push((part.index, name.clone()));
            group.trackers.insert(name.clone(), tracker);
            group.changes.insert(name, history);
        }
    }

    fn state_after_edit(
        &self,
        member: &Member,
        tracker: &Tracker,
        state: ChangeState,
        events: &[Event],
        part: &ReferencePart<'_>,
    ) -> ChangeState {
        let has_come_to_match = self.plan.has_expect && member.mismatch.is_none() && !state.is_followed();
        if state != ChangeState::Added && (!events.is_empty() || has_come_to_match) {
            return ChangeState::Changed;
        }
        let Some(baseline) = tracker.baseline() else {
            return state;
        };
        let was_edited = baseline.generation != member.generation && !member.generation_is_noisy;
        if state != ChangeState::Unchanged || !was_edited || tracker.completion() == Completion::EndedBeforeChange {
            return state;
        }
        let size = member.assessment.progress.map(|progress| progress.desired);
        let was_scaled = baseline.size != size || tracker.was_scaled();
        if part.view.rule.built_in.starts == Starts::OnAnyChange && !was_scaled {
            ChangeState::Changed
        } else {
            ChangeState::Scaled
        }
    }

    /// Returns `None` if a member that enters this state does not start the release.
    fn describe_start(&self, state: ChangeState, member: &str, event: Option<&Event>) -> Option<String> {
        // Only a command whose members are known gives cause to think that no autoscaler or TTL was at work.
        let counts_routine_changes = self.command.is_some() && !self.release.is_open;
        match (state, event) {
            (ChangeState::Added, _) => Some(format!("{member} was added")),
            (ChangeState::Changed, Some(Event::JoinedSelector)) => Some(Event::Recreated.describe(member)),
            (ChangeState::Changed, Some(event)) => Some(event.describe(member)),
            (ChangeState::Changed, None) => Some(format!("{member} was edited")),
            (ChangeState::Removed | ChangeState::Lost, _) => Some(format!("{member} was removed")),
            (ChangeState::Scaled, _) if counts_routine_changes => Some(format!("{member} was scaled or edited")),
            (ChangeState::Expired, _) if counts_routine_changes => Some(format!("{member} was removed")),
            _ => None,
        }
    }

    fn evidence_of_start(&self, tracking: &Tracking, change: Option<String>) -> Option<String> {
        let groups = || self.observations.0.iter().zip(&tracking.groups);
        let views = || groups().filter_map(|((_, observation), group)| observation.view().zip(group.as_ref()));
        let members =
            || views().flat_map(|(view, group)| view.members().filter(|member| is_expected_to_match(member, group)));
        let has_mismatch = |(view, group): (&View<'_>, &Group)| {
            let mut mismatched = view.members.with(MemberTrait::Mismatched);
            mismatched.any(|member| is_expected_to_match(member, group))
        };
        if self.plan.has_expect {
            let is_met =
                self.observations.unavailable().is_none() && members().next().is_some() && !views().any(has_mismatch);
            return is_met.then(|| "Every member matches expect".into());
        }
        let mut memberships = groups().filter_map(|((planned, _), _)| planned.membership.as_deref());
        let has_members = members().next().is_some() || memberships.any(|membership| !membership.named.is_empty());
        if self.plan.baseline == Baseline::None && has_members {
            return Some("The change was made before the watch began".into());
        }
        change
    }
}

impl Owners<'_> {
    fn is_member(&self, owner: Uid) -> bool {
        let members = self.observations.views().flat_map(|(_, view)| view.members());
        self.uids
            .get_or_init(|| members.map(|member| member.uid).collect())
            .contains(&owner)
    }
}

impl ReferencePart<'_> {
    fn classify(&self, member: &Member, history: &mut ChangeHistory) {
        history.is_hook = member.marks.is_helm_hook && self.membership.hooks.is_some();
        history.is_left_out = self.leaves_out(member);
    }

    fn leaves_out(&self, member: &Member) -> bool {
        let is_owned = member.owner.is_some_and(|owner| self.owners.is_member(owner));
        member.marks.is_ignored || (is_owned && !self.membership.named.contains_key(&member.name))
    }
}

fn is_expected_to_match(member: &Member, group: &Group) -> bool {
    let Some(history) = group.changes.get(&member.name) else {
        return false;
    };
    let is_past_job = member.assessment.ended && !history.state.is_followed();
    let is_of_another_change = member.assessment.ended && member.mismatch.is_some();
    !(history.is_left_out || history.state.is_removal() || is_past_job || is_of_another_change)
}

fn state_of_newcomer(history: &ChangeHistory) -> ChangeState {
    // Helm deletes the last release's hook only to make room for this one's.
    if history.was_at_baseline && !history.is_hook {
        ChangeState::Changed
    } else {
        ChangeState::Added
    }
}

fn state_after_deletion(history: &ChangeHistory, presence: Option<Presence>, command_runs: bool) -> ChangeState {
    let state = history.state;
    let has_ended = history.ending != Ending::NotEnded;
    // How it ended is remembered, so its removal is no news.
    if state.is_removal() || (state.is_followed() && (has_ended || history.is_hook)) {
        return state;
    }
    if has_ended {
        return ChangeState::Expired;
    }
    // A command may remove what it has rolled out, but to remove what has not rolled out is to give up on it.
    let was_changed = matches!(state, ChangeState::Changed | ChangeState::Added);
    let is_tidied_up = command_runs && (!was_changed || history.stable_since.is_some());
    let may_go = match presence {
        Some(Presence::Required) => false,
        Some(Presence::MayGo) => is_tidied_up,
        Some(Presence::Undecided) | None => is_tidied_up || !was_changed,
        Some(Presence::MustGo) => true,
    };
    if may_go {
        ChangeState::Removed
    } else {
        ChangeState::Lost
    }
}
