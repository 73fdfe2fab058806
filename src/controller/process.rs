//! The controller's life: standing by, leading and stopping.

use std::{net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use kube::Client;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinError,
};

use super::{
    events::Events,
    health::Health,
    leadership::Leadership,
    lease::Election,
    metrics::Metrics,
    monitors::MonitorStreams,
    notify::{Notifier, Sink},
    once_warning::OnceWarning,
    rule_status, server,
    side_thread::SideThread,
    status_writer::StatusWriter,
    watches::Watches,
};
use crate::{
    api::Selector,
    cache::{Collection, Loading, StreamEvent},
    engine::{Options, StreamScope},
    run::Credentials,
    runtime::{
        Driver, Restarts, Task, list_watch,
        stored_watch::{RawWatch, WatchKind},
    },
};

/// How long a stop waits for statuses that are not stored yet. The next leader works out any that are left.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Settings {
    pub cross_namespace: bool,
    pub reads_owned_objects: bool,
    pub listen: Option<SocketAddr>,
    pub lease: Option<LeaseSettings>,
    /// If this is empty, all namespaces are served.
    pub namespaces: Vec<String>,
    pub label_selector: Selector,
    pub has_workload_metrics: bool,
    pub sinks: Vec<Arc<Sink>>,
}

pub struct LeaseSettings {
    /// This client was made on the side thread.
    pub client: Client,
    pub namespace: String,
    pub name: String,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Metrics(#[from] prometheus::Error),
    #[error("cannot set up the client for the sinks: {0}")]
    Sinks(#[from] reqwest::Error),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: std::io::Error },
    #[error("the thread of the Lease and the probes has failed: {0}")]
    SideThread(#[from] JoinError),
}

/// Runs until `stop` completes.
pub async fn run(
    client: Client,
    side: &SideThread,
    settings: Settings,
    stop: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let mut metrics = Metrics::new()?;
    if settings.has_workload_metrics {
        metrics.add_workloads()?;
    }
    let health = Arc::new(Health::new(metrics, settings.namespaces.len().max(1)));
    let _server = match settings.listen {
        Some(address) => {
            let server = side.spawn(server::serve(address, health.clone())).await?;
            Some(server.map_err(|cause| StartError::Listen { address, cause })?)
        }
        None => None,
    };
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
    let Some(lease) = &settings.lease else {
        return serve(&client, &settings, &health, Leadership::Always, pin!(stop)).await;
    };
    let election = Election::new(lease.client.clone(), &lease.namespace, &lease.name);
    let leadership = election.leadership();
    let (resign, resigned) = oneshot::channel::<()>();
    let mut election = side.spawn({
        let health = health.clone();
        async move { election.take_part(&health, resigned).await }
    });
    let stop = pin!(stop);
    tokio::select! {
        outcome = serve(&client, &settings, &health, leadership, stop) => {
            drop(resign);
            outcome?;
        }
        outcome = &mut election => return Ok(outcome?),
    }
    Ok(election.await?)
}

/// Serves the watches until `stop` completes, and then stores what is left.
async fn serve(
    client: &Client,
    settings: &Settings,
    health: &Arc<Health>,
    mut leadership: Leadership,
    mut stop: impl Future<Output = ()> + Unpin,
) -> Result<(), StartError> {
    let notifier = Notifier::new(&settings.sinks, leadership.clone(), health.clone())?;
    let (namespaces, scope) = match &*settings.namespaces {
        [] => (&[String::new()][..], StreamScope::Cluster),
        chosen => (chosen, StreamScope::Namespace),
    };
    let restarts = Arc::new(Restarts::default());
    let (sender, mut events) = mpsc::channel(8);
    let watch_namespace = |kind: WatchKind, index: usize, namespace: &str| {
        let collection = Collection {
            label_selector: settings.label_selector.to_string(),
            ..kind.collection(namespace)
        };
        let (client, restarts, sender) = (client.clone(), restarts.clone(), sender.clone());
        Task::spawn(async move {
            let sender = &sender;
            let report = |event| async move { _ = sender.send((kind, index, event)).await };
            list_watch(client, collection, &restarts, RawWatch::new, report).await;
        })
    };
    let mut streams: Vec<Task> = Vec::new();
    for kind in [WatchKind::RolloutWatch, WatchKind::ReleaseWatch] {
        let places = namespaces.iter().enumerate();
        streams.extend(places.map(|(index, namespace)| watch_namespace(kind, index, namespace)));
    }
    let mut monitors = MonitorStreams::new(
        client.clone(),
        namespaces,
        settings.label_selector.clone(),
        settings.sinks.clone(),
        restarts.clone(),
    );
    let mut no_releases =
        OnceWarning::new("cannot watch ReleaseWatches, so none is served; install their CRD and RBAC");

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
    let watches = Watches::new(driver, Events::new(client.clone()), notifier, health.clone());
    let mut writer = StatusWriter::new(
        client.clone(),
        watches,
        restarts.clone(),
        health.clone(),
        leadership.clone(),
        Arc::new(settings.label_selector.clone()),
    );
    let take_role = |watches: &mut Watches, monitors: &mut MonitorStreams, is_leader: bool| {
        watches.set_role(is_leader);
        // A monitor resumes only from a new list. From an older status, it could record a rollout whose watch is pruned.
        monitors.open();
        health.note_role(is_leader);
        is_leader.then(|| Task::spawn(rule_status::keep_reporting(client.clone())))
    };
    let mut _rule_status = take_role(&mut writer.watches, &mut monitors, leadership.is_leader());
    let mut releases_loading = vec![Loading::UnderWay; namespaces.len()];
    loop {
        // An install may lack ReleaseWatches or RolloutMonitors for good, so readiness needs their streams only to be answered.
        let optional = releases_loading.iter().copied().chain(monitors.loading());
        health.note_step(|| optional.fold(writer.watches.driver.loading(), Loading::min));
        tokio::select! {
            () = leadership.changed() => _rule_status = take_role(&mut writer.watches, &mut monitors, leadership.is_leader()),
            Some((kind, index, event)) = events.recv() => {
                match kind {
                    WatchKind::RolloutWatch => health.note_watches(index, &event),
                    WatchKind::ReleaseWatch => releases_loading[index] = releases_loading[index].after(&event),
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
            Some((index, event)) = monitors.next_event() => monitors.apply(&mut writer.watches.recorder, index, event),
            () = writer.next_event() => {}
            () = &mut stop => break,
        }
    }
    tracing::info!("stopping");
    let _ = tokio::time::timeout(DRAIN_TIMEOUT, writer.drain()).await;
    Ok(())
}
