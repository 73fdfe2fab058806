//! A finding is one thing that holds up a rollout.

use std::fmt;

use k8s_openapi::jiff::SignedDuration;

use super::object::Object;
use crate::{
    api::{Blocker, Reason},
    hash, text,
};

const MAX_BLOCKER_MESSAGE: usize = 400;

/// A finding has a blocker, and may have a failure that can end the run.
#[derive(Clone, Debug)]
pub struct Finding {
    pub blocker: Blocker,
    pub severity: Severity,
    pub failure: Option<Failure>,
    /// This says in plain words what is wrong, as in "is crashing: container app exits with code 3". Without one, a
    /// message quotes the blocker.
    pub headline: Box<str>,
    /// The finding follows from this one, as a Job's failure does from that of its pod.
    pub root_cause: Option<Box<Finding>>,
    /// The advice tells the user what to try.
    pub advice: &'static str,
    pub next_step: NextStep,
    /// A finding from the conventions or the catalog is dropped if the user gives their own test for stable.
    pub conventional: bool,
    /// This is true if the object is of a revision that is not being followed.
    pub is_outdated: bool,
    /// This is true of a crash or a failing probe, as against a container that cannot start.
    pub is_of_running_container: bool,
    /// This is true if a pod refers to an object that does not exist, such as a Secret.
    pub is_of_missing_object: bool,
    /// This stands in for the blocker's message where free text is withheld. It has only names, counts, reasons, exit
    /// codes and our own words.
    pub facts: Box<str>,
}

/// The kubectl command that a message offers for the object. The logs are those of the named container.
#[derive(Clone, Debug)]
pub enum NextStep {
    None,
    Describe,
    ReadLog(Box<str>),
    ReadPreviousLog(Box<str>),
    Delete,
    Resume,
    Uncordon,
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

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Failure {
    /// The key stays the same for as long as it is the same failure.
    pub key: String,
    pub reason: Reason,
    pub policy: FailurePolicy,
    /// This is true if the failure comes from the judged object's status, which may be stale, and not from a pod or
    /// Machine.
    pub from_status: bool,
    pub repeat: Option<Box<Repeat>>,
    /// This is the key that the same failure had before the revision changed.
    pub earlier_key: Option<String>,
}

/// A failure that is followed by another try, such as a crash, ends a run only if it happens again after the grace
/// period. `series` and `latest` are keys of timers.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Repeat {
    /// This key stays the same through all the tries.
    pub series: String,
    /// This key changes with each try that fails.
    pub latest: String,
    /// The tries had been failing for this long before they could be seen, which counts towards the grace period.
    pub unseen_for: SignedDuration,
}

impl Repeat {
    pub fn new(series: String, latest: String) -> Self {
        Self {
            series,
            latest,
            unseen_for: SignedDuration::ZERO,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FailurePolicy {
    /// The failure ends the run at once.
    Immediate,
    /// The failure ends the run after the grace period.
    AfterGracePeriod,
    /// The failure's timer keeps running, but cannot end the run. An example is a container that is up between crashes.
    KeepTimer,
    /// The failure has no timer, because it needs only time, or its revision is not being followed.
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
            message: text::sanitize(message, MAX_BLOCKER_MESSAGE),
        };
        Self {
            blocker,
            severity: Severity::Stuck,
            failure: None,
            headline: Box::default(),
            root_cause: None,
            advice: "",
            next_step: NextStep::Describe,
            conventional: false,
            is_outdated: false,
            is_of_running_container: false,
            is_of_missing_object: false,
            facts: Box::default(),
        }
    }

    pub fn about(kind: &str, object: &Object, reason: &str, message: &str) -> Self {
        Self::new(kind, &object.namespace, &object.name, reason, message)
    }

    /// Returns a label like `Pod/web-1`.
    pub fn label(&self) -> String {
        format!("{}/{}", self.blocker.kind, self.blocker.name)
    }

    pub fn headlined(self, headline: impl AsRef<str>) -> Self {
        Self {
            headline: text::sanitize(headline.as_ref(), MAX_BLOCKER_MESSAGE).into(),
            ..self
        }
    }

    /// Returns whether this is worth a reader's attention. Every new pod is unready for a while, which has no headline.
    pub fn is_problem(&self) -> bool {
        match self.severity {
            Severity::Routine => false,
            Severity::Stuck => self.blocker.kind != "Pod" || (!self.headline.is_empty() && !self.is_outdated),
            Severity::Failing | Severity::Failed => true,
        }
    }

    pub fn caused_by(self, cause: Option<&Self>) -> Self {
        Self {
            root_cause: cause.cloned().map(Box::new),
            ..self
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

    pub fn of_running_container(self) -> Self {
        Self {
            is_of_running_container: true,
            ..self
        }
    }

    pub fn of_missing_object(self) -> Self {
        Self {
            is_of_missing_object: true,
            ..self
        }
    }

    pub fn with_facts(self, facts: &str) -> Self {
        Self {
            facts: text::sanitize(facts, MAX_BLOCKER_MESSAGE).into(),
            ..self
        }
    }

    /// Keeps only the facts of the message, and of the reason only what is no field's value.
    pub fn without_free_text(mut self) -> Self {
        self.headline = Box::default();
        self.root_cause = self.root_cause.map(|cause| Box::new(cause.without_free_text()));
        self.blocker.message = self.facts.to_string();
        self.blocker.reason = bare_reason(&self.blocker.reason).unwrap_or("NotStable").into();
        self.blocker.node = text::word(&self.blocker.node).unwrap_or_default().into();
        self
    }

    pub fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    pub fn followed_by(self, next_step: NextStep) -> Self {
        Self { next_step, ..self }
    }

    /// Drops the failure, so that the finding blocks but cannot end the run.
    pub fn only_blocking(self) -> Self {
        Self {
            severity: self.severity.min(Severity::Stuck),
            failure: None,
            ..self
        }
    }

    /// Gives the grace period to a failure that would end the run at once.
    pub fn allow_grace_period(&mut self) {
        if let Some(failure) = &mut self.failure
            && failure.policy == FailurePolicy::Immediate
        {
            failure.policy = FailurePolicy::AfterGracePeriod;
            self.severity = Severity::Failing;
        }
    }

    /// Records that the finding belongs to a revision that is not being followed.
    pub fn outdated(mut self) -> Self {
        if let Some(failure) = &mut self.failure {
            failure.policy = FailurePolicy::Ignore;
        }
        Self {
            severity: self.severity.min(Severity::Stuck),
            is_outdated: true,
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
            repeat: None,
            earlier_key: None,
        };
        Self {
            severity,
            failure: Some(failure),
            ..self
        }
    }

    pub fn repeating(mut self, repeat: Repeat) -> Self {
        if let Some(failure) = &mut self.failure {
            failure.repeat = Some(Box::new(repeat));
        }
        self
    }

    pub fn is_status_failure(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.from_status)
    }

    pub fn is_repeating(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.repeat.is_some())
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

/// A reason is one word such as `ErrImagePull`, a condition's state such as `Ready=False`, or a field with its value.
fn bare_reason(reason: &str) -> Option<&str> {
    match reason.split_once('=') {
        Some((_, "True" | "False" | "Unknown")) | None => text::word(reason),
        Some((field, _)) => text::word(field),
    }
}
