//! The controller's life: standing by, leading and stopping.

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use kube::Client;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::{
    events::Events,
    lease::{Election, LeaderDeadline},
    metrics::Metrics,
    once_warning::OnceWarning,
    rule_status,
    server::{self, Health},
    status_writer::StatusWriter,
    watches::Watches,
};
use crate::{
    cache::{Collection, StreamEvent},
    engine::{Options, StreamScope},
    run::Credentials,
    runtime::{
        Driver, Restarts, Task, list_watch,
        stored_watch::{StoredWatch, WatchKind},
    },
};

/// How long a stop waits for statuses that are not stored yet. The next leader works out any that are left.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Settings {
    pub cross_namespace: bool,
    pub reads_owned_objects: bool,
    pub listen: Option<SocketAddr>,
    /// The Lease's namespace and name.
    pub lease: Option<(String, String)>,
    /// If this is empty, all namespaces are served.
    pub namespaces: Vec<String>,
    pub label_selector: String,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: std::io::Error },
}

/// Runs until `stop` completes.
pub async fn run(client: Client, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), StartError> {
    let health = Arc::new(Health::new(Metrics::new()?));
    let _server = match settings.listen {
        Some(address) => Some(
            server::serve(address, health.clone())
                .await
                .map_err(|cause| StartError::Listen { address, cause })?,
        ),
        None => None,
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
    let mut stop = pin!(stop);
    let Some((namespace, name)) = &settings.lease else {
        lead(&client, &settings, &health, LeaderDeadline::Never, stop).await;
        return Ok(());
    };
    let mut election = Election::new(client.clone(), namespace, name);
    loop {
        health.metrics.stand_by();
        health.expect(1);
        tokio::select! {
            () = election.acquire(&health) => tracing::info!("leading"),
            () = &mut stop => break,
        }
        tokio::select! {
            () = lead(&client, &settings, &health, election.deadline(), &mut stop) => break,
            cause = election.keep() => tracing::warn!(%cause, "lost the Lease; standing by"),
        }
    }
    election.release().await;
    Ok(())
}

/// Serves the watches until `stop` completes, and then stores what is left.
async fn lead(
    client: &Client,
    settings: &Settings,
    health: &Arc<Health>,
    deadline: LeaderDeadline,
    mut stop: impl Future<Output = ()> + Unpin,
) {
    let (namespaces, scope) = match &*settings.namespaces {
        [] => (&[String::new()][..], StreamScope::Cluster),
        chosen => (chosen, StreamScope::Namespace),
    };
    let (sender, mut events) = mpsc::channel(8);
    let restarts = Arc::new(Restarts::default());
    let watch_namespace = |kind: WatchKind, index: usize, namespace: &str| {
        let collection = Collection {
            label_selector: settings.label_selector.clone(),
            ..kind.collection(namespace)
        };
        let (client, restarts, sender) = (client.clone(), restarts.clone(), sender.clone());
        Task::spawn(async move {
            let sender = &sender;
            let report = |event| async move { _ = sender.send((kind, index, event)).await };
            let decode = |raw: &RawValue| StoredWatch::decode(kind, raw);
            list_watch(client, collection, &restarts, decode, report).await;
        })
    };
    let mut streams: Vec<Task> = Vec::new();
    for kind in [WatchKind::RolloutWatch, WatchKind::ReleaseWatch] {
        let places = namespaces.iter().enumerate();
        streams.extend(places.map(|(index, namespace)| watch_namespace(kind, index, namespace)));
    }
    let mut no_releases =
        OnceWarning::new("cannot watch ReleaseWatches, so none is served; install their CRD and RBAC");
    let _rule_status = Task::spawn(rule_status::keep_reporting(client.clone()));

    let credentials = Credentials::Controller {
        cross_namespace: settings.cross_namespace,
    };
    let driver = Driver::new(
        client.clone(),
        Options {
            scope,
            credentials,
            local_rules: Arc::default(),
            reads_unchecked: settings.reads_owned_objects,
        },
    );
    let watches = Watches::new(driver, Events::new(client.clone()), health.clone());
    let mut writer = StatusWriter::new(client.clone(), watches, restarts.clone(), health.clone(), deadline);
    health.expect(namespaces.len());
    health.metrics.leader.set(1);
    loop {
        tokio::select! {
            Some((kind, index, event)) = events.recv() => {
                // An install may lack ReleaseWatches for good, so only RolloutWatches decide whether it is ready.
                if kind == WatchKind::RolloutWatch {
                    health.note(index, &event);
                }
                match &event {
                    StreamEvent::Failed { cause, .. } if kind == WatchKind::ReleaseWatch => no_releases.note(cause),
                    StreamEvent::Failed { cause, .. } if cause.is_refusal() => {
                        tracing::warn!(failure = %cause, "cannot watch RolloutWatches");
                    }
                    _ => {}
                }
                writer.watches.apply(kind, &namespaces[index], event);
            }
            () = writer.next_event() => {}
            () = &mut stop => break,
        }
    }
    tracing::info!("stopping");
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, writer.drain()).await;
}
