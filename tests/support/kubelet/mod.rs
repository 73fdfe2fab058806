//! A simulated scheduler and kubelet: binds pods, writes their statuses and warning Events, and finishes their deletion.
//!
//! Each step follows from the pod, its volumes, the Nodes and the time.

pub mod behaviour;
mod container;
mod node;
mod pod;
mod scheduler;
mod step;
mod warnings;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{Stream, StreamExt};
use kube::api::DynamicObject;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;

pub use self::behaviour::BEHAVIOUR;
use self::behaviour::Behaviour;
pub use self::node::node_status;
use self::node::{Nodes, is_alive};
use self::pod::Next;
pub use self::scheduler::GENERAL_PURPOSE;
use self::step::Step;
use self::warnings::{Recorder, Warning};
use super::objects::{Kind, NODE, POD};

/// How often a pod is looked at while only time can move it on.
const TICK: Duration = Duration::from_millis(200);

/// The namespaces whose tests are over.
pub type RetiredNamespaces = Arc<Mutex<HashSet<String>>>;

pub async fn run(client: Client, retired: RetiredNamespaces) {
    let nodes = watch::Sender::new(Nodes::new());
    tokio::join!(track_nodes(&client, &nodes), track_pods(&client, &nodes, &retired));
}

fn events(client: &Client, kind: Kind) -> impl Stream<Item = Event<DynamicObject>> + Unpin {
    let api = Api::all_with(client.clone(), &kind.resource());
    let pause_on_error = |event: Result<_, _>| async move {
        if event.is_err() {
            sleep(TICK).await;
        }
        event.ok()
    };
    watcher::watcher(api, watcher::Config::default())
        .filter_map(pause_on_error)
        .boxed()
}

async fn track_nodes(client: &Client, nodes: &watch::Sender<Nodes>) {
    let (mut events, mut listed) = (events(client, NODE), Nodes::new());
    while let Some(event) = events.next().await {
        match event {
            Event::Init => listed.clear(),
            Event::InitApply(node) => drop(listed.insert(node.name_any(), json!(node))),
            Event::InitDone => drop(nodes.send_replace(std::mem::take(&mut listed))),
            Event::Apply(node) => nodes.send_modify(|nodes| drop(nodes.insert(node.name_any(), json!(node)))),
            Event::Delete(node) => nodes.send_modify(|nodes| drop(nodes.remove(&node.name_any()))),
        }
    }
}

/// Gives each pod a task, which ends when its sender is dropped.
async fn track_pods(client: &Client, nodes: &watch::Sender<Nodes>, retired: &RetiredNamespaces) {
    let mut events = events(client, POD);
    let mut pods = HashMap::<_, watch::Sender<Value>>::new();
    let mut listed = HashSet::new();
    while let Some(event) = events.next().await {
        match event {
            Event::Init => listed.clear(),
            Event::InitDone => pods.retain(|uid, _| listed.contains(uid)),
            Event::InitApply(pod) | Event::Apply(pod) => {
                listed.insert(pod.uid());
                if let Some(sender) = pods.get(&pod.uid()) {
                    sender.send_replace(json!(pod));
                } else {
                    let (sender, receiver) = watch::channel(json!(pod));
                    pods.insert(pod.uid(), sender);
                    tokio::spawn(tend(client.clone(), receiver, nodes.subscribe(), retired.clone()));
                }
            }
            Event::Delete(pod) => {
                listed.remove(&pod.uid());
                pods.remove(&pod.uid());
            }
        }
    }
}

async fn tend(
    client: Client,
    mut states: watch::Receiver<Value>,
    mut nodes: watch::Receiver<Nodes>,
    retired: RetiredNamespaces,
) {
    let mut recorder = Recorder::default();
    loop {
        let pod = states.borrow_and_update().clone();
        if retired
            .lock()
            .unwrap()
            .contains(pod["metadata"]["namespace"].as_str().unwrap())
        {
            return;
        }
        let failed_mount = warnings::failed_mount(&client, &pod).await;
        let (step, warnings) = next_step(&pod, &nodes.borrow_and_update(), failed_mount);
        for warning in warnings {
            recorder.record(&client, &pod, warning).await;
        }
        let (look_again, written) = match step {
            Step::AwaitChange => (false, false),
            Step::AwaitTime => (true, false),
            write => {
                let written = client.request_text(request(&pod, write)).await.is_ok();
                (!written, written)
            }
        };
        let open = tokio::select! {
            changed = states.changed() => changed.is_ok(),
            // Until the event of a write arrives, another step would start from the old pod and conflict.
            changed = nodes.changed(), if !written => changed.is_ok(),
            () = sleep(TICK), if look_again => true,
        };
        if !open {
            return;
        }
    }
}

fn next_step(pod: &Value, nodes: &Nodes, failed_mount: Option<Warning>) -> (Step, Vec<Warning>) {
    let Some(node) = pod["spec"]["nodeName"].as_str() else {
        return (scheduler::schedule(pod, nodes), Vec::new());
    };
    let next = if !nodes.get(node).is_some_and(is_alive) {
        Next::settled(pod::status_on_dead_node(pod))
    } else if pod["metadata"]["deletionTimestamp"].is_null() || Behaviour::pod_is(pod, "lingers") {
        pod::next(pod, failed_mount)
    } else if !pod::has_ended(pod) {
        Next::settled(pod::killed_status(pod))
    } else if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
        // Only a finalizer still holds the pod.
        Next::settled(pod["status"].clone())
    } else {
        return (Step::Remove, Vec::new());
    };
    let step = if next.status != pod["status"] {
        Step::WriteStatus(next.status)
    } else if next.awaits_time {
        Step::AwaitTime
    } else {
        Step::AwaitChange
    };
    (step, next.warnings)
}

/// Every write is conditional, so a step that was worked out from an old state is refused.
fn request(pod: &Value, step: Step) -> http::Request<Vec<u8>> {
    let [namespace, name, uid, version] =
        ["namespace", "name", "uid", "resourceVersion"].map(|field| pod["metadata"][field].as_str().unwrap());
    let metadata = json!({"name": name, "uid": uid, "resourceVersion": version});
    let (method, subresource, body) = match step {
        Step::Bind(node) => (
            "POST",
            "/binding",
            json!({"metadata": metadata, "target": {"name": node}}),
        ),
        Step::WriteStatus(status) => (
            "PUT",
            "/status",
            json!({"metadata": pod["metadata"], "spec": pod["spec"], "status": status}),
        ),
        Step::Remove => (
            "DELETE",
            "",
            json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}),
        ),
        Step::AwaitTime | Step::AwaitChange => unreachable!("waiting needs no request"),
    };
    http::Request::builder()
        .method(method)
        .uri(format!("/api/v1/namespaces/{namespace}/pods/{name}{subresource}"))
        .header("Content-Type", "application/json")
        .header("User-Agent", "kubelet")
        .body(body.to_string().into_bytes())
        .unwrap()
}
