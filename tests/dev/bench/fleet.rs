//! Numbered Deployments, each with a ReplicaSet, a pod and a watch. The benchmark writes all of these itself, so that
//! no workload controller competes for the machine.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use http::Method;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::api::{self, DEPLOYMENTS, WATCHES, for_each, within};
use crate::support::{RUNTIME, WAIT_TIMEOUT, merged};

const REPLICA_SETS: &str = "/apis/apps/v1/replicasets";
const PODS: &str = "/api/v1/pods";
/// What a controller lists for these watches.
pub const COLLECTIONS: [&str; 4] = [WATCHES, DEPLOYMENTS, REPLICA_SETS, PODS];

/// What the name of a watch's twin ends in.
pub const TWIN: &str = "-twin";
pub const NO_TWINS: &str = "--watch-selector=!twin";

const LONG_AGO: &str = "2026-01-01T00:00:00Z";

pub struct Fleet {
    pub client: Client,
    pub namespaces: usize,
    template: Value,
    touches: AtomicI64,
}

impl Fleet {
    pub fn new(client: Client, namespaces: usize) -> Self {
        let template = serde_saphyr::from_str(include_str!("pod.yaml")).unwrap();
        Self {
            client,
            namespaces,
            template,
            touches: AtomicI64::new(0),
        }
    }

    pub fn namespace(&self, number: usize) -> String {
        format!("team-{:04}", number % self.namespaces)
    }

    pub fn name(number: usize) -> String {
        format!("shop-{number:05}")
    }

    pub fn path(&self, collection: &str, number: usize) -> String {
        format!("{}/{}", within(collection, &self.namespace(number)), Self::name(number))
    }

    /// Gives the UID.
    async fn create(&self, collection: &str, namespace: &str, mut object: Value) -> String {
        let (collection, status) = (
            within(collection, namespace),
            json!({"status": object["status"].take()}),
        );
        let created = api::write(&self.client, Method::POST, &collection, &object).await;
        let path = format!("{collection}/{}/status?fieldManager=simulated", created.name);
        api::write(&self.client, Method::PATCH, &path, &status).await.uid
    }

    pub fn add_deployments(&self, numbers: Range<usize>) {
        for_each(numbers, async |number| {
            let (name, namespace) = (Self::name(number), self.namespace(number));
            let labels = json!({"app.kubernetes.io/instance": name});
            let workload = |labels: &Value| {
                let metadata = merged(self.template["metadata"].clone(), json!({"labels": labels}));
                let template = json!({"metadata": metadata, "spec": self.template["spec"]});
                json!({
                    "metadata": {"name": name, "labels": metadata["labels"], "annotations": {"deployment.kubernetes.io/revision": "1"}},
                    "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": template},
                    "status": {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1},
                })
            };
            let mut deployment = merged(workload(&labels), json!({"status": status(1, true)}));
            deployment["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
                deployment["spec"].to_string().into();
            let uid = self.create(DEPLOYMENTS, &namespace, deployment).await;

            let labels = merged(labels, json!({"pod-template-hash": "7c5ddbdf54"}));
            let set = merged(workload(&labels), owned_by("Deployment", &name, &uid));
            let uid = self.create(REPLICA_SETS, &namespace, set).await;
            self.create(PODS, &namespace, self.pod(&name, &uid, &labels)).await;
        });
    }

    /// Each has an owner that is not watched.
    pub fn add_unrelated_pods(&self, count: usize) {
        for_each(0..count, async |number| {
            let name = format!("other-{number:05}");
            let labels = json!({"app.kubernetes.io/instance": name, "pod-template-hash": "5f6b9c8d77"});
            self.create(PODS, &self.namespace(number), self.pod(&name, &name, &labels))
                .await;
        });
    }

    fn pod(&self, owner: &str, uid: &str, labels: &Value) -> Value {
        let metadata = json!({"name": format!("{owner}-7c5ddbdf54-x8k2p"), "labels": labels});
        let own = json!({"metadata": metadata, "spec": {"nodeName": "ip-10-0-141-17.eu-west-1.compute.internal"}});
        merged(merged(self.template.clone(), own), owned_by("ReplicaSet", owner, uid))
    }

    /// Each waits for generation 2, so that one write starts its rollout and one more finishes it.
    pub fn add_watches(&self, numbers: Range<usize>, namespace: impl Fn(usize) -> String) {
        for_each(numbers, |number| {
            self.add_watch(number, namespace(number), json!({"name": Self::name(number)}))
        });
    }

