//! `controller`: its flags, its logs and its signals.

use std::{io::IsTerminal, net::SocketAddr};

use tracing_subscriber::EnvFilter;

use super::{Error, Exit, args::Output, child::Signals, connect::Connection};
use crate::{
    api::{self, Selector},
    controller::{self, Settings},
};

#[derive(clap::Args)]
pub struct ControllerArgs {
    /// Serve references outside a watch's own namespace, and to cluster-scoped kinds. Safe only with the chart's
    /// admission policy
    #[arg(long)]
    cross_namespace: bool,
    /// Serve /healthz, /readyz and /metrics here, such as 127.0.0.1:8080, or `[::]:8080` for every address
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Serve watches only while holding a Lease, so that several replicas can run
    #[arg(long)]
    leader_elect: bool,
    /// The Lease's name; one for each install
    #[arg(long, value_name = "NAME", default_value = "rolloutwatch", requires = "leader_elect")]
    lease_name: String,
    /// The Lease's namespace [default: -n, or the pod's own]
    #[arg(long, value_name = "NAMESPACE", requires = "leader_elect")]
    lease_namespace: Option<String>,
    /// Serve only the watches in these namespaces, and read nothing cluster-wide for them [default: all]
    #[arg(long, value_name = "NAMESPACE,…", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    watch_namespaces: Vec<String>,
    /// Serve only the watches whose labels match
    #[arg(long, value_name = "SELECTOR", value_parser = super::target::selector)]
    watch_selector: Option<Selector>,
    /// How to write the log; RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    log_format: Output,
}

pub async fn run(connection: &Connection, args: ControllerArgs) -> Result<Exit, Error> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_client=off".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match args.log_format {
        Output::Json => logs.json().flatten_event(true).init(),
        Output::Text => logs.with_ansi(std::io::stderr().is_terminal() && console::colors_enabled_stderr()).init(),
    }
    let selector = args.watch_selector.unwrap_or_default();
    api::validate_selector(&selector, "--watch-selector").map_err(|error| error.to_string())?;
    let mut namespaces = args.watch_namespaces;
    namespaces.sort();
    namespaces.dedup();
    let client = connection.client().await?;
    let lease_namespace = args.lease_namespace.unwrap_or(connection.namespace().await?);
    let settings = Settings {
        cross_namespace: args.cross_namespace,
        listen: args.listen,
        lease: args.leader_elect.then_some((lease_namespace, args.lease_name)),
        namespaces,
        label_selector: selector.to_string(),
    };

    let (mut first, mut second) = (Signals::listen()?, Signals::listen()?);
    tokio::select! {
        outcome = controller::run(client, settings, async { _ = first.next().await }) => {
            outcome.map(|()| Exit::Success).map_err(|error| Exit::Failure.because(error))
        }
        signal = async { second.next().await; second.next().await } => Ok(Exit::Signal(signal.as_raw())),
    }
}
