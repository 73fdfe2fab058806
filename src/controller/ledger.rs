//! Keeps each stored status in step with the engine's.
//!
//! The engine's status may run ahead of the stored one. A stored status that this process did not write wins, and the
//! run resumes from it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
use tokio::{sync::Notify, task::JoinSet};

use super::{
    entry::Entry,
    events::Events,
    lease::Mandate,
    server::Health,
    stored::{self, Stored},
    writes::{self, Brake, Queue, Slot, Urgency},
};
use crate::{
    api::{Reason, RolloutWatchStatus},
    engine::{Beginning, Engine, RunId, sleep_until},
    hash::Uid,
    observe::{Backoff, Event, Failure, now},
    rules,
    stages::{self, Change, Dialect, Plan},
};

const CONCURRENT_WRITES: usize = 16;
const CONCURRENT_EVENTS: usize = 2;
/// Events wait for a lull of this length, because the apiserver would serve them at the cost of statuses.
const LULL: SignedDuration = SignedDuration::from_millis(50);
const PROGRESS_INTERVAL: SignedDuration = SignedDuration::from_secs(1);
/// A verdict often follows within this time, and would have to wait behind the write.
const PROGRESS_DELAY: SignedDuration = SignedDuration::from_millis(250);
/// A read that is quick, or a connection that is soon made again, is not worth a write to every watch.
const BLIND_DELAY: SignedDuration = SignedDuration::from_secs(2);

struct Written {
    id: RunId,
    /// `None` for a deletion.
    status: Option<RolloutWatchStatus>,
    version: Result<u64, Failure>,
}

pub struct Ledger {
    client: Client,
    engine: Engine,
    /// Replaces the connection that brings the watches.
    kick: Arc<Notify>,
    entries: HashMap<RunId, Box<Entry>>,
    /// For each namespace whose watches are being listed: when the first page came, and the watches seen so far.
    listed: HashMap<String, (Timestamp, HashSet<RunId>)>,
    health: Arc<Health>,
    mandate: Mandate,
    queue: Queue,
    brake: Brake,
    writes: JoinSet<Written>,
    written_at: Timestamp,
    events: Events,
    event_writes: JoinSet<()>,
}

impl Ledger {
    pub fn new(client: Client, engine: Engine, kick: Arc<Notify>, health: Arc<Health>, mandate: Mandate) -> Self {
        Self {
            events: Events::new(client.clone()),
            client,
            engine,
            kick,
            entries: HashMap::new(),
            listed: HashMap::new(),
            health,
            mandate,
            queue: Queue::default(),
            brake: Brake::default(),
            writes: JoinSet::new(),
            written_at: Timestamp::UNIX_EPOCH,
            event_writes: JoinSet::new(),
        }
    }

    /// `namespace` is what the event's stream covers; empty is all.
    pub fn apply(&mut self, namespace: &str, event: Event<Box<Stored>>) {
        let id = |watch: &Stored| Uid::of(&watch.identity.uid).into();
        match event {
            Event::Listing => _ = self.listed.remove(namespace),
            Event::Page(watches) => {
                let (since, listed) = self.listed.entry(namespace.into()).or_insert_with(|| (now(), HashSet::new()));
                listed.extend(watches.iter().map(|watch| id(watch)));
                let since = *since;
                watches.into_iter().for_each(|watch| self.take_in(id(&watch), *watch, since));
            }
            Event::Listed { .. } => {
                let (_, listed) = self.listed.remove(namespace).unwrap_or_default();
                let covered =
                    self.entries.iter().filter(|(_, it)| namespace.is_empty() || *it.identity.namespace == *namespace);
                let gone: Vec<RunId> = covered.map(|(id, _)| *id).filter(|id| !listed.contains(id)).collect();
                gone.into_iter().for_each(|id| self.forget(id));
            }
            Event::Applied(watch) => self.take_in(id(&watch), *watch, now()),
            Event::Deleted(watch) => self.forget(id(&watch)),
            Event::Watching | Event::Failed(..) | Event::Resumed => {}
        }
    }

    /// Waits for one thing to happen, and deals with it. Safe to cancel.
    pub async fn turn(&mut self) {
        self.dispatch(now());
        let next_due = self.queue.next_due().into_iter().chain(self.next_event_due()).min();
        let next_due = next_due.map(|due| due.max(self.brake.until));
        let next_due = next_due.filter(|_| self.writes.len() < CONCURRENT_WRITES && self.may_write());
        self.health.metrics.count_streams(self.engine.stream_states());
        self.health.metrics.writes_waiting.set((self.queue.statuses() + self.writes.len()) as i64);
        tokio::select! {
            () = self.engine.turn() => {}
            Some(Ok(written)) = self.writes.join_next() => self.settle(written),
            Some(_) = self.event_writes.join_next() => {}
            () = sleep_until(next_due) => {}
        }
    }

