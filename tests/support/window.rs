//! For tests that must act before one of the program's clocks runs out.
//!
//! A busy machine can miss any fixed window, and the run then proves less than the test claims. Such an attempt is
//! repeated with a longer window, and the test fails if no attempt is in time.

use std::fmt;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// The length of each attempt's window, as a multiple of the first. The longest must end within `WAIT_TIMEOUT`.
const FACTORS: [i64; 4] = [1, 2, 4, 5];

/// The program's clock may have run out before the test had acted.
#[derive(Debug)]
pub struct Late;

/// The length of a clock such as `stableFor`. It is displayed as a spec spells it.
#[derive(Clone, Copy)]
pub struct Window(pub SignedDuration);

impl Window {
    /// Call this before the program can have started its own clock.
    pub fn start(self) -> Timer {
        Timer {
            end: Timestamp::now() + self.0,
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}s", self.0.as_secs())
    }
}

pub struct Timer {
    end: Timestamp,
}

impl Timer {
    pub fn check(&self) -> Result<(), Late> {
        if Timestamp::now() < self.end { Ok(()) } else { Err(Late) }
    }
}

#[track_caller]
pub fn repeat_if_late(first_seconds: i64, mut attempt: impl FnMut(Window) -> Result<(), Late>) {
    for factor in FACTORS {
        let window = Window(SignedDuration::from_secs(first_seconds * factor));
        match attempt(window) {
            Ok(()) => return,
            Err(Late) => eprintln!("The attempt with a window of {window} came too late to make its check."),
        }
    }
    panic!("no attempt was in time, so the test could not make its check");
}
