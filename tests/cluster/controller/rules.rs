//! RolloutRules in a cluster: their validation, their status, and who may read and write them.

use serde_json::{Value, json};

use crate::support::cluster::{run_with_input, succeed};
use crate::support::objects::{CRD, Kind, Object, ROLLOUT_RULE, definition};
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;
use crate::support::{condition, in_repository, merged, widgets};

/// Each test has a kind of its own, because a rule holds in every namespace.
fn install(env: &TestEnv, name: &'static str, plural: &'static str) -> Object {
    let kind = Kind::namespaced("example.com/v1", name, plural);
    env.cluster.install_crd(definition(kind));
    let object = env.object(kind, "shop");
    object.create_ready();
    object
}

fn create_rule(env: &TestEnv, name: &str, spec: Value) -> Object {
    let rule = env.object(ROLLOUT_RULE, &format!("{}-{name}", env.namespace));
    rule.create(json!({"spec": spec}));
    rule
}

/// Returns the message of the Ready condition.
#[track_caller]
fn until_reason(rule: &Object, reason: &str) -> String {
    let rule = rule.until(reason, |rule| {
        let ready = condition(&rule["status"], "Ready");
        ready["reason"] == reason && ready["observedGeneration"] == rule["metadata"]["generation"]
    });
    let ready = condition(&rule["status"], "Ready");
    assert_eq!(ready["status"] == "True", reason == "InUse");
    ready["message"].as_str().unwrap().into()
}

fn is_live(kind: &str) -> Value {
    json!({"kinds": [kind], "stable": [{"field": "status.stage", "values": ["Live"]}]})
}

#[test]
fn a_rule_judges_the_next_watch_and_the_command_of_any_user() {
    let env = TestEnv::shared();
    let shop = install(&env, "Storefront", "storefronts");
    let rule = create_rule(&env, "live", is_live("Storefront.example.com"));
    let mut watch = env.store("shop", json!({"target": shop.reference(), "baseline": "None"}));
    watch.waits_naming(&["status.stage"]);

    let tenant = env.tenant(&["storefronts.example.com"]);
    let check = env
        .cluster
        .rolloutwatch(&tenant)
        .args(["check", "storefront/shop"])
        .output();
    let printed = String::from_utf8(check.unwrap().stdout).unwrap();
    assert!(printed.starts_with("progressing"), "{printed}");
    assert!(printed.contains(&format!("[cluster/{}]", rule.name)), "{printed}");
    assert!(printed.contains("no access to deployments"), "{printed}");

    shop.patch_status(json!({"stage": "Live"}));
    watch.ends("RolledOut");
}

#[test]
fn a_rule_that_is_broken_or_younger_says_so_and_changes_nothing() {
    let env = TestEnv::shared();
    let shop = install(&env, "Kiosk", "kiosks");
    let mut watch = env.arm(json!({"target": shop.reference()}));
    let kinds = ["Kiosk.example.com"];
    let broken = create_rule(&env, "a", json!({"kinds": kinds, "waiting": [{"cel": "status.a =="}]}));
    let built_in = create_rule(&env, "b", is_live("Deployment.apps"));
    let older = create_rule(&env, "c", json!({"kinds": kinds, "stable": [{"condition": "Ready"}]}));
    let younger = create_rule(&env, "d", is_live(kinds[0]));

    assert!(until_reason(&broken, "Invalid").contains("spec.waiting[0].cel: syntax error"));
    assert!(until_reason(&built_in, "Invalid").contains("spec.kinds[0]"));
    until_reason(&older, "InUse");
    assert!(until_reason(&younger, "Conflict").contains(&older.name));
    let mut other = env.store("other", json!({"target": shop.reference(), "baseline": "None"}));
    other.ends("RolledOut");

    older.delete();
    until_reason(&younger, "InUse");
    watch.waits_naming(&["became unstable", "status.stage"]);
    assert!(!watch.latest().is("Started"));
}

