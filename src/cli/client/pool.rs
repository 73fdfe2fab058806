//! Connections to the apiserver, direct or through a proxy.

use std::time::Duration;

use http::{Request, Response};
use hyper::body::Incoming;
use hyper_util::{
    client::{
        legacy::{
            self,
            connect::{
                Connect, HttpConnector,
                proxy::{SocksV5, Tunnel},
            },
        },
        proxy::matcher::{Intercept, Matcher},
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{Config, client::Body};
use tower::util::BoxCloneSyncService;

use super::{
    error::KubeconfigError,
    tls::{ClientCertificate, Tls},
};

pub type Pool = BoxCloneSyncService<Request<Body>, Response<Incoming>, legacy::Error>;

/// How the apiserver is reached.
pub struct Dialer {
    tls: Tls,
    route: Route,
}

enum Route {
    Direct,
    HttpProxy(Intercept),
    SocksProxy(Intercept),
}

impl Dialer {
    pub fn new(config: &Config) -> Result<Self, KubeconfigError> {
        Ok(Self {
            route: route(config)?,
            tls: Tls::new(config)?,
        })
    }

    /// A connection keeps the certificate that it was opened with, so each certificate needs a pool of its own.
    pub fn pool(&self, certificate: Option<&ClientCertificate>) -> Pool {
        let tls = self.tls.with_certificate(certificate);
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        // Nagle's algorithm holds up the first request of each connection for 40 ms.
        tcp.set_nodelay(true);
        match &self.route {
            Route::Direct => pool_of(tls.over(tcp)),
            Route::HttpProxy(proxy) => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), tls.over(tcp));
                if let Some(authorization) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(authorization.clone());
                }
                pool_of(tls.over(tunnel))
            }
            Route::SocksProxy(proxy) => {
                let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                pool_of(tls.over(socks))
            }
        }
    }
}

fn route(config: &Config) -> Result<Route, KubeconfigError> {
    let Some(url) = &config.proxy_url else {
        return Ok(Route::Direct);
    };
    let matcher = Matcher::builder().all(url.to_string()).build();
    let proxy = matcher
        .intercept(&config.cluster_url)
        .ok_or(KubeconfigError::InvalidProxy)?;
    match proxy.uri().scheme_str() {
        Some("http" | "https") => Ok(Route::HttpProxy(proxy)),
        Some("socks5" | "socks5h") => Ok(Route::SocksProxy(proxy)),
        _ => Err(KubeconfigError::InvalidProxy),
    }
}

fn pool_of(connector: impl Connect + Clone + Send + Sync + 'static) -> Pool {
    let mut builder = legacy::Client::builder(TokioExecutor::new());
    // A connection keeps the largest buffer that it has needed, and hyper would let that grow to 400 KiB.
    builder.http1_max_buf_size(64 << 10);
    // The apiserver closes an idle connection after 90s, or after 32s if it was never used, as happens to the spare
    // ones of a burst. A request that is sent at that moment is lost, so the pool gives them up well before.
    builder.pool_idle_timeout(Duration::from_secs(20));
    Pool::new(builder.pool_timer(TokioTimer::new()).build(connector))
}
