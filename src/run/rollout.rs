//! Notes what a run on one named object rolls out, and who asked for that.

use std::sync::Arc;

use crate::{
    api::RolloutMemory,
    rules::Provenance,
    tracker::{FailureTimers, Tracker},
};

/// What a monitor knew of a workload just before the change that it has seen.
pub struct MonitoredBaseline {
    pub name: Arc<str>,
    pub tracker: Tracker,
    pub failures: FailureTimers,
    pub rollout: RolloutMemory,
}

/// Where a run is when it sees its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeStart,
    AtStart,
    UnderWay,
}

/// Returns whether that has changed the record.
pub fn note(record: &mut RolloutMemory, target: &Provenance, moment: Moment) -> bool {
    let before = record.clone();
    if moment == Moment::BeforeStart {
        record.previous_images = target.images.to_string();
        return *record != before;
    }
    if moment == Moment::AtStart {
        record.manager = target.manager_since(&record.previous_images).into();
    } else if record.images != *target.images {
        // The run follows a further revision.
        record.manager = target.manager_since(&record.images).into();
    }
    record.images = target.images.to_string();
    // People often annotate just after they have made the change.
    record.change_cause = target.change_cause.to_string();
    *record != before
}
