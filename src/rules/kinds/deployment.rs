//! These rules judge Deployments, ReplicaSets and ReplicationControllers.

use serde_json::Value;

use crate::{
    api::{Progress, Reason},
    hash,
    json::Json,
    rules::{
        assessment::{Assessment, Hold},
        condition::Condition,
        family::{self, TEMPLATE_HASH_LABEL},
        finding::{FailurePolicy, Finding, NextStep, Severity},
        history::{self, RevisionEntry},
        object::{Object, Tie, selector_of},
        pods::{PODS, Pod},
        refusals,
        rule::{Rule, Starts},
        subject::{Related, Subject, WARNINGS},
        workload::{self, ExpectedPods, WORKLOAD},
    },
    text,
};

const NUMBER: &str = "metadata.annotations.deployment.kubernetes.io/revision";
pub const ARGO_REVISION: &str = "metadata.annotations.rollout.argoproj.io/revision";
pub const REPLICA_SETS: Related = Related {
    group: "apps",
    kind: "ReplicaSet",
    resource: "replicasets",
    ..PODS
};

pub const DEPLOYMENT: Rule = Rule {
    kind: "Deployment",
    reads: Some(&["spec.replicas", "spec.paused", "spec.revisionHistoryLimit", "status"]),
    related: &[PODS, REPLICA_SETS, WARNINGS],
    counts: &[
        "replicas",
        "updatedReplicas",
        "readyReplicas",
        "availableReplicas",
        "unavailableReplicas",
        "terminatingReplicas",
    ],
    assess: assess_deployment,
    ..WORKLOAD
};

pub const REPLICA_SET: Rule = Rule {
    kind: "ReplicaSet",
    reads: Some(&["spec.replicas", NUMBER, ARGO_REVISION, "status"]),
    related: &[PODS, WARNINGS],
    revision: template_as_in_deployment,
    starts: Starts::OnAnyChange,
    awaits: Rule::ANY.awaits,
    counts: &[
        "replicas",
        "fullyLabeledReplicas",
        "readyReplicas",
        "availableReplicas",
        "terminatingReplicas",
    ],
    assess: assess_replica_set,
    ..WORKLOAD
};

pub const REPLICATION_CONTROLLER: Rule = Rule {
    group: "",
    kind: "ReplicationController",
    revision: WORKLOAD.revision,
    assess: assess_replication_controller,
    ..REPLICA_SET
};

fn template_as_in_deployment(json: &Value) -> String {
    let mut template = json.at("spec.template").clone();
    if let Some(Value::Object(labels)) = template.pointer_mut("/metadata/labels") {
        labels.remove(TEMPLATE_HASH_LABEL);
    }
    hash::of_json(&template)
}

fn by_counts(json: &Value, updated: i64) -> Assessment {
    let desired = json.count_or("spec.replicas", 1);
    let available = json.count("status.availableReplicas");
    // An available pod is ready, so a status that omits the ready count still says how many are.
    let ready = json.count_or("status.readyReplicas", available).min(desired);
    let mut assessment = Assessment::by_counts(Progress {
        desired,
        updated,
        ready,
    });
    let old = json.count("status.replicas") - updated;
    assessment.note_old(old);
    assessment.require(json.count("status.replicas") <= desired, || {
        "surplus pods remain".into()
    });
    assessment.require(available >= desired, || {
        format!("only {} available: see minReadySeconds", text::count_is(available))
    });
    // The ready count includes old pods, so it would say nothing of the new ones.
    if old > 0 && !assessment.is_stable() {
        let verb = if old == 1 { "remains" } else { "remain" };
        assessment.summary = format!("{updated}/{desired} updated; {} {verb}", text::counted(old, "old pod"));
    }
    assessment
}

fn assess_replica_set(subject: &Subject<'_>) -> Assessment {
    let mut assessment = by_counts(subject.json, subject.json.count("status.replicas"));
    let pods = subject.pods_of(subject.object);
    if let Some(pods) = &pods {
        workload::check_pods(
            &mut assessment,
            subject,
            pods,
            ExpectedPods::all(subject.json.count_or("spec.replicas", 1)),
        );
    }
    workload::require_minimum_uptime(&mut assessment, subject, pods.as_deref());
    note_refusal(&mut assessment, subject, subject.json, pods.as_deref());
    assessment
}

/// The admission policy asks for no right to a ReplicationController's pods.
fn assess_replication_controller(subject: &Subject<'_>) -> Assessment {
    let mut assessment = assess_replica_set(subject);
    let disclose = |finding: Finding| match finding.blocker.kind.as_str() {
        "Pod" => subject.disclose(finding),
        _ => finding,
    };
    assessment.findings = assessment.findings.into_iter().map(disclose).collect();
    if let Some(pods) = &mut assessment.new_pods {
        pods.describe_failure_by(&assessment.findings);
    }
    assessment
}

