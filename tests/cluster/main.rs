//! The binary against a real control plane, from the outside. The tests mostly wait: use `--test-threads=16`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test stops at the first fault")]

#[path = "../support/mod.rs"]
mod support;

mod scenarios;

/// The scenarios again, through `rolloutwatch run` and `status`. `Route::current` goes by this module's name.
#[path = "."]
mod standalone {
    #[allow(clippy::duplicate_mod, reason = "each scenario is a test on both routes")]
    #[path = "scenarios/mod.rs"]
    mod scenarios;

    #[allow(clippy::duplicate_mod, reason = "each of these faults is a test on both routes")]
    #[path = "faults/connection.rs"]
    mod faults;

    use crate::support::{cluster::succeed, test_env::TestEnv};

    #[test]
    fn the_cluster_has_no_rollout_watch_crd() {
        let definitions = succeed(&mut TestEnv::shared().kubectl(&["get", "crd", "-o", "name"]));
        assert!(definitions.contains("widgets") && !definitions.contains("rolloutwatch"), "{definitions}");
    }
}

/// These are about the controller, or a RolloutWatch as a stored object.
mod controller {
    mod access;
    mod admission;
    mod chart;
    mod edits;
    mod examples;
    mod helm;
    mod kubectl;
    mod observability;
    mod replicas;
    mod restarts;
    mod unseen_undo;
    mod validation;
}

/// These inject a fault while runs are under way.
mod faults {
    mod connection;
    mod processes;
    mod streams;
    mod unsynced;
    mod writes;
}

mod denied;
mod limits;
/// These are about the command line itself.
mod cli {
    mod access;
    mod check;
    mod details;
    mod invocation;
    mod run;
    mod stored;
    mod targets;
}

mod harness;
