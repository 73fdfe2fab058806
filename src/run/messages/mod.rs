//! The messages of a run, written for someone who reads a CI log. `simulation/tests/gallery` shows them all.

mod awaited;
mod common;
mod rollout;
mod state;

pub use awaited::Awaited;
pub use common::{
    CHECK_THE_NAME, Explained, consequence, grace_sentence, lasted, overdue, unavailable, unfinished_change,
};
pub use rollout::Messages;
