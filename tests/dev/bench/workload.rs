//! One Deployment or DaemonSet of many pods, which the benchmark writes as their controllers and kubelets would.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::{StreamExt, stream};
use http::Method;
use kube::Client;
use serde_json::{Value, json};

use super::api::{self, CONCURRENCY, DEPLOYMENTS, PODS, REPLICA_SETS, for_each, within};
use super::pod::{self, PodState, owned_by};
use crate::support::{RUNTIME, merged, now};

const DAEMON_SETS: &str = "/apis/apps/v1/daemonsets";
const REVISIONS: &str = "/apis/apps/v1/controllerrevisions";
const NAME: &str = "wide";
const HASH: &str = "7c5ddbdf54";
/// A workload's controller sums up the changes that came while it was writing its last status.
const PODS_PER_STATUS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Deployment,
    DaemonSet,
}

pub struct Workload {
    client: Client,
    kind: Kind,
    pub namespace: String,
    pub size: usize,
    created_at: String,
    generation: AtomicUsize,
    states: Mutex<Vec<PodState>>,
}

impl Workload {
    /// All its pods are of the latest revision, and pending. The namespace must exist.
    pub fn create(client: &Client, kind: Kind, namespace: &str, size: usize) -> Self {
        let workload = Self {
            client: client.clone(),
            kind,
            namespace: namespace.into(),
            size,
            created_at: now(),
            generation: AtomicUsize::new(1),
            states: Mutex::new(vec![PodState::Pending; size]),
        };
        let shared = RUNTIME.block_on(async {
            match kind {
                Kind::Deployment => workload.create_deployment().await,
                Kind::DaemonSet => workload.create_daemon_set().await,
            }
        });
        let template = merged(pod::TEMPLATE.clone(), shared);
        for_each(0..size, async |number| {
            let node = format!("ip-10-0-{}-{}.eu-west-1.compute.internal", number / 250, number % 250);
            let own = json!({"metadata": {"name": workload.pod_name(number)}, "spec": {"nodeName": node}});
            let mut pod = merged(template.clone(), own);
            pod["status"] = PodState::Pending.status();
            api::create_with_status(client, PODS, namespace, pod).await;
        });
        RUNTIME.block_on(workload.report());
        workload
    }

    /// Returns the labels and the owner of its pods.
    async fn create_deployment(&self) -> Value {
        let object = |name: &str, labels: &Value| {
            json!({
                "metadata": {"name": name, "labels": labels, "annotations": {"deployment.kubernetes.io/revision": "1"}},
                "spec": {"replicas": self.size, "selector": {"matchLabels": labels}, "template": pod::template(labels)},
            })
        };
        let labels = json!({"app.kubernetes.io/instance": NAME});
        let uid = self.post(DEPLOYMENTS, &object(NAME, &labels)).await;
        let labels = merged(labels, json!({"pod-template-hash": HASH}));
        let name = format!("{NAME}-{HASH}");
        let set = merged(object(&name, &labels), owned_by("Deployment", NAME, &uid));
        let uid = self.post(REPLICA_SETS, &set).await;
        merged(
            json!({"metadata": {"labels": labels}}),
            owned_by("ReplicaSet", &name, &uid),
        )
    }

    /// Returns the labels and the owner of its pods.
    async fn create_daemon_set(&self) -> Value {
        let labels = json!({"app.kubernetes.io/instance": NAME});
        let spec = json!({"selector": {"matchLabels": labels}, "template": pod::template(&labels)});
        let uid = self
            .post(DAEMON_SETS, &json!({"metadata": {"name": NAME}, "spec": spec}))
            .await;
        let owner = owned_by("DaemonSet", NAME, &uid);

        // A revision holds the template as the apiserver stored it, with its defaults.
        let stored = api::read(&self.client, &self.path(DAEMON_SETS, NAME)).await;
        let mut template = serde_json::from_str::<Value>(&stored).unwrap()["spec"]["template"].take();
        template["$patch"] = "replace".into();
        let labels = merged(labels, json!({"controller-revision-hash": HASH}));
        let revision = json!({
            "metadata": {"name": format!("{NAME}-{HASH}"), "labels": labels},
            "revision": 1, "data": {"spec": {"template": template}},
        });
        self.post(REVISIONS, &merged(revision, owner.clone())).await;
        let labels = merged(labels, json!({"pod-template-generation": "1"}));
        merged(json!({"metadata": {"labels": labels}}), owner)
    }

