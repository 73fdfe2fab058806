//! Caches keep an object in this form: its identity, its revision, and only the JSON that will be read.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{marks::Marks, pods::PodFacts};
use crate::{api::Selector, hash::Uid, json::Json};

#[derive(Debug, Default)]
pub struct Object {
    pub namespace: Box<str>,
    pub name: Arc<str>,
    pub uid: Uid,
    /// The resourceVersion is 0 here if it is not a number.
    pub version: u64,
    pub generation: Option<i64>,
    /// The owner is the object's controller or, for an Event, the object that the Event is about.
    pub owner: Option<Uid>,
    /// These are the rest of its `ownerReferences`.
    pub other_owners: Box<[Uid]>,
    /// A pod of a Deployment has this, which `family.rs` explains.
    pub family: Option<Uid>,
    pub created: Option<Timestamp>,
    /// For a pod, the deletionTimestamp is the end of its grace period.
    pub deletion: Option<Timestamp>,
    pub grace_seconds: u32,
    /// The finalizers are listed for a reader, and only while the object is being deleted.
    pub finalizers: Box<str>,
    pub revision: Box<str>,
    /// Spaces separate the images of the pod template.
    pub images: Box<str>,
    /// This is true if a container of the pod template has no readiness probe.
    pub lacks_probe: bool,
    /// This compares the time of the last status write with that of the last spec write, if `managedFields` shows both.
    pub status_age: Option<std::cmp::Ordering>,
    pub spec_written_at: Option<Timestamp>,
    /// This is true if the kind has no status subresource, so that every status write raises the generation.
    pub generation_is_noisy: bool,
    /// This is true if a Deployment's revision annotation was not written by its controller.
    pub revision_number_is_foreign: bool,
    pub pod: Option<Box<PodFacts>>,
    /// Most objects have no marks.
    pub(super) marks: Option<Box<Marks>>,
    /// This is true if only the metadata could be decoded.
    pub unreadable: bool,
    /// Keys and values alternate, and a NUL ends each of them.
    pub(super) labels: Box<str>,
    pub(super) body: Box<str>,
    /// A shared cache keeps this beside the body, but only while an expression reads the object.
    pub whole: Option<Box<str>>,
}

/// An object is tied to an owner in one of these ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    Controller,
    OtherOwner,
    Family,
}

impl Tie {
    pub const COUNT: usize = 3;
}

impl Object {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// Returns all that is kept of the object, or `None` if that nests too deeply to be decoded.
    pub fn whole_json(&self) -> Option<Value> {
        match &self.whole {
            Some(whole) => serde_json::from_str(whole).ok(),
            None => Some(self.json()),
        }
    }

    pub fn hash_of_labels(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.labels.hash(&mut hasher);
        hasher.finish()
    }

    pub fn with_whole(self, whole: Option<Box<str>>) -> Self {
        Self { whole, ..self }
    }

    pub fn marks(&self) -> Marks {
        self.marks.as_deref().copied().unwrap_or_default()
    }

    pub fn ties(&self) -> impl Iterator<Item = (Tie, Uid)> {
        let controller = self.owner.map(|owner| (Tie::Controller, owner));
        let others = self.other_owners.iter().map(|owner| (Tie::OtherOwner, *owner));
        let family = self.family.map(|family| (Tie::Family, family));
        controller.into_iter().chain(others).chain(family)
    }

    pub fn deletion_requested_at(&self) -> Option<Timestamp> {
        self.deletion?
            .checked_sub(SignedDuration::from_secs(self.grace_seconds.into()))
            .ok()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        let mut parts = self.labels.split_terminator('\0');
        std::iter::from_fn(|| parts.next().zip(parts.next()))
            .find(|(known, _)| *known == key)
            .map(|(_, value)| value)
    }
}

/// Returns the selector of a workload's or a Service's pods. The selector is empty if the object has none.
pub fn selector_of(object: &Object) -> Selector {
    let selector = object.json().at("spec.selector").clone();
    let plain_labels = serde_json::from_value(selector.clone()).map(|match_labels| Selector {
        match_labels,
        ..Selector::default()
    });
    plain_labels
        .or_else(|_| serde_json::from_value(selector))
        .unwrap_or_default()
}
