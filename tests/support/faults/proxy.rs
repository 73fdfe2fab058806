//! A loopback proxy in front of the real apiserver, which breaks on command. It speaks plain HTTP, and passes each
//! request on with its own credentials.

use std::collections::HashSet;
use std::fmt::Display;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{StreamExt, stream};
use http::{Method, Request, Response, header};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use kube::Client;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::exchange::Exchange;
use crate::support::RUNTIME;
use crate::support::sandbox::poll;

type Error = Box<dyn std::error::Error + Send + Sync>;
type Body = UnsyncBoxBody<Bytes, Error>;

/// What `Mode::Throttling` asks for. It is longer than a client tries a cluster that does not answer at all.
pub const RETRY_AFTER: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Clear,
    /// Every connection is closed.
    Down,
    /// A network partition: connections stay open, and their data is delayed but not lost.
    Stalled,
    /// Every request is answered 429 or 500.
    Refusing,
    /// The first request for each purpose is answered 429 as the apiserver does it, in plain text with `Retry-After`.
    Throttling,
    /// As `Throttling`, for requests whose path ends like this.
    ThrottlingOnly(&'static str),
    /// Every request whose path ends like this is answered as in `Throttling`, and not only the first.
    ThrottlingForGood(&'static str),
    /// Requests whose path ends like this are answered 500.
    RefusingOnly(&'static str),
    /// Requests whose path ends in one of these are accepted and never answered.
    Hanging(&'static [&'static str]),
    /// Writes to watches land, but their connection closes before the reply.
    LosingReplies,
    /// A watch is created, but the connection closes before the reply. The stream of watches is held back too.
    LosingCreations,
    /// Streams whose path ends in one of these are held back, with their lists. Metadata lists pass.
    Lagging(&'static [&'static str]),
    /// Watches are answered 410 Gone, as the apiserver does it, until their collection has been listed again.
    /// A metadata list does not count.
    Expired,
    /// Each request for a further page of a list is answered 410 Gone, as when its continue token has expired.
    ExpiredTokens,
    /// The connection of a list breaks once this many bytes of a page have passed.
    CuttingPagesAfter(usize),
}

#[derive(Clone, Copy, Default)]
struct State {
    mode: Mode,
    cuts: u32,
    silences: u32,
}

struct Shared {
    apiserver: Client,
    state: watch::Sender<State>,
    log: Mutex<Vec<Exchange>>,
    /// The collections that have been listed since the last cut.
    listed: Mutex<HashSet<String>>,
    /// The purposes that have been throttled.
    throttled: Mutex<HashSet<String>>,
    /// Each request holds a clone of this until its answer begins.
    unanswered: Arc<()>,
}

pub struct FaultProxy {
    pub url: String,
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
}

impl FaultProxy {
    /// `apiserver` must have no credentials, and must not retry.
    pub fn new(apiserver: Client) -> Self {
        let (state, log, listed, throttled, unanswered) = Default::default();
        let shared = Arc::new(Shared {
            apiserver,
            state,
            log,
            listed,
            throttled,
            unanswered,
        });
        let socket = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, serving) = (format!("http://{}", socket.local_addr().unwrap()), shared.clone());
        let listener = RUNTIME.spawn(async move {
            while let Ok((connection, _)) = socket.accept().await {
                tokio::spawn(serve(connection, serving.clone()));
            }
        });
        Self { url, shared, listener }
    }

    /// Changes the mode, and keeps the connections.
    pub fn set(&self, mode: Mode) {
        self.shared.state.send_modify(|state| state.mode = mode);
    }

    /// Closes every connection, and changes the mode.
    pub fn cut(&self, mode: Mode) {
        self.shared.listed.lock().unwrap().clear();
        self.shared
            .state
            .send_modify(|state| (state.mode, state.cuts) = (mode, state.cuts + 1));
    }

    /// Whether every request has been answered, and the last one came at least this long ago.
    pub fn has_been_idle_for(&self, length: Duration) -> bool {
        let is_old = |request: &Exchange| request.received_at.elapsed() >= length;
        self.shared.log.lock().unwrap().iter().all(is_old) && Arc::strong_count(&self.shared.unanswered) == 1
    }

    /// The present connections stay open, but never carry anything again. New ones work.
    pub fn silence(&self) {
        self.shared.state.send_modify(|state| state.silences += 1);
    }

    /// What has passed since the last call.
    pub fn take_log(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.shared.log.lock().unwrap())
    }

    /// Waits for proof that a fault has been met.
    #[track_caller]
    pub fn until_answered(&self, code: u16) {
        self.until_request(&format!("was answered {code}"), |request| request.code == code);
    }

    /// Waits for a request in the log to pass the test.
    #[track_caller]
    pub fn until_request(&self, expected: &str, test: impl Fn(&Exchange) -> bool) {
        let found = poll(|| self.shared.log.lock().unwrap().iter().any(&test).then_some(()));
        assert!(found.is_some(), "no request {expected}");
    }
}

impl Drop for FaultProxy {
    fn drop(&mut self) {
        self.listener.abort();
        self.cut(Mode::Down);
    }
}

