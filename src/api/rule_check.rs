//! One check of a RolloutRule. The doc comments become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    constraint::{Constraint, cel_rules},
    defaults::is_default,
    limits,
};

/// A test of a condition, of a field, or by a CEL expression. Types, values and reasons match in any letter case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(!deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = cel_rules(CHECK_CONSTRAINTS)))]
pub struct Check {
    /// The type of a condition, such as `Ready`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 316))]
    pub condition: Option<String>,
    /// With `condition`: the status that it must have, "True", "False", "Unknown" or "*" for any. Default: "True".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 7), regex(pattern = limits::CONDITION_STATUS_OR_ANY))]
    pub status: Option<String>,
    /// With `condition`: its reason must be one of these.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_TERMS), inner(length(min = 1, max = limits::MAX_CHECK_TEXT)))]
    pub reasons: Option<Vec<String>>,
    /// With `condition`: its reason must be none of these.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_TERMS), inner(length(min = 1, max = limits::MAX_CHECK_TEXT)))]
    pub except_reasons: Option<Vec<String>>,
    /// The dotted path of a field, such as `status.phase`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub field: Option<String>,
    /// With `field`: its value must be one of these, each written as text, as "true" is. Default: any but
    /// false or an empty one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_TERMS), inner(length(min = 1, max = limits::MAX_CHECK_TEXT)))]
    pub values: Option<Vec<String>>,
    /// With `field`: its value must equal the one at this path. Empty values, such as false and 0, count as absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = limits::MAX_PATH_LENGTH), regex(pattern = limits::FIELD_PATH))]
    pub equals: Option<String>,
    /// With `condition` or `field`: the check also holds if that is absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// A CEL expression, whose variables are the object's top-level fields and `self`. A missing field makes it false.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_EXPRESSION_LENGTH))]
    pub cel: Option<String>,
    /// The words to show when this check holds up a rollout, or starts one. Default: what was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = limits::MAX_CHECK_TEXT))]
    pub message: Option<String>,
}

pub const CHECK_CONSTRAINTS: &[Constraint<Check>] = &[
    Constraint {
        field: "",
        message: "give exactly one of condition, field and cel",
        cel: "(has(self.condition) ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(self.cel) ? 1 : 0) == 1",
        holds: |check| {
            [&check.condition, &check.field, &check.cel]
                .into_iter()
                .flatten()
                .count()
                == 1
        },
    },
    Constraint {
        field: "",
        message: "status, reasons and exceptReasons need condition",
        cel: "has(self.condition) || !(has(self.status) || has(self.reasons) || has(self.exceptReasons))",
        holds: |check| {
            check.condition.is_some()
                || (check.status.is_none() && check.reasons.is_none() && check.except_reasons.is_none())
        },
    },
    Constraint {
        field: "values",
        message: "needs field; for a condition, use status or reasons",
        cel: "has(self.field) || !has(self.values)",
        holds: |check| check.field.is_some() || check.values.is_none(),
    },
    Constraint {
        field: "equals",
        message: "needs field, and no values",
        cel: "!has(self.equals) || (has(self.field) && !has(self.values))",
        holds: |check| check.equals.is_none() || (check.field.is_some() && check.values.is_none()),
    },
    Constraint {
        field: "equals",
        message: "takes the path of another field, such as spec.version; for a fixed value, use values",
        cel: "!has(self.equals) || self.equals.contains('.')",
        holds: |check| check.equals.as_ref().is_none_or(|path| path.contains('.')),
    },
    Constraint {
        field: "optional",
        message: "needs condition or field; in an expression, use has()",
        cel: "!has(self.cel) || !has(self.optional) || !self.optional",
        holds: |check| check.cel.is_none() || !check.optional,
    },
];
