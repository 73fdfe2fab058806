//! What a rule is given to work with: the object that it judges, and a way to read related ones.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{assessment::Finding, condition::Condition, object::Object, revision};
use crate::{api::Selector, json::Json};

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

/// The related objects. PerItem answer is `None` if that kind cannot be seen, and is sorted by name.
pub trait RelatedObjects {
    fn owned(&self, kind: &Related, owner: &Object) -> Option<Vec<&Object>>;
    fn named(&self, kind: &Related, namespace: &str, name: &str) -> Option<Option<&Object>>;
    /// Costly: any event in the namespace then brings another look.
    fn selected(&self, kind: &Related, namespace: &str, selector: &Selector) -> Option<Vec<&Object>>;
}

/// An object that is read from a file has no related objects.
pub struct NoRelatedObjects;

impl RelatedObjects for NoRelatedObjects {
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
    pub kind: &'a str,
    pub object: &'a Object,
    pub json: &'a Value,
    pub related: &'a dyn RelatedObjects,
    pub now: Timestamp,
    /// Whether an expression reads `pods`.
    pub wants_pods: bool,
}

impl<'a> Subject<'a> {
    pub fn owned(&self, kind: &Related) -> Option<Vec<&'a Object>> {
        self.related.owned(kind, self.object)
    }

    pub fn is_observed(&self) -> bool {
        self.json.int("status.observedGeneration") >= self.object.generation
    }

    pub fn finding(&self, reason: &str, message: &str) -> Finding {
        Finding::about(self.kind, self.object, reason, message)
    }

    /// A finding in the words of one of its conditions.
    pub fn finding_from(&self, condition: Condition<'_>) -> Finding {
        self.finding(&condition.state(), &condition.explanation())
    }

    /// Whether the condition says that it is about an earlier spec.
    pub fn is_stale(&self, condition: Condition<'_>) -> bool {
        condition.0.int("observedGeneration").is_some_and(|observed| Some(observed) < self.object.generation)
    }

    /// Tells failure in its own status apart. Failure under a new revision is new failure, but only where status
    /// shows which spec it speaks of.
    pub fn failure_identity(&self, what: &str) -> String {
        let tracked = self.json.int("status.observedGeneration").is_some()
            || Condition::all(self.json).any(|condition| condition.0.int("observedGeneration").is_some());
        let template = if tracked { revision::template_part(&self.object.revision) } else { "" };
        format!("{} {what} {template}", self.object.uid)
    }
}
