//! Wide targets: the work of one event does not grow with them, and what is spared changes no verdict.

use serde_json::{Value, json};

use super::script::Script;
use crate::{
    api::{Reason::*, RolloutWatchStatus},
    cache::IoRequest,
    engine::RunId,
    rules::testing::{conditions, merged, object, pod, waiting, warning},
    run::Transition,
    simulation::{
        faults::{SECOND, timestamp},
        models::{Action, Model, ModelKind, Readiness},
    },
};

const PODS: usize = 200;

fn spec(rest: Value) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"});
    merged(
        json!({"target": target, "baseline": "None", "failureGracePeriod": "30s"}),
        rest,
    )
}

/// Returns a ReplicaSet whose status counts `ready` pods, and its pods, each in the state that `state` gives its number.
fn replica_set(ready: usize, state: impl Fn(usize) -> Value) -> Vec<Value> {
    let status = json!({"observedGeneration": 1, "replicas": PODS, "readyReplicas": ready, "availableReplicas": ready});
    let set = object(
        "apps/v1",
        "ReplicaSet",
        "web",
        "",
        json!({"spec": {"replicas": PODS}, "status": status}),
    );
    let pods = (0..PODS).map(|number| pod(&format!("p{number:03}"), "web", state(number)));
    [set].into_iter().chain(pods).collect()
}

fn with_ready(ready: usize) -> Vec<Value> {
    replica_set(ready, |number| {
        if number < ready {
            json!({})
        } else {
            conditions(&["Ready=False"])
        }
    })
}

fn with_failing(is_failing: impl Fn(usize) -> bool) -> Vec<Value> {
    replica_set(0, |number| {
        if is_failing(number) {
            waiting("ImagePullBackOff")
        } else {
            json!({})
        }
    })
}

#[test]
fn every_pod_of_a_wide_owner_is_counted_though_few_are_diagnosed() {
    let mut script = Script::new(spec(json!({})));
    script.apply(&with_ready(50));
    script.assert_says("149 more objects");
    let updated = script.process().engine.pods_updated();

    script.apply(&with_ready(51));
    script.assert_says("Pod/p051");
    script.assert_says("148 more objects");
    assert_eq!(script.process().engine.pods_updated(), updated + 1);

    // The status may be ahead of the pods, and one pod in the middle is enough.
    let one_unready = |number| {
        if number == 123 {
            conditions(&["Ready=False"])
        } else {
            json!({})
        }
    };
    script.apply(&replica_set(PODS, one_unready));
    assert_eq!(script.pass(60), Progressing);
    script.apply(&with_ready(PODS));
    assert_eq!(script.pass(60), RolledOut);
    script.world.assert_no_leaks();
}

