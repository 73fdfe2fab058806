//! The status of simulated Nodes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{condition, now, set_condition};

/// Every Node, by name.
pub type Nodes = BTreeMap<String, Value>;

pub fn node_status(mut status: Value, ready: bool) -> Value {
    let (value, reason, message) = if ready {
        ("True", "KubeletReady", "kubelet is posting ready status")
    } else {
        ("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")
    };
    set_condition(
        &mut status,
        json!({"type": "Ready", "status": value, "reason": reason, "message": message, "lastHeartbeatTime": now()}),
    );
    status
}

pub fn is_alive(node: &Value) -> bool {
    condition(&node["status"], "Ready")["status"] == "True"
}
