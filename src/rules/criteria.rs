//! Criteria are the compiled form of the user's own test for stable, and of the rollout that they expect.

use std::{fmt, sync::Arc};

use serde_json::Value;

use super::{
    cel::{Answer, CompileError, Expression},
    image,
    object::Object,
};
use crate::{
    api::{ConditionTest, Expect, Reference},
    json::Json,
    text,
};

/// Each of these fields of a spec holds a CEL expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpressionField {
    InProgress,
    Failed,
    Current,
    Expect,
}

impl ExpressionField {
    /// Returns the field's path in a spec whose reference is at `reference_field`.
    pub fn path(self, reference_field: &str) -> String {
        match self {
            Self::Expect => format!("spec.{self}"),
            _ => format!("{reference_field}.{self}"),
        }
    }
}

impl fmt::Display for ExpressionField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InProgress => "expressions.inProgress",
            Self::Failed => "expressions.failed",
            Self::Current => "expressions.current",
            Self::Expect => "expect.expression",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct ExpressionError {
    pub field: ExpressionField,
    pub problem: ExpressionProblem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExpressionProblem {
    #[error(transparent)]
    Compile(CompileError),
    /// The expression compiles, but must not or cannot be run.
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone, Default, PartialEq)]
pub struct Criteria {
    pub condition: Option<Box<ConditionTest>>,
    pub in_progress: Option<Arc<Expression>>,
    pub failed: Option<Arc<Expression>>,
    pub current: Option<Arc<Expression>>,
    pub expect: Option<Box<Expect>>,
    pub expect_expression: Option<Arc<Expression>>,
}

impl Criteria {
    pub fn compile(reference: &Reference, expect: Option<&Expect>) -> Result<Self, ExpressionError> {
        let compile = |field, source: Option<&String>| {
            let compiled = source.map(|source| Expression::shared(source)).transpose();
            compiled.map_err(|error| ExpressionError {
                field,
                problem: ExpressionProblem::Compile(error),
            })
        };
        let expressions = reference.expressions.as_deref().cloned().unwrap_or_default();
        Ok(Self {
            condition: reference.condition.clone(),
            in_progress: compile(ExpressionField::InProgress, expressions.in_progress.as_ref())?,
            failed: compile(ExpressionField::Failed, expressions.failed.as_ref())?,
            current: compile(ExpressionField::Current, expressions.current.as_ref())?,
            expect: expect.cloned().map(Box::new),
            expect_expression: compile(
                ExpressionField::Expect,
                expect.and_then(|expect| expect.expression.as_ref()),
            )?,
        })
    }

    fn expressions(&self) -> impl Iterator<Item = &Arc<Expression>> {
        [&self.in_progress, &self.failed, &self.current, &self.expect_expression]
            .into_iter()
            .flatten()
    }

    /// Returns whether the user has said what stable means.
    pub fn defines_stable(&self) -> bool {
        self.condition.is_some() || self.current.is_some()
    }

    pub fn uses_cel(&self) -> bool {
        self.expressions().next().is_some()
    }

    pub fn reads_pods(&self) -> bool {
        self.expressions().any(|expression| expression.reads("pods"))
    }

    /// Describes the first part of `expect` that does not hold, with the expected and the actual value.
    pub fn mismatch(&self, object: &Object, json: &Value, expression: Option<&Answer>) -> Option<String> {
        let expect = self.expect.as_deref()?;
        if let Some(generation) = expect.generation.filter(|wanted| object.generation < Some(*wanted)) {
            let found = object
                .generation
                .map_or_else(|| "none".into(), |found| found.to_string());
            return Some(format!("expected generation {generation} or later, found {found}"));
        }
        let images: Vec<&str> = object.images.split_whitespace().collect();
        if let Some(image) = expect
            .image
            .as_ref()
            .filter(|wanted| !images.iter().any(|image| image::matches(wanted, image)))
        {
            let found = if images.is_empty() {
                "no pod template".into()
            } else {
                text::some_of(&images)
            };
            return Some(format!("expected image {image}, found {found}"));
        }
        for (key, wanted) in &expect.annotations {
            let found = json.at("metadata.annotations")[key].as_str();
            if found != Some(wanted) {
                let found = found.map_or_else(|| "none".into(), |found| text::sanitize(found, 100));
                return Some(format!(
                    "expected annotation {key}={}, found {found}",
                    text::sanitize(wanted, 100)
                ));
            }
        }
        let (source, answer) = self.expect_expression.as_ref().zip(expression)?;
        (*answer != Answer::Is(true))
            .then(|| format!("expected {}, but that is {answer}", text::sanitize(&source.source, 150)))
    }
}
