//! Marks are the annotations and owners that decide whether an object is a member of a release.

use serde_json::Value;

use crate::{hash::Uid, json::Json};

pub const IGNORE_ANNOTATION: &str = "rolloutwatch.io/ignore";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// The user has left the object out of every release.
    pub is_ignored: bool,
    /// A CronJob made this Job on its schedule.
    pub is_scheduled: bool,
    pub is_helm_hook: bool,
    /// Helm does not delete the object when a chart drops it.
    pub is_kept_by_helm: bool,
    /// This is a hash of the namespace and the name of the Helm release.
    pub helm_release: Option<Uid>,
}

impl Marks {
    pub fn of(json: &Value) -> Self {
        let annotations = json.at("metadata.annotations");
        let annotation = |key: &str| annotations[key].as_str().unwrap_or_default().trim();
        let owners = json.list("metadata.ownerReferences");
        // `kubectl create job --from=cronjob/NAME` sets the same owner, but such a Job may well be a release's own.
        let is_manual = annotation("cronjob.kubernetes.io/instantiate") == "manual";
        let helm_release = match annotation("meta.helm.sh/release-name") {
            "" => None,
            name => Some(Self::helm_release(annotation("meta.helm.sh/release-namespace"), name)),
        };
        Self {
            is_ignored: annotation(IGNORE_ANNOTATION).eq_ignore_ascii_case("true"),
            is_scheduled: !is_manual && owners.iter().any(|owner| owner.text("kind") == "CronJob"),
            is_helm_hook: !annotation("helm.sh/hook").is_empty(),
            is_kept_by_helm: annotation("helm.sh/resource-policy").eq_ignore_ascii_case("keep"),
            helm_release,
        }
    }

    pub fn helm_release(namespace: &str, name: &str) -> Uid {
        Uid::of(&format!("{namespace}/{name}"))
    }
}
