//! What only the leader holds for a monitor: the baselines, and the rollouts whose watch has no stored status yet.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    action::{Action, Actions, WriteOutcome},
    baselines::{BaselineEntry, BaselineTable},
    link::WorkloadKey,
    series::{FailureStreak, Series, WatchStage},
    status::{NotReady, StatusSchedule, retry_delay},
    stored_monitor::StoredMonitor,
};
use crate::{
    api::RolloutWatchSpec,
    api_error::ApiError,
    engine::RunId,
    hash::Uid,
    monitor::{NewRollout, Unlisted, WorkloadBaseline},
    time::{Backoff, DueTimes, after},
};

/// This many rollouts may wait for a watch, beyond one for each workload.
const MAX_SURPLUS_WAITING: usize = 1000;
/// A watch that was created but has not arrived in this time is created again, in case it was deleted unseen.
const ARRIVAL_TIMEOUT: SignedDuration = SignedDuration::from_secs(10);

pub struct Recording {
    pub id: RunId,
    pub baselines: BaselineTable,
    pub schedule: StatusSchedule,
    /// These are the selected workloads that exist and have had a rollout.
    pub measured: BTreeMap<WorkloadKey, FailureStreak>,
    /// The stored baselines may be behind the newest watch of these workloads.
    pub behind: BTreeSet<WorkloadKey>,
    /// The status that is being written catches up with these.
    pub catching_up: BTreeSet<WorkloadKey>,
    unstored: BTreeMap<WorkloadKey, Unstored>,
    /// The watches of one workload are created in order, so this has the first waiting rollout of each.
    creations: DueTimes<WorkloadKey>,
    waiting: usize,
}

#[derive(Default)]
struct Unstored {
    /// For each rollout whose status is not stored, this has what the table of baselines held before it.
    undo: VecDeque<(u64, Uid, Option<BaselineEntry>)>,
    waiting: VecDeque<WaitingRollout>,
    /// This is `None` while a request is under way.
    create_at: Option<Timestamp>,
    backoff: Backoff,
    failure: Option<ApiError>,
}

/// A rollout that has a run, but no watch yet.
struct WaitingRollout {
    sequence: u64,
    run: RunId,
    spec: RolloutWatchSpec,
    baseline: WorkloadBaseline,
}

impl Recording {
    /// Resumes from the later of the stored table of baselines and each workload's newest watch.
    pub fn resume(id: RunId, monitor: &StoredMonitor, all_series: &BTreeMap<WorkloadKey, Series>) -> Self {
        let mut baselines = BaselineTable::load(&monitor.status.baselines);
        let is_new = monitor.unlisted() != Unlisted::NoneNew;
        for (key, series) in all_series {
            // The watches of a kind that was not monitored for a while say nothing about that time.
            if let Some((sequence, baseline)) = series.newest_baseline()
                && (is_new || baselines.is_complete(&key.resource))
                && baselines
                    .get(&key.resource, baseline.uid)
                    .is_none_or(|entry| entry.sequence < sequence)
            {
                let entry = BaselineEntry {
                    sequence,
                    baseline: baseline.clone(),
                    is_selected: true,
                };
                baselines.set(&key.resource, baseline.uid, Some(entry));
            }
        }
        Self {
            id,
            baselines,
            schedule: StatusSchedule::default(),
            measured: BTreeMap::new(),
            behind: all_series.keys().cloned().collect(),
            catching_up: BTreeSet::new(),
            unstored: BTreeMap::new(),
            creations: DueTimes::default(),
            waiting: 0,
        }
    }

