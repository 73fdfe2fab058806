//! When a watch is next written.

use std::collections::HashMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    watch_state::{StatusSource, WatchState},
    write_queue::{Slot, Urgency},
};
use crate::{api::Reason, run::Run};

pub const PROGRESS_INTERVAL: SignedDuration = SignedDuration::from_secs(1);
/// A verdict often follows progress within this time, and would have to wait behind its write.
const PROGRESS_DELAY: SignedDuration = SignedDuration::from_millis(250);
/// A read that is quick, or a connection that is soon made again, is not worth a write to every watch.
const UNSYNCED_DELAY: SignedDuration = SignedDuration::from_secs(2);
/// The watches of one namespace take turns to report progress, this far apart, so that many of them cannot take all the
/// time of the controller or the apiserver.
const PROGRESS_TURN: SignedDuration = SignedDuration::from_millis(25);

#[derive(Default)]
pub struct WriteSchedule {
    /// When each namespace's last turn is over.
    turns_end_at: HashMap<Box<str>, Timestamp>,
}

impl WriteSchedule {
    /// `queued` is the slot that the watch has now.
    pub fn next_write(
        &mut self,
        state: &WatchState,
        run: Option<&Run>,
        queued: Option<Slot>,
        now: Timestamp,
    ) -> Option<Slot> {
        let mut slot = earliest_write(state, run, now)?;
        let is_only_progress =
            slot.urgency == Urgency::Progress && run.is_some_and(|run| run.reason() == state.stored.reason);
        // A status that keeps changing keeps its place, or it would never be written.
        match queued.filter(|queued| queued.urgency == slot.urgency && queued.urgency != Urgency::Expiry) {
            Some(queued) if is_only_progress => slot.due = queued.due,
            Some(queued) => slot.due = slot.due.min(queued.due),
            None if is_only_progress => slot.due = self.take_turn(&state.identity.namespace, slot.due, now),
            None => {}
        }
        slot.due = state.retry_at.map_or(slot.due, |retry_at| retry_at.max(slot.due));
        Some(slot)
    }

    fn take_turn(&mut self, namespace: &str, earliest: Timestamp, now: Timestamp) -> Timestamp {
        if !self.turns_end_at.contains_key(namespace) {
            self.turns_end_at.retain(|_, end| *end > now);
        }
        let end = self.turns_end_at.entry(namespace.into()).or_insert(now);
        let turn = now.max(*end);
        *end = turn + PROGRESS_TURN;
        turn.max(earliest)
    }
}

fn earliest_write(state: &WatchState, run: Option<&Run>, now: Timestamp) -> Option<Slot> {
    let run = match &state.source {
        StatusSource::Finished { .. } => {
            return Some(Slot {
                urgency: Urgency::Expiry,
                due: state.expires_at()?,
            });
        }
        StatusSource::Verdict(_) => {
            return Some(Slot {
                urgency: Urgency::Verdict,
                due: now,
            });
        }
        StatusSource::Run(_) if state.dirty => run?,
        StatusSource::Run(_) => return None,
    };
    if run.is_done() {
        return Some(Slot {
            urgency: Urgency::Verdict,
            due: now,
        });
    }
    if !state.unannounced.is_empty() {
        return Some(Slot {
            urgency: Urgency::Stage,
            due: now,
        });
    }
    let delay = if run.is_syncing() || run.reason() == Reason::Disconnected {
        UNSYNCED_DELAY
    } else {
        PROGRESS_DELAY
    };
    let earliest = state
        .written_at
        .map_or(now, |written_at| written_at + PROGRESS_INTERVAL);
    Some(Slot {
        urgency: Urgency::Progress,
        due: earliest.max(now + delay),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::NOW;

    #[test]
    fn the_watches_of_a_namespace_take_turns_and_hold_up_no_other() {
        let mut schedule = WriteSchedule::default();
        let earliest = NOW + PROGRESS_DELAY;
        let turns: Vec<Timestamp> = (0..200).map(|_| schedule.take_turn("busy", earliest, NOW)).collect();
        assert_eq!(turns[..11], [earliest; 11], "a few watches are not delayed");
        assert_eq!(turns[199], NOW + PROGRESS_TURN * 199);
        assert_eq!(schedule.take_turn("quiet", earliest, NOW), earliest);

        let later = NOW + PROGRESS_TURN * 200;
        assert_eq!(schedule.take_turn("another", later, later), later);
        assert_eq!(schedule.turns_end_at.len(), 1, "past turns are forgotten");
    }
}
