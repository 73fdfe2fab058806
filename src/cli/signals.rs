//! The signals that ask this process to end.

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

use super::{descendants, error::CliError};

pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hangup: Option<unix::Signal>,
}

impl Signals {
    pub fn listen() -> Result<Self, CliError> {
        let listen = |kind| unix::signal(kind).map_err(CliError::Signals);
        // A handler would undo `nohup`, for this process and for the command.
        let ignores_hangup = descendants::myself().is_none_or(|process| process.ignores(Signal::HUP));
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
            hangup: if ignores_hangup {
                None
            } else {
                Some(listen(SignalKind::hangup())?)
            },
        })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::INT,
            _ = self.terminate.recv() => Signal::TERM,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Signal::HUP,
        }
    }
}
