//! Runs an engine against a cluster.

use std::time::{Duration, Instant};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
use tokio::sync::mpsc;

use super::{
    clock::{now, sleep_until},
    io::{AfterList, Inbox, Io, Received},
    request::patience_with,
};
use crate::{
    cache::{CacheEvent, Loading},
    engine::{AssessOnce, AssessedReference, Effect, Engine, Input, Monitored, Options, RunId},
    run::{PlannedReference, Transition, Unavailable},
};

/// The driver may share its thread with the tasks that receive events, so it lets them run this often.
const YIELD_INTERVAL: Duration = Duration::from_millis(5);
/// The driver wakes at least this often. A gap of twice this shows that the process was frozen or starved.
const HEARTBEAT: SignedDuration = SignedDuration::from_secs(2);

/// An input that has waited this long shows that the engine is behind.
const LONGEST_USUAL_WAIT: SignedDuration = SignedDuration::from_millis(50);

/// Dropping the driver stops all of its tasks.
pub struct Driver {
    engine: Engine,
    io: Io,
    queue: mpsc::UnboundedReceiver<Received>,
    wake_at: Option<Timestamp>,
    /// The time of the last input that was handled.
    engine_time: Timestamp,
    yielded_at: Instant,
    fell_behind_at: Option<Timestamp>,
    monitored: Vec<Monitored>,
}

impl Driver {
    pub fn new(client: Client, options: Options) -> Self {
        let (io, queue) = Io::new(client, AfterList::Watch);
        Self {
            engine: Engine::new(options),
            io,
            queue,
            wake_at: None,
            engine_time: now(),
            yielded_at: Instant::now(),
            fell_behind_at: None,
            monitored: Vec::new(),
        }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// An input that has not been handled yet may open further streams.
    pub fn loading(&self) -> Loading {
        if self.queue.is_empty() {
            self.engine.loading()
        } else {
            Loading::UnderWay
        }
    }

    /// When an input last had to wait long for the engine.
    pub fn fell_behind_at(&self) -> Option<Timestamp> {
        self.fell_behind_at
    }

    /// Returns what monitors have found since this was last called.
    pub fn take_monitored(&mut self) -> Vec<Monitored> {
        std::mem::take(&mut self.monitored)
    }

    pub fn inbox(&self) -> Inbox {
        self.io.inbox.clone()
    }

    /// Queues an input behind the events that were received before it.
    pub fn send(&self, input: Input) {
        self.io.inbox.send(input);
    }

    /// Waits for one input, handles it, and returns the runs whose status it changed, each with its transition, or with
    /// none for a change of its record. This is safe to cancel.
    pub async fn next_event(&mut self) -> Vec<(RunId, Option<Transition>)> {
        if !self.queue.is_empty() && self.yielded_at.elapsed() > YIELD_INTERVAL {
            tokio::task::yield_now().await;
            self.yielded_at = Instant::now();
        }
        let heartbeat = self.engine_time + HEARTBEAT;
        let (at, input) = tokio::select! {
            // A timer must not overtake an event that was received before it was due.
            biased;
            Some(received) = self.queue.recv() => (received.at, received.input),
            () = sleep_until(Some(self.wake_at.map_or(heartbeat, |at| at.min(heartbeat)))) => (now(), Input::Tick),
        };
        if at + LONGEST_USUAL_WAIT < now() {
            self.fell_behind_at = Some(now());
        }
        let mut transitions = Vec::new();
        if at > heartbeat + HEARTBEAT {
            self.handle(at, Input::HeldUp, &mut transitions);
        }
        self.handle(at, input, &mut transitions);
        transitions
    }

    fn handle(&mut self, at: Timestamp, input: Input, transitions: &mut Vec<(RunId, Option<Transition>)>) {
        self.engine_time = at;
        self.wake_at = None;
        for effect in self.engine.handle(at, input) {
            match effect {
                Effect::Io(request) => self.io.execute(request),
                Effect::WakeAt(at) => self.wake_at = Some(at),
                Effect::Publish(run, transition) => transitions.push((run, Some(transition))),
                Effect::Monitored(monitored) => self.monitored.push(monitored),
                Effect::Store(run) => transitions.push((run, None)),
            }
        }
    }
}

/// Judges a reference as it is now. A cluster that cannot be reached is tried for `retry_for`.
pub async fn assess_once(
    client: Client,
    namespace: &str,
    planned: &PlannedReference,
    options: Options,
    retry_for: Duration,
) -> Result<Vec<AssessedReference>, Unavailable> {
    let (mut io, mut queue) = Io::new(client, AfterList::Stop);
    let mut assessment = AssessOnce::new(options);
    let began = Instant::now();
    loop {
        let cause = match assessment.assess(planned, namespace, now()) {
            Err(cause)
                if cause.is_syncing()
                    || (cause.is_transient() && began.elapsed() < patience_with(&cause, retry_for)) =>
            {
                cause
            }
            outcome => return outcome,
        };
        for request in assessment.take_requests() {
            io.execute(request);
        }
        if let Received {
            at,
            input: Input::Cache(mut event),
            ..
        } = queue.recv().await.ok_or(cause)?
        {
            // The engine refuses a kind that cannot be watched, but here a list is enough.
            if let CacheEvent::Discovered { answer: Ok(served), .. } = &mut event {
                for resource in served {
                    resource.watchable = true;
                }
            }
            assessment.apply(event, at);
        }
    }
}
