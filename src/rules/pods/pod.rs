//! This is a pod as the rule of its owner sees it.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::facts::PodFacts;
use crate::rules::{family::TEMPLATE_HASH_LABEL, finding::Finding, object::Object};

/// A pod must be up for this long before it is trusted not to crash.
pub const MINIMUM_UPTIME: SignedDuration = SignedDuration::from_secs(10);

pub const REVISION_LABEL: &str = "controller-revision-hash";
pub const TEMPLATE_GENERATION_LABEL: &str = "pod-template-generation";
/// A rule may tell an owner's pods apart by no other labels than these, or a sample would not stand for all.
pub const REVISION_LABELS: [&str; 3] = [REVISION_LABEL, TEMPLATE_GENERATION_LABEL, TEMPLATE_HASH_LABEL];

#[derive(Clone, Copy)]
pub struct Pod<'a> {
    pub object: &'a Object,
    pub facts: &'a PodFacts,
    /// This is true if the pod is of its owner's current revision.
    pub updated: bool,
    pub ordinal: Option<i64>,
    pub peers: Peers,
}

/// A pod in a sample stands for these others too. They are like it in all that rules test for.
#[derive(Clone, Copy, Default)]
pub struct Peers {
    pub count: i64,
    pub restarts: i64,
}

/// Counts the pods that pass the test, with their peers.
pub fn count(pods: &[Pod<'_>], test: impl Fn(&Pod<'_>) -> bool) -> i64 {
    pods.iter().filter(|pod| test(pod)).map(|pod| 1 + pod.peers.count).sum()
}

impl<'a> Pod<'a> {
    /// The pod counts as updated until its owner's rule says otherwise.
    pub fn new(object: &'a Object) -> Option<Self> {
        Some(Self {
            object,
            facts: object.pod.as_deref()?,
            updated: true,
            ordinal: None,
            peers: Peers::default(),
        })
    }

    pub fn updated_if(self, updated: bool) -> Self {
        Self { updated, ..self }
    }

    pub fn is_live(&self) -> bool {
        self.object.deletion.is_none() && !self.facts.has_ended()
    }

    /// Returns whether the pod is being deleted, and is still within its grace period.
    pub fn is_terminating(&self, now: Timestamp) -> bool {
        !self.facts.has_ended() && self.object.deletion_deadline() > Some(now)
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
