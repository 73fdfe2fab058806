//! One run's direct read: begun, compared with the caches until they agree, and tried again if it fails.

use std::sync::Arc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use tokio::sync::{Semaphore, mpsc};

use super::RunId;
use crate::observe::{Backoff, Failure, Observer, Probe, Proof, Task, Topic};

/// A stream that is behind and has been quiet for this long is taken for dead.
const LAG: SignedDuration = SignedDuration::from_secs(2);

pub struct Reading {
    pub run: RunId,
    began: Timestamp,
    proofs: Result<Vec<Proof>, Failure>,
}

pub struct Reader<'a> {
    pub observer: &'a Observer,
    pub permits: &'a Arc<Semaphore>,
    pub out: &'a mpsc::UnboundedSender<Reading>,
}

/// Boxed, because most runs have none.
#[derive(Default)]
pub struct Confirmation(Option<Box<Attempt>>);

struct Attempt {
    began: Timestamp,
    /// Whether it covers all that a verdict rests on, and not only what a baseline does.
    whole: bool,
    phase: Phase,
    topics: Vec<Topic>,
    /// Why the last attempt failed.
    failure: Option<String>,
    backoff: Backoff,
}

enum Phase {
    Reading { _task: Task },
    Comparing { proofs: Vec<Proof>, until: Timestamp },
    Resting { until: Timestamp },
}

impl Confirmation {
    /// Does nothing while an attempt is under way or resting.
    pub fn begin(&mut self, run: RunId, reader: &Reader<'_>, probes: Vec<Probe>, whole: bool, now: Timestamp) {
        if self.0.as_ref().is_some_and(|it| !matches!(it.phase, Phase::Resting { until } if until <= now)) {
            return;
        }
        let topics = probes.iter().map(|probe| Topic::namespace(probe.stream, &probe.namespace)).collect();
        let reads: Vec<_> = probes.into_iter().map(|probe| (probe.source(reader.observer), probe)).collect();
        let (client, permits, out) = (reader.observer.client().clone(), reader.permits.clone(), reader.out.clone());
        let task = Task::spawn(async move {
            let _permit = permits.acquire().await;
            let proofs =
                futures::future::try_join_all(reads.into_iter().map(|(source, probe)| probe.read(&client, source)));
            let _ = out.send(Reading { run, began: now, proofs: proofs.await });
        });
        let (failure, backoff) = self.0.take().map(|last| (last.failure, last.backoff)).unwrap_or_default();
        self.0 = Some(Box::new(Attempt {
            began: now,
            whole,
            phase: Phase::Reading { _task: task },
            topics,
            failure,
            backoff,
        }));
    }

    pub fn receive(&mut self, reading: Reading, now: Timestamp) {
        let Some(attempt) = self.0.as_mut().filter(|attempt| attempt.began == reading.began) else { return };
        match reading.proofs {
            Ok(proofs) => attempt.phase = Phase::Comparing { proofs, until: now + LAG },
            Err(failure) => attempt.fail(format!("Cannot read from the cluster: {failure}; trying again"), now),
        }
    }

    /// Once the caches agree with the read: when it began, and whether it was whole.
    pub fn check(&mut self, observer: &Observer, now: Timestamp) -> Option<(Timestamp, bool)> {
        let attempt = self.0.as_mut()?;
        let Phase::Comparing { proofs, until } = &mut attempt.phase else { return None };
        proofs.retain(|proof| !proof.holds(observer));
        let Some(behind) = proofs.first().map(Proof::stream) else {
            return self.0.take().map(|attempt| (attempt.began, attempt.whole));
        };
        if *until <= now {
            *until = now + LAG;
            if observer.stream(behind).is_some_and(|stream| now.duration_since(stream.heard_at) >= LAG) {
                observer.reconnect(behind);
                attempt.fail("A watch stream has fallen behind the cluster; connecting again".into(), now);
            }
        }
        None
    }

    pub fn failure(&self) -> Option<&str> {
        self.0.as_ref()?.failure.as_deref()
    }

    pub fn topics(&self) -> impl Iterator<Item = Topic> {
        self.0.iter().flat_map(|attempt| &attempt.topics).copied()
    }

    pub fn wake_at(&self) -> Option<Timestamp> {
        match self.0.as_ref()?.phase {
            Phase::Reading { .. } => None,
            Phase::Comparing { until, .. } | Phase::Resting { until } => Some(until),
        }
    }
}

impl Attempt {
    fn fail(&mut self, cause: String, now: Timestamp) {
        self.failure = Some(cause);
        self.phase = Phase::Resting { until: now + self.backoff.next_delay() };
    }
}
