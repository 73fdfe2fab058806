//! Histories of a target, played through the rules and the stage machine on a clock that the test moves.

mod any_input;
mod properties;
mod stored;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::*;
use crate::{
    api::{Reason::*, RolloutWatchSpec},
    rules::testing::{FakeCache, merged, object},
};

struct Run {
    plan: Plan,
    status: RolloutWatchStatus,
    now: Timestamp,
    circumstances: Circumstances,
    sighting: Sighting,
}

impl Run {
    fn new(mut spec: Value) -> Self {
        if spec["target"].is_null() {
            spec["target"] = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "w"});
        }
        let spec: RolloutWatchSpec = serde_json::from_value(spec).unwrap();
        let plan = Plan::new(&spec, Dialect::Fields).unwrap();
        let (status, circumstances, sighting) = Default::default();
        Self { plan, status, now: crate::rules::testing::NOW, circumstances, sighting }
    }

    /// Each step starts from the stored form of the status, as a new process would.
    fn step_once(&mut self) -> Next {
        let sightings = [self.sighting.clone()];
        let next = step(
            &self.status,
            &Input { plan: &self.plan, sightings: &sightings, now: self.now, circumstances: self.circumstances },
        );
        self.status = serde_json::from_value(serde_json::to_value(&next.status).unwrap()).unwrap();
        self.circumstances.lapse = self.sighting.gap.as_ref().map(|_| Lapse::Long);
        next
    }

    fn step(&mut self) -> Reason {
        if self.step_once().confirm {
            self.circumstances.confirmed_at = Some(self.now);
            self.step_once();
        }
        self.status.reason
    }

    fn see(&mut self, objects: &[Value]) -> Reason {
        let (reference, criteria) = &self.plan.references[0];
        self.sighting = Sighting { view: Some(FakeCache::new(objects).view(reference, criteria, self.now)), gap: None };
        self.step()
    }

    fn lose_sight(&mut self, reason: Reason) -> Reason {
        self.sighting = Sighting { view: None, gap: Some(Gap::Held(reason, "no answer".into())) };
        self.step()
    }

    fn pass(&mut self, seconds: i64) -> Reason {
        self.now += SignedDuration::from_secs(seconds);
        self.step()
    }
}

/// A Widget of that generation, whose spec is `size`, and whose status speaks of `observed` (0 for none).
fn widget(generation: i64, size: i64, observed: i64, ready: bool) -> Value {
    json!({
        "apiVersion": "example.com/v1", "kind": "Widget",
        "metadata": {"name": "w", "uid": "one", "generation": generation},
        "spec": {"size": size},
        "status": {"observedGeneration": (observed > 0).then_some(observed), "conditions": [{"type": "Ready", "status": ready}]},
    })
}

#[test]
fn an_autoscaler_undoes_only_a_change_of_scale() {
    type Case<'a> = (Value, &'a [(i64, i64)], Reason);
    let cases: &[Case<'_>] = &[
        (json!({"ifSuperseded": "Fail"}), &[(2, 3), (2, 4), (2, 3)], Progressing),
        (json!({"ifSuperseded": "Fail", "expect": {"generation": 2}}), &[(2, 3), (2, 4), (2, 3)], Progressing),
        (json!({}), &[(1, 4), (2, 4), (2, 3), (2, 4)], Progressing),
        (json!({}), &[(2, 3), (2, 4), (1, 4)], RolledBack),
        (json!({}), &[(1, 4), (1, 3)], RolledBack),
        (json!({}), &[(1, 4), (1, 5), (1, 4)], RolledBack),
    ];
    for (spec, sizes_and_replicas, expected) in cases {
        let mut run = Run::new(spec.clone());
        for (generation, (size, replicas)) in (1..).zip([(1, 3)].iter().chain(*sizes_and_replicas)) {
            let mut widget = widget(generation, *size, 1, true);
            widget["spec"]["replicas"] = json!(replicas);
            run.see(&[widget]);
        }
        assert_eq!(run.status.reason, *expected, "{sizes_and_replicas:?}");
    }
}

#[test]
fn without_a_generation_a_status_older_than_the_spec_is_not_fresh() {
    let written = |size: i64, spec_at: u8, status_at: u8| {
        let writer = |field: &str, second: u8| json!({"time": format!("2029-01-01T00:00:0{second}Z"), "subresource": "status", "fieldsV1": {field: {}}});
        let metadata =
            json!({"generation": null, "managedFields": [writer("f:spec", spec_at), writer("f:status", status_at)]});
        [merged(widget(0, size, 0, true), json!({"metadata": metadata}))]
    };
    let late = || Run::new(json!({"baseline": "None"}));
    assert_eq!(late().see(&written(1, 1, 1)), RolledOut);
    for (size, expected) in [(1, RolledOut), (2, Progressing)] {
        let mut run = late();
        assert_eq!(run.see(&written(1, 2, 1)), Progressing);
        assert_eq!(run.see(&written(size, 2, 3)), expected);
    }
}

