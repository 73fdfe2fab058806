//! Leader election on a Lease.
//!
//! kube has none, and the crates that do either need an older kube or go on reporting that they lead while they are
//! disconnected. Here every write names the version that it read, and only this process's own clock is trusted: a Lease
//! has expired when it has been seen unchanged for its duration.

use std::time::Duration;

use futures::{Stream, StreamExt};
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use kube::{
    Api, Client, ResourceExt,
    runtime::watcher::{self, Event},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use super::{health::Health, leadership::Leadership};
use crate::{
    api_error::ApiError,
    cache::field_equals,
    runtime::{now, request, with_jitter},
    time::Backoff,
};

const LEASE_DURATION: Duration = Duration::from_secs(15);
/// A leader stops writing this long after its last renewal began, well before another may take over.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_PERIOD: Duration = Duration::from_secs(3);
const RETRY_PERIOD: Duration = Duration::from_millis(500);
/// This is short, so that several attempts fit before the renew deadline.
const LEASE_REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
enum LeaseLost {
    #[error("this process was held up")]
    HeldUp,
    #[error("the thread that judges is stuck")]
    Stuck,
    #[error("another process holds it")]
    Taken,
    #[error(transparent)]
    NotRenewed(ApiError),
}

pub struct Election {
    api: Api<Lease>,
    name: String,
    identity: String,
    /// The Lease as it was last read or written, if it exists.
    known: Option<Lease>,
    deadline: watch::Sender<Option<Instant>>,
}

impl Election {
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "rolloutwatch".into());
        Self {
            api: Api::namespaced(client, namespace),
            name: name.into(),
            identity: format!("{host}_{:08x}", fastrand::u32(..)),
            known: None,
            deadline: watch::Sender::new(None),
        }
    }

    pub fn leadership(&self) -> Leadership {
        Leadership::Elected(self.deadline.subscribe())
    }

    /// Leads whenever the Lease is free, until `stop` completes. Then it releases the Lease.
    pub async fn take_part(mut self, health: &Health, stop: impl Future) {
        tracing::info!(lease = %self.name, "standing by until the Lease is free");
        let terms = async {
            loop {
                self.acquire(health).await;
                tracing::info!(identity = %self.identity, "leading");
                let cause = self.keep(health).await;
                self.deadline.send_replace(None);
                tracing::warn!(%cause, "lost the Lease; standing by");
                if matches!(cause, LeaseLost::Stuck) {
                    self.release().await;
                }
                while health.is_stuck() {
                    sleep(RENEW_PERIOD).await;
                }
            }
        };
        tokio::select! {
            () = terms => {}
            _ = stop => {}
        }
        self.deadline.send_replace(None);
        self.release().await;
    }

    /// Stands by until the Lease is free, and takes it.
    async fn acquire(&mut self, health: &Health) {
        health.note_lease(false);
        self.known = None;
        let mut free_at = None;
        let (mut watch_backoff, mut write_backoff) = (Backoff::default(), Backoff::default());
        let mut events = self.watch_after(Duration::ZERO);
        loop {
            tokio::select! {
                event = timeout(LEASE_DURATION * 2, events.next()) => match event {
                    Ok(Some(Ok(Event::Init))) => {}
                    Ok(Some(Ok(Event::InitApply(lease)))) => free_at = self.observe(Some(lease)).or(free_at),
                    Ok(Some(Ok(Event::InitDone))) => {
                        health.note_lease(true);
                        free_at.get_or_insert_with(Instant::now);
                    }
                    Ok(Some(Ok(Event::Apply(lease)))) => {
                        watch_backoff = Backoff::default();
                        free_at = self.observe(Some(lease)).or(free_at);
                    }
                    Ok(Some(Ok(Event::Delete(_)))) => free_at = self.observe(None).or(free_at),
                    // A new watcher lists again, and so shows when the connection is back.
                    failed => {
                        let cause = failed.ok().flatten().and_then(Result::err).map_or(ApiError::Silent, cause_of);
                        tracing::warn!(failure = %cause, "cannot watch the Lease");
                        health.note_lease(false);
                        events = self.watch_after(with_jitter(watch_backoff.next_delay()).max(cause.retry_after()));
                    }
                },
                () = sleep_until(free_at.unwrap_or_else(Instant::now)), if free_at.is_some() => {
                    let Err(error) = self.hold().await else { return };
                    if error.code() != Some(409) {
                        tracing::warn!(failure = %error, "cannot take the Lease");
                    }
                    health.note_lease(!error.is_forbidden());
                    if error.is_throttled() {
                        free_at = Some(Instant::now() + error.retry_after());
                        continue;
                    }
                    // The watch may be the one thing that is out of date.
                    let changed = self.read().await.ok().and_then(|lease| self.observe(lease));
                    free_at = Some(changed.unwrap_or_else(|| Instant::now() + with_jitter(write_backoff.next_delay())));
                }
            }
        }
    }

    /// Renews the Lease for as long as that works.
    async fn keep(&mut self, health: &Health) -> LeaseLost {
        let mut pause = RENEW_PERIOD;
        let mut cause = LeaseLost::HeldUp;
        loop {
            if health.is_stuck() {
                return LeaseLost::Stuck;
            }
            let deadline = self.deadline.borrow().unwrap_or_else(Instant::now);
            match timeout_at(deadline, self.renew_after(pause)).await {
                Ok(_) if Instant::now() >= deadline => return cause,
                Ok(Ok(())) => pause = RENEW_PERIOD,
                Ok(Err(_)) if self.known.is_some() && !self.is_ours() => return LeaseLost::Taken,
                Ok(Err(error)) => {
                    pause = RETRY_PERIOD.max(error.retry_after());
                    cause = LeaseLost::NotRenewed(error);
                }
                Err(_) => return cause,
            }
        }
    }

    /// Lets a standby take over at once.
    async fn release(&mut self) {
        // A renewal may have been cut short, so the known version may be old.
        if let Ok(lease) = self.read().await {
            self.known = lease;
        }
        let released = LeaseSpec {
            lease_transitions: Some(self.transitions()),
            ..LeaseSpec::default()
        };
        if self.is_ours()
            && let Err(error) = self.write(released).await
        {
            tracing::warn!(failure = %error, "cannot release the Lease");
        }
    }

    fn watch_after(&self, delay: Duration) -> impl Stream<Item = watcher::Result<Event<Lease>>> + Unpin + use<> {
        let config = watcher::Config::default()
            .fields(&field_equals("metadata.name", &self.name))
            .timeout(60);
        let api = self.api.clone();
        let delayed = futures::stream::once(async move {
            sleep(delay).await;
            watcher::watcher(api, config)
        });
        delayed.flatten().boxed()
    }

    /// If this version of the Lease is a new one, returns when it will be free.
    fn observe(&mut self, lease: Option<Lease>) -> Option<Instant> {
        if lease.as_ref().map(Lease::resource_version) == self.known.as_ref().map(Lease::resource_version) {
            return None;
        }
        self.known = lease;
        // The holder of a Lease that was deleted does not know that yet, so only an empty holder frees it at once.
        let is_released = self.known.is_some() && self.holder().is_empty();
        Some(
            Instant::now()
                + if is_released || self.is_ours() {
                    Duration::ZERO
                } else {
                    LEASE_DURATION
                },
        )
    }

    async fn renew_after(&mut self, pause: Duration) -> Result<(), ApiError> {
        sleep(pause).await;
        let outcome = self.hold().await;
        // Our own last write may have landed with its answer lost.
        if outcome.as_ref().is_err_and(ApiError::is_conflict) {
            self.known = self.read().await?;
        }
        outcome
    }

    async fn hold(&mut self) -> Result<(), ApiError> {
        let began = Instant::now();
        let now = Some(MicroTime(now()));
        let is_takeover = self.known.is_some() && !self.is_ours();
        let acquire_time = if self.is_ours() {
            self.spec().and_then(|spec| spec.acquire_time.clone())
        } else {
            now.clone()
        };
        self.write(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: i32::try_from(LEASE_DURATION.as_secs()).ok(),
            acquire_time,
            renew_time: now,
            lease_transitions: Some(self.transitions().saturating_add(is_takeover.into())),
            ..LeaseSpec::default()
        })
        .await?;
        // A renewal need not wake the other thread, which reads the deadline before each write.
        self.deadline
            .send_if_modified(|deadline| deadline.replace(began + RENEW_DEADLINE).is_none());
        Ok(())
    }

    async fn read(&self) -> Result<Option<Lease>, ApiError> {
        request::within(LEASE_REQUEST_TIMEOUT, self.api.get_opt(&self.name)).await
    }

    async fn write(&mut self, spec: LeaseSpec) -> Result<(), ApiError> {
        let params = request::write_params();
        let written = match &self.known {
            Some(known) => {
                let lease = Lease {
                    metadata: known.metadata.clone(),
                    spec: Some(spec),
                };
                request::within(LEASE_REQUEST_TIMEOUT, self.api.replace(&self.name, &params, &lease)).await
            }
            None => {
                let metadata = ObjectMeta {
                    name: Some(self.name.clone()),
                    ..ObjectMeta::default()
                };
                request::within(
                    LEASE_REQUEST_TIMEOUT,
                    self.api.create(
                        &params,
                        &Lease {
                            metadata,
                            spec: Some(spec),
                        },
                    ),
                )
                .await
            }
        };
        self.known = Some(written?);
        Ok(())
    }

    fn spec(&self) -> Option<&LeaseSpec> {
        self.known.as_ref()?.spec.as_ref()
    }

    fn holder(&self) -> &str {
        self.spec()
            .and_then(|spec| spec.holder_identity.as_deref())
            .unwrap_or_default()
    }

    fn is_ours(&self) -> bool {
        self.holder() == self.identity
    }

    fn transitions(&self) -> i32 {
        self.spec().and_then(|spec| spec.lease_transitions).unwrap_or_default()
    }
}

fn cause_of(error: watcher::Error) -> ApiError {
    match error {
        watcher::Error::InitialListFailed(cause) | watcher::Error::WatchStartFailed(cause) => cause.into(),
        watcher::Error::WatchError(status) => (*status).into(),
        other => ApiError::transport(&other),
    }
}
