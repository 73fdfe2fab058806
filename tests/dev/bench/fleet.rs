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

use super::api::{self, DEPLOYMENTS, PODS, REPLICA_SETS, WATCHES, for_each, within};
use super::pod::{self, PodState, TEMPLATE, owned_by};
use crate::support::cluster::Cluster;
use crate::support::{RUNTIME, WAIT_TIMEOUT, merged};

/// What a controller lists for these watches.
pub const COLLECTIONS: [&str; 4] = [WATCHES, DEPLOYMENTS, REPLICA_SETS, PODS];

/// What the name of a watch's twin ends in.
pub const TWIN: &str = "-twin";
pub const NO_TWINS: &str = "--watch-selector=!twin";

const FIRST_HASH: &str = "7c5ddbdf54";
const SECOND_HASH: &str = "66b4c9f8d5";
const LONG_AGO: &str = "2026-01-01T00:00:00Z";

pub struct Fleet {
    pub client: Client,
    pub namespaces: usize,
    /// The namespaces' names begin with this.
    prefix: String,
    touches: AtomicI64,
}

impl Fleet {
    pub fn new(client: Client, namespaces: usize) -> Self {
        Self {
            client,
            namespaces,
            prefix: "team".into(),
            touches: AtomicI64::new(0),
        }
    }

    /// It creates that namespace.
    pub fn in_one_namespace(cluster: &Cluster, prefix: &str) -> Self {
        let fleet = Self {
            prefix: prefix.into(),
            ..Self::new(cluster.client.clone(), 1)
        };
        cluster.create_namespace(&fleet.namespace(0));
        fleet
    }

    pub fn namespace(&self, number: usize) -> String {
        format!("{}-{:04}", self.prefix, number % self.namespaces)
    }

    pub fn target(number: usize) -> Value {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": Self::name(number)})
    }

    pub fn name(number: usize) -> String {
        format!("shop-{number:05}")
    }

    pub fn path(&self, collection: &str, number: usize) -> String {
        format!("{}/{}", within(collection, &self.namespace(number)), Self::name(number))
    }

    /// Gives the UID.
    async fn create(&self, collection: &str, namespace: &str, object: Value) -> String {
        api::create_with_status(&self.client, collection, namespace, object).await
    }

