//! What makes a spec senseless. PerItem rule stands twice, side by side: in CEL for the apiserver, and in Rust for
//! the command line, which has no apiserver to ask.

use std::{ops::RangeInclusive, sync::LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use super::{
    Baseline, Expect, GoDuration, IfUnchanged, Operator, Reference, Requirement, RolloutWatchSpec, Scope, Selector,
    error::{SpecError, Violation},
};

pub const MAX_REQUIRES: usize = 8;
pub const MAX_EXPRESSION_LENGTH: usize = 4096;
pub const MAX_EXPECTED_TEXT: usize = 1024;
/// Of annotations in `expect`, and of labels and expressions in a selector.
pub const MAX_TERMS: usize = 32;
/// Of names in `exclude`, and of values in a selector's expression.
pub const MAX_LISTED: usize = 100;

pub const API_VERSION: &str = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z][-a-z0-9]*$";
pub const TYPE_NAME: &str = r"^[A-Za-z][-A-Za-z0-9]*$";
pub const NAMESPACE: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
pub const CONDITION_STATUS: &str = r"^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Uu][Nn][Kk][Nn][Oo][Ww][Nn])$";
pub const LABEL_KEY: &str = r"^([-a-z0-9.]+/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$";
const LABEL_VALUE: &str = r"^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$";

struct Constraint<T> {
    field: &'static str,
    message: &'static str,
    cel: &'static str,
    holds: fn(&T) -> bool,
}

const SPEC: &[Constraint<RolloutWatchSpec>] = &[
    Constraint {
        field: "ifUnchanged",
        message: "ifUnchanged: Succeed needs a startTimeout above 0s",
        cel: "self.ifUnchanged != 'Succeed' || (has(self.startTimeout) && duration(self.startTimeout) > duration('0s'))",
        holds: |spec| {
            let start = spec.start_timeout.as_ref().and_then(|timeout| timeout.length().ok());
            spec.if_unchanged != IfUnchanged::Succeed || start.is_some_and(|start| start.is_positive())
        },
    },
    Constraint {
        field: "ifUnchanged",
        message: "ifUnchanged: Succeed needs a baseline to compare with; baseline: None has none",
        cel: "self.ifUnchanged != 'Succeed' || self.baseline != 'None'",
        holds: |spec| spec.if_unchanged != IfUnchanged::Succeed || spec.baseline != Baseline::None,
    },
    Constraint {
        field: "target.absent",
        message: "an absent target needs baseline: None, and no expect",
        cel: "!has(self.target.absent) || !self.target.absent || (self.baseline == 'None' && !has(self.expect))",
        holds: |spec| !spec.target.absent || (spec.baseline == Baseline::None && spec.expect.is_none()),
    },
];

const REFERENCE: &[Constraint<Reference>] = &[
    Constraint {
        field: "kind",
        message: "give exactly one of kind and resource",
        cel: "has(self.kind) != has(self.resource)",
        holds: |reference| reference.kind.is_some() != reference.resource.is_some(),
    },
    Constraint {
        field: "name",
        message: "give exactly one of name and selector",
        cel: "has(self.name) != has(self.selector)",
        holds: |reference| reference.name.is_some() != reference.selector.is_some(),
    },
    Constraint {
        field: "name",
        message: "name is not '.', and holds no '/', '%' or '..'",
        cel: "!has(self.name) || !(self.name == '.' || self.name.contains('/') || self.name.contains('%') || self.name.contains('..'))",
        holds: |reference| {
            reference.name.as_ref().is_none_or(|name| name != "." && !name.contains(['/', '%']) && !name.contains(".."))
        },
    },
    Constraint {
        field: "minCount",
        message: "minCount needs a selector",
        cel: "!has(self.minCount) || has(self.selector)",
        holds: |reference| reference.min_count.is_none() || reference.selector.is_some(),
    },
    Constraint {
        field: "exclude",
        message: "exclude needs a selector",
        cel: "!has(self.exclude) || size(self.exclude) == 0 || has(self.selector)",
        holds: |reference| reference.exclude.is_empty() || reference.selector.is_some(),
    },
    Constraint {
        field: "namespace",
        message: "scope: Cluster takes no namespace",
        cel: "!has(self.__namespace__) || !has(self.scope) || self.scope != 'Cluster'",
        holds: |reference| reference.namespace.is_none() || reference.scope != Some(Scope::Cluster),
    },
    Constraint {
        field: "condition",
        message: "give at most one of condition and expressions.current: both say what is stable",
        cel: "!has(self.condition) || !has(self.expressions) || !has(self.expressions.current)",
        holds: |reference| {
            reference.condition.is_none()
                || reference.expressions.as_ref().is_none_or(|expressions| expressions.current.is_none())
        },
    },
    Constraint {
        field: "expressions",
        message: "expressions needs at least one of inProgress, failed and current",
        cel: "!has(self.expressions) || has(self.expressions.inProgress) || has(self.expressions.failed) || has(self.expressions.current)",
        holds: |reference| reference.expressions.as_deref().is_none_or(|expressions| !super::is_default(expressions)),
    },
    Constraint {
        field: "absent",
        message: "absent takes no condition, expressions, minCount or nodeSelector",
        cel: "!has(self.absent) || !self.absent || !(has(self.condition) || has(self.expressions) || has(self.minCount) || has(self.nodeSelector))",
        holds: |reference| {
            let judged = reference.condition.is_some() || reference.expressions.is_some();
            !reference.absent || !(judged || reference.min_count.is_some() || reference.node_selector.is_some())
        },
    },
    Constraint {
        field: "nodeSelector",
        message: "nodeSelector is only for machine sets of machine.openshift.io",
        cel: "!has(self.nodeSelector) || (self.apiVersion.startsWith('machine.openshift.io/') && (has(self.kind) ? self.kind.lowerAscii() == 'machineset' : has(self.resource) && self.resource.lowerAscii() == 'machinesets'))",
        holds: |reference| {
            reference.node_selector.is_none()
                || (reference.group(), &*reference.checked_resource()) == ("machine.openshift.io", "machinesets")
        },
    },
];

