//! The commands and their display.

use std::{net::SocketAddr, process::ExitCode};

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Run the controller
    Controller {
        /// Serve references outside a watch's own namespace
        #[arg(long)]
        cross_namespace: bool,
        /// Where to serve the probes
        #[arg(long, default_value = "127.0.0.1:0")]
        listen: SocketAddr,
    },
    /// Print the CRD
    Crd,
}

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Crd => {
            serde_saphyr::to_string(&crate::api::crd()).map(|it| print!("{it}")).map_err(|it| it.to_string())
        }
        Command::Controller { cross_namespace, listen } => {
            tracing_subscriber::fmt().with_writer(std::io::stderr).init();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map_err(|it| it.to_string()).and_then(|runtime| {
                runtime.block_on(async {
                    let mut config = kube::Config::infer().await.map_err(|it| it.to_string())?;
                    config.default_retry = false;
                    let client = kube::Client::try_from(config).map_err(|it| it.to_string())?;
                    crate::controller::run(client, crate::controller::Settings { cross_namespace, listen }).await
                })
            })
        }
    };
    outcome.map_or_else(
        |error| {
            eprintln!("rolloutwatch: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
