//! Any resource's condition, and whether it is fresh.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::support::merged;
use crate::support::objects::{Kind, Object, WIDGET, definition};
use crate::support::route::Route;
use crate::support::test_env::TestEnv;
use crate::support::window::repeat_if_late;

#[test]
fn ready_for_an_earlier_generation_waits_and_gives_both() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    widget.edit_to_generation(6);
    widget.report_ready("True", 6);
    let mut watch = env.arm(json!({"target": widget.by_ready_condition()}));

    widget.edit_to_generation(7);
    assert!(watch.waits_naming(&["6", "7"]).is("Started"));
    widget.report_ready("True", 7);

    watch.ends("RolledOut");
}

#[test]
fn a_fresh_first_condition_does_not_vouch_for_a_stale_second() {
    let env = TestEnv::shared();
    let widget = env.object(WIDGET, "cache");
    widget.create(json!({"spec": {}}));
    widget.edit_to_generation(7);
    widget.patch_status(json!({"observedGeneration": 7}));
    widget.report(&[
        json!({"type": "Accepted", "status": "True", "observedGeneration": 7}),
        json!({"type": "Ready", "status": "True", "observedGeneration": 6}),
    ]);

    let mut watch = env.watch(json!({"target": widget.by_ready_condition(), "baseline": "None"}));
    watch.waits_naming(&["6", "7"]);
    widget.report_ready("True", 7);

    watch.ends("RolledOut");
}

#[test]
fn the_generation_in_status_serves_as_a_number_or_a_decimal_string() {
    let env = TestEnv::shared();
    for (name, stale, fresh) in [("number", json!(6), json!(7)), ("string", json!("6"), json!("7"))] {
        let widget = env.object(WIDGET, name);
        widget.create(json!({"spec": {}}));
        widget.edit_to_generation(7);
        widget.patch_status(json!({"observedGeneration": stale}));
        widget.set("Ready", "True");

        let mut watch = env.watch(json!({"target": widget.by_ready_condition(), "baseline": "None"}));
        watch.waits_naming(&["6", "7"]);
        widget.patch_status(json!({"observedGeneration": fresh}));
        watch.ends("RolledOut");
    }
}

#[test]
fn ready_false_at_the_expected_generation_waits() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.by_ready_condition(), "expect": {"generation": 2}}));

    widget.edit_to_generation(2);
    widget.report(&[json!({"type": "Ready", "status": "False", "observedGeneration": 2, "message": "warming up"})]);
    assert!(watch.waits_naming(&["warming up"]).is("Started"));
    widget.report_ready("True", 2);

    watch.ends("RolledOut");
}

#[test]
fn a_generation_past_the_expected_one_succeeds_when_status_catches_up() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let mut watch = env.arm(json!({"target": widget.by_ready_condition(), "expect": {"generation": 7}}));

    widget.edit_to_generation(5);
    widget.report_ready("True", 5);
    assert!(!watch.waits_naming(&["5", "7"]).is("Started"));
    widget.edit_to_generation(9);
    widget.report_ready("True", 8);
    assert!(watch.waits_naming(&["8", "9"]).is("Started"));
    widget.report_ready("True", 9);

    watch.ends("RolledOut");
}

#[test]
fn an_expectation_that_already_holds_is_the_start() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");

    let mut watch = env.watch(json!({"target": widget.by_ready_condition(), "expect": {"generation": 1}}));

    assert_eq!(
        watch.ends("RolledOut").condition("StableBeforeStarting")["reason"],
        "NotRequired"
    );
}

#[test]
fn a_condition_can_be_awaited_as_false() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let target = merged(
        widget.reference(),
        json!({"condition": {"type": "Draining", "status": "False"}}),
    );

    // A missing condition is not a False one.
    let mut watch = env.watch(json!({"target": target, "baseline": "None"}));
    watch.waits_naming(&["Draining"]);
    widget.report(&[json!({"type": "Draining", "status": "True", "observedGeneration": 1, "message": "4 left"})]);
    watch.waits_naming(&["4 left"]);
    widget.report(&[json!({"type": "Draining", "status": "False", "observedGeneration": 1})]);

    watch.ends("RolledOut");
}

