//! Notes what a run on one named object rolls out, and who asked for that.

use crate::{api::RolloutMemory, rules::Provenance};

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
