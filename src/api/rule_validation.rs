//! A rule in a file has met no apiserver, so this module repeats the checks of its CRD's schema.

use super::{
    constraint::check_constraints,
    duration::GoDuration,
    error::{SpecError, Violation},
    limits::{
        CONDITION_STATUS_OR_ANY, COUNT_PATH, FIELD_PATH, KIND, KIND_OR_GROUP, MAX_CHECK_TEXT, MAX_KIND_LENGTH,
        MAX_OWNED_KINDS, MAX_PATH_LENGTH, MAX_REVISION_PATH_LENGTH, MAX_START_TRIGGERS, MAX_TERMS,
    },
    rule::{RULE_CONSTRAINTS, RolloutRuleSpec},
    rule_check::{CHECK_CONSTRAINTS, Check},
    validation::{check_length, check_pattern, check_text_lengths},
};

const KIND_FORM: &str = "a kind with its group, such as WebApp.example.com";
const PATH_FORM: &str = "a field's path, such as status.phase; it has no leading dot, and a list's items need cel";

/// Checks all of a rule but its checks, for which there is [`validate_check`].
pub fn validate_rule(rule: &RolloutRuleSpec) -> Result<(), SpecError> {
    for (field, kinds, lengths, pattern) in [
        ("kinds", &rule.kinds, 1..=MAX_TERMS, KIND_OR_GROUP),
        ("owns", &rule.owns, 0..=MAX_OWNED_KINDS, KIND),
    ] {
        check_length("spec", field, kinds.len(), lengths)?;
        check_text_lengths("spec", field, kinds, 1..=MAX_KIND_LENGTH)?;
        for (index, kind) in kinds.iter().enumerate() {
            check_form("spec", &format!("{field}[{index}]"), kind, pattern, KIND_FORM)?;
        }
    }
    for (field, checks) in [
        ("stable", &rule.stable),
        ("waiting", &rule.waiting),
        ("failing", &rule.failing),
        ("reconciling", &rule.reconciling),
    ] {
        check_length("spec", field, checks.len(), 0..=MAX_TERMS)?;
    }
    check_paths("spec", "message", &rule.message)?;
    check_paths("spec", "moreConditions", &rule.more_conditions)?;
    check_paths("spec", "encodedConditions", &rule.encoded_conditions)?;
    check_paths("spec", "observedGeneration", &rule.observed_generation)?;
    if let Some(replicas) = &rule.replicas {
        check_text_lengths("spec.replicas", "desired", [&replicas.desired], 1..=MAX_PATH_LENGTH)?;
        check_form("spec.replicas", "desired", &replicas.desired, COUNT_PATH, PATH_FORM)?;
        check_paths("spec.replicas", "ready", [&replicas.ready])?;
        check_paths("spec.replicas", "updated", &replicas.updated)?;
        check_paths("spec.replicas", "total", &replicas.total)?;
    }
    if let Some(each) = &rule.each {
        check_paths("spec.each", "of", [&each.of])?;
        check_paths("spec.each", "name", [&each.name])?;
        check_paths("spec.each", "oneFor", &each.one_for)?;
        check_length("spec.each", "stable", each.stable.len(), 1..=MAX_TERMS)?;
    }
    if let Some(starts) = &rule.starts {
        check_length("spec.starts", "fields", starts.fields.len(), 0..=MAX_START_TRIGGERS)?;
        check_paths("spec.starts", "fields", &starts.fields)?;
        check_length("spec.starts", "when", starts.when.len(), 0..=MAX_START_TRIGGERS)?;
    }
    if let Some(revision) = &rule.revision {
        check_text_lengths(
            "spec.revision",
            "field",
            [&revision.field],
            1..=MAX_REVISION_PATH_LENGTH,
        )?;
        check_paths("spec.revision", "field", [&revision.field])?;
    }
    let stable_for = rule.stable_for.as_ref().map(GoDuration::parse).transpose();
    stable_for.map_err(|error| SpecError::at("spec", "stableFor", error.into()))?;
    check_constraints(RULE_CONSTRAINTS, rule, "spec")
}

/// `path` is where the check stands in its rule.
pub fn validate_check(check: &Check, path: &str) -> Result<(), SpecError> {
    check_constraints(CHECK_CONSTRAINTS, check, path)?;
    check_text_lengths(path, "condition", &check.condition, 1..=316)?;
    if let Some(status) = &check.status {
        check_form(
            path,
            "status",
            status,
            CONDITION_STATUS_OR_ANY,
            "True, False, Unknown or *",
        )?;
    }
    check_paths(path, "field", &check.field)?;
    check_paths(path, "equals", &check.equals)?;
    check_text_lengths(path, "message", &check.message, 1..=MAX_CHECK_TEXT)?;
    for (field, choices) in [
        ("reasons", &check.reasons),
        ("exceptReasons", &check.except_reasons),
        ("values", &check.values),
    ] {
        if let Some(choices) = choices {
            check_length(path, field, choices.len(), 1..=MAX_TERMS)?;
            check_text_lengths(path, field, choices, 1..=MAX_CHECK_TEXT)?;
        }
    }
    Ok(())
}

fn check_paths<'a>(path: &str, field: &str, paths: impl IntoIterator<Item = &'a String>) -> Result<(), SpecError> {
    for text in paths {
        check_text_lengths(path, field, [text], 1..=MAX_PATH_LENGTH)?;
        check_form(path, field, text, FIELD_PATH, PATH_FORM)?;
    }
    Ok(())
}

/// `form` says in words what the pattern asks for.
fn check_form(path: &str, field: &str, text: &str, pattern: &'static str, form: &'static str) -> Result<(), SpecError> {
    check_pattern(path, field, text, pattern).map_err(|_| {
        let text = text.into();
        SpecError::at(path, field, Violation::Form { text, form })
    })
}
