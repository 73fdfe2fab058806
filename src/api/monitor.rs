//! The RolloutMonitor. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    duration::GoDuration,
    limits,
    release::MemberKind,
    selector::Selector,
    spec::{IfUnverified, default_grace_period, default_timeout, duration_rule},
};

/// A monitor's watches have this label, with its name.
pub const MONITOR_LABEL: &str = "rolloutwatch.io/monitor";
/// These annotations of a watch name sinks, with commas between them.
pub const NOTIFY: &str = "rolloutwatch.io/notify";
pub const NOTIFY_ON_FAILURE: &str = "rolloutwatch.io/notify-on-failure";

/// Which workloads to monitor, how to judge their rollouts, and how long to keep the watches. An edit applies to the
/// rollouts that start after it, but `historyLimit` and `maxAge` apply at once.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "rolloutwatch.io",
    version = "v1alpha1",
    kind = "RolloutMonitor",
    plural = "rolloutmonitors",
    shortname = "rmon",
    namespaced,
    status = "RolloutMonitorStatus",
    attr = "non_exhaustive",
    doc = "A RolloutMonitor creates a RolloutWatch for every rollout of the workloads in its namespace.",
    printcolumn = r#"{"name": "Status", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name": "Workloads", "type": "integer", "jsonPath": ".status.workloads"}"#,
    printcolumn = r#"{"name": "Under way", "type": "integer", "jsonPath": ".status.rolloutsUnderWay"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("default" = {}, "x-kubernetes-validations" = [duration_rule("maxAge")]))]
#[non_exhaustive]
pub struct RolloutMonitorSpec {
    /// Up to 16 namespaced kinds. Default: Deployment, StatefulSet and DaemonSet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_MEMBER_KINDS))]
    pub kinds: Vec<MemberKind>,
    /// Only the workloads with these labels. Default: all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<Selector>,
    /// The settings of each watch.
    #[serde(default)]
    pub watch: WatchTemplate,
    /// How many finished watches are kept for each workload. Default: 20.
    #[serde(default = "default_history_limit")]
    #[schemars(range(min = 0, max = limits::MAX_HISTORY_LIMIT))]
    pub history_limit: i32,
    /// How long a finished watch is kept. Default: 720h, which is 30 days; there is no unit for days. `0s` is no limit.
    #[serde(default = "default_max_age")]
    pub max_age: GoDuration,
    /// The sinks that hear of the verdicts. The controller's administrator defines them.
    #[serde(default)]
    pub notify: Notify,
}

/// The settings that a monitor gives its watches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = ["timeout", "stableFor", "failureGracePeriod"].map(duration_rule)))]
#[non_exhaustive]
pub struct WatchTemplate {
    /// The time for a rollout, from its start. Default: 30m. `0s` is none.
    #[serde(default = "default_timeout")]
    pub timeout: GoDuration,
    /// How long the workload must stay stable before Done. Default: as for a RolloutWatch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stable_for: Option<GoDuration>,
    /// How long a failure must last before it ends the run. A crash ends it only by coming this long after the first.
    #[serde(default = "default_grace_period")]
    pub failure_grace_period: GoDuration,
    /// `Succeed`: accept a stable status that cannot be shown to reflect the latest spec.
    #[serde(default)]
    pub if_unverified: IfUnverified,
}

/// Sinks, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Notify {
    /// These hear of every verdict.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_NOTIFIED_SINKS), extend("items" = sink_name_schema()))]
    pub always: Vec<String>,
    /// These hear of failures and timeouts. `Superseded` is neither.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_NOTIFIED_SINKS), extend("items" = sink_name_schema()))]
    pub on_failure: Vec<String>,
}

/// Whether every rollout is being recorded, and what another process needs to carry on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RolloutMonitorStatus {
    /// The generation of the spec that this status answers; -1 until a controller has looked.
    #[serde(default)]
    pub observed_generation: i64,
    /// Ready is True while every rollout that starts gets a watch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// How many workloads are monitored.
    #[serde(default)]
    pub workloads: i64,
    /// How many of their rollouts have no verdict yet.
    #[serde(default)]
    pub rollouts_under_way: i64,
    /// The controller's own record of the workloads, from which it tells what changed while it was down. Not for other
    /// programs to read.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub baselines: Vec<KindMemory>,
}

/// The workloads of one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KindMemory {
    /// The kind's plural and its group.
    pub resource: String,
    /// One line for each workload.
    pub workloads: Vec<String>,
}

impl Default for RolloutMonitorSpec {
    fn default() -> Self {
        Self {
            kinds: Vec::new(),
            selector: None,
            watch: WatchTemplate::default(),
            history_limit: default_history_limit(),
            max_age: default_max_age(),
            notify: Notify::default(),
        }
    }
}

impl Default for WatchTemplate {
    fn default() -> Self {
        Self {
            timeout: default_timeout(),
            stable_for: None,
            failure_grace_period: default_grace_period(),
            if_unverified: IfUnverified::default(),
        }
    }
}

fn default_history_limit() -> i32 {
    20
}

fn default_max_age() -> GoDuration {
    GoDuration::literal("720h")
}

fn sink_name_schema() -> Value {
    json!({"type": "string", "maxLength": limits::MAX_SINK_NAME_LENGTH, "pattern": limits::SINK_NAME})
}
