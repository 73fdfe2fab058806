//! `create` and `wait`: the commands for watches that the controller runs.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Client, Resource, api::ListParams};
use serde_json::{json, value::RawValue};
use tokio::sync::mpsc;

use super::{
    args::{Output, WatchArgs},
    connect::Connection,
    details,
    display::Display,
    error::{CliError, Exit, InputError},
    output::{print, print_yaml},
    signals::Signals,
    spec,
};
use crate::{
    api::{GoDuration, NO_CONTROLLER, Reason, Reference, RolloutWatch, RolloutWatchStatus},
    api_error::ApiError,
    cache::{Collection, StreamEvent, field_equals},
    json::Json,
    library::{FIRST_CONTACT_TIMEOUT, Report},
    run::{HintStyle, Plan},
    runtime::{
        Restarts, Task, list_watch, now, request, sleep_until,
        stored_watch::{RawWatch, StoredWatch, WatchKind, WatchSpec},
    },
    time::after,
};

const DEFAULT_TTL: i32 = 86_400;
/// How long past a watch's own timeout the controller is given to report it.
const CONTROLLER_ALLOWANCE: SignedDuration = SignedDuration::from_secs(60);

pub async fn create(connection: &Connection, args: &WatchArgs, dry_run: bool) -> Result<Exit, CliError> {
    let mut watch = spec::describe(connection, args).await?;
    watch.spec.ttl_seconds_after_finished.get_or_insert(DEFAULT_TTL);
    Plan::new(&watch.spec, HintStyle::Fields)?;
    let target = &watch.spec.target;
    let name = fresh_name(
        watch
            .metadata
            .at("name")
            .as_str()
            .or(target.name.as_deref())
            .unwrap_or(target.type_name()),
    );
    let mut metadata = json!({"name": name, "namespace": spec::given_namespace(connection, &watch)?,
                              "labels": watch.metadata.at("labels"), "annotations": watch.metadata.at("annotations")});
    if let Some(fields) = metadata.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let manifest = json!({"apiVersion": RolloutWatch::api_version(&()), "kind": "RolloutWatch", "metadata": metadata, "spec": watch.spec});
    if dry_run {
        return print_yaml(&manifest).map(|()| Exit::Success);
    }

    let client = connection.client().await?;
    let namespace = spec::namespace(connection, &watch).await?;
    // The labels and annotations go as they were written, so that the apiserver can say what is wrong with them.
    let builder = request::builder(&WatchKind::RolloutWatch.collection(&namespace));
    let post = builder
        .create(&request::write_params(), manifest.to_string().into_bytes())
        .map_err(ApiError::from)?;
    match request::despite_throttling(|| request::open(&client, post.clone())).await {
        Err(ApiError::Status {
            code: 404, resource, ..
        }) if resource != "namespaces" => {
            return Err(InputError::NotInstalled(WatchKind::RolloutWatch).into());
        }
        answer => drop(answer?),
    }
    let waiter = Waiter::new(&client, WatchKind::RolloutWatch, &namespace, &name, None);
    let (report, _) = waiter
        .wait(&mut Display::beside_stdout(), |report| report.armed_at.is_some())
        .await?;
    if report.armed_at.is_none() {
        return Err(CliError::EndedUnarmed {
            watch: name,
            reason: report.reason,
            message: report.message,
        });
    }
    print(name)?;
    Ok(Exit::Success)
}

fn fresh_name(stem: &str) -> String {
    let stem: String = stem
        .chars()
        .take(50)
        .map(|c| {
            if c.is_ascii_alphanumeric() {
                c.to_ascii_lowercase()
            } else {
                '-'
            }
        })
        .collect();
    let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
    format!("{}-{suffix}", stem.trim_matches('-'))
        .trim_start_matches('-')
        .into()
}

