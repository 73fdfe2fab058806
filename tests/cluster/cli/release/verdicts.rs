//! Good and bad releases, each made with kubectl, with Helm 3 and with Helm 4.

use serde_json::{Value, json};

use super::{Deployer, ReleaseVerdict, Shop};
use crate::support::cluster::succeed;
use crate::support::merged;
use crate::support::objects::{CRD, DEPLOYMENT, WIDGET};
use crate::support::releases::{deployment, job, manifest, with_pod_spec, workload};
use crate::support::test_env::TestEnv;

macro_rules! with_each_deployer {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use super::{Deployer, Shop, TestEnv};

            #[test]
            fn with_kubectl() {
                super::$scenario(&Shop::new(&TestEnv::bare(), Deployer::Kubectl));
            }

            #[test]
            fn with_helm_3() {
                super::$scenario(&Shop::new(&TestEnv::bare(), Deployer::Helm3));
            }

            #[test]
            fn with_helm_4() {
                super::$scenario(&Shop::new(&TestEnv::bare(), Deployer::Helm4));
            }
        }
    )*};
}

with_each_deployer!(
    an_install_and_its_upgrades_pass,
    a_slow_migration_is_awaited,
    a_broken_image_fails_and_fails_again_until_it_is_fixed,
    a_crash_after_turning_ready_fails,
    a_misspelt_volume_fails,
    a_failed_migration_fails_and_fails_again,
    a_rollback_by_someone_else_fails,
    a_custom_resource_must_turn_ready,
    a_crd_may_arrive_with_its_objects,
    kinds_that_never_report_hold_nothing_up,
    members_may_be_in_several_namespaces,
    a_command_that_fails_halfway_gets_its_table,
);

fn shop_of(web: &str, db: &str) -> Vec<Value> {
    let service = json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}});
    vec![
        deployment(web),
        deployment("api:1"),
        workload("StatefulSet", db),
        job("migrate:1"),
        manifest("v1", "Service", "web", service),
        deployment("cart:1"),
    ]
}

fn an_install_and_its_upgrades_pass(shop: &Shop) {
    let installed = shop.passes(&shop_of("web:1", "db:1"), "RolledOut");
    assert_eq!(
        installed.rows().iter().filter(|row| row.ends_with(" Added Ok")).count(),
        6
    );

    let same = shop.passes(&shop_of("web:1", "db:1"), "Unchanged");
    assert_eq!(
        same.rows().iter().filter(|row| row.ends_with(" Unchanged Ok")).count(),
        6
    );

    let upgraded = shop.passes(&shop_of("web:2", "db:1"), "RolledOut");
    upgraded
        .has(&["Deployment/web Changed Ok", "Service/web Unchanged Ok"])
        .says("1 changed");
    let web = &upgraded.0["members"][0];
    assert_eq!(
        [&web["previousImages"], &web["images"]],
        [&json!(["web:1"]), &json!(["web:2"])]
    );
    assert!(
        web["seconds"].is_u64() && web["namespace"] == *shop.env.namespace,
        "{web}"
    );

    let mut objects = shop_of("web:2", "db:2");
    shop.passes(&objects, "RolledOut")
        .has(&["StatefulSet/db Changed Ok"])
        .says("1 changed");

    objects.pop();
    if shop.deployer == Deployer::Kubectl {
        let prune = "--prune -l part-of=shop --prune-allowlist apps/v1/Deployment";
        let printed = shop
            .shell
            .exits(0, &format!("release -o json -- {} {prune}", shop.command(&objects)));
        assert_eq!(ReleaseVerdict::of(printed, "Unchanged").rows().len(), 5);
    } else {
        shop.passes(&objects, "RolledOut").has(&["Deployment/cart Removed Ok"]);
    }
    shop.env.object(DEPLOYMENT, "cart").until("be gone", Value::is_null);
}

