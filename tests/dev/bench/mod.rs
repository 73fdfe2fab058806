//! Measures the controller beside its floor and its peers, and prints a table. docs/performance.md gives the method.
//!
//! It asserts what must be so at any speed, and no timing.

mod api;
mod burst;
mod fleet;
mod latency;
mod peers;
mod plot;
mod recovery;
pub mod relay;
mod release;
mod usage;

use std::ops::Range;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use self::api::for_each;
use self::fleet::{Fleet, NO_TWINS};
use self::plot::Point;
use crate::support::cluster::Cluster;
use crate::support::controller::Controller;
use crate::support::sandbox::poll;

/// The pause between samples, so that each finds the machine quiet.
const REST: Duration = Duration::from_millis(80);
const FIRST_SPARE: usize = 50_000;

#[derive(clap::Args)]
pub struct Settings {
    #[arg(value_enum)]
    size: Preset,
    /// Draw cost against the number of watches in this SVG file
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Measure only the gates of a release
    #[arg(long, conflicts_with = "plot")]
    releases: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    /// Only shows that the benchmark works
    Smallest,
    Quick,
    Full,
}

struct Size {
    /// The numbers of armed watches at which cost is measured.
    steps: &'static [usize],
    namespaces: usize,
    many_namespaces: usize,
    unrelated_pods: usize,
    events: usize,
    samples: usize,
    peer_samples: usize,
    idle: Duration,
    release_members: usize,
    release_samples: usize,
}

const FULL: Size = Size {
    steps: &[1000, 2500, 5000, 10_000],
    namespaces: 100,
    many_namespaces: 1000,
    unrelated_pods: 20_000,
    events: 2000,
    samples: 400,
    peer_samples: 21,
    idle: Duration::from_secs(70),
    release_members: 200,
    release_samples: 7,
};

const QUICK: Size = Size {
    steps: &[1000, 2000],
    namespaces: 20,
    many_namespaces: 100,
    unrelated_pods: 2000,
    events: 1000,
    samples: 100,
    peer_samples: 5,
    idle: Duration::from_secs(10),
    release_members: 20,
    release_samples: 3,
};

const SMALLEST: Size = Size {
    steps: &[10, 20],
    namespaces: 2,
    many_namespaces: 5,
    unrelated_pods: 20,
    events: 20,
    samples: 5,
    peer_samples: 1,
    idle: Duration::from_secs(1),
    release_members: 3,
    release_samples: 1,
};

struct Bench {
    cluster: Cluster,
    fleet: Fleet,
    size: Size,
    /// The Deployments from 0 up to this have armed watches.
    armed: usize,
    /// The next Deployment that is used once and then set aside.
    spare: usize,
}

fn row(measure: &str, result: &str, beside: &str) {
    println!("| {measure} | {result} | {beside} |");
}

/// Stops the controller gracefully, so that it releases the Lease.
fn stop(mut controller: Controller) {
    controller.process.stop(Signal::TERM);
}

fn peak(controller: &Controller) -> f64 {
    usage::memory(controller.process.id(), "VmHWM").unwrap()
}

fn writes(controller: &Controller) -> usize {
    controller.metric("rolloutwatch_write_duration_seconds_count") as usize
}

pub fn run(settings: &Settings) {
    let size = match settings.size {
        Preset::Smallest => SMALLEST,
        Preset::Quick => QUICK,
        Preset::Full => FULL,
    };
    let (members, samples) = (size.release_members, size.release_samples);
    if !settings.releases {
        measure_controller(size, settings);
    }
    println!("\n| Gate | From the last pod's readiness to its exit | For an upgrade of all |\n|---|---|---|");
    release::measure(members, samples);
}

fn measure_controller(size: Size, settings: &Settings) {
    let cluster = Cluster::start_without_workloads();
    cluster.install_chart(&[]);
    let fleet = Fleet::new(cluster.client.clone(), size.namespaces);
    (0..size.namespaces).for_each(|number| cluster.create_namespace(&fleet.namespace(number)));
    let mut bench = Bench {
        cluster,
        fleet,
        spare: FIRST_SPARE,
        size,
        armed: 0,
    };
    println!("| Measure | Result | Beside |\n|---|---|---|");

    let mut points: Vec<Point> = Vec::new();
    for &count in bench.size.steps {
        let controller = bench.start_controller();
        let point = bench.grow(&controller, count);
        if points.is_empty() {
            let sampled = bench.latency(controller);
            bench.peers(sampled.start);
            bench.handover(bench.start_controller());
        } else {
            stop(controller);
        }
        report(&point, points.first().unwrap_or(&point));
        points.push(point);
    }
    settings
        .plot
        .iter()
        .for_each(|path| std::fs::write(path, plot::draw(&points)).unwrap());
    let controller = bench.restart();
    bench.handover(controller);
    bench.idle_and_relist();
    bench.unrelated_pods();
    bench.burst();
    bench.many_namespaces();
}

