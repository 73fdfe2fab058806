//! A monitored custom resource, whose stream may be behind that of the Deployment it owns.

use serde_json::json;

use crate::{
    api::Reason,
    simulation::{
        faults::{Fault, FaultKind, Millis, SECOND},
        models::{Action, Model, ModelKind, Readiness},
        monitoring::MonitoredWorld,
    },
};

/// The monitor is Ready by this time.
const READY: Millis = 5 * SECOND;

struct Operator {
    world: MonitoredWorld,
    /// Each Widget owns the Deployment beside it.
    instances: [(Model, Model); 2],
}

impl Operator {
    fn new(seed: u64) -> Self {
        let spec = json!({"kinds": [{"apiVersion": "example.com/v1", "kind": "Widget"}]});
        let mut operator = Self {
            world: MonitoredWorld::new(serde_json::from_value(spec).unwrap(), seed),
            instances: ["a", "b"].map(|name| {
                let widget = Model::new(ModelKind::Widget, format!("widget-{name}"));
                (widget, Model::new(ModelKind::Deployment, format!("web-{name}")))
            }),
        };
        operator.store();
        operator.world.run_until(READY);
        assert_eq!(operator.world.monitor.status.conditions[0].reason, "Monitoring");
        operator
    }

    fn store(&mut self) {
        let mut objects = Vec::new();
        for (widget, deployment) in &self.instances {
            let mut owned = deployment.objects();
            owned[0]["metadata"]["ownerReferences"] = json!([{"uid": widget.name, "controller": true}]);
            objects.extend(owned.into_iter().chain(widget.objects()));
        }
        self.world.apiserver.replace_all(objects, self.world.now);
    }

    fn strike(&mut self, kind: FaultKind, length: Millis) {
        let during = self.world.now..self.world.now + length;
        self.world.faults.0.push(Fault { kind, during });
    }

    fn pass(&mut self, time: Millis) {
        self.world.run_until(self.world.now + time);
    }

    fn roll_deployment(&mut self, instance: usize, revision: u8) {
        self.instances[instance].1.apply(Action::Edit(revision), self.world.now);
        self.store();
    }

    /// Edits a Widget, whose event arrives after that of its Deployment.
    fn edit_with_lag(&mut self, instance: usize, lag: Millis) {
        self.strike(FaultKind::Lag("widgets"), lag);
        self.instances[instance].0.apply(Action::Edit(1), self.world.now);
        self.roll_deployment(instance, 1);
    }

    /// Lets all become ready, and returns the verdict of each watch that there has been.
    fn finish(mut self) -> Vec<Reason> {
        self.pass(30 * SECOND);
        for (widget, deployment) in &mut self.instances {
            widget.apply(Action::Reconcile(Readiness::Ready), self.world.now);
            deployment.apply(Action::Reconcile(Readiness::Ready), self.world.now);
        }
        self.store();
        self.pass(60 * SECOND);
        self.world.watches.iter().map(|watch| watch.status.reason).collect()
    }
}

#[test]
fn an_edit_gets_one_watch_at_whatever_moment_of_a_restart_it_comes() {
    for seed in 0..10 {
        for delay in (0..1500).step_by(100) {
            let mut operator = Operator::new(seed);
            operator.strike(FaultKind::Restart, SECOND);
            // The Widgets are listed, but the monitor must wait for the pods.
            operator.strike(FaultKind::Lag("pods"), 2 * SECOND);
            operator.pass(SECOND + delay);

            operator.edit_with_lag(0, 4 * SECOND);

            assert_eq!(operator.finish(), [Reason::RolledOut], "seed {seed}, {delay} ms");
        }
    }
}

#[test]
fn an_edit_gets_one_watch_while_a_new_leader_confirms_another_start() {
    let mut operator = Operator::new(0);
    operator.strike(FaultKind::Restart, SECOND);
    operator.strike(FaultKind::SlowReads(4 * SECOND), 4 * SECOND);
    operator.roll_deployment(0, 1);
    operator.pass(4 * SECOND);

    operator.edit_with_lag(1, 6 * SECOND);

    assert_eq!(operator.finish(), [Reason::RolledOut; 2]);
}

#[test]
fn what_an_operator_rolls_gets_one_watch_though_it_is_undone_before_a_read_confirms_it() {
    for outage in [0, SECOND] {
        for revisions in [&[1][..], &[1, 0], &[1, 0, 1], &[1, 2, 0]] {
            let mut operator = Operator::new(0);
            operator.strike(FaultKind::Restart, outage);
            operator.strike(FaultKind::SlowReads(12 * SECOND), 12 * SECOND);

            for &revision in revisions {
                operator.roll_deployment(0, revision);
                operator.pass(3 * SECOND);
            }

            assert_eq!(operator.finish(), [Reason::RolledOut], "{outage} ms, {revisions:?}");
        }
    }
}

#[test]
fn a_new_leader_says_that_it_cannot_confirm_a_start_and_backs_off() {
    let mut operator = Operator::new(0);
    operator.strike(FaultKind::Restart, SECOND);
    operator.strike(FaultKind::FailingReads("pods"), 60 * SECOND);
    operator.roll_deployment(0, 1);

    operator.pass(60 * SECOND);

    assert_eq!(operator.world.monitor.status.conditions[0].reason, "Disconnected");
    assert!(operator.world.reads_begun() < 20, "{}", operator.world.reads_begun());
    assert_eq!(operator.finish(), [Reason::RolledOut]);
}
