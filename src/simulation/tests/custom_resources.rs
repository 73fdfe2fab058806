//! Custom resources through time: the workloads that they own, rules that say what a start is, and rules that change.

use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::Reason::{Armed, Disconnected, PodFailed, Progressing, RolledBack, RolledOut, Settling, TargetFailed},
    rules::testing::{self, merged, waiting},
    simulation::faults::{FaultKind, timestamp},
};

fn namespaced(object: Value) -> Value {
    merged(object, json!({"metadata": {"namespace": "shop"}}))
}

/// Returns a watch on the object, which does not exist yet.
fn watch(object: &Value, spec: Value) -> Script {
    let target =
        json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": object["metadata"]["name"]});
    let mut script = Script::without_watch();
    let (api_version, kind) = (object["apiVersion"].as_str(), object["kind"].as_str());
    script.world.apiserver.serve(api_version.unwrap(), kind.unwrap(), true);
    script.watch = script.add_watch(merged(json!({"target": target}), spec), Default::default());
    script
}

/// Returns a WebApp whose operator has reported it Ready at that generation.
fn app(generation: i64) -> Value {
    let ready = json!({"type": "Ready", "status": "True", "observedGeneration": generation});
    let rest = json!({"metadata": {"generation": generation}, "spec": {"version": generation}, "status": {"conditions": [ready]}});
    namespaced(testing::object("example.com/v1", "WebApp", "app", "", rest))
}

/// Returns the WebApp, its StatefulSet at that revision, and the one pod.
fn with_set(app: Value, revision: &str, pod: Value) -> Vec<Value> {
    let ready = i64::from(pod["status"]["conditions"][0]["status"] != "False");
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": ready, "updateRevision": revision});
    let set = json!({"spec": {"replicas": 1, "template": {"revision": revision}}, "status": status});
    let own = json!({
        "metadata": {"uid": revision, "labels": {"controller-revision-hash": revision}},
        "spec": {"containers": [{"name": "app", "readinessProbe": {}}]},
    });
    vec![
        app,
        namespaced(testing::object("apps/v1", "StatefulSet", "db", "app", set)),
        namespaced(testing::pod("db-0", "db", merged(own, pod))),
    ]
}

fn healthy(app: Value, revision: &str) -> Vec<Value> {
    with_set(app, revision, json!({}))
}

fn rule(spec: Value) -> Value {
    let spec = merged(json!({"kinds": ["WebApp.example.com"]}), spec);
    testing::object(
        "rolloutwatch.io/v1alpha1",
        "RolloutRule",
        "webapps",
        "",
        json!({"spec": spec}),
    )
}

#[test]
fn an_operator_that_reports_before_it_acts_gets_five_seconds() {
    let mut script = watch(&app(1), json!({}));
    assert_eq!(script.apply(&healthy(app(1), "a")), Armed);
    assert_eq!(script.apply(&healthy(app(2), "a")), Settling);
    script.assert_says("none of its workloads has changed");
    assert_eq!(script.pass(4), Settling);
    assert_eq!(
        script.apply(&with_set(app(2), "b", waiting("ErrImagePull"))),
        Progressing
    );
    assert_eq!(script.pass(59), Progressing);
    assert_eq!(script.pass(1), PodFailed);
    script.assert_says("Pod/db-0");
}

#[test]
fn the_five_seconds_are_due_only_while_no_workload_has_changed() {
    for (after, spec, seconds) in [
        (healthy(app(2), "a"), json!({}), 5),
        (vec![app(2)], json!({}), 15),
        (healthy(app(2), "b"), json!({}), 0),
        (healthy(app(2), "a"), json!({"stableFor": "2s"}), 2),
        (
            healthy(app(2), "a"),
            json!({"target": {"condition": {"type": "Ready"}}}),
            0,
        ),
    ] {
        let mut script = watch(&app(1), spec);
        script.apply(&healthy(app(1), "a"));
        script.apply(&after);
        assert_eq!(script.pass(30), RolledOut);
        assert_eq!(script.status().done_at.as_ref().unwrap().0, timestamp(seconds * 1000));
    }
}

