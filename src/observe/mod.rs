//! Sight of the cluster: discovery, shared watch streams and their caches.
//!
//! Tasks do the I/O and send [`Message`]s. The [`Observer`] applies them one at a time, and says which [`Topic`]s each
//! one touched, so that its owner sees every state that the cluster went through.

mod backoff;
mod decode;
mod discovery;
mod feed;
mod observer;
mod proof;
pub mod request;
mod store;
mod wariness;

pub use backoff::Backoff;
pub use discovery::{ApiResource, resources_of};
pub use feed::{Event, Source, follow};
pub use observer::{Message, Observer, StreamId, StreamKey, StreamState, Topic};
pub use proof::{Probe, Proof};
pub use request::Failure;
pub use store::Store;

use k8s_openapi::jiff::Timestamp;

/// The time, as precisely as status stores it.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

/// A task that stops when this is dropped.
pub struct Task(tokio::task::JoinHandle<()>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
