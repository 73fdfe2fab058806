//! What a rule says about one object.

use std::fmt;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{condition::Condition, object::Object};
use crate::{
    api::{Blocker, Progress, Reason},
    hash,
    json::Json,
    text,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Stable,
    #[default]
    Progressing,
    /// In failure that may pass.
    Failing,
    /// In failure that cannot pass.
    Failed,
    /// Nothing in its status says.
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
    /// Its state in a few words.
    pub summary: String,
    pub progress: Option<Progress>,
    pub findings: Vec<Finding>,
    /// Stable only as far as a partition allows.
    pub partitioned: bool,
    /// Stable for good, as a complete Job is.
    pub finished: bool,
    /// The condition that the verdict rests on.
    pub judged: Option<JudgedCondition>,
    /// Set where no `observedGeneration` ties the status to the spec.
    pub fingerprints: Option<Fingerprints>,

    /// The number of the present revision, if its controller has numbered it yet.
    pub counter: Option<i64>,
    /// Other revisions that still have pods.
    pub replacing: Vec<String>,
    /// The revision before the present one.
    pub previous: Option<String>,
    /// Besides the revision, the things whose change is a start.
    pub start_signals: Vec<StartSignal>,
    /// Set while it is at work; turning so is a start, which this text describes.
    pub busy: Option<&'static str>,
    pub partition: Option<Partition>,

    /// When its pods will have been up long enough to be trusted.
    pub settled_at: Option<Timestamp>,
    pub restarts: i64,
    /// When the assessment changes by the passing of time alone.
    pub recheck_at: Option<Timestamp>,
    /// The Nodes of its Machines.
    pub nodes: Vec<String>,
    /// Its pods as CEL sees them, if that was asked for.
    pub pods: Option<Vec<Value>>,
}

#[derive(Clone, Debug, Default)]
pub struct JudgedCondition {
    pub state: String,
    pub observed_generation: Option<i64>,
    pub transition: String,
}

#[derive(Clone, Debug, Default)]
pub struct Fingerprints {
    /// Changes with the spec.
    pub spec: String,
    /// Changes when a transition time moves or, with no conditions, when status does.
    pub status: String,
}

#[derive(Clone, Debug)]
pub struct StartSignal {
    /// What its change means, such as "its generation rose".
    pub meaning: &'static str,
    /// Empty if it cannot be seen now.
    pub fingerprint: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Partition {
    pub at: i64,
    /// The highest place below the partition whose pod is not updated.
    pub highest_held: Option<i64>,
}

impl StartSignal {
    pub fn new(meaning: &'static str, value: impl Into<Value>) -> Self {
        Self { meaning, fingerprint: hash::of_json(&value.into()) }
    }
}

impl Assessment {
    pub fn new(stable: bool, summary: impl Into<String>) -> Self {
        Self::with(if stable { Verdict::Stable } else { Verdict::Progressing }, summary)
    }

    pub fn with(verdict: Verdict, summary: impl Into<String>) -> Self {
        Self { verdict, summary: summary.into(), ..Self::default() }
    }

    pub fn counting(stable: bool, progress: Progress) -> Self {
        Self { progress: Some(progress), ..Self::new(stable, progress.to_string()) }
    }

    /// Stable while the condition `type_` has `status`.
    pub fn by_condition(json: &Value, type_: &str, status: &str) -> Self {
        match Condition::find(json, type_) {
            Some(found) => Self::new(found.is(status), found.to_string()).resting_on(found),
            None => {
                let known: Vec<&str> = Condition::all(json).map(Condition::type_).collect();
                let others = if known.is_empty() { String::new() } else { format!(", only {}", text::some_of(&known)) };
                Self::new(false, format!("it has no {type_} condition yet{others}{}", text::suggestion(type_, known)))
            }
        }
    }

    pub fn resting_on(mut self, condition: Condition<'_>) -> Self {
        self.judged = Some(JudgedCondition {
            state: condition.state(),
            observed_generation: condition.0.int("observedGeneration"),
            transition: condition.0.text("lastTransitionTime").into(),
        });
        self
    }

    pub fn is_stable(&self) -> bool {
        self.verdict == Verdict::Stable
    }

    /// Makes it unstable, with the cause added to the summary. Only the first cause is told.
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

