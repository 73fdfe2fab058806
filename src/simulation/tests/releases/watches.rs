//! A ReleaseWatch has no command, and outlives the process that serves it.

use serde_json::json;

use super::*;
use crate::{
    api::Reason::*,
    run::MAX_UNPACED_MEMBERS,
    simulation::{
        faults::{Fault, FaultKind, SECOND},
        models::Readiness::*,
    },
};

#[test]
fn members_may_roll_out_one_after_another() {
    let mut shop = Shop::new(2, &[]).watched(json!({}));
    assert_eq!(shop.pass(600), Armed);
    shop.roll(0, 1, Ready);
    assert_eq!(shop.pass(9), Settling);
    shop.roll(1, 1, Ready);
    assert_eq!([shop.pass(9), shop.pass(1)], [Settling, RolledOut]);
}

#[test]
fn an_old_failure_counts_from_the_start_and_gets_the_grace_period() {
    let failed = merged(widget(1, json!({"size": 1}), Some(1)), conditions(&["Stalled=True"]));
    let kinds = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}, {"apiVersion": "example.com/v1", "resource": "widgets"}]);
    for (later, expected) in [
        (failed.clone(), TargetFailed),
        (widget(2, json!({"size": 2}), Some(2)), RolledOut),
    ] {
        let mut shop = Shop::new(1, std::slice::from_ref(&failed)).watched(json!({"members": {"kinds": kinds}}));
        assert_eq!(shop.pass(600), Armed);
        shop.roll(0, 1, Ready);
        assert_eq!(shop.pass(30), Progressing);
        shop.set_others(&[later]);
        assert_eq!(shop.pass(30), expected);
    }
}

#[test]
fn with_expect_the_watch_may_come_before_during_or_after_the_change() {
    let of_release = |name, release: &str, state| annotated(job(name, state), json!({"release": release}));
    let old = of_release("old", "1", &["Failed=True"]);
    for (state, expected) in [(&["Complete=True"], RolledOut), (&["Failed=True"], TargetFailed)] {
        let steps = [
            vec![old.clone()],
            vec![old.clone(), of_release("new", "2", &[])],
            vec![old.clone(), of_release("new", "2", state)],
        ];
        for first in 0..steps.len() {
            let mut shop = Shop::new(0, &steps[first]).watched(json!({"expect": {"annotations": {"release": "2"}}}));
            for step in &steps[first..] {
                shop.set_others(step);
            }
            assert_eq!(shop.pass(10), expected, "from step {first}");
        }
    }
}

#[test]
fn a_member_that_lacks_the_expected_annotation_is_named() {
    let new = annotated(job("new", &["Complete=True"]), json!({"release": "2"}));
    let spec = json!({"expect": {"annotations": {"release": "2"}}, "startTimeout": "1m"});
    let mut shop = Shop::new(1, &[new]).watched(spec);
    assert_eq!(shop.pass(60), NeverStarted);
    shop.script
        .assert_says("Deployment/app0: expected annotation release=2, found none");
}

/// The world also checks that each status is the same after it has been loaded.
#[test]
fn a_restart_at_any_step_changes_no_verdict_and_no_row() {
    type Step = fn(&mut Shop) -> Reason;
    let start: [Step; 4] = [
        |shop| shop.set_others(&[job("migrate", &[])]),
        |shop| shop.roll(0, 1, Unready),
        |shop| shop.act(2, Action::Delete),
        |shop| shop.set_others(&[job("migrate", &["Complete=True"])]),
    ];
    let endings: [(Step, Reason); 4] = [
        (|shop| shop.act(0, Action::Reconcile(Ready)), RolledOut),
        (|shop| shop.act(0, Action::Reconcile(Failing)), PodFailed),
        (|shop| shop.roll(0, 0, Ready), RolledBack),
        (|shop| shop.act(0, Action::Delete), TargetDeleted),
    ];
    for (ending, expected) in endings {
        let play = |restart_at: Option<usize>| {
            let mut shop = Shop::new(3, &[]).watched(json!({}));
            for (index, step) in start.iter().chain([&ending]).enumerate() {
                // The step happens before the next process has read anything.
                if restart_at == Some(index) {
                    shop.script.world.restart_process();
                }
                step(&mut shop);
                shop.pass(1);
            }
            let outcome = (shop.pass(120), shop.rows());
            shop.script.world.assert_no_leaks();
            outcome
        };
        let undisturbed = play(None);
        assert_eq!(undisturbed.0, expected);
        for index in 0..=start.len() {
            assert_eq!(play(Some(index)), undisturbed, "restarted at step {index}");
        }
    }
}

#[test]
fn a_status_lists_the_worst_of_the_members_that_have_changed() {
    let mut shop = Shop::new(70, &[]).watched(json!({}));
    for model in &mut shop.deployments[5..] {
        model.apply(Action::Edit(1), 0);
    }
    shop.roll(69, 1, Failing);
    let watch = shop.script.watch;
    let listed = shop.script.process().engine.run(watch).unwrap().whole_status().members;
    assert_eq!((listed.len(), listed[0].name.as_str()), (50, "app69"));
    assert!(listed.iter().all(|member| member.change.to_string() == "Changed"));
}

#[test]
fn the_limit_of_members_holds_for_all_kinds_together() {
    let jobs: Vec<Value> = (0..1000).map(|index| job(&format!("job{index}"), &[])).collect();
    assert_eq!(Shop::new(0, &jobs).watched(json!({})).pass(0), Armed);
    assert_eq!(Shop::new(1, &jobs).watched(json!({})).pass(0), TooManyMembers);
}

#[test]
fn the_start_timeout_of_a_release_of_any_width_waits_until_the_baseline_is_stored() {
    for members in [2, MAX_UNPACED_MEMBERS + 1] {
        let mut shop = Shop::new(members, &[]);
        shop.script.world.faults.0.push(Fault {
            kind: FaultKind::FailingWrites,
            during: 0..30 * SECOND,
        });
        let mut shop = shop.watched(json!({"startTimeout": "10s"}));

        assert_eq!(
            [shop.pass(39), shop.pass(1)],
            [Armed, NeverStarted],
            "{members} members"
        );
    }
}
