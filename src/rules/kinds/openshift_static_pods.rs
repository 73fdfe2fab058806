//! These rules judge the operators of OpenShift's control plane, which install numbered revisions of a static pod on
//! one node after another. A failed install is retried, so it blocks but never ends the run.

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use crate::{
    api::Progress,
    json::Json,
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::Finding,
        rule::{Freshness, Rule, Starts},
        signal::{SignalState, StartSignal},
        subject::Subject,
    },
};

pub const KUBE_API_SERVER: Rule = Rule {
    group: "operator.openshift.io",
    kind: "KubeAPIServer",
    reads: Some(&[
        "spec.managementState",
        "status.latestAvailableRevision",
        "status.nodeStatuses",
    ]),
    // Several revisions may follow one edit, so a later one supersedes nothing.
    starts: Starts::OnSignalsOnly,
    awaits: "its latestAvailableRevision to rise",
    // These operators do not keep `observedGeneration` up to date, so one that lags must not block.
    freshness: Freshness::Stored,
    // Some changes, such as a new encryption key, make their next revision only once every node has the last one.
    stable_for: SignedDuration::from_secs(30),
    assess,
    ..Rule::ANY
};

pub const KUBE_CONTROLLER_MANAGER: Rule = Rule {
    kind: "KubeControllerManager",
    ..KUBE_API_SERVER
};

pub const KUBE_SCHEDULER: Rule = Rule {
    kind: "KubeScheduler",
    ..KUBE_API_SERVER
};

pub const ETCD: Rule = Rule {
    kind: "Etcd",
    ..KUBE_API_SERVER
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let latest = json.count("status.latestAvailableRevision");
    let nodes = json.list("status.nodeStatuses");
    // A node keeps its `lastFailedRevision` after a retry has worked, so only those that are behind are looked at.
    let mut behind: Vec<&Value> = nodes
        .iter()
        .filter(|node| node.count("currentRevision") != latest)
        .collect();
    behind.sort_by_key(|node| node.count("targetRevision") == 0);

    let mut assessment = if latest == 0 {
        Assessment::new(false, "it has no revision yet")
    } else if nodes.is_empty() {
        Assessment::new(false, "it lists no nodes yet")
    } else {
        // A revision becomes a node's current one only when its pod is ready.
        let updated = nodes.len() - behind.len();
        let summary = format!("{updated} of {} nodes at revision {latest}", nodes.len());
        Assessment {
            progress: Some(Progress {
                desired: nodes.len() as i64,
                updated: updated as i64,
                ready: updated as i64,
            }),
            findings: behind.iter().map(|node| diagnose(node, latest)).collect(),
            ..Assessment::new(behind.is_empty(), summary)
        }
    };
    assessment.complaints = complaints(subject);
    if !assessment.is_stable() {
        assessment.findings.extend(assessment.complaints.clone());
    }
    assessment.start_signals = vec![StartSignal::named(
        "latestAvailableRevision",
        "its latestAvailableRevision rose",
        SignalState::of(&latest.into()),
    )];
    assessment
}

fn diagnose(node: &Value, latest: i64) -> Finding {
    let finding = |reason: &str, message: &str| Finding::new("Node", "", node.text("nodeName"), reason, message);
    if node.count("lastFailedRevision") == latest {
        let reason = match node.text("lastFailedReason") {
            "" => "RevisionFailed",
            reason => reason,
        };
        let errors: Vec<&str> = node
            .list("lastFailedRevisionErrors")
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let mut message = format!("revision {latest} failed, and is tried again");
        if !errors.is_empty() {
            message += &format!(": {}", abridge(&errors.join("; ")));
        }
        return finding(reason, &message);
    }
    let current = node.count("currentRevision");
    match node.count("targetRevision") {
        0 => finding("Waiting", &format!("it is at revision {current}, and waits its turn")).routine(),
        target => finding(
            "Installing",
            &format!("it is moving from revision {current} to {target}"),
        )
        .routine(),
    }
}

/// An error is the name of a container and the tail of its log, so the cause is at the end.
fn abridge(error: &str) -> String {
    const HEAD: usize = 80;
    const TAIL: usize = 250;
    let length = error.chars().count();
    if length <= HEAD + TAIL {
        return error.into();
    }
    let head: String = error.chars().take(HEAD).collect();
    let tail: String = error.chars().skip(length - TAIL).collect();
    format!("{head} … {tail}")
}

/// Returns what may keep the operator from making or installing a revision. Each of its controllers has a Degraded
/// condition of its own, such as ConfigObservationDegraded.
fn complaints(subject: &Subject<'_>) -> Vec<Finding> {
    let mut complaints = Vec::new();
    if let state @ ("Unmanaged" | "Removed") = subject.json.text("spec.managementState") {
        let finding = subject.finding(state, "its operator installs nothing");
        complaints.push(finding.advising("set spec.managementState to Managed"));
    }
    let degraded = Condition::all(subject.json)
        .filter(|condition| condition.type_().ends_with("Degraded") && condition.is("True"));
    complaints.extend(degraded.map(|condition| subject.finding_from(condition)));
    complaints
}
