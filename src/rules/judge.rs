//! The judge applies the kind's rule to an object, then the user's own test, and then the check for freshness. Last,
//! it adds what a custom resource owns.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    any_change,
    assessment::{Assessment, Verdict},
    cel::{Answer, Expression, Variables, cost::Budget},
    condition::Condition,
    criteria::{Criteria, ExpressionError, ExpressionField, ExpressionProblem},
    custom,
    finding::{FailurePolicy, Severity},
    freshness,
    labels::Labels,
    marks::Marks,
    object::{Object, selector_of},
    owned,
    provenance::Provenance,
    revision::Revision,
    rule::{Rule, Starts},
    rule_set::{KindRules, RuleSet},
    subject::{FreeText, RelatedObjects, Subject},
};
use crate::{hash::Uid, json::Json, text};

/// A member is an object that has been judged.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub name: Arc<str>,
    pub uid: Uid,
    pub owner: Option<Uid>,
    pub labels: Labels,
    /// This is the resourceVersion, or 0 if that is not a number.
    pub version: u64,
    pub generation: Option<i64>,
    /// This is true if every write of the status raises the generation too.
    pub generation_is_noisy: bool,
    pub revision: Revision,
    /// The images of the pod template mean more to a reader than the revision does.
    pub images: String,
    pub provenance: Provenance,
    pub terminating: bool,
    /// These finalizers hold a member that is terminating.
    pub finalizers: Box<str>,
    /// This is when the object was created or, if it is terminating, when its deletion was requested.
    pub since: Option<Timestamp>,
    /// This compares the time of the last status write with that of the last spec write.
    pub status_age: Option<std::cmp::Ordering>,
    /// This explains why the object is not what `expect` asks for.
    pub mismatch: Option<String>,
    pub marks: Marks,
    /// This is false if nothing has written a `status`.
    pub has_status: bool,
    pub assessment: Assessment,
}

impl Member {
    /// Returns all that restarts the timer of `stableFor` without showing as a relapse.
    pub fn steady_state(&self) -> String {
        let mut state = format!("{} {} {} ", self.uid, self.revision, self.assessment.restarts);
        state.extend(self.assessment.start_signals.iter().map(|signal| signal.fingerprint()));
        state
    }

    pub fn describe_deletion(&self) -> String {
        match &*self.finalizers {
            "" => "it is being deleted".into(),
            finalizers => format!("it is being deleted, and waits for its finalizers: {finalizers}"),
        }
    }
}

pub struct Judge<'a> {
    /// This is the kind as the cluster spells it.
    pub kind_name: &'a str,
    pub kind: &'a KindRules,
    /// These judge what the object owns.
    pub rules: &'a RuleSet,
    pub criteria: &'a Criteria,
    pub related: &'a dyn RelatedObjects,
    pub now: Timestamp,
    pub free_text: FreeText,
}

impl Judge<'_> {
    pub fn member(&self, object: &Object, budget: &Budget) -> Result<Member, ExpressionError> {
        let mut member = Member {
            name: object.name.clone(),
            uid: object.uid,
            owner: object.owner,
            labels: object.labels.clone(),
            version: object.version,
            generation: object.generation,
            generation_is_noisy: object.generation_is_noisy,
            revision: text::sanitize(&object.revision, 128).as_str().into(),
            images: text::sanitize(&object.images.replace(' ', ", "), 200),
            terminating: object.deletion.is_some(),
            finalizers: object.finalizers().into(),
            since: object.deletion_requested_at().or(object.created),
            status_age: object.status_age,
            marks: object.marks(),
            has_status: true,
            ..Member::default()
        };
        let json = if object.unreadable {
            None
        } else if self.criteria.uses_cel() {
            object.whole_json()
        } else {
            Some(object.json())
        };
        let Some(mut json) = json else {
            member.assessment = Assessment::unreadable();
            member.mismatch = self.criteria.expect.as_ref().map(|_| member.assessment.summary.clone());
            return Ok(member);
        };

        member.provenance = Provenance::new(&object.images, object.managers(), &json);
        member.has_status = !json.at("status").is_null();
        if self.criteria.uses_cel() {
            fill_in_counts(&mut json, self.kind.built_in);
        }
        let Self {
            kind_name,
            kind,
            rules,
            criteria,
            related,
            now,
            free_text,
        } = *self;
        let wants_pods = criteria.reads_pods();
        let subject = Subject {
            kind: kind_name,
            object,
            json: &json,
            related,
            now,
            wants_pods,
            free_text,
        };
        if let Some(revision) = kind.custom.as_deref().and_then(|rule| custom::revision(rule, &json)) {
            member.revision = revision;
        }
        let mut assessment = kind.assess(&subject);

        let pods = assessment.pods.take().map(Value::Array);
        let variables = Variables {
            object: &json,
            pods: pods.as_ref(),
        };
        let test = |field, expression: Option<&Expression>| {
            let answer = expression.map(|expression| expression.test(variables, budget));
            if let Some(Answer::Refused(cause)) = answer {
                return Err(ExpressionError {
                    field,
                    problem: ExpressionProblem::Refused(cause),
                });
            }
            Ok(answer)
        };
        let expected = test(ExpressionField::Expect, criteria.expect_expression.as_deref())?;
        member.mismatch = criteria.mismatch(object, &json, expected.as_ref());
        apply_criteria(&mut assessment, &subject, criteria, test)?;
        freshness::apply(&mut assessment, &subject, kind, criteria);
        if kind.built_in.starts == Starts::OnAnyChange {
            any_change::add_start_signals(&mut assessment, &subject, kind, criteria);
        }
        if kind.follows_owned() {
            owned::judge_together(&mut assessment, &subject, kind, rules, criteria);
        }
        assessment.finished &= assessment.is_stable();
        assessment.require(assessment.finished || !member.terminating, || {
            member.describe_deletion()
        });
        settle_verdict(&mut assessment);
        if assessment.wants_no_pods() {
            assessment.absent_pods = Some(Box::new(selector_of(object)));
        }
        member.assessment = assessment;
        Ok(member)
    }
}

