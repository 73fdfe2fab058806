//! When each run and each monitor is next reconciled.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;

use super::subscriptions::RunId;

#[derive(Default)]
pub struct WakeTimes(BTreeSet<(Timestamp, RunId)>);

impl WakeTimes {
    /// Moves the timer of `id` from the time in `held` to `wanted`, and leaves that in `held`.
    pub fn set(&mut self, id: RunId, held: &mut Option<Timestamp>, wanted: Option<Timestamp>) {
        if *held != wanted {
            if let Some(earlier) = *held {
                self.0.remove(&(earlier, id));
            }
            self.0.extend(wanted.map(|at| (at, id)));
            *held = wanted;
        }
    }

    pub fn earliest(&self) -> Option<Timestamp> {
        self.0.first().map(|(at, _)| *at)
    }

    /// Returns all whose timer is the earliest.
    pub fn first_due(&self) -> BTreeSet<RunId> {
        let due = self.0.iter().take_while(|(at, _)| Some(*at) == self.earliest());
        due.map(|(_, id)| *id).collect()
    }
}
