//! Bare requests and watch streams, which add as little as they can to what is measured.

use futures::{AsyncBufReadExt, StreamExt, stream};
use http::{Method, Request, header};
use kube::Client;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::RUNTIME;

/// The number of requests in flight, which is the same as in the controller.
pub const CONCURRENCY: usize = 16;
pub const WATCHES: &str = "/apis/rolloutwatch.io/v1alpha1/rolloutwatches";
pub const DEPLOYMENTS: &str = "/apis/apps/v1/deployments";
pub const REPLICA_SETS: &str = "/apis/apps/v1/replicasets";
pub const PODS: &str = "/api/v1/pods";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Seen {
    pub metadata: Metadata,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub generation: usize,
    pub resource_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub reason: String,
}

/// `collection`, narrowed to a namespace.
pub fn within(collection: &str, namespace: &str) -> String {
    let (group, resource) = collection.rsplit_once('/').unwrap();
    format!("{group}/namespaces/{namespace}/{resource}")
}

/// A PATCH is a merge patch.
pub async fn write(client: &Client, method: Method, path: &str, body: &Value) -> Metadata {
    let content = if method == Method::PATCH {
        "application/merge-patch+json"
    } else {
        "application/json"
    };
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header(header::CONTENT_TYPE, content);
    let request = request
        .header(header::ACCEPT, METADATA)
        .body(body.to_string().into_bytes())
        .unwrap();
    client
        .request::<Seen>(request)
        .await
        .unwrap_or_else(|error| panic!("{path}: {error}"))
        .metadata
}

/// `path` is that of the object.
pub async fn patch_status(client: &Client, path: &str, patch: &Value) -> Metadata {
    write(
        client,
        Method::PATCH,
        &format!("{path}/status?fieldManager=simulated"),
        patch,
    )
    .await
}

/// This takes two writes, because a create ignores the status. It returns the UID.
pub async fn create_with_status(client: &Client, collection: &str, namespace: &str, mut object: Value) -> String {
    let collection = within(collection, namespace);
    let status = json!({"status": object["status"].take()});
    let created = write(client, Method::POST, &collection, &object).await;
    patch_status(client, &format!("{collection}/{}", created.name), &status)
        .await
        .uid
}

pub async fn read(client: &Client, path: &str) -> String {
    client
        .request_text(Request::get(path).body(Vec::new()).unwrap())
        .await
        .unwrap()
}

/// Hands over each page, undecoded.
pub async fn list(client: &Client, collection: &str, mut take: impl FnMut(&str)) {
    let mut token = String::new();
    loop {
        let page = read(client, &format!("{collection}?limit=500&continue={token}")).await;
        take(&page);
        token = page
            .split_once(r#""continue":""#)
            .and_then(|(_, rest)| rest.split('"').next())
            .unwrap_or("")
            .into();
        if token.is_empty() {
            return;
        }
    }
}

pub async fn present_version(client: &Client, collection: &str) -> String {
    serde_json::from_str::<Seen>(&read(client, &format!("{collection}?limit=1")).await)
        .unwrap()
        .metadata
        .resource_version
}

/// Hands over each change after that version, for ever.
pub async fn watch(client: Client, collection: &str, mut version: String, mut take: impl FnMut(Seen)) {
    #[derive(Deserialize)]
    struct Line {
        object: Seen,
    }
    loop {
        let request = Request::get(format!("{collection}?watch=true&resourceVersion={version}")).body(Vec::new());
        let mut lines = std::pin::pin!(client.request_stream(request.unwrap()).await.unwrap().lines());
        while let Some(Ok(line)) = lines.next().await {
            let Line { object } = serde_json::from_str(&line).unwrap_or_else(|_| panic!("the watch failed: {line}"));
            version.clone_from(&object.metadata.resource_version);
            take(object);
        }
    }
}

pub fn for_each<F: Future<Output = ()>>(numbers: impl Iterator<Item = usize>, work: impl FnMut(usize) -> F) {
    RUNTIME.block_on(stream::iter(numbers).for_each_concurrent(CONCURRENCY, work));
}
