//! This module names the Nodes that hold up a MachineConfigPool, from the annotations of the machine-config daemon.
//! They only explain a wait: the pool's own status gives the verdict.

use serde_json::Value;

use super::node::{self, NODES};
use crate::{
    api::Selector,
    json::Json,
    rules::{
        finding::{Finding, NextStep},
        object::Object,
        subject::{Related, Subject},
    },
    text,
};

pub const POOL_NODES: Related = Related {
    optional: true,
    cross_checked: true,
    unchecked: true,
    only_explains: true,
    ..NODES
};

/// Returns a finding for each Node that holds up the pool on its way to the configuration `wanted`.
pub fn findings(subject: &Subject<'_>, wanted: &str) -> Vec<Finding> {
    let selector: Selector = serde_json::from_value(subject.json.at("spec.nodeSelector").clone()).unwrap_or_default();
    // The machine-config controller takes an empty selector to match nothing.
    if selector == Selector::default() {
        return Vec::new();
    }
    let mut busy = Vec::new();
    let mut waiting = Vec::new();
    for node in subject.related.selected(&POOL_NODES, "", &selector).unwrap_or_default() {
        let json = node.json();
        let desired = annotation(&json, "desiredConfig");
        if !is_in_pool(desired, &subject.object.name) {
            continue;
        }
        if let Some(finding) = diagnose(node, &json) {
            busy.push(finding);
        } else if desired != wanted {
            let facts = format!("it is at {}, and has not been told to update", name(desired));
            waiting.push(finding(node, "Waiting", &facts).routine());
        }
    }
    // A Node that waits its turn holds nothing up while another is being updated.
    let findings = if busy.is_empty() { waiting } else { busy };
    findings.into_iter().map(|finding| subject.disclose(finding)).collect()
}

/// A Node may match several pools. The master pool then goes before a custom one, and that before the worker pool. The
/// name of a Node's configuration, `rendered-POOL-HASH`, shows which one has it.
fn is_in_pool(desired_config: &str, pool: &str) -> bool {
    let rendered_for = desired_config
        .strip_prefix("rendered-")
        .and_then(|rest| rest.rsplit_once('-'));
    match rendered_for {
        Some((owner, _)) => owner == pool || (pool != "worker" && owner != "master"),
        // The daemon does not run on every Node, such as those of Windows.
        None => !desired_config.is_empty(),
    }
}

/// Returns why a Node is being updated or is unavailable, if it is either.
fn diagnose(node: &Object, json: &Value) -> Option<Finding> {
    let current = annotation(json, "currentConfig");
    let desired = annotation(json, "desiredConfig");
    let state = annotation(json, "state");
    let position = if current == desired {
        format!("it is at {}", name(current))
    } else {
        format!("it is moving from {} to {}", name(current), name(desired))
    };
    if matches!(state, "Degraded" | "Unreconcilable") {
        let message = match annotation(json, "reason") {
            "" => position.clone(),
            reason => format!("{position}: {reason}"),
        };
        return Some(Finding::about("Node", node, state, &message).with_facts(&position));
    }
    let request = annotation(json, "desiredDrain");
    if !request.is_empty() && request != annotation(json, "lastAppliedDrain") {
        let pending = if request.starts_with("uncordon") {
            finding(node, "Uncordoning", &format!("{position}, and is still cordoned"))
        } else {
            finding(node, "Draining", &format!("{position}, and its drain has not finished"))
                .advising("if that lasts, look for a PodDisruptionBudget that allows no eviction")
        };
        return Some(pending.routine());
    }
    let not_ready = node::why_not_ready(node);
    if current != desired || !matches!(state, "Done" | "") {
        let reason = if state == "Rebooting" { state } else { "Updating" };
        let readiness = if not_ready.is_some() { ", and is not Ready" } else { "" };
        return Some(finding(node, reason, &format!("{position}{readiness}")).routine());
    }
    if let Some(cause) = not_ready {
        return Some(Finding::about("Node", node, "NotReady", &cause).with_facts("it counts as unavailable"));
    }
    if json.flag("spec.unschedulable") {
        return Some(
            finding(node, "Cordoned", "it counts as unavailable")
                .advising("uncordon it")
                .followed_by(NextStep::Uncordon),
        );
    }
    None
}

fn finding(node: &Object, reason: &str, facts: &str) -> Finding {
    Finding::about("Node", node, reason, facts).with_facts(facts)
}

fn annotation<'a>(node: &'a Value, key: &str) -> &'a str {
    node.text(&format!("metadata.annotations.machineconfiguration.openshift.io/{key}"))
}

/// An annotation can hold any text, so only one that has the form of a name is quoted.
fn name(config: &str) -> &str {
    text::word(config).unwrap_or("an unknown configuration")
}
