//! What the probes answer. Both threads report here.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::metrics::Metrics;
use crate::cache::StreamEvent;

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
    /// The caches have been filled once, so a rolling update of the controller may stop the old leader.
    is_warm: bool,
    judged_at: Instant,
}

impl Health {
    pub fn new(metrics: Metrics, namespaces: usize) -> Self {
        Self {
            metrics,
            state: Mutex::new(HealthState {
                watches_synced: vec![false; namespaces],
                is_leader: false,
                can_take_lease: false,
                is_warm: false,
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
    pub fn note_step(&self, has_loaded: impl FnOnce() -> bool) {
        self.change(|state| {
            state.judged_at = Instant::now();
            state.is_warm = state.is_warm || (state.has_watches() && has_loaded());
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
        self.has_watches() && (self.is_leader || (self.can_take_lease && self.is_warm))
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

        health.note_step(|| true);
        assert!(!health.is_stuck());
    }

    #[test]
    fn a_standby_is_ready_only_once_its_caches_are_warm() {
        let health = Health::new(Metrics::new().unwrap(), 1);
        health.note_lease(true);
        health.note_step(|| true);
        health.note_watches::<()>(0, &StreamEvent::Listed { began: NOW, version: 1 });
        health.note_step(|| false);
        assert_eq!(health.metrics.ready.get(), 0);

        health.note_step(|| true);
        health.note_step(|| false);
        assert_eq!(
            health.metrics.ready.get(),
            1,
            "a stream that opens later changes nothing"
        );
    }
}
