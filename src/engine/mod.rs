//! Feeds every event through the rules and the stages, and keeps the timers. The controller and the command line
//! both drive this.
//!
//! Each look at a run notes the topics that it read, and the run is looked at again when one of them is touched.
//! Nothing is coalesced, so a state that lasts for one event is still seen.

mod access;
mod confirm;
mod glance;
mod sight;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

pub use access::Access;
use confirm::{Confirmation, Reading};
pub use glance::glance;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Client;
pub use sight::Breadth;
use sight::Sight;
use tokio::sync::{Semaphore, mpsc};

use crate::{
    api::{Reason, RolloutWatchStatus},
    observe::{Message, Observer, StreamState, Topic, now},
    stages::{self, Change, Circumstances, Gap, Input, Lapse, Plan, Sighting},
};

const BRIEF_LAPSE: SignedDuration = SignedDuration::from_secs(2);
const CONCURRENT_READS: usize = 16;

pub type RunId = u64;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub breadth: Breadth,
    pub access: Access,
}

pub struct Beginning<'a> {
    pub namespace: &'a str,
    pub plan: Plan,
    pub status: RolloutWatchStatus,
    /// A time by which the spec and the status had been written.
    pub since: Timestamp,
    pub change: Change,
}

struct Run {
    namespace: Box<str>,
    plan: Plan,
    status: RolloutWatchStatus,
    /// A cache that is older than this may be older than the run, or than the status that it resumed from.
    since: Timestamp,
    /// Whether the caches have caught up since then or, for a baseline, since they were last out of sight.
    fresh: bool,
    circumstances: Circumstances,
    confirmation: Confirmation,
    overdue: bool,
    overtime: bool,
    /// The epoch, if nobody knows.
    blind_since: Option<Timestamp>,
    /// Sorted.
    topics: Box<[Topic]>,
    wake_at: Option<Timestamp>,
}

pub struct Engine {
    options: Options,
    observer: Observer,
    messages: mpsc::Receiver<Message>,
    readings: (mpsc::UnboundedSender<Reading>, mpsc::UnboundedReceiver<Reading>),
    read_permits: Arc<Semaphore>,
    runs: HashMap<RunId, Box<Run>>,
    subscriptions: BTreeSet<(Topic, RunId)>,
    timers: BTreeSet<(Timestamp, RunId)>,
    updates: Vec<RunId>,
}

impl Engine {
    pub fn new(client: Client, options: Options) -> Self {
        let (observer, messages) = Observer::new(client);
        Self {
            options,
            observer,
            messages,
            readings: mpsc::unbounded_channel(),
            read_permits: Arc::new(Semaphore::new(CONCURRENT_READS)),
            runs: HashMap::new(),
            subscriptions: BTreeSet::new(),
            timers: BTreeSet::new(),
            updates: Vec::new(),
        }
    }

    /// Begins a run from an empty status, or resumes one from a stored status. Replaces any run with that id.
    pub fn insert(&mut self, id: RunId, Beginning { namespace, plan, status, since, change }: Beginning<'_>) {
        let (topics, wake_at) = self.runs.remove(&id).map_or_else(Default::default, |run| (run.topics, run.wake_at));
        let run = Run {
            namespace: namespace.into(),
            plan,
            since,
            fresh: false,
            blind_since: status.armed_at.as_ref().map(|_| Timestamp::UNIX_EPOCH),
            overtime: false,
            circumstances: Circumstances { change, ..Circumstances::default() },
            status,
            confirmation: Confirmation::default(),
            overdue: false,
            topics,
            wake_at,
        };
        self.runs.insert(id, Box::new(run));
        self.look(id);
    }

    /// Gives a run other timeouts.
    pub fn replan(&mut self, id: RunId, plan: Plan) {
        if let Some(run) = self.runs.get_mut(&id) {
            run.plan = plan;
            self.look(id);
        }
    }

