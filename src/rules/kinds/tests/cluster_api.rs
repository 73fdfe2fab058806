//! Cluster API's Machines, MachineSets and MachineDeployments.

use serde_json::{Value, json};

use crate::rules::{SignalState, Verdict::*, testing::*};

const VERSION: &str = "cluster.x-k8s.io/v1beta2";
const SKEW: &str = "Scaling up from 0 to 1 replicas is blocked because:\n\
                    * some private words (\"KubernetesVersionSkew\" preflight check failed)";

fn reporting(type_: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"conditions": [{"type": type_, "status": status, "reason": reason, "message": message}]})
}

/// The Machine is ready, unless `status` says otherwise.
fn machine(owner: &str, status: Value) -> Value {
    let ready = merged(
        conditions(&["Ready=True"]),
        json!({"status": {"phase": "Running", "nodeRef": {"name": "n"}}}),
    );
    object(VERSION, "Machine", "m", owner, merged(ready, json!({"status": status})))
}

/// The counts say that its one Machine is up to date.
fn deployment(spec: Value, status: Value) -> Value {
    let finished = json!({"observedGeneration": 1, "replicas": 1, "upToDateReplicas": 1, "availableReplicas": 1});
    let body = json!({"spec": spec, "status": merged(finished, status)});
    object(VERSION, "MachineDeployment", "workers", "", body)
}

/// The set was made `age` seconds ago.
fn set(name: &str, age: i64, replicas: i64, status: Value) -> Value {
    let body = json!({"metadata": {"creationTimestamp": ago(age)}, "spec": {"replicas": replicas}, "status": status});
    object(VERSION, "MachineSet", name, "workers", body)
}

#[test]
fn a_machine_is_read_in_both_forms_of_status() {
    let with = |status: Value| vec![machine("", status)];
    let failure = json!({"failureReason": "CreateError", "failureMessage": "no such type"});
    let deprecated = json!({"deprecated": {"v1beta1": failure}});
    let unready = reporting("Ready", "False", "", "0 of 2 completed");
    let newer = json!({"v1beta2": reporting("Ready", "False", "NotReady", "no quota")});
    let newer_ready = json!({"v1beta2": reporting("Ready", "True", "", "")});
    assert_verdicts(&[
        (with(failure.clone()), Failing, "no such type"),
        (
            with(merged(unready.clone(), deprecated.clone())),
            Failing,
            "CreateError: no such type",
        ),
        (with(deprecated), Stable, ""),
        (with(merged(unready.clone(), newer.clone())), Progressing, "no quota"),
        (with(newer), Progressing, "no quota"),
        (with(merged(unready, newer_ready)), Progressing, "0 of 2"),
    ]);
}

#[test]
fn a_deleting_machine_names_what_holds_it() {
    let with = |status: Value| vec![machine("", merged(status, json!({"phase": "Deleting"})))];
    let hook = reporting("Deleting", "True", "WaitingForPreDrainHook", "hooks: etcd");
    let drain = reporting("Deleting", "True", "DrainingNode", "a disruption budget");
    let older = reporting("PreTerminateDeleteHookSucceeded", "False", "WaitingExternalHook", "");
    assert_verdicts(&[
        (with(hook.clone()), Progressing, "hooks: etcd"),
        (with(json!({"v1beta2": hook})), Progressing, "hooks: etcd"),
        (with(drain), Progressing, "a disruption budget"),
        (with(older), Progressing, "PreTerminateDeleteHook"),
        (with(json!({})), Progressing, "being drained"),
    ]);
}

#[test]
fn what_blocks_a_scale_up_is_named() {
    let with_set = |status: Value| vec![deployment(json!({}), json!({})), set("new", 1, 1, status)];
    let skew = reporting("ScalingUp", "True", "ScalingUp", SKEW);
    let uncloned = reporting("MachinesCreated", "False", "CloningFailed", "a webhook refused it");
    let missing = "Scaling up would be blocked because ExampleMachineTemplate does not exist";
    let missing = reporting("ScalingUp", "False", "NotScalingUp", missing);
    let settled = |status: Value| {
        vec![
            deployment(json!({}), status),
            set("old", 9, 1, json!({})),
            machine("old", json!({})),
        ]
    };
    assert_verdicts(&[
        (with_set(skew.clone()), Progressing, "MachineSet/new: ScalingUpBlocked"),
        (with_set(json!({"v1beta2": skew})), Progressing, "private words"),
        (
            vec![set("new", 1, 1, skew.clone())],
            Progressing,
            "a preflight check fails",
        ),
        (
            with_set(json!({"deprecated": {"v1beta1": uncloned}})),
            Progressing,
            "a webhook refused it",
        ),
        (
            settled(merged(missing.clone(), json!({"observedGeneration": 0}))),
            Progressing,
            "a template is missing",
        ),
        (settled(missing), Stable, ""),
    ]);
}

#[test]
fn the_controller_quotes_no_free_text_of_a_deployments_sets() {
    let shown = |status: Value| {
        let cache = FakeCache::new(&[deployment(json!({}), json!({})), set("new", 1, 1, status)]);
        cache.assess_without_free_text().findings[0].blocker.to_string()
    };
    assert_eq!(
        shown(reporting("ScalingUp", "True", "ScalingUp", SKEW)),
        "MachineSet/new: ScalingUpBlocked: a preflight check fails (KubernetesVersionSkew)"
    );
    assert!(!shown(reporting("MachinesCreated", "False", "private words", "private words")).contains("private"));
}

#[test]
fn a_rollout_after_counts_once_it_has_passed_and_until_the_machines_are_newer() {
    let specs: [fn(String) -> Value; 2] = [
        |time| json!({"rollout": {"after": time}}),
        |time| json!({"rolloutAfter": time}),
    ];
    for spec in specs {
        let assess = |age: i64, sets: &[Value], owner: &str| {
            let objects = [
                &[deployment(spec(ago(age)), json!({})), machine(owner, json!({}))],
                sets,
            ]
            .concat();
            let assessment = FakeCache::new(&objects).assess();
            let signal = assessment.start_signals.last().map(|signal| &signal.state);
            let is_due = matches!(signal, Some(SignalState::Is(_)));
            (
                assessment.verdict,
                is_due,
                assessment.recheck_at.map(|at| at.to_string()),
            )
        };
        let old = [set("old", 100, 1, json!({}))];
        let both = [old[0].clone(), set("new", 10, 1, json!({}))];
        assert_eq!(assess(-60, &old, "old"), (Stable, false, Some(ago(-60))));
        assert_eq!(assess(10, &old, "old"), (Progressing, true, None));
        assert_eq!(assess(10, &both, "old"), (Progressing, true, None));
        assert_eq!(assess(10, &both, "new"), (Stable, false, None));
        assert_eq!(assess(200, &old, "old"), (Stable, false, None));
    }
}

#[test]
fn of_two_sets_with_one_template_the_larger_is_kept() {
    let objects = vec![
        deployment(json!({}), json!({})),
        set("old", 100, 1, json!({})),
        set("abandoned", 10, 0, json!({})),
        machine("old", json!({})),
    ];
    assert_verdicts(&[(objects, Stable, "")]);
}

#[test]
fn a_strategy_that_waits_for_deletions_says_so() {
    let spec = json!({"rollout": {"after": ago(10), "strategy": {"type": "OnDelete"}}});
    let objects = vec![
        deployment(spec, json!({})),
        set("old", 100, 1, json!({})),
        machine("old", json!({})),
    ];
    assert_verdicts(&[(objects, Progressing, "delete the old Machines")]);
}
