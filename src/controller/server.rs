//! The probes and the metrics endpoint.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, Mutex, PoisonError},
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    routing::get,
};

use super::metrics::Metrics;
use crate::observe::{Event, Task};

/// Ready means that the streams which this process's role needs are in sight: the Lease's for a standby, the
/// watches' for a leader.
pub struct Health {
    pub metrics: Metrics,
    in_sight: Mutex<Vec<bool>>,
}

impl Health {
    pub fn new(metrics: Metrics) -> Self {
        Self { metrics, in_sight: Mutex::default() }
    }

    /// Takes on a role that needs this many streams.
    pub fn expect(&self, streams: usize) {
        self.change(|in_sight| *in_sight = vec![false; streams]);
    }

    pub fn set(&self, stream: usize, seen: bool) {
        self.change(|in_sight| in_sight.get_mut(stream).into_iter().for_each(|known| *known = seen));
    }

    pub fn note<T>(&self, stream: usize, event: &Event<T>) {
        match event {
            Event::Listed { .. } | Event::Resumed => self.set(stream, true),
            Event::Failed(..) => self.set(stream, false),
            _ => {}
        }
    }

    fn change(&self, change: impl FnOnce(&mut Vec<bool>)) {
        let mut in_sight = self.in_sight.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut in_sight);
        self.metrics.ready.set(in_sight.iter().all(|seen| *seen).into());
    }
}

pub async fn serve(address: SocketAddr, health: Arc<Health>) -> Result<Task, String> {
    // `[::]` serves both families, but a kernel may lack IPv6.
    let fallback = (address.ip() == Ipv6Addr::UNSPECIFIED).then(|| (Ipv4Addr::UNSPECIFIED, address.port()).into());
    let addresses: Vec<SocketAddr> = [address].into_iter().chain(fallback).collect();
    let listener = tokio::net::TcpListener::bind(&*addresses).await;
    let listener = listener.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let metrics = async |State(health): State<Arc<Health>>| {
        ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], health.metrics.render())
    };
    let routes = Router::new()
        // This is served by the controller's only thread, so an answer shows that it is not stuck.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    Ok(Task::spawn(async move { drop(axum::serve(listener, routes.with_state(health)).await) }))
}

async fn ready(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    match health.metrics.ready.get() {
        1 => (StatusCode::OK, "ok\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "cannot read the watches or the Lease; the log says why\n"),
    }
}
