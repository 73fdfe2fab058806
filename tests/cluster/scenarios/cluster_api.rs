//! Cluster API's MachineDeployments. The tests simulate its controllers.

use serde_json::json;

use crate::support::cluster_api::{V1BETA1, V1BETA2};
use crate::support::test_env::TestEnv;

fn fresh_generation_with_old_counts(env: &TestEnv, api_version: &'static str) {
    let workers = env.machine_deployment(api_version);
    let mut watch = env.arm(json!({"target": workers.object.reference()}));

    workers.change_template("large");
    workers.report_finished();
    let report = watch.waits("the old Machine to be named", |report| {
        report.is("Started") && report.mentions("old-a")
    });
    assert_eq!(report.progress()[1], 0);

    workers.add_set("large");
    workers.provision("large", "new-a");
    watch.waits_naming(&["new-a", "the instance is booting"]);
    workers.join("new-a");
    workers.machine("old-a").delete();
    watch.waits("only the old Machine to be left", |report| {
        report.mentions("Deleting") && !report.mentions("new-a")
    });
    workers.finish_deleting("old-a");

    assert_eq!(watch.ends("RolledOut").progress(), [1, 1, 1]);
}

/// Only v1beta1 has terminal failures.
fn failed_machine(env: &TestEnv) {
    let workers = env.machine_deployment(V1BETA1);
    let mut watch = env.arm(json!({"target": workers.object.reference(), "failureGracePeriod": "1s"}));

    workers.change_template("large");
    workers.report_finished();
    workers.add_set("large");
    workers.provision("large", "new-a");
    workers
        .machine("new-a")
        .patch_status(json!({"phase": "Failed", "failureMessage": "no such instance type"}));

    watch
        .ends("TargetFailed")
        .assert_mentions(&["new-a", "no such instance type"]);
}

#[test]
pub fn a_fresh_generation_with_the_old_counts_waits_for_the_new_machines() {
    fresh_generation_with_old_counts(&TestEnv::shared(), V1BETA2);
}

#[test]
fn v1beta1_waits_for_the_new_machines_too_and_a_failed_one_ends_the_run() {
    let (env, _controller) = TestEnv::isolated(|cluster| cluster.downgrade_cluster_api());

    fresh_generation_with_old_counts(&env, V1BETA1);
    failed_machine(&TestEnv::within(env.cluster.clone()));
}

#[test]
fn replacing_a_machine_is_a_start() {
    let env = TestEnv::shared();
    let workers = env.machine_deployment(V1BETA2);
    let mut watch = env.arm(json!({"target": workers.object.reference()}));

    workers.machine("old-a").delete();
    workers.provision("small", "new-a");
    workers.finish_deleting("old-a");
    assert!(watch.waits_naming(&["new-a"]).is("Started"));
    workers.join("new-a");

    watch.ends("RolledOut");
}

#[test]
fn a_paused_rollout_says_so() {
    let env = TestEnv::shared();
    let workers = env.machine_deployment(V1BETA2);
    let mut watch = env.arm(json!({"target": workers.object.reference(), "failureGracePeriod": "0s"}));

    workers.change_template("large");
    workers.object.patch(json!({"spec": {"paused": true}}));
    workers.report_finished();

    watch.waits_naming(&["spec.paused"]);
}

#[test]
fn returning_to_the_template_that_was_being_replaced_is_rolled_back() {
    let env = TestEnv::shared();
    let workers = env.machine_deployment(V1BETA2);
    workers.change_template("large");
    let mut watch = env.watch(json!({"target": workers.object.reference(), "baseline": "None"}));
    watch.waits_naming(&["old-a"]);

    workers.change_template("small");
    workers.report_finished();

    watch.ends("RolledBack");
}
