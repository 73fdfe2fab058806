//! This module reads a RolloutWatch from a file.

use std::path::Path;

use serde_json::Value;

use super::{
    documents::{self, DocumentError},
    schema::{self, SchemaError},
};
use crate::{
    api::{self, RolloutWatchSpec},
    json::Json,
    text,
};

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
    #[error(transparent)]
    Schema(#[from] SchemaError),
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
    let spec = schema::decode_spec(watch, &api::crd())?;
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
