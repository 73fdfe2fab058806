//! How far the first filling of a cache has come.

use super::protocol::StreamEvent;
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
    pub fn after<T>(self, event: &StreamEvent<T>) -> Self {
        match event {
            StreamEvent::Listing { .. } if self == Self::Throttled => Self::UnderWay,
            StreamEvent::Listed { .. } | StreamEvent::Resumed => Self::Done,
            StreamEvent::Failed { cause, .. } => Self::after_failure(cause),
            _ => self,
        }
    }

    pub fn after_failure(cause: &ApiError) -> Self {
        if cause.is_throttled() {
            Self::Throttled
        } else {
            Self::Done
        }
    }
}

#[cfg(test)]
mod tests {
    use kube::core::Status;
    use serde_json::json;

    use super::*;
    use crate::rules::testing::NOW;

    fn failed(status: serde_json::Value) -> StreamEvent<()> {
        StreamEvent::Failed {
            began: NOW,
            cause: serde_json::from_value::<Status>(status).unwrap().into(),
        }
    }

    #[test]
    fn a_request_for_a_delay_is_no_answer_and_the_list_that_follows_it_is_under_way() {
        let throttled = || failed(json!({"code": 429, "details": {"retryAfterSeconds": 1}}));
        let mut loading = Loading::UnderWay;
        for (step, (event, expected)) in [
            (throttled(), Loading::Throttled),
            (StreamEvent::Listing { began: NOW }, Loading::UnderWay),
            (StreamEvent::Listed { began: NOW, version: 1 }, Loading::Done),
            (throttled(), Loading::Throttled),
            (StreamEvent::Resumed, Loading::Done),
            (failed(json!({"code": 403})), Loading::Done),
            (StreamEvent::Listing { began: NOW }, Loading::Done),
        ]
        .into_iter()
        .enumerate()
        {
            loading = loading.after(&event);
            assert_eq!(loading, expected, "at step {step}");
        }
    }
}
