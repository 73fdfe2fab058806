//! The commands and flags. The doc comments are the text of `--help`.

mod cli;
mod common;
#[cfg(feature = "controller")]
mod controller;
mod help;
mod misuse;
mod release;
mod values;
mod watch;

pub use cli::{Cli, Command};
pub use common::{ClusterArgs, Output, OutputArgs, RuleArgs, VerdictCommand};
#[cfg(feature = "controller")]
pub use controller::ControllerArgs;
pub use help::{accepted, offered};
pub use misuse::MisusedLine;
pub use release::ReleaseArgs;
pub use watch::{AwaitedStage, CheckArgs, HistoryArgs, RunArgs, TargetArgs, WaitArgs, WatchArgs};
