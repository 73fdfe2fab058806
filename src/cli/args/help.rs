//! Keeps from each command's help and completions the flags that it accepts but has no use for.

use clap::{Arg, Args, Command, CommandFactory};

use super::{cli::Cli, common::ClusterArgs};

const ONLY_FOR_CREATE: [&str; 2] = ["run_id", "ttl_seconds_after_finished"];
const NEED_A_BASELINE: [&str; 2] = ["baseline", "if_unchanged"];

/// Returns the command line as it is parsed, with its help.
pub fn accepted() -> Command {
    Cli::command()
        .mut_subcommand("run", |run| {
            let run = explain(
                run,
                "start_timeout",
                "For the rollout to begin, from the command's exit [default: 5m]",
            );
            hide(run, &ONLY_FOR_CREATE)
        })
        .mut_subcommand("status", |status| {
            let help = "For the target to exist, and to match the --expect flags [default: only --timeout limits it]";
            hide(
                explain(status, "start_timeout", help),
                &[ONLY_FOR_CREATE, NEED_A_BASELINE].concat(),
            )
        })
        .mut_subcommand("check", |check| {
            explain(check, "min_count", "Fewer objects than this is not stable [default: 1]")
        })
        .mut_subcommand("crd", hide_cluster_flags)
        .mut_subcommand("completions", hide_cluster_flags)
}

/// Returns the command line without its hidden flags, which clap's completion scripts would offer too.
pub fn offered() -> Command {
    let root = accepted();
    let copy = |command: &Command| {
        let is_inherited = |flag: &&Arg| command.get_arguments().all(|own| own.get_id() != flag.get_id());
        let flags = command.get_arguments().chain(root.get_arguments().filter(is_inherited));
        let shown = flags.filter(|flag| !flag.is_hide_set());
        Command::new(command.get_name().to_owned())
            .about(command.get_about().cloned().unwrap_or_default())
            .args(shown.map(|flag| flag.clone().global(false)))
    };
    copy(&root)
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(root.get_subcommands().map(copy))
}

fn hide(command: Command, ids: &[&str]) -> Command {
    command.mut_args(|flag| {
        let is_useless = ids.contains(&flag.get_id().as_str());
        if is_useless { flag.hide(true) } else { flag }
    })
}

/// `mut_arg` would move the flag to the end of the help.
fn explain(command: Command, id: &str, help: &'static str) -> Command {
    command.mut_args(|flag| if flag.get_id() == id { flag.help(help) } else { flag })
}

/// A command's own flag takes the place of the global one of that name.
fn hide_cluster_flags(command: Command) -> Command {
    let cluster = ClusterArgs::augment_args(Command::new("cluster"));
    command.args(cluster.get_arguments().map(|flag| flag.clone().hide(true)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_do_not_contradict_each_other() {
        super::accepted().debug_assert();
        super::offered().debug_assert();
    }
}
