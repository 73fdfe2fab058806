//! Deployments chosen by label.

use serde_json::{Value, json};

use crate::support::merged;
use crate::support::objects::{DEPLOYMENT, Object};
use crate::support::test_env::TestEnv;

fn member(env: &TestEnv, name: &str) -> Object {
    let member = env.object(DEPLOYMENT, name);
    member.create_workload("app:1", json!({"replicas": 1})).until_updated(1);
    member.patch(json!({"metadata": {"labels": {"part-of": "shop"}}}));
    member
}

fn shop(more: Value) -> Value {
    let spec = json!({"target": DEPLOYMENT.selector(json!({"part-of": "shop"})), "stableFor": "0s"});
    merged(spec, more)
}

#[test]
fn a_selector_that_matches_no_workload_waits_for_one() {
    let env = TestEnv::shared();
    let mut watch = env.watch(shop(json!({"baseline": "None"})));
    watch.waits_naming(&["part-of=shop"]);

    member(&env, "cart");

    watch.ends("RolledOut");
}

#[test]
fn a_member_that_leaves_midway_is_awaited_unless_min_count_is_lower() {
    let env = TestEnv::shared();
    let [cart, search] = ["cart", "search"].map(|name| member(&env, name));
    let mut all = env.arm(shop(json!({"failureGracePeriod": "0s"})));
    let mut any = env.arm(shop(json!({"failureGracePeriod": "0s", "target": {"minCount": 1}})));
    cart.set_image("app:2.held");
    let pod = env.pod_with("app:2.held");
    any.waits_naming(&[&pod.name]);

    search.delete();
    pod.steer("ready");

    any.ends("RolledOut");
    all.waits("only the missing member to be left", |report| {
        report.is("Started") && !report.mentions(&pod.name)
    });
    member(&env, "catalog");
    all.ends("RolledOut");
}

#[test]
pub fn one_failing_member_fails_the_run_unless_it_is_excluded() {
    let env = TestEnv::shared();
    let [cart, search] = ["cart", "search"].map(|name| member(&env, name));
    let mut all = env.arm(shop(json!({})));
    let mut others = env.arm(shop(json!({"target": {"exclude": ["search"]}})));

    search.set_image("App:2");
    all.ends("PodFailed").assert_mentions(&[&env.pod_with("App:2").name]);
    cart.set_image("app:2");

    others.ends("RolledOut");
}

#[test]
fn undoing_one_member_is_rolled_back() {
    let env = TestEnv::shared();
    let [cart, _] = ["cart", "search"].map(|name| member(&env, name));
    let mut watch = env.arm(shop(json!({})));
    cart.set_image("app:2.held");
    watch.until_started();

    cart.set_image("app:1");

    watch.ends("RolledBack").assert_mentions(&["cart"]);
}
