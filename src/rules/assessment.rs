//! An assessment is what a rule concludes about one object.

use std::fmt;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{condition::Condition, finding::Finding, pods::Pod, signal::StartSignal, warnings::WarningDemand};
use crate::{
    api::{Progress, Selector},
    hash::Uid,
    json::Json,
    text,
};

/// The state of one object at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The object has reached what its spec asks for.
    Stable,
    /// The object is on its way, or is blocked by something that is no failure.
    #[default]
    Progressing,
    /// The object has a failure that may clear.
    Failing,
    /// The object has a failure that cannot clear.
    Failed,
    /// The object's status does not show whether it is stable.
    Unknown,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Assessment {
    pub verdict: Verdict,
    /// The summary gives the object's state in a few words.
    pub summary: String,
    pub progress: Option<Progress>,
    /// At most this many are both updated and ready. [`Self::new_ready`] gives the count.
    pub most_new_ready: Option<i64>,
    pub findings: Vec<Finding>,
    /// There are this many more findings, about pods that were left out of a sample.
    pub omitted_findings: usize,
    /// The object reports these errors, even if it is stable. A run that ends badly quotes them.
    pub complaints: Vec<Finding>,
    /// The object is stable only as far as a partition allows.
    pub partitioned: bool,
    /// The object will stay stable, as a complete Job does.
    pub finished: bool,
    /// The object has run to its end, well or badly.
    pub ended: bool,
    /// This is set for a failed pod whose owner may try again with another.
    pub retry: Option<Retry>,
    /// `check` reports this, but it holds up no run.
    pub remark: Option<&'static str>,
    /// The verdict rests on this condition.
    pub judged: Option<JudgedCondition>,
    /// Fingerprints are set if no `observedGeneration` ties the status to the spec.
    pub fingerprints: Option<Fingerprints>,
    /// The object is unstable only because its controller is going over the same work again.
    pub reconciling: bool,
    /// These keys belong to failures whose timers go on while the controller tries again.
    pub retried_failures: Vec<String>,
    /// These are sorted by label. They are set only for a custom resource whose workloads were read and have a say.
    pub owned_workloads: Option<Vec<OwnedWorkload>>,
    /// This is true if one of those is not stable.
    pub owns_unstable: bool,

    /// This is the number of the current revision, once its controller has numbered it.
    pub counter: Option<i64>,
    /// These other revisions still have pods.
    pub replacing: Vec<String>,
    /// This revision came before the current one.
    pub previous: Option<String>,
    /// A change in any of these signals starts a rollout, as a change of revision does.
    pub start_signals: Vec<StartSignal>,
    /// This is set while the object is at work. Turning busy starts a rollout, and the text describes that start.
    pub busy: Option<&'static str>,
    pub hold: Option<Hold>,

    /// At this time the object's pods will have reached the minimum uptime.
    pub settled_at: Option<Timestamp>,
    /// By this time the liveness probes of its new pods will have had their first result.
    pub probed_at: Option<Timestamp>,
    /// This is set if the object makes pods, and they can be read.
    pub new_pods: Option<NewPods>,
    /// This selects the pods of a workload that wants none, or those that a Service lacks for endpoints.
    pub absent_pods: Option<Box<Selector>>,
    pub restarts: i64,
    /// These keys belong to failures that have not cleared, though no finding shows them now.
    pub lasting_failures: Vec<String>,
    pub warning_demand: WarningDemand,
    /// At this time the assessment changes even if no object does.
    pub recheck_at: Option<Timestamp>,
    /// These are the names of the Nodes of the object's Machines.
    pub nodes: Vec<String>,
    /// These are the object's pods as CEL sees them. They are set only if an expression reads `pods`.
    pub pods: Option<Vec<Value>>,
}

/// This is how the pods of an object's current revision are doing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewPods {
    pub any_live: bool,
    /// A pod is ready, and has proved all that it must.
    pub any_settled: bool,
    /// This describes the worst failure among them.
    pub failure: Option<String>,
}

/// A custom resource is judged together with this workload.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedWorkload {
    /// The label is like `Deployment/web`.
    pub label: Box<str>,
    pub uid: Uid,
    /// This is a hash of its pod template.
    pub template: Uid,
    pub is_replica_set: bool,
    pub wants_no_pods: bool,
    /// This is `None` for a ReplicaSet that is being replaced, and if the pods cannot be read.
    pub new_pods: Option<NewPods>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retry {
    pub owner: Uid,
    /// A pod that the owner creates at this time or later is the next try.
    pub failed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct JudgedCondition {
    pub state: String,
    pub reason: String,
    pub observed_generation: Option<i64>,
    pub transition: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fingerprints {
    /// This fingerprint changes with the spec.
    pub spec: String,
    /// This fingerprint changes when a transition time moves or, with no conditions, when the status changes.
    pub status: String,
}

/// A hold keeps back work that a revision has already asked for. Releasing that work starts a rollout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    Partition {
        at: i64,
        /// This is the highest index below the partition whose pod is not updated.
        highest_held: Option<i64>,
    },
    Pause {
        paused: bool,
        has_work: bool,
    },
}

