//! A diagnosis turns a pod's problems into findings, and decides which of them can end a run.
//!
//! What needs a person fails after the grace period. What needs time only blocks.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    pod::Pod,
    probes::{Probe, ProbeKind},
    problem::{Crash, PodProblem, ProblemClass},
};
use crate::{
    api::Reason,
    hash,
    rules::{
        finding::{FailurePolicy, Finding, NextStep, Repeat},
        subject::Subject,
        warnings::{self, CREATE_IT, Warning, WarningDemand},
    },
    text,
    time::after,
};

/// A pod that is not ready at this age is blocked, so its Events are read.
const BLOCKED_AFTER: SignedDuration = SignedDuration::from_secs(5);
/// A pod that is still starting at this age may need help.
const SLOW_START: SignedDuration = SignedDuration::from_secs(60);
/// A pod that has been up for this long is no longer new, so its probes' Events are not read.
const SETTLING_TIME: SignedDuration = SignedDuration::from_secs(600);
/// The kubelet tries a mount again after at most this long.
const LONGEST_MOUNT_PAUSE: SignedDuration = SignedDuration::from_secs(122);
/// The first result of a liveness probe is awaited only if it is due this soon after the pod is up.
pub const LONGEST_WAIT_FOR_PROBE: SignedDuration = SignedDuration::from_secs(20);

#[derive(Default)]
pub struct Diagnosis {
    /// Failures are given as if the pod were of the revision being followed.
    pub findings: Vec<Finding>,
    /// This is true if the pod may be ready, but a liveness probe is failing or has just killed a container.
    pub unhealthy: bool,
    /// The first results of the liveness probes are due by this time.
    pub probed_at: Option<Timestamp>,
    pub warning_demand: WarningDemand,
    pub recheck_at: Option<Timestamp>,
    /// These keys belong to failures that have not cleared, though nothing shows them now.
    pub lasting_failures: Vec<String>,
}

impl Diagnosis {
    pub fn of(pod: &Pod<'_>, subject: &Subject<'_>) -> Self {
        let mut examiner = Examiner {
            pod,
            subject,
            diagnosis: Self::default(),
        };
        let liveness = examiner.liveness_misses();
        for problem in &pod.facts.problems {
            let miss = liveness.iter().find(|miss| miss.container == &*problem.container);
            let finding = examiner.finding(problem, miss);
            let finding = finding.map(|finding| finding.with_facts(&problem.facts(pod.facts.restarts)));
            examiner.diagnosis.findings.extend(finding);
        }
        let has_crashed = |miss: &Miss<'_>| {
            let mut problems = pod.facts.problems.iter();
            problems.any(|problem| problem.crash.is_some() && miss.container == &*problem.container)
        };
        let mut diagnosis = examiner.diagnosis;
        for miss in liveness.iter().filter(|miss| !has_crashed(miss)) {
            let finding = pod.finding("Unhealthy", &format!("container {}: {}", miss.container, miss.message));
            let finding = finding.headlined(failing_probe(miss.container, &miss.message));
            let finding = finding.with_facts("its liveness probe is failing");
            diagnosis.findings.push(pod_failure(
                pod,
                finding.of_running_container(),
                FailurePolicy::KeepTimer,
            ));
        }
        diagnosis.unhealthy = !liveness.is_empty();
        diagnosis
    }

    /// Returns when a pod that is ready will have proved all that it must.
    pub fn settles_at(&self, pod: &Pod<'_>) -> Timestamp {
        let uptime = pod.needs_uptime().then(|| pod.trusted_at().unwrap_or(Timestamp::MAX));
        uptime.max(self.probed_at).unwrap_or(Timestamp::MIN)
    }
}

/// A liveness probe is failing in this container, or killed its last run and has had no time to pass.
struct Miss<'a> {
    container: &'a str,
    message: String,
    is_current: bool,
}

struct Examiner<'a> {
    pod: &'a Pod<'a>,
    subject: &'a Subject<'a>,
    diagnosis: Diagnosis,
}

