//! These follow a run only through `Watch`, so they hold on every `Route`.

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
mod pod_failures;
mod pods;
mod requirements;
mod selectors;
mod stateful_sets;
mod timing;
mod undo;
mod workload_selectors;
