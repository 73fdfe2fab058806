//! A pod's phase, conditions and addresses, derived from its containers.

use serde_json::{Value, json};

use super::behaviour::Behaviour;
use super::container::{Container, seconds_since};
use super::warnings::Warning;
use crate::support::{condition, items, now, set_condition};

const OVERFLOWS_AFTER_SECONDS: i64 = 3;

pub struct Next {
    pub status: Value,
    /// Whether time alone will change the status.
    pub awaits_time: bool,
    pub warnings: Vec<Warning>,
}

impl Next {
    pub fn settled(status: Value) -> Self {
        Self {
            status,
            awaits_time: false,
            warnings: Vec::new(),
        }
    }
}

pub fn has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

/// `failed_mount` is set while a volume lacks its Secret or ConfigMap.
pub fn next(pod: &Value, failed_mount: Option<Warning>) -> Next {
    if has_ended(pod) {
        return Next::settled(pod["status"].clone());
    }
    if let Some(status) = rejected_status(pod).or_else(|| stopped_status(pod)) {
        return Next::settled(status);
    }
    let (mut init, mut main) = (Container::all(pod, true), Container::all(pod, false));
    let has_sandbox = !pod["status"]["startTime"].is_null() && failed_mount.is_none();
    let was_over = main.iter().all(|container| container.final_exit_code().is_some());
    if was_over {
        init.iter_mut()
            .filter(|sidecar| sidecar.is_running())
            .for_each(Container::kill);
    } else if has_sandbox {
        let blocking = init.iter().position(|container| !container.is_initialized());
        init.iter_mut()
            .take(blocking.map_or(usize::MAX, |index| index + 1))
            .for_each(Container::advance);
        if blocking.is_none() {
            main.iter_mut().for_each(Container::advance);
        }
    }
    let exit_codes: Option<Vec<_>> = main.iter().map(Container::final_exit_code).collect();
    let phase = match exit_codes {
        _ if init
            .iter()
            .any(|container| container.final_exit_code().is_some_and(|code| code != 0)) =>
        {
            "Failed"
        }
        // The sidecars are stopped only after the end of the main containers has been reported.
        Some(_) if init.iter().any(Container::is_running) => "Running",
        Some(codes) if codes.iter().all(|&code| code == 0) => "Succeeded",
        Some(_) => "Failed",
        None if main.iter().all(Container::has_run) => "Running",
        None => "Pending",
    };
    let will_be_stopped = Behaviour::pod_is(pod, "overflows") || !pod["spec"]["activeDeadlineSeconds"].is_null();
    let containers = || init.iter().chain(&main);
    Next {
        status: status(pod, phase, has_sandbox, &init, &main),
        awaits_time: will_be_stopped || failed_mount.is_some() || containers().any(|container| container.awaits_time),
        warnings: containers()
            .filter_map(|container| container.warning.clone())
            .chain(failed_mount)
            .collect(),
    }
}

/// A pod that the kubelet does not admit gets no conditions and no container statuses.
fn rejected_status(pod: &Value) -> Option<Value> {
    let sysctl = &items(&pod["spec"]["securityContext"]["sysctls"]).first()?["name"];
    let message = format!("Pod was rejected: forbidden sysctl: {sysctl} not allowlisted");
    let qos_class = &pod["status"]["qosClass"];
    Some(
        json!({"phase": "Failed", "reason": "SysctlForbidden", "message": message, "qosClass": qos_class, "startTime": now()}),
    )
}

/// The status of a pod that is evicted, or is past its deadline.
fn stopped_status(pod: &Value) -> Option<Value> {
    let age = seconds_since(&pod["status"]["startTime"]);
    let (reason, message) = if Behaviour::pod_is(pod, "overflows") && age >= OVERFLOWS_AFTER_SECONDS {
        (
            "Evicted",
            r#"Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". "#,
        )
    } else if age >= pod["spec"]["activeDeadlineSeconds"].as_i64()? {
        (
            "DeadlineExceeded",
            "Pod was active on the node longer than the specified deadline",
        )
    } else {
        return None;
    };
    let mut status = killed_status(pod);
    status["reason"] = reason.into();
    status["message"] = message.into();
    Some(status)
}

/// A kubelet reports a final phase before it lets a deleted pod go.
pub fn killed_status(pod: &Value) -> Value {
    let (mut init, mut main) = (Container::all(pod, true), Container::all(pod, false));
    init.iter_mut().chain(&mut main).for_each(Container::kill);
    status(pod, "Failed", false, &init, &main)
}

/// The node lifecycle controller changes this one condition, and leaves the containers looking ready.
pub fn status_on_dead_node(pod: &Value) -> Value {
    let mut status = pod["status"].clone();
    if condition(&status, "Ready")["status"] == "True" {
        set_condition(
            &mut status,
            json!({"type": "Ready", "status": "False", "lastProbeTime": null}),
        );
    }
    status
}

fn status(pod: &Value, phase: &str, has_sandbox: bool, init: &[Container], main: &[Container]) -> Value {
    let mut status = pod["status"].clone();
    status["phase"] = phase.into();
    if status["startTime"].is_null() {
        status["startTime"] = now().into();
        status["hostIP"] = "192.0.2.1".into();
        status["hostIPs"] = json!([{"ip": status["hostIP"]}]);
    }
    if has_sandbox && status["podIP"].is_null() {
        status["podIP"] = format!(
            "10.{}.{}.{}",
            fastrand::u8(128..),
            fastrand::u8(..),
            fastrand::u8(2..255)
        )
        .into();
        status["podIPs"] = json!([{"ip": status["podIP"]}]);
    }
    for (field, containers) in [("initContainerStatuses", init), ("containerStatuses", main)] {
        if !containers.is_empty() {
            status[field] = containers.iter().map(|container| container.status.clone()).collect();
        }
    }

    let incomplete = names(init, |container| !container.is_initialized()).map(|names| {
        json!({"reason": "ContainersNotInitialized", "message": format!("containers with incomplete status: {names}")})
    });
    let unready = match phase {
        "Succeeded" => Some(json!({"reason": "PodCompleted"})),
        "Failed" => Some(json!({"reason": "PodFailed"})),
        _ => names(main, |container| container.status["ready"] != true).map(|names| {
            json!({"reason": "ContainersNotReady", "message": format!("containers with unready status: {names}")})
        }),
    };
    let sandbox_missing = !has_sandbox || matches!(phase, "Succeeded" | "Failed");
    let objections = [
        ("PodReadyToStartContainers", sandbox_missing.then(|| json!({}))),
        ("Initialized", incomplete),
        ("Ready", unready.clone()),
        ("ContainersReady", unready),
        ("PodScheduled", None),
    ];
    // Pods have had generations since Kubernetes 1.33.
    let generation = pod["metadata"].get("generation");
    for (kind, objection) in objections {
        let value = if objection.is_some() { "False" } else { "True" };
        let mut condition = objection.unwrap_or_default();
        condition["type"] = kind.into();
        condition["status"] = value.into();
        condition["lastProbeTime"] = Value::Null;
        if let Some(generation) = generation {
            condition["observedGeneration"] = generation.clone();
            status["observedGeneration"] = generation.clone();
        }
        set_condition(&mut status, condition);
    }
    status
}

/// `[a b]`, if any container passes the test.
fn names(containers: &[Container], test: impl Fn(&Container) -> bool) -> Option<String> {
    let chosen = containers.iter().filter(|container| test(container));
    let names: Vec<_> = chosen
        .filter_map(|container| container.status["name"].as_str())
        .collect();
    (!names.is_empty()).then(|| format!("[{}]", names.join(" ")))
}
