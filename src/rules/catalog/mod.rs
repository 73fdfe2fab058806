//! The catalog describes widely used kinds as data. docs/catalog.md explains the format.

mod check;

use std::sync::{Arc, LazyLock};

use check::{Check, CheckError, CheckResult};
use serde::Deserialize;
use serde_json::Value;

use super::{
    assessment::{Assessment, Verdict},
    condition::Condition,
    finding::FailurePolicy,
    subject::Subject,
};
use crate::{api::Progress, json::Json};

/// The entries are parsed when the first kind without built-in code is judged. The tests show that they parse.
static BUILT_IN: LazyLock<Vec<Arc<CatalogEntry>>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("entries.yaml")).unwrap_or_default());

/// A catalog's entries take precedence over the built-in ones. The default catalog has none.
#[derive(Clone, Default, Deserialize)]
pub struct Catalog(Vec<Arc<CatalogEntry>>);

impl Catalog {
    pub fn entry(&self, group: &str, kind: &str) -> Option<Arc<CatalogEntry>> {
        let is_wanted = |name: &String| {
            name.split_once('.')
                .is_some_and(|(its_kind, its_group)| its_group == group && its_kind.eq_ignore_ascii_case(kind))
        };
        self.0
            .iter()
            .chain(&*BUILT_IN)
            .find(|entry| entry.kinds.iter().any(is_wanted))
            .cloned()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CatalogEntry {
    /// Each kind is written as `Kind.group`.
    kinds: Vec<String>,
    #[serde(default)]
    failing: Vec<Check>,
    #[serde(default)]
    waiting: Vec<Check>,
    #[serde(default)]
    stable: Vec<Check>,
    /// This check recognises objects of the kind that never get a status.
    statusless: Option<Check>,
    replicas: Option<Replicas>,
    each: Option<PerItem>,
    /// This is the path of the controller's explanation, if that is not `status.message`.
    message: Option<String>,
    /// This is the path of the conditions as JSON text, for versions that have no field for them.
    encoded_conditions: Option<String>,
}

/// Each field is the path of a replica count.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Replicas {
    desired: String,
    ready: String,
    updated: Option<String>,
    total: Option<String>,
}

/// These checks apply to a list in the status whose items have conditions of their own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PerItem {
    of: String,
    /// This is the path of an item's name, within the item.
    name: String,
    /// Each item of this list in the spec needs an item in the status.
    one_for: Option<String>,
    stable: Vec<Check>,
}

impl CatalogEntry {
    pub fn assess(&self, subject: &Subject<'_>) -> Assessment {
        self.run_checks(subject).unwrap_or_else(|error| {
            let advice = "say what stable means with condition or expressions";
            Assessment::with(
                Verdict::Unknown,
                format!("the catalog cannot judge it ({error}); {advice}"),
            )
        })
    }

    fn run_checks(&self, subject: &Subject<'_>) -> Result<Assessment, CheckError> {
        let json = subject.json;
        if self
            .statusless
            .as_ref()
            .map(|check| check.run(json, &[]))
            .transpose()?
            .is_some_and(|result| result.holds)
        {
            return Ok(Assessment::new(true, "it exists, and gets no status"));
        }
        let decoded: Option<Vec<Value>> = self
            .encoded_conditions
            .as_ref()
            .and_then(|path| serde_json::from_str(json.text(path)).ok());
        let conditions = decoded.as_deref().unwrap_or(json.list("status.conditions"));
        let message = json.text(self.message.as_deref().unwrap_or("status.message"));

        let mut assessment = Assessment::new(true, "");
        require_all(&mut assessment, subject, &self.stable, conditions, "")?;
        if let Some(each) = &self.each {
            each.require(&mut assessment, subject)?;
        }
        if let Some(counts) = self.replicas.as_ref().map(|replicas| replicas.assess(json)) {
            assessment.progress = counts.progress;
            note(&mut assessment, counts.is_stable(), counts.summary);
        }
        if assessment.summary.is_empty() {
            assessment.summary = "nothing is in its way".into();
        }
        for (checks, is_failure) in [(&self.failing, true), (&self.waiting, false)] {
            for check in checks {
                let CheckResult {
                    holds: true,
                    state,
                    condition,
                    ..
                } = check.run(json, conditions)?
                else {
                    continue;
                };
                note(&mut assessment, false, state.clone());
                let mut finding = condition.map_or_else(
                    || subject.finding(&state, message),
                    |condition| subject.finding_from(condition),
                );
                if is_failure && !condition.is_some_and(|condition| subject.is_stale(condition)) {
                    finding = finding.status_failure(FailurePolicy::AfterGracePeriod, subject.failure_identity(&state));
                }
                assessment.block(finding.conventional());
            }
        }
        if !assessment.is_stable() && assessment.findings.is_empty() && !message.is_empty() {
            assessment.summary = format!("{} ({message})", assessment.summary);
        }
        Ok(assessment)
    }
}

