//! The watches that this controller serves: which run belongs to each, and which of them need a write.
//!
//! A run's status may be ahead of the stored one. A stored status that this process did not write wins, and the run
//! resumes from it.

mod monitored;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::{
    events::Events,
    health::Health,
    monitors::link_of,
    notify::{DeliveryReport, Notifier},
    watch_state::{StatusSource, StoredStatus, Unsent, WatchState, WriteState},
    write_queue::{Slot, WriteQueue},
    write_schedule::next_write,
};
use crate::{
    api::{Reason, ReleaseWatchStatus},
    cache::StreamEvent,
    engine::{Input, NewRun, RunId},
    hash::Uid,
    recorder::{Recorder, StoredRun},
    rules,
    run::{self, InvalidSpec, Run, Transition, UserChange},
    runtime::{
        Decoded, Driver, now,
        stored_watch::{RawWatch, StoredWatch, WatchKind, WatchSpec},
    },
};

pub struct Watches {
    pub driver: Driver,
    pub queue: WriteQueue,
    pub events: Events,
    pub notifier: Notifier,
    pub recorder: Recorder,
    is_leader: bool,
    health: Arc<Health>,
    states: HashMap<Uid, Box<WatchState>>,
    owners: HashMap<RunId, Uid>,
    runs_begun: u64,
    /// The lists that are under way, by the kind and the namespace that each covers.
    lists: HashMap<(WatchKind, String), ListInProgress>,
}

struct ListInProgress {
    began: Timestamp,
    first_page_at: Timestamp,
    seen: HashSet<Uid>,
}

impl Watches {
    pub fn new(driver: Driver, events: Events, notifier: Notifier, health: Arc<Health>) -> Self {
        Self {
            driver,
            queue: WriteQueue::default(),
            events,
            notifier,
            recorder: Recorder::default(),
            is_leader: false,
            health,
            states: HashMap::new(),
            owners: HashMap::new(),
            runs_begun: 0,
            lists: HashMap::new(),
        }
    }

    pub fn is_leader(&self) -> bool {
        self.is_leader
    }

    pub fn set_role(&mut self, is_leader: bool) {
        self.is_leader = is_leader;
        self.driver.send(if is_leader { Input::Lead } else { Input::StandBy });
        // These would be old news by the time that this process leads again.
        self.events.clear();
        self.notifier.set_role(is_leader);
        self.recorder.set_role(is_leader, now());
        self.health.metrics.clear_watches();
        for state in self.states.values() {
            self.count_watch(None, Some(state.stored.reason));
        }
    }

    pub fn state(&mut self, id: Uid) -> Option<&mut WatchState> {
        self.states.get_mut(&id).map(Box::as_mut)
    }

    /// `namespace` is what the event's stream covers, and is empty for all namespaces.
    pub fn apply(&mut self, kind: WatchKind, namespace: &str, event: StreamEvent<RawWatch>) {
        let stream = || (kind, namespace.to_owned());
        match event {
            StreamEvent::Listing { began } => {
                self.lists.insert(
                    stream(),
                    ListInProgress {
                        began,
                        first_page_at: now(),
                        seen: HashSet::new(),
                    },
                );
            }
            StreamEvent::Page(watches) => {
                let Some(list) = self.lists.get_mut(&stream()) else {
                    return;
                };
                list.seen.extend(watches.iter().map(RawWatch::uid));
                let (since, began) = (list.first_page_at, list.began);
                for watch in watches {
                    self.reconcile(kind, watch, since, Some(began));
                }
            }
            StreamEvent::Listed { .. } => {
                let Some(list) = self.lists.remove(&stream()) else {
                    return;
                };
                let covered = self
                    .states
                    .iter()
                    .filter(|(_, state)| state.identity.kind == kind)
                    .filter(|(_, state)| namespace.is_empty() || *state.identity.namespace == *namespace);
                let gone: Vec<Uid> = covered
                    .map(|(id, _)| *id)
                    .filter(|id| !list.seen.contains(id))
                    .collect();
                for id in gone {
                    self.forget(id);
                }
                if kind == WatchKind::RolloutWatch {
                    self.recorder.note_watches_listed(namespace, now());
                }
            }
            StreamEvent::Applied(watch) => self.reconcile(kind, watch, now(), None),
            StreamEvent::Deleted(watch) => self.forget(watch.uid()),
            StreamEvent::Expired | StreamEvent::Watching | StreamEvent::Failed { .. } | StreamEvent::Resumed => {}
        }
    }

    pub fn note_change(&mut self, run: RunId, transition: Option<Transition>) {
        let Some(id) = self.owners.get(&run).copied() else {
            return;
        };
        let Some(state) = self.state(id) else { return };
        state.unsent = state.unsent.max(match transition {
            // A run that resumes begins with the status that is stored.
            Some(Transition::Began) => Unsent::Nothing,
            Some(Transition::Progressed) => Unsent::Wording,
            _ => Unsent::Record,
        });
        if let Some(stage @ (Transition::Armed | Transition::Started | Transition::Done)) = transition {
            state.unannounced.push(stage);
        }
        self.schedule(id);
    }

