//! The sentences that the messages of a rollout and of a release share.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    api::Reason,
    rules::Explanation,
    run::{
        plan::{HintStyle, Plan},
        unavailable::Unavailable,
    },
};

pub const CHECK_THE_NAME: &str = "check the name and the namespace for a typo";

pub struct Explained {
    pub reason: Reason,
    pub message: String,
}

impl Explained {
    pub fn new(reason: Reason, explanation: Explanation) -> Self {
        Self {
            reason,
            message: explanation.into_message(),
        }
    }
}

pub fn unavailable(cause: &Unavailable) -> Explained {
    Explained::new(cause.reason(), outage(cause))
}

pub fn overdue(cause: &Unavailable) -> Explained {
    let explanation = outage(cause).and("time is up, but the target is judged first if it comes back soon");
    Explained::new(cause.reason(), explanation)
}

fn outage(cause: &Unavailable) -> Explanation {
    let explanation = Explanation::new(cause.to_string());
    if cause.is_transient() && !cause.is_syncing() {
        explanation.and("trying again")
    } else {
        explanation
    }
}

/// What it means that a rollout was undone or overtaken.
pub fn consequence(reason: Reason) -> &'static str {
    match reason {
        Reason::RolledBack => "the change is not live",
        _ => "this is no longer the rollout that was being followed",
    }
}

pub fn unfinished_change(plan: &Plan) -> &'static str {
    match plan.hint_style {
        HintStyle::Flags => "the command has not finished",
        HintStyle::Fields => "change_made() has not been called",
    }
}

/// A status has a time of day, which needs no rewriting as time passes. A display puts the time left in its place.
pub fn grace_sentence(ends_at: Timestamp) -> String {
    format!("The grace period ends at {}.", ends_at.strftime("%H:%M:%S UTC"))
}

/// This is empty for a failure that was given no time.
pub fn lasted(grace_period: SignedDuration) -> String {
    if grace_period.is_positive() {
        format!("the failure outlasted the grace period of {grace_period:#}")
    } else {
        String::new()
    }
}
