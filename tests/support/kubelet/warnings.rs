//! The warning Events of the simulated kubelet. As with a real one, a warning that repeats updates its Event.

use std::collections::HashMap;

use kube::Client;
use serde_json::{Value, json};

use super::container::seconds_since;
use crate::support::{items, now};

#[derive(Clone)]
pub struct Warning {
    pub reason: &'static str,
    pub message: String,
    pub container: Option<String>,
    /// How often it has happened to the pod so far.
    pub occurrences: i64,
}

/// The Events that have been written for one pod, by name.
#[derive(Default)]
pub struct Recorder(HashMap<String, Value>);

impl Recorder {
    pub async fn record(&mut self, client: &Client, pod: &Value, warning: Warning) {
        let [namespace, name, uid] = ["namespace", "name", "uid"].map(|field| pod["metadata"][field].as_str().unwrap());
        let container = warning.container.as_deref();
        let event_name = format!("{uid}.{}.{}", container.unwrap_or("pod"), warning.reason.to_lowercase());
        let earlier = self.0.get(&event_name);
        if earlier.is_some_and(|earlier| earlier["count"] == warning.occurrences) {
            return;
        }
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": event_name},
            "type": "Warning", "reason": warning.reason, "message": warning.message, "count": warning.occurrences,
            "firstTimestamp": earlier.map_or_else(|| now().into(), |earlier| earlier["firstTimestamp"].clone()),
            "lastTimestamp": now(),
            "source": {"component": "kubelet"},
            "involvedObject": {
                "apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": uid,
                "fieldPath": container.map_or_else(String::new, |container| format!("spec.containers{{{container}}}")),
            },
        });
        let request = http::Request::patch(format!(
            "/api/v1/namespaces/{namespace}/events/{event_name}?fieldManager=kubelet"
        ))
        .header("Content-Type", "application/apply-patch+yaml")
        .body(event.to_string().into_bytes())
        .unwrap();
        if client.request_text(request).await.is_ok() {
            self.0.insert(event_name, event);
        }
    }
}

/// The warning for the first volume whose Secret or ConfigMap does not exist, until the pod has a sandbox.
pub async fn failed_mount(client: &Client, pod: &Value) -> Option<Warning> {
    if pod["status"]["startTime"].is_null() || !pod["status"]["podIP"].is_null() {
        return None;
    }
    let namespace = pod["metadata"]["namespace"].as_str().unwrap();
    for volume in items(&pod["spec"]["volumes"]) {
        let (kind, source, name) = match (&volume["secret"], &volume["configMap"]) {
            (Value::Null, source) => ("configmap", source, source["name"].as_str()),
            (source, _) => ("secret", source, source["secretName"].as_str()),
        };
        let Some(name) = name.filter(|_| source["optional"] != true) else {
            continue;
        };
        let request = http::Request::get(format!("/api/v1/namespaces/{namespace}/{kind}s/{name}"));
        if client.request_text(request.body(Vec::new()).unwrap()).await.is_err() {
            // The pause between two tries doubles.
            let age = seconds_since(&pod["status"]["startTime"]).max(0);
            return Some(Warning {
                reason: "FailedMount",
                message: format!(
                    "MountVolume.SetUp failed for volume {} : {kind} {name:?} not found",
                    volume["name"]
                ),
                container: None,
                occurrences: i64::from((age + 1).ilog2()) + 1,
            });
        }
    }
    None
}