pub async fn wait(
    connection: &Connection,
    name: &str,
    timeout: Option<GoDuration>,
    output: Output,
) -> Result<Exit, CliError> {
    let (kind, name) = match name.split_once('/') {
        Some((type_, own)) => (Some(kind_of(type_).ok_or(InputError::NotAWatch(name.into()))?), own),
        None => (None, name),
    };
    let timeout = timeout
        .map(|timeout| timeout.parse())
        .transpose()
        .map_err(InputError::from)?;
    let client = connection.client().await?;
    let namespace = connection.namespace().await?;
    let mut display = Display::new(output);
    let waiter = |kind| Waiter::new(&client, kind, &namespace, name, timeout);
    let mut outcome = waiter(kind.unwrap_or(WatchKind::RolloutWatch))
        .wait(&mut display, |_| false)
        .await;
    // A bare name is that of a RolloutWatch, unless only a ReleaseWatch has it.
    if kind.is_none()
        && matches!(
            outcome,
            Err(CliError::Input(InputError::UnknownWatch { .. }) | CliError::Access(_))
        )
        && exists(&client, WatchKind::ReleaseWatch, &namespace, name).await
    {
        outcome = waiter(WatchKind::ReleaseWatch).wait(&mut display, |_| false).await;
    }
    let (report, target) = outcome?;
    let details = details::gather(&client, &namespace, &target, &report).await;
    let exit = Exit::of(report.reason);
    display.conclude(report, &details)?;
    Ok(exit)
}

fn kind_of(type_: &str) -> Option<WatchKind> {
    match type_.to_lowercase().as_str() {
        "rw" => Some(WatchKind::RolloutWatch),
        "relw" => Some(WatchKind::ReleaseWatch),
        type_ if type_.starts_with("rolloutwatch") => Some(WatchKind::RolloutWatch),
        type_ if type_.starts_with("releasewatch") => Some(WatchKind::ReleaseWatch),
        _ => None,
    }
}

async fn exists(client: &Client, kind: WatchKind, namespace: &str, name: &str) -> bool {
    let named = ListParams::default().fields(&field_equals("metadata.name", name));
    let api = request::api(client, &kind.collection(namespace));
    let found = request::despite_throttling(|| api.list_metadata(&named)).await;
    found.is_ok_and(|found| !found.items.is_empty())
}

/// Follows the present run of one stored watch.
///
/// kube-runtime's `await_condition` does not serve: it shows nothing while it waits, fails on a spec that it cannot
/// decode, and would wait for ever on a list that is never answered.
struct Waiter<'a> {
    client: &'a Client,
    kind: WatchKind,
    namespace: &'a str,
    name: &'a str,
    began: Timestamp,
    /// The user's own limit. Without one, the watch's timeout counts.
    timeout: Option<SignedDuration>,
    /// The watch as it was last seen. Its UID and its run must stay the same.
    latest: Option<Box<StoredWatch>>,
    is_in_list: bool,
    was_watched: bool,
}

impl<'a> Waiter<'a> {
    fn new(
        client: &'a Client,
        kind: WatchKind,
        namespace: &'a str,
        name: &'a str,
        timeout: Option<SignedDuration>,
    ) -> Self {
        Self {
            client,
            kind,
            namespace,
            name,
            began: now(),
            timeout,
            latest: None,
            is_in_list: false,
            was_watched: false,
        }
    }

    /// Returns the report and the target once the run is over, or `is_enough`.
    async fn wait(
        mut self,
        display: &mut Display,
        is_enough: fn(&Report) -> bool,
    ) -> Result<(Report, Reference), CliError> {
        let collection = Collection {
            field_selector: field_equals("metadata.name", self.name),
            ..self.kind.collection(self.namespace)
        };
        let (sender, mut events) = mpsc::channel(8);
        let (client, kind) = (self.client.clone(), self.kind);
        if kind == WatchKind::ReleaseWatch {
            display.show_as_release(format!("{kind} {} in namespace {}", self.name, self.namespace));
        }
        let _stream = Task::spawn(async move {
            let sender = &sender;
            let report = |event| async move { _ = sender.send(event).await };
            let decode = |raw: &RawValue| Box::new(StoredWatch::decode(kind, RawWatch::new(raw)));
            list_watch(client, collection, &Restarts::default(), decode, report).await;
        });
        let mut signals = Signals::listen()?;
        loop {
            let event = tokio::select! {
                Some(event) = events.recv() => event,
                () = display.keep_alive() => continue,
                first = signals.next() => return Err(CliError::Interrupted { signal: first.signal.as_raw(), what: self.name.into() }),
                () = sleep_until(self.deadline()) => {
                    return Err(CliError::NoVerdictInTime { watch: self.name.into(), message: self.status().message });
                }
            };
            let Some(status) = self.apply(event).await? else {
                continue;
            };
            // A status of an earlier run is not shown, and so has no time at which it began.
            let current = self.latest.as_ref().filter(|_| status.began_at.is_some());
            let members = current.into_iter().flat_map(|watch| &watch.status.members);
            let report = Report::of(status, members.cloned().map(Arc::new).collect());
            if report.done_at.is_some() || is_enough(&report) {
                return Ok(match self.latest.map(|watch| watch.spec) {
                    Some(Ok(WatchSpec::Rollout(spec))) => (report, spec.target),
                    _ => (report, Reference::default()),
                });
            }
            display.show_stored(report);
        }
    }

