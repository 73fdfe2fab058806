//! `run` and `status`: one [`Rollout`] on the user's own credentials, with the user's command and a display.

use std::{ffi::OsString, time::Duration};

use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use tokio::time::timeout;

use super::{
    args::{Output, WatchArgs},
    child::Child,
    connect::Connection,
    details,
    display::Display,
    error::{CliError, CommandError, Exit, InputError},
    signals::{Interruption, Signals},
    spec,
};
use crate::{
    api::{Baseline, GoDuration, IfUnchanged, Outcome, Reason, Reference},
    library::{Report, Rollout, Rules, Update},
    run::{HintStyle, Plan, Transition},
    runtime::sleep_until,
};

const DEFAULT_START_TIMEOUT: &str = "5m";
/// Ctrl-C reaches the command too, which may die of it this long before the signal is seen here.
const SIGNAL_LAG: Duration = Duration::from_millis(50);

pub async fn run(
    connection: &Connection,
    args: &WatchArgs,
    rules: Rules,
    output: Output,
    command: Option<Vec<OsString>>,
) -> Result<Exit, CliError> {
    let mut watch = spec::describe(connection, args).await?;
    if command.is_some() {
        watch
            .spec
            .start_timeout
            .get_or_insert(GoDuration::literal(DEFAULT_START_TIMEOUT));
    } else if args.run.baseline.is_some_and(|baseline| baseline != Baseline::None) {
        return Err(InputError::BaselineWithStatus.into());
    } else {
        watch.spec.baseline = Baseline::None;
        watch.spec.if_unchanged = args.run.if_unchanged.unwrap_or(IfUnchanged::Fail);
    }
    // A bad spec is reported even where there is no cluster. The plan is kept so that its expressions compile once.
    let _plan = Plan::new(&watch.spec, HintStyle::Flags)?;
    let client = connection.client().await?;
    let namespace = spec::namespace(connection, &watch).await?;
    let target = watch.spec.target.clone();
    let mut builder = Rollout::from_spec(client.clone(), watch.spec)
        .namespace(&namespace)
        .rules(rules)
        .advise_on_flags();
    if command.is_some() {
        builder = builder.wait_for_change();
    }
    let session = Standalone {
        client,
        namespace,
        target,
        display: Display::new(output),
        signals: Signals::listen()?,
        output,
        command: command.map_or(UserCommand::None, UserCommand::Pending),
        deadline: None,
        name_suggestion: None,
    };
    session.follow(builder.spawn().await?).await
}

struct Standalone {
    client: Client,
    namespace: String,
    target: Reference,
    display: Display,
    signals: Signals,
    output: Output,
    command: UserCommand,
    deadline: Option<Timestamp>,
    /// This is looked for once, when the target is first found not to exist.
    name_suggestion: Option<String>,
}

enum UserCommand {
    None,
    Pending(Vec<OsString>),
    Running(Child),
    /// What it has started in the background may still be running.
    Succeeded(Child),
}

impl Standalone {
    async fn follow(mut self, mut rollout: Rollout) -> Result<Exit, CliError> {
        let mut updates = rollout.transitions();
        loop {
            let is_pending = matches!(self.command, UserCommand::Pending(_));
            tokio::select! {
                // Updates come before the command, so that a run that is already over never starts it.
                biased;
                signal = self.signals.next() => return Err(self.interrupt(signal).await),
                update = updates.next() => {
                    let Some(Update { transition, report }) = update else { return Ok(Exit::of(rollout.done().await?.reason)) };
                    self.deadline = report.deadline;
                    let report = self.with_suggestion(report).await;
                    if report.done_at.is_some() {
                        return self.conclude(report).await;
                    }
                    self.show(transition, report);
                }
                Ok(_) = rollout.armed(), if is_pending => self.start_command()?,
                outcome = self.command.finished() => {
                    if outcome.is_err() && let Ok(signal) = timeout(SIGNAL_LAG, self.signals.next()).await {
                        return Err(self.interrupt(signal).await);
                    }
                    outcome?;
                    if let UserCommand::Running(child) = self.command {
                        self.command = UserCommand::Succeeded(child);
                    }
                    self.display.resume();
                    rollout.change_made();
                }
                () = self.display.keep_alive() => {}
            }
        }
    }

    fn show(&mut self, transition: Transition, report: Report) {
        match transition {
            Transition::Began => self.display.show_if_slow(report),
            Transition::Progressed => self.display.show_progress(report),
            _ => self.display.show_stage(report),
        }
    }

    fn start_command(&mut self) -> Result<(), CliError> {
        if let UserCommand::Pending(command) = &self.command {
            self.display.pause();
            self.command = UserCommand::Running(Child::start(command, self.output == Output::Json)?);
        }
        Ok(())
    }

    /// Adds "did you mean" for as long as the target has never been seen.
    async fn with_suggestion(&mut self, mut report: Report) -> Report {
        if report.reason == Reason::TargetNotFound && self.name_suggestion.is_none() {
            self.name_suggestion = Some(details::nearest_name(&self.client, &self.namespace, &self.target).await);
        }
        if report.revision.is_empty() && report.started_at.is_none() {
            let message = report.message.clone();
            report.message += self.name_suggestion.as_deref().unwrap_or_default();
            for condition in report
                .conditions
                .iter_mut()
                .filter(|condition| condition.message == message)
            {
                condition.message.clone_from(&report.message);
            }
        }
        report
    }

    async fn conclude(mut self, report: Report) -> Result<Exit, CliError> {
        let details = details::gather(&self.client, &self.namespace, &self.target, &report).await;
        let verdict = report.reason;
        let is_out_of_time = verdict.outcome() == Some(Outcome::OutOfTime);
        let written = self.display.conclude(report, &details);
        match &mut self.command {
            UserCommand::Pending(_) => return Err(CliError::CommandNotRun { verdict }),
            UserCommand::Running(child) | UserCommand::Succeeded(child) if is_out_of_time => {
                child.terminate(&mut self.signals).await;
            }
            // A command that is cut short may leave a mess, so it runs on after a failure, until time is up.
            UserCommand::Running(child) => tokio::select! {
                outcome = child.finished() => {
                    if outcome.is_err() && let Ok(signal) = timeout(SIGNAL_LAG, self.signals.next()).await {
                        child.interrupt(signal, &mut self.signals, self.deadline).await;
                    }
                }
                signal = self.signals.next() => child.interrupt(signal, &mut self.signals, self.deadline).await,
                () = sleep_until(self.deadline) => child.terminate(&mut self.signals).await,
            },
            UserCommand::None | UserCommand::Succeeded(_) => {}
        }
        written.map(|()| Exit::of(verdict))
    }

    async fn interrupt(&mut self, interruption: Interruption) -> CliError {
        if let UserCommand::Running(child) | UserCommand::Succeeded(child) = &mut self.command {
            child.interrupt(interruption, &mut self.signals, self.deadline).await;
        }
        CliError::Interrupted {
            signal: interruption.signal.as_raw(),
            what: "the rollout itself".into(),
        }
    }
}

impl UserCommand {
    async fn finished(&mut self) -> Result<(), CommandError> {
        match self {
            Self::Running(child) => child.finished().await,
            Self::None | Self::Pending(_) | Self::Succeeded(_) => std::future::pending().await,
        }
    }
}
