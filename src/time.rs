//! Arithmetic on time that cannot overflow, and delays between retries.

use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(10);

pub fn after(start: Timestamp, length: SignedDuration) -> Timestamp {
    start.checked_add(length).unwrap_or(Timestamp::MAX)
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