fn report(point: &Point, first: &Point) {
    let Point {
        watches,
        mebibytes,
        microseconds_per_event: processor,
        streams,
        writes_to_arm,
        ..
    } = point;
    let result = format!(
        "{mebibytes:.1} MiB at peak, {processor:.0} µs of CPU per event, {streams} streams, {writes_to_arm:.2} writes to arm"
    );
    let ours = processor / first.microseconds_per_event;
    let apiservers = point.apiserver_microseconds / first.apiserver_microseconds;
    let beside = format!(
        "{ours:.2} × the CPU at {} (the apiserver's: {apiservers:.2} ×)",
        first.watches
    );
    row(
        &format!("{watches} armed watches"),
        &result,
        if watches == &first.watches { "" } else { &beside },
    );
}

impl Bench {
    /// Starts the controller as the chart runs it.
    fn start_controller(&self) -> Controller {
        self.cluster.start_controller(&["--cross-namespace", "--leader-elect"])
    }

    /// Starts a controller that leaves the twin watches to the relay, and has no Lease to lose while it is frozen.
    fn start_controller_beside_twins(&self) -> Controller {
        self.cluster.start_controller(&["--cross-namespace", NO_TWINS])
    }

    /// Waits until that many watches have this reason, and the controller has nothing left to do.
    fn until_quiet(&self, controller: &Controller, reason: &str, count: usize) {
        let series = format!(r#"rolloutwatch_watches{{reason="{reason}"}}"#);
        let mut last = None;
        let mut is_quiet = || {
            let before = usage::processor_time(controller.process.id());
            sleep(Duration::from_millis(500));
            let idle = usage::processor_time(controller.process.id()) - before < Duration::from_millis(5);
            let all_live = controller.metric("rolloutwatch_streams{")
                == controller.metric(r#"rolloutwatch_streams{state="live"}"#);
            (idle
                && all_live
                && controller.metric(&series) as usize == count
                && controller.metric("rolloutwatch_writes_waiting") == 0.)
                .then_some(())
        };
        while poll(&mut is_quiet).is_none() {
            assert!(
                last.replace(writes(controller)) != last,
                "{count} watches never came to be {reason}"
            );
        }
    }

    /// Spare Deployments whose rollouts have started, and need one write to finish.
    fn started_spares(&mut self, controller: &Controller, count: usize) -> Range<usize> {
        let numbers = self.spare..self.spare + count;
        self.spare = numbers.end;
        self.fleet.add_deployments(numbers.clone());
        for_each(numbers.clone(), |number| self.fleet.start(number));
        self.fleet
            .add_watches(numbers.clone(), |number| self.fleet.namespace(number));
        self.until_quiet(controller, "Progressing", count);
        numbers
    }

    fn grow(&mut self, controller: &Controller, watches: usize) -> Point {
        let began = Instant::now();
        self.fleet.add_deployments(self.armed..watches);
        self.fleet
            .add_watches(self.armed..watches, |number| self.fleet.namespace(number));
        self.until_quiet(controller, "Armed", watches);
        eprintln!("{watches} watches are armed, after {:.0?}.", began.elapsed());
        let (added, written) = (watches - self.armed, writes(controller));

        // Each event makes one run look at its target, and changes no status.
        let spent = || [controller.process.id(), self.cluster.apiserver_id()].map(usage::processor_time);
        let before = spent();
        for_each(0..self.size.events, |event| {
            self.fleet.report(event * 7919 % watches, 1, true)
        });
        self.until_quiet(controller, "Armed", watches);
        let [ours, apiservers] =
            [0, 1].map(|which| (spent()[which] - before[which]).as_secs_f64() * 1e6 / self.size.events as f64);
        assert_eq!(
            writes(controller),
            written,
            "nothing changed, but something was written"
        );
        self.armed = watches;
        Point {
            watches,
            writes_to_arm: written as f64 / added as f64,
            mebibytes: peak(controller),
            microseconds_per_event: ours,
            apiserver_microseconds: apiservers,
            streams: controller.metric("rolloutwatch_streams{"),
        }
    }

    fn unrelated_pods(&self) {
        let settled_peak = |controller: &Controller| {
            self.until_quiet(controller, "Armed", self.armed);
            peak(controller)
        };
        let controller = self.start_controller();
        let before = settled_peak(&controller);
        self.fleet.add_unrelated_pods(self.size.unrelated_pods);
        let live = settled_peak(&controller);
        stop(controller);
        let controller = self.start_controller();
        let listed = settled_peak(&controller);
        stop(controller);
        let result = format!(
            "{:+.1} MiB at peak as they arrive, {:+.1} MiB after a restart",
            live - before,
            listed - before
        );
        row(
            &format!("{} unrelated pods", self.size.unrelated_pods),
            &result,
            &format!("{before:.1} MiB without them"),
        );
    }

    fn many_namespaces(&self) {
        let (count, namespace) = (self.size.many_namespaces, |number| format!("tenant-{number}"));
        self.fleet.add_namespaces(namespace, count);
        self.fleet.add_watches(0..count, namespace);
        let controller = self.start_controller_beside_twins();
        self.until_quiet(&controller, "TargetNotFound", count);
        row(
            &format!("Watches in {count} namespaces"),
            &format!("{} streams", controller.metric("rolloutwatch_streams{")),
            "",
        );
    }
}
