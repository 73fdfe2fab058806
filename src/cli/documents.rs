//! This module reads objects from a file, however it was saved. It is the one place that reads input files.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use serde_json::Value;
use serde_saphyr::{ExternalMessageSource, budget::BudgetBreach, granit_parser::ErrorKind};

use crate::json::Json;

const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 100;
/// serde_json gives up when it opens this many brackets.
const JSON_PARSER_DEPTH: usize = 128;
const MAX_ALIASES: usize = 10_000;
/// All aliases together may expand to this many parser events.
const MAX_ALIASED_EVENTS: usize = 500_000;

const TOP_LEVEL_FIELDS: [&str; 6] = ["apiVersion", "kind", "metadata", "spec", "status", "items"];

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
    #[error("it is UTF-32; save it as UTF-8")]
    Utf32,
    #[error("it is broken UTF-16; save it as UTF-8")]
    BrokenUtf16,
    #[error("line {line} is not UTF-8; save the file as UTF-8")]
    BrokenUtf8 { line: usize },
    #[error("it nests deeper than the limit of {MAX_DEPTH} levels")]
    JsonTooDeep,
    #[error("line {line}: it nests deeper than the limit of {MAX_DEPTH} levels")]
    YamlTooDeep { line: u64 },
    #[error("it exceeds the limits of {MAX_ALIASES} YAML aliases and {MAX_ALIASED_EVENTS} values repeated by them")]
    TooManyAliases,
    #[error(transparent)]
    Json(serde_json::Error),
    #[error(transparent)]
    Yaml(Box<serde_saphyr::Error>),
    /// Documents are numbered from 1.
    #[error("document {number}: {cause}")]
    Document { number: usize, cause: ShapeError },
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
}

/// Reads the objects of a YAML or JSON stream, and replaces each List with its items. The path `-` is standard input.
pub fn read(path: &Path) -> Result<Vec<Value>, DocumentError> {
    let bytes = read_bytes(path).map_err(|cause| DocumentError::Unreadable {
        file: name(path),
        cause,
    })?;
    objects(&bytes).map_err(|cause| DocumentError::Invalid {
        file: name(path),
        cause,
    })
}

/// Stops one byte after the limit, which is enough to show that a file is too large.
fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Returns the name that messages use for the file.
pub fn name(path: &Path) -> String {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

fn objects(bytes: &[u8]) -> Result<Vec<Value>, ContentError> {
    if bytes.len() > MAX_BYTES {
        return Err(ContentError::TooLarge);
    }
    // Files that were joined have a byte-order mark each.
    let text = decode(bytes)?.replace("\n\u{feff}", "\n");
    let mut objects = Vec::new();
    for (index, document) in parse(text.trim_start_matches('\u{feff}'))?.into_iter().enumerate() {
        open_lists(document, &mut objects).map_err(|cause| ContentError::Document {
            number: index + 1,
            cause,
        })?;
    }
    if objects.is_empty() {
        Err(ContentError::NoObjects)
    } else {
        Ok(objects)
    }
}

fn decode(bytes: &[u8]) -> Result<String, ContentError> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(ContentError::Utf32),
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => u16::from_be_bytes,
        _ => {
            return str::from_utf8(bytes).map(Into::into).map_err(|error| {
                let line = bytes
                    .iter()
                    .take(error.valid_up_to())
                    .filter(|byte| **byte == b'\n')
                    .count()
                    + 1;
                ContentError::BrokenUtf8 { line }
            });
        }
    };
    let (units, rest) = bytes.as_chunks();
    if !rest.is_empty() {
        return Err(ContentError::BrokenUtf16);
    }
    char::decode_utf16(units.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| ContentError::BrokenUtf16)
}

