//! A Widget is judged together with what it owns. Its operator is simulated, and its workloads are real.

use serde_json::{Value, json};

use crate::support::objects::{DEPLOYMENT, JOB, Object, REPLICA_SET, STATEFUL_SET};
use crate::support::test_env::TestEnv;
use crate::support::workloads::pod_spec;
use crate::support::{merged, widgets};

/// Does what an operator does that reports on a new spec before it has passed the change on.
fn report_early(widget: &Object) {
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
}

#[test]
pub fn an_unpullable_image_fails_though_the_operator_reports_success() {
    let env = TestEnv::shared();
    let (widget, db) = (env.widget("shop"), env.object(STATEFUL_SET, "db"));
    db.create_workload("db:1", json!({"replicas": 1})).until_updated(1);
    widget.adopt(&db);
    let mut watch = env.arm(json!({"target": widget.reference(), "failureGracePeriod": "2s", "stableFor": "1h"}));

    report_early(&widget);
    watch.waits_as("Settling");
    db.set_image("db:2.unpullable");

    watch.ends("PodFailed").assert_mentions(&["Pod/db-0", "container app"]);
}

#[test]
fn success_waits_for_the_owned_deployment_and_for_no_other() {
    let env = TestEnv::shared();
    let (widget, web) = (env.widget("shop"), env.deployment(1, json!({})));
    widget.adopt(&web);
    env.object(DEPLOYMENT, "stranger")
        .create_workload("stranger:1.unpullable", json!({}));
    let mut watch = env.arm(json!({"target": widget.reference()}));

    web.set_image("web:2.held");
    report_early(&widget);
    watch.waits_naming(&["Ready=True", "Deployment/web"]);
    env.pod_with("web:2.held").steer("ready");

    assert_eq!(watch.ends("RolledOut").progress(), [1, 1, 1]);
}

#[test]
fn the_pod_of_an_owned_replica_set_must_stay_up() {
    let env = TestEnv::shared();
    let (widget, set) = (env.widget("shop"), env.object(REPLICA_SET, "web"));
    let mut watch = env.arm(json!({"target": widget.reference(), "failureGracePeriod": "0s"}));

    widget.edit_to_generation(2);
    let containers = json!([{"name": "app", "image": "web:2.exits-3.after-4"}]);
    set.create_workload("", json!({"template": {"spec": {"containers": containers}}}));
    widget.adopt(&set);
    widget.report_ready("True", 2);

    watch.ends("PodFailed").assert_mentions(&["code 3"]);
}

#[test]
fn an_owned_job_that_fails_only_explains_and_one_that_cannot_start_fails() {
    let env = TestEnv::shared();
    let widget = env.widget("shop");
    let mut watch = env.arm(json!({"target": widget.reference(), "failureGracePeriod": "1s"}));
    let run_job = |name: &str, image: &str| {
        let pod = merged(pod_spec(image), json!({"restartPolicy": "Never"}));
        let job: Value = json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}});
        env.object(JOB, name).create(merged(job, widgets::owned_by(&widget)));
    };

    widget.edit_to_generation(2);
    run_job("first", "migrate:exits-3");
    watch.waits_naming(&["first", "BackoffLimitExceeded", "code 3"]);
    run_job("second", "migrate:unpullable");

    watch
        .ends("PodFailed")
        .assert_mentions(&[&env.pod_with("migrate:unpullable").name]);
}

#[test]
fn under_a_condition_the_workloads_only_explain() {
    let env = TestEnv::shared();
    let (widget, web) = (env.widget("shop"), env.deployment(1, json!({})));
    widget.adopt(&web);
    let mut watch = env.arm(json!({"target": widget.by_ready_condition(), "failureGracePeriod": "0s"}));

    widget.edit_to_generation(2);
    web.set_image("Web:2");
    watch.waits_naming(&["InvalidImageName"]);
    widget.report_ready("True", 2);

    watch.ends("RolledOut");
}
