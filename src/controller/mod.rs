//! Reads RolloutWatches and ReleaseWatches, and writes their status and Events. It also writes the status of
//! RolloutRules.
//!
//! One task owns the engine and all that is known of the watches, so there are no locks. Writes run beside it and
//! report back. A process that loses its Lease drops all of that, and resumes from status if it leads again.
//!
//! kube-runtime's `Controller` does not serve here. It coalesces events and reconciles the latest state, so a stage that
//! lasts for one event could be missed, and it has no order of urgency among writes. The watches come through our own
//! `list_watch` for the reasons given there.

mod events;
mod lease;
mod metrics;
mod once_warning;
mod process;
mod requests;
mod rule_status;
mod server;
mod status_writer;
mod watch_state;
mod watches;
mod write_queue;

pub use process::{Settings, StartError, run};
