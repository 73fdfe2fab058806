//! The command line has no apiserver to validate a spec, so this module repeats the checks of the CRD's schema.

use std::{ops::RangeInclusive, sync::LazyLock};

use regex::Regex;

use super::{
    constraint::check_constraints,
    duration::GoDuration,
    error::{SpecError, Violation},
    limits::{
        API_VERSION, CONDITION_STATUS, CONDITION_STATUS_OR_ANY, COUNT_PATH, FIELD_PATH, HELM_RELEASE, KIND,
        KIND_OR_GROUP, LABEL_KEY, LABEL_VALUE, MAX_EXPECTED_TEXT, MAX_HELM_RELEASE_LENGTH, MAX_HISTORY_LIMIT,
        MAX_LISTED, MAX_MEMBER_KINDS, MAX_REQUIRES, MAX_SINK_NAME_LENGTH, MAX_TERMS, NAMESPACE, SINK_NAME, TYPE_NAME,
    },
    monitor::RolloutMonitorSpec,
    reference::{REFERENCE_CONSTRAINTS, Reference},
    release::{KIND_CONSTRAINTS, MemberKind, RELEASE_CONSTRAINTS, ReleaseWatchSpec, SELECTION_CONSTRAINTS},
    selector::{REQUIREMENT_CONSTRAINTS, Selector},
    spec::{EXPECT_CONSTRAINTS, RolloutWatchSpec, SPEC_CONSTRAINTS},
};

/// Checks a spec as the apiserver would.
pub fn validate(spec: &RolloutWatchSpec) -> Result<(), SpecError> {
    validate_settings(spec)?;
    check_constraints(SPEC_CONSTRAINTS, spec, "spec")?;
    for (index, reference) in spec.references().enumerate() {
        validate_reference(reference, &RolloutWatchSpec::reference_field(index))?;
    }
    Ok(())
}

/// Checks what only a ReleaseWatch has. Its plan checks the kinds, the selector and the settings.
pub fn validate_release(spec: &ReleaseWatchSpec) -> Result<(), SpecError> {
    check_constraints(RELEASE_CONSTRAINTS, spec, "spec")?;
    check_constraints(SELECTION_CONSTRAINTS, &spec.members, "spec.members")?;
    check_length("spec.members", "kinds", spec.members.kinds.len(), 0..=MAX_MEMBER_KINDS)
}

/// Checks a monitor but for its kinds, which its plan checks.
pub fn validate_monitor(spec: &RolloutMonitorSpec) -> Result<(), SpecError> {
    check_length("spec", "kinds", spec.kinds.len(), 0..=MAX_MEMBER_KINDS)?;
    check_range(
        "spec",
        "historyLimit",
        spec.history_limit.into(),
        0,
        MAX_HISTORY_LIMIT as i64,
    )?;
    let durations = [
        ("maxAge", Some(&spec.max_age)),
        ("watch.timeout", Some(&spec.watch.timeout)),
        ("watch.stableFor", spec.watch.stable_for.as_ref()),
        ("watch.failureGracePeriod", Some(&spec.watch.failure_grace_period)),
    ];
    check_durations(durations)?;
    let selector = spec.selector.as_ref();
    selector.map_or(Ok(()), |selector| validate_selector(selector, "spec.selector"))
}

fn check_durations(durations: [(&str, Option<&GoDuration>); 4]) -> Result<(), SpecError> {
    for (field, duration) in durations {
        let length = duration.map(GoDuration::parse).transpose();
        length.map_err(|error| SpecError::at("spec", field, error.into()))?;
    }
    Ok(())
}

/// No URL has the form of a sink's name, so text that has it is safe to quote.
pub fn is_sink_name(text: &str) -> bool {
    text.len() <= MAX_SINK_NAME_LENGTH && check_pattern("", "", text, SINK_NAME).is_ok()
}

pub fn validate_member_kind(kind: &MemberKind, path: &str) -> Result<(), SpecError> {
    check_constraints(KIND_CONSTRAINTS, kind, path)?;
    check_pattern(path, "apiVersion", &kind.api_version, API_VERSION)?;
    for (field, name) in [("kind", &kind.kind), ("resource", &kind.resource)] {
        if let Some(name) = name {
            check_pattern(path, field, name, TYPE_NAME)?;
        }
    }
    Ok(())
}

pub fn validate_helm_release(name: &str, field: &str) -> Result<(), SpecError> {
    check_pattern(field, "", name, HELM_RELEASE)?;
    check_range(field, "", name.len() as i64, 1, MAX_HELM_RELEASE_LENGTH as i64)
}

/// Checks the fields that the run of a release has too, each by itself.
pub fn validate_settings(spec: &RolloutWatchSpec) -> Result<(), SpecError> {
    let durations = [
        ("timeout", Some(&spec.timeout)),
        ("startTimeout", spec.start_timeout.as_ref()),
        ("stableFor", spec.stable_for.as_ref()),
        ("failureGracePeriod", Some(&spec.failure_grace_period)),
    ];
    check_durations(durations)?;
    check_length("spec", "requires", spec.requires.len(), 0..=MAX_REQUIRES)?;
    check_text_lengths("spec", "runID", &spec.run_id, 0..=MAX_EXPECTED_TEXT)?;
    check_range(
        "spec",
        "ttlSecondsAfterFinished",
        spec.ttl_seconds_after_finished.unwrap_or(0).into(),
        0,
        i64::MAX,
    )?;
    if let Some(expect) = &spec.expect {
        check_constraints(EXPECT_CONSTRAINTS, expect, "spec.expect")?;
        check_range("spec.expect", "generation", expect.generation.unwrap_or(1), 1, i64::MAX)?;
        check_text_lengths("spec.expect", "image", &expect.image, 1..=MAX_EXPECTED_TEXT)?;
        check_length("spec.expect", "annotations", expect.annotations.len(), 0..=MAX_TERMS)?;
        check_text_lengths(
            "spec.expect",
            "annotations",
            expect.annotations.values(),
            0..=MAX_EXPECTED_TEXT,
        )?;
    }
    Ok(())
}

