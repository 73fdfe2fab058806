//! The members of a release as people read them. A member is put into words again only when it has changed.

use std::{collections::HashMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    row::{Doubt, Row, RowState},
    survey::Survey,
};
use crate::{
    api::{MemberChange, MemberOutcome, Outcome, Progress, Reason, ReleaseMember},
    rules::{Finding, Member},
    run::{phase::Phase, plan::Plan},
    text,
};

/// A status lists this many members. With the longest texts, they take about 100 KB.
const MAX_LISTED: usize = 50;
const MAX_MESSAGE: usize = 700;

#[derive(Default)]
pub struct Table {
    /// These are sorted worst first.
    members: Vec<Arc<ReleaseMember>>,
    entries: HashMap<(usize, Arc<str>), TableEntry>,
}

/// A member in words, with what those words were made from.
struct TableEntry {
    member: Option<Arc<Member>>,
    state: (MemberChange, RowState, MemberOutcome),
    described: Arc<ReleaseMember>,
}

/// How the run has ended.
pub struct Conclusion<'a> {
    pub reason: Reason,
    pub at: Timestamp,
    /// This is the member that failed the release, with the cause.
    pub culprit: Option<(&'a Row<'a>, String)>,
}

impl Table {
    /// A run that resumes shows these until it has surveyed its members again.
    pub fn resume(members: Vec<ReleaseMember>) -> Self {
        Self {
            members: members.into_iter().map(Arc::new).collect(),
            entries: HashMap::new(),
        }
    }

    pub fn members(&self) -> &[Arc<ReleaseMember>] {
        &self.members
    }

    /// Returns the members that a status lists.
    pub fn listed(&self) -> Vec<ReleaseMember> {
        let eventful = self.members.iter().filter(|member| !member.is_uneventful());
        eventful
            .take(MAX_LISTED)
            .map(|member| ReleaseMember::clone(member))
            .collect()
    }

    /// Counts the members that have a say, and those of them that hold nothing up.
    pub fn progress(&self) -> Progress {
        let count = |outcomes: &[MemberOutcome]| {
            let members = self.members.iter();
            members.filter(|member| outcomes.contains(&member.result)).count() as i64
        };
        let done = count(&[MemberOutcome::Ok, MemberOutcome::Unverified]);
        Progress {
            desired: self.members.len() as i64 - count(&[MemberOutcome::Listed]),
            updated: done,
            ready: done,
        }
    }

    /// Returns whether anything that people read has changed.
    pub fn update(&mut self, survey: &Survey<'_>, plan: &Plan, phase: &Phase, end: Option<&Conclusion<'_>>) -> bool {
        // A member that cannot be read now is shown as it was last seen.
        let mut unread = Vec::new();
        if survey
            .references
            .iter()
            .any(|reference| reference.observation.view().is_none())
        {
            unread.extend(
                self.members
                    .iter()
                    .filter(|member| !survey.covers(&member.kind, &member.namespace))
                    .cloned(),
            );
        }
        let mut has_changed = self.members.len() != survey.rows.len() + unread.len();
        let mut earlier = std::mem::take(&mut self.entries);
        self.entries.reserve(survey.rows.len());
        for row in &survey.rows {
            let key = (row.reference, row.name.clone());
            let state = (row.change, row.state, row.outcome);
            let known = earlier.remove(&key);
            let is_current = |entry: &TableEntry| {
                entry.state == state && entry.member.as_ref().map(Arc::as_ptr) == row.member.map(Arc::as_ptr)
            };
            let described = match known {
                Some(entry) if is_current(&entry) && end.is_none() => entry.described,
                known => {
                    let described = describe(row, survey.worst_finding(row), plan, phase, end);
                    match known {
                        Some(entry) if *entry.described == described => entry.described,
                        _ => {
                            has_changed = true;
                            Arc::new(described)
                        }
                    }
                }
            };
            let member = row.member.cloned();
            self.entries.insert(
                key,
                TableEntry {
                    member,
                    state,
                    described,
                },
            );
        }
        if has_changed {
            let in_order = survey
                .rows
                .iter()
                .filter_map(|row| self.entries.get(&(row.reference, row.name.clone())));
            self.members = in_order.map(|entry| entry.described.clone()).chain(unread).collect();
            self.members
                .sort_by_key(|member| (member.result, member.change == MemberChange::Unchanged));
        }
        has_changed
    }
}

