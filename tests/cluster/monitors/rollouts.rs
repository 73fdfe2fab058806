//! Each rollout gets exactly one watch, and nothing else gets one.
//!
//! That something gets none shows when the next rollout of the same workload turns out to be the only one.

use serde_json::{Value, json};

use crate::support::cluster::succeed;
use crate::support::objects::{CRON_JOB, DEPLOYMENT, JOB, WIDGET};
use crate::support::test_env::TestEnv;
use crate::support::widgets::owned_by;
use crate::support::workloads::partition;
use crate::support::{condition, merged};

#[test]
fn a_watch_records_the_images_the_author_and_the_cause() {
    let env = TestEnv::shared();
    env.deployment(2, json!({}));
    let monitor = env.monitor(json!({"watch": {"timeout": "15m"}}));
    monitor.until_counts(1, 0);

    succeed(&mut env.kubectl(&["annotate", "deploy/web", "kubernetes.io/change-cause=ticket 7"]));
    succeed(&mut env.kubectl(&["set", "image", "deploy/web", "app=web:2"]));

    let watch = monitor.until_history(&["web:1 -> web:2 RolledOut"]).remove(0);
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    assert_eq!(
        [&watch["spec"]["target"], &watch["spec"]["timeout"]],
        [&target, &json!("15m")]
    );
    assert_eq!(condition(&watch["status"], "Started")["status"], "True");
    assert_eq!(env.until_events("RolledOut", 1).len(), 1);

    succeed(&mut env.kubectl(&["rollout", "restart", "deploy/web"]));
    monitor.until_history(&["web:1 -> web:2 RolledOut", "web:2 -> web:2 RolledOut"]);
    let mut history = env.cluster.rolloutwatch(&env.cluster.kubeconfig);
    let lines = succeed(history.args(["history", "deploy/web", "-ojson", "-n", &env.namespace]));
    let entries: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let facts = |entry: &Value| {
        json!([
            entry["manager"],
            entry["changeCause"],
            entry["images"],
            entry["monitor"]
        ])
    };
    assert_eq!(
        entries.iter().map(facts).collect::<Vec<_>>(),
        [
            json!(["kubectl-rollout", "ticket 7", ["web:2"], "all"]),
            json!(["kubectl-set", "ticket 7", ["web:2"], "all"])
        ]
    );
    let wide = succeed(&mut env.kubectl(&["get", "rw", "-owide"]));
    assert!(wide.contains("kubectl-set") && wide.contains("web:2"), "{wide}");
}

#[test]
fn a_watch_of_a_users_own_records_them_too() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));

    succeed(&mut env.kubectl(&["set", "image", "deploy/web", "app=web:2"]));

    assert_eq!(
        watch.ends("RolledOut").0["run"]["rollout"],
        json!({"previousImages": "web:1", "images": "web:2", "manager": "kubectl-set"})
    );
}

#[test]
fn rollouts_back_to_back_get_a_watch_each_for_each_default_kind() {
    let env = TestEnv::shared();
    let workloads = [
        env.daemon_set(["a"], json!({})).0,
        env.stateful_set(1, json!({})),
        env.deployment(1, json!({})),
    ];
    let monitor = env.monitor(json!({}));
    monitor.until_counts(3, 0);

    let mut expected = Vec::new();
    for workload in &workloads {
        for tag in 2..=4 {
            let name = &workload.name;
            workload.set_image(&format!("{name}:{tag}"));
            expected.push(format!("{name}:{} -> {name}:{tag} RolledOut", tag - 1));
            monitor.until_history(&expected.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
    monitor.until_counts(3, 0);
}

#[test]
fn a_rollout_that_is_overtaken_or_undone_ends_so_and_the_next_gets_its_own_watch() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));

    web.set_image("web:2.held");
    monitor.until_counts(1, 1);
    web.set_image("web:3");
    let overtaken = ["web:1 -> web:2.held Superseded", "web:2.held -> web:3 RolledOut"];
    monitor.until_history(&overtaken);

    web.set_image("web:4.held");
    env.pod_with("web:4.held");
    succeed(&mut env.kubectl(&["rollout", "undo", "deploy/web"]));
    let undone = ["web:3 -> web:4.held RolledBack", "web:4.held -> web:3 RolledOut"];
    monitor.until_history(&[overtaken, undone].concat());
    monitor.until_counts(1, 0);
}

