//! The count of watches stays exact when the streams of what a workload owns are ahead of its own.

use serde_json::json;

use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::Mode;
use crate::support::merged;
use crate::support::objects::Object;
use crate::support::test_env::TestEnv;
use crate::support::workloads::partition;

/// The verdict needs an event in the streams of Deployments and of pods that is later than all before this call.
fn until_the_related_streams_have_caught_up(env: &TestEnv, web: &Object) {
    web.patch(json!({"spec": {"replicas": 2}}));
    env.watch(json!({"target": web.reference(), "baseline": "None", "stableFor": "0s"}))
        .ends("RolledOut");
}

#[test]
fn an_edit_gets_one_watch_though_what_its_operator_does_is_seen_first() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&[]);
    let (widget, web) = (env.widget("cache"), env.deployment(1, json!({})));
    widget.adopt(&web);
    let monitor = env.monitor(json!({"kinds": [{"apiVersion": "example.com/v1", "kind": "Widget"}]}));

    fixture.proxy.set(Mode::Lagging(&["/widgets"]));
    widget.edit_to_generation(2);
    web.set_image("web:2");
    until_the_related_streams_have_caught_up(&env, &web);
    fixture.proxy.set(Mode::Clear);
    widget.report_ready("True", 2);

    monitor.until_history(&["none -> none RolledOut"]);
}

#[test]
fn a_lower_partition_is_a_rollout_though_its_pods_are_seen_first() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&[]);
    let (db, web) = (env.stateful_set(2, partition(1)), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({}));
    db.set_image("db:2");
    monitor.until_history(&["db:1 -> db:2 Partitioned"]);

    fixture.proxy.set(Mode::Lagging(&["/statefulsets"]));
    db.patch(json!({"spec": partition(0)}));
    db.until_updated(2);
    until_the_related_streams_have_caught_up(&env, &web);
    fixture.proxy.set(Mode::Clear);

    monitor.until_history(&["db:1 -> db:2 Partitioned", "db:2 -> db:2 RolledOut"]);
}

#[test]
fn releasing_an_aborted_canary_is_a_rollout_though_its_pod_is_seen_first() {
    let env = TestEnv::unserved();
    let fixture = Fixture::new(&env);
    let _controller = fixture.start_namespaced_controller(&[]);
    let (db, web) = (env.stateful_set(2, partition(1)), env.deployment(1, json!({})));
    let monitor = env.monitor(json!({}));
    let original = db.get()["spec"]["template"].take();
    db.set_image("db:2");
    monitor.until_history(&["db:1 -> db:2 Partitioned"]);
    db.patch(json!({"spec": merged(partition(2), json!({"template": original}))}));
    let mut history = vec!["db:1 -> db:2 Partitioned", "db:2 -> db:1 Partitioned"];
    monitor.until_history(&history);

    fixture.proxy.set(Mode::Lagging(&["/statefulsets"]));
    db.patch(json!({"spec": partition(0)}));
    db.until_updated(2);
    until_the_related_streams_have_caught_up(&env, &web);
    fixture.proxy.set(Mode::Clear);

    history.push("db:1 -> db:1 RolledOut");
    monitor.until_history(&history);
}
