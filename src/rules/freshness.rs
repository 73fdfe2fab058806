//! A status that describes an earlier spec can neither be stable nor end the run.

use k8s_openapi::jiff::SignedDuration;
use serde_json::Value;

use super::{
    assessment::{Assessment, Fingerprints, Verdict},
    condition::Condition,
    criteria::Criteria,
    custom,
    finding::{FailurePolicy, Severity},
    revision::content,
    rule::Freshness,
    rule_set::KindRules,
    subject::Subject,
};
use crate::{hash, json::Json, time::after};

/// Every controller takes a moment to notice a change, so the generations are given only after this long.
const USUAL_LAG: SignedDuration = SignedDuration::from_secs(5);
const UNNOTICED: &str = "waiting for its controller to notice the change";

pub fn apply(assessment: &mut Assessment, subject: &Subject<'_>, kind: &KindRules, criteria: &Criteria) {
    let freshness = match kind.custom.as_deref() {
        Some(rule) if custom::is_statusless(rule, subject.json) => Freshness::Stored,
        Some(rule) if let Some(path) = &rule.spec.observed_generation => {
            if let Some(cause) = stale_at(path, subject) {
                // Such a field may move only on success, so the rest of the status is what explains the wait.
                assessment.require(false, || cause);
                discount(assessment);
            }
            return;
        }
        // The user's own test replaces the checks that compare.
        Some(rule) if rule.spec.compares_spec && !criteria.defines_stable() => Freshness::Inherent,
        _ => kind.built_in.freshness,
    };
    if freshness == Freshness::Stored && assessment.judged.is_none() {
        return;
    }
    let by_condition = assessment
        .judged
        .as_ref()
        .and_then(|judged| Some((judged.state.as_str(), judged.observed_generation?)));
    let by_status = || Some(("its status", subject.json.int("status.observedGeneration")?));
    let stale = match by_condition.or_else(by_status) {
        Some((what, observed)) => describe_if_stale(what, observed, subject),
        None if freshness == Freshness::Observed => Some("it has no status yet".into()),
        None => {
            assessment.fingerprints = (freshness == Freshness::Evidence).then(|| fingerprints(subject));
            None
        }
    };
    if let Some(cause) = stale {
        assessment.summary = match subject.object.spec_written_at.map(|written| after(written, USUAL_LAG)) {
            Some(due) if subject.now < due => {
                assessment.recheck(due);
                UNNOTICED.into()
            }
            _ => format!("{UNNOTICED} ({cause})"),
        };
        discount(assessment);
    }
}

/// The field holds the generation that was observed, or a text that begins with it.
fn stale_at(path: &str, subject: &Subject<'_>) -> Option<String> {
    let json = subject.json;
    let leading_digits = || {
        json.text(path)
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    };
    match json.int(path).or_else(leading_digits) {
        Some(observed) => describe_if_stale(path, observed, subject),
        None => subject.object.generation.map(|_| format!("it has no {path} yet")),
    }
}

fn describe_if_stale(what: &str, observed: i64, subject: &Subject<'_>) -> Option<String> {
    let generation = subject.object.generation?;
    (observed < generation)
        .then(|| format!("{what} is from generation {observed}, and its spec is at generation {generation}"))
}

fn discount(assessment: &mut Assessment) {
    assessment.verdict = Verdict::Progressing;
    if let Some(progress) = &mut assessment.progress {
        progress.updated = 0;
    }
    for finding in &mut assessment.findings {
        if let Some(failure) = finding.failure.as_mut().filter(|failure| failure.from_status) {
            failure.policy = FailurePolicy::Ignore;
            finding.severity = Severity::Routine;
        }
    }
}

fn fingerprints(subject: &Subject<'_>) -> Fingerprints {
    Fingerprints {
        spec: match subject.object.generation {
            _ if subject.object.generation_is_noisy => hash::of_json(&content(subject.json)),
            Some(generation) => generation.to_string(),
            None => subject.object.revision.to_string(),
        },
        status: status_fingerprint(subject.json),
    }
}

fn status_fingerprint(json: &Value) -> String {
    let transition =
        |condition: Condition<'_>| format!("{} {}", condition.state(), condition.0.text("lastTransitionTime"));
    let mut transitions: Vec<String> = Condition::all(json).map(transition).collect();
    transitions.sort();
    if transitions.is_empty() {
        hash::of_json(json.at("status"))
    } else {
        hash::of_json(&transitions.into())
    }
}
