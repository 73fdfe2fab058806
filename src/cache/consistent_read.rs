//! Proves that caches are up to date: reads the same objects from the apiserver, and waits until the caches agree.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    handle::{Handle, TaskId},
    informers::Informers,
    protocol::{IoRequest, ObjectFilter, Snapshot},
    stream::Stream,
    topic::Topic,
};
use crate::{
    run::Unavailable,
    time::{Backoff, after},
};

/// A stream that is behind, and has been quiet for this long, is taken for dead.
const MAX_LAG: SignedDuration = SignedDuration::from_secs(2);

/// The part of a stream that a run depends on.
#[derive(Clone, PartialEq)]
pub struct Dependency {
    pub stream: TaskId,
    pub filter: ObjectFilter,
    /// Whether a baseline rests on it. Pods need no proof for that, because they are checked against their owner.
    pub for_baseline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Baseline,
    Verdict,
}

pub struct ConsistentRead {
    pub began: Timestamp,
    pub purpose: Purpose,
    /// Why the last attempt failed. It is reported until an attempt succeeds.
    pub failure: Option<Unavailable>,
    state: State,
    backoff: Backoff,
}

enum State {
    /// Each dependency has the position that its stream had when the read began.
    Reading {
        task: Handle,
        dependencies: Vec<(Dependency, u64)>,
    },
    /// These caches have yet to catch up with what was read.
    Comparing {
        behind: Vec<(Dependency, Snapshot)>,
        check_at: Timestamp,
    },
    BackingOff {
        until: Timestamp,
    },
}

impl ConsistentRead {
    /// `failed` is the attempt that this one repeats, if any.
    pub fn begin(
        failed: Option<&Self>,
        informers: &mut Informers,
        dependencies: Vec<Dependency>,
        purpose: Purpose,
        now: Timestamp,
    ) -> Self {
        let (collections, dependencies) = dependencies
            .into_iter()
            .filter(|dependency| purpose == Purpose::Verdict || dependency.for_baseline)
            .filter_map(|dependency| {
                let stream = informers.stream(dependency.stream)?;
                Some((
                    dependency.filter.narrow(&stream.key.collection),
                    (dependency, stream.position),
                ))
            })
            .unzip();
        Self {
            began: now,
            purpose,
            failure: failed.and_then(|failed| failed.failure.clone()),
            state: State::Reading {
                task: informers.read(collections),
                dependencies,
            },
            backoff: failed.map(|failed| failed.backoff).unwrap_or_default(),
        }
    }

    pub fn is_due_for_retry(&self, now: Timestamp) -> bool {
        matches!(self.state, State::BackingOff { until } if until <= now)
    }

    /// Takes in the result and compares it with the caches. Returns whether they agree.
    pub fn advance(&mut self, informers: &mut Informers, now: Timestamp) -> bool {
        self.receive(informers, now);
        let State::Comparing { behind, check_at } = &mut self.state else {
            return false;
        };
        behind.retain(|(dependency, snapshot)| {
            informers
                .stream(dependency.stream)
                .is_some_and(|stream| !dependency.has_caught_up(stream, snapshot))
        });
        if behind.is_empty() {
            return true;
        }
        if *check_at <= now {
            *check_at = after(now, MAX_LAG);
            let repair =
                |(dependency, snapshot): &(Dependency, Snapshot)| repair(dependency.stream, informers, snapshot, now);
            let repairs = behind.iter().filter_map(repair).collect();
            self.fail_if_any(repairs, informers, now);
        }
        false
    }

    /// What can move the read on, apart from [`Self::wake_at`].
    pub fn topics(&self) -> Vec<Topic> {
        match &self.state {
            State::Reading { task, .. } => vec![Topic::answers(task.id())],
            State::Comparing { behind, .. } => behind
                .iter()
                .map(|(dependency, _)| Topic::namespace(dependency.stream, &dependency.filter.namespace))
                .collect(),
            State::BackingOff { .. } => Vec::new(),
        }
    }

    pub fn wake_at(&self) -> Option<Timestamp> {
        match self.state {
            State::Reading { .. } => None,
            State::Comparing { check_at: at, .. } | State::BackingOff { until: at } => Some(at),
        }
    }

    fn receive(&mut self, informers: &mut Informers, now: Timestamp) {
        let State::Reading { task, dependencies } = &mut self.state else {
            return;
        };
        let snapshots = match informers.take_read_result(task.id()) {
            None => return,
            Some(Ok(snapshots)) => snapshots,
            Some(Err(cause)) => {
                return self.fail(
                    Unavailable::Disconnected {
                        what: "from the cluster".into(),
                        cause,
                    },
                    now,
                );
            }
        };
        let mut behind = Vec::new();
        let mut repairs = Vec::new();
        for ((dependency, position), snapshot) in std::mem::take(dependencies).into_iter().zip(snapshots) {
            let stream = informers.stream(dependency.stream);
            if stream.is_some_and(|stream| dependency.shows_restore(stream, position, &snapshot)) {
                repairs.push(IoRequest::Relist(dependency.stream));
            }
            behind.push((dependency, snapshot));
        }
        self.state = State::Comparing {
            behind,
            check_at: after(now, MAX_LAG),
        };
        self.fail_if_any(repairs, informers, now);
    }

    fn fail_if_any(&mut self, repairs: Vec<IoRequest>, informers: &mut Informers, now: Timestamp) {
        if repairs.is_empty() {
            return;
        }
        for repair in repairs {
            informers.request(repair);
        }
        informers.reconnect_all(now);
        self.fail(Unavailable::StreamBehind, now);
    }

    fn fail(&mut self, cause: Unavailable, now: Timestamp) {
        self.failure = Some(cause);
        self.state = State::BackingOff {
            until: now + self.backoff.next_delay(),
        };
    }
}

/// What to do about a stream that is still behind `snapshot`, unless it is catching up by itself.
fn repair(id: TaskId, informers: &Informers, snapshot: &Snapshot, now: Timestamp) -> Option<IoRequest> {
    let stream = informers.stream(id)?;
    // A stream that has gone past the snapshot and still disagrees has missed an event for good.
    if stream.position >= snapshot.version {
        return Some(IoRequest::Relist(id));
    }
    stream
        .heard_at
        .is_none_or(|heard| after(heard, MAX_LAG) <= now)
        .then_some(IoRequest::Reconnect(id))
}

impl Dependency {
    /// Whether the cache has seen every write and every deletion that the snapshot shows.
    fn has_caught_up(&self, stream: &Stream, snapshot: &Snapshot) -> bool {
        if stream.position < snapshot.newest {
            return false;
        }
        stream
            .store
            .matching(&self.filter)
            .all(|object| object.version > snapshot.version || snapshot.objects.contains_key(&*object.name))
    }

    /// Whether the cache holds writes that the cluster has forgotten, as it does after etcd was restored. `position` is
    /// where the stream stood before the snapshot was taken.
    fn shows_restore(&self, stream: &Stream, position: u64, snapshot: &Snapshot) -> bool {
        // A version of 0 is one that is no number.
        let is_older = |read: u64, cached: u64| (1..cached).contains(&read);
        is_older(snapshot.version, position)
            || stream.store.matching(&self.filter).any(|object| {
                let read = snapshot.objects.get(&*object.name);
                object.version <= position && read.is_some_and(|read| is_older(*read, object.version))
            })
    }
}
