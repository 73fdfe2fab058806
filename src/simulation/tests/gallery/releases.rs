//! The scenes of a release.

use serde_json::{Value, json};

use super::{Page, Scene, objects::*};
use crate::{
    api::{Reason::*, Reference, RolloutWatchSpec},
    engine::Input,
    rules::testing::merged,
    run::{Chosen, HintStyle, ReleaseScope, ReleaseSettings, UserChange},
};

fn with_web(objects: Vec<Value>) -> Vec<Value> {
    [objects, deployment("web", 1, &[ready()])].concat()
}

/// Begins a run as `rolloutwatch release -l app=shop -- COMMAND` does, with the command under way.
fn release<'a>(page: &'a mut Page, title: &str, settings: Value, before: &[Value]) -> Scene<'a> {
    let defaults = json!(RolloutWatchSpec::new(Reference::default()));
    let spec = merged(merged(defaults, json!({"baseline": "Immediate"})), settings.clone());
    let scope = ReleaseScope {
        chosen: Chosen::Labels(serde_json::from_value(json!({"matchLabels": {"app": "shop"}})).unwrap()),
        ..ReleaseScope::default()
    };
    let plan = scope.plan(&ReleaseSettings {
        spec: &serde_json::from_value(spec).unwrap(),
        if_unchanged: serde_json::from_value(settings["ifUnchanged"].clone()).unwrap(),
        namespace: "shop",
        has_command: true,
        hint_style: HintStyle::Flags,
    });
    let members = json!({"members": {"selector": {"matchLabels": {"app": "shop"}}}});
    let mut scene = page.scene_of(title, members).given(before);
    scene.script.replace_run(plan.unwrap(), UserChange::Pending);
    scene.script.pass(0);
    scene.script.world.send(Input::ChangeBegun(scene.script.watch));
    scene
}

impl Scene<'_> {
    fn command_exits(mut self) -> Self {
        self.script.world.send(Input::ChangeMade(self.script.watch));
        self.after(0)
    }

    fn command_fails(mut self) -> Self {
        let failure = "the command helm exited with code 1".into();
        self.script.world.send(Input::CommandFailed(self.script.watch, failure));
        self.after(0)
    }
}

#[test]
fn verdicts() {
    let mut page = Page::default();
    let stable = with_web(stable_api());
    release(&mut page, "One member rolls out", json!({}), &stable)
        .after(0)
        .then(&with_web(rolling_api(waits("ContainerCreating", ""))))
        .command_exits()
        .then(&with_web(finished_api()))
        .is(RolledOut);
    release(&mut page, "Nothing needs to change", json!({}), &stable)
        .command_exits()
        .is(Unchanged);
    release(
        &mut page,
        "A change was required",
        json!({"ifUnchanged": "Fail"}),
        &stable,
    )
    .command_exits()
    .after(30)
    .is(NeverStarted);
    release(&mut page, "Nothing has the labels", json!({}), &[])
        .command_exits()
        .is(NeverStarted);
    release(&mut page, "A member fails", json!({}), &stable)
        .given(&with_web(rolling_api(cannot_pull())))
        .command_exits()
        .after(60)
        .is(PodFailed);
    release(&mut page, "A Job fails", json!({}), &stable)
        .given(&[stable.clone(), job(json!({"active": 1}), Some(failed_pod()))].concat())
        .then(&[stable.clone(), failed_job()].concat())
        .is(TargetFailed);
    release(&mut page, "The command gives up on a pod", json!({}), &stable)
        .given(&with_web(rolling_api(exits_with_3(2))))
        .command_fails()
        .is(CommandFailed);
    release(&mut page, "The command fails by itself", json!({}), &stable)
        .command_fails()
        .is(CommandFailed);
    let broken = with_web(deployment("api", 1, &[waits("ErrImagePull", "not found")]));
    release(&mut page, "A failed release is run again", json!({}), &broken)
        .command_exits()
        .after(60)
        .is(PodFailed);
    let undone = json!({"metadata": {"generation": 3}, "spec": stable_api()[0]["spec"]});
    release(&mut page, "It is rolled back", json!({}), &stable)
        .given(&with_web(rolling_api(cannot_pull())))
        .command_exits()
        .then(&with_web(edited(rolling_api(cannot_pull()), 0, undone)))
        .is(RolledBack);
    release(&mut page, "Time runs out", json!({"timeout": "5m"}), &stable)
        .given(&with_web(rolling_api(waits("ContainerCreating", ""))))
        .command_exits()
        .after(300)
        .is(TimedOut);
    insta::assert_snapshot!(page.0);
}