const EXPECT: &[Constraint<Expect>] = &[Constraint {
    field: "",
    message: "expect needs at least one of generation, image, annotations and expression",
    cel: "has(self.generation) || has(self.image) || has(self.expression) || (has(self.annotations) && size(self.annotations) > 0)",
    holds: |expect| !super::is_default(expect),
}];

const REQUIREMENT: &[Constraint<Requirement>] = &[Constraint {
    field: "values",
    message: "In and NotIn need values; Exists and DoesNotExist take none",
    cel: "(self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)",
    holds: |requirement| {
        matches!(requirement.operator, Operator::In | Operator::NotIn) != requirement.values.is_empty()
    },
}];

fn in_cel<T>(rules: &[Constraint<T>]) -> Vec<Value> {
    let entry = |rule: &Constraint<T>| match rule.field {
        "" => json!({"rule": rule.cel, "message": rule.message}),
        field => json!({"rule": rule.cel, "message": rule.message, "fieldPath": format!(".{field}")}),
    };
    rules.iter().map(entry).collect()
}

pub fn spec_rules() -> Vec<Value> {
    let limits = ["timeout", "startTimeout", "stableFor", "failureGracePeriod"].map(|field| {
        json!({
            "rule": format!("!has(self.{field}) || duration(self.{field}) <= duration('87600h')"),
            "message": format!("{field} is at most 87600h"),
            "fieldPath": format!(".{field}"),
        })
    });
    in_cel(SPEC).into_iter().chain(limits).collect()
}

pub fn reference_rules() -> Vec<Value> {
    in_cel(REFERENCE)
}

pub fn expect_rules() -> Vec<Value> {
    in_cel(EXPECT)
}

pub fn requirement_rules() -> Vec<Value> {
    in_cel(REQUIREMENT)
}

pub fn selector_rules() -> Value {
    let rule = format!("!has(self.matchLabels) || self.matchLabels.all(key, key.matches('{LABEL_KEY}'))");
    json!([{"rule": rule, "message": "a key of matchLabels is not a label key", "fieldPath": ".matchLabels"}])
}

pub fn label_value_schema() -> Value {
    json!({"type": "string", "maxLength": 63, "pattern": LABEL_VALUE})
}

/// Checks a spec as the apiserver would.
pub fn validate(spec: &RolloutWatchSpec) -> Result<(), SpecError> {
    let durations = [
        ("timeout", Some(&spec.timeout)),
        ("startTimeout", spec.start_timeout.as_ref()),
        ("stableFor", spec.stable_for.as_ref()),
        ("failureGracePeriod", Some(&spec.failure_grace_period)),
    ];
    for (field, duration) in durations {
        let length = duration.map(GoDuration::parse).transpose();
        length.map_err(|error| SpecError::at("spec", field, error.into()))?;
    }
    apply(SPEC, spec, "spec")?;
    sized("spec", "requires", spec.requires.len(), 0..=MAX_REQUIRES)?;
    texts("spec", "runID", &spec.run_id, 0..=MAX_EXPECTED_TEXT)?;
    within("spec", "ttlSecondsAfterFinished", spec.ttl_seconds_after_finished.unwrap_or(0).into(), 0, i64::MAX)?;
    if let Some(expect) = &spec.expect {
        apply(EXPECT, expect, "spec.expect")?;
        within("spec.expect", "generation", expect.generation.unwrap_or(1), 1, i64::MAX)?;
        texts("spec.expect", "image", &expect.image, 1..=MAX_EXPECTED_TEXT)?;
        sized("spec.expect", "annotations", expect.annotations.len(), 0..=MAX_TERMS)?;
        texts("spec.expect", "annotations", expect.annotations.values(), 0..=MAX_EXPECTED_TEXT)?;
    }
    spec.references()
        .enumerate()
        .try_for_each(|(index, reference)| validate_reference(reference, &RolloutWatchSpec::reference_field(index)))
}

