//! One verdict for many objects of many kinds.
//!
//! A release is a run like any other, with the same phases, timers and decision. It differs in that each member has a
//! start of its own, and most members need not change at all.
//!
//! A [`ReleaseScope`] becomes a plan. `tracking` keeps the history of each member, `candidate` works out what each
//! must still do, `survey` sums that up, and `table` and `messages` put it into words.

mod candidate;
mod messages;
mod named;
mod row;
mod scope;
mod survey;
mod table;
mod tracking;
mod watch;

pub use messages::ReleaseMessages;
pub use named::{NamedObject, ObjectError};
pub use scope::{Chosen, ReleaseScope, ReleaseSettings};
pub use survey::Surveyor;
pub use table::{Conclusion, Table};
pub use tracking::ReleaseUpdate;
pub use watch::release_run_hash;
