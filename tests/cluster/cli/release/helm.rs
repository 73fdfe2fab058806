//! What only Helm has: hooks, kept objects, failed revisions and rollbacks.

use serde_json::{Value, json};

use super::{Deployer, ReleaseVerdict, Shop};
use crate::cli::details::Logs;
use crate::support::cluster::succeed;
use crate::support::objects::JOB;
use crate::support::releases::{annotated, deployment, job, manifest, with_pod_spec};
use crate::support::test_env::TestEnv;

fn with_each_helm(scenario: impl Fn(&Shop)) {
    for deployer in [Deployer::Helm3, Deployer::Helm4] {
        scenario(&Shop::new(&TestEnv::bare(), deployer));
    }
}

fn hook(job: Value, phase: &str) -> Value {
    let policy = "before-hook-creation,hook-succeeded,hook-failed";
    annotated(
        job,
        json!({"helm.sh/hook": phase, "helm.sh/hook-delete-policy": policy}),
    )
}

#[test]
fn a_hook_that_fails_is_shown_with_its_log_though_helm_deletes_it() {
    with_each_helm(|shop| {
        let logs = Logs::serve(shop.env, "FATAL: column exists\n");
        let migration = |image| {
            hook(
                with_pod_spec(job(image), json!({"nodeSelector": logs.pool})),
                "pre-install,pre-upgrade",
            )
        };
        shop.passes(&[deployment("web:1"), migration("migrate:1")], "RolledOut")
            .has(&["Job/migrate Added Ok"]);

        let command = shop.command(&[deployment("web:2"), migration("migrate:2.exits-3")]);
        shop.shell.exits(4, &format!("release -- {command}")).says(&[
            "CommandFailed: ",
            "FAILED     Job/migrate",
            "code 3",
            "1 unchanged",
            "| FATAL: column exists",
        ]);
        shop.env.object(JOB, "migrate").until("be deleted", Value::is_null);
    });
}

