//! What a tracker finds to have happened to its object.

use std::borrow::Cow;

use crate::{
    api::{IfSuperseded, Reason},
    rules::Revision,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Created,
    /// An object of the same name has another UID.
    Recreated,
    JoinedSelector,
    LeftSelector,
    /// One of the rule's start signals changed. The text says which.
    Signalled(Cow<'static, str>),
    PartitionLowered(i64),
    /// The object was paused with work pending, and is no longer.
    Resumed,
    /// The object left the revision that it had before the rollout.
    Revised(RevisionChange),
    /// A further revision came after the one being followed.
    MovedOn(RevisionChange),
    RolledBack(RevisionChange),
    /// The revision is the same but its number rose, so it was changed and undone between two observations.
    UndoneUnseen {
        was: i64,
        is: i64,
    },
    /// A workload that the object owns went back to an earlier pod template, after its new pods had failed.
    WorkloadRolledBack {
        workload: Box<str>,
        cause: Box<str>,
    },
    /// The object matched `expect` earlier in the run. The text says how it differs now.
    StoppedMatching(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RevisionChange {
    pub from: KnownRevision,
    pub to: KnownRevision,
    /// This is why the pods of `from` were failing, if they were.
    pub failure: Option<Box<str>>,
}

/// A revision, with what tells a reader more than its hash does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownRevision {
    pub revision: Revision,
    /// This is the number that `kubectl rollout history` shows.
    pub number: Option<i64>,
    pub images: Box<str>,
}

impl KnownRevision {
    /// Returns text like "revision 3 (web:2)", or `None` if only a hash is known.
    fn describe(&self, with_images: bool) -> Option<String> {
        let images = (with_images && !self.images.is_empty()).then(|| self.images.to_string());
        let number = self.number.map(|number| number.to_string());
        match (number.or_else(|| self.revision.readable()), images) {
            (Some(name), Some(images)) => Some(format!("revision {name} ({images})")),
            (Some(name), None) => Some(format!("revision {name}")),
            (None, images) => images,
        }
    }
}

impl RevisionChange {
    /// Returns text like "from revision 3 (web:1) to revision 4 (web:2)". `unnamed` stands for a mere hash.
    fn describe(&self, unnamed: &str) -> String {
        let to = self.to.describe(self.has_other_images());
        self.describe_to(&to.unwrap_or_else(|| unnamed.into()))
    }

    /// Kubernetes gives the revision that is restored a new number, so that number alone would look like no way back.
    fn describe_return(&self) -> String {
        const UNNAMED: &str = "an earlier spec";
        let Some(number) = self.to.number else {
            return self.describe(UNNAMED);
        };
        let restored = if self.has_other_images() {
            &self.to.images
        } else {
            UNNAMED
        };
        self.describe_to(&format!("{restored}, which is now revision {number}"))
    }

    fn describe_to(&self, to: &str) -> String {
        let change = match self.from.describe(self.has_other_images()) {
            Some(from) if from != to => format!("from {from} to {to}"),
            _ => format!("to {to}"),
        };
        match &self.failure {
            Some(failure) => format!("{change}. The last failure before that: {failure}"),
            None => change,
        }
    }

    fn has_other_images(&self) -> bool {
        self.from.images != self.to.images
    }
}

impl Event {
    /// The verdict that this event gives a run that has started, if any.
    pub fn verdict(&self, if_superseded: IfSuperseded) -> Option<Reason> {
        match self {
            Self::RolledBack(_) | Self::UndoneUnseen { .. } | Self::WorkloadRolledBack { .. } => {
                Some(Reason::RolledBack)
            }
            Self::StoppedMatching(_) => Some(Reason::Superseded),
            Self::MovedOn(_) if if_superseded == IfSuperseded::Fail => Some(Reason::Superseded),
            _ => None,
        }
    }

    /// Whether only the replicas of a custom resource have changed, or its pause.
    pub fn is_only_scaling(&self) -> bool {
        match self {
            Self::Revised(change) | Self::MovedOn(change) | Self::RolledBack(change) => {
                change.from.revision.template == change.to.revision.template
            }
            _ => false,
        }
    }

    /// A sentence about `object`, which is written like `Deployment/web`.
    pub fn describe(&self, object: &str) -> String {
        match self {
            Self::Created => format!("{object} was created"),
            Self::Recreated => format!("{object} was created again"),
            Self::JoinedSelector => format!("{object} joined the selector"),
            Self::LeftSelector => format!("{object} left the selector"),
            Self::Signalled(meaning) => format!("{object}: {meaning}"),
            Self::PartitionLowered(partition) => format!("{object}: its partition was lowered to {partition}"),
            Self::Resumed => format!("{object} was resumed"),
            Self::Revised(change) => format!("{object} changed {}", change.describe("a new spec")),
            Self::MovedOn(change) => format!("{object} changed again, {}", change.describe("a further spec")),
            Self::RolledBack(change) => format!("{object} was rolled back {}", change.describe_return()),
            Self::UndoneUnseen { was, is } => {
                format!("{object} was changed and rolled back unobserved: revision {was} is now revision {is}")
            }
            Self::WorkloadRolledBack { workload, cause } => {
                format!("{object} had its {workload} rolled back after a failure: {cause}")
            }
            Self::StoppedMatching(mismatch) => format!("{object} was changed again: {mismatch}"),
        }
    }
}
