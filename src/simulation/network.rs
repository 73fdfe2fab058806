//! Carries out the engine's I/O requests against the simulated apiserver, under faults.
//!
//! This follows the protocol of `runtime::list_watch`, whose real requests are tested against a real apiserver.

use std::collections::BTreeMap;

use kube::core::Status;

use super::{
    apiserver::ApiServer,
    faults::{FaultKind, Faults, Millis, SECOND, timestamp},
};
use crate::{
    api_error::ApiError,
    cache::{CacheEvent, Collection, IoRequest, ObjectFilter, Snapshot, StreamEvent, StreamKey, TaskId, WholeObject},
    json::Json,
    rules::{Object, Rule},
    time::Backoff,
};

const REQUEST_TIMEOUT: Millis = 15 * SECOND;
const SILENCE_IS_NOTICED_AFTER: Millis = 75 * SECOND;

/// The cluster and its faults at one moment.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub apiserver: &'a ApiServer,
    pub faults: &'a Faults,
    pub now: Millis,
}

pub struct Network {
    tasks: BTreeMap<TaskId, SimulatedTask>,
    /// Each task takes a time of its own to answer, up to this, so that streams overtake one another.
    max_latency: Millis,
    random: fastrand::Rng,
    pub reads_begun: usize,
    /// This counts all but the closing of tasks.
    pub requests: usize,
}

enum SimulatedTask {
    Stream(SimulatedStream),
    /// A lookup that nobody has asked to repeat is not due.
    Lookup {
        api_version: String,
        due: Option<Millis>,
        backoff: Backoff,
    },
    Read {
        collections: Vec<Collection>,
        state: ReadState,
    },
    Pin {
        stream: TaskId,
        filter: ObjectFilter,
    },
    /// A fetch shows the cluster as it is when the answer arrives.
    Fetch {
        pin: TaskId,
        collection: Collection,
        due: Option<Millis>,
    },
}

enum ReadState {
    Sending,
    Answering {
        due: Millis,
        result: Result<Vec<Snapshot>, ApiError>,
    },
    Answered,
}

struct SimulatedStream {
    key: StreamKey,
    rule: &'static Rule,
    latency: Millis,
    state: WatchPhase,
    /// The version to watch from. Without one, the next attempt is a list.
    version: Option<u64>,
    backoff: Backoff,
}

#[derive(Clone, Copy)]
enum WatchPhase {
    Connecting { began: Millis, after_failure: bool },
    Watching { opened_at: Millis, last_event_at: Millis },
}

impl Network {
    pub fn new(max_latency: Millis, seed: u64) -> Self {
        Self {
            tasks: BTreeMap::new(),
            max_latency,
            random: fastrand::Rng::with_seed(seed),
            reads_begun: 0,
            requests: 0,
        }
    }

    pub fn open_tasks(&self) -> usize {
        self.tasks.len()
    }

    pub fn stream_ids(&self) -> Vec<TaskId> {
        let streams = self
            .tasks
            .iter()
            .filter(|(_, task)| matches!(task, SimulatedTask::Stream(_)));
        streams.map(|(id, _)| *id).collect()
    }

    pub fn execute(&mut self, request: IoRequest, now: Millis) {
        let latency = self.random.i64(0..=self.max_latency);
        let connecting = WatchPhase::Connecting {
            began: now,
            after_failure: false,
        };
        self.requests += usize::from(!matches!(request, IoRequest::Close(_)));
        match request {
            IoRequest::OpenStream(id, key, rule) => {
                let stream = SimulatedStream {
                    key,
                    rule,
                    latency,
                    state: connecting,
                    version: None,
                    backoff: Backoff::default(),
                };
                self.tasks.insert(id, SimulatedTask::Stream(stream));
            }
            IoRequest::Discover(id, api_version) => {
                self.tasks.insert(
                    id,
                    SimulatedTask::Lookup {
                        api_version,
                        due: Some(now + latency),
                        backoff: Backoff::default(),
                    },
                );
            }
            IoRequest::Read(id, collections) => {
                self.reads_begun += 1;
                self.tasks.insert(
                    id,
                    SimulatedTask::Read {
                        collections,
                        state: ReadState::Sending,
                    },
                );
            }
            IoRequest::Pin { id, stream, filter } => _ = self.tasks.insert(id, SimulatedTask::Pin { stream, filter }),
            IoRequest::FetchWhole {
                id,
                pin,
                collection,
                delay,
            } => {
                let due = Some(now + delay.as_millis() as Millis + latency);
                self.tasks.insert(id, SimulatedTask::Fetch { pin, collection, due });
            }
            IoRequest::Rediscover(id) => {
                if let Some(SimulatedTask::Lookup { due, backoff, .. }) = self.tasks.get_mut(&id) {
                    due.get_or_insert_with(|| now + backoff.next_delay().as_millis() as Millis);
                }
            }
            IoRequest::Reconnect(id) | IoRequest::Relist(id) => {
                if let Some(SimulatedTask::Stream(stream)) = self.tasks.get_mut(&id)
                    && matches!(stream.state, WatchPhase::Watching { .. })
                {
                    stream.state = connecting;
                    if matches!(request, IoRequest::Relist(_)) {
                        stream.version = None;
                    }
                }
            }
            IoRequest::Close(id) => assert!(self.tasks.remove(&id).is_some(), "{id:?} was closed twice"),
        }
    }

