//! The watches that a monitor has for one workload.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::action::{Action, Actions, MetricChange};
use crate::{
    api::RolloutWatchStatus,
    hash::Uid,
    history::HistoryOutcome,
    monitor::{Retention, WorkloadBaseline},
    time::after,
};

pub struct Series {
    /// This is the kind as a reader spells it.
    pub kind: Arc<str>,
    /// The key is the number of the rollout.
    pub watches: BTreeMap<u64, SeriesWatch>,
}

pub struct SeriesWatch {
    pub id: Uid,
    pub stage: WatchStage,
    pub baseline: Option<WorkloadBaseline>,
    pub prune_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchStage {
    /// The watch has neither a status nor a run.
    Unclaimed,
    /// The watch has taken over a run, whose status is not stored yet.
    Claimed,
    UnderWay,
    Done(RunEnd),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunEnd {
    pub at: Timestamp,
    pub outcome: HistoryOutcome,
    pub duration: Option<SignedDuration>,
}

/// What the recorder needs of a watch's stored status.
pub struct StoredRun {
    pub stage: WatchStage,
    pub baseline: Option<WorkloadBaseline>,
    /// Whether this process wrote the status.
    pub is_own: bool,
}

/// Which watches of a series may go.
pub struct Pruning<'a> {
    pub retention: Option<Retention>,
    /// The next leader would resume from the newest watch, as long as the stored table of baselines is behind it.
    pub keeps_newest: bool,
    /// Says whether no run will come for the unclaimed watch with this number.
    pub is_left_over: &'a dyn Fn(u64) -> bool,
}

/// Whether the last rollout of a workload that came to an end has failed.
#[derive(Clone, Copy, Default)]
pub struct FailureStreak {
    since: Option<Timestamp>,
    last_sequence: u64,
}

impl StoredRun {
    /// Returns `None` for the status that a watch is created with.
    pub fn of(status: &RolloutWatchStatus, is_own: bool) -> Option<Self> {
        let stage = match &status.done_at {
            _ if status.observed_generation < 1 => return None,
            Some(done_at) => WatchStage::Done(RunEnd {
                at: done_at.0,
                outcome: HistoryOutcome::of(status.reason).unwrap_or(HistoryOutcome::Failure),
                duration: status
                    .started_at
                    .as_ref()
                    .map(|start| done_at.0.duration_since(start.0)),
            }),
            None => WatchStage::UnderWay,
        };
        Some(Self {
            stage,
            baseline: status.run.rollout.baseline.parse().ok(),
            is_own,
        })
    }
}

impl Series {
    /// The number of the last rollout that has a watch with a run.
    pub fn last_sequence(&self) -> u64 {
        let mut with_run = self
            .watches
            .iter()
            .filter(|(_, watch)| watch.stage != WatchStage::Unclaimed);
        with_run.next_back().map_or(0, |(sequence, _)| *sequence)
    }

    /// Returns the baseline that the newest watch holds, with the number of that watch.
    pub fn newest_baseline(&self) -> Option<(u64, &WorkloadBaseline)> {
        let mut newest_first = self.watches.iter().rev();
        newest_first.find_map(|(sequence, watch)| Some((*sequence, watch.baseline.as_ref()?)))
    }

    pub fn under_way(&self) -> impl Iterator<Item = &SeriesWatch> {
        let watches = self.watches.values();
        watches.filter(|watch| matches!(watch.stage, WatchStage::Claimed | WatchStage::UnderWay))
    }

    pub fn failure_streak(&self) -> FailureStreak {
        let mut streak = FailureStreak::default();
        for (sequence, watch) in &self.watches {
            if let WatchStage::Done(end) = watch.stage {
                streak.note(*sequence, end);
            }
        }
        streak
    }

    pub fn prune(&mut self, pruning: &Pruning<'_>, actions: &mut Actions) {
        let newest = self.last_sequence();
        let mut newer_finished = 0;
        for (sequence, watch) in self.watches.iter_mut().rev() {
            let at = match (watch.stage, pruning.retention) {
                (WatchStage::Unclaimed, _) if (pruning.is_left_over)(*sequence) => Some(Timestamp::UNIX_EPOCH),
                (WatchStage::Done(_), _) if pruning.keeps_newest && *sequence == newest => None,
                (WatchStage::Done(end), Some(retention)) if newer_finished >= retention.limit => Some(end.at),
                (WatchStage::Done(end), Some(retention)) => retention.max_age.map(|age| after(end.at, age)),
                _ => None,
            };
            newer_finished += usize::from(matches!(watch.stage, WatchStage::Done(_)));
            if at != watch.prune_at {
                watch.prune_at = at;
                actions.push(Action::Prune { watch: watch.id, at });
            }
        }
    }
}

impl FailureStreak {
    pub fn has_failed(self) -> bool {
        self.since.is_some()
    }

    /// Takes in a verdict, and returns what it adds to the metrics.
    pub fn note(&mut self, sequence: u64, end: RunEnd) -> MetricChange {
        let was_cut_short = end.outcome == HistoryOutcome::Superseded;
        let mut since_failure = None;
        // Two verdicts that come in the same instant may be stored in either order.
        if sequence >= self.last_sequence && !was_cut_short {
            self.last_sequence = sequence;
            if end.outcome == HistoryOutcome::Success {
                since_failure = self.since.take().map(|since| end.at.duration_since(since));
            } else {
                self.since.get_or_insert(end.at);
            }
        }
        MetricChange::Count {
            outcome: end.outcome,
            duration: if was_cut_short { None } else { end.duration },
            since_failure,
        }
    }
}
