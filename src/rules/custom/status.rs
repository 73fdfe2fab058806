//! This module judges an object's own status by a custom rule.

use serde_json::Value;

use super::{
    check::{CheckResult, Checked, CompiledCheck, EvaluationError},
    compile::CustomRule,
};
use crate::{
    api::{EachItem, Progress, ReplicaPaths},
    hash,
    json::Json,
    rules::{
        assessment::{Assessment, Verdict},
        cel::Budget,
        condition::Condition,
        conventions,
        finding::FailurePolicy,
        subject::Subject,
    },
};

pub fn assess(rule: &CustomRule, subject: &Subject<'_>) -> Assessment {
    with_conditions(rule, subject.json, |checked| run_checks(rule, subject, checked)).unwrap_or_else(|error| {
        let advice = "correct the rule, or say what stable means with condition or expressions";
        Assessment::with(
            Verdict::Unknown,
            format!("the rule {rule} cannot judge it ({error}); {advice}"),
        )
    })
}

pub fn is_statusless(rule: &CustomRule, json: &Value) -> bool {
    with_conditions(rule, json, |checked| gets_no_status(rule, checked)).unwrap_or_default()
}

/// Gives `read` the object with its conditions, from wherever the rule says that they are.
pub fn with_conditions<T>(rule: &CustomRule, json: &Value, read: impl FnOnce(Checked<'_>) -> T) -> T {
    let encoded = rule.spec.encoded_conditions.as_ref();
    let decoded: Option<Vec<Value>> = encoded.and_then(|path| serde_json::from_str(json.text(path)).ok());
    read(Checked {
        json,
        conditions: decoded.as_deref().unwrap_or(json.list("status.conditions")),
        more_conditions: rule.spec.more_conditions.as_ref().map_or(&[], |path| json.list(path)),
    })
}

fn gets_no_status(rule: &CustomRule, checked: Checked<'_>) -> Result<bool, EvaluationError> {
    match &rule.statusless_when {
        Some(check) => Ok(check.run(checked)?.holds),
        None => Ok(rule.spec.statusless.is_some()),
    }
}

fn run_checks(rule: &CustomRule, subject: &Subject<'_>, checked: Checked<'_>) -> Result<Assessment, EvaluationError> {
    if gets_no_status(rule, checked)? {
        return Ok(Assessment::new(true, "it exists, and gets no status"));
    }
    // A trigger that cannot be evaluated would otherwise leave a run waiting for its start with no word of why.
    for check in rule.starts_when.iter().chain(&rule.revision_when) {
        check.run(checked)?;
    }
    let explanation = subject
        .json
        .text(rule.spec.message.as_deref().unwrap_or("status.message"));
    let mut assessment = test_for_stable(rule, subject, checked)?;
    let finding = |check: &CompiledCheck, result: &CheckResult<'_>| match result.condition {
        Some(condition) => subject.finding_from(condition),
        None => subject.finding(check.message.as_ref().unwrap_or(&result.state), explanation),
    };

    let mut obstacles = Vec::new();
    for (check, result) in holding(&rule.failing, checked)? {
        // Many controllers never clear the failure of an earlier spec.
        if !result.condition.is_some_and(|condition| subject.is_stale(condition)) {
            let identity = subject.failure_identity(&known_state(check, &result));
            let failure = finding(check, &result).status_failure(FailurePolicy::AfterGracePeriod, identity);
            obstacles.push((check, result.state, failure));
        }
    }
    for (check, result) in holding(&rule.waiting, checked)? {
        let finding = finding(check, &result);
        obstacles.push((check, result.state, finding));
    }
    if let Some((check, result)) = holding(&rule.reconciling, checked)?.into_iter().next() {
        assessment.reconciling = obstacles.is_empty() && !has_relapsed(rule, check, &assessment, checked)?;
        let states = rule.failing.iter().flat_map(CompiledCheck::states);
        let keys = states.map(|state| hash::of_text(&subject.failure_identity(&state)));
        assessment.retried_failures.extend(keys);
        let finding = finding(check, &result).routine();
        obstacles.push((check, result.state, finding));
    }
    for (check, state, finding) in obstacles {
        note(&mut assessment, false, check.message.clone().unwrap_or(state));
        assessment.block(finding.conventional());
    }
    if !assessment.is_stable() && assessment.findings.is_empty() && !explanation.is_empty() {
        assessment.summary = format!("{} ({explanation})", assessment.summary);
    }
    Ok(assessment)
}

fn test_for_stable(
    rule: &CustomRule,
    subject: &Subject<'_>,
    checked: Checked<'_>,
) -> Result<Assessment, EvaluationError> {
    if rule.stable.is_empty() && rule.spec.each.is_none() && rule.spec.replicas.is_none() {
        return Ok(conventions::assess(subject));
    }
    let mut assessment = Assessment::new(true, "");
    for check in &rule.stable {
        require(&mut assessment, subject, check, check.run(checked)?, "");
    }
    if let Some(each) = &rule.spec.each {
        require_of_items(&mut assessment, subject, each, &rule.stable_items)?;
    }
    if let Some(paths) = &rule.spec.replicas {
        let counts = by_replicas(paths, subject.json);
        assessment.progress = counts.progress;
        note(&mut assessment, counts.is_stable(), counts.summary);
    }
    if assessment.summary.is_empty() {
        assessment.summary = "nothing is in its way".into();
    }
    Ok(assessment)
}

