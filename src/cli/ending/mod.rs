//! How a command that gives a verdict ends.
//!
//! While it runs, the command notes what it learns in a `Transcript`. Whatever then ends it, that becomes one
//! `CommandConclusion`, from which the exit code, the last line of JSON and the reports all follow.

mod cases;
mod conclusion;
mod event;
mod files;
mod junit;
mod summary;
#[cfg(test)]
mod tests;
mod transcript;

pub use conclusion::CommandConclusion;
pub use event::{status_event, verdict_event};
pub use files::ReportFiles;
pub use transcript::{CheckedObject, Followed, RunEnding, RunResult, Transcript};
