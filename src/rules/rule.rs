//! What a kind's rule declares.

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
    /// The paths that caches keep for this rule and for those that have the kind as related; `None` is all.
    pub reads: Option<&'static [&'static str]>,
    pub related: &'static [Related],
    /// Given the whole object.
    pub revision: fn(&Value) -> String,
    pub starts: Starts,
    /// What an armed watch waits for, such as "its pod template to change".
    pub awaits: &'static str,
    pub freshness: Freshness,
    /// The default of `stableFor`.
    pub stable_for: SignedDuration,
    /// Counts in status that read as 0 in CEL when omitted.
    pub counts: &'static [&'static str],
    pub assess: fn(&Subject<'_>) -> Assessment,
}

/// What makes a start, besides a new UID and the assessment's start_signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "it reads as a sentence: starts on revision")]
pub enum Starts {
    /// A new revision.
    OnRevision,
    /// Nothing else. The revision does not lead the rollout, so nothing is rolled back or superseded.
    OnSignalsOnly,
    /// A new revision or generation, leaving stable, or a moved transition time.
    OnAnyChange,
}

/// How status is known to reflect the latest spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// Its controller always writes `observedGeneration`; without one, it has not looked yet.
    Observed,
    /// By `observedGeneration` if there is one, else by other evidence.
    Evidence,
    /// The rule itself compares what is with what is wanted, or the spec wants nothing.
    Inherent,
}

impl Rule {
    /// The defaults, which are the rule for a kind that has none of its own.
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

    /// The rule for kinds that have no status.
    pub const STATUSLESS: Self = Self {
        reads: Some(&[]),
        freshness: Freshness::Inherent,
        assess: |_| Assessment::new(true, "it exists, and its kind has no status"),
        ..Self::ANY
    };

    /// Whether this is [`Self::ANY`], the rule for kinds that have no built-in code.
    pub fn is_generic(&self) -> bool {
        self.kind.is_empty() && self.reads.is_none()
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind.eq_ignore_ascii_case(kind)
    }
}
