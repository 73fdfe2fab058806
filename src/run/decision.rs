//! Decides whether a run is over and, if it is not, what it waits for.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    command::{CommandState, UserChange},
    deadlines::{Deadlines, OUTAGE_ALLOWANCE, Overdue, Overtime},
    observation::{Observations, Trust, Warnings},
    phase::Timers,
    plan::Plan,
    situation::Situation,
    stable_for::{StableWindow, WaitCause},
    unavailable::Unavailable,
};
use crate::{
    api::{IfUnchanged, Reason},
    rules::Finding,
    time::after,
    tracker::{Continuity, Settling},
};

pub enum Decision<'a> {
    /// A request is under way, so the status stays as it is.
    Undecided,
    Waiting,
    Unavailable(&'a Unavailable),
    /// Time is up, but what cannot be read may soon be back.
    Overdue(&'a Unavailable),
    Settling(WaitCause),
    Succeeded,
    Unchanged,
    /// The duration is how long the failure was given, if it was given any time.
    Failed(&'a Finding, Option<SignedDuration>),
    /// The rollout was undone or overtaken. The text is a sentence about the cause.
    Diverted(Reason, String),
    CommandFailed(String),
    /// This has the cause if the run could not be judged.
    OutOfTime(Option<&'a Unavailable>),
}

impl Decision<'_> {
    pub fn ends_run(&self) -> bool {
        !matches!(
            self,
            Self::Undecided | Self::Waiting | Self::Unavailable(_) | Self::Overdue(_) | Self::Settling(_)
        )
    }
}

/// What a decision needs before it can go further.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub wake_at: Option<Timestamp>,
    pub consistent_read: bool,
}

pub struct Decider<'a, 'b> {
    pub plan: &'b Plan,
    pub observations: &'a Observations<'a>,
    pub situation: &'a Situation<'a>,
    pub trust: Trust,
    pub change: UserChange,
    pub command: Option<&'b CommandState>,
    pub deadlines: Deadlines,
    pub started: bool,
    pub now: Timestamp,
    /// If everything is stable, it has been so since this time.
    pub stable_since: Timestamp,
    /// A run has timers once it is armed.
    pub timers: Option<&'b mut Timers>,
    pub overdue: &'b mut Overdue,
    pub overtime: &'b mut Overtime,
    pub needs: Needs,
}

impl<'a> Decider<'a, '_> {
    pub fn decide(&mut self) -> Decision<'a> {
        if let UserChange::MadeAt(made) = self.change
            && self.command.is_some_and(|command| command.needs_confirming(self.plan))
            && !self.observations.is_unsynced()
        {
            self.is_confirmed_after(made);
        }
        if let Some(command) = self.command
            && let Some(failure) = &command.failure
        {
            // The members are shown as the command left them, unless they cannot be read.
            let is_stuck = self.observations.unavailable().is_some_and(|cause| !cause.is_syncing());
            return if command.is_running() && !is_stuck {
                Decision::Undecided
            } else {
                Decision::CommandFailed(failure.clone())
            };
        }
        if let Some(timers) = &self.timers
            && let Some(finding) = timers.failures.immediate(&self.counted_findings())
            && self.started
            && !self.awaits_cause()
        {
            return Decision::Failed(finding, None);
        }
        match self.observations.unavailable() {
            None => self.decide_when_synced(),
            Some(cause) if self.observations.is_unsynced() => self.decide_when_unavailable(cause),
            // From here on, only something required is unavailable. The change itself may install its kind.
            Some(cause) if cause.is_kind_not_found() && self.timers.is_none() => self.decide_when_synced(),
            // The target's own failure may be what keeps it away, so the target can still fail.
            Some(cause) => {
                self.stable_window(false);
                self.expired_failure()
                    .unwrap_or_else(|| self.decide_when_unavailable(cause))
            }
        }
    }

    fn decide_when_unavailable(&mut self, cause: &'a Unavailable) -> Decision<'a> {
        if !self
            .deadlines
            .earliest()
            .is_some_and(|deadline| self.has_passed(deadline))
        {
            return if cause.is_syncing() {
                Decision::Undecided
            } else {
                Decision::Unavailable(cause)
            };
        }
        if cause.is_transient() {
            let allowance_is_over = match *self.overdue {
                // A long list that is still arriving is no outage.
                Overdue::ReportedAt(reported) => {
                    let last_sign = self
                        .observations
                        .paged_at()
                        .map_or(reported, |paged| paged.max(reported));
                    self.has_passed(after(last_sign, OUTAGE_ALLOWANCE))
                }
                Overdue::No | Overdue::Unreported => {
                    *self.overdue = Overdue::Unreported;
                    false
                }
            };
            if !allowance_is_over {
                return Decision::Overdue(cause);
            }
        }
        Decision::OutOfTime(Some(cause))
    }

    fn decide_when_synced(&mut self) -> Decision<'a> {
        if let Some(timers) = &mut self.timers {
            timers
                .failures
                .forget_cleared(&self.situation.findings, &self.situation.hidden_failures());
        }
        let may_succeed = self.started || (self.plan.if_unchanged == IfUnchanged::Succeed && !self.plan.has_expect);
        let window = self.stable_window(may_succeed && self.situation.all_stable());
        if let Some(verdict) = self.expired_failure() {
            return verdict;
        }
        match (window, self.deadlines.start) {
            (Some(window), _) if self.started => self.decide_when_settling(&window),
            (Some(window), Some(start_deadline)) => self.decide_when_unchanged(window.ends_at.max(start_deadline)),
            _ => self.wait_until(self.deadlines.earliest(), Decision::Waiting),
        }
    }

    fn decide_when_settling(&mut self, window: &StableWindow) -> Decision<'a> {
        let lacks_warnings =
            [Warnings::Awaited, Warnings::Unavailable].map(|state| self.observations.has_warnings(state));
        if lacks_warnings.contains(&true) {
            return self.wait_until(self.deadlines.earliest(), Decision::Settling(WaitCause::Warnings));
        }
        let succeeds_at = match self.change {
            UserChange::Pending | UserChange::UnderWay => {
                return self.wait_until(self.deadlines.earliest(), Decision::Settling(WaitCause::ChangeUnderWay));
            }
            _ if window.self_evident && self.knows_every_change() => return Decision::Succeeded,
            UserChange::Unknown => window.ends_at,
            UserChange::MadeAt(made) => window.ends_at.max(made),
        };
        if self.is_confirmed_after(succeeds_at) {
            return Decision::Succeeded;
        }
        let settling = Decision::Settling(window.cause.clone());
        let Some(deadline) = self.deadlines.earliest() else {
            return settling;
        };
        let out_of_time = self.is_confirmed_after(deadline);
        // A window that is over waits only for its consistent read, and the deadline does not cut that short.
        if deadline <= self.now && self.now < window.ends_at {
            // The stable stretch may have begun in good time, and only the news of it came late.
            if window.continuity != Continuity::Observed && *self.overtime != Overtime::Spent {
                *self.overtime = Overtime::Running;
            } else if out_of_time {
                return Decision::OutOfTime(None);
            }
        }
        settling
    }

    /// `ifUnchanged: Succeed` may settle past the start deadline. Only the overall timeout cuts that short.
    fn decide_when_unchanged(&mut self, succeeds_at: Timestamp) -> Decision<'a> {
        if self.is_confirmed_after(succeeds_at) {
            return Decision::Unchanged;
        }
        self.wait_until(
            self.deadlines.overall.filter(|deadline| *deadline < succeeds_at),
            Decision::Waiting,
        )
    }

    fn wait_until(&mut self, deadline: Option<Timestamp>, waiting: Decision<'a>) -> Decision<'a> {
        if deadline.is_some_and(|deadline| self.is_confirmed_after(deadline)) {
            Decision::OutOfTime(None)
        } else {
            waiting
        }
    }

    /// Runs or stops the timer of `stableFor`.
    fn stable_window(&mut self, stable: bool) -> Option<StableWindow> {
        let settling = &mut self.timers.as_mut()?.settling;
        let statuses = || self.situation.references.iter().map(|reference| &reference.status);
        if !stable {
            // An idle reconcile is no relapse, or a controller with a short interval would never be stable for long.
            let is_only_reconciling = statuses().any(|status| status.reconciling)
                && statuses().all(|status| status.stable || status.reconciling);
            if !is_only_reconciling {
                *settling = Settling::Unstable;
            }
            return None;
        }
        Some(StableWindow::observe(
            self.plan,
            self.situation,
            settling,
            self.trust.may_lag,
            self.stable_since,
        ))
    }

    /// Runs the timers of `failureGracePeriod`, and gives the verdict once one has run out.
    fn expired_failure(&mut self) -> Option<Decision<'a>> {
        if !self.started {
            return None;
        }
        let grace_period = self.plan.grace_period;
        let findings = self.counted_findings();
        let mut hidden = self.situation.hidden_failures();
        hidden.extend(self.situation.retried_failures());
        let timers = &mut self.timers.as_mut()?.failures;
        let (finding, ends_at) = timers.update(&findings, &hidden, grace_period, self.now)?;
        (!self.awaits_cause() && self.is_confirmed_after(ends_at))
            .then_some(Decision::Failed(finding, Some(grace_period)))
    }

    /// A failure that is older than the command only blocks until the command is over.
    fn counted_findings(&self) -> Vec<&'a Finding> {
        let findings = self.situation.findings.iter().copied();
        findings
            .filter(|finding| !self.command.is_some_and(|command| command.may_clear(finding)))
            .collect()
    }

    /// Whether no part of the change can still be on its way to the caches.
    fn knows_every_change(&self) -> bool {
        match self.plan.release {
            Some(_) => self.command.is_some_and(|command| !command.is_running()),
            None => self.change == UserChange::Unknown,
        }
    }

    /// A failure waits for the Events that are on their way, because they may name its cause.
    fn awaits_cause(&self) -> bool {
        self.observations.has_warnings(Warnings::Awaited)
    }

    /// If `moment` is still to come, this also asks to be woken then.
    fn has_passed(&mut self, moment: Timestamp) -> bool {
        if moment > self.now {
            self.needs.wake_at = Some(self.needs.wake_at.map_or(moment, |earlier| earlier.min(moment)));
        }
        moment <= self.now
    }

    /// Whether a consistent read that began at or after `moment` agrees with the caches. If not, this asks for one.
    fn is_confirmed_after(&mut self, moment: Timestamp) -> bool {
        if !self.has_passed(moment) {
            return false;
        }
        let confirmed = self.trust.confirmed_at >= Some(moment);
        self.needs.consistent_read |= !confirmed;
        confirmed
    }
}
