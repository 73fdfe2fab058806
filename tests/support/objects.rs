//! Blocking access to single objects, as JSON.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{RUNTIME, WAIT_TIMEOUT, merged};

#[derive(Clone, Copy)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

impl Kind {
    pub const fn namespaced(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self {
            api_version,
            name,
            plural,
            namespaced: true,
        }
    }

    pub const fn cluster_scoped(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self {
            api_version,
            name,
            plural,
            namespaced: false,
        }
    }

    pub fn resource(self) -> ApiResource {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", self.api_version));
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, self.name), self.plural)
    }

    /// A reference to the objects of this kind that have these labels.
    pub fn selector(self, labels: Value) -> Value {
        json!({"apiVersion": self.api_version, "kind": self.name, "selector": {"matchLabels": labels}})
    }
}

const RBAC: &str = "rbac.authorization.k8s.io/v1";
pub const CLUSTER_ROLE: Kind = Kind::cluster_scoped(RBAC, "ClusterRole", "clusterroles");
pub const CLUSTER_ROLE_BINDING: Kind = Kind::cluster_scoped(RBAC, "ClusterRoleBinding", "clusterrolebindings");
pub const CRD: Kind = Kind::cluster_scoped(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
);
pub const NAMESPACE: Kind = Kind::cluster_scoped("v1", "Namespace", "namespaces");
pub const NODE: Kind = Kind::cluster_scoped("v1", "Node", "nodes");
pub const POD: Kind = Kind::namespaced("v1", "Pod", "pods");
pub const SERVICE_ACCOUNT: Kind = Kind::namespaced("v1", "ServiceAccount", "serviceaccounts");
pub const DAEMON_SET: Kind = Kind::namespaced("apps/v1", "DaemonSet", "daemonsets");
pub const DEPLOYMENT: Kind = Kind::namespaced("apps/v1", "Deployment", "deployments");
pub const REPLICA_SET: Kind = Kind::namespaced("apps/v1", "ReplicaSet", "replicasets");
pub const STATEFUL_SET: Kind = Kind::namespaced("apps/v1", "StatefulSet", "statefulsets");
pub const CRON_JOB: Kind = Kind::namespaced("batch/v1", "CronJob", "cronjobs");
pub const JOB: Kind = Kind::namespaced("batch/v1", "Job", "jobs");
pub const ROLLOUT_WATCH: Kind = Kind::namespaced("rolloutwatch.io/v1alpha1", "RolloutWatch", "rolloutwatches");
pub const LEASE: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");
pub const RELEASE_WATCH: Kind = Kind::namespaced("rolloutwatch.io/v1alpha1", "ReleaseWatch", "releasewatches");
pub const ROLLOUT_MONITOR: Kind = Kind::namespaced("rolloutwatch.io/v1alpha1", "RolloutMonitor", "rolloutmonitors");
pub const ROLLOUT_RULE: Kind = Kind::cluster_scoped("rolloutwatch.io/v1alpha1", "RolloutRule", "rolloutrules");
pub const CLUSTER_OPERATOR: Kind =
    Kind::cluster_scoped("config.openshift.io/v1", "ClusterOperator", "clusteroperators");
pub const MACHINE: Kind = Kind::namespaced("machine.openshift.io/v1beta1", "Machine", "machines");
pub const MACHINE_SET: Kind = Kind::namespaced("machine.openshift.io/v1beta1", "MachineSet", "machinesets");
pub const WIDGET: Kind = Kind::namespaced("example.com/v1", "Widget", "widgets");

/// Names an object, which need not exist.
#[derive(Clone)]
pub struct Object {
    api: Api<DynamicObject>,
    pub kind: Kind,
    pub name: String,
}

impl Object {
    pub fn new(client: &Client, kind: Kind, namespace: &str, name: &str) -> Self {
        let api = if kind.namespaced {
            Api::namespaced_with(client.clone(), namespace, &kind.resource())
        } else {
            Api::all_with(client.clone(), &kind.resource())
        };
        Self {
            api,
            kind,
            name: name.to_owned(),
        }
    }