fn parse(text: &str) -> Result<Vec<Value>, ContentError> {
    if !text.trim_start().starts_with(['{', '[']) {
        return parse_yaml(text);
    }
    match serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect::<Result<Vec<Value>, _>>()
    {
        Ok(documents) if documents.iter().all(|document| depth(document) <= MAX_DEPTH) => Ok(documents),
        Ok(_) => Err(ContentError::JsonTooDeep),
        Err(error) if open_brackets_at(text, &error) >= JSON_PARSER_DEPTH => Err(ContentError::JsonTooDeep),
        // The text may be YAML in flow style, or JSON between YAML's separators.
        Err(error) => parse_yaml(text).map_err(|as_yaml| {
            if text.contains("\n---") {
                as_yaml
            } else {
                ContentError::Json(error)
            }
        }),
    }
}

/// Counts the brackets that are open where the parser stopped. serde_json reports its recursion limit as an ordinary
/// syntax error, so only the position distinguishes the two.
fn open_brackets_at(text: &str, error: &serde_json::Error) -> usize {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let mut bytes = text.bytes().take(line_start + error.column());
    let mut open = 0_usize;
    let mut in_string = false;
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if in_string => {
                bytes.next();
            }
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => open += 1,
            b'}' | b']' if !in_string => open = open.saturating_sub(1),
            _ => {}
        }
    }
    open
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn parse_yaml(text: &str) -> Result<Vec<Value>, ContentError> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_aliases: MAX_ALIASES,
            enforce_alias_anchor_ratio: false,
            max_documents: MAX_BYTES,
            max_events: MAX_BYTES,
            max_nodes: MAX_BYTES,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_EVENTS },
        strict_booleans: true,
        emit_comments: false,
        with_snippet: false,
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(0, |location| location.line());
        exceeded_limit(&error, line).unwrap_or_else(|| ContentError::Yaml(Box::new(error)))
    })
}

/// Recognises the errors that our limits cause, because the parser words them in terms of its own options.
fn exceeded_limit(error: &serde_saphyr::Error, line: u64) -> Option<ContentError> {
    use serde_saphyr::Error;
    match error {
        Error::AliasError { error, .. } => exceeded_limit(error, line),
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        }
        | Error::AliasReplayStackDepthExceeded { .. }
        | Error::RecursiveReferencesRequireWeakTypes { .. } => Some(ContentError::YamlTooDeep { line }),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(cause) if matches!(cause.kind(), ErrorKind::RecursionLimitExceeded) => {
                Some(ContentError::YamlTooDeep { line })
            }
            _ => None,
        },
        Error::Budget {
            breach: BudgetBreach::Aliases { .. },
            ..
        }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. } => Some(ContentError::TooManyAliases),
        _ => None,
    }
}

