//! The order of the writes to RolloutWatches, and when all of them pause.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;

use crate::{api_error::ApiError, hash::Uid};

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Verdict,
    Stage,
    /// The reason has changed, or the record from which the run would resume.
    Progress,
    /// Only the message, the counts or the blockers have changed.
    Wording,
    /// The watch is to be deleted, because its TTL has run out.
    Expiry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub urgency: Urgency,
    pub due: Timestamp,
}

/// Wording is not written for this long after the engine was last behind with its events, which hold the verdicts.
const WORDING_PAUSE: Duration = Duration::from_secs(1);
/// A process that is always behind must still say what each run waits for.
const LONGEST_WORDING_PAUSE: Duration = Duration::from_secs(10);

const URGENCIES: [Urgency; 5] = [
    Urgency::Verdict,
    Urgency::Stage,
    Urgency::Progress,
    Urgency::Wording,
    Urgency::Expiry,
];

#[derive(Default)]
pub struct WriteQueue {
    /// There is one queue for each urgency, in order of when each write is due.
    queues: [BTreeSet<(Timestamp, Uid)>; URGENCIES.len()],
    /// This counts the writes of [`Urgency::Wording`] by namespace.
    wordings: HashMap<Box<str>, usize>,
}

impl WriteQueue {
    pub fn insert(&mut self, watch: Uid, namespace: &str, slot: Slot) {
        self.queues[slot.urgency as usize].insert((slot.due, watch));
        if slot.urgency == Urgency::Wording {
            *self.wordings.entry(namespace.into()).or_default() += 1;
        }
    }

    pub fn remove(&mut self, watch: Uid, namespace: &str, slot: Slot) {
        self.queues[slot.urgency as usize].remove(&(slot.due, watch));
        if slot.urgency == Urgency::Wording
            && let Some(count) = self.wordings.get_mut(namespace)
        {
            *count -= 1;
            if *count == 0 {
                self.wordings.remove(namespace);
            }
        }
    }

    pub fn wordings_in(&self, namespace: &str) -> usize {
        self.wordings.get(namespace).copied().unwrap_or_default()
    }

    /// How many statuses are waiting.
    pub fn statuses(&self) -> usize {
        self.queues[..Urgency::Expiry as usize].iter().map(BTreeSet::len).sum()
    }

    /// The most urgent write that is due. Statuses count as due by `statuses_due_by`, but no watch is deleted early.
    pub fn most_urgent(
        &self,
        now: Timestamp,
        statuses_due_by: Timestamp,
        fell_behind_at: Option<Timestamp>,
    ) -> Option<(Uid, Slot)> {
        self.heads(fell_behind_at).find(|(_, slot)| {
            slot.due
                <= if slot.urgency == Urgency::Expiry {
                    now
                } else {
                    statuses_due_by
                }
        })
    }

    pub fn next_due(&self, fell_behind_at: Option<Timestamp>) -> Option<Timestamp> {
        self.heads(fell_behind_at).map(|(_, slot)| slot.due).min()
    }

    fn heads(&self, fell_behind_at: Option<Timestamp>) -> impl Iterator<Item = (Uid, Slot)> {
        URGENCIES
            .into_iter()
            .zip(&self.queues)
            .filter_map(move |(urgency, queue)| {
                let (mut due, watch) = *queue.first()?;
                if urgency == Urgency::Wording
                    && let Some(behind_at) = fell_behind_at
                {
                    due = (behind_at + WORDING_PAUSE).clamp(due, due + LONGEST_WORDING_PAUSE);
                }
                Some((watch, Slot { urgency, due }))
            })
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
            queue.insert(watch(number), "shop", slot(number, urgency));
        }
        for (number, urgency) in (0..).zip([
            Urgency::Verdict,
            Urgency::Stage,
            Urgency::Progress,
            Urgency::Wording,
            Urgency::Expiry,
        ]) {
            assert_eq!(
                queue.most_urgent(NOW, NOW, None),
                Some((watch(number), slot(number, urgency)))
            );
            queue.remove(watch(number), "shop", slot(number, urgency));
        }
        assert!(queue.wordings.is_empty());
    }

    #[test]
    fn wording_waits_while_the_engine_is_behind_but_not_for_ever() {
        let mut queue = WriteQueue::default();
        let slot = |urgency| Slot { urgency, due: NOW };
        queue.insert(watch(0), "shop", slot(Urgency::Wording));
        assert_eq!(queue.next_due(Some(NOW - WORDING_PAUSE)), Some(NOW));
        assert_eq!(queue.next_due(Some(NOW)), Some(NOW + WORDING_PAUSE));
        assert_eq!(
            queue.next_due(Some(NOW + LONGEST_WORDING_PAUSE)),
            Some(NOW + LONGEST_WORDING_PAUSE)
        );

        queue.insert(watch(1), "shop", slot(Urgency::Progress));
        assert_eq!(queue.next_due(Some(NOW)), Some(NOW));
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
