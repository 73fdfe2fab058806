//! Keeps the outboxes in step with the stored statuses, and has the leader send what is due.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use super::{
    dispatcher::{Abandoned, Delivery, DeliveryReport, Dispatcher, register_counters},
    outbox::{Outbox, SinkChoice, quotable},
    sender::SinkClient,
    sink::Sink,
};
use crate::{
    api::{NotificationMemory, ReleaseWatchStatus, RolloutWatchStatus},
    controller::{events::Events, health::Health, leadership::Leadership},
    hash::Uid,
    runtime::stored_watch::{Identity, StoredWatch},
};

pub struct Notifier {
    sinks: Vec<Arc<Sink>>,
    /// Without sinks there is no client, which spares the memory of its certificates.
    client: Option<SinkClient>,
    leadership: Leadership,
    health: Arc<Health>,
    /// Only a watch that may still notify has an outbox, so the others cost no memory.
    outboxes: HashMap<Uid, Box<Outbox>>,
    /// Only the leader has one.
    dispatcher: Option<Dispatcher>,
}

impl Notifier {
    pub fn new(sinks: &[Arc<Sink>], leadership: Leadership, health: Arc<Health>) -> reqwest::Result<Self> {
        for sink in sinks {
            register_counters(sink, &health);
            // A Secret can be mended while the controller runs, and a bad one must not stop the verdicts.
            if let Err(failure) = sink.read_secrets() {
                tracing::warn!(sink = sink.name, %failure, "the sink cannot be used yet");
            }
        }
        Ok(Self {
            client: (!sinks.is_empty()).then(SinkClient::new).transpose()?,
            sinks: sinks.to_vec(),
            leadership,
            health,
            outboxes: HashMap::new(),
            dispatcher: None,
        })
    }

    /// A process that begins to lead takes up every notification that is due, and one that stands by drops its queues.
    pub fn set_role(&mut self, is_leader: bool) {
        if !is_leader {
            self.dispatcher = None;
        } else if self.dispatcher.is_none() {
            let client = self.client.as_ref();
            let dispatcher = Dispatcher::start(&self.sinks, client, &self.leadership, &self.health);
            let dispatcher = self.dispatcher.insert(dispatcher);
            self.outboxes.values().for_each(|outbox| dispatch(dispatcher, outbox));
        }
    }

    /// Takes in a watch as it is stored. `is_own` says whether this process knows its status already.
    pub fn observe(&mut self, id: Uid, watch: &StoredWatch, is_own: bool) {
        let status = &watch.status.overall;
        let outbox = match self.outboxes.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(_) if watch.notify.is_empty() && status.run.notifications.is_empty() => return,
            Entry::Vacant(place) => place.insert(Box::new(Outbox::new(watch.identity.clone(), status))),
        };
        outbox.facts = watch.facts();
        let choice = SinkChoice::new(&watch.notify, &watch.identity.namespace, &self.sinks);
        if choice != outbox.choice {
            outbox.choice = choice;
            outbox.has_warned = false;
        }
        // A status that differs only in its notifications passes for one's own, but a standby must follow those too.
        if !is_own || self.dispatcher.is_none() {
            outbox.adopt(status);
        }
        if let Some(dispatcher) = &mut self.dispatcher {
            dispatch(dispatcher, outbox);
        }
    }

    /// Returns the notifications to store with `status`.
    pub fn prepare_write(&mut self, id: Uid, status: &ReleaseWatchStatus) -> Vec<NotificationMemory> {
        let outbox = self.outboxes.get_mut(&id);
        outbox.map(|outbox| outbox.prepare_write(status)).unwrap_or_default()
    }

    /// Notes that a status which this process wrote is stored. If it has a new verdict, that may now be sent.
    pub fn note_own_status(&mut self, id: Uid, status: &RolloutWatchStatus, events: &mut Events) {
        let Some(outbox) = self.outboxes.get_mut(&id) else {
            return;
        };
        let Some(dispatcher) = &mut self.dispatcher else {
            return outbox.adopt(status);
        };
        if outbox.confirm(status) {
            dispatch(dispatcher, outbox);
        }
        if !outbox.has_warned {
            outbox.has_warned = true;
            for name in &outbox.choice.refused {
                warn_of_unknown_sink(events, &outbox.identity, name);
            }
        }
    }

    /// Whether a watch with this stored status has a notification to send, or a delivery to record.
    pub fn is_delivering(&self, id: Uid, stored: &RolloutWatchStatus) -> bool {
        let due = self.outboxes.get(&id).map_or(&[][..], |outbox| outbox.due());
        let mut notifications = due.iter().chain(&stored.run.notifications);
        notifications.any(|notification| !notification.sinks.is_empty())
    }

    /// What the sinks' queues hold for the watch is still sent.
    pub fn forget(&mut self, id: Uid) {
        self.outboxes.remove(&id);
    }

    /// Returns nothing at once if no report can come. This is safe to cancel.
    pub async fn next_report(&mut self) -> Option<DeliveryReport> {
        self.dispatcher.as_mut()?.next_report().await
    }

    /// Takes a message that is settled out of its outbox, and returns the watch whose status must record that.
    pub fn settle(&mut self, report: DeliveryReport, events: &mut Events) -> Option<Uid> {
        let (delivery, outcome) = match report {
            DeliveryReport::Settled(delivery, outcome) => (delivery, outcome),
            DeliveryReport::Delayed { watch, sink, cause } => {
                let note = format!("Cannot notify the sink {sink} yet: {cause}; trying again for an hour");
                events.warn(&watch, "NotificationDelayed", note);
                return None;
            }
        };
        let Delivery { watch, id, sink, .. } = &*delivery;
        match outcome {
            Ok(()) => tracing::debug!(namespace = &*watch.namespace, name = &*watch.name, sink, "notified"),
            Err(Abandoned::UnknownSink) => warn_of_unknown_sink(events, watch, sink),
            Err(cause) => {
                let note = format!("Gave up notifying the sink {sink}: {cause}");
                events.warn(watch, "NotificationAbandoned", note);
            }
        }
        let watch = Uid::of(&watch.uid);
        self.outboxes.get_mut(&watch)?.settle(id, sink);
        Some(watch)
    }

    /// Begins no further request, so that a process that stops can record all that it has sent.
    pub fn wind_down(&mut self) {
        if let Some(dispatcher) = &mut self.dispatcher {
            dispatcher.wind_down();
        }
    }
}

fn dispatch(dispatcher: &mut Dispatcher, outbox: &Outbox) {
    for notification in outbox.due() {
        dispatcher.submit(&outbox.identity, notification);
    }
}

fn warn_of_unknown_sink(events: &mut Events, watch: &Identity, name: &str) {
    let note = format!(
        "This namespace has no sink {}; ask the administrator for the names of its sinks",
        quotable(name)
    );
    events.warn(watch, "UnknownSink", note);
}
