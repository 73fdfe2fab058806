//! The notifications of one watch: which are due, and which its next status must hold.

use std::sync::Arc;

use super::sink::Sink;
use crate::{
    api::{NotificationMemory, ReleaseWatchStatus, RolloutWatchStatus, is_sink_name},
    hash,
    history::{HistoryEntry, WatchFacts},
    runtime::stored_watch::{Identity, NotifyAnnotations},
};

/// Edits can end runs faster than a sink takes their messages. Older ones are then held only by the sink's queue.
const MAX_STORED: usize = 8;
/// Each refused name costs an Event, and an annotation has room for thousands.
const MAX_REFUSED: usize = 5;

/// The sinks that a watch's annotations choose.
#[derive(Default, PartialEq, Eq)]
pub struct SinkChoice {
    always: Vec<String>,
    on_failure: Vec<String>,
    /// These are unknown, or not for the watch's namespace. A tenant must not learn which.
    pub refused: Vec<String>,
}

impl SinkChoice {
    pub fn new(annotations: &NotifyAnnotations, namespace: &str, sinks: &[Arc<Sink>]) -> Self {
        let mut choice = Self::default();
        for (list, chosen) in [
            (&annotations.always, &mut choice.always),
            (&annotations.on_failure, &mut choice.on_failure),
        ] {
            for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                if sinks.iter().any(|sink| sink.answers_to(name, namespace)) {
                    add_once(chosen, name);
                } else if choice.refused.len() < MAX_REFUSED {
                    add_once(&mut choice.refused, quotable(name));
                }
            }
        }
        choice
    }

    fn sinks_for(&self, entry: &HistoryEntry) -> Vec<String> {
        let mut sinks = self.always.clone();
        if entry.has_failed() {
            self.on_failure.iter().for_each(|name| add_once(&mut sinks, name));
        }
        sinks
    }
}

/// A tenant may have written a URL in place of a name, and that may be a secret.
pub fn quotable(name: &str) -> &str {
    if is_sink_name(name) { name } else { "(not a name)" }
}

fn add_once(names: &mut Vec<String>, name: &str) {
    if !names.iter().any(|known| known == name) {
        names.push(name.into());
    }
}

pub struct Outbox {
    pub identity: Identity,
    pub facts: WatchFacts,
    pub choice: SinkChoice,
    /// Whether an Event has told of the sinks that `choice` refuses.
    pub has_warned: bool,
    /// The notifications that have been stored, less what this process has since delivered or given up.
    due: Vec<NotificationMemory>,
    /// The id of the verdict in the stored status. Only a write of another verdict adds a notification.
    stored_verdict: Option<String>,
    /// The notification that went with the last write of a verdict. An older CRD prunes it from the stored status.
    written: Option<NotificationMemory>,
}

impl Outbox {
    pub fn new(identity: Identity, stored: &RolloutWatchStatus) -> Self {
        let mut outbox = Self {
            identity,
            facts: WatchFacts::default(),
            choice: SinkChoice::default(),
            has_warned: false,
            due: Vec::new(),
            stored_verdict: None,
            written: None,
        };
        outbox.adopt(stored);
        outbox
    }

    pub fn due(&self) -> &[NotificationMemory] {
        &self.due
    }

    /// Returns the notifications to store with `status`: those that are due, and one for its verdict if that is new.
    pub fn prepare_write(&mut self, status: &ReleaseWatchStatus) -> Vec<NotificationMemory> {
        let mut notifications = self.due.clone();
        if let Some(id) = self.verdict_id(&status.overall)
            && self.stored_verdict.as_ref() != Some(&id)
        {
            let entry = HistoryEntry::new(self.facts.clone(), status);
            let sinks = self.choice.sinks_for(&entry);
            let entry = serde_json::to_string(&entry).unwrap_or_default();
            self.written = (!sinks.is_empty()).then_some(NotificationMemory { id, sinks, entry });
            notifications.extend(self.written.clone());
        }
        keep_newest(&mut notifications);
        notifications
    }

    /// Takes in a status that another process wrote, whose list wins.
    pub fn adopt(&mut self, stored: &RolloutWatchStatus) {
        self.due.clone_from(&stored.run.notifications);
        self.due.retain(|notification| !notification.sinks.is_empty());
        self.stored_verdict = self.verdict_id(stored);
    }