impl Hold {
    /// A pause counts as a partition of 1, and all the work as index 0.
    pub fn level(self) -> i64 {
        match self {
            Self::Partition { at, .. } => at,
            Self::Pause { paused, .. } => paused.into(),
        }
    }

    /// Returns the highest level at which some of the work that is now held would be released.
    pub fn releasing_level(self) -> Option<i64> {
        match self {
            Self::Partition { highest_held, .. } => highest_held,
            Self::Pause { paused, has_work } => (paused && has_work).then_some(0),
        }
    }
}

impl JudgedCondition {
    pub fn has_status(&self, status: &str) -> bool {
        let found = self.state.rsplit('=').next().unwrap_or_default();
        found.eq_ignore_ascii_case(status)
    }
}

impl NewPods {
    /// Describes the failure anew, by findings from which the free text may have been taken.
    pub fn describe_failure_by(&mut self, findings: &[Finding]) {
        let failures = findings.iter().rev().filter(|finding| finding.failure.is_some());
        let worst = failures.max_by_key(|finding| finding.severity);
        self.failure = self.failure.take().and(worst).map(Finding::recollection);
    }
}

impl Assessment {
    pub fn new(stable: bool, summary: impl Into<String>) -> Self {
        Self::with(if stable { Verdict::Stable } else { Verdict::Progressing }, summary)
    }

    pub fn with(verdict: Verdict, summary: impl Into<String>) -> Self {
        Self {
            verdict,
            summary: summary.into(),
            ..Self::default()
        }
    }

    /// Returns the assessment of an object of which only the metadata could be decoded.
    pub fn unreadable() -> Self {
        Self::with(Verdict::Unknown, "it nests deeper than the limit of 127 levels")
    }

    pub fn counting(stable: bool, progress: Progress) -> Self {
        Self {
            progress: Some(progress),
            ..Self::new(stable, progress.to_string())
        }
    }

    /// Returns an assessment that is stable once as many as are desired are updated and ready.
    pub fn by_counts(progress: Progress) -> Self {
        Self::counting(
            progress.updated >= progress.desired && progress.ready >= progress.desired,
            progress,
        )
    }

    /// Returns an assessment that is stable while the condition `type_` has `status`.
    pub fn by_condition(json: &Value, type_: &str, status: &str) -> Self {
        match Condition::find(json, type_) {
            Some(found) => Self::new(found.is(status), found.to_string()).resting_on(found),
            None => {
                let known: Vec<&str> = Condition::all(json).map(Condition::type_).collect();
                let others = if known.is_empty() {
                    String::new()
                } else {
                    format!(", only {}", text::some_of(&known))
                };
                Self::new(
                    false,
                    format!(
                        "it has no {type_} condition yet{others}{}",
                        text::suggestion(type_, known)
                    ),
                )
            }
        }
    }

    pub fn resting_on(mut self, condition: Condition<'_>) -> Self {
        self.judged = Some(JudgedCondition {
            state: condition.state(),
            reason: condition.reason().into(),
            observed_generation: condition.0.int("observedGeneration"),
            transition: condition.0.text("lastTransitionTime").into(),
        });
        self
    }

    pub fn is_stable(&self) -> bool {
        self.verdict == Verdict::Stable
    }

    /// Returns how many pods or machines are of the current revision, and ready.
    pub fn new_ready(&self) -> i64 {
        let by_counts = self.progress.map_or(0, Progress::most_new_ready);
        by_counts.min(self.most_new_ready.unwrap_or(by_counts))
    }

    /// Old pods or machines keep the ready count full, even if every new one fails.
    pub fn note_old(&mut self, old: i64) {
        self.most_new_ready = self.progress.map(|progress| (progress.ready - old.max(0)).max(0));
    }

    /// Returns whether neither the object's status nor what it owns shows anything to wait for.
    pub fn says_nothing(&self) -> bool {
        self.verdict == Verdict::Unknown && !self.owns_unstable
    }

    /// Returns whether the object makes pods, but is scaled to zero.
    pub fn wants_no_pods(&self) -> bool {
        self.new_pods.is_some() && self.progress.is_some_and(|progress| progress.desired == 0)
    }

    /// Makes a stable assessment unstable unless `holds`, and adds the cause to the summary. Only the first cause
    /// appears.
    pub fn require(&mut self, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds && self.is_stable() {
            self.verdict = Verdict::Progressing;
            self.summary = format!("{}, but {}", self.summary, otherwise());
        }
    }

    /// Adds a finding that rules out stable.
    pub fn block(&mut self, finding: Finding) {
        if self.is_stable() {
            self.verdict = Verdict::Progressing;
        }
        self.findings.push(finding);
    }

    /// Adds a finding about a pod, and counts one like it for each of the pod's peers.
    pub fn add_about(&mut self, pod: &Pod<'_>, finding: Finding) {
        self.findings.push(finding);
        self.omitted_findings += pod.peers.count as usize;
    }

    pub fn demand_warnings(&mut self, demand: WarningDemand) {
        self.warning_demand = self.warning_demand.max(demand);
    }

    pub fn recheck(&mut self, at: Timestamp) {
        self.recheck_at = Some(self.recheck_at.map_or(at, |earlier| earlier.min(at)));
    }
}
