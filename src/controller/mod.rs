//! RolloutWatch objects in; status and Events out.
//!
//! One task owns the engine and the [`ledger`] of what is stored, so there are no locks. Writes run beside it and
//! report back. A process that loses its [`lease`] drops all of that, and resumes from status if it leads again.

mod entry;
mod events;
mod lease;
mod ledger;
mod metrics;
mod server;
mod stored;
mod writes;

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use kube::Client;
use lease::{Lease, Mandate};
use ledger::Ledger;
use metrics::Metrics;
use server::Health;
pub use stored::{Stored, decode};
use tokio::sync::{Notify, mpsc};

use crate::{
    engine::{Access, Breadth, Engine, Options},
    observe::{self, Source, Task, request},
};

pub const API_VERSION: &str = "rolloutwatch.io/v1alpha1";
pub const PLURAL: &str = "rolloutwatches";

/// How long a stop waits for statuses that are not stored yet. The next leader works out any that are left.
const DRAIN: Duration = Duration::from_secs(2);

pub struct Settings {
    pub cross_namespace: bool,
    pub listen: Option<SocketAddr>,
    /// The Lease's namespace and name.
    pub lease: Option<(String, String)>,
    /// Empty is all.
    pub namespaces: Vec<String>,
    pub label_selector: String,
}

/// Runs until `stop`.
pub async fn run(client: Client, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), String> {
    let health = Arc::new(Health::new(Metrics::new().map_err(|error| error.to_string())?));
    let _server = match settings.listen {
        Some(address) => Some(server::serve(address, health.clone()).await?),
        None => None,
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
    let mut stop = pin!(stop);
    let Some((namespace, name)) = &settings.lease else {
        lead(&client, &settings, &health, None, stop).await;
        return Ok(());
    };
    let mut lease = Lease::new(client.clone(), namespace, name);
    loop {
        health.metrics.stand_by();
        health.expect(1);
        tokio::select! {
            () = lease.acquire(&health) => tracing::info!("leading"),
            () = &mut stop => break,
        }
        tokio::select! {
            () = lead(&client, &settings, &health, lease.mandate(), &mut stop) => break,
            cause = lease.keep() => tracing::warn!(cause, "lost the Lease; standing by"),
        }
    }
    lease.release().await;
    Ok(())
}

/// Serves the watches until `stop`, and then drains.
async fn lead(
    client: &Client,
    settings: &Settings,
    health: &Arc<Health>,
    mandate: Mandate,
    mut stop: impl Future<Output = ()> + Unpin,
) {
    let (namespaces, breadth) = match &*settings.namespaces {
        [] => (&[String::new()][..], Breadth::Cluster),
        chosen => (chosen, Breadth::Namespace),
    };
    let (out, mut watches) = mpsc::channel(8);
    let kick = Arc::new(Notify::new());
    let feed = |(index, namespace): (usize, &String)| {
        let path = request::collection_path(API_VERSION, namespace, PLURAL);
        let source = Source { path, label_selector: settings.label_selector.clone(), ..Source::default() };
        let (client, kick, out) = (client.clone(), kick.clone(), out.clone());
        Task::spawn(async move { observe::follow(client, source, &kick, decode, |event| (index, event), out).await })
    };
    let _feeds: Vec<Task> = namespaces.iter().enumerate().map(feed).collect();
    let engine = Engine::new(
        client.clone(),
        Options { breadth, access: Access::Lent { cross_namespace: settings.cross_namespace } },
    );
    let mut ledger = Ledger::new(client.clone(), engine, kick.clone(), health.clone(), mandate);
    health.expect(namespaces.len());
    health.metrics.leader.set(1);
    loop {
        tokio::select! {
            Some((index, event)) = watches.recv() => {
                health.note(index, &event);
                ledger.apply(&namespaces[index], event);
            }
            () = ledger.turn() => {}
            () = &mut stop => break,
        }
    }
    tracing::info!("stopping");
    let _ = tokio::time::timeout(DRAIN, ledger.drain()).await;
}
