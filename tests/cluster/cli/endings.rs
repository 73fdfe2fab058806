//! The one verdict line of `-o json` and of `--quiet`, however a command ends.

use std::fs::File;
use std::process::Stdio;

use regex::Regex;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::invocation::{Invocation, Printed, Shell};
use crate::support::config_maps::CONFIG_MAP;
use crate::support::releases::deployment;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

const HOLD: &str = "until test -e go; do sleep 0.1; done";

#[track_caller]
fn assert_ends(invocation: &mut Invocation, code: i32, outcome: &str, reason: &str) -> Value {
    let verdict = invocation.exits(code).verdict();
    assert_eq!(
        [&verdict["outcome"], &verdict["reason"]],
        [outcome, reason],
        "{verdict}"
    );
    assert_eq!(verdict["exitCode"], code);
    verdict
}

#[track_caller]
fn assert_is_one_line(printed: &Printed, reason: &str) {
    let line = Regex::new(&format!(r"\A *\d+:\d\d  {reason}: .+\n\z")).unwrap();
    assert!(line.is_match(&printed.stdout), "{printed:#?}");
}

#[test]
fn json_ends_with_a_verdict_that_names_the_place() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let shell = Shell::new(&env);
    for (line, code, outcome, reason) in [
        ("status cm/flag -o json", 0, "success", "RolledOut"),
        (
            "run cm/flag -o json --start-timeout 1s -- true",
            3,
            "timeout",
            "NeverStarted",
        ),
        ("run cm/flag -o json -- false", 4, "failure", "CommandFailed"),
        ("run cm/flag -o json -- ./missing", 4, "failure", "CommandFailed"),
        ("release cm/flag -o json -- false", 4, "failure", "CommandFailed"),
        ("release cm/flag -o json -- ./missing", 4, "failure", "CommandFailed"),
        ("status cm/flag -o json --min-count 2", 2, "error", "InvalidSpec"),
        ("status nothing/flag -o json", 2, "error", "BadInput"),
        ("release -o json -f missing.yaml", 2, "error", "BadInput"),
        ("wait web -o json", 2, "error", "BadInput"),
    ] {
        let verdict = assert_ends(&mut shell.start(line), code, outcome, reason);
        assert_eq!(
            [&verdict["namespace"], &verdict["context"]],
            [&env.namespace, "test"],
            "{line}"
        );
        assert_eq!(verdict["members"].is_array(), line.starts_with("release"), "{line}");
    }
}

#[test]
fn a_usage_error_and_a_missing_cluster_end_with_a_verdict_too() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    for line in [
        "run cm/flag -o json",
        "status --typo -ojson",
        "wait --output=json",
        "release --timeout x -o json",
    ] {
        assert_ends(&mut shell.start(line), 2, "error", "BadInput");
    }
    assert_eq!(shell.exits(2, "run --typo -- kubectl get pods -o json").stdout, "");

    for line in [
        "run cm/flag -o json -- true",
        "status cm/flag -o json",
        "wait a b -o json",
        "release -o json",
    ] {
        let mut invocation = Invocation::start(shell.command(line).env("KUBECONFIG", "missing"));
        assert_ends(&mut invocation, 5, "error", "NoAccess");
    }
}

#[test]
fn a_signal_gives_a_verdict_while_the_command_runs_and_while_input_is_awaited() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    for verb in ["run", "release"] {
        let shell = Shell::new(&env);
        let mut running = shell.start(&format!("{verb} cm/flag -o json -- sh -c 'echo begun; {HOLD}'"));
        assert_ends(
            running.until("begun").signal(Signal::TERM),
            143,
            "interrupted",
            "Interrupted",
        );

        let mut command = shell.command(&format!("{verb} -f - -o json --junit begun -- true"));
        let mut reading = Invocation::start(command.stdin(Stdio::piped()));
        poll(|| shell.has("begun").then_some(())).unwrap();
        assert_ends(reading.signal(Signal::INT), 130, "interrupted", "Interrupted");
    }
}

#[test]
fn the_verdict_of_a_release_waits_for_a_command_that_fails_later() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    shell.write("web.json", deployment("web:1.unpullable"));
    let script = format!("kubectl apply -f web.json; {HOLD}; exit 7");
    let mut release = shell.start(&format!(
        "release -f web.json -o json --failure-grace-period 1s -- sh -c '{script}'"
    ));
    release.until(r#""reason":"PodFailed""#);
    shell.write("go", "");
    let verdict = assert_ends(&mut release, 4, "failure", "PodFailed");
    assert!(verdict["error"].as_str().unwrap().contains("code 7"), "{verdict}");
}

#[test]
fn a_failed_command_has_a_verdict_line_in_text() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let line = Regex::new(r"(?m)^ *\d+:\d\d  CommandFailed: .*(false|missing)").unwrap();
    for start in ["run", "release"] {
        for command in ["false", "./missing"] {
            let printed = Shell::new(&env).exits(4, &format!("{start} cm/flag -- {command}"));
            assert_eq!(line.find_iter(&printed.stdout).count(), 1, "{printed:#?}");
        }
    }
}

#[test]
fn quiet_leaves_only_the_verdict_on_standard_output() {
    let env = TestEnv::bare();
    env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    for (line, code, reason) in [
        (
            "run deploy/web -q -- kubectl set image deploy/web app=web:2",
            0,
            "RolledOut",
        ),
        (
            "release deploy/web -q -- kubectl set image deploy/web app=web:3",
            0,
            "RolledOut",
        ),
        ("check deploy/web --quiet", 0, "Stable"),
        ("run deploy/web -q -- false", 4, "CommandFailed"),
        (
            "run deploy/web -q -- kubectl set image deploy/web app=Web:4",
            1,
            "PodFailed",
        ),
        ("status deploy/web -q", 1, "PodFailed"),
    ] {
        let printed = shell.exits(code, line);
        assert_is_one_line(&printed, reason);
        assert_eq!(
            printed.stderr.contains("image updated"),
            line.contains("kubectl"),
            "{printed:#?}"
        );
    }
    let printed = shell.exits(1, "status deploy/web -q -o json");
    assert_eq!(
        (printed.json().len(), &printed.verdict()["reason"]),
        (1, &json!("PodFailed"))
    );
    let printed = shell.exits(2, "status deploy -q");
    assert!(
        printed.stdout.is_empty() && printed.stderr.contains("deploy/NAME"),
        "{printed:#?}"
    );
}

#[test]
fn a_full_disk_does_not_hide_a_timeout() {
    let env = TestEnv::bare();
    let full = File::options().write(true).open("/dev/full").unwrap();
    let mut status = Shell::new(&env).command("status cm/missing --timeout 2s");
    assert_eq!(status.stdout(full).output().unwrap().status.code(), Some(3));
}
