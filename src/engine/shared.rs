//! What all runs of an engine share.

use std::{cell::RefCell, sync::Arc};

use super::{
    assessments::SharedAssessments,
    cluster_rules::ClusterRuleCache,
    options::Options,
    pod_samples::PodSamples,
    subscriptions::{RunId, Subscriber, Subscriptions},
};
use crate::{
    cache::{Informers, TaskId, Topic},
    rules::WARNINGS,
};

pub struct Shared {
    pub options: Options,
    pub informers: Informers,
    pub subscriptions: Subscriptions,
    pub assessments: SharedAssessments,
    /// A rule brings a sample up to date by reading it.
    pub pod_samples: RefCell<PodSamples>,
    pub cluster_rules: ClusterRuleCache,
}

impl Shared {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            informers: Informers::default(),
            subscriptions: Subscriptions::default(),
            assessments: SharedAssessments::default(),
            pod_samples: RefCell::default(),
            cluster_rules: ClusterRuleCache::default(),
        }
    }

    /// Notes that an object of the stream has changed. Returns all who have read it, in order.
    pub fn readers_of(&mut self, stream: TaskId, name: &Arc<str>, mut topics: Vec<Topic>) -> Vec<(RunId, Subscriber)> {
        let samples = self.pod_samples.get_mut();
        samples.invalidate(name, &topics);
        let stream = self.informers.stream(stream);
        if stream.is_some_and(|stream| stream.key.collection.resource == WARNINGS.resource) {
            topics.extend(samples.invalidate_by_event(&topics));
        }
        let readers = topics.into_iter().flat_map(|topic| self.subscriptions.of(topic));
        let mut readers: Vec<_> = readers.map(|(run, subscriber)| (run, subscriber.clone())).collect();
        readers.sort();
        readers.dedup();
        readers
    }

    /// Drops the samples that no run reads any more, and those of streams that have been closed or listed again.
    pub fn drop_unused_samples(&mut self) {
        let is_current = |(id, generation)| {
            let stream = self.informers.stream(id);
            stream.is_some_and(|stream| stream.generation == generation)
        };
        self.pod_samples.get_mut().retain(|source| {
            let is_read = self.subscriptions.of(source.topic()).next().is_some();
            is_read && is_current(source.pods) && source.warnings.is_none_or(is_current)
        });
    }
}
