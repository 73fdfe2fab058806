//! The commands and flags. The doc comments are the text of `--help`.

use std::{ffi::OsString, path::PathBuf};

use clap::{
    Args, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use serde::de::DeserializeOwned;

use crate::api::{Baseline, GoDuration, IfSuperseded, IfUnchanged, IfUnverified, Selector};

const EXAMPLES: &str = "\
Examples:
  rolloutwatch release -- helm upgrade --install shop ./chart -n shop
  rolloutwatch run deploy/web -- kubectl apply -f web.yaml
  rolloutwatch status sts/db
  rolloutwatch check deploy -l app=shop

Exit codes: 0 success, 1 failure, 2 bad usage or input, 3 out of time, 4 the command failed, 5 no access to the cluster";

/// Did the rollout that you caused start, and did it finish or fail?
#[derive(Parser)]
#[command(name = "rolloutwatch", version, after_help = EXAMPLES, max_term_width = 110)]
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

If no members are named, they are what the arguments of kubectl or helm name, or else every workload of the namespace.")]
    Release(ReleaseArgs),
    /// Record the target, run a command, and follow the rollout that it causes
    #[command(after_help = "Examples:
  rolloutwatch run deploy/web -- kubectl apply -f web.yaml
  rolloutwatch run deploy/web --baseline Immediate -- kubectl rollout undo deploy/web
  rolloutwatch run sts/db --if-unchanged Succeed --start-timeout 10s -- helm upgrade db ./chart
  rolloutwatch run co/kube-apiserver --requires 'co --all' -- oc apply -f apiserver.yaml")]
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
  rolloutwatch status pods -l app=old --absent")]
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
    /// Follow a RolloutWatch or a ReleaseWatch to its verdict. Needs the controller
    #[command(
        after_help = "Examples:\n  rolloutwatch wait web-x7k2p\n  rolloutwatch wait rw/db -n shop -o json\n  rolloutwatch wait releasewatch/shop"
    )]
    Wait {
        /// The watch
        name: String,
        /// Give up after this long [default: a minute past the watch's own timeout]
        #[arg(long, value_name = "DURATION")]
        timeout: Option<GoDuration>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// List the rollouts that watches have recorded, newest first
    #[command(after_help = "Examples:
  rolloutwatch history deploy/web
  rolloutwatch history -A --since 168h
  rolloutwatch history sts -o json")]
    History(HistoryArgs),
    /// Give one verdict now, for live objects or for those in a file
    #[command(after_help = "Examples:
  rolloutwatch check deploy --all
  kubectl get helmreleases -A -o yaml | rolloutwatch check -f - -o json
  rolloutwatch check -f webapp.yaml --rules webapp-rule.yaml")]
    Check {
        #[command(flatten)]
        target: TargetArgs,
        /// Judge each object in this YAML or JSON file, with no cluster; - is standard input
        #[arg(short, long, value_name = "FILE", conflicts_with_all = ["target", "selector", "all"])]
        filename: Option<PathBuf>,
        #[command(flatten)]
        rules: RuleArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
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

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The namespace [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    pub kubeconfig: Option<OsString>,
    /// The kubeconfig's context to use
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// A user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    pub as_user: Option<String>,
    /// A group to impersonate; may be repeated
    #[arg(long, global = true, value_name = "GROUP", requires = "as_user")]
    pub as_group: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// text is live on a terminal; json is one object a line
    #[arg(short, long, value_enum, ignore_case = true, default_value_t)]
    pub output: Output,
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArgs {
    /// RolloutRules for custom resources, which go before the cluster's and the catalog; may be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Output {
    #[default]
    Text,
    Json,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Target")]
pub struct TargetArgs {
    /// As kubectl spells it: sts/db, deploy web, certificates.cert-manager.io/web, or a type with -l or --all
    #[arg(num_args = 0..=2)]
    pub target: Vec<String>,
    /// The objects of the type that match this label selector
    #[arg(short = 'l', long, value_parser = super::selector::parse)]
    pub selector: Option<Selector>,
    /// All objects of the type
    #[arg(long, conflicts_with = "selector")]
    pub all: bool,
    /// Fewer members than this is not stable [default: as many as at the baseline]
    #[arg(long, value_name = "N")]
    pub min_count: Option<i32>,
    /// Names to leave out
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    pub exclude: Vec<String>,
    /// Stable while this condition holds and is fresh
    #[arg(long, value_name = "TYPE[=STATUS]")]
    pub condition: Option<String>,
    /// Progressing while this is true
    #[arg(long, value_name = "CEL", alias = "expressions-in-progress")]
    pub in_progress: Option<String>,
    /// Failing while this is true
    #[arg(long, value_name = "CEL", alias = "expressions-failed")]
    pub failed: Option<String>,
    /// Stable while this is true
    #[arg(long, value_name = "CEL", alias = "expressions-current")]
    pub current: Option<String>,
    /// Stable when nothing matches
    #[arg(long)]
    pub absent: bool,
    /// For OpenShift machine sets: Nodes that must be Ready and belong to a watched Machine
    #[arg(long, value_name = "SELECTOR", value_parser = super::selector::parse)]
    pub node_selector: Option<Selector>,
}

#[derive(Args)]
pub struct WatchArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// A RolloutWatch manifest, in place of TARGET; - is standard input. Flags override its fields
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["target", "selector", "all"])]
    pub filename: Option<PathBuf>,
    /// Something else that must be stable, with its own flags, such as 'svc/web' or 'co --all'; may be repeated
    #[arg(long, value_name = "TARGET", allow_hyphen_values = true)]
    pub requires: Vec<String>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
#[command(next_help_heading = "The run")]
pub struct RunArgs {
    /// Record the target once it is stable, as it is (fixes, first installs), or not at all [default: WhenStable]
    #[arg(long, ignore_case = true, value_parser = one_of::<Baseline>(&["WhenStable", "Immediate", "None"]))]
    pub baseline: Option<Baseline>,
    /// The rollout that is meant has this image; * is a wildcard
    #[arg(long, value_name = "IMAGE")]
    pub expect_image: Option<String>,
    /// The rollout that is meant has at least this generation
    #[arg(long, value_name = "N")]
    pub expect_generation: Option<i64>,
    /// The rollout that is meant has this annotation; may be repeated
    #[arg(long, value_name = "KEY=VALUE", alias = "expect-annotations", value_parser = key_and_value)]
    pub expect_annotation: Vec<(String, String)>,
    /// The rollout that is meant makes this true
    #[arg(long, value_name = "CEL")]
    pub expect_expression: Option<String>,
    /// For the whole run; 0s is none [default: 30m]
    #[arg(long, value_name = "DURATION")]
    pub timeout: Option<GoDuration>,
    /// For the rollout to begin [default for run: 5m from the command's exit]
    #[arg(long, value_name = "DURATION")]
    pub start_timeout: Option<GoDuration>,
    /// How long it must stay stable [default: depends on the kind]
    #[arg(long, value_name = "DURATION")]
    pub stable_for: Option<GoDuration>,
    /// How long a failure must last to end the run [default: 60s]
    #[arg(long, value_name = "DURATION")]
    pub failure_grace_period: Option<GoDuration>,
    /// If nothing has changed by the start timeout [default: Fail]
    #[arg(long, ignore_case = true, value_name = "THEN", value_parser = one_of::<IfUnchanged>(&["Fail", "Succeed"]))]
    pub if_unchanged: Option<IfUnchanged>,
    /// If a further revision follows [default: Follow]
    #[arg(long, ignore_case = true, value_name = "THEN", value_parser = one_of::<IfSuperseded>(&["Follow", "Fail"]))]
    pub if_superseded: Option<IfSuperseded>,
    /// If a stable status cannot be shown to be fresh [default: Wait]
    #[arg(long, ignore_case = true, value_name = "THEN", value_parser = one_of::<IfUnverified>(&["Wait", "Succeed"]))]
    pub if_unverified: Option<IfUnverified>,
    /// For create: free text to tell runs apart
    #[arg(long, value_name = "TEXT")]
    pub run_id: Option<String>,
    /// For create: delete the watch this long after its verdict [default: 86400]
    #[arg(long, value_name = "SECONDS")]
    pub ttl_seconds_after_finished: Option<i32>,
}

#[derive(Args)]
#[command(next_help_heading = "Members")]
pub struct ReleaseArgs {
    /// These objects, such as deploy/web sts/db
    #[arg(value_name = "TYPE/NAME", value_parser = member)]
    #[arg(conflicts_with_all = ["filename", "kustomize", "helm_release", "selector"])]
    pub members: Vec<(String, String)>,
    /// The objects of the manifests in this file or directory; - is standard input; may be repeated
    #[arg(short, long, value_name = "FILE")]
    pub filename: Vec<PathBuf>,
    /// Read the directories of -f at any depth
    #[arg(short = 'R', long, requires = "filename")]
    pub recursive: bool,
    /// The objects that kubectl kustomize makes of this directory
    #[arg(short, long, value_name = "DIR")]
    pub kustomize: Option<PathBuf>,
    /// The objects of this Helm release, before and after the command, and its hooks
    #[arg(long, value_name = "NAME", conflicts_with_all = ["filename", "kustomize", "selector"])]
    pub helm_release: Option<String>,
    /// The workloads that match this label selector; with -f or -k, the manifests that do
    #[arg(short = 'l', long, value_parser = super::selector::parse)]
    pub selector: Option<Selector>,
    /// The kinds that -l, or the whole namespace, is searched for [default: deploy,sts,ds,job]
    #[arg(long, value_name = "TYPE,…", value_delimiter = ',')]
    pub kinds: Vec<String>,
    /// An object to leave out; may be repeated
    #[arg(long, value_name = "TYPE/NAME", value_delimiter = ',', value_parser = member)]
    pub exclude: Vec<(String, String)>,
    /// For the whole run; 0s is none [default: 30m]
    #[arg(long, value_name = "DURATION", help_heading = "The run")]
    pub timeout: Option<GoDuration>,
    /// How long to wait for a change after the command has exited, as under GitOps [default: none, or 30s if a change
    /// is required]
    #[arg(long, value_name = "DURATION", help_heading = "The run")]
    pub start_timeout: Option<GoDuration>,
    /// How long all members must stay stable [default: depends on their kinds]
    #[arg(long, value_name = "DURATION", help_heading = "The run")]
    pub stable_for: Option<GoDuration>,
    /// How long a failure must last to end the run [default: 60s]
    #[arg(long, value_name = "DURATION", help_heading = "The run")]
    pub failure_grace_period: Option<GoDuration>,
    /// If nothing has changed [default: Succeed, or Fail if the members are the whole namespace]
    #[arg(long, ignore_case = true, value_name = "THEN", help_heading = "The run", value_parser = one_of::<IfUnchanged>(&["Fail", "Succeed"]))]
    pub if_unchanged: Option<IfUnchanged>,
    /// If nothing shows that a member has rolled out [default: Succeed]
    #[arg(long, ignore_case = true, value_name = "THEN", help_heading = "The run", value_parser = one_of::<IfUnverified>(&["Wait", "Succeed"]))]
    pub if_unverified: Option<IfUnverified>,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    /// The command that makes the release. No shell interprets it. Without one, the members are judged as they are
    #[arg(last = true, help_heading = "Arguments")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct HistoryArgs {
    /// Only the rollouts of this object or type, such as deploy/web or sts, or the ReleaseWatches of a Helm release, as release/shop
    #[arg(num_args = 0..=2)]
    pub target: Vec<String>,
    /// The watches of all namespaces
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Only the rollouts that started within this time, such as 168h for a week
    #[arg(long, value_name = "DURATION")]
    pub since: Option<GoDuration>,
    /// text is a table with totals; json is one watch a line
    #[arg(short, long, value_enum, ignore_case = true, default_value_t)]
    pub output: Output,
}

/// Returns the type and the name.
fn member(text: &str) -> Result<(String, String), &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [type_, name] if type_.starts_with(char::is_alphabetic) && !name.is_empty() => Ok((type_.into(), name.into())),
        _ => Err("write a member as TYPE/NAME, such as deploy/web; a command goes after --"),
    }
}

impl ReleaseArgs {
    pub fn names_members(&self) -> bool {
        let has_manifests = !self.filename.is_empty() || self.kustomize.is_some();
        has_manifests || !self.members.is_empty() || self.helm_release.is_some() || self.selector.is_some()
    }
}

#[cfg(feature = "controller")]
#[derive(Args)]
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
    #[arg(long, value_name = "SELECTOR", value_parser = super::selector::parse)]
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

/// One of the API's own words, in any letter case.
fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|given| {
        serde_json::from_value(
            words
                .iter()
                .copied()
                .find(|word| word.eq_ignore_ascii_case(&given))
                .into(),
        )
    })
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("write it as KEY=VALUE")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_do_not_contradict_each_other() {
        super::Cli::command().debug_assert();
    }
}
