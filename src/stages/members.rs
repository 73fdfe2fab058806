//! The record of each object: its baseline, its history of revisions, and the evidence that its status is fresh.

use std::{cmp::Ordering, collections::BTreeMap};

use crate::{
    api::{MemberMemory, Reason, Reference, RunMemory},
    rules::{Member, Revision, Starts},
    stages::View,
};

const MAX_LEFT_REVISIONS: usize = 16;
const MAX_GONE_MEMBERS: usize = 1000;

/// When an object is first seen, relative to the change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    Before,
    After,
}

/// What one look at the target shows to have happened.
#[derive(Default)]
pub struct Changes {
    pub start: Option<String>,
    /// `RolledBack` or `Superseded`, and why.
    pub turn: Option<(Reason, String)>,
    /// A revision came after the one being followed.
    pub further: Option<String>,
}

/// Replaces the record of a reference with how it is now.
pub fn record(run: &mut RunMemory, index: u8, view: &View, seen: Seen) {
    run.members.retain(|known| known.reference != index);
    run.members.extend(view.members.iter().map(|member| first_record(index, view, member, seen)));
    let index = usize::from(index);
    if run.counts.len() <= index {
        run.counts.resize(index + 1, -1);
    }
    run.counts[index] = headcount(&view.members) as i32;
}

/// A member that is leaving and one created since count as one.
fn headcount(members: &[Member]) -> usize {
    let (leaving, staying): (Vec<_>, Vec<_>) = members.iter().partition(|member| member.terminating);
    let Some(first_left) = leaving.iter().filter_map(|member| member.since).min() else { return members.len() };
    let replacements = staying.iter().filter(|member| member.since >= Some(first_left)).count();
    members.len() - replacements.min(leaving.len())
}

pub fn is_recorded(run: &RunMemory, index: u8) -> bool {
    run.counts.get(usize::from(index)).is_some_and(|count| *count >= 0)
}

fn first_record(index: u8, view: &View, member: &Member, seen: Seen) -> MemberMemory {
    let it = &member.assessment;
    let mut known = MemberMemory {
        reference: index,
        name: member.name.to_string(),
        uid: member.uid.to_string(),
        ..Default::default()
    };
    if let Some(untracked) = &it.fingerprints {
        known.spec_mark.clone_from(&untracked.spec);
        known.status_mark.clone_from(&untracked.status);
        // A label edit can make the spec look newer, and the status of a Pod or an APIService would never catch up.
        let looks_edited = member.status_age == Some(Ordering::Less) && view.rule.kind.is_empty();
        let never_changed = member.generation.map_or(!looks_edited, |generation| generation <= 1);
        known.unverified =
            seen == Seen::After && it.is_stable() && !never_changed && member.status_age != Some(Ordering::Greater);
        known.seen_late = known.unverified;
    }
    known.finished = it.finished && index > 0;
    if index == 0 {
        known.revision = member.revision.to_string();
        known.counter = it.counter;
        known.spent = it.finished && seen == Seen::Before;
        known.followed = seen == Seen::After;
        if view.rule.starts != Starts::OnSignalsOnly {
            let previous = it.previous.iter().filter(|_| seen == Seen::After || !it.is_stable());
            it.replacing.iter().chain(previous).for_each(|revision| leave(&mut known, revision));
        }
        known.cues = it.start_signals.iter().map(|cue| cue.fingerprint.clone()).collect();
        known.busy = it.busy.is_some();
        known.start_partition = it.partition.and_then(|partition| partition.highest_held);
        known.generation = member.generation;
        known.size = it.progress.map(|progress| progress.desired);
    }
    known
}

fn leave(known: &mut MemberMemory, revision: &str) {
    if revision != known.revision && !known.left.iter().any(|left| left == revision) {
        if known.left.len() >= MAX_LEFT_REVISIONS {
            // The oldest are the baseline's, the likeliest to be returned to.
            known.left.remove(MAX_LEFT_REVISIONS / 2);
        }
        known.left.push(revision.into());
    }
}

pub struct Look<'a> {
    pub index: u8,
    pub reference: &'a Reference,
    pub view: &'a View,
    /// Whether the related objects were in sight too.
    pub complete: bool,
    pub started: bool,
}

