//! Watches that have a controller to themselves, so that all its CPU and memory are theirs.

use std::thread::sleep;
use std::time::Duration;

use http::Method;
use kube::Client;
use serde_json::{Value, json};

use super::api::{self, WATCHES, for_each, within};
use super::usage;
use crate::support::cluster::Cluster;
use crate::support::controller::Controller;
use crate::support::sandbox::poll;
use crate::support::{RUNTIME, items, merged};

const RELEASE_WATCHES: &str = "/apis/rolloutwatch.io/v1alpha1/releasewatches";

/// The watches of one kind and namespace that have the same value of the label `group`.
pub struct Group {
    client: Client,
    kind: &'static str,
    collection: String,
    name: String,
}

impl Group {
    pub fn of_rollouts(cluster: &Cluster, namespace: &str, name: &str) -> Self {
        Self {
            client: cluster.client.clone(),
            kind: "RolloutWatch",
            collection: within(WATCHES, namespace),
            name: name.into(),
        }
    }

    pub fn of_releases(cluster: &Cluster, namespace: &str, name: &str) -> Self {
        Self {
            kind: "ReleaseWatch",
            collection: within(RELEASE_WATCHES, namespace),
            ..Self::of_rollouts(cluster, namespace, name)
        }
    }

    /// The RolloutWatches with the same label in another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self {
            client: self.client.clone(),
            kind: "RolloutWatch",
            collection: within(WATCHES, namespace),
            name: self.name.clone(),
        }
    }

    /// Starts a controller that serves the watches with this group's label, and no others.
    pub fn start_controller(&self, cluster: &Cluster, arguments: &[&str]) -> Controller {
        let selector = format!("--watch-selector=group={}", self.name);
        cluster.start_controller(&[&[selector.as_str()], arguments].concat())
    }

    pub fn add(&self, count: usize, spec: &Value) {
        for_each(0..count, async |number| {
            self.add_named(&format!("{}-{number}", self.name), spec).await;
        });
    }

    /// The watch's timeout and grace period are so long that no measure is cut short.
    pub async fn add_named(&self, name: &str, spec: &Value) {
        let watch = json!({
            "apiVersion": "rolloutwatch.io/v1alpha1", "kind": self.kind,
            "metadata": {"name": name, "labels": {"group": self.name}},
            "spec": merged(json!({"timeout": "2h", "failureGracePeriod": "1h"}), spec.clone()),
        });
        api::write(&self.client, Method::POST, &self.collection, &watch).await;
    }

    /// Waits until every watch's status passes the test. It asks the apiserver, which costs the controller nothing.
    #[track_caller]
    pub fn until(&self, expected: &str, test: impl Fn(&Value) -> bool) {
        let path = format!("{}?labelSelector=group%3D{}", self.collection, self.name);
        let mut behind = None;
        let passed = poll(|| {
            let list: Value = serde_json::from_str(&RUNTIME.block_on(api::read(&self.client, &path))).unwrap();
            let watches = items(&list["items"]);
            assert!(!watches.is_empty(), "{path} has no watches");
            behind = watches.iter().find(|watch| !test(&watch["status"])).cloned();
            behind.is_none().then_some(())
        });
        assert!(
            passed.is_some(),
            "a watch never came to {expected}: {}",
            behind.unwrap_or_default()
        );
    }

    #[track_caller]
    pub fn until_reason(&self, reason: &str) {
        self.until(&format!("be {reason}"), |status| status["reason"] == reason);
    }
}

pub fn streams(controller: &Controller) -> f64 {
    controller.metric("rolloutwatch_streams{")
}

/// Waits until the process uses less than a hundredth of a core.
pub fn until_idle(process: u32) {
    let is_idle = || {
        let before = usage::processor_time(process);
        sleep(Duration::from_millis(200));
        (usage::processor_time(process).saturating_sub(before) < Duration::from_millis(2)).then_some(())
    };
    poll(is_idle).expect("a process never came to rest");
}

/// Waits until the controller is idle, and has neither a list to finish nor a status to write.
pub fn until_at_rest(controller: &Controller) {
    let is_at_rest = || {
        until_idle(controller.process.id());
        // One scrape answers both questions, because scrapes count towards the CPU that is measured.
        let metrics = controller.get("/metrics")?;
        let pending = [
            "rolloutwatch_writes_waiting",
            r#"rolloutwatch_streams{state="listing"}"#,
        ];
        let is_pending = |line: &str| pending.iter().any(|name| line.starts_with(name)) && !line.ends_with(" 0");
        (!metrics.lines().any(is_pending)).then_some(())
    };
    poll(is_at_rest).expect("the controller never came to rest");
}

/// Returns the CPU time that each process uses during `work`.
pub fn spent_on<const N: usize>(processes: [u32; N], work: impl FnOnce()) -> [Duration; N] {
    let before = processes.map(usage::processor_time);
    work();
    std::array::from_fn(|which| usage::processor_time(processes[which]).saturating_sub(before[which]))
}

pub fn microseconds_each(spent: Duration, count: usize) -> f64 {
    spent.as_secs_f64() * 1e6 / count as f64
}
