//! All that a decision reads of one member of a wide run.

use std::{borrow::Cow, collections::HashSet, hash::Hash};

use crate::{
    hash,
    rules::{Finding, Member},
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct MemberSummary {
    pub stability: Stability,
    /// This is a hash of what restarts the timer of `stableFor` without being a relapse.
    pub steady: u64,
    /// This is a hash of the member's failures, and of whatever else can decide a run that others hold up. It is `None`
    /// if there is nothing of the kind.
    pub decisive: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stability {
    /// It is no member, or is only listed.
    #[default]
    NotCounted,
    Stable,
    /// It keeps the run from being stable, but the timer of `stableFor` runs on.
    Reconciling,
    Unstable,
}

impl Stability {
    pub fn of_unstable(member: Option<&Member>) -> Self {
        if member.is_some_and(|member| member.assessment.reconciling) {
            Self::Reconciling
        } else {
            Self::Unstable
        }
    }

    pub fn is_in_the_way(self) -> bool {
        matches!(self, Self::Reconciling | Self::Unstable)
    }
}

impl MemberSummary {
    /// `findings` are the member's as the run counts them. `timed` has the keys of the failures that the run remembers.
    pub fn new(
        stability: Stability,
        member: Option<&Member>,
        findings: &[Cow<'_, Finding>],
        timed: &HashSet<String>,
    ) -> Self {
        let mut summary = Self {
            stability,
            ..Self::default()
        };
        for finding in findings {
            if finding.failure.is_some() || finding.is_of_missing_object {
                summary.rests_on((&finding.failure, finding.is_of_missing_object));
            }
        }
        let Some(member) = member else { return summary };
        let hidden = member.assessment.lasting_failures.iter();
        for key in hidden.chain(&member.assessment.retried_failures) {
            if timed.contains(key) {
                summary.rests_on(key);
            }
        }
        summary.steady = hash::in_memory(member.steady_state());
        summary
    }

    /// Adds a fact, any change of which needs a decision at once.
    pub fn rests_on(&mut self, fact: impl Hash) {
        self.decisive = Some(hash::in_memory((self.decisive, fact)));
    }
}