impl<'a> Examiner<'a> {
    fn finding(&mut self, problem: &PodProblem, miss: Option<&Miss<'_>>) -> Option<Finding> {
        let pod = self.pod;
        let finding = pod.finding(&problem.reason, &problem.message);
        let finding = match problem.class {
            ProblemClass::Unschedulable => finding.headlined(unschedulable(problem)),
            ProblemClass::Rejected => {
                finding.headlined(format!("is rejected by its node: {}", problem.message).trim_end_matches(": "))
            }
            _ => finding.headlined(&problem.headline),
        };
        let needs_a_person =
            |finding: Finding, advice| pod_failure(pod, finding.advising(advice), FailurePolicy::AfterGracePeriod);
        Some(match problem.class {
            // Only a pod that is itself the target waits for an edit.
            ProblemClass::EditPending => return None,
            ProblemClass::Restarted | ProblemClass::Crashing => return self.crash(problem, miss),
            ProblemClass::Starting => self.starting(problem, finding),
            ProblemClass::Unready => self.unready(problem, finding),
            ProblemClass::Unschedulable if warnings::names_something_missing(&problem.message) => {
                needs_a_person(finding.of_missing_object(), CREATE_IT)
            }
            ProblemClass::Unschedulable if lacks_room(&problem.message) => {
                finding.advising("add capacity, or relax the pod's requests or placement")
            }
            ProblemClass::Unschedulable | ProblemClass::Stopped | ProblemClass::Rejected => finding,
            ProblemClass::Misconfigured if warnings::names_something_missing(&problem.message) => {
                needs_a_person(finding.of_missing_object(), CREATE_IT)
            }
            ProblemClass::Misconfigured => needs_a_person(finding, "check the container's settings"),
            ProblemClass::Unpullable => {
                let is_about_secret = |warning: &&Warning| warning.reason == "FailedToRetrieveImagePullSecret";
                let finding = match self.warnings(WarningDemand::Blocked).iter().rfind(is_about_secret) {
                    Some(warning) => pod
                        .finding(&problem.reason, &format!("{}; {}", problem.message, warning.message))
                        .headlined(format!("{}; {}", problem.headline, warning.message)),
                    None => finding,
                };
                needs_a_person(finding, "check the image's name and the pull secrets")
            }
            ProblemClass::InvalidImage => pod_failure(
                pod,
                finding.advising("correct the image's name"),
                FailurePolicy::Immediate,
            ),
        })
    }

    fn starting(&mut self, problem: &PodProblem, finding: Finding) -> Finding {
        let pod = self.pod;
        let mut warnings = self.warnings_if_blocked();
        // The scheduler's warnings are over once the pod has a node, and the mounts' once a container has started.
        warnings.retain(|warning| match warning.reason.as_str() {
            "FailedScheduling" | "FailedToRetrieveImagePullSecret" | "Unhealthy" => false,
            "FailedMount" | "FailedAttachVolume" => pod.facts.up_since.is_none(),
            "FailedResourceClaimCreation" => pod.facts.node.is_empty(),
            _ => true,
        });
        if let Some(missing) = self.missing_reference(&warnings) {
            return missing;
        }
        match warnings.last() {
            Some(latest) if self.awaits(latest.outdated_at(LONGEST_MOUNT_PAUSE)) => pod
                .finding(&latest.reason, &latest.message)
                .headlined(format!("cannot start: {}", latest.message)),
            Some(latest) => {
                let message = format!("its last warning was {}: {}", latest.reason, latest.message);
                pod.finding(&finding.blocker.reason, &message)
            }
            None if pod.object.created.is_none() || self.awaits_age(SLOW_START) => match problem.detail() {
                "" => finding.headlined(format!("is starting ({})", problem.reason)).routine(),
                _ => finding.routine(),
            },
            None => finding.headlined(format!("is slow to start: {}", problem.detail()).trim_end_matches(": ")),
        }
    }

    /// What was missing may have been created since, and only the next try can show that it was not.
    fn missing_reference(&mut self, warnings: &[Warning]) -> Option<Finding> {
        let pod = self.pod;
        let missing = warnings.iter().rfind(|warning| {
            matches!(warning.reason.as_str(), "FailedMount" | "FailedResourceClaimCreation")
                && warnings::names_something_missing(&warning.message)
        })?;
        let series = hash::of_text(&format!("{} lacks something", pod.object.uid));
        self.diagnosis.lasting_failures.push(series.clone());
        if !self.awaits(missing.outdated_at(LONGEST_MOUNT_PAUSE)) {
            return None;
        }
        let now = self.subject.now;
        let lasted = now.duration_since(missing.first.unwrap_or(now));
        let repeat = Repeat {
            latest: hash::of_text(&format!("{series} {}", missing.last.unwrap_or_default())),
            series,
            unseen_for: lasted.clamp(SignedDuration::ZERO, BLOCKED_AFTER),
        };
        let finding = pod.finding(&missing.reason, &missing.message);
        let finding = finding.headlined(format!("cannot start: {}", missing.message));
        let finding = finding.of_missing_object().advising(CREATE_IT);
        Some(pod_failure(pod, finding, FailurePolicy::AfterGracePeriod).repeating(repeat))
    }

