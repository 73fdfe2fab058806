//! Tells a change of a member that bears on a verdict from one that only changes how the wait is described.

use std::collections::HashSet;

use super::{
    assessment::Assessment,
    finding::{Failure, Finding},
    judge::Member,
};

/// Returns whether no tracker and no decision can tell the two apart. `is_timed` says whether the run holds a timer or a
/// record for the failure with that key.
///
/// Every field is named here, so that a new one does not compile until it has been placed on one side.
pub fn differs_only_in_wording(earlier: &Member, later: &Member, is_timed: impl Fn(&str) -> bool) -> bool {
    let Member {
        name: _,
        uid,
        owner,
        labels,
        version: _,
        generation,
        generation_is_noisy,
        revision,
        images: _,
        provenance: _,
        terminating,
        finalizers: _,
        since,
        status_age,
        mismatch,
        marks,
        has_status,
        assessment,
    } = earlier;
    let is_same_object = (uid, owner, labels, marks) == (&later.uid, &later.owner, &later.labels, &later.marks)
        && (terminating, since) == (&later.terminating, &later.since);
    let has_same_spec = (generation, generation_is_noisy) == (&later.generation, &later.generation_is_noisy)
        && (revision, mismatch) == (&later.revision, &later.mismatch);
    let is_as_fresh = (status_age, has_status) == (&later.status_age, &later.has_status);
    is_same_object && has_same_spec && is_as_fresh && concludes_the_same(assessment, &later.assessment, is_timed)
}

fn concludes_the_same(earlier: &Assessment, later: &Assessment, is_timed: impl Fn(&str) -> bool) -> bool {
    let Assessment {
        verdict,
        summary: _,
        progress,
        most_new_ready: _,
        findings,
        omitted_findings: _,
        complaints: _,
        partitioned: _,
        finished,
        ended,
        retry,
        remark: _,
        judged: _,
        fingerprints,
        reconciling,
        retried_failures,
        owned_workloads,
        owns_unstable,
        counter,
        replacing,
        previous,
        start_signals,
        busy,
        hold,
        settled_at,
        probed_at,
        new_pods,
        absent_pods,
        restarts,
        lasting_failures,
        warning_demand,
        recheck_at: _,
        nodes,
        pods: _,
    } = earlier;
    let has_same_verdict = (verdict, finished, ended, retry)
        == (&later.verdict, &later.finished, &later.ended, &later.retry)
        && (reconciling, owns_unstable, fingerprints)
            == (&later.reconciling, &later.owns_unstable, &later.fingerprints);
    let has_same_history = (counter, replacing, previous) == (&later.counter, &later.replacing, &later.previous)
        && (start_signals, busy, hold) == (&later.start_signals, &later.busy, &later.hold);
    let has_same_parts = (new_pods, absent_pods, nodes) == (&later.new_pods, &later.absent_pods, &later.nodes)
        && (owned_workloads, warning_demand) == (&later.owned_workloads, &later.warning_demand)
        && progress.map(|progress| progress.desired) == later.progress.map(|progress| progress.desired);
    // The timer of `stableFor` reads these only while everything is stable.
    let settles_alike = !earlier.is_stable()
        || (settled_at, probed_at, restarts) == (&later.settled_at, &later.probed_at, &later.restarts);
    let has_same_failures = failures(findings).eq(failures(&later.findings))
        && *retried_failures == later.retried_failures
        && !has_lost_timed_key(lasting_failures, &later.lasting_failures, is_timed);
    has_same_verdict && has_same_history && has_same_parts && settles_alike && has_same_failures
}

fn failures(findings: &[Finding]) -> impl Iterator<Item = (&Failure, bool)> {
    let with_cause = findings.iter();
    with_cause.filter_map(|finding| Some((finding.failure.as_ref()?, finding.is_of_missing_object)))
}

fn has_lost_timed_key(earlier: &[String], later: &[String], is_timed: impl Fn(&str) -> bool) -> bool {
    if earlier == later {
        return false;
    }
    let kept: HashSet<&String> = later.iter().collect();
    earlier.iter().any(|key| !kept.contains(key) && is_timed(key))
}
