//! The MachineSets of OpenShift and of Cluster API start a rollout in the same way: their Machines change.

use crate::rules::{assessment::StartSignal, object::Object};

pub const AWAITS: &str = "a Machine to be added, deleted or replaced (a template edit replaces nothing)";

/// Returns the signals of a set that wants `desired` Machines. `machines` is `None` if they cannot be read.
pub fn start_signals(desired: i64, machines: Option<&[&Object]>) -> Vec<StartSignal> {
    vec![StartSignal::new("its replicas changed", desired), membership(machines)]
}

/// This signal changes when a Machine is added, deleted or replaced.
fn membership(machines: Option<&[&Object]>) -> StartSignal {
    const MEANING: &str = "a Machine was added, deleted or replaced";
    let Some(machines) = machines else {
        return StartSignal {
            meaning: MEANING,
            fingerprint: String::new(),
        };
    };
    let live = machines.iter().filter(|machine| machine.deletion.is_none());
    let mut uids: Vec<String> = live.map(|machine| machine.uid.to_string()).collect();
    uids.sort();
    StartSignal::new(MEANING, uids)
}
