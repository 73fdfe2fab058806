//! The I/O behind a pin: which objects a stream keeps whole as they arrive, and fetching those that came before.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use kube::Client;
use serde_json::value::RawValue;

use super::{
    pager::{Content, Pager},
    snapshot::ListedObject,
};
use crate::{
    api_error::ApiError,
    cache::{Collection, ObjectFilter, TaskId, WholeObject},
    rules::Object,
};

/// Pages are small, because each must arrive within the timeout of one request.
const PAGE_SIZE: u32 = 50;

/// The pins of one stream, by namespace.
#[derive(Clone, Default)]
pub struct PinnedObjects(Arc<Mutex<HashMap<String, BTreeMap<TaskId, ObjectFilter>>>>);

/// The pin is taken out when this is dropped.
pub struct PinGuard {
    pinned: PinnedObjects,
    namespace: String,
    id: TaskId,
}

impl PinnedObjects {
    pub fn add(&self, id: TaskId, filter: ObjectFilter) -> PinGuard {
        let namespace = filter.namespace.clone();
        self.lock().entry(namespace.clone()).or_default().insert(id, filter);
        PinGuard {
            pinned: self.clone(),
            namespace,
            id,
        }
    }

    /// Adds the object's whole JSON if it is pinned.
    pub fn complete(&self, object: Object, raw: &RawValue) -> Object {
        let pins = self.lock();
        let mut filters = pins.get(&*object.namespace).into_iter().flat_map(BTreeMap::values);
        let is_pinned = filters.any(|filter| filter.matches(&object));
        object.with_whole(is_pinned.then(|| raw.get().into()))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, BTreeMap<TaskId, ObjectFilter>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for PinGuard {
    fn drop(&mut self) {
        let mut pins = self.pinned.lock();
        if let Some(filters) = pins.get_mut(&self.namespace) {
            filters.remove(&self.id);
            if filters.is_empty() {
                pins.remove(&self.namespace);
            }
        }
    }
}

pub async fn fetch_whole(client: &Client, collection: &Collection) -> Result<Vec<WholeObject>, ApiError> {
    let mut objects = Vec::new();
    Pager::new(client, collection, Content::Whole, PAGE_SIZE)
        .for_each(|raw| objects.push(whole_object(raw)))
        .await?;
    objects.into_iter().collect()
}

fn whole_object(raw: Box<RawValue>) -> Result<WholeObject, ApiError> {
    let (name, version) = serde_json::from_str::<ListedObject>(raw.get())?.into_name_and_version();
    Ok(WholeObject {
        name,
        version,
        json: raw.into(),
    })
}
