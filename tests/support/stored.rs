//! A run that lives in a RolloutWatch object, which a test can edit and inspect.

use std::ops::{Deref, DerefMut};

use serde_json::Value;

use super::items;
use super::objects::Object;
use super::watch::{Report, Watch};

pub struct StoredWatch {
    pub object: Object,
    run: Watch,
}

impl StoredWatch {
    /// Follows the run of the generation that `write` returns.
    pub fn follow(object: Object, write: impl FnOnce(&Object) -> Value) -> Self {
        let run = follow(&object, || write(&object));
        Self { object, run }
    }

    pub fn into_watch(self) -> Watch {
        self.run
    }
}

/// Follows the statuses of the generation that `write` makes, and of later ones.
fn follow(object: &Object, write: impl FnOnce() -> Value) -> Watch {
    let states = object.states();
    // Once the first state is in, no later one can be missed.
    states
        .next(std::time::Instant::now() + super::WAIT_TIMEOUT)
        .expect("RolloutWatches cannot be listed");
    let first_generation = write()["metadata"]["generation"].as_i64();
    Watch::new(Box::new(move |deadline| {
        loop {
            let mut state = states.next(deadline)?;
            let observed = &state["status"]["observedGeneration"];
            if observed.as_i64() >= first_generation {
                for condition in items(&state["status"]["conditions"]) {
                    assert_eq!(
                        condition["observedGeneration"], *observed,
                        "{condition} is of another generation"
                    );
                }
                return Some(Report(state["status"].take()));
            }
        }
    }))
}

impl Deref for StoredWatch {
    type Target = Watch;

    fn deref(&self) -> &Watch {
        &self.run
    }
}

impl DerefMut for StoredWatch {
    fn deref_mut(&mut self) -> &mut Watch {
        &mut self.run
    }
}
