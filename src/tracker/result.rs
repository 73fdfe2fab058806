//! How one object counts in its run.

use super::object::Tracker;
use crate::{api::IfUnverified, rules::Member};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberResult<'a> {
    Stable,
    /// It looks stable, nothing shows that its status is fresh, and `ifUnverified` accepts that.
    AcceptedUnverified,
    /// It looks stable, but nothing shows that its status is fresh.
    AwaitingEvidence,
    /// It does not match `expect`, so its state says nothing about this rollout. The text says how it differs.
    Unexpected(&'a str),
    /// It is stable only because the pods that were failing have been scaled away.
    ScaledAway,
    Unstable,
}

impl<'a> MemberResult<'a> {
    /// `followed` says that the member is a target of a run that has started.
    pub fn of(member: &'a Member, tracker: Option<&Tracker>, followed: bool, if_unverified: IfUnverified) -> Self {
        if followed && let Some(mismatch) = &member.mismatch {
            return Self::Unexpected(mismatch);
        }
        let cause = tracker.and_then(|tracker| tracker.scaled_away_cause(member));
        if followed && cause.is_some() && member.assessment.is_stable() {
            return Self::ScaledAway;
        }
        let unverified = matches!(tracker, Some(Tracker::Present(present)) if present.evidence.is_lacking());
        match if_unverified {
            _ if !member.assessment.is_stable() => Self::Unstable,
            _ if !unverified => Self::Stable,
            IfUnverified::Succeed => Self::AcceptedUnverified,
            IfUnverified::Wait => Self::AwaitingEvidence,
        }
    }

    pub fn is_stable(self) -> bool {
        matches!(self, Self::Stable | Self::AcceptedUnverified)
    }
}
