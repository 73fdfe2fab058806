//! Which pod failures fail a workload's run, and how soon.

use serde_json::{Value, json};

use crate::support::condition;
use crate::support::objects::{DEPLOYMENT, Object, STATEFUL_SET};
use crate::support::test_env::TestEnv;

fn without_probe(image: &str) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}})
}

#[test]
fn an_unpullable_image_fails_though_old_pods_keep_it_available() {
    let env = TestEnv::shared();
    let web = env.deployment(2, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "3s"}));

    web.set_image("web:2.unpullable");

    let pod = env.pod_with("web:2.unpullable");
    watch
        .ends("PodFailed")
        .assert_mentions(&[&pod.name, "container app", "web:2.unpullable", "not found"]);
    assert_eq!(condition(&web.get()["status"], "Available")["status"], "True");
}

#[test]
fn an_invalid_image_name_fails_without_a_grace_period() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "1h"}));

    web.set_image("Web:2");

    watch
        .ends("PodFailed")
        .assert_mentions(&[&env.pod_with("Web:2").name, "InvalidImageName", "Web:2"]);
}

#[test]
fn a_config_error_fails_unless_it_is_mended_in_time() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let [mut hasty, mut patient] =
        ["1s", "1h"].map(|grace| env.arm(json!({"target": web.reference(), "failureGracePeriod": grace})));

    web.set_image("web:2.misconfigured");
    hasty
        .ends("PodFailed")
        .assert_mentions(&["CreateContainerConfigError", "credentials"]);
    patient.waits_naming(&["CreateContainerConfigError"]);
    env.pod_with("web:2.misconfigured").steer("ready");

    patient.ends("RolledOut");
}

#[test]
fn a_pod_with_no_probe_that_crashes_after_five_seconds_fails() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    // Longer than one life of the container, so the clock must run on across restarts.
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "9s"}));

    web.patch(without_probe("web:2.exits-37.after-5"));

    watch
        .ends("PodFailed")
        .assert_mentions(&[&env.pod_with("web:2.exits-37.after-5").name, "37"]);
}

#[test]
fn a_pod_with_no_probe_is_trusted_after_ten_seconds() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));

    web.patch(without_probe("web:2"));

    let verdict = watch.ends("RolledOut");
    let pod = env.pod_with("web:2").get();
    assert!(verdict.seconds_to_done_from(&condition(&pod["status"], "Ready")["lastTransitionTime"]) >= 10);
}

#[test]
fn a_pod_that_crashes_twice_and_then_stays_up_succeeds() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));

    web.set_image("web:2.crashes-2");

    let verdict = watch.ends("RolledOut");
    let container = env.pod_with("web:2.crashes-2").get()["status"]["containerStatuses"][0].take();
    assert_eq!(container["restartCount"], 2);
    assert!(verdict.seconds_to_done_from(&container["state"]["running"]["startedAt"]) >= 10);
}

#[test]
fn an_unschedulable_pod_outlasts_the_grace_period_until_a_node_arrives() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "1s"}));
    let pool = json!({"pool": env.namespace});

    web.patch(json!({"spec": {"template": {"spec": {"nodeSelector": pool}}}}));
    watch.waits_naming(&["Unschedulable", "nodes are available"]);
    // This run has no grace period, so it would fail at its first look. Its end shows that the other's has passed too.
    let witness = json!({"target": web.reference(), "baseline": "None", "failureGracePeriod": "0s", "timeout": "4s"});
    env.watch(witness).ends("TimedOut").assert_mentions(&["Unschedulable"]);
    watch.assert_not_done();
    env.cluster.add_node(&format!("late.{}", env.namespace), pool);

    watch.ends("RolledOut");
}

#[test]
fn the_crashes_that_a_fix_replaces_do_not_count() {
    let env = TestEnv::shared();
    let web = env.object(DEPLOYMENT, "web");
    web.create_workload("web:1.exits-1", json!({"replicas": 1}));
    env.pod_with("web:1.exits-1").until("crash", |pod| {
        pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    });
    let mut watch = env.arm(json!({"target": web.reference(), "baseline": "Immediate", "failureGracePeriod": "0s"}));

    web.set_image("web:2.slow-4");

    assert_eq!(watch.ends("RolledOut").progress(), [1, 1, 1]);
}

