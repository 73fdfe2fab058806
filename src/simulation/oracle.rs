//! Plays a history, and holds the stored verdict against what truly happened.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::{Value, json};

use super::{
    faults::{Millis, SECOND, millis},
    history::{History, Step},
    models::Model,
    world::World,
};
use crate::{
    api::{Outcome, Reason, RolloutWatchStatus},
    engine::{Options, RunId},
    rules::testing::merged,
    run::Credentials,
};

const MAX_LATENCY: Millis = 200;
/// A run that has no verdict by this time is stuck. It is well past any timeout of a history, and its faults.
const STUCK_AFTER: Millis = 1500 * SECOND;

/// The true state of the models, from `since` until the next one.
struct Truth {
    since: Millis,
    all_stable: bool,
    any_failing: bool,
}

pub fn new_world(history: &History, seed: u64) -> World {
    let credentials = Credentials::Controller { cross_namespace: true };
    let mut world = World::new(
        Options {
            scope: history.scope,
            credentials,
            ..Options::for_user()
        },
        MAX_LATENCY,
        seed,
    );
    world.faults = history.faults.clone();
    world
}

/// Panics if the verdict is wrong, comes too early, or never comes.
pub fn play(history: &History, world: &mut World) {
    let mut models = history.models.clone();
    let mut truths = Vec::new();
    let bystanders: Vec<Value> = history.bystanders.iter().flat_map(Model::objects).collect();
    let objects = |models: &[Model]| {
        models
            .iter()
            .flat_map(Model::objects)
            .chain(bystanders.clone())
            .collect::<Vec<_>>()
    };
    world.apiserver.replace_all(objects(&models), 0);
    // A neighbour that never ends keeps the caches open, so that the watch meets caches that are older than itself.
    let neighbour =
        json!({"target": history.spec["target"], "requires": history.spec.get("requires").unwrap_or(&json!([]))});
    world.create_watch(
        &merged(neighbour, json!({"timeout": "0s", "expect": {"generation": 1000}})),
        RolloutWatchStatus::default(),
    );
    let watch = RunId(1 + u64::from(history.has_twin));

    for step in &history.steps {
        match *step {
            Step::Pause(length) => world.run_until(world.now + length, |_| false),
            Step::CreateWatch => {
                for _ in 0..watch.0 {
                    world.create_watch(&history.spec, RolloutWatchStatus::default());
                }
                // What was true before the watch was created cannot be its success.
                truths = vec![truth(&models, world.now)];
            }
            Step::AwaitArmed => world.run_until(STUCK_AFTER, |world| world.status(watch).armed_at.is_some()),
            Step::AwaitStarted => world.run_until(STUCK_AFTER, |world| world.status(watch).started_at.is_some()),
            Step::Act(index, action) => {
                models[index].apply(action, world.now);
                world.apiserver.replace_all(objects(&models), world.now);
                world.trace.push(format!(
                    "{:9.3}s  {}: {action:?}",
                    world.now as f64 / 1000.,
                    models[index].name
                ));
                truths.push(truth(&models, world.now));
            }
        }
    }
    world.run_until(STUCK_AFTER, |world| world.status(watch).done_at.is_some());
    check_verdict(history, &truths, world.status(watch));
    world.assert_no_leaks();
}

fn truth(models: &[Model], since: Millis) -> Truth {
    Truth {
        since,
        all_stable: models.iter().all(Model::is_stable),
        any_failing: models.iter().any(Model::is_failing),
    }
}

fn check_verdict(history: &History, truths: &[Truth], status: &RolloutWatchStatus) {
    let time = |stored: &Option<MicroTime>| stored.as_ref().map(|time| millis(time.0));
    let done_at = time(&status.done_at).expect("the run is stuck");
    assert!(
        history.verdicts.contains(&status.reason),
        "the verdict is {}, not one of {:?}",
        status.reason,
        history.verdicts
    );
    match status.reason {
        Reason::RolledOut | Reason::Unchanged => {
            // No history is stable for long enough before its last step, apart from the time before the change.
            let stable_since =
                holds_since(truths, |truth| truth.all_stable).expect("a success on a target that is not stable");
            assert!(
                done_at >= stable_since + history.stable_for,
                "the success came before stableFor was over"
            );
        }
        Reason::PodFailed | Reason::TargetFailed | Reason::TargetDeleted => {
            let failing_since =
                holds_since(truths, |truth| truth.any_failing).expect("a failure of a target that is not failing");
            assert!(
                done_at >= failing_since + history.grace_period,
                "the failure came before the grace period was over"
            );
        }
        reason if reason.outcome() == Some(Outcome::OutOfTime) => {
            let timeout = history
                .spec
                .get("startTimeout")
                .unwrap_or(&history.spec["timeout"])
                .as_str()
                .unwrap();
            let timeout = timeout
                .parse::<crate::api::GoDuration>()
                .unwrap()
                .length()
                .unwrap()
                .as_millis() as Millis;
            assert!(
                done_at >= truths[0].since + timeout,
                "the run ended before its time was up"
            );
        }
        _ => {}
    }
}

/// Since when `holds` has been true without a break, at the end of the history.
fn holds_since(truths: &[Truth], holds: impl Fn(&Truth) -> bool) -> Option<Millis> {
    truths
        .iter()
        .rev()
        .take_while(|truth| holds(truth))
        .last()
        .map(|truth| truth.since)
}
