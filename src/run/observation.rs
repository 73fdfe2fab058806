//! What a run is told about the cluster, and how far it may believe that.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{members::Members, plan::PlannedReference, unavailable::Unavailable};
use crate::rules::{Finding, KindRules, Member};

/// The members of one reference, as they were last judged.
pub struct View<'a> {
    pub kind: String,
    pub namespace: String,
    pub rule: KindRules,
    /// Whether the workloads that the members own were read, and have a say in whether they are stable.
    pub rests_on_owned: bool,
    pub has_status_subresource: bool,
    pub coverage: Coverage,
    pub members: &'a Members,
    pub changed: ChangedMembers,
    /// What is in the way but belongs to no member.
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    /// If the named object does not exist, this is the name that may have been meant.
    pub similar_name: Option<String>,
    pub warnings: Warnings,
}

/// Why a view may lack objects. Only a release goes on without the ones that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    Read,
    Secret,
    Forbidden,
    /// The release may install the kind itself. This holds the `KindNotFound`.
    NotServed(Box<Unavailable>),
}

/// What the members were judged without, and why.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Omission {
    #[error("no access to {}, so judged without them", .0.join(", "))]
    Forbidden(Vec<String>),
    #[error("the controller has no access to {}, so judged without them; see its rbac.extraRules", .0.join(", "))]
    NotGranted(Vec<String>),
    #[error("RolloutRule {0} is not Ready, so judged without it")]
    RuleRefused(String),
    #[error("the controller is set to read no owned objects, so judged by its own status")]
    TurnedOff,
    #[error("its rule's owns names {0}, which the cluster does not serve")]
    NotServed(String),
}

/// Whether the members were judged with the warning Events that they ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warnings {
    /// They ask for none, or may not read them.
    NotNeeded,
    /// The Events are on their way.
    Awaited,
    Read,
    /// The Events cannot be read for now.
    Unavailable,
}

/// Which members were judged again, or have gone, since the last view.
pub enum ChangedMembers {
    All,
    Only(Vec<Arc<str>>),
}

pub enum Observation<'a> {
    Complete(View<'a>),
    /// The objects can be read but something else cannot, such as their pods. If the kind is not served, the view is
    /// empty.
    Partial(View<'a>, Unavailable),
    Unavailable(Unavailable),
}

/// One observation for each of a plan's references, in the plan's order.
pub struct Observations<'a>(pub Vec<(&'a PlannedReference, Observation<'a>)>);

/// How far the observations can be believed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trust {
    /// The caches were unsynced, or the process was replaced, since the last reconcile that had synced caches.
    pub outage: Option<Outage>,
    /// The caches may be catching up, so what they show as new may have happened well before now.
    pub may_lag: bool,
    /// A consistent read that began at this time agrees with the caches.
    pub confirmed_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    /// A quick retry or a quick list. It only postpones grace periods, or a shaky connection would keep any from ending.
    Brief(SignedDuration),
    /// Grace periods begin again.
    Long,
}

impl ChangedMembers {
    pub fn add(&mut self, others: Self) {
        match (&mut *self, others) {
            (Self::Only(names), Self::Only(others)) => {
                names.extend(others);
                names.sort_unstable();
                names.dedup();
            }
            _ => *self = Self::All,
        }
    }
}

impl View<'_> {
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().map(Arc::as_ref)
    }

    /// The names of the members, and then those of `known` that are no members.
    pub fn names_with_gone<'k>(&self, known: impl Iterator<Item = &'k Arc<str>>) -> Vec<Arc<str>> {
        let gone = known.filter(|name| self.members.get(name).is_none()).cloned();
        self.members().map(|member| member.name.clone()).chain(gone).collect()
    }

    /// Returns what the reference was judged without, for the end of a line of `check`.
    pub fn note(&self) -> String {
        let remarks = self.omissions.iter().map(|omission| format!(" ({omission})"));
        remarks.collect()
    }
}

impl<'a> Observation<'a> {
    pub fn view(&self) -> Option<&View<'a>> {
        match self {
            Self::Complete(view) | Self::Partial(view, _) => Some(view),
            Self::Unavailable(_) => None,
        }
    }

    /// The view, if a baseline can be taken from it. A kind that is not served yet has an empty baseline.
    pub fn baseline_view(&self) -> Option<&View<'a>> {
        match self {
            Self::Complete(view) => Some(view),
            Self::Partial(view, cause) if cause.is_kind_not_found() => Some(view),
            _ => None,
        }
    }

    pub fn unavailable(&self) -> Option<&Unavailable> {
        match self {
            Self::Complete(_) => None,
            Self::Partial(_, cause) | Self::Unavailable(cause) => Some(cause),
        }
    }
}

impl<'a> Observations<'a> {
    pub fn targets(&self) -> impl Iterator<Item = &(&'a PlannedReference, Observation<'a>)> {
        self.0.iter().filter(|(planned, _)| planned.is_target())
    }

    pub fn views(&self) -> impl Iterator<Item = (&PlannedReference, &View<'a>)> {
        self.0
            .iter()
            .filter_map(|(planned, observation)| Some((*planned, observation.view()?)))
    }

    pub fn has_warnings(&self, state: Warnings) -> bool {
        self.views().any(|(_, view)| view.warnings == state)
    }

    /// The cause that the status should report.
    pub fn unavailable(&self) -> Option<&Unavailable> {
        self.0
            .iter()
            .filter_map(|(_, observation)| observation.unavailable())
            .max_by_key(|cause| cause.rank())
    }

    /// When a first list that is still arriving last brought a page.
    pub fn paged_at(&self) -> Option<Timestamp> {
        self.0
            .iter()
            .filter_map(|(_, observation)| observation.unavailable()?.paged_at())
            .max()
    }

    pub fn is_disconnected(&self) -> bool {
        self.0
            .iter()
            .any(|(_, observation)| observation.unavailable().is_some_and(Unavailable::is_transient))
    }

    /// Whether the run's timers must stand still: a target cannot be read, or the connection is down.
    pub fn is_unsynced(&self) -> bool {
        self.is_disconnected()
            || self
                .targets()
                .any(|(_, observation)| observation.unavailable().is_some())
    }

    /// Marks every view as partial, for a cause that concerns them all.
    pub fn degrade(self, cause: &Unavailable) -> Self {
        self.map(|observation| match observation {
            Observation::Complete(view) => Observation::Partial(view, cause.clone()),
            Observation::Partial(view, own) if !own.is_kind_not_found() => {
                Observation::Partial(view, worse(own, cause))
            }
            Observation::Partial(_, own) | Observation::Unavailable(own) => Observation::Unavailable(worse(own, cause)),
        })
    }

    /// Withholds every view.
    pub fn withhold(self, cause: &Unavailable) -> Self {
        self.map(|observation| match observation {
            Observation::Complete(_) => Observation::Unavailable(cause.clone()),
            Observation::Partial(_, own) | Observation::Unavailable(own) => Observation::Unavailable(worse(own, cause)),
        })
    }

    fn map(self, change: impl Fn(Observation<'a>) -> Observation<'a>) -> Self {
        Self(
            self.0
                .into_iter()
                .map(|(planned, observation)| (planned, change(observation)))
                .collect(),
        )
    }
}

fn worse(own: Unavailable, other: &Unavailable) -> Unavailable {
    if other.rank() > own.rank() { other.clone() } else { own }
}
