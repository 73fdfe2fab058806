//! Simulates Cluster API's controllers. All that is written here is valid under the upstream CRDs too.

use serde_json::{Value, json};

use super::merged;
use super::objects::{Kind, Object};
use super::test_env::TestEnv;

pub const V1BETA1: &str = "cluster.x-k8s.io/v1beta1";
pub const V1BETA2: &str = "cluster.x-k8s.io/v1beta2";

/// Wants one Machine. Each MachineSet is named after the infrastructure template that it was made for.
pub struct MachineDeployment<'a> {
    env: &'a TestEnv,
    pub object: Object,
}

impl TestEnv {
    /// A MachineDeployment that has settled on the template `small`, with a ready Machine named `old-a`.
    pub fn machine_deployment(&self, api_version: &'static str) -> MachineDeployment<'_> {
        let object = self.object(
            Kind::namespaced(api_version, "MachineDeployment", "machinedeployments"),
            "workers",
        );
        let deployment = MachineDeployment { env: self, object };
        deployment.object.create(json!({"spec": deployment.spec("small")}));
        deployment.add_set("small");
        deployment.provision("small", "old-a");
        deployment.join("old-a");
        deployment.report_finished();
        deployment
    }
}

impl MachineDeployment<'_> {
    pub fn set(&self, template: &str) -> Object {
        self.env.object(
            Kind::namespaced(self.object.kind.api_version, "MachineSet", "machinesets"),
            template,
        )
    }

    pub fn machine(&self, name: &str) -> Object {
        self.env.object(
            Kind::namespaced(self.object.kind.api_version, "Machine", "machines"),
            name,
        )
    }

    pub fn change_template(&self, template: &str) {
        self.object.patch(json!({"spec": self.spec(template)}));
    }

    pub fn add_set(&self, template: &str) {
        self.set(template)
            .create(json!({"metadata": owned_by(&self.object), "spec": self.spec(template)}));
    }

    /// Adds a Machine that has no Node yet.
    pub fn provision(&self, template: &str, name: &str) {
        let metadata = merged(
            owned_by(&self.set(template)),
            json!({"finalizers": ["cluster.x-k8s.io/machine"]}),
        );
        self.machine(name)
            .create(json!({"metadata": metadata, "spec": self.machine_spec("ExampleMachine", name)}));
        self.machine(name)
            .patch_status(json!({"phase": "Provisioning", "observedGeneration": 1}));
        self.machine(name)
            .report(&[json!({"type": "Ready", "status": "False", "message": "the instance is booting"})]);
    }

    pub fn join(&self, name: &str) {
        self.machine(name)
            .patch_status(json!({"phase": "Running", "nodeRef": {"name": format!("{name}.node")}}));
        self.machine(name)
            .report(&[json!({"type": "Ready", "status": "True", "message": "the Node has joined"})]);
    }

    pub fn finish_deleting(&self, name: &str) {
        self.machine(name).patch(json!({"metadata": {"finalizers": null}}));
    }

    /// Writes the counts of a finished rollout for the present generation, whether or not they are true.
    pub fn report_finished(&self) {
        let updated = if self.object.kind.api_version == V1BETA1 {
            "updatedReplicas"
        } else {
            "upToDateReplicas"
        };
        self.object.patch_status(json!({
            "observedGeneration": self.object.get()["metadata"]["generation"],
            "replicas": 1, "readyReplicas": 1, "availableReplicas": 1, updated: 1,
        }));
    }

    fn spec(&self, template: &str) -> Value {
        let labels = json!({"pool": "workers"});
        json!({
            "clusterName": "test",
            "replicas": 1,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": self.machine_spec("ExampleMachineTemplate", template)},
        })
    }

    fn machine_spec(&self, kind: &str, name: &str) -> Value {
        let group = match self.object.kind.api_version {
            V1BETA1 => json!({"apiVersion": "example.com/v1"}),
            _ => json!({"apiGroup": "example.com"}),
        };
        json!({
            "clusterName": "test",
            "version": "v1.34.0",
            "bootstrap": {"dataSecretName": "join"},
            "infrastructureRef": merged(group, json!({"kind": kind, "name": name})),
        })
    }
}

fn owned_by(owner: &Object) -> Value {
    let identity = json!({"uid": owner.get()["metadata"]["uid"], "controller": true});
    json!({"labels": {"pool": "workers"}, "ownerReferences": [merged(owner.reference(), identity)]})
}
