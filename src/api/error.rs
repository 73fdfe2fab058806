//! These errors explain why a spec is refused.

use super::duration::DurationError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {violation}")]
pub struct SpecError {
    pub field: String,
    pub violation: Violation,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("{0}")]
    Constraint(&'static str),
    #[error("{value} is below the least allowed, {least}")]
    BelowMinimum { value: i64, least: i64 },
    #[error("{value} is above the limit of {most}")]
    AboveMaximum { value: i64, most: i64 },
    #[error("{text:?} does not match {pattern}")]
    Pattern { text: String, pattern: &'static str },
    #[error("{text:?} is not {form}")]
    Form { text: String, form: &'static str },
    #[error(transparent)]
    Duration(#[from] DurationError),
}

impl SpecError {
    /// An empty `field` points at the whole object at `path`.
    pub fn at(path: &str, field: &str, violation: Violation) -> Self {
        let field = if field.is_empty() {
            path.into()
        } else {
            format!("{path}.{field}")
        };
        Self { field, violation }
    }
}
