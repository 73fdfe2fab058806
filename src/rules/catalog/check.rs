//! A catalog entry is made of checks, each of which is a match or a CEL expression.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use crate::{
    json::Json,
    rules::{
        cel::{Answer, CompileError, Expression, Variables, cost::Budget},
        condition::Condition,
    },
};

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Check {
    Match(Match),
    Cel {
        cel: String,
        /// This text is shown when the check holds up the rollout.
        says: String,
        #[serde(skip)]
        compiled: OnceLock<Result<Arc<Expression>, CompileError>>,
    },
}

/// A match is written `NAME=VALUE|VALUE/REASON|REASON`, where NAME is a condition's type or a field's path. With `?=`,
/// the condition or field may be absent.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Match {
    name: String,
    may_be_absent: bool,
    values: String,
    reasons: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("{0} has no =")]
    NoEqualsSign(String),
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// An expression does not fit the object. The text is the interpreter's.
    #[error("{0}")]
    Evaluation(String),
}

pub struct CheckResult<'a> {
    pub holds: bool,
    /// The state describes what was found, in a few words.
    pub state: String,
    /// This value would make the check hold. It is set if `state` does not make that obvious.
    pub wanted: Option<String>,
    pub condition: Option<Condition<'a>>,
}

impl TryFrom<String> for Match {
    type Error = CheckError;

    fn try_from(source: String) -> Result<Self, CheckError> {
        let (name, rest) = source
            .split_once('=')
            .ok_or_else(|| CheckError::NoEqualsSign(source.clone()))?;
        let (values, reasons) = rest
            .split_once('/')
            .map_or((rest, None), |(values, reasons)| (values, Some(reasons)));
        Ok(Self {
            name: name.trim_end_matches('?').into(),
            may_be_absent: name.ends_with('?'),
            values: values.into(),
            reasons: reasons.map(String::from),
        })
    }
}

impl Check {
    pub fn run<'a>(&self, json: &Value, conditions: &'a [Value]) -> Result<CheckResult<'a>, CheckError> {
        match self {
            Self::Match(matcher) if matcher.is_field() => Ok(matcher.on_field(json)),
            Self::Match(matcher) => Ok(matcher.on_condition(conditions)),
            Self::Cel { cel, says, compiled } => {
                let expression = compiled.get_or_init(|| Expression::shared(cel)).clone()?;
                let holds = match expression.test(
                    Variables {
                        object: json,
                        pods: None,
                    },
                    &Budget::for_members(1),
                ) {
                    Answer::Is(holds) => holds,
                    Answer::Missing(_) => false,
                    Answer::Error(error) | Answer::Refused(error) => return Err(CheckError::Evaluation(error)),
                };
                Ok(CheckResult {
                    holds,
                    state: says.clone(),
                    wanted: None,
                    condition: None,
                })
            }
        }
    }

    pub fn is_cel(&self) -> bool {
        matches!(self, Self::Cel { .. })
    }
}

impl Match {
    fn is_field(&self) -> bool {
        ["status.", "spec.", "metadata."]
            .iter()
            .any(|root| self.name.starts_with(root))
    }

    fn on_field<'a>(&self, json: &Value) -> CheckResult<'a> {
        let name = self.name.trim_start_matches("status.");
        let value = match json.at(&self.name) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(_) | Value::Object(_) => "set".into(),
            other => other.to_string(),
        };
        if value.is_empty() {
            return self.absent(&self.name);
        }
        let wanted = (self.values != "*").then(|| self.values.replace('|', " or "));
        CheckResult {
            holds: is_one_of(&value, &self.values),
            state: format!("{name}={value}"),
            wanted,
            condition: None,
        }
    }

    fn on_condition<'a>(&self, conditions: &'a [Value]) -> CheckResult<'a> {
        let Some(found) = Condition::among(conditions, &self.name) else {
            return self.absent(&format!("{} condition", self.name));
        };
        let has_reason = self
            .reasons
            .as_ref()
            .is_none_or(|reasons| is_one_of(found.reason(), reasons));
        let wanted = if has_reason {
            None
        } else {
            self.reasons.as_ref().map(|reasons| reasons.replace('|', " or "))
        };
        let holds = has_reason && is_one_of(found.status(), &self.values);
        CheckResult {
            holds,
            state: found.state(),
            wanted,
            condition: Some(found),
        }
    }

    fn absent<'a>(&self, what: &str) -> CheckResult<'a> {
        CheckResult {
            holds: self.may_be_absent,
            state: format!("it has no {what} yet"),
            wanted: None,
            condition: None,
        }
    }
}

fn is_one_of(value: &str, choices: &str) -> bool {
    choices
        .split('|')
        .any(|choice| choice == "*" || choice.eq_ignore_ascii_case(value))
}
