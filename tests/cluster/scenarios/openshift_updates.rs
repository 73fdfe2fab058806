//! MachineConfigPools and the ClusterVersion. The tests simulate their operators.

use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::cluster::succeed;
use crate::support::objects::{Kind, NODE, Object};
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;
use crate::support::{items, now};

const POOL: Kind = Kind::cluster_scoped(
    "machineconfiguration.openshift.io/v1",
    "MachineConfigPool",
    "machineconfigpools",
);
const CLUSTER_VERSION: Kind = Kind::cluster_scoped("config.openshift.io/v1", "ClusterVersion", "clusterversions");

/// Three machines, all at `rendered-old`.
fn pool(env: &TestEnv) -> Object {
    let pool = env.object(POOL, &format!("worker-{}", env.namespace));
    pool.create(json!({"spec": {"configuration": {"name": "rendered-old"}}}));
    report_pool(&pool, "rendered-old", 3, 3);
    pool
}

fn render(pool: &Object) {
    pool.patch(json!({"spec": {"configuration": {"name": "rendered-new"}}}));
}

fn report_pool(pool: &Object, configuration: &str, updated: u64, ready: u64) {
    pool.patch_status(json!({
        "observedGeneration": pool.get()["metadata"]["generation"],
        "configuration": {"name": configuration},
        "machineCount": 3, "updatedMachineCount": updated, "readyMachineCount": ready,
        "unavailableMachineCount": updated - ready, "degradedMachineCount": 0,
    }));
}

#[test]
fn a_pool_that_reacts_late_is_followed_until_every_machine_has_the_new_configuration() {
    let env = TestEnv::shared();
    let pool = pool(&env);
    let mut watch = env.arm(json!({"target": pool.reference()}));

    sleep(Duration::from_secs(5));
    assert_eq!(watch.latest().reason(), "Armed");
    render(&pool);
    report_pool(&pool, "rendered-old", 3, 3);
    assert!(watch.waits_naming(&["rendered-old", "rendered-new"]).is("Started"));
    report_pool(&pool, "rendered-old", 1, 1);
    watch.waits("one machine to be updated", |report| report.progress() == [3, 1, 1]);
    report_pool(&pool, "rendered-new", 3, 2);
    watch.waits("one machine to be unready", |report| report.progress() == [3, 3, 2]);
    report_pool(&pool, "rendered-new", 3, 3);

    assert_eq!(watch.ends("RolledOut").progress(), [3, 3, 3]);
}

#[test]
fn a_pool_that_is_paused_or_degraded_blocks_but_does_not_fail() {
    let env = TestEnv::shared();
    let pool = pool(&env);
    pool.patch(json!({"spec": {"paused": true}}));
    report_pool(&pool, "rendered-old", 3, 3);
    let mut watch = env.arm(json!({"target": pool.reference(), "failureGracePeriod": "0s"}));

    render(&pool);
    report_pool(&pool, "rendered-old", 0, 0);
    pool.report(&[
        json!({"type": "Updated", "status": "False"}),
        json!({"type": "Updating", "status": "False"}),
    ]);
    watch.waits_naming(&["spec.paused"]);

    pool.patch(json!({"spec": {"paused": false}}));
    pool.report(&[json!({"type": "NodeDegraded", "status": "True", "message": "the drain timed out"})]);
    report_pool(&pool, "rendered-new", 3, 3);
    watch.waits("the cause", |report| {
        report.mentions("the drain timed out") && report.progress() == [3, 3, 3]
    });
    pool.set("NodeDegraded", "False");

    watch.ends("RolledOut");
}

#[test]
fn a_pool_names_the_node_that_holds_it_up_but_is_judged_by_its_own_status() {
    let env = TestEnv::shared();
    let pool = pool(&env);
    let labels = json!({"pool": env.namespace});
    pool.patch(json!({"spec": {"nodeSelector": {"matchLabels": labels}}}));
    report_pool(&pool, "rendered-old", 3, 3);
    let node = env.object(NODE, &format!("held.{}", env.namespace));
    node.create(json!({"metadata": {"labels": labels}}));
    let annotate = |key: &str, value: &str| {
        node.patch(json!({"metadata": {"annotations": {format!("machineconfiguration.openshift.io/{key}"): value}}}));
    };
    annotate("currentConfig", "rendered-old");
    let mut watch = env.arm(json!({"target": pool.reference(), "failureGracePeriod": "0s"}));

    render(&pool);
    report_pool(&pool, "rendered-old", 2, 2);
    annotate("desiredConfig", "rendered-new");
    annotate("desiredDrain", "drain-rendered-new");
    watch.waits_naming(&[&node.name, "Draining"]);
    annotate("state", "Degraded");
    watch.waits_naming(&[&node.name, "Degraded"]);
    report_pool(&pool, "rendered-new", 3, 3);

    watch.ends("RolledOut");
}

