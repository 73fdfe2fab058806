//! The resources `RolloutWatch`, `ReleaseWatch`, `RolloutMonitor` and `RolloutRule`: what a user asks for, and what the
//! controller reports. No I/O.

mod constraint;
mod crd;
mod defaults;
mod duration;
mod error;
mod limits;
mod monitor;
mod record;
mod reference;
mod release;
mod release_status;
mod rule;
mod rule_check;
mod rule_validation;
mod selector;
mod spec;
mod status;
mod validation;

pub(crate) use crd::NO_CONTROLLER;
pub use crd::{crd, monitor_crd, release_crd};
pub(crate) use duration::DurationError;
pub use duration::GoDuration;
pub(crate) use error::SpecError;
pub(crate) use limits::{MAX_EXPECTED_TEXT, MAX_EXPRESSION_LENGTH};
#[doc(hidden)]
pub use monitor::KindMemory;
pub(crate) use monitor::{MONITOR_LABEL, NOTIFY, NOTIFY_ON_FAILURE};
pub use monitor::{Notify, RolloutMonitor, RolloutMonitorSpec, RolloutMonitorStatus, WatchTemplate};
#[doc(hidden)]
pub use record::{
    ChangeMemory, DisplayMemory, MemberMemory, NotificationMemory, RolloutMemory, RunMemory, TroubleClock,
};
pub use reference::{ConditionTest, Expressions, Reference, Scope};
pub use release::{MemberKind, MemberSelection, ReleaseBaseline, ReleaseExpect, ReleaseWatch, ReleaseWatchSpec};
pub use release_status::{MemberChange, MemberOutcome, ReleaseMember, ReleaseWatchStatus};
pub(crate) use rule::{EachItem, ReplicaPaths};
pub use rule::{RolloutRule, RolloutRuleSpec, RolloutRuleStatus};
pub(crate) use rule_check::Check;
pub(crate) use rule_validation::{validate_check, validate_rule};
pub use selector::{Operator, Requirement, Selector};
pub use spec::{Baseline, Expect, IfSuperseded, IfUnchanged, IfUnverified, RolloutWatch, RolloutWatchSpec};
pub use status::{Blocker, Outcome, Progress, Reason, RolloutWatchStatus};
pub(crate) use validation::{
    is_sink_name, validate, validate_helm_release, validate_member_kind, validate_monitor, validate_namespace,
    validate_release, validate_selector, validate_settings,
};
