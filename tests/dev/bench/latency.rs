//! How soon verdicts come, one at a time, from the controller and from the relay.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use super::api::{self, WATCHES};
use super::usage::Samples;
use super::{Bench, REST, relay, row, stop};
use crate::support::RUNTIME;
use crate::support::controller::{Controller, RELEASE};
use crate::support::sandbox::Server;

/// The two take turns, because the machine's speed drifts. A turn is too short to cost the frozen controller its Lease.
const SAMPLES_PER_TURN: usize = 25;

impl Bench {
    /// Gives the Deployments that it used.
    pub fn latency(&mut self, controller: Controller) -> Range<usize> {
        let numbers = self.started_spares(&controller, self.size.samples);
        let (mut ours, mut floor) = (Vec::new(), Vec::new());
        for first in numbers.clone().step_by(SAMPLES_PER_TURN) {
            let turn = first..numbers.end.min(first + SAMPLES_PER_TURN);
            ours.extend(self.time_verdicts(turn.clone()));
            controller.process.signal(Signal::STOP);
            let relay = self.start_relay(first, "");
            // The relay is new, so its first write is not timed.
            self.time_verdicts(first..first + 1);
            floor.extend(self.time_verdicts(turn.clone()));
            drop(relay);
            controller.process.signal(Signal::CONT);
            self.until_quiet(&controller, "Progressing", numbers.end - turn.end);
        }
        stop(controller);
        let [ours, floor] = [ours, floor].map(Samples::from_iter);
        for (name, percent) in [("median", 50), ("p99", 99)] {
            let [ours, floor] = [&ours, &floor].map(|samples| samples.percentile(percent));
            let measure = format!("Settled to Done seen, beside {} armed watches, {name}", self.armed);
            row(
                &measure,
                &format!("{ours:.1} ms"),
                &format!("{:.2} × the relay ({floor:.1} ms)", ours / floor),
            );
        }
        numbers
    }

    /// Settles each of these Deployments in turn, and waits for its verdict.
    fn time_verdicts(&self, numbers: Range<usize>) -> Vec<Duration> {
        let verdicts = self.fleet.verdicts();
        let sample = |number| {
            sleep(REST);
            let began = Instant::now();
            RUNTIME.block_on(self.fleet.finish(number));
            verdicts.of(number..number + 1) - began
        };
        numbers.map(sample).collect()
    }

    /// It writes copies of that finished watch's status, with the controller's account.
    pub fn start_relay(&self, finished: usize, suffix: &str) -> Server {
        let watch = RUNTIME.block_on(api::read(&self.fleet.client, &self.fleet.path(WATCHES, finished)));
        let sandbox = &self.cluster.sandbox;
        let status = sandbox.path("status.json");
        std::fs::write(
            &status,
            serde_json::from_str::<Value>(&watch).unwrap()["status"].to_string(),
        )
        .unwrap();
        let mut command = sandbox.command(&std::env::current_exe().unwrap());
        command.arg("relay").arg(status).args(["--", suffix]).env(
            "KUBECONFIG",
            self.cluster.kubeconfig_for_service_account(RELEASE, RELEASE),
        );
        let name = format!("relay-{finished}{suffix}");
        let (mut relay, log) = (sandbox.start(&name, &mut command), sandbox.path(&format!("{name}.log")));
        relay.wait_until_ready(|| std::fs::read_to_string(&log).unwrap().contains(relay::READY));
        relay
    }
}
