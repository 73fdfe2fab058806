//! Operators report success before it is true, so a custom resource is judged together with what it owns.
//!
//! Its workloads must be stable, and their new pods fail the run as they would if the workload were the target. Its
//! Jobs, its bare Pods and the kinds of its rule's `owns` explain a wait.

mod examiner;
mod together;
mod tree;

pub use together::judge_together;
pub use tree::OWNED_KINDS;

#[cfg(test)]
mod tests;
