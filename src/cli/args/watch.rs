//! The flags that describe a target and its run, and those of the commands that read stored watches.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{
    common::{Output, OutputArgs, RuleArgs},
    values::{key_and_value, one_of},
};
use crate::{
    api::{Baseline, GoDuration, IfSuperseded, IfUnchanged, IfUnverified, Selector},
    cli::selector,
};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Target")]
pub struct TargetArgs {
    /// As kubectl spells it: sts/db, deploy web, certificates.cert-manager.io/web, or a type with -l or --all
    #[arg(num_args = 0..=2)]
    pub target: Vec<String>,
    /// The objects of the type that match this label selector
    #[arg(short = 'l', long, value_parser = selector::parse)]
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
    #[arg(long, value_name = "SELECTOR", value_parser = selector::parse)]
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
    /// For the rollout to begin [default: only --timeout limits it]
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
    /// Free text to tell runs apart
    #[arg(long, value_name = "TEXT")]
    pub run_id: Option<String>,
    /// Delete the watch this long after its verdict [default: 86400]
    #[arg(long, value_name = "SECONDS")]
    pub ttl_seconds_after_finished: Option<i32>,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// The objects of the type in all namespaces; -l chooses among them
    #[arg(short = 'A', long, conflicts_with = "node_selector")]
    pub all_namespaces: bool,
    /// Judge each object in this YAML or JSON file, with no cluster; - is standard input
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["target", "selector", "all"])]
    pub filename: Option<PathBuf>,
    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
pub struct WaitArgs {
    /// The watches, each as NAME, rw/NAME or relw/NAME
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<String>,
    /// End as soon as this stage is reached, or can no longer be
    #[arg(long = "for", value_name = "STAGE", value_enum, ignore_case = true, default_value_t)]
    pub stage: AwaitedStage,
    /// Give up after this long [default: a minute past the watch's own timeout]
    #[arg(long, value_name = "DURATION")]
    pub timeout: Option<GoDuration>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "PascalCase")]
pub enum AwaitedStage {
    Armed,
    Started,
    #[default]
    Done,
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
