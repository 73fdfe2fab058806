//! The writes of one monitor: new watches, and its own status.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::MonitorState;
use crate::{
    api::RolloutMonitorStatus,
    recorder::{
        action::{Actions, MonitorWrite, WriteOutcome, WriteTicket},
        baselines,
        link::name_of_watch,
        status::{NotReady, ready_condition},
    },
};

impl MonitorState {
    pub fn next_write_at(&self) -> Option<Timestamp> {
        let recording = self.recording.as_ref()?;
        recording
            .next_creation_at()
            .into_iter()
            .chain(recording.schedule.due())
            .min()
    }

    /// Takes the write that is due first. Returns `None` if it proves needless.
    pub fn take_write(&mut self, now: Timestamp, actions: &mut Actions) -> Option<(WriteTicket, MonitorWrite)> {
        let due = self.next_write_at();
        let (recording, stored) = self.recording.as_mut().zip(self.stored.as_ref())?;
        let mut ticket = WriteTicket {
            monitor: stored.id(),
            recording: recording.id,
            watch: None,
        };
        if recording.next_creation_at() != due {
            return Some((ticket, self.take_status_write(now, actions)?));
        }
        let (key, sequence, spec) = recording.take_creation()?;
        let watch = stored.new_watch(&name_of_watch(ticket.monitor, &key, sequence), spec);
        ticket.watch = Some((key, sequence));
        Some((ticket, MonitorWrite::CreateWatch(Box::new(watch))))
    }

    pub fn finish_write(
        &mut self,
        ticket: WriteTicket,
        outcome: WriteOutcome,
        now: Timestamp,
        actions: &mut Actions,
    ) -> Option<Duration> {
        let recording = self
            .recording
            .as_mut()
            .filter(|recording| recording.id == ticket.recording)?;
        if let Some((key, sequence)) = ticket.watch {
            recording.finish_creation(&key, sequence, outcome, now);
            self.settle(&key, now, actions);
            return None;
        }
        let delay = recording.schedule.note_finished(outcome.error(), now);
        if delay.is_none() {
            self.note_baselines_stored(now, actions);
        }
        delay
    }

    fn take_status_write(&mut self, now: Timestamp, actions: &mut Actions) -> Option<MonitorWrite> {
        let status = self.status(now);
        let (recording, stored) = self.recording.as_mut().zip(self.stored.as_ref())?;
        let bytes = status
            .as_ref()
            .map_or(0, |status| baselines::bytes_of(&status.baselines));
        recording.schedule.note_taken(bytes, now);
        let status = status?;
        recording.catching_up.append(&mut recording.behind);
        if status == stored.status {
            self.note_baselines_stored(now, actions);
            return None;
        }
        recording.schedule.note_sent();
        Some(MonitorWrite::ReplaceStatus(Box::new(stored.with_status(status))))
    }

    fn note_baselines_stored(&mut self, now: Timestamp, actions: &mut Actions) {
        let caught_up = self
            .recording
            .as_mut()
            .map(|recording| std::mem::take(&mut recording.catching_up));
        for key in caught_up.into_iter().flatten() {
            self.settle(&key, now, actions);
        }
    }

    /// Returns `None` until the cluster has answered for every kind.
    fn status(&self, now: Timestamp) -> Option<RolloutMonitorStatus> {
        let (recording, stored) = self.recording.as_ref().zip(self.stored.as_ref())?;
        if self
            .kinds
            .iter()
            .any(|kind| !kind.is_synced && kind.unavailable.is_none())
        {
            return None;
        }
        let baselines = recording.storable_baselines(&self.series).store();
        let causes = self.kinds.iter().filter_map(|kind| kind.unavailable.as_ref());
        let unavailable = causes.chain(&self.refusal).max_by_key(|cause| cause.rank());
        let too_large = baselines
            .is_none()
            .then(|| NotReady::TooManyWorkloads(recording.baselines.count_all()));
        let problem = unavailable.cloned().map(NotReady::Unavailable);
        let problem = problem.or_else(|| recording.creation_failure()).or(too_large);
        let with_watch: usize = self.series.values().map(|series| series.under_way().count()).sum();
        Some(RolloutMonitorStatus {
            observed_generation: stored.generation,
            conditions: vec![ready_condition(problem.as_ref(), stored, now)],
            workloads: recording.baselines.count_selected() as i64,
            rollouts_under_way: (with_watch + recording.count_waiting()) as i64,
            baselines: baselines.unwrap_or_default(),
        })
    }
}
