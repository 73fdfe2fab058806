//! This rule judges Nodes.

use crate::{
    hash,
    json::{Json, without},
    rules::{
        assessment::Assessment,
        object::Object,
        rule::{Freshness, Rule},
        subject::Related,
    },
};

pub const NODES: Related = Related {
    namespaced: false,
    ..Related::new("", "Node", "nodes")
};

pub const RULE: Rule = Rule {
    kind: "Node",
    // The annotations and the cordon explain what a MachineConfigPool waits for.
    reads: Some(&[
        "metadata.annotations.machineconfiguration.openshift.io/currentConfig",
        "metadata.annotations.machineconfiguration.openshift.io/desiredConfig",
        "metadata.annotations.machineconfiguration.openshift.io/state",
        "metadata.annotations.machineconfiguration.openshift.io/reason",
        "metadata.annotations.machineconfiguration.openshift.io/desiredDrain",
        "metadata.annotations.machineconfiguration.openshift.io/lastAppliedDrain",
        "spec.unschedulable",
        "status.conditions",
    ]),
    // A reboot sets and clears these fields, which must not look like a rollback.
    revision: |json| hash::of_json(&without(json.at("spec"), &["taints", "unschedulable"])),
    freshness: Freshness::Inherent,
    assess: |subject| Assessment::by_condition(subject.json, "Ready", "True"),
    ..Rule::ANY
};

/// Returns why a Node is not Ready, or `None` if it is.
pub fn why_not_ready(node: &Object) -> Option<String> {
    if node.deletion.is_some() {
        return Some("the Node is being deleted".into());
    }
    let ready = Assessment::by_condition(&node.json(), "Ready", "True");
    (!ready.is_stable()).then_some(ready.summary)
}