    pub fn recheck(&mut self, at: Timestamp) {
        self.recheck_at = Some(self.recheck_at.map_or(at, |earlier| earlier.min(at)));
    }
}

/// Something in the way: a blocker, and perhaps failure that can end the run.
#[derive(Clone, Debug)]
pub struct Finding {
    pub blocker: Blocker,
    pub severity: Severity,
    pub failure: Option<Failure>,
    /// What to try.
    pub advice: &'static str,
    /// Whether it comes from the conventions or the catalog, and so gives way to the user's own test.
    pub conventional: bool,
}

/// From mildest to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Part of any rollout.
    Routine,
    /// May need someone to act.
    Stuck,
    Failing,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// The same for as long as it is the same failure.
    pub key: String,
    pub reason: Reason,
    pub policy: FailurePolicy,
    /// Whether it was read from the judged object's status, which may be stale, rather than from a pod or Machine.
    pub from_status: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailurePolicy {
    /// Ends the run at once.
    Immediate,
    /// Ends the run after the grace period.
    AfterGracePeriod,
    /// Keeps its clock running, but ends nothing: a pod that is up between crashes.
    KeepTimer,
    /// Has no clock: it is of a revision that is not being followed, or the rollout advances in spite of it.
    Ignore,
}

impl Finding {
    pub fn new(kind: &str, namespace: &str, name: &str, reason: &str, message: &str) -> Self {
        let blocker = Blocker {
            kind: text::sanitize(kind, 63),
            namespace: text::sanitize(namespace, 63),
            name: text::sanitize(name, 253),
            node: String::new(),
            reason: text::sanitize(reason, 63),
            message: text::sanitize(message, 400),
        };
        Self { blocker, severity: Severity::Stuck, failure: None, advice: "", conventional: false }
    }

    pub fn about(kind: &str, object: &Object, reason: &str, message: &str) -> Self {
        Self::new(kind, &object.namespace, &object.name, reason, message)
    }

    /// "; " and the blocker, for a message about `subject`, without what that has `said` already.
    pub fn cite(&self, subject: &str, text_so_far: &str) -> String {
        let Blocker { kind, name, reason, message, .. } = &self.blocker;
        if format!("{kind}/{name}") != subject {
            format!("; {}", self.blocker)
        } else if text_so_far.contains(message) && text_so_far.contains(reason) {
            String::new()
        } else if message.is_empty() {
            format!("; {reason}")
        } else {
            format!("; {reason}: {message}")
        }
    }

    pub fn on(mut self, node: &str) -> Self {
        self.blocker.node = text::sanitize(node, 253);
        self
    }

    pub fn routine(self) -> Self {
        Self { severity: Severity::Routine, ..self }
    }

    pub fn conventional(self) -> Self {
        Self { conventional: true, ..self }
    }

    pub fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    /// Takes away its power to end the run.
    pub fn only_blocking(self) -> Self {
        Self { severity: self.severity.min(Severity::Stuck), failure: None, ..self }
    }

    /// Says that it belongs to a revision that is not being followed.
    pub fn outdated(mut self) -> Self {
        if let Some(failure) = &mut self.failure {
            failure.policy = FailurePolicy::Ignore;
        }
        Self { severity: self.severity.min(Severity::Stuck), ..self }
    }

    /// Makes it failure of a related object, which `identity` tells from other failure.
    pub fn failure(self, reason: Reason, policy: FailurePolicy, identity: impl fmt::Display) -> Self {
        let severity = match policy {
            FailurePolicy::Immediate => Severity::Failed,
            FailurePolicy::AfterGracePeriod => Severity::Failing,
            FailurePolicy::KeepTimer | FailurePolicy::Ignore => self.severity,
        };
        let failure = Failure { key: hash::of_text(&identity.to_string()), reason, policy, from_status: false };
        Self { severity, failure: Some(failure), ..self }
    }

    /// Makes it failure that the judged object reports in its own status.
    pub fn status_failure(self, policy: FailurePolicy, identity: impl fmt::Display) -> Self {
        let mut finding = self.failure(Reason::TargetFailed, policy, identity);
        if let Some(failure) = &mut finding.failure {
            failure.from_status = true;
        }
        finding
    }
}
