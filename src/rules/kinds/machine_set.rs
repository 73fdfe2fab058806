//! The MachineSets of OpenShift and of Cluster API start a rollout in the same way: their Machines change.

use crate::rules::{
    object::Object,
    signal::{SignalName, SignalState, StartSignal},
};

pub const AWAITS: &str = "a Machine to be added, deleted or replaced (a template edit replaces nothing)";

/// Returns the signals of a set that wants `desired` Machines. `machines` is `None` if they cannot be read.
pub fn start_signals(desired: i64, machines: Option<&[&Object]>) -> Vec<StartSignal> {
    vec![
        StartSignal::at(0, "its replicas changed", desired),
        membership(machines),
    ]
}

/// This signal changes when a Machine is added, deleted or replaced.
fn membership(machines: Option<&[&Object]>) -> StartSignal {
    const MEANING: &str = "a Machine was added, deleted or replaced";
    let Some(machines) = machines else {
        return StartSignal {
            name: SignalName::Place(1),
            meaning: MEANING.into(),
            is_weak: false,
            is_related: true,
            state: SignalState::Unreadable,
        };
    };
    let live = machines.iter().filter(|machine| machine.deletion.is_none());
    let mut uids: Vec<String> = live.map(|machine| machine.uid.to_string()).collect();
    uids.sort();
    StartSignal::at(1, MEANING, uids).related()
}
