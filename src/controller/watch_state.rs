//! What the status writer knows of one watch: what is stored, and what is on its way there.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::value::RawValue;

use super::write_queue::Slot;
use crate::{
    api::{DisplayMemory, Reason, ReleaseWatchStatus, RolloutMemory, RolloutWatchStatus},
    engine::RunId,
    hash::{self, Uid},
    run::Transition,
    runtime::stored_watch::{Identity, StoredWatch},
    time::{Backoff, after},
};

pub struct WatchState {
    pub identity: Identity,
    pub generation: i64,
    pub run_hash: Uid,
    /// The target's kind, as metrics label it.
    pub kind: &'static str,
    pub ttl_seconds: Option<i32>,
    /// When its monitor no longer keeps it.
    pub prune_at: Option<Timestamp>,
    pub source: StatusSource,
    pub stored: StoredStatus,
    /// The fingerprints of the statuses sent since `stored` was learned. Any of them may have landed.
    pub sent: Vec<Fingerprint>,
    pub unsent: Unsent,
    /// The stages that the run has reached but that are not stored yet. Each is announced once it is.
    pub unannounced: Vec<Transition>,
    pub write: WriteState,
    pub written_at: Option<Timestamp>,
    pub retry_at: Option<Timestamp>,
    pub backoff: Backoff,
}

/// What may have changed in a run's status since it was last sent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unsent {
    Nothing,
    /// The next leader would work this out again.
    Wording,
    Record,
}

/// Where the status that should be stored comes from.
pub enum StatusSource {
    Run(RunId),
    /// A monitor has created the watch, and has yet to hand it the run. The watch is taken out when it does.
    Unclaimed(Option<Box<StoredWatch>>),
    /// The run is over without the engine: its spec was refused, or only its `observedGeneration` is out of date.
    Verdict(Box<ReleaseWatchStatus>),
    /// The verdict is stored, and only its notifications still change. The watch must not be deleted yet.
    Delivering(Box<ReleaseWatchStatus>),
    /// The stored status is final.
    Finished {
        done_at: Timestamp,
    },
}

#[derive(Clone, Copy)]
pub struct StoredStatus {
    /// The watch's resourceVersion.
    pub version: u64,
    pub learned_at: Timestamp,
    pub fingerprint: Fingerprint,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteState {
    Idle,
    Queued(Slot),
    InFlight,
}

impl StoredStatus {
    pub fn new(version: u64, status: &ReleaseWatchStatus, now: Timestamp) -> Self {
        Self {
            version,
            learned_at: now,
            fingerprint: fingerprint(status, &to_json(status)),
            reason: status.overall.reason,
        }
    }
}

impl WatchState {
    pub fn new(identity: Identity, source: StatusSource, stored: StoredStatus) -> Self {
        Self {
            identity,
            generation: 0,
            run_hash: Uid::default(),
            kind: "",
            ttl_seconds: None,
            prune_at: None,
            source,
            stored,
            sent: Vec::new(),
            unsent: Unsent::Nothing,
            unannounced: Vec::new(),
            write: WriteState::Idle,
            written_at: None,
            retry_at: None,
            backoff: Backoff::default(),
        }
    }

    pub fn run(&self) -> Option<RunId> {
        match self.source {
            StatusSource::Run(run) => Some(run),
            _ => None,
        }
    }

    /// Whether a watch at `version` is news. `listed_at` is when the list that brought it began, if one did.
    pub fn is_news(&self, version: u64, listed_at: Option<Timestamp>) -> bool {
        // A list is never older than what was known before it began, unless etcd has been restored from a backup.
        let was_restored = version < self.stored.version && listed_at > Some(self.stored.learned_at);
        version > self.stored.version || was_restored
    }

    /// Whether this process wrote the status, or knows it already.
    pub fn is_own(&self, stored: &StoredStatus) -> bool {
        let mut known = self.sent.iter().chain([&self.stored.fingerprint]);
        known.any(|fingerprint| fingerprint.after_pruning == stored.fingerprint.after_pruning)
    }

