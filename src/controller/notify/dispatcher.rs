//! The leader's tasks, one for each sink. They share nothing, so a sink that hangs holds up no other.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{
    queue::{MAX_PER_NAMESPACE, SinkQueue, Ticket},
    sender::{SendError, SinkClient},
    sink::Sink,
};
use crate::{
    api::NotificationMemory,
    controller::{health::Health, leadership::Leadership},
    history::HistoryEntry,
    runtime::{Task, stored_watch::Identity},
};

/// A leader whose Lease has run out is about to renew it or to stand by, and looks again after this long.
const LEASE_RECHECK: Duration = Duration::from_millis(250);
const RESULTS: [&str; 3] = ["delivered", "retried", "abandoned"];

/// One message for one sink. It holds all that it needs, so that it is still sent if its watch is deleted.
pub struct Delivery {
    pub watch: Identity,
    pub id: String,
    pub sink: String,
    pub entry: HistoryEntry,
    pub last_failure: Option<SendError>,
}

pub enum DeliveryReport {
    /// The first try has failed.
    Delayed {
        watch: Identity,
        sink: String,
        cause: SendError,
    },
    /// The sink's task is done with the message.
    Settled(Box<Delivery>, Result<(), Abandoned>),
}

#[derive(Debug, thiserror::Error)]
pub enum Abandoned {
    #[error("the namespace has no such sink")]
    UnknownSink,
    #[error("the stored message cannot be read")]
    Undecodable,
    #[error("{MAX_PER_NAMESPACE} messages of this namespace are waiting for it")]
    QueueFull,
    #[error("it was busy for an hour")]
    NeverTried,
    #[error("it has failed for an hour; at the last try, {0}")]
    Failing(SendError),
}

/// The tasks end when this is dropped.
pub struct Dispatcher {
    /// These are gone once the dispatcher winds down.
    senders: Option<DispatchSenders>,
    reports: UnboundedReceiver<DeliveryReport>,
    /// The id and the sink of each message that has not been reported on yet.
    under_way: HashSet<(String, String)>,
    _tasks: Vec<Task>,
}

struct DispatchSenders {
    inboxes: Vec<(Arc<Sink>, UnboundedSender<Box<Delivery>>)>,
    reporter: UnboundedSender<DeliveryReport>,
}

impl Dispatcher {
    /// `client` may be missing only if there are no sinks.
    pub fn start(
        sinks: &[Arc<Sink>],
        client: Option<&SinkClient>,
        leadership: &Leadership,
        health: &Arc<Health>,
    ) -> Self {
        let (reporter, reports) = unbounded_channel();
        let mut inboxes = Vec::new();
        let mut tasks = Vec::new();
        for sink in sinks {
            let Some(client) = client else { break };
            let (sender, inbox) = unbounded_channel();
            let worker = SinkWorker {
                sink: sink.clone(),
                queue: SinkQueue::new(sink.format, Instant::now()),
                leadership: leadership.clone(),
                health: health.clone(),
                reporter: reporter.clone(),
            };
            inboxes.push((sink.clone(), sender));
            tasks.push(Task::spawn(worker.run(client.clone(), inbox)));
        }
        Self {
            senders: Some(DispatchSenders { inboxes, reporter }),
            reports,
            under_way: HashSet::new(),
            _tasks: tasks,
        }
    }

    /// Queues a notification for each of its sinks that does not have it yet. Each is settled in the end.
    pub fn submit(&mut self, watch: &Identity, notification: &NotificationMemory) {
        let Some(DispatchSenders { inboxes, reporter }) = &self.senders else {
            return;
        };
        for name in &notification.sinks {
            if !self.under_way.insert((notification.id.clone(), name.clone())) {
                continue;
            }
            let entry = serde_json::from_str(&notification.entry);
            // The administrator may have changed the sinks since the notification was stored.
            let allowed = inboxes.iter().find(|(sink, _)| sink.answers_to(name, &watch.namespace));
            let inbox = match allowed {
                None => Err(Abandoned::UnknownSink),
                Some(_) if entry.is_err() => Err(Abandoned::Undecodable),
                Some((_, inbox)) => Ok(inbox),
            };
            let delivery = Box::new(Delivery {
                watch: watch.clone(),
                id: notification.id.clone(),
                sink: name.clone(),
                // Whoever may write a status in one namespace must not be able to speak for another.
                entry: HistoryEntry {
                    namespace: watch.namespace.to_string(),
                    name: watch.name.to_string(),
                    kind: watch.kind.to_string(),
                    ..entry.unwrap_or_default()
                },
                last_failure: None,
            });
            match inbox {
                Ok(inbox) => _ = inbox.send(delivery),
                Err(cause) => _ = reporter.send(DeliveryReport::Settled(delivery, Err(cause))),
            }
        }
    }

