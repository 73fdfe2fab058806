//! The binary against a real control plane, from the outside. The tests mostly wait: use `--test-threads=16`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test stops at the first fault")]

#[path = "../support/mod.rs"]
mod support;

/// These follow a run only through `Watch`, so they hold for any way of running it.
mod scenarios {
    mod baselines;
    mod cluster_api;
    mod conditions;
    mod daemon_sets;
    mod deployments;
    mod expectations;
    mod expressions;
    mod infrastructure;
    mod jobs;
    mod machines;
    mod odd_statuses;
    mod openshift_updates;
    mod operators;
    mod pod_expressions;
    mod pod_trouble;
    mod pods;
    mod requirements;
    mod selectors;
    mod stateful_sets;
    mod timing;
    mod undo;
    mod workload_selectors;
}

/// These are about the controller, or a RolloutWatch as a stored object.
mod controller {
    mod access;
    mod edits;
    mod examples;
    mod kubectl;
    mod restarts;
    mod unseen_undo;
    mod validation;
}

mod harness;
