//! This module applies the conventions of fields that hold a phase, such as `status.phase` and `status.store.health`.

use super::{
    parts::{Part, Place},
    words::{Meaning, Words, is_among},
};
use crate::{
    rules::{
        assessment::Assessment,
        finding::{FailurePolicy, Finding},
        subject::Subject,
    },
    text,
};

/// A field whose name ends in one of these words holds a phase.
const PHASE_FIELDS: &str = "phase state status health compliant";
/// These fields say how a task ended, which its phase Completed does not.
const OUTCOME_FIELDS: &str = "result outcome verdict";
/// A kind whose name ends in one of these words runs to completion, so Running does not mean that it is settled.
const TASKS: &str = "job run task workflow experiment backup restore snapshot migration build test upgrade operation";
const MAX_VETOES: usize = 5;

pub struct StatusPhase {
    /// The state is the path and the value, as in "phase=Running".
    state: String,
    meaning: Meaning,
    /// This is true for the object's own phase, and false for the phase of a part.
    is_principal: bool,
    /// One item of a list, or the outcome of the last operation, says too little about the whole object to decide.
    can_decide: bool,
    /// This is true for a phase such as Upgrading or Degraded, and false for one such as Stopped or Unknown.
    is_troubled: bool,
}

impl StatusPhase {
    /// Returns whether the object's own phase could mean anything, or names only a step.
    pub fn is_inconclusive(&self) -> bool {
        self.is_principal && self.says_too_little()
    }

    fn says_too_little(&self) -> bool {
        matches!(self.meaning, Meaning::Unclear | Meaning::Step)
    }
}

/// Returns the phases in the status, with the object's own phases first.
pub fn all(subject: &Subject<'_>, parts: &[Part<'_>]) -> Vec<StatusPhase> {
    let is_task = Words::of(subject.kind).ends_in(TASKS);
    let mut phases = Vec::new();
    for part in parts {
        for (key, name, value) in part.fields() {
            let is_phase = name.ends_in(PHASE_FIELDS);
            let is_read = match part.place {
                Place::OtherItem => key == "health",
                _ => is_phase || name.is_only(OUTCOME_FIELDS),
            };
            let value = value.as_str().unwrap_or_default();
            if !is_read || value.is_empty() {
                continue;
            }
            let words = Words::about(subject.kind, value);
            let is_under_way = is_task && words.ends_in("running active accepted admitted");
            let meaning = if is_under_way {
                Meaning::Unsettled
            } else {
                words.as_phase()
            };
            if !is_phase && meaning == Meaning::Unclear {
                continue;
            }
            let path = part.path(key);
            phases.push(StatusPhase {
                state: format!("{path}={}", text::sanitize(value, 100)),
                meaning,
                is_principal: is_among(&path, PHASE_FIELDS),
                can_decide: is_phase && matches!(part.place, Place::Status | Place::Field) && !path.starts_with("last"),
                is_troubled: words.as_reason() == Meaning::Unsettled,
            });
        }
    }
    phases.sort_by_key(|phase| !phase.is_principal);
    phases
}

pub fn assess(phases: &[StatusPhase]) -> Option<Assessment> {
    let phase = phases
        .iter()
        .find(|phase| phase.can_decide && !phase.says_too_little())?;
    let is_settled = phase.meaning == Meaning::Settled;
    // The phases of parts can make the whole object stable only if all of them are recognised.
    let is_sure = !is_settled || phase.is_principal || !phases.iter().any(StatusPhase::says_too_little);
    is_sure.then(|| Assessment::new(is_settled, &phase.state))
}

pub fn vetoes(subject: &Subject<'_>, phases: &[StatusPhase], message: &str, is_summarised: bool) -> Vec<Finding> {
    let vetoes = phases.iter().filter_map(|phase| match phase.meaning {
        Meaning::Failure if phase.is_principal => Some(
            subject
                .finding(&phase.state, message)
                .status_failure(FailurePolicy::AfterGracePeriod, subject.failure_identity("phase")),
        ),
        Meaning::Failure => Some(subject.finding(&phase.state, message)),
        // A part may be stopped or disabled on purpose. If there is a summary condition, it decides whether that
        // matters.
        Meaning::Unsettled if phase.is_principal || phase.is_troubled || !is_summarised => {
            Some(subject.finding(&phase.state, message).routine())
        }
        _ => None,
    });
    vetoes.take(MAX_VETOES).collect()
}
