//! The Job controller retries pods that crash, so those only explain a Job's state. A pod that cannot start is never
//! retried, and would leave its Job waiting for ever, so that is a failure.

use std::collections::HashSet;

use crate::{
    api::{Progress, Reason},
    json::Json,
    rules::{
        assessment::Assessment,
        condition::Condition,
        finding::{FailurePolicy, Finding, Severity},
        pods::{PODS, Pod, ProblemClass, count},
        refusals, revision,
        rule::{Freshness, Rule},
        subject::{Subject, WARNINGS},
        workload,
    },
};

pub const RULE: Rule = Rule {
    group: "batch",
    kind: "Job",
    reads: Some(&[
        "spec.completions",
        "spec.suspend",
        "spec.template.spec.restartPolicy",
        "status",
    ]),
    related: &[PODS, WARNINGS],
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
    let pods = subject.pods_of(subject.object).unwrap_or_default();
    if let Some(complete) = complete {
        return Assessment {
            finished: true,
            ended: true,
            pods: subject.wants_pods.then(|| pods.iter().map(Pod::for_cel).collect()),
            ..assessment.resting_on(complete)
        };
    }

    diagnose(&mut assessment, subject, &pods);
    if let Some(failure) = Condition::holding(json, "Failed", "True") {
        let causes = std::mem::take(&mut assessment.findings);
        assessment
            .findings
            .extend(causes.into_iter().map(Finding::only_blocking));
        let reason = if failure.reason().is_empty() {
            "Failed"
        } else {
            failure.reason()
        };
        let finding = subject.finding(reason, failure.message()).caused_by(
            assessment
                .findings
                .iter()
                .rfind(|cause| cause.severity > Severity::Routine),
        );
        assessment
            .findings
            .push(finding.status_failure(FailurePolicy::Immediate, subject.object.uid));
        assessment.ended = true;
        return assessment.resting_on(failure);
    }
    if json.flag("spec.suspend") {
        assessment.findings.push(
            subject
                .finding("Suspended", "")
                .headlined("is suspended")
                .advising("set spec.suspend to false"),
        );
    } else if active == 0
        && succeeded < desired
        && pods.iter().all(|pod| pod.facts.has_ended())
        && let Some(refusal) = refusals::of_creation(&mut assessment, subject, &pods, None)
    {
        let identity = subject.failure_identity(&format!("FailedCreate with {succeeded} and {failed}"));
        let refusal = refusal.failure(Reason::TargetFailed, FailurePolicy::AfterGracePeriod, identity);
        assessment.findings.push(refusal);
    }
    assessment
}

fn diagnose(assessment: &mut Assessment, subject: &Subject<'_>, pods: &[Pod<'_>]) {
    workload::diagnose_pods(assessment, subject, pods);
    // Under this policy the Job counts no restarts, so a sidecar that keeps its pod from starting does so for ever.
    let counts_restarts = subject.json.text("spec.template.spec.restartPolicy") != "Never";
    let pending = pods.iter().filter(|pod| pod.facts.phase == "Pending");
    let pending: HashSet<&str> = pending.map(|pod| &*pod.object.name).collect();
    for finding in &mut assessment.findings {
        let never_starts = !counts_restarts && finding.is_repeating() && pending.contains(&*finding.blocker.name);
        if finding.is_of_running_container && !never_starts {
            *finding = finding.clone().only_blocking();
        }
    }
    let blocker = assessment
        .findings
        .iter()
        .find(|finding| finding.severity > Severity::Routine)
        .cloned();

    // A pod that the Job controller deletes exits with a code of its own, which is not what went wrong.
    let failed = pods.iter().filter(|pod| {
        pod.facts.phase == "Failed" && (pod.object.deletion.is_none() || pod.facts.has_problem(ProblemClass::Stopped))
    });
    let last_failed = workload::last_failure(assessment, subject, pods, failed);
    // At its deadline the Job deletes its pods, and with them what they were waiting for.
    if let Some(cause) = last_failed.as_ref().or(blocker.as_ref()) {
        workload::remember(assessment, cause);
    }
    assessment.findings.extend(last_failed);
    let succeeded = count(pods, |pod| pod.facts.phase == "Succeeded");
    let is_done = succeeded >= subject.json.count_or("spec.completions", 1);
    // A pod that is up has not done its work yet, so it outweighs no other pod's failure.
    if let Some(new_pods) = &mut assessment.new_pods {
        new_pods.any_settled = is_done || (new_pods.any_settled && new_pods.failure.is_none());
    }
}
