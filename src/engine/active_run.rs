//! Joins one run to the caches.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    member_set::{MemberSet, ObserveContext},
    shared::Shared,
    subscriptions::{RunId, Subscriber, Subscriptions},
    warning_gate::Stage,
};
use crate::{
    cache::{CacheTrust, TaskId, Topic},
    rules::FailingPods,
    run::{Observations, Plan, Reconciled, Run},
    time::after,
};

/// A status is written no more often than this, so its wording may be this late.
const REWORDING_DELAY: SignedDuration = SignedDuration::from_secs(1);

/// All that a run needs of the caches. Dropping it closes the streams that no other run uses.
pub struct ActiveRun {
    id: RunId,
    namespace: Box<str>,
    member_sets: Box<[MemberSet]>,
    trust: CacheTrust,
    read_topics: Box<[Topic]>,
}

impl ActiveRun {
    pub fn new(id: RunId, run: &Run, namespace: Box<str>, trust: CacheTrust) -> Self {
        Self {
            id,
            namespace,
            member_sets: (0..)
                .zip(&run.plan().references)
                .map(|(index, _)| MemberSet::new(id, index))
                .collect(),
            trust,
            read_topics: Box::default(),
        }
    }

    /// Takes on a later plan of a release, which may have other members and further references.
    pub fn note_new_members(&mut self, plan: &Plan) {
        let mut member_sets = std::mem::take(&mut self.member_sets).into_vec();
        member_sets.iter_mut().for_each(MemberSet::invalidate_all);
        let added = (0..).zip(&plan.references).skip(member_sets.len());
        member_sets.extend(added.map(|(index, _)| MemberSet::new(self.id, index)));
        self.member_sets = member_sets.into();
    }

    pub fn holds(&self, task: TaskId) -> bool {
        self.member_sets.iter().any(|member_set| member_set.holds(task))
    }

    /// Notes that `object` changed in a part of the caches that `subscriber` read.
    pub fn invalidate(&mut self, subscriber: &Subscriber, object: &Arc<str>) {
        if let Some((index, name)) = subscriber.member(object)
            && let Some(member_set) = self.member_sets.get_mut(index)
        {
            member_set.invalidate(name);
        }
    }

    /// Returns until when the run can do without a reconcile for that change, if it can.
    pub fn may_wait_until(
        &self,
        subscriber: &Subscriber,
        object: &Arc<str>,
        run: &Run,
        shared: &Shared,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let (index, name) = subscriber.member(object)?;
        let until = self
            .member_sets
            .get(index)?
            .reworded_until(name, run, failing_pods(run), shared)?;
        Some(until.min(after(now, REWORDING_DELAY)))
    }

    /// Whether a standby has left out a consistent read that the run needs.
    pub fn has_put_off_read(&self) -> bool {
        self.trust.has_put_off_read()
    }

    /// Returns what happened to the run. Its `wake_at` covers the caches and the members too.
    pub fn reconcile(&mut self, run: &mut Run, shared: &mut Shared, now: Timestamp) -> Reconciled {
        let plan = run.plan().clone();
        let armed = run.is_armed();
        // A baseline must not record a kind as missing that was installed just before the watch was created.
        let absence_trusted_since = (!armed).then_some(self.trust.since());
        let stage = match (armed, run.judges_new_pods()) {
            (false, _) => Stage::AwaitingBaseline,
            (true, false) => Stage::Armed,
            (true, true) => Stage::Started,
        };
        let context = ObserveContext {
            home: &self.namespace,
            absence_trusted_since,
            stage,
            failing_pods: failing_pods(run),
            now,
        };
        let mut observations = Observations(Vec::new());
        let mut dependencies = Vec::new();
        for (planned, member_set) in plan.references.iter().zip(&mut self.member_sets) {
            let (observation, its_dependencies) = member_set.observe(planned, shared, &context);
            observations.0.push((planned, observation));
            // The references of a release share their pods, which one consistent read covers for all.
            for dependency in its_dependencies {
                if !dependencies.contains(&dependency) {
                    dependencies.push(dependency);
                }
            }
        }

        let (observations, trust) = self
            .trust
            .review(observations, &dependencies, &mut shared.informers, armed, now);
        // Nobody would learn of a standby's baseline, so a rollout from before the user's own could pass for it.
        let mut reconciled = if shared.informers.is_standby && !armed {
            Reconciled::default()
        } else {
            run.reconcile(observations, trust, now)
        };
        if run.is_done() {
            reconciled.needs.wake_at = None;
            return reconciled;
        }
        self.trust.read_if_needed(
            reconciled.needs.consistent_read,
            dependencies,
            &mut shared.informers,
            armed,
            now,
        );
        shared.subscriptions.replace(
            self.id,
            &Subscriber::ConsistentRead,
            &mut self.read_topics,
            self.trust.topics(),
        );
        let rechecks = self.member_sets.iter().filter_map(MemberSet::recheck_at);
        let must_open_warnings = run.judges_new_pods() && self.member_sets.iter().any(MemberSet::awaits_start);
        reconciled.needs.wake_at = rechecks
            .chain(must_open_warnings.then(|| after(now, SignedDuration::from_micros(1))))
            .chain(reconciled.needs.wake_at)
            .chain(self.trust.wake_at())
            .filter(|at| *at > now)
            .min();
        // Most watches wait for one object to change. Whatever wakes such a run has that object judged again anyway.
        if let ([planned], [member_set]) = (&*plan.references, &mut *self.member_sets)
            && planned.reference.name.is_some()
            && !run.is_started()
        {
            member_set.shed_members();
        }
        reconciled
    }

    pub fn unsubscribe(mut self, subscriptions: &mut Subscriptions) {
        subscriptions.replace(self.id, &Subscriber::ConsistentRead, &mut self.read_topics, Vec::new());
        for member_set in self.member_sets {
            member_set.unsubscribe(subscriptions);
        }
    }
}

fn failing_pods(run: &Run) -> FailingPods {
    if run.needs_all_failures() {
        FailingPods::All
    } else {
        FailingPods::LongestFailing
    }
}
