//! The commands, with their examples.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

#[cfg(feature = "controller")]
use super::controller::ControllerArgs;
use super::{
    common::{ClusterArgs, OutputArgs, RuleArgs},
    release::ReleaseArgs,
    watch::{CheckArgs, HistoryArgs, WaitArgs, WatchArgs},
};

const EXAMPLES: &str = "\
Examples:
  rolloutwatch release -- helm upgrade --install shop ./chart -n shop
  rolloutwatch run deploy/web -- kubectl apply -f web.yaml
  rolloutwatch status sts/db
  rolloutwatch check deploy -l app=shop

Exit codes:
  0  success               3  out of time
  1  failure               4  the command failed
  2  bad usage or input    5  no access to the cluster";

/// Did the rollout that you caused start, and did it finish or fail?
#[derive(Parser)]
#[command(name = "rolloutwatch", version, after_help = EXAMPLES, max_term_width = 80)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a command, and follow every object that it releases to one verdict
    #[command(after_help = "Examples:
  rolloutwatch release -- kubectl apply -k overlays/prod
  rolloutwatch release -- helm upgrade --install shop ./chart -n shop
  rolloutwatch release -n shop -l app.kubernetes.io/part-of=shop -- ./deploy.sh
  rolloutwatch release -n shop --helm-release shop
  rolloutwatch release --junit release.xml --summary \"$GITHUB_STEP_SUMMARY\" \\
    -- kubectl apply -f manifests/

If no members are named, they are what the arguments of kubectl or helm name, or else every workload of the namespace.")]
    Release(ReleaseArgs),
    /// Record the target, run a command, and follow the rollout that it causes
    #[command(after_help = "Examples:
  rolloutwatch run deploy/web -- kubectl apply -f web.yaml
  rolloutwatch run deploy/web --baseline Immediate \\
    -- kubectl rollout undo deploy/web
  rolloutwatch run sts/db --if-unchanged Succeed --start-timeout 10s \\
    -- helm upgrade db ./chart
  rolloutwatch run co/kube-apiserver --requires 'co --all' \\
    -- oc apply -f apiserver.yaml
  rolloutwatch run deploy/web -q --junit web.xml -- kubectl apply -f web.yaml")]
    Run {
        #[command(flatten)]
        watch: WatchArgs,
        #[command(flatten)]
        rules: RuleArgs,
        #[command(flatten)]
        output: OutputArgs,
        /// The command that causes the rollout. No shell interprets it
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Follow a rollout that is under way or over already
    #[command(after_help = "Examples:
  rolloutwatch status deploy/web --expect-image '*/web:2'
  rolloutwatch status certificate/web --timeout 2m
  rolloutwatch status pods -l app=old --absent
  rolloutwatch status sts/db --quiet --summary \"$GITHUB_STEP_SUMMARY\"")]
    Status {
        #[command(flatten)]
        watch: WatchArgs,
        #[command(flatten)]
        rules: RuleArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Create a RolloutWatch, wait until it is armed, and print its name. Needs the controller
    #[command(after_help = "Examples:
  watch=$(rolloutwatch create deploy/web)
  kubectl apply -f web.yaml
  rolloutwatch wait \"$watch\"")]
    Create {
        #[command(flatten)]
        watch: WatchArgs,
        /// Print the manifest instead
        #[arg(long)]
        dry_run: bool,
    },
    /// Follow RolloutWatches or ReleaseWatches to their verdicts. Needs the controller
    #[command(after_help = "Examples:
  rolloutwatch wait web-x7k2p
  rolloutwatch wait web-x7k2p --for Started
  rolloutwatch wait rw/db -n shop -o json
  rolloutwatch wait rw/db relw/shop --junit watches.xml

With several watches, the exit code is 0 if all passed, and otherwise the lowest code of those that did not.")]
    Wait(WaitArgs),
    /// List the rollouts that watches have recorded, newest first
    #[command(after_help = "Examples:
  rolloutwatch history deploy/web
  rolloutwatch history -A --since 168h
  rolloutwatch history sts -o json")]
    History(HistoryArgs),
    /// Give one verdict now, for live objects or for those in a file
    #[command(after_help = "Examples:
  rolloutwatch check deploy --all
  rolloutwatch check deploy -A -l app=shop --junit shop.xml
  kubectl get helmreleases -A -o yaml | rolloutwatch check -f - -o json
  rolloutwatch check -f webapp.yaml --rules webapp-rule.yaml")]
    Check(CheckArgs),
    /// Run the controller
    #[cfg(feature = "controller")]
    Controller(ControllerArgs),
    /// Print the CustomResourceDefinition of RolloutWatch
    Crd {
        /// Print those of all kinds: RolloutWatch, RolloutRule, ReleaseWatch and RolloutMonitor
        #[arg(long)]
        all: bool,
    },
    /// Print a completion script
    #[command(
        alias = "completion",
        after_help = "Examples:\n  source <(rolloutwatch completions bash)"
    )]
    Completions { shell: clap_complete::Shell },
}
