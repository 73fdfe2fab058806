//! A RolloutMonitor as the apiserver holds it, and the objects that are written for it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
    jiff::Timestamp,
};
use kube::Resource;

use super::{action::WorkloadLabels, link::WorkloadKey};
use crate::{
    api::{self, RolloutMonitor, RolloutMonitorSpec, RolloutMonitorStatus, RolloutWatch, RolloutWatchSpec},
    hash::Uid,
    monitor::Unlisted,
    run::InvalidSpec,
};

#[derive(Clone)]
pub struct StoredMonitor {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub version: u64,
    pub generation: i64,
    pub created: Timestamp,
    /// These are the labels that its watches need, if this controller is to serve them too.
    pub inherited_labels: BTreeMap<String, String>,
    /// The spec names these sinks, but its namespace has none of those names.
    pub unknown_sinks: BTreeSet<String>,
    pub spec: Result<RolloutMonitorSpec, InvalidSpec>,
    pub status: RolloutMonitorStatus,
}

/// The namespace is part of it, because any tenant can write any UID into an `ownerReference`.
pub fn id_of_monitor(namespace: &str, uid: &str) -> Uid {
    Uid::of(&format!("{namespace}/{uid}"))
}

impl StoredMonitor {
    pub fn id(&self) -> Uid {
        id_of_monitor(&self.namespace, &self.uid)
    }

    /// Which workloads are new, of a kind that has no stored baselines.
    pub fn unlisted(&self) -> Unlisted {
        if self.generation == 1 && self.status.observed_generation < 1 {
            Unlisted::NewAfter(self.created, self.version)
        } else {
            Unlisted::NoneNew
        }
    }

    pub fn labels_of(&self, workload: &WorkloadKey, kind: &str) -> WorkloadLabels {
        WorkloadLabels {
            monitor: self.name.clone(),
            namespace: self.namespace.clone(),
            kind: kind.into(),
            name: workload.name.to_string(),
        }
    }

    pub fn new_watch(&self, name: &str, spec: RolloutWatchSpec) -> RolloutWatch {
        let mut labels = self.inherited_labels.clone();
        labels.insert(api::MONITOR_LABEL.into(), self.name.clone());
        let sinks = self.spec.iter().flat_map(|spec| {
            [
                (api::NOTIFY, &spec.notify.always),
                (api::NOTIFY_ON_FAILURE, &spec.notify.on_failure),
            ]
        });
        let annotations = sinks.filter(|(_, sinks)| !sinks.is_empty());
        // `blockOwnerDeletion` would need the right to the monitor's finalizers.
        let owner = OwnerReference {
            api_version: RolloutMonitor::api_version(&()).into(),
            kind: RolloutMonitor::kind(&()).into(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: None,
        };
        let mut watch = RolloutWatch::new(name, spec);
        watch.metadata.namespace = Some(self.namespace.clone());
        watch.metadata.labels = Some(labels);
        watch.metadata.annotations = Some(annotations.map(|(key, sinks)| (key.into(), sinks.join(","))).collect());
        watch.metadata.owner_references = Some(vec![owner]);
        watch
    }

    /// The apiserver ignores the spec in a write of the status.
    pub fn with_status(&self, status: RolloutMonitorStatus) -> RolloutMonitor {
        let mut monitor = RolloutMonitor::new(&self.name, RolloutMonitorSpec::default());
        monitor.metadata = ObjectMeta {
            namespace: Some(self.namespace.clone()),
            uid: Some(self.uid.clone()),
            resource_version: Some(self.version.to_string()),
            ..monitor.metadata
        };
        monitor.status = Some(status);
        monitor
    }
}
