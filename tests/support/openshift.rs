//! Simulates OpenShift's controllers. All that is written here is valid under the upstream CRDs too.

use serde_json::{Value, json};

use super::objects::{CLUSTER_OPERATOR, MACHINE, MACHINE_SET, NODE, Object};
use super::test_env::TestEnv;

impl TestEnv {
    /// A stable ClusterOperator.
    pub fn operator(&self, name: &str) -> Object {
        self.operator_named(&format!("{name}-{}", self.namespace))
    }

    /// Selects the operators that this test made.
    pub fn all_operators(&self) -> Value {
        CLUSTER_OPERATOR.selector(json!({"test-env": self.namespace}))
    }

    /// As `operator`, for a name that no other test uses.
    pub fn operator_named(&self, name: &str) -> Object {
        let operator = self.object(CLUSTER_OPERATOR, name);
        operator.create(json!({"metadata": {"labels": {"test-env": self.namespace}}, "spec": {}}));
        operator.report_version("4.20.0");
        operator.report(&[
            json!({"type": "Degraded", "status": "False"}),
            json!({"type": "Progressing", "status": "False"}),
            json!({"type": "Available", "status": "True"}),
        ]);
        operator
    }

    /// A MachineSet labelled `role=worker`, with a running Machine and a Ready Node for each name.
    pub fn machine_set(&self, name: &str, machines: &[&str]) -> MachineSet<'_> {
        let (object, labels) = (self.object(MACHINE_SET, name), json!({"set": name}));
        let created = object.create(json!({
            "metadata": {"labels": {"role": "worker"}},
            "spec": {
                "replicas": machines.len(),
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": {}},
            },
        }));
        let set = MachineSet {
            env: self,
            object,
            uid: created["metadata"]["uid"].clone(),
        };
        for machine in machines {
            set.provision(machine);
            set.join(machine, true);
        }
        set.report_counts(machines.len(), machines.len());
        set
    }

    /// The labels of this test's worker Nodes.
    pub fn worker_labels(&self) -> Value {
        json!({"worker": self.namespace})
    }
}

impl Object {
    /// Sets one of an operator's conditions, and returns the time of its last transition.
    pub fn set(&self, kind: &str, status: &str) -> Value {
        let object = self.report(&[json!({"type": kind, "status": status})]);
        super::condition(&object["status"], kind)["lastTransitionTime"].clone()
    }

    pub fn report_version(&self, version: &str) {
        self.patch_status(json!({"versions": [{"name": "operator", "version": version}]}));
    }
}

pub struct MachineSet<'a> {
    env: &'a TestEnv,
    pub object: Object,
    uid: Value,
}

impl MachineSet<'_> {
    pub fn machine(&self, name: &str) -> Object {
        self.env.object(MACHINE, name)
    }

    /// The name is the Machine's reversed, so that naming one is not naming the other.
    pub fn node(&self, machine: &str) -> Object {
        let reversed: String = machine.chars().rev().collect();
        self.env.object(NODE, &format!("{reversed}.{}", self.env.namespace))
    }

    /// Adds a Machine that has no Node yet.
    pub fn provision(&self, name: &str) {
        let owner = json!({
            "apiVersion": MACHINE_SET.api_version, "kind": MACHINE_SET.name, "name": self.object.name,
            "uid": self.uid, "controller": true,
        });
        self.machine(name).create(json!({
            "metadata": {
                "labels": {"set": self.object.name},
                "ownerReferences": [owner],
                "finalizers": ["machine.machine.openshift.io"],
            },
            "spec": {},
        }));
        self.machine(name).patch_status(json!({"phase": "Provisioned"}));
    }

    /// Gives the Machine a Node. It is then Running, whether or not the Node is Ready.
    pub fn join(&self, name: &str, ready: bool) {
        let node = self.node(name);
        let created = node.create(json!({
            "metadata": {"labels": self.env.worker_labels()},
            "status": super::kubelet::node_status(json!({}), ready),
        }));
        let reference = json!({"kind": "Node", "name": node.name, "uid": created["metadata"]["uid"]});
        self.machine(name)
            .patch_status(json!({"phase": "Running", "nodeRef": reference}));
    }

    pub fn fail(&self, name: &str, error: &str) {
        let status = json!({"phase": "Failed", "errorReason": "InvalidConfiguration", "errorMessage": error});
        self.machine(name).patch_status(status);
    }

    /// The Machine and its Node linger until `finish_deleting`.
    pub fn begin_deleting(&self, name: &str) {
        self.machine(name).delete();
        self.machine(name).patch_status(json!({"phase": "Deleting"}));
    }

    pub fn finish_deleting(&self, name: &str) {
        self.node(name).delete();
        self.machine(name).patch(json!({"metadata": {"finalizers": null}}));
    }

    pub fn scale(&self, replicas: usize) {
        self.object.patch(json!({"spec": {"replicas": replicas}}));
    }

    /// Writes the set's status for its present generation.
    pub fn report_counts(&self, replicas: usize, ready: usize) {
        self.object.patch_status(json!({
            "observedGeneration": self.object.get()["metadata"]["generation"],
            "replicas": replicas, "fullyLabeledReplicas": replicas, "readyReplicas": ready, "availableReplicas": ready,
        }));
    }
}