    pub fn pod_name(&self, number: usize) -> String {
        match self.kind {
            Kind::Deployment => format!("{NAME}-{HASH}-{}", pod::suffix(number)),
            Kind::DaemonSet => format!("{NAME}-{}", pod::suffix(number)),
        }
    }

    /// The spec of a watch that starts at once.
    pub fn watch_spec(&self) -> Value {
        let target = json!({"apiVersion": "apps/v1", "kind": format!("{:?}", self.kind), "name": NAME});
        json!({"target": target, "baseline": "None"})
    }

    pub fn count(&self, state: PodState) -> usize {
        self.states
            .lock()
            .unwrap()
            .iter()
            .filter(|other| **other == state)
            .count()
    }

    /// Writes those of the pods that are in another state, while the owner's status follows.
    pub fn set_pods(&self, numbers: Range<usize>, state: PodState) {
        let changing: Vec<usize> = numbers
            .filter(|number| self.states.lock().unwrap()[*number] != state)
            .collect();
        let write = async |number| {
            self.patch_status(PODS, &self.pod_name(number), state.status()).await;
            number
        };
        let mut written = stream::iter(changing)
            .map(write)
            .buffer_unordered(CONCURRENCY)
            .chunks(PODS_PER_STATUS);
        RUNTIME.block_on(async {
            while let Some(numbers) = written.next().await {
                let ready = self.count(PodState::Ready);
                for number in numbers {
                    self.states.lock().unwrap()[number] = state;
                }
                if self.count(PodState::Ready) != ready {
                    self.report().await;
                }
            }
        });
    }

    pub fn set_history_limit(&self, limit: usize) {
        let edit = json!({"spec": {"revisionHistoryLimit": limit}});
        RUNTIME.block_on(async {
            let edited = api::write(&self.client, Method::PATCH, &self.path(DEPLOYMENTS, NAME), &edit).await;
            self.generation.store(edited.generation, Relaxed);
            self.report().await;
        });
    }

    async fn report(&self) {
        let (size, ready) = (self.size, self.count(PodState::Ready));
        let generation = self.generation.load(Relaxed);
        if self.kind == Kind::DaemonSet {
            let status = json!({
                "observedGeneration": generation, "desiredNumberScheduled": size, "currentNumberScheduled": size,
                "updatedNumberScheduled": size, "numberMisscheduled": 0,
                "numberReady": ready, "numberAvailable": ready, "numberUnavailable": size - ready,
            });
            return self.patch_status(DAEMON_SETS, NAME, status).await;
        }
        let set = format!("{NAME}-{HASH}");
        let counts = json!({"replicas": size, "readyReplicas": ready, "availableReplicas": ready});
        let status = json!({"observedGeneration": 1, "fullyLabeledReplicas": size});
        self.patch_status(REPLICA_SETS, &set, merged(counts.clone(), status))
            .await;

        let condition = |kind, status, reason, message: &str| {
            let times = json!({"lastUpdateTime": now(), "lastTransitionTime": self.created_at});
            merged(
                times,
                json!({"type": kind, "status": status, "reason": reason, "message": message}),
            )
        };
        // The default strategy lets a quarter of the pods be unavailable.
        let available = if ready >= size - size / 4 {
            condition(
                "Available",
                "True",
                "MinimumReplicasAvailable",
                "Deployment has minimum availability.",
            )
        } else {
            let message = "Deployment does not have minimum availability.";
            condition("Available", "False", "MinimumReplicasUnavailable", message)
        };
        let message = format!(r#"ReplicaSet "{set}" is progressing."#);
        let status = json!({
            "observedGeneration": generation, "updatedReplicas": size, "unavailableReplicas": size - ready,
            "conditions": [available, condition("Progressing", "True", "ReplicaSetUpdated", &message)],
        });
        self.patch_status(DEPLOYMENTS, NAME, merged(counts, status)).await;
    }

    fn path(&self, collection: &str, name: &str) -> String {
        format!("{}/{name}", within(collection, &self.namespace))
    }

    /// Returns the UID.
    async fn post(&self, collection: &str, object: &Value) -> String {
        let path = within(collection, &self.namespace);
        api::write(&self.client, Method::POST, &path, object).await.uid
    }

    async fn patch_status(&self, collection: &str, name: &str, status: Value) {
        api::patch_status(&self.client, &self.path(collection, name), &json!({"status": status})).await;
    }
}
