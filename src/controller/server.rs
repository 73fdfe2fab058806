//! The probes and the metrics endpoint.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    routing::get,
};

use super::health::Health;
use crate::runtime::Task;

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
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    Ok(Task::spawn(async move {
        drop(axum::serve(listener, routes.with_state(health)).await)
    }))
}

async fn alive(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    if health.is_stuck() {
        (StatusCode::SERVICE_UNAVAILABLE, "the thread that judges is stuck\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

async fn ready(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    match health.metrics.ready.get() {
        1 => (StatusCode::OK, "ok\n"),
        _ => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the caches are still loading, or the watches or the Lease cannot be read; the log says why\n",
        ),
    }
}
