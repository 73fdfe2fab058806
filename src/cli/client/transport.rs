//! Sends each request with a valid credential.

use std::sync::Arc;

use futures::{
    FutureExt,
    future::{self, BoxFuture, Shared},
};
use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{AUTHORIZATION, RETRY_AFTER, USER_AGENT},
};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use kube::{
    Client, Config,
    client::{Body, ConfigExt, middleware::AuthLayer},
    config::AuthInfo,
};
use tokio::sync::Mutex;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use super::{
    credential::{Credential, CredentialSource},
    error::{CredentialError, KubeconfigError},
    pool::{Dialer, Pool},
    tls,
};
use crate::runtime::{now, request};

const PRODUCT: &str = concat!("rolloutwatch/", env!("CARGO_PKG_VERSION"));

/// The first credential is fetched here, outside any request's timeout, so that a person has time to log in.
pub async fn connect<E: From<KubeconfigError> + From<CredentialError>>(mut config: Config) -> Result<Client, E> {
    config.headers.push((USER_AGENT, HeaderValue::from_static(PRODUCT)));
    let headers = config
        .extra_headers_layer()
        .map_err(|_| KubeconfigError::InvalidImpersonation)?;
    let dialer = Dialer::new(&config)?;
    let provider = auth_provider_layer(&config)?;
    let source = CredentialSource::of(&config.auth_info)?;
    let issuer = Arc::new(Issuer { source, dialer });
    let first = issuer.log_in(None).await?;
    let transport = Arc::new(Transport {
        issuer,
        latest: Mutex::new(future::ready(Ok(first)).boxed().shared()),
    });
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(provider)
        .layer(headers)
        .service_fn(move |request| transport.clone().send(request));
    Ok(Client::new(service, &config.default_namespace))
}

/// kube renews the tokens of the `gcp` auth-provider, given the two settings that gcloud writes for that.
fn auth_provider_layer(config: &Config) -> Result<Option<AuthLayer>, CredentialError> {
    let Some(provider) = &config.auth_info.auth_provider else {
        return Ok(None);
    };
    let has = |setting| provider.config.contains_key(setting);
    if has("id-token") {
        return Ok(None);
    }
    let no_token = || CredentialError::AuthProvider {
        name: provider.name.clone(),
    };
    if !has("token-key") || !has("expiry-key") {
        return Err(no_token());
    }
    let mut only_provider = config.clone();
    only_provider.auth_info = AuthInfo {
        auth_provider: Some(provider.clone()),
        ..AuthInfo::default()
    };
    only_provider.auth_layer().map_err(|_| no_token())
}

/// One attempt to get a credential. The requests that need it share it, so a plugin runs once for all of them, and goes
/// on running when one of them times out.
type Login = Shared<BoxFuture<'static, Result<Arc<Session>, Arc<CredentialError>>>>;

struct Transport {
    issuer: Arc<Issuer>,
    latest: Mutex<Login>,
}

struct Issuer {
    source: CredentialSource,
    dialer: Dialer,
}

struct Session {
    credential: Credential,
    pool: Pool,
}

impl Transport {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, body.collect_bytes().await?);

        let mut login = self.latest.lock().await.clone();
        if is_spent(&login) {
            login = self.renew(&login).await;
        }
        let session = login.clone().await?;
        let mut response = session.send(request.clone().map(Body::from)).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let renewed = self.renew(&login).await.await?;
            if renewed.differs_from(&session) {
                response = renewed.send(request.map(Body::from)).await?;
            }
        }
        // kube's `Api` drops the headers of an answer, so this one becomes an error here, with its delay.
        if !response.status().is_success() && response.headers().contains_key(RETRY_AFTER) {
            let (head, body) = response.into_parts();
            let status = request::refusal(&head, &body.collect().await?.to_bytes());
            return Err(kube::Error::Api(status.boxed()).into());
        }
        Ok(response)
    }

    /// Begins another login, unless a request that met the same fault has done so already.
    async fn renew(&self, stale: &Login) -> Login {
        let mut latest = self.latest.lock().await;
        if latest.ptr_eq(stale) {
            let issuer = self.issuer.clone();
            let previous = stale.peek().cloned().and_then(Result::ok);
            let login = async move { issuer.log_in(previous).await.map_err(Arc::new) };
            *latest = login.boxed().shared();
        }
        latest.clone()
    }
}

fn is_spent(login: &Login) -> bool {
    match login.peek() {
        None => false,
        Some(Ok(session)) => session.credential.expires_at.is_some_and(|time| time <= now()),
        Some(Err(_)) => true,
    }
}

impl Issuer {
    async fn log_in(&self, previous: Option<Arc<Session>>) -> Result<Arc<Session>, CredentialError> {
        let credential = self
            .source
            .fetch(previous.as_ref().map(|session| &session.credential))
            .await?;
        let pool = match previous {
            Some(session) if session.credential.certificate == credential.certificate => session.pool.clone(),
            _ => self.dialer.pool(credential.certificate.as_ref()),
        };
        Ok(Arc::new(Session { credential, pool }))
    }
}

impl Session {
    async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        if let Some(authorization) = &self.credential.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        let response = self.pool.clone().oneshot(request).await;
        response.map_err(|error| tls::distrust(&error).map_or_else(|| error.into(), BoxError::from))
    }

    fn differs_from(&self, other: &Self) -> bool {
        self.credential.authorization != other.credential.authorization
            || self.credential.certificate != other.credential.certificate
    }
}
