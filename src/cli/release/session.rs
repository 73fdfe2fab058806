//! Runs the command, and follows the release to its verdict.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
use tokio::time::sleep;

use super::{
    helm::Helm,
    last_logs::LastLogs,
    members::{FoundMembers, MemberFinder},
    place::ReleasePlace,
    tool_command::ToolCommand,
};
use crate::{
    api::{Baseline, Reason, Reference},
    cli::{
        args::{ClusterArgs, Output, ReleaseArgs},
        details,
        display::Display,
        error::{CliError, CommandError, Exit},
        release_error::ReleaseError,
        rule_files,
        signals::Signals,
        user_command::{UserCommand, signal_behind_failure},
    },
    library::{Release, Report, Rollout, RolloutBuilder, Update},
    run::ReleaseScope,
    text,
    time::after,
};

/// Helm has answered before the command, so an error after it is most likely an outage, which gets this long to end.
const HELM_PATIENCE: SignedDuration = SignedDuration::from_mins(1);
const HELM_PAUSE: Duration = Duration::from_secs(1);

pub async fn run(cluster: ClusterArgs, args: ReleaseArgs) -> Result<Exit, CliError> {
    let has_command = !args.command.is_empty();
    if !has_command && args.if_unchanged.is_some() {
        return Err(ReleaseError::NeedsCommand("--if-unchanged").into());
    }
    if !has_command && args.start_timeout.is_some() {
        return Err(ReleaseError::NeedsCommand("--start-timeout").into());
    }
    let rules = rule_files::read(&args.rules.rules)?;
    let tool_command = ToolCommand::parse(&args.command);
    if let Some(command) = &tool_command {
        command.check_is_real()?;
    }
    let place = ReleasePlace::find(cluster, &args, tool_command.as_ref()).await?;
    let finder = MemberFinder {
        args: &args,
        command: tool_command.as_ref(),
        place: &place,
    };
    let found = finder.find().await?;
    let title = title(&found, &place);
    let FoundMembers {
        scope,
        helm,
        input,
        remark,
        ..
    } = found;

    let client = place.connection.client().await?;
    let builder = Rollout::of_release(client.clone(), Release(scope.clone()))
        .namespace(&place.namespace)
        .rules(rules)
        .advise_on_flags();
    let builder = with_settings(builder, &args);
    let rollout = builder.clone().spawn().await?;
    let mut display = Display::new(args.output.output);
    let remark = remark.map(|remark| format!(", whose {remark}")).unwrap_or_default();
    display.introduce_release(title, &(scope.sought() + &remark));
    let session = ReleaseSession {
        last_logs: LastLogs::new(client.clone()),
        client,
        display,
        signals: Signals::listen()?,
        output: args.output.output,
        command: if has_command {
            UserCommand::Pending(args.command, input)
        } else {
            UserCommand::None
        },
        failure: None,
        deadline: None,
        builder,
        scope,
        helm,
    };
    session.follow(rollout).await
}

/// Returns text like "Release shop in namespace shop (context prod)".
fn title(found: &FoundMembers, place: &ReleasePlace) -> String {
    let name = format!("Release {}", found.scope.name);
    let namespaces: Vec<&String> = found.namespaces.iter().collect();
    let noun = if namespaces.len() == 1 {
        "namespace"
    } else {
        "namespaces"
    };
    let context = place.context.as_ref().map(|name| format!("context {name}"));
    let context = context.unwrap_or_else(|| "this pod's own cluster".into());
    format!(
        "{} in {noun} {} ({context})",
        name.trim_end(),
        text::some_of(&namespaces)
    )
}

fn with_settings(mut builder: RolloutBuilder, args: &ReleaseArgs) -> RolloutBuilder {
    if let Some(then) = args.if_unchanged {
        builder = builder.if_unchanged(then);
    }
    if let Some(then) = args.if_unverified {
        builder = builder.if_unverified(then);
    }
    builder = builder.edit_spec(|spec| {
        spec.start_timeout.clone_from(&args.start_timeout);
        spec.stable_for.clone_from(&args.stable_for);
        if let Some(timeout) = &args.timeout {
            spec.timeout.clone_from(timeout);
        }
        if let Some(length) = &args.failure_grace_period {
            spec.failure_grace_period.clone_from(length);
        }
    });
    if args.command.is_empty() {
        builder.baseline(Baseline::None)
    } else {
        builder.wait_for_change()
    }
}

struct ReleaseSession {
    client: Client,
    display: Display,
    signals: Signals,
    output: Output,
    command: UserCommand,
    /// This says how the command has failed, if it has.
    failure: Option<CommandError>,
    deadline: Option<Timestamp>,
    last_logs: LastLogs,
    builder: RolloutBuilder,
    scope: ReleaseScope,
    helm: Option<Helm>,
}

