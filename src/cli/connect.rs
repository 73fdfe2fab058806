//! Finding the cluster as kubectl does, and only once a command needs it.

use std::{net::IpAddr, path::PathBuf, time::Duration};

use http::Uri;
use kube::{
    Client, Config,
    config::{AuthInfo, Cluster, KubeConfigOptions, Kubeconfig},
};
use tokio::{sync::OnceCell, time::timeout};

use super::{
    args::ClusterArgs,
    blocking::unblocked,
    client::{self, KubeconfigError, kubeconfig},
    error::{AccessError, CliError, InputError},
};
use crate::{api::GoDuration, text};

const DEFAULT_LOGIN_TIMEOUT: Duration = Duration::from_mins(30);

pub struct Connection {
    args: ClusterArgs,
    login_timeout: Duration,
    /// A kubeconfig may be a pipe, which can be read only once.
    kubeconfig: OnceCell<Option<Kubeconfig>>,
    client: OnceCell<Client>,
}

/// What the kubeconfig says of the context in use. A pod that has no kubeconfig has none of this.
#[derive(Default)]
pub struct ContextFacts {
    pub name: Option<String>,
    pub server: Option<String>,
    pub namespace: Option<String>,
}

impl Connection {
    /// A credential plugin gets the command's `--timeout` for its first run.
    pub fn new(args: ClusterArgs, timeout: Option<&GoDuration>) -> Self {
        // A timeout that is not valid is reported by the command.
        let login_timeout = match timeout.map(GoDuration::length) {
            Some(Ok(length)) if length.is_zero() => Duration::MAX,
            Some(Ok(length)) => length.unsigned_abs(),
            Some(Err(_)) | None => DEFAULT_LOGIN_TIMEOUT,
        };
        Self {
            args,
            login_timeout,
            kubeconfig: OnceCell::new(),
            client: OnceCell::new(),
        }
    }

    pub async fn client(&self) -> Result<Client, CliError> {
        self.client.get_or_try_init(|| self.connect()).await.cloned()
    }

    pub fn args(&self) -> &ClusterArgs {
        &self.args
    }

    /// This reads the kubeconfig, but neither logs in nor connects.
    pub async fn context(&self) -> Result<ContextFacts, CliError> {
        let Some(mut kubeconfig) = self.kubeconfig().await? else {
            return Ok(ContextFacts::default());
        };
        if let Some(wanted) = given(&self.args.context) {
            check_context_exists(&kubeconfig, wanted)?;
        }
        let name = given(&self.args.context).map(String::from);
        let Some(name) = name.or(kubeconfig.current_context.clone()) else {
            return Ok(ContextFacts::default());
        };
        let context = kubeconfig.contexts.iter().find(|named| named.name == name);
        let namespace = context.and_then(|named| given(&named.context.as_ref()?.namespace).map(String::from));
        Ok(ContextFacts {
            server: cluster_of(&mut kubeconfig, &name).and_then(|cluster| cluster.server.clone()),
            namespace: Some(namespace.unwrap_or_else(|| "default".into())),
            name: Some(name),
        })
    }

    /// The namespace that `-n` gives.
    pub fn given_namespace(&self) -> Option<&str> {
        given(&self.args.namespace)
    }

    pub async fn namespace(&self) -> Result<String, CliError> {
        match self.given_namespace() {
            Some(given) => Ok(given.into()),
            None => Ok(self.client().await?.default_namespace().into()),
        }
    }

    async fn connect(&self) -> Result<Client, CliError> {
        let mut config = match (self.kubeconfig().await?, given(&self.args.context)) {
            (Some(kubeconfig), Some(wanted)) => {
                check_context_exists(&kubeconfig, wanted)?;
                configure(kubeconfig, wanted).await.map_err(AccessError::from)?
            }
            (Some(kubeconfig), None) => match kubeconfig.current_context.clone() {
                Some(current) => configure(kubeconfig, &current).await.map_err(AccessError::from)?,
                None => Config::incluster().map_err(|_| AccessError::from(KubeconfigError::NoCurrentContext))?,
            },
            (None, Some(_)) => return Err(InputError::ContextWithoutKubeconfig.into()),
            (None, None) => Config::incluster().map_err(|_| AccessError::NoKubeconfig)?,
        };
        if let Some(user) = given(&self.args.as_user) {
            config.auth_info.impersonate = Some(user.into());
            config.auth_info.impersonate_groups = Some(self.args.as_group.clone()).filter(|groups| !groups.is_empty());
        }
        let connected = timeout(self.login_timeout, client::connect::<AccessError>(config)).await;
        Ok(connected.map_err(|_| AccessError::LoginTimedOut)??)
    }

