//! A ReleaseWatch, as the controller serves it and as kubectl, Helm and `wait` see it.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::cluster::{run_with_input, succeed};
use crate::support::helm::HELM_4;
use crate::support::objects::{CRD, DEPLOYMENT, Kind, RELEASE_WATCH, definition};
use crate::support::releases::{annotated, deployment, job, manifest, stream};
use crate::support::sandbox::poll;
use crate::support::stored::StoredWatch;
use crate::support::test_env::TestEnv;
use crate::support::{condition, merged};

fn store(env: &TestEnv, name: &str, spec: Value) -> StoredWatch {
    let spec = merged(
        json!({"members": {"selector": {"matchLabels": {"part-of": "shop"}}}}),
        spec,
    );
    let body = json!({"metadata": {"labels": {"test-env": env.namespace}}, "spec": spec});
    StoredWatch::follow(env.object(RELEASE_WATCH, name), |watch| watch.create(body))
}

fn apply(env: &TestEnv, objects: &[Value]) {
    let output = run_with_input(&mut env.kubectl(&["apply", "-f", "-"]), &stream(objects));
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn kubectl_and_wait_follow_a_good_release_and_a_bad_one() {
    let env = TestEnv::shared();
    let wait = |name: &str| {
        let mut wait = env.cluster.rolloutwatch(&env.cluster.kubeconfig);
        let output = wait.args(["wait", name, "-n", &env.namespace]).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let mut good = store(
        &env,
        "good",
        json!({"stableFor": "3s", "ttlSecondsAfterFinished": 3600}),
    );
    good.until_armed();
    apply(&env, &[deployment("web:1"), deployment("api:1"), job("migrate:1")]);
    succeed(&mut env.kubectl(&["wait", "relw/good", "--for=condition=Ready", "--timeout=2m"]));
    let (code, printed) = wait("good");
    assert!(
        code == Some(0) && printed.contains("ok         Job/migrate"),
        "{printed}"
    );
    good.object.patch(json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    good.object.until("expire", Value::is_null);

    let mut bad = store(&env, "bad", json!({"failureGracePeriod": "1s"}));
    bad.until_armed();
    apply(&env, &[deployment("api:2.unpullable")]);
    let status = bad.ends("PodFailed").0;
    assert_eq!(condition(&status, "Stalled")["status"], "True");
    let [api] = &status["members"].as_array().unwrap()[..] else {
        panic!("only the member that changed is listed: {status:#}")
    };
    assert_eq!(
        [&api["name"], &api["change"], &api["result"]],
        ["api", "Changed", "Failed"]
    );
    let (code, printed) = wait("releasewatch.rolloutwatch.io/bad");
    assert!(
        code == Some(1) && printed.contains("FAILED     Deployment/api"),
        "{printed}"
    );
    let events = || succeed(&mut env.kubectl(&["events", "--for", "releasewatch/bad"]));
    assert!(
        poll(|| events().contains("PodFailed").then_some(())).is_some(),
        "{}",
        events()
    );
}

#[test]
fn helm_4_waits_for_a_watch_that_is_in_the_chart() {
    let env = TestEnv::shared();
    let chart = tempfile::tempdir().unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    let about = json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0"});
    std::fs::write(chart.path().join("Chart.yaml"), about.to_string()).unwrap();
    let revision = json!({"revision": "{{ .Release.Revision }}"});
    let spec = json!({"members": {"helmRelease": "shop"}, "expect": {"annotations": revision}, "stableFor": "0s"});
    let watch = manifest(
        RELEASE_WATCH.api_version,
        RELEASE_WATCH.name,
        "shop",
        json!({"spec": spec}),
    );
    env.object(DEPLOYMENT, "stranger")
        .create_workload("stranger:1.unpullable", json!({}));
    for (image, reason) in [("first:1", "RolledOut"), ("second:1.exits-3", "TargetFailed")] {
        let objects = [deployment("web:1"), job(image)].map(|object| annotated(object, revision.clone()));
        std::fs::write(
            chart.path().join("templates/all.yaml"),
            stream(&objects) + &stream(std::slice::from_ref(&watch)),
        )
        .unwrap();
        let mut helm = env.cluster.sandbox.command(&HELM_4);
        helm.env("KUBECONFIG", &env.cluster.kubeconfig);
        helm.args([
            "upgrade",
            "--install",
            "--wait",
            "--timeout=2m",
            "-n",
            &env.namespace,
            "shop",
        ]);
        let output = helm.arg(chart.path()).output().unwrap();
        assert_eq!(output.status.success(), reason == "RolledOut", "{output:?}");
        assert_eq!(env.object(RELEASE_WATCH, "shop").get()["status"]["reason"], reason);
    }
}

#[test]
fn a_run_survives_a_restart_and_is_counted_in_the_metrics() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(&[]);
    apply(&env, &[deployment("web:1"), deployment("api:1")]);
    env.object(DEPLOYMENT, "web").until_updated(1);
    let mut watch = store(&env, "shop", json!({}));
    watch.until_armed();
    apply(&env, &[deployment("web:2.held")]);
    watch.until_started();

    controller.process.stop(Signal::KILL);
    apply(&env, &[deployment("web:1")]);
    let controller = env.start_controller(&[]);
    watch.ends("RolledBack").assert_mentions(&["Deployment/web"]);
    controller.until_metric(r#"rolloutwatch_outcomes_total{kind="Release",outcome="failure",reason="RolledBack"} 1"#);
}

#[test]
fn a_kind_that_admission_could_not_have_checked_is_refused() {
    let env = TestEnv::shared();
    env.cluster.install_crd(definition(Kind::namespaced(
        "releases.example.org/v1",
        "Cactus",
        "cacti",
    )));
    for (name, api_version, kind, cause) in [
        ("plural", "releases.example.org/v1", "Cactus", "write resource: cacti"),
        ("scope", "v1", "Node", "Node is cluster-scoped"),
    ] {
        let kinds = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}, {"apiVersion": api_version, "kind": kind}]);
        let refused = store(&env, name, json!({"members": {"kinds": kinds}})).ends("InvalidSpec");
        refused.assert_mentions(&["spec.members.kinds[1]", cause]);
    }
}

