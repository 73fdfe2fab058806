//! What it costs to start again, to hand over, to list again, and to do nothing.

use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::fleet::COLLECTIONS;
use super::served::until_idle;
use super::usage::{self, Samples};
use super::{Bench, REST, api, lease, peak, row, stop, writes};
use crate::support::cluster::succeed;
use crate::support::controller::{Controller, RELEASE};
use crate::support::faults::proxy::{FaultProxy, Mode};
use crate::support::sandbox::poll;
use crate::support::{RUNTIME, WAIT_TIMEOUT};

impl Bench {
    /// A controller counts as recovered once it gives the verdict on a rollout that finished while it was down.
    pub fn restart(&mut self) -> Controller {
        let mut controller = self.start_controller();
        let spares = self.started_spares(&controller, 3);
        let (mut lists, mut restarts, mut highest) = (Vec::new(), Vec::new(), 0_f64);
        for spare in spares {
            controller.process.stop(Signal::TERM);
            RUNTIME.block_on(self.fleet.finish(spare));
            let began = Instant::now();
            COLLECTIONS
                .iter()
                .for_each(|path| RUNTIME.block_on(api::list(&self.fleet.client, path, |_| ())));
            lists.push(began.elapsed());

            let (verdicts, kubeconfig) = (
                self.fleet.verdicts(),
                self.cluster.kubeconfig_for_service_account(RELEASE, RELEASE),
            );
            let began = Instant::now();
            controller = self
                .cluster
                .start_controller_with(&kubeconfig, &["--cross-namespace", "--leader-elect"]);
            restarts.push(verdicts.of(spare..spare + 1) - began);
            self.until_quiet(&controller, "Armed", self.armed);
            assert_eq!(writes(&controller), 1, "a restart rewrote statuses");
            highest = highest.max(peak(&controller));
        }
        let [ours, list] = [restarts, lists].map(|times| times.into_iter().collect::<Samples>().percentile(50) / 1e3);
        let result = format!("{ours:.1} s, {highest:.1} MiB at peak, no needless write");
        row(
            &format!("Restart with {} armed", self.armed),
            &result,
            &format!("{:.2} × a plain list ({list:.1} s)", ours / list),
        );
        controller
    }

    pub fn handover(&mut self, mut leader: Controller) {
        for (signal, name) in [(Signal::TERM, "SIGTERM"), (Signal::KILL, "a kill")] {
            let standby = self.start_controller();
            until_idle(standby.process.id());
            // The standby sees this watch start too, so it has a status that it must not write.
            let spare = self.started_spares(&leader, 1);
            let verdicts = self.fleet.verdicts();
            until_idle(standby.process.id());
            let standby_peak = peak(&standby);
            assert_eq!(writes(&standby), 0, "a standby wrote a status");

            let lease = lease(&self.cluster);
            let holder = |lease: &Value| lease["spec"]["holderIdentity"].as_str().unwrap_or("").to_owned();
            let old_holder = holder(&lease.get());
            let taken = thread::spawn(move || {
                lease.until("have a new holder", |lease| {
                    !["", &old_holder].contains(&holder(lease).as_str())
                });
                Instant::now()
            });
            sleep(REST);
            let began = Instant::now();
            leader.process.signal(signal);
            // The rollout finishes only once the old leader is gone, so that the verdict must be the standby's.
            until_exited(leader.process.id());
            RUNTIME.block_on(self.fleet.finish(spare.start));
            let (led_at, verdict_at) = (taken.join().unwrap(), verdicts.of(spare));
            self.until_quiet(&standby, "Armed", self.armed);
            let [leading, working] = [led_at - began, verdict_at - led_at].map(|length| length.as_secs_f64());
            row(
                &format!("Handover after {name}, with {} armed", self.armed),
                &format!(
                    "{leading:.2} s to lead, {working:.2} s more to a verdict; status writes: {}",
                    writes(&standby)
                ),
                &format!("As a standby: {standby_peak:.1} MiB at peak, no status write"),
            );
            leader = standby;
        }
        stop(leader);
    }

    /// The proxy counts the requests, and can answer 410 Gone.
    pub fn start_proxied_controller(&self) -> (FaultProxy, Controller) {
        let proxy = FaultProxy::new(self.cluster.anonymous_client());
        let token = succeed(
            self.cluster
                .tool("kubectl")
                .args(["create", "token", RELEASE, "-n", RELEASE]),
        );
        let kubeconfig =
            self.cluster
                .kubeconfig_through(&proxy.url, "proxied", RELEASE, json!({"token": token.trim()}));
        let controller = self
            .cluster
            .start_controller_with(&kubeconfig, &["--cross-namespace", "--leader-elect"]);
        (proxy, controller)
    }

    /// Returns what it costs to do nothing.
    pub fn idle(&self, proxy: &FaultProxy, controller: &Controller) -> String {
        proxy.take_log();
        let before = usage::processor_time(controller.process.id());
        sleep(self.size.idle);
        let share = (usage::processor_time(controller.process.id()) - before).div_duration_f64(self.size.idle);
        let (watches, others): (Vec<_>, Vec<_>) = proxy.take_log().into_iter().partition(|request| request.is_watch());
        assert!(
            others.iter().all(|request| request.path.contains("/leases/")),
            "the controller is not idle: {others:?}"
        );
        format!(
            "{:.3}% of a core; {} Lease and {} watch renewals, nothing else",
            100. * share,
            others.len(),
            watches.len()
        )
    }

    pub fn idle_and_relist(&self) {
        let (proxy, controller) = self.start_proxied_controller();
        self.until_quiet(&controller, "Armed", self.armed);

        row(
            &format!("Idle for {:?}", self.size.idle),
            &self.idle(&proxy, &controller),
            "",
        );

        proxy.cut(Mode::Expired);
        proxy.until_answered(410);
        let mut unlisted = COLLECTIONS.to_vec();
        let is_listed_again = poll(|| {
            for list in proxy.take_log().iter().filter(|request| request.is_stream_list()) {
                unlisted.retain(|path| *path != list.path);
            }
            unlisted.is_empty().then_some(())
        });
        assert!(is_listed_again.is_some(), "{unlisted:?} were not listed again");
        self.until_quiet(&controller, "Armed", self.armed);
        let result = format!(
            "{:.1} MiB at peak, {} status writes",
            peak(&controller),
            writes(&controller)
        );
        row("Every connection is cut, and everything listed again", &result, "");
        stop(controller);
    }
}

/// `Server::stop` looks only every 100 ms, which is longer than a handover may take.
fn until_exited(process: u32) {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    while usage::memory(process, "VmHWM").is_some() {
        assert!(Instant::now() < deadline, "the leader ignored the signal");
        sleep(Duration::from_millis(1));
    }
}
