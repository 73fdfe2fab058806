//! A rule is given the object that it judges, and a way to read related objects.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{
    condition::Condition,
    finding::Finding,
    kind_name::KindName,
    object::{Object, Tie},
    pods::Pod,
    revision,
    warnings::Warning,
};
use crate::{api::Selector, hash::Uid, json::Json};

/// A rule reads objects of this kind besides the object that it judges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Related {
    pub group: &'static str,
    /// `None` means the version of the judged object.
    pub version: Option<&'static str>,
    pub kind: &'static str,
    pub resource: &'static str,
    pub namespaced: bool,
    pub field_selector: &'static str,
    /// This is true if the rule can judge without these objects, though with less certainty.
    pub optional: bool,
    /// This is true if these objects carry the labels of the judged object's `spec.selector`.
    pub selected: bool,
    /// This is true if the rule checks these objects against the judged object's status. A cache that lags can then
    /// delay a verdict but not change it.
    pub cross_checked: bool,
    /// This is true if an idle watch on these objects expires every few minutes. The cache still counts as synced while
    /// it lists them again, or a long `stableFor` could never end.
    pub expires: bool,
    /// This is true if these objects are read only while an assessment asks for them.
    pub on_demand: bool,
    /// This is true if the admission policy checks no right to these objects. The controller then does without them if
    /// it may not read them, or is told not to.
    pub unchecked: bool,
    /// This is true if these objects only explain a wait, so that no verdict waits for them.
    pub only_explains: bool,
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
            on_demand: false,
            unchecked: false,
            only_explains: false,
        }
    }
}

pub const WARNINGS: Related = Related {
    optional: true,
    cross_checked: true,
    on_demand: true,
    field_selector: "type=Warning",
    // The apiserver keeps no watch cache for Events, so it sends no bookmarks.
    expires: true,
    ..Related::new("", "Event", "events")
};

/// A rule reads related objects through this trait. Each method returns `None` if that kind cannot be read, and lists
/// are sorted by name.
pub trait RelatedObjects {
    fn owned(&self, kind: &Related, owner: &Object) -> Option<Vec<&Object>>;
    /// This is for a kind that a custom resource may own.
    fn dependents(&self, kind: KindName<'_>, tie: Tie, owner: &Object) -> Option<Vec<&Object>>;
    /// This returns the pods in the subject's namespace that have this tie to `owner`. If there are many, it may return
    /// a sample, unless an expression reads them.
    fn pods(&self, subject: &Subject<'_>, tie: Tie, owner: Uid) -> Option<Vec<Pod<'_>>>;
    fn named(&self, kind: &Related, namespace: &str, name: &str) -> Option<Option<&Object>>;
    /// This method is costly, because any event in the namespace then triggers another reconcile.
    fn selected(&self, kind: &Related, namespace: &str, selector: &Selector) -> Option<Vec<&Object>>;
}

/// An object that is read from a file has no related objects.
pub struct NoRelatedObjects;

impl RelatedObjects for NoRelatedObjects {
    fn owned(&self, _: &Related, _: &Object) -> Option<Vec<&Object>> {
        None
    }

    fn dependents(&self, _: KindName<'_>, _: Tie, _: &Object) -> Option<Vec<&Object>> {
        None
    }

    fn pods(&self, _: &Subject<'_>, _: Tie, _: Uid) -> Option<Vec<Pod<'_>>> {
        None
    }

    fn named(&self, _: &Related, _: &str, _: &str) -> Option<Option<&Object>> {
        None
    }

    fn selected(&self, _: &Related, _: &str, _: &Selector) -> Option<Vec<&Object>> {
        None
    }
}

/// The subject is the object being judged.
pub struct Subject<'a> {
    pub kind: &'a str,
    pub object: &'a Object,
    pub json: &'a Value,
    pub related: &'a dyn RelatedObjects,
    pub now: Timestamp,
    /// This is true if an expression reads `pods`.
    pub wants_pods: bool,
    pub free_text: FreeText,
}

/// This says whether a finding may quote the messages of objects that the reader was not shown to have a right to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FreeText {
    /// The objects are read with the reader's own credentials.
    Shown,
    Withheld,
}

impl<'a> Subject<'a> {
    pub fn owned(&self, kind: &Related) -> Option<Vec<&'a Object>> {
        self.related.owned(kind, self.object)
    }

    /// Returns the pods that `owner` controls, or a sample of them.
    pub fn pods_of(&self, owner: &Object) -> Option<Vec<Pod<'a>>> {
        self.related.pods(self, Tie::Controller, owner.uid)
    }

    /// Returns the warnings about an object, oldest first. There are none while Events are not being read.
    pub fn warnings_about(&self, object: &Object) -> Vec<Warning> {
        let events = self.related.owned(&WARNINGS, object).unwrap_or_default();
        let mut warnings: Vec<_> = events.iter().map(|event| Warning::of(&event.json())).collect();
        warnings.sort_by_key(|warning| warning.last);
        warnings
    }

    pub fn is_observed(&self) -> bool {
        self.json.int("status.observedGeneration") >= self.object.generation
    }

    pub fn finding(&self, reason: &str, message: &str) -> Finding {
        Finding::about(self.kind, self.object, reason, message)
    }

    /// Returns as much as may be shown of a finding about an object that the admission policy does not check.
    pub fn disclose(&self, finding: Finding) -> Finding {
        match self.free_text {
            FreeText::Shown => finding,
            FreeText::Withheld => finding.without_free_text(),
        }
    }

    /// Returns a finding that quotes one of the object's conditions.
    pub fn finding_from(&self, condition: Condition<'_>) -> Finding {
        self.finding(&condition.state(), &condition.explanation())
    }

    /// Returns whether the condition's `observedGeneration` is of an earlier spec.
    pub fn is_stale(&self, condition: Condition<'_>) -> bool {
        condition
            .0
            .int("observedGeneration")
            .is_some_and(|observed| Some(observed) < self.object.generation)
    }

    /// Identifies a failure that the object reports in its own status. The same failure under a new revision counts as
    /// a new one, but only if the status shows which spec it describes.
    pub fn failure_identity(&self, what: &str) -> String {
        let tracked = self.json.int("status.observedGeneration").is_some()
            || Condition::all(self.json).any(|condition| condition.0.int("observedGeneration").is_some());
        let template = if tracked {
            revision::template_part(&self.object.revision)
        } else {
            ""
        };
        format!("{} {what} {template}", self.object.uid)
    }
}
