//! Where the objects of one reference are, and the objects that its rule reads besides.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{
    cache::{Informers, ServedResource, TaskId},
    rules::{KindName, KindRules, Related, RuleSet},
    run::{Omission, Unavailable, Warnings},
};

pub struct Sources {
    pub served: ServedResource,
    pub namespace: String,
    pub stream: TaskId,
    pub kind: KindRules,
    pub rules: RuleSet,
    /// This changes with the cluster's rules, for a kind that they can apply to.
    pub rules_version: Option<RulesVersion>,
    /// The related kinds that can be read.
    pub related: Vec<(&'static Related, TaskId)>,
    /// The kinds that a custom resource may own, and that can be read.
    pub owned: Vec<OwnedStream>,
    /// Why a related kind that is needed cannot be read.
    pub unavailable: Option<Unavailable>,
    pub omission: Option<Omission>,
    pub warnings: Warnings,
}

pub struct OwnedStream {
    group: String,
    kind: String,
    pub id: TaskId,
}

/// This has the stream of the cluster's rules, its generation, and the resourceVersion of its last change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RulesVersion(pub TaskId, pub u64, pub u64);

/// The same for two sets of sources if judging from them gives the same result, events aside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourcesVersion(u64);

impl Sources {
    pub fn version(&self, informers: &Informers) -> SourcesVersion {
        let mut hasher = DefaultHasher::new();
        let related = self.related.iter().map(|(_, id)| *id);
        let owned = self.owned.iter().map(|owned| owned.id);
        for id in related.chain(owned).chain([self.stream]) {
            (id, informers.stream(id).map(|stream| stream.generation)).hash(&mut hasher);
        }
        self.rules_version.hash(&mut hasher);
        SourcesVersion(hasher.finish())
    }

    /// Notes a resource that may not be read, and that the rule can do without.
    pub fn note_forbidden(&mut self, resource: &str) {
        match &mut self.omission {
            Some(Omission::Forbidden(resources)) if resources.iter().any(|known| known == resource) => {}
            Some(Omission::Forbidden(resources)) => resources.push(resource.into()),
            _ => self.omission = Some(Omission::Forbidden(vec![resource.into()])),
        }
    }
}

impl OwnedStream {
    pub fn new(name: KindName<'_>, id: TaskId) -> Self {
        Self {
            group: name.group.into(),
            kind: name.kind.into(),
            id,
        }
    }

    pub fn name(&self) -> KindName<'_> {
        KindName::new(&self.group, &self.kind)
    }
}