    /// Returns the status to show, if the event gives one.
    async fn apply(&mut self, event: StreamEvent<Box<StoredWatch>>) -> Result<Option<RolloutWatchStatus>, CliError> {
        let deleted = || CliError::WatchDeleted {
            watch: self.name.into(),
        };
        match event {
            StreamEvent::Applied(watch) => return self.observe(watch).map(Some),
            StreamEvent::Page(mut watches) => return watches.pop().map(|watch| self.observe(watch)).transpose(),
            StreamEvent::Failed { cause, .. } => return self.disconnected(cause).map(Some),
            StreamEvent::Resumed => return Ok(Some(self.status())),
            StreamEvent::Deleted(_) => return Err(deleted()),
            StreamEvent::Listed { .. } if self.latest.is_none() => return Err(self.not_found().await.into()),
            StreamEvent::Listed { .. } if !self.is_in_list => return Err(deleted()),
            StreamEvent::Listing { .. } => self.is_in_list = false,
            StreamEvent::Watching => self.was_watched = true,
            StreamEvent::Listed { .. } | StreamEvent::Expired => {}
        }
        Ok(None)
    }

    fn observe(&mut self, watch: Box<StoredWatch>) -> Result<RolloutWatchStatus, CliError> {
        if self
            .latest
            .as_ref()
            .is_some_and(|known| known.identity.uid != watch.identity.uid || known.run_hash != watch.run_hash)
        {
            return Err(CliError::WatchReplaced {
                watch: self.name.into(),
            });
        }
        self.is_in_list = true;
        self.latest = Some(watch);
        Ok(self.status())
    }

    /// A failure ends the wait only if it shows that the watch could never be followed.
    fn disconnected(&self, cause: ApiError) -> Result<RolloutWatchStatus, CliError> {
        let never_read = self.latest.is_none();
        let patience = if cause.is_throttled() {
            request::THROTTLING_TIMEOUT
        } else {
            FIRST_CONTACT_TIMEOUT
        };
        match cause.code() {
            Some(404) if never_read => Err(InputError::NotInstalled(self.kind).into()),
            Some(401 | 403) if !self.was_watched => Err(cause.into()),
            _ if never_read && now() > self.began + patience => Err(cause.into()),
            _ => {
                let message = format!("Cannot read the watch: {cause}; trying again");
                Ok(RolloutWatchStatus {
                    reason: Reason::Disconnected,
                    message,
                    ..self.status()
                })
            }
        }
    }

    /// The stored status, unless that is of an earlier run.
    fn status(&self) -> RolloutWatchStatus {
        match &self.latest {
            None => RolloutWatchStatus::default(),
            Some(watch)
                if watch.status.overall.observed_generation >= watch.generation
                    || watch.status.overall.run.spec == watch.run_hash =>
            {
                watch.status.overall.clone()
            }
            Some(_) => RolloutWatchStatus {
                message: NO_CONTROLLER.into(),
                ..RolloutWatchStatus::default()
            },
        }
    }

    /// If no controller is running, nobody else will ever say that time is up.
    fn deadline(&self) -> Option<Timestamp> {
        if let Some(timeout) = self.timeout {
            return timeout.is_positive().then(|| after(self.began, timeout));
        }
        let spec = self.latest.as_ref()?.spec.as_ref().ok()?;
        let timeout = spec.timeout().parse().ok().filter(SignedDuration::is_positive)?;
        let stored = self.status().deadline.map(|deadline| deadline.0.max(self.began));
        Some(after(
            stored.unwrap_or(after(self.began, timeout)),
            CONTROLLER_ALLOWANCE,
        ))
    }

    async fn not_found(&self) -> InputError {
        let Collection {
            api_version, resource, ..
        } = self.kind.collection(self.namespace);
        let watch = Reference {
            api_version,
            resource: Some(resource),
            name: Some(self.name.into()),
            ..Reference::default()
        };
        let suggestion = details::nearest_name(self.client, self.namespace, &watch).await;
        InputError::UnknownWatch {
            kind: self.kind,
            namespace: self.namespace.into(),
            name: self.name.into(),
            suggestion,
        }
    }
}
