//! A pod's spec and status are read once, when the pod arrives, because pods outnumber every other kind.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::condition::Condition;
use crate::{json::Json, text};

#[derive(Debug, Default)]
pub struct PodFacts {
    pub node: Box<str>,
    pub phase: &'static str,
    pub ready: bool,
    /// This is the later of when the pod turned ready and when a container last started.
    pub up_since: Option<Timestamp>,
    pub restarts: i64,
    pub lacks_probe: bool,
    /// This is true if the pod's restartPolicy lets it end.
    pub runs_once: bool,
    /// This is true if the pod has Succeeded only after it was asked to stop, as by an eviction.
    pub disrupted: bool,
    pub problem: Option<Box<PodProblem>>,
}

#[derive(Debug)]
pub struct PodProblem {
    pub class: ProblemClass,
    pub reason: String,
    pub message: String,
}

/// The variants are ordered from mildest to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemClass {
    /// A container has restarted, and is up for now.
    Restarted,
    Starting,
    Unready,
    Unschedulable,
    Crashing,
    Misconfigured,
    Unpullable,
    InvalidImage,
}

const PHASES: [&str; 4] = ["Pending", "Running", "Succeeded", "Failed"];

impl PodFacts {
    pub fn of(pod: &Value) -> Self {
        let ready = Condition::find(pod, "Ready");
        let ready_changed = ready.and_then(|ready| ready.0.time("lastTransitionTime"));
        let ready = ready.is_some_and(|ready| ready.is("True"));
        let ready_since = if ready { ready_changed } else { None };
        let unready_since = if ready { None } else { ready_changed };
        let runs_once = matches!(pod.text("spec.restartPolicy"), "Never" | "OnFailure");
        let inits = pod.list("status.initContainerStatuses");
        let statuses = || inits.iter().chain(pod.list("status.containerStatuses"));
        let last_start = statuses()
            .filter_map(|status| status.time("state.running.startedAt"))
            .max();
        let problems = statuses()
            .enumerate()
            .filter_map(|(index, status)| container_problem(status, runs_once || index < inits.len(), unready_since));
        let problem = problems
            .chain((!ready).then(|| pod_problem(pod)))
            .min_by_key(|problem| std::cmp::Reverse(problem.class));
        Self {
            node: pod.text("spec.nodeName").into(),
            phase: PHASES
                .into_iter()
                .find(|phase| *phase == pod.text("status.phase"))
                .unwrap_or("Unknown"),
            ready,
            up_since: last_start.max(ready_since),
            restarts: statuses().map(|status| status.count("restartCount")).sum(),
            lacks_probe: lacks_probe(pod.at("spec")),
            runs_once,
            disrupted: pod.text("status.phase") == "Succeeded" && is_disrupted(pod),
            problem: problem.map(Box::new),
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, "Succeeded" | "Failed")
    }
}

fn is_disrupted(pod: &Value) -> bool {
    let ends = pod
        .list("status.containerStatuses")
        .iter()
        .filter_map(|status| status.time("state.terminated.finishedAt"));
    let disruption = Condition::holding(pod, "DisruptionTarget", "True");
    // A pod that has ended is deleted with no grace period.
    pod.count("metadata.deletionGracePeriodSeconds") > 0
        || disruption.is_some_and(|condition| condition.0.time("lastTransitionTime") <= ends.max())
        || pod.text("spec.restartPolicy") == "Always"
}

/// Returns the spec of a pod, or of the pods that a workload makes.
pub fn pod_spec(json: &Value) -> &Value {
    let places = ["spec.template.spec", "spec.jobTemplate.spec.template.spec", "spec"];
    places
        .iter()
        .map(|path| json.at(path))
        .find(|spec| spec.at("containers").is_array())
        .unwrap_or(&Value::Null)
}

/// One container without a probe is enough, because that container is ready the moment it starts.
pub fn lacks_probe(spec: &Value) -> bool {
    let sidecars = spec
        .list("initContainers")
        .iter()
        .filter(|container| container.text("restartPolicy") == "Always");
    spec.list("containers")
        .iter()
        .chain(sidecars)
        .any(|container| container.at("readinessProbe").is_null())
}

fn problem(class: ProblemClass, container: &str, reason: &str, message: &str) -> PodProblem {
    // The final period is dropped because advice follows the message in the same sentence.
    let message = message.trim_end_matches('.');
    let message = match (container, message) {
        ("", _) => message.into(),
        (_, "") => format!("container {container}"),
        _ => format!("container {container}: {message}"),
    };
    PodProblem {
        class,
        reason: text::sanitize(reason, 63),
        message: text::sanitize(&message, 300),
    }
}

