//! A rule declares what to cache for a kind, when its rollout starts, and how to assess it.

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use super::{
    assessment::Assessment,
    conventions, revision,
    subject::{Related, Subject},
};

pub struct Rule {
    pub group: &'static str,
    pub kind: &'static str,
    /// Caches keep these paths, for this rule and for the rules that list the kind as related. `None` keeps all.
    pub reads: Option<&'static [&'static str]>,
    pub related: &'static [Related],
    /// This function is given the whole object, before it is trimmed to `reads`.
    pub revision: fn(&Value) -> String,
    pub starts: Starts,
    /// This text says what an armed watch waits for, such as "its pod template to change".
    pub awaits: &'static str,
    pub freshness: Freshness,
    /// This is the default of `stableFor`.
    pub stable_for: SignedDuration,
    /// These counts in the status read as 0 in CEL when they are omitted.
    pub counts: &'static [&'static str],
    pub assess: fn(&Subject<'_>) -> Assessment,
}

/// A new UID or a changed start signal always starts a rollout. This enum says what else does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "it reads as a sentence: starts on revision")]
pub enum Starts {
    /// A new revision starts a rollout.
    OnRevision,
    /// Nothing else starts a rollout. The revision does not drive it, so it is never rolled back or superseded.
    OnSignalsOnly,
    /// A rollout starts on a new revision or generation, on turning unstable, or when a transition time moves.
    OnAnyChange,
}

/// Freshness is the way to know that a status reflects the latest spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// The controller always writes `observedGeneration`, so an object without one has not been reconciled yet.
    Observed,
    /// The object's `observedGeneration` decides if there is one. Otherwise other evidence is needed.
    Evidence,
    /// The rule itself compares the actual state with the desired one.
    Inherent,
    /// The status never answers an edit, so the edit is complete once it is stored.
    Stored,
}

impl Rule {
    /// These defaults are also the rule for a kind that has none of its own.
    pub const ANY: Self = Self {
        group: "",
        kind: "",
        reads: None,
        related: &[],
        revision: revision::of_template_or_spec,
        starts: Starts::OnAnyChange,
        awaits: "it to change",
        freshness: Freshness::Evidence,
        stable_for: SignedDuration::ZERO,
        counts: &[],
        assess: conventions::assess,
    };

    /// This rule is for kinds that report no readiness.
    pub const STATUSLESS: Self = Self {
        reads: Some(&[]),
        freshness: Freshness::Stored,
        assess: |_| Assessment::new(true, "it exists, and its kind reports no readiness"),
        ..Self::ANY
    };

    /// Returns whether this is [`Self::ANY`], the rule for kinds that have no built-in code.
    pub fn is_generic(&self) -> bool {
        self.kind.is_empty() && self.reads.is_none()
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind.eq_ignore_ascii_case(kind)
    }
}
