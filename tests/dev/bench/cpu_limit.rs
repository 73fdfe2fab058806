//! Holds a process to a tenth of a core with signals, since a cgroup would need root.

use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::usage::processor_time;
use crate::support::sandbox::Server;

/// These are the period and the quota of a container whose CPU limit is 100m.
pub const PERIOD: Duration = Duration::from_millis(100);
const QUOTA: Duration = Duration::from_millis(10);
const CHECK_INTERVAL: Duration = Duration::from_millis(1);

/// As in a cgroup, the quota is CPU time. A window of wall time would give less, because the process must also wait for a
/// core.
pub struct CpuLimit<'a> {
    process: &'a Server,
    /// The CPU time that the process may have used in all by the end of the period.
    allowed: Duration,
}

impl<'a> CpuLimit<'a> {
    pub fn new(process: &'a Server) -> Self {
        Self {
            process,
            allowed: processor_time(process.id()),
        }
    }

    /// Lets the process use up its quota, and stops it for the rest of the period. It stays stopped for each further
    /// quota that it has used up in advance.
    pub fn enforce_for_one_period(&mut self) {
        let ends_at = Instant::now() + PERIOD;
        let used = || processor_time(self.process.id());
        // What was left of the last quota is lost, and what was used beyond it is paid back.
        self.allowed = self.allowed.min(used()) + QUOTA;
        while Instant::now() < ends_at {
            if used() < self.allowed {
                sleep(CHECK_INTERVAL);
                continue;
            }
            self.process.signal(Signal::STOP);
            sleep(ends_at.saturating_duration_since(Instant::now()));
            while used() >= self.allowed + QUOTA {
                sleep(PERIOD);
                self.allowed += QUOTA;
            }
            self.process.signal(Signal::CONT);
        }
    }
}
