//! This rule judges DaemonSets.

use crate::{
    api::Progress,
    json::Json,
    rules::{
        assessment::Assessment,
        finding::FailurePolicy,
        history::{self, REVISIONS},
        object::Object,
        pods::{PODS, Pod, REVISION_LABEL, TEMPLATE_GENERATION_LABEL},
        refusals,
        rule::Rule,
        subject::{Subject, WARNINGS},
        workload::{self, ExpectedPods, WORKLOAD},
    },
    text,
};

const TEMPLATE_GENERATION: &str = "metadata.annotations.deprecated.daemonset.template.generation";

pub const RULE: Rule = Rule {
    kind: "DaemonSet",
    reads: Some(&["spec.updateStrategy.type", "status"]),
    related: &[PODS, REVISIONS, WARNINGS],
    counts: &[
        "desiredNumberScheduled",
        "currentNumberScheduled",
        "updatedNumberScheduled",
        "numberReady",
        "numberAvailable",
        "numberUnavailable",
        "numberMisscheduled",
    ],
    assess,
    ..WORKLOAD
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let desired = json.count("status.desiredNumberScheduled");
    let updated = json.count("status.updatedNumberScheduled");
    let available = json.count("status.numberAvailable");
    let ready = json.count_or("status.numberReady", available);
    let mut assessment = Assessment::by_counts(Progress {
        desired,
        updated,
        ready,
    });
    assessment.require(available >= desired, || {
        format!("only {} available: see minReadySeconds", text::count_is(available))
    });
    // The controller writes this count even when it is 0.
    assessment.require(json.int("status.desiredNumberScheduled").is_some(), || {
        "its nodes are not counted yet".into()
    });

    let revisions = subject.owned(&REVISIONS).unwrap_or_default();
    let current = history::current_revision(subject, &revisions);
    let is_updated = |pod: &Object| {
        pod.label(TEMPLATE_GENERATION_LABEL) == Some(json.text(TEMPLATE_GENERATION))
            || current
                .and_then(|revision| revision.label(REVISION_LABEL))
                .is_some_and(|hash| pod.label(REVISION_LABEL) == Some(hash))
    };
    let pods: Option<Vec<Pod<'_>>> = subject.pods_of(subject.object).map(|pods| {
        pods.into_iter()
            .map(|pod| pod.updated_if(is_updated(pod.object)))
            .collect()
    });
    if let Some(pods) = &pods {
        // A pod on a node that has since been tainted is neither counted nor updated.
        let surplus = json.count("status.numberMisscheduled");
        workload::check_pods(
            &mut assessment,
            subject,
            pods,
            ExpectedPods {
                surplus,
                ..ExpectedPods::all(desired)
            },
        );
        if json.text("spec.updateStrategy.type") == "OnDelete" && !assessment.is_stable() {
            workload::ask_for_deletion(&mut assessment, pods);
        }
        // With maxSurge the old pod stays while the new one is refused, so the counts show no gap.
        let rolling = json.text("spec.updateStrategy.type") != "OnDelete" && updated < desired;
        // Under minReadySeconds the controller has nothing to do until the ready pods are available.
        let awaits_a_pod = available >= ready
            && pods
                .iter()
                .all(|pod| pod.is_live() && (pod.facts.ready || !pod.updated));
        let is_replacing = pods.iter().any(|pod| pod.is_terminating(subject.now));
        let lacks_a_pod = json.count("status.currentNumberScheduled") < desired && !is_replacing;
        if rolling && awaits_a_pod {
            refusals::note_refused_replacement(&mut assessment, subject, pods, current);
        }
        if (lacks_a_pod || (rolling && awaits_a_pod))
            && let Some(refusal) = refusals::of_creation(&mut assessment, subject, pods, current)
        {
            assessment.block(refusal.status_failure(
                FailurePolicy::AfterGracePeriod,
                subject.failure_identity("FailedCreate"),
            ));
        }
    }
    workload::require_minimum_uptime(&mut assessment, subject, pods.as_deref());
    let has_pods = |revision: &Object| {
        pods.iter()
            .flatten()
            .any(|pod| pod.object.label(REVISION_LABEL) == revision.label(REVISION_LABEL))
    };
    history::note_revisions(&mut assessment, subject.object, current, &revisions, has_pods);
    assessment.counter = json.int(TEMPLATE_GENERATION);
    assessment
}
