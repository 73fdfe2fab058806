//! A RolloutWatch or a ReleaseWatch as the apiserver holds it. Its parts are decoded one by one, so that a bad one
//! spoils no other.

use std::fmt;

use kube::Resource;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{list_watch::Decoded, snapshot};
use crate::{
    api::{
        GoDuration, ReleaseWatch, ReleaseWatchSpec, ReleaseWatchStatus, RolloutWatch, RolloutWatchSpec,
        RolloutWatchStatus,
    },
    cache::Collection,
    hash::{self, Uid},
    history::WatchFacts,
    run::{HintStyle, InvalidSpec, Plan, release_run_hash, run_hash},
    text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WatchKind {
    RolloutWatch,
    ReleaseWatch,
}

#[derive(Clone)]
pub struct Identity {
    pub kind: WatchKind,
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
}

pub enum WatchSpec {
    Rollout(RolloutWatchSpec),
    Release(ReleaseWatchSpec),
}

pub struct StoredWatch {
    pub identity: Identity,
    pub version: u64,
    pub generation: i64,
    pub spec: Result<WatchSpec, InvalidSpec>,
    pub run_hash: String,
    /// The conditions are left out, because they follow from the rest. A RolloutWatch has no members.
    pub status: ReleaseWatchStatus,
    /// The RolloutMonitor that created the watch, if one did.
    pub monitor: Option<String>,
    /// The UID of its controller, which is a RolloutMonitor or nothing that matters here.
    pub owner: Option<Box<str>>,
    pub notify: NotifyAnnotations,
}

/// Each of these lists the names of sinks, with commas between them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NotifyAnnotations {
    #[serde(rename = "rolloutwatch.io/notify")]
    pub always: Box<str>,
    #[serde(rename = "rolloutwatch.io/notify-on-failure")]
    pub on_failure: Box<str>,
}

#[derive(Default, Deserialize)]
struct WatchLabels {
    #[serde(rename = "rolloutwatch.io/monitor")]
    monitor: Option<String>,
}

/// Only the metadata is decoded yet. Most events are echoes of the controller's own writes, and need no more than that.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawWatch {
    metadata: Metadata,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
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
    labels: WatchLabels,
    annotations: NotifyAnnotations,
    owner_references: Vec<WatchOwner>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WatchOwner {
    uid: Box<str>,
    controller: bool,
}

impl NotifyAnnotations {
    pub fn is_empty(&self) -> bool {
        self.always.is_empty() && self.on_failure.is_empty()
    }
}

impl RawWatch {
    pub fn new(raw: &RawValue) -> Self {
        serde_json::from_str(raw.get()).unwrap_or_default()
    }

    pub fn uid(&self) -> Uid {
        Uid::of(&self.metadata.uid)
    }
}

impl Decoded for RawWatch {
    fn version(&self) -> u64 {
        snapshot::number(self.metadata.resource_version.as_deref())
    }
}

impl StoredWatch {
    pub fn decode(kind: WatchKind, RawWatch { metadata, spec, status }: RawWatch) -> Self {
        let Metadata {
            namespace,
            name,
            uid,
            resource_version,
            generation,
            labels,
            annotations,
            owner_references,
        } = metadata;
        let source = spec.as_deref().map_or("null", RawValue::get);
        let status = status.as_deref().map_or("{}", RawValue::get);
        let (spec, status) = match kind {
            WatchKind::RolloutWatch => (
                decode_spec(source).map(WatchSpec::Rollout),
                serde_json::from_str::<RolloutWatchStatus>(status).map(Into::into),
            ),
            WatchKind::ReleaseWatch => (
                decode_spec(source).map(WatchSpec::Release),
                serde_json::from_str(status),
            ),
        };
        let mut status: ReleaseWatchStatus = status.unwrap_or_default();
        status.overall.conditions = Vec::new();
        Self {
            identity: Identity {
                kind,
                namespace,
                name,
                uid,
            },
            version: snapshot::number(resource_version.as_deref()),
            generation,
            run_hash: match &spec {
                Ok(WatchSpec::Rollout(spec)) => run_hash(spec),
                Ok(WatchSpec::Release(spec)) => release_run_hash(spec),
                Err(_) => hash::of_text(source),
            },
            spec,
            status,
            monitor: labels.monitor,
            owner: owner_references
                .into_iter()
                .find(|owner| owner.controller)
                .map(|owner| owner.uid),
            notify: annotations,
        }
    }

    pub fn facts(&self) -> WatchFacts {
        let target = match &self.spec {
            Ok(WatchSpec::Rollout(spec)) => spec.target.label(),
            _ if self.identity.kind == WatchKind::ReleaseWatch => "Release".into(),
            _ => "Unknown".into(),
        };
        WatchFacts {
            namespace: self.identity.namespace.to_string(),
            name: self.identity.name.to_string(),
            kind: self.identity.kind.to_string(),
            target: text::sanitize(&target, 400),
            monitor: self.monitor.clone(),
        }
    }

    pub fn plan(&self) -> Result<Plan, InvalidSpec> {
        match self.spec.as_ref().map_err(Clone::clone)? {
            WatchSpec::Rollout(spec) => Plan::new(spec, HintStyle::Fields),
            WatchSpec::Release(spec) => Plan::of_release_watch(spec, &self.identity.namespace),
        }
    }
}

impl Decoded for Box<StoredWatch> {
    fn version(&self) -> u64 {
        self.version
    }
}

pub fn decode_spec<T: DeserializeOwned>(source: &str) -> Result<T, InvalidSpec> {
    let spec = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(source));
    spec.map_err(|error| InvalidSpec::Undecodable(error.to_string()))
}

impl WatchSpec {
    pub fn timeout(&self) -> &GoDuration {
        match self {
            Self::Rollout(spec) => &spec.timeout,
            Self::Release(spec) => &spec.timeout,
        }
    }

    pub fn ttl_seconds(&self) -> Option<i32> {
        match self {
            Self::Rollout(spec) => spec.ttl_seconds_after_finished,
            Self::Release(spec) => spec.ttl_seconds_after_finished,
        }
    }
}

impl WatchKind {
    /// The watches of this kind in a namespace, or in all if it is empty.
    pub fn collection(self, namespace: &str) -> Collection {
        let resource = match self {
            Self::RolloutWatch => RolloutWatch::plural(&()),
            Self::ReleaseWatch => ReleaseWatch::plural(&()),
        };
        Collection {
            api_version: RolloutWatch::api_version(&()).into(),
            resource: resource.into(),
            namespace: namespace.into(),
            ..Collection::default()
        }
    }
}

impl fmt::Display for WatchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
