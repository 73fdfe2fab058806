//! What one step of a run tells those who follow it.

use super::decision::Needs;

/// Something that happened to a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transition {
    /// The run has begun, and has yet to hear from the cluster.
    Began,
    /// The baseline is recorded: StableBeforeStarting turned True.
    Armed,
    /// The rollout has begun.
    Started,
    /// The run waits for another reason than before.
    ReasonChanged,
    /// The message, the counts or the blockers changed.
    Progressed,
    /// The run has its verdict.
    Done,
}

#[derive(Default)]
pub struct Reconciled {
    pub transitions: Vec<Transition>,
    /// Whether the status must be stored again even if there was no transition.
    pub needs_storing: bool,
    pub needs: Needs,
}
