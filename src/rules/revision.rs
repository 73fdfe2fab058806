//! A revision has two parts: the template, whose change rolls something out, and the scale, whose change does not.

use std::fmt;

use serde_json::Value;

use super::pods::pod_spec;
use crate::{
    hash,
    json::{Json, without},
};

/// Autoscalers and people change these fields back and forth while a rollout goes on.
const SCALE_FIELDS: [&str; 3] = ["replicas", "paused", "suspend"];
const SEPARATOR: char = '~';

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    /// The template is a hash of the pod template or of the spec, or it is a version.
    pub template: Box<str>,
    /// The scale is a hash of the [`SCALE_FIELDS`], for kinds whose `template` would otherwise include them. For a
    /// ClusterVersion it is the architecture that was asked for.
    pub scale: Option<Box<str>>,
}

impl Revision {
    /// Returns the revision that a rule reads from a field. It names the field, so that it is never compared with one
    /// from elsewhere.
    pub fn at(path: &str, value: &str) -> Self {
        Self {
            template: format!("{path}={value}").into(),
            scale: None,
        }
    }

    /// Returns the version or the name that the revision is, unless it is a hash.
    pub fn readable(&self) -> Option<String> {
        let is_hash = self.template.len() == 16 && self.template.bytes().all(|byte| byte.is_ascii_hexdigit());
        let name = self
            .template
            .split_once('=')
            .map_or(&*self.template, |(_, value)| value);
        (!is_hash && !name.is_empty()).then(|| name.into())
    }

    /// Returns the field that the revision was read from, unless it is the kind's default one.
    pub fn field(&self) -> Option<&str> {
        self.template.split_once('=').map(|(path, _)| path)
    }
}

impl From<&str> for Revision {
    fn from(text: &str) -> Self {
        match text.split_once(SEPARATOR) {
            Some((template, scale)) => Self {
                template: template.into(),
                scale: Some(scale.into()),
            },
            None => Self {
                template: text.into(),
                scale: None,
            },
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scale {
            Some(scale) => write!(f, "{}{SEPARATOR}{scale}", self.template),
            None => f.write_str(&self.template),
        }
    }
}

/// Returns the revision for a kind whose rule defines no better one.
pub fn of_template_or_spec(json: &Value) -> String {
    match json.at("spec") {
        spec if pod_spec(json).is_object() && spec.at("template").is_object() => hash::of_json(spec.at("template")),
        Value::Null => hash::of_json(&content(json)),
        spec if SCALE_FIELDS.iter().all(|field| spec.at(field).is_null()) => hash::of_json(spec),
        spec => of_parts(
            &without(spec, &SCALE_FIELDS),
            &SCALE_FIELDS.iter().map(|field| spec.at(field).clone()).collect(),
        ),
    }
}

/// Returns the revision of a pod or a Job. Their other fields are immutable, or are set and unset by schedulers.
pub fn of_images(json: &Value) -> String {
    hash::of_json(
        &pod_spec(json)
            .list("containers")
            .iter()
            .map(|container| container.text("image"))
            .collect(),
    )
}

/// Returns the desired state of an object, which may be in `spec` or beside it, as a ConfigMap's `data` is.
pub fn content(json: &Value) -> Value {
    without(json, &["apiVersion", "kind", "metadata", "status"])
}

pub fn of_parts(template: &Value, scale: &Value) -> String {
    join(&hash::of_json(template), &hash::of_json(scale))
}

pub fn join(template: &str, scale: &str) -> String {
    format!("{template}{SEPARATOR}{scale}")
}

/// Returns the part of a revision that scaling, pausing and suspending do not change.
pub fn template_part(revision: &str) -> &str {
    revision
        .split_once(SEPARATOR)
        .map_or(revision, |(template, _)| template)
}