/// The summary is the first thing that does not hold, or else the first that does.
fn note(assessment: &mut Assessment, holds: bool, summary: String) {
    if assessment.is_stable() && (!holds || assessment.summary.is_empty()) {
        assessment.verdict = if holds { Verdict::Stable } else { Verdict::Progressing };
        assessment.summary = summary;
    }
}

fn require_all(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    checks: &[Check],
    conditions: &[Value],
    prefix: &str,
) -> Result<(), CheckError> {
    for check in checks {
        let CheckResult {
            holds,
            state,
            wanted,
            condition,
        } = check.run(subject.json, conditions)?;
        // Only a condition or a wanted value can explain why the object is stable.
        if holds && (check.is_cel() || (wanted.is_none() && condition.is_none())) {
            continue;
        }
        let found = condition.map_or(state, |condition| condition.to_string());
        let wanted = match wanted {
            Some(wanted) if !holds => format!(", not {wanted}"),
            _ => String::new(),
        };
        note(assessment, holds, format!("{prefix}{found}{wanted}"));
        if let Some(condition) = condition {
            if subject.is_stale(condition) {
                note(
                    assessment,
                    false,
                    format!("{prefix}{} is from an earlier generation", condition.state()),
                );
            }
            if assessment.judged.is_none() {
                *assessment = std::mem::take(assessment).resting_on(condition);
            }
        }
    }
    Ok(())
}

impl PerItem {
    fn require(&self, assessment: &mut Assessment, subject: &Subject<'_>) -> Result<(), CheckError> {
        // The item for a parent that was removed from the spec may never be cleaned up, so stale items are skipped.
        let is_fresh = |item: &&Value| {
            item.list("conditions")
                .iter()
                .any(|condition| !subject.is_stale(Condition(condition)))
        };
        let items = subject.json.list(&self.of);
        let fresh: Vec<&Value> = items.iter().filter(is_fresh).collect();
        for item in &fresh {
            let prefix = format!("{}: ", item.at(&self.name).as_str().unwrap_or(&self.of));
            require_all(assessment, subject, &self.stable, item.list("conditions"), &prefix)?;
        }
        let wanted = self
            .one_for
            .as_ref()
            .map_or(items, |path| subject.json.list(path))
            .len()
            .max(1);
        if fresh.len() < wanted {
            note(
                assessment,
                false,
                format!(
                    "{} has {} of {wanted} reports on the present spec",
                    self.of,
                    fresh.len()
                ),
            );
        }
        Ok(())
    }
}

impl Replicas {
    fn assess(&self, json: &Value) -> Assessment {
        let desired = match self.desired.split_once("[].") {
            Some((list, count)) => json.list(list).iter().map(|item| item.count(count)).sum(),
            None => {
                // An omitted count in the spec defaults to 1, as a Deployment's replicas do.
                let omitted = if self.desired.starts_with("spec.") { 1 } else { 0 };
                json.count_or(&self.desired, omitted)
            }
        };
        let ready = json.count(&self.ready);
        let updated = self.updated.as_ref().map_or(ready, |path| json.count(path));
        let mut assessment = Assessment::by_counts(Progress {
            desired,
            updated,
            ready,
        });
        let total = self.total.as_ref().map_or(0, |path| json.count(path));
        assessment.require(total <= desired, || "old or surplus replicas remain".into());
        assessment
    }
}

#[cfg(test)]
mod tests;