    /// Numbers a rollout that has just started, and puts it in line for a watch.
    pub fn add(&mut self, key: &WorkloadKey, series: &Series, rollout: NewRollout, run: RunId, now: Timestamp) {
        let uid = rollout.baseline.uid;
        let unstored = self.unstored.entry(key.clone()).or_default();
        let in_table = self.baselines.get(&key.resource, uid).map_or(0, |entry| entry.sequence);
        let in_line = unstored.undo.back().map_or(0, |(sequence, ..)| *sequence);
        let last = series.last_sequence().max(in_table).max(in_line);
        let is_being_deleted = |sequence: &u64| {
            series
                .watches
                .get(sequence)
                .is_some_and(|watch| watch.prune_at.is_some())
        };
        let mut later = last.saturating_add(1)..u64::MAX;
        let sequence = later.find(|sequence| !is_being_deleted(sequence)).unwrap_or(u64::MAX);
        let baseline = rollout.baseline.clone();
        let entry = BaselineEntry {
            sequence,
            baseline: rollout.baseline,
            is_selected: true,
        };
        let earlier = self.baselines.set(&key.resource, uid, Some(entry));
        unstored.undo.push_back((sequence, uid, earlier));
        unstored.waiting.push_back(WaitingRollout {
            sequence,
            run,
            spec: rollout.spec,
            baseline,
        });
        self.waiting += 1;
        if unstored.waiting.len() == 1 {
            self.schedule_creation(key, Some(now));
        }
    }

    /// If too many rollouts are waiting, gives up the oldest of the workload that has the most, and returns that workload.
    pub fn abandon_surplus(&mut self, now: Timestamp, actions: &mut Actions) -> Option<WorkloadKey> {
        if self.waiting <= self.baselines.count_all() + MAX_SURPLUS_WAITING {
            return None;
        }
        let waiting = self
            .unstored
            .iter()
            .filter(|(_, unstored)| !unstored.waiting.is_empty());
        let is_gone = |key| !self.measured.contains_key(key);
        let (key, _) = waiting.max_by_key(|(key, unstored)| (unstored.waiting.len(), is_gone(*key)))?;
        let key = key.clone();
        let rollout = self.take_first(&key, now)?;
        actions.push(Action::Stop(rollout.run));
        self.note_stored(&key, rollout.sequence);
        Some(key)
    }

    /// Hands each run over whose watch has arrived.
    pub fn hand_over(&mut self, key: &WorkloadKey, series: &mut Series, now: Timestamp, actions: &mut Actions) {
        while let Some(first) = self.unstored.get(key).and_then(|unstored| unstored.waiting.front())
            && let Some(watch) = series.watches.get_mut(&first.sequence)
            && watch.stage == WatchStage::Unclaimed
            && let Some(rollout) = self.take_first(key, now)
        {
            watch.stage = WatchStage::Claimed;
            watch.baseline = Some(rollout.baseline);
            actions.push(Action::HandOver {
                watch: watch.id,
                run: rollout.run,
            });
        }
    }

    /// Lets the table of baselines show the rollouts up to this number, unless they are still waiting for a watch.
    pub fn note_stored(&mut self, key: &WorkloadKey, sequence: u64) {
        self.behind.insert(key.clone());
        let Some(unstored) = self.unstored.get_mut(key) else {
            return;
        };
        let first_waiting = unstored.waiting.front().map_or(u64::MAX, |rollout| rollout.sequence);
        unstored
            .undo
            .retain(|(later, ..)| *later > sequence || *later >= first_waiting);
        if unstored.undo.is_empty() {
            self.unstored.remove(key);
        }
    }

    pub fn has_unstored(&self, key: &WorkloadKey) -> bool {
        self.unstored.contains_key(key)
    }

    pub fn is_waiting(&self, key: &WorkloadKey, sequence: u64) -> bool {
        let mut waiting = self
            .unstored
            .get(key)
            .into_iter()
            .flat_map(|unstored| &unstored.waiting);
        waiting.any(|rollout| rollout.sequence == sequence)
    }

    pub fn count_waiting(&self) -> usize {
        self.waiting
    }

    /// Returns the run of each rollout that has no watch yet, with its kind and the UID of its workload.
    pub fn waiting_runs(&self) -> impl Iterator<Item = (&Arc<str>, Uid, RunId)> {
        self.unstored.iter().flat_map(|(key, unstored)| {
            let waiting = unstored.waiting.iter();
            waiting.map(|rollout| (&key.resource, rollout.baseline.uid, rollout.run))
        })
    }

