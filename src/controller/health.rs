//! What the probes answer. Both threads report here.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::metrics::Metrics;
use crate::{
    cache::{Loading, StreamEvent},
    runtime::request::THROTTLING_TIMEOUT,
};

/// The thread that judges wakes every few seconds even when it is idle, and no one step of it takes this long.
const STUCK_AFTER: Duration = Duration::from_secs(60);

pub struct Health {
    pub metrics: Metrics,
    state: Mutex<HealthState>,
}

struct HealthState {
    /// Whether the stream of RolloutWatches is synced, for each namespace that is served.
    watches_synced: Vec<bool>,
    is_leader: bool,
    can_take_lease: bool,
    caches: Warmth,
    judged_at: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Warmth {
    Cold,
    /// This holds the first moment at which every outstanding request was a throttled one.
    ThrottledSince(Instant),
    /// The caches have been filled once, so a rolling update of the controller may stop the old leader.
    Warm,
}

impl Warmth {
    /// A kind whose conversion webhook is broken is throttled for good, and must not hold up an update of the controller.
    fn after(self, loading: Loading, now: Instant) -> Self {
        match (self, loading) {
            (_, Loading::Done) => Self::Warm,
            (Self::Cold, Loading::Throttled) => Self::ThrottledSince(now),
            (Self::ThrottledSince(first), Loading::Throttled) if now - first >= THROTTLING_TIMEOUT => Self::Warm,
            _ => self,
        }
    }
}

impl Health {
    pub fn new(metrics: Metrics, namespaces: usize) -> Self {
        Self {
            metrics,
            state: Mutex::new(HealthState {
                watches_synced: vec![false; namespaces],
                is_leader: false,
                can_take_lease: false,
                caches: Warmth::Cold,
                judged_at: Instant::now(),
            }),
        }
    }

    pub fn note_watches<T>(&self, namespace: usize, event: &StreamEvent<T>) {
        let is_synced = match event {
            StreamEvent::Listed { .. } | StreamEvent::Resumed => true,
            StreamEvent::Failed { .. } => false,
            _ => return,
        };
        self.change(|state| {
            if let Some(known) = state.watches_synced.get_mut(namespace) {
                *known = is_synced;
            }
        });
    }

    pub fn note_lease(&self, can_take_it: bool) {
        self.change(|state| state.can_take_lease = can_take_it);
    }

    pub fn note_role(&self, is_leader: bool) {
        self.change(|state| state.is_leader = is_leader);
        self.metrics.leader.set(is_leader.into());
    }

    /// The thread that judges calls this at every step.
    pub fn note_step(&self, loading: impl FnOnce() -> Loading) {
        self.change(|state| {
            state.judged_at = Instant::now();
            if state.caches != Warmth::Warm && state.has_watches() {
                state.caches = state.caches.after(loading(), state.judged_at);
            }
        });
    }

    pub fn is_stuck(&self) -> bool {
        self.lock().judged_at.elapsed() > STUCK_AFTER
    }

    fn change(&self, change: impl FnOnce(&mut HealthState)) {
        let mut state = self.lock();
        change(&mut state);
        self.metrics.ready.set(state.is_ready().into());
    }

    fn lock(&self) -> MutexGuard<'_, HealthState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl HealthState {
    fn has_watches(&self) -> bool {
        self.watches_synced.iter().all(|is_synced| *is_synced)
    }

    fn is_ready(&self) -> bool {
        self.has_watches() && (self.is_leader || (self.can_take_lease && self.caches == Warmth::Warm))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::NOW;

    #[test]
    fn the_thread_that_judges_is_stuck_from_a_minute_without_a_step_until_its_next() {
        let health = Health::new(Metrics::new().unwrap(), 1);
        health.lock().judged_at -= Duration::from_secs(30);
        assert!(!health.is_stuck(), "a busy leader keeps its Lease");

        health.lock().judged_at -= Duration::from_secs(31);
        health.note_lease(true);
        assert!(health.is_stuck(), "a report from the other thread is no step");

        health.note_step(|| Loading::Done);
        assert!(!health.is_stuck());
    }

    #[test]
    fn a_standby_is_ready_only_once_its_caches_are_warm() {
        let health = Health::new(Metrics::new().unwrap(), 1);
        health.note_lease(true);
        health.note_step(|| Loading::Done);
        health.note_watches::<()>(0, &StreamEvent::Listed { began: NOW, version: 1 });
        health.note_step(|| Loading::UnderWay);
        assert_eq!(health.metrics.ready.get(), 0);

        health.note_step(|| Loading::Done);
        health.note_step(|| Loading::UnderWay);
        assert_eq!(
            health.metrics.ready.get(),
            1,
            "a stream that opens later changes nothing"
        );
    }

    #[test]
    fn a_standby_waits_thirty_seconds_for_what_is_throttled_and_for_ever_for_what_is_being_listed() {
        let began = Instant::now();
        let mut caches = Warmth::Cold;
        for (second, loading, is_warm) in [
            (100, Loading::UnderWay, false),
            (101, Loading::Throttled, false),
            (130, Loading::Throttled, false),
            (140, Loading::UnderWay, false),
            (141, Loading::Throttled, true),
        ] {
            caches = caches.after(loading, began + Duration::from_secs(second));
            assert_eq!(caches == Warmth::Warm, is_warm, "at {second}s");
        }
    }
}
