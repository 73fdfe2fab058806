//! `history`, and the columns and field selectors that give kubectl the same facts.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::invocation::Shell;
use crate::support::cluster::succeed;
use crate::support::merged;
use crate::support::objects::{CRD, RELEASE_WATCH, ROLLOUT_WATCH};
use crate::support::test_env::TestEnv;

/// The status of a rollout that started some hours ago, and ended after `seconds` if those are given.
fn status(target: &str, reason: &str, hours_ago: i64, seconds: Option<i64>) -> Value {
    let start = Timestamp::now() - SignedDuration::from_hours(hours_ago);
    let micro = |time: Timestamp| time.strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string();
    let end = seconds.map(|seconds| micro(start + SignedDuration::from_secs(seconds)));
    json!({"target": target, "reason": reason, "startedAt": micro(start), "doneAt": end})
}

/// Stores a watch that no controller serves, on a workload that does not exist.
fn record(env: &TestEnv, name: &str, status: Value) {
    let (kind, target) = status["target"].as_str().unwrap().split_once('/').unwrap();
    let watch = env.object(ROLLOUT_WATCH, name);
    watch.create(json!({
        "metadata": {"labels": {"rolloutwatch.io/monitor": "all"}},
        "spec": {"target": {"apiVersion": "apps/v1", "kind": kind, "name": target}},
    }));
    watch.patch_status(status);
}

fn a_fortnight(env: &TestEnv) {
    record(env, "web-1", status("Deployment/web", "RolledOut", 300, Some(30)));
    record(env, "web-2", status("Deployment/web", "Superseded", 5, Some(10)));
    let rollout = json!({
        "previousImages": "example.com/web:2 proxy:1",
        "images": "example.com/web:3 proxy:1",
        "manager": "helm",
        "changeCause": "fix \u{1b}[2J\n##[error]it",
    });
    let failure = json!({"message": "it crashes", "run": {"rollout": rollout}});
    record(
        env,
        "web-3",
        merged(status("Deployment/web", "PodFailed", 4, Some(125)), failure),
    );
    record(env, "db-1", status("StatefulSet/db", "Progressing", 1, None));
    let release = env.object(RELEASE_WATCH, "shop");
    release.create(json!({"spec": {"members": {"helmRelease": "shop"}}}));
    release.patch_status(status("Release shop", "RolledOut", 2, Some(50)));
}

fn names(shell: &Shell, arguments: &str) -> Vec<Value> {
    let lines = shell.exits(0, &format!("history -o json {arguments}")).json();
    lines.iter().map(|line| line["name"].clone()).collect()
}

#[test]
fn history_lists_both_kinds_newest_first_and_sums_them_up() {
    let env = TestEnv::unserved();
    let shell = Shell::new(&env);
    assert_eq!(shell.exits(0, "history").stdout, "0 rollouts\n");
    a_fortnight(&env);

    let text = shell.exits(0, "history").stdout;
    let json = shell.exits(0, "history -o json").json();

    let lines: Vec<&str> = text.lines().collect();
    let after_the_time: Vec<&str> = lines[..6].iter().map(|line| &line[22..]).collect();
    assert_eq!(
        after_the_time,
        [
            "TARGET          IMAGES          BY    TOOK   RESULT       CAUSE",
            "StatefulSet/db  -               -     -      Progressing",
            "Release shop    -               -     50s    RolledOut",
            "Deployment/web  web:2 -> web:3  helm  2m05s  PodFailed    fix [2J # #[error]it; it crashes",
            "Deployment/web  -               -     10s    Superseded",
            "Deployment/web  -               -     30s    RolledOut",
        ]
    );
    assert_eq!(
        lines[6..],
        ["", "5 rollouts, 1 under way, 1 of 4 failed (25%), median duration 50s"]
    );
    let outcomes: Value = json.iter().map(|line| line["outcome"].clone()).collect();
    assert_eq!(outcomes, json!([null, "success", "failure", "superseded", "success"]));
    let stored = env.object(ROLLOUT_WATCH, "web-3").get()["status"].take();
    assert_eq!(
        json[2],
        json!({
            "namespace": env.namespace, "name": "web-3", "kind": "RolloutWatch", "target": "Deployment/web",
            "reason": "PodFailed", "outcome": "failure", "message": "it crashes",
            "images": ["example.com/web:3", "proxy:1"], "previousImages": ["example.com/web:2", "proxy:1"],
            "manager": "helm", "changeCause": "fix \u{1b}[2J\n##[error]it", "monitor": "all",
            "startedAt": stored["startedAt"], "doneAt": stored["doneAt"], "seconds": 125,
        })
    );
}

