//! `controller`: its flags, its logs and its signals.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

use super::{
    args::{ControllerArgs, Output},
    child::Signals,
    connect::Connection,
    error::{CliError, Exit, InputError},
};
use crate::{
    api,
    controller::{self, Settings},
};

pub async fn run(connection: &Connection, args: ControllerArgs) -> Result<Exit, CliError> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_client=off".into());
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr);
    match args.log_format {
        Output::Json => logs.json().flatten_event(true).init(),
        Output::Text => logs
            .with_ansi(std::io::stderr().is_terminal() && console::colors_enabled_stderr())
            .init(),
    }
    let selector = args.watch_selector.unwrap_or_default();
    api::validate_selector(&selector, "--watch-selector").map_err(InputError::from)?;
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

    // The first signal lets the controller store what is left, and the second ends it at once.
    let (mut first, mut second) = (Signals::listen()?, Signals::listen()?);
    tokio::select! {
        outcome = controller::run(client, settings, async { _ = first.next().await }) => {
            outcome?;
            Ok(Exit::Success)
        }
        signal = async { second.next().await; second.next().await } => Ok(Exit::Signal(signal.as_raw())),
    }
}
