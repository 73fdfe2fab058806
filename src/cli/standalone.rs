//! `run` and `status`: one [`Rollout`] on the user's own credentials, with the user's command and a display.

use std::ffi::OsString;

use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use kube::Client;

use super::{
    args::{Output, WatchArgs},
    connect::Connection,
    details,
    display::Display,
    error::{CliError, Exit, InputError},
    signals::Signals,
    spec,
    user_command::{UserCommand, signal_behind_failure},
};
use crate::{
    api::{Baseline, GoDuration, IfUnchanged, Reason, Reference},
    library::{Report, Rollout, Rules, Update},
    run::{HintStyle, Plan},
};

const DEFAULT_START_TIMEOUT: &str = "5m";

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
        command: command.map_or(UserCommand::None, |words| UserCommand::Pending(words, None)),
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

impl Standalone {
    async fn follow(mut self, mut rollout: Rollout) -> Result<Exit, CliError> {
        let mut updates = rollout.transitions();
        loop {
            let is_pending = self.command.is_pending();
            tokio::select! {
                // Updates come before the command, so that a run that is already over never starts it.
                biased;
                signal = self.signals.next() => return Err(self.command.interrupt(signal, &mut self.signals, self.deadline).await),
                update = updates.next() => {
                    let Some(Update { transition, report }) = update else { return Ok(Exit::of(rollout.done().await?.reason)) };
                    self.deadline = report.deadline;
                    let report = self.with_suggestion(report).await;
                    if report.done_at.is_some() {
                        return self.conclude(report).await;
                    }
                    self.display.show(transition, report);
                }
                Ok(_) = rollout.armed(), if is_pending => {
                    self.display.pause();
                    self.command.start(self.output == Output::Json)?;
                }
                outcome = self.command.finished() => {
                    if outcome.is_err() && let Some(signal) = signal_behind_failure(&mut self.signals).await {
                        return Err(self.command.interrupt(signal, &mut self.signals, self.deadline).await);
                    }
                    outcome?;
                    self.display.resume();
                    rollout.change_made();
                }
                () = self.display.keep_alive() => {}
            }
        }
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
        let written = self.display.conclude(report, &details);
        if self.command.is_pending() {
            return Err(CliError::CommandNotRun { verdict });
        }
        self.command.wind_down(verdict, &mut self.signals, self.deadline).await;
        written.map(|()| Exit::of(verdict))
    }
}
