//! What one watch pays in a large cluster for following owned workloads, and for following warning Events.

use std::ops::Range;
use std::time::Instant;

use http::Method;
use serde_json::{Value, json};

use super::api::{self, PODS, for_each, within};
use super::fleet::Fleet;
use super::served::{Group, microseconds_each, spent_on, streams, until_at_rest};
use super::workload::{Kind, Workload};
use super::{Bench, let_controller_read, peak, pod, row};
use crate::support::objects::{DEPLOYMENT, WIDGET};
use crate::support::{RUNTIME, now};

const EVENTS: &str = "/api/v1/events";
const OWNED: usize = 0;
const HEALTHY: usize = 1;

impl Bench {
    /// This comes last, so that no other measure meets its watches or its Events.
    pub fn related_objects(&self) {
        let fleet = Fleet::in_one_namespace(&self.cluster, "related");
        fleet.add_deployments(OWNED..HEALTHY + 1);
        // Events are read only once the pending pod is 5s old, and it ages during the first measure.
        let blocked = Workload::create(&fleet.client, Kind::Deployment, &fleet.namespace(0), 1);
        self.owned_workloads(&fleet);
        self.warning_events(&fleet, &blocked);
    }

    fn owned_workloads(&self, fleet: &Fleet) {
        let (cluster, namespace) = (&self.cluster, fleet.namespace(OWNED));
        let_controller_read(cluster, "example.com", "widgets.example.com");
        let widget = cluster.object(WIDGET, &namespace, "shop");
        widget.create_ready();
        let deployment = cluster.object(DEPLOYMENT, &namespace, &Fleet::name(OWNED));
        widget.adopt(&deployment);

        let arm = |name, arguments: &[&str]| {
            let group = Group::of_rollouts(cluster, &namespace, name);
            let controller = group.start_controller(cluster, arguments);
            let began = Instant::now();
            group.add(1, &json!({"target": widget.reference()}));
            group.until_reason("Armed");
            let seconds = began.elapsed().as_secs_f64();
            until_at_rest(&controller);
            let (peak, streams) = (peak(&controller), streams(&controller));
            let cost = format!("{peak:.1} MiB at peak, {streams} streams, {seconds:.1} s to arm");
            (group, controller, cost)
        };
        let (alone, _alone_controller, alone_cost) = arm("unowned", &["--no-owned-objects"]);
        let (owning, _owning_controller, owning_cost) = arm("owned", &[]);
        // A new template of an owned Deployment is a start, but only for a controller that follows it.
        RUNTIME.block_on(fleet.change_template(OWNED));
        owning.until_reason("Progressing");
        alone.until_reason("Armed");
        row(
            "One watch on a custom resource that owns a Deployment, with the unrelated pods",
            &owning_cost,
            &format!("With `--no-owned-objects`: {alone_cost}"),
        );
    }

    fn warning_events(&self, fleet: &Fleet, blocked: &Workload) {
        let (count, namespace) = (self.size.warnings, &blocked.namespace);
        self.add_warnings(0..count, |_| namespace.clone());
        self.add_warnings(0..count, |number| self.fleet.namespace(number));

        // The healthy Deployment's pod has been up for so long that its liveness probe is no longer in doubt.
        let settling = json!({"target": Fleet::target(HEALTHY), "baseline": "None", "stableFor": "1h"});
        let specs = [
            ("healthy", settling, "Settling"),
            ("blocked", blocked.watch_spec(), "Progressing"),
        ];
        let [(healthy, without), (warned, with)] = specs.map(|(name, spec, reason)| {
            let group = Group::of_rollouts(&self.cluster, namespace, name);
            group.add(1, &spec);
            let controller = group.start_controller(&self.cluster, &[]);
            group.until_reason(reason);
            (group, controller)
        });
        let name = blocked.pod_name(0);
        let path = format!("{}/{name}", within(PODS, namespace));
        let pod: api::Seen = serde_json::from_str(&RUNTIME.block_on(api::read(&fleet.client, &path))).unwrap();
        let about_pod = |volume| warning(namespace, &name, &pod.metadata.uid, 0, volume);
        let until_quoted = |volume: &str| {
            warned.until("quote the warning", |status| {
                status["blockers"].to_string().contains(volume)
            });
            until_at_rest(&with);
            until_at_rest(&without);
        };
        let first = RUNTIME.block_on(self.add_event(namespace, &about_pod("first-volume")));
        until_quoted("first-volume");
        let (memory, extra_streams) = (peak(&with) - peak(&without), streams(&with) - streams(&without));

        let further = count / 4;
        let spent = spent_on([with.process.id(), without.process.id()], || {
            self.add_warnings(count..count + further, |_| namespace.clone());
            // A stream keeps its order, so a controller that quotes this edit has seen every Event before it.
            let path = format!("{}/{}", within(EVENTS, namespace), first.name);
            RUNTIME.block_on(api::write(
                &fleet.client,
                Method::PATCH,
                &path,
                &about_pod("second-volume"),
            ));
            until_quoted("second-volume");
        });
        healthy.until_reason("Settling");
        let [ours, floor] = spent.map(|spent| microseconds_each(spent, further + 1));
        row(
            &format!("One watch on a blocked pod, with {count} warning Events in its namespace and {count} in others"),
            &format!("{memory:+.1} MiB at peak, {extra_streams:+} streams, {ours:.0} µs of CPU per warning Event"),
            &format!(
                "One that needs none: {:.1} MiB, {} streams, {floor:.0} µs",
                peak(&without),
                streams(&without)
            ),
        );
    }

    /// Each is about a pod that no watch follows.
    fn add_warnings(&self, numbers: Range<usize>, namespace: impl Fn(usize) -> String) {
        for_each(numbers, async |number| {
            let (namespace, pod) = (namespace(number), format!("other-5f6b9c8d77-{}", pod::suffix(number)));
            self.add_event(&namespace, &warning(&namespace, &pod, &pod, number, "config"))
                .await;
        });
    }

    async fn add_event(&self, namespace: &str, event: &Value) -> api::Metadata {
        let path = within(EVENTS, namespace);
        api::write(&self.fleet.client, Method::POST, &path, event).await
    }
}

/// A kubelet's Event about a volume that it cannot mount.
fn warning(namespace: &str, pod: &str, uid: &str, number: usize, volume: &str) -> Value {
    json!({
        "metadata": {"name": format!("{pod}.{number:016x}")},
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": pod, "uid": uid},
        "type": "Warning", "reason": "FailedMount",
        "message": format!(r#"MountVolume.SetUp failed for volume "{volume}" : configmap "shop" not found"#),
        "source": {"component": "kubelet", "host": "ip-10-0-141-17.eu-west-1.compute.internal"},
        "count": 1, "firstTimestamp": now(), "lastTimestamp": now(),
    })
}
