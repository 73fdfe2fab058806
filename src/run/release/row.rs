//! One member, as a survey finds it.

use std::{borrow::Cow, ops::Range, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{
    api::{IfUnverified, MemberChange, MemberOutcome},
    rules::{Finding, Member, Obstacle, state_in_brief},
    run::{
        membership::ReleasePlan,
        observation::{Coverage, View},
        plan::Plan,
    },
    tracker::{ChangeHistory, ChangeState},
};

/// A member that shows nothing gets this long to do so.
pub const SILENCE: SignedDuration = SignedDuration::from_secs(15);

pub struct Row<'a> {
    /// This is the place of its reference in the plan.
    pub reference: usize,
    pub group: &'a str,
    pub view: &'a View<'a>,
    pub name: Arc<str>,
    pub member: Option<&'a Arc<Member>>,
    pub change: MemberChange,
    pub state: RowState,
    pub outcome: MemberOutcome,
    /// These are its own among the findings of its reference.
    pub findings: Range<usize>,
    pub changed_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowState {
    /// Its rule finds it stable.
    Stable,
    /// It is stable, but its new pods have yet to prove that they stay up.
    Settling,
    Unstable,
    /// It does not match `expect`.
    Unexpected,
    /// It has no rule, and its kind has no status.
    Statusless,
    /// It is a Service whose workload is scaled to zero.
    Idle,
    /// It may yet remove the doubt.
    Doubted(Doubt),
    Unverified(Doubt),
    /// It is named, but does not exist.
    Missing,
    Lost,
    AwaitingRemoval,
    Gone,
    KeptByHelm,
    SucceededAndGone,
    FailedAndGone,
    /// It is a hook that was removed before it was seen to end.
    GoneBeforeItsEnd,
    /// It is a Secret.
    NeverRead,
    /// It may not be watched, and its kind reports nothing anyway.
    NotRead,
    /// It has not changed, in an open release.
    NotJudged,
    EndedBefore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It has no rule, and nothing in its status says how it is.
    Silent,
    /// It looks stable, but its status may be older than the change.
    MaybeStale,
    Forbidden,
}

impl RowState {
    pub fn outcome(self) -> MemberOutcome {
        match self {
            Self::Stable | Self::Statusless | Self::Idle | Self::Gone | Self::KeptByHelm | Self::SucceededAndGone => {
                MemberOutcome::Ok
            }
            Self::Settling
            | Self::Unstable
            | Self::Unexpected
            | Self::Doubted(_)
            | Self::Missing
            | Self::AwaitingRemoval => MemberOutcome::Waiting,
            Self::Lost => MemberOutcome::Blocked,
            Self::FailedAndGone => MemberOutcome::Failed,
            Self::Unverified(_) => MemberOutcome::Unverified,
            Self::NeverRead | Self::NotRead | Self::NotJudged | Self::EndedBefore | Self::GoneBeforeItsEnd => {
                MemberOutcome::Listed
            }
        }
    }

    /// Returns whether the member keeps the release from being stable. The timer of `stableFor` covers settling.
    pub fn holds_up(self) -> bool {
        self.outcome() < MemberOutcome::Unverified && self != Self::Settling
    }
}

impl<'a> Row<'a> {
    pub fn label(&self, release: &ReleasePlan) -> String {
        label(release, self.view, &self.name)
    }

    /// Returns the member if it must stay stable while the release settles.
    pub fn counted_member(&self) -> Option<&'a Member> {
        if self.outcome == MemberOutcome::Listed || self.change == MemberChange::Removed {
            return None;
        }
        self.member.map(Arc::as_ref)
    }

    /// Returns whether the member may still be making a Secret or a ConfigMap. `findings` are its own.
    pub fn may_provide(&self, findings: &[Cow<'_, Finding>]) -> bool {
        let is_provider = self.view.kind == "Job" || self.view.rule.built_in.is_generic();
        let is_at_work = matches!(self.state, RowState::Unstable | RowState::Doubted(_));
        is_provider && is_at_work && !findings.iter().any(|finding| finding.is_of_missing_object)
    }

    /// Returns its state in words. `worst` is the worst thing in its way.
    pub fn describe(&self, plan: &Plan, worst: Option<&Finding>) -> String {
        let summary = self.member.map_or("", |member| &member.assessment.summary);
        let accept = || format!("to accept it, use {}", plan.setting("ifUnverified", "Succeed"));
        if let Some(failure) = self.ignored_failure() {
            return format!("it is not judged, because it is from before: {}", self.cause(failure));
        }
        match self.state {
            RowState::Stable => self.describe_stable(),
            RowState::NotJudged => summary.into(),
            RowState::Settling => format!("{summary}; its new pods must stay up"),
            RowState::Unstable => {
                let owner = &self.own_label();
                match worst.map(|finding| self.obstacle(owner, finding)) {
                    Some(worst) if self.outcome <= MemberOutcome::Blocked => worst.in_brief_with_advice(),
                    worst => state_in_brief(summary, worst),
                }
            }
            RowState::Unexpected => self
                .member
                .and_then(|member| member.mismatch.clone())
                .unwrap_or_default(),
            RowState::Statusless => "it exists, and its kind has no status".into(),
            RowState::Idle => "it has no endpoints, because its workload is scaled to zero".into(),
            RowState::Doubted(doubt) if plan.if_unverified == IfUnverified::Wait => {
                format!("{}; {}", doubt.describe(summary), accept())
            }
            RowState::Doubted(doubt) => format!("{}; it gets {SILENCE:#} to show more", doubt.describe(summary)),
            RowState::Unverified(doubt) => doubt.describe(summary),
            RowState::Missing => match &self.view.coverage {
                Coverage::NotServed(cause) => cause.to_string(),
                _ => "it does not exist".into(),
            },
            RowState::Lost => "it was deleted, or ceased to match, during the release".into(),
            RowState::AwaitingRemoval => match self.member {
                Some(member) if member.terminating => member.describe_deletion(),
                _ => "the release no longer has it, but it has not been deleted".into(),
            },
            RowState::Gone => "it is gone".into(),
            RowState::GoneBeforeItsEnd => "it was removed before it was seen to end".into(),
            RowState::KeptByHelm => "Helm keeps it, as its resource policy says".into(),
            RowState::SucceededAndGone => "it succeeded, and has been removed".into(),
            RowState::FailedAndGone => worst.map(|worst| worst.blocker.message.clone()).unwrap_or_default(),
            RowState::NeverRead => "Secrets are never read".into(),
            RowState::NotRead => "you may not watch it, and its kind reports no readiness".into(),
            RowState::EndedBefore => format!("it had ended before: {summary}"),
        }
    }

    /// Returns what is wrong with a member that has no say.
    pub fn ignored_failure(&self) -> Option<&Finding> {
        let has_no_say = matches!(self.state, RowState::NotJudged | RowState::EndedBefore);
        let findings = &self.member.filter(|_| has_no_say)?.assessment.findings;
        findings.iter().find(|finding| finding.failure.is_some())
    }

    pub fn describe_stable(&self) -> String {
        let Some(member) = self.member else {
            return String::new();
        };
        let assessment = &member.assessment;
        match assessment.progress {
            _ if assessment.finished => "completed".into(),
            Some(progress) if assessment.summary == progress.to_string() => {
                format!("{}/{} ready", progress.ready, progress.desired)
            }
            _ => assessment.summary.replacen(" pods ready", " ready", 1),
        }
    }

    /// Words a finding of this member for its row.
    pub fn cause(&self, finding: &Finding) -> String {
        self.obstacle(&self.own_label(), finding).in_brief()
    }

    /// `owner` is the member's label.
    pub fn obstacle<'o>(&'o self, owner: &'o str, finding: &'o Finding) -> Obstacle<'o> {
        let group = self.group;
        Obstacle { owner, group, finding }
    }

    fn own_label(&self) -> String {
        format!("{}/{}", self.view.kind, self.name)
    }
}

impl Doubt {
    fn describe(self, summary: &str) -> String {
        match self {
            Self::Silent => "nothing in its status says whether it is ready; a RolloutRule can say what would".into(),
            Self::MaybeStale => format!("{summary}, but nothing shows that this is from after the change"),
            Self::Forbidden => "you may not list and watch it".into(),
        }
    }
}

/// The namespace is named only where it tells two members apart.
pub fn label(release: &ReleasePlan, view: &View<'_>, name: &str) -> String {
    if release.spans_namespaces && !view.namespace.is_empty() {
        format!("{}/{name} in {}", view.kind, view.namespace)
    } else {
        format!("{}/{name}", view.kind)
    }
}

pub fn change_of(history: &ChangeHistory) -> MemberChange {
    match history.state {
        ChangeState::Unchanged | ChangeState::Found => MemberChange::Unchanged,
        ChangeState::Scaled | ChangeState::Changed => MemberChange::Changed,
        ChangeState::Added => MemberChange::Added,
        ChangeState::Removed | ChangeState::Expired | ChangeState::Leaving | ChangeState::Lost => MemberChange::Removed,
    }
}
