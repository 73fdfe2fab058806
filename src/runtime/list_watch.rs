//! Lists a collection and then watches it, for ever.
//!
//! This stands in for kube-runtime's `watcher`. That one does not say when it has reconnected, which a run must know to
//! keep an outage out of its timers. It also has no timeout on a list, notices a silent connection only after five
//! minutes, does not notice a restore of etcd, and fails a whole list for one object that it cannot decode.

use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::ListMeta, jiff::Timestamp};
use kube::{Client, api::WatchParams, client::Body, core::Status};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{sync::Notify, time::sleep};

use super::{
    clock::{now, with_jitter},
    pager::{Content, ListPage, Pager},
    request::{self, REQUEST_TIMEOUT, THROTTLING_TIMEOUT},
    snapshot,
    startup_grace::StartupGrace,
};
use crate::{
    api_error::ApiError,
    cache::{Collection, StreamEvent},
    rules::Object,
    time::Backoff,
};

/// Each stream holds one page of whole objects while it lists, which sets the peak of memory.
const PAGE_SIZE: u32 = 250;
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
/// The apiserver ends each watch after this long, so one that outlasts it has gone silent.
const LONGEST_WATCH: Duration = Duration::from_secs(60);
/// The apiserver sends a bookmark just before it ends a watch, and without bookmarks a quiet stream's version expires.
/// So watches are made shorter than whatever cuts them, down to this, and grow again by a second each.
const SHORTEST_WATCH: Duration = Duration::from_secs(5);
/// A watch that ends sooner than this is not opened again at once.
const HEALTHY_WATCH: Duration = Duration::from_secs(1);

/// The ways to interrupt a watch that is in doubt.
#[derive(Default)]
pub struct Restarts {
    pub reconnect: Notify,
    pub relist: Notify,
}

/// What a stream decodes its objects to.
pub trait Decoded {
    /// Returns the resourceVersion, or 0 if that is no number.
    fn version(&self) -> u64;
}

impl Decoded for Object {
    fn version(&self) -> u64 {
        self.version
    }
}

/// Reports what happens in `collection`. This never returns.
pub async fn list_watch<T: Decoded, F: Future<Output = ()>>(
    client: Client,
    collection: Collection,
    restarts: &Restarts,
    decode: impl Fn(&RawValue) -> T,
    report: impl Fn(StreamEvent<T>) -> F,
) {
    let mut stream = ListWatch {
        client,
        collection,
        decode,
        report,
        version: None,
        attempts: Attempts::Succeeding,
        throttled_since: None,
        was_watched: false,
        may_be_restored: false,
        watch_length: LONGEST_WATCH,
    };
    let mut backoff = Backoff::default();
    let mut grace = StartupGrace::default();
    loop {
        let (began, opened) = (now(), Instant::now());
        let outcome = match stream.version.clone() {
            None => stream.list(began).await,
            Some(version) => tokio::select! {
                // If both restarts are asked for, the list must win, because it includes the other.
                biased;
                () = restarts.relist.notified() => Ok(Ended::Obsolete),
                () = restarts.reconnect.notified() => {
                    stream.may_be_restored = true;
                    continue;
                }
                outcome = stream.watch(&version) => outcome,
            },
        };
        match grace.review(outcome, Instant::now()) {
            Ok(Ended::Listed) => {}
            Ok(Ended::Closed) if opened.elapsed() > HEALTHY_WATCH => {
                backoff = Backoff::default();
                stream.watch_length = LONGEST_WATCH.min(stream.watch_length + Duration::from_secs(1));
            }
            Ok(Ended::Closed) => sleep(with_jitter(backoff.next_delay())).await,
            Ok(Ended::Obsolete) => {
                stream.version = None;
                (stream.report)(StreamEvent::Expired).await;
                sleep(with_jitter(backoff.next_delay())).await;
            }
            Ok(Ended::Cut) => {
                backoff = Backoff::default();
                grace = StartupGrace::AfterOutage;
                stream.may_be_restored = true;
                stream.watch_length = (opened.elapsed() * 3 / 4).clamp(SHORTEST_WATCH, LONGEST_WATCH);
                // Pooled connections may have been cut too, and need a moment to show it.
                sleep(with_jitter(backoff.next_delay())).await;
            }
            Err(cause) => {
                let delay = with_jitter(backoff.next_delay()).max(cause.retry_after());
                stream.fail(began, cause).await;
                sleep(delay).await;
            }
        }
    }
}

