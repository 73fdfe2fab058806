//! Parses the command line, and runs the command that it names.

use std::{ffi::OsString, path::Path, process::ExitCode};

use clap::FromArgMatches;
use kube::CustomResourceExt;

use super::{
    args::{self, Cli, ClusterArgs, Command, MisusedLine, OutputArgs, VerdictCommand},
    check,
    connect::Connection,
    ending::{ReportFiles, Transcript},
    error::{CliError, Exit},
    finish::finish,
    history,
    kubectl_flags::KubectlFlags,
    output::{check_written, print_error, print_remark, print_verbatim, print_yaml},
    release,
    signals::Signals,
    standalone::{self, StandaloneArgs},
    stored,
};
use crate::api;

/// Input files are read on threads of their own, and a deeply nested one needs as much as the main thread has.
const THREAD_STACK_SIZE: usize = 8 << 20;

/// Runs the `rolloutwatch` command with this process's arguments.
pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let own_name = arguments.first().and_then(|path| Path::new(path).file_name());
    let as_plugin = own_name.is_some_and(|name| name.as_encoded_bytes().starts_with(b"kubectl-"));
    let name = if as_plugin {
        "kubectl rolloutwatch"
    } else {
        "rolloutwatch"
    };
    let matches = args::accepted().bin_name(name).try_get_matches_from(&arguments);
    let (kubectl, outcome) = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => (KubectlFlags::of(&cli.cluster), run_to_completion(cli)),
        Err(usage) => (
            KubectlFlags::default(),
            print_usage(&usage, arguments.get(1..).unwrap_or_default()),
        ),
    };
    let exit = outcome.unwrap_or_else(|error| {
        print_error(error.message(&kubectl));
        error.exit()
    });
    exit.code().into()
}

/// clap reports `--help` and `--version` as errors that are meant for standard output.
fn print_usage(usage: &clap::Error, arguments: &[OsString]) -> Result<Exit, CliError> {
    if !usage.use_stderr() {
        return check_written(usage.print()).map(|()| Exit::Success);
    }
    // The message quotes an argument, which a script may have taken from the cluster.
    let message = usage.render();
    if console::colors_enabled_stderr() {
        print_remark(message.ansi().to_string().trim_end());
    } else {
        print_remark(message.to_string().trim_end());
    }
    let Some(line) = MisusedLine::read(arguments) else {
        return Ok(Exit::BadInput);
    };
    let (files, opened) = ReportFiles::open(&line.output, line.command);
    if let Err(refusal) = opened {
        print_error(refusal);
    }
    let message = message.to_string();
    let cause = message.split("\n\n").next().unwrap_or_default();
    let error = CliError::Usage(cause.trim_start_matches("error: ").into());
    Ok(finish(
        Transcript::new(line.command, &line.cluster),
        Err(error),
        &line.output,
        &files,
    ))
}

fn run_to_completion(Cli { cluster, command }: Cli) -> Result<Exit, CliError> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(THREAD_STACK_SIZE)
        .build()
        .map_err(CliError::Runtime)?;
    let outcome = runtime.block_on(dispatch(cluster, command));
    // A name lookup or a read that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(cluster: ClusterArgs, command: Command) -> Result<Exit, CliError> {
    let timeout = match &command {
        Command::Run { watch, .. } | Command::Status { watch, .. } => watch.run.timeout.as_ref(),
        Command::Wait(args) => args.timeout.as_ref(),
        _ => None,
    };
    let connection = &Connection::new(cluster.clone(), timeout);
    match &command {
        Command::Release(args) => {
            let work = async |signals: &mut _, transcript: &mut _| {
                release::run(cluster.clone(), args, signals, transcript).await
            };
            Ok(to_verdict(VerdictCommand::Release, &cluster, &args.output, work).await)
        }
        Command::Run {
            watch,
            rules,
            output,
            command,
        } => {
            let args = StandaloneArgs {
                watch,
                rules,
                output,
                command: Some(command),
            };
            let work = async |signals: &mut _, transcript: &mut _| {
                standalone::run(connection, args, signals, transcript).await
            };
            Ok(to_verdict(VerdictCommand::Run, &cluster, output, work).await)
        }
        Command::Status { watch, rules, output } => {
            let args = StandaloneArgs {
                watch,
                rules,
                output,
                command: None,
            };
            let work = async |signals: &mut _, transcript: &mut _| {
                standalone::run(connection, args, signals, transcript).await
            };
            Ok(to_verdict(VerdictCommand::Status, &cluster, output, work).await)
        }
        Command::Wait(args) => {
            let work =
                async |signals: &mut _, transcript: &mut _| stored::wait(connection, args, signals, transcript).await;
            Ok(to_verdict(VerdictCommand::Wait, &cluster, &args.output, work).await)
        }
        Command::Check(args) => {
            let work =
                async |signals: &mut _, transcript: &mut _| check::run(connection, args, signals, transcript).await;
            Ok(to_verdict(VerdictCommand::Check, &cluster, &args.output, work).await)
        }
        Command::Create { watch, dry_run } => stored::create(connection, watch, *dry_run).await,
        Command::History(args) => history::run(connection, args).await,
        #[cfg(feature = "controller")]
        Command::Controller(args) => super::operator::run(connection, args.clone()).await,
        Command::Crd { all } => {
            print_yaml(&api::crd())?;
            if *all {
                for crd in [api::RolloutRule::crd(), api::release_crd(), api::monitor_crd()] {
                    print_verbatim("---")?;
                    print_yaml(&crd)?;
                }
            }
            Ok(Exit::Success)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut args::offered(), "rolloutwatch", &mut script);
            print_verbatim(String::from_utf8_lossy(&script).trim_end())?;
            Ok(Exit::Success)
        }
    }
}

/// Runs a command that gives a verdict, and reports its ending, whichever that is.
async fn to_verdict(
    command: VerdictCommand,
    cluster: &ClusterArgs,
    output: &OutputArgs,
    work: impl AsyncFnOnce(&mut Signals, &mut Transcript) -> Result<(), CliError>,
) -> Exit {
    let mut transcript = Transcript::new(command, cluster);
    let signals = Signals::listen();
    let (files, opened) = ReportFiles::open(output, command);
    let outcome = match (opened, signals) {
        (Err(refusal), _) => Err(refusal.into()),
        (_, Err(error)) => Err(error),
        (Ok(()), Ok(mut signals)) => work(&mut signals, &mut transcript).await,
    };
    finish(transcript, outcome, output, &files)
}
