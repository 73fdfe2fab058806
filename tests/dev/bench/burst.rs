//! Every target finishes at once. The controller and the relay take turns at that, because the machine's speed drifts.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::api::{self, for_each};
use super::fleet::{Fleet, TWIN};
use super::{Bench, FIRST_SPARE, peak, row, stop, usage, writes};
use crate::support::RUNTIME;
use crate::support::sandbox::Server;

const TURN: Duration = Duration::from_secs(2);

/// One of the two processes, and what its turns have cost.
struct Side<'a> {
    process: &'a Server,
    awaited: HashSet<String>,
    length: Duration,
    /// Its own CPU, and the apiserver's.
    spent: [Duration; 2],
}

impl Bench {
    pub fn burst(&mut self) {
        let count = std::mem::take(&mut self.armed);
        let relay = self.start_all(count);
        let controller = self.start_controller_beside_twins();
        self.until_quiet(&controller, "Progressing", count);
        let events = self.events_created();

        let mut sides = [(&controller.process, ""), (&relay, TWIN)].map(|(process, suffix)| Side {
            process,
            awaited: (0..count).map(|number| Fleet::name(number) + suffix).collect(),
            length: Duration::ZERO,
            spent: [Duration::ZERO; 2],
        });
        self.finish_all(count, &mut sides);
        let events = self.events_created() - events;
        let [ours, floor] = sides.each_ref().map(|side| count as f64 / side.length.as_secs_f64());
        let [our_cost, floor_cost] = sides.map(|side| {
            let [own, apiservers] = side.spent.map(|spent| spent.as_secs_f64() * 1e3 / count as f64);
            format!("{own:.2} ms of its own, {apiservers:.2} ms of the apiserver's")
        });
        controller.process.signal(Signal::CONT);
        self.until_quiet(&controller, "Progressing", 0);
        let (written, peak) = (writes(&controller), peak(&controller));
        stop(controller);

        let beside = format!("{:.0}% of the relay ({floor:.0})", 100. * ours / floor);
        row(
            &format!("{count} targets finish at once"),
            &format!("{ours:.0} verdicts a second"),
            &beside,
        );
        let result = format!("{written} status writes, {events} Events before the last verdict, {peak:.1} MiB at peak");
        row("In that burst, with the unrelated pods", &result, "");
        row(
            "CPU for each of those verdicts",
            &our_cost,
            &format!("The relay: {floor_cost}"),
        );
    }

    /// Starts every rollout, which also gives each twin a status. Returns the relay.
    fn start_all(&self, count: usize) -> Server {
        self.fleet.add_twins(0..count);
        let controller = self.start_controller_beside_twins();
        self.until_quiet(&controller, "Armed", count);
        let (relay, verdicts) = (self.start_relay(FIRST_SPARE, TWIN), self.fleet.verdicts());
        for_each(0..count, |number| self.fleet.start(number));
        (0..count).for_each(|_| assert!(verdicts.next().0.ends_with(TWIN), "a start was taken for a verdict"));
        self.until_quiet(&controller, "Progressing", count);
        assert_eq!(writes(&controller), count, "a start takes one write");
        stop(controller);
        relay
    }

    /// The targets cannot be written at once, so both sides are frozen while they are. Both are left frozen.
    fn finish_all(&self, count: usize, sides: &mut [Side<'_>; 2]) {
        let verdicts = self.fleet.verdicts();
        sides.iter().for_each(|side| side.process.signal(Signal::STOP));
        for_each(0..count, |number| self.fleet.finish(number));
        sleep(Duration::from_secs(1));
        while sides.iter().any(|side| !side.awaited.is_empty()) {
            for turn in 0..sides.len() {
                let process = sides[turn].process;
                let spent = || [process.id(), self.cluster.apiserver_id()].map(usage::processor_time);
                if sides[turn].awaited.is_empty() {
                    continue;
                }
                let (before, began) = (spent(), Instant::now());
                process.signal(Signal::CONT);
                while began.elapsed() < TURN && !sides[turn].awaited.is_empty() {
                    // The other side's last writes land during this turn.
                    let (name, _) = verdicts.next();
                    assert!(
                        sides.iter_mut().any(|side| side.awaited.remove(&name)),
                        "{name} was written twice"
                    );
                }
                process.signal(Signal::STOP);
                let (side, after) = (&mut sides[turn], spent());
                side.length += began.elapsed();
                side.spent = [0, 1].map(|whose| side.spent[whose] + after[whose] - before[whose]);
            }
        }
    }

    fn events_created(&self) -> usize {
        let metrics = RUNTIME.block_on(api::read(&self.fleet.client, "/metrics"));
        let counts = metrics.lines().filter(|line| {
            line.starts_with("apiserver_request_total{")
                && line.contains(r#"resource="events""#)
                && line.contains(r#"verb="POST""#)
        });
        counts
            .filter_map(|line| line.rsplit(' ').next()?.parse::<usize>().ok())
            .sum()
    }
}
