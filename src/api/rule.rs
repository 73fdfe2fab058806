//! The RolloutRule resource. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.
//!
//! A misspelt key would make a rule accept more than was meant, so decoding refuses unknown fields. A CRD's schema has
//! no way to say that, and kubectl refuses them by itself.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    constraint::{Constraint, cel_rules},
    defaults::is_default,
    duration::GoDuration,
    limits,
    rule_check::Check,
};

/// How to judge some kinds. Without `stable`, `replicas` or `each`, the conventions say what is stable.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "rolloutwatch.io",
    version = "v1alpha1",
    kind = "RolloutRule",
    plural = "rolloutrules",
    status = "RolloutRuleStatus",
    attr = "non_exhaustive",
    doc = "A RolloutRule teaches RolloutWatch when objects of some kinds are stable, when they fail, and what starts their rollout.",
    printcolumn = r#"{"name": "Kinds", "type": "string", "jsonPath": ".spec.kinds"}"#,
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(!deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = cel_rules(RULE_CONSTRAINTS)))]
pub struct RolloutRuleSpec {
    /// The kinds that the rule judges, each as `Kind.group`. `*.group` is every kind of the group.
    #[schemars(
        length(min = 1, max = limits::MAX_TERMS),
        inner(length(max = limits::MAX_KIND_LENGTH), regex(pattern = limits::KIND_OR_GROUP))
    )]
    pub(crate) kinds: Vec<String>,
    /// The object is stable when all of these hold.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = limits::MAX_TERMS))]
    pub(crate) stable: Vec<Check>,
    /// Any of these that holds blocks.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = limits::MAX_TERMS))]
    pub(crate) waiting: Vec<Check>,
    /// Any of these that holds fails the run, once it has lasted for `failureGracePeriod`.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = limits::MAX_TERMS))]
    pub(crate) failing: Vec<Check>,
    /// While any of these holds, the controller is going over the same work again. That blocks, but restarts neither
    /// `stableFor` nor a grace period. Needs `starts`.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = limits::MAX_TERMS))]
    pub(crate) reconciling: Vec<Check>,
    /// The counts that must be met for the object to be stable. They also give its progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replicas: Option<ReplicaPaths>,
    /// Checks for each item of a list in the status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) each: Option<EachItem>,
    /// The objects get no status, so they are stable once they exist. `{}` is all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) statusless: Option<Statusless>,
    /// The path of the controller's own explanation. Default: `status.message`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub(crate) message: Option<String>,
    /// The path of a further list of conditions, for the types that `status.conditions` lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub(crate) more_conditions: Option<String>,
    /// The path of conditions that are kept as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub(crate) encoded_conditions: Option<String>,
    /// The path of the generation that the status describes, or of a text that begins with it. An object without it
    /// is not stable. Default: that of the first condition in `stable`, or else `status.observedGeneration`, if there.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub(crate) observed_generation: Option<String>,
    /// The checks compare the status with the spec, so they need no other evidence that the status is fresh.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) compares_spec: bool,
    /// What starts a rollout, besides a change of the spec or of an owned workload's pod template. `{}` is nothing
    /// else. Default: the object stops being stable, or the transition time of its judged condition moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) starts: Option<StartTriggers>,
    /// What tells one revision from another. A return to an earlier one is a rollback. Default: the pod template, or
    /// else the spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) revision: Option<RevisionSource>,
    /// The default of a watch's `stableFor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stable_for: Option<GoDuration>,
    /// Further kinds that the objects own, each as `Kind.group`, or `Kind` in the core group. They explain a wait, and
    /// the workloads that they own count as the object's own.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(
        length(max = limits::MAX_OWNED_KINDS),
        inner(length(max = limits::MAX_KIND_LENGTH), regex(pattern = limits::KIND))
    )]
    pub(crate) owns: Vec<String>,
}

