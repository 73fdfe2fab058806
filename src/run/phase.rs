//! The phases of a run, each with what only it needs to remember. CONTRIBUTING.md draws them.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::group::Group;
use crate::{
    text,
    tracker::{FailureTimers, Settling},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The run has heard nothing from the cluster yet.
    Syncing,
    AwaitingBaseline,
    /// The baseline is recorded, and the run waits for a start.
    Armed(Tracking),
    /// The rollout is progressing, or is settling while [`Timers::settling`] runs.
    Started(Tracking, Start),
    Done {
        at: Timestamp,
        arming: Option<Arming>,
        start: Option<Start>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tracking {
    pub arming: Arming,
    /// One group for each reference. A required reference has none until it can first be read.
    pub groups: Box<[Option<Group>]>,
    pub timers: Timers,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timers {
    pub failures: FailureTimers,
    pub settling: Settling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arming {
    pub at: Timestamp,
    /// Whether the run waited for a stable target.
    pub was_stable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub at: Timestamp,
    /// What showed that the rollout had begun.
    pub evidence: String,
}

impl Phase {
    pub fn tracking(&self) -> Option<&Tracking> {
        match self {
            Self::Armed(tracking) | Self::Started(tracking, _) => Some(tracking),
            _ => None,
        }
    }

    pub fn timers_mut(&mut self) -> Option<&mut Timers> {
        match self {
            Self::Armed(tracking) | Self::Started(tracking, _) => Some(&mut tracking.timers),
            _ => None,
        }
    }

    /// Returns the place of the reference and the name of every tracker.
    pub fn all_trackers(&self) -> Vec<(usize, Arc<str>)> {
        let groups = self
            .tracking()
            .into_iter()
            .flat_map(|tracking| tracking.groups.iter().enumerate());
        let groups = groups.filter_map(|(index, group)| Some((index, group.as_ref()?)));
        groups
            .flat_map(|(index, group)| group.trackers.keys().map(move |name| (index, name.clone())))
            .collect()
    }

    pub fn group(&self, index: usize) -> Option<&Group> {
        self.tracking()?.groups.get(index)?.as_ref()
    }

    pub fn arming(&self) -> Option<Arming> {
        match self {
            Self::Done { arming, .. } => *arming,
            _ => self.tracking().map(|tracking| tracking.arming),
        }
    }

    pub fn start(&self) -> Option<&Start> {
        match self {
            Self::Started(_, start) => Some(start),
            Self::Done { start, .. } => start.as_ref(),
            _ => None,
        }
    }

    pub fn done_at(&self) -> Option<Timestamp> {
        match self {
            Self::Done { at, .. } => Some(*at),
            _ => None,
        }
    }

    /// Takes an armed run to Started.
    pub fn begin(&mut self, evidence: &str, at: Timestamp) {
        *self = match std::mem::replace(self, Self::AwaitingBaseline) {
            Self::Armed(mut tracking) => {
                tracking.timers.settling.restart();
                let evidence = text::sanitize(evidence, 400);
                Self::Started(tracking, Start { at, evidence })
            }
            other => other,
        };
    }

    /// Makes room for the references that a later plan has added.
    pub fn extend_groups(&mut self, references: usize) {
        if let Self::Armed(tracking) | Self::Started(tracking, _) = self {
            let mut groups = std::mem::take(&mut tracking.groups).into_vec();
            groups.resize(references, None);
            tracking.groups = groups.into();
        }
    }

    pub fn finish(&mut self, at: Timestamp) {
        *self = Self::Done {
            at,
            arming: self.arming(),
            start: self.start().cloned(),
        };
    }
}
