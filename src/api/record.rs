//! The record of a run, as `status.run` stores it. Only `run::record` converts it to and from a run.
//!
//! A field may be added with a default, but never renamed, changed or removed, so some keep older words: a "cue" is a
//! start signal, a "mark" is a fingerprint, and "trouble" is a failure.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::defaults::is_default;

/// The record of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunMemory {
    /// A hash of the parts of the spec that define the run.
    #[serde(skip_serializing_if = "is_default")]
    pub spec: String,
    /// Whether the target was seen stable at the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub stable_at_baseline: bool,
    /// What showed that the rollout had begun.
    #[serde(skip_serializing_if = "is_default")]
    pub evidence: String,
    /// The number of members at the baseline, for the target and then each of `requires`; -1 if not seen yet.
    #[serde(skip_serializing_if = "is_default")]
    pub counts: Vec<i32>,
    /// The objects being followed.
    #[serde(skip_serializing_if = "is_default")]
    pub members: Vec<MemberMemory>,
    /// Hashes of the failures that were there at the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub old_trouble: Vec<String>,
    /// The failures whose grace periods are running.
    #[serde(skip_serializing_if = "is_default")]
    pub trouble: Vec<TroubleClock>,
    /// Since when everything has been stable.
    #[serde(skip_serializing_if = "is_default")]
    pub stable_since: Option<MicroTime>,
    /// A hash of what must not move while `stableFor` runs.
    #[serde(skip_serializing_if = "is_default")]
    pub steady: String,
    /// Whether there was an outage while settling, so that the whole wait is due again.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupted: bool,
    /// What was rolled out, and by whom.
    #[serde(skip_serializing_if = "is_default")]
    pub rollout: RolloutMemory,
    /// The verdicts that a sink has yet to receive, oldest first. They outlast an edit of the spec.
    #[serde(skip_serializing_if = "is_default")]
    pub notifications: Vec<NotificationMemory>,
    /// What `rolloutwatch wait` shows beside the message. No verdict rests on it.
    #[serde(skip_serializing_if = "is_default")]
    pub display: DisplayMemory,
}

/// What a display needs beyond the public fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DisplayMemory {
    /// How many are both updated and ready, if that is fewer than `progress` suggests.
    #[serde(skip_serializing_if = "is_default")]
    pub new_ready: Option<i64>,
    /// When the first grace period that is running ends.
    #[serde(skip_serializing_if = "is_default")]
    pub grace_ends_at: Option<Time>,
}

/// One verdict that a sink has yet to receive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NotificationMemory {
    /// The id of the message, which is the same on every try.
    pub id: String,
    /// The names of the sinks that have not received it.
    pub sinks: Vec<String>,
    /// The rollout, in the JSON of `rolloutwatch history`.
    pub entry: String,
}

/// What was rolled out, and by whom. Only a watch on one named object has this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutMemory {
    /// The images of the pod template before the change, with spaces between them.
    #[serde(skip_serializing_if = "is_default")]
    pub previous_images: String,
    /// Its images after the change.
    #[serde(skip_serializing_if = "is_default")]
    pub images: String,
    /// The field manager that made the change.
    #[serde(skip_serializing_if = "is_default")]
    pub manager: String,
    /// The target's annotation `kubernetes.io/change-cause`.
    #[serde(skip_serializing_if = "is_default")]
    pub change_cause: String,
    /// In a monitor's watch: the workload as the run last saw it, from which the monitor tells the next rollout.
    #[serde(skip_serializing_if = "is_default")]
    pub baseline: String,
}

/// One object of the target or of `requires`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MemberMemory {
    /// 0 for the target; else the place in `requires`, from 1.
    #[serde(skip_serializing_if = "is_default")]
    pub reference: u8,
    /// The object's name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// A hash of its UID.
    #[serde(skip_serializing_if = "is_default")]
    pub uid: String,
    /// The revision that it had when last seen.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: String,
    /// That revision's number, for kinds that count them.
    #[serde(skip_serializing_if = "is_default")]
    pub counter: Option<i64>,
    /// Whether that revision is the one being followed, rather than the baseline's.
    #[serde(skip_serializing_if = "is_default")]
    pub followed: bool,
    /// Revisions that it would be a rollback to return to.
    #[serde(skip_serializing_if = "is_default")]
    pub left: Vec<String>,
    /// Hashes of the things whose change is a start, at the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub cues: Vec<String>,
    /// Whether it was at work when last seen before the start.
    #[serde(skip_serializing_if = "is_default")]
    pub busy: bool,
    /// A partition of this or less is a start. A pause counts as a partition of 1.
    #[serde(skip_serializing_if = "is_default")]
    pub start_partition: Option<i64>,
    /// Its generation at the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub generation: Option<i64>,
    /// Its desired size at the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub size: Option<i64>,
    /// Whether it has matched `expect`.
    #[serde(skip_serializing_if = "is_default")]
    pub matched: bool,
    /// Without `observedGeneration`: which spec it had when last seen.
    #[serde(skip_serializing_if = "is_default")]
    pub spec_mark: String,
    /// Without `observedGeneration`: a hash of its transition times or status when last seen.
    #[serde(skip_serializing_if = "is_default")]
    pub status_mark: String,
    /// Without `observedGeneration`: whether its status may still be from an earlier spec.
    #[serde(skip_serializing_if = "is_default")]
    pub unverified: bool,
    /// Whether that doubt is only from being first seen after its change, which `managedFields` can dispel.
    #[serde(skip_serializing_if = "is_default")]
    pub seen_late: bool,
    /// Whether it was seen to succeed for good, so that its removal changes nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub finished: bool,
    /// Whether it had ended before the change, which makes that no success or failure of this run.
    #[serde(skip_serializing_if = "is_default")]
    pub spent: bool,
    /// Whether it has been deleted, or has left the selector.
    #[serde(skip_serializing_if = "is_default")]
    pub gone: bool,
    /// Why a pod of its current revision was last seen failing.
    #[serde(skip_serializing_if = "is_default")]
    pub pod_failure: String,
    /// For a member of a release: what has happened to it.
    #[serde(skip_serializing_if = "is_default")]
    pub change: Option<ChangeMemory>,
}

/// What has happened to one member of a release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ChangeMemory {
    /// The change, in one word.
    #[serde(skip_serializing_if = "is_default")]
    pub state: String,
    /// Whether its rollout is being followed, rather than awaited.
    #[serde(skip_serializing_if = "is_default")]
    pub started: bool,
    /// Whether it is no member, because it is ignored or a member owns it.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: bool,
    /// Whether it was there at the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub at_baseline: bool,
    /// Whether it had run to its end by then.
    #[serde(skip_serializing_if = "is_default")]
    pub had_ended: bool,
    /// Its images at the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub images: String,
    /// When it changed.
    #[serde(skip_serializing_if = "is_default")]
    pub changed_at: Option<MicroTime>,
    /// Since when it has been stable or gone.
    #[serde(skip_serializing_if = "is_default")]
    pub stable_since: Option<MicroTime>,
    /// Whether it had run to its end when last seen.
    #[serde(skip_serializing_if = "is_default")]
    pub ended: bool,
    /// Why it ended badly, if it did.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: String,
}

/// The grace period of one failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TroubleClock {
    /// A hash that tells this failure from others.
    pub key: String,
    /// Since when it has been seen without a break.
    pub since: MicroTime,
}