enum Ended {
    Listed,
    Closed,
    /// The connection broke. Proxies do that to idle ones, and nothing is missed if the next watch opens.
    Cut,
    /// The version that was watched from is of no more use.
    Obsolete,
}

/// How the attempts have gone since the last one that succeeded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempts {
    Succeeding,
    Failing,
    Forbidden,
}

struct ListWatch<D, R> {
    client: Client,
    collection: Collection,
    decode: D,
    report: R,
    /// Where to watch from. Without it, a list comes next.
    version: Option<String>,
    attempts: Attempts,
    /// When the apiserver first asked for a delay, if no watch has opened since.
    throttled_since: Option<Instant>,
    was_watched: bool,
    /// Whether the connection was lost since `version` was last known to belong to this cluster's history.
    may_be_restored: bool,
    watch_length: Duration,
}

/// kube's `WatchEvent` decodes its object. This leaves it as text, to be decoded by itself.
#[derive(Deserialize)]
struct RawEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: ListMeta,
}

impl<T: Decoded, F: Future<Output = ()>, D: Fn(&RawValue) -> T, R: Fn(StreamEvent<T>) -> F> ListWatch<D, R> {
    async fn fail(&mut self, began: Timestamp, cause: ApiError) {
        let was_listing = self.version.is_none();
        // The version has expired, is of a CRD that is gone, or is too large because etcd was restored.
        if matches!(cause.code(), Some(410 | 404 | 504)) {
            self.version = None;
        }
        // A watch expires now and then. A list that outlasts its continue token may do so every time, and is reported.
        if cause.code() == Some(410) && !was_listing {
            return (self.report)(StreamEvent::Expired).await;
        }
        if cause.is_throttled() {
            self.throttled_since.get_or_insert_with(Instant::now);
        }
        self.log_failure(&cause);
        if self.attempts != Attempts::Forbidden {
            self.attempts = if cause.is_forbidden() {
                Attempts::Forbidden
            } else {
                Attempts::Failing
            };
        }
        self.may_be_restored = true;
        (self.report)(StreamEvent::Failed { began, cause }).await;
    }

    fn log_failure(&self, cause: &ApiError) {
        let path = request::builder(&self.collection).url_path;
        let is_recent = |since: Instant| since.elapsed() < THROTTLING_TIMEOUT;
        if cause.is_refusal() {
            // A refusal may last for good, and whoever needs the stream reports it.
            tracing::debug!(path, failure = %cause, "cannot watch");
        } else if cause.is_throttled() && self.throttled_since.is_some_and(is_recent) {
            // A healthy apiserver starts its own cache of a custom resource on first use, and answers 429 meanwhile.
            tracing::info!(path, answer = %cause, "the apiserver asks for a delay");
        } else {
            tracing::warn!(path, failure = %cause, "cannot watch");
        }
    }