    /// Returns nothing once all tasks have ended. This is safe to cancel.
    pub async fn next_report(&mut self) -> Option<DeliveryReport> {
        let report = self.reports.recv().await?;
        if let DeliveryReport::Settled(delivery, _) = &report {
            self.under_way.remove(&(delivery.id.clone(), delivery.sink.clone()));
        }
        Some(report)
    }

    /// Lets each task finish the requests that it has begun, and then end.
    pub fn wind_down(&mut self) {
        self.senders = None;
    }
}

/// A counter that first appears at 1 shows no increase, so each sink's begin at 0.
pub fn register_counters(sink: &Sink, health: &Health) {
    for result in RESULTS {
        health.metrics.notifications.with_label_values(&[&*sink.name, result]);
    }
}

struct SinkWorker {
    sink: Arc<Sink>,
    queue: SinkQueue<Box<Delivery>>,
    leadership: Leadership,
    health: Arc<Health>,
    reporter: UnboundedSender<DeliveryReport>,
}

impl SinkWorker {
    async fn run(mut self, client: SinkClient, mut inbox: UnboundedReceiver<Box<Delivery>>) {
        let mut requests = FuturesUnordered::new();
        while !inbox.is_closed() {
            let now = Instant::now();
            while let Some(delivery) = self.queue.take_expired(now) {
                let cause = delivery.last_failure.map_or(Abandoned::NeverTried, Abandoned::Failing);
                self.report(delivery, Err(cause));
            }
            let mut wake = Some(now + LEASE_RECHECK);
            if self.leadership.may_write() {
                while let Some(ticket) = self.queue.take_due(now) {
                    let (client, sink) = (&client, self.sink.clone());
                    requests.push(async move {
                        let outcome = client.send(sink, &ticket.message.id, &ticket.message.entry).await;
                        (ticket, outcome)
                    });
                }
                wake = self.queue.next_wake();
            }
            tokio::select! {
                delivery = inbox.recv() => self.accept(delivery),
                Some((ticket, outcome)) = requests.next() => self.finish_request(ticket, outcome),
                () = tokio::time::sleep_until(wake.unwrap_or(now).into()), if wake.is_some() => {}
            }
        }
        while let Some((ticket, outcome)) = requests.next().await {
            self.finish_request(ticket, outcome);
        }
    }

    fn accept(&mut self, delivery: Option<Box<Delivery>>) {
        let Some(delivery) = delivery else { return };
        let namespace = Arc::from(&*delivery.watch.namespace);
        if let Err(delivery) = self.queue.push(namespace, delivery, Instant::now()) {
            self.report(delivery, Err(Abandoned::QueueFull));
        }
    }

    fn finish_request(&mut self, mut ticket: Ticket<Box<Delivery>>, outcome: Result<(), SendError>) {
        let Err(failure) = outcome else {
            let delivery = self.queue.finish(ticket, Instant::now());
            return self.report(delivery, Ok(()));
        };
        let Delivery {
            watch,
            sink,
            last_failure,
            ..
        } = &*ticket.message;
        // A dead sink would fill the log if each try had a line. The first failure is logged with its Event.
        if last_failure.is_none() {
            _ = self.reporter.send(DeliveryReport::Delayed {
                watch: watch.clone(),
                sink: sink.clone(),
                cause: failure,
            });
        } else if *last_failure != Some(failure) {
            let (namespace, name) = (&*watch.namespace, &*watch.name);
            tracing::warn!(namespace, name, sink, %failure, "cannot notify the sink; trying again");
        }
        let [_, retried, _] = RESULTS;
        self.count(retried);
        ticket.message.last_failure = Some(failure);
        self.queue.retry(ticket, failure.retry_after(), Instant::now());
    }

    fn report(&self, delivery: Box<Delivery>, outcome: Result<(), Abandoned>) {
        let [delivered, _, abandoned] = RESULTS;
        self.count(if outcome.is_ok() { delivered } else { abandoned });
        let _ = self.reporter.send(DeliveryReport::Settled(delivery, outcome));
    }

    fn count(&self, result: &str) {
        let counters = &self.health.metrics.notifications;
        counters.with_label_values(&[&*self.sink.name, result]).inc();
    }
}
