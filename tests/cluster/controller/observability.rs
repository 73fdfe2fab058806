//! Metrics, Events and logs.

use serde_json::{Value, json};

use super::replicas::{own_shard, until_metric};
use crate::support::cluster::succeed;
use crate::support::sandbox::poll;

#[test]
fn a_run_shows_in_metrics_events_and_json_logs() {
    let scene = own_shard();
    let controller = scene.cluster.start_controller(&["--watch-namespaces", &scene.namespace, "--log-format", "json"]);
    let (db, widget) = (scene.stateful_set(1, json!({})), scene.widget("cache"));
    let mut stored = scene.store("db", json!({"target": db.reference(), "stableFor": "0s"}));
    stored.until_armed();
    until_metric(&controller, r#"rolloutwatch_streams{state="live"} 4"#);
    db.set_image("db:2");
    stored.ends("RolledOut");
    scene.watch(json!({"target": widget.reference(), "startTimeout": "1s"})).ends("NeverStarted");

    for line in [
        r#"rolloutwatch_outcomes_total{kind="StatefulSet",outcome="success",reason="RolledOut"} 1"#,
        r#"rolloutwatch_outcomes_total{kind="Other",outcome="timeout",reason="NeverStarted"} 1"#,
        r#"rolloutwatch_time_to_start_seconds_count{kind="StatefulSet"} 1"#,
        r#"rolloutwatch_time_to_finish_seconds_count{kind="StatefulSet",outcome="success"} 1"#,
        r#"rolloutwatch_watches{reason="Armed"} 0"#,
        r#"rolloutwatch_watches{reason="RolledOut"} 1"#,
        r#"rolloutwatch_streams{state="live"} 0"#,
    ] {
        until_metric(&controller, line);
    }

    let about_db = "--field-selector=involvedObject.kind=RolloutWatch,involvedObject.name=db";
    let reasons = poll(|| {
        let reasons = succeed(&mut scene.kubectl(&["get", "events", about_db, "-o", "jsonpath={.items[*].reason}"]));
        let mut reasons: Vec<String> = reasons.split_whitespace().map(Into::into).collect();
        reasons.sort();
        (reasons.len() >= 3).then_some(reasons)
    });
    assert_eq!(reasons.unwrap(), ["Armed", "RolledOut", "Started"]);

    let log: Vec<Value> = controller.process.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(log.iter().any(|line| line["name"] == "db" && line["reason"] == "RolledOut" && line["level"] == "INFO"));
}
