//! What a kind's rule declares, and what it is given to work with.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Assessment, Finding, Object, catalog, condition::Condition, conventions, revision};
use crate::{api::Selector, json::Json};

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

/// What makes a start, besides a new UID and the assessment's cues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "it reads as a sentence: starts on revision")]
pub enum Starts {
    /// A new revision.
    OnRevision,
    /// Nothing else. The revision does not lead the rollout, so nothing is rolled back or superseded.
    OnCuesOnly,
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
        assess: |subject| catalog::assess(subject).unwrap_or_else(|| conventions::assess(subject)),
    };

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind.eq_ignore_ascii_case(kind)
    }
}

/// A kind that a rule reads besides the object that it judges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Related {
    pub group: &'static str,
    /// `None` is the judged object's own.
    pub version: Option<&'static str>,
    pub kind: &'static str,
    pub resource: &'static str,
    pub namespaced: bool,
    pub field_selector: &'static str,
    /// Whether the rule can judge without them, less surely.
    pub optional: bool,
    /// Whether they carry the labels of the judged object's `spec.selector`.
    pub selected: bool,
    /// Whether the rule checks them against the judged object's status, so that a cache which lags can delay a
    /// verdict but not change it.
    pub cross_checked: bool,
    /// Whether a quiet stream of them expires every few minutes. Listing them again then counts as no loss of sight,
    /// or a long `stableFor` could never end.
    pub expires: bool,
}

impl Related {
    pub const fn new(group: &'static str, kind: &'static str, resource: &'static str) -> Self {
        Self {
            group,
            version: Some("v1"),
            kind,
            resource,
            namespaced: true,
            field_selector: "",
            optional: false,
            selected: false,
            cross_checked: false,
            expires: false,
        }
    }
}

/// The related objects. Each answer is `None` if that kind cannot be seen, and is sorted by name.
pub trait World {
    fn owned(&self, kind: &Related, owner: &Object) -> Option<Vec<&Object>>;
    fn named(&self, kind: &Related, namespace: &str, name: &str) -> Option<Option<&Object>>;
    /// Costly: any event in the namespace then brings another look.
    fn selected(&self, kind: &Related, namespace: &str, selector: &Selector) -> Option<Vec<&Object>>;
}

/// The world of an object read from a file.
pub struct Alone;

impl World for Alone {
    fn owned(&self, _: &Related, _: &Object) -> Option<Vec<&Object>> {
        None
    }

    fn named(&self, _: &Related, _: &str, _: &str) -> Option<Option<&Object>> {
        None
    }

    fn selected(&self, _: &Related, _: &str, _: &Selector) -> Option<Vec<&Object>> {
        None
    }
}

/// The object being judged.
pub struct Subject<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub object: &'a Object,
    pub json: &'a Value,
    pub world: &'a dyn World,
    pub now: Timestamp,
    /// Whether an expression reads `pods`.
    pub wants_pods: bool,
}

impl<'a> Subject<'a> {
    pub fn owned(&self, kind: &Related) -> Option<Vec<&'a Object>> {
        self.world.owned(kind, self.object)
    }

    pub fn is_observed(&self) -> bool {
        self.json.int("status.observedGeneration") >= self.object.generation
    }

    pub fn finding(&self, reason: &str, message: &str) -> Finding {
        Finding::about(self.kind, self.object, reason, message)
    }

    /// A finding in the words of one of its conditions.
    pub fn finding_from(&self, condition: Condition<'_>) -> Finding {
        let message = [condition.reason(), condition.message()].into_iter().filter(|part| !part.is_empty());
        self.finding(&condition.state(), &message.collect::<Vec<_>>().join(": "))
    }

    /// Whether the condition says that it is about an earlier spec.
    pub fn is_stale(&self, condition: Condition<'_>) -> bool {
        condition.0.int("observedGeneration").is_some_and(|observed| Some(observed) < self.object.generation)
    }

    /// Tells trouble in its own status apart. Trouble under a new revision is new trouble, but only where status
    /// shows which spec it speaks of.
    pub fn trouble_identity(&self, what: &str) -> String {
        let tracked = self.json.int("status.observedGeneration").is_some()
            || Condition::all(self.json).any(|condition| condition.0.int("observedGeneration").is_some());
        format!("{} {what} {}", self.object.uid, if tracked { revision::substance(&self.object.revision) } else { "" })
    }
}
