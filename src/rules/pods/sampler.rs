//! Chooses a few pods that stand for all those of a wide owner, so that judging it costs no more than judging a narrow one.
//!
//! Pods are grouped by all that rules test them for. From each group the sample has the first pods by name, which are the
//! ones that a status shows, and each pod that holds a record of the group, such as the newest. A rule thus gets the same
//! answer from the sample as from all pods, provided that it counts each pod with its [`Peers`].

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use k8s_openapi::jiff::Timestamp;

use super::{
    diagnosis::Diagnosis,
    pod::{Peers, Pod, REVISION_LABELS},
    problem::ProblemClass,
};
use crate::{
    hash::{self, Uid},
    rules::{
        finding::{FailurePolicy, Severity},
        object::Object,
        subject::Subject,
        warnings::WarningDemand,
    },
};

/// An owner that has no more pods than this is judged by all of them.
pub const MAX_UNSAMPLED_PODS: usize = 32;
/// A status shows no more blockers than this.
pub const FIRST_BY_NAME: usize = 10;
/// A run times fewer failures at once than this.
pub const LONGEST_FAILING: usize = 64;

/// This says how many of the failing pods a sample must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FailingPods {
    /// A run needs all to tell the failures that are older than itself from the new ones.
    All,
    /// A run has timers for only so many pods, and those are the ones that began to fail first.
    LongestFailing,
}

#[derive(Default)]
pub struct PodSampler {
    pods: HashMap<Arc<str>, KnownPod>,
    groups: BTreeMap<PodClass, PodGroup>,
    /// For each revision, this has the failing pods in the order in which they began to fail.
    failing: BTreeMap<u64, BTreeSet<(Timestamp, Arc<str>)>>,
}

/// Pods that agree in all of this count alike in every rule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PodClass {
    owner: Option<Uid>,
    /// This is a hash of the labels by which owners tell their revisions apart.
    revision: u64,
    phase: &'static str,
    ready: bool,
    admitted: bool,
    needs_uptime: bool,
    is_deleted: bool,
    is_terminating: bool,
    has_finalizers: bool,
    worst_problem: Option<ProblemClass>,
    findings: usize,
    severity: Option<Severity>,
    unhealthy: bool,
    warning_demand: WarningDemand,
}

#[derive(Default)]
struct PodGroup {
    /// Shorter names come first, which puts the pods of a StatefulSet in the order of their ordinals.
    names: BTreeSet<(usize, Arc<str>)>,
    /// The resourceVersion tells apart the pods that were created within one second.
    times: [BTreeSet<(Timestamp, u64, Arc<str>)>; Milestone::ALL.len()],
    restarts: i64,
}

/// Rules ask for the earliest or the latest of each of these times.
#[derive(Clone, Copy)]
enum Milestone {
    Created,
    Up,
    Probed,
    Settles,
    Recheck,
}

struct KnownPod {
    class: PodClass,
    version: u64,
    times: [Option<Timestamp>; Milestone::ALL.len()],
    restarts: i64,
    failing_since: Option<Timestamp>,
}

impl Milestone {
    const ALL: [Self; 5] = [Self::Created, Self::Up, Self::Probed, Self::Settles, Self::Recheck];

    fn of(self, pod: &Pod<'_>, diagnosis: &Diagnosis, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Created => Some(pod.object.created.unwrap_or(Timestamp::MIN)),
            Self::Up => pod.facts.ready.then(|| pod.trusted_at().unwrap_or(Timestamp::MAX)),
            Self::Probed => diagnosis.probed_at,
            Self::Settles => pod.facts.ready.then(|| diagnosis.settles_at(pod)),
            Self::Recheck if pod.is_terminating(now) => pod.object.deletion_deadline(),
            Self::Recheck => diagnosis.recheck_at,
        }
    }
}

impl PodSampler {
    /// Returns the names of the pods that must be updated, because time has passed.
    pub fn outdated(&self, now: Timestamp) -> Vec<Arc<str>> {
        let due = self.groups.values().flat_map(|group| {
            let rechecks = group.times[Milestone::Recheck as usize].iter();
            rechecks.take_while(move |(at, ..)| *at <= now)
        });
        due.map(|(.., name)| name.clone()).collect()
    }

    /// Takes in a pod as it is now, or its absence. `subject` gives the time and the warning Events, and
    /// `failing_before` is since when another sampler has seen the pod fail.
    pub fn update(
        &mut self,
        name: &Arc<str>,
        object: Option<&Object>,
        subject: &Subject<'_>,
        failing_before: Option<Timestamp>,
    ) {
        let was_failing_since = self
            .remove(name)
            .and_then(|earlier| earlier.failing_since)
            .or(failing_before);
        let Some(pod) = object.and_then(Pod::new) else { return };
        let diagnosis = if pod.is_live() {
            Diagnosis::of(&pod, subject)
        } else {
            Diagnosis::default()
        };
        let known = KnownPod {
            class: PodClass::of(&pod, &diagnosis, subject.now),
            version: pod.object.version,
            times: Milestone::ALL.map(|milestone| milestone.of(&pod, &diagnosis, subject.now)),
            restarts: pod.facts.restarts,
            failing_since: needs_timer(&diagnosis).then(|| was_failing_since.unwrap_or(subject.now)),
        };
        let group = self.groups.entry(known.class).or_default();
        group.names.insert((name.len(), name.clone()));
        group.restarts = group.restarts.saturating_add(known.restarts);
        for (times, time) in group.times.iter_mut().zip(known.times) {
            times.extend(time.map(|time| (time, known.version, name.clone())));
        }
        if let Some(since) = known.failing_since {
            let failing = self.failing.entry(known.class.revision).or_default();
            failing.insert((since, name.clone()));
        }
        self.pods.insert(name.clone(), known);
    }

