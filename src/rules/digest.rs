//! This module reduces an object's JSON to the [`Object`] that caches keep.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{
    body::Body,
    family::{self, TEMPLATE_HASH_LABEL},
    labels::Labels,
    managed_fields,
    marks::Marks,
    object::{Deletion, Extras, Object},
    pods::{PodFacts, lacks_probe, pod_spec},
    provenance::Managers,
    rule::Rule,
};
use crate::{
    api::MAX_EXPECTED_TEXT,
    hash::Uid,
    json::{Json, transplant},
    text,
};

/// The detail decides how much of an object is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    /// The cache keeps what the rule of the object's owner reads.
    Related,
    /// The cache also keeps what `condition` and `expect` read.
    Target,
    /// The cache keeps everything, because a CEL expression may read any field.
    Whole,
}

impl Object {
    pub fn digest(mut json: Value, rule: &Rule, detail: Detail) -> Self {
        let mut object = Self {
            namespace: json.text("metadata.namespace").into(),
            name: json.text("metadata.name").into(),
            uid: Uid::of(json.text("metadata.uid")),
            version: json.text("metadata.resourceVersion").parse().unwrap_or_default(),
            generation: json.int("metadata.generation"),
            owner: owner(&json, rule),
            created: json.time("metadata.creationTimestamp"),
            deletion: deletion(&json).map(Box::new),
            revision: (rule.revision)(&json).into(),
            pod: rule.is("", "Pod").then(|| Box::new(PodFacts::of(&json))),
            labels: Labels::new(json.at("metadata.labels")),
            ..Self::default()
        };
        let mut extras = Extras {
            other_owners: other_owners(&json, object.owner),
            ..Extras::default()
        };
        if object.pod.is_some()
            && let Some(template_hash) = object.label(TEMPLATE_HASH_LABEL)
        {
            object.family = Some(family::of_pod(&object.namespace, &object.name, template_hash));
        }
        // Helm's hooks are looked for among the pods that are cached for their owners.
        if detail != Detail::Related || object.pod.is_some() {
            extras.marks = Marks::of(&json);
        }
        if detail != Detail::Related {
            extras.managers = Managers::of(&json);
            let spec = pod_spec(&json);
            let containers = spec.list("containers").iter().chain(spec.list("initContainers"));
            object.images = containers
                .map(|container| container.text("image"))
                .collect::<Vec<_>>()
                .join(" ")
                .into();
            object.lacks_probe = lacks_probe(spec);
            object.status_age = managed_fields::status_age(&json);
            object.spec_written_at = managed_fields::spec_written_at(&json);
            object.generation_is_noisy = rule.reads.is_none() && managed_fields::lacks_status_subresource(&json);
            object.revision_number_is_foreign = managed_fields::revision_number_is_foreign(&json);
        }
        object.extras = extras.boxed();
        if detail != Detail::Whole {
            json = trimmed(json, rule, detail);
        }
        if json.as_object().is_some_and(|map| !map.is_empty()) {
            object.body = Body::new(&json);
        }
        object
    }

    /// Returns a placeholder for an object of which only `metadata` could be decoded.
    pub fn unreadable(metadata_only: Value, rule: &Rule) -> Self {
        Self {
            unreadable: true,
            ..Self::digest(metadata_only, rule, Detail::Related)
        }
    }
}

fn owner(json: &Value, rule: &Rule) -> Option<Uid> {
    if rule.is("", "Event") {
        return Some(Uid::of(json.text("involvedObject.uid")));
    }
    let owners = json.list("metadata.ownerReferences");
    owners
        .iter()
        .find(|owner| owner.flag("controller"))
        .or(owners.first())
        .map(|owner| Uid::of(owner.text("uid")))
}

fn deletion(json: &Value) -> Option<Deletion> {
    let deadline = json.time("metadata.deletionTimestamp")?;
    let finalizers: Vec<&str> = json
        .list("metadata.finalizers")
        .iter()
        .filter_map(Value::as_str)
        .collect();
    Some(Deletion {
        deadline,
        grace_seconds: json.count("metadata.deletionGracePeriodSeconds") as u32,
        finalizers: text::sanitize(&text::some_of(&finalizers), 200).into(),
    })
}

fn other_owners(json: &Value, controller: Option<Uid>) -> Box<[Uid]> {
    match json.list("metadata.ownerReferences") {
        [] | [_] => Box::default(),
        owners => {
            let uids = owners.iter().map(|owner| Uid::of(owner.text("uid")));
            let others: BTreeSet<Uid> = uids.filter(|uid| Some(*uid) != controller).collect();
            others.into_iter().collect()
        }
    }
}

fn trimmed(mut json: Value, rule: &Rule, detail: Detail) -> Value {
    if let Some(metadata) = json.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
            // A value that is longer than `expect` allows can never match, so it need not be kept.
            for value in annotations.values_mut() {
                if value
                    .as_str()
                    .is_some_and(|text| text.chars().nth(MAX_EXPECTED_TEXT).is_some())
                {
                    *value = "(a long text)".into();
                }
            }
        }
    }
    let Some(reads) = rule.reads else { return json };
    let for_targets: &[&str] = match detail {
        Detail::Related => &[],
        _ => &[
            "metadata.annotations",
            "spec.selector",
            "status.conditions",
            "status.observedGeneration",
        ],
    };
    // The shortest paths go first, so that `status` is moved whole before `status.conditions` could be taken out of it.
    let mut paths: Vec<&str> = for_targets.iter().chain(reads).copied().collect();
    paths.sort_by_key(|path| path.len());
    let mut kept = Map::new();
    for path in paths {
        transplant(&mut json, &mut kept, path);
    }
    kept.into()
}
