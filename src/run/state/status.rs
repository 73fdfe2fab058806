//! What a run shows and stores.

use std::sync::Arc;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};

use super::Run;
use crate::{
    api::{ReleaseMember, ReleaseWatchStatus, RolloutWatchStatus, RunMemory},
    run::{record, release::Table, summary::Summary},
    time::after,
};

impl Run {
    /// The status from which another process can resume. It has no conditions yet.
    pub fn status(&self) -> RolloutWatchStatus {
        self.status_with(record::store(&self.plan, &self.phase))
    }

    /// The status with the members that a ReleaseWatch lists. A RolloutWatch has none.
    pub fn whole_status(&self) -> ReleaseWatchStatus {
        ReleaseWatchStatus {
            overall: self.status(),
            members: self.table.as_deref().map(Table::listed).unwrap_or_default(),
        }
    }

    /// The whole status for a write that is sent at `now`. If the baseline is stored late, `armedAt` and `startDeadline`
    /// already count from `now`, because the process may die before it can correct them in a second write.
    pub fn status_to_store(&self, now: Timestamp) -> ReleaseWatchStatus {
        let mut status = self.whole_status();
        if self.start_clock.is_late(&self.phase, now) {
            status.overall.armed_at = Some(MicroTime(now));
            status.overall.start_deadline = self.plan.start_timeout.map(|length| MicroTime(after(now, length)));
        }
        status
    }

    /// All members of a release, worst first.
    pub fn members(&self) -> &[Arc<ReleaseMember>] {
        self.table.as_deref().map_or(&[], Table::members)
    }

    /// The status without the record of the members, which may be large.
    pub fn brief_status(&self) -> RolloutWatchStatus {
        self.status_with(record::store_header(&self.plan, &self.phase))
    }

    fn status_with(&self, run: RunMemory) -> RolloutWatchStatus {
        let Summary {
            reason,
            message,
            target,
            progress,
            blockers,
            revision,
            display,
        } = self.summary.clone();
        let deadlines = self.deadlines();
        RolloutWatchStatus {
            reason,
            message,
            target,
            progress,
            blockers,
            revision,
            began_at: Some(MicroTime(self.began_at)),
            armed_at: self.phase.arming().map(|arming| MicroTime(arming.at)),
            started_at: self.phase.start().map(|start| MicroTime(start.at)),
            done_at: self.phase.done_at().map(MicroTime),
            deadline: deadlines.overall.map(MicroTime),
            start_deadline: deadlines.start.map(MicroTime),
            run: RunMemory {
                rollout: self.rollout.record.clone(),
                display,
                ..run
            },
            ..RolloutWatchStatus::default()
        }
    }
}
