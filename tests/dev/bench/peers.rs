//! What people use instead: kubectl, and a loop of their own.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::api::{self, DEPLOYMENTS};
use super::fleet::Fleet;
use super::usage::{self, Samples};
use super::{Bench, row};
use crate::support::RUNTIME;

const POLL_EVERY: Duration = Duration::from_millis(500);

impl Bench {
    /// `number` is a Deployment at generation 2 that nothing else follows.
    pub fn peers(&self, number: usize) {
        let (fleet, samples) = (&self.fleet, self.size.peer_samples);
        let (target, namespace) = (format!("deploy/{}", Fleet::name(number)), fleet.namespace(number));
        let kubectl = |words: &str| {
            let mut kubectl = self.cluster.tool("kubectl");
            kubectl
                .args(words.split(' '))
                .args([&target, "-n", &namespace])
                .stdout(Stdio::null());
            kubectl
        };
        // `wait` is given what settles the target.
        let time = |wait: &dyn Fn(&dyn Fn() -> Instant) -> Duration| {
            let settle = || {
                let began = Instant::now();
                RUNTIME.block_on(fleet.finish(number));
                began
            };
            let sample = |_| {
                RUNTIME.block_on(fleet.report(number, 2, false));
                wait(&settle)
            };
            format!("{:.1} ms", (0..samples).map(sample).collect::<Samples>().percentile(50))
        };

        for words in ["wait --for=condition=Available", "rollout status"] {
            let median = time(&|settle| {
                let mut waiting = kubectl(words).arg("-v=6").stderr(Stdio::piped()).spawn().unwrap();
                let mut log = BufReader::new(waiting.stderr.take().unwrap())
                    .lines()
                    .map_while(Result::ok);
                assert!(
                    log.any(|line| line.contains("watch=true")),
                    "kubectl {words} never watched"
                );
                sleep(super::REST);
                let began = settle();
                assert!(waiting.wait().unwrap().success());
                began.elapsed()
            });
            row(
                &format!("Settled to the exit of `kubectl {words}`, median"),
                &median,
                "",
            );
        }
        let median = time(&|settle| {
            let first = Instant::now() + POLL_EVERY.mul_f64(fastrand::f64());
            let poller = || {
                sleep(first.saturating_duration_since(Instant::now()));
                loop {
                    let read = RUNTIME.block_on(api::read(&fleet.client, &fleet.path(DEPLOYMENTS, number)));
                    if serde_json::from_str::<Value>(&read).unwrap()["status"]["availableReplicas"] == 1 {
                        return Instant::now();
                    }
                    sleep(POLL_EVERY);
                }
            };
            std::thread::scope(|threads| {
                let (poller, began) = (threads.spawn(poller), settle());
                poller.join().unwrap() - began
            })
        });
        row("Settled to seen by a 500 ms poller, median", &median, "");

        let mut status = self.cluster.rolloutwatch(&self.cluster.kubeconfig);
        status.args(["status", &target, "-n", &namespace]);
        let [ours, theirs] =
            [status, kubectl("rollout status")].map(|mut command| usage::cost(&mut command, 3 * samples as u32));
        for (what, unit, ours, theirs) in [
            ("peak memory", "MiB", ours.peak_mebibytes, theirs.peak_mebibytes),
            ("CPU", "ms", ours.processor_ms, theirs.processor_ms),
            ("time", "ms", ours.median_ms, theirs.median_ms),
        ] {
            let beside = format!("{:.2} × `kubectl rollout status` ({theirs:.1} {unit})", ours / theirs);
            row(
                &format!("`rolloutwatch status` on a settled Deployment, {what}"),
                &format!("{ours:.1} {unit}"),
                &beside,
            );
        }
    }
}
