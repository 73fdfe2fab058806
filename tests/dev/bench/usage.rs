//! What a process costs, from /proc.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A figure of `/proc/PID/status`, in MiB: `VmRSS` is now, and `VmHWM` the peak.
pub fn memory(process: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix(field))?
        .split_whitespace()
        .nth(1)?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.)
}

/// The CPU time of the process's living threads.
pub fn processor_time(process: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let nanoseconds = |stat: String| stat.split(' ').next()?.parse::<u64>().ok();
    Duration::from_nanos(
        threads
            .filter_map(|thread| nanoseconds(fs::read_to_string(thread.path().join("schedstat")).ok()?))
            .sum(),
    )
}

/// The CPU time of the children that have been waited for, in the kernel's ticks of 10 ms.
fn children_time() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let ticks = stat
        .rsplit(") ")
        .next()
        .unwrap()
        .split(' ')
        .skip(13)
        .take(2)
        .map(|field| field.parse::<u64>().unwrap());
    Duration::from_millis(10 * ticks.sum::<u64>())
}

/// Milliseconds, in order.
pub struct Samples(Vec<f64>);

impl FromIterator<Duration> for Samples {
    fn from_iter<I: IntoIterator<Item = Duration>>(lengths: I) -> Self {
        let mut samples: Vec<f64> = lengths.into_iter().map(|length| length.as_secs_f64() * 1e3).collect();
        samples.sort_by(f64::total_cmp);
        Self(samples)
    }
}

impl Samples {
    /// The percentile, by nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }
}

pub struct Cost {
    pub median_ms: f64,
    pub processor_ms: f64,
    pub peak_mebibytes: f64,
}

/// The cost of a command that must succeed. The first run fills whatever cache it keeps.
pub fn cost(command: &mut Command, runs: u32) -> Cost {
    command.stdout(Stdio::null());
    let mut run = || {
        let began = Instant::now();
        assert!(command.status().unwrap().success(), "{command:?} failed");
        began.elapsed()
    };
    run();
    let before = children_time();
    let median_ms = (0..runs).map(|_| run()).collect::<Samples>().percentile(50);
    let processor_ms = (children_time() - before).as_secs_f64() * 1e3 / f64::from(runs);
    // The peak can be read only while the process lives, which takes a core, so these runs are not timed.
    let peak = |_| {
        let mut child = command.spawn().unwrap();
        let peak = std::iter::from_fn(|| memory(child.id(), "VmHWM")).last();
        child.wait().unwrap();
        peak.unwrap_or(0.)
    };
    Cost {
        median_ms,
        processor_ms,
        peak_mebibytes: (0..5).map(peak).fold(0., f64::max),
    }
}
