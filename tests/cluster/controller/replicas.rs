//! Several controllers: replicas that share a Lease, and installs that share out the watches.

use std::sync::{Arc, LazyLock};

use rustix::process::Signal;
use serde_json::json;

use crate::support::cluster::{Cluster, succeed};
use crate::support::controller::Controller;
use crate::support::objects::ROLLOUT_WATCH;
use crate::support::sandbox::poll;
use crate::support::scene::Scene;

/// In a cluster where each test's controllers serve only that test's namespace.
pub fn own_shard() -> Scene {
    static CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(|| Scene::private(&[]).cluster.clone());
    Scene::within(CLUSTER.clone())
}

fn grant_leases(scene: &Scene) {
    let role = ["create", "role", "leases", "--verb=create,get,list,watch,update", "--resource=leases"];
    succeed(&mut scene.kubectl(&role));
    succeed(&mut scene.kubectl(&[
        "create",
        "rolebinding",
        "leases",
        "--role=leases",
        "--serviceaccount=rolloutwatch:rolloutwatch",
    ]));
}

fn replica(scene: &Scene) -> Controller {
    let namespace = scene.namespace.as_str();
    scene.cluster.start_controller(&["--leader-elect", "--lease-namespace", namespace, "--watch-namespaces", namespace])
}

#[track_caller]
pub fn until_metric(controller: &Controller, line: &str) {
    let found = poll(|| controller.get("/metrics")?.lines().any(|it| it == line).then_some(()));
    assert!(found.is_some(), "{line} never came; the metrics are {:?}", controller.get("/metrics"));
}

/// A leader, and a standby that is ready.
fn pair(scene: &Scene) -> (Controller, Controller) {
    grant_leases(scene);
    let leader = replica(scene);
    until_metric(&leader, "rolloutwatch_leader 1");
    let standby = replica(scene);
    until_metric(&standby, "rolloutwatch_leader 0");
    (leader, standby)
}

#[test]
fn the_standby_finishes_the_run_of_a_leader_that_is_stopped_or_killed() {
    for signal in [Signal::TERM, Signal::KILL] {
        let scene = own_shard();
        let (mut leader, standby) = pair(&scene);
        let widget = scene.widget("cache");
        let mut watch = scene.arm(json!({"target": widget.reference()}));
        let holder =
            || succeed(&mut scene.kubectl(&["get", "lease/rolloutwatch", "-o", "jsonpath={.spec.holderIdentity}"]));
        let first_holder = holder();

        let exit = leader.process.stop(signal);
        if signal == Signal::TERM {
            assert!(exit.success());
            assert_ne!(holder(), first_holder, "the Lease was not handed over");
        }
        widget.edit_to_generation(2);
        widget.report_ready("True", 2);

        watch.ends("RolledOut");
        until_metric(&standby, "rolloutwatch_leader 1");
    }
}

#[test]
fn a_frozen_leader_wakes_up_as_a_standby() {
    let scene = own_shard();
    let (leader, standby) = pair(&scene);
    let widget = scene.widget("cache");
    let mut stored = scene.store("cache", json!({"target": widget.reference()}));
    stored.until_armed();

    leader.process.signal(Signal::STOP);
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    stored.ends("RolledOut");
    let version = stored.object.get()["metadata"]["resourceVersion"].take();
    leader.process.signal(Signal::CONT);

    until_metric(&leader, "rolloutwatch_leader 0");
    until_metric(&leader, "rolloutwatch_ready 1");
    until_metric(&standby, "rolloutwatch_leader 1");
    assert_eq!(stored.object.get()["metadata"]["resourceVersion"], version);
}

#[test]
fn a_leader_that_cannot_renew_stops_writing_until_it_can() {
    let scene = own_shard();
    grant_leases(&scene);
    let leader = replica(&scene);
    let widget = scene.widget("cache");
    let mut watch = scene.arm(json!({"target": widget.reference()}));

    succeed(&mut scene.kubectl(&["delete", "role,rolebinding", "leases"]));
    until_metric(&leader, "rolloutwatch_leader 0");
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    until_metric(&leader, "rolloutwatch_ready 0");
    assert_eq!(leader.get("/readyz"), None);
    assert_eq!(watch.latest().reason(), "Armed");

    grant_leases(&scene);
    watch.ends("RolledOut");
}

#[test]
fn a_shard_serves_only_its_own_watches() {
    let (scene, elsewhere) = (own_shard(), own_shard());
    let controller =
        scene.cluster.start_controller(&["--watch-namespaces", &scene.namespace, "--watch-selector", "shard=a"]);
    let create = |scene: &Scene, name: &str, shard: &str| {
        let spec = json!({"target": scene.widget(name).reference()});
        let watch = scene.object(ROLLOUT_WATCH, name);
        watch.create(json!({"metadata": {"labels": {"shard": shard}}, "spec": spec}));
        watch
    };
    let others = [create(&scene, "other-label", "b"), create(&elsewhere, "other-namespace", "a")];
    let own = create(&scene, "own", "a");

    own.until("be armed", |watch| watch["status"]["reason"] == "Armed");
    until_metric(&controller, r#"rolloutwatch_watches{reason="Armed"} 1"#);
    others.iter().for_each(|watch| assert_eq!(watch.get()["status"]["observedGeneration"], -1));

    others[0].patch(json!({"metadata": {"labels": {"shard": "a"}}}));
    others[0].until("be armed", |watch| watch["status"]["reason"] == "Armed");
}
