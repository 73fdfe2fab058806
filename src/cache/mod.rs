//! What is known of the cluster, and how far it can be trusted. This module is pure.
//!
//! [`Informers`] holds one [`Store`] for each watch stream, and shares it among all runs. It asks for I/O with
//! [`IoRequest`]s, and is told the results as [`CacheEvent`]s. [`CacheTrust`] decides for one run whether those caches
//! may be believed, and proves it with a consistent read where that is in doubt.

mod consistent_read;
mod handle;
mod informers;
mod loading;
mod pins;
mod protocol;
mod store;
mod stream;
mod topic;
mod trust;

pub use consistent_read::Dependency;
pub use handle::{Handle, TaskId};
pub use informers::{Informers, Touched};
pub use loading::Loading;
pub use protocol::{
    CacheEvent, Collection, IoRequest, ObjectFilter, ServedResource, Snapshot, StreamEvent, StreamKey, WholeObject,
    field_equals,
};
pub use store::Store;
pub use stream::{Stream, SyncState};
pub use topic::Topic;
pub use trust::CacheTrust;
