//! A lower bound for the benchmark: a process that turns each event of a Deployment into one status write, and does
//! nothing else.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use futures::{StreamExt, stream};
use http::Method;
use kube::Client;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{self, CONCURRENCY, DEPLOYMENTS, Metadata, Seen, WATCHES, within};

pub const READY: &str = "relaying";

/// `status` is the file of a status that the controller wrote. A Deployment's watch has its name, and `suffix`.
pub fn run(status: &Path, suffix: &str) {
    let status: Value = serde_json::from_slice(&std::fs::read(status).unwrap()).unwrap();
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(relay(status, suffix));
}

async fn relay(status: Value, suffix: &str) {
    #[derive(Deserialize)]
    struct Page {
        items: Vec<Seen>,
    }
    let client = Client::try_default().await.unwrap();
    let versions = RefCell::new(HashMap::new());
    api::list(&client, WATCHES, |page| {
        let watches = serde_json::from_str::<Page>(page).unwrap().items.into_iter();
        versions
            .borrow_mut()
            .extend(watches.map(|watch| (watch.metadata.name, watch.metadata.resource_version)));
    })
    .await;
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let version = api::present_version(&client, DEPLOYMENTS).await;
    tokio::spawn(api::watch(client.clone(), DEPLOYMENTS, version, move |deployment| {
        drop(sender.send(deployment.metadata))
    }));
    println!("{READY}");

    let write = async |Metadata {
                           namespace,
                           name,
                           resource_version,
                           ..
                       }| {
        let name = name + suffix;
        let metadata = json!({"name": name, "resourceVersion": versions.borrow()[&name]});
        let mut watch = json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutWatch", "metadata": metadata, "status": status});
        // A write that changes nothing would not be stored.
        watch["status"]["revision"] = format!("{resource_version:0>16}").into();
        let path = format!(
            "{}/{name}/status?fieldManager=rolloutwatch&fieldValidation=Ignore",
            within(WATCHES, &namespace)
        );
        let written = api::write(&client, Method::PUT, &path, &watch).await;
        versions.borrow_mut().insert(name, written.resource_version);
    };
    stream::poll_fn(|context| events.poll_recv(context))
        .for_each_concurrent(CONCURRENCY, write)
        .await;
}
