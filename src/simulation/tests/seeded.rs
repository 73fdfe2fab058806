//! Plays generated histories. `SIMULATION_RUNS` says how many, and `SIMULATION_SEED` gives the first seed.

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicU64, Ordering},
};

use crate::{
    run::{HintStyle, Plan},
    simulation::{
        history::{Ending, History},
        models::ModelKind,
        oracle,
    },
};

const DEFAULT_RUNS: u64 = 2000;
/// A bug that fails every other run should not take all of them to show.
const MAX_FAILURES: u64 = 10;

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| {
        value.parse().unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

/// Returns what explains the failure, if the history fails.
fn play(seed: u64) -> Option<String> {
    let history = History::from_seed(seed);
    let mut world = oracle::new_world(&history, seed);
    catch_unwind(AssertUnwindSafe(|| oracle::play(&history, &mut world))).err()?;
    let History {
        ending,
        scope,
        spec,
        faults,
        ..
    } = &history;
    Some(format!(
        "{ending:?}, with streams by {scope:?}\n{spec}\n{faults:?}\n{}",
        world.trace.join("\n")
    ))
}

#[test]
fn every_history_gets_its_verdict() {
    let first = setting("SIMULATION_SEED", 0);
    let runs = setting("SIMULATION_RUNS", DEFAULT_RUNS);
    assert!(runs > 0, "SIMULATION_RUNS must be at least 1");
    // An expression is compiled again whenever no plan holds it, which would take most of the time.
    let spec = serde_json::json!({"target": crate::rules::testing::merged(ModelKind::Widget.reference(true), serde_json::json!({"name": "a"}))});
    let _compiled = Plan::new(&serde_json::from_value(spec).unwrap(), HintStyle::Fields).unwrap();

    let (played, failed) = (AtomicU64::new(0), AtomicU64::new(0));
    let play_some = || {
        let mut failures = Vec::new();
        while failed.load(Ordering::Relaxed) < MAX_FAILURES
            && let number = played.fetch_add(1, Ordering::Relaxed)
            && number < runs
        {
            if let Some(explanation) = play(first + number) {
                failed.fetch_add(1, Ordering::Relaxed);
                failures.push((first + number, explanation));
            }
        }
        failures
    };
    let mut failures: Vec<(u64, String)> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..std::thread::available_parallelism().unwrap().get())
            .map(|_| scope.spawn(play_some))
            .collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });

    failures.sort();
    let seeds: Vec<u64> = failures.iter().map(|(seed, _)| *seed).collect();
    if let Some((seed, explanation)) = failures.first() {
        panic!(
            "these seeds failed: {seeds:?}. SIMULATION_SEED={seed} SIMULATION_RUNS=1 repeats the first:\n{explanation}"
        );
    }
    println!("{runs} histories from seed {first}: no wrong verdict, and no stuck run");
}

#[test]
fn the_default_seeds_cover_every_ending_kind_and_fault() {
    let histories: Vec<History> = (0..DEFAULT_RUNS).map(History::from_seed).collect();
    for kind in ModelKind::ALL {
        let of_kind: Vec<&History> = histories
            .iter()
            .filter(|history| history.models[0].kind == kind)
            .collect();
        let endings: BTreeSet<Ending> = of_kind.iter().map(|history| history.ending).collect();
        assert_eq!(
            endings.len(),
            Ending::ALL.len() - if kind.has_revisions() { 0 } else { 2 },
            "{kind:?}"
        );

        let successes = of_kind.iter().filter(|history| history.ending == Ending::Succeeds);
        let faults: std::collections::HashSet<_> = successes
            .clone()
            .flat_map(|history| &history.faults.0)
            .map(|fault| std::mem::discriminant(&fault.kind))
            .collect();
        assert_eq!(faults.len(), 11, "{kind:?}");
        assert!(
            successes
                .clone()
                .any(|history| history.spec["target"]["selector"].is_object()),
            "{kind:?}"
        );
        assert!(
            successes.clone().any(|history| history.spec["requires"].is_array()),
            "{kind:?}"
        );
    }
}
