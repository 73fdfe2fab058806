//! How soon verdicts come, one at a time and all at once, from the controller and from the relay.

use std::ops::Range;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use super::api::{self, WATCHES, for_each};
use super::usage::{self, Samples};
use super::{Bench, REST, relay, row, stop, writes};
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
        let _relay = self.start_relay(numbers.start);
        let floor = time_each();
        for (name, percent) in [("median", 50), ("p99", 99)] {
            let [ours, floor] = [&ours, &floor].map(|samples| samples.percentile(percent));
            let measure = format!("Settled to Done seen, beside {} armed watches, {name}", self.armed);
            row(&measure, &format!("{ours:.1} ms"), &format!("{:.2} × the relay ({floor:.1} ms)", ours / floor));
        }
        numbers
    }

    pub fn burst(&mut self) {
        let all = 0..std::mem::take(&mut self.armed);
        let controller = self.start_controller();
        self.until_quiet(&controller, "Armed", all.len());
        for_each(all.clone(), |number| self.fleet.start(number));
        self.until_quiet(&controller, "Progressing", all.len());
        assert_eq!(writes(&controller), all.len(), "a start takes one write");
        stop(controller);

        // The targets cannot be written at once, so the process is frozen while they are. It has no Lease to lose.
        let rate = |process: &Server| {
            let verdicts = self.fleet.verdicts();
            process.signal(Signal::STOP);
            for_each(all.clone(), |number| self.fleet.finish(number));
            sleep(Duration::from_secs(1));
            let spent = || [process.id(), self.cluster.apiserver_id()].map(usage::processor_time);
            let (before, began) = (spent(), Instant::now());
            process.signal(Signal::CONT);
            let length = verdicts.of(all.clone()) - began;
            let each = |which: usize| (spent()[which] - before[which]).as_secs_f64() * 1e3 / all.len() as f64;
            (
                all.len() as f64 / length.as_secs_f64(),
                format!("{:.2} ms of its own, {:.2} ms of the apiserver's", each(0), each(1)),
            )
        };
        let controller = self.cluster.start_controller(&["--cross-namespace"]);
        self.until_quiet(&controller, "Progressing", all.len());
        let events = self.events_created();
        let (ours, our_cost) = rate(&controller.process);
        // The last verdict lets them go, so a few may slip in before they are counted.
        controller.process.signal(Signal::STOP);
        let events = self.events_created() - events;
        controller.process.signal(Signal::CONT);
        self.until_quiet(&controller, "Progressing", 0);
        let (written, peak) = (writes(&controller), super::peak(&controller));
        stop(controller);
        let (floor, floor_cost) = rate(&self.start_relay(all.start));

        let measure = format!("{} targets finish at once", all.len());
        row(
            &measure,
            &format!("{ours:.0} verdicts a second"),
            &format!("{:.0}% of the relay ({floor:.0})", 100. * ours / floor),
        );
        let result = format!("{written} status writes, {events} Events before the last verdict, {peak:.1} MiB at peak");
        row("In that burst, with the unrelated pods", &result, "");
        row("CPU for each of those verdicts", &our_cost, &format!("The relay: {floor_cost}"));
    }

    fn events_created(&self) -> usize {
        let metrics = RUNTIME.block_on(api::read(&self.fleet.client, "/metrics"));
        let counts = metrics.lines().filter(|line| {
            line.starts_with("apiserver_request_total{")
                && line.contains(r#"resource="events""#)
                && line.contains(r#"verb="POST""#)
        });
        counts.filter_map(|line| line.rsplit(' ').next()?.parse::<usize>().ok()).sum()
    }

    /// It writes copies of that finished watch's status, with the controller's account.
    fn start_relay(&self, finished: usize) -> Server {
        let watch = RUNTIME.block_on(api::read(&self.fleet.client, &self.fleet.path(WATCHES, finished)));
        let sandbox = &self.cluster.sandbox;
        let status = sandbox.path("status.json");
        std::fs::write(&status, serde_json::from_str::<Value>(&watch).unwrap()["status"].to_string()).unwrap();
        let mut command = sandbox.command(&std::env::current_exe().unwrap());
        command
            .arg("relay")
            .arg(status)
            .env("KUBECONFIG", self.cluster.kubeconfig_for_service_account(RELEASE, RELEASE));
        let name = format!("relay-{finished}");
        let (mut relay, log) = (sandbox.start(&name, &mut command), sandbox.path(&format!("{name}.log")));
        relay.wait_until_ready(|| std::fs::read_to_string(&log).unwrap().contains(relay::READY));
        relay
    }
}
