//! The user's command, and the signals that must reach it.

use std::{
    ffi::OsString,
    io::{stderr, stdout},
    os::unix::process::ExitStatusExt,
    process::Stdio,
};

use rustix::{
    process::{Pid, Signal, getpgrp, kill_process},
    termios::tcgetpgrp,
};
use tokio::signal::unix::{self, SignalKind};

use super::error::{CliError, CommandError, InputError};

pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

impl Signals {
    pub fn listen() -> Result<Self, CliError> {
        let listen = |kind| unix::signal(kind).map_err(CliError::Signals);
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
        })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::INT,
            _ = self.terminate.recv() => Signal::TERM,
        }
    }
}

pub struct Child {
    process: tokio::process::Child,
    program: String,
}

impl Child {
    /// With `spare_stdout`, its output goes to standard error.
    pub fn start(command: &[OsString], spare_stdout: bool) -> Result<Self, CliError> {
        let (program, arguments) = command.split_first().ok_or(InputError::NoCommand)?;
        let output = if spare_stdout {
            Stdio::from(stderr())
        } else {
            Stdio::inherit()
        };
        let process = tokio::process::Command::new(program)
            .args(arguments)
            .stdout(output)
            .spawn();
        let program = program.to_string_lossy().into_owned();
        let process = process.map_err(|cause| CommandError::NotStarted {
            program: program.clone(),
            cause,
        })?;
        Ok(Self { process, program })
    }

    /// This is safe to cancel.
    pub async fn finished(&mut self) -> Result<(), CommandError> {
        let program = self.program.clone();
        match self.process.wait().await {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(match status.code() {
                Some(code) => CommandError::Exited { program, code },
                None => CommandError::Killed {
                    program,
                    signal: status.signal().unwrap_or_default(),
                },
            }),
            Err(cause) => Err(CommandError::Lost { program, cause }),
        }
    }

    /// Passes the signal on, and any further ones, until the command has ended.
    pub async fn stop(&mut self, mut signal: Signal, signals: &mut Signals) {
        // A terminal sends Ctrl-C to the command too, and many programs take a second one as "skip the clean-up".
        let at_terminal = [tcgetpgrp(stdout()), tcgetpgrp(stderr())].contains(&Ok(getpgrp()));
        loop {
            let pid = self.process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            if let Some(pid) = pid
                && !(at_terminal && signal == Signal::INT)
            {
                let _ = kill_process(pid, signal);
            }
            tokio::select! {
                _ = self.process.wait() => return,
                next = signals.next() => signal = next,
            }
        }
    }

    pub async fn kill(&mut self) {
        let _ = self.process.kill().await;
    }
}