    pub fn next_creation_at(&self) -> Option<Timestamp> {
        self.creations.earliest()
    }

    /// Returns the workload, the number and the spec of the watch that is due first.
    pub fn take_creation(&mut self) -> Option<(WorkloadKey, u64, RolloutWatchSpec)> {
        let key = self.creations.first_due().next()?;
        self.schedule_creation(&key, None);
        let first = self.unstored.get(&key)?.waiting.front()?;
        Some((key, first.sequence, first.spec.clone()))
    }

    pub fn finish_creation(&mut self, key: &WorkloadKey, sequence: u64, outcome: WriteOutcome, now: Timestamp) {
        let Some(unstored) = self.unstored.get_mut(key) else {
            return;
        };
        if unstored.waiting.front().is_none_or(|first| first.sequence != sequence) {
            return;
        }
        unstored.failure = outcome.error().cloned();
        let next_try = match outcome {
            WriteOutcome::Landed => after(now, ARRIVAL_TIMEOUT),
            WriteOutcome::Failed(error) => now + retry_delay(&mut unstored.backoff, &error),
            WriteOutcome::NameTaken => {
                self.skip_number(key, sequence);
                now
            }
        };
        self.schedule_creation(key, Some(next_try));
    }

    /// Gives the rollout with this number, and all after it, the next one.
    fn skip_number(&mut self, key: &WorkloadKey, taken: u64) {
        let Some(unstored) = self.unstored.get_mut(key) else {
            return;
        };
        let skip = |sequence: &mut u64| *sequence = sequence.saturating_add((*sequence >= taken).into());
        let mut workloads = BTreeSet::new();
        for rollout in &mut unstored.waiting {
            skip(&mut rollout.sequence);
            workloads.insert(rollout.baseline.uid);
        }
        for (sequence, _, earlier) in &mut unstored.undo {
            skip(sequence);
            if let Some(earlier) = earlier {
                skip(&mut earlier.sequence);
            }
        }
        for uid in workloads {
            if let Some(entry) = self.baselines.get_mut(&key.resource, uid) {
                skip(&mut entry.sequence);
            }
        }
    }

    pub fn creation_failure(&self) -> Option<NotReady> {
        self.unstored.values().find_map(|unstored| {
            Some(NotReady::CreateFailed {
                cause: unstored.failure.clone()?,
                workload: unstored.waiting.front()?.spec.target.label(),
            })
        })
    }

    /// Returns the table of baselines as it may be stored now.
    pub fn storable_baselines(&self, all_series: &BTreeMap<WorkloadKey, Series>) -> BaselineTable {
        let mut baselines = self.baselines.clone();
        for (key, unstored) in &self.unstored {
            for (_, uid, earlier) in unstored.undo.iter().rev() {
                baselines.set(&key.resource, *uid, earlier.clone());
            }
        }
        // The watch of a rollout that is under way may yet get a later baseline, so a lower number is stored.
        // The next leader then resumes from that watch.
        for (key, series) in all_series {
            for uid in series
                .under_way()
                .filter_map(|watch| Some(watch.baseline.as_ref()?.uid))
            {
                if let Some(entry) = baselines.get_mut(&key.resource, uid) {
                    entry.sequence = entry.sequence.saturating_sub(1);
                }
            }
        }
        baselines
    }

    fn take_first(&mut self, key: &WorkloadKey, now: Timestamp) -> Option<WaitingRollout> {
        let unstored = self.unstored.get_mut(key)?;
        let first = unstored.waiting.pop_front()?;
        unstored.backoff = Backoff::default();
        unstored.failure = None;
        let next_at = (!unstored.waiting.is_empty()).then_some(now);
        self.waiting -= 1;
        self.schedule_creation(key, next_at);
        Some(first)
    }

    fn schedule_creation(&mut self, key: &WorkloadKey, at: Option<Timestamp>) {
        if let Some(unstored) = self.unstored.get_mut(key) {
            self.creations.set(key, &mut unstored.create_at, at);
        }
    }
}
