//! Simulates the controller of a custom resource that RolloutWatch has no rule for.

use serde_json::{Value, json};

use super::objects::{Object, WIDGET};
use super::test_env::TestEnv;
use super::{merged, set_condition};

impl TestEnv {
    /// A Widget that is Ready at generation 1.
    pub fn widget(&self, name: &str) -> Object {
        let widget = self.object(WIDGET, name);
        widget.create_ready();
        widget
    }
}

/// The metadata of an object that `owner` controls.
pub fn owned_by(owner: &Object) -> Value {
    let uid = owner.get()["metadata"]["uid"].take();
    json!({"metadata": {"ownerReferences": [merged(owner.reference(), json!({"uid": uid, "controller": true}))]}})
}

impl Object {
    pub fn adopt(&self, child: &Object) {
        child.patch(owned_by(self));
    }

    pub fn create_ready(&self) {
        self.create(json!({"metadata": {"labels": {"tier": "front"}}, "spec": {"size": 1}}));
        self.report_ready("True", 1);
    }

    /// Edits the spec until the object is at this generation.
    pub fn edit_to_generation(&self, generation: u64) {
        let present = self.get()["metadata"]["generation"].as_u64().unwrap();
        for size in present + 1..=generation {
            assert_eq!(
                self.patch(json!({"spec": {"size": size}}))["metadata"]["generation"],
                size
            );
        }
    }

    pub fn report_ready(&self, status: &str, generation: u64) -> Value {
        self.report(&[json!({"type": "Ready", "status": status, "observedGeneration": generation})])
    }

    /// Sets these conditions in one write, keeps the others, and returns the object.
    pub fn report(&self, conditions: &[Value]) -> Value {
        let mut status = self.get()["status"].take();
        for condition in conditions {
            set_condition(
                &mut status,
                merged(json!({"reason": "Reported", "message": ""}), condition.clone()),
            );
        }
        self.patch_status(json!({"conditions": status["conditions"]}))
    }

    /// A reference that judges the object by its Ready condition.
    pub fn by_ready_condition(&self) -> Value {
        merged(self.reference(), json!({"condition": {"type": "Ready"}}))
    }
}
