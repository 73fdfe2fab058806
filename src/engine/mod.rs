//! Inputs and the time go in, and effects come out. This module is pure: it has no clock, task, channel or random
//! number, so the same code runs under `runtime` and in the simulation.
//!
//! An [`Engine`] holds the runs and the caches that they share. For each reference of a run, a `MemberSet` finds the
//! streams that it needs (`resolve`), judges its members, and subscribes to the parts of the caches that it read. An
//! event then judges again only the members that read what it touched. Events are never coalesced, so a state that
//! lasts for one event still counts.
//!
//! A monitor reads the caches in the same way. When it finds a start, the engine begins a run on that very event.
//!
//! The cost of an event does not grow with the width of its target. An owner of many pods is judged by a sample of them
//! (`pod_samples`). Runs on one object share its assessment, and all but the first only reword their status later if
//! nothing but its wording has changed.

mod access;
mod active_monitor;
mod active_run;
mod assess_once;
mod assessments;
mod cached_related;
mod cluster_rules;
mod dispatch;
mod member_set;
mod membership;
mod options;
mod owned_streams;
mod pod_samples;
mod related_streams;
mod resolve;
mod shared;
mod sources;
mod streams;
mod subscriptions;
mod typos;
mod view_parts;
mod warning_gate;

pub use active_monitor::NewMonitor;
pub use assess_once::{AssessOnce, AssessedReference};
pub use dispatch::{Effect, Engine, Input, Monitored, NewRun};
pub use options::{Options, StreamScope};
pub use subscriptions::RunId;
