//! Reads RolloutMonitors for the recorder.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use kube::{Client, Resource};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::{notify::Sink, once_warning::OnceWarning};
use crate::{
    api::{RolloutMonitor, RolloutMonitorSpec, Selector},
    cache::{Collection, Loading, StreamEvent},
    hash::Uid,
    recorder::{Recorder, StoredMonitor, WatchLink, id_of_monitor},
    runtime::{
        Decoded, Restarts, Task, list_watch, now,
        stored_watch::{StoredWatch, WatchKind, WatchSpec, decode_spec},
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

pub struct MonitorStreams {
    client: Client,
    /// The controller serves only the watches and monitors that match this.
    selector: Selector,
    sinks: Vec<Arc<Sink>>,
    restarts: Arc<Restarts>,
    streams: Vec<MonitorStream>,
    /// Each event comes with the place of its stream.
    events: Option<mpsc::Receiver<(usize, StreamEvent<RawMonitor>)>>,
    warning: OnceWarning,
}

struct MonitorStream {
    /// This is empty for all namespaces.
    namespace: String,
    task: Option<Task>,
    loading: Loading,
    /// These are the monitors that the list which is under way has yet to bring.
    unlisted: HashSet<Uid>,
}

impl RawMonitor {
    pub fn new(raw: &RawValue) -> Self {
        serde_json::from_str(raw.get()).unwrap_or_default()
    }

    fn id(&self) -> Uid {
        id_of_monitor(&self.metadata.namespace, &self.metadata.uid)
    }
}

impl Decoded for RawMonitor {
    fn version(&self) -> u64 {
        self.metadata.resource_version.parse().unwrap_or_default()
    }
}

impl MonitorStreams {
    pub fn new(
        client: Client,
        namespaces: &[String],
        selector: Selector,
        sinks: Vec<Arc<Sink>>,
        restarts: Arc<Restarts>,
    ) -> Self {
        let stream = |namespace: &String| MonitorStream {
            namespace: namespace.clone(),
            task: None,
            loading: Loading::UnderWay,
            unlisted: HashSet::new(),
        };
        Self {
            client,
            selector,
            sinks,
            restarts,
            streams: namespaces.iter().map(stream).collect(),
            events: None,
            warning: OnceWarning::new("cannot watch RolloutMonitors, so none is served; install their CRD and RBAC"),
        }
    }

    /// Begins with new lists, and drops whatever the earlier streams have yet to bring.
    pub fn open(&mut self) {
        let (sender, events) = mpsc::channel(8);
        self.events = Some(events);
        for (index, stream) in self.streams.iter_mut().enumerate() {
            let collection = Collection {
                label_selector: self.selector.to_string(),
                ..collection(&stream.namespace)
            };
            let (client, restarts, sender) = (self.client.clone(), self.restarts.clone(), sender.clone());
            stream.task = Some(Task::spawn(async move {
                let sender = &sender;
                let report = |event| async move { _ = sender.send((index, event)).await };
                list_watch(client, collection, &restarts, RawMonitor::new, report).await;
            }));
        }
    }

    pub fn loading(&self) -> impl Iterator<Item = Loading> {
        self.streams.iter().map(|stream| stream.loading)
    }

    /// This is safe to cancel.
    pub async fn next_event(&mut self) -> Option<(usize, StreamEvent<RawMonitor>)> {
        self.events.as_mut()?.recv().await
    }

    pub fn apply(&mut self, recorder: &mut Recorder, index: usize, event: StreamEvent<RawMonitor>) {
        let Some(stream) = self.streams.get_mut(index) else {
            return;
        };
        stream.loading = stream.loading.after(&event);
        match event {
            StreamEvent::Listing { .. } => {
                stream.unlisted = recorder.monitors_in(&stream.namespace).into_iter().collect()
            }
            StreamEvent::Page(monitors) => {
                for monitor in &monitors {
                    stream.unlisted.remove(&monitor.id());
                }
                for monitor in monitors {
                    self.note(recorder, monitor);
                }
            }
            StreamEvent::Listed { .. } => {
                for id in std::mem::take(&mut stream.unlisted) {
                    recorder.forget_monitor(id, now());
                }
                recorder.note_monitors_listed(&stream.namespace, now());
            }
            StreamEvent::Failed { cause, .. } => self.warning.note(&cause),
            StreamEvent::Applied(monitor) => self.note(recorder, monitor),
            StreamEvent::Deleted(monitor) => recorder.forget_monitor(monitor.id(), now()),
            StreamEvent::Expired | StreamEvent::Watching | StreamEvent::Resumed => {}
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
        let spec: Result<RolloutMonitorSpec, _> = decode_spec(spec.as_deref().map_or("{}", RawValue::get));
        let named = spec
            .iter()
            .flat_map(|spec| spec.notify.always.iter().chain(&spec.notify.on_failure));
        let is_known = |name: &String| self.sinks.iter().any(|sink| sink.answers_to(name, &metadata.namespace));
        let stored = StoredMonitor {
            unknown_sinks: named.filter(|name| !is_known(name)).cloned().collect(),
            namespace: metadata.namespace,
            name: metadata.name,
            uid: metadata.uid,
            version,
            generation: metadata.generation,
            created: metadata.creation_timestamp.map_or(Timestamp::MAX, |time| time.0),
            inherited_labels,
            spec,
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

/// Returns `None` unless the watch is a monitor's.
pub fn link_of(watch: &StoredWatch) -> Option<WatchLink> {
    let Ok(WatchSpec::Rollout(spec)) = &watch.spec else {
        return None;
    };
    let monitor = id_of_monitor(&watch.identity.namespace, watch.owner.as_deref()?);
    WatchLink::of(monitor, &watch.identity.name, &spec.target)
}
