//! The writes to RolloutWatches: their order, and the requests themselves. Each is conditional on the version that
//! it was decided on.

use std::{collections::BTreeSet, time::Duration};

use http::Method;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use serde_json::json;

use super::{API_VERSION, PLURAL, stored::Identity};
use crate::{
    api::RolloutWatchStatus,
    engine::RunId,
    json::Json,
    observe::{Failure, request},
    stages,
};

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Verdict,
    Stage,
    Progress,
    Expiry,
}

const URGENCIES: [Urgency; 4] = [Urgency::Verdict, Urgency::Stage, Urgency::Progress, Urgency::Expiry];

pub type Slot = (Urgency, Timestamp);

/// One queue for each urgency, in order of when each write is due.
#[derive(Default)]
pub struct Queue([BTreeSet<(Timestamp, RunId)>; URGENCIES.len()]);

impl Queue {
    /// Moves a run from the slot that it has to another, or out of the queue.
    pub fn place(&mut self, id: RunId, held: &mut Option<Slot>, slot: Option<Slot>) {
        if let Some((urgency, due)) = std::mem::replace(held, slot) {
            self.0[urgency as usize].remove(&(due, id));
        }
        if let Some((urgency, due)) = slot {
            self.0[urgency as usize].insert((due, id));
        }
    }

    /// How many statuses are waiting.
    pub fn statuses(&self) -> usize {
        self.0[..Urgency::Expiry as usize].iter().map(BTreeSet::len).sum()
    }

    fn heads(&self) -> impl Iterator<Item = (Slot, RunId)> {
        URGENCIES
            .into_iter()
            .zip(&self.0)
            .filter_map(|(urgency, queue)| queue.first().map(|(due, id)| ((urgency, *due), *id)))
    }

    pub fn most_urgent(&self, due_by: Timestamp) -> Option<(Urgency, RunId)> {
        self.heads().find(|((_, due), _)| *due <= due_by).map(|((urgency, _), id)| (urgency, id))
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.heads().map(|((_, due), _)| due).min()
    }
}

/// Each watch backs off by itself, which is not enough when thousands do. So once the apiserver has failed the writes
/// to many watches in a row, all writes pause. The pause does not grow, since those watches may be the only broken ones.
#[derive(Default)]
pub struct Brake {
    failing: BTreeSet<RunId>,
    pub until: Timestamp,
}

impl Brake {
    const WATCHES: usize = 32;
    const PAUSE: Duration = Duration::from_secs(1);

    pub fn note(&mut self, id: RunId, failure: Option<&Failure>, now: Timestamp) {
        match failure.filter(|failure| failure.is_outage() || matches!(failure.code, 401 | 403)) {
            None => *self = Self::default(),
            Some(_) if self.failing.len() < Self::WATCHES => _ = self.failing.insert(id),
            Some(failure) => self.until = now + failure.retry_after.max(Self::PAUSE),
        }
    }
}

fn path(watch: &Identity) -> String {
    format!("{}/{}", request::collection_path(API_VERSION, &watch.namespace, PLURAL), request::escape(&watch.name))
}

/// Gives the new version.
pub async fn put_status(
    client: &Client,
    watch: &Identity,
    version: u64,
    status: &RolloutWatchStatus,
) -> Result<u64, Failure> {
    let body = json!({
        "apiVersion": API_VERSION,
        "kind": "RolloutWatch",
        "metadata": {"name": watch.name, "namespace": watch.namespace, "uid": watch.uid, "resourceVersion": version.to_string()},
        "status": RolloutWatchStatus { conditions: stages::conditions(status), ..status.clone() },
    });
    let uri = format!("{}/status?fieldManager=rolloutwatch&fieldValidation=Ignore", path(watch));
    let answer = request::exchange(client, Method::PUT, &uri, request::METADATA, body.to_string().into_bytes()).await?;
    Ok(answer.text("metadata.resourceVersion").parse().unwrap_or(version))
}

pub async fn delete(client: &Client, watch: &Identity, version: u64) -> Result<u64, Failure> {
    let body = json!({"preconditions": {"uid": watch.uid, "resourceVersion": version.to_string()}});
    request::exchange(client, Method::DELETE, &path(watch), request::JSON, body.to_string().into_bytes()).await?;
    Ok(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_go_before_all_that_has_waited_longer() {
        let (mut queue, now) = (Queue::default(), crate::rules::testing::NOW);
        let mut slots = [None; URGENCIES.len()];
        for (id, urgency) in (0..).zip(URGENCIES) {
            queue.place(id, &mut slots[id as usize], Some((urgency, now - Duration::from_secs(id))));
        }
        for (id, urgency) in (0..).zip([Urgency::Verdict, Urgency::Stage, Urgency::Progress, Urgency::Expiry]) {
            assert_eq!(queue.most_urgent(now), Some((urgency, id)));
            queue.place(id, &mut slots[id as usize], None);
        }
    }

    #[test]
    fn only_failures_of_many_watches_in_a_row_pause_the_rest() {
        let (mut brake, now) = (Brake::default(), crate::rules::testing::NOW);
        let failure = Failure::unanswered("no answer");
        (0..1000).for_each(|_| brake.note(0, Some(&failure), now));
        assert!(brake.until <= now);
        (0..=Brake::WATCHES as u64).for_each(|id| brake.note(id, Some(&failure), now));
        assert_eq!(brake.until, now + Brake::PAUSE);
        brake.note(0, None, now);
        assert!(brake.until <= now);
    }
}
