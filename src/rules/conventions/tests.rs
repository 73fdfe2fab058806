mod fields;

use serde_json::{Value, json};

use crate::rules::{
    Criteria, RuleSet, Verdict,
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

/// Returns a widget with these conditions, each given as `Type=Status` or `Type=Status:Reason`.
fn reasoned(states: &[&str]) -> Vec<Value> {
    let condition = |state: &&str| {
        let (type_, rest) = state.split_once('=').unwrap();
        let (status, reason) = rest.split_once(':').unwrap_or((rest, ""));
        json!({"type": type_, "status": status, "reason": reason})
    };
    status(json!({"conditions": states.iter().map(condition).collect::<Vec<_>>()}))
}

fn ready_with(status: Value) -> Vec<Value> {
    widget(&["Ready=True"], json!({"status": status}))
}

/// Each row gives a verdict, and the space-separated texts for which the object must get it.
#[track_caller]
fn assert_each(rows: &[(Verdict, &str)], object_of: impl Fn(&str) -> Vec<Value>) {
    let mut wrong = Vec::new();
    for (verdict, texts) in rows {
        for text in texts.split_whitespace() {
            let assessment = FakeCache::new(&object_of(text)).assess();
            if assessment.verdict != *verdict {
                wrong.push(format!("{text} is {}, not {verdict}", assessment.verdict));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_phase_settles_only_the_whole_object() {
    let rows = [
        (
            Stable,
            "RolledOut rolled-out UpToDate WidgetReady ClusterRunning Cluster_in_healthy_state",
        ),
        (
            Stable,
            "CREATE_COMPLETE UpgradeSucceeded ProvisioningComplete FailoverComplete",
        ),
        (
            Unknown,
            "InstallReady PVCBound NetworkReady ValidationSucceeded ReadyToDeploy Created",
        ),
        (
            Progressing,
            "PartiallyReady Partially_ready WaitingForPodsReady OutOfSync Upgrade",
        ),
        (
            Progressing,
            "RollbackComplete UPDATE_ROLLBACK_COMPLETE RollBackCompleted ROLLED_BACK Reverted",
        ),
        (Progressing, "DeleteComplete Deleted UninstallSucceeded Cancelled"),
        (
            Progressing,
            "Unbound Incomplete Misconfigured Deprovisioned NonCompliant Unhealthy Inactive",
        ),
        (Failing, "PartiallyFailed CompletedWithErrors RollbackFailed"),
    ];
    assert_each(&rows, |phase| status(json!({"phase": phase})));
    let beside_ready = [
        (Stable, "NetworkReady Serving Purple"),
        (Progressing, "PartiallyReady RolledBack Upgrade UpgradeCancelled"),
    ];
    assert_each(&beside_ready, |phase| ready_with(json!({"phase": phase})));
}

#[test]
fn the_name_of_the_kind_says_nothing_of_its_state() {
    let of_kind = |kind, status: Value| vec![object("example.com/v1", kind, "x", "", json!({"status": status}))];
    assert_verdicts(&[
        (
            of_kind("ErrorPage", json!({"phase": "ErrorPageReady"})),
            Stable,
            "phase",
        ),
        (
            of_kind("DatabaseRollback", json!({"phase": "RollbackComplete"})),
            Stable,
            "phase",
        ),
        (of_kind("Network", json!({"phase": "NetworkReady"})), Stable, "phase"),
    ]);
}

#[test]
fn a_reason_can_belie_a_true_condition() {
    let rows = [
        (
            Stable,
            "AsExpected NoErrors NotDegraded ErrorsCleared RecoveredFromError CompletedWithoutErrors",
        ),
        (
            Stable,
            "FailoverComplete FailedOver ScalingComplete RolledOut MinimumReplicasAvailable",
        ),
        (
            Stable,
            "Reconciling Watching NoUpdatesPending NoAppsConfigured OldPodsDeleted ErrorReportingEnabled",
        ),
        (
            Progressing,
            "ReconcileError PartialFailure FailedToBecomeReady CompletedWithErrors",
        ),
        (
            Progressing,
            "PartiallyReady PodsNotReady ReplicasUnavailable Degraded CrashLoopBackOff",
        ),
        (
            Progressing,
            "Updating ScalingUp UpgradeInProgress WaitingForPodsReady Paused",
        ),
        (Progressing, "RollbackSucceeded RolledBack Deleted"),
    ];
    assert_each(&rows, |reason| reasoned(&[&format!("Ready=True:{reason}")]));
    assert_verdicts(&[(
        reasoned(&["Ready=True:PartiallyReady"]),
        Progressing,
        "but the reason of Ready is PartiallyReady",
    )]);
}

#[test]
fn a_type_that_sounds_good_may_not_be() {
    let rows = [
        (Stable, "RolledOut=True WidgetReady=True"),
        (Unknown, "UpgradeAvailable=True InstallReady=True PartiallyReady=False"),
        (
            Progressing,
            "PartiallyReady=True RollbackSucceeded=True RolledOut=False",
        ),
        (Progressing, "Ready=False:ReconcileError Ready=False:RollbackComplete"),
    ];
    assert_each(&rows, |state| reasoned(&[state]));
}

#[test]
fn other_conditions_can_contradict_the_summary() {
    let beside_ready = [
        (
            Progressing,
            "Deployed=Unknown Updated=False RolledOut=False Accepted=False WidgetUpdated=False",
        ),
        (
            Progressing,
            "ReconcileSuccess=False AllReplicasReady=False ACK.ResourceSynced=False",
        ),
        (
            Progressing,
            "StoreReady=False:Creating StoreReady=True:PartiallyReady Released=False:UpgradeFailed",
        ),
        (
            Progressing,
            "Rebalancing=True PartiallyAvailable=True RolledBack=True Checked=True:CheckFailed",
        ),
        (
            Progressing,
            "Progressing=False:ReconcileFailed Progressing=Unknown:Paused",
        ),
        (
            Progressing,
            "Progressing=True:RollbackComplete Progressing=False:RolledBack",
        ),
        (
            Stable,
            "BackupReady=False:NotConfigured UpgradeSucceeded=False:NotRequested UpgradeAvailable=False",
        ),
        (
            Stable,
            "ContinuousArchiving=True Serving=True Warning=True:InvalidField NoWarnings=False",
        ),
        (
            Stable,
            "Degraded=False:Error Progressing=False:Updating Progressing=True:RolledOut",
        ),
        (
            Stable,
            "RollbackAvailable=True DeletionProtected=True Active=False:ScalerNotActive",
        ),
    ];
    assert_each(&beside_ready, |state| reasoned(&["Ready=True", state]));
    let beside_available = [(Progressing, "StoreReady=False"), (Stable, "StoreReady=False:Disabled")];
    assert_each(&beside_available, |state| reasoned(&["Available=True", state]));
    let beside_complete = [
        (Progressing, "UploadCompleted=False:UploadFailed"),
        (Stable, "CleanupCompleted=Unknown:Pending"),
    ];
    assert_each(&beside_complete, |state| reasoned(&["Complete=True", state]));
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