fn a_quota_refuses_new_pods(env: &TestEnv, workload: &Object) {
    env.refuse_pods();
    let [mut hasty, mut patient] =
        ["2s", "1h"].map(|grace| env.arm(json!({"target": workload.reference(), "failureGracePeriod": grace})));

    workload.set_image("app:2");

    patient.waits_naming(&["exceeded quota", "frugal"]);
    hasty
        .ends("TargetFailed")
        .assert_mentions(&["exceeded quota", "frugal"]);
}

#[test]
fn a_quota_refusal_shows_at_once_and_fails_a_deployment() {
    let env = TestEnv::shared();
    a_quota_refuses_new_pods(&env, &env.deployment(2, json!({})));
}

#[test]
pub fn a_quota_refusal_shows_at_once_and_fails_a_stateful_set() {
    let env = TestEnv::shared();
    a_quota_refuses_new_pods(&env, &env.stateful_set(2, json!({})));
}

#[test]
fn a_quota_refusal_shows_at_once_and_fails_a_daemon_set() {
    let env = TestEnv::shared();
    a_quota_refuses_new_pods(&env, &env.daemon_set(["a", "b"], json!({})).0);
}

#[test]
fn a_quota_that_is_lifted_in_time_is_no_failure() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let quota = env.refuse_pods();
    let mut watch = env.arm(json!({"target": db.reference()}));

    db.set_image("db:2");
    watch.waits_naming(&["exceeded quota"]);
    quota.delete();

    assert!(watch.ends("RolledOut").blockers().is_empty());
}

#[test]
fn a_container_that_is_mended_during_its_back_off_gets_its_next_try() {
    let env = TestEnv::shared();
    let web = env.object(DEPLOYMENT, "web");
    web.create_workload("web:1.crashes-2", json!({"replicas": 1}));
    env.pod_with("web:1.crashes-2").until("back off", |pod| {
        pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == "CrashLoopBackOff"
    });

    let spec = json!({"target": web.reference(), "baseline": "None", "failureGracePeriod": "1s", "stableFor": "0s"});

    env.watch(spec).ends("RolledOut");
}

#[test]
fn pods_that_the_kubelet_keeps_rejecting_fail() {
    let env = TestEnv::shared();
    let (agent, _) = env.daemon_set(["a"], json!({}));
    let mut watch = env.arm(json!({"target": agent.reference(), "failureGracePeriod": "2s"}));

    let sysctls = json!([{"name": "kernel.msgmax", "value": "9000"}]);
    agent.patch(json!({"spec": {"template": {"spec": {"securityContext": {"sysctls": sysctls}}}}}));

    watch
        .ends("PodFailed")
        .assert_mentions(&["SysctlForbidden", "kernel.msgmax"]);
}

#[test]
fn failing_pods_that_are_scaled_away_are_no_success() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "failureGracePeriod": "1h"}));
    web.set_image("web:2.unpullable");
    watch.waits_naming(&["web:2.unpullable", "not found"]);

    web.patch(json!({"spec": {"replicas": 0}}));

    watch.waits_naming(&["scaled to zero", "web:2.unpullable"]);
}

#[test]
fn an_old_failing_pod_that_holds_an_ordered_stateful_set_fails_the_fix() {
    let env = TestEnv::shared();
    let db = env.object(STATEFUL_SET, "db");
    db.create_workload("db:1.unpullable", json!({"replicas": 1}));
    let spec = json!({"target": db.reference(), "baseline": "Immediate", "failureGracePeriod": "1s"});
    env.pod("db-0").until("fail to pull", |pod| {
        pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] == "ImagePullBackOff"
    });
    let mut watch = env.arm(spec);

    db.set_image("db:2");

    watch.ends("PodFailed").assert_mentions(&[
        "Delete that pod",
        &format!("kubectl delete -n {} pod/db-0", env.namespace),
    ]);
}

#[test]
fn the_finalizer_that_holds_an_old_pod_is_named() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let pod = env.pod("db-0");
    pod.patch(json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    let mut watch = env.arm(json!({"target": db.reference()}));

    db.set_image("db:2");
    watch.waits_naming(&["db-0", "example.com/hold"]);
    pod.patch(json!({"metadata": {"finalizers": null}}));

    watch.ends("RolledOut");
}