#[test]
fn a_warning_about_a_pod_outside_the_sample_is_seen() {
    let pending = json!({"status": {"phase": "Pending", "conditions": [], "containerStatuses": []}});
    let mut objects = replica_set(0, |_| pending.clone());
    let mut script = Script::new(spec(json!({})));
    script.apply(&objects);

    objects.push(warning("p123", "FailedMount", r#"secret "keys" not found"#, 0));
    script.apply(&objects);
    script.assert_says(r#"secret "keys" not found. Pod/p123 on node-a reports FailedMount"#);
}

#[test]
fn the_grace_period_of_the_first_failing_pod_ends_the_run_though_many_more_fail_later() {
    let mut script = Script::new(spec(json!({})));
    script.apply(&with_failing(|number| number == 150));
    script.pass(20);
    script.apply(&with_failing(|_| true));
    // The Events are listed again, which is no outage, and the sample is made anew.
    let events = *script.process().network.stream_ids().last().unwrap();
    let now = script.world.now;
    script.process().network.execute(IoRequest::Relist(events), now);

    assert_eq!(script.pass(9), Progressing);
    assert_eq!(script.pass(1), PodFailed);
    script.assert_says("Pod/p150");
}

#[test]
fn no_failure_from_before_the_baseline_counts_however_many_there_were() {
    let mut script = Script::new(spec(json!({"baseline": "Immediate"})));
    assert_eq!(script.apply(&with_failing(|number| number < 190)), Armed);
    let edited = |mut objects: Vec<Value>| {
        objects[0]["metadata"]["generation"] = 2.into();
        objects
    };
    script.apply(&edited(with_failing(|number| (100..190).contains(&number))));
    assert_eq!(script.pass(60), Progressing);

    script.apply(&edited(with_failing(|number| {
        (100..190).contains(&number) || number == 195
    })));
    assert_eq!(script.pass(30), PodFailed);
    script.assert_says("Pod/p195");
}

#[test]
fn watches_on_one_target_are_reworded_within_a_second_and_decided_at_once() {
    let mut script = Script::new(spec(json!({"stableFor": "0s"})));
    let others: Vec<RunId> = (0..5)
        .map(|_| script.add_watch(spec(json!({"stableFor": "0s"})), RolloutWatchStatus::default()))
        .collect();
    script.apply(&with_ready(10));
    script.process().transitions.clear();

    (11..30).for_each(|ready| _ = script.apply(&with_ready(ready)));
    script.pass(1);
    for other in &others {
        assert_eq!(script.world.status(*other).message, script.status().message);
        let transitions = &script.process().transitions;
        assert_eq!(transitions.iter().filter(|(run, _)| run == other).count(), 1);
    }

    assert_eq!(script.apply(&with_ready(PODS)), RolledOut);
    assert!(
        others
            .iter()
            .all(|other| script.world.status(*other).reason == RolledOut)
    );
}

#[test]
fn a_deployment_without_history_is_not_judged_for_the_pods_of_others() {
    let mut model = Model::new(ModelKind::Deployment, "web".into());
    model.apply(Action::Reconcile(Readiness::Unready), 0);
    let mut objects = model.objects();
    objects[0]["spec"]["revisionHistoryLimit"] = 0.into();
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "namespace": "shop"});
    let mut script = Script::without_watch();
    script.world.apiserver.replace_all(objects.clone(), 0);
    script.add_watch(
        json!({"target": target, "baseline": "None"}),
        RolloutWatchStatus::default(),
    );
    script.pass(0);
    let judged = script.process().engine.objects_judged();
    let orphan = |name| {
        let labels = json!({"app": "web", "pod-template-hash": "abc"});
        pod(
            name,
            "deleted",
            json!({"metadata": {"namespace": "shop", "labels": labels}}),
        )
    };

    objects.push(orphan("web-api-abc-x8k2p"));
    script.apply(&objects);
    assert_eq!(script.process().engine.objects_judged(), judged);
    objects.push(orphan("web-abc-x8k2p"));
    script.apply(&objects);
    assert_eq!(script.process().engine.objects_judged(), judged + 1);
}

#[test]
fn a_wide_selector_is_summed_up_once_for_many_changes_and_settles_on_time() {
    let mut models: Vec<Model> = (0..40)
        .map(|number| Model::new(ModelKind::Widget, format!("web{number}")))
        .collect();
    let target = merged(
        ModelKind::Widget.reference(false),
        json!({"selector": {}, "namespace": "shop"}),
    );
    let mut script = Script::without_watch();
    script
        .world
        .apiserver
        .replace_all(models.iter().flat_map(Model::objects), 0);
    script.add_watch(json!({"target": target}), RolloutWatchStatus::default());
    assert_eq!(script.pass(0), Armed);
    script.process().transitions.clear();

    for action in [Action::Edit(1), Action::Reconcile(Readiness::Ready)] {
        for index in 0..models.len() {
            models[index].apply(action, 0);
            script.apply(&models.iter().flat_map(Model::objects).collect::<Vec<_>>());
        }
    }
    assert_eq!(script.pass(10), RolledOut);
    assert_eq!(script.status().done_at.clone().unwrap().0, timestamp(10 * SECOND));
    assert_eq!(
        script.transitions(),
        [Transition::Started, Transition::ReasonChanged, Transition::Done]
    );
}

#[test]
fn a_wide_selector_that_turns_stable_just_before_its_deadline_gets_no_more_time_than_a_narrow_one() {
    for (stable_for, verdict) in [("1m", TimedOut), ("5ms", RolledOut)] {
        let mut models: Vec<Model> = (0..40)
            .map(|number| Model::new(ModelKind::Widget, format!("web{number}")))
            .collect();
        let objects = |models: &[Model]| models.iter().flat_map(Model::objects).collect::<Vec<_>>();
        models[0].apply(Action::Relapse, 0);
        let target = merged(
            ModelKind::Widget.reference(false),
            json!({"selector": {}, "namespace": "shop"}),
        );
        let mut script = Script::without_watch();
        script.world.apiserver.replace_all(objects(&models), 0);
        let spec = json!({"target": target, "baseline": "None", "timeout": "10s", "stableFor": stable_for});
        script.add_watch(spec, RolloutWatchStatus::default());
        script.world.run_until(10 * SECOND - 10, |_| false);

        models[0].apply(Action::Reconcile(Readiness::Ready), 0);
        script.apply(&objects(&models));
        assert_eq!(script.pass(1), verdict, "{stable_for}");
    }
}

#[test]
fn warning_events_that_can_be_read_have_only_the_members_judged_again_that_ask_for_them() {
    let mut objects: Vec<Value> = (0..30)
        .map(|number| pod(&format!("p{number}"), "", json!({})))
        .collect();
    let mut script = Script::new(json!({"target": {"apiVersion": "v1", "kind": "Pod", "selector": {}}}));
    assert_eq!(script.apply(&objects), Armed);
    let judged = script.process().engine.objects_judged();

    objects[7] = pod(
        "p7",
        "",
        json!({"status": {"phase": "Pending", "conditions": [], "containerStatuses": []}}),
    );
    objects.push(warning("p7", "FailedMount", "the disk is not attached", 0));
    script.apply(&objects);
    script.assert_says("the disk is not attached");
    assert!(script.process().engine.objects_judged() < judged + 5);
}
