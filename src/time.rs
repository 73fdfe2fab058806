//! Arithmetic on time that cannot overflow, delays between retries, and what is due when.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(10);

pub fn after(start: Timestamp, length: SignedDuration) -> Timestamp {
    start.checked_add(length).unwrap_or(Timestamp::MAX)
}

/// Keys in the order in which they are due. The owner of each key holds its time, so that no second index is needed.
pub struct DueTimes<K>(BTreeSet<(Timestamp, K)>);

impl<K> Default for DueTimes<K> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<K: Clone + Ord> DueTimes<K> {
    /// Moves the key from the time in `held` to `wanted`, and leaves that in `held`.
    pub fn set(&mut self, key: &K, held: &mut Option<Timestamp>, wanted: Option<Timestamp>) {
        if *held != wanted {
            if let Some(earlier) = *held {
                self.0.remove(&(earlier, key.clone()));
            }
            self.0.extend(wanted.map(|at| (at, key.clone())));
            *held = wanted;
        }
    }

    pub fn earliest(&self) -> Option<Timestamp> {
        self.0.first().map(|(at, _)| *at)
    }

    /// Returns all keys that have the earliest time.
    pub fn first_due(&self) -> impl Iterator<Item = K> {
        let earliest = self.earliest();
        let due = self.0.iter().take_while(move |(at, _)| Some(*at) == earliest);
        due.map(|(_, key)| key.clone())
    }
}

/// Delays that double with each failure.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backoff {
    failures: u8,
}

impl Backoff {
    pub fn next_delay(&mut self) -> Duration {
        let delay = LONGEST_DELAY.min(FIRST_DELAY * (1 << self.failures.min(6)));
        self.failures = self.failures.saturating_add(1);
        delay
    }
}