#[test]
fn a_member_and_its_replacement_count_once() {
    let member = |name: &str, metadata: Value| {
        let widget = merged(widget(1, 1, 1, true), json!({"metadata": {"name": name, "uid": name}}));
        merged(widget, json!({"metadata": metadata}))
    };
    let leaving = json!({"deletionTimestamp": "2030-01-01T00:00:30Z", "deletionGracePeriodSeconds": 30});
    let target = json!({"apiVersion": "example.com/v1", "kind": "Widget", "selector": {}});
    for (created, expected) in [("2030-01-01T00:00:00Z", RolledOut), ("2029-12-31T23:59:59Z", Progressing)] {
        let mut run = Run::new(json!({"target": target, "baseline": "None", "stableFor": "0s"}));
        let staying = member("b", json!({"creationTimestamp": created}));
        assert_eq!(run.see(&[member("a", leaving.clone()), staying.clone()]), Progressing);
        assert_eq!(run.see(&[staying]), expected);
    }
}

#[test]
fn a_job_that_is_admitted_and_preempted_is_not_rolled_back() {
    let target = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "job"});
    let mut run = Run::new(json!({"target": target, "baseline": "None", "ifSuperseded": "Fail"}));
    for placement in [json!({}), json!({"pool": "spot"}), json!({})] {
        let spec = json!({"template": {"spec": {"containers": [{"image": "task"}], "nodeSelector": placement}}});
        assert_eq!(run.see(&[object("batch/v1", "Job", "job", "", json!({"spec": spec}))]), Progressing);
    }
}

#[test]
fn histories_end_as_they_should() {
    let failed = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "w",
                        "expressions": {"failed": "!status.conditions[0].status"}});
    type Case<'a> = (&'a str, Value, &'a [((i64, i64, i64, bool), Reason)]);
    let cases: &[Case<'_>] = &[
        (
            "a stale Ready is no success",
            json!({}),
            &[((1, 1, 1, true), Armed), ((2, 2, 1, true), Progressing), ((2, 2, 2, true), RolledOut)],
        ),
        ("the baseline waits", json!({}), &[((1, 1, 1, false), WaitingForStable), ((1, 1, 1, true), Armed)]),
        ("a rollout that was missed counts", json!({}), &[((1, 1, 1, true), Armed), ((2, 2, 2, true), RolledOut)]),
        (
            "leaving stable is a start",
            json!({}),
            &[((1, 1, 1, true), Armed), ((1, 1, 1, false), Progressing), ((1, 1, 1, true), RolledOut)],
        ),
        ("no baseline", json!({"baseline": "None"}), &[((3, 1, 3, true), RolledOut)]),
        (
            "an undo",
            json!({}),
            &[((1, 1, 1, true), Armed), ((2, 2, 2, false), Progressing), ((3, 1, 3, true), RolledBack)],
        ),
        (
            "a further change",
            json!({}),
            &[((1, 1, 1, true), Armed), ((2, 2, 2, false), Progressing), ((3, 3, 3, true), RolledOut)],
        ),
        (
            "a further change, refused",
            json!({"ifSuperseded": "Fail"}),
            &[((1, 1, 1, true), Armed), ((2, 2, 2, false), Progressing), ((3, 3, 3, true), Superseded)],
        ),
        (
            "someone else's change",
            json!({"expect": {"generation": 3}}),
            &[((1, 1, 1, true), Armed), ((2, 2, 2, true), Armed), ((4, 3, 4, true), RolledOut)],
        ),
        (
            "expect stops matching",
            json!({"expect": {"expression": "spec.size == 2"}}),
            &[((2, 2, 2, false), Progressing), ((3, 3, 3, true), Superseded)],
        ),
        (
            "no evidence",
            json!({}),
            &[
                ((1, 1, 0, true), Armed),
                ((2, 2, 0, true), Progressing),
                ((2, 2, 0, false), Progressing),
                ((2, 2, 0, true), RolledOut),
            ],
        ),
        (
            "no evidence, accepted",
            json!({"ifUnverified": "Succeed"}),
            &[((1, 1, 0, true), Armed), ((2, 2, 0, true), Unverified)],
        ),
        ("first seen late", json!({"baseline": "None"}), &[((2, 2, 0, true), Progressing)]),
        ("first seen at generation 1", json!({"baseline": "None"}), &[((1, 1, 0, true), RolledOut)]),
        (
            "old trouble only blocks, and new trouble counts",
            json!({"target": failed, "baseline": "Immediate", "failureGracePeriod": "0s"}),
            &[((1, 1, 1, false), Armed), ((2, 2, 1, false), Progressing), ((2, 2, 2, false), TargetFailed)],
        ),
    ];
    for (name, spec, history) in cases {
        let mut run = Run::new(spec.clone());
        for ((generation, size, observed, ready), expected) in *history {
            assert_eq!(
                run.see(&[widget(*generation, *size, *observed, *ready)]),
                *expected,
                "{name}: {}",
                run.status.message
            );
        }
    }
}

