//! All monitors of a controller. This passes each input to the monitor that it concerns, and lets them write in turns.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use k8s_openapi::jiff::Timestamp;

use super::{
    action::{Action, Actions, MonitorWrite, WriteOutcome, WriteTicket},
    link::WatchLink,
    monitor_state::{Duty, MonitorState},
    series::StoredRun,
    stored_monitor::StoredMonitor,
};
use crate::{
    engine::{Monitored, RunId},
    hash::Uid,
    time::DueTimes,
};

#[derive(Default)]
pub struct Recorder {
    is_leader: bool,
    /// A monitor can resume only once its watches are known. The empty name stands for all namespaces.
    watches_listed: BTreeSet<String>,
    /// It must also have been read since the last change of role.
    monitors_listed: BTreeSet<String>,
    monitors: BTreeMap<Uid, Entry>,
    links: BTreeMap<Uid, WatchLink>,
    /// This has the monitor for each of the ids in the engine.
    owners: BTreeMap<RunId, Uid>,
    turns: DueTimes<Uid>,
    actions: Actions,
}

#[derive(Default)]
struct Entry {
    state: MonitorState,
    turn_at: Option<Timestamp>,
}

impl Recorder {
    /// The controller must carry these out in order, after every other call.
    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions.list)
    }

    pub fn set_role(&mut self, is_leader: bool, now: Timestamp) {
        self.is_leader = is_leader;
        self.monitors_listed.clear();
        self.update_duties(now);
    }

    /// Notes that every watch of the namespace has been passed to [`Self::note_watch`].
    pub fn note_watches_listed(&mut self, namespace: &str, now: Timestamp) {
        self.watches_listed.insert(namespace.into());
        self.update_duties(now);
    }

    /// The list must have begun after the last call of [`Self::set_role`].
    pub fn note_monitors_listed(&mut self, namespace: &str, now: Timestamp) {
        self.monitors_listed.insert(namespace.into());
        self.update_duties(now);
    }

    pub fn note_monitor(&mut self, monitor: StoredMonitor, now: Timestamp) {
        let duty = self.duty_in(&monitor.namespace);
        self.edit(monitor.id(), now, |state, actions| {
            state.set_stored(Some(monitor), duty, now, actions);
        });
    }

    pub fn forget_monitor(&mut self, id: Uid, now: Timestamp) {
        self.edit(id, now, |state, actions| {
            state.set_stored(None, Duty::Wait, now, actions)
        });
    }

    /// Returns the monitors of a namespace, or of all if it is empty.
    pub fn monitors_in(&self, namespace: &str) -> Vec<Uid> {
        let is_in = |state: &MonitorState| {
            state
                .namespace()
                .is_some_and(|own| namespace.is_empty() || own == namespace)
        };
        let monitors = self.monitors.iter().filter(|(_, entry)| is_in(&entry.state));
        monitors.map(|(id, _)| *id).collect()
    }

    /// Takes in a watch as it is stored. It has no link unless it is a monitor's.
    pub fn note_watch(&mut self, id: Uid, link: Option<WatchLink>, stored: Option<StoredRun>, now: Timestamp) {
        if self
            .links
            .get(&id)
            .is_some_and(|earlier| Some(earlier) != link.as_ref())
        {
            self.forget_watch(id, now);
            self.actions.push(Action::Prune { watch: id, at: None });
        }
        if let Some(link) = link {
            self.edit(link.monitor, now, |state, actions| {
                state.note_watch(id, &link, stored, now, actions)
            });
            self.links.insert(id, link);
        }
    }

    /// Takes in a status that this process has stored.
    pub fn note_status(&mut self, id: Uid, stored: Option<StoredRun>, now: Timestamp) {
        self.note_watch(id, self.links.get(&id).cloned(), stored, now);
    }

    pub fn forget_watch(&mut self, id: Uid, now: Timestamp) {
        if let Some(link) = self.links.remove(&id) {
            self.edit(link.monitor, now, |state, actions| {
                state.forget_watch(id, &link, now, actions)
            });
        }
    }

    pub fn note_event(&mut self, monitored: Monitored, now: Timestamp) {
        match self.owners.get(&monitored.monitor) {
            Some(id) => self.edit(*id, now, |state, actions| state.note_event(monitored, now, actions)),
            // The engine has yet to stop this monitor. Its successor will find the same start.
            None => self.actions.list.extend(monitored.run.map(Action::Stop)),
        }
    }

    pub fn next_write_at(&self) -> Option<Timestamp> {
        self.turns.earliest()
    }

    /// Takes a write that is due. [`Self::finish_write`] must hear how it went.
    pub fn take_write(&mut self, now: Timestamp) -> Option<(WriteTicket, MonitorWrite)> {
        while self.next_write_at()? <= now {
            let id = self.turns.first_due().next()?;
            self.turns.set(&id, &mut self.monitors.get_mut(&id)?.turn_at, None);
            let write = self.edit(id, now, |state, actions| state.take_write(now, actions));
            if write.is_some() {
                return write;
            }
        }
        None
    }

    /// For a status that could not be written, this returns how far the back-off has grown.
    pub fn finish_write(&mut self, ticket: WriteTicket, outcome: WriteOutcome, now: Timestamp) -> Option<Duration> {
        self.edit(ticket.monitor, now, |state, actions| {
            state.finish_write(ticket, outcome, now, actions)
        })
    }

    fn duty_in(&self, namespace: &str) -> Duty {
        let covers = |listed: &BTreeSet<String>| listed.contains("") || listed.contains(namespace);
        if !covers(&self.watches_listed) {
            Duty::Wait
        } else if self.is_leader && covers(&self.monitors_listed) {
            Duty::Record
        } else {
            Duty::FillCaches
        }
    }

    fn update_duties(&mut self, now: Timestamp) {
        for id in self.monitors_in("") {
            let namespace = self.monitors.get(&id).and_then(|entry| entry.state.namespace());
            let duty = self.duty_in(namespace.unwrap_or_default());
            self.edit(id, now, |state, actions| state.set_duty(duty, now, actions));
        }
    }

    /// Applies a change to one monitor, and brings the indexes up to date.
    fn edit<T>(&mut self, id: Uid, now: Timestamp, change: impl FnOnce(&mut MonitorState, &mut Actions) -> T) -> T {
        let Entry { state, turn_at } = self.monitors.entry(id).or_default();
        let earlier_ids: Vec<RunId> = state.engine_ids().collect();
        let result = change(state, &mut self.actions);
        if !state.engine_ids().eq(earlier_ids.iter().copied()) {
            for earlier in &earlier_ids {
                self.owners.remove(earlier);
            }
            self.owners.extend(state.engine_ids().map(|engine_id| (engine_id, id)));
        }
        // A monitor that is in line keeps its place. One that has just written goes to the back, however late it is.
        let place = turn_at.map_or(now, |at| at.min(now));
        self.turns
            .set(&id, turn_at, state.next_write_at().map(|due| due.max(place)));
        if state.is_empty() {
            self.monitors.remove(&id);
        }
        result
    }
}
