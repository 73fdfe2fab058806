//! `wait` for a stage, for several watches, and for a verdict that is older than the wait.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::invocation::Shell;
use super::reports::junit_cases;
use crate::support::items;
use crate::support::objects::RELEASE_WATCH;
use crate::support::test_env::TestEnv;

const OLD: &str = "before this wait began";

/// Returns each watch like `web RolledOut 0`.
fn watches(verdict: &Value) -> Vec<String> {
    let describe = |watch: &Value| {
        let [name, reason] = ["name", "reason"].map(|field| watch[field].as_str().unwrap());
        format!("{name} {reason} {}", watch["exitCode"])
    };
    items(&verdict["watches"]).iter().map(describe).collect()
}

#[test]
fn a_stage_ends_the_wait_and_an_old_verdict_is_called_so() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let shell = Shell::new(&env);
    let mut watch = env.store("web", json!({"target": web.reference()}));
    let armed = shell.exits(0, "wait web --for armed -o json").verdict();
    assert_eq!(
        (&armed["reason"], &armed["alreadyDone"]),
        (&json!("Armed"), &json!(false))
    );

    let mut started = shell.start("wait web --for STARTED");
    let mut done = shell.start("wait web -o json");
    started.until("Armed");
    done.until("Armed");
    web.set_image("web:2.held");
    assert!(!started.exits(0).says(&["  Started: "]).mentions(OLD));
    web.set_image("Web:3");
    let fresh = done.exits(1);
    assert!(
        fresh.verdict()["alreadyDone"] == false && !fresh.mentions(OLD),
        "{fresh:#?}"
    );

    let stored = watch.ends("PodFailed");
    let done_at = &stored.0["doneAt"].as_str().unwrap()[..19];
    for (stage, code) in [("Armed", 0), ("Started", 0), ("Done", 1)] {
        let quiet = shell.exits(code, &format!("wait web -q --for {stage}"));
        assert!(
            quiet.stderr.contains(OLD) && quiet.stderr.contains(done_at),
            "{quiet:#?}"
        );
        assert!(
            quiet.stdout.lines().count() == 1 && quiet.stdout.contains("PodFailed"),
            "{quiet:#?}"
        );
        let verdict = shell.exits(code, &format!("wait web -o json --for {stage}")).verdict();
        assert_eq!(verdict["alreadyDone"], true);
        assert!(verdict["doneAt"].as_str().unwrap().starts_with(done_at), "{verdict}");
    }
}

#[test]
fn a_stage_that_can_no_longer_be_reached_is_no_success() {
    let env = TestEnv::shared();
    let knob = env.widget("knob").reference();
    let shell = Shell::new(&env);
    env.store(
        "same",
        json!({"target": knob, "startTimeout": "1s", "ifUnchanged": "Succeed"}),
    );
    env.store("late", json!({"target": knob, "startTimeout": "1s"}));
    shell
        .exits(1, "wait same --for Started")
        .says(&["Unchanged: ", "without reaching Started"]);
    shell
        .exits(3, "wait late --for Started")
        .says(&["NeverStarted: ", "without reaching Started"]);
    shell.exits(0, "wait same").says(&[OLD]);
}

#[test]
fn several_watches_each_get_their_verdict_whatever_becomes_of_the_others() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let knob = env.widget("knob").reference();
    let shell = Shell::new(&env);
    env.store("web", json!({"target": web.reference()}));
    env.store("knob", json!({"target": knob, "baseline": "None"}));
    let members = json!({"selector": {"matchLabels": {"part-of": "shop"}}});
    env.object(RELEASE_WATCH, "shop")
        .create(json!({"spec": {"members": members, "startTimeout": "1s"}}));

    let names = "web missing deploy/web shop rw/knob";
    let mut text = shell.start(&format!("wait {names} --junit report.xml --summary report.md"));
    let mut json = shell.start(&format!("wait {names} -o json"));
    text.until("Armed: [web] ")
        .until("NeverStarted: [shop] ")
        .until("RolledOut: [rw/knob] ")
        .until("BadInput: [missing] ");
    web.set_image("web:2");

    let stdout = text.exits(2).says(&["RolledOut: [web] ", "use status"]).stdout.clone();
    let lines: Vec<&str> = stdout.lines().collect();
    let (last, others) = lines.split_last().unwrap();
    assert!(last.contains("  BadInput: 3 of 5 watches"), "{stdout}");
    assert!(
        others
            .iter()
            .all(|line| line.contains("] ") || line.contains("(context test)")),
        "{stdout}"
    );
    let cases = [
        "web passed",
        "missing error",
        "deploy/web error",
        "shop failure",
        "rw/knob passed",
    ];
    assert_eq!(junit_cases(&shell), cases);
    assert!(
        shell
            .read("report.md")
            .contains("| `timeout` | `shop` | `NeverStarted` |")
    );

    let printed = json.exits(2);
    let results = [
        "web RolledOut 0",
        "missing BadInput 2",
        "deploy/web BadInput 2",
        "shop NeverStarted 3",
        "knob RolledOut 0",
    ];
    assert_eq!(watches(&printed.verdict()), results);
    assert_eq!(printed.verdict()["watches"][3]["kind"], "ReleaseWatch");
    assert!(
        printed
            .json()
            .iter()
            .rev()
            .skip(1)
            .all(|event| event["watch"].is_string()),
        "{printed:#?}"
    );

    assert_eq!(shell.exits(0, "wait web knob -q").stdout.lines().count(), 1);
    shell.exits(3, "wait relw/shop web");
}

#[test]
fn a_signal_keeps_the_verdicts_that_were_reached() {
    let env = TestEnv::shared();
    let knob = env.widget("knob").reference();
    env.store("done", json!({"target": knob, "baseline": "None"}));
    env.store("open", json!({"target": knob}));
    let mut wait = Shell::new(&env).start("wait done open -o json");
    wait.until(r#""reason":"RolledOut""#).signal(Signal::INT);
    let verdict = wait.exits(130).verdict();
    assert_eq!(watches(&verdict), ["done RolledOut 0", "open Interrupted 130"]);
    assert_eq!(verdict["outcome"], "interrupted");
}
