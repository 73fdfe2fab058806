//! The manifests of a small release. An image's tag steers its pods: see `kubelet::behaviour`.

use serde_json::{Value, json};

use super::merged;
use super::workloads::pod_spec;

pub fn manifest(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let head =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": {"part-of": "shop"}}});
    merged(head, rest)
}

/// A Deployment or a StatefulSet of one pod, named after its image.
pub fn workload(kind: &str, image: &str) -> Value {
    let name = name_of(image);
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod_spec(image)});
    let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
    manifest("apps/v1", kind, name, json!({"spec": spec}))
}

pub fn deployment(image: &str) -> Value {
    workload("Deployment", image)
}

/// A Job that is not tried again, named after its image.
pub fn job(image: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": image}]});
    let spec = json!({"backoffLimit": 0, "template": {"spec": pod}});
    manifest("batch/v1", "Job", name_of(image), json!({"spec": spec}))
}

pub fn annotated(object: Value, annotations: Value) -> Value {
    merged(object, json!({"metadata": {"annotations": annotations}}))
}

pub fn with_pod_spec(workload: Value, spec: Value) -> Value {
    merged(workload, json!({"spec": {"template": {"spec": spec}}}))
}

/// The objects as one YAML stream.
pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn name_of(image: &str) -> &str {
    image.split(':').next().unwrap()
}
