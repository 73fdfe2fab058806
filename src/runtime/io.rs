//! Carries out the engine's requests as tasks, which report into one queue.

use std::{collections::HashMap, sync::Arc};

use k8s_openapi::jiff::Timestamp;
use kube::Client;
use serde_json::value::RawValue;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};

use super::{
    clock::now,
    decode::decode,
    discovery::keep_discovering,
    list_watch::{Restarts, list_watch},
    snapshot::SnapshotReader,
    task::Task,
    whole_objects::{PinGuard, PinnedObjects, fetch_whole},
};
use crate::{
    cache::{CacheEvent, IoRequest, StreamEvent, TaskId},
    engine::Input,
};

/// Tasks go on receiving while the engine works, so that events get their true time. Beyond this many they wait, so
/// that a slow engine cannot fill memory.
const MAX_QUEUED_EVENTS: usize = 1024;

pub struct Received {
    pub at: Timestamp,
    pub input: Input,
    /// An event's place in the queue is given up when this is dropped.
    _place: Option<OwnedSemaphorePermit>,
}

/// The sending end of the queue.
#[derive(Clone)]
pub struct Inbox {
    queue: mpsc::UnboundedSender<Received>,
    places: Arc<Semaphore>,
}

/// What a stream does once it has listed its collection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AfterList {
    Watch,
    /// A verdict on the present needs no watch, and so no right to watch.
    Stop,
}

pub struct Io {
    client: Client,
    after_list: AfterList,
    pub inbox: Inbox,
    tasks: HashMap<TaskId, (Task, Control)>,
    pins: HashMap<TaskId, PinGuard>,
    reader: Arc<SnapshotReader>,
}

enum Control {
    Stream(Arc<Restarts>, PinnedObjects),
    Lookup(Arc<Notify>),
    Read,
}

impl Inbox {
    /// Queues an input that takes no place, because its sender cannot wait.
    pub fn send(&self, input: Input) {
        let _ = self.queue.send(Received {
            at: now(),
            input,
            _place: None,
        });
    }

    async fn report(&self, event: CacheEvent) {
        let mut place = self.places.clone().try_acquire_owned().ok();
        if place.is_none() {
            place = self.places.clone().acquire_owned().await.ok();
            self.send(Input::HeldUp);
        }
        let _ = self.queue.send(Received {
            at: now(),
            input: Input::Cache(event),
            _place: place,
        });
    }
}

impl Io {
    pub fn new(client: Client, after_list: AfterList) -> (Self, mpsc::UnboundedReceiver<Received>) {
        let (queue, received) = mpsc::unbounded_channel();
        let inbox = Inbox {
            queue,
            places: Arc::new(Semaphore::new(MAX_QUEUED_EVENTS)),
        };
        (
            Self {
                reader: SnapshotReader::new(client.clone()),
                client,
                after_list,
                inbox,
                tasks: HashMap::new(),
                pins: HashMap::new(),
            },
            received,
        )
    }

    pub fn execute(&mut self, request: IoRequest) {
        let (client, inbox) = (self.client.clone(), self.inbox.clone());
        match request {
            IoRequest::OpenStream(id, key, rule) => {
                let restarts = Arc::new(Restarts::default());
                let pinned = PinnedObjects::default();
                let after_list = self.after_list;
                self.spawn(id, Control::Stream(restarts.clone(), pinned.clone()), async move {
                    let decode = |raw: &RawValue| pinned.complete(decode(raw, rule, key.detail), raw);
                    let inbox = &inbox;
                    let report = |event| async move {
                        let is_last = after_list == AfterList::Stop && matches!(event, StreamEvent::Listed { .. });
                        inbox.report(CacheEvent::Stream(id, event)).await;
                        if is_last {
                            std::future::pending::<()>().await;
                        }
                    };
                    list_watch(client, key.collection, &restarts, decode, report).await;
                });
            }
            IoRequest::Discover(id, api_version) => {
                let again = Arc::new(Notify::new());
                self.spawn(id, Control::Lookup(again.clone()), async move {
                    let report = |asked_at, answer| inbox.report(CacheEvent::Discovered { id, asked_at, answer });
                    keep_discovering(client, api_version, &again, report).await;
                });
            }
            IoRequest::Read(id, collections) => {
                let reader = self.reader.clone();
                self.spawn(id, Control::Read, async move {
                    inbox
                        .report(CacheEvent::Read(id, reader.read_all(&collections).await))
                        .await;
                });
            }
            IoRequest::Pin { id, stream, filter } => {
                if let Some((_, Control::Stream(_, pinned))) = self.tasks.get(&stream) {
                    self.pins.insert(id, pinned.add(id, filter));
                }
            }
            IoRequest::FetchWhole {
                id,
                pin,
                collection,
                delay,
            } => {
                let reader = self.reader.clone();
                self.spawn(id, Control::Read, async move {
                    tokio::time::sleep(delay).await;
                    let collections = [collection];
                    let fetched = reader
                        .paced(&collections, |collection| fetch_whole(&client, collection))
                        .await;
                    let objects = fetched.map(|lists| lists.into_iter().flatten().collect());
                    inbox.report(CacheEvent::FetchedWhole(pin, objects)).await;
                });
            }
            IoRequest::Reconnect(id) => {
                if let Some((_, Control::Stream(restarts, _))) = self.tasks.get(&id) {
                    restarts.reconnect.notify_waiters();
                }
            }
            IoRequest::Relist(id) => {
                if let Some((_, Control::Stream(restarts, _))) = self.tasks.get(&id) {
                    restarts.relist.notify_waiters();
                }
            }
            IoRequest::Rediscover(id) => {
                if let Some((_, Control::Lookup(again))) = self.tasks.get(&id) {
                    again.notify_one();
                }
            }
            IoRequest::Close(id) => {
                self.tasks.remove(&id);
                self.pins.remove(&id);
            }
        }
    }

    fn spawn(&mut self, id: TaskId, control: Control, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.insert(id, (Task::spawn(work), control));
    }
}