    pub fn remove(&mut self, id: RunId) {
        if let Some(mut run) = self.runs.remove(&id) {
            self.subscribe(id, &mut run, Vec::new());
            self.set_timer(id, &mut run, None);
        }
    }

    pub fn status(&self, id: RunId) -> Option<&RolloutWatchStatus> {
        self.runs.get(&id).map(|run| &run.status)
    }

    /// Says that the run's present status has reached its reader.
    pub fn stored(&mut self, id: RunId) {
        if let Some(run) =
            self.runs.get_mut(&id).filter(|run| run.overdue && run.circumstances.overdue_stored_at.is_none())
        {
            run.circumstances.overdue_stored_at = Some(now());
            self.look(id);
        }
    }

    pub fn change_made(&mut self, id: RunId) {
        if let Some(run) = self.runs.get_mut(&id) {
            run.circumstances.change = Change::MadeAt(now());
            self.look(id);
        }
    }

    /// The runs whose status has changed since the last call, or that wait to hear that it is stored.
    pub fn take_updates(&mut self) -> Vec<RunId> {
        std::mem::take(&mut self.updates)
    }

    pub fn stream_states(&self) -> impl Iterator<Item = &StreamState> {
        self.observer.states()
    }

    pub fn is_watching(&self) -> bool {
        self.observer.is_watching()
    }

    /// Waits for one thing to happen, and deals with it. Safe to cancel.
    pub async fn turn(&mut self) {
        let timer = self.timers.first().copied();
        let due: BTreeSet<RunId> = tokio::select! {
            Some(message) = self.messages.recv() => {
                let topics = self.observer.apply(message, now());
                topics.into_iter().flat_map(|topic| self.subscribers(topic)).collect()
            }
            Some(reading) = self.readings.1.recv() => {
                let id = reading.run;
                self.runs.get_mut(&id).map(|run| run.confirmation.receive(reading, now())).map(|()| id).into_iter().collect()
            }
            () = sleep_until(timer.map(|(at, _)| at)) => timer.map(|(_, id)| id).into_iter().collect(),
        };
        due.into_iter().for_each(|id| self.look(id));
    }

    fn subscribers(&self, topic: Topic) -> impl Iterator<Item = RunId> {
        self.subscriptions.range((topic, RunId::MIN)..=(topic, RunId::MAX)).map(|(_, id)| *id)
    }

    fn look(&mut self, id: RunId) {
        let Some(mut run) = self.runs.remove(&id) else { return };
        let (topics, wake_at) =
            if run.status.done_at.is_none() { self.advance(id, &mut run) } else { Default::default() };
        let over = run.status.done_at.is_some();
        self.subscribe(id, &mut run, if over { Vec::new() } else { topics });
        self.set_timer(id, &mut run, wake_at.filter(|_| !over));
        self.runs.insert(id, run);
    }