    pub fn note_delivery(&mut self, report: DeliveryReport) {
        if let Some(id) = self.notifier.settle(report, &mut self.events)
            && let Some(state) = self.state(id)
        {
            state.unsent = Unsent::Record;
            self.schedule(id);
        }
    }

    /// The status that should be stored, and the run that waits to hear when it is.
    pub fn wanted_status(&mut self, id: Uid) -> Option<(ReleaseWatchStatus, Option<RunId>)> {
        let state = self.states.get(&id)?;
        let (mut status, waiting_run) = match &state.source {
            StatusSource::Run(id) => {
                let run = self.driver.engine().run(*id)?;
                (run.status_to_store(now()), run.awaits_storage().then_some(*id))
            }
            StatusSource::Verdict(status) | StatusSource::Delivering(status) => {
                (ReleaseWatchStatus::clone(status), None)
            }
            StatusSource::Finished { .. } | StatusSource::Unclaimed(_) => return None,
        };
        status.overall.observed_generation = state.generation;
        status.overall.conditions = run::conditions(&status.overall);
        status.overall.run.notifications = self.notifier.prepare_write(id, &status);
        Some((status, waiting_run))
    }

    /// Notes that a status which this process wrote is stored, and announces the stages that it shows.
    pub fn note_own_status(&mut self, id: Uid, stored: StoredStatus, whole: &ReleaseWatchStatus) {
        let status = &whole.overall;
        self.note_stored(id, stored);
        self.notifier.note_own_status(id, status, &mut self.events);
        self.recorder.note_status(id, StoredRun::of(status, true), now());
        let Some(state) = self.states.get_mut(&id) else { return };
        for transition in state.take_announcements(status) {
            self.events.announce(&state.identity, transition, status);
            self.health.metrics.note_transition(state.kind, transition, status);
        }
        if let Some(done_at) = &status.done_at
            && status.observed_generation == state.generation
        {
            let source = self.after_verdict(id, whole, done_at.0);
            self.set_source(id, source);
        }
    }

    /// Puts the watch's next write into the queue, or takes it out if there is none.
    pub fn schedule(&mut self, id: Uid) {
        let queued = self.dequeue(id);
        let Some(state) = self.states.get_mut(&id) else { return };
        if state.write == WriteState::InFlight {
            return;
        }
        let namespace = &state.identity.namespace;
        let run = state.run().and_then(|run| self.driver.engine().run(run));
        if let Some(slot) = next_write(state, run, queued, self.queue.wordings_in(namespace), now()) {
            self.queue.insert(id, namespace, slot);
            state.write = WriteState::Queued(slot);
        }
    }

    /// Takes the watch's write out of the queue, and returns the slot that it had.
    pub fn dequeue(&mut self, id: Uid) -> Option<Slot> {
        let state = self.states.get_mut(&id)?;
        let WriteState::Queued(slot) = state.write else {
            return None;
        };
        self.queue.remove(id, &state.identity.namespace, slot);
        state.write = WriteState::Idle;
        Some(slot)
    }

    /// Takes in a watch as it is stored. Its spec and status had been written by `since`.
    fn reconcile(&mut self, kind: WatchKind, raw: RawWatch, since: Timestamp, listed_at: Option<Timestamp>) {
        let id = raw.uid();
        let known = self.states.get(&id);
        if known.is_some_and(|known| !known.is_news(raw.version(), listed_at)) {
            return;
        }
        let mut watch = StoredWatch::decode(kind, raw);
        // A status is compared as it would be written.
        watch.status.overall.conditions = run::conditions(&watch.status.overall);
        let stored = StoredStatus::new(watch.version, &watch.status, now());
        let is_own = known.is_some_and(|known| known.is_own(&stored));
        let run_hash = Uid::of(&watch.run_hash);
        let same_spec = known.is_some_and(|known| known.run_hash == run_hash);
        let same_generation = known.is_some_and(|known| known.generation == watch.generation);
        if is_own {
            self.note_own_status(id, stored, &watch.status);
        } else {
            self.note_stored(id, stored);
        }
        self.notifier.observe(id, &watch, is_own);

        let link = link_of(&watch);
        let stored_run = StoredRun::of(&watch.status.overall, is_own);
        let awaits_run = link.is_some() && stored_run.is_none();
        self.recorder.note_watch(id, link, stored_run, now());

        let running = match self.states.get(&id) {
            Some(state) if is_own && same_spec => state.run(),
            _ => None,
        };
        let ttl_seconds = watch.spec.as_ref().ok().and_then(WatchSpec::ttl_seconds);
        let target_kind = match &watch.spec {
            _ if kind == WatchKind::ReleaseWatch => "Release",
            Ok(WatchSpec::Rollout(spec)) => rules::built_in_kind(&spec.target).unwrap_or("Other"),
            _ => "Other",
        };
        let (identity, generation) = (watch.identity.clone(), watch.generation);
        let is_stored_as_it_begins = !is_own
            && watch.status.overall.run.spec == watch.run_hash
            && watch.status.overall.observed_generation == generation;
        let source = match running {
            Some(_) if same_generation => None,
            Some(run) => self.replan(run, watch),
            None if awaits_run => Some(StatusSource::Unclaimed(Some(Box::new(watch)))),
            // An edit that is undone before the new run has written anything still begins a run.
            None => Some(self.begin(watch, same_spec || !is_own, since)),
        };
        let has_new_source = source.is_some();
        match source {
            Some(source) if self.states.contains_key(&id) => self.set_source(id, source),
            Some(source) => {
                self.count_watch(None, Some(stored.reason));
                self.states
                    .insert(id, Box::new(WatchState::new(identity, source, stored)));
            }
            None => {}
        }
        let Some(state) = self.states.get_mut(&id) else { return };
        if has_new_source {
            state.unsent = if is_stored_as_it_begins {
                Unsent::Nothing
            } else {
                Unsent::Record
            };
        }
        state.generation = generation;
        state.run_hash = run_hash;
        state.kind = target_kind;
        state.ttl_seconds = ttl_seconds;
        if let StatusSource::Verdict(status) = &state.source
            && status.overall.observed_generation == 0
        {
            state.unannounced = vec![Transition::Done];
        }
        self.owners.extend(state.run().map(|run| (run, id)));
        self.schedule(id);
    }

