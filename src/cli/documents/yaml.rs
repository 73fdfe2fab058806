//! Parses YAML within the limits.

use serde_json::Value;
use serde_saphyr::{
    DuplicateKeyPolicy, Error, ExternalMessageSource, NonFiniteFloatPolicy, Options, Spanned, budget::BudgetBreach,
    granit_parser::ErrorKind,
};

use super::{
    error::{ContentError, MAX_ALIASED_EVENTS, MAX_ALIASES, MAX_ANCHORED_EVENTS, MAX_ANCHORS, MAX_BYTES, MAX_DEPTH},
    repetition,
};

pub type Parser = fn(&str) -> Result<Vec<Value>, ContentError>;

pub fn parse(text: &str) -> Result<Vec<Value>, ContentError> {
    parse_with(text, options())
}

/// kubectl and Helm read `yes` as true, let the last of two equal keys win, and take a token such as `1e999` for text.
pub fn parse_leniently(text: &str) -> Result<Vec<Value>, ContentError> {
    parse_with(text, lenient_options())
}

/// Returns the line on which a document of text that has been parsed before begins. Only an error needs that.
pub fn line_of_document(text: &str, index: usize) -> Option<u64> {
    let documents: Vec<Spanned<Value>> = serde_saphyr::from_multiple_with_options(text, lenient_options()).ok()?;
    Some(documents.get(index)?.referenced.line())
}

fn lenient_options() -> Options {
    let mut options = options();
    options.strict_booleans = false;
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
    options
}

pub fn options() -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_aliases: MAX_ALIASES,
            max_merge_keys: MAX_ALIASES,
            max_anchors: MAX_ANCHORS,
            max_recorded_anchor_events: MAX_ANCHORED_EVENTS,
            enforce_alias_anchor_ratio: false,
            max_documents: MAX_BYTES,
            max_events: MAX_BYTES,
            max_nodes: MAX_BYTES,
            max_total_scalar_bytes: MAX_BYTES,
            max_recorded_anchor_bytes: MAX_BYTES,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_EVENTS },
        strict_booleans: true,
        emit_comments: false,
        with_snippet: false,
    }
}

fn parse_with(text: &str, options: Options) -> Result<Vec<Value>, ContentError> {
    repetition::check(text)?;
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(0, |location| location.line());
        reword(&error, line).unwrap_or_else(|| ContentError::Yaml(Box::new(error)))
    })
}

/// Recognises the errors that the parser words in terms of its own options and types.
fn reword(error: &Error, line: u64) -> Option<ContentError> {
    match error {
        Error::AliasError { error, .. } => reword(error, line),
        Error::Budget { breach, .. } => Some(match breach {
            BudgetBreach::Depth { .. } => ContentError::YamlTooDeep { line },
            BudgetBreach::Aliases { .. } => ContentError::TooManyAliases,
            BudgetBreach::Anchors { .. } | BudgetBreach::RecordedAnchorEvents { .. } => ContentError::TooManyAnchors,
            BudgetBreach::MergeKeys { .. } => ContentError::TooManyMergeKeys,
            _ => ContentError::ExpandsTooFar,
        }),
        Error::AliasReplayStackDepthExceeded { .. } | Error::RecursiveReferencesRequireWeakTypes { .. } => {
            Some(ContentError::YamlTooDeep { line })
        }
        Error::AliasReplayLimitExceeded { .. } | Error::AliasExpansionLimitExceeded { .. } => {
            Some(ContentError::TooManyAliases)
        }
        Error::NullIntoString { .. } | Error::TaggedScalarCannotDeserializeIntoString { .. } => {
            Some(ContentError::KeyNotText { line })
        }
        Error::InvalidScalar { .. } | Error::BinaryNotUtf8 { .. } => Some(ContentError::WrongTag { line }),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(cause) if matches!(cause.kind(), ErrorKind::RecursionLimitExceeded) => {
                Some(ContentError::YamlTooDeep { line })
            }
            _ => None,
        },
        _ => None,
    }
}
