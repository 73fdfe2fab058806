//! This module adds the assessments of owned objects to that of their owner.

use std::collections::HashMap;

use super::tree::{MAX_WORKLOADS, OWNED_KINDS, OwnedObject, OwnedTree, POD, REPLICA_SET};
use crate::{
    api::Progress,
    hash::{self, Uid},
    json::Json,
    rules::{
        assessment::{Assessment, NewPods, OwnedWorkloads, Verdict},
        criteria::Criteria,
        finding::{FailurePolicy, Finding, Severity},
        freshness,
        kinds::ARGO_REVISION,
        rule_set::{KindRules, RuleSet},
        signal::{SignalState, StartSignal},
        subject::Subject,
    },
};

/// `assessment` is that of the owner's own status.
pub fn judge_together(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    kind: &KindRules,
    rules: &RuleSet,
    criteria: &Criteria,
) {
    let only_explains = criteria.defines_stable();
    if only_explains && assessment.is_stable() {
        return;
    }
    let tree = OwnedTree::of(subject, kind);
    let examiner = OwnedExaminer { subject, rules };
    let mut owned = examiner.workloads(&tree);
    let is_waiting = !assessment.is_stable() || !owned.is_stable();
    examiner.add_others(&mut owned, &tree, is_waiting, assessment.is_stale);

    assessment.demand_warnings(owned.warning_demand);
    if let Some(at) = owned.recheck_at {
        assessment.recheck(at);
    }
    let mut findings = std::mem::take(&mut owned.findings);
    if only_explains {
        findings = findings.into_iter().map(Finding::only_blocking).collect();
    } else {
        assessment.start_signals.extend(start_signals(&tree, kind));
        assessment.owned_workloads = fingerprint(&tree);
        require_workloads(assessment, owned);
    }
    if assessment.is_stale {
        findings.iter_mut().for_each(allow_for_operator);
    }
    // An owned object is nearer to the cause, so it is cited before an equally severe finding of its owner.
    findings.append(&mut assessment.findings);
    assessment.findings = findings;
}

fn require_workloads(assessment: &mut Assessment, workloads: Assessment) {
    assessment.reconciling &= workloads.is_stable();
    assessment.require(workloads.is_stable(), || workloads.summary);
    assessment.progress = assessment.progress.or(workloads.progress);
    assessment.settled_at = workloads.settled_at;
    assessment.probed_at = workloads.probed_at;
    assessment.restarts = workloads.restarts;
    assessment.new_pods = workloads.new_pods;
    assessment.lasting_failures.extend(workloads.lasting_failures);
}

/// Until the operator has seen the spec, the pods are those that the change may be about to correct.
fn allow_for_operator(finding: &mut Finding) {
    if let Some(failure) = &mut finding.failure
        && failure.policy == FailurePolicy::Immediate
    {
        failure.policy = FailurePolicy::AfterGracePeriod;
        finding.severity = Severity::Failing;
    }
}

struct OwnedExaminer<'a> {
    subject: &'a Subject<'a>,
    rules: &'a RuleSet,
}

impl OwnedExaminer<'_> {
    /// Returns one assessment of all the workloads.
    fn workloads(&self, tree: &OwnedTree<'_>) -> Assessment {
        if tree.has_too_many_workloads {
            let cause = format!("it owns more than the limit of {MAX_WORKLOADS} workloads");
            let finding = self.subject.finding("TooManyWorkloads", &cause);
            return Assessment {
                findings: vec![finding.advising("say what stable means with condition or expressions")],
                ..Assessment::new(false, cause)
            };
        }
        let mut latest_by_owner: HashMap<Uid, Option<i64>> = HashMap::new();
        let numbers: Vec<Option<i64>> = tree.workloads.iter().map(revision_number).collect();
        for (workload, number) in tree.workloads.iter().zip(&numbers) {
            let latest = latest_by_owner.entry(workload.parent).or_default();
            *latest = (*number).max(*latest);
        }
        let mut total = Assessment::new(true, "");
        for (workload, number) in tree.workloads.iter().zip(numbers) {
            let is_current = number.is_none() || latest_by_owner.get(&workload.parent) == Some(&number);
            self.add_workload(&mut total, workload, is_current);
        }
        total
    }

    fn add_workload(&self, total: &mut Assessment, workload: &OwnedObject<'_>, is_current: bool) {
        let mut own = self.assess(workload);
        if !own.is_stable() {
            if total.is_stable() {
                total.verdict = Verdict::Progressing;
                total.summary = format!("{}/{} is not stable", workload.kind.kind, workload.object.name);
            }
            let counts = own.progress.map(|progress| progress.to_string());
            let finding = Finding::about(workload.kind.kind, workload.object, "NotStable", &own.summary);
            let finding = finding.with_facts(&counts.unwrap_or_default()).routine();
            total.findings.push(self.subject.disclose(finding));
        }
        let findings = std::mem::take(&mut own.findings).into_iter();
        let findings: Vec<Finding> = findings.map(|finding| self.subject.disclose(finding)).collect();
        add_needs(total, &mut own);
        if !is_current {
            total.findings.extend(findings.into_iter().map(Finding::outdated));
            return;
        }
        total.settled_at = total.settled_at.max(own.settled_at);
        total.probed_at = total.probed_at.max(own.probed_at);
        total.restarts += own.restarts;
        total.progress = total.progress.into_iter().chain(own.progress).reduce(Progress::plus);
        if let Some(mut pods) = own.new_pods {
            pods.describe_failure_by(&findings);
            let all = total.new_pods.get_or_insert_with(NewPods::default);
            all.any_live |= pods.any_live;
            all.any_settled |= pods.any_settled;
            all.failure = all.failure.take().or(pods.failure);
        }
        total.findings.extend(findings);
    }

    /// These objects are the operator's to try again, so they never change whether their owner is stable.
    fn add_others(&self, total: &mut Assessment, tree: &OwnedTree<'_>, is_waiting: bool, is_owner_stale: bool) {
        let mut previous: Option<&OwnedObject<'_>> = None;
        for other in &tree.others {
            let has_newer_sibling = previous.is_some_and(|previous| {
                previous.parent == other.parent
                    && previous.kind == other.kind
                    && previous.object.created > other.object.created
            });
            if !has_newer_sibling {
                previous = Some(other);
            }
            let mut own = self.assess(other);
            let has_ended = own.ended || (!other.runs_pods() && own.findings.iter().any(Finding::is_status_failure));
            // What has ended explains nothing once it has been tried again, or if it is a try of an earlier spec.
            let is_past = has_ended && (has_newer_sibling || (is_owner_stale && !other.runs_pods()));
            if own.is_stable() || own.verdict == Verdict::Unknown || is_past {
                continue;
            }
            let mut findings = explanations(other, &mut own);
            // A failure that is there before the change must be seen then, or it would count against the change.
            findings.retain(|finding| is_waiting || finding.failure.is_some());
            let findings = findings.into_iter().map(|finding| self.subject.disclose(finding));
            total.findings.extend(findings);
            if is_waiting {
                add_needs(total, &mut own);
            }
        }
    }

    fn assess(&self, owned: &OwnedObject<'_>) -> Assessment {
        if owned.object.unreadable {
            return Assessment::unreadable();
        }
        let json = owned.object.json();
        let subject = Subject {
            kind: owned.kind.kind,
            object: owned.object,
            json: &json,
            wants_pods: false,
            ..*self.subject
        };
        let kind = self.rules.kind(owned.kind);
        let mut assessment = kind.assess(&subject);
        freshness::apply(&mut assessment, &subject, &kind, &Criteria::default());
        assessment.require(assessment.finished || owned.object.deletion.is_none(), || {
            "it is being deleted".into()
        });
        assessment
    }
}

