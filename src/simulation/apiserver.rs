//! A simulated apiserver: objects, resourceVersions and a log of events.

use std::{collections::BTreeMap, rc::Rc};

use serde_json::Value;

use super::faults::Millis;
use crate::{
    api::Reference,
    cache::{Collection, ServedResource, Snapshot},
    json::Json,
};

/// Every other kind has a status subresource.
pub const KIND_WITHOUT_STATUS: &str = "Note";

/// The resource, the namespace and the name.
type Key = (String, String, String);

#[derive(Clone, Default)]
pub struct ApiServer {
    served: Vec<ServedResource>,
    /// Each object is kept as it was written, and as it is served.
    objects: BTreeMap<Key, (Value, Rc<Value>)>,
    /// The write at index `n` has the resourceVersion `n + 1`.
    pub log: Vec<Write>,
}

#[derive(Clone)]
pub struct Write {
    pub at: Millis,
    pub resource: String,
    pub object: Rc<Value>,
    pub is_deletion: bool,
}

impl ApiServer {
    pub fn serve(&mut self, api_version: &str, kind: &str, namespaced: bool) {
        if !self
            .served
            .iter()
            .any(|served| served.api_version == api_version && served.kind == kind)
        {
            let has_status_subresource = kind != KIND_WITHOUT_STATUS;
            let (api_version, kind, plural) = (api_version.into(), kind.into(), plural(kind));
            self.served.push(ServedResource {
                api_version,
                kind,
                plural,
                namespaced,
                watchable: true,
                has_status_subresource,
            });
        }
    }

    /// Creates, updates and deletes objects, so that exactly these exist.
    pub fn replace_all(&mut self, objects: impl IntoIterator<Item = Value>, now: Millis) {
        let mut earlier = std::mem::take(&mut self.objects);
        for object in objects {
            let namespace = object.text("metadata.namespace");
            let key = (
                plural(object.text("kind")),
                namespace.into(),
                object.text("metadata.name").into(),
            );
            self.serve(object.text("apiVersion"), object.text("kind"), !namespace.is_empty());
            let stored = match earlier.remove(&key) {
                Some((written, stored)) if written == object => stored,
                Some((written, _)) if written["metadata"]["uid"] != object["metadata"]["uid"] => {
                    self.write(&key, written, true, now);
                    self.write(&key, object.clone(), false, now)
                }
                _ => self.write(&key, object.clone(), false, now),
            };
            self.objects.insert(key, (object, stored));
        }
        for (key, (written, _)) in earlier {
            self.write(&key, written, true, now);
        }
    }

    pub fn version(&self) -> u64 {
        self.log.len() as u64
    }

    pub fn discover(&self, api_version: &str) -> Vec<ServedResource> {
        self.served
            .iter()
            .filter(|served| served.api_version == api_version || format!("{}/", served.group()) == api_version)
            .cloned()
            .collect()
    }

    pub fn list(&self, collection: &Collection) -> Vec<Rc<Value>> {
        let in_collection = self
            .objects
            .iter()
            .filter(|((resource, ..), (_, stored))| contains(collection, resource, stored));
        in_collection.map(|(_, (_, stored))| stored.clone()).collect()
    }

    pub fn snapshot(&self, collection: &Collection) -> Snapshot {
        let mut snapshot = Snapshot {
            version: self.version(),
            ..Snapshot::default()
        };
        for object in self.list(collection) {
            let version = object.text("metadata.resourceVersion").parse().unwrap();
            snapshot.add(object.text("metadata.name").into(), version);
        }
        snapshot
    }

    /// The first write in `collection` after `version`, with its own version.
    pub fn next_write(&self, collection: &Collection, version: u64) -> Option<(u64, &Write)> {
        (1..)
            .zip(&self.log)
            .skip(version as usize)
            .find(|(_, write)| contains(collection, &write.resource, &write.object))
    }

    fn write(&mut self, (resource, ..): &Key, mut object: Value, is_deletion: bool, at: Millis) -> Rc<Value> {
        object["metadata"]["resourceVersion"] = (self.version() + 1).to_string().into();
        let object = Rc::new(object);
        self.log.push(Write {
            at,
            resource: resource.clone(),
            object: object.clone(),
            is_deletion,
        });
        object
    }
}

pub fn plural(kind: &str) -> String {
    Reference {
        kind: Some(kind.into()),
        ..Reference::default()
    }
    .checked_resource()
}

/// Of the selectors, only terms of the form `key=value` are understood.
fn contains(collection: &Collection, resource: &str, object: &Value) -> bool {
    fn terms(selector: &str) -> impl Iterator<Item = (&str, &str)> {
        selector.split(',').filter_map(|term| term.split_once('='))
    }
    collection.resource == resource
        && (collection.namespace.is_empty() || collection.namespace == object.text("metadata.namespace"))
        && terms(&collection.field_selector).all(|(path, value)| object.text(path) == value)
        && terms(&collection.label_selector).all(|(key, value)| object["metadata"]["labels"][key] == value)
}
