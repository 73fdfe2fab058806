//! Rollouts under random faults, each held to the verdict that its own history calls for.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, RwLock};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::SignedDuration;
use rustix::process::Signal;
use serde_json::json;

use crate::support::controller::Controller;
use crate::support::faults::part::{Part, Stage};
use crate::support::faults::rig::Rig;
use crate::support::faults::targets::Core;
use crate::support::faults::wire::Mode;
use crate::support::objects::ROLLOUT_WATCH;
use crate::support::sandbox::poll;
use crate::support::scene::Scene;

const WINDOW: SignedDuration = SignedDuration::from_secs(5);
/// How much more memory than after the warm-up is a leak.
const GROWTH: f64 = 1.5;

#[derive(clap::Args)]
pub struct Settings {
    #[arg(long, default_value_t = 10)]
    minutes: u64,
    /// How many runs are under way at once
    #[arg(long, default_value_t = 64)]
    lanes: usize,
    /// Repeats the choice of faults, though not their timing against the runs
    #[arg(long)]
    seed: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Disconnect,
    Partition,
    Refusals,
    LostReplies,
    Gone,
    Lag,
    Silence,
    Revocation,
    Freeze,
    ApiserverRestart,
    Kill,
}

#[derive(Default)]
struct Tally {
    runs: AtomicUsize,
    wrong: AtomicUsize,
    stuck: AtomicUsize,
    late: AtomicUsize,
}

/// What the controller holds while one watch of each kind is armed, and nothing else is going on.
#[derive(Debug)]
struct Holdings {
    mebibytes: f64,
    streams: f64,
    watches: f64,
}

struct Soak<'a> {
    rig: &'a Rig<'a>,
    tally: Tally,
    names: AtomicUsize,
    /// Held to read while a target is moved, and to write while the apiserver is down.
    apiserver: RwLock<()>,
}

/// Whether all was well.
pub fn run(settings: &Settings) -> bool {
    let seed = settings.seed.unwrap_or_else(|| fastrand::u64(..));
    eprintln!("Soaking for {} minutes, with --seed {seed}.", settings.minutes);
    let scene = Scene::private(&[]);
    let rig = Rig::new(&scene);
    let soak = Soak { rig: &rig, tally: Tally::default(), names: AtomicUsize::new(0), apiserver: RwLock::new(()) };
    let controller = Mutex::new(rig.start_controller(&[]));
    for core in Core::ALL {
        scene.arm(json!({"target": core.create(&scene, &format!("{core:?}").to_lowercase()).reference(false), "timeout": "0s"}));
    }
    let (mut random, mut faults) = (fastrand::Rng::with_seed(seed), BTreeMap::<Fault, u32>::new());
    let mut stretch = |length: Duration, choices: &[Fault]| {
        let end = Instant::now() + length;
        scope(|threads| {
            (0..settings.lanes).for_each(|_| drop(threads.spawn(|| soak.play_until(end))));
            while Instant::now() < end {
                let fault = *random.choice(choices).unwrap();
                *faults.entry(fault).or_default() += 1;
                soak.strike(fault, Duration::from_millis(random.u64(200..7000)), &mut controller.lock().unwrap());
                sleep(Duration::from_millis(random.u64(2000..10_000)));
            }
        });
        holdings(&controller.lock().unwrap())
    };

    // A leak shows only in a process that lives on, so the kills come first.
    use Fault::*;
    let length = Duration::from_secs(60 * settings.minutes);
    let start = stretch(length / 5, &[Kill, Kill, Disconnect, Gone, LostReplies, Lag]);
    let survivable =
        [Disconnect, Partition, Refusals, LostReplies, Gone, Lag, Silence, Revocation, Freeze, ApiserverRestart];
    let end = stretch(length * 4 / 5, &survivable);

    let Tally { runs, wrong, stuck, late } = &soak.tally;
    let [runs, wrong, stuck, late] = [runs, wrong, stuck, late].map(|count| count.load(Relaxed));
    println!("faults          {} {faults:?}", faults.values().sum::<u32>());
    println!("runs            {runs} ({late} had a clock run out before their target moved)");
    println!("wrong verdicts  {wrong}\nstuck watches   {stuck}");
    println!("memory          {:.1} MiB after the last kill, {:.1} MiB at the end", start.mebibytes, end.mebibytes);
    println!(
        "open streams    {}, then {}\nwatches held    {}, then {}",
        start.streams, end.streams, start.watches, end.watches
    );
    let leaks = end.mebibytes > start.mebibytes * GROWTH || end.streams > start.streams || end.watches > start.watches;
    runs > 0 && wrong == 0 && stuck == 0 && !leaks
}

