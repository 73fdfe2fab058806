//! One object's verdict: its kind's rule, then the user's own test, then freshness.

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Assessment, Course, Criteria, Cue, Freshness, Object, Rule, Starts, Subject, Untracked, Verdict, World,
    cel::{Answer, Budget, Expression, Variables},
    condition::Condition,
    revision::content,
};
use crate::{
    hash::{self, Uid},
    json::Json,
    text,
};

/// A kind, as the cluster spells it, and its rule.
#[derive(Clone, Copy)]
pub struct Kind<'a> {
    pub group: &'a str,
    pub name: &'a str,
    pub rule: &'static Rule,
}

/// An object, judged.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub name: String,
    pub uid: Uid,
    pub generation: Option<i64>,
    pub revision: String,
    /// The images of its pod template, which say more to a reader than the revision does.
    pub images: String,
    pub terminating: bool,
    /// When it was created or, if it is terminating, when it was told to leave.
    pub since: Option<Timestamp>,
    /// How the last write of status compares in time with the last of the spec.
    pub status_age: Option<std::cmp::Ordering>,
    /// Why it is not what `expect` asks for.
    pub mismatch: Option<String>,
    pub assessment: Assessment,
}

pub struct Judge<'a> {
    pub kind: Kind<'a>,
    pub criteria: &'a Criteria,
    pub world: &'a dyn World,
    pub now: Timestamp,
}

impl Judge<'_> {
    /// The error is an expression that cannot be run.
    pub fn member(&self, object: &Object, budget: &Budget) -> Result<Member, String> {
        let mut member = Member {
            name: object.name.to_string(),
            uid: object.uid,
            generation: object.generation,
            revision: text::sanitize(&object.revision, 128),
            images: text::sanitize(&object.images.replace(' ', ", "), 200),
            terminating: object.deletion.is_some(),
            since: object.told_to_leave_at().or(object.created),
            status_age: object.status_age,
            ..Member::default()
        };
        if object.unreadable {
            member.assessment = Assessment::with(Verdict::Unknown, "it nests deeper than the limit of 127 levels");
            member.mismatch = self.criteria.expect.as_ref().map(|_| member.assessment.summary.clone());
            return Ok(member);
        }

        let mut json = object.json();
        if self.criteria.uses_cel() {
            fill_in_counts(&mut json, self.kind.rule);
        }
        let Self { kind, criteria, world, now } = *self;
        let wants_pods = criteria.reads_pods();
        let subject = Subject { group: kind.group, kind: kind.name, object, json: &json, world, now, wants_pods };
        let mut it = (kind.rule.assess)(&subject);

        let pods = it.pods.take().map(Value::Array);
        let test = |field: &str, expression: Option<&Expression>| match expression
            .map(|it| it.test(Variables { object: &json, pods: pods.as_ref() }, budget))
        {
            Some(Answer::Refused(cause)) => Err(format!("{field}: {cause}")),
            answer => Ok(answer),
        };
        let expected = test("expect.expression", criteria.expect_expression.as_deref())?;
        member.mismatch = criteria.mismatch(object, &json, expected.as_ref());
        apply_criteria(&mut it, &subject, criteria, test)?;
        apply_freshness(&mut it, &subject, kind.rule.freshness);
        if kind.rule.starts == Starts::OnAnyChange {
            it.cues.push(match object.generation_is_noisy {
                true => Cue::new("its spec changed", content(&json)),
                false => Cue::new("its generation rose", object.generation),
            });
            it.cues
                .push(Cue::new("its condition's transition time moved", it.judged.as_ref().map(|it| &*it.transition)));
            it.busy = (!it.is_stable()).then_some("it left its stable state");
        }
        it.finished &= it.is_stable();
        it.require(it.finished || !member.terminating, || "it is being deleted".into());
        settle_verdict(&mut it);
        member.assessment = it;
        Ok(member)
    }
}

fn fill_in_counts(json: &mut Value, rule: &Rule) {
    let status =
        json.as_object_mut().filter(|_| !rule.counts.is_empty()).map(|it| it.entry("status").or_insert(json!({})));
    if let Some(Value::Object(status)) = status {
        for count in rule.counts {
            status.entry(*count).or_insert(0.into());
        }
    }
}

