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
    pub from: Revision,
    pub to: Revision,
    /// The images of the new revision, which tell a reader more than its hash does.
    pub images: String,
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
                change.from.template == change.to.template
            }
            _ => false,
        }
    }

    /// A sentence about `object`, which is written like `Deployment/web`.
    pub fn describe(&self, object: &str) -> String {
        let revisions = |RevisionChange { from, to, images }: &RevisionChange| {
            let images = if images.is_empty() {
                String::new()
            } else {
                format!(" ({images})")
            };
            format!("from revision {from} to {to}{images}")
        };
        match self {
            Self::Created => format!("{object} was created"),
            Self::Recreated => format!("{object} was created again"),
            Self::JoinedSelector => format!("{object} joined the selector"),
            Self::LeftSelector => format!("{object} left the selector"),
            Self::Signalled(meaning) => format!("{object}: {meaning}"),
            Self::PartitionLowered(partition) => format!("{object}: its partition was lowered to {partition}"),
            Self::Resumed => format!("{object} was resumed"),
            Self::Revised(change) => format!("{object} went {}", revisions(change)),
            Self::MovedOn(change) => format!("{object} went on {}", revisions(change)),
            Self::RolledBack(change) => format!("{object} was rolled back {}", revisions(change)),
            Self::UndoneUnseen { was, is } => {
                format!("{object} was changed and rolled back unobserved: revision number {was} is now {is}")
            }
            Self::WorkloadRolledBack { workload, cause } => {
                format!("{object} had its {workload} rolled back after a failure: {cause}")
            }
            Self::StoppedMatching(mismatch) => format!("{object} was changed again: {mismatch}"),
        }
    }
}
