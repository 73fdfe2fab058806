//! A cluster, a process that may be replaced, and the watches that are stored, on a clock that the test moves.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{
    apiserver::ApiServer,
    faults::{FaultKind, Faults, Millis, timestamp},
    network::{Moment, Network},
    process::Process,
};
use crate::{
    api::{ReleaseMember, ReleaseWatchStatus, RolloutWatchStatus},
    engine::{Input, NewRun, Options, RunId},
    run::{self, HintStyle, Plan, Run, UserChange},
};

/// More steps than this at one moment mean that the engine and the network keep each other busy for ever.
const MAX_STEPS_AT_ONCE: usize = 10_000;

/// No watch has this id.
const STAND_IN: RunId = RunId(u64::MAX);

pub struct World {
    pub now: Millis,
    pub apiserver: ApiServer,
    pub faults: Faults,
    /// There is none while a restart lasts.
    pub process: Option<Process>,
    /// There is one while a handover is under way or still to come.
    pub standby: Option<Process>,
    /// These strike the standby alone, beside `faults`.
    pub standby_faults: Faults,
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
    stored_at: Timestamp,
    is_served: bool,
    /// Whether the standby's run has resumed from the status that is stored now.
    is_followed: bool,
}

impl World {
    pub fn new(options: Options, max_latency: Millis, seed: u64) -> Self {
        Self {
            now: 0,
            apiserver: ApiServer::default(),
            faults: Faults::default(),
            process: None,
            standby: None,
            standby_faults: Faults::default(),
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
                stored_at: timestamp(self.now),
                is_served: false,
                is_followed: false,
            },
        );
        id
    }

    pub fn status(&self, id: RunId) -> &RolloutWatchStatus {
        &self.watches[&id].status.overall
    }

    pub fn members(&self, id: RunId) -> &[ReleaseMember] {
        &self.watches[&id].status.members
    }

    pub fn forget_status(&mut self, id: RunId) {
        self.watches.get_mut(&id).unwrap().status = ReleaseWatchStatus::default();
    }

    /// Kills the process. The next one starts as soon as the faults allow.
    pub fn restart_process(&mut self) {
        self.process = None;
        self.standby = None;
        for watch in self.watches.values_mut() {
            watch.is_served = false;
            watch.is_followed = false;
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
            let standby_faults = self.all_standby_faults();
            let standby_moment = Moment {
                faults: &standby_faults,
                ..self.moment()
            };
            let standby_work = self
                .standby
                .as_ref()
                .and_then(|standby| standby.next_work(standby_moment));
            let next = work
                .into_iter()
                .chain(standby_work)
                .chain(standby_faults.next_change(self.now))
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

    fn all_standby_faults(&self) -> Faults {
        Faults([&self.faults.0[..], &self.standby_faults.0].concat())
    }

    fn new_process(&self, salt: u64) -> Process {
        let seed = self.seed.wrapping_add(self.now as u64 + salt);
        Process::new(self.options.clone(), Network::new(self.max_latency, seed))
    }

    /// Lets each process work once, and stores the statuses that result.
    pub fn step(&mut self) {
        let now = self.now;
        if self.faults.has(FaultKind::Restart, now) {
            return self.restart_process();
        }
        let has_watches = !self.faults.is_disconnected(now) && !self.faults.has(FaultKind::Freeze, now);
        if self.faults.has(FaultKind::Handover, now) {
            self.process = None;
        } else {
            self.lead(has_watches);
        }
        let mut handovers = self.faults.0.iter().filter(|fault| fault.kind == FaultKind::Handover);
        if handovers.any(|handover| now < handover.during.end) {
            self.stand_by(has_watches);
        } else {
            self.standby = None;
        }
    }

    fn lead(&mut self, has_watches: bool) {
        let now = self.now;
        let mut process = self.process.take().unwrap_or_else(|| self.promote());
        for (id, watch) in &mut self.watches {
            if has_watches && !watch.is_served {
                watch.is_served = true;
                process.send(Input::Start(*id, watch.resume(&self.namespace, now)), now);
            }
        }
        process.work(self.moment());
        self.process = Some(process);
        if has_watches && !self.faults.has(FaultKind::FailingWrites, now) {
            self.store_statuses();
        }
    }

    /// Returns the standby, or a new process if there is none.
    fn promote(&mut self) -> Process {
        let Some(mut standby) = self.standby.take() else {
            return self.new_process(0);
        };
        standby.send(Input::Lead, self.now);
        for watch in self.watches.values_mut() {
            watch.is_served = std::mem::take(&mut watch.is_followed);
        }
        standby
    }

    fn stand_by(&mut self, has_watches: bool) {
        let now = self.now;
        let mut standby = self.standby.take().unwrap_or_else(|| {
            let mut standby = self.new_process(1);
            standby.send(Input::StandBy, now);
            standby
        });
        for (id, watch) in &mut self.watches {
            if has_watches && !watch.is_followed {
                watch.is_followed = true;
                // The controller starts a run before it stops the one that it replaces, so that the streams stay open.
                standby.send(Input::Start(STAND_IN, watch.resume(&self.namespace, now)), now);
                standby.send(Input::Start(*id, watch.resume(&self.namespace, now)), now);
                standby.send(Input::Stop(STAND_IN), now);
            }
        }
        standby.work(Moment {
            faults: &self.all_standby_faults(),
            ..self.moment()
        });
        self.standby = Some(standby);
    }

    fn store_statuses(&mut self) {
        let process = self.process.as_mut().unwrap();
        for (id, watch) in &mut self.watches {
            if process.is_starting(*id) {
                continue;
            }
            let Some(run) = process.engine.run(*id) else {
                continue;
            };
            if !process.unstored.remove(id) {
                assert_eq!(
                    run.status_to_store(watch.stored_at),
                    watch.status,
                    "the status changed, but the engine did not say so"
                );
                continue;
            }
            watch.stored_at = timestamp(self.now);
            let status = run.status_to_store(watch.stored_at);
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
            watch.is_followed &= watch.status == status;
            watch.status = serde_json::from_slice(&serde_json::to_vec(&status).unwrap()).unwrap();
        }
    }
}

impl SimulatedWatch {
    fn resume(&self, namespace: &str, now: Millis) -> Box<NewRun> {
        let spec = self.spec.clone();
        let plan = match spec.get("members") {
            Some(_) => Plan::of_release_watch(&serde_json::from_value(spec).unwrap(), namespace),
            None => Plan::new(&serde_json::from_value(spec).unwrap(), HintStyle::Fields),
        };
        let run = Run::new(plan.unwrap(), self.status.clone(), UserChange::Unknown, timestamp(now));
        if self.status.overall.began_at.is_some() {
            assert_eq!(run.whole_status(), self.status, "the status changes by being loaded");
        }
        Box::new(NewRun {
            run,
            namespace: namespace.into(),
            since: timestamp(now),
        })
    }
}

/// Checks what holds for any two statuses of a run, one after the other.
fn assert_may_follow(earlier: &RolloutWatchStatus, later: &RolloutWatchStatus) {
    assert!(
        earlier.done_at.is_none() || earlier == later,
        "the verdict is not final"
    );
    for (before, after) in run::conditions(earlier).iter().zip(run::conditions(later)) {
        let was_stored_late = later.start_deadline.is_some() && later.armed_at > earlier.armed_at;
        let is_kept =
            after.status == "True" && (after.last_transition_time == before.last_transition_time || was_stored_late);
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
