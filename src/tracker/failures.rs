//! Which failures count against a run, and since when.

use std::collections::HashSet;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    rules::{Failure, FailurePolicy, Finding, LONGEST_FAILING},
    time::after,
};

const MAX_PREEXISTING: usize = 5000;
const MAX_TIMERS: usize = 50;
const _: () = assert!(
    MAX_TIMERS <= LONGEST_FAILING,
    "a sample of pods must have all that have a timer"
);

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

    /// Returns the keys of all failures that are remembered or timed.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.preexisting
            .iter()
            .chain(self.running.iter().map(|timer| &timer.key))
    }

    /// Forgets the preexisting failures that have cleared, so that they count if they come back.
    pub fn forget_cleared(&mut self, findings: &[&Finding], hidden: &[&String]) {
        if !self.preexisting.is_empty() {
            let present: HashSet<&String> = failures(findings.iter().copied())
                .map(|(_, failure)| &failure.key)
                .chain(hidden.iter().copied())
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
    ///
    /// `hidden` has the keys of failures that have not cleared, though no finding shows them.
    pub fn update<'a>(
        &mut self,
        findings: &[&'a Finding],
        hidden: &[&String],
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
            .flat_map(|(_, failure)| [first_key(failure), latest_key(failure)])
            .chain(hidden.iter().copied())
            .collect();
        self.running.retain(|timer| lasting.contains(&timer.key));
        for (_, failure) in &counted {
            // A failure that can end no run needs a timer only as the first of a series.
            let needs_timer = failure.policy != FailurePolicy::KeepTimer || failure.repeat.is_some();
            if needs_timer && (self.running.len() < MAX_TIMERS || self.since(first_key(failure)).is_some()) {
                let unseen_for = failure.repeat.as_ref().map(|repeat| repeat.unseen_for);
                self.start(first_key(failure), after(now, -unseen_for.unwrap_or_default()));
                self.start(latest_key(failure), now);
            }
        }
        counted
            .into_iter()
            .filter(|(_, failure)| failure.policy == FailurePolicy::AfterGracePeriod)
            .filter_map(|(finding, failure)| Some((finding, self.grace_ends_at(failure, grace_period)?)))
            .min_by_key(|(_, end)| *end)
    }

    /// Returns when the oldest failure began that will end the run if it lasts.
    pub fn oldest(&self, findings: &[&Finding]) -> Option<Timestamp> {
        if self.running.is_empty() {
            return None;
        }
        let counted = self.counted(findings).into_iter().map(|(_, failure)| failure);
        let lasting =
            counted.filter(|failure| failure.policy == FailurePolicy::AfterGracePeriod || failure.repeat.is_some());
        lasting.filter_map(|failure| self.since(first_key(failure))).min()
    }

    /// Keeps a stretch of time out of every grace period.
    pub fn postpone(&mut self, length: SignedDuration) {
        for timer in &mut self.running {
            timer.since = after(timer.since, length);
        }
    }

    /// A failure that repeats has no end to its grace period until it is seen again after that end.
    fn grace_ends_at(&self, failure: &Failure, grace_period: SignedDuration) -> Option<Timestamp> {
        let end = after(self.since(first_key(failure))?, grace_period);
        let awaits_next_try = failure.repeat.is_some() && self.since(latest_key(failure))? < end;
        (!awaits_next_try).then_some(end)
    }

    fn start(&mut self, key: &str, now: Timestamp) {
        if self.since(key).is_none() {
            self.running.push(FailureTimer {
                key: key.into(),
                since: now,
            });
        }
    }

    fn since(&self, key: &str) -> Option<Timestamp> {
        let timer = self.running.iter().find(|timer| timer.key == key)?;
        Some(timer.since)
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

fn first_key(failure: &Failure) -> &String {
    failure.repeat.as_ref().map_or(&failure.key, |repeat| &repeat.series)
}

fn latest_key(failure: &Failure) -> &String {
    failure.repeat.as_ref().map_or(&failure.key, |repeat| &repeat.latest)
}
