//! This module reads the status of one container, beside its spec.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{
    problem::{Crash, PodProblem, ProblemClass},
    pull_error,
};
use crate::{
    json::Json,
    rules::{condition::Condition, image, managed_fields},
    text,
    time::after,
};

/// A container that ran for this long before its pod turned unready had recovered from its last crash.
const RECOVERY: SignedDuration = SignedDuration::from_secs(10);
/// The kubelet begins to stop an edited container within this time.
const EDIT_DELAY: SignedDuration = SignedDuration::from_secs(10);

pub struct Container<'a> {
    pod: &'a Value,
    pub spec: &'a Value,
    status: &'a Value,
    is_init: bool,
}

impl<'a> Container<'a> {
    /// Returns the containers that have a status, init containers first.
    pub fn all(pod: &'a Value) -> Vec<Self> {
        let of = |statuses, specs, is_init| {
            pod.list(statuses).iter().map(move |status: &'a Value| Self {
                pod,
                spec: pod
                    .list(specs)
                    .iter()
                    .find(|spec| spec["name"] == status["name"])
                    .unwrap_or(&Value::Null),
                status,
                is_init,
            })
        };
        of("status.initContainerStatuses", "spec.initContainers", true)
            .chain(of("status.containerStatuses", "spec.containers", false))
            .collect()
    }

    pub fn name(&self) -> &'a str {
        self.status.text("name")
    }

    pub fn restarts(&self) -> i64 {
        self.status.count("restartCount")
    }

    pub fn running_since(&self) -> Option<Timestamp> {
        self.status.time("state.running.startedAt")
    }

    pub fn termination_grace_seconds(&self) -> i64 {
        self.pod.count_or("spec.terminationGracePeriodSeconds", 30)
    }

    pub fn is_main(&self) -> bool {
        !self.is_init
    }

    pub fn is_sidecar(&self) -> bool {
        self.is_init && self.spec.text("restartPolicy") == "Always"
    }

    pub fn is_running_unready(&self) -> bool {
        self.is_running() && !self.status.flag("ready")
    }

    /// Returns whether the container has exited and will not be started again.
    pub fn is_over(&self) -> bool {
        match self.status.int("state.terminated.exitCode") {
            None => false,
            Some(0) => self.may_finish(),
            Some(_) => !self.is_retried(),
        }
    }

    pub fn problem(&self) -> Option<PodProblem> {
        if let Some(problem) = self.cannot_start() {
            return Some(problem);
        }
        let waiting = self.waiting_reason();
        let has_exited = self.status.at("state.terminated").is_object();
        let is_backing_off = matches!(waiting, "CrashLoopBackOff" | "RunContainerError" | "PostStartHookError");
        if has_exited && self.may_finish() && self.last_exit().int("exitCode") == Some(0) {
            return None;
        }
        if is_backing_off || ((has_exited || self.restarts() > 0) && !self.last_exit_was_no_crash()) {
            return Some(self.crash());
        }
        let (class, reason) = match waiting {
            "" if self.restarts() == 0 => return None,
            _ if self.restarts() > 0 => (ProblemClass::Restarted, "Restarted"),
            _ => (ProblemClass::Starting, waiting),
        };
        let message = self.status.text("state.waiting.message");
        Some(PodProblem::new(class, self.name(), reason, message))
    }

    /// Returns a problem if the container that runs is from before its image was changed in place.
    pub fn awaits_new_image(&self) -> Option<PodProblem> {
        let wanted = self.spec.text("image");
        let running = self.status.text("image");
        if !self.is_running() || running.is_empty() || image::may_be_same(wanted, running, self.status.text("imageID"))
        {
            return None;
        }
        // A runtime may report an image by another of its tags, so the names alone prove nothing.
        let is_from_before = match managed_fields::spec_written_at(self.pod) {
            Some(_) => self
                .running_since()
                .zip(self.edited_at())
                .is_some_and(|(started, edited)| started < edited || (started == edited && self.restarts() == 0)),
            None => {
                let was_edited = self.pod.int("metadata.generation") > Some(1);
                was_edited && self.restarts() == 0 && !running.starts_with("sha256:")
            }
        };
        let message = format!("still runs {running}, not {wanted}");
        is_from_before.then(|| PodProblem::new(ProblemClass::EditPending, self.name(), "ImageChanged", &message))
    }

    fn is_running(&self) -> bool {
        self.status.at("state.running").is_object()
    }

    fn waiting_reason(&self) -> &'a str {
        self.status.text("state.waiting.reason")
    }

    fn may_finish(&self) -> bool {
        match self.spec.text("restartPolicy") {
            "" => self.is_init || runs_once(self.pod),
            policy => policy != "Always",
        }
    }

    fn is_retried(&self) -> bool {
        match self.spec.text("restartPolicy") {
            "" => self.pod.text("spec.restartPolicy") != "Never",
            policy => policy != "Never" || !self.spec.list("restartPolicyRules").is_empty(),
        }
    }

    fn last_exit(&self) -> &'a Value {
        match self.status.at("state.terminated") {
            Value::Null => self.status.at("lastState.terminated"),
            exit => exit,
        }
    }

    /// Returns when the pod's spec was last changed, unless that was its creation.
    fn edited_at(&self) -> Option<Timestamp> {
        if self.pod.int("metadata.generation") == Some(1) {
            return None;
        }
        let written = managed_fields::spec_written_at(self.pod)?;
        (Some(written) > self.pod.time("metadata.creationTimestamp")).then_some(written)
    }

    fn last_exit_was_no_crash(&self) -> bool {
        let exit = self.last_exit();
        // A node that reboots loses its containers, and starts them again under a higher count.
        let was_lost = matches!(exit.text("reason"), "Unknown" | "ContainerStatusUnknown")
            || matches!(self.waiting_reason(), "ContainerCreating" | "PodInitializing");
        let had_finished = self.may_finish() && exit.count("exitCode") == 0;
        let was_replaced = self.is_retried()
            && self.edited_at().is_some_and(|edited| {
                let grace_period = SignedDuration::from_secs(self.termination_grace_seconds());
                let stop = edited..=after(edited, grace_period + EDIT_DELAY);
                exit.time("startedAt") <= Some(edited) && exit.time("finishedAt").is_some_and(|at| stop.contains(&at))
            });
        was_lost || had_finished || was_replaced
    }

    fn cannot_start(&self) -> Option<PodProblem> {
        let reason = self.waiting_reason();
        let class = match reason {
            "InvalidImageName" => ProblemClass::InvalidImage,
            "ErrImagePull"
            | "ImagePullBackOff"
            | "ErrImageNeverPull"
            | "ImageInspectError"
            | "RegistryUnavailable"
            | "SignatureValidationFailed" => ProblemClass::Unpullable,
            "CreateContainerConfigError" | "CreateContainerError" | "PreCreateHookError" | "PreStartHookError" => {
                ProblemClass::Misconfigured
            }
            _ => return None,
        };
        let message = self.status.text("state.waiting.message");
        if class == ProblemClass::Misconfigured {
            let problem = PodProblem::new(class, self.name(), reason, message);
            let headline = format!("cannot start {}", problem.message);
            return Some(problem.headlined(&headline));
        }
        // After a change in place, the status still names the old image.
        let image = self.spec["image"].as_str().unwrap_or(self.status.text("image"));
        let message = format!("image {image}: {}", pull_error::cause(message, image));
        let message = message.trim_end_matches(": ");
        Some(PodProblem::new(class, self.name(), reason, message).headlined(&format!("cannot pull {message}")))
    }

    fn crash(&self) -> PodProblem {
        let exit = self.last_exit();
        let name = self.name();
        let reason = match self.waiting_reason() {
            reason @ ("RunContainerError" | "PostStartHookError" | "CrashLoopBackOff") => reason,
            _ => "Crashed",
        };
        let how = describe_exit(exit);
        let (mut message, headline) = match reason {
            "RunContainerError" | "PostStartHookError" => {
                let message = self.status.text("state.waiting.message");
                (message.into(), format!("cannot start container {name}: {message}"))
            }
            _ if self.is_retried() => (
                format!("exited{how}"),
                format!("is crashing: container {name} exits{how}"),
            ),
            _ => (format!("exited{how}"), format!("crashed: container {name} exited{how}")),
        };
        if self.restarts() > 0 {
            message += &format!(", {}", text::counted(self.restarts(), "restart"));
        }
        let class = if self.is_up() {
            ProblemClass::Restarted
        } else {
            ProblemClass::Crashing
        };
        let killers = ["livenessProbe", "startupProbe", "lifecycle.postStart"];
        let crash = Crash {
            number: self.restarts() + i64::from(!self.is_running()),
            exit_code: exit.int("exitCode"),
            ran_out_of_memory: exit.text("reason") == "OOMKilled",
            started: exit.time("startedAt"),
            finished: exit.time("finishedAt"),
            will_be_retried: self.is_retried(),
            may_be_a_kill: exit.text("reason") != "OOMKilled"
                && killers.iter().any(|killer| self.spec.at(killer).is_object()),
        };
        PodProblem {
            crash: Some(crash),
            ..PodProblem::new(class, name, reason, &message).headlined(&headline)
        }
    }

    fn is_up(&self) -> bool {
        let unready = Condition::find(self.pod, "Ready").filter(|ready| !ready.is("True"));
        let unready_since = unready.and_then(|unready| unready.0.time("lastTransitionTime"));
        let had_recovered = self
            .running_since()
            .zip(unready_since)
            .is_some_and(|(started, unready)| unready.duration_since(started) > RECOVERY);
        self.is_running() && (self.status.flag("ready") || had_recovered)
    }
}

pub fn runs_once(pod: &Value) -> bool {
    matches!(pod.text("spec.restartPolicy"), "Never" | "OnFailure")
}

/// Returns the words that follow "exited", such as " with code 137 (OOMKilled)".
fn describe_exit(exit: &Value) -> String {
    let how = match exit.int("exitCode") {
        Some(code) => format!(" with code {code}"),
        None => String::new(),
    };
    match (exit.text("reason"), exit.text("message")) {
        ("" | "Error", "") => how,
        ("" | "Error", detail) | (detail, "") => format!("{how} ({detail})"),
        (reason, detail) => format!("{how} ({reason}: {detail})"),
    }
}
