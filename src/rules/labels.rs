//! An object's labels, in little memory.

use std::sync::Arc;

use serde_json::Value;

/// A NUL ends each key and each value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// Many objects have the same keys, so a cache makes them share one copy.
    pub keys: Arc<str>,
    values: Box<str>,
}

impl Labels {
    pub fn new(labels: &Value) -> Self {
        let (mut keys, mut values) = (String::new(), String::new());
        for (key, value) in labels.as_object().into_iter().flatten() {
            keys.extend([key, "\0"]);
            values.extend([value.as_str().unwrap_or_default(), "\0"]);
        }
        Self {
            keys: keys.into(),
            values: values.as_str().into(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let place = self.keys.split_terminator('\0').position(|known| known == key)?;
        self.values.split_terminator('\0').nth(place)
    }
}
