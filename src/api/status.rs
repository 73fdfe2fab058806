//! The status of a RolloutWatch. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{defaults::is_default, record::RunMemory};

/// How far the run is, and all that another process needs to carry it on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutWatchStatus {
    /// The generation of the spec that this status answers; -1 until a controller has looked.
    #[serde(default)]
    pub observed_generation: i64,
    /// StableBeforeStarting, Started, Done, Error, Ready and Stalled. Within a run, a True one never goes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The state of the run in one word: the reason of the Done condition.
    #[serde(default)]
    #[schemars(with = "String")]
    pub reason: Reason,
    /// What is awaited and what is in the way, or how the run ended: the message of the Done condition.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The target, in short.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub target: String,
    /// How many of the target's pods, machines or members are updated and ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// What is in the way, worst first; 10 at most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blockers: Vec<Blocker>,
    /// The target's revision: a hash of its pod template or spec, or its desired version or configuration.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub revision: String,
    /// When the run began. `timeout` counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began_at: Option<MicroTime>,
    /// When StableBeforeStarting turned True. `startTimeout` counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub armed_at: Option<MicroTime>,
    /// When Started turned True.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<MicroTime>,
    /// When Done turned True. The TTL counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done_at: Option<MicroTime>,
    /// When `timeout` runs out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<MicroTime>,
    /// When `startTimeout` runs out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_deadline: Option<MicroTime>,
    /// The controller's own record of the run. Not for other programs to read; `rolloutwatch history` shows it.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: RunMemory,
}

impl RolloutWatchStatus {
    /// Returns how many pods, machines or members are both updated and ready.
    pub(crate) fn new_ready(&self) -> i64 {
        let by_counts = self.progress.map_or(0, Progress::most_new_ready);
        self.run.display.new_ready.unwrap_or(by_counts)
    }
}

/// Counts of pods, machines or members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "StoredProgress")]
#[schemars(with = "StoredProgress")]
pub struct Progress {
    /// How many there should be.
    pub desired: i64,
    /// How many are of the revision being followed.
    pub updated: i64,
    /// How many are ready, of any revision.
    pub ready: i64,
}

impl Progress {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            desired: self.desired + other.desired,
            updated: self.updated + other.updated,
            ready: self.ready + other.ready,
        }
    }

    /// Returns how many can be both updated and ready. Fewer are, if some of the ready ones are old.
    pub(crate) fn most_new_ready(self) -> i64 {
        self.updated.min(self.ready).min(self.desired).max(0)
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{0}/{1} updated, {2}/{1} ready",
            self.updated, self.desired, self.ready
        )
    }
}

// A printer column shows one field and cannot join several.
#[derive(Serialize, JsonSchema)]
struct StoredProgress {
    /// How many there should be.
    desired: i64,
    /// How many are of the revision being followed.
    updated: i64,
    /// How many are ready, of any revision.
    ready: i64,
    /// The text of the PROGRESS column.
    summary: Option<String>,
}

impl From<Progress> for StoredProgress {
    fn from(progress: Progress) -> Self {
        let Progress {
            desired,
            updated,
            ready,
        } = progress;
        Self {
            desired,
            updated,
            ready,
            summary: Some(progress.to_string()),
        }
    }
}

/// An object that is in the way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Blocker {
    /// The object's kind.
    pub kind: String,
    /// Its namespace, if it has one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The node that it is on, if any.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub node: String,
    /// What is wrong, in one word.
    pub reason: String,
    /// What is wrong, in full.
    #[serde(default)]
    pub message: String,
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)?;
        if !self.node.is_empty() && self.kind != "Node" {
            write!(f, " on {}", self.node)?;
        }
        write!(f, ": {}", self.reason)?;
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        Ok(())
    }
}

/// The state of a run: the reason of its Done condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reason {
    /// No controller has seen the watch yet.
    #[default]
    WaitingForController,
    /// No baseline is stored yet.
    WaitingForStable,
    /// The baseline is stored, and the run waits for the rollout to start.
    Armed,
    /// The rollout has started, and the target is not stable yet.
    Progressing,
    /// The target is stable, but has not been so for long enough.
    Settling,
    /// The run is held up because the target does not exist.
    TargetNotFound,
    /// The run is held up because the cluster does not serve the kind.
    KindNotFound,
    /// The run is held up because the controller lacks access.
    Forbidden,
    /// The run is held up because something that it needs cannot be read.
    Disconnected,
    /// The run is held up because the selectors match more objects than the limits allow.
    TooManyMembers,
    /// The rollout finished, or an `absent` target is gone.
    RolledOut,
    /// The rollout went as far as the partition allows.
    Partitioned,
    /// The target did not change, which `ifUnchanged: Succeed` accepts.
    Unchanged,
    /// The status is stable but cannot be shown to be fresh, which `ifUnverified: Succeed` accepts.
    Unverified,
    /// A pod could not start, or kept crashing.
    PodFailed,
    /// The target, or an object in `requires`, failed in another way.
    TargetFailed,
    /// The target was deleted and did not come back.
    TargetDeleted,
    /// The change was undone.
    RolledBack,
    /// Another change replaced the one being followed.
    Superseded,
    /// The spec cannot work. The message names the field.
    InvalidSpec,
    /// Time ran out before a baseline was stored.
    NeverStable,
    /// Time ran out before a rollout began.
    NeverStarted,
    /// The rollout began, but did not finish in time.
    TimedOut,
    /// The command that was to make a release failed.
    CommandFailed,
    /// A later release added this reason, and this release does not know it.
    #[serde(other)]
    Other,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The rollout finished, or the spec accepts the state that the target is in.
    Success,
    /// The rollout failed or was undone or replaced, the target was deleted, or the spec is invalid.
    Failure,
    /// `timeout` or `startTimeout` ran out.
    OutOfTime,
}

impl Reason {
    /// Returns how the run ended, or `None` if this reason does not end it.
    pub fn outcome(self) -> Option<Outcome> {
        use Reason::*;
        match self {
            RolledOut | Partitioned | Unchanged | Unverified => Some(Outcome::Success),
            PodFailed | TargetFailed | TargetDeleted | RolledBack | Superseded | InvalidSpec | CommandFailed => {
                Some(Outcome::Failure)
            }
            NeverStable | NeverStarted | TimedOut => Some(Outcome::OutOfTime),
            WaitingForController | WaitingForStable | Armed | Progressing | Settling | TargetNotFound
            | KindNotFound | Forbidden | Disconnected | TooManyMembers | Other => None,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
