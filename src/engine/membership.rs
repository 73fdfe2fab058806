//! Which objects a reference matches.

use crate::{api::Reference, cache::Store, rules::Object};

/// The objects that a reference matches, sorted by name.
pub fn members<'a>(store: &'a Store, namespace: &'a str, reference: &'a Reference) -> impl Iterator<Item = &'a Object> {
    let named = reference.name.as_ref().and_then(|name| store.get(namespace, name));
    let selected = reference.selector.iter().flat_map(|_| store.in_namespace(namespace));
    named
        .into_iter()
        .chain(selected.filter(|object| is_member(object, reference)))
}

pub fn is_member(object: &Object, reference: &Reference) -> bool {
    match &reference.selector {
        Some(selector) => {
            selector.matches(|key| object.label(key))
                && !reference.exclude.iter().any(|name| **name == *object.name)
                && (reference.absent || !is_leftover(object))
        }
        None => reference.name.as_deref() == Some(&object.name),
    }
}

/// A pod that was evicted or rejected stays listed long after its controller has replaced it.
fn is_leftover(object: &Object) -> bool {
    let has_ended = object.pod.as_ref().is_some_and(|pod| pod.has_ended() && !pod.runs_once);
    has_ended && object.owner.is_some()
}