fn describe(
    row: &Row<'_>,
    worst: Option<&Finding>,
    plan: &Plan,
    phase: &Phase,
    end: Option<&Conclusion<'_>>,
) -> ReleaseMember {
    let history = phase
        .group(row.reference)
        .and_then(|group| group.changes.get(&row.name));
    let images = split(row.member.map_or("", |member| &member.images));
    let mut previous_images = split(history.map_or("", |history| &history.images));
    if previous_images == images {
        previous_images.clear();
    }
    let mut member = ReleaseMember {
        kind: text::sanitize(&row.view.kind, 63),
        namespace: text::sanitize(&row.view.namespace, 63),
        name: text::sanitize(&row.name, 253),
        change: row.change,
        result: row.outcome,
        reason: reason_of(row, worst),
        message: row.describe(plan, worst),
        images,
        previous_images,
        seconds: None,
    };
    let mut done_at = history.and_then(|history| history.stable_since);
    match end {
        Some(Conclusion {
            reason,
            at,
            culprit: Some((culprit, cause)),
        }) if std::ptr::eq(*culprit, row) => {
            member.result = MemberOutcome::Failed;
            member.reason = reason.to_string();
            member.message.clone_from(cause);
            done_at = Some(*at);
        }
        Some(end) if row.state == RowState::Settling && end.reason.outcome() == Some(Outcome::Success) => {
            member.result = MemberOutcome::Ok;
            member.reason = reason_of_stable(row).to_string();
            member.message = row.describe_stable();
        }
        Some(end) => done_at = done_at.or(Some(end.at)),
        None if row.outcome < MemberOutcome::Unverified => done_at = None,
        None => {}
    }
    let took = done_at
        .zip(row.changed_at)
        .map(|(end, start)| end.duration_since(start));
    member.seconds = took.map(|took| took.as_secs_f64().max(0.).round() as i64);
    member.message = text::sanitize(&member.message, MAX_MESSAGE);
    member
}

fn reason_of(row: &Row<'_>, worst: Option<&Finding>) -> String {
    if row.ignored_failure().is_some() {
        return ReleaseMember::NOT_JUDGED.into();
    }
    let reason = match (row.state, worst) {
        (RowState::Unstable, Some(worst)) if row.outcome == MemberOutcome::Blocked => {
            return worst.blocker.reason.clone();
        }
        (RowState::Unstable, _) if row.outcome == MemberOutcome::Failed => Reason::TargetFailed,
        (RowState::Stable | RowState::Statusless | RowState::Idle | RowState::SucceededAndGone, _) => {
            reason_of_stable(row)
        }
        (RowState::Settling, _) => Reason::Settling,
        (RowState::Doubted(Doubt::Forbidden) | RowState::NotRead, _) => Reason::Forbidden,
        (RowState::Unstable | RowState::Unexpected | RowState::Doubted(_) | RowState::AwaitingRemoval, _) => {
            Reason::Progressing
        }
        (RowState::Unverified(_), _) => Reason::Unverified,
        (RowState::Missing, _) => Reason::TargetNotFound,
        (RowState::Lost, _) => Reason::TargetDeleted,
        (RowState::FailedAndGone, _) => Reason::TargetFailed,
        (RowState::NotJudged | RowState::EndedBefore, _) => Reason::Unchanged,
        (RowState::Gone | RowState::GoneBeforeItsEnd, _) => return "Removed".into(),
        (RowState::KeptByHelm, _) => return "Kept".into(),
        (RowState::NeverRead, _) => return "NotRead".into(),
    };
    reason.to_string()
}

fn reason_of_stable(row: &Row<'_>) -> Reason {
    match row.member {
        _ if row.change == MemberChange::Unchanged => Reason::Unchanged,
        Some(member) if member.assessment.partitioned => Reason::Partitioned,
        _ => Reason::RolledOut,
    }
}

fn split(images: &str) -> Vec<String> {
    let images = images.split(", ").filter(|image| !image.is_empty());
    images.map(String::from).collect()
}
