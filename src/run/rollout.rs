//! Notes what a run on one named object rolls out, and who asked for that.

use std::sync::Arc;

use crate::{
    api::RolloutMemory,
    rules::{Provenance, SpecWrite},
    tracker::{FailureTimers, Tracker},
};

/// What a monitor knew of a workload just before the change that it has seen.
pub struct MonitoredBaseline {
    pub name: Arc<str>,
    pub tracker: Tracker,
    pub failures: FailureTimers,
    pub rollout: RolloutNotes,
}

pub struct RolloutNotes {
    pub record: RolloutMemory,
    /// This is not stored, so a change during an outage is put down to the last writer.
    pub previous_write: Option<SpecWrite>,
}

/// Where a run is when it sees its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    BeforeStart,
    AtStart,
    UnderWay,
}

impl RolloutNotes {
    /// Returns whether that has changed the record.
    pub fn note(&mut self, target: &Provenance, moment: Moment) -> bool {
        let record = &mut self.record;
        if moment == Moment::BeforeStart {
            self.previous_write = Some(target.last_write());
            let has_other_images = record.previous_images != *target.images;
            record.previous_images.replace_range(.., &target.images);
            return has_other_images;
        }
        let before = record.clone();
        if moment == Moment::AtStart {
            record.manager = target
                .manager_since(&record.previous_images, self.previous_write)
                .into();
        } else if record.images != *target.images {
            // The run follows a further revision.
            record.manager = target.manager_since(&record.images, None).into();
        }
        record.images = target.images.to_string();
        // People often annotate just after they have made the change.
        record.change_cause = target.change_cause.to_string();
        *record != before
    }
}
