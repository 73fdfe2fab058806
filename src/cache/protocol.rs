//! What the caches ask the runtime to do, and what it reports back.

use std::{collections::HashMap, time::Duration};

use k8s_openapi::jiff::Timestamp;

use super::handle::TaskId;
use crate::{
    api::{Reference, Selector},
    api_error::ApiError,
    rules::{Detail, Object, Rule},
};

/// The objects that one list or watch request covers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Collection {
    pub api_version: String,
    pub resource: String,
    /// This is empty for all namespaces, and for a cluster-scoped kind.
    pub namespace: String,
    pub field_selector: String,
    pub label_selector: String,
}

/// Some of the objects that a stream holds.
#[derive(Clone, PartialEq)]
pub struct ObjectFilter {
    pub namespace: String,
    pub name: Option<String>,
    pub selector: Selector,
}

/// Runs that ask for the same key share one stream.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StreamKey {
    pub collection: Collection,
    pub detail: Detail,
}

pub enum IoRequest {
    /// List and watch, until closed. The rule says which parts of each object to keep.
    OpenStream(TaskId, StreamKey, &'static Rule),
    /// Replace a stream's connection, and watch on from where it stopped.
    Reconnect(TaskId),
    /// List a stream's objects again.
    Relist(TaskId),
    /// Ask which resources this group and version serves. `group/` stands for all of the group's versions, with the
    /// preferred one first.
    Discover(TaskId, String),
    /// Ask that again, after a delay that grows.
    Rediscover(TaskId),
    /// List the metadata of these collections, as they are now.
    Read(TaskId, Vec<Collection>),
    /// Keep these objects of an open stream whole, from its next event until this is closed.
    Pin {
        id: TaskId,
        stream: TaskId,
        filter: ObjectFilter,
    },
    /// List a pin's objects once, after the delay.
    FetchWhole {
        id: TaskId,
        pin: TaskId,
        collection: Collection,
        delay: Duration,
    },
    Close(TaskId),
}

#[allow(clippy::large_enum_variant, reason = "nearly every event is the large one")]
pub enum CacheEvent {
    Stream(TaskId, StreamEvent<Object>),
    /// The list is empty if the version is not served.
    Discovered {
        id: TaskId,
        asked_at: Timestamp,
        answer: Result<Vec<ServedResource>, ApiError>,
    },
    /// There is one snapshot for each collection that was asked for.
    Read(TaskId, Result<Vec<Snapshot>, ApiError>),
    /// The id is the pin's.
    FetchedWhole(TaskId, Result<Vec<WholeObject>, ApiError>),
}

pub struct WholeObject {
    pub name: String,
    pub version: u64,
    pub json: Box<str>,
}

/// What a list and watch loop reports.
pub enum StreamEvent<T> {
    /// The last watch cannot be resumed, so a list will follow.
    Expired,
    /// The first page of a list follows. Objects that the list does not bring are gone.
    Listing {
        began: Timestamp,
    },
    Page(Vec<T>),
    Listed {
        began: Timestamp,
        version: u64,
    },
    /// A watch has opened for the first time. That takes a right of its own, beside `list`.
    Watching,
    Applied(T),
    Deleted(T),
    Failed {
        began: Timestamp,
        cause: ApiError,
    },
    /// The watch is open again after a failure, and replays what it missed.
    Resumed,
}

/// One entry of API discovery.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServedResource {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub watchable: bool,
    pub has_status_subresource: bool,
}

/// What a consistent read found in one collection.
#[derive(Default)]
pub struct Snapshot {
    /// The resourceVersion of the list.
    pub version: u64,
    /// The highest resourceVersion among its objects.
    pub newest: u64,
    /// The resourceVersion of each object, by its name.
    pub objects: HashMap<String, u64>,
}

impl ObjectFilter {
    pub fn matches(&self, object: &Object) -> bool {
        *object.namespace == self.namespace
            && match &self.name {
                Some(name) => *object.name == **name,
                None => self.selector.matches(|key| object.label(key)),
            }
    }

    /// Returns the part of a stream's collection that holds these objects.
    pub fn narrow(&self, collection: &Collection) -> Collection {
        let mut collection = collection.clone();
        collection.namespace.clone_from(&self.namespace);
        collection.label_selector = self.selector.to_string();
        if let Some(name) = &self.name {
            collection.field_selector = field_equals("metadata.name", name);
        }
        collection
    }
}

impl Snapshot {
    pub fn add(&mut self, name: String, version: u64) {
        self.newest = self.newest.max(version);
        self.objects.insert(name, version);
    }
}

impl ServedResource {
    /// Returns the kind or the plural, whichever the reference gives.
    pub fn name_as_in(&self, reference: &Reference) -> &str {
        match reference.kind {
            Some(_) => &self.kind,
            None => &self.plural,
        }
    }

    /// This compares only the name, and not the API version.
    pub fn is_type_of(&self, reference: &Reference) -> bool {
        self.name_as_in(reference).eq_ignore_ascii_case(reference.type_name())
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }
}

/// One term of a field selector. kube has a builder only for label selectors.
pub fn field_equals(field: &str, value: &str) -> String {
    format!(
        "{field}={}",
        value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=")
    )
}
