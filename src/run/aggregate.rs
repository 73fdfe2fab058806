//! Sums up the members of one reference. Nothing is judged here: this only adds up results.

use std::borrow::Cow;

use super::{
    group::Group,
    observation::{Observation, View},
    plan::{Plan, PlannedReference},
};
use crate::{
    api::{Progress, Reason, Reference},
    rules::{FailurePolicy, Finding, Member},
    text,
    tracker::MemberResult,
};

pub const MAX_BLOCKERS: usize = 10;

#[derive(Default)]
pub struct AggregateStatus<'a> {
    pub label: String,
    pub stable: bool,
    /// Whether the reference has no members but needs some.
    pub missing: bool,
    /// Whether a member counts as stable only because `ifUnverified` says so.
    pub unverified: bool,
    pub summary: String,
    pub progress: Option<Progress>,
    pub findings: Vec<Cow<'a, Finding>>,
    /// How many more findings there are. They were not built, because no status has room for them.
    pub omitted: usize,
}

impl<'a> AggregateStatus<'a> {
    pub fn of(
        plan: &Plan,
        planned: &PlannedReference,
        observation: &'a Observation<'a>,
        group: Option<&Group>,
        started: bool,
    ) -> Self {
        let reference = &planned.reference;
        let Some(view) = observation.view() else {
            return Self {
                label: reference.label(),
                summary: "it cannot be read".into(),
                ..Self::default()
            };
        };
        let aggregator = Aggregator {
            plan,
            view,
            group,
            followed: started && planned.is_target(),
        };
        let mut status = match &reference.name {
            _ if reference.absent => aggregator.absent(),
            Some(name) => aggregator.named(name),
            None => aggregator.selected(reference.min_count),
        };
        status.label = Reference {
            kind: Some(view.kind.clone()),
            ..reference.clone()
        }
        .label();
        status.stable &= view.findings.is_empty();
        status.findings.extend(view.findings.iter().map(Cow::Borrowed));
        status
    }

    /// Adds findings of one severity, as many as a status can show.
    fn add_some<T>(&mut self, subjects: impl Iterator<Item = T>, finding: impl Fn(T) -> Finding) {
        for (index, subject) in subjects.enumerate() {
            if index < MAX_BLOCKERS {
                self.findings.push(Cow::Owned(finding(subject)));
            } else {
                self.omitted += 1;
            }
        }
    }
}

struct Aggregator<'a, 'b> {
    plan: &'b Plan,
    view: &'a View<'a>,
    group: Option<&'b Group>,
    /// Whether this is a target of a run that has started.
    followed: bool,
}

