//! Keeps the sample of each wide owner's pods up to date with the caches. All runs share it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    cache::{Store, TaskId, Topic},
    hash::Uid,
    rules::{FailingPods, Pod, PodSampler, Subject, Tie},
};

/// The samples are found by the topic of their owner. One owner has two if only some runs read its warning Events.
#[derive(Default)]
pub struct PodSamples(HashMap<Topic, Vec<KeptSample>>);

/// All that a sample was made from, events aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SampleSource {
    /// Each stream has its generation.
    pub pods: (TaskId, u64),
    pub warnings: Option<(TaskId, u64)>,
    pub tie: Tie,
    pub owner: Uid,
}

struct KeptSample {
    source: SampleSource,
    sampler: PodSampler,
    #[cfg(test)]
    pods_updated: usize,
    /// The names of the pods that events have touched since.
    stale: BTreeSet<Arc<str>>,
    /// The topic of each pod's warning Events. It is kept only while those are read.
    warning_topics: BTreeMap<Arc<str>, Topic>,
    pods_by_warning_topic: HashMap<Topic, Arc<str>>,
}

impl SampleSource {
    pub fn topic(&self) -> Topic {
        Topic::owner(self.pods.0, self.owner)
    }
}

impl PodSamples {
    /// Takes in the pods that have changed, and returns the sample.
    pub fn sample<'a>(
        &mut self,
        source: SampleSource,
        store: &'a Store,
        subject: &Subject<'_>,
        failing: FailingPods,
    ) -> Vec<Pod<'a>> {
        let namespace = &*subject.object.namespace;
        let samples = self.0.entry(source.topic()).or_default();
        let mut kept = match samples.iter().position(|kept| kept.source == source) {
            Some(place) => samples.swap_remove(place),
            None => {
                let pods = store.dependents(namespace, source.tie, source.owner);
                KeptSample::new(source, pods.map(|pod| pod.name.clone()).collect())
            }
        };
        kept.refresh(store, subject, samples);
        let pod = |(name, peers)| {
            let pod = Pod::new(store.get(namespace, name)?)?;
            Some(Pod { peers, ..pod })
        };
        let pods = kept.sampler.sample(failing).into_iter().filter_map(pod).collect();
        samples.push(kept);
        pods
    }

    /// Notes that the object with this name and these topics has changed.
    pub fn invalidate(&mut self, name: &Arc<str>, topics: &[Topic]) {
        for topic in topics {
            let Some(samples) = self.0.get_mut(topic) else { continue };
            for kept in &mut *samples {
                kept.stale.insert(name.clone());
            }
            // One that nobody has asked for in so long is cheaper to make again.
            samples.retain(|kept| kept.stale.len() <= kept.sampler.len());
        }
    }

    /// Notes that the Event with these topics has changed. Returns the topics of the samples that have its pod.
    pub fn invalidate_by_event(&mut self, topics: &[Topic]) -> Vec<Topic> {
        let mut owners = Vec::new();
        for kept in self.0.values_mut().flatten() {
            for pod in topics.iter().filter_map(|topic| kept.pods_by_warning_topic.get(topic)) {
                kept.stale.insert(pod.clone());
                owners.push(kept.source.topic());
            }
        }
        owners
    }

    pub fn retain(&mut self, is_of_use: impl Fn(&SampleSource) -> bool) {
        self.0.retain(|_, samples| {
            samples.retain(|kept| is_of_use(&kept.source));
            !samples.is_empty()
        });
    }

    #[cfg(test)]
    pub fn pods_updated(&self) -> usize {
        self.0.values().flatten().map(|kept| kept.pods_updated).sum()
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl KeptSample {
    fn new(source: SampleSource, pods: BTreeSet<Arc<str>>) -> Self {
        Self {
            source,
            sampler: PodSampler::default(),
            #[cfg(test)]
            pods_updated: 0,
            stale: pods,
            warning_topics: BTreeMap::new(),
            pods_by_warning_topic: HashMap::new(),
        }
    }

    /// A run that comes from one of the `others`, because it now reads warning Events, keeps the pods that it is timing.
    fn refresh(&mut self, store: &Store, subject: &Subject<'_>, others: &[Self]) {
        let SampleSource { tie, owner, .. } = self.source;
        self.stale.extend(self.sampler.outdated(subject.now));
        for name in std::mem::take(&mut self.stale) {
            let pod = store.get(&subject.object.namespace, &name);
            let pod = pod.filter(|pod| pod.ties().any(|known| known == (tie, owner)));
            let failing_before = others.iter().filter_map(|other| other.sampler.failing_since(&name));
            self.sampler.update(&name, pod, subject, failing_before.min());
            #[cfg(test)]
            {
                self.pods_updated += 1;
            }
            if let Some(earlier) = self.warning_topics.remove(&name) {
                self.pods_by_warning_topic.remove(&earlier);
            }
            if let Some((pod, (warnings, _))) = pod.zip(self.source.warnings) {
                let topic = Topic::owner(warnings, pod.uid);
                self.warning_topics.insert(name.clone(), topic);
                self.pods_by_warning_topic.insert(topic, name);
            }
        }
    }
}
