//! The `RolloutWatch` resource: what a user asks for, and what the controller reports. No I/O.

mod crd;
mod duration;
mod error;
mod record;
mod reference;
mod selector;
mod spec;
mod status;
mod validation;

pub(crate) use crd::NO_CONTROLLER;
pub use crd::crd;
pub use duration::GoDuration;
#[doc(hidden)]
pub use record::{MemberMemory, RunMemory, TroubleClock};
pub use reference::{ConditionTest, Expressions, Reference, Scope};
pub use selector::{Operator, Requirement, Selector};
pub use spec::{Baseline, Expect, IfSuperseded, IfUnchanged, IfUnverified, RolloutWatch, RolloutWatchSpec};
pub use status::{Blocker, Outcome, Progress, Reason, RolloutWatchStatus};
pub(crate) use validation::{MAX_EXPECTED_TEXT, MAX_EXPRESSION_LENGTH, validate, validate_selector};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
