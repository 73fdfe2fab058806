//! The public library. The crate's root exports it, and the command line is its first client.

mod assess;
mod builder;
mod error;
mod follower;
mod journal;
mod release;
mod report;
mod rollout;
mod rules;
mod target;

pub(crate) use assess::assess_json;
pub use assess::{Judgement, assess};
pub use builder::RolloutBuilder;
pub use error::Error;
pub(crate) use follower::FIRST_CONTACT_TIMEOUT;
pub use release::Release;
pub use report::{Report, Update};
pub use rollout::Rollout;
pub use rules::Rules;
pub use target::Target;
