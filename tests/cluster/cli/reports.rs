//! `--junit` and `--summary`.

use rustix::process::Signal;
use serde_json::json;

use super::invocation::Shell;
use crate::support::config_maps::CONFIG_MAP;
use crate::support::releases::{deployment, manifest, stream};
use crate::support::test_env::TestEnv;

const BOTH: &str = "--junit report.xml --summary report.md";

/// Returns each case like `Deployment/web failure`, once the totals are found to agree with them.
#[track_caller]
pub fn junit_cases(shell: &Shell) -> Vec<String> {
    let xml = shell.read("report.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let named = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
    let suite = named("testsuite").next().unwrap();
    for (total, tag) in [
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ] {
        assert_eq!(suite.attribute(total), Some(&*named(tag).count().to_string()), "{xml}");
    }
    let describe = |case: roxmltree::Node| {
        let result = case.first_element_child().unwrap().tag_name().name();
        format!(
            "{} {}",
            case.attribute("name").unwrap(),
            result.replace("system-out", "passed")
        )
    };
    named("testcase").map(describe).collect()
}

#[test]
fn a_release_has_a_case_and_a_row_for_each_member_and_the_summary_grows() {
    let env = TestEnv::bare();
    let shell = Shell::new(&env);
    shell.write("report.md", "earlier");
    let release = |code, image| {
        let secret = manifest("v1", "Secret", "key", json!({}));
        shell.write("all.yaml", stream(&[deployment("web:1"), deployment(image), secret]));
        shell.exits(
            code,
            &format!("release {BOTH} --failure-grace-period 1s -- kubectl apply -f all.yaml"),
        );
        let mut cases = junit_cases(&shell);
        cases.sort();
        cases
    };
    assert_eq!(
        release(0, "api:1"),
        ["Deployment/api passed", "Deployment/web passed", "Secret/key skipped"]
    );
    assert_eq!(
        release(1, "api:2.unpullable"),
        ["Deployment/api failure", "Deployment/web passed", "Secret/key skipped"]
    );

    let summary = shell.read("report.md");
    let parts = [
        "earlier\n\n### ",
        "`RolledOut: ",
        "| `Ok` | `Deployment/api` |",
        "`PodFailed: ",
        "| `Failed` | `Deployment/api` |",
    ];
    let places = parts.map(|part| summary.find(part).unwrap_or_else(|| panic!("{part:?} in {summary}")));
    assert!(places.is_sorted(), "{summary}");
}

#[test]
fn every_ending_replaces_the_junit_report_and_adds_to_the_summary() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    env.object(CONFIG_MAP, "other").create(json!({}));
    let shell = Shell::new(&env);
    let cases: [(&str, &str, i32, &[&str]); 9] = [
        (
            "status",
            "cm/flag --requires cm/other",
            0,
            &["ConfigMap/flag passed", "requires ConfigMap/other passed"],
        ),
        ("status", "cm --all", 0, &["ConfigMap --all passed"]),
        ("status", "cm/missing --timeout 2s", 3, &["ConfigMap/missing failure"]),
        ("run", "cm/flag -- false", 4, &["ConfigMap/flag failure"]),
        (
            "release",
            "cm/flag -- false",
            4,
            &["Release failure", "ConfigMap/flag passed"],
        ),
        (
            "check",
            "cm --all --exclude kube-root-ca.crt",
            0,
            &["ConfigMap/flag passed", "ConfigMap/other passed"],
        ),
        ("check", "cm/missing", 1, &["ConfigMap/missing failure"]),
        ("check", "-f missing", 2, &["rolloutwatch check error"]),
        ("run", "--typo", 2, &["rolloutwatch run error"]),
    ];
    for (index, (verb, arguments, code, expected)) in cases.into_iter().enumerate() {
        shell.write("report.xml", "stale");
        shell.exits(code, &format!("{verb} {BOTH} {arguments}"));
        assert_eq!(junit_cases(&shell), expected, "{verb} {arguments}");
        assert_eq!(shell.read("report.md").matches("Verdict: ").count(), index + 1);
    }
}

#[test]
fn a_run_that_is_interrupted_or_killed_leaves_no_green_report() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let shell = Shell::new(&env);
    shell.exits(0, &format!("status cm/flag {BOTH}"));
    let mut run = shell.start(&format!("run cm/flag {BOTH} -- true"));
    run.until("Armed");
    assert_eq!(junit_cases(&shell), ["rolloutwatch run error"]);

    run.signal(Signal::TERM).exits(143);
    assert_eq!(junit_cases(&shell), ["ConfigMap/flag error"]);
    assert!(shell.read("report.md").contains("`Interrupted: "));
}

#[test]
fn a_report_that_cannot_be_written_is_refused_first_and_destroys_nothing() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let shell = Shell::new(&env);
    shell.write("notes", "precious");
    std::os::unix::fs::symlink("notes", shell.directory.join("link")).unwrap();
    for (flags, cause) in [
        ("--junit missing/report.xml", "missing/report.xml"),
        ("--summary .", "--summary"),
        ("--junit notes --summary missing/report.md", "missing/report.md"),
        ("--junit notes --summary notes", "both name"),
        ("--junit notes --summary ./link", "both name"),
    ] {
        let printed = shell.exits(2, &format!("run cm/flag -o json {flags} -- touch ran"));
        assert_eq!(printed.says(&[cause]).verdict()["outcome"], "error");
        assert!(!shell.has("ran") && shell.read("notes") == "precious", "{flags}");
    }

    shell.exits(0, "status cm/flag --junit report.xml");
    shell.exits(2, "status cm/flag --junit report.xml --summary missing/report.md");
    assert_eq!(junit_cases(&shell), ["rolloutwatch status error"]);
}

#[test]
fn a_report_that_fails_at_the_end_changes_no_exit_code() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let shell = Shell::new(&env);
    shell
        .exits(0, "check cm/flag --summary /dev/full")
        .says(&["--summary", "No space left"]);
    std::fs::create_dir(shell.directory.join("out")).unwrap();
    let line = "run cm/flag --junit out/report.xml --start-timeout 1s --if-unchanged Succeed -- rm -r out";
    shell.exits(0, line).says(&["--junit", "out/report.xml"]);
}

#[test]
fn a_report_may_go_to_standard_output_without_overwriting_it() {
    let env = TestEnv::bare();
    env.object(CONFIG_MAP, "flag").create(json!({}));
    let stdout = Shell::new(&env).exits(0, "status cm/flag --junit /dev/stdout").stdout;
    let (text, xml) = stdout.split_at(stdout.find("<?xml").unwrap());
    assert!(
        text.contains("RolledOut") && roxmltree::Document::parse(xml).is_ok(),
        "{stdout}"
    );
}
