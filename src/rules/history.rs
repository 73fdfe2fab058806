//! This module reads the history of a workload's revisions.

use super::{
    assessment::Assessment,
    object::Object,
    rule::Rule,
    subject::{Related, Subject},
};
use crate::{
    hash,
    json::{Json, without},
};

pub const REVISIONS: Related = Related {
    optional: true,
    selected: true,
    ..Related::new("apps", "ControllerRevision", "controllerrevisions")
};

pub const CONTROLLER_REVISION: Rule = Rule {
    group: "apps",
    kind: "ControllerRevision",
    reads: Some(&["revision"]),
    revision: |json| hash::of_json(&without(json.at("data.spec.template"), &["$patch"])),
    ..Rule::STATUSLESS
};

/// An entry in an owner's history is a ReplicaSet or a ControllerRevision.
pub struct RevisionEntry<'a> {
    pub object: &'a Object,
    pub number: i64,
    pub has_pods: bool,
}

/// Records which revisions `current` replaces, and its number once that is the highest.
pub fn note(assessment: &mut Assessment, owner: &Object, current: Option<&Object>, history: &[RevisionEntry<'_>]) {
    let is_current = |revision: &&RevisionEntry<'_>| current.is_some_and(|current| current.uid == revision.object.uid);
    let number = history.iter().find(is_current).map(|revision| revision.number);
    let others = || history.iter().filter(|revision| !is_current(revision));
    assessment.counter = number.filter(|number| others().all(|other| other.number < *number));

    // The history's stream may be ahead of the owner's. Arriving at such a revision later is no rollback.
    let is_ahead = |revision: &RevisionEntry<'_>| {
        revision.object.version > owner.version && number.is_some_and(|number| revision.number > number)
    };
    let earlier = || others().filter(|revision| !is_ahead(revision));
    let previous = earlier().max_by_key(|revision| revision.number);
    assessment.previous = previous.map(|revision| revision.object.revision.to_string());
    assessment.replacing = earlier()
        .filter(|revision| revision.has_pods)
        .map(|revision| revision.object.revision.to_string())
        .collect();
}

/// Returns the ControllerRevision of the subject's template.
pub fn current_revision<'a>(subject: &Subject<'_>, revisions: &[&'a Object]) -> Option<&'a Object> {
    let same_template = revisions
        .iter()
        .copied()
        .filter(|revision| revision.revision == subject.object.revision);
    same_template.max_by_key(|revision| revision.json().int("revision"))
}

/// Calls [`note`] for a history of ControllerRevisions.
pub fn note_revisions(
    assessment: &mut Assessment,
    owner: &Object,
    current: Option<&Object>,
    revisions: &[&Object],
    has_pods: impl Fn(&Object) -> bool,
) {
    let history = revisions.iter().map(|object| RevisionEntry {
        object,
        number: object.json().count("revision"),
        has_pods: has_pods(object),
    });
    note(assessment, owner, current, &history.collect::<Vec<_>>());
}
