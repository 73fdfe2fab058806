//! Names for the parts of a cache, so that an event wakes only those who read its part.

use std::hash::Hash;

use super::handle::TaskId;
use crate::hash::{self, Uid};

/// A topic is a hash. If two collide, something is judged again needlessly, and no harm is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic(u64);

impl Topic {
    pub fn name(stream: TaskId, namespace: &str, name: &str) -> Self {
        Self::of(stream, (namespace, name))
    }

    pub fn namespace(stream: TaskId, namespace: &str) -> Self {
        Self::of(stream, namespace)
    }

    pub fn owner(stream: TaskId, owner: Uid) -> Self {
        Self::of(stream, owner)
    }

    /// Each answer that a task gets, even if it is the same as the last one.
    pub fn answers(task: TaskId) -> Self {
        Self::of(task, ())
    }

    fn of(task: TaskId, key: impl Hash) -> Self {
        Self(hash::in_memory((task, key)))
    }
}
