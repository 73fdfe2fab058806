//! A cluster object as caches keep it: identity, a revision, and only the JSON that will be read.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value};

use super::{Rule, pod_facts::PodFacts};
use crate::{
    api::{MAX_EXPECTED_TEXT, Selector},
    hash::Uid,
    json::{Json, transplant},
};

/// How much of an object is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    /// What its owner's rule reads.
    Related,
    /// That, and what `condition` and `expect` read.
    Target,
    /// Everything, for CEL.
    Whole,
}

#[derive(Debug, Default)]
pub struct Object {
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub uid: Uid,
    /// The resourceVersion; 0 if it is no number.
    pub version: u64,
    pub generation: Option<i64>,
    /// Its controller or, for an Event, the object that it is about.
    pub owner: Option<Uid>,
    pub created: Option<Timestamp>,
    /// For a pod, the end of its grace period.
    pub deletion: Option<Timestamp>,
    pub grace_seconds: u32,
    pub revision: Box<str>,
    /// The images of its pod template, between spaces.
    pub images: Box<str>,
    /// Whether a container of its pod template has no readiness probe.
    pub lacks_probe: bool,
    /// How the last write of status compares in time with the last of the spec, if `managedFields` shows both.
    pub status_age: Option<std::cmp::Ordering>,
    /// Whether its kind has no status subresource, so that every write of status raises its generation.
    pub generation_is_noisy: bool,
    pub pod: Option<Box<PodFacts>>,
    /// Whether only its metadata could be decoded.
    pub unreadable: bool,
    /// Keys and values by turns, each ended by NUL.
    labels: Box<str>,
    body: Box<str>,
}

impl Object {
    pub fn digest(mut json: Value, rule: &Rule, detail: Detail) -> Self {
        let labels = json.at("metadata.labels").as_object().into_iter().flatten();
        let labels = labels.flat_map(|(key, value)| [key, "\0", value.as_str().unwrap_or_default(), "\0"]);
        let mut object = Self {
            namespace: json.text("metadata.namespace").into(),
            name: json.text("metadata.name").into(),
            uid: Uid::of(json.text("metadata.uid")),
            version: json.text("metadata.resourceVersion").parse().unwrap_or_default(),
            generation: json.int("metadata.generation"),
            owner: owner(&json, rule),
            created: json.time("metadata.creationTimestamp"),
            deletion: json.time("metadata.deletionTimestamp"),
            grace_seconds: json.count("metadata.deletionGracePeriodSeconds") as u32,
            revision: (rule.revision)(&json).into(),
            pod: rule.is("", "Pod").then(|| Box::new(PodFacts::of(&json))),
            labels: labels.collect::<String>().into(),
            ..Self::default()
        };
        if detail != Detail::Related {
            let spec = pod_spec(&json);
            let containers = spec.list("containers").iter().chain(spec.list("initContainers"));
            object.images = containers.map(|it| it.text("image")).collect::<Vec<_>>().join(" ").into();
            object.lacks_probe = super::pod_facts::lacks_probe(spec);
            object.status_age = status_age(&json);
            object.generation_is_noisy =
                rule.reads.is_none() && writers(&json, "f:status").any(|writer| writer.text("subresource").is_empty());
        }
        if detail != Detail::Whole {
            json = trimmed(json, rule, detail);
        }
        if json.as_object().is_some_and(|map| !map.is_empty()) {
            object.body = json.to_string().as_str().into();
        }
        object
    }

    /// Stands in for an object of which only `metadata` could be decoded.
    pub fn unreadable(metadata_only: Value, rule: &Rule) -> Self {
        Self { unreadable: true, ..Self::digest(metadata_only, rule, Detail::Related) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn told_to_leave_at(&self) -> Option<Timestamp> {
        self.deletion?.checked_sub(SignedDuration::from_secs(self.grace_seconds.into())).ok()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        let mut parts = self.labels.split_terminator('\0');
        std::iter::from_fn(|| parts.next().zip(parts.next())).find(|(known, _)| *known == key).map(|(_, value)| value)
    }
}

/// The spec of a pod, or of the pods that a workload makes.
pub fn pod_spec(json: &Value) -> &Value {
    let places = ["spec.template.spec", "spec.jobTemplate.spec.template.spec", "spec"];
    places.iter().map(|path| json.at(path)).find(|spec| spec.at("containers").is_array()).unwrap_or(&Value::Null)
}

fn owner(json: &Value, rule: &Rule) -> Option<Uid> {
    if rule.is("", "Event") {
        return Some(Uid::of(json.text("involvedObject.uid")));
    }
    let owners = json.list("metadata.ownerReferences");
    owners.iter().find(|owner| owner.flag("controller")).or(owners.first()).map(|owner| Uid::of(owner.text("uid")))
}

fn writers<'a>(json: &'a Value, field: &'a str) -> impl Iterator<Item = &'a Value> {
    json.list("metadata.managedFields").iter().filter(move |entry| !entry["fieldsV1"][field].is_null())
}

fn status_age(json: &Value) -> Option<std::cmp::Ordering> {
    let last_write = |field| writers(json, field).filter_map(|writer| writer.time("time")).max();
    Some(last_write("f:status")?.cmp(&last_write("f:spec")?))
}

fn trimmed(mut json: Value, rule: &Rule, detail: Detail) -> Value {
    if let Some(metadata) = json.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
            // Longer than anything that `expect` can hold, so it cannot match.
            for value in annotations.values_mut() {
                if value.as_str().is_some_and(|text| text.chars().nth(MAX_EXPECTED_TEXT).is_some()) {
                    *value = "(a long text)".into();
                }
            }
        }
    }
    let Some(reads) = rule.reads else { return json };
    let for_targets: &[&str] = match detail {
        Detail::Related => &[],
        _ => &["metadata.annotations", "spec.selector", "status.conditions", "status.observedGeneration"],
    };
    // Shortest first, so that a whole is moved before any of its parts is.
    let mut paths: Vec<&str> = for_targets.iter().chain(reads).copied().collect();
    paths.sort_by_key(|path| path.len());
    let mut kept = Map::new();
    paths.into_iter().for_each(|path| transplant(&mut json, &mut kept, path));
    kept.into()
}

/// The labels that a workload's or a Service's pods carry; empty if it does not say.
pub fn selector_of(object: &Object) -> Selector {
    let selector = object.json().at("spec.selector").clone();
    let plain_labels =
        serde_json::from_value(selector.clone()).map(|match_labels| Selector { match_labels, ..Selector::default() });
    plain_labels.or_else(|_| serde_json::from_value(selector)).unwrap_or_default()
}