    /// A reference for a watch's spec.
    pub fn reference(&self) -> Value {
        json!({"apiVersion": self.kind.api_version, "kind": self.kind.name, "name": self.name})
    }

    /// `body` needs no `apiVersion`, `kind` or name.
    #[track_caller]
    pub fn create(&self, body: Value) -> Value {
        let head =
            json!({"apiVersion": self.kind.api_version, "kind": self.kind.name, "metadata": {"name": self.name}});
        let object = serde_json::from_value(merged(head, body)).unwrap();
        json!(
            RUNTIME
                .block_on(self.api.create(&PostParams::default(), &object))
                .unwrap()
        )
    }

    #[track_caller]
    pub fn get(&self) -> Value {
        json!(RUNTIME.block_on(self.api.get(&self.name)).unwrap())
    }

    /// Applies a JSON merge patch.
    #[track_caller]
    pub fn patch(&self, patch: Value) -> Value {
        json!(
            RUNTIME
                .block_on(self.api.patch(&self.name, &strict(), &Patch::Merge(patch)))
                .unwrap()
        )
    }

    /// Merges fields into the status, as the object's own controller.
    #[track_caller]
    pub fn patch_status(&self, status: Value) -> Value {
        let params = PatchParams {
            field_manager: Some("simulated-controller".into()),
            ..strict()
        };
        let patch = Patch::Merge(json!({"status": status}));
        json!(
            RUNTIME
                .block_on(self.api.patch_status(&self.name, &params, &patch))
                .unwrap()
        )
    }

    #[track_caller]
    pub fn delete(&self) {
        RUNTIME
            .block_on(self.api.delete(&self.name, &DeleteParams::background()))
            .unwrap();
    }

    /// The present state and every later one. An absent object is null.
    pub fn states(&self) -> States {
        let (sender, receiver) = channel();
        let config = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let mut events = watcher::watcher(self.api.clone(), config).boxed();
        let task = RUNTIME.spawn(async move {
            let mut listed = Value::Null;
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Init) => listed = Value::Null,
                    Ok(Event::InitApply(object)) => listed = json!(object),
                    Ok(Event::InitDone) => drop(sender.send(listed.take())),
                    Ok(Event::Apply(object)) => drop(sender.send(json!(object))),
                    Ok(Event::Delete(_)) => drop(sender.send(Value::Null)),
                    Err(_) => tokio::time::sleep(Duration::from_millis(250)).await,
                }
            }
        });
        States { receiver, task }
    }

    /// Waits for the object, or null while it is absent, to pass the test.
    #[track_caller]
    pub fn until(&self, expected: &str, test: impl Fn(&Value) -> bool) -> Value {
        // A watch uses up a connection, and so costs a TLS handshake that a plain read does not.
        if let Ok(object) = RUNTIME.block_on(self.api.get(&self.name)).map(|object| json!(object))
            && test(&object)
        {
            return object;
        }
        let (states, deadline, mut last) = (self.states(), Instant::now() + WAIT_TIMEOUT, Value::Null);
        while let Some(state) = states.next(deadline) {
            if test(&state) {
                return state;
            }
            last = state;
        }
        panic!(
            "expected {} {} to {expected}; it is {last:#}",
            self.kind.name, self.name
        );
    }
}

/// Refuses fields that the schema lacks, so that tests write only what a real controller could.
fn strict() -> PatchParams {
    PatchParams::default().validation_strict()
}

pub struct States {
    receiver: Receiver<Value>,
    task: JoinHandle<()>,
}

impl States {
    pub fn next(&self, deadline: Instant) -> Option<Value> {
        self.receiver
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            .ok()
    }
}

impl Drop for States {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A CRD that takes any spec and status.
pub fn definition(kind: Kind) -> Value {
    let ApiResource { group, version, .. } = kind.resource();
    json!({
        "metadata": {"name": format!("{}.{group}", kind.plural)},
        "spec": {
            "group": group,
            "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [{
                "name": version, "served": true, "storage": true, "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}
