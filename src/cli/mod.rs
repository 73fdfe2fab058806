//! The commands and their display.

mod args;
mod check;
mod child;
mod connect;
mod details;
mod display;
mod documents;
mod follow;
mod manifest;
mod operator;
mod spec;
mod stored;
mod target;
mod types;

use std::{io::Write, process::ExitCode};

use args::{Cli, Command};
use clap::{CommandFactory, FromArgMatches};
use connect::Connection;

use crate::{
    api::{Outcome, Reason},
    observe::Failure,
    text,
};

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success,
    Failure,
    BadInput,
    OutOfTime,
    CommandFailed,
    NoAccess,
    Signal(i32),
}

impl Exit {
    fn of(reason: Reason) -> Self {
        match reason.outcome() {
            _ if reason == Reason::InvalidSpec => Self::BadInput,
            Some(Outcome::Success) => Self::Success,
            Some(Outcome::OutOfTime) => Self::OutOfTime,
            Some(Outcome::Failure) | None => Self::Failure,
        }
    }

    fn because(self, message: impl Into<String>) -> Error {
        Error { exit: self, message: message.into() }
    }

    fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::BadInput => 2,
            Self::OutOfTime => 3,
            Self::CommandFailed => 4,
            Self::NoAccess => 5,
            Self::Signal(number) => 128_u8.saturating_add(number as u8),
        }
    }
}

#[derive(Debug)]
struct Error {
    exit: Exit,
    message: String,
}

/// A bare message is about the input.
impl From<String> for Error {
    fn from(message: String) -> Self {
        Exit::BadInput.because(message)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure.code {
            400 | 422 => Exit::BadInput.because(failure.message),
            _ => Exit::NoAccess.because(format!("no access to the cluster: {failure}")),
        }
    }
}

/// A closed pipe is no reason to stop following a rollout.
fn print(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn main() -> ExitCode {
    let own_name = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let as_plugin = own_name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"kubectl-"));
    let matches =
        Cli::command().bin_name(if as_plugin { "kubectl rolloutwatch" } else { "rolloutwatch" }).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(dispatch(cli));
            // A name lookup that hangs must not hold up the exit.
            runtime.shutdown_background();
            outcome
        }
        Err(error) => Err(Exit::Failure.because(format!("cannot start: {error}"))),
    };
    let exit = outcome.unwrap_or_else(|Error { exit, message }| {
        let _ = writeln!(std::io::stderr(), "rolloutwatch: {}", text::sanitize(&message, 2000));
        exit
    });
    exit.code().into()
}

async fn dispatch(Cli { cluster, command }: Cli) -> Result<Exit, Error> {
    let connection = Connection::new(cluster);
    match command {
        Command::Run { watch, output, command } => follow::run(&connection, &watch, output.output, Some(command)).await,
        Command::Status { watch, output } => follow::run(&connection, &watch, output.output, None).await,
        Command::Create { watch, dry_run } => stored::create(&connection, &watch, dry_run).await,
        Command::Wait { name, timeout, output } => stored::wait(&connection, &name, timeout, output.output).await,
        Command::Check { target, filename, output } => {
            check::run(&connection, &target, filename.as_deref(), output.output).await
        }
        Command::Controller(args) => operator::run(&connection, args).await,
        Command::Crd => {
            print(to_yaml(&crate::api::crd())?);
            Ok(Exit::Success)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "rolloutwatch", &mut script);
            print(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Success)
        }
    }
}

fn to_yaml(value: &impl serde::Serialize) -> Result<String, Error> {
    let yaml = serde_saphyr::to_string(value).map_err(|error| Exit::Failure.because(error.to_string()))?;
    Ok(yaml.trim_end().into())
}
