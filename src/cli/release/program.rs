//! Asks kubectl or Helm a question.

use std::{
    ffi::{OsStr, OsString},
    process::Stdio,
    time::Duration,
};

use crate::{cli::release_error::ReleaseError, text};

/// A kustomization may have to fetch its bases.
const TIMEOUT: Duration = Duration::from_mins(5);

/// Returns what the program printed or, if it failed, its complaint.
pub async fn ask(program: &OsStr, arguments: &[OsString]) -> Result<Result<Vec<u8>, String>, ReleaseError> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    let Ok(output) = tokio::time::timeout(TIMEOUT, command.output()).await else {
        return Ok(Err(format!("it did not finish in {} minutes", TIMEOUT.as_secs() / 60)));
    };
    let output = output.map_err(|cause| ReleaseError::NoProgram {
        program: program.to_string_lossy().into_owned(),
        cause,
    })?;
    Ok(if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(text::sanitize(&String::from_utf8_lossy(&output.stderr), 1500))
    })
}
