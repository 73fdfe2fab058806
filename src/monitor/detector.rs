//! Compares each workload of one kind with its baseline.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{baseline::WorkloadBaseline, plan::KindPlan};
use crate::{
    api::{RolloutMemory, RolloutWatchSpec},
    hash::Uid,
    rules::Member,
    run::{ChangedMembers, MonitoredBaseline, Observation, RolloutNotes, Unavailable, View},
    tracker::{Context, Event, FailureTimers, FirstSeen, Role, Tracker},
};

pub struct Detector {
    plan: Arc<KindPlan>,
    /// The first observation is compared with this.
    known: Option<KnownWorkloads>,
    workloads: BTreeMap<Arc<str>, Workload>,
    /// Only what these workloads own has shown a start, first at this time. The cause may be an edit that has not arrived
    /// yet, and would be a second start when it does. So each keeps its baseline until a consistent read is through.
    unconfirmed: BTreeMap<Arc<str>, Timestamp>,
    /// Whether changes may have been withheld since the last observation.
    has_missed_changes: bool,
    unavailable: Option<Unavailable>,
}

/// What an earlier process, or an earlier spec, has left.
pub struct KnownWorkloads {
    pub baselines: BTreeMap<Uid, WorkloadBaseline>,
    pub unlisted: Unlisted,
}

/// Which of the workloads that have no entry are new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    AllNew,
    /// Those are new that were created after the monitor, which has this creation time and this resourceVersion.
    NewAfter(Timestamp, u64),
    NoneNew,
}

struct Workload {
    last_seen: Arc<Member>,
    baseline: WorkloadBaseline,
    is_selected: bool,
    /// The generation at which the workload last showed the number of its revision.
    numbered_at: Option<i64>,
}

