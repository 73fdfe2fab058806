//! Runs that an earlier release left in flight. The files in `tests/in-flight` are never changed or removed.

use serde_json::{Value, json};

use super::script::empty_world;
use crate::{
    api::{ReleaseWatchStatus, RolloutWatchStatus},
    json::Json,
    run::{release_run_hash, run_hash},
    simulation::faults::{SECOND, millis},
};

#[test]
fn every_sample_opens_whole_and_resumes() {
    let mut resumed = 0;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/in-flight")).unwrap() {
        let sample: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        let unchanged = sample
            .list("objects")
            .iter()
            .filter(|object| !sample.list("outdated").contains(object.at("metadata.uid")));
        let later: Vec<Value> = sample.list("changed").iter().chain(unchanged).cloned().collect();
        for watch in sample.list("watches") {
            resume(watch, &sample, &later);
            resumed += 1;
        }
    }
    assert!(resumed > 0);
}

fn resume(watch: &Value, sample: &Value, later: &[Value]) {
    let name = watch.text("metadata.name");
    let mut whole: ReleaseWatchStatus = serde_json::from_value(watch["status"].clone()).unwrap();
    let mut opened = json!(whole);
    // The controller derives the text of the PROGRESS column as it writes.
    if let Some(progress) = whole.overall.progress
        && watch.text("status.progress.summary").ends_with("updated and ready")
    {
        opened["progress"]["summary"] =
            format!("{}/{} updated and ready", whole.overall.new_ready(), progress.desired).into();
    }
    assert_eq!(opened, watch["status"], "{name} does not open whole");
    let stored = whole.overall.clone();
    let hash = match watch.text("kind") {
        "ReleaseWatch" => release_run_hash(&serde_json::from_value(watch["spec"].clone()).unwrap()),
        _ => run_hash(&serde_json::from_value(watch["spec"].clone()).unwrap()),
    };
    assert_eq!(hash, stored.run.spec, "{name} would begin again");

    let mut world = empty_world();
    world.now = millis(sample.time("takenAt").unwrap());
    world.namespace = watch.text("metadata.namespace").into();
    world.apiserver.serve("batch/v1", "Job", true);
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        world.apiserver.serve("apps/v1", kind, true);
    }
    world.apiserver.replace_all(sample.list("objects").to_vec(), world.now);
    // The world checks that the working model gives back the status that it was loaded from.
    whole.overall.conditions = Vec::new();
    whole.overall.observed_generation = 0;
    let id = world.create_watch(&watch["spec"], whole);
    world.run_until(world.now, |_| true);
    let stages = |status: &RolloutWatchStatus| {
        (
            status.reason,
            status.armed_at.clone(),
            status.started_at.clone(),
            status.deadline.clone(),
        )
    };
    let status = world.status(id);
    assert_eq!(
        stages(status),
        stages(&stored),
        "{name} sees a change that never was: {}",
        status.message
    );
    assert_eq!(status.revision, stored.revision, "{name}");

    // The targets moved on while no controller ran.
    world.restart_process();
    world.apiserver.replace_all(later.to_vec(), world.now);
    world.run_until(world.now + 180 * SECOND, |_| false);
    let status = world.status(id);
    assert_eq!(
        status.reason.to_string(),
        sample["reasons"][name],
        "{name}: {}",
        status.message
    );
}
