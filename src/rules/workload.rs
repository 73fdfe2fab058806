//! The kinds that own pods share this code, which judges the pods and reads the history of revisions.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{
    assessment::{Assessment, FailurePolicy, Finding},
    object::Object,
    pod_facts::{PodFacts, ProblemClass},
    rule::{Freshness, Rule, Starts},
    subject::{Related, Subject},
};
use crate::{
    api::Reason,
    hash,
    json::{Json, without},
    text,
};

/// A pod must be up for this long before it is trusted not to crash.
pub const MINIMUM_UPTIME: SignedDuration = SignedDuration::from_secs(10);
/// A pod that is still starting at this age may need help.
const SLOW_START: SignedDuration = SignedDuration::from_secs(60);

pub const REVISION_LABEL: &str = "controller-revision-hash";

pub const PODS: Related = Related {
    optional: true,
    selected: true,
    cross_checked: true,
    ..Related::new("", "Pod", "pods")
};

pub const REVISIONS: Related = Related {
    optional: true,
    selected: true,
    ..Related::new("apps", "ControllerRevision", "controllerrevisions")
};

/// StatefulSets, DaemonSets and Jobs report a refused pod nowhere but in an Event.
pub const REFUSALS: Related = Related {
    optional: true,
    cross_checked: true,
    field_selector: "reason=FailedCreate",
    // The apiserver keeps no watch cache for Events, so it sends no bookmarks.
    expires: true,
    ..Related::new("", "Event", "events")
};

pub const WORKLOAD: Rule = Rule {
    group: "apps",
    revision: |json| hash::of_json(json.at("spec.template")),
    starts: Starts::OnRevision,
    awaits: "its pod template to change",
    freshness: Freshness::Observed,
    ..Rule::ANY
};

pub const CONTROLLER_REVISION: Rule = Rule {
    group: "apps",
    kind: "ControllerRevision",
    reads: Some(&["revision"]),
    revision: |json| hash::of_json(&without(json.at("data.spec.template"), &["$patch"])),
    ..Rule::STATUSLESS
};

pub const EVENT: Rule = Rule {
    kind: "Event",
    reads: Some(&["message", "lastTimestamp"]),
    revision: |_| String::new(),
    ..Rule::STATUSLESS
};

pub struct Pod<'a> {
    pub object: &'a Object,
    pub facts: &'a PodFacts,
    /// This is true if the pod is of its owner's current revision.
    pub updated: bool,
    pub ordinal: Option<i64>,
}

impl<'a> Pod<'a> {
    pub fn new(object: &'a Object, updated: bool) -> Option<Self> {
        Some(Self {
            object,
            facts: object.pod.as_deref()?,
            updated,
            ordinal: None,
        })
    }

    pub fn is_live(&self) -> bool {
        self.object.deletion.is_none() && !self.facts.has_ended()
    }

    pub fn finding(&self, reason: &str, message: &str) -> Finding {
        Finding::about("Pod", self.object, reason, message).on(&self.facts.node)
    }

    /// Returns when the pod reaches the minimum uptime. A second is added because Kubernetes rounds times down.
    pub fn trusted_at(&self) -> Option<Timestamp> {
        self.facts
            .up_since?
            .checked_add(MINIMUM_UPTIME + SignedDuration::from_secs(1))
            .ok()
    }

    fn slow_at(&self) -> Option<Timestamp> {
        self.object.created?.checked_add(SLOW_START).ok()
    }

    /// Returns what is wrong with the pod, if anything.
    pub fn diagnose(&self, now: Timestamp) -> Option<Finding> {
        let problem = self.facts.problem.as_deref()?;
        let finding = self.finding(&problem.reason, &problem.message);
        let (policy, advice) = match problem.class {
            // A container that crashes may be hidden behind one that is not ready.
            ProblemClass::Starting | ProblemClass::Unready if self.facts.restarts > 0 && self.updated => {
                (FailurePolicy::KeepTimer, "")
            }
            ProblemClass::Starting if self.slow_at().is_none_or(|slow| now < slow) => return Some(finding.routine()),
            ProblemClass::Starting => {
                let advice = "see kubectl describe pod: a volume, Secret or ConfigMap may be missing";
                return Some(finding.advising(advice));
            }
            ProblemClass::Unready => return Some(finding),
            ProblemClass::Unschedulable => {
                return Some(finding.advising("add capacity, or relax the pod's requests or placement"));
            }
            ProblemClass::Restarted if self.trusted_at().is_none_or(|trusted| trusted <= now) => return None,
            ProblemClass::Restarted => (FailurePolicy::KeepTimer, ""),
            ProblemClass::Crashing if self.facts.restarts == 0 => {
                (FailurePolicy::AfterGracePeriod, "read its log with kubectl logs")
            }
            ProblemClass::Crashing => (
                FailurePolicy::AfterGracePeriod,
                "read its log with kubectl logs --previous",
            ),
            ProblemClass::Misconfigured => (
                FailurePolicy::AfterGracePeriod,
                "check the container's command and what it refers to",
            ),
            ProblemClass::Unpullable => (
                FailurePolicy::AfterGracePeriod,
                "check the image's name and the pull secrets",
            ),
            ProblemClass::InvalidImage => (FailurePolicy::Immediate, "correct the image's name"),
        };
        let policy = if self.updated { policy } else { FailurePolicy::Ignore };
        Some(
            finding
                .advising(advice)
                .failure(Reason::PodFailed, policy, self.object.uid),
        )
    }

