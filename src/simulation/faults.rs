//! Virtual time, and the faults that can strike in it.

use std::ops::Range;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::rules::testing::NOW;

/// Milliseconds since the simulation began.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const FOR_EVER: Millis = 1_000_000 * SECOND;

pub fn timestamp(time: Millis) -> Timestamp {
    NOW + SignedDuration::from_millis(time)
}

/// This rounds up, so that a timer at a finer time has run out by then.
pub fn millis(time: Timestamp) -> Millis {
    (time.duration_since(NOW).as_micros() + 999).div_euclid(1000) as Millis
}

/// Where a fault names a resource, it strikes only the requests for that resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The process is dead, and a new one resumes from the stored status.
    Restart,
    /// The leader is dead. At the end, a standby that has followed it all along is promoted.
    Handover,
    /// Nothing reaches the apiserver. Afterwards, the watches replay what they missed.
    Disconnected,
    /// As `Disconnected`, but the missed events are dropped, so that everything is listed again.
    EventsDropped,
    /// Requests are answered 500, though statuses can be written.
    ServerErrors(&'static str),
    /// No status can be written, though everything can be read.
    FailingWrites,
    Forbidden(&'static str),
    /// Lists and events are held back with no error, though consistent reads pass.
    Lag(&'static str),
    /// The open watches never deliver again. New ones work.
    Silence,
    /// Consistent reads take this long. If that is past the request timeout, fetches of whole objects fail too.
    SlowReads(Millis),
    /// Consistent reads are answered 500, though the streams work.
    FailingReads(&'static str),
    /// Events are received on time, but the engine works on none of them.
    Backlog,
    /// The process does not even receive.
    Freeze,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub during: Range<Millis>,
}

#[derive(Clone, Debug, Default)]
pub struct Faults(pub Vec<Fault>);

impl Faults {
    pub fn active(&self, now: Millis) -> impl Iterator<Item = FaultKind> {
        self.0
            .iter()
            .filter(move |fault| fault.during.contains(&now))
            .map(|fault| fault.kind)
    }

    pub fn has(&self, kind: FaultKind, now: Millis) -> bool {
        self.active(now).any(|active| active == kind)
    }

    pub fn is_disconnected(&self, now: Millis) -> bool {
        self.has(FaultKind::Disconnected, now) || self.has(FaultKind::EventsDropped, now)
    }

    /// When a fault next begins or ends.
    pub fn next_change(&self, now: Millis) -> Option<Millis> {
        self.0
            .iter()
            .flat_map(|fault| [fault.during.start, fault.during.end])
            .filter(|time| *time > now)
            .min()
    }
}
