//! A check tests a condition, a field or a CEL expression.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    api::Check,
    json::Json,
    rules::{
        cel::{Answer, Budget, Expression, Variables},
        condition::Condition,
    },
    text,
};

pub struct CompiledCheck {
    test: Test,
    pub message: Option<String>,
    /// This is where the check stands in its rule.
    field: String,
}

enum Test {
    Condition {
        type_: String,
        status: String,
        reasons: Vec<String>,
        except_reasons: Vec<String>,
        optional: bool,
    },
    Field {
        path: String,
        values: Vec<String>,
        optional: bool,
    },
    Equal {
        path: String,
        other: String,
        optional: bool,
    },
    Cel(Arc<Expression>),
}

/// Checks read an object, or an item of one of its lists.
#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub json: &'a Value,
    pub conditions: &'a [Value],
    /// These count for the types that `conditions` lacks.
    pub more_conditions: &'a [Value],
}

/// An expression does not fit the object. The cause is the interpreter's text.
#[derive(Debug, thiserror::Error)]
#[error("{field}.cel: {cause}")]
pub struct EvaluationError {
    field: String,
    cause: String,
}

pub struct CheckResult<'a> {
    pub holds: bool,
    /// The state describes what was found, in a few words.
    pub state: String,
    /// This value would make the check hold. It is set if `state` does not make that obvious.
    pub wanted: Option<String>,
    pub condition: Option<Condition<'a>>,
}

impl CompiledCheck {
    /// The check must be valid, and `expression` is its compiled `cel`.
    pub fn new(check: &Check, expression: Option<Arc<Expression>>, field: String) -> Self {
        let check = check.clone();
        let test = match (expression, check.field) {
            (Some(expression), _) => Test::Cel(expression),
            (None, Some(path)) if let Some(other) = check.equals => Test::Equal {
                path,
                other,
                optional: check.optional,
            },
            (None, Some(path)) => Test::Field {
                path,
                values: check.values.unwrap_or_default(),
                optional: check.optional,
            },
            (None, None) => Test::Condition {
                type_: check.condition.unwrap_or_default(),
                status: check.status.unwrap_or("True".into()),
                reasons: check.reasons.unwrap_or_default(),
                except_reasons: check.except_reasons.unwrap_or_default(),
                optional: check.optional,
            },
        };
        Self {
            test,
            message: check.message,
            field,
        }
    }

    pub fn run<'a>(&self, checked: Checked<'a>) -> Result<CheckResult<'a>, EvaluationError> {
        self.run_within(checked, &Budget::for_members(1))
    }

    pub fn run_within<'a>(&self, checked: Checked<'a>, budget: &Budget) -> Result<CheckResult<'a>, EvaluationError> {
        Ok(match &self.test {
            Test::Condition {
                type_,
                status,
                reasons,
                except_reasons,
                optional,
            } => match checked.condition(type_) {
                Some(found) => on_condition(found, status, reasons, except_reasons),
                None => CheckResult::absent(*optional, &format!("{type_} condition")),
            },
            Test::Field { path, values, optional } => match field_text(checked.json.at(path)) {
                Some(value) => on_field(path, &value, values),
                None => CheckResult::absent(*optional, path),
            },
            Test::Equal { path, other, optional } => on_equality(checked.json, path, other, *optional),
            Test::Cel(expression) => {
                let answer = self.evaluate(expression, checked.json, budget)?;
                let quoted = || format!("{} is {answer}", text::sanitize(&expression.source, 150));
                CheckResult::plain(answer == Answer::Is(true), self.message.clone().unwrap_or_else(quoted))
            }
        })
    }

    /// Returns the words for what the check finds when it holds. A failure is known by them, so they are the same
    /// whatever the object's letter case.
    pub fn states(&self) -> Vec<String> {
        match &self.test {
            Test::Condition { type_, status, .. } => vec![format!("{type_}={status}")],
            Test::Field { path, values, .. } if values.is_empty() => vec![field_state(path, "set")],
            Test::Field { path, values, .. } => values.iter().map(|value| field_state(path, value)).collect(),
            Test::Equal { path, other, .. } => vec![format!("{path} equals {other}")],
            Test::Cel(expression) => vec![self.message.clone().unwrap_or_else(|| expression.source.to_string())],
        }
    }

    pub fn reads_condition(&self) -> bool {
        matches!(self.test, Test::Condition { .. })
    }

    pub fn reads_same_as(&self, other: &Self) -> bool {
        match (&self.test, &other.test) {
            (Test::Condition { type_, .. }, Test::Condition { type_: other, .. }) => type_.eq_ignore_ascii_case(other),
            (Test::Field { path, .. }, Test::Field { path: other, .. }) => path == other,
            _ => false,
        }
    }

    fn evaluate(&self, expression: &Expression, object: &Value, budget: &Budget) -> Result<Answer, EvaluationError> {
        match expression.test(Variables { object, pods: None }, budget) {
            answer @ (Answer::Is(_) | Answer::Missing(_)) => Ok(answer),
            Answer::Error(cause) | Answer::Refused(cause) => Err(EvaluationError {
                field: self.field.clone(),
                cause,
            }),
        }
    }
}

