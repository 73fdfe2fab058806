//! Sums up the members of one reference. Nothing is judged here: this only adds up results.

use std::borrow::Cow;

use k8s_openapi::jiff::SignedDuration;

use super::{
    group::Group,
    observation::{Observation, View},
    plan::{Plan, PlannedReference},
};
use crate::{
    api::{Progress, Reason, Reference},
    rules::{FIRST_BY_NAME, FailurePolicy, Finding, Member, NextStep},
    text,
    tracker::{Completion, MemberResult, OperatorDue, PodHistory, Tracker},
};

pub const MAX_BLOCKERS: usize = 10;
const _: () = assert!(
    MAX_BLOCKERS <= FIRST_BY_NAME,
    "a sample of pods must have all that a status shows"
);
/// The members of a selector begin their rollouts one after another, so all may be stable between two of them.
const SELECTOR_STABLE_FOR: SignedDuration = SignedDuration::from_secs(10);

#[derive(Default)]
pub struct AggregateStatus<'a> {
    pub label: String,
    pub stable: bool,
    /// Whether the reference has no members but needs some.
    pub missing: bool,
    /// Whether a member counts as stable only because `ifUnverified` says so.
    pub unverified: bool,
    /// Whether all that keeps it from being stable is that controllers are going over the same work again.
    pub reconciling: bool,
    pub operator_due: Option<OperatorDue>,
    /// This is the default of `stableFor`.
    pub stable_for: SignedDuration,
    /// This is set if only some of the members have a say.
    pub counted: Option<Vec<&'a Member>>,
    pub summary: String,
    /// What a message of success must add, if the success shows less than usual.
    pub caveat: &'static str,
    pub progress: Option<Progress>,
    /// How many of those in `progress` are both updated and ready.
    pub new_ready: i64,
    pub findings: Vec<Cow<'a, Finding>>,
    /// How many more findings there are. They were not built, because no status has room for them.
    pub omitted: usize,
}

impl<'a> AggregateStatus<'a> {
    pub fn of(
        plan: &Plan,
        planned: &PlannedReference,
        observation: &'a Observation<'a>,
        group: Option<&Group>,
        started: bool,
    ) -> Self {
        let reference = &planned.reference;
        let Some(view) = observation.view() else {
            return Self {
                label: reference.label(),
                summary: "it cannot be read".into(),
                ..Self::default()
            };
        };
        let aggregator = Aggregator {
            plan,
            view,
            group,
            is_target: planned.is_target(),
            followed: started && planned.is_target(),
        };
        let mut status = match &reference.name {
            _ if reference.absent => aggregator.absent(),
            Some(name) => aggregator.named(name),
            None => aggregator.selected(reference.min_count),
        };
        status.label = Reference {
            kind: Some(view.kind.clone()),
            ..reference.clone()
        }
        .label();
        status.caveat = aggregator.caveat();
        status.stable_for = match reference.selector {
            Some(_) => view.rule.stable_for().max(SELECTOR_STABLE_FOR),
            None => view.rule.stable_for(),
        };
        let mut unstable = view
            .members()
            .filter(|member| !member.assessment.is_stable())
            .peekable();
        status.reconciling = unstable.peek().is_some() && unstable.all(|member| member.assessment.reconciling);
        if started && view.rests_on_owned {
            let trackers = view.members().filter_map(|member| aggregator.tracker(member));
            status.operator_due = trackers.filter_map(Tracker::operator_due).max();
        }
        status.stable &= view.findings.is_empty();
        status.findings.extend(view.findings.iter().map(Cow::Borrowed));
        status
    }

    /// Adds findings of one severity, as many as a status can show.
    pub fn add_some<T>(&mut self, subjects: impl Iterator<Item = T>, finding: impl Fn(T) -> Finding) {
        for (index, subject) in subjects.enumerate() {
            if index < MAX_BLOCKERS {
                self.findings.push(Cow::Owned(finding(subject)));
            } else {
                self.omitted += 1;
            }
        }
    }
}

