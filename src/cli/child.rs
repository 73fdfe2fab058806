//! The user's command, and how it is ended together with all that it has started.

use std::{
    collections::HashSet,
    ffi::OsString,
    io::{stderr, stdout},
    os::unix::process::ExitStatusExt,
    process::Stdio,
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;
use rustix::{
    process::{Pid, Signal, getpgrp, kill_process},
    termios::tcgetpgrp,
};
use tokio::{
    io::AsyncWriteExt,
    signal::unix::{self, SignalKind},
    time::{sleep, timeout},
};

use super::{
    descendants,
    error::{CliError, CommandError, InputError},
    signals::{Interruption, Signals},
};
use crate::runtime::{Task, sleep_until};

/// How long processes get to clean up before they are killed.
const TERMINATION_GRACE_PERIOD: Duration = Duration::from_secs(10);
/// No event tells of the end of a process that is not our child.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const OUT_OF_TIME: Interruption = Interruption {
    signal: Signal::TERM,
    is_from_process: true,
};

pub struct Child {
    process: tokio::process::Child,
    program: String,
    /// These processes have been asked to end.
    signalled: HashSet<Pid>,
    reaper: Option<Task>,
    _feeder: Option<Task>,
}

impl Child {
    /// With `input`, the command reads that instead of our standard input. With `spare_stdout`, its output goes to
    /// standard error.
    pub fn start(command: &[OsString], input: Option<Vec<u8>>, spare_stdout: bool) -> Result<Self, CliError> {
        let (program, arguments) = command.split_first().ok_or(InputError::NoCommand)?;
        let output = if spare_stdout {
            Stdio::from(stderr())
        } else {
            Stdio::inherit()
        };
        let mut exits = unix::signal(SignalKind::child()).map_err(CliError::Signals)?;
        descendants::begin_adopting();
        let process = tokio::process::Command::new(program)
            .args(arguments)
            .stdin(if input.is_some() {
                Stdio::piped()
            } else {
                Stdio::inherit()
            })
            .stdout(output)
            .spawn();
        let program = program.to_string_lossy().into_owned();
        let mut process = process.map_err(|cause| CommandError::NotStarted {
            program: program.clone(),
            cause,
        })?;
        let id = pid_of(&process);
        let reaper = Task::spawn(async move {
            while exits.recv().await.is_some() {
                descendants::reap_all_but(id);
            }
        });
        // A command need not read its input, so a broken pipe is no failure.
        let feeder = process.stdin.take().zip(input);
        let feeder = feeder.map(|(mut pipe, input)| Task::spawn(async move { _ = pipe.write_all(&input).await }));
        Ok(Self {
            process,
            program,
            signalled: HashSet::new(),
            reaper: Some(reaper),
            _feeder: feeder,
        })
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

    /// Orphans are no longer reaped, because that would also take the exit code of a program that we run ourselves.
    pub fn stop_reaping(&mut self) {
        self.reaper = None;
    }

    /// Passes the signal on. The grace period begins when the command ends, at a second signal, or at the deadline.
    pub async fn interrupt(&mut self, first: Interruption, signals: &mut Signals, deadline: Option<Timestamp>) {
        self.pass_on(first);
        tokio::select! {
            _ = self.process.wait() => {}
            second = signals.next() => self.pass_on(second),
            () = sleep_until(deadline) => self.pass_on(OUT_OF_TIME),
        }
        self.end_after_grace_period(signals).await;
    }

    /// Ends a command that has run out of time.
    pub async fn terminate(&mut self, signals: &mut Signals) {
        self.pass_on(OUT_OF_TIME);
        self.end_after_grace_period(signals).await;
    }

    /// The command shares one grace period with its descendants.
    async fn end_after_grace_period(&mut self, signals: &mut Signals) {
        let all_end = async {
            self.until_command_ends(signals).await;
            self.until_the_rest_ends(signals).await;
        };
        let _ = timeout(TERMINATION_GRACE_PERIOD, all_end).await;
        self.kill().await;
    }

    fn pass_on(&mut self, interruption: Interruption) {
        let signal = interruption.signal;
        // A terminal sends Ctrl-C to our whole group, and many programs take a second one as "skip the clean-up".
        let at_terminal = [tcgetpgrp(stdout()), tcgetpgrp(stderr())].contains(&Ok(getpgrp()));
        let was_typed = [Signal::INT, Signal::QUIT].contains(&signal) && !interruption.is_from_process;
        let group_has_it = at_terminal && was_typed;
        let processes = descendants::living();
        // Without `/proc`, only the command itself is known.
        if processes.is_empty()
            && !group_has_it
            && let Some(id) = pid_of(&self.process)
        {
            send(id, signal);
        }
        for process in processes {
            if !(group_has_it && process.group == Some(getpgrp())) {
                send(process.id, signal);
            }
            if !process.ignores(signal) {
                self.signalled.insert(process.id);
            }
        }
    }

    async fn until_command_ends(&mut self, signals: &mut Signals) {
        loop {
            tokio::select! {
                _ = self.process.wait() => return,
                next = signals.next() => self.pass_on(next),
            }
        }
    }

    async fn until_the_rest_ends(&mut self, signals: &mut Signals) {
        loop {
            let processes = descendants::living();
            if processes.is_empty() {
                return;
            }
            // An orphan may have begun just after the signal, or ignore it, as a script's background jobs do SIGINT.
            // A process whose parent lives may be part of a clean-up, so it is left to that parent.
            for orphan in processes.iter().filter(|process| process.is_our_child()) {
                if self.signalled.insert(orphan.id) {
                    send(orphan.id, Signal::TERM);
                }
            }
            tokio::select! {
                () = sleep(POLL_INTERVAL) => {}
                next = signals.next() => self.pass_on(next),
            }
        }
    }

    /// A process may fork while the others are killed, so this repeats until none is left that may be killed.
    async fn kill(&mut self) {
        let _ = self.process.start_kill();
        let kill_all = async {
            loop {
                let mut was_any_killed = false;
                for process in descendants::living() {
                    was_any_killed |= kill_process(process.id, Signal::KILL).is_ok();
                }
                if !was_any_killed {
                    return;
                }
                sleep(POLL_INTERVAL).await;
            }
        };
        // A process that is stuck in the kernel ends only when it returns from there.
        let _ = timeout(TERMINATION_GRACE_PERIOD, kill_all).await;
    }
}

fn pid_of(process: &tokio::process::Child) -> Option<Pid> {
    Pid::from_raw(process.id()?.try_into().ok()?)
}

/// A stopped process handles no signal until it is continued. Either call fails for one that has just ended.
fn send(id: Pid, signal: Signal) {
    let _ = kill_process(id, signal);
    let _ = kill_process(id, Signal::CONT);
}