fn container_problem(status: &Value, may_finish: bool, unready_since: Option<Timestamp>) -> Option<PodProblem> {
    let name = status.text("name");
    let waiting = status.text("state.waiting.reason");
    let stuck = match waiting {
        "InvalidImageName" => Some(ProblemClass::InvalidImage),
        "ErrImagePull"
        | "ImagePullBackOff"
        | "ErrImageNeverPull"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => Some(ProblemClass::Unpullable),
        "CreateContainerConfigError"
        | "CreateContainerError"
        | "RunContainerError"
        | "PreCreateHookError"
        | "PreStartHookError"
        | "PostStartHookError" => Some(ProblemClass::Misconfigured),
        _ => None,
    };
    if let Some(class) = stuck {
        let image = status.text("image");
        let message = status.text("state.waiting.message");
        let unnamed_image = class != ProblemClass::Misconfigured && !message.contains(image);
        let message = if unnamed_image {
            format!("image {image}: {message}")
        } else {
            message.into()
        };
        return Some(problem(class, name, waiting, message.trim_end_matches(": ")));
    }

    let ended = status.at("state.terminated");
    let restarts = status.count("restartCount");
    if ended.is_object() && may_finish && ended.int("exitCode") == Some(0) {
        return None;
    }
    let last = if ended.is_object() {
        ended
    } else {
        status.at("lastState.terminated")
    };
    // A node that reboots loses its containers, and starts them again under a higher count.
    let lost = matches!(last.text("reason"), "Unknown" | "ContainerStatusUnknown")
        || matches!(waiting, "ContainerCreating" | "PodInitializing")
        || (may_finish && last.count("exitCode") == 0);
    if (lost || (!ended.is_object() && restarts == 0)) && waiting != "CrashLoopBackOff" {
        return (!waiting.is_empty()).then(|| {
            problem(
                ProblemClass::Starting,
                name,
                waiting,
                status.text("state.waiting.message"),
            )
        });
    }
    // If the pod turned unready well after this container last started, the container had recovered from its crash.
    let recovered = status
        .time("state.running.startedAt")
        .zip(unready_since)
        .is_some_and(|(started, unready)| unready.duration_since(started) > SignedDuration::from_secs(10));
    let up = status.at("state.running").is_object() && (status.flag("ready") || recovered);
    let mut message = last
        .int("exitCode")
        .map_or_else(|| "exited".into(), |code| format!("exited with code {code}"));
    match (last.text("reason"), last.text("message")) {
        ("" | "Error", "") => {}
        ("" | "Error", detail) | (detail, "") => message += &format!(" ({detail})"),
        (reason, detail) => message += &format!(" ({reason}: {detail})"),
    }
    if restarts > 0 {
        message += &format!(", {}", text::counted(restarts, "restart"));
    }
    let reason = if waiting == "CrashLoopBackOff" {
        waiting
    } else {
        "Crashed"
    };
    Some(problem(
        if up {
            ProblemClass::Restarted
        } else {
            ProblemClass::Crashing
        },
        name,
        reason,
        &message,
    ))
}

/// Returns why a pod is not ready, as far as its own status shows.
fn pod_problem(pod: &Value) -> PodProblem {
    if let Some(unscheduled) = Condition::holding(pod, "PodScheduled", "False") {
        let reason = if unscheduled.reason().is_empty() {
            "Unschedulable"
        } else {
            unscheduled.reason()
        };
        return problem(ProblemClass::Unschedulable, "", reason, unscheduled.message());
    }
    if !pod.text("status.reason").is_empty() {
        return problem(
            ProblemClass::Unready,
            "",
            pod.text("status.reason"),
            pod.text("status.message"),
        );
    }
    let running_unready = |status: &&Value| status.at("state.running").is_object() && !status.flag("ready");
    if let Some(init) = pod.list("status.initContainerStatuses").iter().find(running_unready) {
        return problem(
            ProblemClass::Unready,
            init.text("name"),
            "Initializing",
            "this init container is still running",
        );
    }
    let containers = pod.list("status.containerStatuses");
    if let Some(container) = containers.iter().find(running_unready) {
        return problem(
            ProblemClass::Unready,
            container.text("name"),
            "NotReady",
            "running, but its probe has not passed",
        );
    }
    let message = Condition::find(pod, "Ready").map_or("", Condition::message);
    match pod.text("status.phase") {
        "Failed" => problem(ProblemClass::Unready, "", "Failed", ""),
        "Running" if message.is_empty() => problem(ProblemClass::Unready, "", "NotReady", "its node may be down"),
        "Running" => problem(ProblemClass::Unready, "", "NotReady", message),
        _ => problem(ProblemClass::Starting, "", "Pending", ""),
    }
}
