//! A cluster object as caches keep it: identity, a revision, and only the JSON that will be read.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::pod_facts::PodFacts;
use crate::{api::Selector, hash::Uid, json::Json};

#[derive(Debug, Default)]
pub struct Object {
    pub namespace: Box<str>,
    pub name: Arc<str>,
    pub uid: Uid,
    /// The resourceVersion; 0 if it is no number.
    pub version: u64,
    pub generation: Option<i64>,
    /// Its controller or, for an Event, the object that it is about.
    pub owner: Option<Uid>,
    pub created: Option<Timestamp>,
    /// For a pod, the end of its grace period.
    pub deletion: Option<Timestamp>,
    pub grace_seconds: u32,
    pub revision: Box<str>,
    /// The images of its pod template, between spaces.
    pub images: Box<str>,
    /// Whether a container of its pod template has no readiness probe.
    pub lacks_probe: bool,
    /// How the last write of status compares in time with the last of the spec, if `managedFields` shows both.
    pub status_age: Option<std::cmp::Ordering>,
    /// Whether its kind has no status subresource, so that every write of status raises its generation.
    pub generation_is_noisy: bool,
    pub pod: Option<Box<PodFacts>>,
    /// Whether only its metadata could be decoded.
    pub unreadable: bool,
    /// Keys and values by turns, each ended by NUL.
    pub(super) labels: Box<str>,
    pub(super) body: Box<str>,
}

impl Object {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn deletion_requested_at(&self) -> Option<Timestamp> {
        self.deletion?.checked_sub(SignedDuration::from_secs(self.grace_seconds.into())).ok()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        let mut parts = self.labels.split_terminator('\0');
        std::iter::from_fn(|| parts.next().zip(parts.next())).find(|(known, _)| *known == key).map(|(_, value)| value)
    }
}

/// The labels that a workload's or a Service's pods carry; empty if it does not say.
pub fn selector_of(object: &Object) -> Selector {
    let selector = object.json().at("spec.selector").clone();
    let plain_labels =
        serde_json::from_value(selector.clone()).map(|match_labels| Selector { match_labels, ..Selector::default() });
    plain_labels.or_else(|_| serde_json::from_value(selector)).unwrap_or_default()
}
