//! The user's command, from before it may begin until the run has its verdict.

use std::{ffi::OsString, time::Duration};

use k8s_openapi::jiff::Timestamp;
use tokio::time::timeout;

use super::{
    child::Child,
    error::{CliError, CommandError},
    signals::{Interruption, Signals},
};
use crate::{
    api::{Outcome, Reason},
    runtime::sleep_until,
};

/// Ctrl-C reaches the command too, which may die of it this long before the signal is seen here.
const SIGNAL_LAG: Duration = Duration::from_millis(50);

pub enum UserCommand {
    None,
    /// The bytes are the standard input that has been read already, and that the command must get.
    Pending(Vec<OsString>, Option<Vec<u8>>),
    Running(Child),
    /// What it has started in the background may still be running.
    Exited(Child),
}

impl UserCommand {
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending(..))
    }

    pub fn is_running(&self) -> bool {
        matches!(self, Self::Running(_))
    }

    /// Must be called before this process runs another program, once the command has exited.
    pub fn stop_reaping(&mut self) {
        if let Self::Exited(child) = self {
            child.stop_reaping();
        }
    }

    /// With `spare_stdout`, its output goes to standard error.
    pub fn start(&mut self, spare_stdout: bool) -> Result<(), CliError> {
        if let Self::Pending(words, input) = self {
            *self = Self::Running(Child::start(words, input.take(), spare_stdout)?);
        }
        Ok(())
    }

    /// Never returns unless the command is running. This is safe to cancel.
    pub async fn finished(&mut self) -> Result<(), CommandError> {
        let Self::Running(child) = self else {
            return std::future::pending().await;
        };
        let outcome = child.finished().await;
        if let Self::Running(child) = std::mem::replace(self, Self::None) {
            *self = Self::Exited(child);
        }
        outcome
    }

    /// Deals with the command once the run has its verdict. Returns its failure, if it goes on to fail by itself.
    pub async fn wind_down(
        &mut self,
        verdict: Reason,
        signals: &mut Signals,
        deadline: Option<Timestamp>,
    ) -> Option<CommandError> {
        match self {
            Self::Running(child) | Self::Exited(child) if verdict.outcome() == Some(Outcome::OutOfTime) => {
                child.terminate(signals).await;
            }
            // A command that is cut short may leave a mess, so it runs on after a failure, until time is up.
            Self::Running(child) => tokio::select! {
                outcome = child.finished() => {
                    let failure = outcome.err()?;
                    match signal_behind_failure(signals).await {
                        Some(signal) => child.interrupt(signal, signals, deadline).await,
                        None => return Some(failure),
                    }
                }
                signal = signals.next() => child.interrupt(signal, signals, deadline).await,
                () = sleep_until(deadline) => child.terminate(signals).await,
            },
            Self::None | Self::Pending(..) | Self::Exited(_) => {}
        }
        None
    }

    /// Passes the signal on, and returns the error with which this process ends.
    pub async fn interrupt(
        &mut self,
        first: Interruption,
        signals: &mut Signals,
        deadline: Option<Timestamp>,
    ) -> CliError {
        if let Self::Running(child) | Self::Exited(child) = self {
            child.interrupt(first, signals, deadline).await;
        }
        CliError::Interrupted {
            signal: first.signal.as_raw(),
            what: "the rollout itself".into(),
        }
    }
}

/// Returns the signal of which a command that has just failed may have died.
pub async fn signal_behind_failure(signals: &mut Signals) -> Option<Interruption> {
    timeout(SIGNAL_LAG, signals.next()).await.ok()
}
