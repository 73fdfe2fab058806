//! This is a pod as the rule of its owner sees it.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::facts::PodFacts;
use crate::rules::{finding::Finding, object::Object};

/// A pod must be up for this long before it is trusted not to crash.
pub const MINIMUM_UPTIME: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Pod<'a> {
    pub object: &'a Object,
    pub facts: &'a PodFacts,
    /// This is true if the pod is of its owner's current revision.
    pub updated: bool,
    pub ordinal: Option<i64>,
}

impl<'a> Pod<'a> {
    pub fn new(object: &'a Object, updated: bool) -> Option<Self> {
        Some(Self {
            object,
            facts: object.pod.as_deref()?,
            updated,
            ordinal: None,
        })
    }

    pub fn is_live(&self) -> bool {
        self.object.deletion.is_none() && !self.facts.has_ended()
    }

    /// Returns whether the pod is being deleted, and is still within its grace period.
    pub fn is_terminating(&self, now: Timestamp) -> bool {
        !self.facts.has_ended() && self.object.deletion > Some(now)
    }

    /// Returns whether the pod's being ready proves little, so that it must also reach the minimum uptime.
    pub fn needs_uptime(&self) -> bool {
        self.facts.lacks_probe || self.facts.restarts > 0
    }

    /// Returns when the pod reaches the minimum uptime. A second is added because Kubernetes rounds times down.
    pub fn trusted_at(&self) -> Option<Timestamp> {
        self.facts
            .up_since?
            .checked_add(MINIMUM_UPTIME + SignedDuration::from_secs(1))
            .ok()
    }

    pub fn finding(&self, reason: &str, message: &str) -> Finding {
        Finding::about("Pod", self.object, reason, message).on(&self.facts.node)
    }

    pub fn for_cel(&self) -> Value {
        json!({
            "name": self.object.name,
            "ordinal": self.ordinal.unwrap_or(-1),
            "node": self.facts.node,
            "phase": self.facts.phase,
            "ready": self.facts.ready,
            "updated": self.updated,
            "terminating": self.object.deletion.is_some(),
            "restarts": self.facts.restarts,
        })
    }
}
