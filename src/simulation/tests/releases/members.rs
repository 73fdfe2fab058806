//! Which objects are members, and what each kind of member must do.

use serde_json::json;

use super::*;
use crate::{
    api::Reason::*,
    rules::testing::pod,
    run::{Hooks, Presence},
    simulation::{apiserver::KIND_WITHOUT_STATUS, faults::timestamp, models::Readiness::*},
};

#[test]
fn a_job_that_had_ended_counts_only_if_a_manifest_names_it() {
    let old = [job("migrate", &["Failed=True"])];
    let named = manifests(&[deployment("app0"), old[0].clone()]);
    for (scope, expected) in [(labelled(), RolledOut), (named, TargetFailed)] {
        let mut shop = Shop::new(1, &old).released(&scope, json!({}));
        assert_eq!(shop.roll(0, 1, Ready).outcome(), None);
        assert_eq!(shop.exit(), expected);
    }
}

#[test]
fn with_no_command_too_an_old_job_is_only_mentioned() {
    let mut shop = Shop::new(1, &[job("old", &["Failed=True"])]).released(&labelled(), json!({"baseline": "None"}));
    assert_eq!(shop.pass(0), RolledOut);
    shop.script.assert_says("not judged: Job/old");
}

#[test]
fn a_ttl_clears_no_failure_that_counts() {
    let failed = [job("migrate", &["Failed=True"])];
    let named = manifests(&[deployment("app0"), failed[0].clone()]);
    for (scope, at_baseline, expected) in [
        (named, &["Failed=True"][..], TargetFailed),
        (labelled(), &[], TargetFailed),
        (labelled(), &["Failed=True"], RolledOut),
        (chosen(Chosen::Everything), &[], RolledOut),
    ] {
        let mut shop = Shop::new(1, &[job("migrate", at_baseline)]).released(&scope, json!({}));
        shop.roll(0, 1, Ready);
        shop.set_others(&failed);
        assert_eq!(shop.set_others(&[]).outcome(), None);
        assert_eq!(shop.exit(), expected, "{scope:?} {at_baseline:?}");
    }
}

#[test]
fn a_generated_name_stands_for_a_new_object() {
    let template = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "migrate-"}});
    let earlier = job("migrate-old", &[]);
    let mut shop = Shop::new(0, std::slice::from_ref(&earlier)).released(&manifests(&[template]), json!({}));
    assert_eq!(shop.exit(), TargetNotFound);
    assert_eq!(shop.rows(), ["migrate- Unchanged Blocked"]);
    shop.set_others(&[earlier, job("migrate-new", &["Complete=True"])]);
    assert_eq!(shop.pass(10), RolledOut);
    assert_eq!(shop.rows(), ["migrate-new Added Ok"]);
}

#[test]
fn a_release_of_secrets_alone_is_unverified() {
    let secrets = [member("v1", "Secret", "tls", json!({}))];
    assert_eq!(
        Shop::new(0, &secrets).released(&manifests(&secrets), json!({})).exit(),
        Unverified
    );
}

#[test]
fn the_removal_of_a_finished_job_starts_no_open_release() {
    let mut shop = Shop::new(1, &[job("old", &["Complete=True"])]).released(&chosen(Chosen::Everything), json!({}));
    shop.set_others(&[]);
    shop.exit();
    assert_eq!(shop.pass(30), NeverStarted);
}

#[test]
fn a_job_that_succeeds_may_be_removed_at_once() {
    let mut shop = Shop::new(0, &[]).released(&manifests(&[job("migrate", &[])]), json!({}));
    shop.set_others(&[job("migrate", &["Complete=True"])]);
    shop.set_others(&[]);
    assert_eq!(shop.exit(), RolledOut);
    assert_eq!(shop.rows(), ["migrate Added Ok"]);
}

