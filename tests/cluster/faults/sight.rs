//! The cluster is there, but the targets cannot be read.

use rustix::process::Signal;
use serde_json::json;

use crate::support::cluster::succeed;
use crate::support::faults::part::Stage;
use crate::support::faults::rig::Rig;
use crate::support::faults::targets::Core;
use crate::support::faults::troupe::{Troupe, with_troupe};
use crate::support::faults::wire::Mode;
use crate::support::objects::CRD;
use crate::support::sandbox::poll;
use crate::support::scene::Scene;

#[test]
fn access_is_revoked_and_restored() {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        rig.revoke_reads();
        rig.wire.cut(Mode::Down);
        troupe.play_on();
        rig.wire.set(Mode::Clear);
        for part in &mut troupe.parts {
            part.watch.until("Forbidden", |report| report.reason() == "Forbidden" || report.is("Done"));
        }
        rig.grant_reads();

        troupe.conclude_after_blindness();
    });
}

/// The stream of all namespaces comes back with a cache that is older than the baseline.
#[test]
fn a_run_that_fell_back_on_its_namespace_does_not_return_to_the_past() {
    let scene = Scene::unserved();
    let rig = Rig::new(&scene);
    let controller = rig.start_controller(&[]);
    let widget = scene.widget("cache");
    widget.edit_to_generation(2);
    let mut watch = scene.watch(json!({"target": widget.reference()}));
    watch.waits_as("WaitingForStable");
    succeed(&mut scene.kubectl(&["create", "role", "widgets", "--verb=list,watch", "--resource=widgets"]));
    let accounts = format!("--group=system:serviceaccounts:{}", scene.namespace);
    succeed(&mut scene.kubectl(&["create", "rolebinding", "widgets", "--role=widgets", &accounts]));
    rig.revoke_reads();
    rig.wire.cut(Mode::Clear);
    controller.until_metric(r#"rolloutwatch_streams{state="refused"} 1"#);
    widget.report_ready("True", 2);
    watch.until_armed();

    rig.grant_reads();
    controller.until_metric(r#"rolloutwatch_streams{state="refused"} 0"#);
    controller.until_metric(r#"rolloutwatch_streams{state="live"} 1"#);
    widget.edit_to_generation(3);

    watch.waits_naming(&["generation 3"]);
}

#[test]
fn a_run_that_stays_out_of_sight_ends_though_its_last_status_was_stored_by_another_process() {
    let scene = Scene::unserved();
    let rig = Rig::new(&scene);
    rig.wire.set(Mode::RefusingOnly("/widgets"));
    let mut controller = rig.start_controller(&[]);
    let mut watch = scene.watch(json!({"target": scene.widget("cache").reference(), "timeout": "1s"}));
    watch.until("the deadline to pass", |report| report.mentions("time is up") || report.is("Done"));

    controller.process.stop(Signal::KILL);
    let _controller = rig.start_controller(&[]);

    watch.ends("NeverStable");
}

/// The objects go with their CRD, so this is a fault of the targets too: each is created again, which is a start.
#[test]
fn the_crd_is_removed_and_installed_again() {
    let scene = Scene::unshared();
    let rig = Rig::new(&scene);
    let _controller = rig.start_controller(&[]);
    let mut troupe = Troupe::of(&rig, &[Core::Operator, Core::Condition, Core::MachineSet], &Stage::ALL);
    let crds = ["clusteroperators.config.openshift.io", "widgets.example.com", "machinesets.machine.openshift.io"];
    let saved = crds.map(|name| scene.object(CRD, name).get());

    succeed(scene.kubectl(&["delete", "crd"]).args(crds));
    // A run whose clock ran out before the CRD had gone has its verdict.
    troupe.parts.retain_mut(|part| {
        let report = part.watch.until("KindNotFound", |it| it.reason() == "KindNotFound" || it.is("Done"));
        assert!(!report.is("Done") || !report.is("Ready") || part.stage == Stage::Settling, "{}", part.name);
        !report.is("Done")
    });
    assert!(!troupe.parts.is_empty());
    // Unseen, because the grace period of a deleted target runs from when its kind is back.
    rig.wire.cut(Mode::Down);
    for crd in saved {
        let metadata = json!({"name": crd["metadata"]["name"], "annotations": crd["metadata"]["annotations"]});
        scene.cluster.install_crd(json!({"metadata": metadata, "spec": crd["spec"]}));
    }
    troupe.parts.iter_mut().for_each(|part| part.target = part.core.create(&scene, &part.name));
    rig.wire.set(Mode::Clear);

    for part in &mut troupe.parts {
        if part.stage == Stage::Unstable {
            part.await_late_baseline();
            part.move_after_fault();
        }
        part.watch.ends("RolledOut");
    }
}

#[test]
fn a_silent_connection_is_noticed_though_nothing_is_due() {
    let scene = Scene::unserved();
    let rig = Rig::new(&scene);
    let controller = rig.start_controller(&[]);
    let widget = scene.widget("cache");
    let mut watch = scene.arm(json!({"target": widget.reference()}));

    rig.wire.silence();
    widget.edit_to_generation(2);
    widget.report_ready("True", 2);

    let noticed = |line: &str| line.contains("/widgets") && line.contains("cannot watch");
    assert!(poll(|| controller.process.log().lines().any(noticed).then_some(())).is_some());
    watch.ends("RolledOut");
}

/// The second shard's cache still holds the baseline's revision, which it must not take for a rollback.
#[test]
fn a_run_is_handed_to_a_controller_whose_cache_is_behind() {
    let scene = Scene::unserved();
    let other = Scene::within(scene.cluster.clone());
    let (rig, behind) = (Rig::new(&scene), Rig::new(&other));
    let _controllers = [rig.start_controller(&[]), behind.start_controller(&[])];
    let widget = scene.widget("cache");
    let _keeps_the_stream_open = other.arm(json!({"target": other.widget("other").reference()}));
    let mut watch = scene.store("cache", json!({"target": widget.reference()}));
    watch.until_armed();

    behind.wire.set(Mode::Lagging(&["/widgets"]));
    widget.edit_to_generation(2);
    watch.until_started();
    watch.object.patch(json!({"metadata": {"labels": {"scene": other.namespace}}}));
    watch.waits_as("Disconnected");
    behind.wire.set(Mode::Clear);
    widget.report_ready("True", 2);

    watch.ends("RolledOut");
}
