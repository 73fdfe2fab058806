//! The flags of `release`.

use std::{ffi::OsString, path::PathBuf};

use clap::Args;

use super::{
    common::{OutputArgs, RuleArgs},
    values::one_of,
};
use crate::{
    api::{GoDuration, IfUnchanged, IfUnverified, Selector},
    cli::selector,
};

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
    #[arg(short = 'l', long, value_parser = selector::parse)]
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
