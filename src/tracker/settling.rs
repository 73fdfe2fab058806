//! The timer of `stableFor`.

use k8s_openapi::jiff::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Settling {
    #[default]
    Unstable,
    /// An outage has just ended, and nothing has been judged since.
    Interrupted,
    Stable {
        since: Timestamp,
        /// This changes with whatever restarts the timer without showing as a relapse, such as a container restart.
        fingerprint: Box<str>,
        continuity: Continuity,
    },
}

/// How well it is known when the stable stretch began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuity {
    /// The event was received as it happened.
    Observed,
    /// The event may have been received late, so the stretch may be longer than the timer shows.
    MaybeLate,
    /// Anything may have happened just before it.
    AfterOutage,
}

impl Settling {
    /// Discards a stable stretch, but not the news of an outage.
    pub fn restart(&mut self) {
        if matches!(self, Self::Stable { .. }) {
            *self = Self::Unstable;
        }
    }

    /// Notes that everything is stable now. Returns since when it has been, and how well that is known.
    pub fn note_stable(&mut self, new_fingerprint: &str, may_lag: bool, now: Timestamp) -> (Timestamp, Continuity) {
        let continuity = match self {
            Self::Stable {
                since,
                fingerprint,
                continuity,
            } if **fingerprint == *new_fingerprint => {
                return (*since, *continuity);
            }
            Self::Interrupted => Continuity::AfterOutage,
            _ if may_lag => Continuity::MaybeLate,
            _ => Continuity::Observed,
        };
        *self = Self::Stable {
            since: now,
            fingerprint: new_fingerprint.into(),
            continuity,
        };
        (now, continuity)
    }
}
