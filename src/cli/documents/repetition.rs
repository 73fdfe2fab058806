//! Measures how much a YAML file repeats, before any of it is built in memory.
//!
//! The parser has a limit of its own, but begins that count anew in each document, and leaves merge keys out of it.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Parser};

use super::error::{ContentError, MAX_ALIASED_BYTES, MAX_ALIASED_EVENTS};

#[derive(Clone, Copy, Default)]
struct Extent {
    events: usize,
    bytes: usize,
}

impl Extent {
    fn add(&mut self, other: Self, times: usize) {
        self.events += other.events * times;
        self.bytes += other.bytes * times;
    }
}

/// A mapping or a sequence whose end has not come yet.
#[derive(Default)]
struct OpenNode {
    /// This is 0 if it has none.
    anchor: usize,
    extent: Extent,
    /// How many values of merge keys it is, or lies in.
    merges: usize,
}

/// A syntax error ends the count, and is left for the parse proper to report.
pub fn check(text: &str) -> Result<(), ContentError> {
    if !text.contains('*') && !text.contains("<<") {
        return Ok(());
    }
    let mut repeated = Extent::default();
    let mut anchored = HashMap::new();
    let mut open: Vec<OpenNode> = Vec::new();
    let mut follows_merge_key = false;
    for (event, _) in Parser::new_from_str(text).map_while(Result::ok) {
        let merges = open.last().map_or(0, |node| node.merges);
        // The parser keeps one more copy of a value for each merge within a merge.
        let copies = merges.saturating_sub(1);
        let mut extent = Extent { events: 1, bytes: 0 };
        match &event {
            Event::Scalar(value, _, anchor, _) => {
                extent.bytes = value.len();
                anchored.insert(*anchor, extent);
                repeated.add(extent, copies);
            }
            Event::Alias(anchor) => {
                extent = anchored.get(anchor).copied().unwrap_or_default();
                repeated.add(extent, copies + 1);
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                repeated.add(extent, copies);
                open.push(OpenNode {
                    anchor: *anchor,
                    extent: Extent::default(),
                    merges: merges + usize::from(follows_merge_key),
                });
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let node = open.pop().unwrap_or_default();
                extent.add(node.extent, 1);
                anchored.insert(node.anchor, extent);
            }
            _ => continue,
        }
        if let Some(parent) = open.last_mut() {
            parent.extent.add(extent, 1);
        }
        follows_merge_key = matches!(event, Event::Scalar(value, ..) if value == "<<");
        if repeated.events > MAX_ALIASED_EVENTS {
            return Err(ContentError::TooManyAliases);
        }
        if repeated.bytes > MAX_ALIASED_BYTES {
            return Err(ContentError::TooMuchRepeatedText);
        }
    }
    Ok(())
}