    fn advance(&mut self, id: RunId, run: &mut Run) -> (Vec<Topic>, Option<Timestamp>) {
        let (now, armed) = (now(), run.status.armed_at.is_some());
        let mut sight =
            Sight::new(&mut self.observer, self.options, &run.namespace, now, (!armed).then_some(run.since));
        let mut sightings: Vec<Sighting> =
            (0..).zip(&run.plan.references).map(|(index, it)| sight.of(index, it)).collect();
        let Sight { mut topics, probes, oldest_list, .. } = sight;

        if let Some((began, whole)) = run.confirmation.check(&self.observer, now) {
            run.fresh = true;
            run.circumstances.confirmed_at = whole.then_some(began).max(run.circumstances.confirmed_at);
        }
        let blind = sightings.iter().any(|it| it.gap.as_ref().is_some_and(Gap::is_passing));
        if blind {
            run.confirmation = Confirmation::default();
        }
        // A stream that resumes replays what it missed, which is good enough for all but a baseline.
        run.fresh = (armed && run.fresh) || (!blind && (run.fresh || oldest_list >= run.since));
        if armed && !run.fresh && oldest_list < run.since {
            // The past would pass for a rollback.
            sightings.iter_mut().for_each(|it| it.view = None);
        }
        let needs_read = !blind && !run.fresh;
        let doubt = run.confirmation.failure().map(|cause| Gap::Held(Reason::Disconnected, cause.into()));
        if doubt.is_some() && armed {
            run.blind_since = Some(Timestamp::UNIX_EPOCH);
        }
        if let Some(first) = sightings.first_mut().filter(|it| !matches!(it.gap, Some(Gap::Invalid(_)))) {
            first.gap = doubt.or(needs_read.then_some(Gap::Pending)).or(first.gap.take());
        }

        let lapse = run.blind_since.map(|since| match now.duration_since(since) {
            length if length < BRIEF_LAPSE => Lapse::Brief(length),
            _ => Lapse::Long,
        });
        let circumstances = Circumstances { lapse, ..run.circumstances };
        let next = stages::step(&run.status, &Input { plan: &run.plan, sightings: &sightings, now, circumstances });
        run.blind_since = (armed && stages::is_blind(&sightings)).then(|| run.blind_since.unwrap_or(now));
        run.circumstances.overtime_spent |=
            std::mem::replace(&mut run.overtime, next.overtime) && run.blind_since.is_some();
        let newly_overdue = !std::mem::replace(&mut run.overdue, next.overdue) && next.overdue;
        // Kept through glimpses of the target, or a stream that keeps failing would put the deadline off for ever.
        let deadline = stages::deadline(&next.status).unwrap_or(Timestamp::MAX);
        run.circumstances.overdue_stored_at = circumstances.overdue_stored_at.filter(|at| *at >= deadline);
        let retry = run.confirmation.failure().is_some();
        if next.status.done_at.is_none() && (next.confirm || needs_read || retry) {
            let whole = armed || next.confirm;
            let probes = probes.into_iter().filter(|(_, for_baseline)| whole || *for_baseline).map(|(probe, _)| probe);
            let reader =
                confirm::Reader { observer: &self.observer, permits: &self.read_permits, out: &self.readings.0 };
            run.confirmation.begin(id, &reader, probes.collect(), whole, now);
        }
        topics.extend(run.confirmation.topics());
        if next.status != run.status || newly_overdue {
            // A copy has no spare capacity, and thousands are kept.
            run.status = next.status.clone();
            self.updates.push(id);
        }
        (topics, next.wake_at.into_iter().chain(run.confirmation.wake_at()).min())
    }

    fn subscribe(&mut self, id: RunId, run: &mut Run, mut topics: Vec<Topic>) {
        topics.sort_unstable();
        topics.dedup();
        if *run.topics == *topics {
            return;
        }
        self.subscriptions.extend(topics.iter().map(|topic| (*topic, id)));
        for dropped in run.topics.iter().filter(|topic| topics.binary_search(topic).is_err()) {
            self.subscriptions.remove(&(*dropped, id));
            if let Topic::State(stream) = *dropped
                && self.subscribers(*dropped).next().is_none()
            {
                self.observer.close(stream);
            }
        }
        run.topics = topics.into();
    }

    fn set_timer(&mut self, id: RunId, run: &mut Run, wake_at: Option<Timestamp>) {
        if let Some(earlier) = std::mem::replace(&mut run.wake_at, wake_at) {
            self.timers.remove(&(earlier, id));
        }
        self.timers.extend(wake_at.map(|at| (at, id)));
    }
}

/// Sleeps until that time by the wall clock, or for ever.
pub async fn sleep_until(at: Option<Timestamp>) {
    let Some(at) = at else { return std::future::pending().await };
    // In stretches, because the wall clock may be set, or the machine suspended.
    while let Ok(left) = Duration::try_from(at.duration_since(now()))
        && !left.is_zero()
    {
        tokio::time::sleep(left.min(Duration::from_secs(60))).await;
    }
}
