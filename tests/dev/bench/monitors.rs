//! What idle Deployments cost under monitors, beside the same Deployments under armed watches.

use std::thread::sleep;

use http::Method;
use serde_json::{Value, json};

use super::api::{self, WATCHES, for_each, within};
use super::served::{streams, until_idle};
use super::size::Size;
use super::{Bench, peak, row, stop, writes};
use crate::support::controller::Controller;
use crate::support::objects::ROLLOUT_MONITOR;
use crate::support::sandbox::poll;
use crate::support::{RUNTIME, condition, items};

const MONITORS: &str = "/apis/rolloutwatch.io/v1alpha1/rolloutmonitors";

pub fn measure(size: &'static Size) {
    let bench = Bench::new(size);
    let count = size.steps[size.steps.len() - 1];
    bench.fleet.add_deployments(0..count);
    let namespace = |number| bench.fleet.namespace(number);
    let client = &bench.fleet.client;

    for_each(0..size.namespaces, async |number| {
        let monitor =
            json!({"apiVersion": "rolloutwatch.io/v1alpha1", "kind": "RolloutMonitor", "metadata": {"name": "all"}});
        api::write(client, Method::POST, &within(MONITORS, &namespace(number)), &monitor).await;
    });
    let controller = bench.start_controller();
    bench.until_monitored(&controller, count);
    let (first_peak, first_writes, open_streams) = (peak(&controller), writes(&controller), streams(&controller));
    stop(controller);

    let (proxy, controller) = bench.start_proxied_controller();
    bench.until_monitored(&controller, count);
    let idle = bench.idle(&proxy, &controller);
    assert_eq!(writes(&controller), 0, "a restart has caused a write");
    let monitored = peak(&controller).max(first_peak);
    stop(controller);
    assert!(bench.list(WATCHES).is_empty(), "an idle Deployment has got a watch");

    for number in 0..size.namespaces {
        bench
            .cluster
            .object(ROLLOUT_MONITOR, &namespace(number), "all")
            .delete();
    }
    bench.fleet.add_watches(0..count, namespace);
    let peaks = [(); 2].map(|()| {
        let controller = bench.start_controller();
        bench.until_quiet(&controller, "Armed", count);
        let highest = peak(&controller);
        stop(controller);
        highest
    });
    // The first of these has all the watches to arm at once, which no monitor has to.
    let armed = peaks[0].min(peaks[1]);

    row(
        &format!("{count} monitored Deployments"),
        &format!(
            "{monitored:.1} MiB at peak, {open_streams} streams, {first_writes} writes for {} monitors",
            size.namespaces
        ),
        &format!("{:.2} × {count} armed watches ({armed:.1} MiB)", monitored / armed),
    );
    row(&format!("They are idle for {:?}", size.idle), &idle, "");
    // With few Deployments, the binary itself is nearly all of the memory.
    assert!(
        count < 10_000 || monitored <= armed,
        "monitors cost more than armed watches"
    );
}

impl Bench {
    fn list(&self, collection: &str) -> Vec<Value> {
        let list: Value = serde_json::from_str(&RUNTIME.block_on(api::read(&self.fleet.client, collection))).unwrap();
        items(&list["items"]).to_vec()
    }

    /// Waits until the monitors are Ready for that many workloads, and the controller has nothing left to do.
    fn until_monitored(&self, controller: &Controller, count: usize) {
        controller.until_metric("rolloutwatch_leader 1");
        let are_ready = poll(|| {
            let monitors = self.list(MONITORS);
            let statuses = monitors.iter().map(|monitor| &monitor["status"]);
            let ready = statuses.filter(|status| condition(status, "Ready")["status"] == "True");
            let workloads: u64 = ready.filter_map(|status| status["workloads"].as_u64()).sum();
            (workloads == count as u64).then_some(())
        });
        assert!(are_ready.is_some(), "the monitors never came to be Ready");
        self.until_quiet(controller, "Armed", 0);
        // A monitor compares its status with the stored one a second after its last news.
        sleep(std::time::Duration::from_secs(2));
        until_idle(controller.process.id());
    }
}