/// What is known of a workload from before an observation.
enum Before {
    Nothing,
    Absent,
    Stored(WorkloadBaseline),
    Seen(Workload),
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
        for name in self.names_to_update(view) {
            let signalled_at = self.unconfirmed.remove(&name).unwrap_or(now);
            let member = view.members.get(&name);
            let before = self.take_before(&name, member, &mut events);
            let Some(member) = member else { continue };
            let starts = self.starts(member, &before, context, is_under_way(member.uid));
            match before {
                Before::Seen(workload) if are_only_related(&starts, member) && confirmed_at < Some(signalled_at) => {
                    self.unconfirmed.insert(name.clone(), signalled_at);
                    self.workloads.insert(name, workload);
                }
                before => events.extend(self.update(member, before, view, context, !starts.is_empty())),
            }
        }
        self.has_missed_changes = false;
        if let Some(known) = self.known.take() {
            let gone = known.baselines.into_keys();
            events.extend(gone.map(|uid| WorkloadEvent::Gone { name: "".into(), uid }));
            events.push(WorkloadEvent::Synced);
        }
        events
    }

    fn names_to_update(&self, view: &View<'_>) -> Vec<Arc<str>> {
        match &view.changed {
            ChangedMembers::Only(names) if !self.has_missed_changes => {
                let unconfirmed = self.unconfirmed.keys().filter(|name| !names.contains(name));
                names.iter().chain(unconfirmed).cloned().collect()
            }
            _ => view.names_with_gone(self.workloads.keys()),
        }
    }

    fn take_before(
        &mut self,
        name: &Arc<str>,
        member: Option<&Arc<Member>>,
        events: &mut Vec<WorkloadEvent>,
    ) -> Before {
        if let (Some(known), Some(member)) = (&mut self.known, member) {
            return known.take(member);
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

    fn update(
        &mut self,
        member: &Arc<Member>,
        before: Before,
        view: &View<'_>,
        context: Context<'_>,
        has_started: bool,
    ) -> Option<WorkloadEvent> {
        let baseline = WorkloadBaseline::new(member, before.baseline());
        let is_selected = self.is_selected(member);
        let tracker = if has_started {
            before.tracker(member, context)
        } else {
            None
        };
        let event = match tracker {
            Some(tracker) => Some(WorkloadEvent::Started(Box::new(NewRollout {
                name: member.name.clone(),
                spec: self.plan.watch_spec(&view.kind, &member.name),
                before: Some(before.for_run(member, tracker, &baseline)),
                baseline: baseline.clone(),
            }))),
            _ if before.is_same(&baseline, is_selected) => None,
            _ => Some(WorkloadEvent::Seen {
                name: member.name.clone(),
                baseline: baseline.clone(),
                is_selected,
            }),
        };
        let numbered_at = match before {
            _ if member.assessment.counter.is_some() => member.generation,
            Before::Seen(workload) => workload.numbered_at,
            _ => None,
        };
        let workload = Workload {
            last_seen: member.clone(),
            baseline,
            is_selected,
            numbered_at,
        };
        self.workloads.insert(member.name.clone(), workload);
        event
    }
}

/// Returns whether there is a start, and each comes from a signal of related objects.
fn are_only_related(starts: &[Event], member: &Member) -> bool {
    let related = || {
        member
            .assessment
            .start_signals
            .iter()
            .filter(|signal| signal.is_related)
    };
    let is_related = |start: &Event| matches!(start, Event::Signalled(meaning) if related().any(|signal| signal.meaning == *meaning));
    !starts.is_empty() && starts.iter().all(is_related)
}

impl KnownWorkloads {
    fn take(&mut self, member: &Member) -> Before {
        match (self.baselines.remove(&member.uid), self.unlisted) {
            (Some(baseline), _) => Before::Stored(baseline),
            (None, Unlisted::AllNew) => Before::Absent,
            // A creation time is in whole seconds. Within one, a workload that was written later may be the newer.
            (None, Unlisted::NewAfter(time, version)) if (member.since, member.version) > (Some(time), version) => {
                Before::Absent
            }
            _ => Before::Nothing,
        }
    }
}

impl Before {
    fn baseline(&self) -> Option<&WorkloadBaseline> {
        match self {
            Self::Nothing | Self::Absent => None,
            Self::Stored(baseline) | Self::Seen(Workload { baseline, .. }) => Some(baseline),
        }
    }

    fn tracker(&self, member: &Member, context: Context<'_>) -> Option<Tracker> {
        Some(match self {
            Self::Nothing => return None,
            Self::Absent => Tracker::unseen(),
            Self::Stored(baseline) => baseline.tracker(member, FirstSeen::AfterChange, context),
            Self::Seen(workload) => workload
                .baseline
                .tracker(&workload.last_seen, FirstSeen::BeforeChange, context),
        })
    }

    fn is_start(&self, event: &Event, member: &Member, is_under_way: bool) -> bool {
        match event {
            Event::Created | Event::Revised(_) => !event.is_only_scaling(),
            // A lower partition, a resume or an operator's own edit is a further step of the same rollout.
            _ if is_under_way => false,
            // The number also rises late for an undo that was seen. One that was not has taken two generations.
            Event::UndoneUnseen { .. } => match (self, member.generation) {
                (
                    Self::Seen(Workload {
                        numbered_at: Some(was), ..
                    }),
                    Some(is),
                ) => is.saturating_sub(*was) >= 2,
                _ => true,
            },
            _ => true,
        }
    }

    fn is_same(&self, baseline: &WorkloadBaseline, is_selected: bool) -> bool {
        let Self::Seen(workload) = self else { return false };
        workload.is_selected == is_selected && workload.baseline == *baseline
    }

    fn for_run(&self, member: &Member, tracker: Tracker, after: &WorkloadBaseline) -> MonitoredBaseline {
        let mut previous_write = None;
        let mut failures = FailureTimers::default();
        if let Self::Seen(workload) = self {
            previous_write = Some(workload.last_seen.provenance.last_write());
            // The rollout may be the fix for these.
            failures.note_preexisting(workload.last_seen.assessment.findings.iter());
        }
        let previous_images = self.baseline().map(|baseline| baseline.images.to_string());
        let record = RolloutMemory {
            previous_images: previous_images.unwrap_or_default(),
            baseline: after.to_string(),
            ..RolloutMemory::default()
        };
        MonitoredBaseline {
            rollout: RolloutNotes { record, previous_write },
            name: member.name.clone(),
            tracker,
            failures,
        }
    }
}
