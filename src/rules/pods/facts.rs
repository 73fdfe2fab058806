//! A pod's spec and status are read once, when the pod arrives, because pods outnumber every other kind.

use std::cmp::Reverse;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{
    containers::{Container, runs_once},
    probes::Probe,
    problem::{PodProblem, ProblemClass},
};
use crate::{json::Json, rules::condition::Condition};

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
    /// This is true once a kubelet has taken the pod on.
    pub admitted: bool,
    /// This is true if the pod has Succeeded only after it was asked to stop, as by an eviction.
    pub disrupted: bool,
    /// The worst problem comes first. A pod that has Failed has one, which is why it did.
    pub problems: Box<[PodProblem]>,
    /// These are the probes that can make the kubelet kill a container.
    pub probes: Box<[Probe]>,
}

const PHASES: [&str; 4] = ["Pending", "Running", "Succeeded", "Failed"];

impl PodFacts {
    pub fn of(pod: &Value) -> Self {
        let ready_condition = Condition::holding(pod, "Ready", "True");
        let ready_since = ready_condition.and_then(|ready| ready.0.time("lastTransitionTime"));
        let ready = ready_condition.is_some();
        let containers = Container::all(pod);
        let last_start = containers.iter().filter_map(Container::running_since).max();
        let phase = pod.text("status.phase");
        let problems = match phase {
            "Succeeded" => Vec::new(),
            "Failed" => vec![cause_of_failure(pod, &containers)],
            _ => problems(pod, &containers, ready),
        };
        Self {
            node: pod.text("spec.nodeName").into(),
            phase: PHASES.into_iter().find(|known| *known == phase).unwrap_or("Unknown"),
            ready,
            up_since: last_start.max(ready_since),
            restarts: containers.iter().map(Container::restarts).sum(),
            lacks_probe: lacks_probe(pod.at("spec")),
            runs_once: runs_once(pod),
            admitted: !containers.is_empty(),
            disrupted: phase == "Succeeded" && was_told_to_stop(pod),
            problems: problems.into(),
            probes: containers.iter().flat_map(Probe::of).collect(),
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, "Succeeded" | "Failed")
    }

    pub fn has_problem(&self, class: ProblemClass) -> bool {
        self.problems.iter().any(|problem| problem.class == class)
    }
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

fn was_told_to_stop(pod: &Value) -> bool {
    // A pod that has ended is deleted with no grace period.
    pod.count("metadata.deletionGracePeriodSeconds") > 0
        || disruption(pod).is_some()
        || pod.text("spec.restartPolicy") == "Always"
}

/// Returns the condition of an eviction or a preemption, unless it came after the containers had ended.
fn disruption(pod: &Value) -> Option<Condition<'_>> {
    let statuses = pod.list("status.containerStatuses").iter();
    let last_end = statuses
        .filter_map(|status| status.time("state.terminated.finishedAt"))
        .max();
    let condition = Condition::holding(pod, "DisruptionTarget", "True")?;
    (last_end.is_none() || condition.0.time("lastTransitionTime") <= last_end).then_some(condition)
}

