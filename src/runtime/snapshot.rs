//! The request behind a consistent read: a paged list of metadata.

use std::{collections::HashMap, sync::Arc};

use futures::future::join_all;
use kube::Client;
use serde::Deserialize;
use tokio::{
    sync::{Mutex, Semaphore},
    time::{Instant, sleep_until},
};

use super::pager::{Content, ListPage, Pager};
use crate::{
    api_error::ApiError,
    cache::{Collection, Snapshot},
};

const PAGE_SIZE: u32 = 500;
const CONCURRENT_READS: usize = 16;

/// kube's `PartialObjectMeta` would decode `managedFields` too, which take many times the memory of the whole answer.
#[derive(Deserialize)]
pub struct ListedObject {
    #[serde(default)]
    metadata: NameAndVersion,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct NameAndVersion {
    name: Option<String>,
    resource_version: Option<String>,
}

impl ListedObject {
    pub fn into_name_and_version(self) -> (String, u64) {
        let version = number(self.metadata.resource_version.as_deref());
        (self.metadata.name.unwrap_or_default(), version)
    }
}

/// Paces the consistent reads of one engine.
pub struct SnapshotReader {
    client: Client,
    permits: Semaphore,
    /// This holds the delays that `Retry-After` has asked for, by API version and resource. They bind every run that
    /// reads the resource, whatever its own back-off.
    throttled_until: Mutex<HashMap<(String, String), Instant>>,
}

impl SnapshotReader {
    pub fn new(client: Client) -> Arc<Self> {
        Arc::new(Self {
            client,
            permits: Semaphore::new(CONCURRENT_READS),
            throttled_until: Mutex::default(),
        })
    }

    pub async fn read_all(&self, collections: &[Collection]) -> Result<Vec<Snapshot>, ApiError> {
        self.paced(collections, |collection| read(&self.client, collection))
            .await
    }

    /// Reads each collection with `read`, once the apiserver allows it and there is room.
    pub async fn paced<'a, T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        collections: &'a [Collection],
        read: impl Fn(&'a Collection) -> F,
    ) -> Result<Vec<T>, ApiError> {
        for collection in collections {
            let until = self.throttled_until.lock().await.get(&type_of(collection)).copied();
            if let Some(until) = until {
                sleep_until(until).await;
            }
        }
        let _permit = self.permits.acquire().await;
        // Every answer is awaited, because each may ask for a delay of its own.
        let reads = collections
            .iter()
            .map(|collection| self.note_throttling(collection, read(collection)));
        join_all(reads).await.into_iter().collect()
    }

    async fn note_throttling<T>(
        &self,
        collection: &Collection,
        read: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let outcome = read.await;
        if let Err(error) = &outcome
            && error.is_throttled()
        {
            let until = Instant::now() + error.retry_after();
            self.throttled_until.lock().await.insert(type_of(collection), until);
        }
        outcome
    }
}

fn type_of(collection: &Collection) -> (String, String) {
    (collection.api_version.clone(), collection.resource.clone())
}

async fn read(client: &Client, collection: &Collection) -> Result<Snapshot, ApiError> {
    let mut snapshot = Snapshot::default();
    let add = |object: ListedObject| {
        let (name, version) = object.into_name_and_version();
        snapshot.add(name, version);
    };
    let version = Pager::new(client, collection, Content::Metadata, PAGE_SIZE)
        .for_each(add)
        .await?;
    snapshot.version = number(version.as_deref());
    Ok(snapshot)
}

/// The resourceVersion that a list would have now.
pub async fn current_version(client: &Client, collection: &Collection) -> Result<u64, ApiError> {
    // A label selector could make the apiserver search far for the one object. RBAC may depend on the field selector.
    let any_labels = Collection {
        label_selector: String::new(),
        ..collection.clone()
    };
    let bytes = Pager::new(client, &any_labels, Content::Metadata, 1).page("").await?;
    let page: ListPage<ListedObject> = serde_json::from_slice(&bytes)?;
    Ok(number(page.metadata.resource_version.as_deref()))
}

/// A resourceVersion that is no number reads as 0.
pub fn number(resource_version: Option<&str>) -> u64 {
    resource_version
        .and_then(|version| version.parse().ok())
        .unwrap_or_default()
}
