//! The kinds that own pods share this code, which judges those pods together.

use k8s_openapi::jiff::Timestamp;

use super::{
    assessment::{Assessment, NewPods},
    finding::{FailurePolicy, Finding, Repeat},
    pods::{Diagnosis, Pod, ProblemClass, count},
    rule::{Freshness, Rule, Starts},
    subject::Subject,
};
use crate::{api::Reason, hash, json::Json, text};

pub const WORKLOAD: Rule = Rule {
    group: "apps",
    revision: |json| hash::of_json(json.at("spec.template")),
    starts: Starts::OnRevision,
    awaits: "its pod template to change",
    freshness: Freshness::Observed,
    ..Rule::ANY
};

/// An owner's pods are checked against these counts.
#[derive(Clone, Copy)]
pub struct ExpectedPods {
    pub ready: i64,
    pub updated: i64,
    /// This many more pods than `ready` may exist.
    pub surplus: i64,
}

impl ExpectedPods {
    pub fn all(desired: i64) -> Self {
        Self {
            ready: desired,
            updated: desired,
            surplus: 0,
        }
    }
}

/// Adds the live pods' findings and restarts. The verdict changes only if a new pod's liveness probe is failing.
pub fn diagnose_pods(assessment: &mut Assessment, subject: &Subject<'_>, pods: &[Pod<'_>]) {
    let mut new_pods = NewPods::default();
    let mut failures = Vec::new();
    let mut next_settled_at = Timestamp::MAX;
    for pod in pods.iter().filter(|pod| pod.is_live()) {
        let diagnosis = Diagnosis::of(pod, subject);
        if pod.updated && pod.facts.ready && !diagnosis.unhealthy {
            match diagnosis.settles_at(pod) {
                at if at > subject.now => next_settled_at = next_settled_at.min(at),
                _ => new_pods.any_settled = true,
            }
        }
        new_pods.any_live |= pod.updated;
        assessment.restarts += pod.facts.restarts + pod.peers.restarts;
        assessment.require(!diagnosis.unhealthy, || "a liveness probe has not passed".into());
        assessment.probed_at = assessment.probed_at.max(diagnosis.probed_at);
        assessment.demand_warnings(diagnosis.warning_demand);
        assessment.lasting_failures.extend(diagnosis.lasting_failures);
        if let Some(at) = diagnosis.recheck_at {
            assessment.recheck(at);
        }
        for finding in diagnosis.findings {
            if pod.updated && finding.failure.is_some() {
                failures.push(assessment.findings.len());
            }
            assessment.add_about(pod, if pod.updated { finding } else { finding.outdated() });
        }
    }
    let failures = failures
        .into_iter()
        .rev()
        .filter_map(|index| assessment.findings.get(index));
    let worst = failures.max_by_key(|finding| finding.severity);
    new_pods.failure = worst.map(Finding::recollection);
    // A pod that settles beside a failing one must be seen to do so before both are scaled away.
    if new_pods.failure.is_some() && !new_pods.any_settled && next_settled_at < Timestamp::MAX {
        assessment.recheck(next_settled_at);
    }
    assessment.new_pods = Some(new_pods);
    assessment.pods = subject.wants_pods.then(|| pods.iter().map(Pod::for_cel).collect());
}

