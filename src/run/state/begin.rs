//! The ways in which a run comes to be.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::Run;
use crate::{
    api::{Reason, ReleaseWatchStatus, RolloutWatchStatus},
    run::{
        command::UserChange,
        deadlines::{Overdue, Overtime, StartClock},
        group::Group,
        phase::{Arming, Phase, Timers, Tracking},
        plan::Plan,
        record,
        record_size::RecordSize,
        release::Table,
        rollout::{MonitoredBaseline, RolloutNotes},
        summary::{MAX_LABEL, Summary},
    },
    text,
};

impl Run {
    /// Resumes from `status`. An empty status begins a new run.
    pub fn new(plan: Plan, status: impl Into<ReleaseWatchStatus>, change: UserChange, now: Timestamp) -> Self {
        let ReleaseWatchStatus {
            overall: status,
            members,
        } = status.into();
        let phase = record::load(&plan, &status);
        let RolloutWatchStatus {
            reason,
            message,
            target,
            progress,
            blockers,
            revision,
            began_at,
            run,
            ..
        } = status;
        let mut summary = Summary {
            reason,
            message,
            target,
            progress,
            blockers,
            revision,
            display: run.display.clone(),
        };
        if began_at.is_none() {
            let label = match (&plan.release, plan.targets().next()) {
                (Some(release), _) => release.title.clone(),
                (None, target) => target.map(|target| target.reference.label()).unwrap_or_default(),
            };
            summary.target = text::sanitize(&label, MAX_LABEL);
            summary.reason = Reason::WaitingForStable;
            summary.message = format!(
                "Reading {}",
                plan.release.as_ref().map_or(&summary.target, |release| &release.sought)
            );
        }
        Self {
            table: plan.release.is_some().then(|| Box::new(Table::resume(members))),
            plan: Arc::new(plan),
            is_new: began_at.is_none(),
            began_at: began_at.map_or(now, |at| at.0),
            phase,
            summary,
            change,
            command: change.is_unfinished().then(Box::default),
            start_clock: StartClock::Running,
            overdue: Overdue::No,
            overtime: Overtime::Unused,
            record_size: RecordSize::of(&run),
            rollout: Box::new(RolloutNotes {
                record: run.rollout,
                previous_write: None,
            }),
            pacing: None,
            unavailable: None,
        }
    }

    /// Begins a run that is armed already, and will find the start in its first observation as any other run would.
    pub fn monitored(plan: Plan, baseline: MonitoredBaseline, now: Timestamp) -> Self {
        let group = Group {
            baseline_count: 1,
            trackers: [(baseline.name, baseline.tracker)].into_iter().collect(),
            ..Group::default()
        };
        let tracking = Tracking {
            arming: Arming {
                at: now,
                was_stable: false,
            },
            groups: [Some(group)].into(),
            timers: Timers {
                failures: baseline.failures,
                ..Timers::default()
            },
        };
        Self {
            phase: Phase::Armed(tracking),
            rollout: Box::new(baseline.rollout),
            ..Self::new(plan, RolloutWatchStatus::default(), UserChange::Unknown, now)
        }
    }
}
