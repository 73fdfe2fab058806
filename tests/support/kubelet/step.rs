//! What the scheduler and the kubelet can do to a pod next.

use serde_json::Value;

pub enum Step {
    Bind(String),
    WriteStatus(Value),
    Remove,
    AwaitTime,
    AwaitChange,
}
