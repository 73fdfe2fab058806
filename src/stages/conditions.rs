//! The six conditions, derived from the times of the stages so that none can go back.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::time;
use crate::api::{Outcome, RolloutWatchStatus};

pub fn conditions(status: &RolloutWatchStatus) -> Vec<Condition> {
    let began = time(&status.began_at).unwrap_or_default();
    let condition = |type_: &str, value: &str, since, reason: &str, message: &str| Condition {
        type_: type_.into(),
        status: value.into(),
        reason: reason.into(),
        message: message.into(),
        last_transition_time: Time(since),
        observed_generation: Some(status.observed_generation),
    };
    let (reason, message) = (&status.reason.to_string(), &status.message);
    let done = time(&status.done_at);
    let succeeded = status.reason.outcome() == Some(Outcome::Success);

    let armed = match (time(&status.armed_at), status.run.stable_at_baseline) {
        (Some(at), true) => condition("StableBeforeStarting", "True", at, "Stable", "The target was stable"),
        (Some(at), false) => condition("StableBeforeStarting", "True", at, "NotRequired", "Stability was not checked"),
        (None, _) => condition("StableBeforeStarting", "False", began, reason, message),
    };
    let started = match time(&status.started_at) {
        Some(at) => condition("Started", "True", at, "Started", &status.run.evidence),
        None => condition("Started", "False", began, reason, ""),
    };
    // The message stands only where a tool looks for it: status is written often, and read by people.
    let verdict = match done {
        None => [("False", began, true), ("Unknown", began, false), ("False", began, true), ("False", began, false)],
        Some(at) if succeeded => {
            [("True", at, true), ("False", at, false), ("True", at, true), ("False", began, false)]
        }
        Some(at) => [("True", at, true), ("True", at, true), ("False", began, true), ("True", at, true)],
    };
    let verdict = ["Done", "Error", "Ready", "Stalled"]
        .into_iter()
        .zip(verdict)
        .map(|(type_, (value, since, told))| condition(type_, value, since, reason, if told { message } else { "" }));
    [armed, started].into_iter().chain(verdict).collect()
}
