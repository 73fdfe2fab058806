//! The cache of one stream, by name and by owner.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use crate::{hash::Uid, rules::Object};

#[derive(Default)]
pub struct Store {
    by_name: HashMap<Box<str>, BTreeMap<Arc<str>, Arc<Object>>>,
    by_owner: HashMap<Uid, Vec<Arc<Object>>>,
}

impl Store {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Object> {
        self.by_name.get(namespace)?.get(name).map(Arc::as_ref)
    }

    /// The result is sorted by name.
    pub fn in_namespace(&self, namespace: &str) -> impl Iterator<Item = &Object> {
        self.by_name
            .get(namespace)
            .into_iter()
            .flat_map(BTreeMap::values)
            .map(Arc::as_ref)
    }

    /// Returns the objects that name `owner` in any of their `ownerReferences`, sorted by name. An owner in another
    /// namespace is none, whatever an object claims.
    pub fn dependents(&self, owner: &Object) -> Vec<&Object> {
        let claimed = self.by_owner.get(&owner.uid).into_iter().flatten().map(Arc::as_ref);
        let mut owned: Vec<&Object> = claimed.filter(|object| object.namespace == owner.namespace).collect();
        owned.sort_by_key(|object| &object.name);
        owned
    }

    /// Returns the dependents whose controller is `owner`.
    pub fn owned_by(&self, owner: &Object) -> Vec<&Object> {
        let mut owned = self.dependents(owner);
        owned.retain(|object| object.owner == Some(owner.uid));
        owned
    }

    /// Returns the object that was replaced.
    pub fn insert(&mut self, object: Object) -> Option<Arc<Object>> {
        let replaced = self.remove(&object.namespace, &object.name);
        let object = Arc::new(object);
        for owner in object.owners() {
            self.by_owner
                .entry(owner)
                .or_insert_with(|| Vec::with_capacity(1))
                .push(object.clone());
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
        for owner in object.owners() {
            let Some(siblings) = self.by_owner.get_mut(&owner) else {
                continue;
            };
            siblings.retain(|sibling| !Arc::ptr_eq(sibling, &object));
            if siblings.is_empty() {
                self.by_owner.remove(&owner);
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
}
