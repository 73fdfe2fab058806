//! A monitor and its watches, served by a process that may die at any moment. This stands in for the controller's shell
//! around the recorder, and takes a random time over each write, so that faults strike between them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{
    apiserver::ApiServer,
    faults::{FaultKind, Faults, Millis, millis, timestamp},
    network::{Moment, Network},
    process::Process,
};
use crate::{
    api::{RolloutMonitorSpec, RolloutWatchSpec, RolloutWatchStatus},
    api_error::ApiError,
    engine::{Input, NewRun, Options, RunId, StreamScope},
    hash::Uid,
    recorder::{Action, MonitorWrite, Recorder, StoredMonitor, StoredRun, WatchLink, WriteOutcome},
    run::{HintStyle, Plan, Run, UserChange},
};

const STEP: Millis = 100;
const MAX_LATENCY: Millis = 150;

pub struct MonitoredWorld {
    pub now: Millis,
    pub apiserver: ApiServer,
    pub faults: Faults,
    pub monitor: StoredMonitor,
    /// These are all the watches that there have ever been, in order.
    pub watches: Vec<RecordedWatch>,
    leader: Option<Leader>,
    random: fastrand::Rng,
}

pub struct RecordedWatch {
    pub name: String,
    pub status: RolloutWatchStatus,
    pub is_deleted: bool,
    spec: RolloutWatchSpec,
}

/// A watch is known here by its place in the world's list.
struct Leader {
    process: Process,
    recorder: Recorder,
    runs: BTreeMap<usize, RunId>,
    prune_at: BTreeMap<usize, Millis>,
    /// The stream has yet to bring these new watches.
    arriving: VecDeque<usize>,
    monitors: BTreeSet<RunId>,
}

