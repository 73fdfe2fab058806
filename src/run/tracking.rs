//! Takes a run to its baseline and its start, and keeps its trackers up to date.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::{
    aggregate::AggregateStatus,
    command::CommandState,
    group::Group,
    members::MemberTrait,
    observation::{ChangedMembers, Observation, Observations, View},
    phase::{Arming, Phase, Timers, Tracking},
    plan::{Plan, PlannedReference},
};
use crate::{
    api::{Baseline, Reason},
    rules::Member,
    tracker::{Context, Event, FirstSeen},
};

/// What one update of a run's trackers found.
#[derive(Default)]
pub struct Tracked {
    /// `RolledBack` or `Superseded`, with a sentence about the cause.
    pub verdict: Option<(Reason, String)>,
    /// In a release, this labels the member that the verdict is about.
    pub culprit: String,
    pub matches_expect: bool,
    /// Each has the place of its reference, and its name.
    pub changed_trackers: Vec<(usize, Arc<str>)>,
    /// Even an empty group adds its count to the record.
    pub has_new_group: bool,
}

pub struct TrackerUpdate<'a> {
    pub plan: &'a Plan,
    pub observations: &'a Observations<'a>,
    pub command: Option<&'a CommandState>,
    /// This is set if earlier changes were not taken in, so that every member must be.
    pub all_members: bool,
    /// Whether a monitor began the run.
    pub is_monitored: bool,
    pub now: Timestamp,
}

