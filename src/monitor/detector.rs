//! Compares each workload of one kind with its baseline.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    baseline::WorkloadBaseline,
    before::{Before, KnownWorkloads, Workload},
    plan::KindPlan,
};
use crate::{
    api::RolloutWatchSpec,
    hash::Uid,
    rules::{Member, StartSignal},
    run::{ChangedMembers, MonitoredBaseline, Observation, Unavailable, View},
    tracker::{Context, Event, Role},
};

pub struct Detector {
    plan: Arc<KindPlan>,
    /// The first observation is compared with this.
    known: Option<KnownWorkloads>,
    workloads: BTreeMap<Arc<str>, Workload>,
    unconfirmed: BTreeMap<Arc<str>, UnconfirmedStart>,
    /// Whether changes may have been withheld since the last observation.
    has_missed_changes: bool,
    unavailable: Option<Unavailable>,
}

/// A start that only related objects show. Its cause may be an edit that has not arrived yet, and would be a second
/// start when it does. So the workload keeps its baseline until a consistent read is through.
struct UnconfirmedStart {
    since: Timestamp,
    /// If the change is undone meanwhile, the undo is a start from this state.
    signalled: Workload,
}

pub enum WorkloadEvent {
    /// The baseline is new or has changed, or the workload has joined or left the selector.
    Seen {
        name: Arc<str>,
        baseline: WorkloadBaseline,
        is_selected: bool,
    },
    /// The name is empty if the workload went before the first observation.
    Gone {
        name: Arc<str>,
        uid: Uid,
    },
    Started(Box<NewRollout>),
    /// The events so far cover every workload.
    Synced,
    /// The kind cannot be read for this cause, or can be again.
    Availability(Option<Unavailable>),
}

pub struct NewRollout {
    pub name: Arc<str>,
    pub spec: RolloutWatchSpec,
    /// The workload as it is after the change.
    pub baseline: WorkloadBaseline,
    /// The engine takes this, to begin the run.
    pub before: Option<MonitoredBaseline>,
}

impl Detector {
    pub fn new(plan: Arc<KindPlan>, known: KnownWorkloads) -> Self {
        Self {
            plan,
            known: Some(known),
            workloads: BTreeMap::new(),
            unconfirmed: BTreeMap::new(),
            has_missed_changes: false,
            unavailable: None,
        }
    }

    pub fn is_synced(&self) -> bool {
        self.known.is_none()
    }

    pub fn needs_consistent_read(&self) -> bool {
        !self.unconfirmed.is_empty() && !self.has_missed_changes
    }

    /// `is_under_way` says whether the workload with this UID has a run that is not done. `confirmed_at` is when the last
    /// consistent read that is through began.
    pub fn observe(
        &mut self,
        observation: &Observation<'_>,
        is_under_way: impl Fn(Uid) -> bool,
        confirmed_at: Option<Timestamp>,
        now: Timestamp,
    ) -> Vec<WorkloadEvent> {
        let mut events = Vec::new();
        let cause = observation.unavailable();
        // A list that is under way is no news.
        if cause != self.unavailable.as_ref() && !cause.is_some_and(Unavailable::is_syncing) {
            self.unavailable = cause.cloned();
            events.push(WorkloadEvent::Availability(cause.cloned()));
        }
        let view = match &self.known {
            Some(known) if known.baselines.is_empty() => observation.baseline_view(),
            // A kind that is no longer served says nothing about its objects.
            _ if cause.is_some_and(Unavailable::is_kind_not_found) => None,
            Some(_) => observation.baseline_view(),
            None => observation.view(),
        };
        let Some(view) = view else {
            self.has_missed_changes = true;
            return events;
        };
        let context = Context {
            role: Role::Target,
            rule: &view.rule,
            by_selector: false,
            // As in a release, neither scaling nor a pod that dies is a start.
            in_release: true,
            has_expect: false,
            started: false,
            command_runs: false,
            complete: cause.is_none(),
        };
        let names = self.names_to_update(view);
        self.has_missed_changes = false;
        // The first observation must cover every workload, so all of it waits for an unconfirmed start.
        self.note_first_unconfirmed_starts(view, context, &is_under_way, now);
        if !self.is_synced() && self.unconfirmed.values().any(|start| confirmed_at < Some(start.since)) {
            return events;
        }
        for name in names {
            let unconfirmed = self.unconfirmed.remove(&name);
            let since = unconfirmed.as_ref().map_or(now, |start| start.since);
            let member = view.members.get(&name);
            let mut before = self.take_before(&name, member, &mut events);
            let Some(member) = member else { continue };
            let starts_from = |before: &Before| self.starts(member, before, context, is_under_way(member.uid));
            let mut starts = starts_from(&before);
            if starts.is_empty()
                && let Some(start) = unconfirmed
            {
                let signalled = Before::Seen(start.signalled);
                starts = starts_from(&signalled);
                if !starts.is_empty() {
                    before = signalled;
                }
            }
            let after = before.after(member, self.is_selected(member));
            match before {
                Before::Seen(workload) if are_only_related(&starts, member) && confirmed_at < Some(since) => {
                    let start = UnconfirmedStart {
                        since,
                        signalled: after,
                    };
                    self.unconfirmed.insert(name.clone(), start);
                    self.workloads.insert(name, workload);
                }
                before => {
                    events.extend(self.event_for(member, &before, &after, view, context, !starts.is_empty()));
                    self.workloads.insert(name, after);
                }
            }
        }
        if let Some(known) = self.known.take() {
            let gone = known.baselines.into_keys();
            events.extend(gone.map(|uid| WorkloadEvent::Gone { name: "".into(), uid }));
            events.push(WorkloadEvent::Synced);
        }
        events
    }

