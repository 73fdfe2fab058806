//! The streams and discovery lookups in use, each shared by all who ask for it.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;
use kube::Client;
use serde_json::value::RawValue;
use tokio::sync::{Notify, mpsc};

use super::{
    ApiResource, Backoff, Event, Failure, Source, Task, decode::decode, follow, resources_of, store::Store,
    wariness::Wariness,
};
use crate::{
    hash::Uid,
    rules::{Detail, Object, Rule},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(u64);

/// Something to be told about. Two may share a hash, which costs only a needless look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// The state of a stream or of a discovery lookup. It runs for as long as this has a subscriber.
    State(StreamId),
    Part(u64),
}

impl Topic {
    fn part(stream: StreamId, key: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (stream, key).hash(&mut hasher);
        Self::Part(hasher.finish())
    }

    pub fn name(stream: StreamId, namespace: &str, name: &str) -> Self {
        Self::part(stream, (namespace, name))
    }

    pub fn namespace(stream: StreamId, namespace: &str) -> Self {
        Self::part(stream, namespace)
    }

    pub fn owner(stream: StreamId, owner: Uid) -> Self {
        Self::part(stream, owner)
    }

    /// Each further attempt of a stream or lookup, whatever it finds.
    pub fn attempts(stream: StreamId) -> Self {
        Self::part(stream, ())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StreamKey {
    pub source: Source,
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamState {
    Listing,
    Live,
    Failed(Failure),
}

pub struct Stream {
    pub source: Source,
    pub state: StreamState,
    pub store: Store,
    /// When the latest list, or failed attempt, began.
    pub attempted_at: Timestamp,
    /// The highest resourceVersion seen.
    pub position: u64,
    pub heard_at: Timestamp,
    watched: bool,
    last_change: u64,
    listed: HashSet<Uid>,
    kick: Arc<Notify>,
    _task: Task,
}

/// What discovery says of one group and version.
pub struct Served {
    pub id: StreamId,
    /// With the time of asking.
    pub answer: Option<(Result<Vec<ApiResource>, Failure>, Timestamp)>,
    again: Arc<Notify>,
    _task: Task,
}

impl Served {
    /// Asks again, after a delay that grows.
    pub fn doubt(&self) {
        self.again.notify_one();
    }
}

pub enum Message {
    Stream(StreamId, Event<Object>),
    Discovered(String, Result<Vec<ApiResource>, Failure>, Timestamp),
}

pub struct Observer {
    client: Client,
    out: mpsc::Sender<Message>,
    ids: HashMap<StreamKey, StreamId>,
    streams: HashMap<StreamId, Stream>,
    served: HashMap<String, Served>,
    next_id: u64,
}

impl Observer {
    pub fn new(client: Client) -> (Self, mpsc::Receiver<Message>) {
        // Short, so that a slow reader holds the streams back instead of filling memory.
        let (out, messages) = mpsc::channel(32);
        (
            Self { client, out, ids: HashMap::new(), streams: HashMap::new(), served: HashMap::new(), next_id: 0 },
            messages,
        )
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    fn new_id(&mut self) -> StreamId {
        self.next_id += 1;
        StreamId(self.next_id)
    }

    /// Starts the stream if need be.
    pub fn open(&mut self, key: StreamKey, rule: &'static Rule) -> StreamId {
        if let Some(id) = self.ids.get(&key) {
            return *id;
        }
        let (id, kick) = (self.new_id(), Arc::new(Notify::new()));
        let (client, source, out, kicked) = (self.client.clone(), key.source.clone(), self.out.clone(), kick.clone());
        let decode = move |raw: &RawValue| decode(raw, rule, key.detail);
        let task =
            async move { follow(client, source, &kicked, decode, |event| Message::Stream(id, event), out).await };
        let stream = Stream {
            source: key.source.clone(),
            state: StreamState::Listing,
            store: Store::default(),
            attempted_at: Timestamp::MIN,
            position: 0,
            heard_at: Timestamp::MIN,
            watched: false,
            last_change: 0,
            listed: HashSet::new(),
            kick,
            _task: Task::spawn(task),
        };
        self.streams.insert(id, stream);
        self.ids.insert(key, id);
        id
    }

    pub fn stream(&self, id: StreamId) -> Option<&Stream> {
        self.streams.get(&id)
    }

    /// The resourceVersion of the last change that the stream has seen, if it is open.
    pub fn last_change(&self, key: &StreamKey) -> Option<u64> {
        Some(self.stream(*self.ids.get(key)?)?.last_change)
    }

    pub fn states(&self) -> impl Iterator<Item = &StreamState> {
        self.streams.values().map(|stream| &stream.state)
    }

    /// Whether each stream has been watched, and not only listed, or else been refused.
    pub fn is_watching(&self) -> bool {
        let is_refused = |it: &Stream| matches!(it.state, StreamState::Failed(Failure { code: 403 | 404, .. }));
        self.streams.values().all(|stream| stream.watched || is_refused(stream))
    }

    pub fn reconnect(&self, id: StreamId) {
        self.streams.get(&id).into_iter().for_each(|stream| stream.kick.notify_waiters());
    }

    /// Starts the lookup if need be.
    pub fn discover(&mut self, api_version: &str) -> &Served {
        let id = self.new_id();
        self.served.entry(api_version.into()).or_insert_with(|| {
            let again = Arc::new(Notify::new());
            let task = look_up(self.client.clone(), api_version.into(), again.clone(), self.out.clone());
            Served { id, answer: None, again, _task: Task::spawn(task) }
        })
    }

    pub fn close(&mut self, id: StreamId) {
        self.streams.remove(&id);
        self.ids.retain(|_, known| *known != id);
        self.served.retain(|_, served| served.id != id);
    }

    pub fn apply(&mut self, message: Message, now: Timestamp) -> Vec<Topic> {
        match message {
            Message::Stream(id, event) => {
                self.streams.get_mut(&id).map_or_else(Vec::new, |it| it.apply(id, event, now))
            }
            Message::Discovered(api_version, answer, asked_at) => {
                let Some(served) = self.served.get_mut(&api_version) else { return Vec::new() };
                let topic = match served.answer.take() {
                    // What is known stays known through an outage.
                    Some(known @ (Ok(_), _)) if answer.is_err() => {
                        served.answer = Some(known);
                        served.doubt();
                        return Vec::new();
                    }
                    Some((known, _)) if known == answer => Topic::attempts(served.id),
                    _ => Topic::State(served.id),
                };
                served.answer = Some((answer, asked_at));
                vec![topic]
            }
        }
    }
}

impl Stream {
    fn apply(&mut self, id: StreamId, event: Event<Object>, now: Timestamp) -> Vec<Topic> {
        self.heard_at = now;
        let state = match event {
            Event::Applied(object) => {
                let mut topics = self.touch(id, &object);
                topics.extend(self.store.insert(object).and_then(|old| old.owner).map(|owner| Topic::owner(id, owner)));
                return topics;
            }
            Event::Deleted(object) => {
                let mut topics = self.touch(id, &object);
                let old = self.store.remove(&object.namespace, &object.name);
                topics.extend(old.and_then(|old| old.owner).map(|owner| Topic::owner(id, owner)));
                return topics;
            }
            Event::Page(objects) => {
                for object in objects {
                    self.listed.insert(object.uid);
                    self.last_change = self.last_change.max(object.version);
                    self.store.insert(object);
                }
                return Vec::new();
            }
            Event::Watching => {
                self.watched = true;
                return Vec::new();
            }
            Event::Listing => {
                self.listed.clear();
                // A list that fails halfway, again and again, is one failure.
                if matches!(self.state, StreamState::Failed(_)) {
                    return Vec::new();
                }
                StreamState::Listing
            }
            Event::Listed { began, version } => {
                if self.store.keep_only(&std::mem::take(&mut self.listed)) {
                    self.last_change = version;
                }
                (self.attempted_at, self.position) = (began, version);
                StreamState::Live
            }
            Event::Resumed => {
                // It has yet to catch up, so it vouches for no moment.
                self.attempted_at = Timestamp::MIN;
                StreamState::Live
            }
            Event::Failed(failure, began) => {
                self.attempted_at = began;
                StreamState::Failed(failure)
            }
        };
        let unchanged = std::mem::replace(&mut self.state, state) == self.state;
        vec![if unchanged { Topic::attempts(id) } else { Topic::State(id) }]
    }

    fn touch(&mut self, id: StreamId, object: &Object) -> Vec<Topic> {
        (self.position, self.last_change) = (self.position.max(object.version), object.version);
        let by_place = [Topic::name(id, &object.namespace, &object.name), Topic::namespace(id, &object.namespace)];
        by_place.into_iter().chain(object.owner.map(|owner| Topic::owner(id, owner))).collect()
    }
}

async fn look_up(client: Client, api_version: String, again: Arc<Notify>, out: mpsc::Sender<Message>) {
    let (mut backoff, mut wariness) = (Backoff::default(), Wariness::default());
    loop {
        let asked_at = super::now();
        let answer = resources_of(&client, &api_version, &mut wariness).await;
        if out.send(Message::Discovered(api_version.clone(), answer, asked_at)).await.is_err() {
            return;
        }
        tokio::time::sleep(backoff.next_delay()).await;
        let rested = std::time::Instant::now();
        again.notified().await;
        if rested.elapsed().as_secs() > 10 {
            backoff = Backoff::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failed_stream_stays_so_until_a_list_is_whole() {
        let client = Client::new(
            tower::service_fn(|_| std::future::pending::<Result<http::Response<kube::client::Body>, String>>()),
            "",
        );
        let (mut observer, _messages) = Observer::new(client);
        let id = observer.open(StreamKey { source: Source::default(), detail: Detail::Target }, &Rule::ANY);
        let (failure, now) = (Failure::unanswered("no answer"), Timestamp::UNIX_EPOCH);
        for (event, expected) in [
            (Event::Failed(failure.clone(), now), StreamState::Failed(failure.clone())),
            (Event::Listing, StreamState::Failed(failure)),
            (Event::Listed { began: now, version: 1 }, StreamState::Live),
            (Event::Listing, StreamState::Listing),
        ] {
            observer.apply(Message::Stream(id, event), now);
            assert_eq!(observer.stream(id).unwrap().state, expected);
        }
    }
}