    fn unready(&mut self, problem: &PodProblem, finding: Finding) -> Finding {
        if problem.container.is_empty() || problem.reason != "NotReady" {
            return finding;
        }
        let is_own_miss =
            |warning: &&Warning| warning.reason == "Unhealthy" && *warning.container == *problem.container;
        match self.warnings_if_blocked().iter().rfind(is_own_miss) {
            Some(miss) => {
                let message = format!("container {}: {}", problem.container, miss.message);
                let finding = self.pod.finding(&problem.reason, &message).of_running_container();
                let finding = finding.headlined(failing_probe(&problem.container, &miss.message));
                if !miss.message.starts_with("Startup probe") {
                    return finding;
                }
                // A startup probe may yet pass, but a pod that is scaled away before then was no success.
                let identity = format!("{} probe", self.pod.object.uid);
                finding.failure(Reason::PodFailed, FailurePolicy::Ignore, identity)
            }
            None => finding,
        }
    }

    fn crash(&mut self, problem: &PodProblem, miss: Option<&Miss<'_>>) -> Option<Finding> {
        let pod = self.pod;
        let series = hash::of_text(&format!("{} crashes of {}", pod.object.uid, problem.container));
        let Some(crash) = problem.crash else {
            if !pod.facts.ready {
                let pod_key = hash::of_text(&pod.object.uid.to_string());
                self.diagnosis.lasting_failures.extend([pod_key, series]);
            }
            return None;
        };
        let policy = match (problem.class, miss) {
            (ProblemClass::Crashing, _) | (_, Some(Miss { is_current: true, .. })) => FailurePolicy::AfterGracePeriod,
            (_, Some(_)) => FailurePolicy::KeepTimer,
            (_, None) if pod.trusted_at().is_some_and(|trusted| self.awaits(trusted)) => FailurePolicy::KeepTimer,
            (_, None) => return None,
        };
        let killer = self.killer(&problem.container, crash);
        let finding = |message: &str| pod.finding(&problem.reason, message);
        let finding = match (killer, miss) {
            (Some(killer), _) => finding(&format!("{}; the kubelet killed it: {killer}", problem.message)).headlined(
                format!("has container {} killed by the kubelet: {killer}", problem.container),
            ),
            (None, Some(miss)) => finding(&format!("{}; {}", problem.message, miss.message))
                .headlined(format!("{}; {}", problem.headline, miss.message)),
            (None, None) => finding(&problem.message).headlined(&problem.headline),
        };
        // By the time that someone reads the log, the kubelet will have begun the next try.
        let log = if crash.will_be_retried && !pod.facts.has_ended() {
            NextStep::ReadPreviousLog(problem.container.clone())
        } else {
            NextStep::ReadLog(problem.container.clone())
        };
        let finding = finding.advising("read its log").followed_by(log);
        let finding = pod_failure(pod, finding.of_running_container(), policy);
        if !crash.will_be_retried {
            return Some(finding);
        }
        let latest = hash::of_text(&format!("{series} {}", crash.number));
        Some(finding.repeating(Repeat::new(series, latest)))
    }

    /// Returns the words of the probe or the hook that ended a container's last run.
    fn killer(&mut self, container: &str, crash: Crash) -> Option<String> {
        if !crash.may_be_a_kill {
            return None;
        }
        let warnings = self.warnings(WarningDemand::Blocked);
        let mut probes = self
            .pod
            .facts
            .probes
            .iter()
            .filter(|probe| &*probe.container == container);
        if let Some(miss) = probes.find_map(|probe| probe.fatal_miss(crash, &warnings)) {
            return Some(miss.message.clone());
        }
        let hook = warnings.iter().rfind(|warning| {
            warning.reason == "FailedPostStartHook" && warning.container == container && warning.last >= crash.started
        })?;
        Some(format!("{}: {}", hook.reason, hook.message))
    }

