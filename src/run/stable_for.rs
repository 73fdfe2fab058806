//! How long everything must stay stable before a run succeeds.

use std::fmt::{self, Write};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    observation::{Observations, View, Warnings},
    plan::{Plan, PlannedReference},
};
use crate::{
    hash,
    rules::{LONGEST_WAIT_FOR_PROBE, MINIMUM_UPTIME},
    time::after,
    tracker::{Continuity, OperatorDue, Settling},
};

/// The members of a selector begin their rollouts one after another, so all may be stable between two of them.
const SELECTOR_STABLE_FOR: SignedDuration = SignedDuration::from_secs(10);
/// An operator may report on a new spec before it has passed the change on to its workloads.
const UNCHANGED_WORKLOADS_STABLE_FOR: SignedDuration = SignedDuration::from_secs(5);
/// An operator that has deleted a workload may create it again only once its pods are gone.
const MISSING_WORKLOAD_STABLE_FOR: SignedDuration = SignedDuration::from_secs(15);

/// The state of `stableFor` while everything is stable.
pub struct StableWindow {
    pub ends_at: Timestamp,
    pub cause: WaitCause,
    pub continuity: Continuity,
    /// Whether the event that made everything stable is proof enough, with no consistent read.
    pub self_evident: bool,
}

#[derive(Clone)]
pub enum WaitCause {
    StableFor(SignedDuration),
    Operator(OperatorDue),
    MinimumUptime,
    LivenessProbe,
    Warnings,
    ConsistentRead,
    ChangeUnderWay,
}

impl StableWindow {
    /// Starts or continues the timer. Everything must be stable.
    pub fn observe(
        plan: &Plan,
        observations: &Observations<'_>,
        operator_due: Option<OperatorDue>,
        settling: &mut Settling,
        may_lag: bool,
        now: Timestamp,
    ) -> Self {
        let (since, continuity) = settling.note_stable(&fingerprint(observations), may_lag, now);
        let length = plan
            .stable_for
            .or_else(|| present(observations).map(default_length).max())
            .unwrap_or_default();
        let mut ends_at = after(since, length);
        let mut cause = if length.is_zero() {
            WaitCause::ConsistentRead
        } else {
            WaitCause::StableFor(length)
        };
        if plan.stable_for.is_none()
            && let Some(due) = operator_due
            && length < time_for_operator(&due)
        {
            ends_at = after(since, time_for_operator(&due));
            cause = WaitCause::Operator(due);
        }

        let members = || present(observations).flat_map(|(_, view)| view.members());
        if plan.stable_for.is_none()
            && let Some(pods_trusted_at) = members().filter_map(|member| member.assessment.settled_at).max()
        {
            // A node's clock may be ahead of ours, but no pod needs more than the whole uptime from now.
            let whole_uptime = after(since, MINIMUM_UPTIME);
            let pods_end = if continuity == Continuity::AfterOutage {
                whole_uptime
            } else {
                pods_trusted_at.min(whole_uptime)
            };
            if pods_end > ends_at {
                ends_at = pods_end;
                cause = WaitCause::MinimumUptime;
            }
        }
        if plan.stable_for.is_none()
            && let Some(probed_at) = members().filter_map(|member| member.assessment.probed_at).max()
            && probed_at > ends_at
        {
            ends_at = probed_at.min(after(since, LONGEST_WAIT_FOR_PROBE)).max(ends_at);
            cause = WaitCause::LivenessProbe;
        }
        Self {
            ends_at,
            cause,
            continuity,
            self_evident: ends_at <= since && rests_on_one_stream(observations),
        }
    }
}

impl fmt::Display for WaitCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StableFor(length) => write!(f, "it must stay so for {length:#}"),
            Self::Operator(OperatorDue::Missing(workload)) => write!(
                f,
                "{workload} has been deleted, so its operator gets {MISSING_WORKLOAD_STABLE_FOR:#} to create it again"
            ),
            Self::Operator(OperatorDue::NothingChanged) => write!(
                f,
                "none of its workloads has changed, so its operator gets {UNCHANGED_WORKLOADS_STABLE_FOR:#} to act"
            ),
            Self::MinimumUptime => {
                write!(
                    f,
                    "new pods that lack a readiness probe or have restarted must stay ready for {MINIMUM_UPTIME:#}"
                )
            }
            Self::LivenessProbe => f.write_str("the first liveness probes of its new pods are still to come"),
            Self::Warnings => f.write_str("checking the warning Events of its new pods"),
            Self::ConsistentRead => f.write_str("checking that by a consistent read"),
            Self::ChangeUnderWay => f.write_str("the change is still being made"),
        }
    }
}

fn time_for_operator(due: &OperatorDue) -> SignedDuration {
    match due {
        OperatorDue::NothingChanged => UNCHANGED_WORKLOADS_STABLE_FOR,
        OperatorDue::Missing(_) => MISSING_WORKLOAD_STABLE_FOR,
    }
}

fn present<'a>(observations: &'a Observations<'_>) -> impl Iterator<Item = (&'a PlannedReference, &'a View<'a>)> {
    observations.views().filter(|(planned, _)| !planned.reference.absent)
}

fn default_length((planned, view): (&PlannedReference, &View<'_>)) -> SignedDuration {
    match planned.reference.selector {
        Some(_) => view.rule.stable_for().max(SELECTOR_STABLE_FOR),
        None => view.rule.stable_for(),
    }
}

fn fingerprint(observations: &Observations<'_>) -> String {
    let mut text = String::new();
    for member in present(observations).flat_map(|(_, view)| view.members()) {
        let _ = write!(
            text,
            "{} {} {} ",
            member.uid, member.revision, member.assessment.restarts
        );
        text.extend(
            member
                .assessment
                .start_signals
                .iter()
                .map(|signal| signal.fingerprint()),
        );
        text.push(';');
    }
    hash::of_text(&text)
}

/// Whether a lagging cache could delay a success but never cause one. That holds for one named object whose rule checks
/// every related kind against the object's own status.
fn rests_on_one_stream(observations: &Observations<'_>) -> bool {
    let [(planned, observation)] = &*observations.0 else {
        return false;
    };
    let cross_checked = |view: &View<'_>| {
        let mut related = view.rule.built_in.related.iter();
        view.warnings == Warnings::NotNeeded && !view.rests_on_owned && related.all(|related| related.cross_checked)
    };
    planned.reference.name.is_some() && !planned.criteria.reads_pods() && observation.view().is_some_and(cross_checked)
}
