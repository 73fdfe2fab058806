//! Gives a rule the related objects from the caches, and notes what it asks for.

use std::{cell::RefCell, collections::HashSet};

use super::{
    pod_samples::{PodSamples, SampleSource},
    sources::Sources,
};
use crate::{
    api::Selector,
    cache::{Informers, Store, TaskId, Topic},
    hash::Uid,
    rules::{
        FailingPods, KindName, MAX_UNSAMPLED_PODS, Object, PODS, Pod, Related, RelatedObjects, Subject, Tie, WARNINGS,
    },
};

pub struct CachedRelated<'a> {
    informers: &'a Informers,
    sources: &'a Sources,
    samples: Option<&'a RefCell<PodSamples>>,
    failing_pods: FailingPods,
    topics: RefCell<Vec<Topic>>,
    /// The warning Events of these pods reach a run through the topic of their owner.
    sampled_pods: RefCell<HashSet<Uid>>,
}

impl<'a> CachedRelated<'a> {
    pub fn new(
        informers: &'a Informers,
        sources: &'a Sources,
        samples: Option<&'a RefCell<PodSamples>>,
        failing_pods: FailingPods,
    ) -> Self {
        Self {
            informers,
            sources,
            samples,
            failing_pods,
            topics: RefCell::default(),
            sampled_pods: RefCell::default(),
        }
    }

    /// Returns all that was asked for, sorted.
    pub fn into_topics(self) -> Vec<Topic> {
        let mut topics = self.topics.into_inner();
        topics.sort_unstable();
        topics.dedup();
        topics
    }

    /// Returns the kind's stream, with its generation.
    fn stream(&self, kind: &Related) -> Option<(TaskId, u64)> {
        let mut related = self.sources.related.iter();
        let (_, id) = related.find(|(known, _)| (known.group, known.resource) == (kind.group, kind.resource))?;
        Some((*id, self.informers.stream(*id)?.generation))
    }

    fn store(&self, kind: &Related, topic: impl FnOnce(TaskId) -> Option<Topic>) -> Option<&Store> {
        let (id, _) = self.stream(kind)?;
        self.topics.borrow_mut().extend(topic(id));
        Some(&self.informers.stream(id)?.store)
    }
}

impl RelatedObjects for CachedRelated<'_> {
    fn owned(&self, kind: &Related, owner: &Object) -> Option<Vec<&Object>> {
        let is_sampled = self.sampled_pods.borrow().contains(&owner.uid);
        let store = self.store(kind, |id| (!is_sampled).then(|| Topic::owner(id, owner.uid)))?;
        Some(store.dependents(&owner.namespace, Tie::Controller, owner.uid).collect())
    }

    fn dependents(&self, kind: KindName<'_>, tie: Tie, owner: &Object) -> Option<Vec<&Object>> {
        let owned = self.sources.owned.iter().find(|owned| owned.name() == kind)?;
        self.topics.borrow_mut().push(Topic::owner(owned.id, owner.uid));
        let store = &self.informers.stream(owned.id)?.store;
        Some(store.dependents(&owner.namespace, tie, owner.uid).collect())
    }

    fn pods(&self, subject: &Subject<'_>, tie: Tie, owner: Uid) -> Option<Vec<Pod<'_>>> {
        let store = self.store(&PODS, |id| Some(Topic::owner(id, owner)))?;
        let is_wide = store.claimants(tie, owner).len() > MAX_UNSAMPLED_PODS;
        let (Some(samples), true) = (self.samples, is_wide && !subject.wants_pods) else {
            let all = store.dependents(&subject.object.namespace, tie, owner);
            return Some(all.filter_map(Pod::new).collect());
        };
        let source = SampleSource {
            pods: self.stream(&PODS)?,
            warnings: self.stream(&WARNINGS),
            tie,
            owner,
        };
        // The sample hears of each pod's Events by itself, so what it reads is not noted.
        let unnoted = Self::new(self.informers, self.sources, None, self.failing_pods);
        let subject = Subject {
            related: &unnoted,
            ..*subject
        };
        let pods = samples.borrow_mut().sample(source, store, &subject, self.failing_pods);
        self.sampled_pods
            .borrow_mut()
            .extend(pods.iter().map(|pod| pod.object.uid));
        Some(pods)
    }

    fn named(&self, kind: &Related, namespace: &str, name: &str) -> Option<Option<&Object>> {
        let store = self.store(kind, |id| Some(Topic::name(id, namespace, name)))?;
        Some(store.get(namespace, name))
    }

    fn selected(&self, kind: &Related, namespace: &str, selector: &Selector) -> Option<Vec<&Object>> {
        let store = self.store(kind, |id| Some(Topic::namespace(id, namespace)))?;
        let objects = store.in_namespace(namespace);
        Some(
            objects
                .filter(|object| selector.matches(|key| object.label(key)))
                .collect(),
        )
    }
}
