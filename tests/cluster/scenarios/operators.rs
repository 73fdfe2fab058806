//! ClusterOperators. The tests simulate the operator.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

#[test]
fn an_operator_that_reacts_late_is_waited_for() {
    let env = TestEnv::shared();
    let dns = env.operator("dns");
    let mut watch = env.arm(json!({"target": dns.reference(), "stableFor": "1s"}));

    sleep(Duration::from_secs(3));
    let report = watch.latest();
    assert_eq!((report.reason(), report.is("Started")), ("Armed", false));

    dns.report(&[json!({"type": "Progressing", "status": "True", "message": "2 of 3 nodes are at revision 9"})]);
    assert!(watch.waits_naming(&["2 of 3 nodes are at revision 9"]).is("Started"));
    dns.set("Progressing", "False");
    watch.ends("RolledOut");
}

#[test]
fn a_ten_second_pause_is_not_the_end_as_an_operator_must_stay_stable_for_thirty() {
    let env = TestEnv::shared();
    let dns = env.operator("dns");
    let mut watch = env.arm(json!({"target": dns.reference()}));
    dns.set("Progressing", "True");
    watch.waits_as("Progressing");

    dns.set("Progressing", "False");
    watch.waits_as("Settling");
    sleep(Duration::from_secs(10));
    dns.set("Progressing", "True");
    watch.waits_as("Progressing");
    let settled = dns.set("Progressing", "False");

    assert!(watch.ends("RolledOut").seconds_to_done_from(&settled) >= 30);
}

#[test]
fn an_error_that_has_not_yet_made_an_operator_degraded_is_quoted_only_by_a_bad_end() {
    let env = TestEnv::shared();
    let dns = env.operator("dns");
    let error = "ConfigDegraded: the override cannot be parsed";
    dns.report(&[json!({"type": "Degraded", "status": "False", "message": error})]);

    let mut idle = env.watch(json!({"target": dns.reference(), "startTimeout": "1s"}));
    idle.ends("NeverStarted").assert_mentions(&[error]);

    let mut settled = env.watch(json!({"target": dns.reference(), "baseline": "None", "stableFor": "0s"}));
    assert!(!settled.ends("RolledOut").mentions(error));
}

#[test]
fn a_degraded_operator_blocks_but_does_not_fail() {
    let env = TestEnv::shared();
    let dns = env.operator("dns");
    let mut watch = env.arm(json!({"target": dns.reference(), "stableFor": "0s", "failureGracePeriod": "0s"}));
    dns.set("Progressing", "True");
    watch.until_started();

    dns.report(&[
        json!({"type": "Progressing", "status": "False"}),
        json!({"type": "Degraded", "status": "True", "message": "one replica is unreachable"}),
    ]);
    watch.waits_naming(&["Degraded", "one replica is unreachable"]);
    dns.set("Degraded", "False");

    watch.ends("RolledOut");
}

#[test]
fn a_flip_of_progressing_counts_however_brief() {
    let env = TestEnv::shared();
    let dns = env.operator("dns");
    let mut watch = env.arm(json!({"target": dns.reference(), "stableFor": "0s"}));

    // The transition time stays, so only the event in between shows that anything happened.
    let stable = dns.get()["status"].take();
    let mut progressing = stable.clone();
    progressing["conditions"][1]["status"] = "True".into();
    assert_eq!(progressing["conditions"][1]["type"], "Progressing");
    dns.patch_status(progressing);
    dns.patch_status(stable);

    assert!(watch.ends("RolledOut").is("Started"));
}

#[test]
pub fn a_new_version_is_a_start() {
    let env = TestEnv::shared();
    let dns = env.operator("dns");
    let mut watch = env.arm(json!({"target": dns.reference(), "stableFor": "0s"}));

    dns.report_version("4.20.1");

    watch.ends("RolledOut");
}

#[test]
fn a_flap_of_degraded_is_no_start() {
    repeat_if_late(5, |window| {
        let env = TestEnv::shared();
        let dns = env.operator("dns");
        let timer = window.start();
        let mut watch =
            env.arm(json!({"target": dns.reference(), "stableFor": "0s", "startTimeout": window.to_string()}));

        dns.set("Degraded", "True");
        dns.set("Degraded", "False");
        timer.check()?;

        assert!(!watch.ends("NeverStarted").is("Started"));
        Ok(())
    });
}

#[test]
fn an_unknown_condition_is_not_stable() {
    let env = TestEnv::shared();
    let dns = env.operator("dns");
    dns.set("Available", "Unknown");

    let mut watch = env.watch(json!({"target": dns.reference()}));
    watch.waits_as("WaitingForStable").assert_mentions(&["Available"]);

    dns.set("Available", "True");
    watch.waits_as("Armed");
}
