//! Requests with a deadline, and their failures in a form that can be shown.

use std::{error::Error, fmt, time::Duration};

use http::{Method, Request, Response, header};
use kube::{Client, client::Body};
use serde_json::Value;

use crate::{json::Json, text};

/// The client has no read timeout of its own.
pub const PATIENCE: Duration = Duration::from_secs(15);

pub const JSON: &str = "application/json";
pub const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The HTTP status; 0 if there was no answer.
    pub code: u16,
    pub message: String,
    pub retry_after: Duration,
}

impl Failure {
    pub fn unanswered(message: impl fmt::Display) -> Self {
        Self { code: 0, message: text::sanitize(&message.to_string(), 300), retry_after: Duration::ZERO }
    }

    /// With the innermost cause, which is the one that says something.
    pub fn caused_by(error: &(dyn Error + 'static)) -> Self {
        Self::unanswered(std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error))
    }

    /// Whether the apiserver was unable to answer, rather than unwilling.
    pub fn is_outage(&self) -> bool {
        matches!(self.code, 0 | 429 | 500..)
    }

    pub fn from_status(code: u16, status: &Value) -> Self {
        let plain = http::StatusCode::from_u16(code).ok().and_then(|code| code.canonical_reason()).unwrap_or("error");
        let message = text::sanitize(status.at("message").as_str().unwrap_or(plain), 600);
        Self {
            code,
            message,
            retry_after: Duration::from_secs(status.count("details.retryAfterSeconds").min(10) as u64),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            0 => f.write_str(&self.message),
            code => write!(f, "{} (HTTP {code})", self.message),
        }
    }
}

/// Text as one segment of a path, or one value of a query.
pub fn escape(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes().map(|byte| if plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

/// One term of a field selector.
pub fn field_is(field: &str, value: &str) -> String {
    format!("{field}={}", value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\="))
}

pub fn named(name: &str) -> String {
    field_is("metadata.name", name)
}

pub fn api_path(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
        None => format!("/api/{}", escape(api_version)),
    }
}

/// An empty namespace is all of them.
pub fn collection_path(api_version: &str, namespace: &str, resource: &str) -> String {
    match namespace {
        "" => format!("{}/{}", api_path(api_version), escape(resource)),
        _ => format!("{}/namespaces/{}/{}", api_path(api_version), escape(namespace), escape(resource)),
    }
}

pub async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Err(Failure::unanswered(format_args!("the apiserver gave no answer in {}s", limit.as_secs())));
    tokio::time::timeout(limit, work).await.unwrap_or_else(late)
}

/// Sends a request and waits for the head of a successful response. The caller sets the deadline.
pub async fn open(
    client: &Client,
    method: Method,
    uri: &str,
    accept: &str,
    body: Vec<u8>,
) -> Result<Response<Body>, Failure> {
    let request =
        Request::builder().method(method).uri(uri).header(header::ACCEPT, accept).header(header::CONTENT_TYPE, JSON);
    let request = request.body(Body::from(body)).map_err(Failure::unanswered)?;
    let response = client.send(request).await.map_err(|error| Failure::caused_by(&error))?;
    let code = response.status();
    if code.is_success() {
        return Ok(response);
    }
    let status = serde_json::from_slice(&read(response).await?).unwrap_or_default();
    Err(Failure::from_status(code.as_u16(), &status))
}

pub async fn read(response: Response<Body>) -> Result<Vec<u8>, Failure> {
    response.into_body().collect_bytes().await.map(Vec::from).map_err(|error| Failure::caused_by(&error))
}

pub async fn exchange(
    client: &Client,
    method: Method,
    uri: &str,
    accept: &str,
    body: Vec<u8>,
) -> Result<Value, Failure> {
    let bytes = within(PATIENCE, async { read(open(client, method, uri, accept, body).await?).await }).await?;
    serde_json::from_slice(&bytes).map_err(|error| Failure::unanswered(format_args!("the answer is not JSON: {error}")))
}

pub async fn get(client: &Client, uri: &str, accept: &str) -> Result<Value, Failure> {
    exchange(client, Method::GET, uri, accept, Vec::new()).await
}
