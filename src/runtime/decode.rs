//! From an object's JSON to what the caches keep.

use std::{collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value, json, value::RawValue};

use crate::rules::{Detail, Object, Rule};

pub fn decode(raw: &RawValue, rule: &Rule, detail: Detail) -> Object {
    #[derive(Default, Deserialize)]
    struct Shallow {
        metadata: Identity,
    }
    #[derive(Default, Deserialize, Serialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Identity {
        name: String,
        namespace: String,
        uid: String,
        resource_version: String,
        labels: HashMap<String, String>,
    }
    let json = match detail {
        Detail::Whole => serde_json::from_str(raw.get()),
        _ => Abridged {
            path: &["metadata", "managedFields"],
            detail,
        }
        .deserialize(&mut serde_json::Deserializer::from_str(raw.get())),
    };
    match json {
        Ok(json) => Object::digest(json, rule, detail),
        Err(_) => {
            let Shallow { metadata } = serde_json::from_str(raw.get()).unwrap_or_default();
            Object::unreadable(json!({"metadata": metadata}), rule)
        }
    }
}

/// Reads an object whole, but abridges the `managedFields` at this path. They are most of an object's JSON, and rules
/// ask of them only when and how the spec, the status and a Deployment's revision annotation were written. Of a
/// target they also ask who owns which part of the spec.
struct Abridged {
    path: &'static [&'static str],
    detail: Detail,
}

#[derive(Deserialize)]
struct Writer<'a> {
    manager: Option<String>,
    time: Option<String>,
    subresource: Option<String>,
    #[serde(borrow, default, rename = "fieldsV1")]
    fields: WrittenFields<'a>,
}

#[derive(Default, Deserialize)]
struct WrittenFields<'a> {
    #[serde(borrow, rename = "f:spec")]
    spec: Option<&'a RawValue>,
    #[serde(rename = "f:status")]
    status: Option<IgnoredAny>,
    #[serde(default, rename = "f:metadata")]
    metadata: WrittenMetadata,
}

#[derive(Default, Deserialize)]
struct WrittenMetadata {
    #[serde(default, rename = "f:annotations")]
    annotations: WrittenAnnotations,
}

#[derive(Default, Deserialize)]
struct WrittenAnnotations {
    #[serde(rename = "f:deployment.kubernetes.io/revision")]
    revision: Option<IgnoredAny>,
}

impl<'de> DeserializeSeed<'de> for Abridged {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if !self.path.is_empty() {
            return deserializer.deserialize_map(self);
        }
        let outline = |writer: Writer<'de>| {
            let fields = writer.fields;
            let spec = fields.spec.map(|owned| match self.detail {
                Detail::Related => Map::new(),
                _ => serde_json::from_str(owned.get()).unwrap_or_default(),
            });
            let status = fields.status.map(|_| Map::new());
            let revision = fields.metadata.annotations.revision;
            let metadata = revision.map(|_| json!({"f:annotations": {"f:deployment.kubernetes.io/revision": {}}}));
            let fields = json!({"f:spec": spec, "f:status": status, "f:metadata": metadata});
            json!({"manager": writer.manager, "time": writer.time, "subresource": writer.subresource, "fieldsV1": fields})
        };
        Ok(Option::<Vec<Writer<'de>>>::deserialize(deserializer)?
            .into_iter()
            .flatten()
            .map(outline)
            .collect())
    }
}

impl<'de> Visitor<'de> for Abridged {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            let value = match self.path {
                [step, path @ ..] if *step == key => entries.next_value_seed(Self { path, ..self })?,
                _ => entries.next_value()?,
            };
            map.insert(key, value);
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering;

    use super::*;

    #[test]
    fn abridging_keeps_all_that_rules_read() {
        let writer = |second: u8, field: &str| json!({"manager": field, "time": format!("2030-01-01T00:00:0{second}Z"), "fieldsV1": {field: {"f:a": {}}}});
        for (writers, status_age) in [
            (
                json!([writer(1, "f:spec"), writer(2, "f:status"), writer(3, "f:metadata")]),
                Some(Ordering::Greater),
            ),
            (
                json!([writer(2, "f:spec"), writer(1, "f:status"), {}]),
                Some(Ordering::Less),
            ),
            (
                json!([{"fieldsV1": {"f:metadata": {"f:annotations": {"f:deployment.kubernetes.io/revision": {}}}}}]),
                None,
            ),
            (Value::Null, None),
        ] {
            let json =
                json!({"metadata": {"name": "a", "managedFields": writers}, "spec": {"a": 1}, "status": {"a": [2]}});
            let decoded = decode(
                &serde_json::value::to_raw_value(&json).unwrap(),
                &Rule::ANY,
                Detail::Target,
            );
            assert_eq!(decoded.status_age, status_age);
            assert_eq!(
                format!("{decoded:?}"),
                format!("{:?}", Object::digest(json, &Rule::ANY, Detail::Target))
            );
        }
    }
}
