//! An Event for each stage. Events are a courtesy: they wait behind every status write, and are dropped if too many wait.

use std::collections::VecDeque;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client, Resource,
    runtime::events::{Event, EventType, Recorder},
};

use crate::{
    api::{Outcome, RolloutWatch, RolloutWatchStatus},
    run::Transition,
    runtime::{request, stored_watch::Identity},
};

const MAX_WAITING: usize = 5000;
const MAX_NOTE_BYTES: usize = 1000;

pub struct Events {
    client: Client,
    waiting: VecDeque<(Identity, EventType, String, String)>,
}

impl Events {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            waiting: VecDeque::new(),
        }
    }

    /// Logs a transition that `status` has stored, and queues its Event.
    pub fn announce(&mut self, watch: &Identity, transition: Transition, status: &RolloutWatchStatus) {
        let succeeded = status.reason.outcome() == Some(Outcome::Success);
        let (type_, reason, note) = match transition {
            Transition::Armed => (
                EventType::Normal,
                "Armed".into(),
                format!("The baseline of {} is stored", status.target),
            ),
            Transition::Started => (EventType::Normal, "Started".into(), status.run.evidence.clone()),
            Transition::Done if succeeded => (EventType::Normal, status.reason.to_string(), status.message.clone()),
            Transition::Done => (EventType::Warning, status.reason.to_string(), status.message.clone()),
            _ => return,
        };
        tracing::info!(namespace = &*watch.namespace, name = &*watch.name, reason, "{note}");
        self.push(watch, type_, reason, note);
    }

    /// Logs a problem that is no stage of the run, and queues its Event.
    pub fn warn(&mut self, watch: &Identity, reason: &str, note: String) {
        tracing::warn!(namespace = &*watch.namespace, name = &*watch.name, reason, "{note}");
        self.push(watch, EventType::Warning, reason.into(), note);
    }

    fn push(&mut self, watch: &Identity, type_: EventType, reason: String, mut note: String) {
        note.truncate(note.floor_char_boundary(MAX_NOTE_BYTES));
        if self.waiting.len() == MAX_WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back((watch.clone(), type_, reason, note));
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn next(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        let (watch, type_, reason, note) = self.waiting.pop_front()?;
        // Each Event gets a recorder of its own, because a shared one would fold a second run's Event into the first run's note.
        let recorder = Recorder::new(self.client.clone(), "rolloutwatch".into());
        let event = Event {
            type_,
            reason,
            note: Some(note),
            action: "Watch".into(),
            secondary: None,
        };
        let about = ObjectReference {
            api_version: Some(RolloutWatch::api_version(&()).into()),
            kind: Some(watch.kind.to_string()),
            namespace: Some(watch.namespace.into()),
            name: Some(watch.name.into()),
            uid: Some(watch.uid.into()),
            ..ObjectReference::default()
        };
        Some(async move {
            if let Err(error) = request::despite_throttling(|| recorder.publish(&event, &about)).await {
                tracing::debug!(%error, "cannot create an Event");
            }
        })
    }
}
