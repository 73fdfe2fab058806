//! Judges objects from the caches, and shares each result among the runs that one input wakes.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::sources::{Sources, SourcesVersion};
use crate::{
    api::Selector,
    cache::{Informers, Store, TaskId, Topic},
    hash::Uid,
    rules::{
        self, Budget, Criteria, ExpressionError, Finding, FreeText, Judge, KindName, Member, Object, Related,
        RelatedObjects,
    },
    run::Members,
};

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
            kind_name: &self.sources.served.kind,
            kind: &self.sources.kind,
            rules: &self.sources.rules,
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
            sources: self.sources,
            topics: RefCell::default(),
        }
    }
}

/// Gives a rule the related objects, and notes what it asks for.
struct CachedRelated<'a> {
    informers: &'a Informers,
    sources: &'a Sources,
    topics: RefCell<Vec<Topic>>,
}

impl CachedRelated<'_> {
    fn store(&self, kind: &Related, topic: impl FnOnce(TaskId) -> Topic) -> Option<&Store> {
        let (_, id) = self
            .sources
            .related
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

    fn dependents(&self, kind: KindName<'_>, owner: &Object) -> Option<Vec<&Object>> {
        let owned = self.sources.owned.iter().find(|owned| owned.name() == kind)?;
        self.topics.borrow_mut().push(Topic::owner(owned.id, owner.uid));
        Some(self.informers.stream(owned.id)?.store.dependents(owner))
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