fn validate_reference(reference: &Reference, path: &str) -> Result<(), SpecError> {
    apply(REFERENCE, reference, path)?;
    spelled(path, "apiVersion", &reference.api_version, API_VERSION)?;
    spelled(path, if reference.kind.is_some() { "kind" } else { "resource" }, reference.type_name(), TYPE_NAME)?;
    reference.namespace.iter().try_for_each(|namespace| spelled(path, "namespace", namespace, NAMESPACE))?;
    if let Some(condition) = &reference.condition {
        texts(path, "condition.type", [&condition.type_], 1..=316)?;
        spelled(path, "condition.status", &condition.status, CONDITION_STATUS)?;
    }
    texts(path, "name", &reference.name, 1..=253)?;
    sized(path, "exclude", reference.exclude.len(), 0..=MAX_LISTED)?;
    texts(path, "exclude", &reference.exclude, 1..=253)?;
    within(path, "minCount", reference.min_count.unwrap_or(0).into(), 0, 1000)?;
    for (field, selector) in [("selector", &reference.selector), ("nodeSelector", &reference.node_selector)] {
        selector.iter().try_for_each(|selector| validate_selector(selector, &format!("{path}.{field}")))?;
    }
    Ok(())
}

pub fn validate_selector(selector: &Selector, path: &str) -> Result<(), SpecError> {
    sized(path, "matchLabels", selector.match_labels.len(), 0..=MAX_TERMS)?;
    texts(path, "matchLabels", selector.match_labels.values(), 0..=63)?;
    sized(path, "matchExpressions", selector.match_expressions.len(), 0..=MAX_TERMS)?;
    for (key, value) in &selector.match_labels {
        spelled(path, "matchLabels", key, LABEL_KEY)?;
        spelled(path, "matchLabels", value, LABEL_VALUE)?;
    }
    for requirement in &selector.match_expressions {
        apply(REQUIREMENT, requirement, &format!("{path}.matchExpressions"))?;
        sized(path, "matchExpressions.values", requirement.values.len(), 0..=MAX_LISTED)?;
        texts(path, "matchExpressions.values", &requirement.values, 0..=63)?;
        spelled(path, "matchExpressions.key", &requirement.key, LABEL_KEY)?;
        requirement.values.iter().try_for_each(|value| spelled(path, "matchExpressions.values", value, LABEL_VALUE))?;
    }
    Ok(())
}

fn apply<T>(rules: &[Constraint<T>], value: &T, path: &str) -> Result<(), SpecError> {
    match rules.iter().find(|rule| !(rule.holds)(value)) {
        Some(Constraint { field, message, .. }) => Err(SpecError::at(path, field, Violation::Constraint(message))),
        None => Ok(()),
    }
}

fn within(path: &str, field: &str, value: i64, least: i64, most: i64) -> Result<(), SpecError> {
    match value {
        _ if value < least => Err(SpecError::at(path, field, Violation::BelowMinimum { value, least })),
        _ if value > most => Err(SpecError::at(path, field, Violation::AboveMaximum { value, most })),
        _ => Ok(()),
    }
}

fn sized(path: &str, field: &str, length: usize, range: RangeInclusive<usize>) -> Result<(), SpecError> {
    within(path, &format!("{field} (its length)"), length as i64, *range.start() as i64, *range.end() as i64)
}

fn texts<'a>(
    path: &str,
    field: &str,
    texts: impl IntoIterator<Item = &'a String>,
    range: RangeInclusive<usize>,
) -> Result<(), SpecError> {
    texts.into_iter().try_for_each(|text| sized(path, field, text.chars().count(), range.clone()))
}

fn spelled(path: &str, field: &str, text: &str, pattern: &'static str) -> Result<(), SpecError> {
    static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let patterns = [API_VERSION, TYPE_NAME, NAMESPACE, CONDITION_STATUS, LABEL_KEY, LABEL_VALUE];
        patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
    });
    if COMPILED.iter().any(|regex| regex.as_str() == pattern && regex.is_match(text)) {
        return Ok(());
    }
    Err(SpecError::at(path, field, Violation::Pattern { text: text.into(), pattern }))
}
