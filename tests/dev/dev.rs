//! The test cluster, for people: `cargo run --example dev -- --help`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "like a test, it stops at the first fault"
)]

mod bench;
mod demo;
mod sample;
mod soak;
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;

use clap::Parser;

use support::cluster::Cluster;

/// Runs a real Kubernetes control plane, with a simulated kubelet, on this machine.
#[derive(Parser)]
enum Command {
    /// Start a cluster with the operator, and keep it until Ctrl-C
    Cluster,
    /// Gate a good release and a bad one, then ask the operator
    Demo,
    /// Run rollouts under random faults, and count what goes wrong
    Soak(soak::Settings),
    /// Print a sample of runs in flight, for tests/in-flight
    Sample {
        /// Take one of ReleaseWatches
        #[arg(long)]
        releases: bool,
    },
    /// Measure the controller and the command line beside their floor and their peers
    Bench(bench::Settings),
    /// The benchmark's floor, which it starts itself
    #[command(hide = true)]
    Relay { status: std::path::PathBuf, suffix: String },
}

fn main() -> ExitCode {
    let start = || {
        eprintln!("Starting etcd, kube-apiserver, kube-controller-manager and a simulated kubelet.");
        let cluster = Cluster::start();
        eprintln!("Installing the chart. Pods here run nothing, so its controller runs outside, with the same rights.");
        cluster.install_chart(&[]);
        let controller = cluster.start_controller(&["--cross-namespace"]);
        (cluster, controller)
    };
    match Command::parse() {
        Command::Cluster => serve(&start().0),
        Command::Demo => demo::run(&start().0),
        Command::Soak(settings) if !soak::run(&settings) => return ExitCode::FAILURE,
        Command::Soak(_) => {}
        Command::Sample { releases: true } => sample::of_releases(),
        Command::Sample { releases: false } => sample::of_rollouts(),
        Command::Bench(settings) => bench::run(&settings),
        Command::Relay { status, suffix } => bench::relay::run(&status, &suffix),
    }
    ExitCode::SUCCESS
}

fn serve(cluster: &Cluster) {
    eprintln!(
        "\n{}\n\nThe cluster runs until Ctrl-C. In another shell:",
        support::kubelet::behaviour::HELP
    );
    println!("export KUBECONFIG={}", cluster.kubeconfig.display());
    println!("export PATH={}:\"$PATH\"", cluster.programs());
    loop {
        std::thread::park();
    }
}
