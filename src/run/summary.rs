//! The part of a run's status that people read.

use super::{
    aggregate::MAX_BLOCKERS,
    situation::{ReferenceStatus, Situation},
};
use crate::{
    api::{Blocker, DisplayMemory, Progress, Reason},
    text,
};

pub const MAX_LABEL: usize = 100;

#[derive(Clone, PartialEq)]
pub struct Summary {
    pub reason: Reason,
    pub message: String,
    pub target: String,
    pub progress: Option<Progress>,
    pub blockers: Vec<Blocker>,
    pub revision: String,
    pub display: DisplayMemory,
}

impl Summary {
    pub fn list_blockers(&mut self, situation: &Situation<'_>) {
        let worst = situation.findings.iter().take(MAX_BLOCKERS);
        self.blockers = worst.map(|finding| finding.blocker.clone()).collect();
    }

    pub fn describe(&mut self, target: &ReferenceStatus<'_>, situation: &Situation<'_>) {
        self.list_blockers(situation);
        let Some(view) = target.observation.view() else { return };
        self.target = text::sanitize(&target.status.label, MAX_LABEL);
        let targets = situation
            .references
            .iter()
            .filter(|reference| reference.planned.is_target());
        let new_ready: i64 = targets.clone().map(|target| target.status.new_ready).sum();
        self.progress = targets
            .filter_map(|target| target.status.progress)
            .reduce(Progress::plus);
        let is_fewer = self
            .progress
            .is_some_and(|progress| new_ready < progress.most_new_ready());
        self.display.new_ready = is_fewer.then_some(new_ready);
        if target.planned.reference.name.is_some()
            && let Some(member) = view.members().next()
        {
            self.revision = member.revision.to_string();
        }
    }
}
