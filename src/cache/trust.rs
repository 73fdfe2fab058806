//! Whether one run may believe the caches.
//!
//! Caches are shared, so one may be older than the run that reads it: a baseline taken from it could be from before
//! the watch was created, and a resumed run would see its own past, which looks like a rollback. A run therefore
//! believes a cache only once it was listed after the run began, or a consistent read has confirmed it.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    consistent_read::{ConsistentRead, Dependency, Purpose},
    informers::Informers,
    stream::SyncState,
    topic::Topic,
};
use crate::{
    run::{Observations, Outage, Trust, Unavailable},
    time::after,
};

const BRIEF_OUTAGE: SignedDuration = SignedDuration::from_secs(2);
/// After a stream resumes or the process is held up, events may be late for this long.
const CATCH_UP_TIME: SignedDuration = SignedDuration::from_secs(60);

/// A standby resumes a run each time that the leader writes its status. It reads nothing for the run until the status
/// has stood for this long, or it would repeat a read for each of those writes.
const STANDBY_READ_DELAY: SignedDuration = SignedDuration::from_secs(10);

pub struct CacheTrust {
    /// The run's spec and its stored status had been written by this time.
    since: Timestamp,
    age: CacheAge,
    connectivity: Connectivity,
    confirmed_at: Option<Timestamp>,
    /// This is boxed because most runs have none.
    read: Option<Box<ConsistentRead>>,
    has_put_off_read: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CacheAge {
    /// The caches may be older than `since`, and cannot be checked while one of them is disconnected.
    Unknown,
    /// The caches may be older than `since`, and a consistent read must show that they are not.
    NeedsRead,
    CaughtUp,
}

/// Whether an armed run could read all that it needs when it was last reconciled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Connectivity {
    Synced,
    LostAt(Timestamp),
    /// The process is new, or a stream was found dead.
    LostAtUnknownTime,
}

impl CacheTrust {
    /// `armed` says that the run resumes from a baseline that another process took.
    pub fn new(since: Timestamp, armed: bool) -> Self {
        let connectivity = if armed {
            Connectivity::LostAtUnknownTime
        } else {
            Connectivity::Synced
        };
        Self {
            since,
            age: CacheAge::Unknown,
            connectivity,
            confirmed_at: None,
            read: None,
            has_put_off_read: false,
        }
    }

    /// The trust of a run that begins from caches which another reader has believed since that time.
    pub fn caught_up(since: Timestamp) -> Self {
        Self {
            age: CacheAge::CaughtUp,
            ..Self::new(since, false)
        }
    }

    pub fn since(&self) -> Timestamp {
        self.since
    }

    /// Passes on the observations as far as they can be believed.
    pub fn review<'a>(
        &mut self,
        observations: Observations<'a>,
        dependencies: &[Dependency],
        informers: &mut Informers,
        armed: bool,
        now: Timestamp,
    ) -> (Observations<'a>, Trust) {
        let syncs = || {
            dependencies
                .iter()
                .filter_map(|dependency| informers.stream(dependency.stream))
                .map(|stream| &stream.sync)
        };
        let listed_since = syncs().all(|sync| matches!(sync, SyncState::Synced { as_of } if *as_of >= self.since));
        let resumed_at = syncs()
            .filter_map(|sync| {
                if let SyncState::Resumed { at } = sync {
                    Some(*at)
                } else {
                    None
                }
            })
            .max();
        // This comes before the read is advanced, because the event that completes the read may itself be late.
        let may_lag = armed && (self.read.is_some() || self.is_catching_up(resumed_at.max(informers.held_up_at), now));

        self.advance_read(informers, now);
        let disconnected = observations.is_disconnected();
        if disconnected {
            self.read = None;
        }
        self.age = match self.age {
            // A stream that resumes replays what it missed. That is good enough for all but a baseline.
            CacheAge::CaughtUp if armed || !disconnected => CacheAge::CaughtUp,
            _ if disconnected => CacheAge::Unknown,
            _ if listed_since => CacheAge::CaughtUp,
            _ => CacheAge::NeedsRead,
        };

        let failure = self.read.as_ref().and_then(|read| read.failure.clone());
        if armed && failure.is_some() {
            self.connectivity = Connectivity::LostAtUnknownTime;
        }
        let may_be_old = self.age != CacheAge::CaughtUp && !listed_since;
        let observations = if may_be_old {
            observations.withhold(&failure.unwrap_or_else(|| Unavailable::unanswered("from the cluster")))
        } else if let Some(failure) = failure {
            observations.degrade(&failure)
        } else {
            observations
        };

        let outage = self.outage(now);
        if !armed || !observations.is_unsynced() {
            self.connectivity = Connectivity::Synced;
        } else if self.connectivity == Connectivity::Synced {
            self.connectivity = Connectivity::LostAt(now);
        }
        (
            observations,
            Trust {
                outage,
                may_lag,
                confirmed_at: self.confirmed_at,
            },
        )
    }

    /// Begins a consistent read if the run asks for one, the caches need one, or a failed one is due again.
    pub fn read_if_needed(
        &mut self,
        for_verdict: bool,
        dependencies: Vec<Dependency>,
        informers: &mut Informers,
        armed: bool,
        now: Timestamp,
    ) {
        let is_due = match &self.read {
            Some(read) => read.is_due_for_retry(now),
            None => for_verdict || self.age == CacheAge::NeedsRead,
        };
        self.has_put_off_read = is_due && informers.is_standby && now < self.standby_reads_at();
        if is_due && !self.has_put_off_read {
            let purpose = if armed || for_verdict {
                Purpose::Verdict
            } else {
                Purpose::Baseline
            };
            self.read = Some(Box::new(ConsistentRead::begin(
                self.read.as_deref(),
                informers,
                dependencies,
                purpose,
                now,
            )));
        }
    }

    pub fn topics(&self) -> Vec<Topic> {
        self.read.as_ref().map(|read| read.topics()).unwrap_or_default()
    }

    pub fn wake_at(&self) -> Option<Timestamp> {
        if self.has_put_off_read {
            return Some(self.standby_reads_at());
        }
        self.read.as_ref()?.wake_at()
    }

    pub fn has_put_off_read(&self) -> bool {
        self.has_put_off_read
    }

    fn standby_reads_at(&self) -> Timestamp {
        after(self.since, STANDBY_READ_DELAY)
    }

    fn advance_read(&mut self, informers: &mut Informers, now: Timestamp) {
        let Some(read) = &mut self.read else { return };
        if read.advance(informers, now) {
            if read.purpose == Purpose::Verdict {
                self.confirmed_at = Some(read.began);
            }
            self.age = CacheAge::CaughtUp;
            self.read = None;
        }
    }

    fn is_catching_up(&self, fell_behind_at: Option<Timestamp>, now: Timestamp) -> bool {
        fell_behind_at
            .is_some_and(|at| at >= self.since && Some(at) >= self.confirmed_at && now < after(at, CATCH_UP_TIME))
    }

    fn outage(&self, now: Timestamp) -> Option<Outage> {
        match self.connectivity {
            Connectivity::Synced => None,
            Connectivity::LostAt(at) if now.duration_since(at) < BRIEF_OUTAGE => {
                Some(Outage::Brief(now.duration_since(at)))
            }
            Connectivity::LostAt(_) | Connectivity::LostAtUnknownTime => Some(Outage::Long),
        }
    }
}
