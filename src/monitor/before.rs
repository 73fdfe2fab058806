//! What is known of a workload from before an observation, and which of a tracker's events are then a start.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::baseline::WorkloadBaseline;
use crate::{
    api::RolloutMemory,
    hash::Uid,
    rules::Member,
    run::{MonitoredBaseline, RolloutNotes},
    tracker::{Context, Event, FailureTimers, FirstSeen, Tracker},
};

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

pub struct Workload {
    last_seen: Arc<Member>,
    pub baseline: WorkloadBaseline,
    pub is_selected: bool,
    /// The generation at which the workload last showed the number of its revision.
    numbered_at: Option<i64>,
}

pub enum Before {
    Nothing,
    Absent,
    Stored(WorkloadBaseline),
    Seen(Workload),
}

impl KnownWorkloads {
    pub fn before(&self, member: &Member) -> Before {
        match (self.baselines.get(&member.uid), self.unlisted) {
            (Some(baseline), _) => Before::Stored(baseline.clone()),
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

    /// Returns what is known once the workload has been seen as `member`.
    pub fn after(&self, member: &Arc<Member>, is_selected: bool) -> Workload {
        let (last_seen, numbered_at) = match self {
            Self::Seen(workload) => (Some(&*workload.last_seen), workload.numbered_at),
            _ => (None, None),
        };
        let is_numbered = member.assessment.counter.is_some();
        Workload {
            last_seen: member.clone(),
            baseline: WorkloadBaseline::new(member, self.baseline(), last_seen),
            is_selected,
            numbered_at: if is_numbered { member.generation } else { numbered_at },
        }
    }

    pub fn tracker(&self, member: &Member, context: Context<'_>) -> Option<Tracker> {
        Some(match self {
            Self::Nothing => return None,
            Self::Absent => Tracker::unseen(),
            Self::Stored(baseline) => baseline.tracker(member, FirstSeen::AfterChange, context),
            Self::Seen(workload) => workload
                .baseline
                .tracker(&workload.last_seen, FirstSeen::BeforeChange, context),
        })
    }

    pub fn is_start(&self, event: &Event, member: &Member, is_under_way: bool) -> bool {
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

    pub fn is_same(&self, after: &Workload) -> bool {
        let Self::Seen(workload) = self else { return false };
        workload.is_selected == after.is_selected && workload.baseline == after.baseline
    }

    pub fn for_run(&self, member: &Member, tracker: Tracker, after: &WorkloadBaseline) -> MonitoredBaseline {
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
