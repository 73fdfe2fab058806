//! Waiting for some of a StatefulSet's pods, with an expression on `pods` or `status`.

use serde_json::json;

use crate::support::merged;
use crate::support::objects::{Object, STATEFUL_SET};
use crate::support::test_env::TestEnv;
use crate::support::watch::Watch;

/// Three pods, each unready until it is released.
fn held_set(env: &TestEnv, policy: &str) -> Object {
    let db = env.object(STATEFUL_SET, "db");
    db.create_workload("db:held", json!({"replicas": 3, "podManagementPolicy": policy}));
    db
}

/// Begins a run, and returns once it has found the expression false with that many pods ready.
#[track_caller]
fn waiting_for(env: &TestEnv, db: &Object, expression: &str, ready: u64) -> Watch {
    let target = merged(db.reference(), json!({"expressions": {"current": expression}}));
    let mut watch = env.watch(json!({"target": target, "baseline": "None"}));
    until_ready(&mut watch, ready);
    watch
}

#[track_caller]
fn until_ready(watch: &mut Watch, ready: u64) {
    watch.waits(&format!("{ready} ready"), |report| {
        report.reason() == "Progressing" && report.progress()[2] == ready
    });
}

#[test]
fn exactly_the_first_two_are_ready() {
    let env = TestEnv::shared();
    let db = held_set(&env, "Parallel");
    let mut watch = waiting_for(
        &env,
        &db,
        "size(pods) == 3 && pods.all(p, p.ready == (p.ordinal < 2))",
        0,
    );

    for (pod, ready) in [("db-2", 1), ("db-0", 2), ("db-1", 3)] {
        env.pod(pod).release("db:held");
        until_ready(&mut watch, ready);
    }
    env.pod("db-2").steer("held");

    watch.ends("RolledOut");
}

#[test]
fn one_named_pod_is_ready_and_then_is_not() {
    let env = TestEnv::shared();
    let db = held_set(&env, "Parallel");
    let mut ready = waiting_for(&env, &db, "pods.exists(p, p.name == 'db-1' && p.ready)", 0);
    env.pod("db-0").release("db:held");
    until_ready(&mut ready, 1);
    env.pod("db-1").release("db:held");
    ready.ends("RolledOut");

    let mut unready = waiting_for(&env, &db, "pods.exists(p, p.name == 'db-1' && !p.ready)", 2);
    env.pod("db-1").steer("held");
    unready.ends("RolledOut");
}

#[test]
fn none_is_ready() {
    let env = TestEnv::shared();
    let db = env.stateful_set(3, json!({}));
    let mut watch = waiting_for(&env, &db, "status.readyReplicas == 0", 3);

    for (pod, ready) in [("db-0", 2), ("db-1", 1)] {
        env.pod(pod).steer("held");
        until_ready(&mut watch, ready);
    }
    env.pod("db-2").steer("held");

    watch.ends("RolledOut");
}

#[test]
fn the_ordinals_turn_ready_one_by_one() {
    let env = TestEnv::shared();
    let db = held_set(&env, "OrderedReady");

    for ordinal in 0..3 {
        let expression = format!("pods.exists(p, p.ordinal == {ordinal} && p.ready)");
        let mut watch = waiting_for(&env, &db, &expression, ordinal);
        env.pod(&format!("db-{ordinal}")).release("db:held");
        watch.ends("RolledOut");
    }
}
