//! Who read which part of the caches.

use std::{collections::BTreeSet, sync::Arc};

use crate::cache::Topic;

/// This names a run, or a monitor for one kind. The engine's owner chooses the ids, and never uses one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

impl RunId {
    /// The ids from here on are for the runs that monitors begin, and the engine chooses those.
    pub const FIRST_OF_ENGINE: u64 = 1 << 63;
}

/// The part of a run that read a topic. References are numbered as in the plan.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subscriber {
    ConsistentRead,
    /// The object that changed may have joined the reference, left it, or be one of its members.
    Reference(u32),
    /// The object that changed is related to this member, as a pod is to its Deployment.
    Member(u32, Arc<str>),
}

impl Subscriber {
    /// Returns the place of the reference, and the name of the member, that a change of `object` concerns.
    pub fn member<'a>(&'a self, object: &'a Arc<str>) -> Option<(usize, &'a Arc<str>)> {
        match self {
            Self::ConsistentRead => None,
            Self::Reference(index) => Some((*index as usize, object)),
            Self::Member(index, member) => Some((*index as usize, member)),
        }
    }
}

#[derive(Default)]
pub struct Subscriptions(BTreeSet<(Topic, RunId, Subscriber)>);

impl Subscriptions {
    /// Moves a subscriber from the topics in `held` to those in `wanted`, and leaves those in `held`.
    pub fn replace(&mut self, run: RunId, subscriber: &Subscriber, held: &mut Box<[Topic]>, mut wanted: Vec<Topic>) {
        wanted.sort_unstable();
        wanted.dedup();
        if **held == *wanted {
            return;
        }
        for dropped in held.iter().filter(|topic| wanted.binary_search(topic).is_err()) {
            self.0.remove(&(*dropped, run, subscriber.clone()));
        }
        for added in wanted.iter().filter(|topic| held.binary_search(topic).is_err()) {
            self.0.insert((*added, run, subscriber.clone()));
        }
        *held = wanted.into();
    }

    pub fn of(&self, topic: Topic) -> impl Iterator<Item = (RunId, &Subscriber)> {
        let from_topic = self.0.range((topic, RunId(0), Subscriber::ConsistentRead)..);
        from_topic
            .take_while(move |(known, ..)| *known == topic)
            .map(|(_, run, subscriber)| (*run, subscriber))
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
