//! The flags of `controller`.

use std::path::PathBuf;

use clap::Args;

use super::common::Output;
use crate::{api::Selector, cli::selector};

#[derive(Args, Clone)]
pub struct ControllerArgs {
    /// Serve references outside a watch's own namespace, and to cluster-scoped kinds. Safe only with the chart's
    /// admission policy
    #[arg(long)]
    pub cross_namespace: bool,
    /// Judge custom resources by their own status alone, and read neither what they own nor a pool's Nodes
    #[arg(long)]
    pub no_owned_objects: bool,
    /// Serve /healthz, /readyz and /metrics here, such as 127.0.0.1:8080, or `[::]:8080` for every address
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<std::net::SocketAddr>,
    /// Serve watches only while holding a Lease, so that several replicas can run
    #[arg(long)]
    pub leader_elect: bool,
    /// The Lease's name; one for each install
    #[arg(long, value_name = "NAME", default_value = "rolloutwatch", requires = "leader_elect")]
    pub lease_name: String,
    /// The Lease's namespace [default: -n, or the pod's own]
    #[arg(long, value_name = "NAMESPACE", requires = "leader_elect")]
    pub lease_namespace: Option<String>,
    /// Serve only the watches in these namespaces, and read nothing cluster-wide for them [default: all]
    #[arg(long, value_name = "NAMESPACE,…", value_delimiter = ',', value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub watch_namespaces: Vec<String>,
    /// Serve only the watches and monitors whose labels match
    #[arg(long, value_name = "SELECTOR", value_parser = selector::parse)]
    pub watch_selector: Option<Selector>,
    /// A YAML list of the sinks that watches may notify of their verdicts
    #[arg(long, value_name = "FILE")]
    pub sinks: Option<PathBuf>,
    /// Export metrics for each workload of a RolloutMonitor; they name namespaces and workloads
    #[arg(long)]
    pub workload_metrics: bool,
    /// How to write the log; RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", value_enum, ignore_case = true, default_value_t)]
    pub log_format: Output,
}