impl TrackerUpdate<'_> {
    pub fn apply(&self, phase: &mut Phase) -> Tracked {
        let mut tracked = Tracked::default();
        let events = match phase {
            Phase::Armed(tracking) => self.update_groups(tracking, false, &mut tracked),
            Phase::Started(tracking, _) => self.update_groups(tracking, true, &mut tracked),
            Phase::Syncing | Phase::AwaitingBaseline => {
                let Some(tracking) = self.take_baseline() else {
                    return tracked;
                };
                *phase = Phase::Armed(tracking);
                tracked.changed_trackers = phase.all_trackers();
                Vec::new()
            }
            Phase::Done { .. } => return tracked,
        };
        if matches!(phase, Phase::Armed(_))
            && let Some(evidence) = self.evidence_of_start(phase, &events)
        {
            self.start(phase, &evidence);
        }
        if phase.start().is_some() {
            tracked.matches_expect = self.matches_expect(phase);
            tracked.verdict = self.verdict(&events, tracked.matches_expect);
        }
        tracked
    }

    /// At most this many trackers can change.
    pub fn reach(&self, phase: &Phase) -> usize {
        let of_reference = |(index, (_, observation)): (usize, &(_, Observation<'_>))| match observation.view() {
            Some(View {
                changed: ChangedMembers::Only(names),
                ..
            }) if phase.group(index).is_some() && !self.all_members => names.len(),
            Some(view) => view.members.len(),
            None => 0,
        };
        self.observations.0.iter().enumerate().map(of_reference).sum()
    }

    fn context<'v>(
        &self,
        planned: &PlannedReference,
        view: &'v View<'_>,
        started: bool,
        complete: bool,
    ) -> Context<'v> {
        Context {
            role: planned.role,
            rule: &view.rule,
            by_selector: planned.reference.selector.is_some(),
            in_release: false,
            has_expect: self.plan.has_expect,
            started,
            command_runs: self.command.is_some_and(CommandState::is_running),
            complete: complete || view.rule.built_in.related.iter().all(|related| related.on_demand),
        }
    }

    fn take_baseline(&self) -> Option<Tracking> {
        let Self { plan, observations, .. } = *self;
        if observations.is_disconnected()
            || observations
                .targets()
                .any(|(_, target)| target.baseline_view().is_none())
        {
            return None;
        }
        let already_made = plan.baseline == Baseline::None || self.matches_expect(&Phase::AwaitingBaseline);
        let must_be_stable = !already_made && plan.baseline == Baseline::WhenStable;
        let is_stable = |(planned, target): &(&PlannedReference, Observation<'_>)| {
            AggregateStatus::of(plan, planned, target, None, false).stable
        };
        if must_be_stable && !observations.targets().all(is_stable) {
            return None;
        }

        let mut timers = Timers::default();
        let groups = observations.0.iter().map(|(planned, observation)| {
            let view = observation.baseline_view()?;
            // With `expect`, the matching rollout is the user's own, and so is any failure that the target has then.
            let failures_count = already_made || (planned.is_target() && plan.has_expect);
            if !failures_count {
                timers
                    .failures
                    .note_preexisting(view.members().flat_map(|member| &member.assessment.findings));
            }
            let first_seen = if already_made && planned.is_target() {
                FirstSeen::AfterChange
            } else {
                FirstSeen::BeforeChange
            };
            let mut group = Group::new(view, first_seen, self.context(planned, view, false, true));
            // What the command changes is its own rollout, even if the target matches before it.
            if self.command.is_some() && plan.has_expect {
                for (_, tracker) in group.trackers.iter_mut() {
                    tracker.await_another_revision();
                }
            }
            for member in view
                .members()
                .filter(|member| self.ended_before_command(planned, member))
            {
                if let Some(tracker) = group.trackers.get_mut(&member.name) {
                    tracker.note_end_before_change();
                }
            }
            Some(group)
        });
        let groups = groups.collect();
        Some(Tracking {
            arming: Arming {
                at: self.now,
                was_stable: must_be_stable,
            },
            groups,
            timers,
        })
    }

    /// Returns the events of the targets, each with the name of its object.
    fn update_groups(&self, tracking: &mut Tracking, started: bool, tracked: &mut Tracked) -> Vec<(String, Event)> {
        let mut events = Vec::new();
        let observed = self.observations.0.iter().zip(&mut tracking.groups);
        for (index, ((planned, observation), group)) in observed.enumerate() {
            let (view, complete) = match observation {
                Observation::Complete(view) => (view, true),
                // A kind that is no longer served says nothing about its objects.
                Observation::Partial(view, cause) if !cause.is_kind_not_found() => (view, false),
                _ => continue,
            };
            let context = self.context(planned, view, started, complete);
            match group {
                Some(group) => {
                    let changed = if self.all_members {
                        &ChangedMembers::All
                    } else {
                        &view.changed
                    };
                    let update = group.update(view, changed, context);
                    tracked
                        .changed_trackers
                        .extend(update.changed_trackers.into_iter().map(|name| (index, name)));
                    // A target that should be absent has no rollout to undo or to supersede.
                    if planned.is_target() && !planned.reference.absent {
                        events.extend(
                            update
                                .events
                                .into_iter()
                                .map(|(name, event)| (format!("{}/{name}", view.kind), event)),
                        );
                    }
                }
                None if complete => {
                    *group = Some(Group::new(view, FirstSeen::BeforeChange, context));
                    tracked.has_new_group = true;
                    tracked
                        .changed_trackers
                        .extend(view.members().map(|member| (index, member.name.clone())));
                    // It could not be read at the baseline, so its failures may well be older than the change.
                    if self.plan.baseline != Baseline::None {
                        tracking
                            .timers
                            .failures
                            .note_preexisting(view.members().flat_map(|member| &member.assessment.findings));
                    }
                }
                None => {}
            }
        }
        events
    }

    /// Before the baseline, this tells the Jobs of earlier commands, which a selector finds even if they match `expect`.
    fn ended_before_command(&self, planned: &PlannedReference, member: &Member) -> bool {
        let is_selected_target = planned.is_target() && planned.reference.selector.is_some();
        self.command.is_some() && self.plan.baseline != Baseline::None && is_selected_target && member.assessment.ended
    }

    fn matches_expect(&self, phase: &Phase) -> bool {
        let matches = |(index, (planned, observation)): (usize, &(&PlannedReference, Observation<'_>))| {
            let had_ended = |member: &Member| match phase.group(index) {
                Some(group) => group.had_ended(member),
                None => {
                    (member.assessment.ended && member.mismatch.is_some()) || self.ended_before_command(planned, member)
                }
            };
            let is_matched = |view: &View<'_>| {
                view.members.with(MemberTrait::Mismatched).all(had_ended) && !view.members().all(had_ended)
            };
            !planned.is_target() || observation.view().is_some_and(is_matched)
        };
        self.plan.has_expect && self.observations.0.iter().enumerate().all(matches)
    }

    fn evidence_of_start(&self, phase: &Phase, events: &[(String, Event)]) -> Option<String> {
        if self.plan.has_expect {
            return self.matches_expect(phase).then(|| "The target matches expect".into());
        }
        if self.plan.baseline != Baseline::None || (self.is_monitored && !events.is_empty()) {
            return events.first().map(|(object, event)| event.describe(object));
        }
        let exists = |(planned, target): &(&PlannedReference, Observation<'_>)| {
            let may_be_empty = planned.reference.absent || planned.reference.min_count == Some(0);
            let has_members = target.view().is_some_and(|view| !view.members.is_empty());
            has_members || (may_be_empty && target.unavailable().is_none())
        };
        self.observations
            .targets()
            .all(exists)
            .then(|| "The change was made before the watch began".into())
    }

    fn start(&self, phase: &mut Phase, evidence: &str) {
        let Phase::Armed(tracking) = phase else {
            return;
        };
        for ((planned, observation), group) in self.observations.0.iter().zip(&mut tracking.groups) {
            if let Some((view, group)) = observation.view().zip(group.as_mut()) {
                group.start(view, self.context(planned, view, true, true));
            }
        }
        phase.begin(evidence, self.now);
    }

    /// A rollback says more than `Superseded` does, and a mismatch says more than a further revision.
    fn verdict(&self, events: &[(String, Event)], matches_expect: bool) -> Option<(Reason, String)> {
        let is_excused = |event| {
            self.plan.has_expect
                && self
                    .command
                    .is_some_and(|command| command.excuses(event, matches_expect))
        };
        let (reason, object, event) = events
            .iter()
            .filter(|(_, event)| !is_excused(event))
            .filter_map(|(object, event)| Some((self.verdict_of(event)?, object, event)))
            .min_by_key(|(reason, _, event)| (*reason != Reason::RolledBack, matches!(event, Event::MovedOn(_))))?;
        Some((reason, event.describe(object)))
    }

    /// A monitor's run ends exactly when the monitor begins the next one.
    fn verdict_of(&self, event: &Event) -> Option<Reason> {
        match event {
            Event::Recreated if self.is_monitored => Some(Reason::Superseded),
            // After a quick undo, the revision's number may rise late, when the run for that undo has begun.
            Event::UndoneUnseen { .. } if self.is_monitored => None,
            _ => event.verdict(self.plan.if_superseded),
        }
    }
}
