//! All I/O for the engine: lists and watches, discovery, consistent reads, the clock and timers.
//!
//! The [`Driver`] owns an engine. It turns each effect into a task, and puts what the tasks report into one queue,
//! stamped with the time of receipt. The controller and the library both use it.

mod clock;
mod decode;
mod discovery;
mod driver;
mod io;
mod list_watch;
pub mod pager;
pub mod request;
mod snapshot;
mod startup_grace;
#[cfg(feature = "cli")]
pub mod stored_watch;
mod task;
mod whole_objects;

pub use clock::{now, sleep_until, with_jitter};
pub use decode::decode;
pub use discovery::served_resources;
pub use driver::{Driver, assess_once};
pub use io::Inbox;
pub use list_watch::{Decoded, Restarts, list_watch};
pub use task::Task;