fn apply_criteria(
    it: &mut Assessment,
    subject: &Subject<'_>,
    criteria: &Criteria,
    test: impl Fn(&str, Option<&Expression>) -> Result<Option<Answer>, String>,
) -> Result<(), String> {
    let quote = |expression: &Option<std::sync::Arc<Expression>>| {
        expression.as_ref().map_or_else(String::new, |it| text::sanitize(&it.source, 150))
    };
    // The counts stay in the summary; a verdict in words would contradict the new one.
    let counts = it.progress.map_or_else(String::new, |progress| format!("; {progress}"));
    let replace = |it: &mut Assessment, verdict: Verdict, summary: String| {
        it.verdict = verdict;
        it.summary = summary + &counts;
        it.partitioned = false;
    };
    if let Some(condition) = &criteria.condition {
        let by_condition = Assessment::by_condition(subject.json, &condition.type_, &condition.status);
        let wanted = format!(", not {}", condition.status);
        let wanted = if by_condition.is_stable() || by_condition.judged.is_none() { "" } else { &wanted };
        replace(it, by_condition.verdict, by_condition.summary + wanted);
        it.judged = by_condition.judged;
    }
    if criteria.condition.is_some() || criteria.current.is_some() {
        // What conventions guess about a failure has no place beside the user's own test.
        it.findings.retain(|finding| !finding.conventional);
    }

    let mut missing = String::new();
    for (field, expression) in [("inProgress", &criteria.in_progress), ("failed", &criteria.failed)] {
        match test(&format!("expressions.{field}"), expression.as_deref())? {
            Some(Answer::Is(true)) => {
                replace(it, Verdict::Progressing, format!("{field} is true: {}", quote(expression)));
                if field == "failed" {
                    let told = Condition::all(subject.json).filter(|it| !it.message().is_empty() && !it.is("Unknown"));
                    let told = told.map(|it| it.to_string()).collect::<Vec<_>>().join("; ");
                    let told = if told.is_empty() { subject.json.text("status.message") } else { &told };
                    let finding = subject.finding("ExpressionFailed", told);
                    it.findings.push(finding.own_trouble(Course::Active, subject.trouble_identity("expression")));
                }
                return Ok(());
            }
            Some(Answer::Error(error)) => {
                replace(it, Verdict::Unknown, format!("{field} gives an error: {error}"));
                return Ok(());
            }
            Some(answer @ Answer::Missing(_)) => missing += &format!("; {field} is {answer}"),
            _ => {}
        }
    }
    if let Some(answer) = test("expressions.current", criteria.current.as_deref())? {
        let verdict = match answer {
            Answer::Is(true) => Verdict::Stable,
            Answer::Error(_) => Verdict::Unknown,
            _ => Verdict::Progressing,
        };
        replace(it, verdict, format!("{} is {answer}", quote(&criteria.current)));
    }
    it.summary += &missing;
    Ok(())
}

fn apply_freshness(it: &mut Assessment, subject: &Subject<'_>, freshness: Freshness) {
    let (json, generation) = (subject.json, subject.object.generation);
    let by_condition = it.judged.as_ref().and_then(|judged| Some((judged.state.as_str(), judged.observed_generation?)));
    let stale = match by_condition.or_else(|| Some(("its status", json.int("status.observedGeneration")?))) {
        Some((what, observed)) => generation.filter(|generation| observed < *generation).map(|generation| {
            format!(
                "{what} is from generation {observed}, and its controller has not reported on generation {generation}"
            )
        }),
        None if freshness == Freshness::Observed => Some("its controller has not reported on it yet".into()),
        None => {
            it.untracked = (freshness == Freshness::Evidence).then(|| Untracked {
                spec_mark: match generation {
                    _ if subject.object.generation_is_noisy => hash::of_json(&content(json)),
                    Some(generation) => generation.to_string(),
                    None => subject.object.revision.to_string(),
                },
                status_mark: status_mark(json),
            });
            None
        }
    };
    if let Some(stale) = stale {
        it.verdict = Verdict::Progressing;
        it.summary = stale;
        it.progress.iter_mut().for_each(|progress| progress.updated = 0);
        for finding in &mut it.findings {
            if let Some(trouble) = finding.trouble.as_mut().filter(|trouble| trouble.from_status) {
                trouble.course = Course::Outdated;
                finding.weight = super::Weight::Routine;
            }
        }
    }
}

fn status_mark(json: &Value) -> String {
    let transition = |it: Condition<'_>| format!("{} {}", it.state(), it.0.text("lastTransitionTime"));
    let mut transitions: Vec<String> = Condition::all(json).map(transition).collect();
    transitions.sort();
    if transitions.is_empty() { hash::of_json(json.at("status")) } else { hash::of_json(&transitions.into()) }
}

fn settle_verdict(it: &mut Assessment) {
    it.findings.sort_by_key(|finding| std::cmp::Reverse(finding.weight));
    if !it.is_stable() {
        it.verdict = match it.findings.first().map(|finding| finding.weight) {
            Some(super::Weight::Failed) => Verdict::Failed,
            Some(super::Weight::Failing) => Verdict::Failing,
            _ => it.verdict,
        };
    }
}
