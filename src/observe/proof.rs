//! Showing that a cache is up to date, by comparing it with a direct read.

use std::collections::HashMap;

use kube::Client;

use super::{Failure, Observer, Source, StreamId, request};
use crate::{api::Selector, json::Json, rules::Object};

/// The part of a stream that a run depends on.
#[derive(Clone, Debug)]
pub struct Probe {
    pub stream: StreamId,
    /// The collection, within `namespace`.
    pub path: String,
    pub namespace: String,
    pub name: Option<String>,
    pub selector: Selector,
}

/// What a direct read of that part found.
pub struct Proof {
    probe: Probe,
    version: u64,
    versions: HashMap<String, u64>,
}

impl Probe {
    pub fn source(&self, observer: &Observer) -> Source {
        let of_stream = observer.stream(self.stream).map(|stream| stream.source.field_selector.clone());
        Source {
            path: self.path.clone(),
            field_selector: self.name.as_deref().map(request::named).or(of_stream).unwrap_or_default(),
            label_selector: self.selector.to_string(),
        }
    }

    pub async fn read(self, client: &Client, source: Source) -> Result<Proof, Failure> {
        let list = request::get(client, &source.uri(&[]), request::METADATA_LIST).await?;
        let version = |json: &serde_json::Value| json.text("metadata.resourceVersion").parse().unwrap_or_default();
        let versions = list.list("items").iter().map(|item| (item.text("metadata.name").into(), version(item)));
        Ok(Proof { probe: self, version: version(&list), versions: versions.collect() })
    }
}

impl Proof {
    pub fn stream(&self) -> StreamId {
        self.probe.stream
    }

    /// Whether the cache has seen all that the read saw.
    pub fn holds(&self, observer: &Observer) -> bool {
        let Probe { stream, namespace, name, selector, .. } = &self.probe;
        let Some(stream) = observer.stream(*stream) else { return true };
        let accounted_for =
            |object: &Object| object.version > self.version || self.versions.contains_key(&*object.name);
        let nothing_lingers = match name {
            Some(name) => stream.store.get(namespace, name).is_none_or(accounted_for),
            None => stream
                .store
                .in_namespace(namespace)
                .filter(|it| selector.matches(|key| it.label(key)))
                .all(accounted_for),
        };
        nothing_lingers && self.versions.values().all(|version| *version <= stream.position)
    }
}
