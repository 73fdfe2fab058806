//! A change and its undo leave the template as it was. Only the revision counters tell a new controller of them.

use rustix::process::Signal;
use serde_json::json;

use crate::support::scene::Scene;

#[test]
fn a_change_and_its_undo_while_the_controller_is_down_are_rolled_back() {
    let scene = Scene::private(&[]);
    let mut controller = scene.cluster.start_controller(&[]);
    let workloads = [
        (scene.deployment(1, json!({})), "web:1"),
        (scene.stateful_set(1, json!({})), "db:1"),
        (scene.daemon_set(["a"], json!({})).0, "agent:1"),
    ];
    let watches = workloads.each_ref().map(|(workload, _)| scene.arm(json!({"target": workload.reference()})));

    controller.process.stop(Signal::KILL);
    for (workload, original) in &workloads {
        for image in ["app:2", original] {
            workload.set_image(image);
            workload.until_updated(1);
        }
    }
    let _controller = scene.cluster.start_controller(&[]);

    for mut watch in watches {
        watch.ends("RolledBack");
    }
}
