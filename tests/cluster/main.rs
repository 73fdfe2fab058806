//! The binary against a real control plane, from the outside. The tests mostly wait: use `--test-threads=24`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test stops at the first fault"
)]

#[path = "../support/mod.rs"]
mod support;

mod scenarios;
mod standalone;

/// These are about the controller, or a RolloutWatch as a stored object.
mod controller {
    mod access;
    mod admission;
    mod chart;
    mod chart_sinks;
    mod edits;
    mod examples;
    mod helm;
    mod kubectl;
    mod monitor_admission;
    mod notifications;
    mod observability;
    mod owned_access;
    mod releases;
    mod replicas;
    mod restarts;
    mod rules;
    mod sinks;
    mod unseen_undo;
    mod validation;
}

mod manual;
/// These are about RolloutMonitors.
mod monitors {
    mod outages;
    mod records;
    mod rollouts;
    mod stream_order;
}

/// These inject a fault while runs are under way.
mod faults {
    pub mod connection;
    mod processes;
    pub mod streams;
    mod throttling;
    mod unsynced;
    mod writes;
}

mod denied;
mod dist;
mod library;
mod limits;
/// These are about the command line itself.
mod cli {
    mod access;
    mod all_namespaces;
    mod check;
    mod descendants;
    mod details;
    mod endings;
    mod help;
    mod history;
    mod invocation;
    mod kubeconfig;
    mod messages;
    mod output;
    mod place;
    mod plugin;
    mod release;
    mod reports;
    mod requests;
    mod rules;
    mod run;
    mod stored;
    mod targets;
    mod terminal;
    mod wait;
}

mod harness;
