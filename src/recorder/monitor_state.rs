//! One monitor with its watches. Either may be known before the other.

mod events;
mod writes;

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    action::{Action, Actions, MetricChange},
    link::{WatchLink, WorkloadKey},
    recording::Recording,
    series::{Pruning, Series, SeriesWatch, StoredRun, WatchStage},
    stored_monitor::StoredMonitor,
};
use crate::{
    engine::{NewMonitor, RunId},
    hash::Uid,
    monitor::{KindPlan, MonitorPlan, Retention},
    run::Unavailable,
};

/// What this process does for a monitor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Duty {
    /// The watches are still being listed. If a cache were opened before that, each of their runs would have to confirm it.
    #[default]
    Wait,
    FillCaches,
    Record,
}

#[derive(Default)]
pub struct MonitorState {
    duty: Duty,
    stored: Option<StoredMonitor>,
    retention: Option<Retention>,
    /// Why the spec cannot work.
    refusal: Option<Unavailable>,
    kinds: Vec<KindState>,
    series: BTreeMap<WorkloadKey, Series>,
    recording: Option<Recording>,
}

/// One kind of the monitor, which has a monitor in the engine.
struct KindState {
    id: RunId,
    plan: Arc<KindPlan>,
    is_synced: bool,
    unavailable: Option<Unavailable>,
}

