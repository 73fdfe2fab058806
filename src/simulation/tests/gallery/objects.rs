//! The objects of the scenes. Their statuses have the words of the real controllers and of a kubelet with containerd.

use serde_json::{Value, json};

use crate::{
    json::Json,
    rules::testing::{ago, conditions, merged, object, pod},
};

pub const KINDS: [(&str, &str); 10] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "ControllerRevision"),
    ("batch/v1", "Job"),
    ("v1", "Pod"),
    ("v1", "Event"),
    ("v1", "ConfigMap"),
    ("example.com/v1", "Database"),
];

pub fn in_shop(api_version: &str, kind: &str, name: &str, owner: &str, rest: Value) -> Value {
    let mut place = json!({"metadata": {"namespace": "shop", "labels": {"app": "shop"}}});
    if owner.is_empty() {
        place["metadata"]["ownerReferences"] = json!([]);
    }
    object(api_version, kind, name, owner, merged(place, rest))
}

pub fn pod_of(owner: &str, name: &str, image: &str, state: &Value) -> Value {
    let spec = json!({"containers": [{"name": "app", "image": image, "readinessProbe": {}}]});
    let rest = json!({"metadata": {"namespace": "shop", "labels": {"app": "shop"}}, "spec": spec});
    pod(name, owner, merged(rest, state.clone()))
}

fn template(image: &str) -> Value {
    json!({"spec": {"containers": [{"name": "app", "image": image, "readinessProbe": {}}]}})
}

fn is_ready(state: &Value) -> bool {
    state.at("status.conditions").is_null()
}

/// Returns a Deployment of one replica at revision `number`, with its ReplicaSets and their pods. `pods` has the state
/// of the pod of each revision from 1 on, or null if that has none.
pub fn deployment(name: &str, number: usize, pods: &[Value]) -> Vec<Value> {
    let numbered = |number: usize| json!({"deployment.kubernetes.io/revision": number.to_string()});
    let counts = |pods: &[Value]| {
        let live = || pods.iter().filter(|state| !state.is_null());
        let ready = live().filter(|state| is_ready(state)).count();
        json!({"replicas": live().count(), "readyReplicas": ready, "availableReplicas": ready})
    };
    let updated = pods.get(number - 1).is_some_and(|state| !state.is_null());
    let status = json!({"observedGeneration": pods.len(), "updatedReplicas": usize::from(updated)});
    let state = json!({
        "metadata": {"generation": number, "annotations": numbered(pods.len()), "managedFields": [{"time": ago(0), "fieldsV1": {"f:spec": {}}}]},
        "spec": {"replicas": 1, "template": template(&format!("{name}:{number}"))},
        "status": merged(counts(pods), status),
    });
    let mut objects = vec![in_shop("apps/v1", "Deployment", name, "", state)];
    for (index, (state, hash)) in pods.iter().zip(["6b7f", "84dc", "5c9d"]).enumerate() {
        let (set, image) = (format!("{name}-{hash}"), format!("{name}:{}", index + 1));
        let rest = json!({
            "metadata": {"annotations": numbered(index + 1)},
            "spec": {"replicas": usize::from(!state.is_null()), "template": template(&image)},
            "status": counts(&pods[index..=index]),
        });
        objects.push(in_shop("apps/v1", "ReplicaSet", &set, name, rest));
        if !state.is_null() {
            objects.push(pod_of(&set, &format!("{set}-x7k2p"), &image, state));
        }
    }
    objects
}

pub fn stable_api() -> Vec<Value> {
    deployment("api", 1, &[ready()])
}

/// The old pod serves, and the new one is in this state.
pub fn rolling_api(new_pod: Value) -> Vec<Value> {
    deployment("api", 2, &[ready(), new_pod])
}

pub fn finished_api() -> Vec<Value> {
    deployment("api", 2, &[Value::Null, ready()])
}

/// Merges `change` into the object at `index`.
pub fn edited(mut objects: Vec<Value>, index: usize, change: Value) -> Vec<Value> {
    objects[index] = merged(objects[index].take(), change);
    objects
}

pub fn ready() -> Value {
    json!({})
}

