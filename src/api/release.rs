//! The spec of a ReleaseWatch. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    constraint::{Constraint, cel_rules},
    duration::GoDuration,
    limits,
    release_status::ReleaseWatchStatus,
    selector::Selector,
    spec::{IfUnchanged, IfUnverified, default_grace_period, default_timeout, duration_rules},
};

/// Which objects make up the release, and how to judge them. An edit begins a new run, except one of `timeout`,
/// `startTimeout` or `ttlSecondsAfterFinished`.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "rolloutwatch.io",
    version = "v1alpha1",
    kind = "ReleaseWatch",
    plural = "releasewatches",
    shortname = "relw",
    namespaced,
    status = "ReleaseWatchStatus",
    selectable = ".status.reason",
    attr = "non_exhaustive",
    doc = "A ReleaseWatch follows the members of one release in its own namespace and reports, as conditions, whether the release started and whether it finished or failed.",
    printcolumn = r#"{"name": "Status", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Done\")].reason"}"#,
    printcolumn = r#"{"name": "Progress", "type": "string", "jsonPath": ".status.progress.summary"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Started", "type": "date", "priority": 1, "jsonPath": ".status.startedAt"}"#,
    printcolumn = r#"{"name": "Finished", "type": "date", "priority": 1, "jsonPath": ".status.doneAt"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Done\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = release_rules()))]
#[non_exhaustive]
pub struct ReleaseWatchSpec {
    /// The objects of the release. There may be 1,000.
    pub members: MemberSelection,
    /// `Immediate`: record the members as they are, and follow the next change. `None`: the change is made already.
    #[serde(default)]
    pub baseline: ReleaseBaseline,
    /// Which release is meant. The run starts when it holds on every member, so the watch may be applied together
    /// with the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<ReleaseExpect>,
    /// Free text. Change it to begin a new run; a finished watch keeps its verdict until the spec changes.
    #[serde(rename = "runID", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_EXPECTED_TEXT))]
    pub run_id: Option<String>,
    /// The time for the whole run, from its first status write. `0s` is none.
    #[serde(default = "default_timeout")]
    pub timeout: GoDuration,
    /// The time from StableBeforeStarting to Started. Default: none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timeout: Option<GoDuration>,
    /// How long every member must stay stable before Done. Default: 10s, or longer if a member's kind needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable_for: Option<GoDuration>,
    /// How long a failure must last before it ends the run. A crash ends it only by coming this long after the first.
    #[serde(default = "default_grace_period")]
    pub failure_grace_period: GoDuration,
    /// `Succeed`: if nothing has changed by `startTimeout`, which is then required, judge the members as they are.
    #[serde(default)]
    pub if_unchanged: IfUnchanged,
    /// `Wait`: wait for a member that shows no sign of its state, or whose status cannot be shown to be fresh.
    /// `Succeed`: give it 15s, and then go on without it.
    #[serde(default = "accept_unverified")]
    pub if_unverified: IfUnverified,
    /// Delete the watch this many seconds after Done. Default: never.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
}

/// Chooses the members of a release.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = cel_rules(SELECTION_CONSTRAINTS)))]
#[non_exhaustive]
pub struct MemberSelection {
    /// The objects with these labels; `{}` is all of them. Give this or `helmRelease`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
    /// The objects that Helm has marked as this release's. Give this or `selector`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_HELM_RELEASE_LENGTH), regex(pattern = limits::HELM_RELEASE))]
    pub helm_release: Option<String>,
    /// Up to 16 namespaced kinds to choose from. Default: Deployment, StatefulSet, DaemonSet and Job.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_MEMBER_KINDS))]
    pub kinds: Vec<MemberKind>,
}

/// A kind whose objects may be members.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = cel_rules(KIND_CONSTRAINTS)))]
#[non_exhaustive]
pub struct MemberKind {
    /// The group and version, such as `apps/v1`, or `v1` for the core group.
    #[schemars(length(max = 317), regex(pattern = limits::API_VERSION))]
    pub api_version: String,
    /// The kind, such as `StatefulSet`, in any letter case. Give this or `resource`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = limits::TYPE_NAME))]
    pub kind: Option<String>,
    /// The plural resource name, such as `statefulsets`, in any letter case. Give this or `kind`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), regex(pattern = limits::TYPE_NAME))]
    pub resource: Option<String>,
}

/// What tells the release that is meant from any other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReleaseExpect {
    /// Every member carries these annotations.
    #[schemars(extend(
        "minProperties" = 1,
        "maxProperties" = limits::MAX_TERMS,
        "additionalProperties" = {"type": "string", "maxLength": limits::MAX_EXPECTED_TEXT}
    ))]
    pub annotations: BTreeMap<String, String>,
}

/// Whether the state from before the change is recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "doc comments on the variants would change the CRD's schema")]
#[non_exhaustive]
pub enum ReleaseBaseline {
    #[default]
    Immediate,
    None,
}

impl ReleaseWatchSpec {
    /// Returns the spec of a watch on `members`, with the default for everything else.
    pub fn new(members: MemberSelection) -> Self {
        Self {
            members,
            baseline: ReleaseBaseline::default(),
            expect: None,
            run_id: None,
            timeout: default_timeout(),
            start_timeout: None,
            stable_for: None,
            failure_grace_period: default_grace_period(),
            if_unchanged: IfUnchanged::default(),
            if_unverified: accept_unverified(),
            ttl_seconds_after_finished: None,
        }
    }
}

impl MemberKind {
    /// Returns the entry for a kind, such as `Deployment` of `apps/v1`.
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self {
            api_version: api_version.into(),
            kind: Some(kind.into()),
            resource: None,
        }
    }
}

fn accept_unverified() -> IfUnverified {
    IfUnverified::Succeed
}

pub(super) const RELEASE_CONSTRAINTS: &[Constraint<ReleaseWatchSpec>] = &[
    Constraint {
        field: "ifUnchanged",
        message: "ifUnchanged: Succeed needs a startTimeout above 0s",
        cel: "self.ifUnchanged != 'Succeed' || (has(self.startTimeout) && duration(self.startTimeout) > duration('0s'))",
        holds: |spec| {
            let start = spec.start_timeout.as_ref().and_then(|timeout| timeout.length().ok());
            spec.if_unchanged != IfUnchanged::Succeed || start.is_some_and(|start| start.is_positive())
        },
    },
    Constraint {
        field: "ifUnchanged",
        message: "ifUnchanged: Succeed needs a baseline to compare with; baseline: None has none",
        cel: "self.ifUnchanged != 'Succeed' || self.baseline != 'None'",
        holds: |spec| spec.if_unchanged != IfUnchanged::Succeed || spec.baseline != ReleaseBaseline::None,
    },
];

pub(super) const SELECTION_CONSTRAINTS: &[Constraint<MemberSelection>] = &[Constraint {
    field: "selector",
    message: "give exactly one of selector and helmRelease",
    cel: "has(self.selector) != has(self.helmRelease)",
    holds: |members| members.selector.is_some() != members.helm_release.is_some(),
}];

pub(super) const KIND_CONSTRAINTS: &[Constraint<MemberKind>] = &[Constraint {
    field: "kind",
    message: "give exactly one of kind and resource",
    cel: "has(self.kind) != has(self.resource)",
    holds: |kind| kind.kind.is_some() != kind.resource.is_some(),
}];

fn release_rules() -> Vec<Value> {
    cel_rules(RELEASE_CONSTRAINTS)
        .into_iter()
        .chain(duration_rules())
        .collect()
}
