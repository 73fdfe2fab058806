//! `create` and `wait`: the commands for watches that the controller runs.

use http::Method;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
use serde_json::json;
use tokio::sync::{Notify, mpsc};

use super::{
    Error, Exit,
    args::{Output, WatchArgs},
    child::Signals,
    connect::Connection,
    details,
    display::Display,
    follow::FIRST_CONTACT,
    print, spec, to_yaml,
};
use crate::{
    api::{GoDuration, NO_CONTROLLER, Reason, Reference, RolloutWatchStatus},
    controller::{self, API_VERSION, PLURAL, Stored},
    engine::sleep_until,
    json::Json,
    observe::{self, Event, Failure, Source, Task, now, request},
    stages::{Dialect, Plan},
};

const DEFAULT_TTL: i32 = 86_400;
/// How long past a watch's own timeout the controller is given to say so.
const SLACK: SignedDuration = SignedDuration::from_secs(60);
const NOT_INSTALLED: &str =
    "the cluster has no RolloutWatch resource; install the chart, or use run or status, which need none";

pub async fn create(connection: &Connection, args: &WatchArgs, dry_run: bool) -> Result<Exit, Error> {
    let mut watch = spec::describe(connection, args).await?;
    watch.spec.ttl_seconds_after_finished.get_or_insert(DEFAULT_TTL);
    Plan::new(&watch.spec, Dialect::Fields)?;
    let target = &watch.spec.target;
    let stem = watch.metadata.at("name").as_str().or(target.name.as_deref()).unwrap_or(target.type_name());
    let mut metadata = json!({"name": fresh_name(stem), "namespace": spec::given_namespace(connection, &watch)?,
                              "labels": watch.metadata.at("labels"), "annotations": watch.metadata.at("annotations")});
    metadata.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    let manifest = json!({"apiVersion": API_VERSION, "kind": "RolloutWatch", "metadata": metadata, "spec": watch.spec});
    if dry_run {
        print(to_yaml(&manifest)?);
        return Ok(Exit::Success);
    }

    let (client, namespace) = (connection.client().await?, spec::namespace(connection, &watch).await?);
    let path = request::collection_path(API_VERSION, &namespace, PLURAL);
    match request::exchange(&client, Method::POST, &path, request::METADATA, manifest.to_string().into_bytes()).await {
        Err(failure @ Failure { code: 404, .. }) if !failure.message.contains("namespaces") => {
            return Err(NOT_INSTALLED.to_owned().into());
        }
        answer => answer?,
    };
    let (name, mut display) = (manifest.text("metadata.name"), Display::beside_stdout());
    let (status, _) = follow(&client, &namespace, name, None, &mut display, |status| status.armed_at.is_some()).await?;
    if status.armed_at.is_none() {
        return Err(Exit::of(status.reason).because(format!("{name} ended {}: {}", status.reason, status.message)));
    }
    print(name);
    Ok(Exit::Success)
}

fn fresh_name(stem: &str) -> String {
    let stem: String =
        stem.chars().take(50).map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' }).collect();
    let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
    format!("{}-{suffix}", stem.trim_matches('-')).trim_start_matches('-').into()
}

pub async fn wait(
    connection: &Connection,
    name: &str,
    timeout: Option<GoDuration>,
    output: Output,
) -> Result<Exit, Error> {
    let name = match name.split_once('/') {
        Some((type_, name)) if type_ == "rw" || type_.to_lowercase().starts_with("rolloutwatch") => name,
        Some(_) => {
            return Err(format!("wait takes the name of a RolloutWatch; to follow {name} itself, use status").into());
        }
        None => name,
    };
    let timeout = timeout.map(|timeout| timeout.length()).transpose()?;
    let (client, namespace) = (connection.client().await?, connection.namespace().await?);
    let mut display = Display::new(output);
    let (status, target) = follow(&client, &namespace, name, timeout, &mut display, |_| false).await?;
    display.conclude(&status, &details::gather(&client, &namespace, &target, &status).await);
    Ok(Exit::of(status.reason))
}

