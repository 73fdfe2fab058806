//! This module applies the conventions of `status.conditions`.

use std::collections::BTreeSet;

use super::{
    parts::{Part, Place},
    words::{Meaning, Words, is_among},
};
use crate::{
    json::Json,
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::{FailurePolicy, Finding},
        subject::Subject,
    },
    text,
};

/// These conditions describe the whole object. The strongest comes first.
const SUMMARIES: [&str; 6] = ["Ready", "Available", "Healthy", "Succeeded", "Complete", "Completed"];
/// These conditions are failures of the whole object. The failure of a part, such as BackupFailed, only blocks.
const FAILURES: &str = "Stalled Failed Failure Error HasErrors InvalidSpec SpecError ACK.Terminal";
const MAX_TYPES: usize = 100;
const MAX_PART_VETOES: usize = 5;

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
    let parts =
        latest(subject).filter(|condition| meaning(subject, *condition) == Meaning::Settled && !is_early(condition));
    parts.min_by_key(|condition| (condition.is("True"), !subject.is_stale(*condition)))
}

pub fn vetoes(subject: &Subject<'_>) -> Vec<Finding> {
    let summary = summary(subject);
    let is_current =
        |condition: Condition<'_>| condition.0.int("observedGeneration").is_some() && !subject.is_stale(condition);
    let has_moved_on = latest(subject).any(|condition| SUMMARIES.contains(&condition.type_()) && is_current(condition));
    let veto = |condition: Condition<'_>| {
        let is_left_over = has_moved_on && subject.is_stale(condition);
        if condition.type_() == "Progressing" {
            veto_by_progressing(subject, condition, is_left_over)
        } else if condition.is("True") {
            if is_left_over {
                None
            } else {
                veto_by_true(subject, condition)
            }
        } else {
            let blocks = blocks_while_not_true(subject, condition, summary, is_left_over);
            blocks.then(|| subject.finding_from(condition))
        }
    };
    latest(subject).filter_map(veto).collect()
}

/// Progressing is read as on a Deployment, where it stays True after the rollout and turns False when the controller
/// gives up.
fn veto_by_progressing(subject: &Subject<'_>, condition: Condition<'_>, is_left_over: bool) -> Option<Finding> {
    let reason = Words::about(subject.kind, condition.reason());
    if condition.is("True") {
        let is_over = reason.ends_in("available complete completed succeeded rolledout")
            && !reason.has("not")
            && reason.as_reason() == Meaning::Unclear;
        (!is_over).then(|| subject.finding_from(condition).routine())
    } else if reason.has("exceeded aborted") {
        Some(failure(subject, condition))
    } else {
        // A controller may leave the reason of the work in place when the work ends, so only a bad end counts.
        let has_ended_badly = reason.as_reason() == Meaning::Failure || reason.is_halted() || reason.is_undone();
        (has_ended_badly && !is_left_over).then(|| subject.finding_from(condition))
    }
}

fn veto_by_true(subject: &Subject<'_>, condition: Condition<'_>) -> Option<Finding> {
    let type_ = type_words(subject, condition);
    let meaning = type_.as_condition();
    let reason = Words::about(subject.kind, condition.reason());
    let is_belied = match meaning {
        Meaning::Failure if is_among(condition.type_(), FAILURES) => return Some(failure(subject, condition)),
        Meaning::Failure | Meaning::Unsettled => return Some(subject.finding_from(condition)),
        // Kubebuilder's tutorial gives its final Available=True the reason Reconciling, and many operators copy it.
        _ if reason.is_only("reconciling") => false,
        Meaning::Settled | Meaning::Step => {
            reason.as_reason() != Meaning::Unclear || reason.is_halted() && type_.is_about_whole()
        }
        Meaning::Unclear => reason.as_reason() == Meaning::Failure && !type_.has("warning warnings"),
    };
    if is_belied {
        let cause = format!("the reason of {} is {}", condition.type_(), condition.reason());
        return Some(subject.finding(&text::sanitize(&cause, 200), condition.message()));
    }
    // A summary with no generation of its own is no fresher than a condition such as Synced beside it.
    let is_undated = summary(subject).is_some_and(|summary| summary.0.int("observedGeneration").is_none());
    let is_unconfirmed = is_undated && meaning == Meaning::Settled && type_.is_about_whole();
    (is_unconfirmed && subject.is_stale(condition)).then(|| {
        let cause = format!("{} is from an earlier generation", condition.state());
        subject.finding(&cause, "").routine()
    })
}

fn blocks_while_not_true(
    subject: &Subject<'_>,
    condition: Condition<'_>,
    summary: Option<Condition<'_>>,
    is_left_over: bool,
) -> bool {
    let type_ = type_words(subject, condition);
    let reason = Words::about(subject.kind, condition.reason());
    match (type_.as_condition(), summary) {
        (Meaning::Failure | Meaning::Unsettled, _) => false,
        (Meaning::Unclear, _) => reason.as_reason() == Meaning::Failure && !is_left_over,
        (_, None) => true,
        // The assessment rests on the summary, and so quotes it already.
        (_, Some(summary)) if summary.type_() == condition.type_() => false,
        // Ready may describe the last spec that worked. Synced and the like show whether the current one did.
        (Meaning::Settled, _) if type_.is_one_word() => true,
        _ if is_left_over || reason.is_unused() => false,
        // A task that has ended never reaches the steps that it did not need.
        (_, Some(summary)) if Words::of(summary.type_()).is_ending() && !type_.is_about_whole() => {
            reason.as_reason() == Meaning::Failure
        }
        // Available promises only a minimum of service, so it does not vouch for every part as Ready does.
        (_, Some(summary)) => {
            type_.is_about_whole() || summary.type_() == "Available" || reason.as_reason() != Meaning::Unclear
        }
    }
}

/// Parts may have conditions of their own, as the listeners of a gateway do.
pub fn vetoes_of_parts(subject: &Subject<'_>, parts: &[Part<'_>], is_summarised: bool) -> Vec<Finding> {
    let parts = parts
        .iter()
        .filter(|part| matches!(part.place, Place::Field | Place::NamedItem));
    let vetoes = parts.filter_map(|part| {
        let conditions = part.json.list("conditions");
        let condition = SUMMARIES.iter().find_map(|type_| Condition::among(conditions, type_))?;
        let reason = Words::of(condition.reason());
        let matters = reason.as_reason() != Meaning::Unclear || !is_summarised && !reason.is_unused();
        (matters && !condition.is("True"))
            .then(|| subject.finding(&part.path(&condition.state()), &condition.explanation()))
    });
    vetoes.take(MAX_PART_VETOES).collect()
}

pub fn assess(condition: Condition<'_>) -> Assessment {
    Assessment::new(condition.is("True"), condition.to_string()).resting_on(condition)
}

/// The failure of an earlier spec only blocks.
fn failure(subject: &Subject<'_>, condition: Condition<'_>) -> Finding {
    let finding = subject.finding_from(condition);
    if subject.is_stale(condition) {
        return finding;
    }
    finding.status_failure(
        FailurePolicy::AfterGracePeriod,
        subject.failure_identity(condition.type_()),
    )
}

fn meaning(subject: &Subject<'_>, condition: Condition<'_>) -> Meaning {
    type_words(subject, condition).as_condition()
}

/// A type may have a prefix that names its author, as in "ACK.ResourceSynced" and "example.com/Ready".
fn type_words(subject: &Subject<'_>, condition: Condition<'_>) -> Words {
    let name = condition.type_().rsplit(['.', '/']).next().unwrap_or_default();
    Words::about(subject.kind, name)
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
