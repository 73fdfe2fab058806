//! What a run tells its reader.

use std::{fmt, sync::Arc};

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, MicroTime},
    jiff::Timestamp,
};

use crate::{
    api::{Blocker, Progress, Reason, ReleaseMember, RolloutWatchStatus},
    run::{self, Transition},
};

/// The state of a run at one moment. It says what the status of a RolloutWatch would.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The state in one word. [`Reason::outcome`] tells whether it is a verdict, and of which kind.
    pub reason: Reason,
    /// What is awaited and what is in the way, or how the run ended.
    pub message: String,
    /// The target in short, such as `StatefulSet/db`.
    pub target: String,
    /// How many of the target's pods, machines or members are updated and ready.
    pub progress: Option<Progress>,
    /// What is in the way, worst first. There are 10 at most.
    pub blockers: Vec<Blocker>,
    /// All members of a release, worst first. Reports share the ones that have not changed between them.
    pub members: Vec<Arc<ReleaseMember>>,
    /// A hash of the target's pod template or spec, or its version. It is empty for a selector.
    pub revision: String,
    /// StableBeforeStarting, Started, Done, Error, Ready and Stalled.
    pub conditions: Vec<Condition>,
    /// When the baseline was recorded.
    pub armed_at: Option<Timestamp>,
    /// When the rollout was seen to begin.
    pub started_at: Option<Timestamp>,
    /// When the run reached its verdict.
    pub done_at: Option<Timestamp>,
    /// When the timeout runs out.
    pub deadline: Option<Timestamp>,
    /// How many of those in `progress` are both updated and ready.
    pub new_ready: i64,
    /// When the first grace period that is running ends.
    pub grace_ends_at: Option<Timestamp>,
}

/// One item of [`Rollout::transitions`](crate::Rollout::transitions).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Update {
    /// What happened.
    pub transition: Transition,
    /// The state afterwards. If one event took the run through several stages, their updates all have the same report.
    pub report: Report,
}

impl Report {
    pub(crate) fn of(status: RolloutWatchStatus, members: Vec<Arc<ReleaseMember>>) -> Self {
        let time = |stored: Option<MicroTime>| stored.map(|time| time.0);
        Self {
            conditions: run::conditions(&status),
            new_ready: status.new_ready(),
            grace_ends_at: status.run.display.grace_ends_at.map(|time| time.0),
            reason: status.reason,
            message: status.message,
            target: status.target,
            progress: status.progress,
            blockers: status.blockers,
            members,
            revision: status.revision,
            armed_at: time(status.armed_at),
            started_at: time(status.started_at),
            done_at: time(status.done_at),
            deadline: time(status.deadline),
        }
    }
}

/// Writes the reason and the message on one line.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.message)
    }
}
