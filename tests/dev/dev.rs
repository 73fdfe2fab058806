//! The test cluster, for people: `cargo run --example dev -- cluster` or `-- demo`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "like a test, it stops at the first fault")]

mod demo;
#[path = "../support/mod.rs"]
mod support;

use clap::Parser;

use support::cluster::Cluster;

/// Runs a real Kubernetes control plane, with a simulated kubelet, on this machine.
#[derive(Parser)]
enum Command {
    /// Start an empty cluster and keep it until Ctrl-C
    Cluster,
    /// Install the chart, then follow one good rollout and one bad one
    Demo,
}

fn main() {
    let command = Command::parse();
    eprintln!("Starting etcd, kube-apiserver, kube-controller-manager and a simulated kubelet.");
    let cluster = Cluster::start();
    match command {
        Command::Cluster => serve(&cluster),
        Command::Demo => demo::run(&cluster),
    }
}

fn serve(cluster: &Cluster) {
    eprintln!("\n{}\n\nThe cluster runs until Ctrl-C. In another shell:", support::kubelet::behaviour::HELP);
    println!("export KUBECONFIG={}", cluster.kubeconfig.display());
    println!("export PATH={}:\"$PATH\"", cluster.tools_directory().display());
    loop {
        std::thread::park();
    }
}
