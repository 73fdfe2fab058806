//! The probes.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{Router, extract::State, http::StatusCode, routing::get};

use crate::observe::{Event, Task};

#[derive(Default)]
pub struct Health {
    sees_watches: AtomicBool,
}

impl Health {
    pub fn note<T>(&self, event: &Event<T>) {
        match event {
            Event::Listed { .. } | Event::Resumed => self.sees_watches.store(true, Ordering::Relaxed),
            Event::Failed(..) => self.sees_watches.store(false, Ordering::Relaxed),
            _ => {}
        }
    }
}

pub async fn serve(address: SocketAddr, health: Arc<Health>) -> Result<Task, String> {
    let listener =
        tokio::net::TcpListener::bind(address).await.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    // This is served by the controller's only thread, so an answer shows that it is not stuck.
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).with_state(health);
    Ok(Task::spawn(async move { drop(axum::serve(listener, routes).await) }))
}

async fn ready(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    match health.sees_watches.load(Ordering::Relaxed) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "cannot list and watch rolloutwatches\n"),
    }
}
