//! What the recorder asks of the controller.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::link::WorkloadKey;
use crate::{
    api::{RolloutMonitor, RolloutWatch},
    api_error::ApiError,
    engine::{NewMonitor, RunId},
    hash::Uid,
    history::HistoryOutcome,
};

pub enum Action {
    /// `watches` has the watches that are under way, by the UID of their workload. Their runs belong in `monitor`.
    StartMonitor {
        id: RunId,
        monitor: Box<NewMonitor>,
        watches: BTreeMap<Uid, Uid>,
    },
    /// Stops a monitor, or a run that no watch has taken over.
    Stop(RunId),
    /// The watch takes the run over.
    HandOver {
        watch: Uid,
        run: RunId,
    },
    /// The watch is to be deleted at this time, or no longer.
    Prune {
        watch: Uid,
        at: Option<Timestamp>,
    },
    /// A rollout of the workload gets no watch, because too many are waiting for one.
    Abandon(WorkloadLabels),
    Measure(WorkloadLabels, MetricChange),
}

/// Names a workload of a monitor for a reader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkloadLabels {
    pub monitor: String,
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetricChange {
    /// The workload has had a rollout. The last one that came to an end did or did not fail.
    Show {
        has_failed: bool,
    },
    Count {
        outcome: HistoryOutcome,
        duration: Option<SignedDuration>,
        /// For the first success after failures, this is the time since the first of them.
        since_failure: Option<SignedDuration>,
    },
    Remove,
}

pub enum MonitorWrite {
    CreateWatch(Box<RolloutWatch>),
    /// The monitor has the resourceVersion on which the write is conditional.
    ReplaceStatus(Box<RolloutMonitor>),
}

pub enum WriteOutcome {
    /// For a watch, this may have been an earlier try. The stream will bring it either way.
    Landed,
    /// The name belongs to a watch that this process will never be told of as the monitor's.
    NameTaken,
    Failed(ApiError),
}

impl WriteOutcome {
    pub fn error(&self) -> Option<&ApiError> {
        match self {
            Self::Failed(error) => Some(error),
            Self::Landed | Self::NameTaken => None,
        }
    }
}

/// Tells the recorder which write has finished.
pub struct WriteTicket {
    pub(super) monitor: Uid,
    /// A monitor records anew after each change of leader.
    pub(super) recording: RunId,
    /// A write of the status has none.
    pub(super) watch: Option<(WorkloadKey, u64)>,
}

/// Collects the actions, and gives out the ids of monitors.
#[derive(Default)]
pub struct Actions {
    pub list: Vec<Action>,
    ids_given: u64,
}

impl Actions {
    pub fn push(&mut self, action: Action) {
        self.list.push(action);
    }

    /// The ids count down, to keep clear of the engine's own and of those of the watches.
    pub fn next_id(&mut self) -> RunId {
        self.ids_given += 1;
        RunId(RunId::FIRST_OF_ENGINE - self.ids_given)
    }
}
