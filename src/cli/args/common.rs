//! The flags that several commands share.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, ValueEnum};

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

#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// text is live on a terminal; json is one object a line
    #[arg(short, long, value_enum, ignore_case = true, default_value_t)]
    pub output: Output,
    /// Print only the verdict; errors and warnings still go to standard error
    #[arg(short, long)]
    pub quiet: bool,
    /// Write a JUnit XML report to this file
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Append a Markdown report to this file, such as $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
}

impl OutputArgs {
    /// Returns whether the output of the user's command must go to standard error.
    pub fn owns_stdout(&self) -> bool {
        self.quiet || self.output == Output::Json
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArgs {
    /// RolloutRules for custom resources, which go before the cluster's and the catalog; may be repeated
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Output {
    #[default]
    Text,
    Json,
}

/// The commands that end with a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum VerdictCommand {
    Release,
    Run,
    Status,
    Wait,
    Check,
}

impl VerdictCommand {
    pub fn name(self) -> &'static str {
        match self {
            Self::Release => "release",
            Self::Run => "run",
            Self::Status => "status",
            Self::Wait => "wait",
            Self::Check => "check",
        }
    }
}
