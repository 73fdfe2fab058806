//! Shared caches: when a run believes them, what an event costs, and that nothing is left open.

use serde_json::{Value, json};

use super::script::{Script, renamed, widget, widget_reference};
use crate::{
    api::{Reason::*, RolloutWatchStatus},
    rules::testing::{merged, object, pod},
    run::Transition,
    simulation::{
        faults::{FOR_EVER, Fault, FaultKind},
        models::{Action, Model, ModelKind, Readiness},
    },
};

fn objects_of(models: &[Model]) -> Vec<Value> {
    let without_namespace = |object| merged(object, json!({"metadata": {"namespace": null}}));
    models.iter().flat_map(Model::objects).map(without_namespace).collect()
}

#[test]
fn a_baseline_is_not_taken_from_a_cache_that_is_older_than_the_watch() {
    let mut script = Script::new(json!({"expect": {"generation": 9}}));
    script.apply(&[widget(1, 1, 1, true)]);
    script.begin_fault(FaultKind::Lag("widgets"));
    script.apply(&[widget(2, 2, 2, true)]);
    script.pass(1);

    script.watch = script.add_watch(json!({}), RolloutWatchStatus::default());
    assert_eq!(script.pass(10), Disconnected);
    assert_eq!(script.end_faults(), Armed);
    assert_eq!(script.pass(60), Armed, "the change from before the watch is no start");
}

#[test]
fn a_resumed_run_does_not_take_an_older_cache_for_a_rollback() {
    let mut elsewhere = Script::new(json!({}));
    elsewhere.apply(&[widget(1, 1, 1, true)]);
    assert_eq!(elsewhere.apply(&[widget(2, 2, 2, false)]), Progressing);

    let mut script = Script::new(json!({"expect": {"generation": 9}}));
    script.apply(&[widget(1, 1, 1, true)]);
    script.begin_fault(FaultKind::Lag("widgets"));
    script.apply(&[widget(2, 2, 2, false)]);
    script.pass(1);
    script.watch = script.add_watch(json!({}), elsewhere.status().clone());
    assert_eq!(script.pass(10), Disconnected);
    script.end_faults();
    assert_eq!(script.apply(&[widget(2, 2, 2, true)]), RolledOut);
}

#[test]
fn a_revision_that_is_seen_before_its_owner_reaches_it_is_no_rollback() {
    for kind in [ModelKind::Deployment, ModelKind::StatefulSet] {
        let target = merged(kind.reference(false), json!({"name": "web0"}));
        let mut script = Script::new(json!({"target": target, "baseline": "None"}));
        let mut models = [Model::new(kind, "web0".into())];
        let mut roll_out = |revision, readiness| {
            models[0].apply(Action::Edit(revision), 0);
            models[0].apply(Action::Reconcile(readiness), 0);
            objects_of(&models)
        };
        // The owner is listed and then lags, while its history is listed only after the next change.
        script.world.apiserver.replace_all(roll_out(1, Readiness::Unready), 0);
        script.begin_fault(FaultKind::Lag(kind.resources()[1]));
        script.world.faults.0.clear();
        script.world.faults.0.push(Fault {
            kind: FaultKind::Lag(kind.resources()[0]),
            during: 0..FOR_EVER,
        });
        script.apply(&roll_out(2, Readiness::Unready));
        assert_eq!(script.pass(1), Progressing, "{kind:?}");

        script.end_faults();
        script.apply(&roll_out(2, Readiness::Ready));
        assert_eq!(script.pass(20), RolledOut, "{kind:?}");
    }
}

#[test]
fn a_service_does_not_succeed_on_stale_endpoint_slices() {
    let objects = |selector: &str, ready: bool| {
        let endpoints = json!({"endpoints": [{"conditions": {"ready": ready}}]});
        [
            object(
                "v1",
                "Service",
                "web",
                "",
                json!({"spec": {"selector": {"app": selector}}}),
            ),
            object("discovery.k8s.io/v1", "EndpointSlice", "web-a", "web", endpoints),
        ]
    };
    let mut script = Script::new(json!({"target": {"apiVersion": "v1", "kind": "Service", "name": "web"}}));
    assert_eq!(script.apply(&objects("blue", true)), Armed);
    script.begin_fault(FaultKind::Lag("endpointslices"));
    script.apply(&objects("green", false));

    assert_eq!(script.pass(30), Disconnected);
    assert_eq!(script.end_faults(), Progressing);
    assert_eq!(script.apply(&objects("green", true)), RolledOut);
}

