//! The last line of `history`: how many rollouts there were, how many failed, and how long they took.

use std::fmt;

use super::entry::{HistoryEntry, HistoryOutcome};
use crate::text;

#[derive(Default)]
pub struct HistoryTotals {
    rollouts: usize,
    finished: usize,
    failed: usize,
    seconds: Vec<u64>,
}

impl HistoryTotals {
    pub fn add(&mut self, entry: &HistoryEntry) {
        self.rollouts += 1;
        self.finished += usize::from(entry.outcome.is_some());
        self.failed += usize::from(entry.has_failed());
        // A rollout that was overtaken was cut short.
        if entry.outcome != Some(HistoryOutcome::Superseded) {
            self.seconds.extend(entry.seconds);
        }
    }

    fn median_seconds(&self) -> Option<u64> {
        let mut seconds = self.seconds.clone();
        seconds.sort_unstable();
        let upper = seconds.get(seconds.len() / 2)?;
        let lower = seconds.get((seconds.len() - 1) / 2)?;
        Some(lower.midpoint(*upper))
    }
}

impl fmt::Display for HistoryTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::counted(self.rollouts as i64, "rollout"))?;
        if self.finished < self.rollouts {
            write!(f, ", {} under way", self.rollouts - self.finished)?;
        }
        if self.finished > 0 {
            let percent = 100. * self.failed as f64 / self.finished as f64;
            write!(f, ", {} of {} failed ({percent:.0}%)", self.failed, self.finished)?;
        }
        if let Some(median) = self.median_seconds() {
            write!(f, ", median duration {}", in_words(median))?;
        }
        Ok(())
    }
}

/// Words a duration as `45s`, `2m05s` or `1h30m`.
pub fn in_words(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::HistoryOutcome::{Failure, Success, Superseded, Timeout};

    #[test]
    fn the_share_and_the_median_are_of_the_rollouts_that_have_ended() {
        let mut totals = HistoryTotals::default();
        assert_eq!(totals.to_string(), "0 rollouts");
        for (outcome, seconds) in [
            (None, None),
            (Some(Success), Some(4000)),
            (Some(Success), Some(60)),
            (Some(Superseded), Some(5)),
            (Some(Failure), Some(70)),
            (Some(Timeout), None),
        ] {
            totals.add(&HistoryEntry {
                outcome,
                seconds,
                ..HistoryEntry::default()
            });
        }
        assert_eq!(
            totals.to_string(),
            "6 rollouts, 1 under way, 2 of 5 failed (40%), median duration 1m10s"
        );
    }
}
