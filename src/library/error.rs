//! Why a stage was not reached.

use std::fmt;

use super::report::Report;
use crate::api::{Blocker, Reason};

/// Why a rollout did not reach the stage that was awaited.
///
/// `Debug` prints the same text as `Display`, so a test that ends with `?` or `unwrap` shows the cause in plain words.
///
/// ```
/// use rolloutwatch::{Error, api::Reason};
///
/// fn failed_pods(error: &Error) -> Vec<&str> {
///     match error {
///         Error::Failed(report) if report.reason == Reason::PodFailed => {
///             report.blockers.iter().map(|blocker| blocker.name.as_str()).collect()
///         }
///         _ => Vec::new(),
///     }
/// }
/// ```
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rollout failed, or time ran out. The report has the reason and the blockers.
    #[error("{0}{blockers}", blockers = list(&.0.blockers))]
    Failed(Box<Report>),
    /// A start was awaited, but the run succeeded without one, as `ifUnchanged: Succeed` allows.
    #[error("{0}")]
    Unchanged(Box<Report>),
    /// The spec, or a rule, can never work.
    #[error("{message}")]
    #[non_exhaustive]
    InvalidSpec {
        /// The field, and what is wrong with it.
        message: String,
    },
    /// From the outset, the cluster did not answer or refused something that the verdict needs.
    #[error("no access to the cluster. {message}")]
    #[non_exhaustive]
    NoAccess {
        /// [`Reason::Disconnected`] or [`Reason::Forbidden`].
        reason: Reason,
        /// What could not be read, and why.
        message: String,
    },
    /// The run's task is gone, as it is once the tokio runtime on which it began has shut down. The reason is
    /// [`Reason::Disconnected`].
    #[error("the run's task ended before its verdict; keep its tokio runtime alive until then")]
    Stopped,
}

impl Error {
    /// The cause in one word, as the status of a RolloutWatch would give it.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Failed(report) | Self::Unchanged(report) => report.reason,
            Self::InvalidSpec { .. } => Reason::InvalidSpec,
            Self::NoAccess { reason, .. } => *reason,
            Self::Stopped => Reason::Disconnected,
        }
    }

    /// What was in the way, worst first.
    pub fn blockers(&self) -> &[Blocker] {
        match self {
            Self::Failed(report) => &report.blockers,
            _ => &[],
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn list(blockers: &[Blocker]) -> String {
    blockers.iter().map(|blocker| format!("\n  {blocker}")).collect()
}
