//! This module says why a Cluster API MachineSet or MachineDeployment cannot make the Machines that it wants.

use serde_json::Value;

use super::cluster_api_status::{condition, unmet_older_condition};
use crate::{
    json::Json,
    rules::{finding::Finding, object::Object},
};

const PREFLIGHT_CHECKS: [&str; 4] = [
    "ControlPlaneIsStable",
    "ControlPlaneVersionSkew",
    "KubeadmVersionSkew",
    "KubernetesVersionSkew",
];

/// Returns what keeps `owner` from making Machines. The finding's facts quote nothing of its messages.
pub fn obstacle(kind: &str, owner: &Object, json: &Value) -> Option<Finding> {
    let (reason, cause) = blocked_scaling(owner, json).or_else(|| failed_creation(json))?;
    let facts = summarise(cause);
    Some(Finding::about(kind, owner, reason, &format!("{facts}: {cause}")).with_facts(&facts))
}

/// Only the message of ScalingUp tells a blocked scale-up from a normal one. A missing template is reported while the
/// condition is False too, as "Scaling up would be blocked because ...".
fn blocked_scaling<'a>(owner: &Object, json: &'a Value) -> Option<(&'a str, &'a str)> {
    let scaling = condition(json, "ScalingUp")?;
    let observed = scaling.0.int("observedGeneration");
    if observed.is_some() && observed < owner.generation {
        return None;
    }
    let (_, cause) = scaling.message().split_once("blocked because")?;
    Some(("ScalingUpBlocked", cause.trim_start_matches([':', '*', ' ', '\n'])))
}

/// Only the older conditions report a template that cannot be cloned. This one stays False until a Machine is next
/// made, so it counts only while one is lacking.
fn failed_creation(json: &Value) -> Option<(&str, &str)> {
    if json.count("status.replicas") >= json.count_or("spec.replicas", 1) {
        return None;
    }
    let created = unmet_older_condition(json, "MachinesCreated")?;
    Some((created.reason(), created.message()))
}

fn summarise(cause: &str) -> String {
    let checks: Vec<&str> = PREFLIGHT_CHECKS
        .into_iter()
        .filter(|check| cause.contains(check))
        .collect();
    if !checks.is_empty() {
        format!("a preflight check fails ({})", checks.join(", "))
    } else if cause.contains("preflight") {
        "a preflight check fails".into()
    } else if cause.contains("not exist") {
        "a template is missing".into()
    } else {
        "it cannot make Machines".into()
    }
}
