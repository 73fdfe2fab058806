//! What becomes of the watches: the history limit, notifications and metrics. And what a monitor refuses.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::support::cluster::{run_with_input, succeed};
use crate::support::objects::{Kind, ROLLOUT_WATCH, definition};
use crate::support::receiver::{Receiver, Reply};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

#[test]
fn history_stays_within_its_limit_under_a_workload_that_changes_every_second() {
    let env = TestEnv::shared();
    let (db, web) = (env.stateful_set(1, json!({})), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({"historyLimit": 3}));
    db.set_image("db:2");

    for tag in 11..=25 {
        web.set_image(&format!("web:{tag}.held"));
        // Time is the scenario here.
        std::thread::sleep(Duration::from_secs(1));
        // These are the StatefulSet's, three that are finished, and one that is under way.
        let is_within_limit = poll(|| (monitor.stored().len() <= 5).then_some(()));
        assert!(is_within_limit.is_some(), "{:#?}", monitor.stored());
    }

    monitor.until_stored(&[
        "db:1 -> db:2 RolledOut",
        "web:21.held -> web:22.held Superseded",
        "web:22.held -> web:23.held Superseded",
        "web:23.held -> web:24.held Superseded",
        "web:24.held -> web:25.held Progressing",
    ]);
    assert!(poll(|| (monitor.all_ever().len() == 16).then_some(())).is_some());
    monitor.object.patch(json!({"spec": {"historyLimit": 0}}));
    monitor.until_stored(&["web:24.held -> web:25.held Progressing"]);
}

#[test]
fn history_is_pruned_though_the_changes_never_pause() {
    let env = TestEnv::shared();
    let (db, web) = (env.stateful_set(1, json!({})), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({"historyLimit": 3}));
    db.set_image("db:2");

    // A controller that prunes only when it is idle fails here.
    let mut tag = 100;
    let is_pruned = poll(|| {
        tag += 1;
        web.set_image(&format!("web:{tag}.held"));
        // Time is the scenario here.
        std::thread::sleep(Duration::from_secs(1));
        // Once the change to 115 has its watch, the three finished ones are those from 111, 112 and 113.
        let is_surplus = |watch: &String| watch.starts_with("web:") && watch.as_str() < "web:111";
        (monitor.all_ever().len() >= 16 && !monitor.stored().iter().any(is_surplus)).then_some(())
    });
    assert!(is_pruned.is_some(), "{:#?}", monitor.stored());

    let change = |to: usize, reason| format!("web:{}.held -> web:{to}.held {reason}", to - 1);
    let under_way = change(tag, "Progressing");
    monitor.until_stored(&[
        "db:1 -> db:2 RolledOut",
        &change(tag - 3, "Superseded"),
        &change(tag - 2, "Superseded"),
        &change(tag - 1, "Superseded"),
        &under_way,
    ]);
    assert!(poll(|| (monitor.all_ever().len() == 1 + tag - 100).then_some(())).is_some());
    monitor.object.patch(json!({"spec": {"historyLimit": 0}}));
    monitor.until_stored(&[&under_way]);
}

#[test]
fn a_watch_goes_at_its_max_age_and_is_not_made_again_after_a_restart() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(&[]);
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({"maxAge": "1ms"}));
    web.set_image("web:2");
    monitor.until_history(&["web:1 -> web:2 RolledOut"]);
    monitor.until_stored(&[]);

    controller.process.stop(Signal::KILL);
    let _controller = env.start_controller(&[]);
    monitor.object.patch(json!({"spec": {"maxAge": "0s"}}));
    monitor.until_reason("Monitoring");
    web.set_image("web:3");

    monitor.until_history(&["web:1 -> web:2 RolledOut", "web:2 -> web:3 RolledOut"]);
    assert_eq!(monitor.stored(), ["web:2 -> web:3 RolledOut"]);
}

#[test]
fn a_watch_that_is_copied_or_loses_its_owner_is_left_alone() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));
    web.set_image("web:2");
    let mut first = monitor.until_history(&["web:1 -> web:2 RolledOut"]).remove(0);
    monitor.until_counts(1, 0);
    let metadata =
        json!({"ownerReferences": first["metadata"]["ownerReferences"], "labels": first["metadata"]["labels"]});
    let copy = env.object(ROLLOUT_WATCH, "copy-1");
    copy.create(json!({"metadata": metadata, "spec": first["spec"].take()}));
    let kept = env.object(ROLLOUT_WATCH, first["metadata"]["name"].as_str().unwrap());
    kept.patch(json!({"metadata": {"ownerReferences": null}}));
    copy.until("be judged", |copy| copy["status"]["reason"] == "RolledOut");

    monitor.object.patch(json!({"spec": {"historyLimit": 0}}));
    web.set_image("web:3");

    let others = ["none -> web:2 RolledOut", "web:1 -> web:2 RolledOut"];
    monitor.until_history(&[others[1], others[0], "web:2 -> web:3 RolledOut"]);
    monitor.until_stored(&others);
}