#[test]
fn owns_looks_through_a_kind_of_another_group() {
    let env = TestEnv::shared();
    let shop = install(&env, "Arcade", "arcades");
    let tier = env.object(Kind::namespaced("tiers.example.com/v1", "Tier", "tiers"), "front");
    env.cluster.install_crd(definition(tier.kind));
    env.cluster.let_controller_read("tiers.example.com");
    let owns = ["Tier.tiers.example.com"];
    create_rule(&env, "owns", json!({"kinds": ["Arcade.example.com"], "owns": owns}));
    tier.create(widgets::owned_by(&shop));
    let web = env.deployment(1, json!({}));
    tier.adopt(&web);
    let mut watch = env.arm(json!({"target": shop.reference(), "failureGracePeriod": "1s"}));
    watch.waits("access to tiers", |report| !report.mentions("No access"));

    web.set_image("web:2.unpullable");

    watch.ends("PodFailed");
}

#[test]
fn kubectl_refuses_a_senseless_rule_by_its_field_and_accepts_the_whole_catalog() {
    let env = TestEnv::shared();
    for (field, edit) in [
        ("spec.kinds", json!({"kinds": []})),
        ("spec.kinds", json!({"kinds": ["Secret"]})),
        ("spec.kinds", json!({"kinds": ["webapps.example.com"]})),
        ("spec.kinds[0]", json!({"kinds": ["*"]})),
        ("spec.owns", json!({"owns": ["Secret"]})),
        ("spec.stabel", json!({"stabel": []})),
        (
            "spec.stable[0]",
            json!({"stable": [{"condition": "Ready", "cel": "true"}]}),
        ),
        (
            "spec.stable[0].values",
            json!({"stable": [{"condition": "Ready", "values": ["a"]}]}),
        ),
        (
            "spec.failing[0].status",
            json!({"failing": [{"condition": "Ready", "status": false}]}),
        ),
        ("spec.waiting[0].field", json!({"waiting": [{"field": "status..a"}]})),
        ("spec.waiting[0].cel", json!({"waiting": [{"cel": "a".repeat(5000)}]})),
        (
            "spec.reconciling",
            json!({"reconciling": [{"condition": "Reconciling"}]}),
        ),
        ("spec.stableFor", json!({"stableFor": "soon"})),
    ] {
        let spec = merged(is_live("WebApp.example.com"), edit);
        let rule = json!({"apiVersion": ROLLOUT_RULE.api_version, "kind": "RolloutRule", "metadata": {"name": "a"}, "spec": spec});
        let mut apply = env.kubectl(&["apply", "--dry-run=server", "-f", "-"]);
        let output = run_with_input(&mut apply, &rule.to_string());
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && complaint.contains(field),
            "{rule}: {complaint}"
        );
    }
    let catalog = in_repository("src/rules/catalog");
    succeed(env.kubectl(&["apply", "--dry-run=server", "-f"]).arg(catalog));
}

#[test]
fn only_administrators_may_write_a_rule() {
    let env = TestEnv::shared();
    let user = env.namespace.as_str();
    let binding = [
        "create",
        "clusterrolebinding",
        user,
        "--clusterrole=admin",
        "--user",
        user,
    ];
    succeed(&mut env.kubectl(&binding));
    env.cluster.until_allowed(user, "create rolloutwatches");
    assert!(env.cluster.allows(user, "watch rolloutrules"));
    for user in [user, "system:serviceaccount:rolloutwatch:rolloutwatch"] {
        for verb in ["create", "update", "patch", "delete"] {
            assert!(
                !env.cluster.allows(user, &format!("{verb} rolloutrules")),
                "{user} may {verb}"
            );
        }
    }
}

#[test]
fn without_the_crd_of_rules_the_controller_works_and_says_so_once() {
    let env = TestEnv::private(&[]);
    let definition = env.object(CRD, "rolloutrules.rolloutwatch.io");
    definition.delete();
    definition.until("be gone", Value::is_null);
    let controller = env.start_controller(&[]);
    let spec = json!({"target": env.widget("shop").reference(), "baseline": "None", "stableFor": "5s"});
    env.store("shop", spec).ends("RolledOut");

    let mentions = || controller.process.log().matches("cannot read RolloutRules").count();
    assert_eq!(poll(|| Some(mentions()).filter(|count| *count > 0)), Some(1));
    assert_eq!(
        controller.process.log().matches("WARN").count(),
        1,
        "{}",
        controller.process.log()
    );
}
