//! A refusal is the apiserver's answer when a controller may not create, update or delete a pod.
//!
//! A ReplicaSet reports one in a condition. StatefulSets, DaemonSets and Jobs report it nowhere but in an Event.

use k8s_openapi::jiff::SignedDuration;

use super::{
    assessment::Assessment,
    finding::{FailurePolicy, Finding},
    object::Object,
    pods::Pod,
    subject::Subject,
    warnings::{self, Warning, WarningDemand},
    workload,
};
use crate::api::Reason;

/// A controller tries again after at most this long.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_secs(1000);

pub fn finding(subject: &Subject<'_>, reason: &str, message: &str) -> Finding {
    let advice = if message.contains("exceeded quota") {
        "raise the quota, or ask for less"
    } else if warnings::names_something_missing(message) {
        warnings::CREATE_IT
    } else {
        ""
    };
    let action = match reason {
        "FailedUpdate" => "update",
        "FailedDelete" => "delete",
        _ => "create",
    };
    let finding = subject.finding(reason, message).advising(advice);
    finding.headlined(format!("cannot {action} pods: {message}"))
}

/// Returns the latest refusal to create a pod, for an owner that lacks one.
pub fn of_creation(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    pods: &[Pod<'_>],
    revision: Option<&Object>,
) -> Option<Finding> {
    let refusal = latest(assessment, subject, pods, revision, &["FailedCreate"])?;
    let refusal = finding(subject, &refusal.reason, &refusal.message);
    workload::remember(assessment, &refusal);
    Some(refusal)
}

/// Adds the latest refusal to update or delete a pod, for an owner that should be replacing one.
pub fn note_refused_replacement(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    pods: &[Pod<'_>],
    revision: Option<&Object>,
) {
    let Some(refusal) = latest(assessment, subject, pods, revision, &["FailedUpdate", "FailedDelete"]) else {
        return;
    };
    let outdated_at = refusal.outdated_at(LONGEST_PAUSE);
    let mut finding = finding(subject, &refusal.reason, &refusal.message);
    if subject.now < outdated_at {
        assessment.recheck(outdated_at);
        let identity = subject.failure_identity(&refusal.reason);
        finding = finding.failure(Reason::TargetFailed, FailurePolicy::AfterGracePeriod, identity);
    }
    assessment.block(finding);
}

/// A refusal is over if a pod or a revision has been created since.
fn latest(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    pods: &[Pod<'_>],
    revision: Option<&Object>,
    reasons: &[&str],
) -> Option<Warning> {
    assessment.demand_warnings(WarningDemand::Stalled);
    let objects = pods.iter().map(|pod| pod.object).chain(revision);
    let last_success = objects.filter_map(|object| object.created).max();
    subject
        .warnings_about(subject.object)
        .into_iter()
        .rfind(|warning| reasons.contains(&warning.reason.as_str()) && warning.last >= last_success)
}
