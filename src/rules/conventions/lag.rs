//! This module finds pairs of fields in which what exists lags behind what is wanted, such as `readyInstances` and
//! `instances`. Such a pair can block, but never makes an object stable.

use std::collections::BTreeMap;

use super::{
    parts::{Part, Place},
    words::Words,
};
use crate::{
    json::Json,
    rules::{finding::Finding, subject::Subject},
    text,
};

const ACTUAL_COUNTS: &str = "ready healthy available updated";
const WANTED_COUNTS: &str = "desired expected total size";
/// These words do not say what is counted, so `numberReady` pairs with `desiredNumberScheduled`.
const COUNT_FILLERS: &str = "number num count of scheduled";
const MISSING_COUNTS: &str = "unavailable unready unhealthy";
const ACTUAL_VERSIONS: &str = "current observed installed";
const WANTED_VERSIONS: &str = "target desired";
const MAX_VETOES: usize = 5;

pub fn vetoes(subject: &Subject<'_>, parts: &[Part<'_>]) -> Vec<Finding> {
    let lags = parts.iter().filter_map(|part| match part.place {
        Place::Status => own_generation(subject, part)
            .or_else(|| version(part))
            .or_else(|| revision(part))
            .or_else(|| count(subject, part)),
        Place::Field | Place::NamedItem => part_generation(part).or_else(|| count(subject, part)),
        Place::OtherItem => None,
    });
    let vetoes = lags.map(|lag| subject.finding(&lag, "").routine());
    vetoes.take(MAX_VETOES).collect()
}

/// Some controllers have another name for `observedGeneration`, such as `reconciledGeneration`.
fn own_generation(subject: &Subject<'_>, status: &Part<'_>) -> Option<String> {
    if subject.object.generation_is_noisy || status.json.int("observedGeneration").is_some() {
        return None;
    }
    let generation = subject.object.generation?;
    status.all_fields().find_map(|(key, name, value)| {
        let verb = name.without("last generation");
        let is_own = name.ends_in("generation") && verb.is_only("observed reconciled processed applied synced");
        let observed = value.as_i64()?;
        (is_own && observed < generation)
            .then(|| format!("{}={observed} is behind generation {generation}", status.path(key)))
    })
}

/// The `observedGeneration` of a part is usually copied from a child, so only a `generation` beside it is comparable.
fn part_generation(part: &Part<'_>) -> Option<String> {
    let generation = part.json.int("generation")?;
    let observed = part.json.int("observedGeneration")?;
    let path = part.path("observedGeneration");
    (observed < generation).then(|| format!("{path}={observed} is behind generation {generation}"))
}

fn version(status: &Part<'_>) -> Option<String> {
    let versions = |roles: &'static str| {
        status.all_fields().filter_map(move |(key, name, value)| {
            let version = value.as_str()?.trim_start_matches('v');
            // A name such as "latest" cannot be compared with a number.
            let is_version = name.ends_in("version") && version.starts_with(|first: char| first.is_ascii_digit());
            (is_version && name.has(roles)).then(|| (name.without(roles).joined(), (key, version)))
        })
    };
    let wanted: BTreeMap<_, _> = versions(WANTED_VERSIONS).collect();
    versions(ACTUAL_VERSIONS).find_map(|(noun, (key, actual))| {
        let (_, wanted) = wanted.get(&noun)?;
        // Version 1.2.3 satisfies a wish for 1.2, but 1.20 does not.
        let is_reached = actual
            .strip_prefix(wanted)
            .is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()));
        (!is_reached).then(|| text::sanitize(&format!("{key} is {actual}, not {wanted}"), 200))
    })
}

fn revision(status: &Part<'_>) -> Option<String> {
    let current = status.json.text("currentRevision");
    let update = status.json.text("updateRevision");
    let differs = !current.is_empty() && !update.is_empty() && current != update;
    differs.then(|| "currentRevision is not updateRevision".into())
}

fn count(subject: &Subject<'_>, part: &Part<'_>) -> Option<String> {
    let noun_of = |name: &Words| {
        name.without(ACTUAL_COUNTS)
            .without(WANTED_COUNTS)
            .without(COUNT_FILLERS)
    };
    let mut wanted = BTreeMap::new();
    for (_, name, value) in part.all_fields() {
        let Some(number) = value.as_i64() else { continue };
        if name.has(WANTED_COUNTS) && !name.has(ACTUAL_COUNTS) {
            wanted.insert(noun_of(&name).joined(), number);
        } else if !name.has(ACTUAL_COUNTS) {
            wanted.entry(noun_of(&name).joined()).or_insert(number);
        }
    }
    part.fields().find_map(|(key, name, value)| {
        let noun = noun_of(&name);
        let is_own = part.place == Place::Status;
        // Of anything but pods, "available" tends to mean unused, as with the addresses of a pool.
        let is_actual = name.has("ready healthy") || name.has(ACTUAL_COUNTS) && noun.is_only("replicas pods instances");
        if is_shortfall(&name) {
            let missing = value.as_i64().filter(|missing| *missing > 0)?;
            return Some(format!("{}={missing}", part.path(key)));
        }
        // The object's own replicas are its progress, which is reported elsewhere.
        let is_progress = is_own && matches!(key, "readyReplicas" | "availableReplicas" | "updatedReplicas");
        // A part may be the copy of a StatefulSet's status, made by a client that is too old to know this count.
        let is_unreported = key == "availableReplicas" && value == 0 && part.json.count("readyReplicas") > 0;
        if !is_actual || is_progress || is_unreported {
            return None;
        }
        let (actual, wanted) = match value.as_str() {
            Some(fraction) => {
                let (actual, wanted) = fraction.split_once('/')?;
                (actual.trim().parse().ok()?, wanted.trim().parse().ok()?)
            }
            None => {
                let noun = noun.joined();
                let in_spec = if is_own {
                    subject.json.at("spec").int(&noun)
                } else {
                    None
                };
                (value.as_i64()?, in_spec.or(wanted.get(&noun).copied())?)
            }
        };
        (actual < wanted).then(|| format!("{} is {actual} of {wanted}", part.path(key)))
    })
}

/// A count names what it counts in the plural or not at all, unlike a setting such as `unhealthyThreshold`.
fn is_shortfall(name: &Words) -> bool {
    let noun = name.without(MISSING_COUNTS).without(COUNT_FILLERS).joined();
    name.has(MISSING_COUNTS) && !name.has("max allowed seconds") && (noun.is_empty() || noun.ends_with('s'))
}
