//! How far the first filling of a cache has come.

use crate::api_error::ApiError;

/// The variants are in order of progress, so several caches have come as far as the least of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loading {
    UnderWay,
    /// The apiserver has asked for a delay, so its answer is still to come.
    Throttled,
    /// The apiserver has answered, well or badly.
    Done,
}

impl Loading {
    pub fn after_failure(cause: &ApiError) -> Self {
        if cause.is_throttled() {
            Self::Throttled
        } else {
            Self::Done
        }
    }
}
