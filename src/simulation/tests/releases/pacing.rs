//! Members that never change make a run wide, so that its rounds are put off. That must change no verdict.

use fastrand::Rng;
use serde_json::json;

use super::{Shop, deployment, labelled, manifests};
use crate::{
    api::{Reason, RolloutWatchStatus},
    run::MAX_UNPACED_MEMBERS,
    simulation::{
        faults::{Millis, SECOND, millis},
        models::{Action, Readiness},
    },
};

const ACTORS: usize = 3;
/// The first run is only just wide. The second stays wide even if every actor is deleted.
const WIDE_SIZES: [usize; 2] = [MAX_UNPACED_MEMBERS + 1, MAX_UNPACED_MEMBERS + 1 + ACTORS];

/// Returns the verdict, and when it came.
fn play(seed: u64, members: usize) -> (Reason, Millis) {
    let mut random = Rng::with_seed(seed);
    let stable_for = random.choice([None, Some("0s"), Some("10ms"), Some("2s")]).unwrap();
    let grace_period = random.choice(["10ms", "2s"]).unwrap();
    let settings = json!({"stableFor": stable_for, "failureGracePeriod": grace_period, "timeout": "1m"});
    let shop = Shop::new(members, &[]);
    let named: Vec<_> = (0..members).map(|index| deployment(&format!("app{index}"))).collect();
    let kind_of_run = seed % 4;
    let mut shop = match kind_of_run {
        0 => shop.released(&labelled(), settings),
        1 => shop.released(&manifests(&named), settings),
        2 => shop.watched(settings),
        _ => {
            let mut shop = shop;
            let mut spec = settings;
            spec["target"] = json!({"apiVersion": "apps/v1", "kind": "Deployment", "selector": {}});
            shop.write();
            shop.script.watch = shop.script.world.create_watch(&spec, RolloutWatchStatus::default());
            shop
        }
    };
    shop.pass(1);

    let steps = random.usize(4..14);
    let exits_at = random.usize(..steps);
    for step in 0..steps {
        let actor = random.usize(..ACTORS);
        match random.u8(..20) {
            0..5 => shop.roll(actor, step as u8 + 1, Readiness::Unready),
            5..8 => shop.roll(actor, step as u8 + 1, Readiness::Ready),
            8..15 => shop.act(actor, Action::Reconcile(Readiness::Ready)),
            15..17 => shop.act(actor, Action::Relapse),
            17..19 => shop.act(actor, Action::Reconcile(Readiness::Failing)),
            _ => shop.act(actor, random.choice([Action::Delete, Action::Edit(0)]).unwrap()),
        };
        if step == exits_at && kind_of_run < 2 {
            shop.exit();
        }
        let pause = random.choice([0, 2, 6, 15, 40, 1990, 3 * SECOND]).unwrap();
        shop.script.world.run_until(shop.script.world.now + pause, |_| false);
    }
    (0..ACTORS).for_each(|actor| _ = shop.act(actor, Action::Reconcile(Readiness::Ready)));
    let reason = shop.pass(120);
    (reason, millis(shop.script.status().done_at.clone().unwrap().0))
}

#[test]
fn a_wide_run_ends_as_a_narrow_one_does() {
    let mut reasons = Vec::new();
    for seed in 0..120 {
        let (narrow, narrow_end) = play(seed, ACTORS);
        for members in WIDE_SIZES {
            let (wide, wide_end) = play(seed, members);
            assert_eq!(wide, narrow, "seed {seed}, {members} members");
            // A timer may start as late as the round that was put off, but never early.
            assert!(
                (narrow_end..=narrow_end + members as Millis).contains(&wide_end),
                "seed {seed}, {members} members: at {wide_end}, not {narrow_end}"
            );
            reasons.push(wide);
        }
    }
    for reason in [
        Reason::RolledOut,
        Reason::PodFailed,
        Reason::RolledBack,
        Reason::TargetDeleted,
    ] {
        assert!(reasons.contains(&reason), "no run ended in {reason}");
    }
}