impl ReleaseSession {
    async fn follow(mut self, mut rollout: Rollout) -> Result<Exit, CliError> {
        let mut updates = rollout.transitions();
        loop {
            let is_pending = self.command.is_pending();
            tokio::select! {
                // Updates come before the command, so that a run that is already over never starts it.
                biased;
                signal = self.signals.next() => {
                    return Err(self.command.interrupt(signal, &mut self.signals, self.deadline).await);
                }
                update = updates.next() => {
                    let Some(Update { transition, report }) = update else {
                        return Ok(Exit::of(rollout.done().await?.reason));
                    };
                    self.deadline = report.deadline;
                    self.check_size(&report)?;
                    self.last_logs.note(&report);
                    if report.done_at.is_some() {
                        return self.conclude(report).await;
                    }
                    self.display.show(transition, report);
                }
                Ok(_) = rollout.armed(), if is_pending => {
                    self.display.pause();
                    self.command.start(self.output == Output::Json)?;
                }
                outcome = self.command.finished() => self.end_change(outcome, &rollout).await?,
                () = self.display.keep_alive() => {}
            }
        }
    }

    /// A release that is too large, or has no members and no command to bring any, is bad input.
    fn check_size(&self, report: &Report) -> Result<(), ReleaseError> {
        match report.reason {
            Reason::TooManyMembers if report.armed_at.is_none() => Err(ReleaseError::TooLarge(report.message.clone())),
            Reason::TargetNotFound if matches!(self.command, UserCommand::None) && report.started_at.is_none() => {
                let mut cause = format!("looked for {}, and found none", self.scope.sought());
                if !report.members.is_empty() {
                    cause += "; a Job that has ended counts only if it is named";
                }
                Err(ReleaseError::Empty(cause))
            }
            _ => Ok(()),
        }
    }

    async fn end_change(&mut self, outcome: Result<(), CommandError>, rollout: &Rollout) -> Result<(), CliError> {
        let mut signal = None;
        let mut hidden_failure = None;
        if outcome.is_err() {
            signal = signal_behind_failure(&mut self.signals).await;
        }
        if let Some(helm) = self.helm.as_ref().filter(|_| signal.is_none()) {
            self.command.stop_reaping();
            tokio::select! {
                asked = ask_again(helm, &mut self.scope, outcome.is_ok(), self.deadline) => hidden_failure = asked?,
                next = self.signals.next() => signal = Some(next),
            }
            rollout.replan(self.builder.clone().with_members(Release(self.scope.clone())).plan()?);
        }
        if let Some(signal) = signal {
            return Err(self.command.interrupt(signal, &mut self.signals, self.deadline).await);
        }
        self.display.resume();
        match outcome.as_ref().err().map(ToString::to_string).or(hidden_failure) {
            None => rollout.change_made(),
            Some(failure) => rollout.command_failed(failure),
        }
        self.failure = outcome.err();
        Ok(())
    }

    async fn conclude(mut self, report: Report) -> Result<Exit, CliError> {
        let verdict = report.reason;
        let mut details = details::gather(&self.client, "", &Reference::default(), &report).await;
        if Exit::of(verdict) != Exit::Success {
            self.last_logs.add_to(&mut details, &report).await;
        }
        let written = self.display.conclude(report, &details);
        if self.command.is_pending() {
            return Err(CliError::CommandNotRun { verdict });
        }
        // The command and a member may fail for the same cause, and which is seen first must not decide the exit code.
        let late_failure = self.command.wind_down(verdict, &mut self.signals, self.deadline).await;
        match self.failure.or(late_failure) {
            Some(failure) => Err(failure.into()),
            None => written.map(|()| Exit::of(verdict)),
        }
    }
}

/// Returns Helm's failure if the command has hidden one.
async fn ask_again(
    helm: &Helm,
    scope: &mut ReleaseScope,
    has_succeeded: bool,
    deadline: Option<Timestamp>,
) -> Result<Option<String>, CliError> {
    // A command that failed has removed nothing that it was to remove, so only its hooks are asked for.
    if !has_succeeded {
        if let Ok(hooks) = helm.hooks().await {
            scope.hooks = Some(hooks);
        }
        return Ok(None);
    }
    let gives_up_at = after(Timestamp::now(), HELM_PATIENCE).min(deadline.unwrap_or(Timestamp::MAX));
    loop {
        match helm.complete(scope).await {
            Err(CliError::Release(ReleaseError::Helm { .. })) if Timestamp::now() < gives_up_at => {
                sleep(HELM_PAUSE).await
            }
            answer => return answer,
        }
    }
}
