//! Sends the writes that are due, a few at a time, and takes in how they went.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
use tokio::task::JoinSet;

use super::{
    health::Health,
    leadership::Leadership,
    monitor_requests, requests,
    watch_state::{StoredStatus, Unsent, WriteState, fingerprint, to_json},
    watches::Watches,
    write_queue::{CircuitBreaker, Slot, Urgency},
    write_schedule::PROGRESS_INTERVAL,
};
use crate::{
    api::{ReleaseWatchStatus, Selector},
    api_error::ApiError,
    engine::{Input, RunId},
    hash::Uid,
    recorder::{WriteOutcome, WriteTicket},
    runtime::{Restarts, now, sleep_until, with_jitter},
    time::Backoff,
};

const CONCURRENT_WRITES: usize = 16;
const CONCURRENT_MONITOR_WRITES: usize = 8;
const CONCURRENT_EVENTS: usize = 2;
/// Events wait until no status has been written for this long, because the apiserver serves them at the cost of statuses.
const EVENT_DELAY: SignedDuration = SignedDuration::from_millis(50);

enum Written {
    Status {
        stored: StoredStatus,
        status: Box<ReleaseWatchStatus>,
        waiting_run: Option<RunId>,
    },
    Deletion,
}

pub struct StatusWriter {
    pub watches: Watches,
    client: Client,
    /// These interrupt the streams that bring the watches.
    restarts: Arc<Restarts>,
    health: Arc<Health>,
    leadership: Leadership,
    /// The controller serves only the watches that match this.
    selector: Arc<Selector>,
    breaker: CircuitBreaker,
    writes: JoinSet<(Uid, Result<Written, ApiError>)>,
    last_write_at: Timestamp,
    event_writes: JoinSet<()>,
    monitor_writes: JoinSet<(WriteTicket, WriteOutcome)>,
}

impl StatusWriter {
    pub fn new(
        client: Client,
        watches: Watches,
        restarts: Arc<Restarts>,
        health: Arc<Health>,
        leadership: Leadership,
        selector: Arc<Selector>,
    ) -> Self {
        Self {
            watches,
            client,
            restarts,
            health,
            leadership,
            selector,
            breaker: CircuitBreaker::default(),
            writes: JoinSet::new(),
            last_write_at: now(),
            event_writes: JoinSet::new(),
            monitor_writes: JoinSet::new(),
        }
    }

    /// Waits for one thing to happen, and deals with it. This is safe to cancel.
    pub async fn next_event(&mut self) {
        if !self.may_write() {
            // An Event that is throttled would go on being sent.
            self.event_writes.abort_all();
        }
        self.watches.follow_monitors();
        self.send_monitor_writes();
        self.send_due(now());
        let mut next_due = None;
        if self.writes.len() < CONCURRENT_WRITES && self.may_write() {
            let next_status_due = self.watches.queue.next_due(self.watches.driver.fell_behind_at());
            let due = next_status_due.into_iter().chain(self.next_event_due()).min();
            next_due = due.map(|due| self.breaker.paused_until.map_or(due, |until| until.max(due)));
        }
        let next_due = next_due.into_iter().chain(self.next_monitor_write_due()).min();
        self.health
            .metrics
            .count_streams(self.watches.driver.engine().streams());
        // The statuses that a standby has not stored are the leader's to write.
        let waiting = if self.watches.is_leader() {
            self.watches.queue.statuses()
        } else {
            0
        };
        self.health
            .metrics
            .writes_waiting
            .set((waiting + self.writes.len()) as i64);
        tokio::select! {
            transitions = self.watches.driver.next_event() => {
                for (run, transition) in transitions {
                    self.watches.note_change(run, transition);
                }
            }
            Some(Ok((id, outcome))) = self.writes.join_next() => self.finish_write(id, outcome),
            Some(report) = self.watches.notifier.next_report() => self.watches.note_delivery(report),
            Some(_) = self.event_writes.join_next() => {}
            Some(Ok((ticket, outcome))) = self.monitor_writes.join_next() => self.finish_monitor_write(ticket, outcome),
            () = sleep_until(next_due) => {}
        }
    }

    /// Stores what is not stored yet, apart from wording that is far down the queue, and judges nothing further.
    pub async fn drain(&mut self) {
        self.watches.notifier.wind_down();
        loop {
            self.send_due(now() + PROGRESS_INTERVAL);
            tokio::select! {
                Some(write) = self.writes.join_next() => {
                    if let Ok((id, outcome)) = write {
                        self.finish_write(id, outcome);
                    }
                }
                Some(report) = self.watches.notifier.next_report() => self.watches.note_delivery(report),
                Some(_) = self.event_writes.join_next() => {}
                else => return,
            }
        }
    }

    fn send_due(&mut self, due_by: Timestamp) {
        if !self.may_write() || self.breaker.paused_until > Some(now()) {
            return;
        }
        while self.writes.len() < CONCURRENT_WRITES
            && let Some((id, slot)) =
                self.watches
                    .queue
                    .most_urgent(now(), due_by, self.watches.driver.fell_behind_at())
        {
            self.watches.dequeue(id);
            self.send(id, slot);
        }
        while self.next_event_due().is_some_and(|due| due <= due_by)
            && let Some(write) = self.watches.events.next()
        {
            self.event_writes.spawn(write);
        }
    }

