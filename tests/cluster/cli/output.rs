//! Output that cannot be written, and text that a CI system would obey.

use std::fs::File;
use std::process::Stdio;

use regex::Regex;
use serde_json::{Value, json};

use super::invocation::{Printed, Shell};
use super::terminal::Terminal;
use crate::support::config_maps::CONFIG_MAP;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

const COMMANDS: &str = "::error::a ##[error]b ###vso[task.complete]c ##teamcity[buildStatus]d";

#[track_caller]
fn assert_defused(output: &str) {
    let command = Regex::new(r"(?m)##(vso|teamcity)?\[|^\s*::").unwrap();
    assert!(
        output.contains("task.complete") && !command.is_match(output),
        "{output}"
    );
}

fn all_of(printed: &Printed) -> String {
    format!("{}\n{}", printed.stdout, printed.stderr)
}

#[test]
fn no_output_holds_a_ci_command_and_json_keeps_the_text() {
    let env = TestEnv::shared();
    let widget = env.widget("knob");
    let condition = json!({"type": "Ready", "status": "False", "reason": "Odd", "message": COMMANDS});
    let shell = Shell::new(&env);
    shell.write("widget", widget.patch_status(json!({"conditions": [condition]})));
    env.store(
        "release",
        json!({"target": widget.reference(), "baseline": "None", "timeout": "5s"}),
    );

    for (code, line) in [
        (1, "check widget/knob"),
        (1, "check -f widget"),
        (3, "status widget/knob --timeout 5s"),
        (3, "wait release"),
    ] {
        assert_defused(&all_of(&shell.exits(code, line)));
        let printed = shell.exits(code, &format!("{line} -o json"));
        assert_defused(&all_of(&printed));
        let last = printed.json().pop().unwrap();
        assert!(last["message"].as_str().unwrap().contains(COMMANDS), "{last}");
    }
    assert_defused(&all_of(&shell.exits(3, "create widget/knob --timeout 5s")));
    assert_defused(&all_of(&shell.exits(2, &format!("check -o '{COMMANDS}'"))));
    assert_defused(&Terminal::start(&shell, "rolloutwatch status widget/knob --timeout 5s").exits(3));

    let manifest = shell
        .exits(0, &format!("create widget/knob --dry-run --run-id '{COMMANDS}'"))
        .stdout;
    assert_defused(&manifest);
    assert_eq!(
        serde_saphyr::from_str::<Value>(&manifest).unwrap()["spec"]["runID"],
        COMMANDS
    );
}

#[test]
fn the_controllers_log_holds_no_ci_command() {
    for format in ["text", "json"] {
        let env = TestEnv::unserved();
        let controller = env.start_controller(&["--log-format", format]);
        let widget = env.widget("knob");
        widget.patch_status(json!({"conditions": [{"type": "Ready", "status": "False", "message": COMMANDS}]}));
        env.watch(json!({"target": widget.reference(), "baseline": "None", "timeout": "5s"}))
            .ends("TimedOut");
        poll(|| controller.process.log().contains("TimedOut").then_some(()));
        assert_defused(&controller.process.log());
    }
}

#[test]
fn a_full_disk_is_an_error_that_changes_no_verdict_and_a_closed_pipe_is_none() {
    let env = TestEnv::shared();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    env.store(
        "release",
        json!({"target": env.widget("knob").reference(), "baseline": "None"}),
    );
    let shell = Shell::new(&env);
    for line in [
        "--help",
        "--version",
        "crd",
        "completions bash",
        "check cm/flag",
        "check cm/flag -o json",
        "status cm/flag",
        "status cm/flag -o json",
        "create widget/knob",
        "create widget/knob --dry-run",
        "wait release",
        "run cm/flag --start-timeout 1s --if-unchanged Succeed -- touch ran",
    ] {
        let run_into = |stdout: Stdio| shell.command(line).stdout(stdout).output().unwrap();
        let full = run_into(File::options().write(true).open("/dev/full").unwrap().into());
        let said = String::from_utf8_lossy(&full.stderr);
        let has_verdict = ["status", "wait", "run"].iter().any(|verb| line.starts_with(verb));
        assert!(
            full.status.code() == Some(if has_verdict { 0 } else { 1 }) && said.matches("No space left").count() == 1,
            "{line}: {full:?}"
        );
        assert_eq!(shell.has("ran"), line.starts_with("run"));

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = run_into(writer.into());
        assert!(closed.status.success(), "{line}: {closed:?}");
    }
}