/// Passes on what an owned object needs in order to be judged again later.
fn add_needs(total: &mut Assessment, own: &mut Assessment) {
    total.demand_warnings(own.warning_demand);
    total.lasting_failures.append(&mut own.lasting_failures);
    if let Some(at) = own.recheck_at {
        total.recheck(at);
    }
}

/// Returns the findings of an unstable object that is no workload. Only a pod that cannot start keeps its failure.
fn explanations(other: &OwnedObject<'_>, own: &mut Assessment) -> Vec<Finding> {
    let runs_pods = other.runs_pods();
    let mut findings = std::mem::take(&mut own.findings);
    for finding in &mut findings {
        // A Job's own rule has dropped the failures that it retries.
        let is_retried = other.kind == POD && finding.is_of_running_container;
        if !runs_pods || own.ended || is_retried {
            *finding = finding.clone().only_blocking();
        }
    }
    if findings.is_empty() {
        let reason = own.judged.as_ref().map_or("", |judged| &judged.reason);
        let reason = if reason.is_empty() { "NotStable" } else { reason };
        let finding = Finding::about(other.kind.kind, other.object, reason, &own.summary);
        findings.push(if runs_pods { finding.routine() } else { finding });
    }
    findings
}

/// An owner that numbers its ReplicaSets, as an Argo Rollout does, is replacing all but the one with the highest number.
fn revision_number(workload: &OwnedObject<'_>) -> Option<i64> {
    if workload.kind != REPLICA_SET {
        return None;
    }
    workload.object.json().int(ARGO_REVISION)
}

/// An operator may roll its workloads with no change to the object itself, as it does for a new Secret. ReplicaSets give
/// no signal, because their owners remove old ones at any time.
fn start_signals(tree: &OwnedTree<'_>, rules: &KindRules) -> impl Iterator<Item = StartSignal> {
    let kinds = OWNED_KINDS
        .iter()
        .filter(|kind| kind.is_workload && kind.name != REPLICA_SET);
    kinds.map(|kind| {
        let workloads = tree.workloads.iter().filter(|workload| workload.kind == kind.name);
        let state = match templates(workloads) {
            _ if !tree.readable.contains(&kind.name) || tree.has_too_many_workloads => SignalState::Unreadable,
            Some(templates) => SignalState::Is(templates.to_string()),
            None => SignalState::Unset,
        };
        // Another rule may look through other kinds, and so find other workloads.
        let name = hash::of_text(&format!("{} {}", rules.version(), kind.resource));
        StartSignal::named(name, format!("a {} that it owns changed", kind.name.kind), state)
    })
}

fn fingerprint(tree: &OwnedTree<'_>) -> OwnedWorkloads {
    match templates(tree.workloads.iter()) {
        Some(templates) => OwnedWorkloads::Some(templates),
        None if tree.readable.is_empty() => OwnedWorkloads::NotRead,
        None => OwnedWorkloads::None,
    }
}

/// Returns a hash of the workloads and their pod templates, or `None` if there are none.
fn templates<'a>(workloads: impl Iterator<Item = &'a OwnedObject<'a>>) -> Option<Uid> {
    let mut templates: Vec<String> = workloads
        .map(|workload| format!("{} {};", workload.object.uid, workload.object.revision))
        .collect();
    templates.sort();
    (!templates.is_empty()).then(|| Uid::of(&templates.concat()))
}