/// Adds the pods' findings, and checks the owner's counts against the pods. The two come from different watches, and
/// the status lags behind the pods.
pub fn check_pods(assessment: &mut Assessment, subject: &Subject<'_>, pods: &[Pod<'_>], due: ExpectedPods) {
    diagnose_pods(assessment, subject, pods);
    for pod in pods.iter().filter(|pod| pod.is_terminating(subject.now)) {
        assessment.require(false, || "a pod is still terminating".into());
        assessment.add_about(pod, pod.finding("Terminating", "").routine());
        assessment.recheck(pod.object.deletion_deadline().unwrap_or(Timestamp::MAX));
    }
    let live = |test: fn(&Pod<'_>) -> bool| count(pods, |pod| pod.is_live() && test(pod));
    let agree = live(|_| true) <= due.ready + due.surplus
        && live(|pod| pod.facts.ready) >= due.ready
        && live(|pod| pod.updated) >= due.updated;
    assessment.require(agree, || "its pods do not show that yet".into());
    summarize_pods(assessment, pods, due);
    if !assessment.is_stable() {
        note_failed_pods(assessment, subject, pods);
        // Such a pod does not affect the verdict, but a StatefulSet or DaemonSet still waits to replace it.
        for pod in pods {
            if let Some(finding) = why_it_lingers(pod, subject.now) {
                assessment.add_about(pod, finding);
            }
        }
    }
}

/// The owner's status counts old and new pods alike as ready, so the pods say better how far the rollout is.
fn summarize_pods(assessment: &mut Assessment, pods: &[Pod<'_>], due: ExpectedPods) {
    let Some(progress) = assessment.progress else { return };
    let desired = progress.desired;
    let new_ready = count(pods, |pod| pod.is_live() && pod.updated && pod.facts.ready).min(desired);
    let old = count(pods, |pod| pod.is_live() && !pod.updated);
    assessment.most_new_ready = Some(new_ready);
    let words = match count(pods, |pod| pod.is_live() && !pod.updated && pod.facts.ready) {
        _ if old == 0 => format!("{new_ready}/{desired} pods ready"),
        0 => format!(
            "{new_ready}/{desired} new pods ready; {} not ready",
            text::counted(old, "old pod")
        ),
        1 => format!("{new_ready}/{desired} new pods ready; 1 old pod still serves"),
        serving => format!("{new_ready}/{desired} new pods ready; {serving} old pods still serve"),
    };
    if new_ready < due.updated || old > desired - due.updated + due.surplus {
        assessment.summary = words;
    } else if progress.updated >= due.updated && progress.ready >= due.ready {
        // The pods explain nothing, so the cause that follows the counts is kept.
        assessment.summary = assessment.summary.replacen(&progress.to_string(), &words, 1);
    }
}

/// Returns why a pod has Failed.
pub fn cause_of_failure(assessment: &mut Assessment, subject: &Subject<'_>, pod: &Pod<'_>) -> Finding {
    let diagnosis = Diagnosis::of(pod, subject);
    assessment.demand_warnings(diagnosis.warning_demand);
    let cause = diagnosis.findings.into_iter().next();
    cause.unwrap_or_else(|| pod.finding("Failed", "")).only_blocking()
}

/// Keeps a cause for the time when nothing shows it any more, unless a live pod is failing.
pub fn remember(assessment: &mut Assessment, cause: &Finding) {
    if let Some(new_pods) = &mut assessment.new_pods {
        new_pods.failure.get_or_insert_with(|| cause.recollection());
    }
}

/// A pod that the kubelet rejects or evicts is replaced at once, and only the failed pod records the reason.
fn note_failed_pods(assessment: &mut Assessment, subject: &Subject<'_>, pods: &[Pod<'_>]) {
    let failed = pods
        .iter()
        .filter(|pod| pod.updated && pod.facts.phase == "Failed" && pod.object.deletion.is_none());
    let cause = last_failure(assessment, subject, pods, failed);
    assessment.findings.extend(cause);
}

/// Returns the cause of the newest of the `failed` pods. It can end the run only if the kubelet keeps rejecting pods.
pub fn last_failure<'a>(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    pods: &[Pod<'_>],
    failed: impl Iterator<Item = &'a Pod<'a>>,
) -> Option<Finding> {
    let is_admitted =
        |pod: &Pod<'_>| pod.updated && pod.facts.admitted && (pod.is_live() || pod.facts.phase == "Succeeded");
    // The timer begins again when a pod is admitted, and runs on between one rejected pod and the next.
    let identity = subject.failure_identity(&format!("rejected with {}", count(pods, is_admitted)));
    let series = hash::of_text(&identity);
    assessment.lasting_failures.push(series.clone());

    let pod = failed.max_by_key(|pod| (pod.object.created, pod.object.version))?;
    let mut cause = cause_of_failure(assessment, subject, pod);
    let was_replaced = pods
        .iter()
        .any(|other| is_admitted(other) && other.object.created >= pod.object.created);
    if pod.facts.has_problem(ProblemClass::Rejected) && !was_replaced {
        let latest = hash::of_text(&format!("{} rejected", pod.object.uid));
        cause = cause
            .failure(Reason::PodFailed, FailurePolicy::AfterGracePeriod, identity)
            .repeating(Repeat::new(series, latest));
        remember(assessment, &cause);
    }
    Some(cause)
}

/// Returns a finding for a pod that should be gone by now.
fn why_it_lingers(pod: &Pod<'_>, now: Timestamp) -> Option<Finding> {
    let deadline = pod.object.deletion_deadline()?;
    let finalizers = pod.object.finalizers();
    let is_overdue = !pod.facts.has_ended() && deadline <= now;
    let (message, advice) = match finalizers {
        "" if is_overdue => ("it is past its deletion deadline".into(), "check its node"),
        _ if is_overdue => (
            format!("it is past its deletion deadline, and has finalizers: {finalizers}"),
            "check its node, and whatever should remove those",
        ),
        _ if pod.facts.has_ended() && !finalizers.is_empty() => (
            format!("it has stopped, but its finalizers hold it: {finalizers}"),
            "check whatever should remove those",
        ),
        _ => return None,
    };
    Some(pod.finding("Terminating", &message).advising(advice))
}

/// Sets when the new pods that lack a readiness probe, or have restarted, will have reached the minimum uptime.
pub fn require_minimum_uptime(assessment: &mut Assessment, subject: &Subject<'_>, pods: Option<&[Pod<'_>]>) {
    let Some(pods) = pods else {
        let has_updated_pods = assessment.progress.is_some_and(|progress| progress.updated > 0);
        assessment.settled_at = (has_updated_pods && subject.object.lacks_probe).then_some(Timestamp::MAX);
        return;
    };
    let new = pods
        .iter()
        .filter(|pod| pod.is_live() && pod.updated && pod.facts.ready);
    let unproven = new.filter(|pod| pod.needs_uptime());
    assessment.settled_at = unproven.map(|pod| pod.trusted_at().unwrap_or(Timestamp::MAX)).max();
}

/// Asks the user to delete the old pods, because the OnDelete strategy replaces none by itself.
pub fn ask_for_deletion(assessment: &mut Assessment, pods: &[Pod<'_>]) {
    let is_old = |pod: &Pod<'_>| pod.is_live() && !pod.updated;
    let old = || pods.iter().filter(|pod| is_old(pod));
    let names: Vec<&str> = old().map(|pod| &*pod.object.name).collect();
    if !names.is_empty() {
        let names = text::first_of(&names, count(pods, is_old) as usize);
        assessment.summary += &format!("; the strategy is OnDelete, so delete {names}");
    }
    for pod in old() {
        assessment.add_about(pod, pod.finding("AwaitingDeletion", "it is of an old revision"));
    }
}
