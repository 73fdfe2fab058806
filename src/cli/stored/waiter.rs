//! Follows one stored watch.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::stage;
use crate::{
    api::{NO_CONTROLLER, Reason, Reference, RolloutWatchStatus},
    api_error::ApiError,
    cache::{Collection, StreamEvent, field_equals},
    cli::{
        args::AwaitedStage,
        details,
        display::{Display, title},
        error::{CliError, InputError},
        kubectl_flags::KubectlFlags,
    },
    library::{FIRST_CONTACT_TIMEOUT, Report},
    runtime::{
        Restarts, Task, list_watch, now, request, sleep_until,
        stored_watch::{RawWatch, StoredWatch, WatchKind, WatchSpec},
    },
    time::after,
};

/// How long past a watch's own timeout the controller is given to report it.
const CONTROLLER_ALLOWANCE: SignedDuration = SignedDuration::from_secs(60);

/// Where the watches are.
pub struct WatchPlace {
    pub client: Client,
    pub namespace: String,
    pub context: Option<String>,
    pub kubectl: KubectlFlags,
}

/// A run that is over, or has reached the stage that was awaited.
pub struct WaitResult {
    pub report: Report,
    pub target: Reference,
    /// The first status that was seen had the verdict. Clocks do not decide this, because the controller has its own.
    pub was_already_done: bool,
}

/// Follows the present run of one stored watch.
///
/// kube-runtime's `await_condition` does not serve: it shows nothing while it waits, fails on a spec that it cannot
/// decode, and would wait for ever on a list that is never answered.
pub struct Waiter<'a> {
    place: &'a WatchPlace,
    kind: WatchKind,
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
    pub fn new(place: &'a WatchPlace, kind: WatchKind, name: &'a str, timeout: Option<SignedDuration>) -> Self {
        Self {
            place,
            kind,
            name,
            began: now(),
            timeout,
            latest: None,
            is_in_list: false,
            was_watched: false,
        }
    }

    /// Returns once the stage is reached, or the run is over.
    pub async fn wait(mut self, display: &mut Display, stage: AwaitedStage) -> Result<WaitResult, CliError> {
        let collection = Collection {
            field_selector: field_equals("metadata.name", self.name),
            ..self.kind.collection(&self.place.namespace)
        };
        let (sender, mut events) = mpsc::channel(8);
        let (client, kind) = (self.place.client.clone(), self.kind);
        let title = title(
            &format!("{kind} {}", self.name),
            &[&self.place.namespace],
            self.place.context.as_deref(),
        );
        if kind == WatchKind::ReleaseWatch {
            display.show_as_release(&title);
        }
        let _stream = Task::spawn(async move {
            let sender = &sender;
            let report = |event| async move { _ = sender.send(event).await };
            let decode = |raw: &RawValue| Box::new(StoredWatch::decode(kind, RawWatch::new(raw)));
            list_watch(client, collection, &Restarts::default(), decode, report).await;
        });
        loop {
            let event = tokio::select! {
                Some(event) = events.recv() => event,
                () = display.keep_alive() => continue,
                () = sleep_until(self.deadline()) => {
                    return Err(CliError::NoVerdictInTime { watch: self.name.into(), message: self.status().message });
                }
            };
            let is_first_sight = self.latest.is_none();
            let Some(status) = self.apply(event).await? else {
                continue;
            };
            // A status of an earlier run is not shown, and so has no time at which it began.
            let current = self.latest.as_ref().filter(|_| status.began_at.is_some());
            let members = current.into_iter().flat_map(|watch| &watch.status.members);
            let mut report = Report::of(status, members.cloned().map(Arc::new).collect());
            self.place.kubectl.add_to_report(&mut report);
            display.introduce(&format!("{title}: following {}", self.subject()));
            let is_done = report.done_at.is_some();
            if is_done || stage::is_reached(stage, &report) {
                return Ok(WaitResult {
                    report,
                    target: self.target().cloned().unwrap_or_default(),
                    was_already_done: is_done && is_first_sight,
                });
            }
            display.show_stored(report);
        }
    }

    fn target(&self) -> Option<&Reference> {
        match &self.latest.as_ref()?.spec {
            Ok(WatchSpec::Rollout(spec)) => Some(&spec.target),
            _ => None,
        }
    }

    /// Returns what the first line says is followed.
    fn subject(&self) -> String {
        let Some(target) = self.target() else {
            return if self.kind == WatchKind::ReleaseWatch {
                "its members"
            } else {
                "its target"
            }
            .into();
        };
        match &target.namespace {
            Some(own) if *own != self.place.namespace => format!("{} in namespace {own}", target.label()),
            _ => target.label(),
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
                let message = format!("Cannot read the watch: {cause}. Trying again.");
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
        } = self.kind.collection(&self.place.namespace);
        let watch = Reference {
            api_version,
            resource: Some(resource),
            name: Some(self.name.into()),
            ..Reference::default()
        };
        let suggestion = details::nearest_name(&self.place.client, &self.place.namespace, &watch).await;
        InputError::UnknownWatch {
            kind: self.kind,
            namespace: self.place.namespace.clone(),
            name: self.name.into(),
            suggestion,
        }
    }
}
