//! A RolloutWatch as the apiserver holds it. Its parts are decoded one by one, so that a bad one spoils no other.

use kube::Resource;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::snapshot;
use crate::{
    api::{RolloutWatch, RolloutWatchSpec, RolloutWatchStatus},
    cache::Collection,
    hash,
    run::{InvalidSpec, run_hash},
};

#[derive(Clone)]
pub struct Identity {
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
}

pub struct StoredWatch {
    pub identity: Identity,
    pub version: u64,
    pub generation: i64,
    pub spec: Result<RolloutWatchSpec, InvalidSpec>,
    pub run_hash: String,
    /// The conditions are left out, because they follow from the rest.
    pub status: RolloutWatchStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawWatch<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

/// kube's `ObjectMeta` would also decode `managedFields`, which are the larger part of a watch.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: Box<str>,
    name: Box<str>,
    uid: Box<str>,
    resource_version: Option<String>,
    generation: i64,
}

impl StoredWatch {
    pub fn decode(raw: &RawValue) -> Box<Self> {
        let RawWatch { metadata, spec, status } = serde_json::from_str(raw.get()).unwrap_or_default();
        let Metadata {
            namespace,
            name,
            uid,
            resource_version,
            generation,
        } = metadata;
        let source = spec.map_or("null", RawValue::get);
        let spec = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(source));
        let spec = spec.map_err(|error| InvalidSpec::Undecodable(error.to_string()));
        let status = status
            .and_then(|status| serde_json::from_str(status.get()).ok())
            .unwrap_or_default();
        Box::new(Self {
            identity: Identity { namespace, name, uid },
            version: snapshot::number(resource_version.as_deref()),
            generation,
            run_hash: spec.as_ref().map_or_else(|_| hash::of_text(source), run_hash),
            spec,
            status: RolloutWatchStatus {
                conditions: Vec::new(),
                ..status
            },
        })
    }
}

/// The RolloutWatches of a namespace, or of all if it is empty.
pub fn watches_in(namespace: &str) -> Collection {
    Collection {
        api_version: RolloutWatch::api_version(&()).into(),
        resource: RolloutWatch::plural(&()).into(),
        namespace: namespace.into(),
        ..Collection::default()
    }
}
