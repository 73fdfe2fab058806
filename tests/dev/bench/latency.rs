//! How soon verdicts come, one at a time, from the controller and from the relay.

use std::ops::Range;
use std::thread::sleep;
use std::time::Instant;

use serde_json::Value;

use super::api::{self, WATCHES};
use super::usage::Samples;
use super::{Bench, REST, relay, row, stop};
use crate::support::RUNTIME;
use crate::support::controller::{Controller, RELEASE};
use crate::support::sandbox::Server;

impl Bench {
    /// Gives the Deployments that it used.
    pub fn latency(&mut self, controller: Controller) -> Range<usize> {
        let numbers = self.started_spares(&controller, self.size.samples);
        let time_each = || {
            let verdicts = self.fleet.verdicts();
            let sample = |number| {
                sleep(REST);
                let began = Instant::now();
                RUNTIME.block_on(self.fleet.finish(number));
                verdicts.of(number..number + 1) - began
            };
            numbers.clone().map(sample).collect::<Samples>()
        };
        let ours = time_each();
        stop(controller);
        let _relay = self.start_relay(numbers.start, "");
        let floor = time_each();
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
        let name = format!("relay{suffix}");
        let (mut relay, log) = (sandbox.start(&name, &mut command), sandbox.path(&format!("{name}.log")));
        relay.wait_until_ready(|| std::fs::read_to_string(&log).unwrap().contains(relay::READY));
        relay
    }
}
