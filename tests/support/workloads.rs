//! Workloads for the real controllers to roll out. An image's tag steers its pods: see `kubelet::behaviour`.

use serde_json::{Value, json};

use super::objects::{Object, POD, STATEFUL_SET};
use super::scene::Scene;
use super::{kubelet, merged};

/// One container, named `app`, with a readiness probe.
pub fn pod_spec(image: &str) -> Value {
    json!({"containers": [{"name": "app", "image": image, "readinessProbe": {"tcpSocket": {"port": 80}}}]})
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
            let (status, replicas) = (&workload["status"], &workload["spec"]["replicas"]);
            status["observedGeneration"] == workload["metadata"]["generation"]
                && status["updatedReplicas"] == count
                && status["replicas"] == *replicas
                && status["availableReplicas"] == *replicas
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
        self.until(&format!("run {image}"), |pod| pod["spec"]["containers"][0]["image"] == image);
        self.steer("ready");
    }

    /// The pods of a Node that is not ready turn unready, and never start or finish terminating.
    #[track_caller]
    pub fn set_node_ready(&self, ready: bool) {
        self.patch_status(kubelet::node_status(self.get()["status"].take(), ready));
    }
}

impl Scene {
    /// A StatefulSet named `db`, settled on the image `db:1`.
    pub fn stateful_set(&self, replicas: u64, spec: Value) -> Object {
        let db = self.object(STATEFUL_SET, "db");
        db.create_workload("db:1", merged(json!({"replicas": replicas}), spec)).until_updated(replicas);
        db
    }

    pub fn pod(&self, name: &str) -> Object {
        self.object(POD, name)
    }
}