/// Controllers omit a count that is 0, and a CEL expression would take it for a missing field.
fn fill_in_counts(json: &mut Value, rule: &Rule) {
    if !rule.counts.is_empty()
        && let Some(fields) = json.as_object_mut()
        && let Value::Object(status) = fields.entry("status").or_insert(json!({}))
    {
        for count in rule.counts {
            status.entry(*count).or_insert(0.into());
        }
    }
}

fn apply_criteria(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    criteria: &Criteria,
    test: impl Fn(ExpressionField, Option<&Expression>) -> Result<Option<Answer>, ExpressionError>,
) -> Result<(), ExpressionError> {
    let quote = |expression: &Option<Arc<Expression>>| {
        expression
            .as_ref()
            .map_or_else(String::new, |expression| text::sanitize(&expression.source, 150))
    };
    // The counts stay in the summary. The rule's own words are dropped, because they could contradict the new verdict.
    let counts = assessment
        .progress
        .map_or_else(String::new, |progress| format!("; {progress}"));
    let replace = |assessment: &mut Assessment, verdict: Verdict, summary: String| {
        assessment.verdict = verdict;
        assessment.summary = summary + &counts;
        assessment.partitioned = false;
        assessment.remark = None;
        assessment.reconciling = false;
    };
    if let Some(condition) = &criteria.condition {
        let by_condition = Assessment::by_condition(subject.json, &condition.type_, &condition.status);
        let wanted = format!(", not {}", condition.status);
        let wanted = if by_condition.is_stable() || by_condition.judged.is_none() {
            ""
        } else {
            &wanted
        };
        let judged = by_condition.judged.as_ref();
        let reconciling = assessment.reconciling && judged.is_some_and(|judged| judged.has_status("Unknown"));
        replace(assessment, by_condition.verdict, by_condition.summary + wanted);
        assessment.reconciling = reconciling;
        assessment.judged = by_condition.judged;
    }
    if criteria.defines_stable() {
        // The user's own test overrides whatever the conventions guessed about a failure.
        assessment.findings.retain(|finding| !finding.conventional);
    }

    let mut missing = String::new();
    let vetoes = [
        (ExpressionField::InProgress, "inProgress", &criteria.in_progress),
        (ExpressionField::Failed, "failed", &criteria.failed),
    ];
    for (field, name, expression) in vetoes {
        match test(field, expression.as_deref())? {
            Some(Answer::Is(true)) => {
                replace(
                    assessment,
                    Verdict::Progressing,
                    format!("the {name} expression holds: {}", quote(expression)),
                );
                if field == ExpressionField::Failed {
                    let finding = subject.finding("ExpressionFailed", &controller_explanation(subject.json));
                    let headline = match finding.blocker.message.as_str() {
                        "" => "meets your test for a failure".into(),
                        explanation => format!("is failing: {explanation}"),
                    };
                    let finding = finding.headlined(headline);
                    assessment.findings.push(
                        finding.status_failure(FailurePolicy::AfterGracePeriod, subject.failure_identity("expression")),
                    );
                }
                return Ok(());
            }
            Some(Answer::Error(error)) => {
                replace(
                    assessment,
                    Verdict::Unknown,
                    format!("the {name} expression gives an error: {error}"),
                );
                return Ok(());
            }
            Some(answer @ Answer::Missing(_)) => missing += &format!("; the {name} expression is {answer}"),
            _ => {}
        }
    }
    if let Some(answer) = test(ExpressionField::Current, criteria.current.as_deref())? {
        let verdict = match answer {
            Answer::Is(true) => Verdict::Stable,
            Answer::Error(_) => Verdict::Unknown,
            _ => Verdict::Progressing,
        };
        replace(assessment, verdict, format!("{} is {answer}", quote(&criteria.current)));
    }
    assessment.summary += &missing;
    Ok(())
}

/// Returns the conditions that have a message or, failing those, `status.message`.
fn controller_explanation(json: &Value) -> String {
    let conditions =
        Condition::all(json).filter(|condition| !condition.message().is_empty() && !condition.is("Unknown"));
    let explanations: Vec<String> = conditions.map(|condition| condition.to_string()).collect();
    if explanations.is_empty() {
        json.text("status.message").into()
    } else {
        explanations.join("; ")
    }
}

/// Sorts the findings, worst first, and lets the worst one turn an unstable verdict into Failing or Failed.
fn settle_verdict(assessment: &mut Assessment) {
    assessment
        .findings
        .sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    if !assessment.is_stable() {
        assessment.verdict = match assessment.findings.first().map(|finding| finding.severity) {
            Some(Severity::Failed) => Verdict::Failed,
            Some(Severity::Failing) => Verdict::Failing,
            _ => assessment.verdict,
        };
    }
}
