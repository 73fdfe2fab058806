//! A status often describes the object's parts in nested fields. This module finds them.

use serde_json::Value;

use super::words::Words;
use crate::{json::Json, text};

const MAX_DEPTH: usize = 3;

/// A part is the status itself, or an object inside it.
pub struct Part<'a> {
    /// The prefix is the path from the status, as in "store." or "nodes[].". It is empty for the status itself.
    prefix: String,
    pub json: &'a Value,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Status,
    Field,
    /// The item of a list has a name and no timestamp, so it describes something that exists now.
    NamedItem,
    /// Any other item of a list may be an entry in a log of past states.
    OtherItem,
}

impl<'a> Part<'a> {
    /// Returns the fields that describe the present, each with the words of its name.
    pub fn fields(&self) -> impl Iterator<Item = (&'a str, Words, &'a Value)> + use<'a> {
        self.all_fields()
            .filter(|(_, name, _)| !name.has("last previous history desired target") || name.has("operation"))
    }

    pub fn all_fields(&self) -> impl Iterator<Item = (&'a str, Words, &'a Value)> + use<'a> {
        let fields = self.json.as_object().into_iter().flatten();
        fields.map(|(key, value)| (key.as_str(), Words::of(key), value))
    }

    pub fn path(&self, key: &str) -> String {
        text::sanitize(&format!("{}{key}", self.prefix), 100)
    }
}

pub fn status(json: &Value) -> Part<'_> {
    Part {
        prefix: String::new(),
        json: json.at("status"),
        place: Place::Status,
    }
}

/// Returns the status, followed by its parts.
pub fn all(json: &Value) -> Vec<Part<'_>> {
    let mut found = Vec::new();
    collect(status(json), MAX_DEPTH, &mut found);
    found
}

fn collect<'a>(part: Part<'a>, depth: usize, found: &mut Vec<Part<'a>>) {
    let fields = part.fields();
    let prefix = part.prefix.clone();
    found.push(part);
    for (key, name, value) in fields {
        match value {
            // Crossplane mirrors the outside resource here, and sums up in Ready what matters of it.
            Value::Object(_) if key == "atProvider" => {}
            Value::Object(_) if depth > 1 => {
                let child = Part {
                    prefix: format!("{prefix}{key}."),
                    json: value,
                    place: Place::Field,
                };
                collect(child, depth - 1, found);
            }
            Value::Array(items) if !name.ends_in("conditions") => {
                found.extend(items.iter().filter(|item| item.is_object()).map(|item| Part {
                    prefix: format!("{prefix}{key}[]."),
                    json: item,
                    place: place_of(item),
                }));
            }
            _ => {}
        }
    }
}

fn place_of(item: &Value) -> Place {
    let mut keys = item.as_object().into_iter().flatten().map(|(key, _)| Words::of(key));
    if item.text("name").is_empty() || keys.any(|key| key.ends_in("time timestamp at")) {
        Place::OtherItem
    } else {
        Place::NamedItem
    }
}
