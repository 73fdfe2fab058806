//! What else helps after a failure: warning Events and the last log lines. Whatever cannot be read is left out.

use std::time::Duration;

use futures::future::join_all;
use http::Method;
use kube::Client;
use serde::Serialize;
use serde_json::Value;

use crate::{
    api::{Blocker, Outcome, Reason, Reference, RolloutWatchStatus, Scope},
    json::Json,
    observe::{Source, request, resources_of},
    text,
};

const PATIENCE: Duration = Duration::from_secs(5);
const OBJECTS: usize = 3;
const EVENTS_EACH: usize = 3;
const LOG_LINES: usize = 20;
const LOG_BYTES: usize = 256 << 10;
const LINE_LENGTH: usize = 500;

#[derive(Default)]
pub struct Details {
    pub warnings: Vec<Warning>,
    pub logs: Vec<Log>,
}

#[derive(Serialize)]
pub struct Warning {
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

pub async fn gather(client: &Client, home: &str, target: &Reference, status: &RolloutWatchStatus) -> Details {
    if status.reason.outcome() == Some(Outcome::Success) || status.reason == Reason::InvalidSpec {
        return Details::default();
    }
    let own = status.target.split_once('/').filter(|_| target.name.is_some()).map(|(kind, name)| Blocker {
        kind: kind.into(),
        name: name.into(),
        namespace: match target.checked_scope() {
            Scope::Cluster => String::new(),
            Scope::Namespaced => target.namespace.as_deref().unwrap_or(home).into(),
        },
        ..Blocker::default()
    });
    let mut objects: Vec<&Blocker> = Vec::new();
    for object in status.blockers.iter().take(OBJECTS).chain(&own) {
        if !objects.iter().any(|known| (&known.kind, &known.name) == (&object.kind, &object.name)) {
            objects.push(object);
        }
    }
    let (warnings, logs): (Vec<_>, Vec<_>) =
        join_all(objects.iter().map(|object| about(client, object))).await.into_iter().unzip();
    Details { warnings: warnings.into_iter().flatten().collect(), logs: logs.into_iter().flatten().collect() }
}

async fn about(client: &Client, object: &Blocker) -> (Vec<Warning>, Vec<Log>) {
    let pod = match object.kind.as_str() {
        "Pod" => briefly(async { request::get(client, &pod_path(object), request::JSON).await.ok() }).await,
        _ => Value::Null,
    };
    futures::join!(briefly(warnings(client, object, pod.text("metadata.uid"))), briefly(logs(client, object, &pod)))
}

fn pod_path(pod: &Blocker) -> String {
    format!("{}/{}", request::collection_path("v1", &pod.namespace, "pods"), request::escape(&pod.name))
}

async fn briefly<T: Default>(work: impl Future<Output = Option<T>>) -> T {
    tokio::time::timeout(PATIENCE, work).await.ok().flatten().unwrap_or_default()
}

/// A `uid`, unless empty, tells a StatefulSet's pod from the earlier ones of its name.
async fn warnings(client: &Client, object: &Blocker, uid: &str) -> Option<Vec<Warning>> {
    let about = [("involvedObject.kind", &object.kind), ("involvedObject.name", &object.name)];
    let source = Source {
        // Events about cluster-scoped objects are kept in the default namespace.
        path: request::collection_path(
            "v1",
            if object.namespace.is_empty() { "default" } else { &object.namespace },
            "events",
        ),
        field_selector: format!(
            "type=Warning,{}",
            about.map(|(field, value)| request::field_is(field, value)).join(",")
        ),
        ..Source::default()
    };
    let list = request::get(client, &source.uri(&[]), request::JSON).await.ok()?;
    let mut events: Vec<&Value> = list
        .list("items")
        .iter()
        .filter(|event| uid.is_empty() || ["", uid].contains(&event.text("involvedObject.uid")))
        .collect();
    events.sort_by_key(|event| {
        ["lastTimestamp", "series.lastObservedTime", "eventTime"].iter().find_map(|path| event.time(path))
    });
    let latest = events.iter().skip(events.len().saturating_sub(EVENTS_EACH)).map(|event| Warning {
        object: format!("{}/{}", object.kind, object.name),
        reason: text::sanitize(event.text("reason"), 63),
        message: text::sanitize(event.text("message"), LINE_LENGTH),
    });
    Some(latest.collect())
}

async fn logs(client: &Client, pod: &Blocker, json: &Value) -> Option<Vec<Log>> {
    let source = Source { path: format!("{}/log", pod_path(pod)), ..Source::default() };
    let mut logs = Vec::new();
    for status in json.list("status.initContainerStatuses").iter().chain(json.list("status.containerStatuses")) {
        let ended = status.int("state.terminated.exitCode");
        let crashed_before = ended.is_none() && status.at("lastState.terminated").is_object();
        let unready = status.at("state.running").is_object() && !status.flag("ready");
        if !(crashed_before || unready || ended.is_some_and(|code| code != 0)) {
            continue;
        }
        let (container, lines, bytes) = (status.text("name"), LOG_LINES.to_string(), LOG_BYTES.to_string());
        let previous = if crashed_before { "true" } else { "" };
        let uri = source.uri(&[
            ("container", container),
            ("previous", previous),
            ("tailLines", &lines),
            ("limitBytes", &bytes),
        ]);
        let Ok(response) = request::open(client, Method::GET, &uri, "*/*", Vec::new()).await else { continue };
        let log = request::read(response).await.unwrap_or_default();
        let lines: Vec<String> = String::from_utf8_lossy(&log).lines().take(LOG_LINES).map(harmless).collect();
        if !lines.is_empty() {
            logs.push(Log { pod: pod.name.clone(), container: text::sanitize(container, 63), lines });
        }
    }
    Some(logs)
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
        let resources = resources_of(client, &target.api_version, &mut Default::default()).await.ok()?;
        let found = resources
            .iter()
            .find(|it| [&it.kind, &it.plural].iter().any(|it| it.eq_ignore_ascii_case(target.type_name())))?;
        let namespace = if found.namespaced { target.namespace.as_deref().unwrap_or(home) } else { "" };
        let path = request::collection_path(&target.api_version, namespace, &found.plural);
        let list = request::get(client, &format!("{path}?limit=2000"), request::METADATA_LIST).await.ok()?;
        let names = list.list("items").iter().map(|item| item.text("metadata.name")).filter(|known| known != name);
        Some(text::sanitize(&text::suggestion(name, names), 300))
    })
    .await
}

#[cfg(test)]
mod tests {
    #[test]
    fn log_lines_cannot_steer_a_terminal() {
        assert_eq!(super::harmless("\tat \x1b]0;x\x07\r\u{9b}é"), r"    at \u{1b}]0;x\u{7}\r\u{9b}é");
    }
}
