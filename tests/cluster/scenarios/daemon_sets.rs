//! DaemonSets, rolled out by the real controller.

use serde_json::json;

use crate::support::merged;
use crate::support::test_env::TestEnv;

#[test]
fn a_new_node_is_no_start_and_a_new_image_reaches_every_node() {
    let env = TestEnv::shared();
    let (agent, _) = env.daemon_set(["a", "b"], json!({}));
    let mut watch = env.arm(json!({"target": agent.reference()}));

    env.cluster
        .add_node(&format!("c.{}", env.namespace), json!({"pool": env.namespace}));
    agent.until_updated(3);
    assert!(
        !watch
            .waits("three pods", |report| report.progress() == [3, 3, 3])
            .is("Started")
    );
    agent.set_image("agent:2");

    assert_eq!(watch.ends("RolledOut").progress(), [3, 3, 3]);
}

#[test]
pub fn a_dead_node_is_named_and_an_expression_tolerates_it() {
    let env = TestEnv::shared();
    // The dead node uses up one of these for good.
    let spec = json!({
        "updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}},
        "template": {"spec": {"terminationGracePeriodSeconds": 2}},
    });
    let (agent, [_, _, dead]) = env.daemon_set(["a", "b", "dead"], spec);
    dead.set_node_ready(false);
    agent.until("lose a pod", |agent| agent["status"]["numberReady"] == 2);
    let all_but_one = "size(pods.filter(p, p.updated && p.ready)) >= status.desiredNumberScheduled - 1";
    let target = merged(agent.reference(), json!({"expressions": {"current": all_but_one}}));
    let mut tolerant = env.arm(json!({"target": target}));
    let mut strict = env.arm(json!({"target": agent.reference(), "baseline": "Immediate"}));

    agent.set_image("agent:2");

    tolerant.ends("RolledOut");
    strict.waits_naming(&[&dead.name, "deletion deadline"]);
    strict.waits("only the dead node to be in the way", |report| {
        report.progress() == [3, 2, 2] && matches!(report.blockers(), [pod] if pod["node"] == dead.name)
    });
    dead.set_node_ready(true);
    assert_eq!(strict.ends("RolledOut").progress(), [3, 3, 3]);
}

#[test]
fn on_delete_waits_and_names_the_pod_to_delete() {
    let env = TestEnv::shared();
    let (agent, _) = env.daemon_set(["a"], json!({"updateStrategy": {"type": "OnDelete"}}));
    let old = env.pod_with("agent:1");
    let mut watch = env.arm(json!({"target": agent.reference()}));

    agent.set_image("agent:2");
    watch.waits_naming(&["OnDelete", &old.name]);
    old.delete();

    watch.ends("RolledOut");
}

#[test]
fn a_crashing_pod_fails_with_its_node_and_exit_code() {
    let env = TestEnv::shared();
    let (agent, [node]) = env.daemon_set(["a"], json!({}));
    let mut watch = env.arm(json!({"target": agent.reference(), "failureGracePeriod": "3s"}));

    agent.set_image("agent:2.exits-37");

    watch.ends("PodFailed").assert_mentions(&[&node.name, "37"]);
}