impl MonitorState {
    pub fn namespace(&self) -> Option<&str> {
        self.stored.as_ref().map(|stored| stored.namespace.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.stored.is_none() && self.series.is_empty()
    }

    pub fn engine_ids(&self) -> impl Iterator<Item = RunId> {
        self.kinds.iter().map(|kind| kind.id)
    }

    /// Takes in the monitor as it is stored, or its deletion.
    pub fn set_stored(&mut self, stored: Option<StoredMonitor>, duty: Duty, now: Timestamp, actions: &mut Actions) {
        let generation = |stored: &Option<StoredMonitor>| stored.as_ref().map(|stored| stored.generation);
        let has_new_spec = generation(&stored) != generation(&self.stored);
        if stored.is_none() {
            self.stop_recording(actions);
        }
        self.stored = stored;
        match &mut self.recording {
            Some(_) if has_new_spec => self.replan(now, actions),
            Some(recording) => recording.schedule.note_change(now),
            None if has_new_spec => self.restart(duty, now, actions),
            None => {}
        }
    }

    pub fn set_duty(&mut self, duty: Duty, now: Timestamp, actions: &mut Actions) {
        if duty != self.duty {
            self.restart(duty, now, actions);
        }
    }

    /// Forgets all that is not stored, and resumes from what is.
    fn restart(&mut self, duty: Duty, now: Timestamp, actions: &mut Actions) {
        self.stop_recording(actions);
        self.duty = duty;
        if duty == Duty::Record
            && let Some(stored) = &self.stored
        {
            self.recording = Some(Recording::resume(actions.next_id(), stored, &self.series));
        }
        self.replan(now, actions);
    }

    /// `stored` is `None` if the watch has no status.
    pub fn note_watch(
        &mut self,
        id: Uid,
        link: &WatchLink,
        stored: Option<StoredRun>,
        now: Timestamp,
        actions: &mut Actions,
    ) {
        let key = &link.workload;
        let watches = &mut series_of(&mut self.series, key, &link.kind).watches;
        let new = || SeriesWatch {
            id,
            stage: WatchStage::Unclaimed,
            baseline: None,
            prune_at: None,
        };
        let watch = watches.entry(link.sequence).or_insert_with(new);
        // A list brings a watch that was created again before it shows that the earlier one is gone.
        if watch.id != id {
            *watch = new();
        }
        let Some(stored) = stored else {
            return self.settle(key, now, actions);
        };
        let earlier = watch.stage;
        watch.stage = stored.stage;
        watch.baseline = stored.baseline.or(watch.baseline.take());
        if earlier == stored.stage {
            return;
        }
        let is_first_status = matches!(earlier, WatchStage::Unclaimed | WatchStage::Claimed);
        if let Some(recording) = &mut self.recording {
            if is_first_status && !stored.is_own {
                // The last leader had recorded more than this one knew of when it resumed.
                return self.restart(Duty::Record, now, actions);
            }
            recording.note_stored(key, link.sequence);
            if let WatchStage::Done(end) = stored.stage
                && let Some(streak) = recording.measured.get_mut(key)
            {
                let count = streak.note(link.sequence, end);
                let has_failed = streak.has_failed();
                self.measure(key, count, actions);
                self.measure(key, MetricChange::Show { has_failed }, actions);
            }
        }
        self.settle(key, now, actions);
    }

    pub fn forget_watch(&mut self, id: Uid, link: &WatchLink, now: Timestamp, actions: &mut Actions) {
        let key = &link.workload;
        let Some(series) = self.series.get_mut(key) else { return };
        if series.watches.get(&link.sequence).is_none_or(|watch| watch.id != id) {
            return;
        }
        let removed = series.watches.remove(&link.sequence);
        if let Some(recording) = &mut self.recording
            && removed.is_some_and(|watch| watch.stage == WatchStage::Claimed)
        {
            recording.note_stored(key, link.sequence);
        }
        self.settle(key, now, actions);
    }

    /// Gives each kind a new monitor in the engine. The earlier ones stop only then, so that the streams stay open.
    fn replan(&mut self, now: Timestamp, actions: &mut Actions) {
        let spec = self
            .stored
            .as_ref()
            .map(|stored| stored.spec.as_ref().map_err(Clone::clone));
        let plan = spec.map(|spec| spec.and_then(MonitorPlan::new)).transpose();
        self.refusal = plan.as_ref().err().cloned().map(Unavailable::from);
        let plan = plan.ok().flatten();
        self.retention = plan.as_ref().map(|plan| plan.retention);
        let plans = match plan {
            Some(plan) if self.duty != Duty::Wait => plan.kinds,
            _ => Vec::new(),
        };
        let kinds = plans.into_iter().map(|plan| self.start_kind(plan, actions)).collect();
        for earlier in std::mem::replace(&mut self.kinds, kinds) {
            actions.push(Action::Stop(earlier.id));
        }
        let is_planned = |resource: &str| self.kinds.iter().any(|kind| *kind.plan.resource == *resource);
        if let Some(recording) = &mut self.recording {
            recording.baselines.retain_kinds(is_planned);
            recording.schedule.note_urgent_change(now);
        }
        let keys: Vec<(WorkloadKey, bool)> = self
            .series
            .keys()
            .map(|key| (key.clone(), is_planned(&key.resource)))
            .collect();
        for (key, is_planned) in keys {
            if !is_planned {
                self.stop_measuring(&key, actions);
            }
            self.settle(&key, now, actions);
        }
    }

    fn start_kind(&self, plan: Arc<KindPlan>, actions: &mut Actions) -> KindState {
        let mut monitor = NewMonitor {
            plan: plan.clone(),
            namespace: self.namespace().unwrap_or_default().into(),
            known: None,
            runs: BTreeMap::new(),
        };
        let mut watches = BTreeMap::new();
        if let Some((recording, stored)) = self.recording.as_ref().zip(self.stored.as_ref()) {
            monitor.known = Some(recording.baselines.known(&plan.resource, stored.unlisted()));
            let waiting = recording
                .waiting_runs()
                .filter(|(resource, ..)| **resource == plan.resource);
            monitor.runs = waiting.map(|(_, workload, run)| (workload, run)).collect();
            let of_kind = self.series.iter().filter(|(key, _)| key.resource == plan.resource);
            let under_way = of_kind.flat_map(|(_, series)| series.under_way());
            watches.extend(under_way.filter_map(|watch| Some((watch.baseline.as_ref()?.uid, watch.id))));
        }
        let id = actions.next_id();
        actions.push(Action::StartMonitor {
            id,
            monitor: Box::new(monitor),
            watches,
        });
        KindState {
            id,
            plan,
            is_synced: false,
            unavailable: None,
        }
    }

    fn stop_recording(&mut self, actions: &mut Actions) {
        let Some(recording) = self.recording.take() else { return };
        for (_, _, run) in recording.waiting_runs() {
            actions.push(Action::Stop(run));
        }
        for key in recording.measured.keys() {
            self.measure(key, MetricChange::Remove, actions);
        }
    }

    /// Draws the consequences of any change to a workload's watches.
    fn settle(&mut self, key: &WorkloadKey, now: Timestamp, actions: &mut Actions) {
        let Some(series) = self.series.get_mut(key) else { return };
        if let Some(recording) = &mut self.recording {
            recording.hand_over(key, series, now, actions);
            recording.schedule.note_change(now);
        }
        let recording = self.recording.as_ref();
        let has_found_all_starts = self
            .kinds
            .iter()
            .all(|kind| kind.is_synced || kind.plan.resource != key.resource);
        let pruning = Pruning {
            retention: self.retention,
            keeps_newest: recording
                .is_none_or(|recording| recording.behind.contains(key) || recording.catching_up.contains(key)),
            is_left_over: &|sequence| {
                has_found_all_starts && recording.is_some_and(|recording| !recording.is_waiting(key, sequence))
            },
        };
        series.prune(&pruning, actions);
        let is_needed =
            recording.is_some_and(|recording| recording.measured.contains_key(key) || recording.has_unstored(key));
        if series.watches.is_empty() && !is_needed {
            self.series.remove(key);
        }
    }

    fn measure(&self, key: &WorkloadKey, change: MetricChange, actions: &mut Actions) {
        if let Some((stored, series)) = self.stored.as_ref().zip(self.series.get(key)) {
            actions.push(Action::Measure(stored.labels_of(key, &series.kind), change));
        }
    }

    fn stop_measuring(&mut self, key: &WorkloadKey, actions: &mut Actions) {
        let removed = self
            .recording
            .as_mut()
            .and_then(|recording| recording.measured.remove(key));
        if removed.is_some() {
            self.measure(key, MetricChange::Remove, actions);
        }
    }
}

fn series_of<'a>(all: &'a mut BTreeMap<WorkloadKey, Series>, key: &WorkloadKey, kind: &str) -> &'a mut Series {
    all.entry(key.clone()).or_insert_with(|| Series {
        kind: kind.into(),
        watches: BTreeMap::new(),
    })
}