fn assess_deployment(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let sets = subject.owned(&REPLICA_SETS);
    let states: Vec<(&Object, Value)> = sets.iter().flatten().map(|set| (*set, set.json())).collect();
    let current = current_set(subject, &states);

    let pods = sets
        .as_ref()
        .and_then(|sets| pods_of(subject, sets, current.map(|(set, _)| *set)));
    let mut assessment = by_counts(json, json.count("status.updatedReplicas"));
    if let Some(pods) = &pods {
        workload::check_pods(
            &mut assessment,
            subject,
            pods,
            ExpectedPods::all(json.count_or("spec.replicas", 1)),
        );
    }
    // A pause freezes Progressing, whatever the pods do afterwards.
    let types: &[&str] = if json.flag("spec.paused") {
        &["Available"]
    } else {
        &["Available", "Progressing"]
    };
    for denial in types
        .iter()
        .filter_map(|type_| Condition::holding(json, type_, "False"))
    {
        assessment.require(false, || denial.to_string());
    }
    workload::require_minimum_uptime(&mut assessment, subject, pods.as_deref());
    // The Deployment's own condition may be about an old ReplicaSet.
    let reporter = if sets.is_some() {
        current.map(|(_, state)| state)
    } else {
        Some(json)
    };
    if let Some(reporter) = reporter {
        note_refusal(&mut assessment, subject, reporter, pods.as_deref());
    }
    let cannot_shrink = |(set, state): &&(&Object, Value)| {
        current.is_none_or(|(current, _)| current.uid != set.uid)
            && Condition::holding(state, "ReplicaFailure", "True")
                .is_some_and(|failure| failure.reason() == "FailedDelete")
    };
    if let Some((_, state)) = states.iter().find(cannot_shrink) {
        note_refusal(&mut assessment, subject, state, pods.as_deref());
    }
    // The controller writes this condition without updating observedGeneration, so it must not be treated as stale.
    if current.is_none()
        && let Some(refusal) = Condition::find(json, "Progressing")
        && refusal.reason() == "ReplicaSetCreateError"
    {
        let finding = refusals::finding(subject, "FailedCreate", refusal.message());
        assessment.block(finding.failure(
            Reason::TargetFailed,
            FailurePolicy::AfterGracePeriod,
            subject.failure_identity("ReplicaSetCreateError"),
        ));
    }
    if !assessment.is_stable() {
        note_pause_or_deadline(&mut assessment, subject, sets.is_some(), current.map(|(set, _)| *set));
    }

    note_revisions(
        &mut assessment,
        subject,
        sets.is_some().then_some(&states[..]),
        current.map(|(set, _)| *set),
    );
    assessment
}

/// `sets` is `None` if the ReplicaSets cannot be read.
fn note_revisions(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    sets: Option<&[(&Object, Value)]>,
    current: Option<&Object>,
) {
    let json = subject.json;
    let history = sets.into_iter().flatten().map(|(object, state)| RevisionEntry {
        object,
        number: state.count(NUMBER),
        has_pods: state.count("spec.replicas") + state.count("status.replicas") > 0,
    });
    history::note(assessment, subject.object, current, &history.collect::<Vec<_>>());
    // Either the Deployment's cache or the ReplicaSets' may lag, so the higher number wins. Without ReplicaSets, the
    // number is certain only once the rollout has finished.
    assessment.counter = match sets {
        Some(_) => assessment
            .counter
            .map(|number| number.max(own_number(subject).unwrap_or(0))),
        None if assessment.is_stable() && subject.is_observed() => own_number(subject),
        None => None,
    };
    let has_work = match sets {
        Some(_) => current.is_none() || !assessment.replacing.is_empty(),
        None => json.count("status.updatedReplicas") < json.count("status.replicas"),
    };
    assessment.hold = Some(Hold::Pause {
        paused: json.flag("spec.paused"),
        has_work,
    });
}

/// A manifest that was exported from another cluster may carry any number, until the controller corrects it.
fn own_number(subject: &Subject<'_>) -> Option<i64> {
    if subject.object.revision_number_is_foreign {
        return None;
    }
    subject.json.int(NUMBER)
}

