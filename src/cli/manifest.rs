//! This module reads a RolloutWatch from a file, as strictly as the apiserver would.

use std::path::Path;

use kube::Resource;
use serde_json::Value;

use super::documents::{self, DocumentError};
use crate::{
    api::{self, RolloutWatch, RolloutWatchSpec},
    json::Json,
    text,
};

const TOP_LEVEL_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_FIELDS: [&str; 4] = ["name", "namespace", "labels", "annotations"];

pub struct Manifest {
    pub metadata: Value,
    pub spec: RolloutWatchSpec,
}

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error("{file}: {cause}")]
    Invalid { file: String, cause: ManifestProblem },
}

/// The objects of a file do not include exactly one valid RolloutWatch.
#[derive(Debug, thiserror::Error)]
pub enum ManifestProblem {
    #[error(
        "it holds only {}. -f takes a manifest of kind RolloutWatch; to watch anything else, name it as TYPE/NAME",
        text::some_of(kinds)
    )]
    NoWatch { kinds: Vec<String> },
    #[error("it holds {count} RolloutWatches, and only one can be followed")]
    SeveralWatches { count: usize },
    #[error("apiVersion is {found:?}, but must be {}", RolloutWatch::api_version(&()))]
    WrongApiVersion { found: String },
    #[error(transparent)]
    UnknownField(#[from] UnknownField),
    /// The spec as a whole is wrong: it lacks `target`, for example.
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

/// Other objects in the file are ignored, so that a watch can share a file with what it watches.
pub fn read(path: &Path) -> Result<Manifest, ManifestError> {
    let mut objects = Vec::new();
    documents::read(path, |object| objects.push(object))?;
    choose(&objects).map_err(|cause| ManifestError::Invalid {
        file: documents::name(path),
        cause,
    })
}

fn choose(objects: &[Value]) -> Result<Manifest, ManifestProblem> {
    let watch = only_watch(objects)?;
    if watch.text("apiVersion") != RolloutWatch::api_version(&()) {
        return Err(ManifestProblem::WrongApiVersion {
            found: watch.text("apiVersion").into(),
        });
    }
    // The apiserver adds metadata fields of its own, so only a near miss is taken for a mistake there.
    let mistyped =
        unknown_fields(watch.at("metadata"), "metadata.", &METADATA_FIELDS).find(|field| field.nearest.is_some());
    if let Some(field) = unknown_fields(watch, "", &TOP_LEVEL_FIELDS).next().or(mistyped) {
        return Err(field.into());
    }
    let spec = check_fields(watch.at("spec"), &spec_schema(), "spec")?;
    let spec = serde_path_to_error::deserialize(spec).map_err(|error| match error.path().iter().next() {
        Some(_) => ManifestProblem::InvalidField(error),
        None => ManifestProblem::InvalidSpec(error.into_inner()),
    })?;
    Ok(Manifest {
        metadata: watch.at("metadata").clone(),
        spec,
    })
}

fn only_watch(objects: &[Value]) -> Result<&Value, ManifestProblem> {
    let watches: Vec<&Value> = objects
        .iter()
        .filter(|object| object.text("kind").eq_ignore_ascii_case("RolloutWatch"))
        .collect();
    match *watches {
        [watch] => Ok(watch),
        [] => {
            let kinds = objects
                .iter()
                .map(|object| object.at("kind").as_str().unwrap_or("an object with no kind"));
            Err(ManifestProblem::NoWatch {
                kinds: kinds.map(String::from).collect(),
            })
        }
        _ => Err(ManifestProblem::SeveralWatches { count: watches.len() }),
    }
}

fn spec_schema() -> Value {
    let crd = serde_json::to_value(api::crd()).unwrap_or_default();
    let version = crd.list("spec.versions").first().unwrap_or(&Value::Null);
    version.at("schema.openAPIV3Schema.properties.spec").clone()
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const API_VERSION: &str = "rolloutwatch.io/v1alpha1";

    #[test]
    fn names_the_field_and_the_nearest_match() {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        for (spec, expected) in [
            (
                json!({"target": target, "stablefor": "1s"}),
                "spec.stablefor; did you mean stableFor?",
            ),
            (
                json!({"target": target, "requires": [{"nmae": "x"}]}),
                "spec.requires[0].nmae; did you mean name?",
            ),
            (
                json!({"target": target, "baseline": "none"}),
                "spec.baseline: unknown variant `none`",
            ),
            (json!({"target": target, "timeout": 30}), "spec.timeout: invalid type"),
            (json!({"target": "deploy/web"}), "\"deploy/web\", expected a map"),
            (
                json!({"target": target, "ttlSecondsAfterFinished": "1h"}),
                "expected a whole number",
            ),
            (json!({}), "spec: missing field `target`"),
        ] {
            let error = choose(&[json!({"apiVersion": API_VERSION, "kind": "RolloutWatch", "spec": spec})])
                .err()
                .unwrap();
            assert!(error.to_string().contains(expected), "{error}");
        }
        let metadata = json!({"creationTimestamp": null, "lables": {}});
        let error = choose(&[json!({"apiVersion": API_VERSION, "kind": "RolloutWatch", "metadata": metadata})]).err();
        assert!(
            error
                .unwrap()
                .to_string()
                .contains("metadata.lables; did you mean labels?")
        );
    }
}
