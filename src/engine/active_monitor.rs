//! Joins a monitor's detector for one kind to the caches.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    member_set::{MemberSet, ObserveContext},
    shared::Shared,
    subscriptions::{RunId, Subscriber, Subscriptions},
    warning_gate::Stage,
};
use crate::{
    cache::{CacheTrust, TaskId, Topic},
    hash::Uid,
    monitor::{Detector, KindPlan, KnownWorkloads, WorkloadEvent},
    rules::FailingPods,
    run::Observations,
};

pub struct NewMonitor {
    pub plan: Arc<KindPlan>,
    pub namespace: Box<str>,
    /// Without this, the monitor only keeps the caches filled, as a standby's does.
    pub known: Option<KnownWorkloads>,
    /// The runs that are under way, by the UID of their workload.
    pub runs: BTreeMap<Uid, RunId>,
}

pub struct ActiveMonitor {
    id: RunId,
    plan: Arc<KindPlan>,
    namespace: Box<str>,
    member_set: MemberSet,
    detector: Option<Detector>,
    /// The latest run of each workload, which may be done by now.
    runs: BTreeMap<Uid, RunId>,
    trust: CacheTrust,
    read_topics: Box<[Topic]>,
}

impl ActiveMonitor {
    pub fn new(id: RunId, new: NewMonitor, now: Timestamp) -> Self {
        Self {
            id,
            detector: new.known.map(|known| Detector::new(new.plan.clone(), known)),
            plan: new.plan,
            namespace: new.namespace,
            member_set: MemberSet::new(id, 0),
            runs: new.runs,
            trust: CacheTrust::new(now, false),
            read_topics: Box::default(),
        }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn holds(&self, task: TaskId) -> bool {
        self.member_set.holds(task)
    }

    /// Notes that `object` changed in a part of the caches that `subscriber` read.
    pub fn invalidate(&mut self, subscriber: &Subscriber, object: &Arc<str>) {
        if let Some((_, name)) = subscriber.member(object) {
            self.member_set.invalidate(name);
        }
    }

    pub fn note_run(&mut self, workload: Uid, run: RunId) {
        self.runs.insert(workload, run);
    }

    pub fn run_of(&self, workload: Uid) -> Option<RunId> {
        self.runs.get(&workload).copied()
    }

    /// The trust for a run that begins from the observation that this monitor has just believed.
    pub fn trust_for_run(&self) -> CacheTrust {
        CacheTrust::caught_up(self.trust.since())
    }

    pub fn wake_at(&self) -> Option<Timestamp> {
        self.trust.wake_at()
    }

    /// `is_active` says whether a run is not done.
    pub fn reconcile(
        &mut self,
        shared: &mut Shared,
        is_active: impl Fn(RunId) -> bool,
        now: Timestamp,
    ) -> Vec<WorkloadEvent> {
        let is_synced = self.detector.as_ref().is_some_and(Detector::is_synced);
        let context = ObserveContext {
            home: &self.namespace,
            absence_trusted_since: (!is_synced).then_some(self.trust.since()),
            stage: Stage::Monitoring,
            failing_pods: FailingPods::LongestFailing,
            now,
        };
        let planned = &self.plan.all;
        let (observation, dependencies) = self.member_set.observe(planned, shared, &context);
        let Some(detector) = &mut self.detector else {
            return Vec::new();
        };
        let observations = Observations(vec![(planned, observation)]);
        let informers = &mut shared.informers;
        let (observations, trust) = self
            .trust
            .review(observations, &dependencies, informers, is_synced, now);
        // A run that has resumed may be done before the first observation here shows its last steps.
        let is_under_way = |workload| {
            self.runs
                .get(&workload)
                .is_some_and(|run| !is_synced || is_active(*run))
        };
        let mut events = Vec::new();
        for (_, observation) in &observations.0 {
            events.extend(detector.observe(observation, is_under_way, trust.confirmed_at, now));
        }
        for event in &events {
            if let WorkloadEvent::Gone { uid, .. } = event {
                self.runs.remove(uid);
            }
        }
        let needs_read = detector.needs_consistent_read() && !observations.is_disconnected();
        self.trust
            .read_if_needed(needs_read, dependencies, informers, is_synced, now);
        let topics = self.trust.topics();
        shared
            .subscriptions
            .replace(self.id, &Subscriber::ConsistentRead, &mut self.read_topics, topics);
        events
    }

    pub fn unsubscribe(mut self, subscriptions: &mut Subscriptions) {
        subscriptions.replace(self.id, &Subscriber::ConsistentRead, &mut self.read_topics, Vec::new());
        self.member_set.unsubscribe(subscriptions);
    }
}
