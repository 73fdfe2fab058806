//! The tracker of one object.

use super::{
    baseline::BaselineState,
    event::Event,
    evidence::{Evidence, FirstSeen},
    pod_history::PodHistory,
    revisions::{Origin, RevisionHistory},
    workload_history::{OperatorDue, WorkloadHistory},
};
use crate::{
    hash::Uid,
    rules::{KindRules, Member, Starts},
};

/// Why a run follows a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It must roll out.
    Target,
    /// It must be stable, but need not change. The number is its place in `requires`.
    Required(u8),
}

/// What a tracker needs to know about its run and its reference.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub role: Role,
    pub rule: &'a KindRules,
    pub by_selector: bool,
    pub in_release: bool,
    pub has_expect: bool,
    pub started: bool,
    /// Whether a command may still be making the change.
    pub command_runs: bool,
    /// Whether the related kinds, such as pods, could be read too.
    pub complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tracker {
    Present(Box<Present>),
    /// The object was deleted, or left the selector. A named object keeps its UID and its expectation, because one
    /// that takes its name carries on its rollout.
    Gone {
        uid: Option<Uid>,
        completion: Completion,
        expectation: Expectation,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Present {
    pub uid: Uid,
    pub completion: Completion,
    pub evidence: Evidence,
    pub pods: PodHistory,
    /// Only a custom resource has this, once its workloads have been read.
    pub workloads: Option<Box<WorkloadHistory>>,
    /// An object that is only required has no rollout to follow.
    pub target: Option<TargetState>,
}

/// Whether an object that runs to completion, such as a Job, has done so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    Incomplete,
    /// Its removal, by a TTL for example, now changes nothing.
    Succeeded,
    /// Its end is neither this run's success nor its failure.
    EndedBeforeChange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetState {
    pub revisions: RevisionHistory,
    pub stage: TargetStage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetStage {
    Armed(BaselineState),
    Started(Expectation),
}

/// Whether the object has matched `expect` since the run started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    NotMatched,
    Matched,
}

impl Tracker {
    pub fn new(member: &Member, first_seen: FirstSeen, context: Context<'_>) -> Self {
        Self::Present(Box::new(Present::new(member, first_seen, context)))
    }

    /// A tracker for a name that the run has not seen before.
    pub fn unseen() -> Self {
        Self::Gone {
            uid: None,
            completion: Completion::Incomplete,
            expectation: Expectation::NotMatched,
        }
    }

    /// Takes in the object's latest state, or its absence.
    pub fn update(&mut self, member: Option<&Member>, context: Context<'_>) -> Vec<Event> {
        let Some(member) = member else {
            return self.remove(context).into_iter().collect();
        };
        let mut events = Vec::new();
        if !self.is_of(member) {
            events.push(self.replace(member, context));
        }
        if let Self::Present(present) = self {
            events.extend(present.update(member, context));
        }
        events
    }

    /// Tells the tracker that its run has started.
    pub fn start(&mut self, member: &Member, context: Context<'_>) {
        if let Self::Present(present) = self {
            present.note_progress(
                member,
                Context {
                    started: true,
                    ..context
                },
            );
        }
    }

    pub fn completion(&self) -> Completion {
        match self {
            Self::Present(present) => present.completion,
            Self::Gone { completion, .. } => *completion,
        }
    }

    pub fn pod_history(&self) -> Option<&PodHistory> {
        match self {
            Self::Present(present) => Some(&present.pods),
            Self::Gone { .. } => None,
        }
    }

    /// Why the object's operator may be about to change its workloads. What is only required need not change at all.
    pub fn operator_due(&self) -> Option<OperatorDue> {
        let Self::Present(present) = self else { return None };
        let history = present.workloads.as_ref()?;
        if present.target.is_none() && !history.has_seen_edit() {
            return None;
        }
        history.operator_due()
    }

    /// Why pods were failing that have been scaled away since, if the object or a workload of it wants none now.
    pub fn scaled_away_cause(&self, member: &Member) -> Option<&str> {
        let Self::Present(present) = self else { return None };
        if member.assessment.wants_no_pods() {
            return present.pods.cause();
        }
        present.workloads.as_ref()?.scaled_away_cause()
    }

    /// Says that the object's revision is from before the change, although it matches `expect`.
    pub fn await_another_revision(&mut self) {
        if let Self::Present(present) = self
            && let Some(target) = &mut present.target
        {
            target.revisions.origin = Origin::Baseline;
        }
    }

    /// Says that the object had ended before the change, although it may match `expect`.
    pub fn note_end_before_change(&mut self) {
        if let Self::Present(present) = self {
            present.completion = Completion::EndedBeforeChange;
        }
    }

    pub fn is_of(&self, member: &Member) -> bool {
        matches!(self, Self::Present(present) if present.uid == member.uid)
    }

    /// Whether the object has had another scale with the template that it has now.
    pub fn was_scaled(&self) -> bool {
        let Self::Present(present) = self else { return false };
        let Some(TargetState { revisions, .. }) = &present.target else {
            return false;
        };
        revisions
            .earlier
            .iter()
            .any(|earlier| earlier.template == revisions.current.template)
    }

    /// Whether the object's rollout is being followed.
    pub fn is_started(&self) -> bool {
        matches!(self, Self::Present(_)) && self.baseline().is_none()
    }

    pub fn baseline(&self) -> Option<&BaselineState> {
        let Self::Present(present) = self else { return None };
        match &present.target.as_ref()?.stage {
            TargetStage::Armed(baseline) => Some(baseline),
            TargetStage::Started(_) => None,
        }
    }

    fn replace(&mut self, member: &Member, context: Context<'_>) -> Event {
        let (earlier_uid, expectation) = match self {
            Self::Present(present) => (Some(present.uid), present.expectation()),
            Self::Gone { uid, expectation, .. } => (*uid, *expectation),
        };
        let mut present = Present::new(member, FirstSeen::AfterChange, context);
        if let Some(target) = &mut present.target
            && context.started
            && !context.by_selector
        {
            target.stage = TargetStage::Started(expectation);
        }
        *self = Self::Present(Box::new(present));
        match earlier_uid {
            Some(uid) if uid != member.uid => Event::Recreated,
            _ if context.by_selector => Event::JoinedSelector,
            _ => Event::Created,
        }
    }

    fn remove(&mut self, context: Context<'_>) -> Option<Event> {
        let Self::Present(present) = self else { return None };
        let completion = present.completion;
        if context.by_selector {
            *self = Self::Gone {
                uid: None,
                completion,
                expectation: Expectation::NotMatched,
            };
            return (completion != Completion::EndedBeforeChange).then_some(Event::LeftSelector);
        }
        *self = Self::Gone {
            uid: Some(present.uid),
            completion,
            expectation: present.expectation(),
        };
        None
    }
}

impl Present {
    fn new(member: &Member, first_seen: FirstSeen, context: Context<'_>) -> Self {
        // A selector may match the Jobs of earlier changes beside the expected one.
        let is_of_another_change = context.by_selector && !context.started && member.mismatch.is_some();
        let is_from_before = first_seen == FirstSeen::BeforeChange || is_of_another_change;
        let completion = match context.role {
            Role::Required(_) if member.assessment.finished => Completion::Succeeded,
            Role::Target if member.assessment.ended && is_from_before => Completion::EndedBeforeChange,
            _ => Completion::Incomplete,
        };
        let stage = if context.started {
            TargetStage::Started(Expectation::NotMatched)
        } else {
            TargetStage::Armed(BaselineState::new(member))
        };
        let target = match context.role {
            Role::Target => Some(TargetState {
                revisions: RevisionHistory::new(member, context.rule.built_in, first_seen),
                stage,
            }),
            Role::Required(_) => None,
        };
        Self {
            uid: member.uid,
            completion,
            evidence: Evidence::new(member, context.rule.built_in, first_seen),
            pods: PodHistory::NoPod,
            workloads: WorkloadHistory::new(member).map(Box::new),
            target,
        }
    }

    fn expectation(&self) -> Expectation {
        match self.target.as_ref().map(|target| &target.stage) {
            Some(TargetStage::Started(expectation)) => *expectation,
            _ => Expectation::NotMatched,
        }
    }

    fn update(&mut self, member: &Member, context: Context<'_>) -> Vec<Event> {
        self.evidence.update(member);
        let undone = match &mut self.workloads {
            Some(history) => history.update(member),
            None => {
                self.workloads = WorkloadHistory::new(member).map(Box::new);
                None
            }
        };
        let mut events = match &mut self.target {
            // An edit of what has ended runs nothing.
            _ if self.completion == Completion::EndedBeforeChange => Vec::new(),
            // Deletion raises the generation and changes the spec, but rolls nothing out.
            Some(target) if !member.terminating => {
                let mut failure = None;
                if target.revisions.current.template != member.revision.template {
                    failure = self.pods.cause().map(Box::from);
                    self.pods = PodHistory::NoPod;
                }
                let mut events = target.update(member, context);
                if let Some(Event::RolledBack(change) | Event::MovedOn(change)) = events.first_mut() {
                    change.failure = failure;
                }
                events
            }
            _ => Vec::new(),
        };
        if context.started {
            events.extend(undone);
        }
        self.note_progress(member, context);
        events
    }

    /// Notes a success, a match of `expect` and how the pods do. A target's count only once the run has started.
    fn note_progress(&mut self, member: &Member, context: Context<'_>) {
        if context.role == Role::Target && !context.started {
            return;
        }
        self.pods.update(member);
        if self.completion != Completion::EndedBeforeChange {
            self.completion = if member.assessment.finished {
                Completion::Succeeded
            } else {
                Completion::Incomplete
            };
        }
        let matches = context.has_expect && member.mismatch.is_none();
        let expectation = if matches {
            Expectation::Matched
        } else if context.command_runs {
            // A later step of the command may restore the match.
            Expectation::NotMatched
        } else {
            self.expectation()
        };
        if let Some(target) = &mut self.target {
            target.stage = TargetStage::Started(expectation);
        }
    }
}

impl TargetState {
    fn update(&mut self, member: &Member, context: Context<'_>) -> Vec<Event> {
        // Release 0.1.0 recorded a ClusterVersion with neither its signals nor its architecture.
        if matches!(&self.stage, TargetStage::Armed(baseline) if baseline.predates_signals(member)) {
            self.revisions.current.scale.clone_from(&member.revision.scale);
        }
        let revision = self.revisions.update(member, context.rule, context.started);
        let other = match &mut self.stage {
            TargetStage::Armed(baseline) => {
                // An object that is judged without its pods may look busy for that reason alone. In a release, a
                // Service turns busy whenever its Deployment does.
                let is_busy_when_unstable = context.rule.built_in.starts == Starts::OnAnyChange;
                let sees_work = context.complete && !(context.in_release && is_busy_when_unstable);
                baseline.find_start(member, sees_work, !context.in_release)
            }
            // An expression may read pods, so a mismatch without them proves nothing.
            TargetStage::Started(Expectation::Matched) if context.complete => {
                member.mismatch.clone().map(Event::StoppedMatching)
            }
            TargetStage::Started(_) => None,
        };
        // A lower partition or a resume rolls out the revision that the object already has.
        if matches!(other, Some(Event::PartitionLowered(_) | Event::Resumed)) {
            self.revisions.origin = Origin::Rollout;
        }
        revision.into_iter().chain(other).collect()
    }
}