#[test]
fn another_releases_hook_and_workload_are_no_members() {
    with_each_helm(|shop| {
        let mut release = shop.start(&[deployment("web:1"), hook(job("ours:1.held"), "pre-install")], "");
        let own_pod = shop.env.pod_with("ours:1.held");
        let marks = json!({"meta.helm.sh/release-name": "blog", "meta.helm.sh/release-namespace": shop.env.namespace});
        let theirs = shop.env.object(JOB, "theirs");
        theirs.create(hook(job("theirs:1.exits-3"), "pre-install"));
        shop.env
            .object(JOB, "blog")
            .create(annotated(job("blog:1.exits-3"), marks));
        release.until(r#""result":"Failed""#);
        own_pod.steer("exits-0");
        let mut rows = ReleaseVerdict::of(release.exits(0), "RolledOut").rows();
        rows.sort();
        assert_eq!(rows, ["Deployment/web Added Ok", "Job/ours Added Ok"]);
    });
}

#[test]
fn what_helm_keeps_or_leaves_behind_is_not_awaited_and_no_value_is_printed() {
    with_each_helm(|shop| {
        let kept = annotated(deployment("db:1"), json!({"helm.sh/resource-policy": "keep"}));
        let settings = manifest("v1", "ConfigMap", "settings", json!({"data": {"key": "hunter2"}}));
        shop.passes(&[deployment("web:1"), settings.clone(), kept.clone()], "RolledOut");
        let failing = hook(job("check:1.exits-3"), "post-upgrade");
        shop.start(
            &[
                deployment("web:1"),
                settings.clone(),
                kept,
                deployment("extra:1"),
                failing,
            ],
            "",
        )
        .exits(4);

        let printed = shop.start(&[deployment("web:2"), settings], "").exits(0);
        assert!(!printed.mentions("hunter2"), "{printed:?}");
        let verdict = ReleaseVerdict::of(printed, "RolledOut");
        assert_eq!(
            verdict.has(&["Deployment/db Removed Ok"]).rows().len(),
            3,
            "{:#}",
            verdict.0
        );
    });
}

#[test]
fn a_rollback_as_the_command_passes_and_a_release_can_be_judged_afterwards() {
    with_each_helm(|shop| {
        shop.passes(&[deployment("web:1")], "RolledOut");
        shop.fails(&[deployment("web:2.unpullable")], "PodFailed");
        let judge = "release --helm-release shop --failure-grace-period 1s";
        shop.shell.exits(1, judge).says(&["PodFailed: Deployment/web"]);

        let printed = shop
            .shell
            .exits(0, &format!("release -o json -- {} rollback shop 1", shop.helm()));
        ReleaseVerdict::of(printed, "RolledOut").has(&["Deployment/web Changed Ok"]);
        shop.shell.exits(0, judge).says(&["RolledOut", "1 unchanged"]);
    });
}

#[test]
fn the_release_of_a_script_is_named_by_flag_and_helms_own_variables_count() {
    let (env, other) = (TestEnv::bare(), TestEnv::bare());
    let shop = Shop::new(&env, Deployer::Helm4);
    shop.command(&[deployment("web:1")]);
    let mut release = shop
        .shell
        .command("release --helm-release shop -- sh -c 'helm install shop ./shop'");
    let printed = succeed(release.env("HELM_NAMESPACE", &other.namespace));
    assert!(
        printed.starts_with(&format!("Release shop in namespace {} (context ", other.namespace)),
        "{printed}"
    );
    assert!(printed.contains("1 added"), "{printed}");
}

#[test]
fn a_failed_revision_fails_the_release_though_the_script_hides_it() {
    with_each_helm(|shop| {
        shop.passes(&[deployment("web:1")], "RolledOut");
        let upgrade = shop.command(&[deployment("web:2"), hook(job("migrate:1.unpullable"), "pre-upgrade")]);
        for flag in ["--atomic", ""] {
            let script = format!("{upgrade} --timeout 3s {flag} || true");
            let printed = shop
                .shell
                .exits(4, &format!("release --helm-release shop -- sh -c '{script}'"));
            printed.says(&["CommandFailed: ", "The command succeeded, but revision"]);
        }
        let judged = shop.shell.exits(0, "release --helm-release shop");
        judged.says(&["whose revision 4 is failed"]);
    });
}

#[test]
fn a_revision_that_comes_after_the_command_may_drop_an_object() {
    let env = TestEnv::bare();
    let shop = Shop::new(&env, Deployer::Helm4);
    shop.passes(&[deployment("web:1"), deployment("old:1")], "RolledOut");
    let upgrade = shop.command(&[deployment("web:1"), deployment("new:1")]);
    let asking = "release -o json --helm-release shop --start-timeout 5m --stable-for 3s -- true";
    let mut release = shop.shell.start(asking);
    release.until(r#""reason":"Armed""#);
    shop.shell.exits(0, &format!("release -- {upgrade}"));
    ReleaseVerdict::of(release.exits(0), "RolledOut").has(&["Deployment/new Added Ok", "Deployment/old Removed Ok"]);
}

#[test]
fn a_cluster_scoped_object_is_the_same_under_any_namespace() {
    let env = TestEnv::bare();
    let shop = Shop::new(&env, Deployer::Helm4);
    let role = |namespace: &str| {
        let metadata = json!({"metadata": {"namespace": namespace}});
        manifest("rbac.authorization.k8s.io/v1", "ClusterRole", &env.namespace, metadata)
    };
    shop.passes(&[role("default")], "RolledOut");
    assert_eq!(shop.passes(&[role(&env.namespace)], "RolledOut").rows().len(), 1);
}

#[test]
fn helm_is_asked_again_after_an_outage() {
    let env = TestEnv::bare();
    let shop = Shop::new(&env, Deployer::Helm4);
    shop.command(&[deployment("web:1")]);
    let script = r#"#!/bin/sh
if [ "$1" = history ] && rm outage; then exit 1; fi
if [ "$1" = install ]; then touch outage; fi
exec helm "$@"
"#;
    shop.shell.write("helm", script);
    succeed(
        std::process::Command::new("chmod")
            .arg("+x")
            .arg(shop.shell.directory.join("helm")),
    );
    shop.shell
        .exits(0, "release -- ./helm install shop ./shop")
        .says(&["1 added"]);
    assert!(!shop.shell.directory.join("outage").exists());
}