    /// Takes the stages that `status` shows out of `unannounced`.
    pub fn take_announcements(&mut self, status: &RolloutWatchStatus) -> Vec<Transition> {
        let is_shown = |transition: &mut Transition| match transition {
            Transition::Armed => status.armed_at.is_some(),
            Transition::Started => status.started_at.is_some(),
            _ => status.done_at.is_some(),
        };
        self.unannounced.extract_if(.., is_shown).collect()
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        match self.source {
            StatusSource::Finished { done_at } => {
                let ttl = self
                    .ttl_seconds
                    .map(|seconds| SignedDuration::from_secs(seconds.into()));
                ttl.map(|ttl| after(done_at, ttl))
                    .into_iter()
                    .chain(self.prune_at)
                    .min()
            }
            StatusSource::Unclaimed(_) => self.prune_at,
            _ => None,
        }
    }
}

/// Tells statuses apart within this process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint {
    whole: u64,
    /// The CRD may be older than the controller, and the apiserver drops the fields that it lacks.
    after_pruning: u64,
}

pub fn to_json(status: &ReleaseWatchStatus) -> Box<RawValue> {
    let mut json = serde_json::to_string(status).unwrap_or_default();
    // The PROGRESS column counts what is both new and ready, which the released type `Progress` has no field for.
    if let Some(progress) = status.overall.progress {
        let new_ready = status.overall.new_ready();
        let column = format!(r#""summary":"{new_ready}/{} updated and ready""#, progress.desired);
        json = json.replacen(&format!(r#""summary":"{progress}""#), &column, 1);
    }
    RawValue::from_string(json).unwrap_or_default()
}

/// `json` is that of the status. It is large in a wide run, so it is made once for this and for the write.
pub fn fingerprint(status: &ReleaseWatchStatus, json: &RawValue) -> Fingerprint {
    let whole = hash::in_memory(json.get());
    let mut after_pruning = whole;
    let record = &status.overall.run;
    if record.members.iter().any(|member| !member.pod_failure.is_empty())
        || !record.notifications.is_empty()
        || record.rollout != RolloutMemory::default()
        || record.display != DisplayMemory::default()
    {
        let mut pruned = status.clone();
        pruned.overall.run.notifications.clear();
        pruned.overall.run.rollout = RolloutMemory::default();
        pruned.overall.run.display = DisplayMemory::default();
        for member in &mut pruned.overall.run.members {
            member.pod_failure.clear();
        }
        after_pruning = hash::in_memory(to_json(&pruned).get());
    }
    Fingerprint { whole, after_pruning }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{api::MemberMemory, rules::testing::NOW, runtime::stored_watch::WatchKind};

    fn watch_with(status: &ReleaseWatchStatus) -> WatchState {
        let identity = Identity {
            kind: WatchKind::RolloutWatch,
            namespace: "a".into(),
            name: "b".into(),
            uid: "c".into(),
        };
        let stored = StoredStatus::new(100, status, NOW);
        WatchState::new(identity, StatusSource::Run(RunId(0)), stored)
    }

    #[test]
    fn a_status_that_an_older_crd_has_pruned_is_still_our_own() {
        let with_member = |pod_failure: &str, gone: bool| {
            let mut status = ReleaseWatchStatus::default();
            status.overall.run.members.push(MemberMemory {
                pod_failure: pod_failure.into(),
                gone,
                ..MemberMemory::default()
            });
            status
        };
        let watch = watch_with(&with_member("it crashed", false));

        assert!(watch.is_own(&StoredStatus::new(101, &with_member("", false), NOW)));
        assert!(!watch.is_own(&StoredStatus::new(101, &with_member("", true), NOW)));
    }

    #[test]
    fn a_lower_version_is_news_only_in_a_list_that_began_after_the_higher_one_was_known() {
        let watch = watch_with(&ReleaseWatchStatus::default());
        let second = Duration::from_secs(1);

        assert!(watch.is_news(101, None));
        assert!(!watch.is_news(100, Some(NOW + second)));
        assert!(!watch.is_news(99, None), "an event from before our own write");
        assert!(
            !watch.is_news(99, Some(NOW - second)),
            "a list that raced with our own write"
        );
        assert!(watch.is_news(99, Some(NOW + second)), "a restore");
    }
}
