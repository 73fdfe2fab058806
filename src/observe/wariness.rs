//! An apiserver that is starting answers 403 until it has read its roles, and 404 until it has read its CRDs.

use std::time::{Duration, Instant};

use super::Failure;

const STARTING: Duration = Duration::from_secs(10);

/// Takes a refusal that follows an outage for a part of that outage, until it has lasted.
#[derive(Default)]
pub enum Wariness {
    #[default]
    Trusting,
    AfterOutage,
    RefusedSince(Instant),
}

impl Wariness {
    pub fn weigh<T>(&mut self, outcome: Result<T, Failure>, now: Instant) -> Result<T, Failure> {
        *self = match (&outcome, &*self) {
            (Err(failure), _) if failure.is_outage() => Self::AfterOutage,
            (Err(Failure { code: 403 | 404, .. }), Self::AfterOutage) => Self::RefusedSince(now),
            (Err(Failure { code: 403 | 404, .. }), Self::RefusedSince(first)) if now - *first < STARTING => {
                Self::RefusedSince(*first)
            }
            _ => Self::Trusting,
        };
        match self {
            Self::RefusedSince(_) => outcome.map_err(Failure::unanswered),
            _ => outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_believed_at_once_unless_it_follows_an_outage() {
        let (mut wariness, began) = (Wariness::default(), Instant::now());
        for (second, code, believed) in
            [(0, 403, 403), (1, 503, 503), (9, 403, 0), (18, 404, 0), (19, 403, 403), (20, 403, 403)]
        {
            let failure = Failure { code, ..Failure::unanswered("no") };
            let weighed = wariness.weigh::<()>(Err(failure), began + Duration::from_secs(second));
            assert_eq!(weighed.unwrap_err().code, believed, "at {second}s");
        }
    }
}
