//! This module applies the conventions of plain fields: phases, flags, counts, errors and pauses.

use serde_json::Value;

use super::words::{Meaning, Words, is_among};
use crate::{
    api::Progress,
    json::Json,
    rules::{
        assessment::Assessment,
        finding::{FailurePolicy, Finding},
        subject::Subject,
    },
    text,
};

/// A field whose name ends in one of these words holds a phase.
const PHASE_FIELDS: &str = "phase state status health compliant";
/// A kind whose name ends in one of these words runs to completion, so Running does not mean that it is settled.
const TASKS: &str = "job run task workflow experiment backup restore snapshot migration build test upgrade operation";
const MAX_DEPTH: usize = 3;
const FLAGS: [&str; 2] = ["status.ready", "status.readyToUse"];
const ERRORS: [&str; 5] = [
    "status.error",
    "status.error.message",
    "status.errorMessage",
    "status.failureMessage",
    "status.failureReason",
];
const PAUSES: [&str; 4] = ["spec.paused", "spec.pause", "spec.suspend", "spec.suspended"];

pub struct StatusPhase {
    /// The state is the path and the value, as in "phase=Running".
    state: String,
    meaning: Meaning,
    /// This is true for the object's own phase, and false for the phase of a part.
    is_principal: bool,
    /// One item of a list, or the outcome of the last operation, says too little about the whole object to decide.
    can_decide: bool,
}

/// A field of the status holds a phase.
struct PhaseField<'a> {
    path: String,
    value: &'a str,
    in_list: bool,
}

impl StatusPhase {
    pub fn is_unrecognised(&self) -> bool {
        self.is_principal && self.meaning == Meaning::Unclear
    }
}

/// Returns the phases in the status, with the object's own phases first.
pub fn phases(subject: &Subject<'_>) -> Vec<StatusPhase> {
    let mut found = Vec::new();
    collect(subject.json.at("status"), "", MAX_DEPTH, &mut found);
    let is_task = Words::of(subject.kind).ends_in(TASKS);
    let phases = found.into_iter().map(|PhaseField { path, value, in_list }| {
        let words = Words::of(value);
        let is_under_way = is_task && words.ends_in("running active accepted");
        StatusPhase {
            state: format!("{path}={}", text::sanitize(value, 100)),
            meaning: if is_under_way {
                Meaning::Unsettled
            } else {
                words.as_phase()
            },
            is_principal: is_among(&path, PHASE_FIELDS),
            can_decide: !in_list && !path.starts_with("last"),
        }
    });
    let mut phases: Vec<StatusPhase> = phases.collect();
    phases.sort_by_key(|phase| !phase.is_principal);
    phases
}

fn collect<'a>(parent: &'a Value, prefix: &str, depth: usize, found: &mut Vec<PhaseField<'a>>) {
    for (key, value) in parent.as_object().into_iter().flatten() {
        let name = Words::of(key);
        if name.has("last previous history desired target") && !name.has("operation") {
            continue;
        }
        match value {
            Value::String(word) if !word.is_empty() && name.ends_in(PHASE_FIELDS) => {
                found.push(PhaseField {
                    path: format!("{prefix}{key}"),
                    value: word,
                    in_list: false,
                });
            }
            Value::Object(_) if depth > 1 => collect(value, &format!("{prefix}{key}."), depth - 1, found),
            // Phases in a list are often a log of past states, so only `health`, which never is, is read there.
            Value::Array(items) => {
                let healths = items.iter().filter_map(|item| item.at("health").as_str());
                for value in healths {
                    found.push(PhaseField {
                        path: format!("{prefix}{key}[].health"),
                        value,
                        in_list: true,
                    });
                }
            }
            _ => {}
        }
    }
}

pub fn by_phase(phases: &[StatusPhase]) -> Option<Assessment> {
    let phase = phases
        .iter()
        .find(|phase| phase.can_decide && phase.meaning != Meaning::Unclear)?;
    let is_settled = phase.meaning == Meaning::Settled;
    // The phases of parts can make the whole object stable only if all of them are recognised.
    let is_sure = !is_settled || phase.is_principal || phases.iter().all(|phase| phase.meaning != Meaning::Unclear);
    is_sure.then(|| Assessment::new(is_settled, &phase.state))
}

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

pub fn vetoes(subject: &Subject<'_>, phases: &[StatusPhase], is_summarised: bool) -> Vec<Finding> {
    let json = subject.json;
    let error = ERRORS
        .iter()
        .map(|path| json.text(path))
        .find(|error| !error.is_empty());
    let message = error.unwrap_or(json.text("status.message"));
    let by_phase = phases.iter().filter_map(|phase| match phase.meaning {
        Meaning::Failure if phase.is_principal => Some(
            subject
                .finding(&phase.state, message)
                .status_failure(FailurePolicy::AfterGracePeriod, subject.failure_identity("phase")),
        ),
        Meaning::Failure => Some(subject.finding(&phase.state, message)),
        // A part may be stopped or disabled on purpose. If there is a summary condition, it decides whether that
        // matters.
        Meaning::Unsettled if phase.is_principal || !is_summarised => {
            Some(subject.finding(&phase.state, message).routine())
        }
        _ => None,
    });
    let mut vetoes: Vec<Finding> = by_phase.take(5).collect();
    vetoes.extend(error.map(|error| subject.finding("an error", error)));
    vetoes.extend(
        by_flag(json)
            .filter(|flag| !flag.is_stable())
            .map(|flag| subject.finding(&flag.summary, message).routine()),
    );
    let pauses = PAUSES.iter().filter(|path| json.flag(path));
    vetoes.extend(pauses.map(|path| subject.finding(&format!("{path}=true"), "").advising("resume it")));
    vetoes
}
