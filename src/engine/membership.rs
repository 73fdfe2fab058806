//! Which objects a reference matches.

use crate::{cache::Store, rules::Object, run::PlannedReference};

/// The objects that a reference matches, sorted by name.
pub fn members<'a>(
    store: &'a Store,
    namespace: &'a str,
    planned: &'a PlannedReference,
) -> impl Iterator<Item = &'a Object> {
    let reference = &planned.reference;
    let named = reference.name.as_ref().and_then(|name| store.get(namespace, name));
    let selected = reference.selector.iter().flat_map(|_| store.in_namespace(namespace));
    named
        .into_iter()
        .chain(selected.filter(|object| is_member(object, planned)))
}

pub fn is_member(object: &Object, planned: &PlannedReference) -> bool {
    let reference = &planned.reference;
    let Some(selector) = &reference.selector else {
        return reference.name.as_deref() == Some(&object.name);
    };
    let has_labels = selector.matches(|key| object.label(key));
    let is_chosen = match &planned.membership {
        Some(membership) => membership.admits(object, has_labels),
        None => has_labels,
    };
    is_chosen
        && !reference.exclude.iter().any(|name| **name == *object.name)
        && (reference.absent || !is_leftover(object))
}

/// A pod that was evicted or rejected stays listed long after its controller has replaced it.
fn is_leftover(object: &Object) -> bool {
    let has_ended = object.pod.as_ref().is_some_and(|pod| pod.has_ended() && !pod.runs_once);
    has_ended && object.owner.is_some()
}
