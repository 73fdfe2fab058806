//! Tells whether the Kubernetes rollout that you caused started, and whether it finished or failed.
//!
//! The library's public part is [`api`], the types of the `RolloutWatch` resource. Each module below
//! imports only from those above it.

pub mod api;

mod hash;
mod json;
mod text;

mod rules;

mod stages;

mod observe;

mod engine;

mod controller;

/// The binary's entry point. Internal: it may change in any release.
#[doc(hidden)]
pub mod cli;
