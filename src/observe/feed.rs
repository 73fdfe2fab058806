//! List, then watch, for ever.
//!
//! This stands in for kube's watcher, which has no deadline on a list, notices a silent connection only after five
//! minutes, does not say when it is in sight again, and fails a whole list for one object that it cannot decode.

use std::time::{Duration, Instant};

use http::Method;
use http_body_util::BodyExt;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{Notify, mpsc};

use super::{
    Backoff, Failure,
    request::{self, JSON, PATIENCE, escape, within},
    wariness::Wariness,
};
use crate::json::Json;

/// Each stream holds one page of whole objects while it lists, which sets the peak of memory.
const PAGE_SIZE: usize = 250;
/// A larger page is given up and asked for with fewer objects, so that a kind with huge objects cannot fill memory.
const PAGE_BYTES: usize = 16 << 20;
const PAGE_PATIENCE: Duration = Duration::from_secs(60);
/// The apiserver ends each watch after this long, so one that outlasts it has gone silent.
const LONGEST_WATCH: Duration = Duration::from_secs(60);
/// The apiserver sends a bookmark just before the end, and without those a quiet stream's version expires. So watches
/// are made shorter than whatever cuts them, down to this, and grow again by a second each.
const SHORTEST_WATCH: Duration = Duration::from_secs(5);
/// Nobody knows how long a silent connection has been dead, so the gap that it leaves must not pass for a brief one.
const REST_AFTER_SILENCE: Duration = Duration::from_secs(2);
/// A watch that ends sooner than this is not opened again at once.
const STEADY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    pub path: String,
    pub field_selector: String,
    pub label_selector: String,
}

impl Source {
    pub fn uri(&self, parameters: &[(&str, &str)]) -> String {
        let selectors = [("fieldSelector", &*self.field_selector), ("labelSelector", &*self.label_selector)];
        let given = selectors.iter().chain(parameters).filter(|(_, value)| !value.is_empty());
        let query: Vec<String> = given.map(|(name, value)| format!("{name}={}", escape(value))).collect();
        format!("{}?{}", self.path, query.join("&"))
    }
}

pub enum Event<T> {
    /// A list begins. What it does not bring is gone.
    Listing,
    Page(Vec<T>),
    Listed {
        began: Timestamp,
        version: u64,
    },
    /// A watch has opened for the first time, which takes a right of its own.
    Watching,
    Applied(T),
    Deleted(T),
    /// The attempt begun at that time failed.
    Failed(Failure, Timestamp),
    /// The watch is open again, from where it stopped.
    Resumed,
}

/// Sends what happens at `source` until the receiver is gone. `kick` replaces a connection that is in doubt.
pub async fn follow<T, M>(
    client: Client,
    source: Source,
    kick: &Notify,
    decode: impl Fn(&RawValue) -> T,
    wrap: impl Fn(Event<T>) -> M,
    out: mpsc::Sender<M>,
) {
    let mut feed = Feed {
        client,
        source,
        decode,
        wrap,
        out,
        version: None,
        watched: false,
        failing: false,
        forbidden: false,
        page_size: PAGE_SIZE,
        watch_length: LONGEST_WATCH,
    };
    let (mut backoff, mut wariness) = (Backoff::default(), Wariness::default());
    while !feed.out.is_closed() {
        let (began, opened) = (super::now(), Instant::now());
        let outcome = match feed.version.is_none() {
            true => feed.list(began).await,
            false => tokio::select! { outcome = feed.watch() => outcome, () = kick.notified() => continue },
        };
        match wariness.weigh(outcome, Instant::now()) {
            Ok(Ended::Listed) => {}
            Ok(Ended::Cut) => {
                (backoff, wariness) = (Backoff::default(), Wariness::AfterOutage);
                feed.watch_length = (opened.elapsed() * 3 / 4).clamp(SHORTEST_WATCH, LONGEST_WATCH);
                // Pooled connections may have been cut too, and need a moment to show it.
                tokio::time::sleep(backoff.next_delay()).await;
            }
            Ok(Ended::Closed) if opened.elapsed() > STEADY => {
                backoff = Backoff::default();
                feed.watch_length = LONGEST_WATCH.min(feed.watch_length + Duration::from_secs(1));
            }
            Ok(Ended::Closed) => tokio::time::sleep(backoff.next_delay()).await,
            Err(failure) => {
                let delay = backoff.next_delay().max(failure.retry_after);
                feed.forbidden |= failure.code == 403;
                // A version from before a restore, or from a CRD that is gone, never works again.
                if matches!(failure.code, 404 | 410 | 504) {
                    feed.version = None;
                }
                if failure.code == 410 {
                    feed.send(Event::Listing).await;
                } else {
                    tracing::warn!(path = feed.source.path, %failure, "cannot watch");
                    feed.failing = true;
                    feed.send(Event::Failed(failure, began)).await;
                }
                tokio::time::sleep(delay).await;
            }
        }
    }
}