    /// What arrives at this moment.
    pub fn receive(&mut self, moment: Moment<'_>) -> Vec<CacheEvent> {
        let Moment { apiserver, faults, now } = moment;
        let mut events = Vec::new();
        let pins: Vec<(TaskId, ObjectFilter)> = self.tasks.values().filter_map(SimulatedTask::as_pin).collect();
        for (&id, task) in &mut self.tasks {
            match task {
                SimulatedTask::Stream(stream) => events.extend(
                    stream
                        .poll(moment, |object| {
                            pins.iter()
                                .any(|(stream, filter)| *stream == id && filter.matches(object))
                        })
                        .into_iter()
                        .map(|event| CacheEvent::Stream(id, event)),
                ),
                SimulatedTask::Lookup { api_version, due, .. } if due.is_some_and(|due| due <= now) => {
                    *due = None;
                    let answer = refusal(moment, "").map_or_else(|| Ok(apiserver.discover(api_version)), Err);
                    events.push(CacheEvent::Discovered {
                        id,
                        asked_at: timestamp(now),
                        answer,
                    });
                }
                SimulatedTask::Fetch { pin, collection, due } if due.is_some_and(|due| due <= now) => {
                    *due = None;
                    events.push(CacheEvent::FetchedWhole(*pin, fetch_whole(moment, collection)));
                }
                SimulatedTask::Lookup { .. } | SimulatedTask::Pin { .. } | SimulatedTask::Fetch { .. } => {}
                SimulatedTask::Read { collections, state } => {
                    *state = match std::mem::replace(state, ReadState::Answered) {
                        ReadState::Sending => {
                            let delay = |fault| {
                                if let FaultKind::SlowReads(delay) = fault {
                                    Some(delay)
                                } else {
                                    None
                                }
                            };
                            let delay = faults
                                .active(now)
                                .find_map(delay)
                                .unwrap_or(self.random.i64(0..=self.max_latency));
                            ReadState::Answering {
                                due: now + delay.min(REQUEST_TIMEOUT),
                                result: read(moment, collections, delay),
                            }
                        }
                        ReadState::Answering { due, result } if due <= now => {
                            events.push(CacheEvent::Read(id, result));
                            ReadState::Answered
                        }
                        waiting => waiting,
                    };
                }
            }
        }
        events
    }

    /// When something next arrives, unless a fault begins or ends first. This may be now.
    pub fn next_arrival(&self, moment: Moment<'_>) -> Option<Millis> {
        let due = |task: &SimulatedTask| match task {
            SimulatedTask::Stream(stream) => stream.due(moment),
            SimulatedTask::Lookup { due, .. } | SimulatedTask::Fetch { due, .. } => *due,
            SimulatedTask::Pin { .. } => None,
            SimulatedTask::Read {
                state: ReadState::Sending,
                ..
            } => Some(moment.now),
            SimulatedTask::Read {
                state: ReadState::Answering { due, .. },
                ..
            } => Some(*due),
            SimulatedTask::Read {
                state: ReadState::Answered,
                ..
            } => None,
        };
        self.tasks.values().filter_map(due).min()
    }
}

impl SimulatedTask {
    fn as_pin(&self) -> Option<(TaskId, ObjectFilter)> {
        match self {
            Self::Pin { stream, filter } => Some((*stream, filter.clone())),
            _ => None,
        }
    }
}

impl SimulatedStream {
    fn due(&self, moment: Moment<'_>) -> Option<Millis> {
        let collection = &self.key.collection;
        let lags = moment
            .faults
            .active(moment.now)
            .any(|fault| matches!(fault, FaultKind::Lag(resource) if resource == collection.resource));
        match self.state {
            WatchPhase::Connecting { .. } if lags && self.version.is_none() => None,
            WatchPhase::Connecting { began, .. } => Some(began + self.latency),
            WatchPhase::Watching {
                opened_at,
                last_event_at,
            } => {
                if let Some(silenced_at) = silenced_at(moment, opened_at) {
                    Some(silenced_at + SILENCE_IS_NOTICED_AFTER)
                } else if refusal(moment, &collection.resource).is_some() {
                    Some(moment.now)
                } else if lags {
                    None
                } else {
                    // A replay comes one event after another, so that the engine sees each old state.
                    let (_, write) = moment.apiserver.next_write(collection, self.version?)?;
                    Some((write.at + self.latency).max(last_event_at + self.latency / 10))
                }
            }
        }
    }

