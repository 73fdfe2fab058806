//! A shared cache keeps an object whole only while an expression reads it.

use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::{Reason::*, RolloutWatchStatus},
    engine::Input,
    rules::testing::{merged, object},
    simulation::faults::FaultKind,
};

fn config_maps(value: &str) -> Vec<Value> {
    let config_map = |name: &str| {
        let rest = json!({"metadata": {"labels": {"first": &name[..1]}}, "data": {"value": value}});
        object("v1", "ConfigMap", name, "", rest)
    };
    ["a1", "a2", "b"].map(config_map).into()
}

fn on(target: Value) -> Value {
    json!({"target": merged(json!({"apiVersion": "v1", "kind": "ConfigMap"}), target), "stableFor": "0s"})
}

fn until_two(target: Value) -> Value {
    let target = merged(target, json!({"expressions": {"current": "data.value == '2'"}}));
    merged(on(target), json!({"baseline": "None"}))
}

/// Returns a script whose cache of ConfigMaps is already filled, for a watch that has no expression.
fn with_cache() -> Script {
    let mut script = Script::new(on(json!({"name": "a1"})));
    assert_eq!(script.apply(&config_maps("1")), Armed);
    script
}

fn kept_whole(script: &mut Script) -> Vec<String> {
    let streams: Vec<_> = script.process().engine.streams().collect();
    assert_eq!(streams.len(), 1);
    let whole = streams[0]
        .store
        .in_namespace("")
        .filter(|object| object.whole().is_some());
    whole.map(|object| object.name.to_string()).collect()
}

#[test]
fn only_the_objects_that_an_expression_reads_are_whole_and_only_for_that_long() {
    let mut script = with_cache();
    let by_label = script.add_watch(
        until_two(json!({"selector": {"matchLabels": {"first": "a"}}})),
        RolloutWatchStatus::default(),
    );
    let by_name = script.add_watch(until_two(json!({"name": "a2"})), RolloutWatchStatus::default());
    assert_eq!(script.pass(1), Armed, "an object that turns whole has not changed");
    assert_eq!(kept_whole(&mut script), ["a1", "a2"]);
    assert!(
        script
            .world
            .status(by_name)
            .message
            .contains("data.value == '2' is false")
    );

    script.world.send(Input::Stop(by_label));
    script.pass(0);
    assert_eq!(kept_whole(&mut script), ["a2"]);

    let mut objects = config_maps("1");
    objects[1]["data"]["value"] = "2".into();
    script.apply(&objects);
    assert_eq!(script.world.status(by_name).reason, RolledOut);
    assert_eq!(kept_whole(&mut script), [""; 0]);
}

#[test]
fn an_expression_waits_for_a_cache_that_is_behind_the_object_that_was_fetched() {
    let mut script = with_cache();
    script.begin_fault(FaultKind::Silence);
    script.pass(1);
    script.world.faults.0[0].during.start += 1;
    script.apply(&config_maps("2"));

    script.watch = script.add_watch(until_two(json!({"name": "b"})), RolloutWatchStatus::default());
    assert_eq!(script.pass(1), WaitingForStable);
    assert_eq!(script.pass(5), RolledOut, "the silent stream is replaced");
}

#[test]
fn an_object_that_cannot_be_fetched_is_named_as_the_cause() {
    let mut script = with_cache();
    // The stream is open already, and hears of no error.
    script.begin_fault(FaultKind::SlowReads(60_000));
    script.watch = script.add_watch(until_two(json!({"name": "b"})), RolloutWatchStatus::default());
    assert_eq!(script.pass(20), Disconnected);
    script.assert_says("Cannot read configmaps");
    assert_eq!(script.end_faults(), Progressing);
}