#[test]
fn a_new_template_of_an_owned_workload_is_a_start_and_a_pod_that_dies_is_none() {
    let mut script = watch(&app(1), json!({}));
    script.apply(&healthy(app(1), "a"));
    assert_eq!(script.apply(&with_set(app(1), "a", waiting("CrashLoopBackOff"))), Armed);
    script.world.restart_process();
    assert_eq!(script.apply(&healthy(app(1), "a")), Armed);
    assert_eq!(script.apply(&healthy(app(1), "b")), RolledOut);
    assert!(
        script
            .status()
            .run
            .evidence
            .contains("a StatefulSet that it owns changed")
    );
}

/// Returns a further StatefulSet of the WebApp, which wants no pods.
fn idle_set(name: &str) -> Value {
    let rest = json!({"spec": {"replicas": 0}, "status": {"observedGeneration": 1}});
    namespaced(testing::object("apps/v1", "StatefulSet", name, "app", rest))
}

#[test]
fn a_workload_that_is_deleted_is_waited_for_unless_another_replaces_it() {
    for (others, expected) in [(vec![], Settling), (vec![idle_set("green")], RolledOut)] {
        let mut script = watch(&app(1), json!({}));
        script.apply(&[healthy(app(1), "a"), vec![idle_set("blue")]].concat());
        script.apply(&[healthy(app(2), "b"), others].concat());
        assert_eq!(script.pass(14), expected);
        assert_eq!(
            script.status().message.contains("StatefulSet/blue has been deleted"),
            expected == Settling
        );
        assert_eq!(script.pass(1), RolledOut);
    }
}

#[test]
fn each_edit_gives_the_operator_its_five_seconds_even_if_the_object_is_only_required() {
    let mut script = watch(&app(1), json!({}));
    script.apply(&healthy(app(1), "a"));
    script.apply(&with_set(app(2), "b", waiting("ContainerCreating")));
    script.apply(&with_set(app(3), "b", waiting("ContainerCreating")));
    assert_eq!(script.apply(&healthy(app(3), "b")), Settling);

    for (generation, expected) in [(1, RolledOut), (2, Settling)] {
        let other = |generation| merged(app(generation), json!({"metadata": {"name": "other", "uid": "other"}}));
        let required = json!({"apiVersion": "example.com/v1", "kind": "WebApp", "name": "app"});
        let mut script = watch(&other(1), json!({"requires": [required]}));
        script.apply(&[healthy(app(1), "a"), vec![other(1)]].concat());
        assert_eq!(
            script.apply(&[healthy(app(generation), "a"), vec![other(2)]].concat()),
            expected
        );
    }
}

#[test]
fn an_operator_that_takes_back_a_failing_template_or_scales_it_away_is_no_success() {
    let run = |failure| {
        let mut script = watch(&app(1), json!({}));
        script.apply(&[healthy(app(1), "a"), vec![idle_set("other")]].concat());
        script.apply(&[with_set(app(2), "b", waiting(failure)), vec![idle_set("other")]].concat());
        script
    };
    let reverted = [healthy(app(2), "a"), vec![idle_set("other")]].concat();
    let mut script = run("ErrImagePull");
    assert_eq!(script.apply(&reverted), RolledBack);
    script.assert_says("StatefulSet/db rolled back after a failure: Pod/db-0");
    assert_eq!(run("ContainerCreating").apply(&reverted), RolledOut);

    let mut script = run("ErrImagePull");
    let scaled_away = merged(idle_set("db"), json!({"spec": {"template": {"revision": "b"}}}));
    script.apply(&[app(2), scaled_away, idle_set("other")]);
    assert_eq!(script.pass(60), PodFailed);
    script.assert_says("ErrImagePull");
}

