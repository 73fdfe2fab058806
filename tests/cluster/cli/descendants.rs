//! When `run` ends the command, it ends all that the command has started, and nothing else.

use std::fs;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;

use super::invocation::{Invocation, Shell};
use super::terminal::Terminal;
use crate::support::config_maps::CONFIG_MAP;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::window::{Late, Timer, repeat_if_late};

/// Notes its process ID in the file `$1`, and goes on for as long as the test's directory exists.
const STEP: &str = "echo $$ >$1.new; mv $1.new $1; while test -e $1; do sleep 0.1; done";

const STEPS: [&str; 4] = ["background", "orphan", "detached", "foreground"];
const DEPLOY: &str = "
sh step.sh background &
(sh step.sh orphan &)
(setsid sh step.sh detached &)
sh step.sh foreground
echo finished";

fn prepare(env: &TestEnv) -> Shell<'_> {
    let shell = Shell::new(env);
    shell.write("step.sh", STEP);
    shell.write("deploy.sh", DEPLOY);
    shell
}

fn env_with_flag() -> TestEnv {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    env
}

fn have_begun(shell: &Shell, steps: &[&str]) -> bool {
    steps.iter().all(|step| shell.has(step))
}

#[track_caller]
fn until_begun(shell: &Shell, steps: &[&str]) {
    let begun = poll(|| have_begun(shell, steps).then_some(()));
    assert!(begun.is_some(), "{steps:?} never began");
}

/// As `until_begun`, for a run whose timeout may end it first.
fn begun_in_time(shell: &Shell, steps: &[&str], timer: &Timer) -> Result<(), Late> {
    poll(|| (timer.check().is_err() || have_begun(shell, steps)).then_some(()));
    timer.check()
}

/// A zombie has no program.
fn is_running(shell: &Shell, step: &str) -> bool {
    let id = fs::read_to_string(shell.directory.join(step)).unwrap();
    Path::new(&format!("/proc/{}/exe", id.trim())).exists()
}

#[track_caller]
fn assert_ended(shell: &Shell, steps: &[&str]) {
    for step in steps {
        assert!(!is_running(shell, step), "{step} goes on");
    }
}

#[test]
fn each_signal_ends_them_all() {
    let env = env_with_flag();
    for (signal, code) in [
        (Signal::HUP, 129),
        (Signal::INT, 130),
        (Signal::QUIT, 131),
        (Signal::TERM, 143),
    ] {
        let shell = prepare(&env);
        // If the tests run under nohup, SIGHUP would otherwise stay ignored.
        let line = "--default-signal=HUP rolloutwatch run cm/flag -- sh deploy.sh";
        let mut run = Invocation::start(&mut shell.program(Path::new("env"), line));
        until_begun(&shell, &STEPS);
        run.signal(signal).exits(code);
        assert_ended(&shell, &STEPS);
    }
}

#[test]
fn the_timeout_ends_them_all_even_if_they_ignore_sigterm() {
    let env = env_with_flag();
    repeat_if_late(10, |window| {
        let shell = prepare(&env);
        shell.write("step.sh", format!("trap '' TERM; {STEP}"));
        let timer = window.start();
        let mut run = shell.start(&format!("run cm/flag --timeout {window} -- sh deploy.sh"));
        begun_in_time(&shell, &STEPS, &timer)?;
        run.exits(3);
        assert_ended(&shell, &STEPS);
        Ok(())
    });
}

#[test]
fn a_command_that_ignores_a_signal_ends_after_a_second_one_or_at_the_timeout() {
    let env = env_with_flag();
    let start = |timeout: &str| {
        let shell = prepare(&env);
        shell.write("step.sh", format!("trap 'touch asked' TERM; {STEP}"));
        let run = shell.start(&format!("run cm/flag --timeout {timeout} -- sh step.sh step"));
        (shell, run)
    };

    let (shell, mut run) = start("1h");
    until_begun(&shell, &["step"]);
    run.signal(Signal::TERM);
    until_begun(&shell, &["asked"]);
    run.signal(Signal::TERM).exits(143);
    assert_ended(&shell, &["step"]);

    repeat_if_late(10, |window| {
        let timer = window.start();
        let (shell, mut run) = start(&window.to_string());
        begun_in_time(&shell, &["step"], &timer)?;
        run.signal(Signal::TERM);
        begun_in_time(&shell, &["asked"], &timer)?;
        run.exits(143);
        assert_ended(&shell, &["step"]);
        Ok(())
    });
}

