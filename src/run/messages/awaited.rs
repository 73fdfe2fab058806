//! What a run that is not over waits for.

use crate::{
    rules::{Member, Starts},
    run::{group::Group, phase::Phase, situation::ReferenceStatus},
};

pub enum Awaited {
    Baseline,
    /// The text describes a change that was seen but is no rollout.
    Start {
        false_start: Option<String>,
    },
    Completion,
}

impl Awaited {
    /// `group` holds the trackers of `target`.
    pub fn of(phase: &Phase, target: &ReferenceStatus<'_>, group: Option<&Group>) -> Self {
        match phase {
            Phase::Syncing | Phase::AwaitingBaseline => Self::Baseline,
            Phase::Armed(tracking) => Self::Start {
                false_start: group.and_then(|group| false_start(target, group, tracking.arming.was_stable)),
            },
            Phase::Started(..) | Phase::Done { .. } => Self::Completion,
        }
    }
}

/// Says what would be a start, as in "its pod template to change".
pub fn start_of(target: &ReferenceStatus<'_>) -> String {
    let view = target.observation.view();
    let has_ended = view.is_some_and(|view| view.members().all(|member| member.assessment.ended));
    match target.planned.reference.name {
        _ if target.status.missing => "it to be created".into(),
        Some(_) if has_ended => "it to be created again, because it has ended and an edit runs nothing".into(),
        Some(_) => view.map_or("it to change".into(), |view| view.rule.awaited_start().into()),
        None => "a member to begin a rollout, to join or to leave".into(),
    }
}

/// Returns a sentence about the first member that does not match `expect`.
pub fn mismatch(target: &ReferenceStatus<'_>) -> Option<String> {
    let view = target.observation.view()?;
    let (name, mismatch) = view
        .members()
        .find_map(|member| Some((&member.name, member.mismatch.as_ref()?)))?;
    Some(format!("{}/{name}: {mismatch}", view.kind))
}

fn false_start(target: &ReferenceStatus<'_>, group: &Group, was_stable: bool) -> Option<String> {
    let view = target.observation.view()?;
    let describe = |member: &Member| {
        let baseline = group.trackers.get(&member.name)?.baseline()?;
        if group.had_ended(member) {
            return None;
        }
        let change = match baseline.size.zip(member.assessment.progress) {
            Some((was, is)) if was != is.desired => format!("was scaled from {was} to {}", is.desired),
            _ if member.terminating => "is being deleted".into(),
            _ if baseline.generation != member.generation && view.rule.built_in.starts != Starts::OnAnyChange => {
                "was edited".into()
            }
            _ if was_stable && !member.assessment.is_stable() => {
                format!("became unstable ({})", member.assessment.summary)
            }
            _ => return None,
        };
        Some(format!("{}/{} {change}, which is no rollout", view.kind, member.name))
    };
    view.members().find_map(describe)
}
