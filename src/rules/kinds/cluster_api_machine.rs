//! This module says why a Cluster API Machine is not ready. Its Node is in another cluster, so its conditions stand in
//! for the Node.

use serde_json::Value;

use super::cluster_api_status::{condition, failure_at, unmet_older_condition};
use crate::{
    api::Reason,
    json::Json,
    rules::{
        condition::Condition,
        finding::{FailurePolicy, Finding},
        object::Object,
    },
};

/// Releases before 1.9 have no Deleting condition. They report each step of a deletion by itself, in this order.
const DELETION_STEPS: [&str; 4] = [
    "PreDrainDeleteHookSucceeded",
    "DrainingSucceeded",
    "VolumeDetachSucceeded",
    "PreTerminateDeleteHookSucceeded",
];

/// Returns why a Machine is not ready, or `None` if it is.
pub fn diagnose(machine: &Object, json: &Value) -> Option<Finding> {
    let phase = json.text("status.phase");
    let finding = |reason: &str, message: &str| {
        Finding::about("Machine", machine, reason, message).on(json.text("status.nodeRef.name"))
    };
    let failed = |(reason, message)| {
        finding(reason, message).failure(Reason::TargetFailed, FailurePolicy::AfterGracePeriod, machine.uid)
    };
    if machine.deletion.is_some() || phase == "Deleting" {
        return Some(match deletion_step(json) {
            Some(step) if step.reason().contains("Hook") => finding("Deleting", &step.to_string())
                .advising("the hook's owner must remove its annotation from the Machine"),
            Some(step) => finding("Deleting", &step.to_string()).routine(),
            None => finding("Deleting", "it is being drained and deleted").routine(),
        });
    }
    if let Some(failure) = failure_at(json, "status") {
        return Some(failed(failure));
    }
    if phase == "Failed" {
        return Some(failed(
            failure_at(json, "status.deprecated.v1beta1").unwrap_or(("Failed", "")),
        ));
    }
    let (reason, message) = why_not_ready(json)?;
    // The controllers of v1beta2 carry on after a failure, so one that the Machine has outlived means nothing.
    Some(match failure_at(json, "status.deprecated.v1beta1") {
        Some(failure) => failed(failure),
        None => finding(reason, &message),
    })
}

fn deletion_step(json: &Value) -> Option<Condition<'_>> {
    let older = || {
        DELETION_STEPS
            .iter()
            .find_map(|type_| unmet_older_condition(json, type_))
    };
    condition(json, "Deleting")
        .filter(|deleting| deleting.is("True"))
        .or_else(older)
}

fn why_not_ready(json: &Value) -> Option<(&'static str, String)> {
    const READINESS: [&str; 3] = ["Ready", "NodeReady", "NodeHealthy"];
    // In v1beta1 both forms must hold. The newer goes first, because the older says only "1 of 2 completed".
    let newer = READINESS.iter().filter_map(|type_| condition(json, type_));
    let older = READINESS.iter().filter_map(|type_| Condition::find(json, type_));
    if let Some(unmet) = newer.chain(older).find(|condition| !condition.is("True")) {
        return Some(("NotReady", unmet.to_string()));
    }
    let phase = json.text("status.phase");
    if !matches!(phase, "Running" | "") || json.text("status.nodeRef.name").is_empty() {
        let phase = if phase.is_empty() { "new" } else { phase };
        return Some((
            "NotRunning",
            format!("it is {phase}, and needs to be Running with a Node"),
        ));
    }
    if condition(json, "Ready").is_none() {
        return Some(("NotReady", "it has no Ready condition yet".into()));
    }
    None
}
