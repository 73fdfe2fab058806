//! An HTTP server on loopback that stands in for a sink, and the means to point a controller and a watch at it.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use http::{HeaderMap, Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use super::cluster::succeed;
use super::objects::{Object, ROLLOUT_WATCH};
use super::sandbox::poll;
use super::stored::StoredWatch;
use super::test_env::{TestEnv, random_name};
use super::{RUNTIME, WAIT_TIMEOUT, items};

pub const NOTIFY: &str = "rolloutwatch.io/notify";
pub const NOTIFY_ON_FAILURE: &str = "rolloutwatch.io/notify-on-failure";
/// Every receiver's URL and every reply holds this word, so that a test can look for leaks.
pub const SECRET_WORD: &str = "swordfish";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reply {
    #[default]
    Accept,
    Status(u16),
    /// 429, with these seconds in `Retry-After`.
    Throttle(u64),
    /// 307, which asks for the same request at this URL.
    Redirect(String),
    /// The request is held until the receiver is given another reply.
    Hang,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
    /// The reply that the receiver had when the request came.
    pub reply: Reply,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }
}

#[derive(Default)]
struct State {
    reply: Reply,
    requests: Vec<Received>,
}

/// Dropping it closes its port and its connections.
pub struct Receiver {
    pub address: String,
    pub url: String,
    state: Arc<watch::Sender<State>>,
    listener: JoinHandle<()>,
}

impl Receiver {
    pub fn start() -> Self {
        Self::replying(Reply::Accept)
    }

    pub fn replying(reply: Reply) -> Self {
        let requests = Vec::new();
        let state = Arc::new(watch::Sender::new(State { reply, requests }));
        let socket = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = socket.local_addr().unwrap().to_string();
        let serving = state.clone();
        let listener = RUNTIME.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((connection, _)) = socket.accept().await {
                let state = serving.clone();
                let service = service_fn(move |request| answer(request, state.clone()));
                connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(connection), service));
            }
        });
        Self {
            url: format!("http://{address}/{SECRET_WORD}"),
            address,
            state,
            listener,
        }
    }

    /// An item of the sinks file that sends here. `type_` is `CloudEvents` or `Slack`.
    pub fn sink(&self, name: &str, type_: &str) -> Value {
        json!({"name": name, "type": type_, "url": self.url})
    }

    pub fn set(&self, reply: Reply) {
        self.state.send_modify(|state| state.reply = reply);
    }

    /// All requests so far, however they were answered.
    pub fn requests(&self) -> Vec<Received> {
        self.state.borrow().requests.clone()
    }

    /// Waits until there have been at least this many requests, and returns all.
    #[track_caller]
    pub fn until_requests(&self, count: usize) -> Vec<Received> {
        self.wait(&format!("{count} requests"), |requests| requests.len() >= count);
        self.requests()
    }

    /// Waits for the first request that passes the test.
    #[track_caller]
    pub fn until(&self, expected: &str, test: impl Fn(&Received) -> bool) -> Received {
        self.wait(expected, |requests| requests.iter().any(&test));
        self.requests().into_iter().find(test).unwrap()
    }

    #[track_caller]
    fn wait(&self, expected: &str, test: impl Fn(&[Received]) -> bool) {
        let mut states = self.state.subscribe();
        let has_come = RUNTIME.block_on(async {
            let found = states.wait_for(|state| test(&state.requests));
            tokio::time::timeout(WAIT_TIMEOUT, found).await.is_ok()
        });
        assert!(has_come, "expected {expected}, but got {:#?}", self.requests());
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

async fn answer(
    request: Request<Incoming>,
    state: Arc<watch::Sender<State>>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    // A controller that is killed may leave half a request.
    let Ok(body) = body.collect().await else {
        return Ok(Response::default());
    };
    let mut reply = Reply::Hang;
    state.send_modify(|state| {
        reply = state.reply.clone();
        state.requests.push(Received {
            headers: head.headers,
            body: String::from_utf8(body.to_bytes().into()).unwrap(),
            at: Instant::now(),
            reply: reply.clone(),
        });
    });
    if reply == Reply::Hang {
        let mut states = state.subscribe();
        let released = states.wait_for(|state| state.reply != Reply::Hang).await;
        reply = released.unwrap().reply.clone();
    }
    let response = match reply {
        Reply::Accept | Reply::Hang => Response::builder(),
        Reply::Status(code) => Response::builder().status(code),
        Reply::Throttle(seconds) => Response::builder().status(429).header(header::RETRY_AFTER, seconds),
        Reply::Redirect(url) => Response::builder().status(307).header(header::LOCATION, url),
    };
    Ok(response.body(SECRET_WORD.into()).unwrap())
}

impl TestEnv {
    /// Writes a file of this test's own. It is replaced in one step, as the kubelet replaces a mounted Secret.
    pub fn write_file(&self, name: &str, contents: &str) -> PathBuf {
        let path = self.cluster.sandbox.path(&format!("{}-{name}", self.namespace));
        let draft = self.cluster.sandbox.path(&random_name());
        std::fs::write(&draft, contents).unwrap();
        std::fs::rename(draft, &path).unwrap();
        path
    }

    /// Writes a sinks file, and returns the controller's flag for it.
    pub fn sinks_flag(&self, sinks: Value) -> String {
        format!("--sinks={}", self.write_file("sinks", &sinks.to_string()).display())
    }

    /// As `store`, with annotations.
    #[track_caller]
    pub fn store_annotated(&self, name: &str, annotations: Value, spec: Value) -> StoredWatch {
        let metadata = json!({"labels": {"test-env": self.namespace}, "annotations": annotations});
        let body = json!({"metadata": metadata, "spec": spec});
        StoredWatch::follow(self.object(ROLLOUT_WATCH, name), |watch| watch.create(body))
    }

    /// Waits until the namespace has this many Events of a reason, and returns their messages in alphabetical order.
    #[track_caller]
    pub fn until_events(&self, reason: &str, count: usize) -> Vec<String> {
        let selector = format!("--field-selector=reason={reason}");
        let messages = poll(|| {
            let template = r#"-o=jsonpath={range .items[*]}{.message}{"\n"}{end}"#;
            let listed = succeed(&mut self.kubectl(&["get", "events", &selector, template]));
            let messages: Vec<String> = listed.lines().map(Into::into).collect();
            (messages.len() >= count).then_some(messages)
        });
        let mut messages = messages.unwrap_or_else(|| panic!("expected {count} Events {reason}"));
        messages.sort();
        messages
    }
}

/// The notifications that a watch has yet to deliver.
pub fn outbox(watch: &Value) -> &[Value] {
    items(&watch["status"]["run"]["notifications"])
}

impl Object {
    /// Waits until a watch has a verdict, and nothing left to deliver.
    #[track_caller]
    pub fn until_delivered(&self) -> Value {
        self.until("have delivered its verdict", |watch| {
            let is_current = watch["status"]["observedGeneration"] == watch["metadata"]["generation"];
            is_current && watch["status"]["doneAt"].is_string() && outbox(watch).is_empty()
        })
    }
}
