//! These helpers read JSON of any shape. A value that is missing or of the wrong type reads as empty.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Map, Value};

/// This trait reads values by dotted path. After `annotations` or `labels`, the rest of the path is one key, because
/// such keys contain dots.
pub trait Json {
    fn at(&self, path: &str) -> &Value;

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    /// Reads a whole number, which may be written as `3`, `3.0` or `"3"`.
    fn int(&self, path: &str) -> Option<i64> {
        let value = self.at(path);
        let whole = || {
            value
                .as_f64()
                .filter(|number| number.fract() == 0.0)
                .map(|number| number as i64)
        };
        value.as_i64().or_else(whole).or_else(|| value.as_str()?.parse().ok())
    }

    /// Reads a count, clamped so that arithmetic on it cannot overflow.
    fn count_or(&self, path: &str, omitted: i64) -> i64 {
        self.int(path).unwrap_or(omitted).clamp(0, i32::MAX.into())
    }

    fn count(&self, path: &str) -> i64 {
        self.count_or(path, 0)
    }

    fn flag(&self, path: &str) -> bool {
        self.at(path).as_bool().unwrap_or_default()
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn time(&self, path: &str) -> Option<Timestamp> {
        self.text(path).parse().ok()
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        steps(path).fold(self, |value, step| &value[step])
    }
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    let keyed = path.starts_with("metadata.annotations.") || path.starts_with("metadata.labels.");
    path.splitn(if keyed { 3 } else { usize::MAX }, '.')
}

/// Moves the value at `path` to the same place in `into`.
pub fn transplant(from: &mut Value, into: &mut Map<String, Value>, path: &str) {
    let found = steps(path).try_fold(from, |value, step| value.get_mut(step));
    let Some(value) = found.map(Value::take).filter(|value| !value.is_null()) else {
        return;
    };
    let mut steps: Vec<&str> = steps(path).collect();
    let Some(last) = steps.pop() else { return };
    let parent = steps.into_iter().try_fold(into, |map, step| {
        map.entry(step).or_insert_with(|| Map::new().into()).as_object_mut()
    });
    if let Some(parent) = parent {
        parent.insert(last.into(), value);
    }
}

/// Returns a copy of an object without the given keys.
pub fn without(value: &Value, keys: &[&str]) -> Value {
    let entries = value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !keys.contains(&key.as_str()));
    entries
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect::<Map<_, _>>()
        .into()
}