impl MonitoredWorld {
    pub fn new(spec: RolloutMonitorSpec, seed: u64) -> Self {
        let monitor = StoredMonitor {
            namespace: "shop".into(),
            name: "all".into(),
            uid: "all".into(),
            version: 1,
            generation: 1,
            created: timestamp(0),
            inherited_labels: BTreeMap::new(),
            unknown_sinks: BTreeSet::new(),
            spec: Ok(spec),
            status: Default::default(),
        };
        Self {
            now: 0,
            apiserver: ApiServer::default(),
            faults: Faults::default(),
            monitor,
            watches: Vec::new(),
            leader: None,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn run_until(&mut self, end: Millis) {
        while self.now < end {
            self.step();
            self.now += STEP;
        }
    }

    /// Counts the consistent reads of the present leader.
    pub fn reads_begun(&self) -> usize {
        self.leader.as_ref().unwrap().process.network.reads_begun
    }

    /// Deletes the monitor, and checks that nothing of it is left in the engine.
    pub fn assert_no_leaks(&mut self) {
        let leader = self.leader.as_mut().unwrap();
        leader.recorder.forget_monitor(self.monitor.id(), timestamp(self.now));
        self.run_until(self.now + 2 * STEP);
        let leader = self.leader.as_ref().unwrap();
        assert!(leader.monitors.is_empty() && leader.process.engine.is_idle());
        assert_eq!(leader.recorder.next_write_at(), None);
    }

    fn step(&mut self) {
        let is_connected = !self.faults.is_disconnected(self.now);
        if self.faults.has(FaultKind::Restart, self.now) || (self.leader.is_none() && !is_connected) {
            self.leader = None;
            return;
        }
        let mut leader = self.leader.take().unwrap_or_else(|| self.take_over());
        leader.process.work(Moment {
            apiserver: &self.apiserver,
            faults: &self.faults,
            now: self.now,
        });
        for monitored in std::mem::take(&mut leader.process.monitored) {
            leader.recorder.note_event(monitored, timestamp(self.now));
        }
        if is_connected
            && self.random.bool()
            && let Some(place) = leader.arriving.pop_front()
        {
            self.tell_of_watch(&mut leader, place, false);
        }
        self.carry_out_actions(&mut leader);
        let can_write = is_connected && !self.faults.has(FaultKind::FailingWrites, self.now);
        if self.random.bool() {
            self.write_for_recorder(&mut leader, can_write);
        }
        if can_write {
            self.store_statuses(&mut leader);
            self.prune(&mut leader);
        }
        self.carry_out_actions(&mut leader);
        self.leader = Some(leader);
    }

    fn take_over(&mut self) -> Leader {
        let options = Options {
            scope: StreamScope::Cluster,
            ..Options::for_user()
        };
        let mut leader = Leader {
            process: Process::new(options, Network::new(MAX_LATENCY, self.random.u64(..))),
            recorder: Recorder::default(),
            runs: BTreeMap::new(),
            prune_at: BTreeMap::new(),
            arriving: VecDeque::new(),
            monitors: BTreeSet::new(),
        };
        let now = timestamp(self.now);
        leader.recorder.set_role(true, now);
        leader.recorder.note_monitor(self.monitor.clone(), now);
        for (place, watch) in self.watches.iter().enumerate().filter(|(_, watch)| !watch.is_deleted) {
            self.tell_of_watch(&mut leader, place, false);
            if watch.status.began_at.is_some() && watch.status.done_at.is_none() {
                let plan = Plan::new(&watch.spec, HintStyle::Fields).unwrap();
                let new = NewRun {
                    run: Run::new(plan, watch.status.clone(), UserChange::Unknown, now),
                    namespace: "shop".into(),
                    since: now,
                };
                leader.runs.insert(place, RunId(place as u64));
                leader
                    .process
                    .send(Input::Start(RunId(place as u64), Box::new(new)), self.now);
            }
        }
        leader.recorder.note_watches_listed("", now);
        leader.recorder.note_monitors_listed("", now);
        leader
    }

    fn tell_of_watch(&self, leader: &mut Leader, place: usize, is_own: bool) {
        let watch = &self.watches[place];
        let link = WatchLink::of(self.monitor.id(), &watch.name, &watch.spec.target);
        assert!(link.is_some());
        let stored = StoredRun::of(&watch.status, is_own);
        leader
            .recorder
            .note_watch(id_of(place), link, stored, timestamp(self.now));
    }

    fn carry_out_actions(&self, leader: &mut Leader) {
        for action in leader.recorder.take_actions() {
            match action {
                Action::StartMonitor {
                    id,
                    mut monitor,
                    watches,
                } => {
                    for (workload, watch) in watches {
                        monitor.runs.entry(workload).or_insert(leader.runs[&place_of(watch)]);
                    }
                    leader.monitors.insert(id);
                    leader.process.send(Input::StartMonitor(id, monitor), self.now);
                }
                Action::Stop(id) => {
                    leader.monitors.remove(&id);
                    leader.process.send(Input::Stop(id), self.now);
                }
                Action::HandOver { watch, run } => assert_eq!(leader.runs.insert(place_of(watch), run), None),
                Action::Prune { watch, at: None } => _ = leader.prune_at.remove(&place_of(watch)),
                Action::Prune { watch, at: Some(at) } => {
                    leader.prune_at.insert(place_of(watch), millis(at));
                }
                Action::Abandon(workload) => panic!("a rollout of {workload:?} was abandoned"),
                Action::Measure(..) => {}
            }
        }
    }

    fn write_for_recorder(&mut self, leader: &mut Leader, can_write: bool) {
        let now = timestamp(self.now);
        let Some((ticket, write)) = leader.recorder.take_write(now) else {
            return;
        };
        let has_landed = match write {
            _ if !can_write => false,
            MonitorWrite::CreateWatch(watch) => {
                let name = watch.metadata.name.unwrap();
                let is_new = self.watches.iter().all(|other| other.is_deleted || other.name != name);
                if is_new {
                    leader.arriving.push_back(self.watches.len());
                    self.watches.push(RecordedWatch {
                        name,
                        status: RolloutWatchStatus::default(),
                        is_deleted: false,
                        spec: watch.spec,
                    });
                }
                is_new
            }
            MonitorWrite::ReplaceStatus(monitor) => {
                self.monitor.status = serde_json::from_value(serde_json::json!(monitor.status)).unwrap();
                self.monitor.version += 1;
                leader.recorder.note_monitor(self.monitor.clone(), now);
                true
            }
        };
        let is_answered = has_landed && self.random.u8(..10) > 0;
        let outcome = if is_answered {
            WriteOutcome::Landed
        } else {
            WriteOutcome::Failed(ApiError::transport(&std::fmt::Error))
        };
        leader.recorder.finish_write(ticket, outcome, now);
    }

    fn store_statuses(&mut self, leader: &mut Leader) {
        for (place, id) in leader.runs.clone() {
            let Some(run) = leader.process.engine.run(id) else {
                continue;
            };
            if self.random.bool() {
                continue;
            }
            let status = RolloutWatchStatus {
                observed_generation: 1,
                ..run.status()
            };
            if status.done_at.is_some() {
                leader.runs.remove(&place);
                leader.process.send(Input::Stop(id), self.now);
            }
            self.watches[place].status = status;
            self.tell_of_watch(leader, place, true);
        }
    }

    fn prune(&mut self, leader: &mut Leader) {
        for (place, _) in leader.prune_at.extract_if(.., |_, at| *at <= self.now) {
            assert!(
                !leader.runs.contains_key(&place),
                "a watch is pruned while it is under way"
            );
            self.watches[place].is_deleted = true;
            leader.recorder.forget_watch(id_of(place), timestamp(self.now));
        }
    }
}

fn id_of(place: usize) -> Uid {
    format!("{place:x}").parse().unwrap()
}

fn place_of(watch: Uid) -> usize {
    u64::from(watch) as usize
}
