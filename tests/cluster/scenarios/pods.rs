//! ReplicaSets and bare Pods as targets.

use serde_json::json;

use crate::support::objects::{POD, REPLICA_SET};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::workloads::pod_spec;
use crate::support::{merged, now};

#[test]
pub fn scaling_a_replica_set_is_a_start() {
    let env = TestEnv::shared();
    let set = env.object(REPLICA_SET, "cache");
    set.create_workload("cache:held", json!({"replicas": 1}));
    env.pod_with("cache:held").steer("ready");
    let mut watch = env.arm(json!({"target": set.reference()}));

    set.patch(json!({"spec": {"replicas": 2}}));
    let second = env.pod_with("cache:held");
    assert!(watch.waits_naming(&[&second.name]).is("Started"));
    second.steer("ready");

    assert_eq!(watch.ends("RolledOut").progress(), [2, 2, 2]);
}

#[test]
fn a_replica_set_fails_with_its_pod() {
    let env = TestEnv::shared();
    let set = env.object(REPLICA_SET, "cache");
    set.create_workload("cache:unpullable", json!({"replicas": 1}));

    let mut watch = env.watch(json!({"target": set.reference(), "baseline": "None", "failureGracePeriod": "1s"}));

    watch
        .ends("PodFailed")
        .assert_mentions(&[&env.pod_with("cache:unpullable").name]);
}

#[test]
fn a_pod_that_serves_is_done_when_ready() {
    let env = TestEnv::shared();
    let pod = env.pod("server");
    let mut watch = env.arm(json!({"target": pod.reference(), "baseline": "Immediate"}));

    pod.create(json!({"spec": pod_spec("server:held")}));
    watch.waits_naming(&["NotReady"]);
    pod.steer("ready");

    watch.ends("RolledOut");
}

#[test]
pub fn a_pod_that_runs_once_is_judged_by_how_it_ends() {
    let env = TestEnv::shared();
    for (name, ending, outcome) in [("good", "exits-0", "RolledOut"), ("bad", "exits-37", "PodFailed")] {
        let pod = env.pod(name);
        pod.create(json!({"spec": merged(pod_spec("task:1"), json!({"restartPolicy": "Never"}))}));
        let mut watch = env.watch(json!({"target": pod.reference(), "baseline": "None", "failureGracePeriod": "1h"}));

        watch.waits_naming(&["restartPolicy"]);
        pod.steer(ending);

        assert_eq!(watch.ends(outcome).mentions("37"), outcome == "PodFailed");
    }
}

#[test]
fn a_pod_whose_image_is_changed_in_place_is_done_once_its_container_is_replaced() {
    let env = TestEnv::shared();
    let pod = env.pod("server");
    let created = pod.create(json!({"spec": pod_spec("server:1")}));
    let mut watch = env.arm(json!({"target": pod.reference(), "failureGracePeriod": "0s"}));
    // Times are whole seconds, so an edit in the second of the creation could not be told from it.
    let created_at = &created["metadata"]["creationTimestamp"];
    poll(|| (*created_at != now()).then_some(())).unwrap();

    let mut containers = created["spec"]["containers"].clone();
    containers[0]["image"] = "server:2".into();
    pod.patch(json!({"spec": {"containers": containers}}));

    watch.ends("RolledOut");
    assert_eq!(pod.get()["status"]["containerStatuses"][0]["image"], "server:2");
}

#[test]
fn an_evicted_pod_that_has_been_replaced_is_no_member_of_a_selector() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let evicted = env.pod_with("web:1");
    evicted.steer("overflows");
    evicted.until("be evicted", |pod| pod["status"]["reason"] == "Evicted");

    let pods = POD.selector(json!({"app": web.name}));
    let mut watch = env.watch(json!({"target": pods, "baseline": "None", "stableFor": "0s"}));

    assert_eq!(watch.ends("RolledOut").progress(), [1, 1, 1]);
}
