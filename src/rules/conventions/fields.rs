//! This module applies the conventions of plain fields: flags, replicas, errors and pauses.

use serde_json::Value;

use super::{
    parts,
    words::{Meaning, Words, is_among},
};
use crate::{
    api::Progress,
    json::Json,
    rules::{assessment::Assessment, finding::Finding, subject::Subject},
    text,
};

const FLAGS: [&str; 2] = ["status.ready", "status.readyToUse"];
const PAUSES: [&str; 4] = ["spec.paused", "spec.pause", "spec.suspend", "spec.suspended"];

pub fn by_flag(json: &Value) -> Option<Assessment> {
    FLAGS.iter().find_map(|path| {
        json.at(path)
            .as_bool()
            .map(|flag| Assessment::new(flag, format!("{path}={flag}")))
    })
}

pub fn by_counts(json: &Value) -> Option<Assessment> {
    let present = |paths: &'static [&str]| {
        paths
            .iter()
            .filter(|path| json.int(path).is_some())
            .map(|path| json.count(path))
    };
    let desired = present(&["spec.replicas", "status.desiredReplicas", "status.replicas"]).next()?;
    let ready = present(&["status.readyReplicas", "status.availableReplicas"]).min()?;
    let updated = json.count_or("status.updatedReplicas", json.count_or("status.replicas", ready));
    let mut assessment = Assessment::by_counts(Progress {
        desired,
        updated,
        ready,
    });
    assessment.require(json.count("status.replicas") <= updated, || {
        "old replicas remain".into()
    });
    Some(assessment)
}

/// Returns the status's error or, failing that, its message.
pub fn message(json: &Value) -> &str {
    error(json).unwrap_or(json.text("status.message"))
}

/// Returns the text of a field such as `error`, `failureMessage` or `validationErrors`.
fn error(json: &Value) -> Option<&str> {
    parts::status(json).fields().find_map(|(_, name, value)| {
        let first = value.get(0).unwrap_or(value);
        let error = first.as_str().unwrap_or(first.text("message"));
        let is_error = name.without("message reason").ends_in("error errors failure");
        (is_error && !error.is_empty() && !is_among(error, "none false 0")).then_some(error)
    })
}

pub fn vetoes(subject: &Subject<'_>) -> Vec<Finding> {
    let json = subject.json;
    let message = message(json);
    let mut vetoes = Vec::new();
    vetoes.extend(error(json).map(|error| subject.finding("an error", error)));
    let unready = by_flag(json).filter(|flag| !flag.is_stable());
    let state = unready.map(|flag| flag.summary).or_else(|| contrary_flag(subject));
    vetoes.extend(state.map(|state| subject.finding(&state, message).routine()));
    let reason = json.text("status.reason");
    if Words::about(subject.kind, reason).as_reason() == Meaning::Failure {
        vetoes.push(subject.finding(&format!("reason={}", text::sanitize(reason, 100)), message));
    }
    let pauses = PAUSES.iter().filter(|path| json.flag(path));
    vetoes.extend(pauses.map(|path| subject.finding(&format!("{path}=true"), "").advising("resume it")));
    vetoes
}

/// A flag is read as a condition of its name would be, so `upgrading: true` and `synced: false` both block.
fn contrary_flag(subject: &Subject<'_>) -> Option<String> {
    let status = parts::status(subject.json);
    status.fields().find_map(|(key, _, value)| {
        let holds = value
            .as_bool()
            .or_else(|| value.as_str()?.to_lowercase().parse().ok())?;
        let name = Words::about(subject.kind, key);
        let is_contrary = match name.as_condition() {
            Meaning::Settled => !holds && name.is_about_whole(),
            // A flag such as `sharding` names a feature, so only a word that is known to mean trouble counts.
            Meaning::Unsettled | Meaning::Failure => {
                holds && (name.as_reason() != Meaning::Unclear || name.is_halted())
            }
            Meaning::Step | Meaning::Unclear => false,
        };
        is_contrary.then(|| format!("status.{}={holds}", status.path(key)))
    })
}
