//! A custom rule is a RolloutRule that has been checked and compiled. The catalog's rules, the cluster's and the user's
//! own are all of this form, and docs/reference/rules.md explains it.

mod check;
mod compile;
mod starts;
mod status;

pub use compile::{CustomRule, RuleError, RuleSource};
pub use starts::{awaited_start, revision, start_signals};
pub use status::{assess, is_statusless};

#[cfg(test)]
mod tests;