#[test]
fn a_monitor_passes_its_sinks_on_and_the_history_limit_waits_for_them() {
    let env = TestEnv::unserved();
    let (audit, chat) = (Receiver::replying(Reply::Status(500)), Receiver::start());
    let sinks = env.sinks_flag(json!([audit.sink("audit", "CloudEvents"), chat.sink("chat", "Slack")]));
    let _controller = env.start_controller(&[&sinks]);
    let web = env.deployment(1, json!({}));
    let notify = json!({"always": ["audit"], "onFailure": ["chat", "caht"]});
    let monitor = env.monitor(json!({"historyLimit": 0, "notify": notify, "watch": {"failureGracePeriod": "1s"}}));
    assert!(monitor.until_reason("Monitoring").ends_with("has no sink caht"));

    web.set_image("web:2.held");
    succeed(&mut env.kubectl(&["set", "image", "deploy/web", "app=web:3.unpullable"]));

    let history = [
        "web:1 -> web:2.held Superseded",
        "web:2.held -> web:3.unpullable PodFailed",
    ];
    monitor.until_history(&history);
    let message = chat.until_requests(1).remove(0).body;
    for fact in ["Deployment/web", "web:3.unpullable", "kubectl-set", "PodFailed"] {
        assert!(message.contains(fact), "{fact} is not in {message}");
    }
    monitor.until_counts(1, 0);
    audit.until_requests(audit.requests().len() + 1);
    assert_eq!(monitor.stored(), history);

    for note in env.until_events("NotificationDelayed", 2) {
        assert!(note.contains("audit") && note.contains("500"), "{note}");
    }

    audit.set(Reply::Accept);
    monitor.until_stored(&[]);
    let mut accepted = audit.requests();
    accepted.retain(|request| request.reply == Reply::Accept);
    let mut types: Vec<String> = accepted
        .iter()
        .map(|request| request.json()["type"].to_string())
        .collect();
    types.sort();
    assert_eq!(
        types,
        [r#""io.rolloutwatch.failed""#, r#""io.rolloutwatch.superseded""#]
    );
    assert_eq!(chat.requests().len(), 1);
}

#[test]
fn the_metrics_of_a_workload_are_opt_in_survive_a_restart_and_go_with_it() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(&[]);
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({"watch": {"failureGracePeriod": "1s"}}));
    web.set_image("web:2.unpullable");
    monitor.until_history(&["web:1 -> web:2.unpullable PodFailed"]);
    assert!(!controller.get("/metrics").unwrap().contains(&env.namespace));

    controller.process.stop(Signal::TERM);
    controller = env.start_controller(&["--workload-metrics"]);
    let series = |name: &str, outcome: &str| {
        let workload = format!(r#"workload="web",workload_namespace="{}""#, env.namespace);
        format!(r#"rolloutwatch_workload_{name}{{kind="Deployment",monitor="all",{outcome}{workload}}}"#)
    };
    let rollouts = |outcome: &str| series("rollouts_total", &format!(r#"outcome="{outcome}","#));
    controller.until_metric(&format!("{} 1", series("last_rollout_failed", "")));

    web.set_image("web:3.held");
    web.set_image("web:4");
    controller.until_metric(&format!("{} 0", series("last_rollout_failed", "")));
    controller.until_metric(&format!("{} 1", rollouts("superseded")));
    let counts = [
        rollouts("success"),
        rollouts("failure"),
        series("rollout_duration_seconds_count", ""),
        series("failure_to_success_seconds_count", ""),
    ];
    assert_eq!(counts.map(|series| controller.metric(&series)), [1., 0., 1., 1.]);

    web.delete();
    let is_gone = poll(|| (!controller.get("/metrics")?.contains(&env.namespace)).then_some(()));
    assert!(is_gone.is_some(), "{:?}", controller.get("/metrics"));
}

#[test]
fn a_kind_that_cannot_be_monitored_is_named_and_the_others_go_on() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let cases = [
        ("v1", "Node", "InvalidSpec", "spec.kinds[1]: Node is cluster-scoped"),
        ("apps/v1", "Deploymnet", "KindNotFound", "Deployment"),
        ("rbac.authorization.k8s.io/v1", "Role", "Forbidden", "rbac.extraRules"),
    ];
    let monitors = cases.map(|(api_version, kind, reason, fact)| {
        let kinds = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}, {"apiVersion": api_version, "kind": kind}]);
        let monitor = env.store_monitor(&kind.to_lowercase(), json!({"kinds": kinds}));
        let message = monitor.until_reason(reason);
        assert!(message.contains(fact), "{message}");
        monitor
    });

    web.set_image("web:2");

    for monitor in &monitors {
        monitor.until_history(&["web:1 -> web:2 RolledOut"]);
    }
}

