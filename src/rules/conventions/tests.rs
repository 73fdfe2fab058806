use serde_json::{Value, json};

use crate::rules::{
    Criteria, RuleSet,
    Verdict::{Failing, Progressing, Stable, Unknown},
    testing::{FakeCache, NOW, assert_verdicts, conditions, merged, object},
};

fn widget(states: &[&str], rest: Value) -> Vec<Value> {
    vec![object(
        "example.com/v1",
        "Widget",
        "w",
        "",
        merged(conditions(states), rest),
    )]
}

fn having(states: &[&str]) -> Vec<Value> {
    widget(states, json!({}))
}

fn status(status: Value) -> Vec<Value> {
    widget(&[], json!({"status": status}))
}

#[test]
fn conditions_decide_and_veto_the_verdict() {
    assert_verdicts(&[
        (having(&[]), Unknown, "condition or expressions"),
        (
            having(&["Shiny=True", "Failed=False"]),
            Unknown,
            "condition or expressions",
        ),
        (having(&["Accepted=True"]), Unknown, "condition or expressions"),
        (
            having(&["Ready=True", "Degraded=False", "BackupReady=False"]),
            Stable,
            "Ready=True",
        ),
        (
            having(&["Ready=True", "NoErrors=True", "ScalingActive=True"]),
            Stable,
            "Ready=True",
        ),
        (having(&["Available=True"]), Stable, "Available=True"),
        (having(&["Ready=False", "Available=True"]), Progressing, "Ready=False"),
        (having(&["Ready=True", "Synced=False"]), Progressing, "Synced=False"),
        (
            having(&["Ready=True", "Reconciling=True"]),
            Progressing,
            "Reconciling=True",
        ),
        (
            having(&["Available=True", "Progressing=True"]),
            Progressing,
            "Progressing=True",
        ),
        (having(&["Ready=True", "Degraded=True"]), Progressing, "Degraded=True"),
        (
            having(&["Ready=True", "BackupFailed=True"]),
            Progressing,
            "BackupFailed=True",
        ),
        (having(&["NotReady=True"]), Progressing, "NotReady=True"),
        (having(&["Ready=True", "Stalled=True"]), Failing, "Stalled=True"),
        (having(&["DNSReady=True", "StoreHealthy=True"]), Stable, "DNSReady=True"),
        (
            having(&["DNSReady=True", "StoreConfigured=Unknown"]),
            Progressing,
            "StoreConfigured=Unknown",
        ),
    ]);
}

#[test]
fn reasons_and_generations_count() {
    let beside_available = |other: Value| {
        let available = json!({"type": "Available", "status": "True", "observedGeneration": 1});
        status(json!({"conditions": [available, other]}))
    };
    let progressing =
        |status, reason| beside_available(json!({"type": "Progressing", "status": status, "reason": reason}));
    let alone = |condition: Value| status(json!({"conditions": [condition]}));
    let old_failure = json!({"type": "Failed", "status": "True", "observedGeneration": 0});
    assert_verdicts(&[
        (progressing("True", "NewReplicaSetAvailable"), Stable, "Available"),
        (
            progressing("False", "ProgressDeadlineExceeded"),
            Failing,
            "ProgressDeadlineExceeded",
        ),
        (beside_available(old_failure.clone()), Stable, "Available"),
        (alone(old_failure), Progressing, "Failed=True"),
        (
            alone(json!({"type": "Ready", "status": "True", "observedGeneration": 0})),
            Progressing,
            "generation 0",
        ),
        (
            alone(json!({"type": "Ready", "status": "False", "reason": "Failed"})),
            Progressing,
            "Failed",
        ),
        (
            alone(json!({"type": "Synced", "status": "True", "reason": "ReconcileSuccess"})),
            Unknown,
            "nothing",
        ),
    ]);
}

#[test]
fn fields_decide_and_veto_the_verdict() {
    let running_backup = object(
        "example.com/v1",
        "DiskBackup",
        "b",
        "",
        json!({"status": {"phase": "Running"}}),
    );
    assert_verdicts(&[
        (status(json!({"phase": "Running"})), Stable, "phase=Running"),
        (vec![running_backup], Progressing, "phase=Running"),
        (status(json!({"state": "NOT_READY"})), Progressing, "NOT_READY"),
        (status(json!({"state": "Rebalancing"})), Progressing, "Rebalancing"),
        (
            status(json!({"state": "ConfigError", "message": "no such disk"})),
            Failing,
            "no such disk",
        ),
        (
            status(json!({"phase": "Purple", "replicas": 1, "readyReplicas": 1})),
            Unknown,
            "nothing",
        ),
        (status(json!({"app": {"state": "RUNNING"}})), Stable, "app.state"),
        (
            status(json!({"phase": "Ready", "store": {"health": "red"}})),
            Progressing,
            "store.health=red",
        ),
        (
            status(json!({"lastOperation": {"state": "Succeeded"}})),
            Unknown,
            "nothing",
        ),
        (status(json!({"ready": true})), Stable, "ready=true"),
        (
            status(json!({"ready": true, "error": "no quota"})),
            Progressing,
            "no quota",
        ),
        (status(json!({"replicas": 2, "readyReplicas": 2})), Stable, "2/2"),
        (
            status(json!({"replicas": 2, "readyReplicas": 2, "updatedReplicas": 1})),
            Progressing,
            "1/2 updated",
        ),
        (
            widget(&["Ready=True"], json!({"status": {"phase": "Upgrading"}})),
            Progressing,
            "Upgrading",
        ),
        (
            widget(&["Ready=True"], json!({"status": {"audit": {"state": "stopped"}}})),
            Stable,
            "Ready",
        ),
        (
            widget(&["Ready=True"], json!({"status": {"ready": false}})),
            Progressing,
            "ready=false",
        ),
        (
            widget(&["Ready=True"], json!({"spec": {"suspend": true}})),
            Progressing,
            "spec.suspend",
        ),
        (
            widget(
                &["Ready=True"],
                json!({"spec": {"replicas": 3}, "status": {"readyReplicas": 2}}),
            ),
            Progressing,
            "2/3",
        ),
    ]);
}

#[test]
fn the_users_own_test_drops_failures_that_conventions_guessed() {
    let condition = serde_json::from_value(json!({"type": "Warm", "status": "True"})).unwrap();
    let criteria = Criteria {
        condition,
        ..Criteria::default()
    };
    for (api_version, kind) in [
        ("example.com/v1", "Widget"),
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    ] {
        let cache = FakeCache::new(&[object(
            api_version,
            kind,
            "w",
            "",
            conditions(&["Stalled=True", "Warm=False"]),
        )]);
        assert_eq!(cache.assess().verdict, Failing);
        assert_eq!(
            cache.judge(&RuleSet::default(), &criteria, NOW).assessment.verdict,
            Progressing
        );
    }
}