    pub fn for_cel(&self) -> Value {
        json!({
            "name": self.object.name,
            "ordinal": self.ordinal.unwrap_or(-1),
            "node": self.facts.node,
            "phase": self.facts.phase,
            "ready": self.facts.ready,
            "updated": self.updated,
            "terminating": self.object.deletion.is_some(),
            "restarts": self.facts.restarts,
        })
    }
}

/// Adds the pods' findings and restarts, without changing the verdict.
pub fn diagnose_pods(assessment: &mut Assessment, subject: &Subject<'_>, pods: &[Pod<'_>]) {
    for pod in pods.iter().filter(|pod| pod.is_live()) {
        assessment.restarts += pod.facts.restarts;
        if let Some(finding) = pod.diagnose(subject.now) {
            let changes_at = match pod.facts.problem.as_ref().map(|problem| problem.class) {
                Some(ProblemClass::Restarted) => pod.trusted_at(),
                Some(ProblemClass::Starting) => pod.slow_at(),
                _ => None,
            };
            if let Some(at) = changes_at
                && at > subject.now
            {
                assessment.recheck(at);
            }
            assessment.findings.push(finding);
        }
    }
    assessment.pods = subject.wants_pods.then(|| pods.iter().map(Pod::for_cel).collect());
}

/// An owner's pods are checked against these counts.
#[derive(Clone, Copy)]
pub struct ExpectedPods {
    pub ready: i64,
    pub updated: i64,
    /// This many more pods than `ready` may exist.
    pub surplus: i64,
}

impl ExpectedPods {
    pub fn all(desired: i64) -> Self {
        Self {
            ready: desired,
            updated: desired,
            surplus: 0,
        }
    }
}

/// Adds the pods' findings, and checks the owner's counts against the pods. The two come from different watches, and
/// the status lags behind the pods.
pub fn check_pods(assessment: &mut Assessment, subject: &Subject<'_>, pods: &[Pod<'_>], due: ExpectedPods) {
    diagnose_pods(assessment, subject, pods);
    let running = || pods.iter().filter(|pod| !pod.facts.has_ended());
    for pod in running() {
        if let Some(deadline) = pod.object.deletion.filter(|deadline| *deadline > subject.now) {
            assessment.require(false, || "a pod is still terminating".into());
            assessment.findings.push(pod.finding("Terminating", "").routine());
            assessment.recheck(deadline);
        }
    }
    let count = |test: fn(&Pod<'_>) -> bool| pods.iter().filter(|pod| pod.is_live() && test(pod)).count() as i64;
    let agree = count(|_| true) <= due.ready + due.surplus
        && count(|pod| pod.facts.ready) >= due.ready
        && count(|pod| pod.updated) >= due.updated;
    assessment.require(agree, || "its pods do not show that yet".into());
    // A pod that the kubelet rejects or evicts is replaced at once, and only the failed pod records the reason.
    let rejected = pods
        .iter()
        .filter(|pod| pod.updated && pod.facts.phase == "Failed" && pod.object.deletion.is_none());
    if !assessment.is_stable()
        && let Some(pod) = rejected.max_by_key(|pod| pod.object.created)
    {
        assessment
            .findings
            .extend(pod.diagnose(subject.now).map(Finding::only_blocking));
    }
    // A pod past its deletion deadline does not affect the verdict, but a StatefulSet or DaemonSet still waits to
    // replace it.
    if !assessment.is_stable() {
        let overdue = running().filter(|pod| pod.object.deletion.is_some_and(|deadline| deadline <= subject.now));
        assessment.findings.extend(overdue.map(|pod| {
            pod.finding("Terminating", "it is past its deletion deadline")
                .advising("check its node and its finalizers")
        }));
    }
}

/// Sets when the new pods that lack a readiness probe, or have restarted, will have reached the minimum uptime.
pub fn require_minimum_uptime(assessment: &mut Assessment, subject: &Subject<'_>, pods: Option<&[Pod<'_>]>) {
    let Some(pods) = pods else {
        let has_updated_pods = assessment.progress.is_some_and(|progress| progress.updated > 0);
        assessment.settled_at = (has_updated_pods && subject.object.lacks_probe).then_some(Timestamp::MAX);
        return;
    };
    let new = pods
        .iter()
        .filter(|pod| pod.is_live() && pod.updated && pod.facts.ready);
    let unproven = new.filter(|pod| pod.facts.lacks_probe || pod.facts.restarts > 0);
    assessment.settled_at = unproven.map(|pod| pod.trusted_at().unwrap_or(Timestamp::MAX)).max();
}

