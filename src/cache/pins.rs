//! A pin makes a shared stream keep some of its objects whole, because an expression reads them.
//!
//! The stream's later events bring those objects whole. One that was cached before the pin is fetched once more.

use std::{collections::HashMap, time::Duration};

use super::{
    handle::{Handle, Handles, TaskId, WeakHandle},
    protocol::{IoRequest, ObjectFilter, WholeObject},
    store::Store,
    stream::Stream,
};
use crate::{api_error::ApiError, time::Backoff};

/// A cache that is still behind after this many fetches has a dead stream.
const FETCHES_BEFORE_RECONNECT: u32 = 4;

#[derive(Default)]
pub struct Pins {
    by_key: HashMap<PinKey, WeakHandle>,
    pins: HashMap<TaskId, Pin>,
}

/// The stream, the namespace, the name and the label selector.
type PinKey = (TaskId, String, Option<String>, String);

struct Pin {
    stream: TaskId,
    filter: ObjectFilter,
    fetch: Option<Handle>,
    fetches: u32,
    backoff: Backoff,
    /// Why the last fetch failed.
    failure: Option<ApiError>,
}

impl Pins {
    /// Adds the pin unless it is there already.
    pub fn add(
        &mut self,
        stream: TaskId,
        filter: &ObjectFilter,
        handles: &mut Handles,
        requests: &mut Vec<IoRequest>,
    ) -> Handle {
        let key = key_of(stream, filter);
        if let Some(handle) = self.by_key.get(&key).and_then(WeakHandle::upgrade) {
            return handle;
        }
        let handle = handles.issue();
        let pin = Pin {
            stream,
            filter: filter.clone(),
            fetch: None,
            fetches: 0,
            backoff: Backoff::default(),
            failure: None,
        };
        self.by_key.insert(key, handle.downgrade());
        self.pins.insert(handle.id(), pin);
        requests.push(IoRequest::Pin {
            id: handle.id(),
            stream,
            filter: filter.clone(),
        });
        handle
    }

    /// Fetches the pin's objects, unless that is under way. Returns why the last fetch failed, if it did.
    pub fn fetch(
        &mut self,
        id: TaskId,
        streams: &HashMap<TaskId, Stream>,
        handles: &mut Handles,
        requests: &mut Vec<IoRequest>,
    ) -> Option<ApiError> {
        let pin = self.pins.get_mut(&id)?;
        if pin.fetch.is_none() {
            if pin.fetches >= FETCHES_BEFORE_RECONNECT && pin.failure.is_none() {
                requests.push(IoRequest::Reconnect(pin.stream));
            }
            let handle = handles.issue();
            requests.push(IoRequest::FetchWhole {
                id: handle.id(),
                pin: id,
                collection: pin.filter.narrow(&streams.get(&pin.stream)?.key.collection),
                delay: if pin.fetches == 0 {
                    Duration::ZERO
                } else {
                    pin.backoff.next_delay()
                },
            });
            pin.fetches = pin.fetches.saturating_add(1);
            pin.fetch = Some(handle);
        }
        pin.failure.clone()
    }

    /// An object that was fetched at another version than the cached one is passed over. Its event brings it whole.
    pub fn receive(
        &mut self,
        id: TaskId,
        result: Result<Vec<WholeObject>, ApiError>,
        streams: &mut HashMap<TaskId, Stream>,
    ) {
        let Some(pin) = self.pins.get_mut(&id) else { return };
        pin.fetch = None;
        pin.failure = result.as_ref().err().cloned();
        let Some(Stream { store, .. }) = streams.get_mut(&pin.stream) else {
            return;
        };
        for WholeObject { name, version, json } in result.into_iter().flatten() {
            let cached = store.get(&pin.filter.namespace, &name);
            if cached.is_some_and(|cached| cached.version == version) {
                store.set_whole(&pin.filter.namespace, &name, Some(json));
            }
        }
    }

    /// Does nothing if `id` is no pin.
    pub fn remove(&mut self, id: TaskId, streams: &mut HashMap<TaskId, Stream>) {
        let Some(pin) = self.pins.remove(&id) else { return };
        let key = key_of(pin.stream, &pin.filter);
        // Another pin may have taken the key since, and must keep it.
        if self.by_key.get(&key).and_then(WeakHandle::upgrade).is_none() {
            self.by_key.remove(&key);
        }
        if let Some(stream) = streams.get_mut(&pin.stream) {
            self.trim(&pin, &mut stream.store);
        }
    }

    fn trim(&self, removed: &Pin, store: &mut Store) {
        let namespace = &removed.filter.namespace;
        let is_beside = |pin: &&Pin| pin.stream == removed.stream && pin.filter.namespace == *namespace;
        let others: Vec<&Pin> = self.pins.values().filter(is_beside).collect();
        let unpinned = store
            .matching(&removed.filter)
            .filter(|object| !others.iter().any(|pin| pin.filter.matches(object)));
        for name in unpinned.map(|object| object.name.clone()).collect::<Vec<_>>() {
            store.set_whole(namespace, &name, None);
        }
    }
}

fn key_of(stream: TaskId, filter: &ObjectFilter) -> PinKey {
    (
        stream,
        filter.namespace.clone(),
        filter.name.clone(),
        filter.selector.to_string(),
    )
}
