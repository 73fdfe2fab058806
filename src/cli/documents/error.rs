//! Why a file cannot be read, and the limits that the messages name.

use std::io;

use crate::run::ObjectError;

pub const MAX_BYTES: usize = 64 << 20;
pub const MAX_DEPTH: usize = 100;
pub const MAX_ALIASES: usize = 10_000;
/// All aliases of a file together may expand to this many parser events.
pub const MAX_ALIASED_EVENTS: usize = 500_000;
pub const MAX_ALIASED_BYTES: usize = 16 << 20;
pub const MAX_ANCHORS: usize = 50_000;
pub const MAX_ANCHORED_EVENTS: usize = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("{file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("{file}: {cause}")]
    Invalid { file: String, cause: ContentError },
}

/// The bytes of a file are not a stream of Kubernetes objects.
#[derive(Debug, thiserror::Error)]
pub enum ContentError {
    #[error("it is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {line} is not {encoding} text; save the file as UTF-8")]
    NotText { line: usize, encoding: &'static str },
    #[error("it nests deeper than the limit of {MAX_DEPTH} levels")]
    JsonTooDeep,
    #[error("line {line}: it nests deeper than the limit of {MAX_DEPTH} levels")]
    YamlTooDeep { line: u64 },
    #[error("it exceeds the limits of {MAX_ALIASES} YAML aliases and {MAX_ALIASED_EVENTS} values repeated by them")]
    TooManyAliases,
    #[error("its YAML aliases repeat more than the limit of {} MiB of text", MAX_ALIASED_BYTES >> 20)]
    TooMuchRepeatedText,
    #[error("it exceeds the limits of {MAX_ANCHORS} YAML anchors and {MAX_ANCHORED_EVENTS} values held by them")]
    TooManyAnchors,
    #[error("it exceeds the limit of {MAX_ALIASES} YAML merge keys")]
    TooManyMergeKeys,
    #[error("with its YAML anchors and aliases written out, it is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    ExpandsTooFar,
    #[error("line {line}: a key must be plain text")]
    KeyNotText { line: u64 },
    #[error("line {line}: the value does not fit its tag")]
    WrongTag { line: u64 },
    #[error(transparent)]
    Json(serde_json::Error),
    /// The parser's default wording is for programmers, and advises on its options.
    #[error("{}", .0.render_with_formatter(&serde_saphyr::UserMessageFormatter))]
    Yaml(Box<serde_saphyr::Error>),
    #[error("line {line}: {cause}")]
    DocumentAt { line: u64, cause: ShapeError },
    /// Documents are numbered from 1. This is for JSON values that follow each other, which have no line.
    #[error("document {number}: {cause}")]
    Document { number: usize, cause: ShapeError },
    #[error(
        "line {line}, column {column}: this is not valid YAML; check the quotes and brackets, and indent with spaces"
    )]
    NotYaml { line: u64, column: u64 },
    #[error("line {line}: a key is repeated")]
    RepeatedKey { line: u64 },
    #[error("line {line}: the file must be a list of mappings, such as \"- {{name: a}}\"")]
    NotAListOfMappings { line: u64 },
    #[error("it holds no objects")]
    NoObjects,
}

/// A document parses, but is neither an object nor a list of objects.
#[derive(Debug, thiserror::Error)]
pub enum ShapeError {
    #[error("it is plain text, not a Kubernetes object")]
    PlainText,
    #[error("the field {field:?} must be spelled {expected}")]
    MisspelledField { field: String, expected: &'static str },
    #[error("the items of a List must be a list")]
    ItemsNotAList,
    #[error("the kind or apiVersion of a List is not the name of one")]
    InvalidListType,
    #[error(transparent)]
    Object(#[from] ObjectError),
}
