//! This module judges each owned object by the rule of its kind, and sums them up.

use std::collections::HashMap;

use super::tree::{MAX_WORKLOADS, OwnedObject, OwnedTree, POD, REPLICA_SET};
use crate::{
    api::Progress,
    hash::Uid,
    json::Json,
    rules::{
        assessment::{Assessment, OwnedWorkload, Verdict},
        criteria::Criteria,
        finding::{FailurePolicy, Finding},
        freshness,
        kinds::ARGO_REVISION,
        rule_set::RuleSet,
        subject::Subject,
    },
};

pub struct OwnedExaminer<'a> {
    pub subject: &'a Subject<'a>,
    pub rules: &'a RuleSet,
    /// This goes by the owner's own status.
    pub is_owner_stable: bool,
}

impl OwnedExaminer<'_> {
    /// Returns one assessment of all that is owned. Its summary says what is not stable.
    pub fn assess_all(&self, tree: &OwnedTree<'_>) -> Assessment {
        if tree.has_too_many_workloads {
            let cause = format!("it owns more than the limit of {MAX_WORKLOADS} workloads");
            let finding = self.subject.finding("TooManyWorkloads", &cause);
            return Assessment {
                findings: vec![finding.advising("say what stable means with condition or expressions")],
                ..Assessment::new(false, cause)
            };
        }
        let mut total = Assessment::new(true, "");
        self.add_workloads(&mut total, tree);
        self.add_others(&mut total, tree);
        total
    }

    fn add_workloads(&self, total: &mut Assessment, tree: &OwnedTree<'_>) {
        let mut latest_by_owner: HashMap<Uid, Option<i64>> = HashMap::new();
        let numbers: Vec<Option<i64>> = tree.workloads.iter().map(revision_number).collect();
        for (workload, number) in tree.workloads.iter().zip(&numbers) {
            let latest = latest_by_owner.entry(workload.parent).or_default();
            *latest = (*number).max(*latest);
        }
        let mut workloads = Vec::new();
        for (workload, number) in tree.workloads.iter().zip(numbers) {
            let is_current = number.is_none() || latest_by_owner.get(&workload.parent) == Some(&number);
            workloads.push(self.add_workload(total, workload, is_current));
        }
        workloads.sort_by(|a, b| a.label.cmp(&b.label));
        if !tree.readable.is_empty() {
            total.owned_workloads = Some(workloads);
        }
    }

    fn add_workload(&self, total: &mut Assessment, workload: &OwnedObject<'_>, is_current: bool) -> OwnedWorkload {
        let mut own = self.assess(workload);
        if !own.is_stable() {
            hold_up(total, workload, "is not stable");
            let counts = own.progress.map(|progress| progress.to_string());
            let finding = Finding::about(workload.kind.kind, workload.object, "NotStable", &own.summary);
            let finding = finding.headlined(format!("is not stable: {}", own.summary));
            let finding = finding.with_facts(&counts.unwrap_or_default()).routine();
            total.findings.push(self.subject.disclose(finding));
        }
        let findings = std::mem::take(&mut own.findings).into_iter();
        let findings: Vec<Finding> = findings.map(|finding| self.subject.disclose(finding)).collect();
        let wants_no_pods = own.wants_no_pods();
        add_needs(total, &mut own);
        total.omitted_findings += own.omitted_findings;
        if is_current {
            total.settled_at = total.settled_at.max(own.settled_at);
            total.probed_at = total.probed_at.max(own.probed_at);
            total.restarts += own.restarts;
            *total.most_new_ready.get_or_insert(0) += own.new_ready();
            total.progress = total.progress.into_iter().chain(own.progress).reduce(Progress::plus);
            if let Some(pods) = &mut own.new_pods {
                pods.describe_failure_by(&findings);
            }
            total.findings.extend(findings);
        } else {
            own.new_pods = None;
            total.findings.extend(findings.into_iter().map(Finding::outdated));
        }
        OwnedWorkload {
            label: workload.label().into(),
            uid: workload.object.uid,
            template: Uid::of(&workload.object.revision),
            is_replica_set: workload.kind == REPLICA_SET,
            wants_no_pods,
            new_pods: own.new_pods,
        }
    }

    /// These objects are the operator's to try again. One holds its owner up only if it was made for the present spec,
    /// and a pod of it cannot start.
    fn add_others(&self, total: &mut Assessment, tree: &OwnedTree<'_>) {
        let is_waiting = !self.is_owner_stable || !total.is_stable();
        let mut newest: Option<&OwnedObject<'_>> = None;
        for other in &tree.others {
            let has_newer_sibling = newest.is_some_and(|newest| {
                (newest.parent, newest.kind) == (other.parent, other.kind)
                    && newest.object.created > other.object.created
            });
            if !has_newer_sibling {
                newest = Some(other);
            }
            let mut own = self.assess(other);
            let has_ended = own.ended || (!other.runs_pods() && own.findings.iter().any(Finding::is_status_failure));
            let is_of_present_spec = other.object.created >= self.subject.object.spec_written_at;
            // What has ended explains nothing once it has been tried again, or if it was a try of an earlier spec.
            let is_past = has_ended && (has_newer_sibling || !is_of_present_spec);
            if own.is_stable() || own.verdict == Verdict::Unknown || is_past {
                continue;
            }
            // A pod's image can be changed in place, so an old pod may be failing on the present spec.
            let can_fail = other.runs_pods() && !own.ended && (is_of_present_spec || other.kind == POD);
            let mut findings = explanations(other, &mut own, can_fail);
            if is_of_present_spec && findings.iter().any(cannot_start) {
                hold_up(total, other, "cannot start");
            }
            // A failure that is there before the change must be seen then, or it would count against the change.
            findings.retain(|finding| is_waiting || finding.failure.is_some());
            let findings = findings.into_iter().map(|finding| self.subject.disclose(finding));
            total.findings.extend(findings);
            add_needs(total, &mut own);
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

fn hold_up(total: &mut Assessment, owned: &OwnedObject<'_>, cause: &str) {
    if total.is_stable() {
        total.verdict = Verdict::Progressing;
        total.summary = format!("{} {cause}", owned.label());
    }
}

fn cannot_start(finding: &Finding) -> bool {
    let policy = finding.failure.as_ref().map(|failure| failure.policy);
    policy == Some(FailurePolicy::AfterGracePeriod)
}

/// Returns the findings of an unstable object that is no workload. Only a pod that cannot start keeps its failure.
fn explanations(other: &OwnedObject<'_>, own: &mut Assessment, can_fail: bool) -> Vec<Finding> {
    let mut findings = std::mem::take(&mut own.findings);
    for finding in &mut findings {
        // A Job's own rule has dropped the failures that it retries.
        let is_retried = other.kind == POD && finding.is_of_running_container;
        if can_fail && !is_retried {
            finding.allow_grace_period();
        } else {
            *finding = finding.clone().only_blocking();
        }
    }
    if findings.is_empty() {
        let reason = own.judged.as_ref().map_or("", |judged| &judged.reason);
        let reason = if reason.is_empty() { "NotStable" } else { reason };
        let finding = Finding::about(other.kind.kind, other.object, reason, &own.summary);
        findings.push(if other.runs_pods() { finding.routine() } else { finding });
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
