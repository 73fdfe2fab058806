//! Which failures count against a run, and since when.

use std::collections::HashSet;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    rules::{Failure, FailurePolicy, Finding},
    time::after,
};

const MAX_PREEXISTING: usize = 5000;
const MAX_TIMERS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FailureTimers {
    /// The keys of the failures that were there at the baseline. They only block.
    pub preexisting: Vec<String>,
    pub running: Vec<FailureTimer>,
}

/// The grace period of one failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailureTimer {
    pub key: String,
    pub since: Timestamp,
}

impl FailureTimers {
    pub fn note_preexisting<'a>(&mut self, findings: impl Iterator<Item = &'a Finding>) {
        let room = MAX_PREEXISTING.saturating_sub(self.preexisting.len());
        self.preexisting
            .extend(failures(findings).map(|(_, failure)| failure.key.clone()).take(room));
    }

    /// Forgets the preexisting failures that have cleared, so that they count if they come back.
    pub fn forget_cleared(&mut self, findings: &[&Finding]) {
        if !self.preexisting.is_empty() {
            let present: HashSet<&String> = failures(findings.iter().copied())
                .map(|(_, failure)| &failure.key)
                .collect();
            self.preexisting.retain(|key| present.contains(key));
        }
    }

    /// The first failure that needs no grace period.
    pub fn immediate<'a>(&self, findings: &[&'a Finding]) -> Option<&'a Finding> {
        let mut counted = self.counted(findings).into_iter();
        counted
            .find(|(_, failure)| failure.policy == FailurePolicy::Immediate)
            .map(|(finding, _)| finding)
    }

    /// Starts and stops the timers. Returns the active failure whose grace period ends first, and when that is.
    pub fn update<'a>(
        &mut self,
        findings: &[&'a Finding],
        grace_period: SignedDuration,
        now: Timestamp,
    ) -> Option<(&'a Finding, Timestamp)> {
        let counted = self.counted(findings);
        // A failure in a status that is stale for a moment keeps its timer, or an autoscaler would keep resetting it.
        let in_status = failures(findings.iter().copied()).filter(|(_, failure)| failure.from_status);
        let lasting: HashSet<&String> = counted
            .iter()
            .copied()
            .chain(in_status)
            .map(|(_, failure)| &failure.key)
            .collect();
        self.running.retain(|timer| lasting.contains(&timer.key));
        for (_, failure) in &counted {
            if self.running.len() < MAX_TIMERS && self.since(failure).is_none() {
                self.running.push(FailureTimer {
                    key: failure.key.clone(),
                    since: now,
                });
            }
        }
        counted
            .into_iter()
            .filter(|(_, failure)| failure.policy == FailurePolicy::AfterGracePeriod)
            .filter_map(|(finding, failure)| Some((finding, after(self.since(failure)?, grace_period))))
            .min_by_key(|(_, end)| *end)
    }

    /// Keeps a stretch of time out of every grace period.
    pub fn postpone(&mut self, length: SignedDuration) {
        for timer in &mut self.running {
            timer.since = after(timer.since, length);
        }
    }

    fn since(&self, failure: &Failure) -> Option<Timestamp> {
        self.running
            .iter()
            .find(|timer| timer.key == failure.key)
            .map(|timer| timer.since)
    }

    fn counted<'a>(&self, findings: &[&'a Finding]) -> Vec<(&'a Finding, &'a Failure)> {
        let preexisting: HashSet<&String> = self.preexisting.iter().collect();
        failures(findings.iter().copied())
            .filter(|(_, failure)| failure.policy != FailurePolicy::Ignore && !preexisting.contains(&failure.key))
            .collect()
    }
}

fn failures<'a>(findings: impl Iterator<Item = &'a Finding>) -> impl Iterator<Item = (&'a Finding, &'a Failure)> {
    findings.filter_map(|finding| Some((finding, finding.failure.as_ref()?)))
}
