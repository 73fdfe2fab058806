//! Runs the command, and follows the release to its verdict.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
use tokio::time::sleep;

use super::{helm::Helm, last_logs::LastLogs};
use crate::{
    api::{Reason, Reference},
    cli::{
        details,
        display::Display,
        ending::{RunEnding, RunResult},
        error::{CliError, CommandError, Exit},
        kubectl_flags::KubectlFlags,
        release_error::ReleaseError,
        signals::Signals,
        user_command::{UserCommand, signal_behind_failure},
    },
    library::{Release, Report, Rollout, RolloutBuilder, Update},
    run::ReleaseScope,
    time::after,
};

/// Helm has answered before the command, so an error after it is most likely an outage, which gets this long to end.
const HELM_PATIENCE: SignedDuration = SignedDuration::from_mins(1);
const HELM_PAUSE: Duration = Duration::from_secs(1);

pub struct ReleaseSession {
    pub client: Client,
    pub display: Display,
    pub result: RunResult,
    pub kubectl: KubectlFlags,
    pub owns_stdout: bool,
    pub command: UserCommand,
    /// This says how the command has failed, if it has.
    pub failure: Option<CommandError>,
    pub deadline: Option<Timestamp>,
    pub last_logs: LastLogs,
    pub builder: RolloutBuilder,
    pub scope: ReleaseScope,
    pub helm: Option<Helm>,
}

impl ReleaseSession {
    pub async fn follow(&mut self, mut rollout: Rollout, signals: &mut Signals) -> Result<(), CliError> {
        let mut updates = rollout.transitions();
        loop {
            let is_pending = self.command.is_pending();
            tokio::select! {
                // Updates come before the command, so that a run that is already over never starts it.
                biased;
                signal = signals.next() => {
                    return Err(self.command.interrupt(signal, signals, self.deadline).await);
                }
                update = updates.next() => {
                    let Some(Update { transition, mut report }) = update else {
                        return self.conclude(rollout.done().await?, signals).await;
                    };
                    self.deadline = report.deadline;
                    self.check_size(&report)?;
                    self.last_logs.note(&report);
                    self.kubectl.add_to_report(&mut report);
                    if report.done_at.is_some() {
                        return self.conclude(report, signals).await;
                    }
                    self.display.show(transition, report);
                }
                Ok(_) = rollout.armed(), if is_pending => {
                    self.display.pause();
                    self.command.start(self.owns_stdout)?;
                }
                outcome = self.command.finished() => self.end_change(outcome, &rollout, signals).await?,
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

    async fn end_change(
        &mut self,
        outcome: Result<(), CommandError>,
        rollout: &Rollout,
        signals: &mut Signals,
    ) -> Result<(), CliError> {
        let mut signal = None;
        let mut hidden_failure = None;
        if outcome.is_err() {
            signal = signal_behind_failure(signals).await;
        }
        if let Some(helm) = self.helm.as_ref().filter(|_| signal.is_none()) {
            self.command.stop_reaping();
            tokio::select! {
                asked = ask_again(helm, &mut self.scope, outcome.is_ok(), self.deadline) => hidden_failure = asked?,
                next = signals.next() => signal = Some(next),
            }
            rollout.replan(self.builder.clone().with_members(Release(self.scope.clone())).plan()?);
        }
        if let Some(signal) = signal {
            return Err(self.command.interrupt(signal, signals, self.deadline).await);
        }
        self.display.resume();
        match outcome.as_ref().err().map(ToString::to_string).or(hidden_failure) {
            None => rollout.change_made(),
            Some(failure) => rollout.command_failed(failure),
        }
        self.failure = outcome.err();
        Ok(())
    }

    async fn conclude(&mut self, report: Report, signals: &mut Signals) -> Result<(), CliError> {
        let verdict = report.reason;
        let mut details = details::gather(&self.client, "", &Reference::default(), &report).await;
        if Exit::of(verdict) != Exit::Success {
            self.last_logs.add_to(&mut details, &report).await;
        }
        self.result
            .end(RunEnding::of_report(&report, self.display.seconds()), report, details);
        self.display.conclude(&self.result, self.command.is_running());
        if self.command.is_pending() {
            return Err(CliError::CommandNotRun { verdict });
        }
        // The command and a member may fail for the same cause, and which is seen first must not decide the exit code.
        let late_failure = self.command.wind_down(verdict, signals, self.deadline).await;
        match self.failure.take().or(late_failure) {
            Some(failure) => Err(failure.into()),
            None => Ok(()),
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