#[test]
fn a_workload_that_was_broken_before_gets_time_to_be_corrected_or_scaled_away() {
    for fixed in [
        healthy(app(2), "b"),
        vec![
            app(2),
            merged(idle_set("db"), json!({"spec": {"template": {"revision": "a"}}})),
        ],
    ] {
        let mut script = watch(&app(2), json!({"baseline": "None"}));
        script.apply(&with_set(app(2), "a", waiting("InvalidImageName")));
        assert_eq!(script.pass(3), Progressing);
        script.apply(&fixed);
        assert_eq!(script.pass(5), RolledOut);
    }
}

#[test]
fn an_edit_of_the_rule_does_not_make_an_old_failure_new() {
    let stalled = |generation| {
        merged(
            app(generation),
            json!({"status": {"mood": "Sour"}, "spec": {"version": 1}}),
        )
    };
    let failing = json!({"failing": [{"field": "status.mood", "values": ["Sour"]}]});
    let mut script = watch(&app(1), json!({"baseline": "Immediate"}));
    script.apply(&[stalled(1), rule(failing.clone())]);
    assert_eq!(script.apply(&[stalled(2), rule(failing.clone())]), Progressing);
    script.apply(&[
        stalled(2),
        rule(merged(failing, json!({"starts": {"fields": ["status.mood"]}}))),
    ]);
    assert_eq!(script.pass(120), Progressing);
}

#[test]
fn a_verdict_says_so_if_the_rule_for_its_kind_is_broken_or_may_not_be_read() {
    let broken = rule(json!({"stable": [{"cel": "a = b"}]}));
    for (fault, words) in [
        (FaultKind::SlowReads(0), "RolloutRule webapps is not Ready"),
        (FaultKind::Forbidden("rolloutrules"), "No access to rolloutrules"),
    ] {
        let mut script = watch(&app(1), json!({"baseline": "None"}));
        script.world.apiserver.replace_all([app(1), broken.clone()], 0);
        script.begin_fault(fault);
        assert_eq!(script.pass(10), RolledOut);
        script.assert_says(words);
    }
}

#[test]
fn a_lagging_cache_of_workloads_cannot_cause_a_success() {
    let mut script = watch(&app(1), json!({"stableFor": "0s"}));
    script.apply(&healthy(app(1), "a"));
    script.begin_fault(FaultKind::Lag("statefulsets"));
    script.begin_fault(FaultKind::Lag("pods"));
    script.apply(&with_set(app(2), "b", waiting("ErrImagePull")));
    assert_ne!(script.pass(20), RolledOut);
    script.end_faults();
    assert_eq!(script.pass(100), PodFailed);
}

#[test]
fn without_the_right_to_its_workloads_it_is_judged_alone_and_says_so() {
    let mut script = watch(&app(1), json!({}));
    script.apply(&with_set(app(1), "a", json!({})));
    assert_eq!(script.begin_fault(FaultKind::Forbidden("statefulsets")), Armed);
    script.pass(5);
    script.apply(&with_set(app(2), "b", waiting("ErrImagePull")));
    assert_eq!(script.pass(10), RolledOut);
    script.assert_says("No access to statefulsets");
}

#[test]
fn a_change_of_rule_is_never_a_start_or_a_rollback() {
    let object = merged(app(1), json!({"status": {"hash": "a", "stage": "Draft"}}));
    let rules = [
        json!({"stable": [{"field": "status.stage", "values": ["Live"]}]}),
        json!({"starts": {"fields": ["status.hash"], "when": [{"field": "status.stage"}]}}),
        json!({"revision": {"field": "status.hash"}}),
        json!({"revision": {"field": "status.stage"}, "starts": {"ignoreScaling": true}}),
        json!({"revision": {"field": "status.hash"}, "owns": ["Tier.example.com"]}),
    ];
    for (spec, expected) in [
        (json!({}), &[Armed][..]),
        (
            json!({"baseline": "None", "stableFor": "1h", "ifSuperseded": "Fail"}),
            &[Progressing, Settling],
        ),
    ] {
        let mut script = watch(&object, spec);
        let objects = healthy(object.clone(), "a");
        script.apply(&objects);
        for spec in rules.iter().chain(&rules) {
            let reason = script.apply(&[&objects[..], &[rule(spec.clone())]].concat());
            assert!(expected.contains(&reason), "{spec}: {reason}");
            script.world.restart_process();
            assert!(expected.contains(&script.pass(1)), "{spec}");
        }
        assert!(expected.contains(&script.apply(&objects)));
    }
}

