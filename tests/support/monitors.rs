//! A RolloutMonitor, with a log of every watch that it has ever had.

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use kube::Api;
use kube::api::{DynamicObject, ListParams};
use kube::runtime::watcher::{self, Event};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::objects::{Object, ROLLOUT_MONITOR, ROLLOUT_WATCH};
use super::sandbox::poll;
use super::test_env::TestEnv;
use super::{RUNTIME, condition};

pub struct Monitor {
    pub object: Object,
    watches: Api<DynamicObject>,
    /// The last state of each watch, deleted ones too, in the order in which they were created.
    log: Arc<Mutex<Vec<Value>>>,
    task: JoinHandle<()>,
}

impl TestEnv {
    /// Creates the monitor `all`, and returns once it is Ready.
    #[track_caller]
    pub fn monitor(&self, spec: Value) -> Monitor {
        let monitor = self.store_monitor("all", spec);
        monitor.until_reason("Monitoring");
        monitor
    }

    #[track_caller]
    pub fn store_monitor(&self, name: &str, spec: Value) -> Monitor {
        let watches = Api::namespaced_with(self.cluster.client.clone(), &self.namespace, &ROLLOUT_WATCH.resource());
        let config = watcher::Config::default().labels(&format!("rolloutwatch.io/monitor={name}"));
        let mut events = watcher::watcher(watches.clone(), config).boxed();
        // Once the first list is in, no watch can be missed.
        RUNTIME.block_on(async { while !matches!(events.next().await, Some(Ok(Event::InitDone))) {} });
        let log = Arc::new(Mutex::new(Vec::<Value>::new()));
        let task = RUNTIME.spawn({
            let log = log.clone();
            async move {
                while let Some(event) = events.next().await {
                    let Ok(Event::Apply(watch) | Event::InitApply(watch)) = event else {
                        continue;
                    };
                    let (watch, mut log) = (json!(watch), log.lock().unwrap());
                    let is_same = |known: &&mut Value| known["metadata"]["uid"] == watch["metadata"]["uid"];
                    match log.iter_mut().find(is_same) {
                        Some(known) => *known = watch,
                        None => log.push(watch),
                    }
                }
            }
        });
        let object = self.object(ROLLOUT_MONITOR, name);
        object.create(json!({"metadata": {"labels": {"test-env": self.namespace}}, "spec": spec}));
        Monitor {
            object,
            watches,
            log,
            task,
        }
    }
}

impl Monitor {
    /// Waits for the Ready condition to have this reason for the present spec, and returns its message.
    #[track_caller]
    pub fn until_reason(&self, reason: &str) -> String {
        let monitor = self.object.until(&format!("be {reason}"), |monitor| {
            monitor["status"]["observedGeneration"] == monitor["metadata"]["generation"]
                && condition(&monitor["status"], "Ready")["reason"] == reason
        });
        let ready = condition(&monitor["status"], "Ready");
        assert_eq!(ready["status"] == "True", reason == "Monitoring");
        ready["message"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn until_counts(&self, workloads: u64, under_way: u64) {
        self.object
            .until(&format!("count {workloads} and {under_way}"), |monitor| {
                monitor["status"]["workloads"] == workloads && monitor["status"]["rolloutsUnderWay"] == under_way
            });
    }

    /// Waits until these are all the watches that there have ever been, and returns them. Each is written like
    /// `web:1 -> web:2 RolledOut`. Only the rollouts of one workload have an order.
    #[track_caller]
    pub fn until_history(&self, expected: &[&str]) -> Vec<Value> {
        let found = poll(|| {
            let log = self.all_ever();
            log.iter().map(describe).eq(expected.iter().copied()).then_some(log)
        });
        let Some(watches) = found else {
            let log = self.all_ever();
            let messages = log
                .iter()
                .map(|watch| format!("{}: {}", describe(watch), watch["status"]["message"]));
            panic!(
                "expected {expected:#?}, but the history is {:#?} and the monitor {:#}",
                messages.collect::<Vec<_>>(),
                self.object.get()["status"]
            );
        };
        watches
    }

    /// The watches are sorted by their workload's name, and then by creation.
    pub fn all_ever(&self) -> Vec<Value> {
        let mut log = self.log.lock().unwrap().clone();
        log.sort_by_key(|watch| watch["spec"]["target"]["name"].to_string());
        log
    }

    /// The watches that exist now, each written as for `until_history`, and sorted.
    pub fn stored(&self) -> Vec<String> {
        let labelled = ListParams::default().labels(&format!("rolloutwatch.io/monitor={}", self.object.name));
        let watches = RUNTIME.block_on(self.watches.list(&labelled)).unwrap();
        let mut described: Vec<String> = watches.iter().map(|watch| describe(&json!(watch))).collect();
        described.sort();
        described
    }

    #[track_caller]
    pub fn until_stored(&self, expected: &[&str]) {
        let found = poll(|| (self.stored() == expected).then_some(()));
        assert!(
            found.is_some(),
            "expected {expected:#?}, but found {:#?}",
            self.stored()
        );
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn describe(watch: &Value) -> String {
    let status = &watch["status"];
    let images = |field: &str| status["run"]["rollout"][field].as_str().unwrap_or("none");
    let reason = status["reason"].as_str().unwrap_or("WaitingForController");
    format!("{} -> {} {reason}", images("previousImages"), images("images"))
}