#[test]
fn changes_that_come_faster_than_their_watches_are_created_get_one_each() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));

    for image in ["web:2.held", "web:3.held", "web:2.held", "web:4.held", "web:5"] {
        web.set_image(image);
    }

    monitor.until_history(&[
        "web:1 -> web:2.held Superseded",
        "web:2.held -> web:3.held RolledBack",
        "web:3.held -> web:2.held Superseded",
        "web:2.held -> web:4.held Superseded",
        "web:4.held -> web:5 RolledOut",
    ]);
}

#[test]
fn scaling_labels_a_pause_and_a_lost_pod_get_no_watch() {
    let env = TestEnv::shared();
    let (db, web) = (env.stateful_set(1, json!({})), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({}));

    for workload in [&db, &web] {
        for replicas in [3, 0, 1] {
            workload.patch(json!({"spec": {"replicas": replicas}}));
            workload.until_updated(replicas);
        }
        workload.patch(json!({"metadata": {"labels": {"team": "a"}, "annotations": {"note": "b"}}}));
    }
    for paused in [true, false] {
        web.patch(json!({"spec": {"paused": paused}}));
    }
    env.pod_with("web:1").delete();
    env.pod_with("web:1");

    db.set_image("db:2");
    web.set_image("web:2");
    monitor.until_history(&["db:1 -> db:2 RolledOut", "web:1 -> web:2 RolledOut"]);
}

#[test]
fn a_failure_is_recorded_with_its_cause_and_does_not_count_against_the_fix() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({"watch": {"failureGracePeriod": "1s"}}));

    web.set_image("web:2.unpullable");
    let failed = monitor.until_history(&["web:1 -> web:2.unpullable PodFailed"]);
    assert!(failed[0]["status"]["message"].to_string().contains("web:2.unpullable"));

    web.set_image("web:3");
    monitor.until_history(&[
        "web:1 -> web:2.unpullable PodFailed",
        "web:2.unpullable -> web:3 RolledOut",
    ]);
}

#[test]
fn a_lower_partition_is_a_rollout_of_its_own_only_after_the_last_one_has_ended() {
    let env = TestEnv::shared();
    let db = env.stateful_set(3, partition(2));
    let monitor = env.monitor(json!({}));

    db.set_image("db:2.held");
    monitor.until_history(&["db:1 -> db:2.held Progressing"]);
    db.patch(json!({"spec": partition(1)}));
    env.pod("db-2").release("db:2.held");
    env.pod("db-1").release("db:2.held");
    monitor.until_history(&["db:1 -> db:2.held Partitioned"]);

    db.patch(json!({"spec": partition(0)}));
    env.pod("db-0").release("db:2.held");
    monitor.until_history(&["db:1 -> db:2.held Partitioned", "db:2.held -> db:2.held RolledOut"]);
}

#[test]
fn a_new_workload_gets_a_watch_which_outlives_it_and_goes_with_the_monitor() {
    let env = TestEnv::shared();
    let monitor = env.monitor(json!({}));
    let web = env.deployment(1, json!({}));
    monitor.until_history(&["none -> web:1 RolledOut"]);

    web.delete();
    monitor.until_counts(0, 0);
    web.create_workload("web:2.held", json!({}));
    monitor.until_counts(1, 1);
    web.delete();
    web.create_workload("web:3", json!({}));

    let history = [
        "none -> web:1 RolledOut",
        "none -> web:2.held Superseded",
        "none -> web:3 RolledOut",
    ];
    monitor.until_history(&history);
    assert_eq!(monitor.stored(), history);
    monitor.object.delete();
    monitor.until_stored(&[]);
}

