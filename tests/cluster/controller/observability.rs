//! Metrics, Events and logs.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::cluster::{run_with_input, succeed};
use crate::support::receiver::Receiver;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::{in_repository, items};

const ALERTS: &str = "charts/rolloutwatch/files/alerts.yaml";
const DASHBOARD: &str = "charts/rolloutwatch/files/dashboard.json";

#[test]
fn a_run_shows_in_metrics_events_and_json_logs() {
    let env = TestEnv::unserved();
    let controller = env
        .cluster
        .start_controller(&["--watch-namespaces", &env.namespace, "--log-format", "json"]);
    let (db, widget) = (env.stateful_set(1, json!({})), env.widget("cache"));
    let mut stored = env.store("db", json!({"target": db.reference(), "stableFor": "0s"}));
    stored.until_armed();
    controller.until_metric(r#"rolloutwatch_streams{state="live"} 3"#);
    db.set_image("db:2");
    stored.ends("RolledOut");
    env.watch(json!({"target": widget.reference(), "startTimeout": "1s"}))
        .ends("NeverStarted");

    for line in [
        r#"rolloutwatch_outcomes_total{kind="StatefulSet",outcome="success",reason="RolledOut"} 1"#,
        r#"rolloutwatch_outcomes_total{kind="Other",outcome="timeout",reason="NeverStarted"} 1"#,
        r#"rolloutwatch_time_to_start_seconds_count{kind="StatefulSet"} 1"#,
        r#"rolloutwatch_time_to_finish_seconds_count{kind="StatefulSet",outcome="success"} 1"#,
        r#"rolloutwatch_watches{reason="Armed"} 0"#,
        r#"rolloutwatch_watches{reason="RolledOut"} 1"#,
        r#"rolloutwatch_streams{state="live"} 0"#,
    ] {
        controller.until_metric(line);
    }

    let about_db = "--field-selector=involvedObject.kind=RolloutWatch,involvedObject.name=db";
    let reasons = poll(|| {
        let reasons = succeed(&mut env.kubectl(&["get", "events", about_db, "-o", "jsonpath={.items[*].reason}"]));
        let mut reasons: Vec<String> = reasons.split_whitespace().map(Into::into).collect();
        reasons.sort();
        (reasons.len() >= 3).then_some(reasons)
    });
    assert_eq!(reasons.unwrap(), ["Armed", "RolledOut", "Started"]);

    let log: Vec<Value> = controller
        .process
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        log.iter()
            .any(|line| line["name"] == "db" && line["reason"] == "RolledOut" && line["level"] == "INFO")
    );
}

#[test]
#[ignore = "needs promtool: make test-monitoring"]
fn promtool_accepts_the_metrics_the_alerts_and_the_dashboard() {
    let promtool = |arguments: &[&str]| {
        let mut promtool = Command::new("promtool");
        promtool.args(arguments).current_dir(in_repository(""));
        promtool
    };
    assert!(
        promtool(&["--version"]).output().is_ok(),
        "put promtool on PATH: it comes with Prometheus"
    );
    let env = TestEnv::unserved();
    let sinks = env.sinks_flag(json!([Receiver::start().sink("chat", "Slack")]));
    let controller =
        env.cluster
            .start_controller(&["--watch-namespaces", &env.namespace, &sinks, "--workload-metrics"]);
    env.watch(json!({"target": env.widget("cache").reference(), "baseline": "None"}))
        .ends("RolledOut");
    controller.until_metric(r#"rolloutwatch_watches{reason="RolledOut"} 1"#);
    let monitor = env.monitor(json!({}));
    env.deployment(1, json!({}));
    monitor.until_history(&["none -> web:1 RolledOut"]);
    let metrics = controller.get("/metrics").unwrap();

    let linted = run_with_input(&mut promtool(&["check", "metrics"]), &metrics);
    assert!(linted.status.success(), "{linted:?}");
    succeed(&mut promtool(&["check", "rules", "--lint=all", ALERTS]));
    succeed(&mut promtool(&["test", "rules", "tests/alerts.yaml"]));

    let read = |path| std::fs::read_to_string(in_repository(path)).unwrap();
    let dashboard: Value = serde_json::from_str(&read(DASHBOARD)).unwrap();
    let rules: Vec<Value> = items(&dashboard["panels"])
        .iter()
        .map(|panel| {
            panel["targets"][0]["expr"]
                .as_str()
                .unwrap()
                .replace("$__rate_interval", "5m")
        })
        .enumerate()
        .map(|(index, query)| json!({"record": format!("panel{index}"), "expr": query}))
        .collect();
    let as_rules = env.cluster.sandbox.path("panels.json");
    std::fs::write(
        &as_rules,
        json!({"groups": [{"name": "panels", "rules": rules}]}).to_string(),
    )
    .unwrap();
    succeed(promtool(&["check", "rules"]).arg(as_rules));

    for path in [ALERTS, DASHBOARD, "docs/reference/operating.md"] {
        let text = read(path);
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        for name in words.filter(|word| word.starts_with("rolloutwatch_")) {
            assert!(
                metrics.split([' ', '{', '\n']).any(|word| word == name),
                "{path} uses {name}, which is not served"
            );
        }
    }
}
