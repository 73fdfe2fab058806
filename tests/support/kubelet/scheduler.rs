//! Chooses a pod's Node: by DaemonSet affinity, by `nodeSelector`, or among the general-purpose ones.

use serde_json::{Value, json};

use super::behaviour::Behaviour;
use super::node::{Nodes, is_alive};
use super::step::Step;
use crate::support::set_condition;

/// Only Nodes with this label get pods that ask for no Node, so a test's own Nodes stay its own.
pub const GENERAL_PURPOSE: &str = "test.rolloutwatch.io/general-purpose";

const DAEMON_NODE: &str = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchFields/0/values/0";

pub fn schedule(pod: &Value, nodes: &Nodes) -> Step {
    let too_big = Behaviour::pod_is(pod, "unschedulable");
    let candidates = nodes.iter().filter(|(name, node)| !too_big && fits(pod, name, node));
    if let Some((name, _)) = fastrand::choice(candidates.collect::<Vec<_>>()) {
        return Step::Bind(name.clone());
    }
    let cause = if too_big {
        "Insufficient cpu"
    } else {
        "node(s) didn't match Pod's node affinity/selector"
    };
    let message = format!("0/{0} nodes are available: {0} {cause}.", nodes.len());
    let mut status = pod["status"].clone();
    set_condition(
        &mut status,
        json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message, "lastProbeTime": null}),
    );
    if status == pod["status"] {
        Step::AwaitChange
    } else {
        Step::WriteStatus(status)
    }
}

fn fits(pod: &Value, name: &str, node: &Value) -> bool {
    if let Some(wanted) = pod.pointer(DAEMON_NODE) {
        return wanted == name;
    }
    let labels = &node["metadata"]["labels"];
    let matches = match pod["spec"]["nodeSelector"].as_object() {
        Some(selector) => selector.iter().all(|(key, value)| labels[key] == *value),
        None => !labels[GENERAL_PURPOSE].is_null(),
    };
    matches && is_alive(node) && node["spec"]["unschedulable"] != true
}
