//! The engine's one entry point: it finds the runs that an input concerns, and reconciles them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;

use super::{active_run::ActiveRun, member_set::Shared, options::Options, subscriptions::RunId};
use crate::{
    cache::{CacheEvent, IoRequest, Stream, Touched},
    run::{Plan, Reconciled, Run, Transition},
};

#[allow(
    clippy::large_enum_variant,
    reason = "nearly every input is the large one, a cache event"
)]
pub enum Input {
    Start(RunId, Box<NewRun>),
    /// Gives a run other timeouts, or a release other members.
    Replan(RunId, Box<Plan>),
    /// Forgets a run, whether or not it is done.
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
    /// Nothing that a person reads has changed, but the run's status must be stored again.
    Store(RunId),
}

pub struct Engine {
    shared: Shared,
    runs: BTreeMap<RunId, Box<RunSlot>>,
    timers: BTreeSet<(Timestamp, RunId)>,
}

struct RunSlot {
    run: Run,
    /// A run that is done needs nothing of the caches.
    active: Option<ActiveRun>,
    wake_at: Option<Timestamp>,
}

impl Engine {
    pub fn new(options: Options) -> Self {
        Self {
            shared: Shared::new(options),
            runs: BTreeMap::new(),
            timers: BTreeSet::new(),
        }
    }

    /// Inputs must come in the order in which they were received, and `received_at` is when that was.
    ///
    /// The engine knows no other time. Timers fire between the inputs that they fell between, however much later all
    /// of that is worked off, so a backlog delays a verdict but does not use up a timeout.
    pub fn handle(&mut self, received_at: Timestamp, input: Input) -> Vec<Effect> {
        let mut effects = Vec::new();
        while let Some((due_at, _)) = self
            .timers
            .first()
            .copied()
            .filter(|(due_at, _)| *due_at <= received_at)
        {
            let due = self
                .timers
                .iter()
                .take_while(|(at, _)| *at == due_at)
                .map(|(_, id)| *id)
                .collect();
            self.reconcile_all(due, due_at, &mut effects);
        }
        let concerned = self.apply(input, received_at, &mut effects);
        self.reconcile_all(concerned, received_at, &mut effects);
        effects.extend(self.shared.informers.take_requests().into_iter().map(Effect::Io));
        effects.extend(self.timers.first().map(|(due_at, _)| Effect::WakeAt(*due_at)));
        effects
    }

    pub fn run(&self, id: RunId) -> Option<&Run> {
        self.runs.get(&id).map(|slot| &slot.run)
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.shared.informers.streams()
    }

    /// Whether nothing is left of the runs that are done or stopped.
    #[cfg(test)]
    pub fn is_idle(&self) -> bool {
        self.timers.is_empty() && self.shared.subscriptions.is_empty() && self.streams().next().is_none()
    }

    #[cfg(test)]
    pub fn objects_judged(&self) -> usize {
        self.shared.assessments.objects_judged
    }

    /// Returns the runs that must be reconciled.
    fn apply(&mut self, input: Input, now: Timestamp, effects: &mut Vec<Effect>) -> BTreeSet<RunId> {
        match input {
            Input::Start(id, new) => {
                let NewRun { run, namespace, since } = *new;
                let active = (!run.is_done()).then(|| ActiveRun::new(id, &run, namespace, since));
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
            Input::CommandFailed(id, cause) => self.edit(id, |run| run.note_command_failed(cause, now)),
            Input::StatusStored(id) => self.edit(id, |run| run.note_status_stored(now)),
            Input::Cache(event) => self.apply_to_caches(event, now),
            Input::Stop(id) => {
                self.stop(id);
                BTreeSet::new()
            }
            Input::HeldUp => {
                self.shared.informers.held_up_at = Some(now);
                BTreeSet::new()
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

    fn apply_to_caches(&mut self, event: CacheEvent, now: Timestamp) -> BTreeSet<RunId> {
        match self.shared.informers.apply(event, now) {
            Touched::Nobody => BTreeSet::new(),
            Touched::Subscribers(topic) => self.shared.subscriptions.of(topic).map(|(id, _)| id).collect(),
            Touched::Holders(task) => {
                let holds = |slot: &RunSlot| slot.active.as_ref().is_some_and(|active| active.holds(task));
                self.runs
                    .iter()
                    .filter(|(_, slot)| holds(slot))
                    .map(|(id, _)| *id)
                    .collect()
            }
            Touched::Object { name, topics } => {
                let mut concerned = BTreeSet::new();
                for (id, subscriber) in topics.into_iter().flat_map(|topic| self.shared.subscriptions.of(topic)) {
                    if let Some(active) = self.runs.get_mut(&id).and_then(|slot| slot.active.as_mut()) {
                        active.invalidate(subscriber, &name);
                        concerned.insert(id);
                    }
                }
                concerned
            }
        }
    }

    fn reconcile_all(&mut self, ids: BTreeSet<RunId>, now: Timestamp, effects: &mut Vec<Effect>) {
        for id in ids {
            let Some(slot) = self.runs.get_mut(&id) else { continue };
            let Some(active) = &mut slot.active else { continue };
            let Reconciled {
                transitions,
                needs_storing,
                needs,
            } = active.reconcile(&mut slot.run, &mut self.shared, now);
            let wake_at = needs.wake_at;
            if needs_storing && transitions.is_empty() {
                effects.push(Effect::Store(id));
            }
            effects.extend(
                transitions
                    .into_iter()
                    .map(|transition| Effect::Publish(id, transition)),
            );
            if slot.wake_at != wake_at {
                if let Some(earlier) = slot.wake_at {
                    self.timers.remove(&(earlier, id));
                }
                self.timers.extend(wake_at.map(|at| (at, id)));
                slot.wake_at = wake_at;
            }
            if slot.run.is_done()
                && let Some(active) = slot.active.take()
            {
                active.unsubscribe(&mut self.shared.subscriptions);
            }
        }
        self.shared.assessments.clear();
    }

    fn stop(&mut self, id: RunId) {
        let Some(slot) = self.runs.remove(&id) else { return };
        if let Some(wake_at) = slot.wake_at {
            self.timers.remove(&(wake_at, id));
        }
        if let Some(active) = slot.active {
            active.unsubscribe(&mut self.shared.subscriptions);
        }
    }
}
