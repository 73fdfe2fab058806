//! `run` and `status`: one [`Rollout`] on the user's own credentials, with the user's command and a display.

use std::ffi::OsString;

use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use kube::Client;

use super::{
    args::{OutputArgs, RuleArgs, WatchArgs},
    blocking::read_rules,
    connect::{Connection, ContextFacts},
    details,
    display::{Display, title},
    ending::{Followed, RunEnding, RunResult, Transcript},
    error::{CliError, InputError},
    kubectl_flags::{COMMAND_START, KubectlFlags},
    signals::Signals,
    spec, target, tool,
    user_command::{UserCommand, signal_behind_failure},
};
use crate::{
    api::{Baseline, GoDuration, IfUnchanged, Reason, Reference},
    library::{Report, Rollout, RolloutBuilder, Update},
    run::{HintStyle, Plan},
    text,
};

const DEFAULT_START_TIMEOUT: &str = "5m";

pub struct StandaloneArgs<'a> {
    pub watch: &'a WatchArgs,
    pub rules: &'a RuleArgs,
    pub output: &'a OutputArgs,
    /// `status` has none.
    pub command: Option<&'a [OsString]>,
}

pub async fn run(
    connection: &Connection,
    args: StandaloneArgs<'_>,
    signals: &mut Signals,
    transcript: &mut Transcript,
) -> Result<(), CliError> {
    let (mut session, builder) = signals
        .unless_interrupted(prepare(connection, &args, transcript))
        .await?;
    let rollout = builder.spawn().await?;
    let outcome = session.follow(rollout, signals).await;
    transcript.runs = vec![session.display.close(session.result)];
    outcome
}

/// Checks the input, connects, and prints the first line.
async fn prepare(
    connection: &Connection,
    args: &StandaloneArgs<'_>,
    transcript: &mut Transcript,
) -> Result<(Standalone, RolloutBuilder), CliError> {
    transcript.locate(connection).await;
    let rules = read_rules(&args.rules.rules).await?;
    let mut watch = spec::describe(connection, args.watch).await?;
    let target = watch.spec.target.clone();
    let requires = watch.spec.requires.clone();
    let result = || {
        RunResult::new(
            &target.label(),
            Followed::Target {
                requires: requires.clone(),
            },
        )
    };
    transcript.runs = vec![result()];
    if args.command.is_some() {
        watch
            .spec
            .start_timeout
            .get_or_insert(GoDuration::literal(DEFAULT_START_TIMEOUT));
    } else if args
        .watch
        .run
        .baseline
        .is_some_and(|baseline| baseline != Baseline::None)
    {
        return Err(InputError::BaselineWithStatus.into());
    } else {
        watch.spec.baseline = Baseline::None;
        watch.spec.if_unchanged = args.watch.run.if_unchanged.unwrap_or(IfUnchanged::Fail);
    }
    // A bad spec is reported even where there is no cluster. The plan is kept so that its expressions compile once.
    let _plan = Plan::new(&watch.spec, HintStyle::Flags)?;
    let client = connection.client().await?;
    let namespace = spec::namespace(connection, &watch).await?;
    let watched = ContextFacts {
        namespace: target::namespace_of(&client, &target, &namespace, args.watch).await,
        ..connection.context().await?
    };
    transcript.namespace.clone_from(&watched.namespace);
    transcript.context.clone_from(&watched.name);

    let mut builder = Rollout::from_spec(client.clone(), watch.spec)
        .namespace(&namespace)
        .rules(rules)
        .advise_on_flags();
    let mut display = Display::new(args.output, transcript.began);
    let title = title(&target.label(), watched.namespace.as_slice(), watched.name.as_deref());
    display.introduce(&format!("{title}: following its rollout"));
    let mut command = UserCommand::None;
    if let Some(words) = args.command {
        builder = builder.wait_for_change();
        command = UserCommand::Pending(words.to_vec(), None);
        for divergence in tool::divergences(words, &watched, client.default_namespace()).await {
            display.warn(divergence);
        }
    }
    let session = Standalone {
        result: result(),
        client,
        namespace,
        target,
        display,
        kubectl: transcript.kubectl.clone(),
        owns_stdout: args.output.owns_stdout(),
        command,
        deadline: None,
        name_suggestion: None,
    };
    Ok((session, builder))
}

struct Standalone {
    client: Client,
    namespace: String,
    target: Reference,
    display: Display,
    result: RunResult,
    kubectl: KubectlFlags,
    owns_stdout: bool,
    command: UserCommand,
    deadline: Option<Timestamp>,
    /// This is looked for once, when the target is first found not to exist.
    name_suggestion: Option<String>,
}

impl Standalone {
    async fn follow(&mut self, mut rollout: Rollout, signals: &mut Signals) -> Result<(), CliError> {
        let mut updates = rollout.transitions();
        loop {
            let is_pending = self.command.is_pending();
            tokio::select! {
                // Updates come before the command, so that a run that is already over never starts it.
                biased;
                signal = signals.next() => return Err(self.command.interrupt(signal, signals, self.deadline).await),
                update = updates.next() => {
                    let Some(Update { transition, mut report }) = update else {
                        return self.conclude(rollout.done().await?, signals).await;
                    };
                    self.deadline = report.deadline;
                    self.kubectl.add_to_report(&mut report);
                    let report = self.with_suggestion(report).await;
                    if report.done_at.is_some() {
                        return self.conclude(report, signals).await;
                    }
                    self.display.show(transition, report);
                }
                Ok(_) = rollout.armed(), if is_pending => {
                    self.display.pause();
                    self.command.start(self.owns_stdout)?;
                }
                outcome = self.command.finished() => {
                    if outcome.is_err() && let Some(signal) = signal_behind_failure(signals).await {
                        return Err(self.command.interrupt(signal, signals, self.deadline).await);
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
        let is_missing = report.blockers.iter().any(|blocker| blocker.reason == "NotFound");
        if is_missing
            && report.started_at.is_none()
            && report.reason != Reason::Disconnected
            && !report.message.contains("did you mean")
        {
            let message = report.message.clone();
            if let Some(suggestion) = self.name_suggestion.as_ref().filter(|text| !text.is_empty()) {
                // Between the cause and the command is advice for a name that is right.
                let command = message.rsplit(". ").next().filter(|last| last.contains(COMMAND_START));
                let command = command.map(|command| format!(" {command}")).unwrap_or_default();
                report.message = format!("{}{suggestion}{command}", text::first_sentence(&message));
            }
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

    async fn conclude(&mut self, report: Report, signals: &mut Signals) -> Result<(), CliError> {
        let details = details::gather(&self.client, &self.namespace, &self.target, &report).await;
        let verdict = report.reason;
        self.result
            .end(RunEnding::of_report(&report, self.display.seconds()), report, details);
        self.display.conclude(&self.result, self.command.is_running());
        if self.command.is_pending() {
            return Err(CliError::CommandNotRun { verdict });
        }
        self.command.wind_down(verdict, signals, self.deadline).await;
        Ok(())
    }
}
