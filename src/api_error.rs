//! Why a request to the apiserver failed.

use std::{error::Error, time::Duration};

use kube::core::Status;

use crate::text;

/// The apiserver asks for at most 32s. A proxy that asks for hours must not end all watching.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// Nobody knows how long a silent connection has been dead, so the outage that it leaves must not pass for a brief one.
const RETRY_AFTER_SILENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The apiserver answered with an error. `resource` is what the error is about, if the answer says.
    #[error("{message} (HTTP {code})")]
    Status {
        code: u16,
        message: String,
        resource: String,
        retry_after: Duration,
    },
    /// The apiserver answered 403 or 404 just after an outage, which it does wrongly while it starts.
    #[error(transparent)]
    Starting(Box<ApiError>),
    /// The request could not be sent, or its connection broke. The text is the innermost cause.
    #[error("{0}")]
    Transport(String),
    #[error("the apiserver gave no answer in {}s", .0.as_secs())]
    Timeout(Duration),
    #[error("the connection to the apiserver went silent")]
    Silent,
    #[error("the answer is garbled: {0}")]
    Malformed(String),
}

impl ApiError {
    pub fn transport(error: &(dyn Error + 'static)) -> Self {
        let innermost = std::iter::successors(Some(error), |error| (*error).source())
            .last()
            .unwrap_or(error);
        Self::Transport(text::sanitize(&innermost.to_string(), 300))
    }

    /// The HTTP status, if the apiserver gave one that can be believed.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// Whether a write has found its object changed or gone.
    pub fn is_conflict(&self) -> bool {
        matches!(self.code(), Some(404 | 409))
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Whether the request is not granted, or its kind is not installed.
    pub fn is_refusal(&self) -> bool {
        self.is_forbidden() || self.is_not_found()
    }

    /// Whether the apiserver was unable to answer, rather than unwilling.
    pub fn is_outage(&self) -> bool {
        matches!(self.code(), None | Some(429 | 500..))
    }

    /// Whether the apiserver is there, but has asked for the request to be sent again later.
    pub fn is_throttled(&self) -> bool {
        matches!(self, Self::Status { code: 429 | 500.., retry_after, .. } if !retry_after.is_zero())
    }

    /// The least time to wait before the next attempt.
    pub fn retry_after(&self) -> Duration {
        match self {
            Self::Status { retry_after, .. } => *retry_after,
            Self::Silent => RETRY_AFTER_SILENCE,
            _ => Duration::ZERO,
        }
    }

    /// The message without its HTTP status.
    pub fn message(&self) -> String {
        match self {
            Self::Status { message, .. } => message.clone(),
            other => other.to_string(),
        }
    }
}

impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        let standard = http::StatusCode::from_u16(status.code)
            .ok()
            .and_then(|code| code.canonical_reason());
        let message = if status.message.is_empty() {
            standard.unwrap_or("error")
        } else {
            &status.message
        };
        let (resource, seconds) = status
            .details
            .map(|details| (details.kind, details.retry_after_seconds))
            .unwrap_or_default();
        Self::Status {
            code: status.code,
            message: text::sanitize(message, 600),
            resource,
            retry_after: LONGEST_RETRY_AFTER.min(Duration::from_secs(seconds.into())),
        }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => (*status).into(),
            kube::Error::SerdeError(error) => error.into(),
            other => Self::transport(&other),
        }
    }
}

impl From<kube::core::request::Error> for ApiError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::transport(&error)
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(text::sanitize(&error.to_string(), 300))
    }
}