#[test]
fn a_run_waits_for_the_clusters_rules_unless_it_may_not_read_them() {
    let strict = rule(json!({"stable": [{"field": "status.stage", "values": ["Live"]}]}));
    for (fault, expected) in [
        (FaultKind::ServerErrors("rolloutrules"), Disconnected),
        (FaultKind::Forbidden("rolloutrules"), RolledOut),
        (FaultKind::SlowReads(0), Progressing),
    ] {
        let mut script = watch(&app(1), json!({"baseline": "None"}));
        script.world.apiserver.replace_all([app(1), strict.clone()], 0);
        script.begin_fault(fault);
        assert_eq!(script.pass(10), expected);
    }
}

/// Returns a Kustomization that has attempted this commit. Flux marks Ready as Unknown whenever it reconciles.
fn kustomization(commit: &str, ready: &str, reason: &str, second: u8) -> Value {
    let time = format!("2030-01-01T00:00:{second:02}Z");
    let condition = |type_, status| json!({"type": type_, "status": status, "reason": reason, "observedGeneration": 1, "lastTransitionTime": time});
    let mut conditions = vec![condition("Ready", ready)];
    conditions.extend((ready != "True").then(|| condition("Reconciling", "True")));
    let status = json!({"observedGeneration": 1, "lastAttemptedRevision": commit, "conditions": conditions});
    let rest = json!({"spec": {"interval": "10s"}, "status": status});
    namespaced(testing::object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        "shop",
        "",
        rest,
    ))
}

#[test]
fn an_idle_reconcile_is_no_start_and_does_not_restart_stable_for() {
    let ready = |commit, second| [kustomization(commit, "True", "ReconciliationSucceeded", second)];
    let reconciling = |commit, second| [kustomization(commit, "Unknown", "Progressing", second)];
    let mut script = watch(&ready("a", 0)[0], json!({"stableFor": "30s"}));
    script.apply(&ready("a", 0));
    assert_eq!(script.apply(&reconciling("a", 1)), Armed);
    assert_eq!(script.apply(&ready("a", 2)), Armed);

    assert_eq!(script.apply(&reconciling("b", 3)), Progressing);
    assert_eq!(script.apply(&ready("b", 4)), Settling);
    script.pass(20);
    script.apply(&reconciling("b", 24));
    assert_eq!(script.pass(20), Progressing);
    assert_eq!(script.apply(&ready("b", 44)), RolledOut);
}

#[test]
fn retries_do_not_restart_the_grace_period_and_a_new_commit_fails_anew() {
    let failed = |commit| [kustomization(commit, "False", "HealthCheckFailed", 0)];
    let retrying = |commit| [kustomization(commit, "Unknown", "Progressing", 1)];
    let mut script = watch(&failed("a")[0], json!({"baseline": "Immediate"}));
    script.apply(&failed("a"));
    script.apply(&retrying("b"));
    for _ in 0..2 {
        assert_eq!(script.apply(&failed("b")), Progressing);
        script.pass(10);
        script.apply(&retrying("b"));
        assert_eq!(script.pass(25), Progressing);
    }
    assert_eq!(script.apply(&failed("b")), TargetFailed);
}