    fn liveness_misses(&mut self) -> Vec<Miss<'a>> {
        let Pod { facts, updated, .. } = *self.pod;
        let is_new = facts
            .up_since
            .is_some_and(|up| after(up, SETTLING_TIME) > self.subject.now);
        let probes = || facts.probes.iter().filter(|probe| probe.kind == ProbeKind::Liveness);
        if !updated || !is_new || !facts.ready || probes().next().is_none() {
            return Vec::new();
        }
        let awaited_until = facts.up_since.map(|up| after(up, LONGEST_WAIT_FOR_PROBE));
        self.diagnosis.probed_at = probes()
            .filter_map(|probe| {
                // A liveness probe is not run until the startup probe has passed, which the pod's readiness shows.
                let mut others = facts.probes.iter().filter(|other| other.kind == ProbeKind::Startup);
                let follows_startup = others.any(|other| other.container == probe.container);
                probe.first_result_at(if follows_startup { facts.up_since } else { None })
            })
            .filter(|due| Some(*due) <= awaited_until)
            .max();
        let warnings = self.warnings(WarningDemand::Settling);
        probes().filter_map(|probe| self.miss(probe, &warnings)).collect()
    }

    fn miss(&mut self, probe: &'a Probe, warnings: &[Warning]) -> Option<Miss<'a>> {
        let miss = |warning: &Warning, is_current| Miss {
            container: &probe.container,
            message: warning.message.clone(),
            is_current,
        };
        if let Some((warning, until)) = probe.latest_miss(warnings)
            && self.awaits(until)
        {
            return Some(miss(warning, true));
        }
        let mut problems = self.pod.facts.problems.iter();
        let crash = problems.find(|problem| problem.container == probe.container)?.crash?;
        let fatal = probe.fatal_miss(crash, warnings)?;
        self.awaits(probe.probation_ends_at()?).then(|| miss(fatal, false))
    }

    fn warnings(&mut self, demand: WarningDemand) -> Vec<Warning> {
        self.diagnosis.warning_demand = self.diagnosis.warning_demand.max(demand);
        self.subject.warnings_about(self.pod.object)
    }

    fn warnings_if_blocked(&mut self) -> Vec<Warning> {
        if self.awaits_age(BLOCKED_AFTER) {
            return Vec::new();
        }
        self.warnings(WarningDemand::Blocked)
    }

    fn awaits_age(&mut self, age: SignedDuration) -> bool {
        let created = self.pod.object.created;
        created.is_some_and(|created| self.awaits(after(created, age)))
    }

    /// Returns whether `moment` is still to come. If it is, the pod is diagnosed again then.
    fn awaits(&mut self, moment: Timestamp) -> bool {
        let is_before = self.subject.now < moment;
        if is_before && moment < Timestamp::MAX {
            let recheck_at = &mut self.diagnosis.recheck_at;
            *recheck_at = Some(recheck_at.map_or(moment, |earlier| earlier.min(moment)));
        }
        is_before
    }
}

fn pod_failure(pod: &Pod<'_>, finding: Finding, policy: FailurePolicy) -> Finding {
    finding.failure(Reason::PodFailed, policy, pod.object.uid)
}

/// `miss` is like "Readiness probe failed: connection refused".
fn failing_probe(container: &str, miss: &str) -> String {
    match miss.split_once(" probe failed") {
        Some((kind @ ("Liveness" | "Readiness" | "Startup"), detail)) => {
            format!(
                "fails the {} probe of container {container}{detail}",
                kind.to_lowercase()
            )
        }
        _ => format!("fails a probe of container {container}: {miss}"),
    }
}

/// The scheduler adds what preemption could do, which repeats the cause.
fn unschedulable(problem: &PodProblem) -> String {
    match text::first_sentence(&problem.message) {
        "" => "cannot be scheduled".into(),
        cause => format!("cannot be scheduled: {cause}"),
    }
}

fn lacks_room(scheduler_message: &str) -> bool {
    let phrases = [
        "Insufficient",
        "Too many pods",
        "didn't match",
        "didn't have",
        "taint",
        "no nodes",
    ];
    phrases.iter().any(|phrase| scheduler_message.contains(phrase))
}