    fn poll(&mut self, moment: Moment<'_>, is_pinned: impl Fn(&Object) -> bool) -> Vec<StreamEvent<Object>> {
        let now = moment.now;
        if self.due(moment).is_none_or(|due| due > now) {
            return Vec::new();
        }
        let collection = &self.key.collection;
        let digest = |json: &serde_json::Value| {
            let object = Object::digest(json.clone(), self.rule, self.key.detail);
            let whole = is_pinned(&object).then(|| json.to_string().into());
            object.with_whole(whole)
        };
        match (self.state, refusal(moment, &collection.resource), self.version) {
            (WatchPhase::Watching { opened_at, .. }, ..) if silenced_at(moment, opened_at).is_some() => {
                self.fail(ApiError::Silent, moment)
            }
            (_, Some(cause), _) => self.fail(cause, moment),
            (WatchPhase::Watching { opened_at, .. }, None, version) => {
                let (version, write) = moment.apiserver.next_write(collection, version.unwrap()).unwrap();
                self.version = Some(version);
                self.state = WatchPhase::Watching {
                    opened_at,
                    last_event_at: now,
                };
                let object = digest(&write.object);
                vec![if write.is_deletion {
                    StreamEvent::Deleted(object)
                } else {
                    StreamEvent::Applied(object)
                }]
            }
            (WatchPhase::Connecting { began, after_failure }, None, version) => {
                self.state = WatchPhase::Watching {
                    opened_at: now,
                    last_event_at: now,
                };
                self.backoff = Backoff::default();
                if version.is_some() {
                    return if after_failure {
                        vec![StreamEvent::Resumed]
                    } else {
                        Vec::new()
                    };
                }
                let page = moment
                    .apiserver
                    .list(collection)
                    .iter()
                    .map(|object| digest(object))
                    .collect();
                let (began, version) = (timestamp(began), moment.apiserver.version());
                self.version = Some(version);
                vec![
                    StreamEvent::Listing { began },
                    StreamEvent::Page(page),
                    StreamEvent::Listed { began, version },
                    StreamEvent::Watching,
                ]
            }
        }
    }

    fn fail(&mut self, cause: ApiError, Moment { faults, now, .. }: Moment<'_>) -> Vec<StreamEvent<Object>> {
        if cause.is_forbidden() || faults.has(FaultKind::EventsDropped, now) {
            self.version = None;
        }
        let delay = self.backoff.next_delay().max(cause.retry_after());
        self.state = WatchPhase::Connecting {
            began: now + delay.as_millis() as Millis,
            after_failure: true,
        };
        vec![StreamEvent::Failed {
            began: timestamp(now),
            cause,
        }]
    }
}

/// When a watch that was opened at `opened_at` went silent, if it has.
fn silenced_at(moment: Moment<'_>, opened_at: Millis) -> Option<Millis> {
    let silences = moment
        .faults
        .0
        .iter()
        .filter(|fault| fault.kind == FaultKind::Silence)
        .map(|fault| fault.during.start);
    silences
        .filter(|start| opened_at < *start && *start <= moment.now)
        .min()
}

/// The error with which a request for `resource` fails now, if it does.
fn refusal(Moment { faults, now, .. }: Moment<'_>, resource: &str) -> Option<ApiError> {
    faults.active(now).find_map(|fault| match fault {
        FaultKind::Disconnected | FaultKind::EventsDropped => Some(ApiError::Transport("connection refused".into())),
        FaultKind::ServerErrors(refused) if refused == resource => Some(Status::default().with_code(500).into()),
        FaultKind::Forbidden(refused) if refused == resource => Some(Status::default().with_code(403).into()),
        _ => None,
    })
}

fn timed_out() -> ApiError {
    ApiError::Timeout(std::time::Duration::from_millis(REQUEST_TIMEOUT as u64))
}

fn fetch_whole(moment: Moment<'_>, collection: &Collection) -> Result<Vec<WholeObject>, ApiError> {
    let is_too_slow = |fault| matches!(fault, FaultKind::SlowReads(delay) if delay > REQUEST_TIMEOUT);
    if moment.faults.active(moment.now).any(is_too_slow) {
        return Err(timed_out());
    }
    refusal(moment, &collection.resource).map_or(Ok(()), Err)?;
    let whole = |object: std::rc::Rc<serde_json::Value>| WholeObject {
        name: object.text("metadata.name").into(),
        version: object.text("metadata.resourceVersion").parse().unwrap(),
        json: object.to_string().into(),
    };
    Ok(moment.apiserver.list(collection).into_iter().map(whole).collect())
}

/// A slow read shows the cluster as it was when the read began, which is the least that a real one promises.
fn read(moment: Moment<'_>, collections: &[Collection], delay: Millis) -> Result<Vec<Snapshot>, ApiError> {
    if delay > REQUEST_TIMEOUT {
        return Err(timed_out());
    }
    let snapshot = |collection: &Collection| {
        let fails = |fault| matches!(fault, FaultKind::FailingReads(resource) if resource == collection.resource);
        if moment.faults.active(moment.now).any(fails) {
            return Err(Status::default().with_code(500).into());
        }
        refusal(moment, &collection.resource).map_or_else(|| Ok(moment.apiserver.snapshot(collection)), Err)
    };
    collections.iter().map(snapshot).collect()
}
