//! Checks the input of a release, finds its members, and begins its session.

use super::{
    last_logs::LastLogs,
    members::{FoundMembers, MemberFinder},
    place::ReleasePlace,
    session::ReleaseSession,
};
use crate::{
    api::Baseline,
    cli::{
        args::{ClusterArgs, ReleaseArgs},
        blocking::read_rules,
        display::{Display, title},
        ending::{Followed, RunResult, Transcript},
        error::CliError,
        kubectl_flags::KubectlFlags,
        release_error::ReleaseError,
        signals::Signals,
        tool::ToolCommand,
        user_command::UserCommand,
    },
    library::{Release, Rollout, RolloutBuilder},
};

pub async fn run(
    cluster: ClusterArgs,
    args: &ReleaseArgs,
    signals: &mut Signals,
    transcript: &mut Transcript,
) -> Result<(), CliError> {
    let (mut session, rollout) = signals.unless_interrupted(prepare(cluster, args, transcript)).await?;
    let outcome = session.follow(rollout, signals).await;
    transcript.runs = vec![session.display.close(session.result)];
    outcome
}

/// Checks the input, finds the members, begins the run, and prints the first line.
async fn prepare(
    cluster: ClusterArgs,
    args: &ReleaseArgs,
    transcript: &mut Transcript,
) -> Result<(ReleaseSession, Rollout), CliError> {
    let has_command = !args.command.is_empty();
    if !has_command && args.if_unchanged.is_some() {
        return Err(ReleaseError::NeedsCommand("--if-unchanged").into());
    }
    if !has_command && args.start_timeout.is_some() {
        return Err(ReleaseError::NeedsCommand("--start-timeout").into());
    }
    let rules = read_rules(&args.rules.rules).await?;
    let tool_command = ToolCommand::parse(&args.command);
    if let Some(command) = &tool_command {
        command.check_is_real()?;
    }
    let place = ReleasePlace::find(cluster, args, tool_command.as_ref()).await?;
    transcript.namespace = Some(place.namespace.clone());
    transcript.context.clone_from(&place.context);
    transcript.kubectl = KubectlFlags::of(place.connection.args());
    let finder = MemberFinder {
        args,
        command: tool_command.as_ref(),
        place: &place,
    };
    let found = finder.find().await?;
    let label = format!("Release {}", found.scope.name);
    let label = label.trim_end();
    let namespaces: Vec<&String> = found.namespaces.iter().collect();
    // The manifests may all name another namespace than the command's own.
    if let [only] = namespaces[..] {
        transcript.namespace = Some(only.clone());
    }
    let title = title(label, &namespaces, place.context.as_deref());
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
    let builder = with_settings(builder, args);
    let rollout = builder.clone().spawn().await?;
    let mut display = Display::new(&args.output, transcript.began);
    let remark = remark.map(|remark| format!(", whose {remark}")).unwrap_or_default();
    display.introduce_release(title, &(scope.sought() + &remark));
    let session = ReleaseSession {
        last_logs: LastLogs::new(client.clone()),
        client,
        display,
        result: RunResult::new(label, Followed::Release),
        kubectl: transcript.kubectl.clone(),
        owns_stdout: args.output.owns_stdout(),
        command: if has_command {
            UserCommand::Pending(args.command.clone(), input)
        } else {
            UserCommand::None
        },
        failure: None,
        deadline: None,
        builder,
        scope,
        helm,
    };
    Ok((session, rollout))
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