pub fn unready(container: Value) -> Value {
    let container = merged(json!({"name": "app"}), container);
    let rest = json!({"metadata": {"creationTimestamp": ago(0)}, "status": {"containerStatuses": [container]}});
    merged(conditions(&["Ready=False"]), rest)
}

pub fn waits(reason: &str, message: &str) -> Value {
    let state = unready(json!({"state": {"waiting": {"reason": reason, "message": message}}}));
    merged(state, json!({"status": {"phase": "Pending"}}))
}

pub fn crashes(restarts: i64, exit: Value) -> Value {
    let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    unready(json!({"restartCount": restarts, "state": state, "lastState": {"terminated": exit}}))
}

pub fn exits_with_3(restarts: i64) -> Value {
    crashes(restarts, json!({"exitCode": 3, "reason": "Error"}))
}

pub fn cannot_pull() -> Value {
    let image = "docker.io/library/api:2";
    let message = format!(
        r#"Back-off pulling image "api:2": ErrImagePull: rpc error: code = NotFound desc = failed to pull and unpack image "{image}": failed to resolve reference "{image}": {image}: not found"#
    );
    waits("ImagePullBackOff", &message)
}

pub fn event(pod: &str, reason: &str, message: &str, at: i64) -> Value {
    let event = crate::rules::testing::warning(pod, reason, message, -at);
    merged(event, json!({"metadata": {"namespace": "shop"}}))
}

pub fn job(status: Value, pod: Option<Value>) -> Vec<Value> {
    let spec = json!({"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "app"}]}}});
    let job = in_shop(
        "batch/v1",
        "Job",
        "migrate",
        "",
        json!({"spec": spec, "status": status}),
    );
    let never = json!({"spec": {"restartPolicy": "Never"}});
    let pod = pod.map(|state| pod_of("migrate", "migrate-q8r4z", "migrate:2", &merged(never, state)));
    [job].into_iter().chain(pod).collect()
}

pub fn failed_job() -> Vec<Value> {
    let failed = condition(
        "Failed=True",
        "BackoffLimitExceeded",
        "Job has reached the specified backoff limit",
    );
    job(json!({"failed": 1, "conditions": [failed]}), Some(failed_pod()))
}

pub fn failed_pod() -> Value {
    let exit = unready(json!({"state": {"terminated": {"exitCode": 1, "reason": "Error"}}}));
    merged(exit, json!({"status": {"phase": "Failed"}}))
}

/// `state` is like `Ready=False`.
pub fn condition(state: &str, reason: &str, message: &str) -> Value {
    let (type_, status) = state.split_once('=').unwrap();
    json!({"type": type_, "status": status, "reason": reason, "message": message})
}

pub fn database(generation: i64, observed: Option<i64>, conditions: &[Value]) -> Vec<Value> {
    let state = json!({
        "metadata": {"generation": generation},
        "spec": {"version": generation},
        "status": {"observedGeneration": observed, "conditions": conditions},
    });
    vec![in_shop("example.com/v1", "Database", "orders", "", state)]
}

/// Returns a StatefulSet at its second revision, with the revision and the state of each pod.
pub fn stateful_set(partition: i64, pods: &[(&str, Value)]) -> Vec<Value> {
    let status = json!({
        "observedGeneration": 1, "updateRevision": "new", "replicas": pods.len(),
        "readyReplicas": pods.iter().filter(|(_, state)| is_ready(state)).count(),
        "updatedReplicas": pods.iter().filter(|(revision, _)| *revision == "new").count(),
    });
    let strategy = json!({"rollingUpdate": {"partition": partition}});
    let spec = json!({"replicas": pods.len(), "template": template("db:2"), "updateStrategy": strategy});
    let mut objects = vec![in_shop(
        "apps/v1",
        "StatefulSet",
        "db",
        "",
        json!({"spec": spec, "status": status}),
    )];
    for (ordinal, (revision, state)) in pods.iter().enumerate() {
        let labels = json!({"metadata": {"labels": {"controller-revision-hash": revision}}});
        objects.push(pod_of(
            "db",
            &format!("db-{ordinal}"),
            "db:1",
            &merged(labels, state.clone()),
        ));
    }
    objects
}