/// A controller that is reconciling may leave a condition Unknown, or say so in its phase. Anything else that keeps the
/// object from being stable is a relapse.
fn has_relapsed(
    rule: &CustomRule,
    reconciling: &CompiledCheck,
    assessment: &Assessment,
    checked: Checked<'_>,
) -> Result<bool, EvaluationError> {
    for check in rule.stable.iter().filter(|check| !check.reads_same_as(reconciling)) {
        let result = check.run(checked)?;
        if !result.holds && !result.condition.is_some_and(|condition| condition.is("Unknown")) {
            return Ok(true);
        }
    }
    let lacks_replicas = assessment
        .progress
        .is_some_and(|progress| progress.ready < progress.desired);
    let is_denied = rule.stable.is_empty()
        && assessment
            .judged
            .as_ref()
            .is_some_and(|judged| judged.has_status("False"));
    Ok(lacks_replicas || is_denied)
}

fn holding<'r, 'a>(
    checks: &'r [CompiledCheck],
    checked: Checked<'a>,
) -> Result<Vec<(&'r CompiledCheck, CheckResult<'a>)>, EvaluationError> {
    let mut found = Vec::new();
    for check in checks {
        let result = check.run(checked)?;
        if result.holds {
            found.push((check, result));
        }
    }
    Ok(found)
}

/// Returns the one of the check's own states that was found.
fn known_state(check: &CompiledCheck, result: &CheckResult<'_>) -> String {
    let states = check.states();
    let found = states.iter().find(|state| state.eq_ignore_ascii_case(&result.state));
    found.or(states.first()).cloned().unwrap_or_default()
}

/// The summary is the first thing that does not hold, or else the first that does.
fn note(assessment: &mut Assessment, holds: bool, summary: String) {
    if assessment.is_stable() && (!holds || assessment.summary.is_empty()) {
        assessment.verdict = if holds { Verdict::Stable } else { Verdict::Progressing };
        assessment.summary = summary;
    }
}

fn require(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    check: &CompiledCheck,
    result: CheckResult<'_>,
    prefix: &str,
) {
    let CheckResult {
        holds,
        state,
        wanted,
        condition,
    } = result;
    // Only a condition or a wanted value can explain why the object is stable.
    if holds && wanted.is_none() && condition.is_none() {
        return;
    }
    let found = condition.map_or(state, |condition| condition.to_string());
    let words = match (&check.message, wanted) {
        _ if holds => found,
        (Some(message), _) if *message != found => format!("{message} ({found})"),
        (_, Some(wanted)) => format!("{found}, not {wanted}"),
        (_, None) => found,
    };
    note(assessment, holds, format!("{prefix}{words}"));
    let Some(condition) = condition else { return };
    if subject.is_stale(condition) {
        let words = format!("{prefix}{} is from an earlier generation", condition.state());
        note(assessment, false, words);
    }
    if assessment.judged.is_none() {
        *assessment = std::mem::take(assessment).resting_on(condition);
    }
}

fn require_of_items(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    each: &EachItem,
    checks: &[CompiledCheck],
) -> Result<(), EvaluationError> {
    // The item for a parent that was removed from the spec may never be cleaned up, so stale items are skipped.
    let is_fresh = |item: &&Value| {
        let conditions = item.list("conditions");
        let mut conditions = conditions.iter().map(Condition).peekable();
        conditions.peek().is_none() || conditions.any(|condition| !subject.is_stale(condition))
    };
    let items = subject.json.list(&each.of);
    let fresh: Vec<&Value> = items.iter().filter(is_fresh).collect();
    // All items share one budget, so that a long list does not multiply the limit.
    let budget = Budget::for_members(1);
    let mut reports = 0;
    for item in fresh {
        let prefix = format!("{}: ", item.at(&each.name).as_str().unwrap_or(&each.of));
        let checked = Checked {
            json: item,
            conditions: item.list("conditions"),
            more_conditions: &[],
        };
        for check in checks {
            require(assessment, subject, check, check.run_within(checked, &budget)?, &prefix);
        }
        let is_silent = checked.conditions.is_empty() && checks.iter().all(CompiledCheck::reads_condition);
        reports += usize::from(!is_silent);
    }
    let wanted = each.one_for.as_ref().map_or(items, |path| subject.json.list(path));
    let wanted = wanted.len().max(1);
    if reports < wanted {
        let words = format!("{} has {reports} of {wanted} reports on the present spec", each.of);
        note(assessment, false, words);
    }
    Ok(())
}

fn by_replicas(paths: &ReplicaPaths, json: &Value) -> Assessment {
    let desired = match paths.desired.split_once("[].") {
        Some((list, count)) => json.list(list).iter().map(|item| item.count(count)).sum(),
        // An omitted count in the spec defaults to 1, as a Deployment's replicas do.
        None => json.count_or(&paths.desired, paths.desired.starts_with("spec.").into()),
    };
    let ready = json.count(&paths.ready);
    let updated = paths.updated.as_ref().map_or(ready, |path| json.count(path));
    let mut assessment = Assessment::by_counts(Progress {
        desired,
        updated,
        ready,
    });
    let total = paths.total.as_ref().map_or(0, |path| json.count(path));
    assessment.require(total <= desired, || "old or surplus replicas remain".into());
    // Every count reads as 0 until the controller has reported.
    assessment.require(json.at("status").is_object(), || "it has no status yet".into());
    assessment
}
