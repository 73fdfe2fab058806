//! Writing to standard output and standard error.

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
    sync::Once,
};

use serde::Serialize;

use super::{
    ci_commands::{defuse_json, defuse_text},
    error::CliError,
};
use crate::text;

pub fn print(text: impl Display) -> Result<(), CliError> {
    print_verbatim(&defuse_text(&text.to_string()))
}

pub fn print_json(value: &impl Serialize) -> Result<(), CliError> {
    print_verbatim(&defuse_json(&serde_json::to_string(value).map_err(unencodable)?))
}

pub fn print_yaml(value: &impl Serialize) -> Result<(), CliError> {
    let yaml = serde_saphyr::to_string(value).map_err(unencodable)?;
    if defuse_text(&yaml) == yaml {
        return print_verbatim(yaml.trim_end());
    }
    // A manifest must keep its values. JSON is YAML too, and can escape a CI command.
    print_verbatim(&defuse_json(&serde_json::to_string_pretty(value).map_err(unencodable)?))
}

/// This is only for text that is the program's own, or is defused already.
pub fn print_verbatim(text: &str) -> Result<(), CliError> {
    check_written(writeln!(io::stdout(), "{text}"))
}

/// A reader that has closed the pipe, as `head` does, has all that it wants.
pub fn check_written(outcome: io::Result<()>) -> Result<(), CliError> {
    match outcome {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(CliError::Output(cause)),
        _ => Ok(()),
    }
}

/// Prints a line of a verdict's display, on which no exit code depends.
pub fn show(text: impl Display) {
    report_once(print(text));
}

pub fn show_json(value: &impl Serialize) {
    report_once(print_json(value));
}

fn report_once(written: Result<(), CliError>) {
    static REPORTED: Once = Once::new();
    if let Err(failure) = written {
        REPORTED.call_once(|| print_error(failure));
    }
}

pub fn print_error(error: impl Display) {
    print_remark(format_args!(
        "rolloutwatch: {}",
        text::sanitize(&error.to_string(), 3000)
    ));
}

/// Writes to standard error, whose failure there is nowhere to report.
pub fn print_remark(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", defuse_text(&text.to_string()));
}

fn unencodable(error: impl std::error::Error + Send + Sync + 'static) -> CliError {
    CliError::Unencodable(Box::new(error))
}
