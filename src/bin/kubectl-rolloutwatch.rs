//! The name under which kubectl finds the plugin. It hands over to the `rolloutwatch` beside it.

use std::{
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

fn main() -> ExitCode {
    let beside = std::env::current_exe()
        .map(|own| own.with_file_name("rolloutwatch"))
        .ok()
        .filter(|path| path.exists());
    let program = beside.unwrap_or_else(|| "rolloutwatch".into());
    let error = Command::new(&program)
        .arg0("kubectl-rolloutwatch")
        .args(std::env::args_os().skip(1))
        .exec();
    eprintln!("kubectl-rolloutwatch: cannot run {}: {error}", program.display());
    ExitCode::from(2)
}
