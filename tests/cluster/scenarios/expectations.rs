//! `expect` says which of a workload's rollouts is meant.

use serde_json::{Value, json};

use crate::support::test_env::TestEnv;

fn release(number: &str) -> Value {
    json!({"annotations": {"example.com/release": number}})
}

#[test]
fn another_image_is_no_start_and_is_shown_beside_the_expected_one() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "expect": {"image": "*/web:3"}}));

    web.set_image("example.com/web:30");
    web.until_updated(1);
    assert!(!watch.waits_naming(&["*/web:3", "example.com/web:30"]).is("Started"));
    web.set_image(&format!("example.com/web:3@sha256:{:064}", 0));

    watch.ends("RolledOut");
}

#[test]
fn an_image_that_rolled_out_before_the_run_counts() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));

    let verdict = env
        .watch(json!({"target": web.reference(), "expect": {"image": "web:1"}}))
        .ends("RolledOut");

    assert_eq!(verdict.condition("StableBeforeStarting")["reason"], "NotRequired");
}

#[test]
fn a_failure_from_before_the_run_counts_in_the_expected_revision() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    web.set_image("web:2.misconfigured");
    let pod = env.pod_with("web:2.misconfigured");
    pod.until("be stuck", |pod| {
        pod["status"]["containerStatuses"][0]["state"]["waiting"]["message"].is_string()
    });

    let spec = json!({"target": web.reference(), "expect": {"image": "web:2.*"}, "failureGracePeriod": "1s"});

    env.watch(spec).ends("PodFailed").assert_mentions(&[&pod.name]);
}

#[test]
fn leaving_the_expected_image_is_superseded() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    let mut watch = env.arm(json!({"target": web.reference(), "expect": {"image": "web:2.held"}}));
    web.set_image("web:2.held");
    watch.until_started();

    web.set_image("web:3");

    watch.ends("Superseded").assert_mentions(&["web:2.held", "web:3"]);
}

#[test]
fn an_expected_annotation_is_a_start_though_no_pod_changes() {
    let env = TestEnv::shared();
    let web = env.deployment(1, json!({}));
    web.patch(json!({"metadata": release("41")}));
    let mut watch = env.arm(json!({"target": web.reference(), "expect": release("42")}));
    assert!(!watch.waits_naming(&["example.com/release", "41", "42"]).is("Started"));

    web.patch(json!({"metadata": release("42")}));

    watch.ends("RolledOut");
}

#[test]
fn a_later_release_supersedes_the_expected_one() {
    let env = TestEnv::shared();
    let db = env.stateful_set(1, json!({}));
    let mut watch = env.arm(json!({"target": db.reference(), "expect": release("42")}));
    db.set_image("db:2.held");
    db.patch(json!({"metadata": release("42")}));
    watch.until_started();

    db.patch(json!({"metadata": release("43")}));

    watch.ends("Superseded").assert_mentions(&["42", "43"]);
}
