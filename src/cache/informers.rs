//! The streams, discovery lookups and reads in use. Streams and lookups are shared by all who ask for the same one.

use std::{collections::HashMap, sync::Arc};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    handle::{Handle, Handles, TaskId, WeakHandle},
    loading::Loading,
    pins::Pins,
    protocol::{CacheEvent, Collection, IoRequest, ObjectFilter, ServedResource, Snapshot, StreamEvent, StreamKey},
    stream::{Stream, StreamChange},
    topic::Topic,
};
use crate::{api_error::ApiError, rules::Rule, time::after};

/// Watches are renewed about this often anyway, so replacing them all this often at most doubles that work.
const RECONNECT_ALL_INTERVAL: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub struct Informers {
    handles: Handles,
    streams_by_key: HashMap<StreamKey, WeakHandle>,
    streams: HashMap<TaskId, Stream>,
    lookups_by_version: HashMap<String, WeakHandle>,
    lookups: HashMap<TaskId, Lookup>,
    /// A read has no result while it is under way.
    reads: HashMap<TaskId, Option<Result<Vec<Snapshot>, ApiError>>>,
    pins: Pins,
    requests: Vec<IoRequest>,
    reconnected_all_at: Option<Timestamp>,
    /// When events may last have been held up on their way here, with no stream reporting an error.
    pub held_up_at: Option<Timestamp>,
    /// Another process serves the same runs, and this one stores nothing.
    pub is_standby: bool,
}

struct Lookup {
    api_version: String,
    latest: Option<Discovered>,
}

/// What discovery last said of one group and version.
pub struct Discovered {
    pub asked_at: Timestamp,
    pub answer: Result<Vec<ServedResource>, ApiError>,
}

/// Who must hear of an event.
pub enum Touched {
    Nobody,
    /// The subscribers of these topics, because this object changed.
    Object {
        stream: TaskId,
        name: Arc<str>,
        topics: Vec<Topic>,
    },
    Subscribers(Topic),
    /// All who hold a handle to this task, because its state changed.
    Holders(TaskId),
}

impl Informers {
    /// Opens the stream unless it is open already.
    pub fn open(&mut self, key: &StreamKey, rule: &'static Rule) -> Handle {
        if let Some(handle) = self.streams_by_key.get(key).and_then(WeakHandle::upgrade) {
            return handle;
        }
        let handle = self.handles.issue();
        self.streams_by_key.insert(key.clone(), handle.downgrade());
        self.streams.insert(handle.id(), Stream::new(key.clone()));
        self.requests
            .push(IoRequest::OpenStream(handle.id(), key.clone(), rule));
        handle
    }

    pub fn stream(&self, id: TaskId) -> Option<&Stream> {
        self.streams.get(&id)
    }

    /// The stream of that key, if it is open.
    pub fn stream_of(&self, key: &StreamKey) -> Option<&Stream> {
        self.stream(self.streams_by_key.get(key)?.upgrade()?.id())
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.streams.values()
    }

    /// Starts the lookup unless it is running already.
    pub fn discover(&mut self, api_version: &str) -> Handle {
        if let Some(handle) = self.lookups_by_version.get(api_version).and_then(WeakHandle::upgrade) {
            return handle;
        }
        let handle = self.handles.issue();
        self.lookups_by_version.insert(api_version.into(), handle.downgrade());
        self.lookups.insert(
            handle.id(),
            Lookup {
                api_version: api_version.into(),
                latest: None,
            },
        );
        self.requests.push(IoRequest::Discover(handle.id(), api_version.into()));
        handle
    }

    pub fn discovered(&self, id: TaskId) -> Option<&Discovered> {
        self.lookups.get(&id)?.latest.as_ref()
    }

    /// Begins a consistent read. [`Topic::answers`] is touched when its result is in.
    pub fn read(&mut self, collections: Vec<Collection>) -> Handle {
        let handle = self.handles.issue();
        self.reads.insert(handle.id(), None);
        self.requests.push(IoRequest::Read(handle.id(), collections));
        handle
    }

    pub fn take_read_result(&mut self, id: TaskId) -> Option<Result<Vec<Snapshot>, ApiError>> {
        self.reads.get_mut(&id)?.take()
    }

    /// Makes a stream keep these objects whole, for as long as the handle is held.
    pub fn pin(&mut self, stream: TaskId, filter: &ObjectFilter) -> Handle {
        self.pins.add(stream, filter, &mut self.handles, &mut self.requests)
    }

