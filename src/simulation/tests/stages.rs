//! Baselines, starts, rollbacks and freshness, with no fault.

use serde_json::{Value, json};

use super::script::{Script, renamed, widget, widget_reference};
use crate::{
    api::Reason::{self, *},
    rules::testing::{conditions, merged, object, pod},
    run::{HintStyle, Plan, UserChange, run_hash},
    tracker::Role,
};

#[test]
fn histories_end_as_they_should() {
    let failed = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "w",
                        "expressions": {"failed": "!status.conditions[0].status"}});
    type Case<'a> = (&'a str, Value, &'a [((i64, i64, i64, bool), Reason)]);
    let cases: &[Case<'_>] = &[
        (
            "a stale Ready is no success",
            json!({}),
            &[
                ((1, 1, 1, true), Armed),
                ((2, 2, 1, true), Progressing),
                ((2, 2, 2, true), RolledOut),
            ],
        ),
        (
            "the baseline waits",
            json!({}),
            &[((1, 1, 1, false), WaitingForStable), ((1, 1, 1, true), Armed)],
        ),
        (
            "a rollout that was missed counts",
            json!({}),
            &[((1, 1, 1, true), Armed), ((2, 2, 2, true), RolledOut)],
        ),
        (
            "leaving stable is a start",
            json!({}),
            &[
                ((1, 1, 1, true), Armed),
                ((1, 1, 1, false), Progressing),
                ((1, 1, 1, true), RolledOut),
            ],
        ),
        (
            "no baseline",
            json!({"baseline": "None"}),
            &[((3, 1, 3, true), RolledOut)],
        ),
        (
            "an undo",
            json!({}),
            &[
                ((1, 1, 1, true), Armed),
                ((2, 2, 2, false), Progressing),
                ((3, 1, 3, true), RolledBack),
            ],
        ),
        (
            "a further change",
            json!({}),
            &[
                ((1, 1, 1, true), Armed),
                ((2, 2, 2, false), Progressing),
                ((3, 3, 3, true), RolledOut),
            ],
        ),
        (
            "a further change, refused",
            json!({"ifSuperseded": "Fail"}),
            &[
                ((1, 1, 1, true), Armed),
                ((2, 2, 2, false), Progressing),
                ((3, 3, 3, true), Superseded),
            ],
        ),
        (
            "someone else's change",
            json!({"expect": {"generation": 3}}),
            &[
                ((1, 1, 1, true), Armed),
                ((2, 2, 2, true), Armed),
                ((4, 3, 4, true), RolledOut),
            ],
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
        (
            "first seen late",
            json!({"baseline": "None"}),
            &[((2, 2, 0, true), Progressing)],
        ),
        (
            "first seen at generation 1",
            json!({"baseline": "None"}),
            &[((1, 1, 0, true), RolledOut)],
        ),
        (
            "an old failure only blocks, and a new one counts",
            json!({"target": failed, "baseline": "Immediate", "failureGracePeriod": "0s"}),
            &[
                ((1, 1, 1, false), Armed),
                ((2, 2, 1, false), Progressing),
                ((2, 2, 2, false), TargetFailed),
            ],
        ),
    ];
    for (name, spec, history) in cases {
        let mut script = Script::new(spec.clone());
        for ((generation, size, observed, ready), expected) in *history {
            assert_eq!(
                script.apply(&[widget(*generation, *size, *observed, *ready)]),
                *expected,
                "{name}: {}",
                script.status().message
            );
        }
    }
}

#[test]
fn an_autoscaler_undoes_only_a_change_of_scale() {
    type Case<'a> = (Value, &'a [(i64, i64)], Reason);
    let cases: &[Case<'_>] = &[
        (json!({"ifSuperseded": "Fail"}), &[(2, 3), (2, 4), (2, 3)], Progressing),
        (
            json!({"ifSuperseded": "Fail", "expect": {"generation": 2}}),
            &[(2, 3), (2, 4), (2, 3)],
            Progressing,
        ),
        (json!({}), &[(1, 4), (2, 4), (2, 3), (2, 4)], Progressing),
        (json!({}), &[(2, 3), (2, 4), (1, 4)], RolledBack),
        (json!({}), &[(1, 4), (1, 3)], RolledBack),
        (json!({}), &[(1, 4), (1, 5), (1, 4)], RolledBack),
    ];
    for (spec, sizes_and_replicas, expected) in cases {
        let mut script = Script::new(spec.clone());
        for (generation, (size, replicas)) in (1..).zip([(1, 3)].iter().chain(*sizes_and_replicas)) {
            let mut widget = widget(generation, *size, 1, true);
            widget["spec"]["replicas"] = json!(replicas);
            script.apply(&[widget]);
        }
        assert_eq!(script.status().reason, *expected, "{sizes_and_replicas:?}");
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
    let late = || Script::new(json!({"baseline": "None"}));
    assert_eq!(late().apply(&written(1, 1, 1)), RolledOut);
    for (size, expected) in [(1, RolledOut), (2, Progressing)] {
        let mut script = late();
        assert_eq!(script.apply(&written(1, 2, 1)), Progressing);
        assert_eq!(script.apply(&written(size, 2, 3)), expected);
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
    for (created, expected) in [
        ("2030-01-01T00:00:00Z", RolledOut),
        ("2029-12-31T23:59:59Z", Progressing),
    ] {
        let mut script = Script::new(json!({"target": target, "baseline": "None", "stableFor": "0s"}));
        let staying = member("b", json!({"creationTimestamp": created}));
        assert_eq!(
            script.apply(&[member("a", leaving.clone()), staying.clone()]),
            Progressing
        );
        assert_eq!(script.apply(&[staying]), expected);
    }
}

#[test]
fn a_job_that_is_admitted_and_preempted_is_not_rolled_back() {
    let target = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "job"});
    let mut script = Script::new(json!({"target": target, "baseline": "None", "ifSuperseded": "Fail"}));
    for placement in [json!({}), json!({"pool": "spot"}), json!({})] {
        let spec = json!({"template": {"spec": {"containers": [{"image": "task"}], "nodeSelector": placement}}});
        assert_eq!(
            script.apply(&[object("batch/v1", "Job", "job", "", json!({"spec": spec}))]),
            Progressing
        );
    }
}

