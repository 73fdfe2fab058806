//! What a pod's event costs in a workload of many pods, against the same in a small one.

use std::ops::Range;
use std::time::Duration;

use super::pod::PodState;
use super::served::{Group, microseconds_each, spent_on, until_at_rest};
use super::size::WideSize;
use super::workload::{Kind, Workload};
use super::{neighbour, row, start_cluster};
use crate::support::cluster::Cluster;
use crate::support::controller::Controller;
use crate::support::items;

const DEFAULT_HISTORY_LIMIT: usize = 10;

/// Started watches on a workload, with a controller that reads no other namespace.
struct Watched<'a> {
    workload: &'a Workload,
    group: Group,
    controller: Controller,
}

impl<'a> Watched<'a> {
    fn start(cluster: &Cluster, workload: &'a Workload, name: &str, watches: usize) -> Self {
        let group = Group::of_rollouts(cluster, &workload.namespace, name);
        group.add(watches, &workload.watch_spec());
        let controller = group.start_controller(cluster, &["--watch-namespaces", &workload.namespace]);
        let watched = Self {
            workload,
            group,
            controller,
        };
        watched.until_caught_up();
        watched
    }

    fn until_caught_up(&self) {
        until_followed(&self.group, self.workload);
        until_at_rest(&self.controller);
    }

    /// Returns the controller's CPU time for that change.
    fn cost(&self, pods: Range<usize>, state: PodState) -> Duration {
        let [spent] = spent_on([self.controller.process.id()], || {
            self.workload.set_pods(pods, state);
            self.until_caught_up();
        });
        spent
    }
}

/// Waits until the watches show the workload's ready count, and its failing pods if it has any.
pub fn until_followed(group: &Group, workload: &Workload) {
    let ready = workload.count(PodState::Ready);
    let is_failing = workload.count(PodState::ImagePullBackOff) > 0;
    group.until(&format!("show {ready} ready pods"), |status| {
        let shows_failure = items(&status["blockers"])
            .iter()
            .any(|blocker| blocker["reason"] == "ImagePullBackOff");
        status["reason"] == "Progressing" && status["progress"]["ready"] == ready && shows_failure == is_failing
    });
}

pub fn measure(size: &WideSize) {
    let cluster = start_cluster();
    let create = |kind: Kind| {
        size.pods.map(|pods| {
            let namespace = format!("{kind:?}-{pods}").to_lowercase();
            cluster.create_namespace(&namespace);
            Workload::create(&cluster.client, kind, &namespace, pods)
        })
    };
    let (deployments, daemon_sets) = (create(Kind::Deployment), create(Kind::DaemonSet));
    for (workloads, kind) in [(&deployments, "Deployment"), (&daemon_sets, "DaemonSet")] {
        let measure = format!("CPU per pod that turns ready, in a {kind}");
        compare_sizes(&cluster, size, workloads, &measure, size.events, PodState::Ready);
    }
    let large = &deployments[1];
    without_history(&cluster, size, large);
    let crowd = many_watches(&cluster, size, large);
    neighbour::measure(&cluster, size, large, &crowd);
    failing_pods(&cluster, size, &deployments);
}

/// The first `events` pods of each workload go from pending to `state`.
fn compare_sizes(
    cluster: &Cluster,
    size: &WideSize,
    workloads: &[Workload; 2],
    measure: &str,
    events: usize,
    state: PodState,
) {
    let name = if state == PodState::Ready { "ready" } else { "failing" };
    let sides = workloads
        .each_ref()
        .map(|workload| Watched::start(cluster, workload, name, 1));
    let mut spent = [Duration::ZERO; 2];
    for pods in size.turns_of(events) {
        for (side, spent) in sides.iter().zip(&mut spent) {
            *spent += side.cost(pods.clone(), state);
        }
    }
    let [small, large] = spent.map(|spent| microseconds_each(spent, events));
    row(
        &format!("{measure} of {} pods", size.pods[1]),
        &format!("{large:.0} µs"),
        &format!("{:.2} × that with {} pods ({small:.0} µs)", large / small, size.pods[0]),
    );
}

fn failing_pods(cluster: &Cluster, size: &WideSize, deployments: &[Workload; 2]) {
    for workload in deployments {
        let failing_from = workload.size - workload.size / 4;
        workload.set_pods(0..failing_from, PodState::Pending);
        workload.set_pods(failing_from..workload.size, PodState::ImagePullBackOff);
    }
    let events = size.events.min(deployments[0].count(PodState::Pending));
    let measure = "CPU per pod that turns to ImagePullBackOff, with a quarter already so, in a Deployment";
    compare_sizes(cluster, size, deployments, measure, events, PodState::ImagePullBackOff);
}

/// One Deployment has each limit in turn, which saves creating its pods twice.
fn without_history(cluster: &Cluster, size: &WideSize, workload: &Workload) {
    workload.set_pods(0..workload.size, PodState::Pending);
    let watched = Watched::start(cluster, workload, "history", 1);
    let mut spent = [Duration::ZERO; 2];
    for pods in size.turns_of(size.events) {
        for (side, limit) in [0, DEFAULT_HISTORY_LIMIT].into_iter().enumerate() {
            workload.set_history_limit(limit);
            watched.until_caught_up();
            let offset = side * size.events;
            spent[side] += watched.cost(pods.start + offset..pods.end + offset, PodState::Ready);
        }
    }
    let [none, default] = spent.map(|spent| microseconds_each(spent, size.events));
    row(
        &format!(
            "CPU per pod that turns ready, of {}, with `revisionHistoryLimit: 0`",
            workload.size
        ),
        &format!("{none:.0} µs"),
        &format!("{:.2} × that with the default ({default:.0} µs)", none / default),
    );
}

/// Two controllers follow the very same events. It returns the many watches, which then have no controller.
fn many_watches(cluster: &Cluster, size: &WideSize, workload: &Workload) -> Group {
    workload.set_pods(0..workload.size, PodState::Pending);
    let single = Watched::start(cluster, workload, "single", 1);
    let crowd = Watched::start(cluster, workload, "crowd", size.crowd);
    let spent = spent_on([&single, &crowd].map(|side| side.controller.process.id()), || {
        workload.set_pods(0..size.events, PodState::Ready);
        single.until_caught_up();
        crowd.until_caught_up();
    });
    let [one, many] = spent.map(|spent| spent.as_secs_f64() * 1e3);
    row(
        &format!(
            "CPU of {} watches on one Deployment, as {} of its {} pods turn ready",
            size.crowd, size.events, workload.size
        ),
        &format!("{many:.0} ms"),
        &format!("{:.2} × that of one watch ({one:.0} ms)", many / one),
    );
    crowd.group
}
