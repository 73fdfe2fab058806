//! Workloads for the real controllers to roll out. An image's tag steers its pods: see `kubelet::behaviour`.

use kube::Api;
use kube::api::{DynamicObject, ListParams};
use serde_json::{Value, json};

use super::objects::{DAEMON_SET, DEPLOYMENT, Kind, Object, POD, STATEFUL_SET};
use super::sandbox::poll;
use super::test_env::TestEnv;
use super::{RUNTIME, kubelet, merged};

const QUOTA: Kind = Kind::namespaced("v1", "ResourceQuota", "resourcequotas");

/// One container, named `app`, with a readiness probe.
pub fn pod_spec(image: &str) -> Value {
    json!({"containers": [{"name": "app", "image": image, "readinessProbe": {"tcpSocket": {"port": 80}}}]})
}

/// The part of a StatefulSet's spec that holds back the pods below `ordinal`.
pub fn partition(ordinal: u64) -> Value {
    json!({"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": ordinal}}})
}

impl Object {
    /// Creates a Deployment, StatefulSet or DaemonSet. `spec` is merged over the least that is valid.
    #[track_caller]
    pub fn create_workload(&self, image: &str, spec: Value) -> &Self {
        let labels = json!({"app": self.name});
        let least = json!({
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod_spec(image)},
        });
        self.create(json!({"spec": merged(least, spec)}));
        self
    }

    #[track_caller]
    pub fn set_image(&self, image: &str) {
        let mut containers = self.get()["spec"]["template"]["spec"]["containers"].take();
        containers[0]["image"] = image.into();
        self.patch(json!({"spec": {"template": {"spec": {"containers": containers}}}}));
    }

    /// Waits until that many replicas are updated and every replica is available.
    #[track_caller]
    pub fn until_updated(&self, count: u64) {
        self.until(&format!("settle with {count} updated"), |workload| {
            let status = &workload["status"];
            let (desired, counts) = match workload["spec"].get("replicas") {
                Some(replicas) => (replicas, ["updatedReplicas", "replicas", "availableReplicas"]),
                None => (
                    &status["desiredNumberScheduled"],
                    ["updatedNumberScheduled", "currentNumberScheduled", "numberAvailable"],
                ),
            };
            let [updated, present, available] = counts.map(|field| status[field].as_u64().unwrap_or(0));
            status["observedGeneration"] == workload["metadata"]["generation"]
                && updated == count
                && *desired == present
                && *desired == available
        });
    }

    /// Makes a pod behave as if its images had this tag.
    #[track_caller]
    pub fn steer(&self, tag: &str) {
        self.patch(json!({"metadata": {"annotations": {kubelet::BEHAVIOUR: tag}}}));
    }

    /// Waits for a pod of that name to have the image, then lets it run normally.
    #[track_caller]
    pub fn release(&self, image: &str) {
        self.until(&format!("run {image}"), |pod| {
            pod["spec"]["containers"][0]["image"] == image
        });
        self.steer("ready");
    }

    /// The pods of a Node that is not ready turn unready, and never start or finish terminating.
    #[track_caller]
    pub fn set_node_ready(&self, ready: bool) {
        self.patch_status(kubelet::node_status(self.get()["status"].take(), ready));
    }
}

impl TestEnv {
    /// A StatefulSet named `db`, settled on the image `db:1`.
    pub fn stateful_set(&self, replicas: u64, spec: Value) -> Object {
        let db = self.object(STATEFUL_SET, "db");
        db.create_workload("db:1", merged(json!({"replicas": replicas}), spec))
            .until_updated(replicas);
        db
    }

    /// A Deployment named `web`, settled on the image `web:1`.
    pub fn deployment(&self, replicas: u64, spec: Value) -> Object {
        let web = self.object(DEPLOYMENT, "web");
        web.create_workload("web:1", merged(json!({"replicas": replicas}), spec))
            .until_updated(replicas);
        web
    }

    /// A DaemonSet named `agent`, settled on the image `agent:1`, and the Nodes that were added for it.
    pub fn daemon_set<const N: usize>(&self, nodes: [&str; N], spec: Value) -> (Object, [Object; N]) {
        let pool = json!({"pool": self.namespace});
        let nodes = nodes.map(|name| {
            self.cluster
                .add_node(&format!("{name}.{}", self.namespace), pool.clone())
        });
        let agent = self.object(DAEMON_SET, "agent");
        let spec = merged(json!({"template": {"spec": {"nodeSelector": pool}}}), spec);
        agent.create_workload("agent:1", spec).until_updated(N as u64);
        (agent, nodes)
    }

    /// A quota, in force on return, that refuses every new pod.
    pub fn refuse_pods(&self) -> Object {
        let quota = self.object(QUOTA, "frugal");
        quota.create(json!({"spec": {"hard": {"pods": "0"}}}));
        quota.until("be in force", |quota| quota["status"]["used"]["pods"].is_string());
        quota
    }

    /// Waits for a pod that has this image and has not been steered or deleted.
    #[track_caller]
    pub fn pod_with(&self, image: &str) -> Object {
        let api = Api::<DynamicObject>::namespaced_with(self.cluster.client.clone(), &self.namespace, &POD.resource());
        let found = poll(|| {
            RUNTIME
                .block_on(api.list(&ListParams::default()))
                .unwrap()
                .iter()
                .map(|pod| json!(pod))
                .find(|pod| {
                    pod["spec"]["containers"][0]["image"] == image
                        && pod["metadata"]["annotations"][kubelet::BEHAVIOUR].is_null()
                        && pod["metadata"]["deletionTimestamp"].is_null()
                })
        });
        let Some(pod) = found else {
            panic!("expected a pod with the image {image}")
        };
        self.pod(pod["metadata"]["name"].as_str().unwrap())
    }

    pub fn pod(&self, name: &str) -> Object {
        self.object(POD, name)
    }
}
