//! Label selectors. The doc comments on types that derive `JsonSchema` become the CRD's descriptions.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    constraint::{Constraint, cel_rules},
    limits::{self, LABEL_KEY, LABEL_VALUE},
};

/// A label selector. All of its parts must match; an empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = selector_rules()))]
pub struct Selector {
    /// Labels that an object must carry, with these values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = limits::MAX_TERMS, "additionalProperties" = label_value_schema()))]
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements on an object's labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_TERMS))]
    pub match_expressions: Vec<Requirement>,
}

/// A requirement on one label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = cel_rules(REQUIREMENT_CONSTRAINTS)))]
pub struct Requirement {
    /// The label's key.
    #[schemars(length(max = 317), regex(pattern = LABEL_KEY))]
    pub key: String,
    /// In, NotIn, Exists or DoesNotExist.
    pub operator: Operator,
    /// The values, for In and NotIn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::MAX_LISTED), extend("items" = label_value_schema()))]
    pub values: Vec<String>,
}

/// How a label is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "doc comments on the variants would change the CRD's schema")]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub(crate) fn reads(&self, key: &str) -> bool {
        self.match_labels.contains_key(key) || self.match_expressions.iter().any(|requirement| requirement.key == key)
    }

    pub(crate) fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| {
                let found = label(&requirement.key);
                let listed = found.is_some_and(|found| requirement.values.iter().any(|value| value == found));
                match requirement.operator {
                    Operator::In => listed,
                    Operator::NotIn => !listed,
                    Operator::Exists => found.is_some(),
                    Operator::DoesNotExist => found.is_none(),
                }
            })
    }
}

/// A selector is displayed in the syntax of `kubectl -l`.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = self
            .match_expressions
            .iter()
            .map(|Requirement { key, operator, values }| match operator {
                Operator::In => format!("{key} in ({})", values.join(",")),
                Operator::NotIn => format!("{key} notin ({})", values.join(",")),
                Operator::Exists => key.clone(),
                Operator::DoesNotExist => format!("!{key}"),
            });
        f.write_str(&labels.chain(expressions).collect::<Vec<_>>().join(","))
    }
}

pub(super) const REQUIREMENT_CONSTRAINTS: &[Constraint<Requirement>] = &[Constraint {
    field: "values",
    message: "In and NotIn need values; Exists and DoesNotExist take none",
    cel: "(self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)",
    holds: |requirement| {
        matches!(requirement.operator, Operator::In | Operator::NotIn) != requirement.values.is_empty()
    },
}];

fn selector_rules() -> Value {
    let rule = format!("!has(self.matchLabels) || self.matchLabels.all(key, key.matches('{LABEL_KEY}'))");
    json!([{"rule": rule, "message": "a key of matchLabels is not a label key", "fieldPath": ".matchLabels"}])
}

fn label_value_schema() -> Value {
    json!({"type": "string", "maxLength": 63, "pattern": LABEL_VALUE})
}