#[test]
fn joining_the_selector_is_no_rollout_unless_the_template_changes_with_it() {
    let env = TestEnv::shared();
    let monitor = env.monitor(json!({"selector": {"matchLabels": {"team": "a"}}}));
    let [api, web, worker] = ["api", "web", "worker"].map(|name| env.object(DEPLOYMENT, name));
    for workload in [&api, &web, &worker] {
        workload.create_workload(&format!("{}:1", workload.name), json!({}));
    }
    let label = json!({"metadata": {"labels": {"team": "a"}}});

    web.set_image("web:2");
    web.patch(label.clone());
    let containers = json!([{"name": "app", "image": "api:2", "readinessProbe": {"tcpSocket": {"port": 80}}}]);
    api.patch(merged(
        label,
        json!({"spec": {"template": {"spec": {"containers": containers}}}}),
    ));
    monitor.until_counts(2, 0);
    monitor.object.patch(json!({"spec": {"selector": null}}));
    monitor.until_counts(3, 0);

    web.set_image("web:3");
    worker.set_image("worker:2");
    monitor.until_history(&[
        "api:1 -> api:2 RolledOut",
        "web:2 -> web:3 RolledOut",
        "worker:1 -> worker:2 RolledOut",
    ]);
}

#[test]
fn a_custom_resource_gets_one_watch_for_an_edit_and_what_its_operator_does_about_it() {
    let env = TestEnv::shared();
    let widget = env.object(WIDGET, "cache");
    widget.create(json!({"spec": {"size": 1, "replicas": 1}}));
    widget.report_ready("True", 1);
    let web = env.deployment(1, json!({}));
    web.patch(owned_by(&widget));
    let kinds = json!([{"apiVersion": "example.com/v1", "resource": "Widgets"}]);
    let monitor = env.monitor(json!({"kinds": kinds}));

    widget.report_ready("False", 1);
    widget.patch(json!({"spec": {"replicas": 2}}));
    widget.report_ready("True", 2);
    widget.patch(json!({"spec": {"size": 2}}));
    monitor.until_counts(1, 1);
    web.set_image("web:2");
    web.until_updated(1);
    widget.report_ready("True", 3);
    let first = monitor.until_history(&["none -> none RolledOut"]).remove(0);
    assert_eq!(first["spec"]["target"], widget.reference());

    web.set_image("web:3");
    let second = monitor.until_history(&["none -> none RolledOut"; 2]).remove(1);
    let evidence = second["status"]["run"]["evidence"].to_string();
    assert!(evidence.contains("a Deployment that it owns changed"), "{evidence}");
}

#[test]
fn a_job_gets_a_watch_when_it_is_created_unless_a_cron_job_creates_it() {
    let env = TestEnv::shared();
    let job = |name: &str| {
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": format!("{name}:1")}]});
        json!({"spec": {"template": {"spec": pod}}})
    };
    let cron_job = env.object(CRON_JOB, "cleanup");
    cron_job.create(json!({"spec": {"schedule": "0 0 29 2 *", "suspend": true, "jobTemplate": job("cleanup")}}));
    env.object(JOB, "earlier").create(job("earlier"));
    env.object(JOB, "earlier")
        .until("finish", |job| job["status"]["completionTime"].is_string());
    let monitor = env.monitor(json!({"kinds": [{"apiVersion": "batch/v1", "kind": "job"}]}));

    env.object(JOB, "cleanup-1")
        .create(merged(job("cleanup"), owned_by(&cron_job)));
    env.object(JOB, "migrate").create(job("migrate"));

    monitor.until_history(&["none -> migrate:1 RolledOut"]);
}

#[test]
fn a_change_that_only_removes_a_field_is_not_put_down_to_the_last_writer() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let monitor = env.monitor(json!({}));
    let set_env = |manager: &str, variables: &[&str]| {
        succeed(
            env.kubectl(&["set", "env", "deploy/web", "--field-manager", manager])
                .args(variables),
        );
    };

    set_env("alice", &["A=1", "B=2"]);
    monitor.until_history(&["web:1 -> web:1 RolledOut"]);
    web.until_updated(1);
    set_env("bob", &["A-"]);

    let watches = monitor.until_history(&["web:1 -> web:1 RolledOut"; 2]);
    let managers = watches
        .iter()
        .map(|watch| watch["status"]["run"]["rollout"]["manager"].as_str());
    assert_eq!(managers.collect::<Vec<_>>(), [Some("alice"), None]);
}