/// Brings the record of a reference up to date.
pub fn follow(run: &mut RunMemory, look: &Look<'_>) -> Changes {
    let (own, others): (Vec<_>, Vec<_>) = run.members.drain(..).partition(|known| known.reference == look.index);
    let mut own: BTreeMap<String, MemberMemory> = own.into_iter().map(|known| (known.name.clone(), known)).collect();
    run.members = others;
    let mut changes = Changes::default();
    let label = |name: &str| format!("{}/{name}", look.view.kind);
    let by_selector = look.reference.selector.is_some();

    for member in &look.view.members {
        let mut known = match own.remove(&*member.name) {
            Some(known) if known.uid == member.uid.to_string() && !known.gone => known,
            before => {
                let what = match &before {
                    Some(before) if !before.uid.is_empty() && before.uid != member.uid.to_string() => {
                        "was created again"
                    }
                    _ if by_selector => "joined the selector",
                    _ => "was created",
                };
                changes.start.get_or_insert_with(|| format!("{} {what}", label(&member.name)));
                let matched = !by_selector && before.is_some_and(|before| before.matched);
                MemberMemory { matched, ..first_record(look.index, look.view, member, Seen::After) }
            }
        };
        weigh_evidence(&mut known, member);
        // Deletion raises the generation and changes the spec, but rolls nothing out.
        if look.index == 0 && !member.terminating {
            let label = label(&member.name);
            follow_revision(&mut known, member, look, &label, &mut changes);
            if !look.started
                && let Some(cause) = find_start(&mut known, member, look.complete)
            {
                changes.start.get_or_insert_with(|| format!("{label}: {cause}"));
            }
            match &member.mismatch {
                Some(mismatch) if known.matched && look.started && look.complete => {
                    changes.turn.get_or_insert((Reason::Superseded, format!("{label} was changed again: {mismatch}")));
                }
                _ => {}
            }
        }
        known.finished = member.assessment.finished && !known.spent && (look.started || look.index > 0);
        run.members.push(known);
    }

    for mut known in own.into_values().take(MAX_GONE_MEMBERS) {
        if !known.gone && by_selector {
            changes.start.get_or_insert_with(|| format!("{} left the selector", label(&known.name)));
        }
        if by_selector {
            known = MemberMemory {
                reference: known.reference,
                name: known.name,
                finished: known.finished,
                ..Default::default()
            };
        }
        run.members.push(MemberMemory { gone: true, ..known });
    }
    run.members.sort_by(|a, b| (a.reference, &a.name).cmp(&(b.reference, &b.name)));
    changes
}

/// Notes what only counts once the run has started, and drops what only counted before.
pub fn note_started(run: &mut RunMemory, view: &View, expects: bool) {
    for known in run.members.iter_mut().filter(|known| known.reference == 0) {
        known.cues = Vec::new();
        (known.busy, known.start_partition, known.generation, known.size) = (false, None, None, None);
        if let Ok(found) = view.members.binary_search_by(|member| (*member.name).cmp(&known.name)) {
            known.matched |= expects && view.members[found].mismatch.is_none();
            known.finished = view.members[found].assessment.finished && !known.spent;
        }
    }
}

fn weigh_evidence(known: &mut MemberMemory, member: &Member) {
    let Some(untracked) = &member.assessment.fingerprints else {
        (known.spec_mark, known.status_mark, known.unverified, known.seen_late) = Default::default();
        return;
    };
    known.unverified |= known.spec_mark != untracked.spec;
    known.seen_late &= known.spec_mark == untracked.spec;
    let answered = known.seen_late && member.status_age == Some(Ordering::Greater);
    // If events were missed, status may have moved before the spec did.
    let moved = known.status_mark != untracked.status && member.status_age != Some(Ordering::Less);
    known.unverified &= member.assessment.is_stable() && !moved && !answered;
    known.seen_late &= known.unverified;
    known.spec_mark.clone_from(&untracked.spec);
    known.status_mark.clone_from(&untracked.status);
}

fn follow_revision(known: &mut MemberMemory, member: &Member, look: &Look<'_>, label: &str, changes: &mut Changes) {
    let revision = member.revision.to_string();
    let template_part = |text: &str| Revision::from(text).template;
    let counter = member.assessment.counter;
    let knobs_only = template_part(&known.revision) == template_part(&revision);
    let was_left = known.left.iter().any(|left| template_part(left) == template_part(&revision));
    // Scaling or pausing matters only if that is the change being followed.
    let beside_the_point = known.revision != revision && knobs_only && known.followed && !was_left;
    if look.view.rule.starts == Starts::OnSignalsOnly || beside_the_point {
        known.revision = member.revision.to_string();
    } else if known.revision != revision {
        let (from, to) = (std::mem::replace(&mut known.revision, revision.clone()), &revision);
        let images = if member.images.is_empty() { String::new() } else { format!(" ({})", member.images) };
        if known.followed && look.started {
            if known.left.contains(to) || (was_left && !knobs_only) {
                changes.turn =
                    Some((Reason::RolledBack, format!("{label} was rolled back from revision {from} to {to}{images}")));
            }
            changes.further = Some(format!("{label} went on from revision {from} to {to}{images}"));
        }
        changes.start.get_or_insert_with(|| format!("{label} went from revision {from} to {to}{images}"));
        known.left.retain(|left| left != to && (knobs_only || template_part(left) != template_part(to)));
        leave(known, &from);
        (known.followed, known.counter) = (true, counter);
    } else if let Some((was, is)) = known.counter.zip(counter).filter(|(was, is)| is > was) {
        let cause = format!("{label} was changed and rolled back out of sight: revision number {was} is now {is}");
        changes.start.get_or_insert_with(|| cause.clone());
        (changes.turn, known.counter) = (Some((Reason::RolledBack, cause)), counter);
    } else {
        known.counter = known.counter.or(counter);
    }
}

fn find_start(known: &mut MemberMemory, member: &Member, complete: bool) -> Option<String> {
    let it = &member.assessment;
    if let Some(partition) = it.partition.filter(|partition| Some(partition.at) <= known.start_partition) {
        known.followed = true;
        return Some(format!("its partition was lowered to {}", partition.at));
    }
    if complete
        && !std::mem::replace(&mut known.busy, it.busy.is_some())
        && let Some(busy) = it.busy
    {
        return Some(busy.into());
    }
    let mut cues = it.start_signals.iter().zip(&known.cues);
    cues.find(|(cue, was)| !cue.fingerprint.is_empty() && !was.is_empty() && cue.fingerprint != **was)
        .map(|(cue, _)| cue.meaning.into())
}