#[test]
fn what_is_ignored_excluded_scheduled_or_owned_by_a_member_is_no_member() {
    let failed = |name, metadata| merged(job(name, &["Failed=True"]), json!({"metadata": metadata}));
    let by_cron_job = json!([{"kind": "CronJob", "uid": "nightly"}]);
    let manual = json!({"cronjob.kubernetes.io/instantiate": "manual"});
    for (job, expected) in [
        (
            failed("a", json!({"annotations": {"rolloutwatch.io/ignore": "True"}})),
            Unchanged,
        ),
        (failed("excluded", json!({})), Unchanged),
        (failed("a", json!({"ownerReferences": by_cron_job})), Unchanged),
        (failed("a", json!({"ownerReferences": [{"uid": "app0"}]})), Unchanged),
        (
            failed("a", json!({"ownerReferences": [{"uid": "stranger"}]})),
            TargetFailed,
        ),
        (
            failed("a", json!({"ownerReferences": by_cron_job, "annotations": manual})),
            TargetFailed,
        ),
    ] {
        let mut scope = labelled();
        scope.excluded.push(("job".into(), "excluded".into()));
        let mut shop = Shop::new(1, &[]).released(&scope, json!({}));
        shop.set_others(std::slice::from_ref(&job));
        assert_eq!(shop.exit(), expected, "{job}");
    }
}

#[test]
fn a_missing_secret_only_blocks_while_a_job_may_be_making_it() {
    let waiting = json!({"reason": "CreateContainerConfigError", "message": "secret \"tls\" not found"});
    let status = json!({"status": {"containerStatuses": [{"name": "app", "state": {"waiting": waiting}}]}});
    let user = merged(pod("user", "", conditions(&["Ready=False"])), status);
    let user = merged(user, json!({"metadata": {"namespace": "shop", "ownerReferences": []}}));
    let scope = manifests(&[user.clone(), job("maker", &[])]);
    let mut shop = Shop::new(0, &[]).released(&scope, json!({}));
    shop.set_others(&[user.clone(), job("maker", &[])]);
    shop.exit();
    assert_eq!(shop.pass(600), Progressing);
    shop.set_others(&[user, job("maker", &["Complete=True"])]);
    assert_eq!([shop.pass(59), shop.pass(1)], [Progressing, PodFailed]);
}

#[test]
fn a_member_that_shows_nothing_holds_the_release_up_only_if_it_should_report() {
    let silent = member("example.com/v1", "Widget", "w", json!({"spec": {}}));
    let statusless = member("example.com/v1", KIND_WITHOUT_STATUS, "n", json!({}));
    let with_rule = member("cert-manager.io/v1", "Certificate", "c", json!({}));
    for (object, if_unverified, expected) in [
        (statusless, "Wait", [RolledOut; 3]),
        (silent.clone(), "Succeed", [Progressing, Progressing, Unverified]),
        (silent, "Wait", [Progressing; 3]),
        (with_rule, "Succeed", [Progressing; 3]),
        (widget(2, json!({}), Some(1)), "Succeed", [Progressing; 3]),
    ] {
        let objects = [object];
        let mut shop = Shop::new(0, &[]);
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| objects[0][field].as_str().unwrap());
        shop.script.world.apiserver.serve(api_version, kind, true);
        let mut shop = shop.released(&manifests(&objects), json!({"ifUnverified": if_unverified}));
        shop.set_others(&objects);
        assert_eq!([shop.exit(), shop.pass(14), shop.pass(1)], expected, "{kind}");
    }
}

#[test]
fn a_silent_member_that_is_old_and_unchanged_is_not_waited_for() {
    let created = json!({"metadata": {"creationTimestamp": timestamp(-60_000).to_string()}});
    let objects = [member("example.com/v1", "Widget", "w", created)];
    assert_eq!(
        Shop::new(0, &objects).released(&manifests(&objects), json!({})).exit(),
        Unverified
    );
}

#[test]
fn a_status_that_may_be_stale_gets_time_to_turn_bad() {
    let before = [widget(1, json!({"size": 1}), None)];
    let edited = widget(2, json!({"size": 2}), None);
    for (later, expected) in [
        (edited.clone(), Unverified),
        (merged(edited.clone(), conditions(&["Ready=False"])), Progressing),
    ] {
        let mut shop = Shop::new(0, &before).released(&manifests(&before), json!({}));
        shop.set_others(std::slice::from_ref(&edited));
        shop.exit();
        assert_eq!(shop.pass(10), Progressing);
        shop.set_others(&[later]);
        assert_eq!(shop.pass(60), expected);
    }
}

#[test]
fn a_kind_may_be_installed_by_the_release() {
    let objects = [widget(1, json!({}), Some(1))];
    let mut shop = Shop::new(0, &[]).released(&manifests(&objects), json!({}));
    assert_eq!(shop.exit(), TargetNotFound);
    shop.script.assert_says("serves no Widget");
    shop.set_others(&objects);
    assert_eq!(shop.pass(11), RolledOut);
    assert_eq!(shop.rows(), ["w Added Ok"]);
}

