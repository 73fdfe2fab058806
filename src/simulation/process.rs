//! A simulated controller process: the real engine, the queue in front of it, and its network.

use std::collections::{BTreeSet, VecDeque};

use super::{
    faults::{FaultKind, Millis, millis, timestamp},
    network::{Moment, Network},
};
use crate::{
    engine::{Effect, Engine, Input, Monitored, Options, RunId},
    run::Transition,
};

pub struct Process {
    pub engine: Engine,
    pub network: Network,
    queue: VecDeque<(Millis, Input)>,
    wake_at: Option<Millis>,
    was_frozen: bool,
    /// The runs whose status has changed since it was stored.
    pub unstored: BTreeSet<RunId>,
    pub transitions: Vec<(RunId, Transition)>,
    pub monitored: Vec<Monitored>,
}

impl Process {
    pub fn new(options: Options, network: Network) -> Self {
        Self {
            engine: Engine::new(options),
            network,
            queue: VecDeque::new(),
            wake_at: None,
            was_frozen: false,
            unstored: BTreeSet::new(),
            transitions: Vec::new(),
            monitored: Vec::new(),
        }
    }

    /// Whether a run of this id has yet to replace the one that the engine holds.
    pub fn is_starting(&self, id: RunId) -> bool {
        self.queue
            .iter()
            .any(|(_, input)| matches!(input, Input::Start(starting, _) if *starting == id))
    }

    pub fn send(&mut self, input: Input, now: Millis) {
        self.queue.push_back((now, input));
    }

    /// Receives what has arrived, and works off the queue, as far as the faults allow.
    pub fn work(&mut self, moment: Moment<'_>) {
        let Moment { faults, now, .. } = moment;
        if faults.has(FaultKind::Freeze, now) {
            self.was_frozen = true;
            return;
        }
        if self.was_frozen {
            self.was_frozen = false;
            self.send(Input::HeldUp, now);
        }
        for event in self.network.receive(moment) {
            self.send(Input::Cache(event), now);
        }
        if faults.has(FaultKind::Backlog, now) {
            return;
        }
        while let Some((received_at, input)) = self.queue.pop_front() {
            self.handle(received_at, input, now);
        }
        if self.wake_at.is_some_and(|wake_at| wake_at <= now) {
            self.handle(now, Input::Tick, now);
        }
    }

    /// When the process next has something to do. This may be now.
    pub fn next_work(&self, moment: Moment<'_>) -> Option<Millis> {
        let Moment { faults, now, .. } = moment;
        if faults.has(FaultKind::Freeze, now) {
            return None;
        }
        let arrival = self.network.next_arrival(moment);
        if faults.has(FaultKind::Backlog, now) {
            return arrival;
        }
        let queued = self.queue.front().map(|_| now);
        [arrival, self.wake_at, queued].into_iter().flatten().min()
    }

    fn handle(&mut self, received_at: Millis, input: Input, now: Millis) {
        self.wake_at = None;
        for effect in self.engine.handle(timestamp(received_at), input) {
            match effect {
                Effect::Io(request) => self.network.execute(request, now),
                Effect::WakeAt(at) => {
                    assert!(millis(at) > received_at, "the engine would be woken for ever");
                    self.wake_at = Some(millis(at));
                }
                Effect::Monitored(monitored) => self.monitored.push(monitored),
                Effect::Store(run) => _ = self.unstored.insert(run),
                Effect::Publish(run, transition) => {
                    self.unstored.insert(run);
                    self.transitions.push((run, transition));
                }
            }
        }
    }
}
