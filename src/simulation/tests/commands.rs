//! A run that has a command is about that command.

use serde_json::{Value, json};

use super::script::{Script, widget, widget_reference};
use crate::{
    api::Reason::{self, *},
    engine::Input,
    rules::testing::{conditions, merged, object},
};

fn job(uid: &str, state: &str) -> Value {
    let metadata = json!({"metadata": {"uid": uid, "annotations": {"release": "2"}}});
    object("batch/v1", "Job", "migrate", "", merged(conditions(&[state]), metadata))
}

fn begun(target: Value, objects: &[Value]) -> Script {
    let expect = json!({"annotations": {"release": "2"}});
    let mut script = Script::with_command(json!({"target": target, "baseline": "Immediate", "expect": expect}));
    script.apply(objects);
    script.world.send(Input::ChangeBegun(script.watch));
    script
}

fn finish(script: &mut Script) -> Reason {
    script.world.send(Input::ChangeMade(script.watch));
    script.pass(1)
}

/// The Widget's spec differs with its release, so a return to a release is a return to a revision.
fn release(generation: i64, release: i64) -> Value {
    let annotations = json!({"metadata": {"annotations": {"release": release.to_string()}}});
    merged(widget(generation, release, generation, true), annotations)
}

#[test]
fn a_failure_that_is_older_than_the_command_only_blocks_until_it_has_exited() {
    let target = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "migrate"});
    for (then, while_running, afterwards) in [
        (job("old", "Failed=True"), Progressing, TargetFailed),
        (job("new", "Complete=True"), Settling, RolledOut),
        (job("new", "Failed=True"), TargetFailed, TargetFailed),
    ] {
        let mut script = begun(target.clone(), &[job("old", "Failed=True")]);
        assert_eq!(script.pass(600), Progressing);
        assert_eq!(script.apply(&[then]), while_running);
        assert_eq!(finish(&mut script), afterwards);
    }
}

#[test]
fn the_command_may_leave_the_expected_state_and_come_back() {
    let mut script = begun(widget_reference("w"), &[release(1, 2)]);
    assert_eq!(script.apply(&[release(2, 1)]), Progressing);
    assert_eq!(script.apply(&[release(3, 2)]), Settling);
    assert_eq!(finish(&mut script), RolledOut);
}

#[test]
fn the_expected_state_may_come_back_after_the_command() {
    let mut script = begun(widget_reference("w"), &[release(1, 2)]);
    script.apply(&[release(2, 1)]);
    assert_eq!(finish(&mut script), Progressing);
    script.assert_says("expected annotation release=2, found 1");
    script.apply(&[release(3, 2)]);
    assert_eq!(script.pass(1), RolledOut);
}

#[test]
fn a_rollback_that_the_command_leaves_in_place_is_its_verdict() {
    let mut script = begun(widget_reference("w"), &[release(1, 1)]);
    script.apply(&[release(2, 2)]);
    assert_eq!(script.apply(&[release(3, 1)]), Progressing);
    assert_eq!(finish(&mut script), RolledBack);
}

#[test]
fn a_change_after_the_command_still_supersedes_it() {
    let mut script = begun(widget_reference("w"), &[release(1, 1)]);
    script.apply(&[merged(release(2, 2), conditions(&["Ready=False"]))]);
    assert_eq!(finish(&mut script), Progressing);
    assert_eq!(script.apply(&[release(3, 3)]), Superseded);
}

#[test]
fn the_jobs_of_earlier_commands_do_not_count_in_a_selector_though_they_match_expect() {
    let target = json!({"apiVersion": "batch/v1", "kind": "Job", "selector": {}});
    let new = |state| merged(job("new", state), json!({"metadata": {"name": "again"}}));
    for (old, added, expected) in [
        ("Failed=True", vec![new("Complete=True")], RolledOut),
        ("Complete=True", vec![new("Failed=True")], TargetFailed),
        ("Complete=True", vec![], Armed),
    ] {
        let mut script = begun(target.clone(), &[job("old", old)]);
        script.apply(&[vec![job("old", old)], added].concat());
        finish(&mut script);
        assert_eq!(script.pass(20), expected, "after {old}");
    }
}
