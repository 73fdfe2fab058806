//! The status of a monitor, and when it is next written.

use std::time::Duration;

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::{SignedDuration, Timestamp},
};

use super::{baselines::MAX_BASELINES_BYTES, stored_monitor::StoredMonitor};
use crate::{
    api_error::ApiError,
    rules::MAX_MESSAGE,
    run::Unavailable,
    text,
    time::{Backoff, after},
};

/// A rollout changes the status several times in a row.
const DELAY: SignedDuration = SignedDuration::from_secs(1);
/// A large status is written less often, so that one monitor adds no more than this to etcd each second.
const BYTES_PER_SECOND: usize = 100_000;

/// Why a rollout might get no watch.
#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error(transparent)]
    Unavailable(Unavailable),
    #[error("Cannot create the watch for {workload}: {}", explain(cause))]
    CreateFailed { workload: String, cause: ApiError },
    #[error(
        "The record of {0} objects is larger than the limit of {MAX_BASELINES_BYTES} bytes, so a rollout that starts while \
         the controller is down gets no watch; give each kind a monitor of its own, or use several namespaces"
    )]
    TooManyWorkloads(usize),
}

#[derive(Default)]
pub struct StatusSchedule {
    due: Option<Timestamp>,
    not_before: Option<Timestamp>,
    is_in_flight: bool,
    backoff: Backoff,
}

fn explain(cause: &ApiError) -> String {
    match cause.code() {
        Some(409) => "it exists, but the controller's --watch-selector leaves it out".into(),
        _ => cause.to_string(),
    }
}

pub fn ready_condition(problem: Option<&NotReady>, monitor: &StoredMonitor, now: Timestamp) -> Condition {
    let (status, reason) = match problem {
        None => ("True", "Monitoring".into()),
        Some(NotReady::Unavailable(cause)) => ("False", cause.reason().to_string()),
        Some(NotReady::CreateFailed { .. }) => ("False", "CreateFailed".into()),
        Some(NotReady::TooManyWorkloads(_)) => ("False", "TooManyWorkloads".into()),
    };
    let message = match (problem, Vec::from_iter(&monitor.unknown_sinks).as_slice()) {
        (Some(problem), _) => problem.to_string(),
        (None, []) => "Every rollout gets a watch".into(),
        (None, sinks) => format!(
            "Every rollout gets a watch, but this namespace has no sink {}",
            text::some_of(sinks)
        ),
    };
    let stored = &monitor.status;
    let mut earlier = stored.conditions.iter().filter(|_| stored.observed_generation > 0);
    let unchanged = earlier.find(|earlier| earlier.type_ == "Ready" && earlier.status == status);
    Condition {
        type_: "Ready".into(),
        status: status.into(),
        reason,
        message: text::sanitize(&message, MAX_MESSAGE),
        observed_generation: Some(monitor.generation),
        last_transition_time: unchanged.map_or(Time(now), |earlier| earlier.last_transition_time.clone()),
    }
}

impl StatusSchedule {
    pub fn due(&self) -> Option<Timestamp> {
        if self.is_in_flight { None } else { self.due }
    }

    /// Notes that the status may have changed.
    pub fn note_change(&mut self, now: Timestamp) {
        let earliest = after(now, DELAY);
        self.due
            .get_or_insert(self.not_before.map_or(earliest, |at| at.max(earliest)));
    }

    /// Notes that someone waits for the answer to a new spec.
    pub fn note_urgent_change(&mut self, now: Timestamp) {
        self.due = Some(now);
    }

    /// Notes that a status of this size has been worked out, or none yet.
    pub fn note_taken(&mut self, bytes: usize, now: Timestamp) {
        let pause = SignedDuration::from_secs((bytes / BYTES_PER_SECOND) as i64);
        self.due = None;
        self.not_before = Some(after(now, pause));
    }

    pub fn note_sent(&mut self) {
        self.is_in_flight = true;
    }

    /// Returns how far the back-off has grown, if the write has failed.
    pub fn note_finished(&mut self, error: Option<&ApiError>, now: Timestamp) -> Option<Duration> {
        self.is_in_flight = false;
        let Some(error) = error else {
            self.backoff = Backoff::default();
            return None;
        };
        let delay = retry_delay(&mut self.backoff, error);
        self.due = Some(now + delay).max(self.not_before);
        Some(delay)
    }
}

pub fn retry_delay(backoff: &mut Backoff, error: &ApiError) -> Duration {
    backoff.next_delay().max(error.retry_after())
}
