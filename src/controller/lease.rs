//! Leader election on a Lease. Every write names the version that it read, and only this process's own clock is
//! trusted: a Lease has expired when it has been seen unchanged for its duration.

use std::time::Duration;

use http::Method;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::Client;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, mpsc, watch},
    time::{Instant, sleep, sleep_until, timeout_at},
};

use super::server::Health;
use crate::{
    json::Json,
    observe::{self, Backoff, Event, Failure, Source, Task, now, request},
};

const DURATION: Duration = Duration::from_secs(15);
/// A leader stops writing this long after its last renewal began, well before another may take over.
const TENURE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(3);
const RETRY_EVERY: Duration = Duration::from_millis(500);
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);

/// Until when this process may write; `None` is for ever.
pub type Mandate = Option<watch::Receiver<Instant>>;

pub struct Lease {
    client: Client,
    collection: String,
    name: String,
    holder: String,
    /// As last read or written; null if it does not exist.
    known: Value,
    until: watch::Sender<Instant>,
}

impl Lease {
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "rolloutwatch".into());
        Self {
            client,
            collection: request::collection_path("coordination.k8s.io/v1", namespace, "leases"),
            name: name.into(),
            holder: format!("{host}_{:08x}", fastrand::u32(..)),
            known: Value::Null,
            until: watch::Sender::new(Instant::now()),
        }
    }

    pub fn mandate(&self) -> Mandate {
        Some(self.until.subscribe())
    }

    fn path(&self) -> String {
        format!("{}/{}", self.collection, request::escape(&self.name))
    }

    fn is_ours(&self) -> bool {
        self.known.text("spec.holderIdentity") == self.holder
    }

    /// Stands by until the Lease is free, and takes it.
    pub async fn acquire(&mut self, health: &Health) {
        let source =
            Source { path: self.collection.clone(), field_selector: request::named(&self.name), ..Source::default() };
        let (out, mut events) = mpsc::channel(8);
        let client = self.client.clone();
        let decode = |raw: &serde_json::value::RawValue| serde_json::from_str::<Value>(raw.get()).unwrap_or_default();
        let _feed =
            Task::spawn(async move { observe::follow(client, source, &Notify::new(), decode, |it| it, out).await });
        let (mut free_at, mut backoff) = (None, Backoff::default());
        self.known = Value::Null;
        loop {
            tokio::select! {
                Some(event) = events.recv() => {
                    health.note(0, &event);
                    free_at = self.take_in(event, free_at);
                }
                () = sleep_until(free_at.unwrap_or_else(Instant::now)), if free_at.is_some() => {
                    let Err(failure) = self.hold().await else { return };
                    if failure.code != 409 {
                        tracing::warn!(%failure, "cannot take the Lease");
                    }
                    health.set(0, failure.code != 403);
                    // The stream may be the one thing that is out of date.
                    free_at = Some(match self.read().await {
                        Ok(lease) => self.see(lease, None),
                        Err(_) => None,
                    }.unwrap_or_else(|| Instant::now() + backoff.next_delay()));
                }
            }
        }
    }

    fn take_in(&mut self, event: Event<Value>, free_at: Option<Instant>) -> Option<Instant> {
        match event {
            Event::Applied(lease) => self.see(lease, free_at),
            Event::Page(leases) => leases.into_iter().fold(free_at, |free_at, lease| self.see(lease, free_at)),
            Event::Listed { .. } => free_at.or(Some(Instant::now())),
            Event::Deleted(_) => self.see(Value::Null, free_at),
            Event::Listing | Event::Watching | Event::Failed(..) | Event::Resumed => free_at,
        }
    }

    /// When the Lease will be free; `unchanged` if this version of it is known already.
    fn see(&mut self, lease: Value, unchanged: Option<Instant>) -> Option<Instant> {
        if lease.at("metadata.resourceVersion") == self.known.at("metadata.resourceVersion") {
            return unchanged;
        }
        self.known = lease;
        // The holder of a Lease that was deleted does not know that yet.
        let released = !self.known.is_null() && self.known.text("spec.holderIdentity").is_empty();
        Some(Instant::now() + if released || self.is_ours() { Duration::ZERO } else { DURATION })
    }

    /// Renews the Lease for as long as that works, and then says why it did not.
    pub async fn keep(&mut self) -> String {
        let (mut pause, mut cause) = (RENEW_EVERY, String::from("this process was held up"));
        loop {
            let until = *self.until.borrow();
            let renewal = async {
                sleep(pause).await;
                match self.hold().await {
                    // Our own last write may have landed with its answer lost.
                    Err(failure @ Failure { code: 404 | 409, .. }) => self.read().await.and_then(|lease| {
                        self.known = lease;
                        Err(failure)
                    }),
                    outcome => outcome,
                }
            };
            match timeout_at(until, renewal).await {
                Ok(_) if Instant::now() >= until => return cause,
                Ok(Ok(())) => pause = RENEW_EVERY,
                Ok(Err(_)) if !self.known.is_null() && !self.is_ours() => return "another process holds it".into(),
                Ok(Err(failure)) => (pause, cause) = (RETRY_EVERY, failure.to_string()),
                Err(_) => return cause,
            }
        }
    }

    /// Lets a standby take over at once.
    pub async fn release(&mut self) {
        // A renewal may have been cut short, so the known version may be old.
        if let Ok(lease) = self.read().await {
            self.known = lease;
        }
        if self.is_ours()
            && let Err(failure) =
                self.write(json!({"leaseTransitions": self.known.count("spec.leaseTransitions")})).await
        {
            tracing::warn!(%failure, "cannot release the Lease");
        }
    }

    async fn hold(&mut self) -> Result<(), Failure> {
        let (began, now) = (Instant::now(), json!(MicroTime(now())));
        let taking = !self.is_ours();
        self.write(json!({
            "holderIdentity": self.holder,
            "leaseDurationSeconds": DURATION.as_secs(),
            "acquireTime": if taking { &now } else { self.known.at("spec.acquireTime") },
            "renewTime": now,
            "leaseTransitions": self.known.count("spec.leaseTransitions") + i64::from(taking && !self.known.is_null()),
        }))
        .await?;
        self.until.send_replace(began + TENURE);
        Ok(())
    }

    async fn read(&self) -> Result<Value, Failure> {
        match request::within(REQUEST_PATIENCE, request::get(&self.client, &self.path(), request::JSON)).await {
            Err(Failure { code: 404, .. }) => Ok(Value::Null),
            answer => answer,
        }
    }

    async fn write(&mut self, spec: Value) -> Result<(), Failure> {
        let (method, path, metadata) = match self.known.at("metadata") {
            Value::Null => (Method::POST, self.collection.clone(), json!({"name": self.name})),
            metadata => (Method::PUT, self.path(), metadata.clone()),
        };
        let body = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec});
        let exchange = request::exchange(&self.client, method, &path, request::JSON, body.to_string().into_bytes());
        self.known = request::within(REQUEST_PATIENCE, exchange).await?;
        Ok(())
    }
}
