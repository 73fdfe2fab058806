//! These rules judge OpenShift's MachineSets and Machines. A set's counts leave out deleting Machines and keep failed
//! ones, and a Running Machine's Node need not be Ready, so each Machine and Node is checked.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    machine_set,
    node::{self, NODES},
};
use crate::{
    api::{Progress, Reason, Selector},
    hash::{self, Uid},
    json::{Json, without},
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::{FailurePolicy, Finding},
        object::Object,
        rule::{Freshness, Rule, Starts},
        subject::{Related, RelatedObjects, Subject},
    },
    text,
};

const GROUP: &str = "machine.openshift.io";
const MACHINES: Related = Related {
    version: None,
    ..Related::new(GROUP, "Machine", "machines")
};
const NO_NODE: &str = "NoNode";

pub const MACHINE_SET: Rule = Rule {
    group: GROUP,
    kind: "MachineSet",
    reads: Some(&["spec.replicas", "spec.minReadySeconds", "status"]),
    related: &[MACHINES, NODES],
    revision: |json| hash::of_json(json.at("spec.template")),
    starts: Starts::OnSignalsOnly,
    awaits: machine_set::AWAITS,
    freshness: Freshness::Observed,
    counts: &["replicas", "readyReplicas", "availableReplicas", "fullyLabeledReplicas"],
    assess: assess_set,
    ..Rule::ANY
};

pub const MACHINE: Rule = Rule {
    group: GROUP,
    kind: "Machine",
    reads: Some(&[
        "status.phase",
        "status.nodeRef",
        "status.errorReason",
        "status.errorMessage",
        "status.conditions",
        "status.providerStatus.conditions",
    ]),
    related: &[NODES],
    // The Machine's controllers fill in these fields as they work, so they are not part of the revision.
    revision: |json| hash::of_json(&without(json.at("spec"), &["providerID", "lifecycleHooks"])),
    freshness: Freshness::Inherent,
    assess: assess_machine,
    ..Rule::ANY
};

fn assess_set(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let desired = json.count_or("spec.replicas", 1);
    let machines = subject.owned(&MACHINES);
    let mut assessment = match &machines {
        Some(machines) => assess_members(machines, desired, subject.related),
        None => {
            let updated = json.count("status.replicas");
            let ready = json.count("status.readyReplicas");
            Assessment::counting(
                updated == desired && ready == desired,
                Progress {
                    desired,
                    updated,
                    ready,
                },
            )
        }
    };
    let min_ready = json.count("spec.minReadySeconds");
    assessment.require(
        min_ready == 0 || json.count("status.availableReplicas") >= desired,
        || format!("not all are available: minReadySeconds is {min_ready}"),
    );
    if let Some(paused) = Condition::holding(json, "Paused", "True") {
        assessment.findings.push(subject.finding_from(paused));
    }
    assessment.start_signals = machine_set::start_signals(desired, machines.as_deref());
    assessment
}

fn assess_members(machines: &[&Object], desired: i64, related: &dyn RelatedObjects) -> Assessment {
    let mut progress = Progress {
        desired,
        ..Progress::default()
    };
    let mut findings = Vec::new();
    let mut nodes = Vec::new();
    for machine in machines {
        let json = machine.json();
        let finding = diagnose(machine, &json, related);
        progress.updated += i64::from(machine.deletion.is_none());
        progress.ready += i64::from(finding.is_none());
        findings.extend(finding);
        nodes.push(json.text("status.nodeRef.name").to_owned());
    }
    // Messages quote the first finding, and one that merely lacks a Node says the least.
    findings.sort_by_key(|finding| finding.blocker.reason == NO_NODE);
    let summary = format!(
        "{} of {} with a Ready Node",
        progress.ready,
        text::counted(desired, "Machine")
    );
    let stable = findings.is_empty() && progress.ready == desired;
    Assessment {
        progress: Some(progress),
        findings,
        nodes,
        ..Assessment::new(stable, summary)
    }
}

fn assess_machine(subject: &Subject<'_>) -> Assessment {
    match diagnose(subject.object, subject.json, subject.related) {
        None => Assessment::new(
            true,
            format!("Running as Node {}", subject.json.text("status.nodeRef.name")),
        ),
        Some(finding) => Assessment {
            findings: vec![finding],
            ..Assessment::new(false, "it has no Ready Node")
        },
    }
}