/// An entry in an owner's history is a ReplicaSet or a ControllerRevision.
pub struct HistoryEntry<'a> {
    pub object: &'a Object,
    pub number: i64,
    pub has_pods: bool,
}

/// Records which revisions `current` replaces, and its number once that is the highest.
pub fn note_history(
    assessment: &mut Assessment,
    owner: &Object,
    current: Option<&Object>,
    history: &[HistoryEntry<'_>],
) {
    let is_current = |revision: &&HistoryEntry<'_>| current.is_some_and(|current| current.uid == revision.object.uid);
    let number = history.iter().find(is_current).map(|revision| revision.number);
    let others = || history.iter().filter(|revision| !is_current(revision));
    assessment.counter = number.filter(|number| others().all(|other| other.number < *number));

    // The history's stream may be ahead of the owner's. Arriving at such a revision later is no rollback.
    let is_ahead = |revision: &HistoryEntry<'_>| {
        revision.object.version > owner.version && number.is_some_and(|number| revision.number > number)
    };
    let earlier = || others().filter(|revision| !is_ahead(revision));
    let previous = earlier().max_by_key(|revision| revision.number);
    assessment.previous = previous.map(|revision| revision.object.revision.to_string());
    assessment.replacing = earlier()
        .filter(|revision| revision.has_pods)
        .map(|revision| revision.object.revision.to_string())
        .collect();
}

/// Returns the ControllerRevision of the subject's template.
pub fn current_revision<'a>(subject: &Subject<'_>, revisions: &[&'a Object]) -> Option<&'a Object> {
    let same_template = revisions
        .iter()
        .copied()
        .filter(|revision| revision.revision == subject.object.revision);
    same_template.max_by_key(|revision| revision.json().int("revision"))
}

/// Calls [`note_history`] for a history of ControllerRevisions.
pub fn note_revisions(
    assessment: &mut Assessment,
    owner: &Object,
    current: Option<&Object>,
    revisions: &[&Object],
    has_pods: impl Fn(&Object) -> bool,
) {
    let history = revisions.iter().map(|object| HistoryEntry {
        object,
        number: object.json().count("revision"),
        has_pods: has_pods(object),
    });
    note_history(assessment, owner, current, &history.collect::<Vec<_>>());
}

/// Returns the latest refusal to create a pod, unless a pod or a revision has been created since.
pub fn refusal(subject: &Subject<'_>, pods: &[Pod<'_>], revision: Option<&Object>) -> Option<Finding> {
    let last_success = pods
        .iter()
        .map(|pod| pod.object)
        .chain(revision)
        .filter_map(|object| object.created)
        .max();
    let events = subject.owned(&REFUSALS)?.into_iter().map(Object::json);
    let latest = events.max_by_key(|event| event.time("lastTimestamp"))?;
    (latest.time("lastTimestamp") >= last_success).then(|| refused(subject, latest.text("message")))
}

pub fn refused(subject: &Subject<'_>, message: &str) -> Finding {
    let message = message.trim_start_matches("(combined from similar events): ");
    subject
        .finding("FailedCreate", message)
        .advising("raise the quota, or change what was refused")
}

/// Asks the user to delete the old pods, because the OnDelete strategy replaces none by itself.
pub fn ask_for_deletion(assessment: &mut Assessment, pods: &[Pod<'_>]) {
    let old: Vec<&Pod<'_>> = pods.iter().filter(|pod| pod.is_live() && !pod.updated).collect();
    if !old.is_empty() {
        let names: Vec<&str> = old.iter().map(|pod| &*pod.object.name).collect();
        assessment.summary += &format!("; the strategy is OnDelete, so delete {}", text::some_of(&names));
        assessment.findings.extend(
            old.iter()
                .map(|pod| pod.finding("AwaitingDeletion", "it is of an old revision")),
        );
    }
}
