//! Sends kube's requests under a timeout, which its client lacks.

use std::time::{Duration, Instant};

use http::{Request, header::RETRY_AFTER, response};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, PostParams},
    client::Body,
    core::{Resource, Status, response::StatusDetails},
};
use serde::de::DeserializeOwned;

use crate::{api_error::ApiError, cache::Collection, run::Unavailable};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// An apiserver that throttles is busy and not absent, so it is tried for this long before a command gives up.
pub const THROTTLING_TIMEOUT: Duration = Duration::from_secs(30);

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

/// Repeats a request for as long as it is throttled. This is for those that no loop of their own repeats.
pub async fn despite_throttling<T, E: Into<ApiError>, F: Future<Output = Result<T, E>>>(
    send: impl Fn() -> F,
) -> Result<T, ApiError> {
    let began = Instant::now();
    loop {
        let delay = match with_timeout(send()).await {
            Err(error) if error.is_throttled() && began.elapsed() < THROTTLING_TIMEOUT => error.retry_after(),
            answer => return answer,
        };
        tokio::time::sleep(delay).await;
    }
}

/// How long to keep trying a cluster that has so far only failed, the last time for this cause.
pub fn patience_with(cause: &Unavailable, usual: Duration) -> Duration {
    if cause.is_throttled() {
        THROTTLING_TIMEOUT
    } else {
        usual
    }
}

/// The parameters of every write, which name this program in `managedFields`.
pub fn write_params() -> PostParams {
    PostParams {
        field_manager: Some("rolloutwatch".into()),
        ..PostParams::default()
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

/// kube leaves a parameter out if it is `None`.
pub fn non_empty(parameter: &str) -> Option<String> {
    (!parameter.is_empty()).then(|| parameter.to_owned())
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
    Err(refusal(&head, &body.collect_bytes().await?).into())
}

/// Sends a request under the timeout, and decodes the answer. `Client::request` would lose the `Retry-After` header.
pub async fn fetch<T: DeserializeOwned>(client: &Client, request: Request<Vec<u8>>) -> Result<T, ApiError> {
    let read = async { Ok::<_, ApiError>(open(client, request).await?.collect_bytes().await?) };
    Ok(serde_json::from_slice(&with_timeout(read).await?)?)
}

/// Describes an unsuccessful response. The apiserver's throttling sends no `Status`, and its delay only as a header.
pub fn refusal(head: &response::Parts, body: &[u8]) -> Status {
    let mut status: Status = serde_json::from_slice(body).unwrap_or_default();
    let header = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    if let Some(seconds) = header.and_then(|value| value.parse().ok()) {
        let details = status.details.get_or_insert(StatusDetails {
            name: String::new(),
            group: String::new(),
            kind: String::new(),
            uid: String::new(),
            causes: Vec::new(),
            retry_after_seconds: 0,
        });
        details.retry_after_seconds = seconds;
    }
    status.with_code(head.status.as_u16())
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
