//! `release`: one verdict for all objects that a command rolls out.
//!
//! `tool_command` reads the arguments of kubectl and Helm. From those and our own flags, `place` finds the cluster and
//! `members` the objects, with `manifests` and `helm`. `session` then runs the command and follows the release.

mod flags;
mod helm;
mod last_logs;
mod manifests;
mod members;
mod place;
mod program;
mod session;
mod tool_command;

pub use session::run;
