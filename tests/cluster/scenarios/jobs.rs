//! Jobs, run by the real controller and watched from before they exist.

use serde_json::{Value, json};

use crate::support::merged;
use crate::support::objects::{JOB, Object};
use crate::support::test_env::TestEnv;
use crate::support::watch::Watch;

fn arm_then_create(env: &TestEnv, grace_period: &str, image: &str, spec: Value) -> (Object, Watch) {
    let job = env.object(JOB, "migrate");
    let watch =
        env.arm(json!({"target": job.reference(), "baseline": "Immediate", "failureGracePeriod": grace_period}));
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "task", "image": image}]});
    job.create(json!({"spec": merged(json!({"backoffLimit": 0, "template": {"spec": pod}}), spec)}));
    (job, watch)
}

#[test]
fn a_failed_job_ends_the_run_without_a_grace_period() {
    let env = TestEnv::shared();
    let (_, mut watch) = arm_then_create(&env, "1h", "task:exits-37", json!({}));

    watch.ends("TargetFailed").assert_mentions(&["BackoffLimitExceeded"]);
}

#[test]
pub fn a_job_that_succeeds_on_its_retry_succeeds() {
    let env = TestEnv::shared();
    let (_, mut watch) = arm_then_create(&env, "0s", "task:held", json!({"backoffLimit": 1}));

    let first = env.pod_with("task:held");
    first.steer("exits-37");
    assert!(
        !watch.waits_naming(&[&first.name, "37"]).mentions("--previous"),
        "the pod has no previous log"
    );
    env.pod_with("task:held").steer("ready");

    assert!(watch.ends("RolledOut").blockers().is_empty());
}

#[test]
fn a_job_that_its_ttl_removes_at_once_keeps_its_outcome() {
    for (image, outcome) in [("task:1", "RolledOut"), ("task:exits-1", "TargetFailed")] {
        let env = TestEnv::shared();
        let (job, mut watch) = arm_then_create(&env, "0s", image, json!({"ttlSecondsAfterFinished": 0}));

        job.until("be removed", Value::is_null);

        watch.ends(outcome);
    }
}

#[test]
fn a_suspended_job_waits_and_says_so() {
    let env = TestEnv::shared();
    let (job, mut watch) = arm_then_create(&env, "0s", "task:1", json!({"suspend": true}));

    watch.waits_naming(&["Suspended"]);
    job.patch(json!({"spec": {"suspend": false}}));

    watch.ends("RolledOut");
}

#[test]
fn a_job_whose_pod_can_never_start_fails() {
    let missing_account = json!({"template": {"spec": {"serviceAccountName": "unmade"}}});
    for (image, spec, reason, cause) in [
        ("task:unpullable", json!({}), "PodFailed", "task:unpullable"),
        ("task:misconfigured", json!({}), "PodFailed", "credentials"),
        ("task:1", missing_account, "TargetFailed", r#""unmade" not found"#),
    ] {
        let env = TestEnv::shared();
        let (_, mut watch) = arm_then_create(&env, "1s", image, spec);

        assert!(!watch.ends(reason).assert_mentions(&[cause]).mentions("quota"));
    }
}

#[test]
fn the_cause_outlasts_the_pod_that_its_job_deletes() {
    let env = TestEnv::shared();
    let (job, mut watch) = arm_then_create(&env, "1h", "task:unpullable", json!({}));
    watch.waits_naming(&["task:unpullable", "not found"]);

    job.patch(json!({"spec": {"activeDeadlineSeconds": 1}}));

    let verdict = watch.ends("TargetFailed");
    assert!(verdict.message().contains("task:unpullable"), "{}", verdict.message());
    verdict.assert_mentions(&["DeadlineExceeded"]);
}

#[test]
fn the_cause_is_what_went_wrong_first() {
    let sidecar = json!({"initContainers": [{"name": "helper", "image": "helper:1", "restartPolicy": "Always"}]});
    for (image, pod, cause) in [
        ("task:exits-7.after-1", sidecar, "container task: exited with code 7"),
        ("task:held.overflows", json!({}), "Evicted: Usage of EmptyDir"),
        (
            "task:held",
            json!({"activeDeadlineSeconds": 2}),
            "longer than the specified deadline",
        ),
    ] {
        let env = TestEnv::shared();
        let (_, mut watch) = arm_then_create(&env, "1h", image, json!({"template": {"spec": pod}}));

        assert!(
            !watch
                .ends("TargetFailed")
                .assert_mentions(&[cause])
                .mentions("code 143")
        );
    }
}

#[test]
fn an_edit_of_a_finished_job_starts_nothing() {
    let env = TestEnv::shared();
    let (job, mut first) = arm_then_create(&env, "0s", "task:1", json!({}));
    first.ends("RolledOut");
    let mut watch = env.arm(json!({"target": job.reference(), "startTimeout": "3s"}));

    job.patch(json!({"spec": {"ttlSecondsAfterFinished": 900}}));

    watch.ends("NeverStarted").assert_mentions(&["has ended"]);
}
