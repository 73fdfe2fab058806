//! A real Kubernetes control plane with a simulated kubelet, and the means to drive it.
//!
//! Everything here blocks, and panics when it cannot do its job. I/O runs on one background runtime.

#![allow(dead_code, reason = "each program that includes this module uses a part of it")]

pub mod cluster;
pub mod cluster_api;
pub mod config_maps;
mod control_plane;
pub mod controller;
pub mod faults;
pub mod helm;
pub mod kubelet;
pub mod monitors;
pub mod objects;
pub mod openshift;
pub mod proxies;
pub mod receiver;
pub mod releases;
pub mod route;
pub mod sandbox;
pub mod standalone;
pub mod stored;
pub mod tenant;
pub mod test_env;
pub mod watch;
pub mod widgets;
pub mod window;
pub mod workloads;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

/// The limit on any one wait. Its only purpose is to turn a hang into a failure, so it is generous.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .unwrap()
});

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The present, as Kubernetes writes it.
pub fn now() -> String {
    Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// The elements of a JSON array; none if it is missing.
pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// The condition of that type in a status, or null.
pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    items(&status["conditions"])
        .iter()
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

/// Adds or replaces a condition. Its transition time moves only when its status does.
pub fn set_condition(status: &mut Value, mut new: Value) {
    let old = condition(status, new["type"].as_str().unwrap());
    new["lastTransitionTime"] = if old["status"] == new["status"] {
        old["lastTransitionTime"].clone()
    } else {
        now().into()
    };
    let mut conditions = items(&status["conditions"]).to_vec();
    match conditions.iter_mut().find(|condition| condition["type"] == new["type"]) {
        Some(old) => *old = new,
        None => conditions.push(new),
    }
    status["conditions"] = conditions.into();
}

/// `base` with a JSON merge patch applied.
pub fn merged(mut base: Value, patch: Value) -> Value {
    let Value::Object(patch) = patch else { return patch };
    let mut fields = base.as_object_mut().map(std::mem::take).unwrap_or_default();
    for (key, value) in patch {
        let old = fields.remove(&key).unwrap_or_default();
        if !value.is_null() {
            fields.insert(key, merged(old, value));
        }
    }
    fields.into()
}
