//! A constraint ties several fields together. Each one is written twice, side by side: in CEL for the apiserver, and
//! in Rust for the command line, which has no apiserver to ask.

use serde_json::{Value, json};

use super::error::{SpecError, Violation};

pub struct Constraint<T> {
    /// The error points at this field, or at the whole object if this is empty.
    pub field: &'static str,
    pub message: &'static str,
    pub cel: &'static str,
    pub holds: fn(&T) -> bool,
}

/// Returns the constraints as entries of `x-kubernetes-validations`.
pub fn cel_rules<T>(constraints: &[Constraint<T>]) -> Vec<Value> {
    let entry = |constraint: &Constraint<T>| match constraint.field {
        "" => json!({"rule": constraint.cel, "message": constraint.message}),
        field => json!({"rule": constraint.cel, "message": constraint.message, "fieldPath": format!(".{field}")}),
    };
    constraints.iter().map(entry).collect()
}

/// Reports the first constraint that `value`, which is at `path` in the spec, violates.
pub fn check_constraints<T>(constraints: &[Constraint<T>], value: &T, path: &str) -> Result<(), SpecError> {
    match constraints.iter().find(|constraint| !(constraint.holds)(value)) {
        Some(Constraint { field, message, .. }) => Err(SpecError::at(path, field, Violation::Constraint(message))),
        None => Ok(()),
    }
}
