//! What else helps after a failure: warning Events and the last log lines. Whatever cannot be read is left out.

use std::{fmt, time::Duration};

use futures::future::join_all;
use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use kube::{
    Api, Client,
    api::{ListParams, LogParams},
};
use serde::Serialize;

use crate::{
    api::{Blocker, Outcome, Reason, Reference, Scope},
    cache::{Collection, field_equals},
    library::Report,
    runtime::{request, served_resources},
    text,
};

/// The verdict is known already, so details get less time than other requests.
const DETAILS_TIMEOUT: Duration = Duration::from_secs(5);
const SUGGESTED_FROM: u32 = 2000;
const OBJECTS: usize = 3;
const EVENTS_EACH: usize = 3;
const LOG_LINES: usize = 20;
const LOG_BYTES: i64 = 256 << 10;
const LINE_LENGTH: usize = 500;

#[derive(Default)]
pub struct Details {
    pub warnings: Vec<WarningEvent>,
    pub logs: Vec<Log>,
}

#[derive(Serialize)]
pub struct WarningEvent {
    pub object: String,
    pub reason: String,
    pub message: String,
}

#[derive(Serialize)]
pub struct Log {
    pub pod: String,
    pub container: String,
    pub lines: Vec<String>,
}

impl fmt::Display for WarningEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}: {}",
            text::sanitize(&self.object, 320),
            self.reason,
            self.message
        )
    }
}

impl Log {
    /// Returns text like `Pod/web-x, container app`.
    pub fn source(&self) -> String {
        format!("Pod/{}, container {}", text::sanitize(&self.pod, 253), self.container)
    }

    /// Returns a heading, and the lines set off below it.
    pub fn quoted(&self) -> Vec<String> {
        let mut quoted = vec![format!("Last log lines of {}:", self.source())];
        quoted.extend(self.lines.iter().map(|line| format!("  | {line}")));
        quoted
    }
}

pub async fn gather(client: &Client, home: &str, target: &Reference, report: &Report) -> Details {
    if report.reason.outcome() == Some(Outcome::Success) || report.reason == Reason::InvalidSpec {
        return Details::default();
    }
    let own = target.name.as_ref().map(|name| Blocker {
        // The report spells the kind as the cluster does, even if the spec gave the resource.
        kind: report.target.split('/').next().unwrap_or_default().into(),
        name: name.clone(),
        namespace: match target.checked_scope() {
            Scope::Cluster => String::new(),
            Scope::Namespaced => target.namespace.as_deref().unwrap_or(home).into(),
        },
        ..Blocker::default()
    });
    let mut objects: Vec<&Blocker> = Vec::new();
    for object in report.blockers.iter().take(OBJECTS).chain(&own) {
        if !objects.iter().any(|known| {
            [&known.kind, &known.namespace, &known.name] == [&object.kind, &object.namespace, &object.name]
        }) {
            objects.push(object);
        }
    }
    let (warnings, logs): (Vec<_>, Vec<_>) = join_all(objects.iter().map(|object| about(client, object)))
        .await
        .into_iter()
        .unzip();
    Details {
        warnings: warnings.into_iter().flatten().collect(),
        logs: logs.into_iter().flatten().collect(),
    }
}

async fn about(client: &Client, object: &Blocker) -> (Vec<WarningEvent>, Vec<Log>) {
    let pod = get_pod(client, object).await;
    futures::join!(
        briefly(warnings(client, object, pod.metadata.uid.as_deref())),
        briefly(logs(client, object, &pod))
    )
}

pub async fn logs_of(client: &Client, pod: &Blocker) -> Vec<Log> {
    briefly(logs(client, pod, &get_pod(client, pod).await)).await
}

/// The pod is empty if the object is of another kind, or cannot be read.
async fn get_pod(client: &Client, object: &Blocker) -> Pod {
    if object.kind != "Pod" {
        return Pod::default();
    }
    let pods = Api::<Pod>::namespaced(client.clone(), &object.namespace);
    briefly(async { pods.get(&object.name).await.ok() }).await
}

pub async fn briefly<T: Default>(work: impl Future<Output = Option<T>>) -> T {
    tokio::time::timeout(DETAILS_TIMEOUT, work)
        .await
        .ok()
        .flatten()
        .unwrap_or_default()
}