#[test]
fn jobs_that_were_complete_at_the_baseline_are_no_success_once_deleted() {
    let job = |name| object("batch/v1", "Job", name, "", conditions(&["Complete=True"]));
    let mut script =
        Script::new(json!({"target": {"apiVersion": "batch/v1", "kind": "Job", "selector": {}, "minCount": 1}}));
    assert_eq!(script.apply(&[job("a"), job("b")]), Armed);
    script.apply(&[job("b")]);
    script.apply(&[]);
    assert_eq!(script.pass(60), TargetNotFound);
}

#[test]
fn an_undo_that_came_before_the_expected_rollout_is_not_held_against_it() {
    let state = |number: &str, release: &str| {
        let metadata = json!({"annotations": {"deployment.kubernetes.io/revision": number, "release": release}});
        let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
        let rest = json!({"metadata": metadata, "spec": {"template": {"image": 1}}, "status": status});
        let set = object("apps/v1", "ReplicaSet", "set", "web", rest.clone());
        [
            object("apps/v1", "Deployment", "web", "", rest),
            set,
            pod("pod", "set", json!({})),
        ]
    };
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    let mut script =
        Script::new(json!({"target": target, "expect": {"annotations": {"release": "2"}}, "stableFor": "0s"}));
    assert_eq!(script.apply(&state("1", "1")), Armed);
    assert_eq!(script.apply(&state("3", "1")), Armed);
    assert_eq!(script.apply(&state("3", "2")), RolledOut);
}

#[test]
fn only_timeouts_and_the_ttl_leave_the_run_as_it_is() {
    let hash =
        |spec| run_hash(&serde_json::from_value(merged(json!({"target": widget_reference("w")}), spec)).unwrap());
    let plain = hash(json!({}));
    assert_eq!(
        plain,
        crate::hash::of_text(r#"{"target":{"apiVersion":"example.com/v1","kind":"Widget","name":"w"}}"#)
    );
    assert_eq!(
        plain,
        hash(json!({"timeout": "1s", "startTimeout": "1s", "ttlSecondsAfterFinished": 1, "baseline": "WhenStable"}))
    );
    assert_ne!(plain, hash(json!({"runID": "2"})));
    assert_ne!(plain, hash(json!({"stableFor": "1s"})));
}

#[test]
fn a_run_may_have_several_targets() {
    let state = |first: Value, second: Value| [first, renamed(second, "x")];
    let (baseline, rolling, rolled_out) = (widget(1, 1, 1, true), widget(2, 2, 2, false), widget(2, 2, 2, true));
    for (last, expected) in [(rolled_out.clone(), RolledOut), (widget(3, 1, 3, true), RolledBack)] {
        let spec = json!({"target": widget_reference("w"), "requires": [widget_reference("x")]});
        let mut plan = Plan::new(&serde_json::from_value(spec.clone()).unwrap(), HintStyle::Fields).unwrap();
        plan.references[1].role = Role::Target;
        let mut script = Script::new(spec);
        script.replace_run(plan, UserChange::Unknown);

        assert_eq!(
            script.apply(&state(baseline.clone(), widget(1, 1, 1, false))),
            WaitingForStable
        );
        assert_eq!(script.apply(&state(baseline.clone(), baseline.clone())), Armed);
        assert_eq!(script.apply(&state(baseline.clone(), rolling.clone())), Progressing);
        assert_eq!(script.apply(&state(rolled_out.clone(), rolling.clone())), Progressing);
        assert!(
            script.status().message.starts_with("Widget/x: "),
            "{}",
            script.status().message
        );
        assert_eq!(script.apply(&state(rolled_out.clone(), last)), expected);
    }
}
