//! Gives each rollout that a monitor finds exactly one watch, and prunes the watches. This module is pure.
//!
//! The engine begins a run as soon as a rollout starts. The [`Recorder`] then asks for a watch, and hands the run over
//! when that watch arrives. Three things keep the count exact when a process dies at any point:
//!
//! - The name of a watch follows from its workload and its number, so it cannot be created twice.
//! - Each status of a watch holds the workload's baseline at that time. A watch that has no status counts for
//!   nothing: the next process finds the same start, and takes that watch over.
//! - The monitor's status holds the baseline of every workload (`baselines`). It may lag behind the watches, but is never
//!   ahead of them. A new leader resumes from the later of the two.

mod action;
mod baselines;
mod link;
mod monitor_state;
mod monitors;
mod recording;
mod series;
mod status;
mod stored_monitor;

pub use action::{Action, MetricChange, MonitorWrite, WorkloadLabels, WriteOutcome, WriteTicket};
pub use link::WatchLink;
pub use monitors::Recorder;
pub use series::StoredRun;
pub use stored_monitor::{StoredMonitor, id_of_monitor};