#[test]
fn a_target_is_named_by_kind_or_resource_in_any_letter_case() {
    let env = TestEnv::shared();
    let widget = env.widget("cache");
    let names = [
        ("kind", "Widget"),
        ("kind", "widget"),
        ("resource", "widgets"),
        ("resource", "WIDGETS"),
    ];
    let mut watches = names.map(|(field, name)| {
        env.arm(json!({"target": {"apiVersion": "example.com/v1", field: name, "name": "cache"}}))
    });

    widget.edit_to_generation(2);
    widget.report_ready("True", 2);

    for watch in &mut watches {
        watch.ends("RolledOut");
    }
}

/// Ready, with no `observedGeneration` anywhere.
fn widget_without_generations(env: &TestEnv) -> Object {
    let widget = env.object(WIDGET, "cache");
    widget.create(json!({"spec": {}}));
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    widget.patch_status(json!({"conditions": [ready]}));
    widget
}

#[test]
pub fn without_generations_an_edit_waits_for_evidence() {
    let env = TestEnv::shared();
    let widget = widget_without_generations(&env);
    let mut watch = env.arm(json!({"target": widget.by_ready_condition()}));

    widget.edit_to_generation(2);
    let advice = Route::current().spells("ifUnverified", "--if-unverified");
    assert!(watch.waits_naming(&[advice]).is("Started"));
    widget.set("Ready", "False");
    widget.set("Ready", "True");

    watch.ends("RolledOut");
}

#[test]
fn a_moved_transition_time_is_evidence() {
    let env = TestEnv::shared();
    let widget = widget_without_generations(&env);
    let mut watch = env.arm(json!({"target": widget.by_ready_condition()}));

    widget.edit_to_generation(2);
    watch.waits("Started", |report| report.is("Started"));
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": crate::support::now()});
    widget.patch_status(json!({"conditions": [ready]}));

    watch.ends("RolledOut");
}

#[test]
pub fn with_no_evidence_if_unverified_decides() {
    repeat_if_late(10, |window| {
        let env = TestEnv::shared();
        let widget = widget_without_generations(&env);
        let mut lenient = env.arm(json!({"target": widget.by_ready_condition(), "ifUnverified": "Succeed"}));
        let timer = window.start();
        let mut strict = env.arm(json!({"target": widget.by_ready_condition(), "timeout": window.to_string()}));

        widget.edit_to_generation(2);
        timer.check()?;

        lenient.ends("Unverified");
        strict.ends("TimedOut");
        Ok(())
    });
}

#[test]
fn a_target_first_seen_after_its_change_is_fresh_if_status_was_written_later() {
    let env = TestEnv::shared();
    let widget = widget_without_generations(&env);
    let spec = json!({"target": widget.by_ready_condition(), "baseline": "None", "ifUnverified": "Succeed"});
    env.watch(spec.clone()).ends("RolledOut");

    // The times in `managedFields` are whole seconds.
    sleep(Duration::from_secs(1));
    widget.edit_to_generation(2);
    env.watch(spec.clone()).ends("Unverified");

    sleep(Duration::from_secs(1));
    widget.patch_status(json!({"size": 2}));
    env.watch(spec).ends("RolledOut");
}

#[test]
pub fn without_a_status_subresource_a_write_of_status_is_no_start() {
    let dials = Kind::namespaced("example.com/v1", "Dial", "dials");
    let mut crd = definition(dials);
    crd["spec"]["versions"][0]["subresources"].take();
    TestEnv::shared().cluster.install_crd(crd);
    repeat_if_late(5, |window| {
        let env = TestEnv::shared();
        let dial = env.object(dials, "volume");
        dial.create(json!({"spec": {"size": 1}, "status": {"phase": "Ready", "heartbeat": 1}}));
        let mut patient = env.arm(json!({"target": dial.reference()}));
        let timer = window.start();
        let mut hasty = env.arm(json!({"target": dial.reference(), "startTimeout": window.to_string()}));

        assert_eq!(
            dial.patch(json!({"status": {"heartbeat": 2}}))["metadata"]["generation"],
            2
        );
        timer.check()?;
        hasty.ends("NeverStarted");
        dial.patch(json!({"spec": {"size": 2}}));
        patient.waits_naming(&[Route::current().spells("ifUnverified", "--if-unverified")]);
        dial.patch(json!({"status": {"heartbeat": 3}}));

        patient.ends("RolledOut");
        Ok(())
    });
}
