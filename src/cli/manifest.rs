//! Reading a RolloutWatch from a file, as strictly as the apiserver would.

use std::path::Path;

use serde_json::Value;

use super::documents;
use crate::{
    api::{self, RolloutWatchSpec},
    controller::API_VERSION,
    json::Json,
    text,
};

pub struct Manifest {
    pub metadata: Value,
    pub spec: RolloutWatchSpec,
}

/// Other objects in the file are passed over, so that a watch can stand beside what it watches.
pub fn read(path: &Path) -> Result<Manifest, String> {
    choose(&documents::read(path)?).map_err(|cause| format!("{}: {cause}", documents::name(path)))
}

fn choose(objects: &[Value]) -> Result<Manifest, String> {
    let watches: Vec<&Value> =
        objects.iter().filter(|it| it.text("kind").eq_ignore_ascii_case("RolloutWatch")).collect();
    let watch = match *watches {
        [watch] => watch,
        [] => {
            let kinds: Vec<&str> =
                objects.iter().map(|it| it.at("kind").as_str().unwrap_or("an object with no kind")).collect();
            let advice = "-f takes a manifest of kind RolloutWatch; to watch anything else, name it as TYPE/NAME";
            return Err(format!("it holds only {}. {advice}", text::some_of(&kinds)));
        }
        _ => return Err(format!("it holds {} RolloutWatches, and only one can be followed", watches.len())),
    };
    if watch.text("apiVersion") != API_VERSION {
        return Err(format!("apiVersion is {:?}, but must be {API_VERSION}", watch.text("apiVersion")));
    }
    let crd = serde_json::to_value(api::crd()).unwrap_or_default();
    let schema =
        crd.list("spec.versions").first().map_or(&Value::Null, |it| it.at("schema.openAPIV3Schema.properties.spec"));
    let metadata = ["name", "namespace", "labels", "annotations"];
    // The apiserver adds fields of its own, so only a near miss is taken for a mistake.
    let mistyped = unknown_fields(watch.at("metadata"), "metadata.", &metadata).find(|it| it.contains("did you mean"));
    let top = ["apiVersion", "kind", "metadata", "spec", "status"];
    if let Some(error) = unknown_fields(watch, "", &top).next().or(mistyped) {
        return Err(error);
    }
    let spec = checked(watch.at("spec"), schema, "spec")?;
    let spec = serde_path_to_error::deserialize(spec).map_err(|error| match error.path().iter().next() {
        Some(_) => format!("spec.{error}"),
        None => format!("spec: {}", error.inner()),
    })?;
    Ok(Manifest { metadata: watch.at("metadata").clone(), spec })
}

fn unknown_fields(object: &Value, path: &str, known: &[&str]) -> impl Iterator<Item = String> {
    let given = object.as_object().into_iter().flat_map(|fields| fields.keys());
    given.filter(|field| !known.contains(&field.as_str())).map(|field| unknown(path, field, known.iter().copied()))
}

fn unknown<'a>(path: &str, field: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("there is no field {path}{field}{}", text::suggestion(field, known))
}

/// The value without its null fields, which the apiserver drops too, if the schema knows all the others.
fn checked(value: &Value, schema: &Value, path: &str) -> Result<Value, String> {
    match (value, schema.at("properties").as_object()) {
        (Value::Object(fields), Some(known)) => {
            let check = |(field, value): (&String, &Value)| match known.get(field) {
                Some(schema) => Ok((field.clone(), checked(value, schema, &format!("{path}.{field}"))?)),
                None => Err(unknown(&format!("{path}."), field, known.keys().map(String::as_str))),
            };
            fields.iter().filter(|(_, value)| !value.is_null()).map(check).collect()
        }
        (Value::Array(items), _) => items
            .iter()
            .enumerate()
            .map(|(index, item)| checked(item, schema.at("items"), &format!("{path}[{index}]")))
            .collect(),
        _ => Ok(value.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_the_field_and_the_nearest_match() {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        for (spec, expected) in [
            (json!({"target": target, "stablefor": "1s"}), "spec.stablefor; did you mean stableFor?"),
            (json!({"target": target, "requires": [{"nmae": "x"}]}), "spec.requires[0].nmae; did you mean name?"),
            (json!({"target": target, "baseline": "none"}), "spec.baseline: unknown variant `none`"),
            (json!({"target": target, "timeout": 30}), "spec.timeout: invalid type"),
            (json!({}), "spec: missing field `target`"),
        ] {
            let error =
                choose(&[json!({"apiVersion": API_VERSION, "kind": "RolloutWatch", "spec": spec})]).err().unwrap();
            assert!(error.contains(expected), "{error}");
        }
        let metadata = json!({"creationTimestamp": null, "lables": {}});
        let error = choose(&[json!({"apiVersion": API_VERSION, "kind": "RolloutWatch", "metadata": metadata})]).err();
        assert!(error.unwrap().contains("metadata.lables; did you mean labels?"));
    }
}
