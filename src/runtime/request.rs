//! Sends kube's requests under a timeout, which its client lacks.

use std::time::Duration;

use http::Request;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams},
    client::Body,
    core::{Resource, Status},
};

use crate::{api_error::ApiError, cache::Collection};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

pub async fn with_timeout<T, E: Into<ApiError>>(request: impl Future<Output = Result<T, E>>) -> Result<T, ApiError> {
    within(REQUEST_TIMEOUT, request).await
}

pub async fn within<T, E: Into<ApiError>>(
    limit: Duration,
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, ApiError> {
    match tokio::time::timeout(limit, request).await {
        Ok(answer) => answer.map_err(Into::into),
        Err(_) => Err(ApiError::Timeout(limit)),
    }
}

pub fn api(client: &Client, collection: &Collection) -> Api<DynamicObject> {
    match collection.namespace.as_str() {
        "" => Api::all_with(client.clone(), &api_resource(collection)),
        namespace => Api::namespaced_with(client.clone(), namespace, &api_resource(collection)),
    }
}

/// kube's request builder, for the few requests whose answer [`Api`] would decode too eagerly.
pub fn builder(collection: &Collection) -> kube::core::Request {
    let namespace = Some(collection.namespace.as_str()).filter(|namespace| !namespace.is_empty());
    kube::core::Request::new(DynamicObject::url_path(&api_resource(collection), namespace))
}

/// The parameters of one page of a list. `continue_token` is empty for the first.
pub fn page_params(collection: &Collection, limit: u32, continue_token: &str) -> ListParams {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    ListParams {
        field_selector: given(&collection.field_selector),
        label_selector: given(&collection.label_selector),
        limit: Some(limit),
        continue_token: given(continue_token),
        ..ListParams::default()
    }
}

/// Sends a request, and returns the body of a successful response unread. The caller sets the timeout.
///
/// `Client::request_stream` would do, but it loses the HTTP status of an error whose body is JSON and no `Status`, as a
/// proxy's may be, and whether a stream is refused or only lost depends on that status.
pub async fn open(client: &Client, request: Request<Vec<u8>>) -> Result<Body, ApiError> {
    let (head, body) = client.send(request.map(Body::from)).await?.into_parts();
    if head.status.is_success() {
        return Ok(body);
    }
    let status: Status = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
    Err(status.with_code(head.status.as_u16()).into())
}

fn api_resource(
    Collection {
        api_version, resource, ..
    }: &Collection,
) -> ApiResource {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    // A URL does not hold the kind.
    ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: api_version.clone(),
        kind: String::new(),
        plural: resource.clone(),
    }
}