/// An Event's UID tells an object, such as a Job that was tried again, from the earlier ones of its name.
async fn warnings(client: &Client, object: &Blocker, uid: Option<&str>) -> Option<Vec<WarningEvent>> {
    // Events about cluster-scoped objects are kept in the default namespace.
    let namespace = if object.namespace.is_empty() {
        "default"
    } else {
        &object.namespace
    };
    let terms = [
        ("involvedObject.kind", &object.kind),
        ("involvedObject.name", &object.name),
    ];
    let params = ListParams::default().fields(&terms.map(|(field, value)| field_equals(field, value)).join(","));
    let mut events = Api::<Event>::namespaced(client.clone(), namespace)
        .list(&params)
        .await
        .ok()?
        .items;
    events.sort_by_key(|event| {
        let observed = event
            .series
            .as_ref()
            .and_then(|series| series.last_observed_time.as_ref())
            .or(event.event_time.as_ref());
        event
            .last_timestamp
            .as_ref()
            .map(|time| time.0)
            .or(observed.map(|time| time.0))
    });
    // A kubelet gives its node's name for a UID, so the Events of one Node do not agree.
    let newest = if object.kind == "Node" { None } else { events.last() };
    let uid = uid
        .map(String::from)
        .or(newest.and_then(|event| event.involved_object.uid.clone()));
    events.retain(|event| {
        let about = event.involved_object.uid.as_ref();
        event.type_.as_deref() == Some("Warning") && about.zip(uid.as_ref()).is_none_or(|(about, uid)| about == uid)
    });
    let latest = events
        .iter()
        .skip(events.len().saturating_sub(EVENTS_EACH))
        .map(|event| WarningEvent {
            object: format!("{}/{}", object.kind, object.name),
            reason: text::sanitize(event.reason.as_deref().unwrap_or_default(), 63),
            message: text::sanitize(event.message.as_deref().unwrap_or_default(), LINE_LENGTH),
        });
    Some(latest.collect())
}

async fn logs(client: &Client, blocker: &Blocker, pod: &Pod) -> Option<Vec<Log>> {
    let status = pod.status.as_ref()?;
    let pods = Collection {
        api_version: "v1".into(),
        resource: "pods".into(),
        namespace: blocker.namespace.clone(),
        ..Collection::default()
    };
    let mut logs = Vec::new();
    let lists = [&status.init_container_statuses, &status.container_statuses];
    let containers: Vec<&ContainerStatus> = lists.into_iter().flatten().flatten().collect();
    for container in containers {
        let Some(params) = log_params(container) else { continue };
        // `Api::logs` fails on a log that is not UTF-8, as one that `limit_bytes` cuts in mid-character is not.
        let get = request::builder(&pods).logs(&blocker.name, &params).ok()?;
        let Ok(body) = request::open(client, get).await else {
            continue;
        };
        let log = body.collect_bytes().await.unwrap_or_default();
        let lines: Vec<String> = String::from_utf8_lossy(&log)
            .lines()
            .take(LOG_LINES)
            .map(harmless)
            .collect();
        if !lines.is_empty() {
            logs.push(Log {
                pod: blocker.name.clone(),
                container: text::sanitize(&container.name, 63),
                lines,
            });
        }
    }
    Some(logs)
}

/// Which log to read, if the container has failed or is not ready.
fn log_params(container: &ContainerStatus) -> Option<LogParams> {
    let state = container.state.clone().unwrap_or_default();
    let exit_code = state.terminated.map(|terminated| terminated.exit_code);
    let crashed_before = exit_code.is_none()
        && container
            .last_state
            .as_ref()
            .is_some_and(|last| last.terminated.is_some());
    let is_unready = state.running.is_some() && !container.ready;
    (crashed_before || is_unready || exit_code.is_some_and(|code| code != 0)).then(|| LogParams {
        container: Some(container.name.clone()),
        previous: crashed_before,
        tail_lines: Some(LOG_LINES as i64),
        limit_bytes: Some(LOG_BYTES),
        ..LogParams::default()
    })
}

/// Keeps the indentation, and spells out what a terminal would obey.
fn harmless(line: &str) -> String {
    let spell = |c: char| match c {
        '\t' => "    ".into(),
        _ if text::is_unsafe(c) => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    line.chars().take(LINE_LENGTH).map(spell).collect()
}

/// "; did you mean x?" for a named target that does not exist, or nothing.
pub async fn nearest_name(client: &Client, home: &str, target: &Reference) -> String {
    briefly(async {
        let name = target.name.as_ref()?;
        let resources = served_resources(client, &target.api_version).await.ok()?;
        let is_wanted = |name: &str| name.eq_ignore_ascii_case(target.type_name());
        let served = resources
            .into_iter()
            .find(|served| is_wanted(&served.kind) || is_wanted(&served.plural))?;
        let namespace = if served.namespaced {
            target.namespace.as_deref().unwrap_or(home)
        } else {
            ""
        };
        let collection = Collection {
            api_version: served.api_version,
            resource: served.plural,
            namespace: namespace.into(),
            ..Collection::default()
        };
        let list = request::api(client, &collection)
            .list_metadata(&ListParams::default().limit(SUGGESTED_FROM))
            .await
            .ok()?;
        let names = list
            .iter()
            .filter_map(|object| object.metadata.name.as_deref())
            .filter(|known| known != name);
        Some(text::sanitize(&text::suggestion(name, names), 300))
    })
    .await
}

#[cfg(test)]
mod tests {
    #[test]
    fn log_lines_cannot_steer_a_terminal() {
        assert_eq!(
            super::harmless("\tat \x1b]0;x\x07\r\u{9b}é"),
            r"    at \u{1b}]0;x\u{7}\r\u{9b}é"
        );
    }
}