fn current_set<'a, 'o>(subject: &Subject<'_>, sets: &'a [(&'o Object, Value)]) -> Option<&'a (&'o Object, Value)> {
    let same_template = sets.iter().filter(|(set, _)| set.revision == subject.object.revision);
    // The controller also treats templates as equal if they only mean the same, such as 1Gi and 1073741824.
    let has_one = subject.is_observed() && subject.json.count("status.updatedReplicas") > 0;
    let same_number = || {
        sets.iter()
            .find(|(_, state)| has_one && state.int(NUMBER) == own_number(subject))
    };
    same_template
        .max_by_key(|(_, state)| state.int(NUMBER))
        .or_else(same_number)
}

fn pods_of<'a>(subject: &Subject<'a>, sets: &[&Object], current: Option<&Object>) -> Option<Vec<Pod<'a>>> {
    let mut pods = Vec::new();
    for set in sets {
        let updated = current.is_some_and(|current| current.uid == set.uid);
        pods.extend(subject.pods_of(set)?.into_iter().map(|pod| pod.updated_if(updated)));
    }
    if subject.json.int("spec.revisionHistoryLimit") == Some(0) {
        pods.extend(
            pods_of_deleted_sets(subject, sets)?
                .into_iter()
                .map(|pod| pod.updated_if(false)),
        );
    }
    Some(pods)
}

fn pods_of_deleted_sets<'a>(subject: &Subject<'a>, sets: &[&Object]) -> Option<Vec<Pod<'a>>> {
    let Object { namespace, name, .. } = subject.object;
    let mut pods = subject
        .related
        .pods(subject, Tie::Family, family::of_deployment(namespace, name))?;
    pods.retain(|pod| {
        pod.object
            .owner
            .is_some_and(|owner| sets.iter().all(|set| set.uid != owner))
    });
    if !pods.is_empty() {
        let selector = selector_of(subject.object);
        pods.retain(|Pod { object: pod, .. }| {
            let template_hash = pod.label(TEMPLATE_HASH_LABEL).unwrap_or_default();
            family::is_named_after(&pod.name, template_hash, name) && selector.matches(|key| pod.label(key))
        });
    }
    Some(pods)
}

/// Under a quota with no room to surge, some pods are refused all through a rollout that advances.
fn note_refusal(assessment: &mut Assessment, subject: &Subject<'_>, reporter: &Value, pods: Option<&[Pod<'_>]>) {
    let Some(failure) = Condition::holding(reporter, "ReplicaFailure", "True") else {
        return;
    };
    let is_moving = |pod: &Pod<'_>| match pod.object.deletion_deadline() {
        Some(deadline) => deadline > subject.now,
        None => pod.is_live() && pod.updated && !pod.facts.ready,
    };
    let advancing = pods.into_iter().flatten().any(is_moving)
        || reporter.count("status.readyReplicas") > reporter.count("status.availableReplicas");
    // Without the pods, only the updated count shows that the rollout advances.
    let updated = match assessment.progress {
        Some(progress) if pods.is_none() => progress.updated,
        _ => 0,
    };
    let reason = match failure.reason() {
        "FailedDelete" => "FailedDelete",
        _ => "FailedCreate",
    };
    let identity = subject.failure_identity(&format!("{reason} with {updated}"));
    let refusal = refusals::finding(subject, reason, failure.message());
    if advancing {
        assessment.block(refusal.failure(Reason::TargetFailed, FailurePolicy::Ignore, identity));
    } else {
        if reason == "FailedCreate" {
            workload::remember(assessment, &refusal);
        }
        assessment.block(refusal.status_failure(FailurePolicy::AfterGracePeriod, identity));
    }
}

fn note_pause_or_deadline(
    assessment: &mut Assessment,
    subject: &Subject<'_>,
    has_replica_sets: bool,
    current: Option<&Object>,
) {
    if subject.json.flag("spec.paused") {
        assessment.findings.push(
            subject
                .finding("Paused", "its rollout is paused")
                .headlined("is paused")
                .advising("resume it")
                .followed_by(NextStep::Resume),
        );
        return;
    }
    let progressing = Condition::find(subject.json, "Progressing");
    let Some(overdue) = progressing.filter(|condition| condition.reason() == "ProgressDeadlineExceeded") else {
        return;
    };
    // The condition outlives its rollout, but it names the ReplicaSet that it was about.
    let named = overdue
        .message()
        .strip_prefix("ReplicaSet \"")
        .and_then(|rest| rest.split('"').next());
    if !has_replica_sets || named.is_none_or(|named| current.is_some_and(|current| *current.name == *named)) {
        let identity = format!("{} overdue {}", subject.object.uid, overdue.0.text("lastUpdateTime"));
        let problems = assessment
            .findings
            .iter()
            .filter(|finding| finding.severity > Severity::Routine && !finding.is_outdated);
        let worst = problems.max_by_key(|finding| finding.severity);
        let finding = subject.finding(overdue.reason(), overdue.message()).caused_by(worst);
        assessment
            .findings
            .push(finding.status_failure(FailurePolicy::AfterGracePeriod, identity));
    }
}
