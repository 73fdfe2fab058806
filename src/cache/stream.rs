//! The cache of one watch stream, and whether it is in sync.

use std::{collections::HashSet, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    handle::TaskId,
    loading::Loading,
    protocol::{StreamEvent, StreamKey},
    store::Store,
    topic::Topic,
};
use crate::{api_error::ApiError, hash::Uid, rules::Object};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyncState {
    /// The first list is under way.
    Syncing,
    /// The store holds old objects, which a list is replacing.
    Relisting,
    /// The store is no older than `as_of`, when its list began, and a watch keeps it up to date.
    Synced { as_of: Timestamp },
    /// The watch has been open again since `at`. Nobody knows when its replay ends, so it vouches for no moment.
    Resumed { at: Timestamp },
    /// The attempt that began at `attempted_at` failed.
    Lost { attempted_at: Timestamp, cause: ApiError },
}

pub struct Stream {
    pub key: StreamKey,
    pub sync: SyncState,
    pub loading: Loading,
    pub store: Store,
    /// This rises whenever the store may have changed with no event to say how.
    pub generation: u64,
    /// The highest resourceVersion seen.
    pub position: u64,
    /// The resourceVersion of the last change to an object.
    pub last_change: u64,
    pub heard_at: Option<Timestamp>,
    pub was_watched: bool,
    /// The objects that the list under way has brought so far.
    listed: HashSet<Uid>,
    /// How many lists the stream has begun.
    lists_begun: u8,
}

/// What one event did to a stream.
#[derive(Debug, PartialEq, Eq)]
pub enum StreamChange {
    Nothing,
    Object {
        name: Arc<str>,
        topics: Vec<Topic>,
    },
    Sync,
    /// Another attempt failed just as the last one did.
    FailedAgain,
}

impl Stream {
    pub fn new(key: StreamKey) -> Self {
        Self {
            key,
            sync: SyncState::Syncing,
            loading: Loading::UnderWay,
            store: Store::default(),
            generation: 0,
            position: 0,
            last_change: 0,
            heard_at: None,
            was_watched: false,
            listed: HashSet::new(),
            lists_begun: 0,
        }
    }

    pub fn apply(&mut self, id: TaskId, event: StreamEvent<Object>, now: Timestamp) -> StreamChange {
        self.heard_at = Some(now);
        self.loading = self.loading.after(&event);
        if matches!(event, StreamEvent::Listing { .. }) {
            self.lists_begun = self.lists_begun.saturating_add(1);
        }
        match event {
            StreamEvent::Applied(object) => {
                let topics = self.touch(id, &object);
                let name = object.name.clone();
                changed(id, name, topics, self.store.insert(object))
            }
            StreamEvent::Deleted(object) => {
                let topics = self.touch(id, &object);
                let removed = self.store.remove(&object.namespace, &object.name);
                changed(id, object.name, topics, removed)
            }
            StreamEvent::Page(objects) => {
                for object in objects {
                    self.listed.insert(object.uid);
                    self.last_change = self.last_change.max(object.version);
                    self.store.insert(object);
                }
                StreamChange::Nothing
            }
            StreamEvent::Watching => {
                self.was_watched = true;
                StreamChange::Nothing
            }
            StreamEvent::Expired | StreamEvent::Listing { .. } => {
                self.listed.clear();
                match self.sync {
                    SyncState::Synced { .. } | SyncState::Resumed { .. } => self.enter(SyncState::Relisting),
                    // A list that keeps failing halfway is one failure, so a lost stream stays so until a list is whole.
                    SyncState::Syncing | SyncState::Relisting | SyncState::Lost { .. } => StreamChange::Nothing,
                }
            }
            StreamEvent::Listed { began, version } => {
                let some_are_gone = self.store.keep_only(&std::mem::take(&mut self.listed));
                // After a restore of etcd, the last change that was seen lies in a future that never comes.
                if some_are_gone || self.last_change > version {
                    self.last_change = version;
                }
                self.position = version;
                self.enter(SyncState::Synced { as_of: began })
            }
            StreamEvent::Resumed => self.enter(SyncState::Resumed { at: now }),
            StreamEvent::Failed { began, cause } => {
                let is_repeat = matches!(&self.sync, SyncState::Lost { cause: known, .. } if *known == cause);
                let change = self.enter(SyncState::Lost {
                    attempted_at: began,
                    cause,
                });
                if is_repeat { StreamChange::FailedAgain } else { change }
            }
        }
    }

    /// When the stream's first list last brought a page. Later lists do not count, because they may never stop coming.
    pub fn paged_at(&self) -> Option<Timestamp> {
        let is_first_list = self.sync == SyncState::Syncing && self.lists_begun == 1;
        if is_first_list { self.heard_at } else { None }
    }

    /// Whether the apiserver refuses the stream, because it is not granted or its kind is not installed.
    pub fn is_refused(&self) -> bool {
        matches!(&self.sync, SyncState::Lost { cause, .. } if cause.is_refusal())
    }

    fn enter(&mut self, sync: SyncState) -> StreamChange {
        self.sync = sync;
        self.generation += 1;
        StreamChange::Sync
    }

    fn touch(&mut self, id: TaskId, object: &Object) -> Vec<Topic> {
        self.position = self.position.max(object.version);
        self.last_change = object.version;
        let mut topics = vec![
            Topic::name(id, &object.namespace, &object.name),
            Topic::namespace(id, &object.namespace),
        ];
        topics.extend(object.ties().map(|(_, owner)| Topic::owner(id, owner)));
        topics
    }
}

/// An object may have changed its owner, so the owner of its earlier state is touched too.
fn changed(id: TaskId, name: Arc<str>, mut topics: Vec<Topic>, earlier: Option<Arc<Object>>) -> StreamChange {
    let earlier_owners = earlier.iter().flat_map(|earlier| earlier.ties());
    topics.extend(earlier_owners.map(|(_, owner)| Topic::owner(id, owner)));
    topics.sort_unstable();
    topics.dedup();
    StreamChange::Object { name, topics }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        cache::{Collection, handle::Handles},
        rules::{Detail, testing::NOW},
    };

    #[test]
    fn a_lost_stream_stays_so_until_a_list_is_whole() {
        let id = Handles::default().issue().id();
        let mut stream = Stream::new(StreamKey {
            collection: Collection::default(),
            detail: Detail::Target,
        });
        let failed = || StreamEvent::Failed {
            began: NOW,
            cause: ApiError::Silent,
        };
        let lost = || SyncState::Lost {
            attempted_at: NOW,
            cause: ApiError::Silent,
        };
        for (event, change, sync) in [
            (failed(), StreamChange::Sync, lost()),
            (StreamEvent::Listing { began: NOW }, StreamChange::Nothing, lost()),
            (failed(), StreamChange::FailedAgain, lost()),
            (
                StreamEvent::Listed { began: NOW, version: 1 },
                StreamChange::Sync,
                SyncState::Synced { as_of: NOW },
            ),
            (StreamEvent::Expired, StreamChange::Sync, SyncState::Relisting),
        ] {
            assert_eq!(stream.apply(id, event, NOW), change);
            assert_eq!(stream.sync, sync);
        }
    }
}
