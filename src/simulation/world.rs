//! A cluster, a process that may be replaced, and the watches that are stored, on a clock that the test moves.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    apiserver::ApiServer,
    faults::{FaultKind, Faults, Millis, timestamp},
    network::{Moment, Network},
    process::Process,
};
use crate::{
    api::{ReleaseWatchStatus, RolloutWatchStatus},
    engine::{Input, NewRun, Options, RunId},
    run::{self, HintStyle, Plan, Run, UserChange},
};

/// More steps than this at one moment mean that the engine and the network keep each other busy for ever.
const MAX_STEPS_AT_ONCE: usize = 10_000;

pub struct World {
    pub now: Millis,
    pub apiserver: ApiServer,
    pub faults: Faults,
    /// There is none while a restart lasts.
    pub process: Option<Process>,
    pub namespace: String,
    /// This has a line for each stored status, to explain a failed test.
    pub trace: Vec<String>,
    watches: BTreeMap<RunId, SimulatedWatch>,
    options: Options,
    max_latency: Millis,
    seed: u64,
}

struct SimulatedWatch {
    /// This is the spec of a ReleaseWatch if it has `members`.
    spec: Value,
    status: ReleaseWatchStatus,
    is_served: bool,
}

impl World {
    pub fn new(options: Options, max_latency: Millis, seed: u64) -> Self {
        Self {
            now: 0,
            apiserver: ApiServer::default(),
            faults: Faults::default(),
            process: None,
            namespace: "shop".into(),
            trace: Vec::new(),
            watches: BTreeMap::new(),
            options,
            max_latency,
            seed,
        }
    }

    pub fn create_watch(&mut self, spec: &Value, status: impl Into<ReleaseWatchStatus>) -> RunId {
        let id = RunId(self.watches.len() as u64);
        self.watches.insert(
            id,
            SimulatedWatch {
                spec: spec.clone(),
                status: status.into(),
                is_served: false,
            },
        );
        id
    }

    pub fn status(&self, id: RunId) -> &RolloutWatchStatus {
        &self.watches[&id].status.overall
    }

    pub fn forget_status(&mut self, id: RunId) {
        self.watches.get_mut(&id).unwrap().status = ReleaseWatchStatus::default();
    }

    /// Kills the process. The next one starts as soon as the faults allow.
    pub fn restart_process(&mut self) {
        self.process = None;
        for watch in self.watches.values_mut() {
            watch.is_served = false;
        }
    }

    pub fn send(&mut self, input: Input) {
        self.process.as_mut().unwrap().send(input, self.now);
    }

    /// Lets time pass until `end`, or until the moment at which `is_enough`.
    pub fn run_until(&mut self, end: Millis, is_enough: impl Fn(&Self) -> bool) {
        let mut steps_at_once = 0;
        loop {
            self.step();
            let work = self
                .process
                .as_ref()
                .and_then(|process| process.next_work(self.moment()));
            let next = work
                .into_iter()
                .chain(self.faults.next_change(self.now))
                .min()
                .unwrap_or(Millis::MAX);
            if next <= self.now {
                steps_at_once += 1;
                assert!(steps_at_once < MAX_STEPS_AT_ONCE, "time never moves on");
            } else if self.now >= end || is_enough(self) {
                return;
            } else {
                self.now = next.min(end);
                steps_at_once = 0;
            }
        }
    }

    /// Deletes the watches, and checks that their runs leave nothing behind.
    pub fn assert_no_leaks(&mut self) {
        self.faults = Faults::default();
        self.run_until(self.now, |_| true);
        for id in std::mem::take(&mut self.watches).into_keys() {
            self.send(Input::Stop(id));
        }
        self.run_until(self.now, |_| true);
        let process = self.process.as_ref().unwrap();
        assert!(process.engine.is_idle(), "timers, subscriptions or caches are left");
        assert_eq!(process.network.open_tasks(), 0, "streams are left open");
    }

    fn moment(&self) -> Moment<'_> {
        Moment {
            apiserver: &self.apiserver,
            faults: &self.faults,
            now: self.now,
        }
    }

    fn step(&mut self) {
        let now = self.now;
        if self.faults.has(FaultKind::Restart, now) {
            return self.restart_process();
        }
        let network = || Network::new(self.max_latency, self.seed.wrapping_add(now as u64));
        let process = self
            .process
            .get_or_insert_with(|| Process::new(self.options.clone(), network()));
        let has_watches = !self.faults.is_disconnected(now) && !self.faults.has(FaultKind::Freeze, now);
        for (id, watch) in self
            .watches
            .iter_mut()
            .filter(|(_, watch)| has_watches && !watch.is_served)
        {
            watch.is_served = true;
            let spec = watch.spec.clone();
            let plan = match spec.get("members") {
                Some(_) => Plan::of_release_watch(&serde_json::from_value(spec).unwrap(), &self.namespace),
                None => Plan::new(&serde_json::from_value(spec).unwrap(), HintStyle::Fields),
            };
            let run = Run::new(plan.unwrap(), watch.status.clone(), UserChange::Unknown, timestamp(now));
            if watch.status.overall.began_at.is_some() {
                assert_eq!(run.whole_status(), watch.status, "the status changes by being loaded");
            }
            let new = NewRun {
                run,
                namespace: self.namespace.as_str().into(),
                since: timestamp(now),
            };
            process.send(Input::Start(*id, Box::new(new)), now);
        }
        process.work(Moment {
            apiserver: &self.apiserver,
            faults: &self.faults,
            now,
        });
        if has_watches {
            self.store_statuses();
        }
    }

    fn store_statuses(&mut self) {
        let process = self.process.as_mut().unwrap();
        for (id, watch) in &mut self.watches {
            let Some(run) = process.engine.run(*id) else { continue };
            let status = run.whole_status();
            if !process.unstored.remove(id) {
                assert_eq!(
                    status, watch.status,
                    "the status changed, but the engine did not say so"
                );
                continue;
            }
            if run.awaits_storage() {
                process.send(Input::StatusStored(*id), self.now);
            }
            self.trace.push(format!(
                "{:9.3}s  watch {}  {}: {}",
                self.now as f64 / 1000.,
                id.0,
                status.overall.reason,
                status.overall.message
            ));
            assert_may_follow(&watch.status.overall, &status.overall);
            watch.status = serde_json::from_slice(&serde_json::to_vec(&status).unwrap()).unwrap();
        }
    }
}

/// Checks what holds for any two statuses of a run, one after the other.
fn assert_may_follow(earlier: &RolloutWatchStatus, later: &RolloutWatchStatus) {
    assert!(
        earlier.done_at.is_none() || earlier == later,
        "the verdict is not final"
    );
    for (before, after) in run::conditions(earlier).iter().zip(run::conditions(later)) {
        let is_kept = after.status == "True" && after.last_transition_time == before.last_transition_time;
        assert!(
            before.status != "True" || is_kept,
            "{} went back from True",
            before.type_
        );
    }
    assert_eq!(later.done_at.is_some(), later.reason.outcome().is_some());
    assert!(later.started_at.is_none() || later.armed_at.is_some());
    assert!(!later.message.is_empty());
}
