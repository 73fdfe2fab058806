//! Whether a status answers the latest spec, for objects that have no `observedGeneration` to say so.

use std::cmp::Ordering;

use crate::rules::{Member, Rule};

/// When an object was first seen, relative to the change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstSeen {
    BeforeChange,
    AfterChange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The object's rule can tell a stale status by itself.
    NotNeeded,
    /// Freshness is inferred from the order in which these two fingerprints change.
    Inferred {
        spec: Box<str>,
        status: Box<str>,
        verification: Verification,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    Verified,
    /// The spec changed, and the status has not moved since.
    SpecChanged,
    /// The change was not seen, so the status may be older than it. `managedFields` can show that it is not.
    ChangeNotSeen,
}

impl Evidence {
    pub fn new(member: &Member, rule: &Rule, first_seen: FirstSeen) -> Self {
        // A label edit can make the spec look newer, and the status of a Pod or an APIService would never catch up.
        let looks_edited = member.status_age == Some(Ordering::Less) && rule.is_generic();
        let ever_changed = member.generation.map_or(looks_edited, |generation| generation > 1);
        let may_be_stale = first_seen == FirstSeen::AfterChange
            && ever_changed
            && member.assessment.is_stable()
            && member.status_age != Some(Ordering::Greater);
        Self::of(
            member,
            if may_be_stale {
                Verification::ChangeNotSeen
            } else {
                Verification::Verified
            },
        )
    }

    pub fn update(&mut self, member: &Member) {
        let Some(now) = &member.assessment.fingerprints else {
            *self = Self::NotNeeded;
            return;
        };
        let (verification, status_changed) = match self {
            Self::Inferred {
                spec,
                status,
                verification,
            } if **spec == now.spec => (*verification, **status != now.status),
            Self::Inferred { status, .. } => (Verification::SpecChanged, **status != now.status),
            Self::NotNeeded => (Verification::SpecChanged, true),
        };
        // If events were missed, the status may have changed before the spec did.
        let status_moved = status_changed && member.status_age != Some(Ordering::Less);
        let written_later = verification == Verification::ChangeNotSeen && member.status_age == Some(Ordering::Greater);
        // An unstable object cannot be mistaken for a success, and its return to stable will be news.
        let verified = status_moved || written_later || !member.assessment.is_stable();
        *self = Self::of(member, if verified { Verification::Verified } else { verification });
    }

    pub fn is_lacking(&self) -> bool {
        matches!(self, Self::Inferred { verification, .. } if *verification != Verification::Verified)
    }

    fn of(member: &Member, verification: Verification) -> Self {
        match &member.assessment.fingerprints {
            Some(now) => Self::Inferred {
                spec: now.spec.as_str().into(),
                status: now.status.as_str().into(),
                verification,
            },
            None => Self::NotNeeded,
        }
    }
}
