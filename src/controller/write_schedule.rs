//! When a watch is next written.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    watch_state::{StatusSource, Unsent, WatchState},
    write_queue::{Slot, Urgency},
};
use crate::{api::Reason, run::Run, time::after};

pub const PROGRESS_INTERVAL: SignedDuration = SignedDuration::from_secs(1);
/// A verdict often follows progress within this time, and would have to wait behind its write.
const PROGRESS_DELAY: SignedDuration = SignedDuration::from_millis(250);
/// A read that is quick, or a connection that is soon made again, is not worth a write to every watch.
const UNSYNCED_DELAY: SignedDuration = SignedDuration::from_secs(2);
/// A write of wording waits this long for each other one that its namespace has in the queue. So many watches cannot take
/// all the time of the controller or the apiserver, and they hold up no other namespace.
const WORDING_SPACING: SignedDuration = SignedDuration::from_millis(25);

/// `queued` is the slot that the watch had, and `wordings` counts those that are queued in its namespace.
pub fn next_write(
    state: &WatchState,
    run: Option<&Run>,
    queued: Option<Slot>,
    wordings: usize,
    now: Timestamp,
) -> Option<Slot> {
    let mut slot = earliest_write(state, run, now)?;
    if slot.urgency == Urgency::Wording {
        slot.due = slot
            .due
            .max(after(now, WORDING_SPACING.saturating_mul(wordings as i32)));
    }
    // A status that keeps changing keeps its place, or it would never be written.
    if let Some(queued) = queued
        && slot.urgency != Urgency::Expiry
        && (queued.urgency == slot.urgency || queued.urgency == Urgency::Wording)
    {
        slot.due = slot.due.min(queued.due);
    }
    slot.due = state.retry_at.map_or(slot.due, |retry_at| retry_at.max(slot.due));
    Some(slot)
}

fn earliest_write(state: &WatchState, run: Option<&Run>, now: Timestamp) -> Option<Slot> {
    let run = match &state.source {
        StatusSource::Finished { .. } | StatusSource::Unclaimed(_) => {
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
        StatusSource::Run(_) | StatusSource::Delivering(_) if state.unsent == Unsent::Nothing => return None,
        StatusSource::Delivering(_) => {
            return Some(Slot {
                urgency: Urgency::Progress,
                due: now,
            });
        }
        StatusSource::Run(_) => run?,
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
        urgency: if state.unsent == Unsent::Wording {
            Urgency::Wording
        } else {
            Urgency::Progress
        },
        due: earliest.max(now + delay),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::ReleaseWatchStatus,
        controller::watch_state::StoredStatus,
        engine::RunId,
        rules::testing::NOW,
        run::{HintStyle, Plan, UserChange},
        runtime::stored_watch::{Identity, WatchKind},
    };

    fn due_in(unsent: Unsent, queued: Option<Slot>, wordings: usize) -> Option<i128> {
        let spec = json!({"target": {"apiVersion": "v1", "kind": "Pod", "name": "web"}});
        let plan = Plan::new(&serde_json::from_value(spec).unwrap(), HintStyle::Fields).unwrap();
        let status = json!({"reason": "Armed", "beganAt": NOW, "armedAt": NOW});
        let status: ReleaseWatchStatus = serde_json::from_value(status).unwrap();
        let identity = Identity {
            kind: WatchKind::RolloutWatch,
            namespace: "a".into(),
            name: "b".into(),
            uid: "c".into(),
        };
        let mut state = WatchState::new(
            identity,
            StatusSource::Run(RunId(0)),
            StoredStatus::new(1, &status, NOW),
        );
        state.unsent = unsent;
        let run = Run::new(plan, status, UserChange::Unknown, NOW);
        next_write(&state, Some(&run), queued, wordings, NOW).map(|slot| slot.due.duration_since(NOW).as_millis())
    }

    #[test]
    fn only_wording_waits_for_the_other_watches_of_its_namespace() {
        let wording_in = |seconds| {
            Some(Slot {
                urgency: Urgency::Wording,
                due: NOW + SignedDuration::from_secs(seconds),
            })
        };
        assert_eq!(due_in(Unsent::Nothing, None, 0), None);
        assert_eq!(due_in(Unsent::Wording, None, 10), Some(250));
        assert_eq!(due_in(Unsent::Wording, None, 200), Some(5000));
        assert_eq!(
            due_in(Unsent::Wording, wording_in(1), 200),
            Some(1000),
            "it keeps its place"
        );
        assert_eq!(due_in(Unsent::Record, wording_in(5), 200), Some(250));
    }
}