#[test]
fn one_that_outlives_the_command_gets_to_clean_up() {
    let env = env_with_flag();
    let shell = prepare(&env);
    shell.write(
        "step.sh",
        format!("trap 'sleep 0.5 && touch cleaned; exit' TERM; {STEP}"),
    );
    let mut run = shell.start("run cm/flag -- sh -c 'sh step.sh step; true'");
    until_begun(&shell, &["step"]);
    run.signal(Signal::TERM).exits(143);
    assert!(shell.has("cleaned"));
}

#[test]
fn what_a_finished_command_left_behind_ends_only_with_a_run_that_is_cut_short() {
    let env = env_with_flag();
    let leave = "sh step.sh step & until test -e step; do sleep 0.1; done";
    for (then, code, goes_on) in [("Succeed", 0, true), ("Fail", 3, false)] {
        let shell = prepare(&env);
        shell.exits(
            code,
            &format!("run cm/flag --start-timeout 1s --if-unchanged {then} -- sh -c '{leave}'"),
        );
        assert_eq!(is_running(&shell, "step"), goes_on);
    }
}

#[test]
fn an_orphan_that_has_ended_disappears() {
    let env = env_with_flag();
    let shell = prepare(&env);
    shell.write(
        "deploy.sh",
        "(sh step.sh orphan &); until test -e orphan; do sleep 0.1; done
         kill $(cat orphan); while kill -0 $(cat orphan); do sleep 0.1; done",
    );
    shell.exits(
        0,
        "run cm/flag --start-timeout 1s --if-unchanged Succeed -- sh deploy.sh",
    );
}

#[test]
fn a_process_that_is_older_than_the_command_is_left_alone() {
    let env = env_with_flag();
    let shell = prepare(&env);
    let line = "-c 'sh step.sh older & exec rolloutwatch run cm/flag -- sh step.sh command'";
    let mut run = Invocation::start(&mut shell.program(Path::new("sh"), line));
    until_begun(&shell, &["older", "command"]);
    run.signal(Signal::TERM).exits(143);
    assert!(is_running(&shell, "older"));
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let env = env_with_flag();
    let shell = prepare(&env);
    let line = "rolloutwatch run cm/flag --start-timeout 1s --if-unchanged Succeed -- sh -c 'kill -HUP $PPID $$'";
    Invocation::start(&mut shell.program(Path::new("nohup"), line)).exits(0);
}

#[test]
fn on_a_terminal_the_command_can_prompt_and_ctrl_c_ends_them_all() {
    let env = env_with_flag();
    let shell = prepare(&env);
    let prompts = "echo name?; read name; echo password?; read password </dev/tty; echo got $name $password";
    shell.write("deploy.sh", format!("{prompts}{DEPLOY}"));
    let mut terminal = Terminal::start(&shell, "rolloutwatch run cm/flag -- sh deploy.sh");
    terminal.until("name?").type_in("dana\n");
    terminal.until("password?").type_in("swordfish\n");
    terminal.until("got dana swordfish");
    until_begun(&shell, &STEPS);
    terminal.type_in("\x03").exits(130);
    assert_ended(&shell, &STEPS);
}

#[test]
fn on_a_terminal_a_sigint_that_was_not_typed_is_passed_on() {
    let env = env_with_flag();
    let shell = prepare(&env);
    shell.write(
        "deploy.sh",
        "trap 'touch asked; exit' INT; kill -INT $PPID; while sleep 0.1; do :; done",
    );
    Terminal::start(&shell, "rolloutwatch run cm/flag -- sh deploy.sh").exits(130);
    assert!(shell.has("asked"));
}
