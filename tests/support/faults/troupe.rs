//! A run at each stage on each core target, so that one fault meets them all.

use std::ops::Range;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::part::{Part, Stage};
use super::rig::Rig;
use super::targets::Core;
use crate::support::scene::Scene;

/// Long enough for a busy machine to bring every run to its stage, and to move the targets, before a clock runs out.
const WINDOW: SignedDuration = SignedDuration::from_secs(15);

/// The controller, if the route needs one, runs until the test returns.
pub fn with_troupe(scene: &Scene, test: impl FnOnce(&Rig<'_>, Troupe<'_>)) {
    let rig = Rig::new(scene);
    let _controller = rig.serve();
    test(&rig, Troupe::gather(&rig));
}

pub struct Troupe<'a> {
    pub parts: Vec<Part<'a>>,
    clocks_run_out: Timestamp,
    fault: Range<Timestamp>,
}

impl<'a> Troupe<'a> {
    pub fn gather(rig: &Rig<'a>) -> Self {
        Self::of(rig, &Core::ALL, &Stage::ALL)
    }

    pub fn of(rig: &Rig<'a>, cores: &[Core], stages: &[Stage]) -> Self {
        let roles = stages.iter().flat_map(|stage| cores.iter().map(move |core| (*core, *stage)));
        let part = |(core, stage)| Part::new(rig, format!("{stage:?}-{core:?}").to_lowercase(), core, stage, WINDOW);
        let mut parts: Vec<Part<'_>> = roles.map(part).collect();
        for act in [Part::await_baseline, Part::approach, Part::await_start, Part::start_clock, Part::await_clock] {
            parts.iter_mut().for_each(act);
        }
        let now = Timestamp::now();
        Self { parts, clocks_run_out: now + WINDOW, fault: now..now }
    }

    /// Moves the targets on, and returns once every clock that was running would have run out. Call it during the fault.
    pub fn play_on(&mut self) {
        let began = Timestamp::now();
        // Those whose clocks are running go first.
        self.parts.iter_mut().rev().for_each(Part::move_during_fault);
        std::thread::sleep(
            Duration::try_from(self.clocks_run_out.duration_since(Timestamp::now())).unwrap_or_default(),
        );
        self.fault = began..Timestamp::now();
    }

    pub fn conclude(mut self) {
        self.parts.iter_mut().for_each(Part::await_late_baseline);
        self.parts.iter_mut().for_each(Part::move_after_fault);
        self.parts.iter_mut().for_each(|part| drop(part.conclude()));
    }

    /// As `conclude`, and the time of the fault must not have counted towards any clock.
    pub fn conclude_after_blindness(mut self) {
        self.parts.iter_mut().for_each(|part| part.was_blind(&self.fault));
        self.conclude();
    }
}
