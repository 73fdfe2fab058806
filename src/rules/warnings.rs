//! Some causes show nowhere but in a warning Event. Events are many, so they are read only while a rule asks for them.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::{json::Json, time::after};

/// A retry that fails is reported within this time, however young its Event is.
const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(15);
/// This allows for times that are rounded down, and for the Event's way here.
const SLACK: SignedDuration = SignedDuration::from_secs(5);

/// This says why an assessment needs warning Events. The variants are ordered from weakest to strongest.
///
/// A demand must never depend on the Events themselves, or their stream would open and close by turns. A rule
/// that reads Events must demand them, or it would not be asked again when they can be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WarningDemand {
    #[default]
    None,
    /// A new pod is ready, but its liveness probe may be failing.
    Settling,
    /// A controller should create or delete a pod. That is normal for a moment in every rollout.
    Stalled,
    /// A pod is blocked, and its status does not say by what.
    Blocked,
}

pub struct Warning {
    pub reason: String,
    pub message: String,
    /// The name is empty if the warning is about the whole object.
    pub container: String,
    pub count: i64,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

impl Warning {
    /// Returns when the warning would have been repeated if its cause were still there. Kubernetes doubles the pause
    /// between two tries, up to `longest_pause`.
    pub fn outdated_at(&self, longest_pause: SignedDuration) -> Timestamp {
        let Some(last) = self.last else { return Timestamp::MAX };
        let lasted = last.duration_since(self.first.unwrap_or(last));
        after(last, lasted.max(SHORTEST_PAUSE).min(longest_pause) + SLACK)
    }

    pub fn of(json: &Value) -> Self {
        let first = json.time("firstTimestamp").or(json.time("eventTime"));
        let last = json.time("lastTimestamp").or(json.time("series.lastObservedTime"));
        // The path looks like `spec.containers{app}`.
        let container = json.text("involvedObject.fieldPath").split(['{', '}']).nth(1);
        let message = json.text("message");
        let message = message.trim_start_matches("(combined from similar events): ");
        Self {
            reason: json.text("reason").into(),
            message: message.trim_end().trim_end_matches(['.', ':']).into(),
            container: container.unwrap_or_default().into(),
            count: json.count("count").max(json.count("series.count")).max(1),
            first,
            last: last.or(first),
        }
    }
}

/// This is the advice if [`names_something_missing`] holds.
pub const CREATE_IT: &str = "create what is missing, or correct the reference to it";

/// Returns whether a message from the scheduler, the kubelet or a controller says that something which the pod refers
/// to does not exist.
pub fn names_something_missing(message: &str) -> bool {
    const KINDS: [&str; 6] = [
        "secret",
        "configmap",
        "serviceaccount",
        "persistentvolumeclaim",
        "resourceclaim",
        "resourceclaimtemplate",
    ];
    const PHRASES: [&str; 3] = [
        "references non-existent",
        "hostpath type check failed",
        "could not find resourceclaim",
    ];
    let message = message.to_lowercase();
    // The apiserver's words are `secrets "name" not found`, with the group after the resource if there is one.
    let mut pieces = message.rsplit("\" not found").skip(1);
    let is_missing_kind = |piece: &str| {
        let before_name = piece.rsplit_once(" \"").map_or("", |(before, _)| before);
        let resource = before_name.rsplit(' ').next().unwrap_or_default();
        let resource = resource.split('.').next().unwrap_or_default();
        KINDS.contains(&resource.trim_end_matches('s'))
    };
    pieces.any(is_missing_kind) || PHRASES.iter().any(|phrase| message.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::names_something_missing;

    #[test]
    fn tells_what_is_missing_from_what_is_not_there_yet() {
        for (message, expected) in [
            (
                r#"MountVolume.SetUp failed for volume "v" : secret "a" not found"#,
                true,
            ),
            (
                r#"failed for volume "v" : [configmap "a" not found, secret "b" not found]"#,
                true,
            ),
            (r#"failed to fetch token: serviceaccounts "a" not found"#, true),
            (
                r#"0/1 nodes are available: persistentvolumeclaim "a" not found. preemption"#,
                true,
            ),
            (r#"resourceclaim.resource.k8s.io "a" not found"#, true),
            ("configmap references non-existent config key: k", true),
            ("hostPath type check failed: /a is not a directory", true),
            (r#"volumeattachments.storage.k8s.io "csi-1" not found"#, false),
            (
                r#"failed for volume "secret" : driver name "a" not found in the list"#,
                false,
            ),
            (
                "failed to sync secret cache: timed out waiting for the condition",
                false,
            ),
            ("pod has unbound immediate PersistentVolumeClaims", false),
        ] {
            assert_eq!(names_something_missing(message), expected, "{message}");
        }
    }
}
