//! A spec writes durations as Go does.

use std::{fmt, str::FromStr};

use k8s_openapi::jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::limits;

/// Ten years is far above real use, and far below where time arithmetic overflows.
const LONGEST: SignedDuration = SignedDuration::from_hours(87_600);

/// A duration in Go's spelling, such as `90s` or `1h30m`.
// The duration is kept as text, so that a watch with a bad one still decodes and its status can report the error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GoDuration(#[schemars(length(max = 32), regex(pattern = limits::DURATION))] Box<str>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("{0:?} is not a duration; write it like 90s, 5m or 1h30m")]
    Malformed(Box<str>),
    #[error("{0} is longer than the limit of 87600h")]
    TooLong(Box<str>),
}

impl GoDuration {
    /// Returns the length of time, or a message that explains why the text is not a duration.
    pub fn length(&self) -> Result<SignedDuration, String> {
        self.parse().map_err(|error| error.to_string())
    }

    pub(crate) fn parse(&self) -> Result<SignedDuration, DurationError> {
        let text = &*self.0;
        let malformed = || DurationError::Malformed(text.into());
        if text.is_empty() || text.len() > 32 || text.starts_with(['-', '+']) {
            return Err(malformed());
        }
        let parsed = kube::core::Duration::from_str(text).map_err(|_| malformed())?;
        match SignedDuration::try_from(std::time::Duration::from(parsed)) {
            Ok(length) if length <= LONGEST => Ok(length),
            _ => Err(DurationError::TooLong(text.into())),
        }
    }

    pub(crate) fn literal(text: &str) -> Self {
        Self(text.into())
    }
}

impl FromStr for GoDuration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = Self::literal(text);
        duration.length().map(|_| duration)
    }
}

impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_go_durations() {
        for (text, millis) in [
            ("0", 0),
            ("0s", 0),
            ("1h30m", 5_400_000),
            ("1.5s", 1500),
            ("250ms", 250),
        ] {
            assert_eq!(
                GoDuration::literal(text).length().unwrap().as_millis(),
                millis,
                "{text}"
            );
        }
        assert!("87600h".parse::<GoDuration>().is_ok());
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", "5", "-1s", "5 m", "1d", "87601h", "99999999999999999999999h", "s"] {
            assert!(text.parse::<GoDuration>().is_err(), "{text}");
        }
    }
}
