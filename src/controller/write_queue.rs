//! The order of the writes to RolloutWatches, and when all of them pause.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::jiff::Timestamp;

use crate::{api_error::ApiError, hash::Uid};

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Verdict,
    Stage,
    Progress,
    /// The watch is to be deleted, because its TTL has run out.
    Expiry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub urgency: Urgency,
    pub due: Timestamp,
}

const URGENCIES: [Urgency; 4] = [Urgency::Verdict, Urgency::Stage, Urgency::Progress, Urgency::Expiry];

/// One queue for each urgency, in order of when each write is due.
#[derive(Default)]
pub struct WriteQueue([BTreeSet<(Timestamp, Uid)>; URGENCIES.len()]);

impl WriteQueue {
    pub fn insert(&mut self, watch: Uid, slot: Slot) {
        self.0[slot.urgency as usize].insert((slot.due, watch));
    }

    pub fn remove(&mut self, watch: Uid, slot: Slot) {
        self.0[slot.urgency as usize].remove(&(slot.due, watch));
    }

    /// How many statuses are waiting.
    pub fn statuses(&self) -> usize {
        self.0[..Urgency::Expiry as usize].iter().map(BTreeSet::len).sum()
    }

    /// The most urgent write that is due. Statuses count as due by `statuses_due_by`, but no watch is deleted early.
    pub fn most_urgent(&self, now: Timestamp, statuses_due_by: Timestamp) -> Option<(Uid, Slot)> {
        self.heads().find(|(_, slot)| {
            slot.due
                <= if slot.urgency == Urgency::Expiry {
                    now
                } else {
                    statuses_due_by
                }
        })
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.heads().map(|(_, slot)| slot.due).min()
    }

    fn heads(&self) -> impl Iterator<Item = (Uid, Slot)> {
        let queues = URGENCIES.into_iter().zip(&self.0);
        queues.filter_map(|(urgency, queue)| queue.first().map(|(due, watch)| (*watch, Slot { urgency, due: *due })))
    }
}

/// Each watch backs off by itself, which is not enough when thousands do. So once the apiserver has failed the writes to
/// many watches in a row, all writes pause. The pause does not grow, since those watches may be the only broken ones.
#[derive(Default)]
pub struct CircuitBreaker {
    failing: BTreeSet<Uid>,
    pub paused_until: Option<Timestamp>,
}

impl CircuitBreaker {
    const WATCHES: usize = 32;
    const PAUSE: Duration = Duration::from_secs(1);

    pub fn note(&mut self, watch: Uid, error: Option<&ApiError>, now: Timestamp) {
        match error.filter(|error| error.is_outage() || matches!(error.code(), Some(401 | 403))) {
            None => *self = Self::default(),
            Some(_) if self.failing.len() < Self::WATCHES => _ = self.failing.insert(watch),
            Some(error) => self.paused_until = Some(now + error.retry_after().max(Self::PAUSE)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::NOW;

    fn watch(number: u64) -> Uid {
        Uid::of(&number.to_string())
    }

    #[test]
    fn verdicts_go_before_all_that_has_waited_longer() {
        let mut queue = WriteQueue::default();
        let slot = |number, urgency| Slot {
            urgency,
            due: NOW - Duration::from_secs(number),
        };
        for (number, urgency) in (0..).zip(URGENCIES) {
            queue.insert(watch(number), slot(number, urgency));
        }
        for (number, urgency) in (0..).zip([Urgency::Verdict, Urgency::Stage, Urgency::Progress, Urgency::Expiry]) {
            assert_eq!(
                queue.most_urgent(NOW, NOW),
                Some((watch(number), slot(number, urgency)))
            );
            queue.remove(watch(number), slot(number, urgency));
        }
    }

    #[test]
    fn only_failures_of_many_watches_in_a_row_pause_the_rest() {
        let mut breaker = CircuitBreaker::default();
        (0..1000).for_each(|_| breaker.note(watch(0), Some(&ApiError::Silent), NOW));
        assert_eq!(breaker.paused_until, None);
        let timeout = ApiError::Timeout(Duration::ZERO);
        (0..=CircuitBreaker::WATCHES as u64).for_each(|number| breaker.note(watch(number), Some(&timeout), NOW));
        assert_eq!(breaker.paused_until, Some(NOW + CircuitBreaker::PAUSE));
        breaker.note(watch(0), None, NOW);
        assert_eq!(breaker.paused_until, None);
    }
}