    /// Returns `false` if reading the kubeconfig might leave nothing for the next reader.
    pub fn can_be_read_again(&self) -> bool {
        self.kubeconfig_paths()
            .iter()
            .all(|path| path.is_file() || path == "/dev/null")
    }

    async fn kubeconfig(&self) -> Result<Option<Kubeconfig>, CliError> {
        let paths = self.kubeconfig_paths();
        let read = move || {
            let mut merged = None;
            for path in paths {
                merged = Some(kubeconfig::merge_file(merged.unwrap_or_default(), &path)?);
            }
            Ok::<_, CliError>(merged)
        };
        self.kubeconfig.get_or_try_init(|| unblocked(read)).await.cloned()
    }

    /// As with kubectl, files in `KUBECONFIG` that do not exist are passed over.
    fn kubeconfig_paths(&self) -> Vec<PathBuf> {
        match (
            self.args.kubeconfig.as_ref().filter(|path| !path.is_empty()),
            std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()),
        ) {
            (Some(path), _) => vec![path.into()],
            (None, Some(paths)) => std::env::split_paths(&paths).filter(|path| path.exists()).collect(),
            (None, None) => std::env::home_dir()
                .map(|home| home.join(".kube/config"))
                .into_iter()
                .filter(|path| path.exists())
                .collect(),
        }
    }
}

/// As with kubectl, a flag with an empty value is not given.
pub fn given(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().filter(|value| !value.is_empty())
}

fn check_context_exists(kubeconfig: &Kubeconfig, wanted: &str) -> Result<(), InputError> {
    let known = || kubeconfig.contexts.iter().map(|context| context.name.as_str());
    if known().any(|name| name == wanted) {
        return Ok(());
    }
    Err(InputError::UnknownContext {
        name: wanted.into(),
        suggestion: text::suggestion(wanted, known()),
    })
}

async fn configure(mut kubeconfig: Kubeconfig, context: &str) -> Result<Config, KubeconfigError> {
    let mut own_proxy = None;
    let mut lacks_scheme = false;
    if let Some(cluster) = cluster_of(&mut kubeconfig, context) {
        own_proxy = cluster.proxy_url.as_ref().and_then(|url| url.parse::<Uri>().ok());
        if let Some(server) = &mut cluster.server
            && !server.contains("://")
        {
            server.insert_str(0, "http://");
            lacks_scheme = true;
        }
    }
    let options = KubeConfigOptions {
        context: Some(context.into()),
        ..KubeConfigOptions::default()
    };
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await?;
    let is_meant_for_tls = config.root_cert.is_some() || config.accept_invalid_certs;
    if !matches!(config.cluster_url.scheme_str(), Some("http" | "https")) || (lacks_scheme && is_meant_for_tls) {
        return Err(KubeconfigError::InvalidServer);
    }
    // kubectl takes a bare HOST:PORT for plain HTTP, and sends no credentials there.
    if lacks_scheme {
        config.auth_info = AuthInfo {
            impersonate: config.auth_info.impersonate,
            impersonate_groups: config.auth_info.impersonate_groups,
            ..AuthInfo::default()
        };
    }
    // As with kubectl, NO_PROXY does not override proxy-url, and HTTPS_PROXY is not for this machine.
    if own_proxy.is_some() || config.cluster_url.host().is_some_and(is_loopback) {
        config.proxy_url = own_proxy;
    }
    Ok(config)
}

fn cluster_of<'a>(kubeconfig: &'a mut Kubeconfig, context: &str) -> Option<&'a mut Cluster> {
    let context = kubeconfig.contexts.iter().find(|named| named.name == context)?;
    let name = &context.context.as_ref()?.cluster;
    let cluster = kubeconfig.clusters.iter_mut().find(|named| named.name == *name)?;
    cluster.cluster.as_mut()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}
