//! The engine's one entry point: it finds the runs that an input concerns, and reconciles them.

mod monitors;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::{
    active_monitor::{ActiveMonitor, NewMonitor},
    active_run::ActiveRun,
    options::Options,
    shared::Shared,
    subscriptions::{RunId, Subscriber},
};
use crate::{
    cache::{CacheEvent, CacheTrust, IoRequest, Loading, Stream, Touched},
    monitor::WorkloadEvent,
    run::{Plan, Reconciled, Run, Transition},
    time::DueTimes,
};

#[allow(
    clippy::large_enum_variant,
    reason = "nearly every input is the large one, a cache event"
)]
pub enum Input {
    Start(RunId, Box<NewRun>),
    StartMonitor(RunId, Box<NewMonitor>),
    /// Gives a run other timeouts, or a release other members.
    Replan(RunId, Box<Plan>),
    /// Forgets a monitor, or a run whether or not it is done.
    Stop(RunId),
    /// The command that makes the run's change may begin now.
    ChangeBegun(RunId),
    /// The command that makes the run's change has finished.
    ChangeMade(RunId),
    /// The command of a release has failed, as the text says.
    CommandFailed(RunId, String),
    /// The run's status has reached its reader.
    StatusStored(RunId),
    Cache(CacheEvent),
    /// The process could not receive events as they came, so the next ones may be older than their time says.
    HeldUp,
    /// Another process leads. This one judges the same runs, to be ready, but spares the apiserver what reads it can.
    /// For a run without a baseline, it only fills the caches.
    StandBy,
    Lead,
    /// Nothing happened but that time passed.
    Tick,
}

pub struct NewRun {
    pub run: Run,
    /// The namespace of references that name none.
    pub namespace: Box<str>,
    /// The run's spec and its stored status had been written by this time.
    pub since: Timestamp,
}

pub enum Effect {
    Io(IoRequest),
    /// Send [`Input::Tick`] at this time, unless another input comes first. This replaces the time given before.
    WakeAt(Timestamp),
    Publish(RunId, Transition),
    /// What the run would resume from has changed, so its status must be stored again.
    Store(RunId),
    Monitored(Monitored),
}

/// Something that a monitor has found.
pub struct Monitored {
    pub monitor: RunId,
    pub event: WorkloadEvent,
    /// For a start, this is the run that follows it. The engine's owner must stop it in the end.
    pub run: Option<RunId>,
}

pub struct Engine {
    shared: Shared,
    runs: BTreeMap<RunId, Box<RunSlot>>,
    monitors: BTreeMap<RunId, MonitorSlot>,
    monitored_runs_begun: u64,
    timers: DueTimes<RunId>,
    /// Whether a run has ended or a stream has changed, so that some samples of pods may be of no more use.
    may_have_unused_samples: bool,
}

struct RunSlot {
    run: Run,
    /// A run that is done needs nothing of the caches.
    active: Option<ActiveRun>,
    wake_at: Option<Timestamp>,
}

struct MonitorSlot {
    monitor: ActiveMonitor,
    wake_at: Option<Timestamp>,
}

impl Engine {
    pub fn new(options: Options) -> Self {
        Self {
            shared: Shared::new(options),
            runs: BTreeMap::new(),
            monitors: BTreeMap::new(),
            monitored_runs_begun: 0,
            timers: DueTimes::default(),
            may_have_unused_samples: false,
        }
    }

    /// Inputs must come in the order in which they were received, and `received_at` is when that was.
    ///
    /// The engine knows no other time. Timers fire between the inputs that they fell between, however much later all
    /// of that is worked off, so a backlog delays a verdict but does not use up a timeout.
    pub fn handle(&mut self, received_at: Timestamp, input: Input) -> Vec<Effect> {
        let mut effects = Vec::new();
        while let Some(due_at) = self.timers.earliest()
            && due_at <= received_at
        {
            self.reconcile_all(self.timers.first_due().collect(), due_at, &mut effects);
        }
        let concerned = self.apply(input, received_at, &mut effects);
        self.reconcile_all(concerned, received_at, &mut effects);
        let requests = self.shared.informers.take_requests();
        let has_closed_tasks = requests.iter().any(|request| matches!(request, IoRequest::Close(_)));
        if self.may_have_unused_samples || has_closed_tasks {
            self.may_have_unused_samples = false;
            self.shared.drop_unused_samples();
        }
        effects.extend(requests.into_iter().map(Effect::Io));
        effects.extend(self.timers.earliest().map(Effect::WakeAt));
        effects
    }

