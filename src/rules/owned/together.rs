//! This module adds the assessments of owned objects to that of their owner.

use super::{
    examiner::OwnedExaminer,
    tree::{MAX_OTHERS, OWNED_KINDS, OwnedObject, OwnedTree, REPLICA_SET},
};
use crate::{
    hash::{self, Uid},
    rules::{
        assessment::Assessment,
        criteria::Criteria,
        finding::Finding,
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
    let examiner = OwnedExaminer {
        subject,
        rules,
        is_owner_stable: assessment.is_stable(),
    };
    let mut owned = examiner.assess_all(&tree);

    assessment.demand_warnings(owned.warning_demand);
    if let Some(at) = owned.recheck_at {
        assessment.recheck(at);
    }
    assessment.omitted_findings += owned.omitted_findings;
    let mut findings = std::mem::take(&mut owned.findings);
    if only_explains {
        findings = findings.into_iter().map(Finding::only_blocking).collect();
    } else {
        assessment.start_signals.extend(start_signals(&tree, kind));
        require_owned(assessment, owned);
    }
    if tree.is_cut_short {
        assessment.summary += &format!(" (of the kinds in its rule's owns, only {MAX_OTHERS} objects were read)");
    }
    // An owned object is nearer to the cause, so it is cited before an equally severe finding of its owner.
    findings.append(&mut assessment.findings);
    assessment.findings = findings;
}

fn require_owned(assessment: &mut Assessment, owned: Assessment) {
    assessment.owns_unstable = !owned.is_stable();
    assessment.reconciling &= owned.is_stable();
    // The owner may count something else than the pods of its workloads, so only their shortfall is passed on.
    if owned
        .progress
        .is_some_and(|progress| owned.new_ready() < progress.desired)
    {
        assessment.most_new_ready = Some(owned.new_ready());
    }
    assessment.require(owned.is_stable(), || owned.summary);
    assessment.progress = assessment.progress.or(owned.progress);
    assessment.settled_at = owned.settled_at;
    assessment.probed_at = owned.probed_at;
    assessment.restarts = owned.restarts;
    assessment.owned_workloads = owned.owned_workloads;
    assessment.lasting_failures.extend(owned.lasting_failures);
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
        StartSignal::named(name, format!("a {} that it owns changed", kind.name.kind), state).related()
    })
}

/// Returns a hash of the workloads and their pod templates, or `None` if there are none.
fn templates<'a>(workloads: impl Iterator<Item = &'a OwnedObject<'a>>) -> Option<Uid> {
    let mut templates: Vec<String> = workloads
        .map(|workload| format!("{} {};", workload.object.uid, workload.object.revision))
        .collect();
    templates.sort();
    (!templates.is_empty()).then(|| Uid::of(&templates.concat()))
}
