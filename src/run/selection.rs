//! Sums up the members of a selector. What had ended before the run, or has been tried again since, does not count.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use k8s_openapi::jiff::Timestamp;

use super::{
    aggregate::{AggregateStatus, Aggregator, MAX_BLOCKERS, omitted_findings},
    member_summary::{MemberSummary, Stability},
};
use crate::{
    api::{Baseline, Progress},
    hash::Uid,
    rules::{Member, NextStep},
    text,
    tracker::{Completion, MemberResult},
};

impl<'a> Aggregator<'a, '_> {
    pub fn selected(&self, min_count: Option<i32>) -> AggregateStatus<'a> {
        let newest_by_owner = self.newest_by_owner();
        let was_retried = |member: &Member| {
            let retry = member.assessment.retry;
            retry.is_some_and(|retry| {
                newest_by_owner
                    .get(&retry.owner)
                    .is_some_and(|newest| *newest > member.since && *newest >= retry.failed_at)
            })
        };
        let (past, members): (Vec<&Member>, Vec<&Member>) = self
            .view
            .members()
            .partition(|member| self.had_ended(member) || was_retried(member));
        let gone = |wanted| self.gone().filter(|(_, completion)| *completion == wanted).count();
        // Until the start, the past members are all that there may be, and they are not in the way.
        let awaits_start = self.is_target && !self.followed;
        let needed = match min_count {
            Some(min_count) => usize::try_from(min_count).unwrap_or_default(),
            None => {
                let at_baseline = self.group.map_or(0, |group| group.baseline_count);
                let uncounted = gone(Completion::EndedBeforeChange) + if awaits_start { 0 } else { past.len() };
                at_baseline.saturating_sub(uncounted).max(1)
            }
        };
        let mut stable = gone(Completion::Succeeded) + if awaits_start { past.len() } else { 0 };
        let count = members.len() + stable;
        let mut status = AggregateStatus {
            missing: count == 0 && needed > 0,
            ..AggregateStatus::default()
        };
        if count < needed {
            let left = self
                .gone()
                .filter(|(_, completion)| *completion == Completion::Incomplete);
            status.add_some(left, |(name, _)| {
                self.finding(name, "Left", "it no longer matches")
                    .headlined("no longer matches the selector")
                    .followed_by(NextStep::None)
            });
        }

        let mut progress = Progress {
            desired: needed.saturating_sub(count) as i64,
            updated: 0,
            ready: 0,
        };
        let mut unexplained = 0;
        for member in members {
            let result = self.result(member);
            stable += usize::from(result.is_stable());
            status.unverified |= result == MemberResult::AcceptedUnverified;
            progress = progress.plus(progress_of(member, result));
            status.new_ready += match member.assessment.progress {
                Some(_) => member.assessment.new_ready(),
                None => result.is_stable().into(),
            };

            let mut findings = self.findings_of(member, result);
            if member.assessment.retry.is_some() {
                // A Job waits a while before it replaces a pod that failed.
                findings
                    .iter_mut()
                    .for_each(|finding| finding.to_mut().allow_grace_period());
            }
            if !result.is_stable() && !findings.iter().any(|finding| self.names(finding, member)) {
                unexplained += 1;
                if unexplained <= MAX_BLOCKERS {
                    let summary = self.summary(member, result);
                    let finding = self.finding(&member.name, "NotStable", &summary);
                    let finding = finding.headlined(format!("is not stable: {summary}"));
                    status.findings.push(Cow::Owned(finding.routine()));
                }
            }
            status.findings.extend(findings);
            status.omitted += omitted_findings(member, result);
        }
        status.omitted += unexplained.saturating_sub(MAX_BLOCKERS);
        status.progress = Some(progress);
        status.stable = stable == count && count >= needed;
        status.summary = format!("{stable} of {} stable", text::counted(count as i64, "member"));
        if status.missing {
            status.summary = "nothing matches the selector".into();
        } else if count < needed {
            let setting = self.plan.setting("minCount", "");
            status.summary += &format!(
                ", but {} needed; add the rest, or lower {setting}",
                text::count_is(needed as i64)
            );
        }
        status
    }

    /// Returns `None` for a pod that has failed, because whether that counts depends on the other members.
    pub fn summarize(
        &self,
        member: Option<&'a Member>,
        must_be_absent: bool,
        timed: &HashSet<String>,
    ) -> Option<MemberSummary> {
        let Some(member) = member else {
            return Some(MemberSummary::default());
        };
        if must_be_absent {
            return Some(MemberSummary::new(Stability::Unstable, Some(member), &[], timed));
        }
        if member.assessment.retry.is_some() {
            return None;
        }
        let result = self.result(member);
        let stability = if result.is_stable() || self.had_ended(member) {
            Stability::Stable
        } else {
            Stability::of_unstable(Some(member))
        };
        Some(MemberSummary::new(
            stability,
            Some(member),
            &self.findings_of(member, result),
            timed,
        ))
    }

    pub fn had_ended(&self, member: &Member) -> bool {
        match self.group {
            Some(group) => group.had_ended(member),
            None => self.is_target && self.plan.baseline != Baseline::None && member.assessment.ended,
        }
    }

    /// Returns when each owner last created a member. The map is empty unless a member may have been tried again.
    fn newest_by_owner(&self) -> HashMap<Uid, Option<Timestamp>> {
        let mut newest = HashMap::new();
        if self.view.members().any(|member| member.assessment.retry.is_some()) {
            for member in self.view.members().filter(|member| !member.terminating) {
                if let Some(owner) = member.owner {
                    let known = newest.entry(owner).or_insert(member.since);
                    *known = member.since.max(*known);
                }
            }
        }
        newest
    }
}

fn progress_of(member: &Member, result: MemberResult<'_>) -> Progress {
    let one = i64::from(result.is_stable());
    member.assessment.progress.unwrap_or(Progress {
        desired: 1,
        updated: one,
        ready: one,
    })
}