pub const RULE_CONSTRAINTS: &[Constraint<RolloutRuleSpec>] = &[
    Constraint {
        field: "kinds",
        message: "Secrets are never read",
        cel: "!self.kinds.exists(k, k.lowerAscii() in ['secret', 'secrets'])",
        holds: |rule| !rule.kinds.iter().any(|kind| is_secret(kind)),
    },
    Constraint {
        field: "owns",
        message: "Secrets are never read",
        cel: "!has(self.owns) || !self.owns.exists(k, k.lowerAscii() in ['secret', 'secrets'])",
        holds: |rule| !rule.owns.iter().any(|kind| is_secret(kind)),
    },
    Constraint {
        field: "kinds",
        message: "write each kind as a manifest does, capitalised and not as a plural, such as WebApp.example.com",
        cel: "self.kinds.all(k, !k.matches('^[a-z]'))",
        holds: |rule| !rule.kinds.iter().any(|kind| kind.starts_with(char::is_lowercase)),
    },
    Constraint {
        field: "owns",
        message: "write each kind as a manifest does, capitalised and not as a plural, such as Database.example.com",
        cel: "!has(self.owns) || self.owns.all(k, !k.matches('^[a-z]'))",
        holds: |rule| !rule.owns.iter().any(|kind| kind.starts_with(char::is_lowercase)),
    },
    Constraint {
        field: "reconciling",
        message: "needs starts, or each reconcile would start a rollout",
        cel: "!has(self.reconciling) || size(self.reconciling) == 0 || has(self.starts)",
        holds: |rule| rule.reconciling.is_empty() || rule.starts.is_some(),
    },
    Constraint {
        field: "comparesSpec",
        message: "give this or observedGeneration, not both",
        cel: "!has(self.observedGeneration) || !has(self.comparesSpec) || !self.comparesSpec",
        holds: |rule| rule.observed_generation.is_none() || !rule.compares_spec,
    },
];

fn is_secret(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("secret") || kind.eq_ignore_ascii_case("secrets")
}

/// The paths of the counts. An omitted count is 0, or 1 if it is a desired one in the spec.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(!deny_unknown_fields)]
pub struct ReplicaPaths {
    /// How many are wanted. `spec.nodeSets[].count` is the sum over a list.
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::COUNT_PATH))]
    pub desired: String,
    /// How many are ready.
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub ready: String,
    /// How many are of the present revision. Default: as many as are ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub updated: Option<String>,
    /// How many there are. More than are wanted is not stable.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub total: Option<String>,
}

/// Checks for a list in the status whose items have conditions of their own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(!deny_unknown_fields)]
pub struct EachItem {
    /// The path of the list.
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub of: String,
    /// The path of an item's name, within the item.
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub name: String,
    /// The path of a list in the spec. The status needs as many fresh items, and its stale ones are ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub one_for: Option<String>,
    /// All of these must hold of each item. Conditions, fields and expressions are read within the item.
    #[schemars(length(min = 1, max = limits::MAX_TERMS))]
    pub stable: Vec<Check>,
}

/// The objects that get no status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(!deny_unknown_fields)]
pub struct Statusless {
    /// Only the objects of which this holds. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Check>,
}

/// What starts a rollout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(!deny_unknown_fields)]
pub struct StartTriggers {
    /// A new value at any of these paths is a start.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(
        length(max = limits::MAX_START_TRIGGERS),
        inner(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))
    )]
    pub fields: Vec<String>,
    /// It is a start when any of these begins to hold.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = limits::MAX_START_TRIGGERS))]
    pub when: Vec<Check>,
    /// A change of `spec.replicas` alone is no start, because an autoscaler may have made it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore_scaling: bool,
}

/// Where an object's revision is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(!deny_unknown_fields)]
pub struct RevisionSource {
    /// The path of the revision. An object that lacks it has the default one.
    #[schemars(length(max = limits::MAX_REVISION_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub field: String,
    /// Only for the objects of which this holds. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Check>,
}

/// Whether a rule is in use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RolloutRuleStatus {
    /// The generation that the conditions describe.
    #[serde(skip_serializing_if = "is_default")]
    pub observed_generation: i64,
    /// `Ready` is True while the rule is in use. Otherwise its reason is `Invalid` or `Conflict`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}
