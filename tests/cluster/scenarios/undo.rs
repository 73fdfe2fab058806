//! Going back to an earlier template: a failure midway, but a rollout like any other as the first change.

use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::objects::Object;
use crate::support::scene::Scene;

fn undo(scene: &Scene, workload: &Object) {
    succeed(&mut scene.kubectl(&["rollout", "undo", &format!("{}/{}", workload.kind.plural, workload.name)]));
}

fn midway(scene: &Scene, workload: &Object) {
    let mut armed = scene.arm(json!({"target": workload.reference()}));
    workload.set_image("app:2.held");
    let pod = scene.pod_with("app:2.held");
    let mut late = scene.watch(json!({"target": workload.reference(), "baseline": "None"}));
    armed.waits_naming(&[&pod.name]);
    late.waits_naming(&[&pod.name]);

    undo(scene, workload);

    armed.ends("RolledBack");
    late.ends("RolledBack");
}

fn as_the_first_change(scene: &Scene, workload: &Object) {
    workload.set_image("app:2");
    workload.until_updated(2);
    let mut watch = scene.arm(json!({"target": workload.reference()}));

    undo(scene, workload);

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
fn undoing_a_deployment_midway_is_rolled_back_with_or_without_a_baseline() {
    let scene = Scene::shared();
    midway(&scene, &scene.deployment(2, json!({})));
}

#[test]
fn undoing_a_stateful_set_midway_is_rolled_back_with_or_without_a_baseline() {
    let scene = Scene::shared();
    midway(&scene, &scene.stateful_set(2, json!({})));
}

#[test]
fn undoing_a_daemon_set_midway_is_rolled_back_with_or_without_a_baseline() {
    let scene = Scene::shared();
    midway(&scene, &scene.daemon_set(["a", "b"], json!({})).0);
}

#[test]
fn undoing_a_deployment_as_the_first_change_is_followed() {
    let scene = Scene::shared();
    as_the_first_change(&scene, &scene.deployment(2, json!({})));
}

#[test]
fn undoing_a_stateful_set_as_the_first_change_is_followed() {
    let scene = Scene::shared();
    as_the_first_change(&scene, &scene.stateful_set(2, json!({})));
}

#[test]
fn undoing_a_daemon_set_as_the_first_change_is_followed() {
    let scene = Scene::shared();
    as_the_first_change(&scene, &scene.daemon_set(["a", "b"], json!({})).0);
}

#[test]
fn an_undo_made_before_a_run_with_no_baseline_is_followed() {
    let scene = Scene::shared();
    let web = scene.deployment(1, json!({"template": {"spec": {"terminationGracePeriodSeconds": 3600}}}));
    web.set_image("web:2.held.lingers");
    let pod = scene.pod_with("web:2.held.lingers");
    pod.until("run", |pod| pod["status"]["phase"] == "Running");
    undo(&scene, &web);

    let mut watch = scene.watch(json!({"target": web.reference(), "baseline": "None"}));
    watch.waits_naming(&[&pod.name]);
    pod.steer("ready");

    watch.ends("RolledOut");
}

#[test]
fn returning_to_a_revision_seen_earlier_in_the_run_is_rolled_back() {
    let scene = Scene::shared();
    let web = scene.deployment(1, json!({}));
    let mut watch = scene.arm(json!({"target": web.reference()}));

    for image in ["web:2.held", "web:3.held", "web:2.held"] {
        web.set_image(image);
    }

    watch.ends("RolledBack");
}
