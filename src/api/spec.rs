//! The spec of a RolloutWatch. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    constraint::{Constraint, cel_rules},
    defaults::is_default,
    duration::GoDuration,
    limits,
    reference::Reference,
    status::RolloutWatchStatus,
};

/// What to watch, and how to judge it. An edit begins a new run, except one of `timeout`, `startTimeout` or
/// `ttlSecondsAfterFinished`.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "rolloutwatch.io",
    version = "v1alpha1",
    kind = "RolloutWatch",
    plural = "rolloutwatches",
    shortname = "rw",
    namespaced,
    status = "RolloutWatchStatus",
    selectable = ".status.reason",
    selectable = ".spec.target.name",
    selectable = ".spec.target.kind",
    doc = "A RolloutWatch follows one rollout of its target and reports, as conditions, whether the rollout started and whether it finished or failed.",
    printcolumn = r#"{"name": "Target", "type": "string", "jsonPath": ".status.target"}"#,
    printcolumn = r#"{"name": "Status", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Done\")].reason"}"#,
    printcolumn = r#"{"name": "Progress", "type": "string", "jsonPath": ".status.progress.summary"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Started", "type": "date", "priority": 1, "jsonPath": ".status.startedAt"}"#,
    printcolumn = r#"{"name": "Finished", "type": "date", "priority": 1, "jsonPath": ".status.doneAt"}"#,
    printcolumn = r#"{"name": "Images", "type": "string", "priority": 1, "jsonPath": ".status.run.rollout.images"}"#,
    printcolumn = r#"{"name": "By", "type": "string", "priority": 1, "jsonPath": ".status.run.rollout.manager"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Done\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = spec_rules()))]
pub struct RolloutWatchSpec {
    /// The thing that rolls out.
    pub target: Reference,
    /// Up to 8 references that must be stable too for Done. They need not change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_REQUIRES))]
    pub requires: Vec<Reference>,
    /// `WhenStable`: wait until the target is stable, record it, and follow the next change. `Immediate`: record it
    /// as it is, broken or absent too. `None`: the change is made already.
    #[serde(default)]
    pub baseline: Baseline,
    /// Which rollout is meant. The run starts when all given parts hold, under any baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Box<Expect>>,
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
    /// How long everything must stay stable before Done. Default: 30s for a ClusterOperator and for
    /// OpenShift's static-pod operators; 10s for a selector; for
    /// a Deployment, StatefulSet, DaemonSet or ReplicaSet, until each new pod that lacks a readiness probe or has
    /// restarted has been ready for 10s; for new pods, until a liveness probe that is due within 20s has run; for a
    /// custom resource, the same for its workloads, 5s if none of them has changed, and what its rule says; else none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable_for: Option<GoDuration>,
    /// How long a failure must last before it ends the run. A crash ends it only by coming this long after the first.
    #[serde(default = "default_grace_period")]
    pub failure_grace_period: GoDuration,
    /// `Succeed`: at `startTimeout`, which is then required, an unchanged target is a success if all that Done needs
    /// holds. Never with an unmet `expect`.
    #[serde(default)]
    pub if_unchanged: IfUnchanged,
    /// `Fail`: a further revision after Started ends the run. `Follow`: that revision is followed instead.
    #[serde(default)]
    pub if_superseded: IfSuperseded,
    /// `Succeed`: accept a stable status that cannot be shown to reflect the latest spec.
    #[serde(default)]
    pub if_unverified: IfUnverified,
    /// Delete the watch this many seconds after Done. Default: never.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub ttl_seconds_after_finished: Option<i32>,
}

pub(super) fn default_timeout() -> GoDuration {
    GoDuration::literal("30m")
}

pub(super) fn default_grace_period() -> GoDuration {
    GoDuration::literal("60s")
}

impl RolloutWatchSpec {
    /// Returns the spec of a watch on `target`, with the default for everything else.
    pub fn new(target: Reference) -> Self {
        Self {
            target,
            requires: Vec::new(),
            baseline: Baseline::default(),
            expect: None,
            run_id: None,
            timeout: default_timeout(),
            start_timeout: None,
            stable_for: None,
            failure_grace_period: default_grace_period(),
            if_unchanged: IfUnchanged::default(),
            if_superseded: IfSuperseded::default(),
            if_unverified: IfUnverified::default(),
            ttl_seconds_after_finished: None,
        }
    }

