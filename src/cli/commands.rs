//! Parses the command line, and runs the command that it names.

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use kube::CustomResourceExt;

use super::{
    args::{Cli, Command},
    check,
    connect::Connection,
    error::{CliError, Exit},
    history,
    output::{check_written, print_remark, print_verbatim, print_yaml},
    release, rule_files, standalone, stored,
};
use crate::{api, text};

/// Runs the `rolloutwatch` command with this process's arguments.
pub fn main() -> ExitCode {
    let own_name = std::env::args_os()
        .next()
        .map(std::path::PathBuf::from)
        .unwrap_or_default();
    let as_plugin = own_name
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"kubectl-"));
    let name = if as_plugin {
        "kubectl rolloutwatch"
    } else {
        "rolloutwatch"
    };
    let matches = Cli::command().bin_name(name).try_get_matches();
    let outcome = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => run_to_completion(cli),
        Err(usage) => print_usage(&usage),
    };
    let exit = outcome.unwrap_or_else(|error| {
        print_remark(format_args!(
            "rolloutwatch: {}",
            text::sanitize(&error.to_string(), 2000)
        ));
        error.exit()
    });
    exit.code().into()
}

/// clap reports `--help` and `--version` as errors that are meant for standard output.
fn print_usage(usage: &clap::Error) -> Result<Exit, CliError> {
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
    Ok(Exit::BadInput)
}

fn run_to_completion(cli: Cli) -> Result<Exit, CliError> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(CliError::Runtime)?;
    let outcome = runtime.block_on(dispatch(cli));
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(Cli { cluster, command }: Cli) -> Result<Exit, CliError> {
    let timeout = match &command {
        Command::Run { watch, .. } | Command::Status { watch, .. } => watch.run.timeout.as_ref(),
        Command::Wait { timeout, .. } => timeout.as_ref(),
        _ => None,
    };
    let connection = Connection::new(cluster.clone(), timeout);
    match command {
        Command::Release(args) => release::run(cluster, args).await,
        Command::Run {
            watch,
            rules,
            output,
            command,
        } => {
            let rules = rule_files::read(&rules.rules)?;
            standalone::run(&connection, &watch, rules, output.output, Some(command)).await
        }
        Command::Status { watch, rules, output } => {
            let rules = rule_files::read(&rules.rules)?;
            standalone::run(&connection, &watch, rules, output.output, None).await
        }
        Command::Create { watch, dry_run } => stored::create(&connection, &watch, dry_run).await,
        Command::Wait { name, timeout, output } => stored::wait(&connection, &name, timeout, output.output).await,
        Command::History(args) => history::run(&connection, &args).await,
        Command::Check {
            target,
            filename,
            rules,
            output,
        } => {
            let rules = rule_files::read(&rules.rules)?;
            check::run(&connection, &target, filename.as_deref(), &rules, output.output).await
        }
        #[cfg(feature = "controller")]
        Command::Controller(args) => super::operator::run(&connection, args).await,
        Command::Crd { all } => {
            print_yaml(&api::crd())?;
            if all {
                for crd in [api::RolloutRule::crd(), api::release_crd(), api::monitor_crd()] {
                    print_verbatim("---")?;
                    print_yaml(&crd)?;
                }
            }
            Ok(Exit::Success)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rolloutwatch", &mut script);
            print_verbatim(String::from_utf8_lossy(&script).trim_end())?;
            Ok(Exit::Success)
        }
    }
}