enum Ended {
    Listed,
    Closed,
    /// Its connection broke. Proxies do that to idle ones, and nothing is missed if the next watch opens.
    Cut,
}

struct Feed<D, W, M> {
    client: Client,
    source: Source,
    decode: D,
    wrap: W,
    out: mpsc::Sender<M>,
    /// Where to watch from; `None` asks for a list.
    version: Option<String>,
    watched: bool,
    failing: bool,
    forbidden: bool,
    page_size: usize,
    watch_length: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: String,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    metadata: Position,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Positioned {
    metadata: Position,
}

fn garbled(error: serde_json::Error) -> Failure {
    Failure::unanswered(format_args!("the answer is garbled: {error}"))
}

impl<T, D: Fn(&RawValue) -> T, W: Fn(Event<T>) -> M, M> Feed<D, W, M> {
    async fn send(&self, event: Event<T>) {
        let _ = self.out.send((self.wrap)(event)).await;
    }

    async fn list(&mut self, began: Timestamp) -> Result<Ended, Failure> {
        let mut token = String::new();
        loop {
            let Some(bytes) = within(PAGE_PATIENCE, self.fetch_page(&token)).await? else {
                self.page_size = self.page_size.div_ceil(8);
                continue;
            };
            let Page { metadata, items } = serde_json::from_slice(&bytes).map_err(garbled)?;
            let objects = items.into_iter().flatten().map(&self.decode).collect();
            drop(bytes);
            if token.is_empty() {
                self.send(Event::Listing).await;
            }
            self.send(Event::Page(objects)).await;
            token = metadata.r#continue;
            if token.is_empty() {
                self.send(Event::Listed { began, version: metadata.resource_version.parse().unwrap_or_default() })
                    .await;
                (self.version, self.failing, self.forbidden) = (Some(metadata.resource_version), false, false);
                return Ok(Ended::Listed);
            }
        }
    }

    /// `None` if it is too large.
    async fn fetch_page(&self, token: &str) -> Result<Option<Vec<u8>>, Failure> {
        let uri = self.source.uri(&[("limit", &self.page_size.to_string()), ("continue", token)]);
        let mut body = request::open(&self.client, Method::GET, &uri, JSON, Vec::new()).await?.into_body();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| Failure::caused_by(&error))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            // A server may ignore the page size, and then there is no other way.
            if bytes.len() > PAGE_BYTES && self.page_size > 1 {
                return Ok(None);
            }
        }
        Ok(Some(bytes))
    }

    async fn watch(&mut self) -> Result<Ended, Failure> {
        let uri = self.source.uri(&[
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", &self.watch_length.as_secs().to_string()),
            ("resourceVersion", self.version.as_deref().unwrap_or_default()),
        ]);
        let began = Instant::now();
        let end = began + self.watch_length + PATIENCE;
        let mut body =
            within(PATIENCE, request::open(&self.client, Method::GET, &uri, JSON, Vec::new())).await?.into_body();
        // Its readers may have moved on with another stream, so the missed events would be the past to them.
        if self.forbidden {
            self.version = None;
            return Ok(Ended::Closed);
        }
        if !self.watched {
            self.send(Event::Watching).await;
            self.watched = true;
        }
        if self.failing {
            self.send(Event::Resumed).await;
            self.failing = false;
        }
        let mut unread = Vec::new();
        loop {
            let frame = match tokio::time::timeout_at(end.into(), body.frame()).await {
                Err(_) => {
                    let silence = Failure::unanswered("the connection to the apiserver went silent");
                    return Err(Failure { retry_after: REST_AFTER_SILENCE, ..silence });
                }
                Ok(None) => return Ok(Ended::Closed),
                Ok(Some(Err(_))) if began.elapsed() > STEADY => return Ok(Ended::Cut),
                Ok(Some(frame)) => frame.map_err(|error| Failure::caused_by(&error))?,
            };
            for piece in frame.data_ref().into_iter().flat_map(|data| data.split_inclusive(|byte| *byte == b'\n')) {
                unread.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    self.take_line(&std::mem::take(&mut unread)).await?;
                }
            }
        }
    }

    async fn take_line(&mut self, line: &[u8]) -> Result<(), Failure> {
        let Line { r#type, object } = serde_json::from_slice(line).map_err(garbled)?;
        match r#type {
            "ADDED" | "MODIFIED" => self.send(Event::Applied((self.decode)(object))).await,
            "DELETED" => self.send(Event::Deleted((self.decode)(object))).await,
            "ERROR" => {
                let status: serde_json::Value = serde_json::from_str(object.get()).map_err(garbled)?;
                return Err(Failure::from_status(u16::try_from(status.count("code")).unwrap_or(500), &status));
            }
            _ => {}
        }
        if let Ok(Positioned { metadata }) = serde_json::from_str(object.get()) {
            self.version = Some(metadata.resource_version);
        }
        Ok(())
    }
}