fn validate_reference(reference: &Reference, path: &str) -> Result<(), SpecError> {
    check_constraints(REFERENCE_CONSTRAINTS, reference, path)?;
    check_pattern(path, "apiVersion", &reference.api_version, API_VERSION)?;
    check_pattern(
        path,
        if reference.kind.is_some() { "kind" } else { "resource" },
        reference.type_name(),
        TYPE_NAME,
    )?;
    if let Some(namespace) = &reference.namespace {
        check_pattern(path, "namespace", namespace, NAMESPACE)?;
    }
    if let Some(condition) = &reference.condition {
        check_text_lengths(path, "condition.type", [&condition.type_], 1..=316)?;
        check_pattern(path, "condition.status", &condition.status, CONDITION_STATUS)?;
    }
    check_text_lengths(path, "name", &reference.name, 1..=253)?;
    check_length(path, "exclude", reference.exclude.len(), 0..=MAX_LISTED)?;
    check_text_lengths(path, "exclude", &reference.exclude, 1..=253)?;
    check_range(path, "minCount", reference.min_count.unwrap_or(0).into(), 0, 1000)?;
    for (field, selector) in [
        ("selector", &reference.selector),
        ("nodeSelector", &reference.node_selector),
    ] {
        if let Some(selector) = selector {
            validate_selector(selector, &format!("{path}.{field}"))?;
        }
    }
    Ok(())
}

pub fn validate_selector(selector: &Selector, path: &str) -> Result<(), SpecError> {
    check_length(path, "matchLabels", selector.match_labels.len(), 0..=MAX_TERMS)?;
    check_text_lengths(path, "matchLabels", selector.match_labels.values(), 0..=63)?;
    check_length(
        path,
        "matchExpressions",
        selector.match_expressions.len(),
        0..=MAX_TERMS,
    )?;
    for (key, value) in &selector.match_labels {
        check_pattern(path, "matchLabels", key, LABEL_KEY)?;
        check_pattern(path, "matchLabels", value, LABEL_VALUE)?;
    }
    for requirement in &selector.match_expressions {
        check_constraints(
            REQUIREMENT_CONSTRAINTS,
            requirement,
            &format!("{path}.matchExpressions"),
        )?;
        check_length(
            path,
            "matchExpressions.values",
            requirement.values.len(),
            0..=MAX_LISTED,
        )?;
        check_text_lengths(path, "matchExpressions.values", &requirement.values, 0..=63)?;
        check_pattern(path, "matchExpressions.key", &requirement.key, LABEL_KEY)?;
        for value in &requirement.values {
            check_pattern(path, "matchExpressions.values", value, LABEL_VALUE)?;
        }
    }
    Ok(())
}

fn check_range(path: &str, field: &str, value: i64, least: i64, most: i64) -> Result<(), SpecError> {
    if value < least {
        return Err(SpecError::at(path, field, Violation::BelowMinimum { value, least }));
    }
    if value > most {
        return Err(SpecError::at(path, field, Violation::AboveMaximum { value, most }));
    }
    Ok(())
}

pub fn check_length(path: &str, field: &str, length: usize, range: RangeInclusive<usize>) -> Result<(), SpecError> {
    check_range(
        path,
        &format!("{field} (its length)"),
        length as i64,
        *range.start() as i64,
        *range.end() as i64,
    )
}

pub fn check_text_lengths<'a>(
    path: &str,
    field: &str,
    texts: impl IntoIterator<Item = &'a String>,
    range: RangeInclusive<usize>,
) -> Result<(), SpecError> {
    texts
        .into_iter()
        .try_for_each(|text| check_length(path, field, text.chars().count(), range.clone()))
}

/// Checks the namespace of a run, which no apiserver has seen as that of a watch.
pub fn validate_namespace(namespace: &str) -> Result<(), SpecError> {
    check_pattern("metadata", "namespace", namespace, NAMESPACE)
}

pub fn check_pattern(path: &str, field: &str, text: &str, pattern: &'static str) -> Result<(), SpecError> {
    static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let patterns = [
            API_VERSION,
            TYPE_NAME,
            NAMESPACE,
            CONDITION_STATUS,
            LABEL_KEY,
            LABEL_VALUE,
            KIND,
            KIND_OR_GROUP,
            FIELD_PATH,
            COUNT_PATH,
            CONDITION_STATUS_OR_ANY,
            HELM_RELEASE,
            SINK_NAME,
        ];
        patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
    });
    if COMPILED
        .iter()
        .any(|regex| regex.as_str() == pattern && regex.is_match(text))
    {
        return Ok(());
    }
    Err(SpecError::at(
        path,
        field,
        Violation::Pattern {
            text: text.into(),
            pattern,
        },
    ))
}
