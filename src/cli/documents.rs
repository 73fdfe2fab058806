//! Reading objects from a file, however it was saved. This is the one place that reads input files.

use std::{fs::File, io::Read, path::Path};

use serde_json::Value;

use crate::json::Json;

const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 100;
const MAX_ALIASES: usize = 10_000;
/// What aliases may expand to, in all.
const MAX_ALIASED_EVENTS: usize = 500_000;

const TOP_LEVEL_FIELDS: [&str; 6] = ["apiVersion", "kind", "metadata", "spec", "status", "items"];

/// The objects of a YAML or JSON stream, with Lists opened. `-` is standard input. The error names the file.
pub fn read(path: &Path) -> Result<Vec<Value>, String> {
    let open = || -> std::io::Result<Box<dyn Read>> {
        Ok(if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) })
    };
    let mut bytes = Vec::new();
    let read = open().and_then(|source| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| error.to_string())
        .and_then(|_| objects(&bytes))
        .map_err(|cause| format!("{}: {cause}", name(path)))
}

pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

fn objects(bytes: &[u8]) -> Result<Vec<Value>, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20));
    }
    // Files that were joined have a byte-order mark each.
    let text = decode(bytes)?.replace("\n\u{feff}", "\n");
    let mut objects = Vec::new();
    for (index, document) in parse(text.trim_start_matches('\u{feff}'))?.into_iter().enumerate() {
        open_lists(document, &mut objects).map_err(|cause| format!("document {}: {cause}", index + 1))?;
    }
    if objects.is_empty() { Err("it holds no objects".into()) } else { Ok(objects) }
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err("it is UTF-32; save it as UTF-8".into()),
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => u16::from_be_bytes,
        _ => {
            return str::from_utf8(bytes).map(Into::into).map_err(|error| {
                let line = bytes.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count() + 1;
                format!("line {line} is not UTF-8; save the file as UTF-8")
            });
        }
    };
    let (units, rest) = bytes.as_chunks();
    let text = char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok().filter(|_| rest.is_empty()).ok_or_else(|| "it is broken UTF-16; save it as UTF-8".into())
}

fn parse(text: &str) -> Result<Vec<Value>, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return parse_yaml(text);
    }
    match serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>() {
        Ok(documents) if documents.iter().all(|document| depth(document) <= MAX_DEPTH) => Ok(documents),
        Ok(_) => Err(too_deep()),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(too_deep()),
        // It may be YAML in flow style, or JSON between YAML's separators.
        Err(error) => {
            parse_yaml(text).map_err(|as_yaml| if text.contains("\n---") { as_yaml } else { error.to_string() })
        }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn too_deep() -> String {
    format!("it nests deeper than the limit of {MAX_DEPTH} levels")
}

fn parse_yaml(text: &str) -> Result<Vec<Value>, String> {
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
        let (said, line) = (error.to_string(), error.location().map_or(0, |at| at.line()));
        match said.to_lowercase() {
            lower if lower.contains("depth") || lower.contains("recursion") => format!("line {line}: {}", too_deep()),
            lower if lower.contains("alias") && (lower.contains("limit") || lower.contains("budget")) => {
                format!("it exceeds the limits of {MAX_ALIASES} YAML aliases and {MAX_ALIASED_EVENTS} values repeated by them")
            }
            _ => said,
        }
    })
}

fn open_lists(mut document: Value, objects: &mut Vec<Value>) -> Result<(), String> {
    let fields = match &document {
        Value::Null => return Ok(()),
        Value::Object(fields) => fields,
        Value::Array(items) => return items.iter().try_for_each(|item| open_lists(item.clone(), objects)),
        _ => return Err("it is plain text, not a Kubernetes object".into()),
    };
    for field in fields.keys() {
        if let Some(known) =
            TOP_LEVEL_FIELDS.iter().find(|known| *known != field && known.eq_ignore_ascii_case(field.trim()))
        {
            return Err(format!("the field {field:?} must be spelled {known}"));
        }
    }
    let (kind, api_version) = (document.text("kind").to_owned(), document.at("apiVersion").clone());
    if !(kind.to_lowercase().ends_with("list") && fields.contains_key("items")) {
        objects.push(document);
        return Ok(());
    }
    let items = match document["items"].take() {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        _ => return Err("the items of a List must be a list".into()),
    };
    items.into_iter().try_for_each(|mut item| {
        // The apiserver's own lists say only once what their items are.
        if let Some(fields) = item.as_object_mut() {
            fields.entry("kind").or_insert(kind.strip_suffix("List").unwrap_or_default().into());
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
            format!("\u{feff}{}", YAML.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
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
        let files = texts.into_iter().map(String::into_bytes).chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]);
        for file in files {
            assert_eq!(objects(&file), Ok(pods.to_vec()), "{}", String::from_utf8_lossy(&file));
        }
    }

    #[test]
    fn a_broken_file_is_told_its_cause() {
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
            (bomb.as_bytes(), "aliases"),
        ] {
            let error = objects(file).unwrap_err();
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
                    assert!(objects(format!("{prefix}{}", json(depth)).as_bytes()).unwrap_err().contains("100 levels"));
                }
            }
        });
        nesting.unwrap().join().unwrap();
        let aliases = |count: usize| objects(format!("a: &a 1\nb: [{}]", "*a,".repeat(count)).as_bytes());
        assert!(aliases(MAX_ALIASES).is_ok());
        assert!(aliases(MAX_ALIASES + 1).unwrap_err().contains("aliases"));
        assert!(objects(&vec![b' '; MAX_BYTES + 1]).unwrap_err().contains("64 MiB"));
    }
}