#[test]
fn the_schema_refuses_a_spec_that_cannot_work() {
    let env = TestEnv::shared();
    let all = json!({"selector": {}});
    let pods = json!({"apiVersion": "v1", "kind": "Pod"});
    for (spec, cause) in [
        (json!({"members": {}}), "exactly one of selector and helmRelease"),
        (
            json!({"members": {"selector": {}, "helmRelease": "shop"}}),
            "exactly one",
        ),
        (
            json!({"members": {"selector": {}, "kinds": [{"apiVersion": "v1"}]}}),
            "exactly one of kind and resource",
        ),
        (
            json!({"members": {"selector": {}, "kinds": vec![pods; 17]}}),
            "at most 16",
        ),
        (json!({"members": all, "baseline": "WhenStable"}), "baseline"),
        (json!({"members": all, "ifUnchanged": "Succeed"}), "startTimeout"),
        (json!({"members": all, "expect": {"annotations": {}}}), "annotations"),
    ] {
        let watch = manifest(
            RELEASE_WATCH.api_version,
            RELEASE_WATCH.name,
            "shop",
            json!({"spec": spec}),
        );
        let output = run_with_input(&mut env.kubectl(&["create", "-f", "-"]), &watch.to_string());
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(cause),
            "{spec}: {output:?}"
        );
    }
}

#[test]
fn without_the_crd_the_controller_works_and_says_so_once_until_that_is_installed() {
    let env = TestEnv::private(&[]);
    let definition = env.object(CRD, "releasewatches.rolloutwatch.io");
    definition.delete();
    definition.until("be gone", Value::is_null);
    let controller = env.start_controller(&[]);
    let spec = json!({"target": env.widget("shop").reference(), "baseline": "None", "stableFor": "5s"});
    env.store("shop", spec).ends("RolledOut");

    succeed(&mut env.kubectl(&["create", "-f", "crds/releasewatch.yaml"]));
    env.cluster.wait_for_crd(&definition.name);
    store(&env, "shop", json!({})).until_armed();
    let log = controller.process.log();
    assert_eq!(
        [
            log.matches("cannot watch ReleaseWatches").count(),
            log.matches("WARN").count()
        ],
        [1, 1],
        "{log}"
    );
}
