//! This module reads an entry of `status.conditions`, however loosely its controller writes it.

use std::fmt;

use serde_json::Value;

use crate::json::Json;

#[derive(Clone, Copy)]
pub struct Condition<'a>(pub &'a Value);

impl<'a> Condition<'a> {
    pub fn all(object: &'a Value) -> impl DoubleEndedIterator<Item = Self> {
        object.list("status.conditions").iter().map(Self)
    }

    pub fn find(object: &'a Value, type_: &str) -> Option<Self> {
        Self::among(object.list("status.conditions"), type_)
    }

    /// Some controllers append instead of replacing, so the newest entry of the type counts.
    pub fn among(conditions: &'a [Value], type_: &str) -> Option<Self> {
        let of_type = conditions
            .iter()
            .map(Self)
            .filter(|condition| condition.type_().eq_ignore_ascii_case(type_));
        of_type.max_by_key(|condition| condition.0.time("lastTransitionTime"))
    }

    /// Returns the condition of that type, if it has that status.
    pub fn holding(object: &'a Value, type_: &str, status: &str) -> Option<Self> {
        Self::find(object, type_).filter(|condition| condition.is(status))
    }

    pub fn type_(self) -> &'a str {
        self.0.text("type")
    }

    pub fn status(self) -> &'a str {
        match self.0.at("status") {
            Value::Bool(true) => "True",
            Value::Bool(false) => "False",
            Value::String(status) => status,
            _ => "Unknown",
        }
    }

    pub fn is(self, status: &str) -> bool {
        self.status().eq_ignore_ascii_case(status)
    }

    pub fn reason(self) -> &'a str {
        self.0.text("reason")
    }

    pub fn message(self) -> &'a str {
        self.0.text("message")
    }

    /// Joins the reason and the message, or returns whichever of them is set.
    pub fn explanation(self) -> String {
        let parts = [self.reason(), self.message()]
            .into_iter()
            .filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join(": ")
    }

    /// Returns the type and the status, as in "Ready=False".
    pub fn state(self) -> String {
        format!("{}={}", self.type_(), self.status())
    }
}

/// A condition is displayed as "Ready=False (Reason: message)".
impl fmt::Display for Condition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.state())?;
        match (self.reason(), self.message()) {
            ("", "") => Ok(()),
            (only, "") | ("", only) => write!(f, " ({only})"),
            (reason, message) => write!(f, " ({reason}: {message})"),
        }
    }
}
