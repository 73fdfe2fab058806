//! Revisions in two parts: the substance of a spec, and the knobs that can be turned without rolling anything out.

use serde_json::Value;

use super::object::pod_spec;
use crate::{
    hash,
    json::{Json, without},
};

/// Fields that autoscalers and people turn to and fro while a rollout goes on.
const KNOBS: [&str; 3] = ["replicas", "paused", "suspend"];
const SEPARATOR: char = '~';

/// For a kind that has no better one.
pub fn of_template_or_spec(json: &Value) -> String {
    match json.at("spec") {
        spec if pod_spec(json).is_object() && spec.at("template").is_object() => hash::of_json(spec.at("template")),
        Value::Null => hash::of_json(&content(json)),
        spec if KNOBS.iter().all(|knob| spec.at(knob).is_null()) => hash::of_json(spec),
        spec => of_parts(&without(spec, &KNOBS), &KNOBS.iter().map(|knob| spec.at(knob).clone()).collect()),
    }
}

/// For a pod or a Job, whose other fields are fixed, or are set and unset by schedulers.
pub fn of_images(json: &Value) -> String {
    hash::of_json(&pod_spec(json).list("containers").iter().map(|it| it.text("image")).collect())
}

/// All that is asked of an object, in its spec or beside it.
pub fn content(json: &Value) -> Value {
    without(json, &["apiVersion", "kind", "metadata", "status"])
}

pub fn of_parts(substance: &Value, knobs: &Value) -> String {
    format!("{}{SEPARATOR}{}", hash::of_json(substance), hash::of_json(knobs))
}

/// The part of any revision that turning a knob leaves as it is.
pub fn substance(revision: &str) -> &str {
    revision.split_once(SEPARATOR).map_or(revision, |(substance, _)| substance)
}