    /// Returns the names of the chosen pods, in order, each with the pods that it stands for.
    pub fn sample(&self, failing: FailingPods) -> BTreeMap<&str, Peers> {
        let limit = match failing {
            FailingPods::All => usize::MAX,
            FailingPods::LongestFailing => LONGEST_FAILING,
        };
        let failing = self.failing.values().flat_map(|pods| pods.iter().take(limit));
        let chosen = self.groups.values().flat_map(PodGroup::representatives);
        let chosen = chosen.chain(failing.map(|(_, name)| &**name));
        let mut sample: BTreeMap<&str, Peers> = chosen.map(|name| (name, Peers::default())).collect();

        let mut left_out: BTreeMap<&PodClass, Peers> = BTreeMap::new();
        for known in sample.keys().filter_map(|name| self.pods.get(*name)) {
            let whole_group = || self.groups.get(&known.class).map(PodGroup::total).unwrap_or_default();
            let peers = left_out.entry(&known.class).or_insert_with(whole_group);
            peers.count -= 1;
            peers.restarts = peers.restarts.saturating_sub(known.restarts);
        }
        for (class, peers) in left_out {
            let first = self.groups.get(class).and_then(|group| group.names.first());
            sample.extend(first.map(|(_, name)| (&**name, peers)));
        }
        sample
    }

    pub fn failing_since(&self, name: &str) -> Option<Timestamp> {
        self.pods.get(name)?.failing_since
    }

    pub fn len(&self) -> usize {
        self.pods.len()
    }

    fn remove(&mut self, name: &Arc<str>) -> Option<KnownPod> {
        let known = self.pods.remove(name)?;
        let group = self.groups.get_mut(&known.class)?;
        group.names.remove(&(name.len(), name.clone()));
        group.restarts = group.restarts.saturating_sub(known.restarts);
        for (times, time) in group.times.iter_mut().zip(known.times) {
            if let Some(time) = time {
                times.remove(&(time, known.version, name.clone()));
            }
        }
        if group.names.is_empty() {
            self.groups.remove(&known.class);
        }
        if let Some(since) = known.failing_since
            && let Some(failing) = self.failing.get_mut(&known.class.revision)
        {
            failing.remove(&(since, name.clone()));
            if failing.is_empty() {
                self.failing.remove(&known.class.revision);
            }
        }
        Some(known)
    }
}

impl PodClass {
    fn of(pod: &Pod<'_>, diagnosis: &Diagnosis, now: Timestamp) -> Self {
        Self {
            owner: pod.object.owner,
            revision: hash::in_memory(REVISION_LABELS.map(|key| pod.object.label(key))),
            phase: pod.facts.phase,
            ready: pod.facts.ready,
            admitted: pod.facts.admitted,
            needs_uptime: pod.needs_uptime(),
            is_deleted: pod.object.deletion.is_some(),
            is_terminating: pod.is_terminating(now),
            has_finalizers: !pod.object.finalizers().is_empty(),
            worst_problem: pod.facts.problems.first().map(|problem| problem.class),
            findings: diagnosis.findings.len(),
            severity: diagnosis.findings.iter().map(|finding| finding.severity).max(),
            unhealthy: diagnosis.unhealthy,
            warning_demand: diagnosis.warning_demand,
        }
    }
}

impl PodGroup {
    fn representatives(&self) -> impl Iterator<Item = &str> {
        let by_name = self.names.iter().take(FIRST_BY_NAME).chain(self.names.last());
        let records = Milestone::ALL.into_iter().zip(&self.times);
        let records = records.filter_map(|(milestone, times)| match milestone {
            Milestone::Created | Milestone::Up | Milestone::Probed => times.last(),
            Milestone::Settles | Milestone::Recheck => times.first(),
        });
        by_name
            .map(|(_, name)| &**name)
            .chain(records.map(|(.., name)| &**name))
    }

    fn total(&self) -> Peers {
        Peers {
            count: self.names.len() as i64,
            restarts: self.restarts,
        }
    }
}

/// Returns whether a run may hold a timer for the pod, which it would lose if the pod left the sample.
fn needs_timer(diagnosis: &Diagnosis) -> bool {
    let mut failures = diagnosis.findings.iter().filter_map(|finding| finding.failure.as_ref());
    !diagnosis.lasting_failures.is_empty() || failures.any(|failure| failure.policy != FailurePolicy::Ignore)
}

#[cfg(test)]
mod tests;
