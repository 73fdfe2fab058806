//! Reads RolloutMonitors for the recorder, and sends the writes that it asks for.

use std::collections::{BTreeMap, HashMap, HashSet};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::{Client, Resource};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::requests;
use crate::{
    api::{RolloutMonitor, Selector},
    api_error::ApiError,
    cache::{Collection, StreamEvent},
    hash::Uid,
    recorder::{MonitorWrite, Recorder, StoredMonitor},
    runtime::{
        Decoded, now, request,
        stored_watch::{WatchKind, decode_spec},
    },
};

/// The parts are decoded one by one, so that a bad one spoils no other.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawMonitor {
    metadata: MonitorMetadata,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MonitorMetadata {
    namespace: String,
    name: String,
    uid: String,
    resource_version: String,
    generation: i64,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    labels: BTreeMap<String, String>,
}

/// Passes the streams of monitors on to the recorder.
pub struct MonitorStreams {
    /// The controller serves only the watches and monitors that match this.
    selector: Selector,
    /// This has the monitors that a list has yet to bring, by the namespace that it covers.
    unlisted: HashMap<String, HashSet<Uid>>,
}

impl RawMonitor {
    pub fn new(raw: &RawValue) -> Self {
        serde_json::from_str(raw.get()).unwrap_or_default()
    }

    fn id(&self) -> Uid {
        Uid::of(&self.metadata.uid)
    }
}

impl Decoded for RawMonitor {
    fn version(&self) -> u64 {
        self.metadata.resource_version.parse().unwrap_or_default()
    }
}

impl MonitorStreams {
    pub fn new(selector: Selector) -> Self {
        Self {
            selector,
            unlisted: HashMap::new(),
        }
    }

    /// `namespace` is what the event's stream covers, and is empty for all namespaces.
    pub fn apply(&mut self, recorder: &mut Recorder, namespace: &str, event: StreamEvent<RawMonitor>) {
        match event {
            StreamEvent::Listing { .. } => {
                let known = recorder.monitors_in(namespace).into_iter().collect();
                self.unlisted.insert(namespace.into(), known);
            }
            StreamEvent::Page(monitors) => {
                for monitor in monitors {
                    if let Some(unlisted) = self.unlisted.get_mut(namespace) {
                        unlisted.remove(&monitor.id());
                    }
                    self.note(recorder, monitor);
                }
            }
            StreamEvent::Listed { .. } => {
                for id in self.unlisted.remove(namespace).into_iter().flatten() {
                    recorder.forget_monitor(id, now());
                }
            }
            StreamEvent::Applied(monitor) => self.note(recorder, monitor),
            StreamEvent::Deleted(monitor) => recorder.forget_monitor(monitor.id(), now()),
            StreamEvent::Expired | StreamEvent::Watching | StreamEvent::Failed { .. } | StreamEvent::Resumed => {}
        }
    }

    fn note(&self, recorder: &mut Recorder, monitor: RawMonitor) {
        // The garbage collector is deleting its watches, and would wait for any new one.
        if monitor.metadata.deletion_timestamp.is_some() {
            return recorder.forget_monitor(monitor.id(), now());
        }
        let version = monitor.version();
        let RawMonitor { metadata, spec, status } = monitor;
        let mut inherited_labels = metadata.labels;
        inherited_labels.retain(|key, _| self.selector.reads(key));
        let status = status.and_then(|status| serde_json::from_str(status.get()).ok());
        let stored = StoredMonitor {
            namespace: metadata.namespace,
            name: metadata.name,
            uid: metadata.uid,
            version,
            generation: metadata.generation,
            created: metadata.creation_timestamp.map_or(Timestamp::MAX, |time| time.0),
            inherited_labels,
            spec: decode_spec(spec.as_deref().map_or("{}", RawValue::get)),
            status: status.unwrap_or_default(),
        };
        recorder.note_monitor(stored, now());
    }
}

/// The monitors in a namespace, or in all if it is empty.
pub fn collection(namespace: &str) -> Collection {
    Collection {
        resource: RolloutMonitor::plural(&()).into(),
        ..WatchKind::RolloutWatch.collection(namespace)
    }
}

pub async fn send(client: &Client, write: MonitorWrite) -> Result<(), ApiError> {
    let params = request::write_params();
    let request = match write {
        MonitorWrite::CreateWatch(watch) => {
            let namespace = watch.metadata.namespace.as_deref().unwrap_or_default();
            let builder = request::builder(&WatchKind::RolloutWatch.collection(namespace));
            builder.create(&params, serde_json::to_vec(&watch)?)?
        }
        MonitorWrite::ReplaceStatus(monitor) => {
            let builder = request::builder(&collection(monitor.metadata.namespace.as_deref().unwrap_or_default()));
            let name = monitor.metadata.name.as_deref().unwrap_or_default();
            builder.replace_subresource("status", name, &params, serde_json::to_vec(&monitor)?)?
        }
    };
    requests::send_for_metadata(client, request).await.map(drop)
}