    fn send_monitor_writes(&mut self) {
        while self.next_monitor_write_due().is_some_and(|due| due <= now())
            && let Some((ticket, write)) = self.watches.recorder.take_write(now())
        {
            let (client, health, selector) = (self.client.clone(), self.health.clone(), self.selector.clone());
            self.monitor_writes.spawn(async move {
                let began = Instant::now();
                let outcome = monitor_requests::send(&client, write, &selector).await;
                health.metrics.note_write(began.elapsed(), outcome.error());
                (ticket, outcome)
            });
        }
        // A status that needs no write lets watches be pruned too.
        self.watches.follow_monitors();
    }

    fn finish_monitor_write(&mut self, ticket: WriteTicket, outcome: WriteOutcome) {
        let is_conflict = outcome.error().is_some_and(ApiError::is_conflict);
        let status_delay = self.watches.recorder.finish_write(ticket, outcome, now());
        if is_conflict && let Some(delay) = status_delay {
            self.restart_streams_after_conflict(delay);
        }
    }

    /// `delay` is how far the back-off has grown.
    fn restart_streams_after_conflict(&self, delay: Duration) {
        if delay.as_secs() >= 4 {
            // A new connection has not helped. After a restore of etcd, no event says that a version is gone.
            self.restarts.relist.notify_waiters();
        } else if delay.as_secs() > 0 {
            // The stream should have brought the newer version or the deletion by now, so it may be dead.
            self.restarts.reconnect.notify_waiters();
        }
    }

    fn next_monitor_write_due(&self) -> Option<Timestamp> {
        if self.monitor_writes.len() >= CONCURRENT_MONITOR_WRITES || !self.may_write() {
            return None;
        }
        Some(self.watches.recorder.next_write_at()?).max(self.breaker.paused_until)
    }

    fn send(&mut self, id: Uid, slot: Slot) {
        let wanted = self.watches.wanted_status(id);
        let Some(state) = self.watches.state(id) else { return };
        let (client, watch, version) = (self.client.clone(), state.identity.clone(), state.stored.version);
        if slot.urgency == Urgency::Expiry {
            return self.spawn(id, async move {
                requests::delete(&client, &watch, version)
                    .await
                    .map(|()| Written::Deletion)
            });
        }
        let Some((status, waiting_run)) = wanted else {
            return;
        };
        state.unsent = Unsent::Nothing;
        let json = to_json(&status);
        let fingerprint = fingerprint(&status, &json);
        // An earlier write may still land, and must be followed by this one even if it restores what is stored.
        if fingerprint == state.stored.fingerprint && state.sent.is_empty() {
            let stored = StoredStatus {
                learned_at: now(),
                ..state.stored
            };
            return self.note_written(id, stored, &status, waiting_run);
        }
        if state.sent.last() != Some(&fingerprint) {
            state.sent.push(fingerprint);
        }
        self.spawn(id, async move {
            let stored = StoredStatus {
                version: requests::replace_status(&client, &watch, version, &json).await?,
                learned_at: now(),
                fingerprint,
                reason: status.overall.reason,
            };
            Ok(Written::Status {
                stored,
                status: Box::new(status),
                waiting_run,
            })
        });
    }

    fn spawn(&mut self, id: Uid, write: impl Future<Output = Result<Written, ApiError>> + Send + 'static) {
        if let Some(state) = self.watches.state(id) {
            state.write = WriteState::InFlight;
        }
        let health = self.health.clone();
        self.writes.spawn(async move {
            let began = Instant::now();
            let outcome = write.await;
            health.metrics.note_write(began.elapsed(), outcome.as_ref().err());
            (id, outcome)
        });
    }

    fn finish_write(&mut self, id: Uid, outcome: Result<Written, ApiError>) {
        self.last_write_at = now();
        self.breaker.note(id, outcome.as_ref().err(), now());
        let Some(state) = self.watches.state(id) else { return };
        state.write = WriteState::Idle;
        state.written_at = Some(now());
        match outcome {
            // The deletion is on its way here. If a finalizer holds the watch, asking again is of no use.
            Ok(Written::Deletion) => {
                state.ttl_seconds = None;
                state.prune_at = None;
            }
            Ok(Written::Status {
                stored,
                status,
                waiting_run,
            }) => {
                state.backoff = Backoff::default();
                self.note_written(id, stored, &status, waiting_run);
            }
            Err(error) => {
                let delay = with_jitter(state.backoff.next_delay()).max(error.retry_after());
                state.retry_at = Some(now() + delay);
                state.unsent = Unsent::Record;
                if !error.is_conflict() {
                    let (namespace, name) = (&*state.identity.namespace, &*state.identity.name);
                    tracing::warn!(namespace, name, failure = %error, "cannot write");
                } else {
                    self.restart_streams_after_conflict(delay);
                }
            }
        }
        self.watches.schedule(id);
    }

    fn note_written(&mut self, id: Uid, stored: StoredStatus, status: &ReleaseWatchStatus, waiting_run: Option<RunId>) {
        // The stream may already have brought a later version.
        if self
            .watches
            .state(id)
            .is_some_and(|state| stored.version >= state.stored.version)
        {
            self.watches.note_own_status(id, stored, status);
        }
        if let Some(run) = waiting_run {
            self.watches.driver.send(Input::StatusStored(run));
        }
        self.watches.schedule(id);
    }

    /// The Lease is taken on another thread, a moment before the engine hears of it and brings its runs up to date.
    fn may_write(&self) -> bool {
        self.watches.is_leader() && !self.watches.driver.engine().is_standby() && self.leadership.may_write()
    }

    fn next_event_due(&self) -> Option<Timestamp> {
        let has_room = self.writes.is_empty() && self.event_writes.len() < CONCURRENT_EVENTS;
        (has_room && self.watches.events.are_waiting()).then(|| self.last_write_at + EVENT_DELAY)
    }
}