async fn serve(socket: TcpStream, shared: Arc<Shared>) {
    let _ = socket.set_nodelay(true);
    let mut states = shared.state.subscribe();
    let opened = *states.borrow();
    let service = service_fn(|request| answer(request, shared.clone()));
    let mut connection = pin!(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    loop {
        let state = *states.borrow_and_update();
        if state.cuts != opened.cuts || state.mode == Mode::Down {
            return;
        }
        tokio::select! {
            biased;
            _ = states.changed() => {}
            _ = &mut connection, if state.silences == opened.silences && state.mode != Mode::Stalled => return,
        }
    }
}

async fn answer(request: Request<Incoming>, shared: Arc<Shared>) -> Result<Response<Body>, Error> {
    let _unanswered = shared.unanswered.clone();
    let (mut head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let mut exchange = Exchange::new(&head);
    let mode = shared.state.borrow().mode;
    let is_first = || shared.throttled.lock().unwrap().insert(exchange.purpose());
    exchange.is_throttled_by_proxy = match mode {
        Mode::Throttling => is_first(),
        Mode::ThrottlingOnly(end) => exchange.is_for(&[end]) && is_first(),
        Mode::ThrottlingForGood(end) => exchange.is_for(&[end]),
        _ => false,
    };
    let note = |code| {
        let mut answered = exchange.clone();
        answered.code = code;
        shared.log.lock().unwrap().push(answered);
    };

    if mode == Mode::Refusing || matches!(mode, Mode::RefusingOnly(end) if exchange.path.ends_with(end)) {
        let code = if mode == Mode::Refusing && fastrand::bool() {
            429
        } else {
            500
        };
        note(code);
        return reply(code, json!({"kind": "Status", "code": code, "message": "injected"}));
    }
    if exchange.is_throttled_by_proxy {
        note(429);
        let mut response = reply(429, "Too many requests")?;
        response
            .headers_mut()
            .insert(header::RETRY_AFTER, RETRY_AFTER.as_secs().into());
        return Ok(response);
    }
    if matches!(mode, Mode::Hanging(ends) if exchange.is_for(ends)) {
        note(0);
        return std::future::pending().await;
    }
    if mode == Mode::Expired {
        if exchange.is_stream_list() {
            shared.listed.lock().unwrap().insert(exchange.collection());
        } else if exchange.is_watch() && !shared.listed.lock().unwrap().contains(&exchange.collection()) {
            note(410);
            let status =
                json!({"kind": "Status", "code": 410, "reason": "Expired", "message": "too old resource version"});
            return reply(200, json!({"type": "ERROR", "object": status}));
        }
    }
    if mode == Mode::ExpiredTokens && exchange.parameter("continue").is_some() {
        note(410);
        let message = "the continue parameter is too old";
        return reply(410, json!({"kind": "Status", "code": 410, "message": message}));
    }
    head.headers.remove(header::HOST);
    let (head, body) = shared
        .apiserver
        .send(Request::from_parts(head, body.into()))
        .await?
        .into_parts();
    let loses_reply = match mode {
        Mode::LosingReplies => exchange.is_for(&["/status"]),
        Mode::LosingCreations => exchange.method == Method::POST && exchange.is_for(&["/rolloutwatches"]),
        _ => false,
    };
    if loses_reply && head.status.is_success() {
        note(0);
        return Err("the reply is lost".into());
    }
    note(head.status.as_u16());

    if let Mode::CuttingPagesAfter(length) = mode
        && exchange.parameter("limit").is_some()
    {
        return Ok(Response::from_parts(
            head,
            cut_after(length, body.collect_bytes().await?),
        ));
    }
    let frames = stream::unfold((body, shared, exchange), async |(mut body, shared, exchange)| {
        let frame = body.frame().await?;
        let of_stream = exchange.is_watch() || exchange.is_stream_list();
        let lags = |state: &State| match state.mode {
            Mode::Lagging(ends) => of_stream && exchange.is_for(ends),
            Mode::LosingCreations => of_stream && exchange.is_for(&["/rolloutwatches"]),
            _ => false,
        };
        let _ = shared.state.subscribe().wait_for(|state| !lags(state)).await;
        Some((frame.map_err(Error::from), (body, shared, exchange)))
    });
    Ok(Response::from_parts(head, StreamBody::new(frames).boxed_unsync()))
}

fn cut_after(length: usize, mut page: Bytes) -> Body {
    let cut = (page.len() > length).then_some(async {
        // Without this, hyper would drop the connection before it has sent the first part.
        tokio::task::yield_now().await;
        Err("the page is cut".into())
    });
    page.truncate(length);
    let frames = stream::iter([Ok(Frame::data(page))]).chain(stream::iter(cut).then(|cut| cut));
    StreamBody::new(frames).boxed_unsync()
}

fn reply(code: u16, line: impl Display) -> Result<Response<Body>, Error> {
    Ok(Response::builder()
        .status(code)
        .body(Full::from(format!("{line}\n")).map_err(Error::from).boxed_unsync())?)
}