/// Returns why a Machine does not count as having a Ready Node.
fn diagnose(machine: &Object, json: &Value, related: &dyn RelatedObjects) -> Option<Finding> {
    let phase = json.text("status.phase");
    let node_name = json.text("status.nodeRef.name");
    let finding = |reason: &str, message: &str| Finding::about("Machine", machine, reason, message).on(node_name);
    if machine.deletion.is_some() || phase == "Deleting" {
        return Some(match deletion_obstacle(json) {
            Some(obstacle) if obstacle.reason() == "HookPresent" => finding("Deleting", &obstacle.to_string())
                .advising("the hook's owner must remove it from spec.lifecycleHooks"),
            Some(obstacle) => finding("Deleting", &obstacle.to_string()),
            None => finding("Deleting", "it is being drained and deleted").routine(),
        });
    }
    if phase == "Failed" {
        let reason = match json.text("status.errorReason") {
            "" => "Failed",
            reason => reason,
        };
        let message = match json.text("status.errorMessage") {
            "" => creation_obstacle(json).map_or("", Condition::message),
            message => message,
        };
        let failed = finding(reason, message);
        let failed = failed.advising("a Failed Machine is not replaced until you delete it");
        return Some(failed.failure(Reason::TargetFailed, FailurePolicy::AfterGracePeriod, machine.uid));
    }
    if node_name.is_empty() {
        let phase = if phase.is_empty() { "not provisioned" } else { phase };
        return Some(match creation_obstacle(json) {
            Some(obstacle) => finding("NotProvisioned", &format!("it is {phase}, with {obstacle}")),
            None => finding(NO_NODE, &format!("it is {phase}, and no Node has joined for it")),
        });
    }
    let node_uid = json.text("status.nodeRef.uid");
    match related.named(&NODES, "", node_name) {
        None if phase == "Running" => None,
        // A Node of the same name may be left from the Machine that this one replaces.
        Some(Some(node)) if node_uid.is_empty() || Uid::of(node_uid) == node.uid => {
            node::why_not_ready(node).map(|cause| finding("NodeNotReady", &cause))
        }
        _ => Some(finding("NodeNotFound", &format!("its Node {node_name} does not exist"))),
    }
}

/// A hook makes Drainable or Terminable False for a Machine's whole life, which matters only once it is being deleted.
fn deletion_obstacle(json: &Value) -> Option<Condition<'_>> {
    let steps: &[&str] = match Condition::holding(json, "Drained", "True") {
        Some(_) => &["Terminable"],
        None => &["Drainable", "Drained", "Terminable"],
    };
    Condition::holding(json, "Paused", "True")
        .or_else(|| steps.iter().find_map(|type_| Condition::holding(json, type_, "False")))
}

/// An error that may pass, such as a lack of capacity, leaves a Machine Provisioning. Only its provider's conditions
/// have the cause, and each provider names them in its own way.
fn creation_obstacle(json: &Value) -> Option<Condition<'_>> {
    let of_provider = json.list("status.providerStatus.conditions").iter().map(Condition);
    let failed = of_provider
        .filter(|condition| condition.is("False") || condition.reason().contains("Failed"))
        .max_by_key(|condition| condition.0.time("lastTransitionTime"));
    Condition::holding(json, "Paused", "True")
        .or_else(|| Condition::holding(json, "InstanceExists", "Unknown"))
        .or(failed)
}

/// Reports the Nodes that match `selector` but are not Ready, or belong to none of the watched Machines.
pub fn stray_nodes(selector: &Selector, owned: &HashSet<&str>, related: &dyn RelatedObjects) -> Vec<Finding> {
    let stray = |node: &Object| {
        let finding = if owned.contains(&*node.name) {
            Finding::about("Node", node, "NotReady", &node::why_not_ready(node)?)
        } else {
            Finding::about(
                "Node",
                node,
                "NoMachine",
                "it matches nodeSelector, but belongs to no watched Machine",
            )
            .advising("delete the Node if its machine is gone")
        };
        Some(finding.on(&node.name))
    };
    related
        .selected(&NODES, "", selector)
        .unwrap_or_default()
        .into_iter()
        .filter_map(stray)
        .collect()
}
