//! Keeps a run's record within what a status can store.

use serde::Serialize;

use super::{
    phase::Phase,
    plan::Plan,
    record,
    tracking::Tracked,
    unavailable::{MAX_RECORD_BYTES, Unavailable},
};
use crate::api::RunMemory;

/// No tracker takes more than this in the record.
const MAX_TRACKER_BYTES: usize = 10_000;
/// A tracker that has changed takes this much beside its own JSON, for the number of its reference and a comma.
const TRACKER_OVERHEAD: usize = 20;

/// This is an upper bound. Measuring the whole record is costly, so that is done only when the bound nears the limit.
pub struct RecordSize(usize);

impl RecordSize {
    pub fn of(record: &RunMemory) -> Self {
        Self(bytes_of(record))
    }

    /// Applies an update of at most `reach` trackers, unless the record would grow too large.
    pub fn guard(
        &mut self,
        plan: &Plan,
        phase: &mut Phase,
        reach: usize,
        update: impl FnOnce(&mut Phase) -> Tracked,
    ) -> Result<Tracked, Unavailable> {
        if self.0 + reach * MAX_TRACKER_BYTES <= MAX_RECORD_BYTES {
            let tracked = update(phase);
            for (reference, name) in &tracked.changed_trackers {
                let group = phase.group(*reference);
                let stored = group.and_then(|group| Some(record::store_member(group, name, group.trackers.get(name)?)));
                self.0 += bytes_of(&stored) + TRACKER_OVERHEAD;
            }
            return Ok(tracked);
        }
        let mut updated = phase.clone();
        let tracked = update(&mut updated);
        if tracked.verdict.is_none() {
            let record = record::store(plan, &updated);
            let size = Self::of(&record);
            if size.0 > MAX_RECORD_BYTES && !tracked.changed_trackers.is_empty() {
                return Err(Unavailable::RecordTooLarge {
                    members: record.members.len(),
                });
            }
            *self = size;
        }
        *phase = updated;
        Ok(tracked)
    }
}

fn bytes_of(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(MAX_RECORD_BYTES + 1, |json| json.len())
}
