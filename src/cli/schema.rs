//! This module decodes one of our own resources from a file, as strictly as the apiserver would.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{json::Json, text};

const TOP_LEVEL_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_FIELDS: [&str; 4] = ["name", "namespace", "labels", "annotations"];

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("apiVersion is {found:?}, but must be {wanted}")]
    WrongApiVersion { found: String, wanted: String },
    #[error(transparent)]
    UnknownField(#[from] UnknownField),
    /// The spec as a whole is wrong: it lacks a field that is required, for example.
    #[error("spec: {}", without_type_names(.0))]
    InvalidSpec(serde_json::Error),
    #[error("spec.{}: {}", .0.path(), without_type_names(.0.inner()))]
    InvalidField(serde_path_to_error::Error<serde_json::Error>),
}

/// serde says what it expected by the name of a Rust type, such as `struct Reference` or `i32`.
fn without_type_names(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message;
    };
    let expected = match expected {
        "i32" => "a whole number of at most 2147483647",
        "a string" if found.contains("boolean") || found.contains("integer") => "text, so put it in quotes",
        "i64" => "a whole number",
        _ if expected.starts_with("struct ") => "a map",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

#[derive(Debug, thiserror::Error)]
#[error("there is no field {path}{}", text::did_you_mean(nearest.as_deref()))]
pub struct UnknownField {
    path: String,
    /// This is the known field that was probably meant.
    nearest: Option<String>,
}

impl UnknownField {
    fn new<'a>(prefix: &str, field: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            path: format!("{prefix}{field}"),
            nearest: text::nearest(field, known).map(String::from),
        }
    }
}

pub fn decode_spec<T: DeserializeOwned>(object: &Value, crd: &CustomResourceDefinition) -> Result<T, SchemaError> {
    let version = serde_json::to_value(crd.spec.versions.first()).unwrap_or_default();
    let wanted = format!("{}/{}", crd.spec.group, version.text("name"));
    if object.text("apiVersion") != wanted {
        let found = object.text("apiVersion").into();
        return Err(SchemaError::WrongApiVersion { found, wanted });
    }
    // The apiserver adds metadata fields of its own, so only a near miss is taken for a mistake there.
    let mistyped =
        unknown_fields(object.at("metadata"), "metadata.", &METADATA_FIELDS).find(|field| field.nearest.is_some());
    if let Some(field) = unknown_fields(object, "", &TOP_LEVEL_FIELDS).next().or(mistyped) {
        return Err(field.into());
    }
    let schema = version.at("schema.openAPIV3Schema.properties.spec");
    let spec = check_fields(object.at("spec"), schema, "spec")?;
    serde_path_to_error::deserialize(spec).map_err(|error| match error.path().iter().next() {
        Some(_) => SchemaError::InvalidField(error),
        None => SchemaError::InvalidSpec(error.into_inner()),
    })
}

fn unknown_fields(object: &Value, prefix: &str, known: &[&str]) -> impl Iterator<Item = UnknownField> {
    let given = object.as_object().into_iter().flat_map(|fields| fields.keys());
    given
        .filter(|field| !known.contains(&field.as_str()))
        .map(|field| UnknownField::new(prefix, field, known.iter().copied()))
}

/// Returns the value without its null fields, which the apiserver drops too. The schema must know every other field.
fn check_fields(value: &Value, schema: &Value, path: &str) -> Result<Value, UnknownField> {
    match (value, schema.at("properties").as_object()) {
        (Value::Object(fields), Some(known)) => {
            let check = |(field, value): (&String, &Value)| match known.get(field) {
                Some(schema) => Ok((field.clone(), check_fields(value, schema, &format!("{path}.{field}"))?)),
                None => Err(UnknownField::new(
                    &format!("{path}."),
                    field,
                    known.keys().map(String::as_str),
                )),
            };
            fields.iter().filter(|(_, value)| !value.is_null()).map(check).collect()
        }
        (Value::Array(items), _) => items
            .iter()
            .enumerate()
            .map(|(index, item)| check_fields(item, schema.at("items"), &format!("{path}[{index}]")))
            .collect(),
        _ => Ok(value.clone()),
    }
}
