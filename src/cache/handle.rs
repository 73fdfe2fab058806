//! Shared ownership of streams, discovery lookups and reads. Each is closed when its last handle is dropped.

use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Names a stream, a discovery lookup or a consistent read. An id is never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(u64);

#[derive(Clone)]
pub struct Handle(Arc<Ownership>);

/// A handle that keeps nothing open.
pub struct WeakHandle(Weak<Ownership>);

struct Ownership {
    id: TaskId,
    released: Arc<Mutex<Vec<TaskId>>>,
}

/// Gives out handles, and knows which tasks have lost their last one.
#[derive(Default)]
pub struct Handles {
    issued: u64,
    released: Arc<Mutex<Vec<TaskId>>>,
}

impl Handles {
    pub fn issue(&mut self) -> Handle {
        self.issued += 1;
        Handle(Arc::new(Ownership {
            id: TaskId(self.issued),
            released: self.released.clone(),
        }))
    }

    pub fn take_released(&mut self) -> Option<TaskId> {
        self.released.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }
}

impl Handle {
    pub fn id(&self) -> TaskId {
        self.0.id
    }

    pub fn downgrade(&self) -> WeakHandle {
        WeakHandle(Arc::downgrade(&self.0))
    }
}

impl WeakHandle {
    pub fn upgrade(&self) -> Option<Handle> {
        self.0.upgrade().map(Handle)
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        self.released
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(self.id);
    }
}
