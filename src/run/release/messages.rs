//! The messages of a release. Each names the worst member, and leaves the others to the table.

use std::cmp::Reverse;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    row::{Row, RowState},
    survey::Survey,
};
use crate::{
    api::{Baseline, IfUnchanged, MemberChange, MemberOutcome, Reason},
    rules::{Explanation, Finding},
    run::{
        command::UserChange,
        decision::Decision,
        membership::ReleasePlan,
        messages::{self, Explained},
        observation::Coverage,
        phase::Phase,
        plan::Plan,
        situation::Situation,
    },
    text,
};

pub struct ReleaseMessages<'a> {
    pub plan: &'a Plan,
    pub release: &'a ReleasePlan,
    pub survey: &'a Survey<'a>,
    pub situation: &'a Situation<'a>,
    pub phase: &'a Phase,
    /// Whether the members are being judged, which they also are once it is clear that none will change.
    pub is_judging: bool,
    /// The timeout to name if time is up.
    pub timeout: SignedDuration,
    pub change: UserChange,
    pub grace_ends_at: Option<Timestamp>,
}

impl<'a> ReleaseMessages<'a> {
    pub fn explain(&self, decision: &Decision<'_>) -> Option<Explained> {
        let (reason, explanation) = match decision {
            Decision::Undecided => return None,
            Decision::Unavailable(cause) => return Some(messages::unavailable(cause)),
            Decision::Overdue(cause) => return Some(messages::overdue(cause)),
            Decision::Waiting => self.waiting(),
            Decision::Settling(cause) => (
                Reason::Settling,
                Explanation::new(format!("{}; {cause}", self.all_stable())),
            ),
            Decision::Succeeded | Decision::Unchanged => {
                let (reason, message) = self.succeeded();
                (reason, Explanation::new(message).and(self.ignored_failures()))
            }
            Decision::Failed(finding, grace_period) => self.failed(finding, grace_period.unwrap_or_default()),
            Decision::Diverted(reason, cause) => {
                let explanation = Explanation::new(cause).and(messages::consequence(*reason));
                (*reason, explanation.followed_by(self.blocked().unwrap_or_default()))
            }
            // A member that is in trouble is most often why the command has failed.
            Decision::CommandFailed(cause) => match self.blocked() {
                Some(blocked) => (Reason::CommandFailed, blocked.and(cause)),
                None => (Reason::CommandFailed, Explanation::new(cause)),
            },
            Decision::OutOfTime(unavailable) => {
                let (reason, what, cause) = self.out_of_time();
                let cause = unavailable.map_or(cause, |cause| Explanation::new(cause.to_string()));
                (reason, cause.and(what))
            }
        };
        Some(Explained::new(reason, self.situation.add_notes(explanation)))
    }

    /// Returns the member that a verdict blames, with the cause. `diverted` labels the one that was rolled back.
    pub fn culprit(&self, decision: &Decision<'_>, diverted: &str) -> Option<(&'a Row<'a>, String)> {
        match decision {
            Decision::Failed(finding, _) => {
                let row = self.survey.row_of(finding)?;
                let cause = match row.state {
                    RowState::Lost | RowState::FailedAndGone => row.describe(self.plan, Some(finding)),
                    _ => row.cause(finding),
                };
                Some((row, cause))
            }
            Decision::Diverted(_, cause) => {
                let row = self
                    .survey
                    .rows
                    .iter()
                    .find(|row| row.label(self.release) == diverted)?;
                Some((row, format!("it{}", cause.strip_prefix(diverted)?)))
            }
            _ => None,
        }
    }

    fn waiting(&self) -> (Reason, Explanation) {
        let sought = &self.release.sought;
        if self.phase.arming().is_none() {
            return (Reason::WaitingForStable, Explanation::new(format!("Reading {sought}")));
        }
        if !self.survey.has_members {
            let awaits_creation = self.plan.baseline == Baseline::Immediate && !self.is_judging;
            let reason = if awaits_creation {
                Reason::Armed
            } else {
                Reason::TargetNotFound
            };
            return (
                reason,
                Explanation::new(format!("Waiting for {sought}: there are none yet")),
            );
        }
        if !self.is_judging {
            return (
                Reason::Armed,
                Explanation::new(format!("Waiting for {}", self.awaited_start())),
            );
        }
        let reason = match self.worst() {
            Some(row) if row.state == RowState::Missing && !self.change.is_unfinished() => Reason::TargetNotFound,
            _ => Reason::Progressing,
        };
        let grace = self.grace_ends_at.map(messages::grace_sentence).unwrap_or_default();
        (reason, self.obstacle().and(grace))
    }