    pub fn run(&self, id: RunId) -> Option<&Run> {
        self.runs.get(&id).map(|slot| &slot.run)
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.shared.informers.streams()
    }

    pub fn is_standby(&self) -> bool {
        self.shared.informers.is_standby
    }

    pub fn loading(&self) -> Loading {
        self.shared.informers.loading()
    }

    /// Whether nothing is left of the runs that are done or stopped.
    #[cfg(test)]
    pub fn is_idle(&self) -> bool {
        self.timers.earliest().is_none()
            && self.shared.subscriptions.is_empty()
            && self.shared.pod_samples.borrow().is_empty()
            && self.streams().next().is_none()
    }

    #[cfg(test)]
    pub fn objects_judged(&self) -> usize {
        self.shared.assessments.objects_judged
    }

    #[cfg(test)]
    pub fn pods_updated(&self) -> usize {
        self.shared.pod_samples.borrow().pods_updated()
    }

    /// Returns the runs that must be reconciled.
    fn apply(&mut self, input: Input, now: Timestamp, effects: &mut Vec<Effect>) -> BTreeSet<RunId> {
        match input {
            Input::Start(id, new) => {
                let NewRun { run, namespace, since } = *new;
                let trust = CacheTrust::new(since, run.is_armed());
                let active = (!run.is_done()).then(|| ActiveRun::new(id, &run, namespace, trust));
                self.stop(id);
                self.runs.insert(
                    id,
                    Box::new(RunSlot {
                        run,
                        active,
                        wake_at: None,
                    }),
                );
                effects.push(Effect::Publish(id, Transition::Began));
                [id].into()
            }
            Input::StartMonitor(id, new) => {
                let monitor = ActiveMonitor::new(id, *new, now);
                self.monitors.insert(id, MonitorSlot { monitor, wake_at: None });
                [id].into()
            }
            Input::Replan(id, plan) => {
                effects.push(Effect::Store(id));
                if let Some(active) = self.runs.get_mut(&id).and_then(|slot| slot.active.as_mut())
                    && plan.release.is_some()
                {
                    active.note_new_members(&plan);
                }
                self.edit(id, |run| run.replan(*plan))
            }
            Input::ChangeBegun(id) => self.edit(id, Run::note_change_begun),
            Input::ChangeMade(id) => {
                // The start deadline counts from now.
                effects.push(Effect::Store(id));
                self.edit(id, |run| run.note_change_made(now))
            }
            Input::CommandFailed(id, cause) => {
                effects.push(Effect::Store(id));
                self.edit(id, |run| run.note_command_failed(cause, now))
            }
            Input::StatusStored(id) => self.edit(id, |run| {
                if run.note_status_stored(now) {
                    effects.push(Effect::Store(id));
                }
            }),
            Input::Cache(event) => self.apply_to_caches(event, now, effects),
            Input::Stop(id) => {
                self.stop_monitor(id);
                self.stop(id);
                BTreeSet::new()
            }
            Input::HeldUp => {
                self.shared.informers.held_up_at = Some(now);
                BTreeSet::new()
            }
            Input::StandBy => {
                self.shared.informers.is_standby = true;
                BTreeSet::new()
            }
            Input::Lead => {
                self.shared.informers.is_standby = false;
                let unarmed = self.runs_that(|run, _| !run.is_armed());
                for id in &unarmed {
                    self.edit(*id, |run| run.note_promotion(now));
                    effects.push(Effect::Store(*id));
                }
                &unarmed | &self.runs_that(|_, active| active.has_put_off_read())
            }
            Input::Tick => BTreeSet::new(),
        }
    }

    fn edit(&mut self, id: RunId, edit: impl FnOnce(&mut Run)) -> BTreeSet<RunId> {
        if let Some(slot) = self.runs.get_mut(&id).filter(|slot| !slot.run.is_done()) {
            edit(&mut slot.run);
        }
        [id].into()
    }

