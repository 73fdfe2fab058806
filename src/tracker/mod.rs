//! Follows one object through a run. This module is pure.
//!
//! A rule says how an object is now. A [`Tracker`] remembers how it was, and so can tell a start, a rollback and a
//! stale status. The timers of `failureGracePeriod` and `stableFor` are here too.

mod baseline;
mod change;
mod event;
mod evidence;
mod failures;
mod object;
mod pod_history;
mod result;
mod revisions;
mod settling;
mod workload_history;

pub use baseline::BaselineState;
pub use change::{ChangeHistory, ChangeState, Ending};
pub use event::Event;
pub use evidence::{Evidence, FirstSeen, Verification};
pub use failures::{FailureTimer, FailureTimers};
pub use object::{Completion, Context, Expectation, Present, Role, TargetStage, TargetState, Tracker};
pub use pod_history::PodHistory;
pub use result::MemberResult;
pub use revisions::{Origin, RevisionHistory};
pub use settling::{Continuity, Settling};
pub use workload_history::OperatorDue;