fn a_slow_migration_is_awaited(shop: &Shop) {
    shop.passes(&[deployment("web:1")], "RolledOut");
    let mut release = shop.start(&[deployment("web:1"), job("migrate:2.held")], "");
    release.until(r#""result":"Blocked""#);
    shop.env.pod_with("migrate:2.held").steer("exits-0");
    ReleaseVerdict::of(release.exits(0), "RolledOut").has(&["Job/migrate Added Ok", "Deployment/web Unchanged Ok"]);
}

fn a_broken_image_fails_and_fails_again_until_it_is_fixed(shop: &Shop) {
    let with_api = |image| [deployment("web:1"), deployment(image)];
    shop.passes(&with_api("api:1"), "RolledOut");
    for change in ["Changed", "Unchanged"] {
        shop.fails(&with_api("api:2.unpullable"), "PodFailed")
            .has(&[
                &format!("Deployment/api {change} Failed"),
                "Deployment/web Unchanged Ok",
            ])
            .says("api:2.unpullable");
    }
    shop.passes(&with_api("api:3"), "RolledOut")
        .has(&["Deployment/api Changed Ok"]);
}

fn a_crash_after_turning_ready_fails(shop: &Shop) {
    let unprobed = json!({"containers": [{"name": "app", "image": "api:1.exits-3.after-2"}]});
    let objects = [with_pod_spec(deployment("api:1"), unprobed)];
    shop.fails(&objects, "PodFailed")
        .has(&["Deployment/api Added Failed"])
        .says("code 3");
}

fn a_misspelt_volume_fails(shop: &Shop) {
    let volumes = json!({"volumes": [{"name": "settings", "configMap": {"name": "setings"}}]});
    let objects = [
        with_pod_spec(deployment("api:1"), volumes),
        manifest("v1", "ConfigMap", "settings", json!({})),
    ];
    shop.fails(&objects, "PodFailed").says(r#""setings" not found"#);
}

fn a_failed_migration_fails_and_fails_again(shop: &Shop) {
    for change in ["Added", "Unchanged"] {
        shop.fails(&[deployment("web:1"), job("migrate:1.exits-3")], "TargetFailed")
            .has(&[&format!("Job/migrate {change} Failed")])
            .says("code 3");
    }
}

fn a_rollback_by_someone_else_fails(shop: &Shop) {
    shop.passes(&[deployment("web:1")], "RolledOut");
    let mut release = shop.start(&[deployment("web:2.held")], "");
    shop.env.pod_with("web:2.held");
    succeed(&mut shop.env.kubectl(&["rollout", "undo", "deploy/web"]));
    ReleaseVerdict::of(release.exits(1), "RolledBack").has(&["Deployment/web Changed Failed"]);
}

fn a_custom_resource_must_turn_ready(shop: &Shop) {
    let widget = shop.env.object(WIDGET, "cache");
    for (generation, report, code, reason) in [
        (1, json!({"type": "Ready", "status": "True"}), 0, "RolledOut"),
        (
            2,
            json!({"type": "Stalled", "status": "True", "message": "no such size"}),
            1,
            "TargetFailed",
        ),
    ] {
        let cache = manifest(
            "example.com/v1",
            "Widget",
            "cache",
            json!({"spec": {"size": generation}}),
        );
        let flags = "--if-unverified Wait --failure-grace-period 1s";
        let mut release = shop.start(&[deployment("web:1"), cache], flags);
        widget.until("be applied", |widget| widget["metadata"]["generation"] == generation);
        widget.report_ready("False", generation);
        widget.report(&[merged(report, json!({"observedGeneration": generation}))]);
        let verdict = ReleaseVerdict::of(release.exits(code), reason);
        verdict.has(&[["Widget/cache Added Ok", "Widget/cache Changed Failed"][code as usize]]);
    }
}

/// kubectl and Helm each fail if a CRD is not served yet when they come to its objects, so the command is repeated.
fn a_crd_may_arrive_with_its_objects(shop: &Shop) {
    let group = format!("{}.example.org", shop.env.namespace);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": group, "scope": "Namespaced", "names": {"kind": "Note", "plural": "notes"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let crd = manifest(
        CRD.api_version,
        CRD.name,
        &format!("notes.{group}"),
        json!({"spec": spec}),
    );
    let note = manifest(&format!("{group}/v1"), "Note", "hello", json!({}));
    std::fs::create_dir(shop.shell.directory.join("shop/crds")).unwrap();
    shop.shell.write("shop/crds/notes.json", crd);
    let script = format!("until {}; do :; done", shop.command(&[note]));
    let verdict = if shop.deployer == Deployer::Kubectl {
        let line = format!("release -o json -f shop/crds -k shop -- sh -c 'kubectl apply -f shop/crds && {script}'");
        let verdict = ReleaseVerdict::of(shop.shell.exits(0, &line), "RolledOut");
        verdict.has(&[&format!("CustomResourceDefinition/notes.{group} Added Ok")]);
        verdict
    } else {
        let line = format!("release -o json --helm-release shop -- sh -c '{script}'");
        ReleaseVerdict::of(shop.shell.exits(0, &line), "RolledOut")
    };
    verdict.has(&["Note/hello Added Ok"]);
}

fn kinds_that_never_report_hold_nothing_up(shop: &Shop) {
    let mut objects = vec![
        manifest("v1", "ConfigMap", "settings", json!({})),
        manifest("v1", "Secret", "password", json!({"stringData": {"key": "hunter2"}})),
        manifest("v1", "ServiceAccount", "shop", json!({})),
        manifest(
            "networking.k8s.io/v1",
            "NetworkPolicy",
            "closed",
            json!({"spec": {"podSelector": {}}}),
        ),
    ];
    shop.passes(&objects, "RolledOut")
        .has(&["ConfigMap/settings Added Ok", "Secret/password Unchanged Listed"]);
    objects.push(manifest("example.com/v1", "Widget", "silent", json!({})));
    shop.passes(&objects, "Unverified")
        .has(&["Widget/silent Added Unverified"])
        .says("Widget/silent");
}

fn members_may_be_in_several_namespaces(shop: &Shop) {
    let other = TestEnv::bare();
    let elsewhere = |image| merged(deployment(image), json!({"metadata": {"namespace": other.namespace}}));
    let installed = shop.passes(&[deployment("web:1"), elsewhere("web:1")], "RolledOut");
    assert_eq!(installed.rows(), ["Deployment/web Added Ok"; 2]);
    shop.fails(&[deployment("web:1"), elsewhere("web:2.unpullable")], "PodFailed")
        .says(&format!("Deployment/web in {}", other.namespace));
}

fn a_command_that_fails_halfway_gets_its_table(shop: &Shop) {
    shop.passes(&[deployment("api:1"), deployment("web:1")], "RolledOut");
    let invalid = merged(deployment("web:2"), json!({"spec": {"replicas": -1}}));
    let printed = shop.start(&[deployment("api:2.held"), invalid], "").exits(4);
    printed.says(&["exited with code 1"]);
    let rows = ReleaseVerdict::of(printed, "CommandFailed").rows();
    assert!(rows[0].starts_with("Deployment/api Changed"), "{rows:?}");
    assert_eq!(rows[1], "Deployment/web Unchanged Ok");
}

#[test]
fn a_service_whose_port_no_pod_has_is_waited_for() {
    let env = TestEnv::bare();
    let shop = Shop::new(&env, Deployer::Kubectl);
    let objects = |target: Value| {
        let spec = json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": target}]}});
        [deployment("web:1"), manifest("v1", "Service", "web", spec)]
    };
    let mut release = shop.start(&objects("misspelt".into()), "");
    release.until("has a port that a targetPort names");
    shop.passes(&objects(8080.into()), "RolledOut");
    ReleaseVerdict::of(release.exits(0), "RolledOut");
}