pub struct Aggregator<'a, 'b> {
    pub plan: &'b Plan,
    pub view: &'a View<'a>,
    pub group: Option<&'b Group>,
    pub is_target: bool,
    /// Whether this is a target of a run that has started.
    pub followed: bool,
}

impl<'a> Aggregator<'a, '_> {
    fn absent(&self) -> AggregateStatus<'a> {
        let names: Vec<&str> = self.view.members().map(|member| &*member.name).collect();
        let summary = match names[..] {
            [] => "absent".into(),
            [_] => "it still exists".into(),
            _ => format!("not gone yet: {}", text::some_of(&names)),
        };
        let mut status = AggregateStatus {
            stable: names.is_empty(),
            summary,
            ..AggregateStatus::default()
        };
        status.add_some(self.view.members(), |member| {
            if member.terminating {
                self.finding(&member.name, "Terminating", &member.describe_deletion())
                    .headlined(member.describe_deletion().trim_start_matches("it "))
            } else {
                self.finding(&member.name, "StillExists", "").headlined("still exists")
            }
        });
        status
    }

    fn named(&self, name: &str) -> AggregateStatus<'a> {
        let Some(member) = self.view.members().next() else {
            return self.not_found(name);
        };
        let result = self.result(member);
        let mut findings = self.findings_of(member, result);
        if self.followed && member.terminating && !member.assessment.finished {
            findings.push(Cow::Owned(self.deletion(name, "Terminating")));
        }
        AggregateStatus {
            stable: result.is_stable(),
            unverified: result == MemberResult::AcceptedUnverified,
            summary: self.summary(member, result),
            progress: member.assessment.progress,
            new_ready: member.assessment.new_ready(),
            omitted: omitted_findings(member, result),
            findings,
            ..AggregateStatus::default()
        }
    }

    fn not_found(&self, name: &str) -> AggregateStatus<'a> {
        if self.gone().any(|(_, completion)| completion == Completion::Succeeded) {
            let summary = "it succeeded, and has been removed".into();
            return AggregateStatus {
                stable: true,
                summary,
                ..AggregateStatus::default()
            };
        }
        let (summary, finding) = match self.view.namespace.as_str() {
            _ if self.followed => ("it was deleted".into(), self.deletion(name, "Deleted")),
            "" => ("it does not exist".into(), self.finding(name, "NotFound", "")),
            namespace => (
                format!("it does not exist in namespace {namespace}"),
                self.finding(name, "NotFound", ""),
            ),
        };
        AggregateStatus {
            missing: true,
            summary,
            findings: vec![Cow::Owned(finding)],
            ..AggregateStatus::default()
        }
    }

    pub fn result(&self, member: &'a Member) -> MemberResult<'a> {
        MemberResult::of(member, self.tracker(member), self.followed, self.plan.if_unverified)
    }

    pub fn tracker(&self, member: &Member) -> Option<&Tracker> {
        self.group?.trackers.get(&member.name)
    }

    fn remembered_cause(&self, member: &Member) -> Option<&str> {
        self.tracker(member)?.pod_history()?.cause()
    }

    fn caveat(&self) -> &'static str {
        let mut members = self.view.members().peekable();
        if members.peek().is_none() || !members.all(|member| member.assessment.wants_no_pods()) {
            return "";
        }
        let ran_no_pod = |member| self.tracker(member).and_then(Tracker::pod_history) == Some(&PodHistory::NoPod);
        if self.view.members().all(ran_no_pod) {
            "; no pod ran, because none is wanted"
        } else {
            "; no pod runs now, because none is wanted"
        }
    }

    pub fn findings_of(&self, member: &'a Member, result: MemberResult<'_>) -> Vec<Cow<'a, Finding>> {
        let own = member.assessment.findings.iter();
        match result {
            MemberResult::Unexpected(_) => Vec::new(),
            MemberResult::ScaledAway => {
                let tracker = self.tracker(member);
                let cause = tracker
                    .and_then(|tracker| tracker.scaled_away_cause(member))
                    .unwrap_or_default();
                let message = format!("it was scaled to zero before any new pod had worked: {cause}");
                let identity = format!("{} scaled away {}", member.uid, member.revision);
                let finding = self.finding(&member.name, "ScaledAway", &message);
                let finding = finding.headlined(message.trim_start_matches("it "));
                vec![Cow::Owned(finding.failure(
                    Reason::PodFailed,
                    FailurePolicy::AfterGracePeriod,
                    identity,
                ))]
            }
            // Until the operator has acted, the pods are those that the change may be about to correct.
            MemberResult::Unstable if self.tracker(member).and_then(Tracker::operator_due).is_some() => {
                let mut findings: Vec<Finding> = own.cloned().collect();
                findings.iter_mut().for_each(Finding::allow_grace_period);
                findings.into_iter().map(Cow::Owned).collect()
            }
            MemberResult::Unstable => self.with_remembered_cause(member, own.map(Cow::Borrowed).collect()),
            _ => own.map(without_verdict).collect(),
        }
    }

    /// Adds the cause of a pod that has failed and gone since.
    fn with_remembered_cause(&self, member: &Member, mut findings: Vec<Cow<'a, Finding>>) -> Vec<Cow<'a, Finding>> {
        let Some(cause) = self.remembered_cause(member) else {
            return findings;
        };
        let new_pods = member.assessment.new_pods.as_ref();
        if new_pods.is_some_and(|pods| pods.failure.is_some()) {
            return findings;
        }
        let own_failure = findings
            .iter_mut()
            .find(|finding| finding.failure.is_some() && self.names(finding, member));
        let earlier = self.finding(&member.name, "EarlierFailure", cause);
        match own_failure {
            Some(finding) => {
                let earlier = earlier.headlined(format!("failed: {cause}"));
                finding.to_mut().root_cause.get_or_insert(Box::new(earlier.clone()));
                findings.push(Cow::Owned(earlier));
            }
            // A pod that is on its way says more about the wait than an earlier one does.
            None if new_pods.is_some_and(|pods| pods.any_live) => {}
            None => findings.push(Cow::Owned(
                earlier.headlined(format!("failed earlier: {cause}")).routine(),
            )),
        }
        findings
    }

    pub fn names(&self, finding: &Finding, member: &Member) -> bool {
        finding.blocker.kind == self.view.kind && finding.blocker.name == *member.name
    }

    pub fn summary(&self, member: &Member, result: MemberResult<'_>) -> String {
        match result {
            MemberResult::Unexpected(mismatch) => mismatch.into(),
            MemberResult::AwaitingEvidence => format!(
                "{}, but nothing shows that this is from after the change. It has no observedGeneration; to accept \
                 it, use {}",
                member.assessment.summary,
                self.plan.setting("ifUnverified", "Succeed")
            ),
            _ => member.assessment.summary.clone(),
        }
    }

    pub fn gone(&self) -> impl Iterator<Item = (&str, Completion)> {
        self.group.into_iter().flat_map(Group::gone)
    }

    pub fn finding(&self, name: &str, reason: &str, message: &str) -> Finding {
        Finding::new(&self.view.kind, &self.view.namespace, name, reason, message)
    }

    fn deletion(&self, name: &str, reason: &str) -> Finding {
        self.finding(name, reason, "")
            .headlined(if reason == "Deleted" {
                "was deleted"
            } else {
                "is being deleted"
            })
            .followed_by(NextStep::None)
            .failure(Reason::TargetDeleted, FailurePolicy::AfterGracePeriod, "deleted")
    }
}

pub fn omitted_findings(member: &Member, result: MemberResult<'_>) -> usize {
    match result {
        MemberResult::Unexpected(_) | MemberResult::ScaledAway => 0,
        _ => member.assessment.omitted_findings,
    }
}

/// The user's own test may pass in spite of a failure, which then ends nothing.
fn without_verdict(finding: &Finding) -> Cow<'_, Finding> {
    let mut finding = Cow::Borrowed(finding);
    if let Some(failure) = &mut finding.to_mut().failure
        && failure.policy != FailurePolicy::Ignore
    {
        failure.policy = FailurePolicy::KeepTimer;
    }
    finding
}
