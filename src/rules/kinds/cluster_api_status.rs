//! Cluster API has an older and a newer form of status. Each API version has one at the top, and the other nested.

use serde_json::Value;

use crate::{json::Json, rules::condition::Condition};

/// Finds a condition of the newer form, which v1beta1 keeps under `status.v1beta2`, or else one at the top.
pub fn condition<'a>(json: &'a Value, type_: &str) -> Option<Condition<'a>> {
    Condition::among(json.list("status.v1beta2.conditions"), type_).or_else(|| Condition::find(json, type_))
}

/// Finds a condition that only the older form has, if it is False.
pub fn unmet_older_condition<'a>(json: &'a Value, type_: &str) -> Option<Condition<'a>> {
    let nested = || Condition::among(json.list("status.deprecated.v1beta1.conditions"), type_);
    Condition::find(json, type_)
        .or_else(nested)
        .filter(|condition| condition.is("False"))
}

/// Returns the `failureReason` and `failureMessage` under `path`, if either is set.
pub fn failure_at<'a>(json: &'a Value, path: &str) -> Option<(&'a str, &'a str)> {
    let status = json.at(path);
    match (status.text("failureReason"), status.text("failureMessage")) {
        ("", "") => None,
        ("", message) => Some(("Failed", message)),
        failure => Some(failure),
    }
}
