//! Parses JSON within the limits, and hands any other text to the YAML parser.

use serde_json::Value;

use super::{
    error::{ContentError, MAX_DEPTH},
    yaml,
};

/// serde_json gives up when it opens this many brackets.
const JSON_PARSER_DEPTH: usize = 128;

pub fn parse(text: &str, parse_yaml: yaml::Parser) -> Result<Vec<Value>, ContentError> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_a_string_are_not_nesting() {
        let broken = format!("{{\"a\":\n\"\\\"{}\", ]", "[".repeat(JSON_PARSER_DEPTH));
        assert!(matches!(parse(&broken, yaml::parse), Err(ContentError::Json(_))));
    }
}
