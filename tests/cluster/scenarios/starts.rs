//! What counts as a start or a rollback, where a manifest or a quiet kind could mislead.

use serde_json::json;

use crate::support::merged;
use crate::support::objects::{CRON_JOB, Kind};
use crate::support::test_env::TestEnv;
use crate::support::workloads::pod_spec;

const REPLICATION_CONTROLLER: Kind = Kind::namespaced("v1", "ReplicationController", "replicationcontrollers");

#[test]
fn resuming_a_deployment_with_work_pending_is_a_start() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    web.patch(json!({"spec": {"paused": true}}));
    web.set_image("web:2");
    let mut watch = env.arm(json!({"target": web.reference(), "baseline": "Immediate"}));

    web.patch(json!({"spec": {"paused": false}}));

    let verdict = watch.ends("RolledOut");
    assert_eq!(verdict.progress(), [1, 1, 1]);
    env.pod_with("web:2");
}

#[test]
fn a_revision_number_that_comes_in_a_manifest_is_no_rollback() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference()}));
    web.set_image("web:2.held");
    let pod = env.pod_with("web:2.held");
    watch.waits_naming(&["NotReady"]);

    web.patch(json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "17"}}}));
    pod.steer("ready");

    watch.ends("RolledOut");
}

#[test]
fn an_edit_of_a_cron_job_or_a_quota_is_done_once_it_is_stored() {
    let env = TestEnv::shared();
    let report = env.object(CRON_JOB, "report");
    let pod = merged(pod_spec("report:1"), json!({"restartPolicy": "Never"}));
    report.create(json!({"spec": {"schedule": "0 0 29 2 *", "startingDeadlineSeconds": 10, "jobTemplate": {"spec": {"template": {"spec": pod}}}}}));
    report.patch_status(json!({"lastScheduleTime": "2024-02-29T00:00:00Z"}));
    for (object, edit) in [
        (report, json!({"schedule": "0 1 29 2 *"})),
        (env.refuse_pods(), json!({"hard": {"pods": "5"}})),
    ] {
        let mut watch = env.arm(json!({"target": object.reference(), "baseline": "Immediate"}));

        object.patch(json!({"spec": edit}));

        watch.ends("RolledOut");
    }
}

#[test]
pub fn a_replication_controller_is_judged_with_its_pods() {
    let env = TestEnv::shared();
    let legacy = env.object(REPLICATION_CONTROLLER, "legacy");
    let template = json!({"metadata": {"labels": {"app": "legacy"}}, "spec": pod_spec("legacy:unpullable")});
    legacy.create(json!({"spec": {"replicas": 0, "template": template}}));
    let mut watch = env.arm(json!({"target": legacy.reference(), "failureGracePeriod": "1s"}));

    legacy.patch(json!({"spec": {"replicas": 1}}));

    watch
        .ends("PodFailed")
        .assert_mentions(&[&env.pod_with("legacy:unpullable").name, "image's name"]);
}

#[test]
fn an_expected_image_matches_its_long_spelling() {
    let env = TestEnv::shared();
    let web = env.deployment(0, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "expect": {"image": "web:2"}}));

    web.set_image("docker.io/library/web:2");

    watch.ends("RolledOut").assert_mentions(&["no pod ran"]);
}
