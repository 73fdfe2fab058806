//! Measures the controller beside its floor and its peers, and prints a table. docs/reference/performance.md gives the method.
//!
//! It asserts what must be so at any speed, and no timing.

mod api;
mod burst;
mod cpu_limit;
mod expression;
mod fleet;
mod latency;
mod members;
mod monitors;
mod neighbour;
mod peers;
mod plot;
mod pod;
mod recovery;
mod related;
pub mod relay;
mod release;
mod served;
mod size;
mod usage;
mod wide;
mod workload;

use std::ops::Range;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use self::api::for_each;
use self::fleet::{Fleet, NO_TWINS};
use self::plot::Point;
use self::release::Gate;
use self::served::{microseconds_each, spent_on, streams};
use self::size::{Preset, Size};
use crate::support::cluster::Cluster;
use crate::support::controller::{Controller, RELEASE};
use crate::support::objects::{LEASE, Object};
use crate::support::sandbox::poll;

/// The pause between samples, so that each finds the machine quiet.
const REST: Duration = Duration::from_millis(80);
const FIRST_SPARE: usize = 50_000;

#[derive(clap::Args)]
pub struct Settings {
    #[arg(value_enum)]
    size: Preset,
    /// Draw cost against the number of watches in this SVG file; it needs the part `watches`
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Measure only these parts, each of which has a cluster of its own
    #[arg(
        long,
        value_name = "PART",
        value_delimiter = ',',
        default_value = "watches,monitors,wide,members,expression,gates"
    )]
    only: Vec<Part>,
    /// The gates that the part `gates` measures
    #[arg(
        long,
        value_name = "GATE",
        value_delimiter = ',',
        default_value = "ours,kubectl,helm3,helm4"
    )]
    gates: Vec<Gate>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Many watches, each on a small Deployment
    Watches,
    /// Many idle Deployments under monitors
    Monitors,
    /// Workloads of many pods
    Wide,
    /// Selectors and releases of many members
    Members,
    /// An expression beside many large objects of its kind
    Expression,
    /// The gates of a release
    Gates,
}

struct Bench {
    cluster: Cluster,
    fleet: Fleet,
    size: &'static Size,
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

fn lease(cluster: &Cluster) -> Object {
    cluster.object(LEASE, RELEASE, RELEASE)
}

fn start_cluster() -> Cluster {
    let cluster = Cluster::start_without_workloads();
    cluster.install_chart(&[]);
    cluster
}

/// Returns once the grant has reached the authorizer, so that no measure includes a refusal.
fn let_controller_read(cluster: &Cluster, group: &str, resource: &str) {
    cluster.let_controller_read(group);
    let account = format!("system:serviceaccount:{RELEASE}:{RELEASE}");
    cluster.until_allowed(&account, &format!("watch {resource} -A"));
}

pub fn run(settings: &Settings) {
    assert!(
        settings.plot.is_none() || settings.only.contains(&Part::Watches),
        "--plot needs the part `watches`"
    );
    let size = settings.size.size();
    println!("| Measure | Result | Beside |\n|---|---|---|");
    for part in &settings.only {
        match part {
            Part::Watches => measure_watches(size, settings),
            Part::Monitors => monitors::measure(size),
            Part::Wide => wide::measure(&size.wide),
            Part::Members => members::measure(&size.wide),
            Part::Expression => expression::measure(size.config_maps),
            Part::Gates => release::measure(&settings.gates, size.release_members, size.release_samples),
        }
    }
}

fn measure_watches(size: &'static Size, settings: &Settings) {
    let mut bench = Bench::new(size);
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
    report_memory_per_watch(&points[0], &points[points.len() - 1]);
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
    bench.related_objects();
}

fn report_memory_per_watch(first: &Point, last: &Point) {
    let kibibytes = (last.mebibytes - first.mebibytes) * 1024. / (last.watches - first.watches) as f64;
    row(
        "Each armed watch with its Deployment",
        &format!("{kibibytes:.1} KiB at peak"),
        &format!("From {} watches to {}", first.watches, last.watches),
    );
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
    fn new(size: &'static Size) -> Self {
        let cluster = start_cluster();
        let fleet = Fleet::new(cluster.client.clone(), size.namespaces);
        (0..size.namespaces).for_each(|number| cluster.create_namespace(&fleet.namespace(number)));
        Self {
            cluster,
            fleet,
            spare: FIRST_SPARE,
            size,
            armed: 0,
        }
    }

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
            let all_live = streams(controller) == controller.metric(r#"rolloutwatch_streams{state="live"}"#);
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
        let spent = spent_on([controller.process.id(), self.cluster.apiserver_id()], || {
            for_each(0..self.size.events, |event| {
                self.fleet.report(event * 7919 % watches, 1, true)
            });
            self.until_quiet(controller, "Armed", watches);
        });
        let [ours, apiservers] = spent.map(|spent| microseconds_each(spent, self.size.events));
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
            streams: streams(controller),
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
            &format!("{} streams", streams(&controller)),
            "",
        );
    }
}