impl<'a> Checked<'a> {
    fn condition(self, type_: &str) -> Option<Condition<'a>> {
        Condition::among(self.conditions, type_).or_else(|| Condition::among(self.more_conditions, type_))
    }
}

impl CheckResult<'_> {
    fn plain(holds: bool, state: String) -> Self {
        Self {
            holds,
            state,
            wanted: None,
            condition: None,
        }
    }

    fn absent(holds: bool, what: &str) -> Self {
        Self::plain(holds, format!("it has no {what} yet"))
    }
}

fn on_condition<'a>(found: Condition<'a>, status: &str, reasons: &[String], excepted: &[String]) -> CheckResult<'a> {
    let has_reason = reasons.is_empty() || is_one_of(found.reason(), reasons);
    CheckResult {
        holds: has_reason && !is_one_of(found.reason(), excepted) && (status == "*" || found.is(status)),
        state: found.state(),
        wanted: (!has_reason).then(|| reasons.join(" or ")),
        condition: Some(found),
    }
}

fn on_field<'a>(path: &str, value: &str, values: &[String]) -> CheckResult<'a> {
    let holds = if values.is_empty() {
        value != "false"
    } else {
        is_one_of(value, values)
    };
    CheckResult {
        wanted: (!values.is_empty()).then(|| values.join(" or ")),
        ..CheckResult::plain(holds, field_state(path, value))
    }
}

fn on_equality<'a>(json: &Value, path: &str, other: &str, optional: bool) -> CheckResult<'a> {
    // Two paths that lead nowhere are more likely misspelt than equal.
    let are_both_absent = json.at(path).is_null() && json.at(other).is_null();
    match (without_empty(json.at(path)), without_empty(json.at(other))) {
        (None, wanted) if optional || wanted.is_some() || are_both_absent => CheckResult::absent(optional, path),
        (found, wanted) if found == wanted => CheckResult::plain(true, format!("{path} equals {other}")),
        (Some(Value::String(found)), Some(Value::String(wanted))) => CheckResult {
            wanted: Some(wanted),
            ..CheckResult::plain(false, field_state(path, &found))
        },
        _ => CheckResult::plain(false, format!("{path} differs from {other}")),
    }
}

/// A controller that copies part of the spec into the status omits the empty values that a manifest spells out.
fn without_empty(value: &Value) -> Option<Value> {
    let kept = match value {
        Value::Object(fields) => {
            let kept = fields
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), without_empty(value)?)));
            Value::Object(kept.collect())
        }
        Value::Array(items) => items
            .iter()
            .map(|item| without_empty(item).unwrap_or_default())
            .collect(),
        scalar => scalar.clone(),
    };
    (field_text(&kept).is_some() && kept != false && kept != 0).then_some(kept)
}

/// Returns `None` for a field that is absent or empty.
pub fn field_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => (!text.is_empty()).then(|| text.clone()),
        Value::Array(items) => (!items.is_empty()).then(|| "set".into()),
        Value::Object(fields) => (!fields.is_empty()).then(|| "set".into()),
        other => Some(other.to_string()),
    }
}

fn field_state(path: &str, value: &str) -> String {
    format!("{}={value}", path.trim_start_matches("status."))
}

fn is_one_of(value: &str, choices: &[String]) -> bool {
    choices.iter().any(|choice| choice.eq_ignore_ascii_case(value))
}
