//! One rollout. Its JSON is a line of `history -o json`, and the `data` of a CloudEvent.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde::{Deserialize, Serialize};

use crate::api::{MemberChange, Outcome, Reason, ReleaseWatchStatus};

/// An entry is stored in a status until it is delivered, so a wide release must not make it large.
const MAX_IMAGES: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HistoryEntry {
    pub namespace: String,
    pub name: String,
    /// This is the kind of the watch, not that of its target.
    pub kind: String,
    pub target: String,
    pub reason: Reason,
    /// A rollout that is under way has none.
    pub outcome: Option<HistoryOutcome>,
    pub images: Vec<String>,
    pub previous_images: Vec<String>,
    pub manager: Option<String>,
    pub change_cause: Option<String>,
    pub monitor: Option<String>,
    pub started_at: Option<MicroTime>,
    pub done_at: Option<MicroTime>,
    /// The time from the start to the verdict, if the run had both.
    pub seconds: Option<u64>,
    pub message: String,
}

/// Unlike [`Outcome`], this does not count a rollout that was overtaken as a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HistoryOutcome {
    Success,
    Failure,
    Timeout,
    Superseded,
}

/// What an entry takes from outside the watch's status.
#[derive(Clone, Debug, Default)]
pub struct WatchFacts {
    pub namespace: String,
    pub name: String,
    pub kind: String,
    /// The target as the spec names it. The status of a refused spec names none.
    pub target: String,
    pub monitor: Option<String>,
}

impl HistoryOutcome {
    pub const ALL: [Self; 4] = [Self::Success, Self::Failure, Self::Timeout, Self::Superseded];

    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Timeout => "timeout",
            Self::Superseded => "superseded",
        }
    }

    pub fn of(reason: Reason) -> Option<Self> {
        Some(match reason.outcome()? {
            _ if reason == Reason::Superseded => Self::Superseded,
            Outcome::Success => Self::Success,
            Outcome::Failure => Self::Failure,
            Outcome::OutOfTime => Self::Timeout,
        })
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failure | Self::Timeout)
    }
}

impl HistoryEntry {
    pub fn new(watch: WatchFacts, status: &ReleaseWatchStatus) -> Self {
        let overall = &status.overall;
        let rollout = &overall.run.rollout;
        let given = |text: &String| (!text.is_empty()).then(|| text.clone());
        let (previous_images, images) = images_before_and_after(status);
        let seconds = match (&overall.started_at, &overall.done_at) {
            (Some(start), Some(end)) => Some(end.0.duration_since(start.0).as_secs_f64().round() as u64),
            _ => None,
        };
        Self {
            namespace: watch.namespace,
            name: watch.name,
            kind: watch.kind,
            target: given(&overall.target).unwrap_or(watch.target),
            reason: overall.reason,
            outcome: HistoryOutcome::of(overall.reason),
            images,
            previous_images,
            manager: given(&rollout.manager),
            change_cause: given(&rollout.change_cause),
            monitor: watch.monitor,
            started_at: overall.started_at.clone(),
            done_at: overall.done_at.clone(),
            seconds,
            message: overall.message.clone(),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_some_and(HistoryOutcome::is_failure)
    }

    /// Returns text like `web:1 -> web:2` for the images that changed, or else all images. `spell` words each one.
    pub fn image_change(&self, spell: fn(&str) -> &str) -> String {
        let listed = |images: &[String], except: &[String]| {
            let kept = images.iter().filter(|image| !except.contains(image));
            kept.map(|image| spell(image)).collect::<Vec<_>>().join(",")
        };
        let before = listed(&self.previous_images, &self.images);
        let after = listed(&self.images, &self.previous_images);
        if before.is_empty() || after.is_empty() {
            return listed(&self.images, &[]);
        }
        format!("{before} -> {after}")
    }
}

/// A RolloutWatch has the images in its record. Those of a ReleaseWatch are the images of the members that changed.
fn images_before_and_after(status: &ReleaseWatchStatus) -> (Vec<String>, Vec<String>) {
    let rollout = &status.overall.run.rollout;
    let mut before: Vec<&str> = rollout.previous_images.split_whitespace().collect();
    let mut after: Vec<&str> = rollout.images.split_whitespace().collect();
    for member in &status.members {
        let (old, new): (&[String], &[String]) = match member.change {
            MemberChange::Unchanged => continue,
            MemberChange::Added => (&[], &member.images),
            MemberChange::Removed => (&member.images, &[]),
            MemberChange::Changed if member.previous_images.is_empty() => (&member.images, &member.images),
            MemberChange::Changed => (&member.previous_images, &member.images),
        };
        before.extend(old.iter().map(String::as_str));
        after.extend(new.iter().map(String::as_str));
    }
    (first_distinct(&before), first_distinct(&after))
}

fn first_distinct(images: &[&str]) -> Vec<String> {
    let mut distinct: Vec<String> = Vec::new();
    for image in images {
        if distinct.len() < MAX_IMAGES && !distinct.iter().any(|known| known == image) {
            distinct.push((*image).into());
        }
    }
    distinct
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn entry(status: Value) -> HistoryEntry {
        let watch = WatchFacts {
            target: "deployments/web".into(),
            ..WatchFacts::default()
        };
        HistoryEntry::new(watch, &serde_json::from_value(status).unwrap())
    }

    #[test]
    fn only_a_failure_or_a_timeout_has_failed() {
        for (reason, outcome, has_failed) in [
            ("Progressing", Value::Null, false),
            ("RolledOut", json!("success"), false),
            ("Superseded", json!("superseded"), false),
            ("RolledBack", json!("failure"), true),
            ("NeverStarted", json!("timeout"), true),
        ] {
            let entry = entry(json!({"reason": reason}));
            assert_eq!((&json!(entry)["outcome"], entry.has_failed()), (&outcome, has_failed));
        }
    }

    #[test]
    fn the_duration_needs_a_start_and_is_never_negative() {
        let seconds = |start: Value| entry(json!({"startedAt": start, "doneAt": "2026-01-01T00:01:00.6Z"})).seconds;
        assert_eq!(seconds(json!("2026-01-01T00:00:00Z")), Some(61));
        assert_eq!(seconds(json!("2026-01-01T00:02:00Z")), Some(0));
        assert_eq!(seconds(Value::Null), None);
    }

    #[test]
    fn a_release_has_the_images_of_the_members_that_changed() {
        let release = entry(json!({"members": [
            {"change": "Changed", "images": ["web:2", "proxy:1"], "previousImages": ["web:1", "proxy:1"]},
            {"change": "Added", "images": ["api:1", "proxy:1"]},
            {"change": "Unchanged", "images": ["db:1"]},
        ]}));
        assert_eq!(release.images, ["web:2", "proxy:1", "api:1"]);
        assert_eq!(release.image_change(|image| image), "web:1 -> web:2,api:1");
    }
}
