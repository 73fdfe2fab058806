//! The writes to a watch. Each is conditional on the version that it was decided on.

use std::borrow::Cow;

use http::{HeaderValue, Request, header};
use kube::{
    Client, Resource,
    api::{DeleteParams, Preconditions},
};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    api::RolloutWatch,
    api_error::ApiError,
    json::Json,
    runtime::{request, stored_watch::Identity},
};

const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// The status of a wide run is large, so it is passed on as the JSON that it is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatusUpdate<'a> {
    api_version: Cow<'static, str>,
    kind: String,
    metadata: Value,
    status: &'a RawValue,
}

/// Returns the watch's new version.
pub async fn replace_status(
    client: &Client,
    watch: &Identity,
    version: u64,
    status: &RawValue,
) -> Result<u64, ApiError> {
    let body = StatusUpdate {
        api_version: RolloutWatch::api_version(&()),
        kind: watch.kind.to_string(),
        metadata: json!({"name": watch.name, "namespace": watch.namespace, "uid": watch.uid, "resourceVersion": version.to_string()}),
        status,
    };
    let params = request::write_params();
    let builder = request::builder(&watch.kind.collection(&watch.namespace));
    let mut put = builder.replace_subresource("status", &watch.name, &params, serde_json::to_vec(&body)?)?;
    // The apiserver's work on this request sets the pace of verdicts. `Api::replace_status` cannot spare it the strict
    // decoding of the body, or the encoding of the whole watch in the answer.
    let uri = format!("{}&fieldValidation=Ignore", put.uri());
    *put.uri_mut() = uri.parse().map_err(|error| ApiError::transport(&error))?;
    let answer = send_for_metadata(client, put).await?;
    Ok(answer.text("metadata.resourceVersion").parse().unwrap_or(version))
}

/// Returns only the metadata of the object that the request has written.
pub async fn send_for_metadata(client: &Client, mut write: Request<Vec<u8>>) -> Result<Value, ApiError> {
    let accept = HeaderValue::from_static(ONLY_METADATA);
    write.headers_mut().insert(header::ACCEPT, accept);
    request::with_timeout(client.request(write)).await
}

pub async fn delete(client: &Client, watch: &Identity, version: u64) -> Result<(), ApiError> {
    let preconditions = Preconditions {
        uid: Some(watch.uid.to_string()),
        resource_version: Some(version.to_string()),
    };
    // The answer holds the watch, whose spec may not decode, so the `Api` is untyped.
    let api = request::api(client, &watch.kind.collection(&watch.namespace));
    request::with_timeout(api.delete(&watch.name, &DeleteParams::default().preconditions(preconditions))).await?;
    Ok(())
}
