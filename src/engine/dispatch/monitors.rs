//! Reconciles monitors, and begins a run for each rollout that they find.

use k8s_openapi::jiff::Timestamp;

use super::{Effect, Engine, Monitored, RunSlot};
use crate::{
    engine::{active_run::ActiveRun, subscriptions::RunId},
    monitor::{NewRollout, WorkloadBaseline, WorkloadEvent},
    run::{HintStyle, Plan, Run},
};

impl Engine {
    pub(super) fn reconcile_monitor(&mut self, id: RunId, now: Timestamp, effects: &mut Vec<Effect>) {
        let Some(slot) = self.monitors.get_mut(&id) else { return };
        let is_active = |run| self.runs.get(&run).is_some_and(|slot| slot.active.is_some());
        let events = slot.monitor.reconcile(&mut self.shared, is_active, now);
        let wake_at = slot.monitor.wake_at().filter(|at| *at > now);
        self.timers.set(&id, &mut slot.wake_at, wake_at);
        for mut event in events {
            if let WorkloadEvent::Seen { baseline, .. } = &event {
                self.keep_run_up_to_date(id, baseline, effects);
            }
            let run = match &mut event {
                WorkloadEvent::Started(rollout) => self.begin_monitored_run(id, rollout, now),
                _ => None,
            };
            effects.push(Effect::Monitored(Monitored {
                monitor: id,
                event,
                run,
            }));
            if let Some(run) = run {
                self.reconcile(run, now, effects);
            }
        }
    }

    pub(super) fn stop_monitor(&mut self, id: RunId) {
        let Some(mut slot) = self.monitors.remove(&id) else {
            return;
        };
        self.timers.set(&id, &mut slot.wake_at, None);
        slot.monitor.unsubscribe(&mut self.shared.subscriptions);
        self.may_have_unused_samples = true;
    }

    /// Gives the run that is under way the new baseline, so that its verdict is stored with the baseline for the next.
    fn keep_run_up_to_date(&mut self, monitor: RunId, baseline: &WorkloadBaseline, effects: &mut Vec<Effect>) {
        if let Some(id) = self
            .monitors
            .get(&monitor)
            .and_then(|slot| slot.monitor.run_of(baseline.uid))
            && let Some(slot) = self.runs.get_mut(&id)
            && !slot.run.is_done()
        {
            slot.run.note_monitor_baseline(baseline.to_string());
            effects.push(Effect::Store(id));
        }
    }

    /// Returns `None` if no watch could name the workload.
    fn begin_monitored_run(&mut self, monitor: RunId, rollout: &mut NewRollout, now: Timestamp) -> Option<RunId> {
        let monitor = &mut self.monitors.get_mut(&monitor)?.monitor;
        let plan = Plan::new(&rollout.spec, HintStyle::Fields).ok()?;
        let run = Run::monitored(plan, rollout.before.take()?, now);
        self.monitored_runs_begun += 1;
        let id = RunId(RunId::FIRST_OF_ENGINE + self.monitored_runs_begun);
        monitor.note_run(rollout.baseline.uid, id);
        let active = ActiveRun::new(id, &run, monitor.namespace().into(), monitor.trust_for_run());
        let slot = RunSlot {
            run,
            active: Some(active),
            wake_at: None,
        };
        self.runs.insert(id, Box::new(slot));
        Some(id)
    }
}
