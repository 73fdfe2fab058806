//! Finding the cluster as kubectl does, and only once a command needs it.

use std::net::IpAddr;

use http::Uri;
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::ConfigExt,
    config::{KubeConfigOptions, Kubeconfig},
};
use tokio::sync::OnceCell;
use tower::{BoxError, ServiceBuilder};

use super::{
    args::ClusterArgs,
    error::{AccessError, CliError, InputError},
};
use crate::text;

pub struct Connection {
    args: ClusterArgs,
    client: OnceCell<Client>,
}

impl Connection {
    pub fn new(args: ClusterArgs) -> Self {
        Self {
            args,
            client: OnceCell::new(),
        }
    }

    pub async fn client(&self) -> Result<Client, CliError> {
        self.client.get_or_try_init(|| self.connect()).await.cloned()
    }

    /// The namespace that `-n` gives.
    pub fn given_namespace(&self) -> Option<&str> {
        self.args.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }

    pub async fn namespace(&self) -> Result<String, CliError> {
        match self.given_namespace() {
            Some(given) => Ok(given.into()),
            None => Ok(self.client().await?.default_namespace().into()),
        }
    }

    async fn connect(&self) -> Result<Client, CliError> {
        let mut config = match self.kubeconfig()? {
            Some(kubeconfig) => self.choose_context(kubeconfig).await?,
            None if self.args.context.is_some() => {
                return Err(InputError::ContextWithoutKubeconfig.into());
            }
            None => Config::incluster().map_err(|_| AccessError::NoKubeconfig)?,
        };
        if let Some(user) = &self.args.as_user {
            config.auth_info.impersonate = Some(user.clone());
            config.auth_info.impersonate_groups = Some(self.args.as_group.clone()).filter(|groups| !groups.is_empty());
        }
        // The client's own retries can take a quarter of an hour, during which nobody would be told.
        config.default_retry = false;
        let client = if config.proxy_url.is_some() {
            Client::try_from(config)
        } else {
            direct_client(&config)
        };
        client.map_err(|error| AccessError::Credentials(Box::new(error)).into())
    }

    /// As with kubectl, files in `KUBECONFIG` that do not exist are passed over, and the first to set a value wins.
    fn kubeconfig(&self) -> Result<Option<Kubeconfig>, InputError> {
        let paths: Vec<_> = match (
            &self.args.kubeconfig,
            std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()),
        ) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(paths)) => std::env::split_paths(&paths).filter(|path| path.exists()).collect(),
            (None, None) => std::env::home_dir()
                .map(|home| home.join(".kube/config"))
                .into_iter()
                .filter(|path| path.exists())
                .collect(),
        };
        paths.iter().try_fold(None, |merged: Option<Kubeconfig>, path| {
            let next = Kubeconfig::read_from(path).and_then(|next| merged.unwrap_or_default().merge(next));
            let cause = |error| InputError::UnreadableKubeconfig {
                path: path.clone(),
                cause: first_line(&error),
            };
            Ok(Some(next.map_err(cause)?))
        })
    }

    async fn choose_context(&self, kubeconfig: Kubeconfig) -> Result<Config, CliError> {
        let known = || kubeconfig.contexts.iter().map(|context| context.name.as_str());
        if let Some(wanted) = self
            .args
            .context
            .as_ref()
            .filter(|wanted| !known().any(|name| name == *wanted))
        {
            return Err(InputError::UnknownContext {
                name: wanted.clone(),
                suggestion: text::suggestion(wanted, known()),
            }
            .into());
        }
        let options = KubeConfigOptions {
            context: self.args.context.clone(),
            ..KubeConfigOptions::default()
        };
        let own_proxy = own_proxy(&kubeconfig, options.context.as_ref());
        let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
        let mut config = config.map_err(|error| AccessError::Kubeconfig(Box::new(error)))?;
        // As with kubectl, NO_PROXY does not override proxy-url, and HTTPS_PROXY is not for this machine.
        if own_proxy.is_some() || config.cluster_url.host().is_some_and(is_loopback) {
            config.proxy_url = own_proxy;
        }
        Ok(config)
    }
}

/// kube's own client leaves Nagle's algorithm on, which holds up the first request of each connection for 40 ms.
fn direct_client(config: &Config) -> kube::Result<Client> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    let connections = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(config.rustls_https_connector_with_connector(connector)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(connections);
    Ok(Client::new(service, &config.default_namespace))
}

fn own_proxy(kubeconfig: &Kubeconfig, context: Option<&String>) -> Option<Uri> {
    let name = context.or(kubeconfig.current_context.as_ref())?;
    let context = kubeconfig
        .contexts
        .iter()
        .find(|named| named.name == *name)?
        .context
        .as_ref()?;
    let cluster = kubeconfig
        .clusters
        .iter()
        .find(|named| named.name == context.cluster)?
        .cluster
        .as_ref()?;
    cluster.proxy_url.as_ref()?.parse().ok()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// A parser's message goes on to quote the file, which holds credentials.
fn first_line(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source())
        .last()
        .unwrap_or(error);
    text::sanitize(innermost.to_string().lines().next().unwrap_or_default(), 300)
}
