//! A hash in the status is the first 64 bits of SHA-256, in hex. Stored runs depend on every detail here.

use std::{
    fmt,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
};

use serde_json::Value;
use sha2::{Digest, Sha256};

fn truncate(hasher: Sha256) -> u64 {
    hasher
        .finalize()
        .iter()
        .take(8)
        .fold(0, |bits, byte| bits << 8 | u64::from(*byte))
}

/// Hashes compact JSON with sorted keys. Null members and an empty `metadata` are left out, because Kubernetes
/// versions differ in whether they write them.
pub fn of_json(value: &Value) -> String {
    let mut hasher = Sha256::new();
    feed(value, &mut hasher);
    format!("{:016x}", truncate(hasher))
}

pub fn of_text(text: &str) -> String {
    Uid::of(text).to_string()
}

fn feed(value: &Value, hasher: &mut Sha256) {
    match value {
        Value::Object(map) => {
            let blank = |key: &str, value: &Value| value.is_null() || (key == "metadata" && is_blank_metadata(value));
            let mut members: Vec<_> = map.iter().filter(|(key, value)| !blank(key, value)).collect();
            members.sort_by_key(|(key, _)| *key);
            hasher.update("{");
            for (index, (key, value)) in members.into_iter().enumerate() {
                hasher.update(if index == 0 { "" } else { "," });
                let _ = serde_json::to_writer(&mut *hasher, key);
                hasher.update(":");
                feed(value, hasher);
            }
            hasher.update("}");
        }
        Value::Array(items) => {
            hasher.update("[");
            for (index, item) in items.iter().enumerate() {
                hasher.update(if index == 0 { "" } else { "," });
                feed(item, hasher);
            }
            hasher.update("]");
        }
        scalar => {
            let _ = serde_json::to_writer(hasher, scalar);
        }
    }
}

fn is_blank_metadata(metadata: &Value) -> bool {
    metadata.as_object().is_some_and(|map| map.values().all(Value::is_null))
}

/// An object's UID is kept as its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(u64);

impl Uid {
    pub fn of(text: &str) -> Self {
        Self(truncate(Sha256::new_with_prefix(text)))
    }
}

/// Reads the form that `Display` writes.
impl std::str::FromStr for Uid {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl From<Uid> for u64 {
    fn from(uid: Uid) -> Self {
        uid.0
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// The result may differ between builds, so it must never be stored.
pub fn in_memory(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn is_sha256_of_canonical_json() {
        assert_eq!(of_text("abc"), "ba7816bf8f01cfea");
        let noisy = json!({"b": [1, "x", {}], "a": true, "c": null, "metadata": {"creationTimestamp": null}});
        assert_eq!(of_json(&noisy), of_text(r#"{"a":true,"b":[1,"x",{}]}"#));
    }
}
