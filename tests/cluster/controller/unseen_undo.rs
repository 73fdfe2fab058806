//! A change and its undo leave the template as it was. Only the revision counters tell a new controller of them.

use rustix::process::Signal;
use serde_json::json;

use crate::support::test_env::TestEnv;

#[test]
fn a_change_and_its_undo_while_the_controller_is_down_are_rolled_back() {
    let env = TestEnv::unserved();
    let mut controller = env.start_controller(&[]);
    let workloads = [
        (env.deployment(1, json!({})), "web:1"),
        (env.stateful_set(1, json!({})), "db:1"),
        (env.daemon_set(["a"], json!({})).0, "agent:1"),
    ];
    let watches = workloads
        .each_ref()
        .map(|(workload, _)| env.arm(json!({"target": workload.reference()})));

    controller.process.stop(Signal::KILL);
    for (workload, original) in &workloads {
        for image in ["app:2", original] {
            workload.set_image(image);
            workload.until_updated(1);
        }
    }
    let _controller = env.start_controller(&[]);

    for mut watch in watches {
        watch.ends("RolledBack");
    }
}
