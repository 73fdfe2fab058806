//! Finds the start of every rollout of the workloads of one kind, for a RolloutMonitor. This module is pure.
//!
//! A [`Detector`] keeps a baseline of each workload, and takes it anew after every observation. When a tracker finds a
//! start, the baseline from just before it goes to a new run. So that run judges the whole rollout as any armed run
//! would, however late its watch is created.

mod baseline;
mod before;
mod detector;
mod plan;

pub use baseline::WorkloadBaseline;
pub use before::{KnownWorkloads, Unlisted};
pub use detector::{Detector, NewRollout, WorkloadEvent};
pub use plan::{KindPlan, MonitorPlan, Retention, resource_of};