    /// A second watch on each Deployment, for the relay.
    pub fn add_twins(&self, numbers: Range<usize>) {
        let metadata = |number| json!({"name": Self::name(number) + TWIN, "labels": {"twin": ""}});
        for_each(numbers, |number| {
            self.add_watch(number, self.namespace(number), metadata(number))
        });
    }

    async fn add_watch(&self, number: usize, namespace: String, metadata: Value) {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": Self::name(number)});
        let watch = json!({
            "apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "metadata": metadata,
            "spec": {"target": target, "expect": {"generation": 2}, "timeout": "2h"},
        });
        api::write(&self.client, Method::POST, &within(WATCHES, &namespace), &watch).await;
    }

    pub fn add_namespaces(&self, names: impl Fn(usize) -> String, count: usize) {
        for_each(0..count, async |number| {
            api::write(
                &self.client,
                Method::POST,
                "/api/v1/namespaces",
                &json!({"metadata": {"name": names(number)}}),
            )
            .await;
        });
    }

    pub async fn start(&self, number: usize) {
        let edit = json!({"spec": {"revisionHistoryLimit": 5}});
        api::write(&self.client, Method::PATCH, &self.path(DEPLOYMENTS, number), &edit).await;
    }

    /// Writes a status for that generation, which always differs from the last.
    pub async fn report(&self, number: usize, generation: u8, available: bool) {
        let mut status = status(generation, available);
        let touch = Timestamp::from_second(self.touches.fetch_add(1, Relaxed)).unwrap();
        status["conditions"][1]["lastUpdateTime"] = touch.to_string().into();
        let path = format!("{}/status?fieldManager=simulated", self.path(DEPLOYMENTS, number));
        api::write(&self.client, Method::PATCH, &path, &json!({"status": status})).await;
    }

    pub async fn finish(&self, number: usize) {
        self.report(number, 2, true).await;
    }

    /// The verdicts from now on.
    pub fn verdicts(&self) -> Verdicts {
        let (sender, receiver) = channel();
        let version = RUNTIME.block_on(api::present_version(&self.client, WATCHES));
        let task = RUNTIME.spawn(api::watch(self.client.clone(), WATCHES, version, move |watch| {
            if watch.status.reason == "RolledOut" {
                let _ = sender.send((watch.metadata.name, Instant::now()));
            }
        }));
        Verdicts { receiver, task }
    }
}

fn owned_by(kind: &str, name: &str, uid: &str) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": true});
    json!({"metadata": {"ownerReferences": [owner]}})
}

fn status(generation: u8, available: bool) -> Value {
    let condition = |kind, holds: bool, reason, message| {
        let status = if holds { "True" } else { "False" };
        json!({"type": kind, "status": status, "reason": reason, "message": message, "lastUpdateTime": LONG_AGO, "lastTransitionTime": LONG_AGO})
    };
    json!({
        "observedGeneration": generation, "replicas": 1, "updatedReplicas": 1,
        "readyReplicas": u8::from(available), "availableReplicas": u8::from(available),
        "conditions": [
            condition("Available", available, "MinimumReplicasAvailable", "Deployment has minimum availability."),
            condition("Progressing", true, "NewReplicaSetAvailable", r#"ReplicaSet "shop-00000-7c5ddbdf54" has successfully progressed."#),
        ],
    })
}

pub struct Verdicts {
    receiver: Receiver<(String, Instant)>,
    task: JoinHandle<()>,
}

impl Verdicts {
    /// The watch's name, and when it was seen.
    pub fn next(&self) -> (String, Instant) {
        self.receiver.recv_timeout(WAIT_TIMEOUT).expect("a verdict never came")
    }

    /// Waits until exactly these have succeeded, and gives the time at which the last was seen.
    pub fn of(&self, numbers: Range<usize>) -> Instant {
        let mut awaited: std::collections::HashSet<_> = numbers.map(Fleet::name).collect();
        loop {
            let (name, at) = self.next();
            assert!(awaited.remove(&name), "{name} was written without cause");
            if awaited.is_empty() {
                return at;
            }
        }
    }
}

impl Drop for Verdicts {
    fn drop(&mut self) {
        self.task.abort();
    }
}
