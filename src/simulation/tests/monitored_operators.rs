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
    widget: Model,
    deployment: Model,
}

impl Operator {
    fn new(seed: u64) -> Self {
        let spec = json!({"kinds": [{"apiVersion": "example.com/v1", "kind": "Widget"}]});
        let mut operator = Self {
            world: MonitoredWorld::new(serde_json::from_value(spec).unwrap(), seed),
            widget: Model::new(ModelKind::Widget, "cache".into()),
            deployment: Model::new(ModelKind::Deployment, "web".into()),
        };
        operator.store();
        operator.world.run_until(READY);
        assert_eq!(operator.world.monitor.status.conditions[0].reason, "Monitoring");
        operator
    }

    fn store(&mut self) {
        let mut objects = self.deployment.objects();
        objects[0]["metadata"]["ownerReferences"] = json!([{"uid": "cache", "controller": true}]);
        objects.extend(self.widget.objects());
        self.world.apiserver.replace_all(objects, self.world.now);
    }

    fn strike(&mut self, kind: FaultKind, length: Millis) {
        let during = self.world.now..self.world.now + length;
        self.world.faults.0.push(Fault { kind, during });
    }

    fn roll_deployment(&mut self, revision: u8) {
        self.deployment.apply(Action::Edit(revision), self.world.now);
        self.store();
    }

    /// Lets all become ready, and returns the verdict of each watch that there has been.
    fn finish(mut self) -> Vec<Reason> {
        self.world.run_until(self.world.now + 20 * SECOND);
        for model in [&mut self.widget, &mut self.deployment] {
            model.apply(Action::Reconcile(Readiness::Ready), self.world.now);
        }
        self.store();
        self.world.run_until(self.world.now + 60 * SECOND);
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
            operator.world.run_until(READY + SECOND + delay);

            operator.strike(FaultKind::Lag("widgets"), 4 * SECOND);
            operator.widget.apply(Action::Edit(1), operator.world.now);
            operator.roll_deployment(1);

            assert_eq!(operator.finish(), [Reason::RolledOut], "seed {seed}, {delay} ms");
        }
    }
}

#[test]
fn what_an_operator_rolls_during_a_restart_gets_one_watch() {
    let mut operator = Operator::new(0);
    operator.strike(FaultKind::Restart, SECOND);

    operator.roll_deployment(1);

    assert_eq!(operator.finish(), [Reason::RolledOut]);
}

#[test]
fn what_an_operator_rolls_gets_one_watch_though_it_is_undone_before_a_read_confirms_it() {
    for revisions in [&[1, 0][..], &[1, 0, 1], &[1, 2, 0]] {
        let mut operator = Operator::new(0);
        operator.strike(FaultKind::SlowReads(8 * SECOND), 8 * SECOND);

        for &revision in revisions {
            operator.roll_deployment(revision);
            operator.world.run_until(operator.world.now + SECOND);
        }

        assert_eq!(operator.finish(), [Reason::RolledOut], "{revisions:?}");
    }
}