    fn note_first_unconfirmed_starts(
        &mut self,
        view: &View<'_>,
        context: Context<'_>,
        is_under_way: impl Fn(Uid) -> bool,
        now: Timestamp,
    ) {
        let Some(known) = &self.known else { return };
        let has_related_signals = |member: &&Arc<Member>| related_signals(member).next().is_some();
        for member in view.members.iter().filter(has_related_signals) {
            let before = known.before(member);
            if are_only_related(&self.starts(member, &before, context, is_under_way(member.uid)), member) {
                let start = UnconfirmedStart {
                    since: now,
                    signalled: before.after(member, self.is_selected(member)),
                };
                self.unconfirmed.entry(member.name.clone()).or_insert(start);
            }
        }
    }

    fn names_to_update(&self, view: &View<'_>) -> Vec<Arc<str>> {
        match &view.changed {
            ChangedMembers::Only(names) if self.is_synced() && !self.has_missed_changes => {
                let unconfirmed = self.unconfirmed.keys().filter(|name| !names.contains(name));
                names.iter().chain(unconfirmed).cloned().collect()
            }
            _ => view.names_with_gone(self.workloads.keys().chain(self.unconfirmed.keys())),
        }
    }

    fn take_before(
        &mut self,
        name: &Arc<str>,
        member: Option<&Arc<Member>>,
        events: &mut Vec<WorkloadEvent>,
    ) -> Before {
        if let (Some(known), Some(member)) = (&mut self.known, member) {
            let before = known.before(member);
            known.baselines.remove(&member.uid);
            return before;
        }
        let Some(workload) = self.workloads.remove(name) else {
            return Before::Absent;
        };
        let uid = workload.baseline.uid;
        if member.is_some_and(|member| member.uid == uid) {
            return Before::Seen(workload);
        }
        events.push(WorkloadEvent::Gone {
            name: name.clone(),
            uid,
        });
        Before::Absent
    }

    fn is_selected(&self, member: &Member) -> bool {
        self.plan.selector.matches(|key| member.labels.get(key))
    }

    fn starts(&self, member: &Member, before: &Before, context: Context<'_>, is_under_way: bool) -> Vec<Event> {
        if member.terminating || !self.is_selected(member) {
            return Vec::new();
        }
        let Some(mut tracker) = before.tracker(member, context) else {
            return Vec::new();
        };
        let mut events = tracker.update(Some(member), context);
        events.retain(|event| before.is_start(event, member, is_under_way));
        events
    }

    fn event_for(
        &self,
        member: &Member,
        before: &Before,
        after: &Workload,
        view: &View<'_>,
        context: Context<'_>,
        has_started: bool,
    ) -> Option<WorkloadEvent> {
        if has_started && let Some(tracker) = before.tracker(member, context) {
            return Some(WorkloadEvent::Started(Box::new(NewRollout {
                name: member.name.clone(),
                spec: self.plan.watch_spec(&view.kind, &member.name),
                before: Some(before.for_run(member, tracker, &after.baseline)),
                baseline: after.baseline.clone(),
            })));
        }
        (!before.is_same(after)).then(|| WorkloadEvent::Seen {
            name: member.name.clone(),
            baseline: after.baseline.clone(),
            is_selected: after.is_selected,
        })
    }
}

fn related_signals(member: &Member) -> impl Iterator<Item = &StartSignal> {
    let signals = member.assessment.start_signals.iter();
    signals.filter(|signal| signal.is_related)
}

/// Returns whether there is a start, and each comes from a signal of related objects.
fn are_only_related(starts: &[Event], member: &Member) -> bool {
    let is_related = |start: &Event| matches!(start, Event::Signalled(meaning) if related_signals(member).any(|signal| signal.meaning == *meaning));
    !starts.is_empty() && starts.iter().all(is_related)
}