#[test]
fn a_monitor_of_watches_or_events_is_refused_and_one_needs_no_spec() {
    let env = TestEnv::shared();
    for (api_version, kind) in [("rolloutwatch.io/v1alpha1", "RolloutWatch"), ("v1", "Event")] {
        let kinds = json!([{"apiVersion": api_version, "kind": kind}]);
        let monitor = env.store_monitor(&kind.to_lowercase(), json!({"kinds": kinds}));
        assert!(monitor.until_reason("InvalidSpec").contains("cannot be monitored"));
    }

    let apply = |name: &str| {
        let manifest =
            format!("apiVersion: rolloutwatch.io/v1alpha1\nkind: RolloutMonitor\nmetadata: {{name: {name}}}");
        run_with_input(&mut env.kubectl(&["apply", "-f", "-"]), &manifest)
    };
    assert!(!apply(&"a".repeat(64)).status.success(), "its name would be no label");
    assert!(apply("bare").status.success());
    succeed(&mut env.kubectl(&["wait", "--for=condition=Ready", "--timeout=2m", "rmon/bare"]));
}

#[test]
fn the_objects_of_a_kind_that_is_installed_later_are_new() {
    const GOOSE: Kind = Kind::namespaced("example.com/v1", "Goose", "geese");
    let (env, _controller) = TestEnv::isolated(|_| ());
    let monitor = env.store_monitor(
        "all",
        json!({"kinds": [{"apiVersion": "example.com/v1", "resource": "geese"}]}),
    );
    monitor.until_reason("KindNotFound");

    env.cluster.install_crd(definition(GOOSE));
    env.object(GOOSE, "grey").create_ready();

    let watch = monitor.until_history(&["none -> none RolledOut"]).remove(0);
    assert_eq!(watch["spec"]["target"]["resource"], "geese");
    monitor.until_reason("Monitoring");
}

#[test]
fn a_name_that_a_kept_watch_has_is_skipped() {
    let env = TestEnv::shared();
    let monitor = env.monitor(json!({}));
    let web = env.deployment(1, json!({}));
    let first = monitor.until_history(&["none -> web:1 RolledOut"]).remove(0);
    let kept = env.object(ROLLOUT_WATCH, first["metadata"]["name"].as_str().unwrap());
    kept.patch(json!({"metadata": {"ownerReferences": null}}));
    web.delete();
    monitor.until_counts(0, 0);

    web.create_workload("web:2.held", json!({}));
    web.set_image("web:3");

    monitor.until_history(&[
        "none -> web:1 RolledOut",
        "none -> web:2.held Superseded",
        "web:2.held -> web:3 RolledOut",
    ]);
    monitor.until_counts(1, 0);
}

#[test]
fn a_monitor_that_moves_to_another_shard_goes_on_without_its_watches() {
    let env = TestEnv::unserved();
    let start = |selector| {
        env.cluster
            .start_controller(&["--watch-namespaces", &env.namespace, "--watch-selector", selector])
    };
    let _shards = ["shard!=b", "shard=b"].map(start);
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));
    web.set_image("web:2.held");
    monitor.object.until("have the rollout on record", |monitor| {
        monitor["status"]["baselines"].to_string().contains("web:2.held")
    });

    monitor.object.patch(json!({"metadata": {"labels": {"shard": "b"}}}));
    monitor.until_counts(1, 0);
    web.set_image("web:3");

    let watches = monitor.until_history(&["web:1 -> web:2.held Superseded", "web:2.held -> web:3 RolledOut"]);
    assert_eq!(
        watches[1]["metadata"]["labels"],
        json!({"shard": "b", "rolloutwatch.io/monitor": "all"})
    );
}

#[test]
fn a_watch_in_another_namespace_cannot_pass_for_one_of_the_monitors() {
    let (env, other) = (TestEnv::shared(), TestEnv::shared());
    let web = env.deployment(1, json!({}));
    other.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));
    web.set_image("web:2");
    let first = monitor.until_history(&["web:1 -> web:2 RolledOut"]).remove(0);
    let next_name = format!(
        "{}2",
        first["metadata"]["name"].as_str().unwrap().strip_suffix('1').unwrap()
    );

    // The garbage collector deletes what has an owner in another namespace.
    let metadata = json!({"finalizers": ["example.com/keep"], "ownerReferences": first["metadata"]["ownerReferences"]});
    let copy = other.object(ROLLOUT_WATCH, &next_name);
    copy.create(json!({"metadata": metadata, "spec": first["spec"]}));
    copy.until("be judged by itself", |copy| {
        copy["status"]["run"]["rollout"]["images"] == "web:1"
    });
    web.set_image("web:3");

    let watches = monitor.until_history(&["web:1 -> web:2 RolledOut", "web:2 -> web:3 RolledOut"]);
    assert_eq!(watches[1]["metadata"]["name"], next_name);
}
