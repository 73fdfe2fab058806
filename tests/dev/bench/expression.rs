//! What an expression on one small ConfigMap costs in a cluster that has many large ones.

use http::Method;
use serde_json::json;

use super::api::{self, for_each, within};
use super::served::{Group, streams, until_at_rest};
use super::{let_controller_read, peak, row, start_cluster};
use crate::support::config_maps::CONFIG_MAP;
use crate::support::merged;

const KIBIBYTES: usize = 100;
const NAMESPACES: usize = 10;

pub fn measure(config_maps: usize) {
    let cluster = start_cluster();
    let_controller_read(&cluster, "", "configmaps");
    let namespace = |number| format!("team-{}", number % NAMESPACES);
    (0..NAMESPACES).for_each(|number| cluster.create_namespace(&namespace(number)));
    let text: String = std::iter::repeat_with(fastrand::alphanumeric)
        .take(KIBIBYTES * 1024)
        .collect();
    for_each(0..config_maps, async |number| {
        let object = json!({"metadata": {"name": format!("dashboard-{number}")}, "data": {"dashboard": text}});
        let path = within("/api/v1/configmaps", &namespace(number));
        api::write(&cluster.client, Method::POST, &path, &object).await;
    });

    let expression = json!({"expressions": {"current": "data.state == 'ready'"}});
    let [(plain, plain_streams), (with, with_streams)] =
        [("plain", json!({})), ("expression", expression)].map(|(name, test)| {
            let target = cluster.object(CONFIG_MAP, &namespace(0), name);
            target.create(json!({"data": {"state": "ready", "version": "1"}}));
            let group = Group::of_rollouts(&cluster, &namespace(0), name);
            group.add(
                1,
                &json!({"target": merged(target.reference(), test), "stableFor": "0s"}),
            );
            let controller = group.start_controller(&cluster, &[]);
            group.until_reason("Armed");
            until_at_rest(&controller);
            let cost = (peak(&controller), streams(&controller));
            target.patch(json!({"data": {"version": "2"}}));
            group.until_reason("RolledOut");
            cost
        });
    row(
        &format!("An expression on one ConfigMap, beside {config_maps} others of {KIBIBYTES} KiB"),
        &format!(
            "{:+.1} MiB at peak, {:+} streams",
            with - plain,
            with_streams - plain_streams
        ),
        &format!("{plain:.1} MiB without it"),
    );
}
