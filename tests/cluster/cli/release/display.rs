//! What a person sees of a release, in a pipe and on a terminal.

use rustix::process::Signal;

use super::{Deployer, Shop};
use crate::cli::terminal::Terminal;
use crate::support::releases::deployment;
use crate::support::test_env::TestEnv;

#[test]
fn in_a_pipe_a_member_gets_a_line_when_it_starts_is_blocked_or_ends() {
    let env = TestEnv::bare();
    let shop = Shop::new(&env, Deployer::Kubectl);
    shop.passes(&["web:1", "api:1", "cart:1"].map(deployment), "RolledOut");
    let command = shop.command(&["web:2", "api:2.unpullable", "cart:1"].map(deployment));
    let mut release = shop
        .shell
        .start(&format!("release --failure-grace-period 1h -- {command}"));
    release.until("ok      Deployment/web (changed, web:1 -> web:2)");
    release.until("blocked Deployment/api (changed, api:1 -> api:2.unpullable): ");
    env.pod_with("api:2.unpullable").steer("ready");

    let printed = release.exits(0);
    printed.says(&[
        "waiting Deployment/web",
        "RolledOut: 3 members are stable: 2 changed",
        "\n  1 unchanged, and stable",
    ]);
    assert!(!printed.mentions("Deployment/cart"), "{printed:?}");
}

#[test]
fn on_a_terminal_the_table_is_live_and_stays_with_the_verdict() {
    let env = TestEnv::bare();
    let shop = Shop::new(&env, Deployer::Kubectl);
    let command = shop.command(&["web:1", "api:1.held"].map(deployment));
    let line = format!("sh -c 'stty cols 80 rows 24; NO_COLOR=1 rolloutwatch release -- {command}'");
    let mut terminal = Terminal::start(&shop.shell, &line);
    terminal
        .until("waiting    Deployment/api  added")
        .until("ok         Deployment/web  added");
    env.pod_with("api:1.held").steer("ready");

    let screen = terminal.exits(0);
    let (_, table) = screen.split_once(") succeeded after ").unwrap();
    assert!(table.contains("ok         Deployment/api  added"), "{table}");
}

#[test]
fn a_signal_ends_the_command_too() {
    let env = TestEnv::bare();
    let shop = Shop::new(&env, Deployer::Kubectl);
    let script = "trap \"touch ended; exit 1\" TERM; echo begun; while :; do sleep 1; done";
    let mut release = shop.shell.start(&format!("release -- sh -c '{script}'"));
    release
        .until("begun")
        .signal(Signal::TERM)
        .exits(143)
        .says(&["interrupted"]);
    assert!(shop.shell.has("ended"));
}