fn holdings(controller: &Controller) -> Holdings {
    let watches = || controller.metric("rolloutwatch_watches{");
    // If it never comes to rest, the figures will say so.
    poll(|| {
        let all_live =
            controller.metric("rolloutwatch_streams{") == controller.metric(r#"rolloutwatch_streams{state="live"}"#);
        (all_live && watches() == Core::ALL.len() as f64).then_some(())
    });
    Holdings {
        mebibytes: controller.metric("process_resident_memory_bytes") / f64::from(1 << 20),
        streams: controller.metric("rolloutwatch_streams{"),
        watches: watches(),
    }
}

impl Soak<'_> {
    fn play_until(&self, end: Instant) {
        while Instant::now() < end {
            self.tally.runs.fetch_add(1, Relaxed);
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.play())) {
                let stuck = panic.downcast_ref::<String>().is_some_and(|cause| cause.contains("never came"));
                if stuck { &self.tally.stuck } else { &self.tally.wrong }.fetch_add(1, Relaxed);
            }
        }
    }

    fn play(&self) {
        let (core, stage) = (fastrand::choice(Core::ALL).unwrap(), fastrand::choice(Stage::ALL).unwrap());
        let name = format!("{stage:?}-{}", self.names.fetch_add(1, Relaxed)).to_lowercase();
        let mut part = self.while_up(|| Part::new(self.rig, name, core, stage, WINDOW));
        part.await_baseline();
        self.while_up(|| part.approach());
        part.await_start();
        self.while_up(|| part.start_clock());
        sleep(Duration::from_millis(fastrand::u64(..2000)));
        self.while_up(|| part.move_during_fault());
        part.await_late_baseline();
        self.while_up(|| part.move_after_fault());
        part.conclude();
        self.tally.late.fetch_add(part.was_late().into(), Relaxed);
        self.while_up(|| {
            self.rig.scene.object(ROLLOUT_WATCH, &part.name).delete();
            part.target.remove();
        });
    }

    fn while_up<T>(&self, act: impl FnOnce() -> T) -> T {
        let _up = self.apiserver.read().unwrap();
        act()
    }

    fn strike(&self, fault: Fault, length: Duration, controller: &mut Controller) {
        let (rig, wire) = (self.rig, &self.rig.wire);
        match fault {
            Fault::Disconnect | Fault::Gone => wire.cut(Mode::Down),
            Fault::Partition => wire.set(Mode::Stalled),
            Fault::Refusals => wire.cut(Mode::Refusing),
            Fault::LostReplies => wire.set(Mode::LosingReplies),
            Fault::Lag => {
                let streams: [&[&str]; 4] = [
                    &["/pods", "/nodes"],
                    &["/machines", "/widgets"],
                    &["/statefulsets", "/clusteroperators"],
                    &["/rolloutwatches"],
                ];
                wire.set(Mode::Lagging(fastrand::choice(streams).unwrap()));
            }
            Fault::Silence => wire.silence(),
            Fault::Revocation => {
                rig.revoke_reads();
                wire.cut(Mode::Clear);
            }
            Fault::Freeze => controller.process.signal(Signal::STOP),
            Fault::Kill => _ = controller.process.stop(Signal::KILL),
            Fault::ApiserverRestart => {
                let _down = self.apiserver.write().unwrap();
                return rig.scene.cluster.restart_apiserver();
            }
        }
        sleep(length);
        wire.set(Mode::Clear);
        match fault {
            Fault::Gone => wire.cut(Mode::Expired),
            Fault::Revocation => rig.grant_reads(),
            Fault::Freeze => controller.process.signal(Signal::CONT),
            Fault::Kill => *controller = rig.start_controller(&[]),
            _ => {}
        }
        wire.take_log();
    }
}
