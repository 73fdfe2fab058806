//! Parses a YAML list of mappings, and keeps the line of each field for the messages about it.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_saphyr::{Error, Spanned};

use super::{error::ContentError, yaml};

pub type SettingsItem = Spanned<BTreeMap<String, Spanned<Value>>>;

pub fn parse(text: &str) -> Result<Vec<SettingsItem>, ContentError> {
    // The text is parsed twice, because the second error alone would not tell bad YAML from a wrong shape.
    match yaml::parse(text) {
        Ok(_) => {}
        Err(ContentError::Yaml(error)) => return Err(without_quotes(&error)),
        Err(other) => return Err(other),
    }
    let documents: Vec<Vec<SettingsItem>> = serde_saphyr::from_multiple_with_options(text, yaml::options())
        .map_err(|error| ContentError::NotAListOfMappings { line: place(&error).0 })?;
    Ok(documents.into_iter().flatten().collect())
}

/// The parser's own messages may quote the text.
fn without_quotes(error: &Error) -> ContentError {
    let (line, column) = place(error);
    match error {
        Error::DuplicateMappingKey { .. } => ContentError::RepeatedKey { line },
        _ => ContentError::NotYaml { line, column },
    }
}

fn place(error: &Error) -> (u64, u64) {
    let location = error.location();
    location.map_or((1, 1), |location| (location.line(), location.column()))
}
