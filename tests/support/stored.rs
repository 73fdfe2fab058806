//! A run that lives in a RolloutWatch object, which a test can edit and inspect.

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};

use super::items;
use super::objects::{Object, ROLLOUT_WATCH};
use super::test_env::TestEnv;
use super::watch::{Report, Watch};

pub struct StoredWatch {
    pub object: Object,
    run: Watch,
}

impl TestEnv {
    #[track_caller]
    pub fn store(&self, name: &str, spec: Value) -> StoredWatch {
        let object = self.object(ROLLOUT_WATCH, name);
        let metadata = json!({"labels": {"test-env": self.namespace}});
        let run = follow(&object, || object.create(json!({"metadata": metadata, "spec": spec})));
        StoredWatch { object, run }
    }

    /// Makes an edit that begins a new run, and follows that one.
    pub fn edit(&self, name: &str, spec: Value) -> StoredWatch {
        let object = self.object(ROLLOUT_WATCH, name);
        let run = follow(&object, || object.patch(json!({"spec": spec})));
        StoredWatch { object, run }
    }
}

impl StoredWatch {
    pub fn into_watch(self) -> Watch {
        self.run
    }
}

/// Follows the statuses of the generation that `write` makes, and of later ones.
fn follow(object: &Object, write: impl FnOnce() -> Value) -> Watch {
    let states = object.states();
    // Once the first state is in, no later one can be missed.
    states.next(std::time::Instant::now() + super::WAIT_TIMEOUT).expect("RolloutWatches cannot be listed");
    let first_generation = write()["metadata"]["generation"].as_i64();
    Watch::new(Box::new(move |deadline| {
        loop {
            let mut state = states.next(deadline)?;
            let observed = &state["status"]["observedGeneration"];
            if observed.as_i64() >= first_generation {
                for condition in items(&state["status"]["conditions"]) {
                    assert_eq!(condition["observedGeneration"], *observed, "{condition} is of another generation");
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