    fn apply_to_caches(&mut self, event: CacheEvent, now: Timestamp, effects: &mut Vec<Effect>) -> BTreeSet<RunId> {
        match self.shared.informers.apply(event, now) {
            Touched::Nobody => BTreeSet::new(),
            Touched::Subscribers(topic) => self.shared.subscriptions.of(topic).map(|(id, _)| id).collect(),
            Touched::Holders(task) => {
                self.may_have_unused_samples = true;
                let mut holders = self.runs_that(|_, active| active.holds(task));
                let monitors = self.monitors.iter().filter(|(_, slot)| slot.monitor.holds(task));
                holders.extend(monitors.map(|(id, _)| *id));
                holders
            }
            Touched::Object { stream, name, topics } => {
                let readers = self.shared.readers_of(stream, &name, topics);
                let mut monitors = BTreeSet::new();
                for (id, subscriber) in &readers {
                    if let Some(slot) = self.monitors.get_mut(id) {
                        slot.monitor.invalidate(subscriber, &name);
                        monitors.insert(*id);
                    }
                }
                for id in monitors {
                    self.reconcile_monitor(id, now, effects);
                }
                for of_one_run in readers.chunk_by(|(one, _), (other, _)| one == other) {
                    self.tell_of_change(of_one_run, &name, now, effects);
                }
                self.shared.assessments.clear();
                BTreeSet::new()
            }
        }
    }

    fn runs_that(&self, test: impl Fn(&Run, &ActiveRun) -> bool) -> BTreeSet<RunId> {
        let passing = self
            .runs
            .iter()
            .filter(|(_, slot)| slot.active.as_ref().is_some_and(|active| test(&slot.run, active)));
        passing.map(|(id, _)| *id).collect()
    }

    /// Reconciles the run whose `readers` have read `object`, now or when its wording is due.
    fn tell_of_change(
        &mut self,
        readers: &[(RunId, Subscriber)],
        object: &Arc<str>,
        now: Timestamp,
        effects: &mut Vec<Effect>,
    ) {
        let Some(&(id, _)) = readers.first() else { return };
        let Some(slot) = self.runs.get_mut(&id) else { return };
        let Some(active) = &mut slot.active else { return };
        for (_, subscriber) in readers {
            active.invalidate(subscriber, object);
        }
        let mut wake_at = slot.wake_at.unwrap_or(Timestamp::MAX);
        for (_, subscriber) in readers {
            let until = active.may_wait_until(subscriber, object, &slot.run, &self.shared, now);
            wake_at = wake_at.min(until.unwrap_or(now));
        }
        if now < wake_at {
            self.timers.set(&id, &mut slot.wake_at, Some(wake_at));
        } else {
            self.reconcile(id, now, effects);
        }
    }

    /// Monitors always go first, or the last step of a rollout could pass for the start of the next.
    fn reconcile_all(&mut self, ids: BTreeSet<RunId>, now: Timestamp, effects: &mut Vec<Effect>) {
        for id in &ids {
            self.reconcile_monitor(*id, now, effects);
        }
        for id in ids {
            self.reconcile(id, now, effects);
        }
        self.shared.assessments.clear();
    }

    fn reconcile(&mut self, id: RunId, now: Timestamp, effects: &mut Vec<Effect>) {
        let Some(slot) = self.runs.get_mut(&id) else { return };
        let Some(active) = &mut slot.active else { return };
        let Reconciled {
            transitions,
            needs_storing,
            needs,
        } = active.reconcile(&mut slot.run, &mut self.shared, now);
        if needs_storing {
            effects.push(Effect::Store(id));
        }
        effects.extend(
            transitions
                .into_iter()
                .map(|transition| Effect::Publish(id, transition)),
        );
        self.timers.set(&id, &mut slot.wake_at, needs.wake_at);
        if slot.run.is_done()
            && let Some(active) = slot.active.take()
        {
            active.unsubscribe(&mut self.shared.subscriptions);
            self.may_have_unused_samples = true;
        }
    }

    fn stop(&mut self, id: RunId) {
        let Some(mut slot) = self.runs.remove(&id) else { return };
        self.timers.set(&id, &mut slot.wake_at, None);
        if let Some(active) = slot.active {
            active.unsubscribe(&mut self.shared.subscriptions);
            self.may_have_unused_samples = true;
        }
    }
}
