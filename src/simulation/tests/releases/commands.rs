//! The verdict of a release that a command makes.

use serde_json::json;

use super::*;
use crate::{
    api::{MemberKind, Reason::*},
    simulation::{faults::FaultKind, models::Readiness::*},
};

#[test]
fn only_the_member_that_changes_must_roll_out_and_no_time_is_added() {
    let mut shop = Shop::new(3, &[]).released(&labelled(), json!({}));
    assert_eq!(shop.roll(1, 1, Unready), Progressing);
    assert_eq!(shop.exit(), Progressing);
    shop.script.assert_says("Deployment/app1: 0/1 new pods ready");
    shop.script.assert_says("1 of 3 members");
    assert_eq!(shop.act(1, Action::Reconcile(Ready)), RolledOut);
    assert_eq!(
        shop.rows(),
        ["app1 Changed Ok", "app0 Unchanged Ok", "app2 Unchanged Ok"]
    );
}

#[test]
fn nothing_succeeds_between_two_steps_of_the_command() {
    let mut shop = Shop::new(2, &[]).released(&labelled(), json!({}));
    shop.roll(0, 1, Ready);
    assert_eq!(shop.pass(600), Settling);
    shop.roll(1, 1, Failing);
    shop.exit();
    assert_eq!(shop.pass(60), PodFailed);
    assert_eq!(shop.rows(), ["app1 Changed Failed", "app0 Changed Ok"]);
}

#[test]
fn a_change_that_the_caches_have_not_seen_is_not_taken_for_none() {
    let mut shop = Shop::new(1, &[]).released(&labelled(), json!({}));
    shop.script.begin_fault(FaultKind::Silence);
    shop.roll(0, 1, Failing);
    assert_eq!(shop.exit().outcome(), None);
    shop.script.world.faults.0.clear();
    assert_eq!(shop.pass(200), PodFailed);
}

#[test]
fn what_no_change_means_depends_on_how_the_members_are_known() {
    let open = || chosen(Chosen::Everything);
    for (scope, members, settings, at_once, later) in [
        (labelled(), 2, json!({}), Unchanged, Unchanged),
        (labelled(), 2, json!({"startTimeout": "20s"}), Armed, Unchanged),
        (labelled(), 2, json!({"ifUnchanged": "Fail"}), Armed, NeverStarted),
        (labelled(), 0, json!({}), NeverStarted, NeverStarted),
        (open(), 2, json!({}), Armed, NeverStarted),
        (open(), 2, json!({"ifUnchanged": "Succeed"}), Unchanged, Unchanged),
        (open(), 0, json!({"ifUnchanged": "Succeed"}), NeverStarted, NeverStarted),
    ] {
        let mut shop = Shop::new(members, &[]).released(&scope, settings.clone());
        assert_eq!([shop.exit(), shop.pass(30)], [at_once, later], "{scope:?} {settings}");
    }
}

fn broken() -> Shop {
    let mut shop = Shop::new(2, &[]);
    shop.deployments[0].apply(Action::Edit(1), 0);
    shop.deployments[0].apply(Action::Reconcile(Failing), 0);
    shop
}

#[test]
fn an_old_failure_counts_only_once_the_command_has_exited() {
    let mut shop = broken().released(&labelled(), json!({}));
    assert_eq!(shop.pass(600), Armed);
    shop.exit();
    assert_eq!([shop.pass(59), shop.pass(1)], [Progressing, PodFailed]);
    shop.script.assert_says("Nothing changed, and Deployment/app0 still");
    shop.script.assert_says("ImagePullBackOff");
}

#[test]
fn a_broken_release_may_be_fixed_by_a_new_revision_or_by_its_last_one() {
    for revision in [2, 0] {
        let mut shop = broken().released(&labelled(), json!({}));
        shop.pass(600);
        shop.roll(0, revision, Ready);
        assert_eq!(shop.exit(), RolledOut);
    }
}

#[test]
fn a_fix_that_lands_within_the_start_timeout_is_not_failed_for_what_it_fixes() {
    let mut shop = broken().released(&labelled(), json!({"startTimeout": "5m"}));
    shop.exit();
    assert_eq!(shop.pass(290), Armed);
    assert_eq!(shop.roll(0, 2, Ready), Settling);
    assert_eq!(shop.pass(10), RolledOut);
}

#[test]
fn a_change_that_lands_after_the_command_may_come_in_steps() {
    let mut shop = Shop::new(2, &[]).released(&labelled(), json!({"startTimeout": "5m"}));
    shop.exit();
    shop.roll(0, 1, Ready);
    assert_eq!(shop.pass(9), Settling);
    shop.roll(1, 1, Failing);
    assert_eq!(shop.pass(60), PodFailed);
}

#[test]
fn in_an_open_release_what_has_not_changed_is_only_listed() {
    let mut shop = broken().released(&chosen(Chosen::Everything), json!({}));
    shop.roll(1, 1, Ready);
    assert_eq!(shop.exit(), RolledOut);
    assert_eq!(shop.rows(), ["app1 Changed Ok", "app0 Unchanged Listed"]);
    shop.script.assert_says("not judged: Deployment/app0");
}

#[test]
fn an_open_release_is_not_held_up_by_a_broken_neighbour_that_is_scaled() {
    let scope = ReleaseScope {
        kinds: [("example.com/v1", "Widget"), ("apps/v1", "Deployment")]
            .map(|(api, kind)| MemberKind::new(api, kind))
            .into(),
        ..chosen(Chosen::Everything)
    };
    let broken = |size| {
        [merged(
            widget(size, json!({"replicas": size}), Some(size)),
            conditions(&["Ready=False"]),
        )]
    };
    let mut shop = Shop::new(1, &broken(1)).released(&scope, json!({}));
    shop.set_others(&broken(2));
    shop.roll(0, 1, Ready);
    assert_eq!(shop.exit(), RolledOut);
}

