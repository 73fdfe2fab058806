//! One request to a sink. A URL is often a secret, so nothing that leaves this file quotes it, the key or the reply.

use std::{
    error::Error,
    io,
    sync::Arc,
    time::{Duration, SystemTime},
};

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use rustls::{ClientConfig, RootCertStore};

use super::{
    message,
    sink::{SecretError, Sink},
};
use crate::{history::HistoryEntry, runtime::now};

const SINK_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct SinkClient(reqwest::Client);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("it answered {code}")]
    Refused { code: u16, retry_after: Duration },
    #[error("it did not answer within {SINK_TIMEOUT:?}")]
    Timeout,
    #[error("its certificate is not trusted")]
    Untrusted,
    #[error("it cannot be reached")]
    Unreachable,
    #[error("it gave no valid answer")]
    NoAnswer,
}

impl SinkClient {
    pub fn new() -> reqwest::Result<Self> {
        // The image has no file of authorities, so the public ones are built in.
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned());
        let own = rustls_native_certs::load_native_certs();
        for error in &own.errors {
            tracing::warn!(%error, "cannot read some certificate authorities for the sinks");
        }
        roots.add_parsable_certificates(own.certs);
        #[allow(
            deprecated,
            reason = "this takes the provider that kube uses, and a second would enlarge the image"
        )]
        let tls = ClientConfig::builder()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("rolloutwatch/", env!("CARGO_PKG_VERSION")));
        Ok(Self(client.build()?))
    }

    pub async fn send(&self, sink: Arc<Sink>, id: &str, entry: &HistoryEntry) -> Result<(), SendError> {
        let outcome = tokio::time::timeout(SINK_TIMEOUT, self.post(sink, id, entry)).await;
        outcome.unwrap_or(Err(SendError::Timeout))
    }

    async fn post(&self, sink: Arc<Sink>, id: &str, entry: &HistoryEntry) -> Result<(), SendError> {
        let format = sink.format;
        // A volume that hangs must not hold up the thread that judges.
        let secrets = tokio::task::spawn_blocking(move || sink.read_secrets()).await;
        let secrets = secrets.map_err(|_| SendError::Unreachable)??;
        let body = message::body(format, id, entry);
        let timestamp = now().as_second();
        let mut request = self
            .0
            .post(secrets.url)
            .header(CONTENT_TYPE, message::content_type(format))
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp);
        if let Some(key) = &secrets.key {
            request = request.header("webhook-signature", message::signature(key, id, timestamp, &body));
        }
        let response = request.body(body).send().await.map_err(classify)?;
        if response.status().is_success() {
            return Ok(());
        }
        let header = response.headers().get(RETRY_AFTER);
        let delay = header.and_then(|value| parse_retry_after(value.to_str().ok()?, SystemTime::now()));
        Err(SendError::Refused {
            code: response.status().as_u16(),
            retry_after: delay.unwrap_or_default(),
        })
    }
}

impl SendError {
    pub fn retry_after(self) -> Duration {
        match self {
            Self::Refused { retry_after, .. } => retry_after,
            _ => Duration::ZERO,
        }
    }
}

/// Whether a log's target is one of the libraries that name the hosts they connect to.
pub fn is_logged_by_client(target: &str) -> bool {
    let libraries = ["reqwest", "hyper", "rustls"];
    libraries.iter().any(|library| target.starts_with(library))
}

/// reqwest's own text holds the URL, and that of its causes may hold the host.
fn classify(error: reqwest::Error) -> SendError {
    if is_about_certificate(&error) {
        SendError::Untrusted
    } else if error.is_connect() {
        SendError::Unreachable
    } else {
        SendError::NoAnswer
    }
}

fn is_about_certificate(error: &(dyn Error + 'static)) -> bool {
    // The `source` of an I/O error skips the error that it wraps.
    if let Some(wrapper) = error.downcast_ref::<io::Error>() {
        return wrapper.get_ref().is_some_and(|inner| is_about_certificate(inner));
    }
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || error.source().is_some_and(is_about_certificate)
}

fn parse_retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(now).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        for (value, seconds) in [
            ("120", Some(120)),
            ("Thu, 01 Jan 1970 00:01:30 GMT", Some(30)),
            ("Thu, 01 Jan 1970 00:00:30 GMT", None),
            ("-1", None),
            ("soon", None),
        ] {
            assert_eq!(
                parse_retry_after(value, now),
                seconds.map(Duration::from_secs),
                "{value}"
            );
        }
    }
}
