//! A StatefulSet has no conditions and reports no failures, so this rule relies mostly on its pods.

use crate::{
    api::{Progress, Reason},
    json::Json,
    rules::{
        assessment::{Assessment, Hold},
        finding::{FailurePolicy, Finding, Severity},
        history::{self, REVISION_LABEL, REVISIONS},
        object::Object,
        pods::{Diagnosis, PODS, Pod},
        refusals,
        rule::Rule,
        subject::{Subject, WARNINGS},
        workload::{self, ExpectedPods, WORKLOAD},
    },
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
    if partition > 0 && updated < desired {
        assessment.partitioned = true;
        assessment.summary += &format!(" (partition {partition} allows {due})");
    }
    assessment.require(json.count("status.replicas") == desired, || {
        "surplus pods remain".into()
    });
    let available = json.count("status.availableReplicas");
    assessment.require(min_ready == 0 || available >= desired, || {
        format!("only {available} are available: minReadySeconds is {min_ready}")
    });

    let revisions = subject.owned(&REVISIONS).unwrap_or_default();
    let current = history::current_revision(subject, &revisions);
    let pods = pods(subject, current);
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
        let old = || {
            pods.iter()
                .filter(|pod| pod.is_live() && !pod.updated)
                .filter_map(place)
        };
        assessment.require(old().all(|place| place < partition), || {
            "a pod above the partition is not updated".into()
        });
        highest_held = old().filter(|place| (0..partition.min(desired)).contains(place)).max();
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
fn pods<'a>(subject: &Subject<'a>, current: Option<&Object>) -> Option<Vec<Pod<'a>>> {
    let reported = subject
        .is_observed()
        .then(|| subject.json.text("status.updateRevision"));
    let wanted = reported.or(current.map(|revision| &*revision.name));
    let pod = |object: &'a Object| {
        let ordinal = object
            .name
            .rsplit_once('-')
            .and_then(|(_, ordinal)| ordinal.parse::<u32>().ok());
        let updated = wanted.is_some() && object.label(REVISION_LABEL) == wanted;
        Some(Pod {
            ordinal: ordinal.map(i64::from),
            ..Pod::new(object, updated)?
        })
    };
    let mut pods: Vec<Pod<'a>> = subject.owned(&PODS)?.into_iter().filter_map(pod).collect();
    pods.sort_by_key(|pod| pod.ordinal);
    Some(pods)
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
                finding.advice =
                    "delete that pod: it is of an old revision, and a StatefulSet waits for it to be ready";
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
    mut ordinals: std::ops::Range<i64>,
) {
    let exists = |ordinal: &i64| pods.binary_search_by_key(&Some(*ordinal), |pod| pod.ordinal).is_ok();
    let Some(missing) = ordinals.find(|ordinal| !exists(ordinal)) else {
        return;
    };
    let in_order = is_ordered(subject);
    let awaits_a_lower_pod = |pod: &Pod<'_>| pod.ordinal < Some(missing) && !pod.facts.ready;
    if in_order && pods.iter().any(awaits_a_lower_pod) {
        return;
    }
    let Some(refusal) = refusals::of_creation(assessment, subject, pods, current) else {
        return;
    };
    // Under OrderedReady, the controller tries to create only the first missing pod.
    if !in_order
        || refusal
            .blocker
            .message
            .contains(&format!("{}-{missing} ", subject.object.name))
    {
        assessment.block(refusal.status_failure(
            FailurePolicy::AfterGracePeriod,
            subject.failure_identity("FailedCreate"),
        ));
    }
}
