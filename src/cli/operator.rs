//! `controller`: its flags, its logs and its signals.

use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
};

use tracing_subscriber::{EnvFilter, filter::filter_fn, layer::SubscriberExt, util::SubscriberInitExt};

use super::{
    args::{ControllerArgs, Output},
    ci_commands::{defuse_json, defuse_text},
    connect::Connection,
    error::{CliError, Exit, InputError},
    signals::Signals,
    sinks_file,
};
use crate::{
    api,
    controller::{self, LeaseSettings, Settings, SideThread, StartError},
};

/// The log quotes the cluster, and the controller may run in a CI job. Each write holds one whole entry.
struct LogWriter(Output);

impl Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let entry = String::from_utf8_lossy(bytes);
        let defused = match self.0 {
            Output::Json => defuse_json(&entry),
            Output::Text => defuse_text(&entry),
        };
        io::stderr().write_all(defused.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

pub async fn run(connection: &Connection, args: ControllerArgs) -> Result<Exit, CliError> {
    let sinks = match &args.sinks {
        Some(path) => sinks_file::read(path)?,
        None => Vec::new(),
    };
    // No RUST_LOG may bring the address of a sink into the log.
    let has_sinks = !sinks.is_empty();
    let secrecy = filter_fn(move |entry| !(has_sinks && controller::is_logged_by_client(entry.target())));
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_client=off".into());
    let format = args.log_format;
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(move || LogWriter(format));
    match format {
        Output::Json => logs.json().flatten_event(true).finish().with(secrecy).init(),
        Output::Text => logs
            .with_ansi(io::stderr().is_terminal() && console::colors_enabled_stderr())
            .finish()
            .with(secrecy)
            .init(),
    }
    let selector = args.watch_selector.unwrap_or_default();
    api::validate_selector(&selector, "--watch-selector").map_err(InputError::from)?;
    let mut namespaces = args.watch_namespaces;
    namespaces.sort();
    namespaces.dedup();
    let client = connection.client().await?;
    let side = SideThread::start().map_err(CliError::Runtime)?;
    let mut lease = None;
    if args.leader_elect {
        let own_connection = Connection::new(connection.args().clone(), None);
        let client = side.spawn(async move { own_connection.client().await });
        lease = Some(LeaseSettings {
            client: client.await.map_err(StartError::from)??,
            namespace: args.lease_namespace.unwrap_or(connection.namespace().await?),
            name: args.lease_name,
        });
    }
    let settings = Settings {
        cross_namespace: args.cross_namespace,
        reads_owned_objects: !args.no_owned_objects,
        listen: args.listen,
        lease,
        namespaces,
        label_selector: selector,
        has_workload_metrics: args.workload_metrics,
        sinks: sinks.into_iter().map(Arc::new).collect(),
    };

    // The first signal lets the controller store what is left, and the second ends it at once.
    let (mut first, mut second) = (Signals::listen()?, Signals::listen()?);
    tokio::select! {
        outcome = controller::run(client, &side, settings, async { _ = first.next().await }) => {
            outcome?;
            Ok(Exit::Success)
        }
        signal = async { second.next().await; second.next().await.signal } => Ok(Exit::Signal(signal.as_raw())),
    }
}
