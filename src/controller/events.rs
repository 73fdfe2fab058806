//! An Event for each stage. They are a courtesy: they wait behind every status write, and are dropped if too many do.

use std::collections::VecDeque;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client,
    runtime::events::{Event, EventType, Recorder},
};

use super::{API_VERSION, stored::Identity};
use crate::{
    api::{Outcome, RolloutWatchStatus},
    observe::request::PATIENCE,
};

const MAX_WAITING: usize = 5000;
const MAX_NOTE_BYTES: usize = 1000;

pub struct Events {
    client: Client,
    waiting: VecDeque<(Identity, EventType, String, String)>,
}

impl Events {
    pub fn new(client: Client) -> Self {
        Self { client, waiting: VecDeque::new() }
    }

    /// Notes the stages that `status` has reached beyond stage number `before`.
    pub fn note(&mut self, watch: &Identity, before: u8, status: &RolloutWatchStatus) {
        let verdict =
            if status.reason.outcome() == Some(Outcome::Success) { EventType::Normal } else { EventType::Warning };
        let armed = format!("The baseline of {} is stored", status.target);
        let stages = [
            (&status.armed_at, EventType::Normal, "Armed".into(), &armed),
            (&status.started_at, EventType::Normal, "Started".into(), &status.run.evidence),
            (&status.done_at, verdict, status.reason.to_string(), &status.message),
        ];
        for (_, type_, reason, note) in stages.into_iter().skip(before.into()).filter(|(at, ..)| at.is_some()) {
            tracing::info!(namespace = &*watch.namespace, name = &*watch.name, reason, "{note}");
            if self.waiting.len() == MAX_WAITING {
                self.waiting.pop_front();
            }
            self.waiting.push_back((
                watch.clone(),
                type_,
                reason,
                note[..note.floor_char_boundary(MAX_NOTE_BYTES)].into(),
            ));
        }
    }

    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn next(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        let (watch, type_, reason, note) = self.waiting.pop_front()?;
        // A recorder of its own, because a shared one would fold a second run's Event into the first run's note.
        let recorder = Recorder::new(self.client.clone(), "rolloutwatch".into());
        let event = Event { type_, reason, note: Some(note), action: "Watch".into(), secondary: None };
        let about = ObjectReference {
            api_version: Some(API_VERSION.into()),
            kind: Some("RolloutWatch".into()),
            namespace: Some(watch.namespace.into()),
            name: Some(watch.name.into()),
            uid: Some(watch.uid.into()),
            ..ObjectReference::default()
        };
        Some(async move {
            if let Ok(Err(error)) = tokio::time::timeout(PATIENCE, recorder.publish(&event, &about)).await {
                tracing::debug!(%error, "cannot create an Event");
            }
        })
    }
}
