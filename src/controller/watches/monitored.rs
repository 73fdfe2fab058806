//! Carries out what the recorder asks for the watches of monitors.

use super::Watches;
use crate::{
    controller::watch_state::{StatusSource, Unsent},
    engine::{Input, RunId},
    hash::Uid,
    recorder::Action,
    run::Transition,
    runtime::now,
};

impl Watches {
    pub fn follow_monitors(&mut self) {
        for monitored in self.driver.take_monitored() {
            self.recorder.note_event(monitored, now());
        }
        for action in self.recorder.take_actions() {
            match action {
                Action::StartMonitor {
                    id,
                    mut monitor,
                    watches,
                } => {
                    let run_of = |(workload, watch)| Some((workload, self.states.get(&watch)?.run()?));
                    for (workload, run) in watches.into_iter().filter_map(run_of) {
                        // A rollout that still waits for its watch is the later one.
                        monitor.runs.entry(workload).or_insert(run);
                    }
                    self.driver.send(Input::StartMonitor(id, monitor));
                }
                Action::Stop(id) => self.driver.send(Input::Stop(id)),
                Action::HandOver { watch, run } => self.hand_over(watch, run),
                Action::Prune { watch, at } => {
                    if let Some(state) = self.state(watch) {
                        state.prune_at = at;
                        self.schedule(watch);
                    }
                }
                Action::Abandon(workload) => tracing::warn!(
                    namespace = workload.namespace,
                    monitor = workload.monitor,
                    kind = workload.kind,
                    name = workload.name,
                    "a rollout is not recorded, because too many are waiting for a watch"
                ),
                Action::Measure(workload, change) => {
                    if let Some(metrics) = &self.health.metrics.workloads {
                        metrics.apply(&workload, change);
                    }
                }
            }
        }
    }

    fn hand_over(&mut self, id: Uid, run: RunId) {
        let unclaimed = self.state(id).and_then(|state| match &mut state.source {
            StatusSource::Unclaimed(watch) => watch.take(),
            _ => None,
        });
        let (Some(watch), Some(begun)) = (unclaimed, self.driver.engine().run(run)) else {
            return self.driver.send(Input::Stop(run));
        };
        let mut stages = Vec::new();
        let source = if begun.plan().hash == watch.run_hash {
            stages.extend(begun.is_started().then_some(Transition::Started));
            stages.extend(begun.is_done().then_some(Transition::Done));
            StatusSource::Run(run)
        } else {
            // An admission webhook has changed the spec, or an earlier spec of the monitor gave it.
            self.driver.send(Input::Stop(run));
            self.begin(*watch, false, now())
        };
        self.set_source(id, source);
        let Some(state) = self.states.get_mut(&id) else { return };
        state.unannounced = stages;
        state.unsent = Unsent::Record;
        self.owners.extend(state.run().map(|run| (run, id)));
        self.schedule(id);
    }
}
