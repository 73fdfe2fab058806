//! RolloutWatch objects in; status and Events out.
//!
//! One task owns the engine and the [`ledger`] of what is stored, so there are no locks. Writes run beside it and
//! report back.

mod events;
mod ledger;
mod server;
mod stored;
mod writes;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use kube::Client;
use ledger::Ledger;
use server::Health;
pub use stored::{Stored, decode};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{Notify, mpsc},
};

use crate::{
    engine::{Access, Breadth, Engine, Options},
    observe::{self, Source, Task, request},
};

pub const API_VERSION: &str = "rolloutwatch.io/v1alpha1";
pub const PLURAL: &str = "rolloutwatches";

/// How long a stop waits for statuses that are not stored yet.
const DRAIN: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Settings {
    /// Serve references outside a watch's own namespace, and to cluster-scoped kinds
    #[arg(long)]
    cross_namespace: bool,
    /// Serve /healthz and /readyz here, such as 0.0.0.0:8080
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(client: Client, settings: Settings) -> Result<(), String> {
    let listen = |kind| signal(kind).map_err(|error| format!("cannot listen for signals: {error}"));
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let health = Arc::new(Health::default());
    let _server = match settings.listen {
        Some(address) => Some(server::serve(address, health.clone()).await?),
        None => None,
    };

    let (out, mut watches) = mpsc::channel(8);
    let kick = Arc::new(Notify::new());
    let source = Source { path: request::collection_path(API_VERSION, "", PLURAL), ..Source::default() };
    let (reader, kicked) = (client.clone(), kick.clone());
    let _feed =
        Task::spawn(async move { observe::follow(reader, source, &kicked, stored::decode, |it| it, out).await });
    let options =
        Options { breadth: Breadth::Cluster, access: Access::Lent { cross_namespace: settings.cross_namespace } };
    let mut ledger = Ledger::new(client.clone(), Engine::new(client, options), kick);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");

    loop {
        tokio::select! {
            Some(event) = watches.recv() => {
                health.note(&event);
                ledger.apply(event);
            }
            () = ledger.turn() => {}
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    tracing::info!("stopping");
    let _ = tokio::time::timeout(DRAIN, ledger.drain()).await;
    Ok(())
}
