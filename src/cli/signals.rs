//! The signals that ask this process to end.

use futures::StreamExt;
use rustix::process::Signal;
use signal_hook::{iterator::exfiltrator::WithOrigin, low_level::siginfo::Cause};
use signal_hook_tokio::SignalsInfo;

use super::{descendants, error::CliError};

#[derive(Clone, Copy)]
pub struct Interruption {
    pub signal: Signal,
    /// This is true if a process sent the signal, and not a terminal.
    pub is_from_process: bool,
}

pub struct Signals(SignalsInfo<WithOrigin>);

impl Signals {
    pub fn listen() -> Result<Self, CliError> {
        let mut signals = vec![Signal::INT, Signal::QUIT, Signal::TERM];
        // A handler would undo `nohup`, for this process and for the command.
        if descendants::myself().is_some_and(|process| !process.ignores(Signal::HUP)) {
            signals.push(Signal::HUP);
        }
        let numbers = signals.into_iter().map(Signal::as_raw);
        SignalsInfo::new(numbers).map(Self).map_err(CliError::Signals)
    }

    /// Gives up the work at a signal. This is for the time before the user's command has started.
    pub async fn unless_interrupted<T>(
        &mut self,
        work: impl Future<Output = Result<T, CliError>>,
    ) -> Result<T, CliError> {
        tokio::select! {
            biased;
            first = self.next() => Err(CliError::InterruptedEarly { signal: first.signal.as_raw() }),
            outcome = work => outcome,
        }
    }

    pub async fn next(&mut self) -> Interruption {
        let Some(origin) = self.0.next().await else {
            return std::future::pending().await;
        };
        Interruption {
            signal: Signal::from_named_raw(origin.signal).unwrap_or(Signal::TERM),
            is_from_process: matches!(origin.cause, Cause::Sent(_)),
        }
    }
}
