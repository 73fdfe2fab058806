//! A StatefulSet has no conditions and reports no failures, so this rule relies mostly on its pods.

use std::{cell::LazyCell, collections::HashSet, ops::Range};

use crate::{
    api::{Progress, Reason},
    json::Json,
    rules::{
        assessment::{Assessment, Hold},
        finding::{FailurePolicy, Finding, NextStep, Severity},
        history::{self, REVISIONS},
        object::Object,
        pods::{Diagnosis, PODS, Pod, REVISION_LABEL, count},
        refusals,
        rule::Rule,
        subject::{Subject, WARNINGS},
        workload::{self, ExpectedPods, WORKLOAD},
    },
    text,
};

pub const RULE: Rule = Rule {
    kind: "StatefulSet",
    reads: Some(&[
        "spec.replicas",
        "spec.ordinals",
        "spec.updateStrategy",
        "spec.minReadySeconds",
        "spec.podManagementPolicy",
        "status",
    ]),
    related: &[PODS, REVISIONS, WARNINGS],
    awaits: "its pod template to change or its partition to be lowered",
    counts: &[
        "replicas",
        "readyReplicas",
        "currentReplicas",
        "updatedReplicas",
        "availableReplicas",
    ],
    assess,
    ..WORKLOAD
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let desired = json.count_or("spec.replicas", 1);
    let on_delete = json.text("spec.updateStrategy.type") == "OnDelete";
    let partition = if on_delete {
        0
    } else {
        json.count("spec.updateStrategy.rollingUpdate.partition")
    };
    let due = (desired - partition).max(0);
    let ready = json.count("status.readyReplicas");
    let min_ready = json.count("spec.minReadySeconds");
    // Under OnDelete currentRevision never moves, so the revisions' names cannot decide.
    let promoted = json.at("status.currentRevision").as_str() == Some(json.text("status.updateRevision"));
    let updated = json.count_or(
        "status.updatedReplicas",
        if promoted {
            json.count("status.currentReplicas")
        } else {
            0
        },
    );

    let mut assessment = Assessment::counting(
        ready >= desired && updated >= due,
        Progress {
            desired,
            updated,
            ready,
        },
    );
    assessment.partitioned = partition > 0 && updated < desired;
    assessment.require(json.count("status.replicas") == desired, || {
        "surplus pods remain".into()
    });
    let available = json.count("status.availableReplicas");
    assessment.require(min_ready == 0 || available >= desired, || {
        format!(
            "only {} available: minReadySeconds is {min_ready}",
            text::count_is(available)
        )
    });

    let revisions = subject.owned(&REVISIONS).unwrap_or_default();
    let current = history::current_revision(subject, &revisions);
    let pods = subject
        .pods_of(subject.object)
        .map(|pods| numbered(pods, subject, current));
    let first = json.count("spec.ordinals.start");
    let place = |pod: &Pod<'_>| pod.ordinal.map(|ordinal| ordinal - first);
    let mut highest_held = (updated < desired && partition > 0).then(|| partition.min(desired) - 1);
    if let Some(pods) = &pods {
        workload::check_pods(
            &mut assessment,
            subject,
            pods,
            ExpectedPods {
                updated: due,
                ..ExpectedPods::all(desired)
            },
        );
        let is_old = |pod: &&Pod<'_>| pod.is_live() && !pod.updated;
        let old = || pods.iter().filter(is_old).filter_map(place);
        assessment.require(old().all(|place| place < partition), || {
            "a pod above the partition is not updated".into()
        });
        highest_held = highest_old_place(subject, current, pods, first, partition.min(desired));
        if on_delete {
            workload::ask_for_deletion(&mut assessment, pods);
        } else {
            note_broken_old_pods(&mut assessment, subject, pods, |pod| place(pod) >= Some(partition));
            let is_idle = available >= ready && pods.iter().all(|pod| pod.is_live() && pod.facts.ready);
            if is_idle && old().any(|place| place >= partition) {
                refusals::note_refused_replacement(&mut assessment, subject, pods, current);
            }
        }
        note_refusal(&mut assessment, subject, pods, current, first..first + desired);
    }
    if assessment.partitioned {
        assessment.summary += &format!(" (partition {partition} allows {due})");
    }
    workload::require_minimum_uptime(&mut assessment, subject, pods.as_deref());
    assessment.hold = Some(Hold::Partition {
        at: partition,
        highest_held,
    });

    let has_pods = |revision: &Object| {
        pods.iter()
            .flatten()
            .any(|pod| pod.object.label(REVISION_LABEL) == Some(&revision.name))
    };
    history::note_revisions(&mut assessment, subject.object, current, &revisions, has_pods);
    assessment
}

/// Returns the pods in the order of their ordinals.
fn numbered<'a>(mut pods: Vec<Pod<'a>>, subject: &Subject<'_>, current: Option<&Object>) -> Vec<Pod<'a>> {
    let reported = subject
        .is_observed()
        .then(|| subject.json.text("status.updateRevision"));
    let wanted = reported.or(current.map(|revision| &*revision.name));
    for pod in &mut pods {
        pod.ordinal = ordinal_of(pod.object);
        pod.updated = wanted.is_some() && pod.object.label(REVISION_LABEL) == wanted;
    }
    pods.sort_by_key(|pod| pod.ordinal);
    pods
}

fn ordinal_of(pod: &Object) -> Option<i64> {
    let (_, ordinal) = pod.name.rsplit_once('-')?;
    ordinal.parse::<u32>().ok().map(i64::from)
}

