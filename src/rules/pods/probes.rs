//! A liveness or startup probe that fails leaves no trace in a pod's status, so it is judged by its Events.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{containers::Container, problem::Crash};
use crate::{json::Json, rules::warnings::Warning, time::after};

/// Kubernetes rounds times down to the second, and an Event takes a moment to arrive.
const SLACK_SECONDS: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeKind {
    Liveness,
    Startup,
}

/// All lengths are in seconds.
#[derive(Debug)]
pub struct Probe {
    pub container: Box<str>,
    pub kind: ProbeKind,
    /// This is when the container that runs now was started.
    pub running_since: Option<Timestamp>,
    delay: u32,
    period: u32,
    timeout: u32,
    threshold: u32,
    termination_grace: u32,
}

impl Probe {
    pub fn of<'a>(container: &'a Container<'_>) -> impl Iterator<Item = Self> + 'a {
        let fields = [
            ("livenessProbe", ProbeKind::Liveness),
            ("startupProbe", ProbeKind::Startup),
        ];
        fields.into_iter().filter_map(|(field, kind)| {
            let spec: &Value = container.spec.get(field).filter(|spec| spec.is_object())?;
            let seconds = |field, default| spec.count_or(field, default) as u32;
            Some(Self {
                container: container.name().into(),
                kind,
                running_since: container.running_since(),
                delay: seconds("initialDelaySeconds", 0),
                period: seconds("periodSeconds", 10),
                timeout: seconds("timeoutSeconds", 1),
                threshold: seconds("failureThreshold", 3),
                termination_grace: seconds("terminationGracePeriodSeconds", container.termination_grace_seconds()),
            })
        })
    }

    /// Returns when the first result is due, if the kubelet begins to probe no earlier than `not_before`.
    pub fn first_result_at(&self, not_before: Option<Timestamp>) -> Option<Timestamp> {
        let begins = later(self.running_since?, self.delay.into());
        Some(self.after_tries(begins.max(not_before.unwrap_or(begins)), 1))
    }

    /// Returns the latest miss in the running container, and until when it means that the probe is failing.
    pub fn latest_miss<'w>(&self, warnings: &'w [Warning]) -> Option<(&'w Warning, Timestamp)> {
        let misses = self.misses(warnings, self.running_since?, Timestamp::MAX);
        let latest = *misses.last()?;
        let mut until = self.after_tries(latest.last?, 2);
        // The kubelet stops probing a container that it is killing, and that container may take its time to exit.
        let is_one_streak = |miss: &Warning| {
            let longest = i64::from(self.period.max(self.timeout)).saturating_mul(miss.count);
            miss.first < self.running_since || miss.first.map(|first| later(first, longest)) >= miss.last
        };
        if self.reach_threshold(&misses) && is_one_streak(latest) {
            until = later(until, self.termination_grace.into());
        }
        Some((latest, until))
    }

    /// Returns the last of the misses for which the kubelet killed a container, if that is how it ended.
    pub fn fatal_miss<'w>(&self, crash: Crash, warnings: &'w [Warning]) -> Option<&'w Warning> {
        let (started, finished) = crash.started.zip(crash.finished)?;
        let pauses = i64::from(self.threshold.saturating_sub(1));
        let shortest_life = i64::from(self.delay) + pauses * i64::from(self.period) - 1;
        let misses = self.misses(warnings, started, finished);
        let was_killed = self.reach_threshold(&misses) && later(started, shortest_life) <= finished;
        if was_killed { misses.last().copied() } else { None }
    }

    /// Returns when the running container would have been killed if this probe never passed.
    pub fn probation_ends_at(&self) -> Option<Timestamp> {
        Some(self.after_tries(later(self.running_since?, self.delay.into()), self.threshold))
    }

    fn misses<'w>(&self, warnings: &'w [Warning], from: Timestamp, to: Timestamp) -> Vec<&'w Warning> {
        let prefix = match self.kind {
            ProbeKind::Liveness => "Liveness probe",
            ProbeKind::Startup => "Startup probe",
        };
        let is_own = |warning: &Warning| {
            warning.reason == "Unhealthy"
                && warning.message.starts_with(prefix)
                && (warning.container.is_empty() || *warning.container == *self.container)
        };
        warnings
            .iter()
            .filter(|warning| is_own(warning) && warning.last >= Some(from) && warning.first <= Some(to))
            .collect()
    }

    fn reach_threshold(&self, misses: &[&Warning]) -> bool {
        // The kubelet kills no container for a probe that "errored", which is one that could not be run.
        let failures = misses.iter().filter(|miss| miss.message.contains(" probe failed"));
        failures.map(|miss| miss.count).sum::<i64>() >= self.threshold.into()
    }

    fn after_tries(&self, start: Timestamp, tries: u32) -> Timestamp {
        let periods = i64::from(self.period) * i64::from(tries);
        later(start, periods + i64::from(self.timeout) + SLACK_SECONDS)
    }
}

fn later(start: Timestamp, seconds: i64) -> Timestamp {
    after(start, SignedDuration::from_secs(seconds))
}
