//! An apiserver that is starting answers 403 until it has read its roles, and 404 until it has read its CRDs.

use std::time::{Duration, Instant};

use crate::api_error::ApiError;

const STARTUP_TIME: Duration = Duration::from_secs(10);

/// Takes a refusal that follows an outage for a part of that outage, until the refusal has lasted. One that was
/// there before the outage is no news, as it is for the many clusters that lack the CRD of RolloutRules.
#[derive(Default)]
pub enum StartupGrace {
    #[default]
    Running,
    /// A refusal has been believed, and nothing has succeeded since.
    Refused,
    AfterOutage,
    RefusedSince(Instant),
}

impl StartupGrace {
    pub fn review<T>(&mut self, outcome: Result<T, ApiError>, now: Instant) -> Result<T, ApiError> {
        let is_refusal = outcome.as_ref().is_err_and(ApiError::is_refusal);
        *self = match *self {
            Self::Refused if outcome.is_err() => Self::Refused,
            _ if outcome.as_ref().is_err_and(ApiError::is_outage) => Self::AfterOutage,
            Self::AfterOutage if is_refusal => Self::RefusedSince(now),
            Self::RefusedSince(first) if is_refusal && now - first < STARTUP_TIME => Self::RefusedSince(first),
            _ if is_refusal => Self::Refused,
            _ => Self::Running,
        };
        match self {
            Self::RefusedSince(_) => outcome.map_err(|error| ApiError::Starting(Box::new(error))),
            _ => outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use kube::core::Status;

    use super::*;

    #[test]
    fn a_refusal_is_believed_at_once_unless_it_is_new_after_an_outage() {
        let mut grace = StartupGrace::default();
        let began = Instant::now();
        for (second, code, believed) in [
            (1, 503, true),
            (9, 403, false),
            (18, 404, false),
            (19, 403, true),
            (20, 503, true),
            (21, 403, true),
        ] {
            let error = Status::default().with_code(code).into();
            let reviewed = grace.review::<()>(Err(error), began + Duration::from_secs(second));
            assert_eq!(reviewed.unwrap_err().code(), believed.then_some(code), "at {second}s");
        }
    }
}
