//! Tells whether the Kubernetes rollout that you caused started, and whether it finished or failed.
//!
//! Arm a [`Rollout`], make your change, and await each stage. The baseline is recorded first, so the old, healthy state
//! is never taken for success. Nothing is installed in the cluster.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use k8s_openapi::api::apps::v1::StatefulSet;
//! use rolloutwatch::{Rollout, Target};
//!
//! # async fn change_the_config() -> Result<(), kube::Error> { Ok(()) }
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = kube::Client::try_default().await?;
//! let target = Target::named::<StatefulSet>("db");
//! let mut rollout = Rollout::of(client, target).timeout(Duration::from_secs(600)).arm().await?;
//!
//! change_the_config().await?;
//!
//! rollout.started().await?;
//! let report = rollout.done().await?;
//! println!("{report}");
//! # Ok(())
//! # }
//! ```
//!
//! [`Rollout::of_release`] follows all objects of a [`Release`] to one verdict. [`assess`] judges a single object with
//! no cluster, [`Rules`] teach it your own kinds, and [`api`] has the types of the custom resources.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | The `rolloutwatch` command, and k8s-openapi's feature `earliest` |
//! | `controller` | `cli`, and its `controller` subcommand |
//!
//! Both are on by default. For the library alone, set `default-features = false`, and enable one of k8s-openapi's version
//! features yourself.

#![deny(missing_docs)]
#![cfg_attr(
    not(feature = "controller"),
    allow(dead_code, unused_imports, reason = "the command uses more of the core")
)]

// A module imports only from those above it, which tests/architecture.rs checks. All are pure down to `recorder`.
pub mod api;

mod hash;
mod json;
mod text;
mod time;

mod api_error;

mod rules;

mod tracker;

mod run;

mod monitor;

#[cfg(feature = "cli")]
mod history;

mod cache;

mod engine;

#[cfg(feature = "controller")]
mod recorder;

mod runtime;

mod library;

#[cfg(feature = "controller")]
mod controller;

/// The binary's entry point. It is internal, and may change in any release.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[cfg(test)]
mod simulation;

/// This compiles the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../docs/guides/end-to-end-tests.md")]
#[doc = include_str!("../docs/reference/library.md")]
struct Manual;

pub use library::{Error, Judgement, Release, Report, Rollout, RolloutBuilder, Rules, Target, Update, assess};
pub use rules::Verdict;
pub use run::Transition;