#[test]
fn a_service_needs_endpoints_unless_its_workload_wants_no_pods() {
    let idle = json!({"spec": {"replicas": 0, "selector": {"matchLabels": {"app": "idle"}}}, "status": {"observedGeneration": 1}});
    for (selected, expected) in [("idle", Unchanged), ("misspelt", Progressing)] {
        let service = member("v1", "Service", "s", json!({"spec": {"selector": {"app": selected}}}));
        let objects = [merged(deployment("idle"), idle.clone()), service];
        assert_eq!(
            Shop::new(0, &objects).released(&manifests(&objects), json!({})).exit(),
            expected
        );
    }
}

fn helm(objects: &[(&Value, Presence)], hooks: Hooks) -> ReleaseScope {
    let named = |(object, presence): &(&Value, Presence)| NamedObject {
        presence: *presence,
        ..NamedObject::of(object).unwrap().unwrap()
    };
    ReleaseScope {
        objects: objects.iter().map(named).collect(),
        hooks: Some(hooks),
        ..chosen(Chosen::HelmManifest("shop".into()))
    }
}

#[test]
fn a_hook_that_has_failed_and_gone_counts_only_if_it_is_this_releases() {
    let hook = |state| annotated(job("hook", state), json!({"helm.sh/hook": "pre-upgrade"}));
    let app = deployment("app0");
    for (ours, expected) in [("Job/hook", TargetFailed), ("Job/another", RolledOut)] {
        let before = helm(&[(&app, Presence::Undecided)], Hooks::Any);
        let mut shop = Shop::new(1, &[]).released(&before, json!({}));
        let exit = json!({"name": "app", "state": {"terminated": {"exitCode": 7}}});
        let state =
            json!({"metadata": {"namespace": "shop"}, "status": {"phase": "Failed", "containerStatuses": [exit]}});
        let pod = crate::rules::testing::pod("hook-a", "hook", state);
        shop.set_others(&[hook(&[]), pod.clone()]);
        shop.set_others(&[hook(&["Failed=True"]), pod]);
        shop.set_others(&[]);
        assert_eq!(shop.rows()[0], "hook Added Failed");
        assert!(
            shop.script.world.members(shop.script.watch)[0]
                .message
                .contains("with code 7")
        );
        assert_eq!(shop.roll(0, 1, Ready), Progressing);
        shop.replan(&helm(&[(&app, Presence::Required)], Hooks::Named([ours.into()].into())));
        assert_eq!(shop.exit(), expected);
    }
}

#[test]
fn what_a_chart_drops_must_go_unless_helm_keeps_it() {
    let app = deployment("app0");
    for (policy, expected) in [("", Progressing), ("keep", RolledOut)] {
        let old = annotated(
            member("v1", "ConfigMap", "old", json!({})),
            json!({"helm.sh/resource-policy": policy}),
        );
        let before = helm(&[(&app, Presence::Undecided), (&old, Presence::Undecided)], Hooks::Any);
        let mut shop = Shop::new(1, std::slice::from_ref(&old)).released(&before, json!({}));
        shop.replan(&helm(
            &[(&app, Presence::Required), (&old, Presence::MustGo)],
            Hooks::Any,
        ));
        assert_eq!(shop.exit(), expected);
        shop.set_others(&[]);
        assert_eq!(shop.pass(10), RolledOut);
        assert_eq!(shop.rows(), ["old Removed Ok", "app0 Unchanged Ok"]);
    }
}

#[test]
fn a_hook_that_goes_unfinished_has_succeeded_only_if_helm_has() {
    let hook = annotated(job("hook", &[]), json!({"helm.sh/hook": "pre-upgrade"}));
    let scope = helm(&[(&deployment("app0"), Presence::Undecided)], Hooks::Any);
    let mut shop = Shop::new(1, &[]).released(&scope, json!({}));
    shop.set_others(&[hook]);
    shop.set_others(&[]);
    assert_eq!(shop.rows(), ["app0 Unchanged Ok", "hook Added Listed"]);
    assert_eq!(shop.exit(), RolledOut);
    assert_eq!(shop.rows()[0], "hook Added Ok");
}