    /// Asks for the objects that were cached before their pin. [`Topic::answers`] of the pin is touched when they are in.
    /// Returns why the last attempt failed, if it did.
    pub fn fetch_whole(&mut self, pin: TaskId) -> Option<ApiError> {
        self.pins
            .fetch(pin, &self.streams, &mut self.handles, &mut self.requests)
    }

    /// How far the slowest lookup or stream has come.
    pub fn loading(&self) -> Loading {
        let lookups = self.lookups.values().map(|lookup| match &lookup.latest {
            None => Loading::UnderWay,
            Some(Discovered { answer: Err(cause), .. }) => Loading::after_failure(cause),
            Some(_) => Loading::Done,
        });
        let streams = self.streams.values().map(|stream| stream.loading);
        lookups.chain(streams).min().unwrap_or(Loading::Done)
    }

    pub fn request(&mut self, request: IoRequest) {
        self.requests.push(request);
    }

    /// Whatever silences one connection, such as a load balancer that fails over, has probably silenced the others too.
    /// Each would otherwise be found at a time of its own, and restart the timers of its runs once more.
    pub fn reconnect_all(&mut self, now: Timestamp) {
        if self
            .reconnected_all_at
            .is_some_and(|at| now < after(at, RECONNECT_ALL_INTERVAL))
        {
            return;
        }
        self.reconnected_all_at = Some(now);
        self.held_up_at = Some(now);
        self.requests
            .extend(self.streams.keys().map(|id| IoRequest::Reconnect(*id)));
    }

    /// The I/O that has been asked for since the last call, with the closing of all that has lost its last handle.
    pub fn take_requests(&mut self) -> Vec<IoRequest> {
        // A pin holds the handle of its fetch, so closing one task may release another.
        while let Some(id) = self.handles.take_released() {
            // Another task may have taken the key since, and must keep it.
            if let Some(Stream { key, .. }) = self.streams.remove(&id)
                && self.streams_by_key.get(&key).and_then(WeakHandle::upgrade).is_none()
            {
                self.streams_by_key.remove(&key);
            }
            if let Some(Lookup { api_version, .. }) = self.lookups.remove(&id)
                && self
                    .lookups_by_version
                    .get(&api_version)
                    .and_then(WeakHandle::upgrade)
                    .is_none()
            {
                self.lookups_by_version.remove(&api_version);
            }
            self.reads.remove(&id);
            self.pins.remove(id, &mut self.streams);
            self.requests.push(IoRequest::Close(id));
        }
        std::mem::take(&mut self.requests)
    }

    /// Events of a task that has been closed may still arrive, and touch nobody.
    pub fn apply(&mut self, event: CacheEvent, now: Timestamp) -> Touched {
        if let CacheEvent::Stream(
            _,
            StreamEvent::Failed {
                cause: ApiError::Silent,
                ..
            },
        ) = event
        {
            self.reconnect_all(now);
        }
        match event {
            CacheEvent::Stream(id, event) => match self.streams.get_mut(&id).map(|stream| stream.apply(id, event, now))
            {
                None | Some(StreamChange::Nothing) => Touched::Nobody,
                Some(StreamChange::Object { name, topics }) => Touched::Object {
                    stream: id,
                    name,
                    topics,
                },
                Some(StreamChange::Sync) => Touched::Holders(id),
                Some(StreamChange::FailedAgain) => Touched::Subscribers(Topic::answers(id)),
            },
            CacheEvent::Discovered { id, asked_at, answer } => {
                self.apply_discovery(id, Discovered { asked_at, answer })
            }
            CacheEvent::Read(id, result) => {
                let Some(slot) = self.reads.get_mut(&id) else {
                    return Touched::Nobody;
                };
                *slot = Some(result);
                Touched::Subscribers(Topic::answers(id))
            }
            CacheEvent::FetchedWhole(id, result) => {
                self.pins.receive(id, result, &mut self.streams);
                Touched::Subscribers(Topic::answers(id))
            }
        }
    }

    fn apply_discovery(&mut self, id: TaskId, new: Discovered) -> Touched {
        let Some(lookup) = self.lookups.get_mut(&id) else {
            return Touched::Nobody;
        };
        let touched = match &lookup.latest {
            // What is known stays known through an outage.
            Some(known) if known.answer.is_ok() && new.answer.is_err() => {
                self.requests.push(IoRequest::Rediscover(id));
                return Touched::Nobody;
            }
            Some(known) if known.answer == new.answer => Touched::Subscribers(Topic::answers(id)),
            _ => Touched::Holders(id),
        };
        lookup.latest = Some(new);
        touched
    }
}
