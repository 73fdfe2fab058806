//! How long a small Deployment's verdict takes while its controller is busy with a large one, or short of CPU.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use serde_json::json;

use super::api::for_each;
use super::cpu_limit::{CpuLimit, PERIOD};
use super::fleet::Fleet;
use super::pod::PodState;
use super::served::{Group, until_at_rest};
use super::size::WideSize;
use super::usage::{Samples, processor_time};
use super::wide::until_followed;
use super::workload::Workload;
use super::{REST, lease, row, stop};
use crate::support::RUNTIME;
use crate::support::cluster::Cluster;
use crate::support::controller::Controller;

struct Neighbours<'a> {
    size: &'a WideSize,
    large: &'a Workload,
    crowd: &'a Group,
    light: Fleet,
    controller: Controller,
}

pub fn measure(cluster: &Cluster, size: &WideSize, large: &Workload, crowd: &Group) {
    let count = size.verdict_samples;
    let light = Fleet::in_one_namespace(cluster, "light");
    light.add_deployments(0..4 * count);
    let group = crowd.in_namespace(&light.namespace(0));
    for_each(0..4 * count, async |number| {
        light.start(number).await;
        let spec = json!({"target": Fleet::target(number), "expect": {"generation": 2}});
        group.add_named(&Fleet::name(number), &spec).await;
    });
    let namespaces = format!("--watch-namespaces={},{}", large.namespace, light.namespace(0));
    let controller = crowd.start_controller(cluster, &["--leader-elect", &namespaces]);
    group.until_reason("Progressing");
    let neighbours = Neighbours {
        size,
        large,
        crowd,
        light,
        controller,
    };
    neighbours.compare(cluster, 0, false);
    neighbours.compare(cluster, 2 * count, true);
    stop(neighbours.controller);
}

impl Neighbours<'_> {
    /// It uses up two sets of samples among the light Deployments, from `first` on.
    fn compare(&self, cluster: &Cluster, first: usize, is_throttled: bool) {
        self.large.set_pods(0..self.large.size, PodState::Pending);
        until_followed(self.crowd, self.large);
        until_at_rest(&self.controller);

        let transitions = || lease(cluster).get()["spec"]["leaseTransitions"].take();
        let losses = || self.controller.process.log().matches("lost the Lease").count();
        let before = (transitions(), losses());
        let (mut probes, mut failed_probes) = (Vec::new(), 0);
        let probe = || {
            let began = Instant::now();
            if self.controller.get("/healthz").is_none() {
                failed_probes += 1;
            }
            probes.push(began.elapsed());
        };
        let (middle, end) = (first + self.size.verdict_samples, first + 2 * self.size.verdict_samples);
        let sample = || {
            let samples = (self.alone(first..middle), self.under_load(middle..end));
            self.keep_up_load();
            samples
        };
        let measure = || repeating(probe, REST, sample);
        let (alone, (loaded, share_of_core)) = if is_throttled {
            let mut limit = CpuLimit::new(&self.controller.process);
            repeating(|| limit.enforce_for_one_period(), Duration::ZERO, measure)
        } else {
            measure()
        };

        let kept = if (transitions(), losses()) == before {
            "kept"
        } else {
            "lost"
        };
        let slowest = probes.into_iter().collect::<Samples>().percentile(100);
        let describe = |samples: Samples| {
            format!(
                "{:.0} ms, {:.0} ms at worst",
                samples.percentile(50),
                samples.percentile(100)
            )
        };
        let limit = if is_throttled { ", on a tenth of a core" } else { "" };
        row(
            &format!(
                "A light watch's verdict, while those {} are busy{limit}",
                self.size.crowd
            ),
            &format!(
                "{}; {:.1}% of a core; Lease {kept}; /healthz within {slowest:.0} ms, {failed_probes} failed",
                describe(loaded),
                share_of_core * 100.
            ),
            &format!("While they are idle: {}", describe(alone)),
        );
    }

    fn alone(&self, numbers: Range<usize>) -> Samples {
        // The random pause spreads the samples over the throttle's period.
        self.time_verdicts(numbers, |_| sleep(REST + PERIOD.mul_f64(fastrand::f64())))
    }

    /// The samples are spread evenly over the load. It returns once the controller has worked off all of it.
    ///
    /// The second value is the share of a core that the controller used until the last verdict.
    fn under_load(&self, numbers: Range<usize>) -> (Samples, f64) {
        let (events, count) = (self.size.events, numbers.len());
        let used = || processor_time(self.controller.process.id());
        let (began, used_before) = (Instant::now(), used());
        let samples = thread::scope(|scope| {
            let load = scope.spawn(|| self.large.set_pods(0..events, PodState::Ready));
            self.time_verdicts(numbers, |sample| {
                let due = (sample + 1) * events / (count + 1);
                while self.large.count(PodState::Ready) < due && !load.is_finished() {
                    sleep(Duration::from_millis(2));
                }
            })
        });
        let share_of_core = (used() - used_before).div_duration_f64(began.elapsed());
        until_followed(self.crowd, self.large);
        (samples, share_of_core)
    }

    fn keep_up_load(&self) {
        let began = Instant::now();
        while began.elapsed() < self.size.lasting_load {
            self.large.set_pods(0..self.size.events, PodState::Pending);
            self.large.set_pods(0..self.size.events, PodState::Ready);
        }
        until_followed(self.crowd, self.large);
        until_at_rest(&self.controller);
    }

    /// No sample waits for the verdict before it, or a slow verdict would push the later ones past the load.
    fn time_verdicts(&self, numbers: Range<usize>, wait_for_turn: impl Fn(usize)) -> Samples {
        let verdicts = self.light.verdicts();
        let mut settled_at = HashMap::new();
        for (sample, number) in numbers.enumerate() {
            wait_for_turn(sample);
            settled_at.insert(Fleet::name(number), Instant::now());
            RUNTIME.block_on(self.light.finish(number));
        }
        let mut lengths = Vec::new();
        while !settled_at.is_empty() {
            let (name, seen_at) = verdicts.next();
            let began = settled_at.remove(&name);
            lengths.push(seen_at - began.unwrap_or_else(|| panic!("{name} was written without cause")));
        }
        lengths.into_iter().collect()
    }
}

/// Repeats `step` on another thread, at least once and with that pause, until `work` returns or panics.
fn repeating<T>(mut step: impl FnMut() + Send, pause: Duration, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        scope.spawn(move || {
            step();
            while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                step();
            }
        });
        work()
    })
}
