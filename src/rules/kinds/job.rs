//! The Job controller retries pods, so only a Job's terminal conditions decide the verdict. Its pods only explain it.

use crate::{
    api::Progress,
    json::Json,
    rules::{
        assessment::{Assessment, FailurePolicy, Finding},
        condition::Condition,
        revision,
        rule::{Freshness, Rule},
        subject::Subject,
        workload::{self, PODS, Pod, REFUSALS},
    },
};

pub const RULE: Rule = Rule {
    group: "batch",
    kind: "Job",
    reads: Some(&["spec.completions", "spec.suspend", "status"]),
    related: &[PODS, REFUSALS],
    revision: revision::of_images,
    freshness: Freshness::Inherent,
    counts: &["active", "succeeded", "failed", "ready", "terminating"],
    assess,
    ..Rule::ANY
};

fn assess(subject: &Subject<'_>) -> Assessment {
    let json = subject.json;
    let [active, succeeded, failed] =
        ["status.active", "status.succeeded", "status.failed"].map(|path| json.count(path));
    let desired = json.count_or("spec.completions", 1);
    let complete = Condition::holding(json, "Complete", "True");
    let mut assessment = Assessment::new(
        complete.is_some(),
        format!("{succeeded}/{desired} succeeded, {active} active, {failed} failed"),
    );
    assessment.progress = Some(Progress {
        desired,
        updated: (succeeded + active).min(desired),
        ready: succeeded,
    });
    let pods: Vec<Pod<'_>> = subject
        .owned(&PODS)
        .into_iter()
        .flatten()
        .filter_map(|pod| Pod::new(pod, true))
        .collect();
    workload::diagnose_pods(&mut assessment, subject, &pods);
    if let Some(complete) = complete {
        return Assessment {
            finished: true,
            findings: Vec::new(),
            restarts: 0,
            ..assessment.resting_on(complete)
        };
    }

    let last_failed = pods
        .iter()
        .filter(|pod| pod.facts.phase == "Failed")
        .max_by_key(|pod| pod.object.created);
    assessment
        .findings
        .extend(last_failed.and_then(|pod| pod.diagnose(subject.now)));
    assessment.findings = assessment.findings.into_iter().map(Finding::only_blocking).collect();
    if let Some(failure) = Condition::holding(json, "Failed", "True") {
        let cause = assessment
            .findings
            .last()
            .map_or_else(String::new, |finding| format!("; {}", finding.blocker));
        let reason = if failure.reason().is_empty() {
            "Failed"
        } else {
            failure.reason()
        };
        let finding = subject.finding(reason, &format!("{}{cause}", failure.message()));
        assessment
            .findings
            .push(finding.status_failure(FailurePolicy::Immediate, subject.object.uid));
        return assessment.resting_on(failure);
    }
    if json.flag("spec.suspend") {
        assessment
            .findings
            .push(subject.finding("Suspended", "").advising("set spec.suspend to false"));
    } else if active == 0 {
        assessment.findings.extend(workload::refusal(subject, &pods, None));
    }
    assessment
}