#[test]
fn resuming_a_pool_with_work_pending_is_a_start() {
    let env = TestEnv::shared();
    let pool = pool(&env);
    pool.patch(json!({"spec": {"paused": true}}));
    render(&pool);
    report_pool(&pool, "rendered-old", 0, 0);
    let mut watch = env.arm(json!({"target": pool.reference(), "baseline": "Immediate"}));

    pool.patch(json!({"spec": {"paused": false}}));
    watch.until_started();
    report_pool(&pool, "rendered-new", 3, 3);

    watch.ends("RolledOut");
}

#[test]
pub fn a_pool_that_returns_to_the_configuration_it_was_leaving_is_rolled_back() {
    let env = TestEnv::shared();
    let pool = pool(&env);
    render(&pool);
    let mut watch = env.watch(json!({"target": pool.reference(), "baseline": "None"}));
    watch.until_started();

    pool.patch(json!({"spec": {"configuration": {"name": "rendered-old"}}}));
    report_pool(&pool, "rendered-old", 3, 3);

    watch.ends("RolledBack");
}

#[test]
fn an_unready_node_is_no_start_for_a_pool() {
    repeat_if_late(5, |window| {
        let env = TestEnv::shared();
        let pool = pool(&env);
        let timer = window.start();
        let mut watch = env.arm(json!({"target": pool.reference(), "startTimeout": window.to_string()}));

        report_pool(&pool, "rendered-old", 3, 2);
        pool.set("Updating", "True");
        report_pool(&pool, "rendered-old", 3, 3);
        pool.set("Updating", "False");
        timer.check()?;

        watch.ends("NeverStarted");
        Ok(())
    });
}

fn report_release(env: &TestEnv, cluster_version: &Object, version: &str, state: &str) {
    let image = format!("release:{version}");
    let completed = if state == "Completed" {
        now().into()
    } else {
        Value::Null
    };
    let object = cluster_version.get();
    let status = json!({
        "observedGeneration": object["metadata"]["generation"],
        "conditions": items(&object["status"]["conditions"]),
        "availableUpdates": [],
        "versionHash": "hash",
        "desired": {"version": version, "image": image},
        "history": [{
            "version": version, "image": image, "state": state, "verified": true,
            "startedTime": now(), "completionTime": completed,
        }],
    });
    // A merge patch would drop the null, which the upstream schema requires.
    let patch = json!([{"op": "add", "path": "/status", "value": status}]).to_string();
    let command = [
        "patch",
        "clusterversion",
        &cluster_version.name,
        "--subresource=status",
        "--type=json",
        "-p",
        &patch,
    ];
    succeed(&mut env.kubectl(&command));
}

/// Settled on 4.20.0.
fn cluster_version(env: &TestEnv) -> Object {
    let version = env.object(CLUSTER_VERSION, &format!("version-{}", env.namespace));
    version.create(json!({"spec": {"clusterID": "00000000-0000-4000-8000-000000000000"}}));
    report_release(env, &version, "4.20.0", "Completed");
    version.set("Progressing", "False");
    version
}

#[test]
fn an_upgrade_that_is_called_off_is_rolled_back() {
    let env = TestEnv::shared();
    let version = cluster_version(&env);
    version.patch(json!({"spec": {"desiredUpdate": {"version": "4.20.1"}}}));
    let mut watch = env.watch(json!({"target": version.reference(), "baseline": "None"}));
    watch.until_started();

    version.patch(json!({"spec": {"desiredUpdate": null}}));
    report_release(&env, &version, "4.20.0", "Completed");

    watch.ends("RolledBack");
}

#[test]
fn an_upgrade_is_followed_through_a_refusal_and_a_transient_failure() {
    let env = TestEnv::shared();
    let version = cluster_version(&env);
    let mut watch = env.arm(json!({"target": version.reference(), "failureGracePeriod": "0s"}));

    version.patch(json!({"spec": {"desiredUpdate": {"version": "4.20.1"}}}));
    report_release(&env, &version, "4.20.0", "Completed");
    version.report(&[json!({"type": "ReleaseAccepted", "status": "False", "message": "it is not signed"})]);
    assert!(watch.waits_naming(&["4.20.1", "it is not signed"]).is("Started"));

    report_release(&env, &version, "4.20.1", "Partial");
    version.report(&[
        json!({"type": "ReleaseAccepted", "status": "True"}),
        json!({"type": "Progressing", "status": "True"}),
        json!({"type": "Failing", "status": "True", "message": "etcd is degraded"}),
    ]);
    watch.waits_naming(&["etcd is degraded"]);
    version.report(&[
        json!({"type": "Progressing", "status": "False"}),
        json!({"type": "Failing", "status": "False"}),
    ]);
    watch.waits("only the history to be left", |report| {
        report.mentions("Partial") && report.blockers().is_empty()
    });
    report_release(&env, &version, "4.20.1", "Completed");

    watch.ends("RolledOut");
}
