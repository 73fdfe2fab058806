//! Where the objects of one reference are, and the objects that its rule reads besides.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{
    cache::{Informers, ServedResource, TaskId},
    rules::{KindName, KindRules, Related, RuleSet},
    run::{Credentials, Omission, Unavailable, Warnings},
};

pub struct Sources {
    pub served: ServedResource,
    pub namespace: String,
    pub stream: TaskId,
    /// This is set if an expression reads the objects of a shared stream.
    pub pin: Option<TaskId>,
    pub kind: KindRules,
    pub rules: RuleSet,
    /// This changes with the cluster's rules, for a kind that they can apply to.
    pub rules_version: u64,
    /// The related kinds that can be read.
    pub related: Vec<(&'static Related, TaskId)>,
    /// The kinds that a custom resource may own, and that can be read.
    pub owned: Vec<OwnedStream>,
    /// Why a related kind that is needed cannot be read.
    pub unavailable: Option<Unavailable>,
    /// The resources that may not be read, and that the rule can do without.
    pub forbidden: Vec<String>,
    pub omissions: Vec<Omission>,
    pub warnings: Warnings,
}

pub struct OwnedStream {
    group: String,
    kind: String,
    pub id: TaskId,
}

/// The same for two sets of sources if judging from them gives the same result, events aside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourcesVersion {
    /// This is a hash of all but the warning Events.
    main: u64,
    /// This is the stream of warning Events, with its generation. Few members read those.
    warnings: Option<(TaskId, u64)>,
}

impl SourcesVersion {
    pub fn is_same_but_for_warnings(self, other: Self) -> bool {
        self.main == other.main
    }
}

impl Sources {
    pub fn version(&self, informers: &Informers) -> SourcesVersion {
        let mut hasher = DefaultHasher::new();
        let generation = |id| informers.stream(id).map(|stream| stream.generation);
        let warnings = self.related.iter().find(|(kind, _)| kind.on_demand);
        let related = self
            .related
            .iter()
            .filter(|(kind, _)| !kind.on_demand)
            .map(|(_, id)| *id);
        let owned = self.owned.iter().map(|owned| owned.id);
        for id in related.chain(owned).chain([self.stream]) {
            (id, generation(id)).hash(&mut hasher);
        }
        self.rules_version.hash(&mut hasher);
        SourcesVersion {
            main: hasher.finish(),
            warnings: warnings.and_then(|(_, id)| Some((*id, generation(*id)?))),
        }
    }

    /// Returns all that the members are judged without.
    pub fn all_omissions(&self, credentials: Credentials) -> Vec<Omission> {
        let mut omissions = self.omissions.clone();
        if !self.forbidden.is_empty() {
            omissions.push(match credentials {
                Credentials::User => Omission::Forbidden(self.forbidden.clone()),
                Credentials::Controller { .. } => Omission::NotGranted(self.forbidden.clone()),
            });
        }
        omissions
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
