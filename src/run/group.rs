//! The trackers of one reference.

use std::sync::Arc;

use litemap::LiteMap;

use super::observation::{ChangedMembers, View};
use crate::{
    rules::Member,
    tracker::{ChangeHistory, Completion, Context, Event, FirstSeen, Tracker},
};

/// Members that come and go, such as pods, must not make the record grow for ever.
const MAX_GONE_MEMBERS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    /// How many members there were at the baseline, which is the default of `minCount`.
    pub baseline_count: usize,
    pub trackers: LiteMap<Arc<str>, Tracker>,
    /// In a release, each tracker has a history here.
    pub changes: LiteMap<Arc<str>, ChangeHistory>,
}

/// What an update of a group found.
#[derive(Default)]
pub struct GroupUpdate {
    pub events: Vec<(Arc<str>, Event)>,
    pub changed_trackers: Vec<Arc<str>>,
}

impl Group {
    pub fn new(view: &View<'_>, first_seen: FirstSeen, context: Context<'_>) -> Self {
        let mut trackers = LiteMap::with_capacity(view.members.len());
        for member in view.members() {
            trackers.insert(member.name.clone(), Tracker::new(member, first_seen, context));
        }
        Self {
            baseline_count: count_without_replacements(view),
            trackers,
            changes: LiteMap::new(),
        }
    }

    /// Updates the trackers of the members that `changed` names.
    pub fn update(&mut self, view: &View<'_>, changed: &ChangedMembers, context: Context<'_>) -> GroupUpdate {
        let mut update = GroupUpdate::default();
        for name in self.names_to_update(view, changed) {
            let member = view.members.get(&name).map(Arc::as_ref);
            let before = self.trackers.get(&name);
            if before.is_none() && member.is_none() {
                continue;
            }
            let mut tracker = before.cloned().unwrap_or_else(Tracker::unseen);
            update.events.extend(
                tracker
                    .update(member, context)
                    .into_iter()
                    .map(|event| (name.clone(), event)),
            );
            if before != Some(&tracker) {
                update.changed_trackers.push(name.clone());
                self.trackers.insert(name, tracker);
            }
        }
        self.forget_surplus(view);
        update
    }

    pub fn names_to_update(&self, view: &View<'_>, changed: &ChangedMembers) -> Vec<Arc<str>> {
        match changed {
            ChangedMembers::Only(names) => names.clone(),
            ChangedMembers::All => view.names_with_gone(self.trackers.keys()),
        }
    }

    pub fn forget_surplus(&mut self, view: &View<'_>) {
        if self.trackers.len() > view.members.len() + MAX_GONE_MEMBERS {
            let mut gone = 0;
            self.trackers.retain(|_, tracker| {
                gone += usize::from(matches!(tracker, Tracker::Gone { .. }));
                gone <= MAX_GONE_MEMBERS || matches!(tracker, Tracker::Present(_))
            });
            self.changes.retain(|name, _| self.trackers.contains_key(name));
        }
    }

    pub fn start(&mut self, view: &View<'_>, context: Context<'_>) {
        for member in view.members() {
            if let Some(tracker) = self.trackers.get_mut(&member.name) {
                tracker.start(member, context);
            }
        }
    }

    /// The names of the members that have gone, each with how it had ended.
    pub fn gone(&self) -> impl Iterator<Item = (&str, Completion)> {
        self.trackers.iter().filter_map(|(name, tracker)| match tracker {
            Tracker::Gone { completion, .. } => Some((&**name, *completion)),
            Tracker::Present(_) => None,
        })
    }

    pub fn had_ended(&self, member: &Member) -> bool {
        let completion = self.trackers.get(&member.name).map(Tracker::completion);
        completion == Some(Completion::EndedBeforeChange)
    }
}

/// A member that is terminating and one that was created since count as one.
fn count_without_replacements(view: &View<'_>) -> usize {
    let (leaving, staying): (Vec<&Member>, Vec<&Member>) = view.members().partition(|member| member.terminating);
    let Some(first_left) = leaving.iter().filter_map(|member| member.since).min() else {
        return view.members.len();
    };
    let replacements = staying.iter().filter(|member| member.since >= Some(first_left)).count();
    view.members.len() - replacements.min(leaving.len())
}
