//! This module applies the conventions of `status.conditions`.

use std::collections::BTreeSet;

use super::words::{Meaning, Words, is_among};
use crate::{
    json::Json,
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::{FailurePolicy, Finding},
        subject::Subject,
    },
};

/// These conditions describe the whole object. The strongest comes first.
const SUMMARIES: [&str; 6] = ["Ready", "Available", "Healthy", "Succeeded", "Complete", "Completed"];
/// Ready may describe the last spec that worked. These conditions show whether the current one did.
const CONFIRMATIONS: &str = "Available Healthy Succeeded Synced Reconciled UpToDate ACK.ResourceSynced";
/// These conditions are failures of the whole object. The failure of a part, such as BackupFailed, only blocks.
const FAILURES: &str = "Stalled Failed Failure Error HasErrors InvalidSpec SpecError ACK.Terminal";
const MAX_TYPES: usize = 100;

/// Returns the strongest condition that describes the whole object.
pub fn summary<'a>(subject: &Subject<'a>) -> Option<Condition<'a>> {
    SUMMARIES.iter().find_map(|type_| Condition::find(subject.json, type_))
}

/// Some controllers report only on parts, such as DNSReady. This returns the part that is furthest from ready, and
/// [`vetoes`] checks that all the others hold.
pub fn weakest_part<'a>(subject: &Subject<'a>) -> Option<Condition<'a>> {
    // Crossplane writes Synced before it first writes Ready.
    let is_early =
        |condition: &Condition<'_>| condition.type_() == "Synced" && condition.reason() == "ReconcileSuccess";
    let parts = latest(subject).filter(|condition| meaning(*condition) == Meaning::Settled && !is_early(condition));
    parts.min_by_key(|condition| (condition.is("True"), !subject.is_stale(*condition)))
}

pub fn vetoes(subject: &Subject<'_>, is_summarised: bool) -> Vec<Finding> {
    let is_current =
        |condition: Condition<'_>| condition.0.int("observedGeneration").is_some() && !subject.is_stale(condition);
    let has_moved_on = latest(subject).any(|condition| SUMMARIES.contains(&condition.type_()) && is_current(condition));
    let veto = |condition: Condition<'_>| {
        let type_ = condition.type_();
        let holds = condition.is("True");
        let is_stale = subject.is_stale(condition);
        let reason = Words::of(condition.reason());
        let finding = subject.finding_from(condition);
        let is_failure = match meaning(condition) {
            // Progressing is read as on a Deployment, where it stays True after the rollout and turns False when the
            // controller gives up.
            _ if type_ == "Progressing" && holds => {
                let is_over = reason.ends_in("available complete completed succeeded");
                return (!is_over || reason.has("not")).then(|| finding.routine());
            }
            _ if type_ == "Progressing" && reason.has("exceeded aborted") => true,
            Meaning::Failure | Meaning::Unsettled if is_stale && has_moved_on => return None,
            Meaning::Failure if holds => is_among(type_, FAILURES),
            Meaning::Unsettled if holds => false,
            _ if holds
                || SUMMARIES
                    .iter()
                    .find(|summary| Condition::find(subject.json, summary).is_some())
                    == Some(&type_) =>
            {
                return None;
            }
            _ if is_among(type_, CONFIRMATIONS) => false,
            Meaning::Settled | Meaning::Step if !is_summarised => false,
            _ => return None,
        };
        if is_failure && !is_stale {
            Some(finding.status_failure(FailurePolicy::AfterGracePeriod, subject.failure_identity(type_)))
        } else {
            Some(finding)
        }
    };
    latest(subject).filter_map(veto).collect()
}

pub fn assess(condition: Condition<'_>) -> Assessment {
    Assessment::new(condition.is("True"), condition.to_string()).resting_on(condition)
}

fn meaning(condition: Condition<'_>) -> Meaning {
    Words::of(condition.type_()).as_condition()
}

/// Returns the newest condition of each type.
fn latest<'a>(subject: &Subject<'a>) -> impl Iterator<Item = Condition<'a>> {
    let json = subject.json;
    let types: BTreeSet<&str> = Condition::all(json).map(Condition::type_).collect();
    types
        .into_iter()
        .take(MAX_TYPES)
        .filter_map(move |type_| Condition::find(json, type_))
}
