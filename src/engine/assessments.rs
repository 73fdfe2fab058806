//! Judges objects from the caches, and shares each result among the runs that one input wakes.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::resolve::Sources;
use crate::{
    api::Selector,
    cache::{Informers, Store, TaskId, Topic},
    hash::Uid,
    rules::{
        self, Budget, Criteria, ExpressionError, Finding, FreeText, Judge, Kind, Member, Object, Related,
        RelatedObjects,
    },
    run::Members,
};

/// The same for two sets of sources if judging from them gives the same result, events aside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourcesVersion(u64);

impl SourcesVersion {
    pub fn of(sources: &Sources, informers: &Informers) -> Self {
        let mut hasher = DefaultHasher::new();
        for id in sources.related.iter().map(|(_, id)| *id).chain([sources.stream]) {
            (id, informers.stream(id).map(|stream| stream.generation)).hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

#[derive(Clone)]
pub struct JudgedMember {
    criteria: Arc<Criteria>,
    pub member: Arc<Member>,
    /// The related objects that the rule asked for.
    pub topics: Vec<Topic>,
}

/// The results so far. They hold only while neither the caches nor the time change.
#[derive(Default)]
pub struct SharedAssessments {
    results: HashMap<(SourcesVersion, Uid), Vec<JudgedMember>>,
    #[cfg(test)]
    pub objects_judged: usize,
}

impl SharedAssessments {
    pub fn clear(&mut self) {
        // A new map frees the memory that a relist may have made this one take.
        self.results = HashMap::new();
    }
}

/// All that judging the members of one reference takes.
pub struct Assessor<'a> {
    pub informers: &'a Informers,
    pub sources: &'a Sources,
    pub version: SourcesVersion,
    pub kind: Kind<'a>,
    pub criteria: &'a Arc<Criteria>,
    pub now: Timestamp,
    pub free_text: FreeText,
}

impl Assessor<'_> {
    pub fn judge(
        &self,
        object: &Object,
        budget: &Budget,
        shared: &mut SharedAssessments,
    ) -> Result<JudgedMember, ExpressionError> {
        let known = shared
            .results
            .entry((self.version, object.uid))
            .or_insert_with(|| Vec::with_capacity(1));
        if let Some(judged) = known.iter().find(|judged| judged.criteria == *self.criteria) {
            return Ok(judged.clone());
        }
        let related = self.related();
        let judge = Judge {
            kind: &self.kind,
            criteria: self.criteria,
            related: &related,
            now: self.now,
            free_text: self.free_text,
        };
        let judged = JudgedMember {
            criteria: self.criteria.clone(),
            member: Arc::new(judge.member(object, budget)?),
            topics: related.topics.take(),
        };
        known.push(judged.clone());
        #[cfg(test)]
        {
            shared.objects_judged += 1;
        }
        Ok(judged)
    }

    /// The findings of `nodeSelector`, which belong to no member, and the topics that they rest on.
    pub fn stray_nodes(&self, selector: &Selector, members: &Members) -> (Vec<Finding>, Vec<Topic>) {
        let owned: HashSet<&str> = members
            .values()
            .flat_map(|member| &member.assessment.nodes)
            .map(String::as_str)
            .collect();
        let related = self.related();
        (rules::stray_nodes(selector, &owned, &related), related.topics.take())
    }

    fn related(&self) -> CachedRelated<'_> {
        CachedRelated {
            informers: self.informers,
            streams: &self.sources.related,
            topics: RefCell::default(),
        }
    }
}

/// Gives a rule the related objects, and notes what it asks for.
struct CachedRelated<'a> {
    informers: &'a Informers,
    streams: &'a [(&'static Related, TaskId)],
    topics: RefCell<Vec<Topic>>,
}

impl CachedRelated<'_> {
    fn store(&self, kind: &Related, topic: impl FnOnce(TaskId) -> Topic) -> Option<&Store> {
        let (_, id) = self
            .streams
            .iter()
            .find(|(known, _)| (known.group, known.resource) == (kind.group, kind.resource))?;
        self.topics.borrow_mut().push(topic(*id));
        Some(&self.informers.stream(*id)?.store)
    }
}

impl RelatedObjects for CachedRelated<'_> {
    fn owned(&self, kind: &Related, owner: &Object) -> Option<Vec<&Object>> {
        Some(self.store(kind, |id| Topic::owner(id, owner.uid))?.owned_by(owner))
    }

    fn named(&self, kind: &Related, namespace: &str, name: &str) -> Option<Option<&Object>> {
        Some(
            self.store(kind, |id| Topic::name(id, namespace, name))?
                .get(namespace, name),
        )
    }

    fn selected(&self, kind: &Related, namespace: &str, selector: &Selector) -> Option<Vec<&Object>> {
        let objects = self
            .store(kind, |id| Topic::namespace(id, namespace))?
            .in_namespace(namespace);
        Some(
            objects
                .filter(|object| selector.matches(|key| object.label(key)))
                .collect(),
        )
    }
}
