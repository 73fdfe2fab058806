//! Reads that may block for ever, as one of standard input may, run beside the thread that listens for signals.

use std::{io, path::PathBuf};

use super::{error::CliError, rule_files};
use crate::library::Rules;

pub async fn unblocked<T, E>(read: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<T, CliError>
where
    T: Send + 'static,
    E: Into<CliError> + Send + 'static,
{
    match tokio::task::spawn_blocking(read).await {
        Ok(outcome) => outcome.map_err(Into::into),
        Err(lost) => Err(CliError::Runtime(io::Error::other(lost))),
    }
}

pub async fn read_rules(paths: &[PathBuf]) -> Result<Rules, CliError> {
    let paths = paths.to_vec();
    unblocked(move || rule_files::read(&paths)).await
}