#[test]
fn history_is_narrowed_by_target_time_and_namespace() {
    // In a shared cluster, `-A` would read all the watches that other tests leave.
    let env = TestEnv::private(&[]);
    let other = TestEnv::within(env.cluster.clone());
    a_fortnight(&env);
    // A target may be named by its resource, and its kind may have been uninstalled since.
    for (name, api_version, resource) in [
        ("plural", "apps/v1", "deployments"),
        ("gone", "gone.example.com/v1", "gizmos"),
    ] {
        let target = json!({"apiVersion": api_version, "resource": resource, "name": env.namespace});
        other.store(name, json!({"target": target}));
    }
    let shell = Shell::new(&env);

    assert_eq!(names(&shell, "deploy/web"), ["web-3", "web-2", "web-1"]);
    assert_eq!(names(&shell, "deployment web --since 168h"), ["web-3", "web-2"]);
    assert_eq!(names(&shell, "sts"), ["db-1"]);
    assert_eq!(names(&shell, "release/shop"), ["shop"]);
    assert!(names(&shell, &format!("deploy/{}", env.namespace)).is_empty());
    assert_eq!(names(&shell, &format!("deploy/{} -A", env.namespace)), ["plural"]);
    assert_eq!(names(&shell, &format!("gizmos/{} -A", env.namespace)), ["gone"]);
    shell
        .exits(0, "history -A")
        .says(&["NAMESPACE", &env.namespace, &other.namespace]);
    shell
        .exits(2, "history deploymnet/web")
        .says(&["did you mean deployment"]);
    shell.exits(2, "history --since 7d").says(&["not a duration"]);
}

#[test]
fn history_reads_every_page_past_a_broken_watch_and_needs_no_release_watches() {
    let env = TestEnv::private(&[]);
    env.object(CRD, "releasewatches.rolloutwatch.io").delete();
    env.object(CRD, "releasewatches.rolloutwatch.io")
        .until("go", Value::is_null);
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let broken = env.store("a-broken", json!({"target": target}));
    // The schema allows this time, but it is too late to be decoded.
    broken
        .object
        .patch_status(json!({"startedAt": "9999-12-31T23:59:59.000000Z"}));
    for number in 0..260 {
        env.object(ROLLOUT_WATCH, &format!("web-{number}"))
            .create(json!({"spec": {"target": target}}));
    }

    let printed = Shell::new(&env).exits(0, "history -o json");

    assert_eq!((printed.json().len(), &*printed.stderr), (261, ""));
}

#[test]
fn history_says_what_it_cannot_list() {
    let bare = TestEnv::bare();
    Shell::new(&bare)
        .exits(2, "history")
        .says(&["no RolloutWatch resource"]);

    let env = TestEnv::unserved();
    a_fortnight(&env);
    let mut shell = Shell::new(&env);
    shell.kubeconfig = serde_json::from_slice(&std::fs::read(env.tenant(&["rolloutwatches"])).unwrap()).unwrap();
    shell
        .exits(0, "history")
        .says(&["4 rollouts", "you may not list ReleaseWatches"]);
    shell.exits(5, "history -A");
}

#[test]
fn kubectl_shows_wide_columns_and_selects_by_reason_and_target() {
    let env = TestEnv::unserved();
    a_fortnight(&env);

    let wide = succeed(&mut env.kubectl(&["get", "rw", "-o", "wide"]));

    let words = wide.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("AGE STARTED FINISHED IMAGES BY MESSAGE"), "{wide}");
    assert!(words.contains(" 12d 12d "), "{wide}");
    assert!(words.contains("example.com/web:3 proxy:1 helm"), "{wide}");
    assert!(!succeed(&mut env.kubectl(&["get", "rw"])).contains("STARTED"));

    // Kubernetes 1.30 accepts the CRD, but has its selectable fields behind a feature gate.
    let version: Value = serde_json::from_str(&succeed(&mut env.kubectl(&["get", "--raw", "/version"]))).unwrap();
    if version["minor"] == "30" {
        return;
    }
    let selected = |resource, selector| {
        succeed(&mut env.kubectl(&[
            "get",
            resource,
            "--field-selector",
            selector,
            "-o=jsonpath={..metadata.name}",
        ]))
    };
    assert_eq!(selected("rw", "status.reason=PodFailed"), "web-3");
    assert_eq!(
        selected("rw", "spec.target.name=web,status.reason!=PodFailed"),
        "web-1 web-2"
    );
    assert_eq!(selected("rw", "spec.target.kind=StatefulSet"), "db-1");
    assert_eq!(selected("relw", "status.reason=RolledOut"), "shop");
}
