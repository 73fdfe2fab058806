//! Several controllers: replicas that share a Lease, and installs that share out the watches.

use rustix::process::Signal;
use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::controller::Controller;
use crate::support::objects::ROLLOUT_WATCH;
use crate::support::scene::Scene;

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

/// A leader, and a standby that is ready.
fn pair(scene: &Scene) -> (Controller, Controller) {
    grant_leases(scene);
    let leader = replica(scene);
    leader.until_metric("rolloutwatch_leader 1");
    let standby = replica(scene);
    standby.until_metric("rolloutwatch_leader 0");
    (leader, standby)
}

#[test]
fn the_standby_finishes_the_run_of_a_leader_that_is_stopped_or_killed() {
    for signal in [Signal::TERM, Signal::KILL] {
        let scene = Scene::unserved();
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
        standby.until_metric("rolloutwatch_leader 1");
    }
}

#[test]
fn a_frozen_leader_wakes_up_as_a_standby() {
    let scene = Scene::unserved();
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

    leader.until_metric("rolloutwatch_leader 0");
    leader.until_metric("rolloutwatch_ready 1");
    standby.until_metric("rolloutwatch_leader 1");
    assert_eq!(stored.object.get()["metadata"]["resourceVersion"], version);
}

#[test]
fn a_leader_that_cannot_renew_stops_writing_until_it_can() {
    let scene = Scene::unserved();
    grant_leases(&scene);
    let leader = replica(&scene);
    let widget = scene.widget("cache");
    let mut watch = scene.arm(json!({"target": widget.reference()}));

    succeed(&mut scene.kubectl(&["delete", "role,rolebinding", "leases"]));
    leader.until_metric("rolloutwatch_leader 0");
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);
    leader.until_metric("rolloutwatch_ready 0");
    assert_eq!(leader.get("/readyz"), None);
    assert_eq!(watch.latest().reason(), "Armed");

    grant_leases(&scene);
    watch.ends("RolledOut");
}

#[test]
fn a_shard_serves_only_its_own_watches() {
    let (scene, elsewhere) = (Scene::unserved(), Scene::unserved());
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
    controller.until_metric(r#"rolloutwatch_watches{reason="Armed"} 1"#);
    others.iter().for_each(|watch| assert_eq!(watch.get()["status"]["observedGeneration"], -1));

    others[0].patch(json!({"metadata": {"labels": {"shard": "a"}}}));
    others[0].until("be armed", |watch| watch["status"]["reason"] == "Armed");
}
