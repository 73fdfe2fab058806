//! Going back to an earlier template: a failure midway, but a rollout like any other as the first change.

use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::objects::Object;
use crate::support::test_env::TestEnv;

fn undo(env: &TestEnv, workload: &Object) {
    succeed(&mut env.kubectl(&[
        "rollout",
        "undo",
        &format!("{}/{}", workload.kind.plural, workload.name),
    ]));
}

fn midway(env: &TestEnv, workload: &Object) {
    let mut armed = env.arm(json!({"target": workload.reference()}));
    workload.set_image("app:2.held");
    let pod = env.pod_with("app:2.held");
    let mut late = env.watch(json!({"target": workload.reference(), "baseline": "None"}));
    armed.waits_naming(&[&pod.name]);
    late.waits_naming(&[&pod.name]);

    undo(env, workload);

    armed.ends("RolledBack");
    late.ends("RolledBack");
}

fn as_the_first_change(env: &TestEnv, workload: &Object) {
    workload.set_image("app:2");
    workload.until_updated(2);
    let mut watch = env.arm(json!({"target": workload.reference()}));

    undo(env, workload);

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
pub fn undoing_a_deployment_midway_is_rolled_back_with_or_without_a_baseline() {
    let env = TestEnv::shared();
    midway(&env, &env.deployment(2, json!({})));
}

#[test]
fn undoing_a_stateful_set_midway_is_rolled_back_with_or_without_a_baseline() {
    let env = TestEnv::shared();
    midway(&env, &env.stateful_set(2, json!({})));
}

#[test]
fn undoing_a_daemon_set_midway_is_rolled_back_with_or_without_a_baseline() {
    let env = TestEnv::shared();
    midway(&env, &env.daemon_set(["a", "b"], json!({})).0);
}

#[test]
fn undoing_a_deployment_as_the_first_change_is_followed() {
    let env = TestEnv::shared();
    as_the_first_change(&env, &env.deployment(2, json!({})));
}

#[test]
fn undoing_a_stateful_set_as_the_first_change_is_followed() {
    let env = TestEnv::shared();
    as_the_first_change(&env, &env.stateful_set(2, json!({})));
}

#[test]
fn undoing_a_daemon_set_as_the_first_change_is_followed() {
    let env = TestEnv::shared();
    as_the_first_change(&env, &env.daemon_set(["a", "b"], json!({})).0);
}

#[test]
fn an_undo_made_before_a_run_with_no_baseline_is_followed() {
    let env = TestEnv::shared();
    let web = env.deployment(
        1,
        json!({"template": {"spec": {"terminationGracePeriodSeconds": 3600}}}),
    );
    web.set_image("web:2.held.lingers");
    let pod = env.pod_with("web:2.held.lingers");
    pod.until("run", |pod| pod["status"]["phase"] == "Running");
    undo(&env, &web);

    let mut watch = env.watch(json!({"target": web.reference(), "baseline": "None"}));
    watch.waits_naming(&[&pod.name]);
    pod.steer("ready");

    watch.ends("RolledOut");
}

#[test]
fn returning_to_a_revision_seen_earlier_in_the_run_is_rolled_back() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));

    for image in ["web:2.held", "web:3.held", "web:2.held"] {
        web.set_image(image);
    }

    watch.ends("RolledBack");
}