/// Follows the watch's present run until it is over, or until `enough`.
async fn follow(
    client: &Client,
    namespace: &str,
    name: &str,
    timeout: Option<SignedDuration>,
    display: &mut Display,
    enough: impl Fn(&RolloutWatchStatus) -> bool,
) -> Result<(RolloutWatchStatus, Reference), Error> {
    let path = request::collection_path(API_VERSION, namespace, PLURAL);
    let source = Source { path, field_selector: request::named(name), ..Source::default() };
    let (out, mut events) = mpsc::channel(8);
    let reader = client.clone();
    let _feed =
        Task::spawn(
            async move { observe::follow(reader, source, &Notify::new(), controller::decode, |it| it, out).await },
        );
    let mut signals = Signals::listen()?;
    let began = now();
    let mut deadline = timeout.filter(SignedDuration::is_positive).map(|timeout| began + timeout);
    let (mut run, mut shown, mut listed, mut watching) = (None, RolloutWatchStatus::default(), false, false);
    loop {
        let event = tokio::select! {
            Some(event) = events.recv() => event,
            () = display.keep_alive() => continue,
            signal = signals.next() => return Err(Exit::Signal(signal.as_raw()).because(format!("interrupted; {name} goes on"))),
            () = sleep_until(deadline) => return Err(Exit::OutOfTime.because(format!("{name} has no verdict in time: {}", shown.message))),
        };
        let watch = match event {
            Event::Applied(watch) => watch,
            Event::Page(mut watches) if !watches.is_empty() => watches.remove(0),
            Event::Listing => {
                listed = false;
                continue;
            }
            Event::Listed { .. } if !listed && run.is_none() => return Err(not_found(client, namespace, name).await),
            Event::Listed { .. } if !listed => return Err(deleted(name)),
            Event::Deleted(_) => return Err(deleted(name)),
            Event::Failed(Failure { code: 404, .. }, _) if run.is_none() => {
                return Err(NOT_INSTALLED.to_owned().into());
            }
            Event::Failed(failure @ Failure { code: 401 | 403, .. }, _) if !watching => return Err(failure.into()),
            Event::Failed(failure, _) if run.is_none() && now() > began + FIRST_CONTACT => return Err(failure.into()),
            Event::Failed(failure, _) => {
                let message = format!("Cannot read the watch: {failure}; trying again");
                display.show(&RolloutWatchStatus { reason: Reason::Disconnected, message, ..shown.clone() });
                continue;
            }
            Event::Watching => {
                watching = true;
                continue;
            }
            Event::Resumed => {
                display.show(&shown);
                continue;
            }
            Event::Page(_) | Event::Listed { .. } => continue,
        };
        listed = true;
        let identity = (watch.identity.uid.clone(), watch.run_hash.clone());
        if *run.get_or_insert_with(|| identity.clone()) != identity {
            return Err(Exit::Failure.because(format!("{name} began another run before this one had a verdict")));
        }
        if timeout.is_none() {
            deadline = own_deadline(&watch, began);
        }
        shown = present_status(&watch);
        if shown.done_at.is_some() || enough(&shown) {
            return Ok((shown, watch.spec.map(|spec| spec.target).unwrap_or_default()));
        }
        display.show(&shown);
    }
}

/// The stored status, unless that is of an earlier run.
fn present_status(watch: &Stored) -> RolloutWatchStatus {
    match watch.status.observed_generation >= watch.generation || watch.status.run.spec == watch.run_hash {
        true => watch.status.clone(),
        false => RolloutWatchStatus { message: NO_CONTROLLER.into(), ..RolloutWatchStatus::default() },
    }
}

/// If no controller is running, nobody else will ever say that time is up.
fn own_deadline(watch: &Stored, began: Timestamp) -> Option<Timestamp> {
    let timeout = watch.spec.as_ref().ok()?.timeout.length().ok().filter(SignedDuration::is_positive)?;
    let stored = present_status(watch).deadline.map(|deadline| deadline.0.max(began));
    stored.unwrap_or(began + timeout).checked_add(SLACK).ok()
}

fn deleted(name: &str) -> Error {
    Exit::Failure.because(format!("{name} was deleted before it had a verdict"))
}

async fn not_found(client: &Client, namespace: &str, name: &str) -> Error {
    let watch = Reference {
        api_version: API_VERSION.into(),
        resource: Some(PLURAL.into()),
        name: Some(name.into()),
        ..Reference::default()
    };
    format!(
        "namespace {namespace} has no RolloutWatch {name}{}",
        details::nearest_name(client, namespace, &watch).await
    )
    .into()
}