#[test]
fn each_stage_has_its_own_timeout_verdict() {
    for (spec, target, expected) in [
        (json!({"timeout": "1m"}), widget(1, 1, 1, false), NeverStable),
        (json!({"timeout": "1m"}), widget(1, 1, 1, true), NeverStarted),
        (json!({"startTimeout": "1m"}), widget(1, 1, 1, true), NeverStarted),
        (json!({"startTimeout": "1m", "ifUnchanged": "Succeed"}), widget(1, 1, 1, true), Unchanged),
        (
            json!({"startTimeout": "1m", "ifUnchanged": "Succeed", "baseline": "Immediate"}),
            widget(1, 1, 1, false),
            NeverStarted,
        ),
        (
            json!({"startTimeout": "1m", "ifUnchanged": "Succeed", "expect": {"generation": 2}}),
            widget(1, 1, 1, true),
            NeverStarted,
        ),
        (json!({"timeout": "1m", "baseline": "None"}), widget(1, 1, 1, false), TimedOut),
    ] {
        let mut run = Run::new(spec.clone());
        run.see(&[target]);
        assert_eq!(run.pass(59).outcome(), None, "{spec}");
        assert_eq!(run.pass(1), expected, "{spec}");
    }
}

#[test]
fn a_relapse_or_lost_sight_restarts_stable_for() {
    let interruptions: [fn(&mut Run) -> Reason; 2] =
        [|run| run.see(&[widget(1, 1, 1, false)]), |run| run.lose_sight(Disconnected)];
    for interrupt in interruptions {
        let mut run = Run::new(json!({"baseline": "None", "stableFor": "20s"}));
        assert_eq!(run.see(&[widget(1, 1, 1, true)]), Settling);
        run.pass(19);
        interrupt(&mut run);
        run.pass(5);
        run.see(&[widget(1, 1, 1, true)]);
        assert_eq!(run.pass(19), Settling);
        assert_eq!(run.pass(1), RolledOut);
    }
}

#[test]
fn time_alone_decides_nothing_until_a_read_confirms_it() {
    let mut run = Run::new(json!({"baseline": "None", "stableFor": "20s"}));
    run.see(&[widget(1, 1, 1, true)]);
    run.now += SignedDuration::from_secs(20);
    assert!(run.step_once().confirm);
    assert_eq!(run.status.reason, Settling);
}

#[test]
fn a_deleted_target_fails_after_a_grace_period_spent_in_sight() {
    let mut run = Run::new(json!({"baseline": "None"}));
    run.see(&[widget(1, 1, 1, false)]);
    assert_eq!(run.see(&[]), TargetNotFound);
    run.lose_sight(Disconnected);
    run.pass(120);
    run.see(&[]);
    assert_eq!(run.pass(59), TargetNotFound);
    assert_eq!(run.pass(1), TargetDeleted);
}

#[test]
fn after_an_outage_the_target_is_judged_before_the_deadline() {
    let mut run = Run::new(json!({"timeout": "1m", "stableFor": "20s"}));
    run.see(&[widget(1, 1, 1, true)]);
    run.lose_sight(Disconnected);
    assert_eq!(run.pass(600), Disconnected);
    assert_eq!(run.see(&[widget(2, 2, 2, true)]), Settling);
    assert_eq!(run.pass(20), RolledOut);
}

#[test]
fn a_run_that_stays_out_of_sight_still_ends() {
    let mut run = Run::new(json!({"timeout": "1m"}));
    run.lose_sight(Forbidden);
    assert_eq!(run.pass(60), NeverStable);

    let mut run = Run::new(json!({"timeout": "1m"}));
    run.lose_sight(Disconnected);
    run.pass(60);
    run.circumstances.overdue_stored_at = Some(run.now);
    assert_eq!(run.pass(29), Disconnected);
    assert_eq!(run.pass(1), NeverStable);
}

