//! The part of a run's status that people read.

use super::{aggregate::MAX_BLOCKERS, messages::ReferenceStatus};
use crate::{
    api::{Blocker, Progress, Reason},
    rules::Finding,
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
}

impl Summary {
    pub fn describe(
        &mut self,
        target: &ReferenceStatus<'_>,
        references: &[ReferenceStatus<'_>],
        findings: &[&Finding],
    ) {
        self.blockers = findings
            .iter()
            .take(MAX_BLOCKERS)
            .map(|finding| finding.blocker.clone())
            .collect();
        let Some(view) = target.observation.view() else { return };
        self.target = text::sanitize(&target.status.label, MAX_LABEL);
        let targets = references.iter().filter(|reference| reference.planned.is_target());
        self.progress = targets
            .filter_map(|target| target.status.progress)
            .reduce(Progress::plus);
        if target.planned.reference.name.is_some()
            && let Some(member) = view.members().next()
        {
            self.revision = member.revision.to_string();
        }
    }
}