impl<'a> Aggregator<'a, '_> {
    fn absent(&self) -> AggregateStatus<'a> {
        let names: Vec<&str> = self.view.members().map(|member| &*member.name).collect();
        let summary = if names.is_empty() {
            "absent".into()
        } else {
            format!("not gone yet: {}", text::some_of(&names))
        };
        let mut status = AggregateStatus {
            stable: names.is_empty(),
            summary,
            ..AggregateStatus::default()
        };
        status.add_some(self.view.members(), |member| {
            if member.terminating {
                self.finding(
                    &member.name,
                    "Terminating",
                    "it is being deleted; finalizers may hold it",
                )
            } else {
                self.finding(&member.name, "StillExists", "")
            }
        });
        status
    }

    fn named(&self, name: &str) -> AggregateStatus<'a> {
        let Some(member) = self.view.members().next() else {
            return self.not_found(name);
        };
        let result = self.result(member);
        let mut findings: Vec<_> = findings_of(member, result).collect();
        if self.followed && member.terminating && !member.assessment.finished {
            findings.push(Cow::Owned(self.deletion(name, "Terminating")));
        }
        AggregateStatus {
            stable: result.is_stable(),
            unverified: result == MemberResult::AcceptedUnverified,
            summary: self.summary(member, result),
            progress: member.assessment.progress,
            findings,
            ..AggregateStatus::default()
        }
    }

    fn not_found(&self, name: &str) -> AggregateStatus<'a> {
        if self.gone().any(|(_, succeeded)| succeeded) {
            let summary = "it succeeded, and has been removed".into();
            return AggregateStatus {
                stable: true,
                summary,
                ..AggregateStatus::default()
            };
        }
        let (summary, finding) = match self.view.namespace.as_str() {
            _ if self.followed => ("it was deleted".into(), self.deletion(name, "Deleted")),
            "" => ("it does not exist".into(), self.finding(name, "NotFound", "")),
            namespace => (
                format!("it does not exist in namespace {namespace}"),
                self.finding(name, "NotFound", ""),
            ),
        };
        AggregateStatus {
            missing: true,
            summary,
            findings: vec![Cow::Owned(finding)],
            ..AggregateStatus::default()
        }
    }

    fn selected(&self, min_count: Option<i32>) -> AggregateStatus<'a> {
        let needed = match min_count {
            Some(min_count) => usize::try_from(min_count).unwrap_or_default(),
            None => self.group.map_or(0, |group| group.baseline_count).max(1),
        };
        let succeeded_and_gone = self.gone().filter(|(_, succeeded)| *succeeded).count();
        let count = self.view.members.len() + succeeded_and_gone;
        let mut status = AggregateStatus {
            missing: count == 0 && needed > 0,
            ..AggregateStatus::default()
        };
        if count < needed {
            let left = self.gone().filter(|(_, succeeded)| !succeeded);
            status.add_some(left, |(name, _)| self.finding(name, "Left", "it no longer matches"));
        }

        let mut progress = Progress {
            desired: needed.saturating_sub(count) as i64,
            updated: 0,
            ready: 0,
        };
        let mut stable = succeeded_and_gone;
        let mut unexplained = 0;
        for member in self.view.members() {
            let result = self.result(member);
            stable += usize::from(result.is_stable());
            status.unverified |= result == MemberResult::AcceptedUnverified;
            let one = i64::from(result.is_stable());
            progress = sum(
                progress,
                member.assessment.progress.unwrap_or(Progress {
                    desired: 1,
                    updated: one,
                    ready: one,
                }),
            );

            let names_member = |finding: Cow<'_, Finding>| {
                finding.blocker.kind == self.view.kind && finding.blocker.name == *member.name
            };
            if !result.is_stable() && !findings_of(member, result).any(names_member) {
                unexplained += 1;
                if unexplained <= MAX_BLOCKERS {
                    let finding = self.finding(&member.name, "NotStable", &self.summary(member, result));
                    status.findings.push(Cow::Owned(finding.routine()));
                }
            }
            status.findings.extend(findings_of(member, result));
        }
        status.omitted += unexplained.saturating_sub(MAX_BLOCKERS);
        status.progress = Some(progress);
        status.stable = stable == count && count >= needed;
        status.summary = format!("{stable} of {} stable", text::counted(count as i64, "member"));
        if status.missing {
            status.summary = "nothing matches the selector".into();
        } else if count < needed {
            let setting = self.plan.setting("minCount", "");
            status.summary += &format!(", but {needed} are needed; add the rest, or lower {setting}");
        }
        status
    }

    fn result(&self, member: &'a Member) -> MemberResult<'a> {
        let tracker = self.group.and_then(|group| group.trackers.get(&member.name));
        MemberResult::of(member, tracker, self.followed, self.plan.if_unverified)
    }

    fn summary(&self, member: &Member, result: MemberResult<'_>) -> String {
        match result {
            MemberResult::Unexpected(mismatch) => mismatch.into(),
            MemberResult::AwaitingEvidence => format!(
                "{}, but it has no observedGeneration, and nothing shows that this is from after the change; to accept \
                 it, use {}",
                member.assessment.summary,
                self.plan.setting("ifUnverified", "Succeed")
            ),
            _ => member.assessment.summary.clone(),
        }
    }

    fn gone(&self) -> impl Iterator<Item = (&str, bool)> {
        self.group.into_iter().flat_map(Group::gone)
    }

    fn finding(&self, name: &str, reason: &str, message: &str) -> Finding {
        Finding::new(&self.view.kind, &self.view.namespace, name, reason, message)
    }

    fn deletion(&self, name: &str, reason: &str) -> Finding {
        self.finding(name, reason, "")
            .failure(Reason::TargetDeleted, FailurePolicy::AfterGracePeriod, "deleted")
    }
}

fn findings_of<'a>(member: &'a Member, result: MemberResult<'_>) -> impl Iterator<Item = Cow<'a, Finding>> + use<'a> {
    let findings = if matches!(result, MemberResult::Unexpected(_)) {
        &[]
    } else {
        &member.assessment.findings[..]
    };
    findings.iter().map(|finding| {
        let mut finding = Cow::Borrowed(finding);
        // The user's own test may pass in spite of a failure, which then ends nothing.
        if member.assessment.is_stable()
            && let Some(failure) = &mut finding.to_mut().failure
            && failure.policy != FailurePolicy::Ignore
        {
            failure.policy = FailurePolicy::KeepTimer;
        }
        finding
    })
}

pub fn sum(a: Progress, b: Progress) -> Progress {
    Progress {
        desired: a.desired + b.desired,
        updated: a.updated + b.updated,
        ready: a.ready + b.ready,
    }
}