fn open_lists(mut document: Value, objects: &mut Vec<Value>) -> Result<(), ShapeError> {
    let fields = match &document {
        Value::Null => return Ok(()),
        Value::Object(fields) => fields,
        Value::Array(items) => return items.iter().try_for_each(|item| open_lists(item.clone(), objects)),
        _ => return Err(ShapeError::PlainText),
    };
    for field in fields.keys() {
        if let Some(known) = TOP_LEVEL_FIELDS
            .iter()
            .find(|known| *known != field && known.eq_ignore_ascii_case(field.trim()))
        {
            return Err(ShapeError::MisspelledField {
                field: field.clone(),
                expected: known,
            });
        }
    }
    let kind = document.text("kind").to_owned();
    let api_version = document.at("apiVersion").clone();
    if !(kind.to_lowercase().ends_with("list") && fields.contains_key("items")) {
        objects.push(document);
        return Ok(());
    }
    let items = match document["items"].take() {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        _ => return Err(ShapeError::ItemsNotAList),
    };
    items.into_iter().try_for_each(|mut item| {
        // A list from the apiserver, such as a PodList, gives the type of its items only once, at the top.
        if let Some(fields) = item.as_object_mut() {
            fields
                .entry("kind")
                .or_insert(kind.strip_suffix("List").unwrap_or_default().into());
            fields.entry("apiVersion").or_insert(api_version.clone());
        }
        open_lists(item, objects)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const YAML: &str =
        "apiVersion: v1\nkind: Pod\nmetadata: {name: é}\n---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: no\n";

    #[test]
    fn every_way_of_saving_reads_the_same() {
        let pods = ["é", "no"].map(|name| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}));
        let [first, second] = &pods;
        let utf16 = |bytes: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{}", YAML.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(bytes)
                .collect()
        };
        let texts = [
            YAML.into(),
            YAML.replace('\n', "\r\n"),
            format!("\u{feff}{}", YAML.replace("---\n", "---\n\u{feff}")),
            format!("---\n# nothing\n---\n{YAML}---\n"),
            format!("{first}{second:#}"),
            format!("{first}\n---\n{second}"),
            json!(pods).to_string(),
            json!({"kind": "List", "items": pods}).to_string(),
            json!({"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "é"}}, second]}).to_string(),
        ];
        let files = texts
            .into_iter()
            .map(String::into_bytes)
            .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]);
        for file in files {
            assert_eq!(objects(&file).unwrap(), pods, "{}", String::from_utf8_lossy(&file));
        }
    }

    #[test]
    fn the_error_for_a_broken_file_names_the_cause() {
        let bomb = (1..10).fold("a0: &a0 [x]\n".to_owned(), |yaml, n| {
            format!("{yaml}a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
        });
        for (file, cause) in [
            (&b"kind: Pod\nspec: [1\nstatus: 2\n"[..], "line "),
            (b"{\"kind\": \"Pod\",\n \"spec\": [}", "line 2"),
            (b"kind: Pod\nkind: Job\n", "line 2"),
            (b"kind: Pod\nname: caf\xe9\n", "line 2 is not UTF-8"),
            (b"kind: Pod\nSpec: {}\n", "spelled spec"),
            (b"# only this\n", "no objects"),
            (b"kind: Pod\n---\nkind: List\nitems:\n  kind: Job\n", "must be a list"),
            (b"hello", "plain text"),
            (b"depth: 1\ndepth: 2\n", "duplicate"),
            (b"a: &a [*a]\n", "100 levels"),
            (bomb.as_bytes(), "aliases"),
        ] {
            let error = objects(file).unwrap_err().to_string();
            assert!(error.contains(cause), "{cause:?} is not in {error:?}");
        }
    }

    #[test]
    fn refuses_just_above_the_limits() {
        let json = |depth: usize| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
        let on_a_main_threads_stack = std::thread::Builder::new().stack_size(8 << 20);
        let nesting = on_a_main_threads_stack.spawn(move || {
            for prefix in ["", "---\n"] {
                assert!(objects(format!("{prefix}{}", json(MAX_DEPTH)).as_bytes()).is_ok());
                for depth in [MAX_DEPTH + 1, 100_000] {
                    let error = objects(format!("{prefix}{}", json(depth)).as_bytes()).unwrap_err();
                    assert!(error.to_string().contains("100 levels"), "{error}");
                }
            }
        });
        nesting.unwrap().join().unwrap();
        let aliases = |count: usize| objects(format!("a: &a 1\nb: [{}]", "*a,".repeat(count)).as_bytes());
        assert!(aliases(MAX_ALIASES).is_ok());
        assert!(matches!(aliases(MAX_ALIASES + 1), Err(ContentError::TooManyAliases)));
        assert!(
            objects(&vec![b' '; MAX_BYTES + 1])
                .unwrap_err()
                .to_string()
                .contains("64 MiB")
        );
    }

    #[test]
    fn brackets_in_a_string_are_not_nesting() {
        let broken = format!("{{\"a\":\n\"\\\"{}\", ]", "[".repeat(JSON_PARSER_DEPTH));
        assert!(matches!(objects(broken.as_bytes()), Err(ContentError::Json(_))));
    }
}