/// Returns an Argo Rollout that takes its template from a Deployment.
fn rollout(replicas: i64, hash: &str, is_paused: bool) -> Value {
    let pauses: &[Value] = if is_paused {
        &[json!({"reason": "CanaryPauseStep"})]
    } else {
        &[]
    };
    let status = json!({
        "observedGeneration": replicas.to_string(), "currentPodHash": hash, "stableRS": hash, "pauseConditions": pauses,
        "updatedReplicas": replicas, "availableReplicas": replicas,
    });
    let spec = json!({"replicas": replicas, "workloadRef": {"name": "web"}});
    let rest = json!({"metadata": {"generation": replicas}, "spec": spec, "status": status});
    namespaced(testing::object("argoproj.io/v1alpha1", "Rollout", "web", "", rest))
}

#[test]
fn scaling_an_argo_rollout_is_no_start_and_its_pod_hash_shows_an_undo() {
    let mut script = watch(&rollout(1, "a", false), json!({}));
    script.apply(&[rollout(1, "a", false)]);
    assert_eq!(script.apply(&[rollout(2, "a", false)]), Armed);
    assert_eq!(script.apply(&[rollout(2, "b", true)]), Progressing);
    script.world.restart_process();
    assert_eq!(script.apply(&[rollout(2, "a", false)]), RolledBack);
}

#[test]
fn a_check_that_begins_to_hold_is_a_start_and_one_that_stops_is_none() {
    let mut script = watch(&rollout(1, "a", false), json!({}));
    script.apply(&[rollout(1, "a", false)]);
    assert_eq!(script.apply(&[rollout(1, "a", true)]), Armed);
    assert_eq!(script.apply(&[rollout(1, "a", false)]), RolledOut);
}

#[test]
fn a_request_for_another_architecture_is_a_start_unless_the_release_had_seen_it() {
    let version = |architecture: &str| {
        let status = json!({
            "observedGeneration": 1, "history": [{"state": "Completed", "version": "4.19.1"}],
            "conditions": [{"type": "Progressing", "status": "False"}],
        });
        let rest =
            json!({"spec": {"desiredUpdate": {"version": "4.19.1", "architecture": architecture}}, "status": status});
        [testing::object(
            "config.openshift.io/v1",
            "ClusterVersion",
            "version",
            "",
            rest,
        )]
    };
    let target = json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "name": "version"});
    let mut script = Script::new(json!({"target": target}));
    assert_eq!(script.apply(&version("")), Armed);
    let mut released = script.status().clone();
    released.run.members[0].cues.clear();
    assert_eq!(script.apply(&version("Multi")), Progressing);
    assert_eq!(script.apply(&version("")), RolledBack);

    script.apply(&version("Multi"));
    script.watch = script.add_watch(json!({"target": target}), released);
    assert_eq!(script.pass(10), Armed);
}

#[test]
fn a_run_that_the_release_armed_sees_no_start_in_the_new_signals() {
    let object = kustomization("a", "True", "ReconciliationSucceeded", 0);
    for object in [object, app(1), rollout(1, "a", false)] {
        // Under its own condition, a kind with no rule still has the signals that the release gave every kind.
        let mut released = merged(object.clone(), json!({"apiVersion": "released.example.com/v1"}));
        released["status"]["conditions"] = json!([{"type": "Old", "status": "True"}]);
        let mut earlier = watch(&released, json!({"target": {"condition": {"type": "Old"}}}));
        assert_eq!(earlier.apply(&[released]), Armed);
        let mut status = earlier.status().clone();
        assert!(status.run.members[0].cues.iter().all(|cue| !cue.contains('=')));

        let mut script = watch(&object, json!({}));
        assert_eq!(script.apply(std::slice::from_ref(&object)), Armed);
        status.run.spec = script.status().run.spec.clone();
        let target =
            json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": object["metadata"]["name"]});
        script.watch = script.add_watch(json!({"target": target}), status);
        assert_eq!(script.pass(10), Armed, "{}", object["kind"]);
    }
}
