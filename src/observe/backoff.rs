use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(10);

/// Delays that double, with jitter so that many retries do not come at once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backoff {
    failures: u8,
}

impl Backoff {
    pub fn next_delay(&mut self) -> Duration {
        let full = LONGEST.min(FIRST * (1 << self.failures.min(6)));
        self.failures = self.failures.saturating_add(1);
        full.mul_f64(0.75 + fastrand::f64() / 4.0)
    }
}
