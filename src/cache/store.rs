//! The cache of one stream, by name and by owner.

use std::{
    collections::{BTreeMap, HashMap, HashSet, hash_map::Entry},
    sync::Arc,
};

use smallvec::SmallVec;

use super::protocol::ObjectFilter;
use crate::{
    hash::Uid,
    rules::{Object, Tie},
};

/// Many owners have one or two dependents, which then need no allocation.
type Siblings = SmallVec<[Arc<Object>; 2]>;

#[derive(Default)]
pub struct Store {
    by_name: HashMap<Arc<str>, BTreeMap<Arc<str>, Arc<Object>>>,
    /// There is one index for each [`Tie`]. Each list is sorted by namespace and name.
    by_owner: [HashMap<Uid, Siblings>; Tie::COUNT],
    /// This counts the objects that share each list of label keys.
    label_keys: HashMap<Arc<str>, usize>,
}

impl Store {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Object> {
        self.by_name.get(namespace)?.get(name).map(Arc::as_ref)
    }

    /// Returns the namespaces that have an object, in no order.
    pub fn namespaces(&self) -> impl Iterator<Item = &Arc<str>> {
        self.by_name.keys()
    }

    /// The result is sorted by name.
    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = &Object> {
        self.by_name
            .get(namespace)
            .into_iter()
            .flat_map(BTreeMap::values)
            .map(Arc::as_ref)
    }

    pub fn matching<'a>(&'a self, filter: &'a ObjectFilter) -> impl Iterator<Item = &'a Object> {
        let named = filter.name.as_ref().and_then(|name| self.get(&filter.namespace, name));
        let all = filter.name.is_none().then(|| self.in_namespace(&filter.namespace));
        named
            .into_iter()
            .chain(all.into_iter().flatten().filter(|object| filter.matches(object)))
    }

    /// Returns the objects that have this tie to `owner`, sorted by name. An owner in another namespace is none,
    /// whatever an object claims.
    pub fn dependents(&self, namespace: &str, tie: Tie, owner: Uid) -> impl Iterator<Item = &Object> {
        let claimed = self.claimants(tie, owner).iter().map(Arc::as_ref);
        claimed.filter(move |object| *object.namespace == *namespace)
    }

    /// Returns the objects of all namespaces that claim this tie to `owner`.
    pub fn claimants(&self, tie: Tie, owner: Uid) -> &[Arc<Object>] {
        self.by_owner[tie as usize].get(&owner).map_or(&[], Siblings::as_slice)
    }

    /// Returns the object that was replaced.
    pub fn insert(&mut self, mut object: Object) -> Option<Arc<Object>> {
        let replaced = self.remove(&object.namespace, &object.name);
        if let Some((shared, _)) = self.by_name.get_key_value(&object.namespace) {
            object.namespace = shared.clone();
        }
        let label_keys = self.label_keys.entry(object.labels.keys.clone());
        object.labels.keys = label_keys.key().clone();
        *label_keys.or_default() += 1;

        let object = Arc::new(object);
        for (tie, owner) in object.ties() {
            let siblings = self.by_owner[tie as usize].entry(owner).or_default();
            siblings.insert(place_among(siblings, &object), object.clone());
        }
        self.by_name
            .entry(object.namespace.clone())
            .or_default()
            .insert(object.name.clone(), object);
        replaced
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<Object>> {
        let names = self.by_name.get_mut(namespace)?;
        let object = names.remove(name)?;
        if names.is_empty() {
            self.by_name.remove(namespace);
        }
        if let Entry::Occupied(mut sharers) = self.label_keys.entry(object.labels.keys.clone()) {
            *sharers.get_mut() -= 1;
            if *sharers.get() == 0 {
                sharers.remove();
            }
        }
        for (tie, owner) in object.ties() {
            let by_owner = &mut self.by_owner[tie as usize];
            let Some(siblings) = by_owner.get_mut(&owner) else {
                continue;
            };
            let place = place_among(siblings, &object);
            if place < siblings.len() {
                siblings.remove(place);
            }
            if siblings.is_empty() {
                by_owner.remove(&owner);
            }
        }
        Some(object)
    }

    /// Returns whether any object had to go.
    pub fn keep_only(&mut self, uids: &HashSet<Uid>) -> bool {
        let all = self.by_name.values().flat_map(BTreeMap::values);
        let gone: Vec<_> = all.filter(|object| !uids.contains(&object.uid)).cloned().collect();
        for object in &gone {
            self.remove(&object.namespace, &object.name);
        }
        !gone.is_empty()
    }

    /// Sets or drops an object's whole JSON, which no rule reads.
    pub fn set_whole(&mut self, namespace: &str, name: &str, whole: Option<Box<str>>) {
        // The indexes held the only other references.
        if let Some(object) = self.remove(namespace, name).and_then(Arc::into_inner) {
            self.insert(object.with_whole(whole));
        }
    }
}

fn place_among(siblings: &[Arc<Object>], object: &Object) -> usize {
    siblings.partition_point(|sibling| (&sibling.namespace, &sibling.name) < (&object.namespace, &object.name))
}
