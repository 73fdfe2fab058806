//! How long everything must stay stable before a run succeeds.

use std::fmt;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    observation::{View, Warnings},
    plan::Plan,
    situation::{ReferenceStatus, Situation},
};
use crate::{
    hash,
    rules::{LONGEST_WAIT_FOR_PROBE, MINIMUM_UPTIME},
    time::after,
    tracker::{Continuity, OperatorDue, Settling},
};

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
    /// Returns the length of the window, unless new pods or an operator need more time.
    pub fn shortest(plan: &Plan, situation: &Situation<'_>) -> SignedDuration {
        let defaults = present(situation).map(|reference| reference.status.stable_for);
        let least = plan.release.as_ref().map(|release| release.least_stable_for);
        plan.stable_for.or(defaults.chain(least).max()).unwrap_or_default()
    }

    /// Starts or continues the timer. Everything must be stable.
    pub fn observe(
        plan: &Plan,
        situation: &Situation<'_>,
        settling: &mut Settling,
        may_lag: bool,
        stable_since: Timestamp,
    ) -> Self {
        let (since, continuity) = settling.note_stable(&fingerprint(situation), may_lag, stable_since);
        let length = Self::shortest(plan, situation);
        let statuses = situation.references.iter().map(|reference| &reference.status);
        let operator_due = statuses.filter_map(|status| status.operator_due.clone()).max();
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

        let members = || present(situation).flat_map(ReferenceStatus::members);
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
            self_evident: ends_at <= since && rests_on_one_stream(plan, situation),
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

fn present<'a>(situation: &Situation<'a>) -> impl Iterator<Item = &'a ReferenceStatus<'a>> {
    situation
        .references
        .iter()
        .filter(|reference| !reference.planned.reference.absent)
}

fn fingerprint(situation: &Situation<'_>) -> String {
    let members = present(situation).flat_map(ReferenceStatus::members);
    hash::of_text(&members.map(|member| member.steady_state() + ";").collect::<String>())
}

/// Whether a lagging cache could delay a success but never cause one. That holds if the members are known, are all on
/// one stream, and have a rule that checks every related kind against their own status. The members of a release are
/// known once a consistent read has followed its command.
fn rests_on_one_stream(plan: &Plan, situation: &Situation<'_>) -> bool {
    let is_release = plan.release.is_some();
    let has_a_say = |reference: &&ReferenceStatus<'_>| !is_release || reference.members().next().is_some();
    let mut references = situation.references.iter().filter(has_a_say);
    let (Some(only), None) = (references.next(), references.next()) else {
        return false;
    };
    let cross_checked = |view: &View<'_>| {
        let mut related = view.rule.built_in.related.iter();
        view.warnings == Warnings::NotNeeded && !view.rests_on_owned && related.all(|related| related.cross_checked)
    };
    let has_known_members = if is_release {
        !only.status.unverified
    } else {
        only.planned.reference.name.is_some()
    };
    has_known_members && !only.planned.criteria.reads_pods() && only.observation.view().is_some_and(cross_checked)
}
