//! Targets chosen by label.

use serde_json::{Value, json};

use crate::support::objects::WIDGET;
use crate::support::test_env::TestEnv;
use crate::support::{merged, now};

fn front_tier() -> Value {
    WIDGET.selector(json!({"tier": "front"}))
}

#[test]
fn one_member_starts_the_run_and_all_must_stay_stable_for_ten_seconds() {
    let env = TestEnv::shared();
    let [first, second, outsider] = ["first", "second", "outsider"].map(|name| env.widget(name));
    outsider.patch(json!({"metadata": {"labels": {"tier": "back"}}}));
    outsider.report_ready("False", 1);
    let mut watch = env.arm(json!({"target": front_tier()}));

    first.edit_to_generation(2);
    watch.until_started();
    second.report_ready("False", 1);
    first.report_ready("True", 2);
    watch.waits("only the second to be left", |report| {
        report.mentions("second") && !report.mentions("first")
    });
    let settled = now().into();
    second.report_ready("True", 1);

    assert!(watch.ends("RolledOut").seconds_to_done_from(&settled) >= 10);
}

#[test]
fn a_selector_that_matches_nothing_waits() {
    let env = TestEnv::shared();
    let mut watch = env.watch(json!({"target": front_tier(), "baseline": "None", "stableFor": "0s"}));
    watch.waits_naming(&["tier=front"]);

    env.widget("first");

    watch.ends("RolledOut");
}

#[test]
fn fewer_members_than_min_count_is_not_stable() {
    let env = TestEnv::shared();
    env.widget("first");
    let target = merged(front_tier(), json!({"minCount": 3}));
    let mut watch = env.watch(json!({"target": target, "baseline": "None", "stableFor": "0s"}));
    watch.waits_naming(&["1", "3"]);

    env.widget("second");
    watch.waits_naming(&["2", "3"]);
    env.widget("third");

    watch.ends("RolledOut");
}

#[test]
pub fn a_member_that_leaves_must_be_replaced_unless_min_count_is_lower() {
    let env = TestEnv::shared();
    let [_, second] = ["first", "second"].map(|name| env.widget(name));
    let spec = json!({"target": front_tier(), "stableFor": "0s", "failureGracePeriod": "0s"});
    let mut as_many_as_before = env.arm(spec.clone());
    let mut one_is_enough = env.arm(merged(spec, json!({"target": {"minCount": 1}})));

    second.delete();

    one_is_enough.ends("RolledOut");
    as_many_as_before.waits_as("Progressing");
    env.widget("third");
    as_many_as_before.ends("RolledOut");
}
