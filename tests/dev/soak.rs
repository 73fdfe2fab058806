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
use crate::support::faults::case::{RunCase, Stage};
use crate::support::faults::fixture::Fixture;
use crate::support::faults::proxy::Mode;
use crate::support::faults::targets::TargetKind;
use crate::support::objects::ROLLOUT_WATCH;
use crate::support::sandbox::poll;
use crate::support::test_env::TestEnv;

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
struct ResourceUsage {
    mebibytes: f64,
    streams: f64,
    watches: f64,
}

struct Soak<'a> {
    fixture: &'a Fixture<'a>,
    tally: Tally,
    names: AtomicUsize,
    /// Held to read while a target is moved, and to write while the apiserver is down.
    apiserver: RwLock<()>,
}

/// Whether all was well.
pub fn run(settings: &Settings) -> bool {
    let seed = settings.seed.unwrap_or_else(|| fastrand::u64(..));
    eprintln!("Soaking for {} minutes, with --seed {seed}.", settings.minutes);
    let env = TestEnv::private(&[]);
    let fixture = Fixture::new(&env);
    let soak = Soak {
        fixture: &fixture,
        tally: Tally::default(),
        names: AtomicUsize::new(0),
        apiserver: RwLock::new(()),
    };
    let controller = Mutex::new(fixture.start_controller(&[]));
    for kind in TargetKind::ALL {
        env.arm(
            json!({"target": kind.create(&env, &format!("{kind:?}").to_lowercase()).reference(false), "timeout": "0s"}),
        );
    }
    let (mut random, mut faults) = (fastrand::Rng::with_seed(seed), BTreeMap::<Fault, u32>::new());
    let mut run_phase = |length: Duration, choices: &[Fault]| {
        let end = Instant::now() + length;
        scope(|threads| {
            (0..settings.lanes).for_each(|_| drop(threads.spawn(|| soak.run_cases_until(end))));
            while Instant::now() < end {
                let fault = *random.choice(choices).unwrap();
                *faults.entry(fault).or_default() += 1;
                soak.inject(
                    fault,
                    Duration::from_millis(random.u64(200..7000)),
                    &mut controller.lock().unwrap(),
                );
                sleep(Duration::from_millis(random.u64(2000..10_000)));
            }
        });
        resource_usage(&controller.lock().unwrap())
    };

    // A leak shows only in a process that lives on, so the kills come first.
    use Fault::*;
    let length = Duration::from_secs(60 * settings.minutes);
    let start = run_phase(length / 5, &[Kill, Kill, Disconnect, Gone, LostReplies, Lag]);
    let survivable = [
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
    ];
    let end = run_phase(length * 4 / 5, &survivable);

    let Tally {
        runs,
        wrong,
        stuck,
        late,
    } = &soak.tally;
    let [runs, wrong, stuck, late] = [runs, wrong, stuck, late].map(|count| count.load(Relaxed));
    println!("faults          {} {faults:?}", faults.values().sum::<u32>());
    println!("runs            {runs} ({late} had a clock run out before their target moved)");
    println!("wrong verdicts  {wrong}\nstuck watches   {stuck}");
    println!(
        "memory          {:.1} MiB after the last kill, {:.1} MiB at the end",
        start.mebibytes, end.mebibytes
    );
    println!(
        "open streams    {}, then {}\nwatches held    {}, then {}",
        start.streams, end.streams, start.watches, end.watches
    );
    let leaks = end.mebibytes > start.mebibytes * GROWTH || end.streams > start.streams || end.watches > start.watches;
    runs > 0 && wrong == 0 && stuck == 0 && !leaks
}

fn resource_usage(controller: &Controller) -> ResourceUsage {
    let watches = || controller.metric("rolloutwatch_watches{");
    // If it never comes to rest, the figures will say so.
    poll(|| {
        let all_live =
            controller.metric("rolloutwatch_streams{") == controller.metric(r#"rolloutwatch_streams{state="live"}"#);
        (all_live && watches() == TargetKind::ALL.len() as f64).then_some(())
    });
    ResourceUsage {
        mebibytes: controller.metric("process_resident_memory_bytes") / f64::from(1 << 20),
        streams: controller.metric("rolloutwatch_streams{"),
        watches: watches(),
    }
}

impl Soak<'_> {
    fn run_cases_until(&self, end: Instant) {
        while Instant::now() < end {
            self.tally.runs.fetch_add(1, Relaxed);
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.run_case())) {
                let stuck = panic
                    .downcast_ref::<String>()
                    .is_some_and(|cause| cause.contains("never came"));
                if stuck { &self.tally.stuck } else { &self.tally.wrong }.fetch_add(1, Relaxed);
            }
        }
    }

    fn run_case(&self) {
        let (kind, stage) = (
            fastrand::choice(TargetKind::ALL).unwrap(),
            fastrand::choice(Stage::ALL).unwrap(),
        );
        let name = format!("{stage:?}-{}", self.names.fetch_add(1, Relaxed)).to_lowercase();
        let mut case = self.while_up(|| RunCase::new(self.fixture, name, kind, stage, WINDOW));
        case.await_baseline();
        self.while_up(|| case.begin_rollout());
        case.await_start();
        self.while_up(|| case.start_clock());
        sleep(Duration::from_millis(fastrand::u64(..2000)));
        self.while_up(|| case.move_during_fault());
        case.await_late_baseline();
        self.while_up(|| case.move_after_fault());
        case.verify();
        // A failing target does not move, so its check is the same however late it comes.
        let late = case.was_late() && stage != Stage::Failing;
        self.tally.late.fetch_add(late.into(), Relaxed);
        self.while_up(|| {
            self.fixture.env.object(ROLLOUT_WATCH, &case.name).delete();
            case.target.remove();
        });
    }

    fn while_up<T>(&self, step: impl FnOnce() -> T) -> T {
        let _up = self.apiserver.read().unwrap();
        step()
    }

    fn inject(&self, fault: Fault, length: Duration, controller: &mut Controller) {
        let (fixture, proxy) = (self.fixture, &self.fixture.proxy);
        match fault {
            Fault::Disconnect | Fault::Gone => proxy.cut(Mode::Down),
            Fault::Partition => proxy.set(Mode::Stalled),
            Fault::Refusals => proxy.cut(Mode::Refusing),
            Fault::LostReplies => proxy.set(Mode::LosingReplies),
            Fault::Lag => {
                let streams: [&[&str]; 4] = [
                    &["/pods", "/nodes"],
                    &["/machines", "/replicasets", "/widgets"],
                    &["/deployments", "/statefulsets", "/clusteroperators"],
                    &["/rolloutwatches"],
                ];
                proxy.set(Mode::Lagging(fastrand::choice(streams).unwrap()));
            }
            Fault::Silence => proxy.silence(),
            Fault::Revocation => {
                fixture.revoke_reads();
                proxy.cut(Mode::Clear);
            }
            Fault::Freeze => controller.process.signal(Signal::STOP),
            Fault::Kill => _ = controller.process.stop(Signal::KILL),
            Fault::ApiserverRestart => {
                let _down = self.apiserver.write().unwrap();
                return fixture.env.cluster.restart_apiserver();
            }
        }
        sleep(length);
        proxy.set(Mode::Clear);
        match fault {
            Fault::Gone => proxy.cut(Mode::Expired),
            Fault::Revocation => fixture.grant_reads(),
            Fault::Freeze => controller.process.signal(Signal::CONT),
            Fault::Kill => *controller = fixture.start_controller(&[]),
            _ => {}
        }
        proxy.take_log();
    }
}