/// Whatever ends a pod also stops its containers, so their exit codes are the cause only if nothing else is.
fn cause_of_failure(pod: &Value, containers: &[Container<'_>]) -> PodProblem {
    let reason = pod.text("status.reason");
    let message = pod.text("status.message");
    if !reason.is_empty() {
        let class = if containers.is_empty() || message.starts_with("Pod was rejected") {
            ProblemClass::Rejected
        } else {
            ProblemClass::Stopped
        };
        return PodProblem::new(class, "", reason, message);
    }
    if let Some(disruption) = disruption(pod) {
        return PodProblem::new(ProblemClass::Stopped, "", disruption.reason(), disruption.message());
    }
    let failures = containers
        .iter()
        .filter_map(|container| Some((container.is_sidecar(), container.problem()?)))
        .filter(|(_, problem)| problem.class >= ProblemClass::Crashing);
    match failures.min_by_key(|(is_sidecar, problem)| (*is_sidecar, problem.crashed_at().unwrap_or(Timestamp::MAX))) {
        Some((_, problem)) => problem,
        None => PodProblem::new(ProblemClass::Unready, "", "Failed", message),
    }
}

/// Returns the crashes of each container, the worst other problem, and any edit that has not taken effect.
fn problems(pod: &Value, containers: &[Container<'_>], ready: bool) -> Vec<PodProblem> {
    // The kubelet stops the sidecars once the main containers are over, and they exit with codes of their own.
    let mut mains = containers.iter().filter(|container| container.is_main()).peekable();
    let is_ending = mains.peek().is_some() && mains.all(Container::is_over);
    let (mut problems, mut others): (Vec<_>, Vec<_>) = containers
        .iter()
        .filter(|container| !(is_ending && container.is_sidecar()))
        .filter_map(Container::problem)
        .partition(|problem| matches!(problem.class, ProblemClass::Restarted | ProblemClass::Crashing));
    if !ready && !is_ending {
        others.push(why_unready(pod, containers));
    }
    // A crash explains by itself why its pod is not ready.
    if problems.iter().any(|problem| problem.class == ProblemClass::Crashing) {
        others.retain(|problem| problem.class > ProblemClass::Crashing);
    }
    problems.extend(others.into_iter().min_by_key(|problem| Reverse(problem.class)));
    problems.extend(containers.iter().find_map(Container::awaits_new_image));
    problems.extend(pending_resize(pod));
    problems.sort_by_key(|problem| (Reverse(problem.class), problem.crashed_at()));
    problems
}

fn pending_resize(pod: &Value) -> Option<PodProblem> {
    let mut conditions = ["PodResizePending", "PodResizeInProgress"].into_iter();
    let (reason, message) = match conditions.find_map(|type_| Condition::holding(pod, type_, "True")) {
        Some(condition) => (condition.type_(), condition.explanation()),
        // Kubernetes before 1.33 has this field instead of the conditions.
        None if !pod.text("status.resize").is_empty() => ("PodResizePending", pod.text("status.resize").into()),
        None => return None,
    };
    Some(PodProblem::new(ProblemClass::EditPending, "", reason, &message))
}

/// Returns why a pod is not ready, as far as its own status shows.
fn why_unready(pod: &Value, containers: &[Container<'_>]) -> PodProblem {
    if let Some(unscheduled) = Condition::holding(pod, "PodScheduled", "False") {
        let reason = match unscheduled.reason() {
            "" => "Unschedulable",
            reason => reason,
        };
        return PodProblem::new(ProblemClass::Unschedulable, "", reason, unscheduled.message());
    }
    let unready = |container, reason, message| PodProblem::new(ProblemClass::Unready, container, reason, message);
    if !pod.text("status.reason").is_empty() {
        return unready("", pod.text("status.reason"), pod.text("status.message"));
    }
    match containers.iter().find(|container| container.is_running_unready()) {
        Some(container) if container.is_main() || container.is_sidecar() => {
            unready(container.name(), "NotReady", "running, but its probe has not passed")
        }
        Some(init) => unready(init.name(), "Initializing", "this init container is still running"),
        None if pod.text("status.phase") == "Running" => {
            let ready = Condition::find(pod, "Ready");
            unready("", "NotReady", ready.map_or("", Condition::message))
        }
        None => PodProblem::new(ProblemClass::Starting, "", "Pending", &awaited_claims(pod)),
    }
}

/// The scheduler reports nothing while it waits for a pod's claims, so this names them.
fn awaited_claims(pod: &Value) -> String {
    let named = |list, field, kind: &'static str| {
        let names = pod.list(list).iter().map(move |item: &Value| item.text(field));
        names
            .filter(|name| !name.is_empty())
            .map(move |name| format!("{kind}/{name}"))
    };
    let claims: Vec<String> = named(
        "spec.volumes",
        "persistentVolumeClaim.claimName",
        "PersistentVolumeClaim",
    )
    .chain(named("spec.resourceClaims", "resourceClaimName", "ResourceClaim"))
    .collect();
    if claims.is_empty() || !pod.text("spec.nodeName").is_empty() {
        return String::new();
    }
    format!("it has no node yet, and needs {}", claims.join(", "))
}
