//! The status of a ReleaseWatch. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::RolloutWatchStatus;

/// How far the run is, and how its members are doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReleaseWatchStatus {
    /// These fields are those of a RolloutWatch.
    #[serde(flatten)]
    pub overall: RolloutWatchStatus,
    /// The members that have changed or are in the way, worst first; 50 at most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<ReleaseMember>,
}

/// One object of a release, and how it is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReleaseMember {
    /// The object's kind.
    pub kind: String,
    /// Its namespace. This is empty for a cluster-scoped kind.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// What happened to it during the run: Added, Changed, Removed or Unchanged.
    #[schemars(with = "String")]
    pub change: MemberChange,
    /// Failed, Blocked, Waiting, Unverified, Ok, or Listed if it has no say in the verdict.
    #[schemars(with = "String")]
    pub result: MemberOutcome,
    /// The cause of its result, in one word.
    pub reason: String,
    /// Its state, with the worst thing that is in its way.
    pub message: String,
    /// The images of its pod template.
    pub images: Vec<String>,
    /// The images that it had at the baseline, if those were others.
    pub previous_images: Vec<String>,
    /// The time from its change until it was stable or the run ended.
    pub seconds: Option<i64>,
}

/// What happened to a member during a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MemberChange {
    /// It was created, or joined the release.
    Added,
    /// It was edited, scaled or created again.
    Changed,
    /// It was deleted, or left the release.
    Removed,
    /// No change to it was seen.
    #[default]
    #[serde(other)]
    Unchanged,
}

/// How a member counts in its release. The variants are ordered from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MemberOutcome {
    /// It has failed the release.
    Failed,
    /// Something is in its way that may need a person.
    Blocked,
    /// It is on its way.
    Waiting,
    /// Nothing shows whether it has rolled out, and it holds nothing up.
    Unverified,
    /// It has done what it must.
    Ok,
    /// It has no say in the verdict.
    #[default]
    #[serde(other)]
    Listed,
}

impl ReleaseMember {
    /// This is the reason of a member that is failing, but has no say.
    pub(crate) const NOT_JUDGED: &str = "NotJudged";

    /// Returns whether there is nothing to tell about it: it has not changed, and is not in the way.
    pub(crate) fn is_uneventful(&self) -> bool {
        self.change == MemberChange::Unchanged && self.result >= MemberOutcome::Ok && self.reason != Self::NOT_JUDGED
    }
}

impl From<RolloutWatchStatus> for ReleaseWatchStatus {
    fn from(overall: RolloutWatchStatus) -> Self {
        Self {
            overall,
            members: Vec::new(),
        }
    }
}

impl fmt::Display for MemberChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for MemberOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