#[test]
fn a_command_may_remove_only_what_has_rolled_out() {
    for (readiness, expected) in [(Ready, RolledOut), (Failing, TargetDeleted)] {
        let mut shop = Shop::new(2, &[]).released(&labelled(), json!({}));
        shop.roll(0, 1, readiness);
        shop.act(0, Action::Delete);
        shop.exit();
        assert_eq!(shop.pass(60), expected);
    }
}

#[test]
fn a_release_of_which_nothing_is_left_has_been_rolled_back() {
    let scope = ReleaseScope {
        kinds: vec![MemberKind::new("v1", "ConfigMap")],
        ..labelled()
    };
    let mut shop = Shop::new(0, &[]);
    shop.script.world.apiserver.serve("v1", "ConfigMap", true);
    let mut shop = shop.released(&scope, json!({}));
    shop.set_others(&[member("v1", "ConfigMap", "settings", json!({}))]);
    shop.set_others(&[]);
    assert_eq!(shop.exit(), RolledBack);
}

#[test]
fn a_rollback_of_any_member_fails_the_release() {
    let mut shop = Shop::new(2, &[]).released(&labelled(), json!({}));
    shop.roll(0, 1, Ready);
    shop.roll(1, 1, Unready);
    shop.exit();
    assert_eq!(shop.act(0, Action::Edit(0)), RolledBack);
    assert_eq!(shop.rows()[0], "app0 Changed Failed");
}

#[test]
fn what_a_controller_fills_in_again_is_no_rollback() {
    let role = |rules| {
        member(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "all",
            json!({"rules": rules}),
        )
    };
    let config = |data| member("v1", "ConfigMap", "settings", json!({"data": data}));
    for (before, applied, expected) in [
        (role(json!([{}])), role(json!([])), RolledOut),
        (config(json!({"a": "1"})), config(json!({"a": "2"})), RolledBack),
    ] {
        let before = [before];
        let mut shop = Shop::new(0, &before).released(&manifests(&before), json!({}));
        shop.set_others(&[applied]);
        shop.set_others(&before);
        assert_eq!(shop.exit(), expected);
    }
}

#[test]
fn scaling_is_awaited_but_starts_no_open_release_and_is_no_rollback() {
    let kinds = vec![MemberKind::new("example.com/v1", "Widget")];
    let scaled =
        |generation, replicas: i64, observed| [widget(generation, json!({"replicas": replicas}), Some(observed))];
    for (scope, expected) in [(labelled(), RolledOut), (chosen(Chosen::Everything), NeverStarted)] {
        let scope = ReleaseScope {
            kinds: kinds.clone(),
            ..scope
        };
        let mut shop = Shop::new(0, &scaled(1, 2, 1)).released(&scope, json!({}));
        shop.set_others(&scaled(2, 5, 1));
        shop.set_others(&scaled(3, 2, 1));
        shop.exit();
        assert_eq!(shop.rows(), ["w Changed Waiting"]);
        shop.set_others(&scaled(3, 2, 3));
        assert_eq!(shop.pass(30), expected);
    }
}

#[test]
fn a_deletion_is_a_removal_unless_the_release_needs_the_member() {
    let named = manifests(&[deployment("app0"), deployment("app1")]);
    for (scope, expected) in [(labelled(), RolledOut), (named, TargetDeleted)] {
        let mut shop = Shop::new(2, &[]).released(&scope, json!({}));
        shop.act(0, Action::Delete);
        shop.exit();
        assert_eq!(shop.pass(60), expected);
    }

    let mut shop = Shop::new(2, &[]).released(&labelled(), json!({}));
    shop.roll(0, 1, Unready);
    shop.exit();
    shop.act(0, Action::Delete);
    assert_eq!(shop.pass(60), TargetDeleted);
}

#[test]
fn a_command_that_fails_ends_the_run_with_the_members_as_it_left_them() {
    let scope = manifests(&[deployment("app0"), deployment("new")]);
    let mut shop = Shop::new(1, &[]).released(&scope, json!({}));
    shop.deployments[0].apply(Action::Edit(1), 0);
    shop.script
        .world
        .send(Input::CommandFailed(shop.script.watch, "it broke".into()));
    assert_eq!(shop.sync(), CommandFailed);
    assert_eq!(shop.rows(), ["app0 Changed Waiting", "new Unchanged Waiting"]);
}

#[test]
fn with_no_command_every_member_is_judged_as_it_is() {
    for scope in [labelled(), chosen(Chosen::Everything)] {
        assert_eq!(
            Shop::new(2, &[]).released(&scope, json!({"baseline": "None"})).pass(0),
            RolledOut
        );
        assert_eq!(
            broken().released(&scope, json!({"baseline": "None"})).pass(60),
            PodFailed
        );
    }
}

#[test]
fn a_member_that_changes_judges_no_other_member_again() {
    let judged_among = |members| {
        let mut shop = Shop::new(members, &[]).released(&labelled(), json!({}));
        let before = shop.script.process().engine.objects_judged();
        shop.roll(0, 1, Ready);
        let process = shop.script.process();
        (
            process.engine.objects_judged() - before,
            process.engine.streams().count(),
        )
    };
    assert_eq!(judged_among(2), judged_among(150));
}
