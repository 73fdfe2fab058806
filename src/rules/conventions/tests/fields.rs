//! These tests cover the generations, counts, flags and parts that contradict a good summary.

use super::*;

#[test]
fn an_earlier_generation_blocks_only_where_it_is_the_objects_own() {
    let old = |type_, status| json!({"type": type_, "status": status, "reason": "Done", "observedGeneration": 0});
    let undated = json!({"type": "Ready", "status": "True"});
    let current = json!({"type": "Ready", "status": "True", "observedGeneration": 1});
    assert_verdicts(&[
        (
            status(json!({"conditions": [undated, old("Synced", "True")]})),
            Progressing,
            "earlier generation",
        ),
        (
            status(json!({"conditions": [current, old("Synced", "True")]})),
            Stable,
            "Ready",
        ),
        (
            status(json!({"conditions": [current, old("Updated", "False")]})),
            Stable,
            "Ready",
        ),
        (
            ready_with(json!({"reconciledGeneration": 0})),
            Progressing,
            "behind generation 1",
        ),
        (ready_with(json!({"lastAppliedGeneration": 1})), Stable, "Ready"),
        (ready_with(json!({"secretGeneration": 0})), Stable, "Ready"),
        (ready_with(json!({"proxy": {"observedGeneration": 0}})), Stable, "Ready"),
        (
            ready_with(json!({"proxy": {"generation": 5, "observedGeneration": 4}})),
            Progressing,
            "proxy.observed",
        ),
    ]);
}

#[test]
fn counts_and_versions_that_lag_block() {
    let scaled_up = json!({"spec": {"instances": 3}, "status": {"instances": 2, "readyInstances": 2}});
    assert_verdicts(&[
        (
            widget(&["Ready=True"], scaled_up),
            Progressing,
            "readyInstances is 2 of 3",
        ),
        (
            ready_with(json!({"instances": 3, "readyInstances": 3})),
            Stable,
            "Ready",
        ),
        (
            ready_with(json!({"desiredNumberScheduled": 4, "numberReady": 1})),
            Progressing,
            "1 of 4",
        ),
        (
            ready_with(json!({"proxy": {"size": 3, "ready": 2}})),
            Progressing,
            "proxy.ready is 2 of 3",
        ),
        (
            ready_with(json!({"pools": [{"name": "a", "replicas": 2, "updatedReplicas": 1}]})),
            Progressing,
            "pools[]",
        ),
        (ready_with(json!({"probe": {"unhealthyThreshold": 3}})), Stable, "Ready"),
        (ready_with(json!({"readyMembers": "1/3"})), Progressing, "1 of 3"),
        (
            ready_with(json!({"unavailableReplicas": 1})),
            Progressing,
            "unavailableReplicas=1",
        ),
        (
            ready_with(json!({"maxUnavailable": 1, "totalAddresses": 9, "availableAddresses": 2})),
            Stable,
            "Ready",
        ),
        (status(json!({"instances": 3, "readyInstances": 3})), Unknown, "nothing"),
        (
            ready_with(json!({"currentVersion": "1.20", "targetVersion": "1.2"})),
            Progressing,
            "1.20, not 1.2",
        ),
        (
            ready_with(json!({"currentVersion": "v1.2.3", "targetVersion": "1.2"})),
            Stable,
            "Ready",
        ),
        (
            ready_with(json!({"currentVersion": "1.2", "desiredVersion": "latest"})),
            Stable,
            "Ready",
        ),
        (
            ready_with(json!({"currentRevision": "a", "updateRevision": "b"})),
            Progressing,
            "updateRevision",
        ),
    ]);
}

#[test]
fn parts_flags_and_errors_block() {
    let unready = |reason| json!({"conditions": [{"type": "Ready", "status": "False", "reason": reason}]});
    let past = json!({"name": "a", "state": "Failed", "finishedAt": "2029-01-01T00:00:00Z"});
    assert_verdicts(&[
        (
            ready_with(json!({"store": {"phase": "Upgrading"}})),
            Progressing,
            "store.phase=Upgrading",
        ),
        (
            ready_with(json!({"nodes": [{"name": "a", "state": "Failed"}]})),
            Progressing,
            "nodes[].state",
        ),
        (
            ready_with(json!({"backups": [past], "steps": [{"state": "Pending"}]})),
            Stable,
            "Ready",
        ),
        (
            ready_with(json!({"store": unready("Creating")})),
            Progressing,
            "store.Ready=False",
        ),
        (ready_with(json!({"store": unready("")})), Stable, "Ready"),
        (
            status(json!({"phase": "Running", "store": unready("")})),
            Progressing,
            "store.Ready=False",
        ),
        (
            status(json!({"phase": "Completed", "result": "Fail"})),
            Progressing,
            "result=Fail",
        ),
        (
            status(json!({"phase": "Running", "reason": "ConfigError"})),
            Progressing,
            "ConfigError",
        ),
        (
            status(json!({"phase": "Running", "ready": "False"})),
            Progressing,
            "ready=false",
        ),
        (
            ready_with(json!({"sharding": true, "audit": {"state": "Inactive"}})),
            Stable,
            "Ready",
        ),
        (ready_with(json!({"upgrading": true})), Progressing, "upgrading=true"),
        (ready_with(json!({"synced": false})), Progressing, "synced=false"),
        (
            ready_with(json!({"backupReady": false, "updateAvailable": true})),
            Stable,
            "Ready",
        ),
        (
            ready_with(json!({"validationErrors": ["no such zone"]})),
            Progressing,
            "no such zone",
        ),
        (
            ready_with(json!({"errors": [], "lastError": "old", "errorPolicy": "Retry"})),
            Stable,
            "Ready",
        ),
    ]);
}

#[test]
fn what_is_turned_off_mirrored_or_never_counted_does_not_block() {
    let ready = json!({"type": "Ready", "status": "True"});
    let removed = json!({"type": "SearchReady", "status": "False", "reason": "Removed"});
    let counts =
        |ready, available| json!({"store": {"replicas": 3, "readyReplicas": ready, "availableReplicas": available}});
    assert_verdicts(&[
        (status(json!({"conditions": [ready, removed]})), Stable, "Ready"),
        (
            ready_with(json!({"atProvider": {"status": "PENDING_VALIDATION"}})),
            Stable,
            "Ready",
        ),
        (ready_with(counts(3, 0)), Stable, "Ready"),
        (ready_with(counts(3, 2)), Progressing, "2 of 3"),
        (ready_with(counts(2, 0)), Progressing, "2 of 3"),
    ]);
}
