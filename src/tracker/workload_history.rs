//! What an operator has done to the workloads that a custom resource owns.
//!
//! The record does not hold this. A run that resumes takes the workloads for unchanged, and so waits a little longer.

use super::{event::Event, pod_history::PodHistory};
use crate::{
    hash::Uid,
    rules::{Member, OwnedWorkload, Revision},
};

/// More templates of one workload than this are not remembered.
const MAX_EARLIER_TEMPLATES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkloadHistory {
    /// The owner's generation and revision. When they change, the workloads of that moment are the ones to compare with.
    spec: (Option<i64>, Revision),
    has_seen_edit: bool,
    /// They are sorted by label. Those that have gone since the spec changed are kept.
    workloads: Vec<TrackedWorkload>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct TrackedWorkload {
    label: Box<str>,
    uid: Uid,
    template: Uid,
    earlier_templates: Vec<Uid>,
    state: WorkloadState,
    pods: PodHistory,
    wants_no_pods: bool,
    is_replica_set: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum WorkloadState {
    Unchanged,
    /// It is new, or has a new pod template.
    Changed,
    /// It is new, and has a name that no other has had.
    Added,
    Gone,
}

/// Why an operator may still be about to act.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OperatorDue {
    NothingChanged,
    /// This workload has been deleted, as it must be if an immutable field changes.
    Missing(Box<str>),
}

impl WorkloadHistory {
    /// Returns `None` while the workloads cannot be read.
    pub fn new(member: &Member) -> Option<Self> {
        let workloads = member.assessment.owned_workloads.as_ref()?.iter();
        Some(Self {
            spec: spec_of(member),
            has_seen_edit: false,
            workloads: workloads
                .map(|workload| TrackedWorkload::new(workload, WorkloadState::Unchanged))
                .collect(),
        })
    }

    /// Returns an event if the operator has taken back a pod template whose pods were failing.
    pub fn update(&mut self, member: &Member) -> Option<Event> {
        let present = member.assessment.owned_workloads.as_ref()?;
        if self.spec != spec_of(member) {
            self.spec = spec_of(member);
            self.has_seen_edit = true;
            self.workloads.retain(|tracked| tracked.state != WorkloadState::Gone);
            self.workloads.iter_mut().for_each(TrackedWorkload::begin_again);
        }
        let is_present = |tracked: &TrackedWorkload| {
            let found = present.binary_search_by_key(&&tracked.label, |workload| &workload.label);
            found.is_ok()
        };
        // Owners remove old ReplicaSets at any time, and a workload that came and went was never one to wait for.
        self.workloads.retain(|tracked| {
            is_present(tracked) || !(tracked.is_replica_set || tracked.state == WorkloadState::Added)
        });
        for tracked in self.workloads.iter_mut().filter(|tracked| !is_present(tracked)) {
            tracked.state = WorkloadState::Gone;
        }
        let mut event = None;
        for workload in present {
            let place = self
                .workloads
                .binary_search_by_key(&&workload.label, |tracked| &tracked.label);
            let index = place.unwrap_or_else(|index| {
                let added = TrackedWorkload::new(workload, WorkloadState::Added);
                self.workloads.insert(index, added);
                index
            });
            let undone = self
                .workloads
                .get_mut(index)
                .and_then(|tracked| tracked.update(workload));
            event = event.or(undone);
        }
        event
    }

    pub fn has_seen_edit(&self) -> bool {
        self.has_seen_edit
    }

    pub fn operator_due(&self) -> Option<OperatorDue> {
        let in_state = |state| self.workloads.iter().filter(move |tracked| tracked.state == state);
        // A workload that is replaced under another name is not missing.
        if let Some(missing) = in_state(WorkloadState::Gone).nth(in_state(WorkloadState::Added).count()) {
            return Some(OperatorDue::Missing(missing.label.clone()));
        }
        let is_unchanged = in_state(WorkloadState::Unchanged).count() == self.workloads.len();
        (is_unchanged && !self.workloads.is_empty()).then_some(OperatorDue::NothingChanged)
    }

    /// Returns why the new pods of a workload failed, if it has been scaled to zero before any had worked.
    pub fn scaled_away_cause(&self) -> Option<&str> {
        let mut idle = self.workloads.iter().filter(|tracked| tracked.wants_no_pods);
        idle.find_map(|tracked| tracked.pods.cause())
    }
}

fn spec_of(member: &Member) -> (Option<i64>, Revision) {
    let generation = if member.generation_is_noisy {
        None
    } else {
        member.generation
    };
    (generation, member.revision.clone())
}

impl TrackedWorkload {
    fn new(workload: &OwnedWorkload, state: WorkloadState) -> Self {
        Self {
            label: workload.label.clone(),
            uid: workload.uid,
            template: workload.template,
            earlier_templates: Vec::new(),
            state,
            pods: PodHistory::NoPod,
            wants_no_pods: workload.wants_no_pods,
            is_replica_set: workload.is_replica_set,
        }
    }

    fn begin_again(&mut self) {
        self.state = WorkloadState::Unchanged;
        self.earlier_templates.clear();
        self.pods = PodHistory::NoPod;
    }

    fn update(&mut self, workload: &OwnedWorkload) -> Option<Event> {
        let mut event = None;
        if self.template != workload.template {
            // An operator may switch a template back and forth on purpose, so only a return from a failure counts.
            if let Some(cause) = self.pods.cause()
                && self.earlier_templates.contains(&workload.template)
            {
                event = Some(Event::WorkloadRolledBack {
                    workload: self.label.clone(),
                    cause: cause.into(),
                });
            }
            if self.earlier_templates.len() < MAX_EARLIER_TEMPLATES {
                self.earlier_templates.push(self.template);
            }
            self.pods = PodHistory::NoPod;
        }
        let is_new = self.template != workload.template || self.uid != workload.uid;
        if self.state == WorkloadState::Gone || (self.state == WorkloadState::Unchanged && is_new) {
            self.state = WorkloadState::Changed;
        }
        self.uid = workload.uid;
        self.template = workload.template;
        self.wants_no_pods = workload.wants_no_pods;
        match &workload.new_pods {
            // The pods of a workload that the change has not touched may be the very ones that it is to be rid of.
            Some(pods) if self.state != WorkloadState::Unchanged => self.pods.note(pods, workload.wants_no_pods),
            _ => self.pods = PodHistory::NoPod,
        }
        event
    }
}