    /// Returns the target, and then the references in `requires`.
    pub(crate) fn references(&self) -> impl Iterator<Item = &Reference> {
        std::iter::once(&self.target).chain(&self.requires)
    }

    /// Returns the path of the field that holds the reference at `index` of [`Self::references`].
    pub(crate) fn reference_field(index: usize) -> String {
        index
            .checked_sub(1)
            .map_or_else(|| "spec.target".into(), |index| format!("spec.requires[{index}]"))
    }
}

/// What tells the rollout that is meant from any other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = cel_rules(EXPECT_CONSTRAINTS)))]
pub struct Expect {
    /// The target's `metadata.generation` is at least this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub generation: Option<i64>,
    /// A container of the pod template has this image. `*` is a wildcard; a digest counts only if given.
    /// `web` is the same as `docker.io/library/web:latest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_EXPECTED_TEXT))]
    pub image: Option<String>,
    /// The target carries these annotations.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = limits::MAX_TERMS, "additionalProperties" = {"type": "string", "maxLength": limits::MAX_EXPECTED_TEXT}))]
    pub annotations: BTreeMap<String, String>,
    /// This CEL expression is true of the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_EXPRESSION_LENGTH))]
    pub expression: Option<String>,
}

/// When the state from before the change is recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "doc comments on the variants would change the CRD's schema")]
pub enum Baseline {
    #[default]
    WhenStable,
    Immediate,
    None,
}

/// What it means if the target has not changed by `startTimeout`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "doc comments on the variants would change the CRD's schema")]
pub enum IfUnchanged {
    #[default]
    Fail,
    Succeed,
}

/// What a further revision after Started means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "doc comments on the variants would change the CRD's schema")]
pub enum IfSuperseded {
    #[default]
    Follow,
    Fail,
}

/// What a stable status means if nothing shows that it is fresh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "doc comments on the variants would change the CRD's schema")]
pub enum IfUnverified {
    #[default]
    Wait,
    Succeed,
}

pub(super) const SPEC_CONSTRAINTS: &[Constraint<RolloutWatchSpec>] = &[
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
        holds: |spec| spec.if_unchanged != IfUnchanged::Succeed || spec.baseline != Baseline::None,
    },
    Constraint {
        field: "target.absent",
        message: "an absent target needs baseline: None, and no expect",
        cel: "!has(self.target.absent) || !self.target.absent || (self.baseline == 'None' && !has(self.expect))",
        holds: |spec| !spec.target.absent || (spec.baseline == Baseline::None && spec.expect.is_none()),
    },
];

pub(super) const EXPECT_CONSTRAINTS: &[Constraint<Expect>] = &[Constraint {
    field: "",
    message: "expect needs at least one of generation, image, annotations and expression",
    cel: "has(self.generation) || has(self.image) || has(self.expression) || (has(self.annotations) && size(self.annotations) > 0)",
    holds: |expect| !is_default(expect),
}];

fn spec_rules() -> Vec<Value> {
    cel_rules(SPEC_CONSTRAINTS)
        .into_iter()
        .chain(duration_rules())
        .collect()
}

pub(super) fn duration_rules() -> [Value; 4] {
    ["timeout", "startTimeout", "stableFor", "failureGracePeriod"].map(duration_rule)
}

pub(super) fn duration_rule(field: &str) -> Value {
    // The apiserver shows the message only if the rule can be evaluated, and `duration` fails on a value such as `30d`.
    let is_duration = format!("self.{field}.matches(r'{}')", limits::DURATION);
    json!({
        "rule": format!("!has(self.{field}) || ({is_duration} && duration(self.{field}) <= duration('87600h'))"),
        "message": format!("{field} must be a duration like 90s, 5m or 48h, and at most 87600h"),
        "fieldPath": format!(".{field}"),
    })
}
