//! An assessment is what a rule concludes about one object.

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
    pub findings: Vec<Finding>,
    /// The object is stable only as far as a partition allows.
    pub partitioned: bool,
    /// The object will stay stable, as a complete Job does.
    pub finished: bool,
    /// The verdict rests on this condition.
    pub judged: Option<JudgedCondition>,
    /// Fingerprints are set if no `observedGeneration` ties the status to the spec.
    pub fingerprints: Option<Fingerprints>,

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
    pub partition: Option<Partition>,

    /// At this time the object's pods will have reached the minimum uptime.
    pub settled_at: Option<Timestamp>,
    pub restarts: i64,
    /// At this time the assessment changes even if no object does.
    pub recheck_at: Option<Timestamp>,
    /// These are the names of the Nodes of the object's Machines.
    pub nodes: Vec<String>,
    /// These are the object's pods as CEL sees them. They are set only if an expression reads `pods`.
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
    /// This fingerprint changes with the spec.
    pub spec: String,
    /// This fingerprint changes when a transition time moves or, with no conditions, when the status changes.
    pub status: String,
}

#[derive(Clone, Debug)]
pub struct StartSignal {
    /// This text says what a change of the signal means, such as "its generation rose".
    pub meaning: &'static str,
    /// The fingerprint is empty if the objects behind the signal cannot be read now.
    pub fingerprint: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Partition {
    pub at: i64,
    /// This is the highest index below the partition whose pod is not updated.
    pub highest_held: Option<i64>,
}

impl StartSignal {
    pub fn new(meaning: &'static str, value: impl Into<Value>) -> Self {
        Self {
            meaning,
            fingerprint: hash::of_json(&value.into()),
        }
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
            observed_generation: condition.0.int("observedGeneration"),
            transition: condition.0.text("lastTransitionTime").into(),
        });
        self
    }

    pub fn is_stable(&self) -> bool {
        self.verdict == Verdict::Stable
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

    pub fn recheck(&mut self, at: Timestamp) {
        self.recheck_at = Some(self.recheck_at.map_or(at, |earlier| earlier.min(at)));
    }
}

/// A finding is something that holds up the rollout. It has a blocker, and may have a failure that can end the run.
#[derive(Clone, Debug)]
pub struct Finding {
    pub blocker: Blocker,
    pub severity: Severity,
    pub failure: Option<Failure>,
    /// The advice tells the user what to try.
    pub advice: &'static str,
    /// A finding from the conventions or the catalog is dropped if the user gives their own test for stable.
    pub conventional: bool,
}

/// The variants are ordered from mildest to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The finding is a normal part of any rollout.
    Routine,
    /// Someone may need to act.
    Stuck,
    Failing,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// The key stays the same for as long as it is the same failure.
    pub key: String,
    pub reason: Reason,
    pub policy: FailurePolicy,
    /// This is true if the failure comes from the judged object's status, which may be stale, and not from a pod or
    /// Machine.
    pub from_status: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailurePolicy {
    /// The failure ends the run at once.
    Immediate,
    /// The failure ends the run after the grace period.
    AfterGracePeriod,
    /// The failure's timer keeps running, but cannot end the run. An example is a pod that is up between crashes.
    KeepTimer,
    /// The failure has no timer, because its revision is not being followed or the rollout advances in spite of it.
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
        Self {
            blocker,
            severity: Severity::Stuck,
            failure: None,
            advice: "",
            conventional: false,
        }
    }

    pub fn about(kind: &str, object: &Object, reason: &str, message: &str) -> Self {
        Self::new(kind, &object.namespace, &object.name, reason, message)
    }

    /// Returns "; " and the blocker, to end a message about `subject`. It omits what `text_so_far` already contains.
    pub fn cite(&self, subject: &str, text_so_far: &str) -> String {
        let Blocker {
            kind,
            name,
            reason,
            message,
            ..
        } = &self.blocker;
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
        Self {
            severity: Severity::Routine,
            ..self
        }
    }

    pub fn conventional(self) -> Self {
        Self {
            conventional: true,
            ..self
        }
    }

    pub fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    /// Drops the failure, so that the finding blocks but cannot end the run.
    pub fn only_blocking(self) -> Self {
        Self {
            severity: self.severity.min(Severity::Stuck),
            failure: None,
            ..self
        }
    }

    /// Records that the finding belongs to a revision that is not being followed.
    pub fn outdated(mut self) -> Self {
        if let Some(failure) = &mut self.failure {
            failure.policy = FailurePolicy::Ignore;
        }
        Self {
            severity: self.severity.min(Severity::Stuck),
            ..self
        }
    }

    /// Attaches a failure of a related object, such as a pod. `identity` distinguishes it from other failures.
    pub fn failure(self, reason: Reason, policy: FailurePolicy, identity: impl fmt::Display) -> Self {
        let severity = match policy {
            FailurePolicy::Immediate => Severity::Failed,
            FailurePolicy::AfterGracePeriod => Severity::Failing,
            FailurePolicy::KeepTimer | FailurePolicy::Ignore => self.severity,
        };
        let failure = Failure {
            key: hash::of_text(&identity.to_string()),
            reason,
            policy,
            from_status: false,
        };
        Self {
            severity,
            failure: Some(failure),
            ..self
        }
    }

    /// Attaches a failure that the judged object reports in its own status.
    pub fn status_failure(self, policy: FailurePolicy, identity: impl fmt::Display) -> Self {
        let mut finding = self.failure(Reason::TargetFailed, policy, identity);
        if let Some(failure) = &mut finding.failure {
            failure.from_status = true;
        }
        finding
    }
}