    fn succeeded(&self) -> (Reason, String) {
        let rows = || self.survey.rows.iter();
        let unverified = rows().filter(|row| row.outcome == MemberOutcome::Unverified);
        if let Some(first) = unverified.clone().next() {
            let others = match unverified.count() - 1 {
                0 => String::new(),
                count => format!(" (and {count} more)"),
            };
            let cause = first.describe(self.plan, None);
            let label = first.label(self.release);
            let message = format!(
                "{label} is unverified{others}: {cause}. Nothing else is in the way{}",
                self.changes()
            );
            return (Reason::Unverified, message);
        }
        let is_partitioned = |row: &&Row<'_>| {
            row.change != MemberChange::Unchanged && row.member.is_some_and(|member| member.assessment.partitioned)
        };
        if self.counted() == 0 && !self.release.is_open {
            (
                Reason::Unverified,
                "No member was read, so nothing shows how the release went".into(),
            )
        } else if self.phase.start().is_none() {
            let message = if self.release.is_open {
                "No workload has rolled out".into()
            } else {
                format!("No change was seen. {}", self.all_stable())
            };
            (Reason::Unchanged, message)
        } else if let Some(row) = rows().find(is_partitioned) {
            let label = row.label(self.release);
            let message = format!(
                "{}, and {label} rolled out as far as its partition allows",
                self.all_stable()
            );
            (Reason::Partitioned, message + &self.changes())
        } else {
            (Reason::RolledOut, self.all_stable() + &self.changes())
        }
    }

    fn failed(&self, finding: &Finding, grace_period: SignedDuration) -> (Reason, Explanation) {
        let failure = finding.failure.as_ref();
        let reason = failure.map_or(Reason::TargetFailed, |failure| failure.reason);
        let Some(row) = self.survey.row_of(finding) else {
            return (reason, Explanation::new(finding.blocker.to_string()));
        };
        let label = row.label(self.release);
        if reason == Reason::TargetDeleted {
            let message = format!(
                "{label} was deleted or ceased to match during the release, and did not come back in {grace_period:#}"
            );
            return (reason, Explanation::new(message));
        }
        let failure = row.obstacle(&label, finding);
        let is_old = row.change == MemberChange::Unchanged && self.plan.baseline != Baseline::None;
        let explanation = match (is_old, self.phase.start()) {
            (false, _) => failure.explain(failure.cause()),
            (true, None) => failure.explain(failure.unchanged_cause()),
            (true, Some(_)) => failure
                .explain(failure.cause())
                .and(format!("{label} has not changed in this release")),
        };
        (reason, explanation.and(messages::lasted(grace_period)))
    }

    /// Returns the reason, what did not happen, and why.
    fn out_of_time(&self) -> (Reason, String, Explanation) {
        let within = if self.timeout.is_zero() {
            String::new()
        } else {
            format!(" in {:#}", self.timeout)
        };
        let sought = &self.release.sought;
        let unfinished = messages::unfinished_change(self.plan);
        if self.phase.arming().is_none() {
            let cause = Explanation::new(format!("{sought} could not be read"));
            return (Reason::NeverStable, format!("No baseline{within}"), cause);
        }
        if self.is_judging {
            let stable_but = |exception| Explanation::new(format!("{}, but {exception}", self.all_stable()));
            let cause = match self.worst() {
                Some(row) => self.obstacle().advising(self.advise_leaving_out(row)),
                None if self.change.is_unfinished() => stable_but(unfinished),
                None if self.survey.has_members => stable_but("not for long enough"),
                None => Explanation::new("The release has no members any more"),
            };
            return (Reason::TimedOut, format!("Not done{within}"), cause);
        }
        let mut cause = if self.survey.has_members {
            Explanation::new(format!("Waited in vain for {}", self.awaited_start()))
        } else {
            Explanation::new(format!("Looked for {sought}, and found none"))
                .advising("check the namespace and the context")
        };
        if self.change.is_unfinished() {
            cause = cause.and(unfinished);
        } else if self.survey.has_members && self.plan.if_unchanged == IfUnchanged::Fail && !self.plan.has_expect {
            let setting = self.plan.setting("ifUnchanged", "Succeed");
            cause = cause.advising(format!("if no change is fine, use {setting}"));
        }
        (Reason::NeverStarted, format!("No release began{within}"), cause)
    }

    fn awaited_start(&self) -> String {
        let rows = &self.survey.rows;
        match (rows.iter().find(|row| row.state == RowState::Unexpected), &rows[..]) {
            (Some(row), _) => format!(
                "the expected release: {}: {}",
                row.label(self.release),
                row.describe(self.plan, None)
            ),
            (None, [only]) => format!("a change to {}", only.label(self.release)),
            (None, _) => format!("a change among {}", text::counted(rows.len() as i64, "member")),
        }
    }

    /// Describes the worst member, and counts those that are in the way.
    fn obstacle(&self) -> Explanation {
        let of_all = text::counted(self.counted(), "member");
        let Some(worst) = self.worst() else {
            return Explanation::new(format!("Waiting for {of_all}"));
        };
        let count = self.survey.rows.iter().filter(|row| row.state.holds_up()).count();
        match self.counted() {
            1 => self.describe(worst),
            _ => self.describe(worst).and(format!("Waiting for {count} of {of_all}")),
        }
    }

    /// Describes the worst member if it is in trouble, as that is often why a command fails or a release is undone.
    fn blocked(&self) -> Option<Explanation> {
        let blocked = self.worst().filter(|row| row.outcome <= MemberOutcome::Blocked);
        blocked.map(|row| self.describe(row))
    }

    fn ignored_failures(&self) -> String {
        let failing = self.survey.rows.iter().filter(|row| row.ignored_failure().is_some());
        let labels: Vec<String> = failing.map(|row| row.label(self.release)).collect();
        if labels.is_empty() {
            return String::new();
        }
        format!("Failing from before, and not judged: {}", text::some_of(&labels))
    }

    /// A cluster may have nothing that would ever give an Ingress its address, for example.
    fn advise_leaving_out(&self, row: &Row<'_>) -> &'static str {
        let has_pods = row.member.is_some_and(|member| member.assessment.progress.is_some());
        if row.state == RowState::Unstable && !has_pods && self.survey.findings(row).is_empty() {
            "to leave it out, annotate it with rolloutwatch.io/ignore=true"
        } else {
            ""
        }
    }

    fn all_stable(&self) -> String {
        match self.counted() {
            1 => "1 member is stable".into(),
            count => format!("{count} members are stable"),
        }
    }

    /// Returns text like ": 1 added, 2 changed", or nothing if no member has changed.
    fn changes(&self) -> String {
        let counts: Vec<String> = [MemberChange::Added, MemberChange::Changed, MemberChange::Removed]
            .into_iter()
            .map(|change| {
                (
                    change,
                    self.survey.rows.iter().filter(|row| row.change == change).count(),
                )
            })
            .filter(|(_, count)| *count > 0)
            .map(|(change, count)| format!("{count} {}", change.to_string().to_lowercase()))
            .collect();
        if counts.is_empty() {
            String::new()
        } else {
            format!(": {}", counts.join(", "))
        }
    }

    fn counted(&self) -> i64 {
        let rows = self.survey.rows.iter();
        rows.filter(|row| row.outcome != MemberOutcome::Listed).count() as i64
    }

    /// A Service or a budget waits whenever its workload does, so a member that has a finding or pods goes first.
    fn worst(&self) -> Option<&'a Row<'a>> {
        let in_the_way = self.survey.rows.iter().filter(|row| row.state.holds_up());
        in_the_way.min_by_key(|row| {
            let severity = self.survey.worst_finding(row).map(|finding| finding.severity);
            let has_pods = row.member.is_some_and(|member| member.assessment.new_pods.is_some());
            (row.outcome, Reverse(severity), !has_pods)
        })
    }

    fn describe(&self, row: &Row<'_>) -> Explanation {
        let owner = &row.label(self.release);
        let worst = self.survey.worst_finding(row);
        match (row.state, row.member) {
            (RowState::Unstable, Some(member)) => {
                let worst = worst.map(|finding| row.obstacle(owner, finding));
                Explanation::of_state(owner, &member.assessment.summary, worst)
            }
            (RowState::Missing, _) if row.view.coverage == Coverage::Read && !self.change.is_unfinished() => {
                Explanation::new(format!("{owner} does not exist")).advising(messages::CHECK_THE_NAME)
            }
            _ => Explanation::new(format!("{owner}: {}", row.describe(self.plan, worst))),
        }
    }
}