#[test]
fn a_cache_that_is_ahead_of_a_restored_etcd_confirms_nothing() {
    // With enough writes after the restore, etcd's version is higher than the cache's again.
    for later_writes in [0, 5] {
        let mut script = Script::new(json!({"baseline": "None", "stableFor": "20s"}));
        script.apply(&[widget(1, 1, 1, false)]);
        let mut backup = script.world.apiserver.clone();
        assert_eq!(script.apply(&[widget(1, 1, 1, true)]), Settling);

        for write in 0..later_writes {
            backup.replace_all([widget(1, 1, 1, false), pod(&format!("p{write}"), "", json!({}))], 0);
        }
        script.world.apiserver = backup;

        assert_eq!(script.pass(60), Progressing, "{later_writes}");
    }
}

#[test]
fn a_run_that_ends_as_its_streams_open_leaves_none_open() {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web0", "expressions": {"current": "spec.misspelt()"}});
    let mut script = Script::new(json!({"target": target}));
    let deployment = merged(
        Model::new(ModelKind::Deployment, "web0".into()).objects().remove(0),
        json!({"metadata": {"namespace": null}}),
    );

    assert_eq!(script.apply(&[deployment]), InvalidSpec);
    assert!(script.process().engine.is_idle());
    assert_eq!(script.process().network.open_tasks(), 0);
}

#[test]
fn a_pod_event_judges_only_its_owner_and_only_once_for_all_runs() {
    let mut models: Vec<Model> = (0..50)
        .map(|number| Model::new(ModelKind::Deployment, format!("web{number}")))
        .collect();
    let spec = json!({"target": {"apiVersion": "apps/v1", "kind": "Deployment", "selector": {}}});
    let mut script = Script::new(spec.clone());
    let others = [(); 2].map(|()| script.add_watch(spec.clone(), RolloutWatchStatus::default()));
    assert_eq!(script.apply(&objects_of(&models)), Armed);
    let judged_before = script.process().engine.objects_judged();

    models[7].apply(Action::Relapse, 0);
    script.apply(&objects_of(&models));
    assert_eq!(script.process().engine.objects_judged(), judged_before + 1);
    // The round that was put off judges nothing again.
    script.pass(1);
    assert_eq!(script.process().engine.objects_judged(), judged_before + 1);
    for watch in others.into_iter().chain([script.watch]) {
        assert!(script.world.status(watch).message.contains("web7 became unstable"));
    }

    models[7].apply(Action::Reconcile(Readiness::Ready), 0);
    let mut with_stranger = objects_of(&models);
    script.apply(&with_stranger);
    with_stranger.push(pod("stranger", "nobody", json!({})));
    script.apply(&with_stranger);
    assert_eq!(script.process().engine.objects_judged(), judged_before + 2);
}

#[test]
fn an_undisturbed_run_on_one_object_announces_each_stage_once_and_needs_no_read() {
    let mut script = Script::new(json!({}));
    for state in [
        widget(1, 1, 1, true),
        widget(2, 2, 1, true),
        widget(2, 2, 2, false),
        widget(2, 2, 2, true),
    ] {
        script.apply(&[state]);
    }
    assert_eq!(
        script.transitions(),
        [
            Transition::Began,
            Transition::Armed,
            Transition::Started,
            Transition::Progressed,
            Transition::Done
        ]
    );
    assert_eq!(script.process().network.reads_begun, 0);
}

#[test]
fn a_failure_in_a_requirement_that_could_not_be_read_at_the_baseline_only_blocks() {
    let required =
        json!({"apiVersion": "example.com/v1", "kind": "Gadget", "name": "g", "expressions": {"failed": "true"}});
    let gadget = merged(renamed(widget(1, 1, 1, true), "g"), json!({"kind": "Gadget"}));
    let mut script =
        Script::new(json!({"target": widget_reference("w"), "requires": [required], "failureGracePeriod": "0s"}));
    script
        .world
        .apiserver
        .replace_all([widget(1, 1, 1, true), gadget.clone()], 0);

    assert_eq!(script.begin_fault(FaultKind::Forbidden("gadgets")), Forbidden);
    assert!(script.status().armed_at.is_some());
    script.apply(&[widget(2, 2, 2, true), gadget]);
    assert_eq!(script.end_faults(), Progressing);
}
