//! These follow a run only through `Watch`, so they hold on every `Route`. All run through the controller, and
//! `standalone.rs` lists those that also run through the command line.

pub mod baselines;
pub mod cluster_api;
pub mod conditions;
pub mod daemon_sets;
pub mod deployments;
mod expectations;
pub mod expressions;
pub mod infrastructure;
pub mod jobs;
pub mod machines;
mod odd_statuses;
pub mod openshift_updates;
pub mod operators;
pub mod owned_workloads;
mod pod_expressions;
pub mod pod_failures;
pub mod pod_warnings;
pub mod pods;
pub mod requirements;
pub mod selectors;
pub mod starts;
pub mod stateful_sets;
mod static_pods;
pub mod timing;
pub mod undo;
pub mod workload_selectors;
