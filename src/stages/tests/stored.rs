//! Runs that an earlier release left in flight. The files in `tests/in-flight` are never changed or removed.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    api::{Reference, RolloutWatchStatus},
    json::Json,
    rules::{rule_for, testing::FakeCache},
    stages::{self, Circumstances, Dialect, Input, Lapse, Plan, Sighting},
};

/// The reference's members, and then the objects of the kinds that are related to them.
fn scene_for(reference: &Reference, objects: &[Value]) -> FakeCache {
    let is_member = |it: &&Value| {
        let selected = reference.selector.iter().all(|all| all.matches(|key| it["metadata"]["labels"][key].as_str()));
        it["kind"] == reference.type_name()
            && selected
            && reference.name.iter().all(|name| it.text("metadata.name") == name)
    };
    let related = rule_for(reference.group(), reference.type_name()).related;
    let is_related = |it: &&Value| related.iter().any(|related| it["kind"] == related.kind);
    let members: Vec<_> = objects.iter().filter(is_member).collect();
    let related = objects.iter().filter(is_related).filter(|_| !members.is_empty());
    FakeCache::new(&members.iter().copied().chain(related).cloned().collect::<Vec<_>>())
}

fn look(
    plan: &Plan,
    status: &RolloutWatchStatus,
    objects: &[Value],
    now: Timestamp,
    lapse: Option<Lapse>,
) -> RolloutWatchStatus {
    let see = |(it, criteria): &(Reference, _)| Sighting {
        view: Some(scene_for(it, objects).view(it, criteria, now)),
        gap: None,
    };
    let sightings = &plan.references.iter().map(see).collect::<Vec<_>>();
    let circumstances = Circumstances { lapse, confirmed_at: Some(now), ..Circumstances::default() };
    stages::step(status, &Input { plan, sightings, now, circumstances }).status
}

#[test]
fn every_sample_opens_whole_and_resumes() {
    let mut resumed = 0;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/in-flight")).unwrap() {
        let sample: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        let mut later = sample.list("changed").to_vec();
        later.extend(
            sample
                .list("objects")
                .iter()
                .filter(|it| !sample.list("outdated").contains(it.at("metadata.uid")))
                .cloned(),
        );
        for watch in sample.list("watches") {
            let (name, now) = (watch.text("metadata.name"), sample.time("takenAt").unwrap());
            let plan = Plan::new(&serde_json::from_value(watch["spec"].clone()).unwrap(), Dialect::Fields).unwrap();
            let stored: RolloutWatchStatus = serde_json::from_value(watch["status"].clone()).unwrap();
            assert_eq!(json!(stored), watch["status"], "{name} does not open whole");
            assert_eq!(plan.hash, stored.run.spec, "{name} would begin again");

            let status = look(&plan, &stored, sample.list("objects"), now, Some(Lapse::Long));
            let stages =
                |it: &RolloutWatchStatus| (it.reason, it.armed_at.clone(), it.started_at.clone(), it.deadline.clone());
            assert_eq!(stages(&status), stages(&stored), "{name} sees a change that never was: {}", status.message);
            assert_eq!(status.revision, stored.revision, "{name}");

            let status = [60, 180].into_iter().fold(status, |status, seconds| {
                look(&plan, &status, &later, now + SignedDuration::from_secs(seconds), None)
            });
            assert_eq!(status.reason.to_string(), sample["reasons"][name], "{name}: {}", status.message);
            resumed += 1;
        }
    }
    assert!(resumed > 0);
}