    pub fn add_deployments(&self, numbers: Range<usize>) {
        for_each(numbers, async |number| {
            let (name, namespace) = (Self::name(number), self.namespace(number));
            let labels = json!({"app.kubernetes.io/instance": name});
            let mut deployment = merged(workload(&name, &labels), json!({"status": status(1, true)}));
            deployment["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
                deployment["spec"].to_string().into();
            let uid = self.create(DEPLOYMENTS, &namespace, deployment).await;

            let labels = merged(labels, json!({"pod-template-hash": FIRST_HASH}));
            let set = merged(workload(&name, &labels), owned_by("Deployment", &name, &uid));
            let uid = self.create(REPLICA_SETS, &namespace, set).await;
            self.create(PODS, &namespace, pod(&name, &uid, &labels)).await;
        });
    }

    /// Each has an owner that is not watched.
    pub fn add_unrelated_pods(&self, count: usize) {
        for_each(0..count, async |number| {
            let name = format!("other-{number:05}");
            let labels = json!({"app.kubernetes.io/instance": name, "pod-template-hash": "5f6b9c8d77"});
            self.create(PODS, &self.namespace(number), pod(&name, &name, &labels))
                .await;
        });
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
        let watch = json!({
            "apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "metadata": metadata,
            "spec": {"target": Self::target(number), "expect": {"generation": 2}, "timeout": "2h"},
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

    /// Gives the Deployment a new pod template, at generation 2.
    pub async fn change_template(&self, number: usize) {
        let edit = json!({"spec": {"template": second_revision()}});
        api::write(&self.client, Method::PATCH, &self.path(DEPLOYMENTS, number), &edit).await;
    }

    /// Rolls that template out: a new ReplicaSet and pod come, the old pod goes, and the status settles.
    pub async fn replace_pod(&self, number: usize) {
        let (client, name, namespace) = (&self.client, Self::name(number), self.namespace(number));
        let revision = json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "2"}}});
        let surge = merged(status(2, true), json!({"replicas": 2, "unavailableReplicas": 1}));
        let patch = merged(revision.clone(), json!({"status": surge}));
        let uid = api::patch_status(client, &self.path(DEPLOYMENTS, number), &patch)
            .await
            .uid;

        let set_name = format!("{name}-{SECOND_HASH}");
        let labels = json!({"app.kubernetes.io/instance": name, "pod-template-hash": SECOND_HASH});
        let set = merged(
            workload(&set_name, &labels),
            json!({"spec": {"template": second_revision()}}),
        );
        let set = merged(merged(set, revision), owned_by("Deployment", &name, &uid));
        let uid = self.create(REPLICA_SETS, &namespace, set).await;
        let mut new_pod = merged(pod(&set_name, &uid, &labels), second_revision());
        new_pod["metadata"]["name"] = format!("{set_name}-{}", pod::suffix(number)).into();
        new_pod["status"] = PodState::Ready.status();
        self.create(PODS, &namespace, new_pod).await;

        let old_set = self.path(REPLICA_SETS, number);
        api::write(client, Method::PATCH, &old_set, &json!({"spec": {"replicas": 0}})).await;
        let old_pod = format!("{}/{}", within(PODS, &namespace), first_pod_name(&name));
        api::write(client, Method::DELETE, &old_pod, &json!({"gracePeriodSeconds": 0})).await;
        let empty = json!({"observedGeneration": 2, "replicas": 0, "readyReplicas": 0, "availableReplicas": 0});
        api::patch_status(client, &old_set, &json!({"status": empty})).await;
        let settled = merged(status(2, true), json!({"unavailableReplicas": 0}));
        api::patch_status(client, &self.path(DEPLOYMENTS, number), &json!({"status": settled})).await;
    }

    /// Writes a status for that generation, which always differs from the last.
    pub async fn report(&self, number: usize, generation: u8, available: bool) {
        let mut status = status(generation, available);
        let touch = Timestamp::from_second(self.touches.fetch_add(1, Relaxed)).unwrap();
        status["conditions"][1]["lastUpdateTime"] = touch.to_string().into();
        api::patch_status(
            &self.client,
            &self.path(DEPLOYMENTS, number),
            &json!({"status": status}),
        )
        .await;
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

/// A Deployment or a ReplicaSet of one ready pod, at its first revision.
fn workload(name: &str, labels: &Value) -> Value {
    let template = pod::template(labels);
    json!({
        "metadata": {"name": name, "labels": template["metadata"]["labels"], "annotations": {"deployment.kubernetes.io/revision": "1"}},
        "spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": template},
        "status": {"observedGeneration": 1, "replicas": 1, "readyReplicas": 1, "availableReplicas": 1},
    })
}

/// What the second revision changes in a pod or its template.
fn second_revision() -> Value {
    let checksum = "5d41c8a07be3f6921c4e8a0d7b3f5926e1a7c3d9b5f08246a8c0e2d4f6b81937";
    json!({"metadata": {"annotations": {"checksum/config": checksum}}})
}

fn first_pod_name(owner: &str) -> String {
    format!("{owner}-{FIRST_HASH}-x8k2p")
}

fn pod(owner: &str, uid: &str, labels: &Value) -> Value {
    let metadata = json!({"name": first_pod_name(owner), "labels": labels});
    let own = json!({"metadata": metadata, "spec": {"nodeName": "ip-10-0-141-17.eu-west-1.compute.internal"}});
    merged(merged(TEMPLATE.clone(), own), owned_by("ReplicaSet", owner, uid))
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