    /// Stores what is not stored yet, without looking further.
    pub async fn drain(&mut self) {
        loop {
            self.dispatch(now() + PROGRESS_INTERVAL);
            match self.writes.join_next().await {
                Some(written) => written.into_iter().for_each(|written| self.settle(written)),
                None if self.event_writes.join_next().await.is_some() => {}
                None => return,
            }
        }
    }

    /// Checked at each write, because a process that was frozen wakes up before its timers say so.
    fn may_write(&self) -> bool {
        self.mandate.as_ref().is_none_or(|until| tokio::time::Instant::now() < *until.borrow())
    }

    /// Notes what is stored now. The stages that this process's `own` write reached are announced.
    fn note_stored(&mut self, id: RunId, version: u64, fingerprint: u64, status: &RolloutWatchStatus, own: bool) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        if own {
            self.events.note(&entry.identity, entry.stage_before(status), status);
            self.health.metrics.note_stages(entry.kind, entry.stage_before(status), status);
        }
        self.health.metrics.move_watch(entry.stored_reason, Some(status.reason));
        entry.note_stored(version, fingerprint, status);
    }

    fn forget(&mut self, id: RunId) {
        self.engine.remove(id);
        if let Some(mut entry) = self.entries.remove(&id) {
            self.queue.place(id, &mut entry.slot, None);
            self.health.metrics.move_watch(entry.stored_reason, None);
        }
    }

    fn take_in(&mut self, id: RunId, watch: Stored, since: Timestamp) {
        let entry = self.entries.entry(id).or_insert_with(|| Box::new(Entry::new(watch.identity.clone())));
        if watch.version <= entry.version {
            return;
        }
        let fingerprint = stored::fingerprint(&watch.status);
        let own = entry.stored == fingerprint || entry.sent.contains(&fingerprint);
        let same_run = std::mem::replace(&mut entry.run_hash, watch.run_hash.clone()) == watch.run_hash;
        let edited = std::mem::replace(&mut entry.generation, watch.generation) != watch.generation;
        entry.ttl = watch.spec.as_ref().ok().and_then(|spec| spec.ttl_seconds_after_finished);
        entry.kind = watch.spec.as_ref().ok().and_then(|spec| rules::built_in_kind(&spec.target)).unwrap_or("Other");
        self.note_stored(id, watch.version, fingerprint, &watch.status, own);
        let Some(entry) = self.entries.get_mut(&id) else { return };

        let carries_on = own && same_run && self.engine.status(id).is_some();
        // An edit that is undone before the new run has written anything still begins a run.
        let resumable = watch.status.run.spec == watch.run_hash && (same_run || !own);
        let plan = || watch.spec.clone().and_then(|spec| Plan::new(&spec, Dialect::Fields));
        if resumable && watch.status.done_at.is_some() && !carries_on {
            self.engine.remove(id);
            entry.finished = Some(Box::new(watch.status));
        } else if !carries_on || edited {
            entry.finished = None;
            match plan() {
                Ok(plan) if carries_on => self.engine.replan(id, plan),
                Ok(plan) => {
                    let status = if resumable { watch.status } else { RolloutWatchStatus::default() };
                    let (namespace, change) = (&entry.identity.namespace, Change::Unknown);
                    self.engine.insert(id, Beginning { namespace, plan, status, since, change });
                }
                Err(cause) => {
                    self.engine.remove(id);
                    entry.finished = Some(Box::new(stages::refuse(watch.run_hash, &cause, now())));
                }
            }
        }
        self.schedule(id);
    }

    /// The status that should be stored.
    fn wanted(&self, id: RunId) -> Option<RolloutWatchStatus> {
        let entry = self.entries.get(&id)?;
        let status = entry.finished.as_deref().or(self.engine.status(id))?;
        Some(RolloutWatchStatus { observed_generation: entry.generation, ..status.clone() })
    }

    /// Queues the run's next write, if it needs one.
    fn schedule(&mut self, id: RunId) {
        let wanted = self.wanted(id);
        let Some(entry) = self.entries.get_mut(&id).filter(|entry| !entry.writing) else { return };
        let now = now();
        let slot = match wanted.filter(|status| stored::fingerprint(status) != entry.stored) {
            Some(status) if status.done_at.is_some() => Some((Urgency::Verdict, now)),
            Some(status) if stored::stage(&status) > entry.stage_before(&status) => Some((Urgency::Stage, now)),
            Some(status) => {
                let blind = stages::is_unread(&status) || status.reason == Reason::Disconnected;
                let delay = if blind { BLIND_DELAY } else { PROGRESS_DELAY };
                Some((Urgency::Progress, (now + delay).max(entry.written_at + PROGRESS_INTERVAL)))
            }
            None if entry.done_at.is_some() => {
                self.engine.remove(id);
                entry.finished = None;
                let ttl = entry.ttl.map(|seconds| SignedDuration::from_secs(seconds.into()));
                entry
                    .done_at
                    .zip(ttl)
                    .and_then(|(done, ttl)| done.checked_add(ttl).ok())
                    .map(|at| (Urgency::Expiry, at))
            }
            None => {
                self.engine.stored(id);
                None
            }
        };
        let keeps_its_place = |(urgency, due): Slot| match entry.slot {
            Some((same, earlier)) if same == urgency && urgency != Urgency::Expiry => (urgency, earlier.min(due)),
            _ => (urgency, due),
        };
        let slot = slot.map(keeps_its_place).map(|(urgency, due)| (urgency, due.max(entry.not_before)));
        self.queue.place(id, &mut entry.slot, slot);
    }

    fn dispatch(&mut self, due_by: Timestamp) {
        // Scheduling may itself move a run on.
        while let updates @ [_, ..] = &*self.engine.take_updates() {
            updates.iter().for_each(|id| self.schedule(*id));
        }
        if !self.may_write() || self.brake.until > now() {
            return;
        }
        while self.writes.len() < CONCURRENT_WRITES
            && let Some((urgency, id)) = self.queue.most_urgent(due_by.max(now()))
        {
            let status = self.wanted(id).filter(|_| urgency != Urgency::Expiry);
            let Some(entry) = self.entries.get_mut(&id) else { break };
            if urgency == Urgency::Expiry && entry.slot.is_some_and(|(_, due)| due > now()) {
                break;
            }
            self.queue.place(id, &mut entry.slot, None);
            entry.writing = true;
            entry.sent.extend(status.as_ref().map(stored::fingerprint).filter(|it| entry.sent.last() != Some(it)));
            let (client, watch, version) = (self.client.clone(), entry.identity.clone(), entry.version);
            let health = self.health.clone();
            self.writes.spawn(async move {
                let began = std::time::Instant::now();
                let version = match &status {
                    Some(status) => writes::put_status(&client, &watch, version, status).await,
                    None => writes::delete(&client, &watch, version).await,
                };
                health.metrics.note_write(began.elapsed(), version.as_ref().err());
                Written { id, status, version }
            });
        }
        while self.next_event_due().is_some_and(|due| due <= due_by)
            && let Some(write) = self.events.next()
        {
            self.event_writes.spawn(write);
        }
    }

    fn next_event_due(&self) -> Option<Timestamp> {
        let room = self.writes.is_empty() && self.event_writes.len() < CONCURRENT_EVENTS;
        (room && self.events.are_waiting()).then(|| self.written_at + LULL)
    }

    fn settle(&mut self, Written { id, status, version }: Written) {
        self.written_at = now();
        self.brake.note(id, version.as_ref().err(), now());
        let Some(entry) = self.entries.get_mut(&id) else { return };
        (entry.writing, entry.written_at) = (false, now());
        match (version, status) {
            // Its deletion is on its way here; if a finalizer holds it, asking again is of no use.
            (Ok(_), None) => entry.ttl = None,
            (Ok(version), Some(status)) => {
                entry.backoff = Backoff::default();
                if version >= entry.version {
                    self.note_stored(id, version, stored::fingerprint(&status), &status, true);
                }
                if self.engine.status(id).is_some_and(|present| present.message == status.message) {
                    self.engine.stored(id);
                }
            }
            (Err(failure), _) => {
                let delay = entry.backoff.next_delay().max(failure.retry_after);
                entry.not_before = now() + delay;
                // The stream brings the newer version, or the deletion, unless it has gone silent.
                if !matches!(failure.code, 404 | 409) {
                    tracing::warn!(namespace = &*entry.identity.namespace, name = &*entry.identity.name, %failure, "cannot write");
                } else if delay.as_secs() > 0 {
                    self.kick.notify_waiters();
                }
            }
        }
        self.schedule(id);
    }
}
