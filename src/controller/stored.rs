//! A RolloutWatch as the apiserver holds it, decoded so that a bad part spoils nothing else.

use std::hash::{DefaultHasher, Hasher};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    api::{RolloutWatchSpec, RolloutWatchStatus},
    hash,
    stages::run_hash,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
}

pub struct Stored {
    pub identity: Identity,
    pub version: u64,
    pub generation: i64,
    pub spec: Result<RolloutWatchSpec, String>,
    pub run_hash: String,
    /// Without its conditions.
    pub status: RolloutWatchStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: Box<str>,
    name: Box<str>,
    uid: Box<str>,
    resource_version: String,
    generation: i64,
}

pub fn decode(raw: &RawValue) -> Box<Stored> {
    let Parts { metadata, spec, status } = serde_json::from_str(raw.get()).unwrap_or_default();
    let Metadata { namespace, name, uid, resource_version, generation } = metadata;
    let source = spec.map_or("null", RawValue::get);
    let spec = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(source));
    let spec = spec.map_err(|error| format!("spec.{error}"));
    let status = status.and_then(|status| serde_json::from_str(status.get()).ok()).unwrap_or_default();
    Box::new(Stored {
        identity: Identity { namespace, name, uid },
        version: resource_version.parse().unwrap_or_default(),
        generation,
        run_hash: spec.as_ref().map_or_else(|_| hash::of_text(source), run_hash),
        spec,
        status: RolloutWatchStatus { conditions: Vec::new(), ..status },
    })
}

/// Tells statuses apart within this process. The status has no conditions yet.
pub fn fingerprint(status: &RolloutWatchStatus) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(&serde_json::to_vec(status).unwrap_or_default());
    hasher.finish()
}

/// How many of StableBeforeStarting, Started and Done lie behind it.
pub fn stage(status: &RolloutWatchStatus) -> u8 {
    match (&status.armed_at, &status.started_at, &status.done_at) {
        (_, _, Some(_)) => 3,
        (_, Some(_), _) => 2,
        (Some(_), ..) => 1,
        _ => 0,
    }
}
