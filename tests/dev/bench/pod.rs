//! The benchmark's pod, and the statuses that a kubelet would give it.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{merged, now};

/// The pod has been ready for a long time.
pub static TEMPLATE: LazyLock<Value> = LazyLock::new(|| serde_saphyr::from_str(include_str!("pod.yaml")).unwrap());

#[derive(Clone, Copy, PartialEq)]
pub enum PodState {
    Pending,
    Ready,
    ImagePullBackOff,
}

impl PodState {
    /// The status of a pod that has just come to this state.
    pub fn status(self) -> Value {
        let mut status = TEMPLATE["status"].clone();
        status["startTime"] = now().into();
        for condition in status["conditions"].as_array_mut().unwrap() {
            condition["lastTransitionTime"] = now().into();
            if self != Self::Ready && (condition["type"] == "Ready" || condition["type"] == "ContainersReady") {
                condition["status"] = "False".into();
                condition["reason"] = "ContainersNotReady".into();
                condition["message"] = "containers with unready status: [api]".into();
            }
        }
        let image = status["containerStatuses"][0]["image"].clone();
        let waiting = match self {
            Self::Ready => {
                status["containerStatuses"][0]["state"]["running"]["startedAt"] = now().into();
                return status;
            }
            Self::Pending => json!({"reason": "ContainerCreating"}),
            Self::ImagePullBackOff => {
                json!({"reason": "ImagePullBackOff", "message": format!("Back-off pulling image {image}")})
            }
        };
        let container = json!({
            "name": "api", "image": image, "imageID": "", "ready": false, "started": false, "restartCount": 0,
            "state": {"waiting": waiting},
        });
        merged(status, json!({"phase": "Pending", "containerStatuses": [container]}))
    }
}

/// A workload's pod template, with these further labels.
pub fn template(labels: &Value) -> Value {
    let metadata = merged(TEMPLATE["metadata"].clone(), json!({"labels": labels}));
    json!({"metadata": metadata, "spec": TEMPLATE["spec"]})
}

/// The end of a generated name. Each number has its own, and their order is unrelated to that of the numbers.
pub fn suffix(number: usize) -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    // The factor shares no divisor with the alphabet's length, so no two numbers collide.
    let scattered = (number + 1) * 8_868_113;
    (0..5)
        .map(|place| char::from(ALPHABET[scattered / ALPHABET.len().pow(place) % ALPHABET.len()]))
        .collect()
}

pub fn owned_by(kind: &str, name: &str, uid: &str) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": true});
    json!({"metadata": {"ownerReferences": [owner]}})
}
