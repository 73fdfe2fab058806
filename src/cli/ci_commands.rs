//! Keeps text that this program prints from being obeyed by a CI system that reads its output.

use std::fmt::Write;

use crate::text;

/// Breaks `##[`, `##vso[` and their like anywhere, and `::` at the start of a line, with a space.
pub fn defuse_text(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let indentation = line.len() - line.trim_start().len();
        for (index, c) in line.char_indices() {
            defused.push(c);
            let rest = &line[index..];
            if begins_command(rest) || (index == indentation && rest.starts_with("::")) {
                defused.push(' ');
            }
        }
    }
    defused
}

/// Escapes the first `#` of each command, and the control characters that JSON lets stand. These occur only inside
/// strings, so the result decodes to the same value.
pub fn defuse_json(json: &str) -> String {
    let mut defused = String::with_capacity(json.len());
    for (index, c) in json.char_indices() {
        if begins_command(&json[index..]) || (text::is_unsafe(c) && c != '\n') {
            let _ = write!(defused, "\\u{:04x}", u32::from(c));
        } else {
            defused.push(c);
        }
    }
    defused
}

fn begins_command(text: &str) -> bool {
    text.strip_prefix("##").is_some_and(|rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_alphabetic())
            .starts_with('[')
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn other_text_is_left_as_it_is() {
        let text = "#### [1] a::b ## x[0] #[derive]\n: é";
        assert_eq!(defuse_text(text), text);
        assert_eq!(defuse_text("a ##[error]b\n  ::stop::"), "a # #[error]b\n  : :stop::");
    }

    #[test]
    fn no_command_is_left_and_json_keeps_its_value() {
        let command = Regex::new(r"(?im)##(vso|teamcity)?\[|^\s*::").unwrap();
        proptest!(|(text in r#"(#|##|\[|vso|VSO|teamcity|:|\\|"| |\n|é|\u{9b}){0,12}"#)| {
            prop_assert!(!command.is_match(&defuse_text(&text)));
            let value = json!({&text: [&text]});
            let json = defuse_json(&value.to_string());
            prop_assert!(!command.is_match(&json) && !json.contains(char::is_control));
            prop_assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), value);
        });
    }
}