    fn replan(&mut self, run: RunId, watch: StoredWatch) -> Option<StatusSource> {
        match watch.plan() {
            Ok(plan) => {
                self.driver.send(Input::Replan(run, Box::new(plan)));
                None
            }
            Err(cause) => Some(refusal(watch, &cause)),
        }
    }

    /// Begins a run, or resumes the stored one if `may_resume` and it is of this spec.
    fn begin(&mut self, mut watch: StoredWatch, may_resume: bool, since: Timestamp) -> StatusSource {
        let status = if may_resume && watch.status.overall.run.spec == watch.run_hash {
            std::mem::take(&mut watch.status)
        } else {
            ReleaseWatchStatus::default()
        };
        match &status.overall.done_at {
            Some(done_at) if status.overall.observed_generation == watch.generation => {
                return self.after_verdict(Uid::of(&watch.identity.uid), &status, done_at.0);
            }
            Some(_) => return StatusSource::Verdict(Box::new(status)),
            None => {}
        }
        let plan = match watch.plan() {
            Ok(plan) => plan,
            Err(cause) => return refusal(watch, &cause),
        };
        self.runs_begun += 1;
        let id = RunId(self.runs_begun);
        let run = Run::new(plan, status, UserChange::Unknown, now());
        self.driver.send(Input::Start(
            id,
            Box::new(NewRun {
                run,
                namespace: watch.identity.namespace,
                since,
            }),
        ));
        StatusSource::Run(id)
    }

    /// The source of a watch whose verdict is stored. It is finished only once its notifications are off the status.
    fn after_verdict(&mut self, id: Uid, stored: &ReleaseWatchStatus, done_at: Timestamp) -> StatusSource {
        if self.notifier.is_delivering(id, &stored.overall) {
            return StatusSource::Delivering(Box::new(stored.clone()));
        }
        self.notifier.forget(id);
        StatusSource::Finished { done_at }
    }

    /// A run that is replaced stops only after its successor has started, so that the streams stay open.
    fn set_source(&mut self, id: Uid, source: StatusSource) {
        let Some(state) = self.states.get_mut(&id) else { return };
        let replaced = state.run();
        state.source = source;
        state.unannounced = Vec::new();
        self.stop(replaced);
    }

    fn note_stored(&mut self, id: Uid, stored: StoredStatus) {
        let Some(state) = self.states.get_mut(&id) else { return };
        let earlier = std::mem::replace(&mut state.stored, stored);
        // Every write that was sent so far named another version, so none of them can land any more.
        state.sent = Vec::new();
        state.retry_at = None;
        self.count_watch(Some(earlier.reason), Some(stored.reason));
    }

    /// A standby counts no watches, so that a sum over all replicas stays right.
    fn count_watch(&self, from: Option<Reason>, to: Option<Reason>) {
        if self.is_leader {
            self.health.metrics.move_watch(from, to);
        }
    }

    fn forget(&mut self, id: Uid) {
        self.dequeue(id);
        self.notifier.forget(id);
        self.recorder.forget_watch(id, now());
        let Some(state) = self.states.remove(&id) else { return };
        self.stop(state.run());
        self.count_watch(Some(state.stored.reason), None);
    }

    fn stop(&mut self, run: Option<RunId>) {
        if let Some(run) = run {
            self.owners.remove(&run);
            self.driver.send(Input::Stop(run));
        }
    }
}

fn refusal(watch: StoredWatch, cause: &InvalidSpec) -> StatusSource {
    StatusSource::Verdict(Box::new(run::refused(watch.run_hash, cause, now()).into()))
}
