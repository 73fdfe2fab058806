//! Parses the command line, and runs the command that it names.

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, FromArgMatches};

use super::{
    args::{Cli, Command},
    check,
    connect::Connection,
    error::{CliError, Exit},
    output::{print, print_yaml},
    standalone, stored,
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
    let matches = Cli::command()
        .bin_name(if as_plugin {
            "kubectl rolloutwatch"
        } else {
            "rolloutwatch"
        })
        .get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = run_to_completion(cli).unwrap_or_else(|error| {
        let _ = writeln!(
            std::io::stderr(),
            "rolloutwatch: {}",
            text::sanitize(&error.to_string(), 2000)
        );
        error.exit()
    });
    exit.code().into()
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
    let connection = Connection::new(cluster);
    match command {
        Command::Run { watch, output, command } => {
            standalone::run(&connection, &watch, output.output, Some(command)).await
        }
        Command::Status { watch, output } => standalone::run(&connection, &watch, output.output, None).await,
        Command::Create { watch, dry_run } => stored::create(&connection, &watch, dry_run).await,
        Command::Wait { name, timeout, output } => stored::wait(&connection, &name, timeout, output.output).await,
        Command::Check {
            target,
            filename,
            output,
        } => check::run(&connection, &target, filename.as_deref(), output.output).await,
        #[cfg(feature = "controller")]
        Command::Controller(args) => super::operator::run(&connection, args).await,
        Command::Crd => print_yaml(&api::crd()).map(|()| Exit::Success),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rolloutwatch", &mut script);
            print(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Success)
        }
    }
}