#[test]
fn nothing_succeeds_while_the_command_runs() {
    let mut run = Run::new(json!({"startTimeout": "5s"}));
    run.circumstances.change = Change::UnderWay;
    run.see(&[widget(1, 1, 1, true)]);
    assert_eq!(run.pass(60), Armed);
    assert_eq!(run.see(&[widget(2, 2, 2, true)]), Settling);
    run.circumstances.change = Change::MadeAt(run.now);
    assert!(run.step_once().confirm);
    assert_eq!(run.step(), RolledOut);
}

#[test]
fn only_timeouts_and_the_ttl_leave_the_run_as_it_is() {
    let hash = |spec| Run::new(spec).plan.hash;
    let plain = hash(json!({}));
    assert_eq!(plain, crate::hash::of_text(r#"{"target":{"apiVersion":"example.com/v1","kind":"Widget","name":"w"}}"#));
    assert_eq!(
        plain,
        hash(json!({"timeout": "1s", "startTimeout": "1s", "ttlSecondsAfterFinished": 1, "baseline": "WhenStable"}))
    );
    assert_ne!(plain, hash(json!({"runID": "2"})));
    assert_ne!(plain, hash(json!({"stableFor": "1s"})));
}

#[test]
fn a_cut_connection_only_puts_the_grace_period_off() {
    let mut run = Run::new(json!({"baseline": "None"}));
    run.see(&[widget(1, 1, 1, false)]);
    run.see(&[]);
    run.pass(50);
    run.circumstances.lapse = Some(Lapse::Brief(SignedDuration::from_secs(1)));
    run.pass(1);
    assert_eq!(run.pass(9), TargetNotFound);
    assert_eq!(run.pass(1), TargetDeleted);
}

#[test]
fn there_is_only_one_chance_to_settle_past_the_deadline() {
    let mut run = Run::new(json!({"baseline": "None", "timeout": "10s", "stableFor": "20s"}));
    run.see(&[widget(1, 1, 1, true)]);
    run.lose_sight(Disconnected);
    run.pass(60);
    run.circumstances.overtime_spent = true;
    assert_eq!(run.see(&[widget(1, 1, 1, true)]), TimedOut);
}

#[test]
fn jobs_that_were_complete_at_the_baseline_are_no_success_once_deleted() {
    use crate::rules::testing::{conditions, object};
    let job = |name| object("batch/v1", "Job", name, "", conditions(&["Complete=True"]));
    let mut run = Run::new(json!({"target": {"apiVersion": "batch/v1", "kind": "Job", "selector": {}, "minCount": 1}}));
    assert_eq!(run.see(&[job("a"), job("b")]), Armed);
    run.see(&[job("b")]);
    run.see(&[]);
    assert_eq!(run.pass(60), TargetNotFound);
}

#[test]
fn an_undo_that_came_before_the_expected_rollout_is_not_held_against_it() {
    use crate::rules::testing::{object, pod};
    let state = |number: &str, release: &str| {
        let metadata = json!({"annotations": {"deployment.kubernetes.io/revision": number, "release": release}});
        let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1});
        let rest = json!({"metadata": metadata, "spec": {"template": {"image": 1}}, "status": status});
        let set = object("apps/v1", "ReplicaSet", "set", "web", rest.clone());
        [object("apps/v1", "Deployment", "web", "", rest), set, pod("pod", "set", json!({}))]
    };
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let mut run = Run::new(json!({"target": target, "expect": {"annotations": {"release": "2"}}, "stableFor": "0s"}));
    assert_eq!(run.see(&state("1", "1")), Armed);
    assert_eq!(run.see(&state("3", "1")), Armed);
    assert_eq!(run.see(&state("3", "2")), RolledOut);
}

#[test]
fn trouble_in_a_requirement_that_was_out_of_sight_at_the_baseline_only_blocks() {
    let required =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "w", "expressions": {"failed": "true"}});
    let Run { plan, mut status, now, .. } = Run::new(json!({"requires": [required], "failureGracePeriod": "0s"}));
    let seen = |index: usize, generation| {
        let (reference, criteria) = &plan.references[index];
        let scene = FakeCache::new(&[widget(generation, generation, generation, true)]);
        Sighting { view: Some(scene.view(reference, criteria, now)), gap: None }
    };
    let forbidden = Sighting { view: None, gap: Some(Gap::Held(Forbidden, "no".into())) };
    for (sightings, expected) in [([seen(0, 1), forbidden], Forbidden), ([seen(0, 2), seen(1, 1)], Progressing)] {
        let circumstances = Circumstances { confirmed_at: Some(now), ..Circumstances::default() };
        status = step(&status, &Input { plan: &plan, sightings: &sightings, now, circumstances }).status;
        assert_eq!((status.reason, status.armed_at.is_some()), (expected, true));
    }
}
