//! A pod's phase, conditions and addresses, derived from its containers.

use serde_json::{Value, json};

use super::container::Container;
use crate::support::{condition, now, set_condition};

pub fn has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
}

/// The next status, and whether time alone will change it.
pub fn next_status(pod: &Value) -> (Value, bool) {
    if has_ended(pod) {
        return (pod["status"].clone(), false);
    }
    let (mut init, mut main) = (Container::all(pod, true), Container::all(pod, false));
    let has_sandbox = !pod["status"]["startTime"].is_null();
    if has_sandbox {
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
        Some(codes) if codes.iter().all(|&code| code == 0) => "Succeeded",
        Some(_) => "Failed",
        None if main.iter().all(Container::has_run) => "Running",
        None => "Pending",
    };
    let awaits_time = init.iter().chain(&main).any(|container| container.awaits_time);
    (status(pod, phase, has_sandbox, &init, &main), awaits_time)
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
