//! Writing to standard output.

use std::{fmt::Display, io::Write};

use super::error::CliError;

/// A closed pipe is no reason to stop following a rollout, so errors are ignored.
pub fn print(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn print_yaml(value: &impl serde::Serialize) -> Result<(), CliError> {
    print(
        serde_saphyr::to_string(value)
            .map_err(|error| CliError::Yaml(Box::new(error)))?
            .trim_end(),
    );
    Ok(())
}