    async fn list(&mut self, began: Timestamp) -> Result<Ended, ApiError> {
        let mut pager =
            Pager::new(&self.client, &self.collection, Content::Whole, PAGE_SIZE).with_page_timeout(PAGE_TIMEOUT);
        let mut token = String::new();
        loop {
            let bytes = pager.page(&token).await?;
            let ListPage::<&RawValue> { metadata, items } = serde_json::from_slice(&bytes)?;
            let objects = items.into_iter().flatten().map(&self.decode).collect();
            drop(bytes);
            if token.is_empty() {
                (self.report)(StreamEvent::Listing { began }).await;
            }
            (self.report)(StreamEvent::Page(objects)).await;
            token = metadata.continue_.unwrap_or_default();
            if token.is_empty() {
                let version = snapshot::number(metadata.resource_version.as_deref());
                (self.report)(StreamEvent::Listed { began, version }).await;
                self.version = Some(metadata.resource_version.unwrap_or_default());
                self.attempts = Attempts::Succeeding;
                self.may_be_restored = false;
                return Ok(Ended::Listed);
            }
        }
    }

    async fn watch(&mut self, version: &str) -> Result<Ended, ApiError> {
        let began = Instant::now();
        let params = WatchParams {
            field_selector: request::non_empty(&self.collection.field_selector),
            label_selector: request::non_empty(&self.collection.label_selector),
            timeout: u32::try_from(self.watch_length.as_secs()).ok(),
            ..WatchParams::default()
        };
        let request = request::builder(&self.collection).watch(&params, version)?;
        let body = request::with_timeout(request::open(&self.client, request)).await?;
        self.throttled_since = None;
        // While the stream was forbidden, its runs may have moved on with another, and would take a replay for news.
        if self.attempts == Attempts::Forbidden || self.was_restored(version).await {
            return Ok(Ended::Obsolete);
        }
        if !self.was_watched {
            (self.report)(StreamEvent::Watching).await;
            self.was_watched = true;
        }
        if self.attempts == Attempts::Failing {
            (self.report)(StreamEvent::Resumed).await;
            self.attempts = Attempts::Succeeding;
        }
        self.read_events(body, began).await
    }

    /// The apiserver accepts a watch from a version that etcd has not reached, and then sends nothing until it has.
    async fn was_restored(&mut self, version: &str) -> bool {
        if !self.may_be_restored {
            return false;
        }
        // If this request fails, the next watch asks again.
        let Ok(current) = snapshot::current_version(&self.client, &self.collection).await else {
            return false;
        };
        self.may_be_restored = false;
        (1..snapshot::number(Some(version))).contains(&current)
    }

    async fn read_events(&mut self, mut body: Body, began: Instant) -> Result<Ended, ApiError> {
        let silent_at = began + self.watch_length + REQUEST_TIMEOUT;
        let mut line = Vec::new();
        loop {
            let frame = match tokio::time::timeout_at(silent_at.into(), body.frame()).await {
                Err(_) => return Err(ApiError::Silent),
                Ok(None) => return Ok(Ended::Closed),
                Ok(Some(Err(_))) if began.elapsed() > HEALTHY_WATCH => return Ok(Ended::Cut),
                Ok(Some(frame)) => frame?,
            };
            for piece in frame
                .data_ref()
                .into_iter()
                .flat_map(|data| data.split_inclusive(|byte| *byte == b'\n'))
            {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    self.report_line(&std::mem::take(&mut line)).await?;
                }
            }
        }
    }

    async fn report_line(&mut self, line: &[u8]) -> Result<(), ApiError> {
        let RawEvent { r#type, object } = serde_json::from_slice(line)?;
        let event = match r#type {
            "ADDED" | "MODIFIED" => StreamEvent::Applied,
            "DELETED" => StreamEvent::Deleted,
            "ERROR" => return Err(serde_json::from_str::<Status>(object.get())?.into()),
            // A bookmark only moves the version on.
            _ => {
                self.take_version_of(object);
                return Ok(());
            }
        };
        let decoded = (self.decode)(object);
        let version = decoded.version();
        (self.report)(event(decoded)).await;
        match version {
            0 => self.take_version_of(object),
            number => self.version = Some(number.to_string()),
        }
        Ok(())
    }

    fn take_version_of(&mut self, object: &RawValue) {
        if let Ok(Versioned { metadata }) = serde_json::from_str(object.get()) {
            self.version = metadata.resource_version;
        }
    }
}
