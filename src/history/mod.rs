//! What a watch says of its rollout, in the one form that `rolloutwatch history` lists and notifications carry.

mod entry;
mod totals;

pub use entry::{HistoryEntry, HistoryOutcome, WatchFacts};
pub use totals::{HistoryTotals, in_words};
