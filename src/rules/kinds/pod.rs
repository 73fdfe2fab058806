//! This rule judges a pod that is itself the target.

use crate::{
    api::Reason,
    rules::{
        assessment::{Assessment, Retry, Verdict},
        condition::Condition,
        finding::FailurePolicy,
        pods::{Pod, ProblemClass},
        revision,
        rule::Rule,
        subject::{Subject, WARNINGS},
        workload,
    },
};

pub const RULE: Rule = Rule {
    kind: "Pod",
    reads: Some(&[]),
    related: &[WARNINGS],
    revision: revision::of_images,
    assess,
    ..Rule::ANY
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let Some(pod) = Pod::new(subject.object) else {
        return Assessment::with(Verdict::Unknown, "it is no pod");
    };
    let facts = pod.facts;
    let mut assessment = match facts.phase {
        // The kubelet gives a deleted pod a final phase, which shows only how its containers handled the signal.
        _ if pod.object.deletion.is_some() && !facts.runs_once => being_deleted(&pod),
        "Succeeded" if !facts.disrupted => Assessment {
            finished: true,
            ended: true,
            ..Assessment::new(true, "Succeeded")
        },
        "Succeeded" | "Failed" => failed(&pod, subject),
        phase => {
            let ready = phase == "Running" && facts.ready;
            let mut assessment = Assessment::new(
                ready,
                format!("{phase} and {}", if ready { "ready" } else { "not ready" }),
            );
            assessment.require(!facts.runs_once, || {
                "its restartPolicy says that it runs to completion; to wait for less, use the condition Ready".into()
            });
            assessment
        }
    };
    workload::diagnose_pods(&mut assessment, subject, &[pod]);
    // A pod cannot be scaled away from under its own run, so there is nothing to remember.
    assessment.new_pods = None;
    for edit in facts
        .problems
        .iter()
        .filter(|problem| problem.class == ProblemClass::EditPending)
    {
        assessment.block(pod.finding(&edit.reason, &edit.message));
    }
    match Condition::find(subject.json, "Ready") {
        Some(ready) if !facts.has_ended() => assessment.resting_on(ready),
        _ => assessment,
    }
}

fn being_deleted(pod: &Pod<'_>) -> Assessment {
    let mut assessment = Assessment::new(false, "it is being deleted");
    if pod.facts.has_ended() && !pod.object.finalizers().is_empty() {
        assessment.summary += &format!(", and waits for its finalizers: {}", pod.object.finalizers());
    }
    assessment
}

fn failed(pod: &Pod<'_>, subject: &Subject<'_>) -> Assessment {
    let mut assessment = Assessment::new(false, pod.facts.phase);
    let cause = match pod.facts.phase {
        "Failed" => workload::cause_of_failure(&mut assessment, subject, pod),
        _ => pod.finding("Stopped", "it exited with code 0, but only after it was told to stop"),
    };
    let identity = format!("{} failed", pod.object.uid);
    let cause = cause.failure(Reason::PodFailed, FailurePolicy::Immediate, identity);
    assessment.findings.push(cause);
    assessment.ended = true;
    assessment.retry = pod.object.owner.map(|owner| Retry {
        owner,
        failed_at: pod
            .facts
            .problems
            .iter()
            .find_map(|problem| problem.crashed_at())
            .or(pod.object.created),
    });
    assessment
}
