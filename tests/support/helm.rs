//! The two pinned versions of Helm.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::cluster::succeed;
use super::in_repository;

pub static HELM_3: LazyLock<PathBuf> = LazyLock::new(|| find_helm("3.19.0"));
pub static HELM_4: LazyLock<PathBuf> = LazyLock::new(|| find_helm("4.2.0"));

fn find_helm(version: &str) -> PathBuf {
    let directory = succeed(
        Command::new(in_repository("tests/tools.sh"))
            .arg("helm")
            .env("HELM_VERSION", version),
    );
    let program = Path::new(directory.trim()).join("helm");
    let found = succeed(Command::new(&program).args(["version", "--short"]));
    assert!(
        found.trim_start_matches('v').starts_with(version),
        "wanted Helm {version}, and got {found}"
    );
    program
}
