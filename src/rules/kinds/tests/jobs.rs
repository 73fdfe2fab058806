//! What the status of a Job, or of a Pod that is the target, means.

use serde_json::{Value, json};

use crate::rules::{Verdict::*, testing::*};

#[test]
fn jobs_and_pods() {
    let job = |states: &[&str]| object("batch/v1", "Job", "job", "", conditions(states));
    let bare = |rest: Value| vec![pod("p", "", rest)];
    let deleted = |phase: &str| {
        bare(json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:30Z"}, "status": {"phase": phase}}))
    };
    let crashed = |started: &str, ready: bool| {
        let container =
            json!({"name": "app", "ready": ready, "restartCount": 1, "state": {"running": {"startedAt": started}}});
        let ready = json!({"type": "Ready", "status": ready, "lastTransitionTime": "2029-12-31T23:59:55Z"});
        bare(json!({"status": {"conditions": [ready], "containerStatuses": [container]}}))
    };
    let disrupted = |grace_period: u8, minute: u8| {
        let at = |minute: u8| format!("2029-12-31T23:0{minute}:00Z");
        let disruption = json!({"type": "DisruptionTarget", "status": "True", "lastTransitionTime": at(minute)});
        let container = json!({"state": {"terminated": {"exitCode": 0, "finishedAt": at(5)}}});
        let status = json!({"phase": "Succeeded", "conditions": [disruption], "containerStatuses": [container]});
        bare(json!({"metadata": {"deletionGracePeriodSeconds": grace_period}, "status": status}))
    };
    let lost = json!({"exitCode": 255, "reason": "Unknown"});
    let rebooted = |state: Value| {
        let container = json!({"name": "app", "restartCount": 1, "state": state, "lastState": {"terminated": lost}});
        bare(merged(
            conditions(&["Ready=False"]),
            json!({"status": {"containerStatuses": [container]}}),
        ))
    };
    let initializing_after = |code: u8| {
        let last = json!({"terminated": {"exitCode": code}});
        let init = json!({"name": "setup", "restartCount": 1, "state": {"running": {}}, "lastState": last});
        bare(merged(
            conditions(&["Ready=False"]),
            json!({"status": {"initContainerStatuses": [init]}}),
        ))
    };
    assert_verdicts(&[
        (vec![job(&["Complete=True"])], Stable, ""),
        (vec![job(&["SuccessCriteriaMet=True"])], Progressing, ""),
        (vec![job(&["FailureTarget=True"])], Progressing, ""),
        (vec![job(&["Failed=True"])], Failed, ""),
        (
            vec![job(&[]), pod("p", "job", waiting("CrashLoopBackOff"))],
            Progressing,
            "exited with code 3",
        ),
        (bare(json!({})), Stable, "ready"),
        (
            bare(json!({"spec": {"restartPolicy": "Never"}})),
            Progressing,
            "runs to completion",
        ),
        (bare(json!({"status": {"phase": "Succeeded"}})), Stable, "Succeeded"),
        (
            bare(merged(
                conditions(&[]),
                json!({"status": {"phase": "Failed", "reason": "Evicted"}}),
            )),
            Failed,
            "Evicted",
        ),
        (
            bare(json!({"spec": {"restartPolicy": "Always"}, "status": {"phase": "Succeeded"}})),
            Failed,
            "told to stop",
        ),
        (disrupted(0, 5), Failed, "told to stop"),
        (disrupted(30, 6), Failed, "told to stop"),
        (disrupted(0, 6), Stable, "Succeeded"),
        (deleted("Failed"), Progressing, "being deleted"),
        (deleted("Succeeded"), Progressing, "being deleted"),
        (crashed("2029-12-31T23:59:56Z", false), Failing, "1 restart"),
        (crashed("2029-12-01T00:00:00Z", false), Progressing, "NotReady"),
        (initializing_after(0), Progressing, "Initializing"),
        (initializing_after(3), Failing, "code 3"),
        (rebooted(json!({"terminated": lost})), Progressing, "NotReady"),
        (
            rebooted(json!({"waiting": {"reason": "ContainerCreating"}})),
            Progressing,
            "NotReady",
        ),
        (
            rebooted(json!({"running": {"startedAt": "2029-12-31T23:59:56Z"}})),
            Progressing,
            "NotReady",
        ),
        (rebooted(json!({"terminated": {"exitCode": 3}})), Failing, "code 3"),
    ]);
}
