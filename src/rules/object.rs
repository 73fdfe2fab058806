//! Caches keep an object in this form: its identity, its revision, and only the JSON that will be read.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{body::Body, labels::Labels, marks::Marks, pods::PodFacts, provenance::Managers};
use crate::{api::Selector, hash::Uid, json::Json};

#[derive(Debug, Default)]
pub struct Object {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    pub uid: Uid,
    /// The resourceVersion is 0 here if it is not a number.
    pub version: u64,
    pub generation: Option<i64>,
    /// The owner is the object's controller or, for an Event, the object that the Event is about.
    pub owner: Option<Uid>,
    /// A pod of a Deployment has this, which `family.rs` explains.
    pub family: Option<Uid>,
    pub created: Option<Timestamp>,
    pub deletion: Option<Box<Deletion>>,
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
    /// This is true if only the metadata could be decoded.
    pub unreadable: bool,
    pub labels: Labels,
    pub(super) body: Body,
    pub(super) extras: Option<Box<Extras>>,
}

/// Most objects have none of these, and then spend no memory on them.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Extras {
    /// These are the rest of its `ownerReferences`.
    pub other_owners: Box<[Uid]>,
    pub marks: Marks,
    pub managers: Managers,
    /// A shared cache keeps this beside the body, but only while an expression reads the object.
    pub whole: Option<Box<str>>,
}

impl Extras {
    pub fn boxed(self) -> Option<Box<Self>> {
        (self != Self::default()).then(|| Box::new(self))
    }
}

#[derive(Debug)]
pub struct Deletion {
    /// For a pod, the deletionTimestamp is the end of its grace period.
    pub deadline: Timestamp,
    pub grace_seconds: u32,
    /// The finalizers are listed for a reader.
    pub finalizers: Box<str>,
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
        self.body.json()
    }

    /// Returns all that is kept of the object, or `None` if that nests too deeply to be decoded.
    pub fn whole_json(&self) -> Option<Value> {
        match self.whole() {
            Some(whole) => serde_json::from_str(whole).ok(),
            None => Some(self.json()),
        }
    }

    pub fn whole(&self) -> Option<&str> {
        self.extras.as_ref()?.whole.as_deref()
    }

    pub fn with_whole(self, whole: Option<Box<str>>) -> Self {
        let earlier = self.extras.map(|extras| *extras).unwrap_or_default();
        Self {
            extras: Extras { whole, ..earlier }.boxed(),
            ..self
        }
    }

    pub fn marks(&self) -> Marks {
        self.extras.as_ref().map(|extras| extras.marks).unwrap_or_default()
    }

    pub(super) fn managers(&self) -> Managers {
        let extras = self.extras.as_ref();
        extras.map(|extras| extras.managers.clone()).unwrap_or_default()
    }

    pub fn ties(&self) -> impl Iterator<Item = (Tie, Uid)> {
        let controller = self.owner.map(|owner| (Tie::Controller, owner));
        let others = self.extras.iter().flat_map(|extras| &extras.other_owners);
        let others = others.map(|owner| (Tie::OtherOwner, *owner));
        let family = self.family.map(|family| (Tie::Family, family));
        controller.into_iter().chain(others).chain(family)
    }

    pub fn deletion_deadline(&self) -> Option<Timestamp> {
        self.deletion.as_ref().map(|deletion| deletion.deadline)
    }

    pub fn deletion_requested_at(&self) -> Option<Timestamp> {
        let deletion = self.deletion.as_ref()?;
        deletion
            .deadline
            .checked_sub(SignedDuration::from_secs(deletion.grace_seconds.into()))
            .ok()
    }

    /// This is empty unless the object is being deleted.
    pub fn finalizers(&self) -> &str {
        self.deletion.as_ref().map_or("", |deletion| &deletion.finalizers)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key)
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
