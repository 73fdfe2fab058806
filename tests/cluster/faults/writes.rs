//! The writing of status goes wrong, or someone else writes to the watch.

use serde_json::{Value, json};

use crate::support::faults::part::{Part, Stage};
use crate::support::faults::rig::Rig;
use crate::support::faults::troupe::{Troupe, with_troupe};
use crate::support::faults::wire::Mode;
use crate::support::objects::ROLLOUT_WATCH;
use crate::support::scene::Scene;
use crate::support::stored::StoredWatch;

fn patch_all(scene: &Scene, troupe: &Troupe<'_>, patch: &Value) {
    troupe.parts.iter().for_each(|part| drop(scene.object(ROLLOUT_WATCH, &part.name).patch(patch.clone())));
}

#[test]
fn every_write_lands_but_its_reply_is_lost() {
    let scene = Scene::unserved();
    let rig = Rig::new(&scene);
    let _controller = rig.start_controller(&[]);
    rig.wire.set(Mode::LosingReplies);

    let mut troupe = Troupe::gather(&rig);
    troupe.play_on();

    troupe.conclude();
    rig.wire.until_answered(0);
}

#[test]
fn writes_conflict_with_edits_of_the_timeout_that_are_not_seen_yet() {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        rig.wire.set(Mode::Lagging(&["/rolloutwatches"]));
        patch_all(rig.scene, &troupe, &json!({"spec": {"timeout": "1h"}}));
        troupe.play_on();
        rig.wire.until_answered(409);
        rig.wire.set(Mode::Clear);

        troupe.conclude();
    });
}

/// The controller hears of the replacement late, so it goes on trying to write the old run's statuses.
fn begin_anew(replace: impl Fn(&Scene, &Part<'_>) -> StoredWatch) {
    with_troupe(&Scene::unserved(), |rig, mut troupe| {
        rig.wire.set(Mode::Lagging(&["/rolloutwatches"]));
        let anew: Vec<_> = troupe.parts.iter().map(|part| replace(rig.scene, part)).collect();
        troupe.play_on();
        rig.wire.until_answered(409);
        rig.wire.set(Mode::Clear);

        for (part, watch) in troupe.parts.iter_mut().zip(anew) {
            if part.stage == Stage::Doomed {
                part.target.settle();
            }
            // The old run's rollout is over, and must be no start of the new one.
            (part.stage, part.watch) = (Stage::Idle, watch.into_watch());
        }
        troupe.conclude();
    });
}

#[test]
fn an_edited_watch_takes_nothing_from_the_earlier_run() {
    begin_anew(|scene, part| scene.edit(&part.name, json!({"runID": "2"})));
}

#[test]
fn a_watch_that_is_deleted_and_created_again_takes_nothing_from_the_earlier_one() {
    begin_anew(|scene, part| {
        scene.object(ROLLOUT_WATCH, &part.name).delete();
        scene.store(&part.name, part.spec.clone())
    });
}
