//! Takes in what the engine has found for a monitor.

use k8s_openapi::jiff::Timestamp;

use super::{MonitorState, series_of};
use crate::{
    engine::{Monitored, RunId},
    monitor::{NewRollout, WorkloadBaseline, WorkloadEvent},
    recorder::{
        action::{Action, Actions, MetricChange},
        baselines::BaselineEntry,
        link::WorkloadKey,
        series::Series,
    },
};

impl MonitorState {
    pub fn note_event(&mut self, Monitored { monitor, event, run }: Monitored, now: Timestamp, actions: &mut Actions) {
        let Some(recording) = &mut self.recording else { return };
        let Some(kind) = self.kinds.iter_mut().find(|kind| kind.id == monitor) else {
            return;
        };
        let resource = kind.plan.resource.clone();
        let key = |name| WorkloadKey {
            resource: resource.clone(),
            name,
        };
        recording.schedule.note_change(now);
        let is_awaited = self
            .stored
            .as_ref()
            .is_some_and(|stored| stored.status.observed_generation != stored.generation);
        if is_awaited && matches!(event, WorkloadEvent::Availability(_) | WorkloadEvent::Synced) {
            recording.schedule.note_urgent_change(now);
        }
        match (event, run) {
            (WorkloadEvent::Availability(cause), _) => kind.unavailable = cause,
            (WorkloadEvent::Synced, _) => {
                kind.is_synced = true;
                recording.baselines.note_complete(&resource);
                let keys = self.series.keys().filter(|key| key.resource == resource);
                for key in keys.cloned().collect::<Vec<_>>() {
                    self.settle(&key, now, actions);
                }
            }
            (WorkloadEvent::Gone { name, uid }, _) => {
                recording.baselines.set(&resource, uid, None);
                let key = key(name);
                self.stop_measuring(&key, actions);
                self.settle(&key, now, actions);
            }
            (WorkloadEvent::Started(rollout), Some(run)) => {
                self.note_start(&key(rollout.name.clone()), *rollout, run, now, actions);
            }
            (WorkloadEvent::Started(rollout), None) => {
                self.note_baseline(&key(rollout.name), rollout.baseline, true, actions)
            }
            (
                WorkloadEvent::Seen {
                    name,
                    baseline,
                    is_selected,
                },
                _,
            ) => self.note_baseline(&key(name), baseline, is_selected, actions),
        }
    }

    fn note_baseline(
        &mut self,
        key: &WorkloadKey,
        baseline: WorkloadBaseline,
        is_selected: bool,
        actions: &mut Actions,
    ) {
        let Some(recording) = &mut self.recording else { return };
        let uid = baseline.uid;
        let in_table = recording
            .baselines
            .get(&key.resource, uid)
            .map_or(0, |entry| entry.sequence);
        let entry = BaselineEntry {
            sequence: self.series.get(key).map_or(0, Series::last_sequence).max(in_table),
            baseline,
            is_selected,
        };
        recording.baselines.set(&key.resource, uid, Some(entry));
        if is_selected {
            self.begin_measuring(key, actions);
        } else {
            self.stop_measuring(key, actions);
        }
    }

    fn note_start(
        &mut self,
        key: &WorkloadKey,
        rollout: NewRollout,
        run: RunId,
        now: Timestamp,
        actions: &mut Actions,
    ) {
        let Some(recording) = &mut self.recording else { return };
        let series = series_of(&mut self.series, key, rollout.spec.target.type_name());
        recording.add(key, series, rollout, run, now);
        self.begin_measuring(key, actions);
        self.settle(key, now, actions);

        let abandoned = self
            .recording
            .as_mut()
            .and_then(|recording| recording.abandon_surplus(now, actions));
        if let Some(key) = abandoned {
            if let Some((stored, series)) = self.stored.as_ref().zip(self.series.get(&key)) {
                actions.push(Action::Abandon(stored.labels_of(&key, &series.kind)));
            }
            self.settle(&key, now, actions);
        }
    }

    /// A workload that has had no rollout has no metrics.
    fn begin_measuring(&mut self, key: &WorkloadKey, actions: &mut Actions) {
        if let Some((recording, series)) = self.recording.as_mut().zip(self.series.get(key))
            && !recording.measured.contains_key(key)
        {
            let streak = series.failure_streak();
            recording.measured.insert(key.clone(), streak);
            let has_failed = streak.has_failed();
            self.measure(key, MetricChange::Show { has_failed }, actions);
        }
    }
}
