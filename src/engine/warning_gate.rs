//! Decides when a reference reads warning Events. While none of its members asks for them, they cost nothing.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::{rules::WarningDemand, time::after};

/// A controller that has not created or deleted a pod in this time may have been refused.
const STALL: SignedDuration = SignedDuration::from_secs(1);

/// How far the reader of a reference has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// There is no run, so the one assessment must be complete.
    Once,
    AwaitingBaseline,
    Armed,
    Started,
    /// The reader only looks for starts, among any number of members.
    Monitoring,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum WarningGate {
    #[default]
    Closed,
    OpensAt(Timestamp),
    Open,
}

impl WarningGate {
    pub fn next(self, demand: WarningDemand, stage: Stage, now: Timestamp) -> Self {
        match (demand, stage) {
            (WarningDemand::None, _) | (_, Stage::Monitoring) => Self::Closed,
            // The pods from before the change are not the ones that must settle.
            (WarningDemand::Settling, Stage::AwaitingBaseline | Stage::Armed) => Self::Closed,
            (WarningDemand::Stalled, Stage::Armed | Stage::Started) => match self {
                Self::Closed => Self::OpensAt(after(now, STALL)),
                Self::OpensAt(at) if now < at => self,
                Self::OpensAt(_) | Self::Open => Self::Open,
            },
            _ => Self::Open,
        }
    }

    pub fn opens_at(self) -> Option<Timestamp> {
        match self {
            Self::OpensAt(at) => Some(at),
            Self::Closed | Self::Open => None,
        }
    }
}