/// Returns the highest place below `partition` whose pod is not updated. Places count from the ordinal `first`.
fn highest_old_place(
    subject: &Subject<'_>,
    current: Option<&Object>,
    pods: &[Pod<'_>],
    first: i64,
    partition: i64,
) -> Option<i64> {
    let highest = |pods: &[Pod<'_>]| {
        let old = pods.iter().filter(|pod| pod.is_live() && !pod.updated);
        let places = old.filter_map(|pod| Some(pod.ordinal? - first));
        places.filter(|place| (0..partition).contains(place)).max()
    };
    let in_sample = highest(pods);
    if partition == 0 || in_sample == Some(partition - 1) || pods.iter().all(|pod| pod.peers.count == 0) {
        return in_sample;
    }
    // A sample has only the two ends of each group, but the pod just below the partition is nearly always the answer.
    let name = format!("{}-{}", subject.object.name, first + partition - 1);
    let just_below = subject.related.named(&PODS, &subject.object.namespace, &name).flatten();
    let just_below = just_below.filter(|pod| pod.owner == Some(subject.object.uid));
    let highest_of = |objects: Vec<&Object>| {
        let pods = objects.into_iter().filter_map(Pod::new).collect();
        highest(&numbered(pods, subject, current))
    };
    highest_of(just_below.into_iter().collect()).or_else(|| highest_of(subject.owned(&PODS)?))
}

/// A sample has the pod with the lowest ordinal and the one with the highest, so its count shows whether there is a gap.
fn first_missing(subject: &Subject<'_>, pods: &[Pod<'_>], mut ordinals: Range<i64>) -> Option<i64> {
    let ends = pods.first().zip(pods.last());
    if let Some((lowest, highest)) = ends.and_then(|(lowest, highest)| lowest.ordinal.zip(highest.ordinal))
        && highest - lowest + 1 == count(pods, |_| true)
    {
        let candidate = if (lowest..=highest).contains(&ordinals.start) {
            highest + 1
        } else {
            ordinals.start
        };
        return ordinals.contains(&candidate).then_some(candidate);
    }
    let all = subject.owned(&PODS).unwrap_or_default();
    let existing: HashSet<i64> = all.into_iter().filter_map(ordinal_of).collect();
    ordinals.find(|ordinal| !existing.contains(ordinal))
}

/// An ordered rolling update waits for every pod to be ready before it replaces any, the broken one included.
fn note_broken_old_pods(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    pods: &[Pod<'_>],
    is_due: impl Fn(&Pod<'_>) -> bool,
) {
    if !is_ordered(subject) {
        return;
    }
    for pod in pods
        .iter()
        .filter(|pod| pod.is_live() && !pod.updated && !pod.facts.ready)
    {
        assessment
            .findings
            .retain(|finding| finding.blocker.kind != "Pod" || finding.blocker.name != *pod.object.name);
        for mut finding in Diagnosis::of(pod, subject).findings {
            if is_due(pod) && finding.severity > Severity::Routine {
                finding = finding
                    .advising("delete that pod, which is of the old revision and holds up the new one")
                    .followed_by(NextStep::Delete);
            }
            assessment.findings.push(as_failure_of_the_rollout(finding, subject));
        }
    }
}

/// The pod's failure may be older than the run, but its holding up this revision is not.
fn as_failure_of_the_rollout(finding: Finding, subject: &Subject<'_>) -> Finding {
    let Some(of_pod) = finding.failure.clone() else {
        return finding;
    };
    let policy = match of_pod.policy {
        // Whoever corrected the image needs a moment to delete the pod.
        FailurePolicy::Immediate => FailurePolicy::AfterGracePeriod,
        policy => policy,
    };
    let identity = subject.failure_identity(&of_pod.key);
    let mut finding = finding.failure(Reason::PodFailed, policy, identity);
    if let Some(failure) = &mut finding.failure {
        failure.repeat = of_pod.repeat;
        failure.earlier_key = Some(of_pod.key);
    }
    finding
}

fn is_ordered(subject: &Subject<'_>) -> bool {
    subject.json.text("spec.podManagementPolicy") != "Parallel"
}

fn note_refusal(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    pods: &[Pod<'_>],
    current: Option<&Object>,
    ordinals: Range<i64>,
) {
    // Finding a gap goes through all pods, and each step of a rolling update makes one. So it is done only if it matters.
    let lacks_pods = count(pods, |_| true) < ordinals.end - ordinals.start;
    let missing = LazyCell::new(|| first_missing(subject, pods, ordinals));
    if !lacks_pods && missing.is_none() {
        return;
    }
    let in_order = is_ordered(subject);
    let awaits_a_lower_pod = |pod: &Pod<'_>| !pod.facts.ready && pod.ordinal < *missing;
    if in_order && pods.iter().any(awaits_a_lower_pod) {
        return;
    }
    let Some(refusal) = refusals::of_creation(assessment, subject, pods, current) else {
        return;
    };
    // Under OrderedReady, the controller tries to create only the first missing pod.
    let names_pod = |ordinal| {
        refusal
            .blocker
            .message
            .contains(&format!("{}-{ordinal} ", subject.object.name))
    };
    if !in_order || missing.is_some_and(names_pod) {
        assessment.block(refusal.status_failure(
            FailurePolicy::AfterGracePeriod,
            subject.failure_identity("FailedCreate"),
        ));
    }
}
