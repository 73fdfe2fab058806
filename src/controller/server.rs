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
use crate::{cache::StreamEvent, runtime::Task};

/// Ready means that the streams which this process's role needs are synced: the Lease's for a standby, the
/// watches' for a leader.
pub struct Health {
    pub metrics: Metrics,
    synced: Mutex<Vec<bool>>,
}

impl Health {
    pub fn new(metrics: Metrics) -> Self {
        Self {
            metrics,
            synced: Mutex::default(),
        }
    }

    /// Takes on a role that needs this many streams.
    pub fn expect(&self, streams: usize) {
        self.change(|synced| *synced = vec![false; streams]);
    }

    pub fn set(&self, stream: usize, is_synced: bool) {
        self.change(|synced| {
            if let Some(known) = synced.get_mut(stream) {
                *known = is_synced;
            }
        });
    }

    pub fn note<T>(&self, stream: usize, event: &StreamEvent<T>) {
        match event {
            StreamEvent::Listed { .. } | StreamEvent::Resumed => self.set(stream, true),
            StreamEvent::Failed { .. } => self.set(stream, false),
            _ => {}
        }
    }

    fn change(&self, change: impl FnOnce(&mut Vec<bool>)) {
        let mut synced = self.synced.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut synced);
        self.metrics.ready.set(synced.iter().all(|is_synced| *is_synced).into());
    }
}

pub async fn serve(address: SocketAddr, health: Arc<Health>) -> std::io::Result<Task> {
    // `[::]` serves both families, but a kernel may lack IPv6.
    let fallback = (address.ip() == Ipv6Addr::UNSPECIFIED).then(|| (Ipv4Addr::UNSPECIFIED, address.port()).into());
    let addresses: Vec<SocketAddr> = [address].into_iter().chain(fallback).collect();
    let listener = tokio::net::TcpListener::bind(&*addresses).await?;
    let metrics = async |State(health): State<Arc<Health>>| {
        (
            [(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)],
            health.metrics.render(),
        )
    };
    let routes = Router::new()
        // This is served by the controller's only thread, so an answer shows that it is not stuck.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    Ok(Task::spawn(async move {
        drop(axum::serve(listener, routes.with_state(health)).await)
    }))
}

async fn ready(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    match health.metrics.ready.get() {
        1 => (StatusCode::OK, "ok\n"),
        _ => (
            StatusCode::SERVICE_UNAVAILABLE,
            "cannot read the watches or the Lease; the log says why\n",
        ),
    }
}