    /// Takes in a status that this process wrote. Its list may be behind what has been delivered, so only a new verdict
    /// counts. Returns whether that has made a notification due.
    pub fn confirm(&mut self, stored: &RolloutWatchStatus) -> bool {
        let verdict = self.verdict_id(stored);
        if verdict == self.stored_verdict {
            return false;
        }
        self.stored_verdict = verdict;
        let mut known = stored.run.notifications.iter().chain(&self.written);
        let Some(new) = known.find(|notification| Some(&notification.id) == self.stored_verdict.as_ref()) else {
            return false;
        };
        self.due.push(new.clone());
        keep_newest(&mut self.due);
        true
    }

    /// Notes that a sink needs this notification no more.
    pub fn settle(&mut self, id: &str, sink: &str) {
        for notification in self.due.iter_mut().filter(|notification| notification.id == id) {
            notification.sinks.retain(|name| name != sink);
        }
        self.due.retain(|notification| !notification.sinks.is_empty());
    }

    fn verdict_id(&self, status: &RolloutWatchStatus) -> Option<String> {
        let done_at = status.done_at.as_ref()?.0.as_microsecond();
        let verdict = format!("{}/{}/{done_at}", self.identity.uid, status.run.spec);
        Some(hash::of_text(&verdict))
    }
}

fn keep_newest(notifications: &mut Vec<NotificationMemory>) {
    notifications.drain(..notifications.len().saturating_sub(MAX_STORED));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        controller::notify::{SinkFormat, SinkUrl},
        rules::testing::NOW,
        runtime::stored_watch::WatchKind,
    };

    fn outbox(stored: &ReleaseWatchStatus) -> Outbox {
        let sinks = ["audit", "chat"].map(|name| {
            Arc::new(Sink {
                name: name.into(),
                format: SinkFormat::Slack,
                url: SinkUrl::File("url".into()),
                signing_key_file: None,
                namespaces: None,
            })
        });
        let annotations = NotifyAnnotations {
            always: " audit,,audit".into(),
            on_failure: "chat, audit".into(),
        };
        let identity = Identity {
            kind: WatchKind::RolloutWatch,
            namespace: "a".into(),
            name: "b".into(),
            uid: "c".into(),
        };
        let mut outbox = Outbox::new(identity, &stored.overall);
        outbox.choice = SinkChoice::new(&annotations, "a", &sinks);
        outbox
    }

    fn verdict(reason: &str, run: usize) -> ReleaseWatchStatus {
        serde_json::from_value(json!({"reason": reason, "doneAt": NOW, "run": {"spec": run.to_string()}})).unwrap()
    }

    fn written(outbox: &mut Outbox, mut status: ReleaseWatchStatus) -> ReleaseWatchStatus {
        status.overall.run.notifications = outbox.prepare_write(&status);
        status
    }

    #[test]
    fn a_verdict_goes_once_to_each_sink_that_wants_it() {
        for (reason, sinks) in [
            ("RolledOut", &["audit"][..]),
            ("Superseded", &["audit"]),
            ("TimedOut", &["audit", "chat"]),
        ] {
            let notifications = outbox(&ReleaseWatchStatus::default()).prepare_write(&verdict(reason, 1));
            assert_eq!(notifications[0].sinks, sinks, "{reason}");
        }
    }

    #[test]
    fn a_notification_is_due_from_when_it_is_stored_until_it_is_settled() {
        let mut outbox = outbox(&ReleaseWatchStatus::default());
        let stored = written(&mut outbox, verdict("RolledOut", 1));
        assert!(outbox.due().is_empty());

        assert!(outbox.confirm(&stored.overall));
        assert_eq!(outbox.due(), stored.overall.run.notifications);

        outbox.settle(&stored.overall.run.notifications[0].id, "audit");
        assert!(!outbox.confirm(&stored.overall), "the echo of the write came late");
        assert!(outbox.prepare_write(&stored).is_empty());
    }

    #[test]
    fn a_verdict_that_was_stored_without_a_notification_gets_none() {
        let stored = verdict("PodFailed", 1);
        assert!(outbox(&stored).prepare_write(&stored).is_empty());
    }

    #[test]
    fn the_newest_eight_outlast_their_runs() {
        let mut outbox = outbox(&ReleaseWatchStatus::default());
        let mut made = Vec::new();
        for run in 0..10 {
            let stored = written(&mut outbox, verdict("RolledOut", run));
            outbox.confirm(&stored.overall);
            made.extend(stored.overall.run.notifications.last().cloned());
        }
        assert_eq!(outbox.prepare_write(&ReleaseWatchStatus::default()), made[2..]);
    }
}
