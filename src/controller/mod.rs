//! Reads RolloutWatches and ReleaseWatches, and writes their status and Events. It also creates the watches of
//! RolloutMonitors, and writes the status of those and of RolloutRules.
//!
//! One task owns the engine and all that is known of the watches, so there are no locks. Writes run beside it and
//! report back. The Lease and the probes have a thread of their own.
//!
//! A standby does all that a leader does, but for writing. Each status that the leader writes replaces the standby's own
//! run, so a standby that is promoted is up to date, and has only to store what the old leader had not.
//!
//! kube-runtime's `Controller` does not serve here. It coalesces events and reconciles the latest state, so a stage that
//! lasts for one event could be missed, and it has no order of urgency among writes. The watches come through our own
//! `list_watch` for the reasons given there.

mod events;
mod health;
mod leadership;
mod lease;
mod metrics;
mod monitor_requests;
mod monitors;
mod notify;
mod once_warning;
mod process;
mod requests;
mod rule_status;
mod server;
mod side_thread;
mod status_writer;
mod watch_state;
mod watches;
mod workload_metrics;
mod write_queue;
mod write_schedule;

pub use notify::{Sink, SinkFormat, SinkUrl, is_logged_by_client, parse_url};
pub use process::{LeaseSettings, Settings, StartError, run};
pub use side_thread::SideThread;
