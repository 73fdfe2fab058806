//! The six conditions. They are derived from the times of the stages, so none can go back from True.

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, MicroTime, Time},
    jiff::Timestamp,
};

use crate::api::{Outcome, RolloutWatchStatus};

pub fn conditions(status: &RolloutWatchStatus) -> Vec<Condition> {
    let began = status.began_at.as_ref().map_or_else(Timestamp::default, |at| at.0);
    let condition = |type_: &str, value: &str, since, reason: &str, message: &str| Condition {
        type_: type_.into(),
        status: value.into(),
        reason: reason.into(),
        message: message.into(),
        last_transition_time: Time(since),
        observed_generation: Some(status.observed_generation),
    };
    let reason = &status.reason.to_string();
    let message = status.message.as_str();

    let armed = match status.armed_at {
        Some(MicroTime(at)) if status.run.stable_at_baseline => {
            condition("StableBeforeStarting", "True", at, "Stable", "The target was stable")
        }
        Some(MicroTime(at)) => condition(
            "StableBeforeStarting",
            "True",
            at,
            "NotRequired",
            "Stability was not checked",
        ),
        None => condition("StableBeforeStarting", "False", began, reason, message),
    };
    let started = match status.started_at {
        Some(MicroTime(at)) => condition("Started", "True", at, "Started", &status.run.evidence),
        None => condition("Started", "False", began, reason, ""),
    };
    // The message is repeated only where a tool looks for it, because status is written often and read by people.
    let verdict = match status.done_at {
        None => [
            ("Done", "False", began, message),
            ("Error", "Unknown", began, ""),
            ("Ready", "False", began, message),
            ("Stalled", "False", began, ""),
        ],
        Some(MicroTime(at)) if status.reason.outcome() == Some(Outcome::Success) => [
            ("Done", "True", at, message),
            ("Error", "False", at, ""),
            ("Ready", "True", at, message),
            ("Stalled", "False", began, ""),
        ],
        Some(MicroTime(at)) => [
            ("Done", "True", at, message),
            ("Error", "True", at, message),
            ("Ready", "False", began, message),
            ("Stalled", "True", at, message),
        ],
    };
    let verdict = verdict.map(|(type_, value, since, message)| condition(type_, value, since, reason, message));
    [armed, started].into_iter().chain(verdict).collect()
}
