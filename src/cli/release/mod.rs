//! `release`: one verdict for all objects that a command rolls out.
//!
//! `cli::tool` reads the arguments of kubectl and Helm. From those and our own flags, `place` finds the cluster and
//! `members` the objects, with `manifests` and `helm`. `setup` calls those, and `session` then runs the command and
//! follows the release.

mod helm;
mod last_logs;
mod manifests;
mod members;
mod place;
mod program;
mod session;
mod setup;

pub use setup::run;
