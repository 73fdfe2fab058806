//! This module reads objects from a file, however it was saved. It is the one place that reads input files.

mod error;
mod json;
mod repetition;
#[cfg(feature = "controller")]
mod settings;
mod yaml;

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::Path,
};

pub use error::DocumentError;
use error::{ContentError, MAX_BYTES, ShapeError};
use serde_json::Value;
#[cfg(feature = "controller")]
pub use settings::SettingsItem;

use crate::{json::Json, run::ObjectError};

const TOP_LEVEL_FIELDS: [&str; 6] = ["apiVersion", "kind", "metadata", "spec", "status", "items"];
/// A group has at most 253 characters, and a version or a kind 63.
const MAX_TYPE_NAME: usize = 320;

/// Passes each object of a YAML or JSON stream to `visit`, with each List replaced by its items. The path `-` is
/// standard input.
pub fn read(path: &Path, mut visit: impl FnMut(Value)) -> Result<(), DocumentError> {
    read_with(path, |bytes| visit_objects(bytes, &mut visit))
}

/// As [`read`], for bytes that have been read already and that may hold no object. `file` names them in errors.
///
/// Charts and vendors' manifests repeat keys, which kubectl and Helm allow, so these are read as leniently.
pub fn visit_manifests(
    file: &str,
    bytes: &[u8],
    visit: &mut dyn FnMut(Value) -> Result<(), ObjectError>,
) -> Result<(), DocumentError> {
    visit_documents(bytes, yaml::parse_leniently, visit).map_err(|cause| DocumentError::Invalid {
        file: file.into(),
        cause,
    })
}

/// Returns the documents of a kubeconfig.
pub fn read_kubeconfig(path: &Path) -> Result<Vec<Value>, DocumentError> {
    read_with(path, |bytes| yaml::parse_leniently(&decode(bytes)?))
}

/// Returns the mappings of a YAML list, with their lines. The file may hold secrets, so no error quotes it.
#[cfg(feature = "controller")]
pub fn read_settings(path: &Path) -> Result<Vec<SettingsItem>, DocumentError> {
    read_with(path, |bytes| settings::parse(&decode(bytes)?))
}

fn read_with<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, ContentError>) -> Result<T, DocumentError> {
    parse(&read_bytes(path)?).map_err(|cause| DocumentError::Invalid {
        file: name(path),
        cause,
    })
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, DocumentError> {
    read_up_to_limit(path).map_err(|cause| DocumentError::Unreadable {
        file: name(path),
        cause,
    })
}

/// Stops one byte after the limit, which is enough to show that a file is too large.
fn read_up_to_limit(path: &Path) -> io::Result<Vec<u8>> {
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

fn visit_objects(bytes: &[u8], visit: &mut dyn FnMut(Value)) -> Result<(), ContentError> {
    let mut outcome = Err(ContentError::NoObjects);
    visit_documents(bytes, yaml::parse, &mut |object| {
        outcome = Ok(());
        visit(object);
        Ok(())
    })?;
    outcome
}

fn visit_documents(
    bytes: &[u8],
    parse_yaml: yaml::Parser,
    visit: &mut dyn FnMut(Value) -> Result<(), ObjectError>,
) -> Result<(), ContentError> {
    // Files that were joined have a byte-order mark each.
    let text = || {
        Ok::<_, ContentError>(
            decode(bytes)?
                .trim_start_matches('\u{feff}')
                .replace("\n\u{feff}", "\n"),
        )
    };
    let documents = json::parse(&text()?, parse_yaml)?;
    for (index, document) in documents.into_iter().enumerate() {
        if let Err(cause) = open_lists(document, visit) {
            return Err(match yaml::line_of_document(&text()?, index) {
                Some(line) => ContentError::DocumentAt { line, cause },
                None => ContentError::Document {
                    number: index + 1,
                    cause,
                },
            });
        }
    }
    Ok(())
}

/// The text is UTF-8, unless a byte-order mark says that it is UTF-16.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ContentError> {
    if bytes.len() > MAX_BYTES {
        return Err(ContentError::TooLarge);
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // Neither YAML nor JSON allows a NUL.
    match text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
        None => Ok(text),
        Some(position) => Err(ContentError::NotText {
            line: text[..position].matches('\n').count() + 1,
            encoding: encoding.name(),
        }),
    }
}

fn open_lists(mut document: Value, visit: &mut dyn FnMut(Value) -> Result<(), ObjectError>) -> Result<(), ShapeError> {
    let fields = match &mut document {
        Value::Null => return Ok(()),
        Value::Object(fields) => fields,
        Value::Array(items) => return items.drain(..).try_for_each(|item| open_lists(item, visit)),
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
    if !(fields.contains_key("items") && document.text("kind").to_lowercase().ends_with("list")) {
        return Ok(visit(document)?);
    }
    let [kind, api_version] = ["kind", "apiVersion"].map(|field| document.text(field).to_owned());
    // Each item gets a copy of these, so long ones would multiply the size of the file.
    if kind.len().max(api_version.len()) > MAX_TYPE_NAME {
        return Err(ShapeError::InvalidListType);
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
            fields.entry("apiVersion").or_insert(api_version.as_str().into());
        }
        open_lists(item, visit)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{
        error::{MAX_ALIASES, MAX_DEPTH},
        *,
    };

    fn objects(bytes: &[u8]) -> Result<Vec<Value>, ContentError> {
        let mut objects = Vec::new();
        visit_objects(bytes, &mut |object| objects.push(object))?;
        Ok(objects)
    }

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
            (b"k\0i\0n\0d\0", "line 1 is not UTF-8"),
            (b"\xff\xfek\0\0\xd8", "line 1 is not UTF-16LE"),
            (b"a: !!int b\n", "line 1: the value does not fit its tag"),
            (b"~: 1\n", "line 1: a key must be plain text"),
            (b"depth: 1\ndepth: 2\n", "duplicate"),
            (b"a: &a [*a]\n", "100 levels"),
            (bomb.as_bytes(), "aliases"),
        ] {
            let error = objects(file).unwrap_err().to_string();
            assert!(error.contains(cause), "{cause:?} is not in {error:?}");
            assert!(!error.contains("Option"), "{error:?} advises on the parser's own API");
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
}
