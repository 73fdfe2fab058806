//! One run: its phase, what it shows, and the step that moves both on.

mod begin;
mod status;

use std::{ops::ControlFlow, sync::Arc};

use k8s_openapi::jiff::Timestamp;

use super::{
    command::{CommandState, UserChange},
    deadlines::{Deadlines, Overdue, Overtime, StartClock},
    decision::Needs,
    messages::Explained,
    observation::{Observations, Outage, Trust},
    pacing::{Pace, PacedRun, Pacing},
    phase::Phase,
    plan::{MAX_MEMBERS, Plan},
    record_size::RecordSize,
    release::{ReleaseUpdate, Table},
    rollout::{Moment, RolloutNotes},
    round::{Round, Step},
    summary::Summary,
    tracking::{Tracked, TrackerUpdate},
    transition::{Reconciled, Transition},
    unavailable::Unavailable,
};
use crate::{api::Reason, rules::MAX_MESSAGE, text, tracker::Settling};

pub struct Run {
    plan: Arc<Plan>,
    began_at: Timestamp,
    /// Whether no process has reconciled the run yet.
    is_new: bool,
    phase: Phase,
    summary: Summary,
    rollout: Box<RolloutNotes>,
    /// Only a release has this.
    table: Option<Box<Table>>,
    change: UserChange,
    command: Option<Box<CommandState>>,
    start_clock: StartClock,
    overdue: Overdue,
    overtime: Overtime,
    record_size: RecordSize,
    /// Only a run of many members has this.
    pacing: Option<Box<Pacing>>,
    unavailable: Option<Box<Unavailable>>,
}

impl Run {
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn reason(&self) -> Reason {
        self.summary.reason
    }

    /// Whether the run has yet to hear anything from the cluster.
    pub fn is_syncing(&self) -> bool {
        self.phase == Phase::Syncing
    }

    pub fn is_armed(&self) -> bool {
        self.phase.arming().is_some()
    }

    pub fn is_started(&self) -> bool {
        self.phase.start().is_some()
    }

    /// Whether its members' new pods must settle. In a release they must even if nothing has changed.
    pub fn judges_new_pods(&self) -> bool {
        self.is_started() || (self.plan.release.is_some() && self.is_armed())
    }

    pub fn is_done(&self) -> bool {
        self.phase.done_at().is_some()
    }

    /// Whether the run must see every failing pod, to tell the failures that are older than the change from new ones.
    pub fn needs_all_failures(&self) -> bool {
        let Some(tracking) = self.phase.tracking() else {
            return true;
        };
        self.change == UserChange::Pending
            || tracking.groups.iter().any(Option::is_none)
            || !tracking.timers.failures.preexisting.is_empty()
    }

    /// Whether the run remembers or times the failure with this key.
    pub fn holds_failure(&self, key: &str) -> bool {
        let tracking = self.phase.tracking();
        tracking.is_some_and(|tracking| tracking.timers.failures.keys().any(|known| known == key))
    }

    /// Whether `timeout` or `startTimeout` has run out.
    pub fn is_past_deadline(&self, now: Timestamp) -> bool {
        self.deadlines().earliest().is_some_and(|deadline| deadline <= now)
    }

    /// Why the run could not be judged when it was last reconciled.
    pub fn unavailable(&self) -> Option<&Unavailable> {
        self.unavailable.as_deref()
    }

    /// Whether the run needs [`Self::note_status_stored`] to go on.
    pub fn awaits_storage(&self) -> bool {
        self.overdue == Overdue::Unreported || self.start_clock == StartClock::AwaitingStorage
    }

    /// Returns whether that has changed the status.
    pub fn note_status_stored(&mut self, now: Timestamp) -> bool {
        if self.overdue == Overdue::Unreported {
            self.overdue = Overdue::ReportedAt(now);
        }
        self.pacing = None;
        self.start_clock.note_stored(&mut self.phase, now)
    }

    /// A standby leaves a run without a baseline alone, so a new one begins only now.
    pub fn note_promotion(&mut self, now: Timestamp) {
        self.pacing = None;
        if self.is_new {
            self.began_at = now;
        }
    }

    /// Takes a monitor's latest baseline of the target into the record.
    pub fn note_monitor_baseline(&mut self, baseline: String) {
        self.rollout.record.baseline = baseline;
    }

    pub fn note_change_begun(&mut self) {
        if self.change == UserChange::Pending {
            self.change = UserChange::UnderWay;
        }
    }

    pub fn note_change_made(&mut self, now: Timestamp) {
        self.change = UserChange::MadeAt(now);
    }

    pub fn note_command_failed(&mut self, cause: String, now: Timestamp) {
        self.note_change_made(now);
        self.pacing = None;
        self.command.get_or_insert_default().failure = Some(cause);
    }

    /// The new plan may differ only in its timeouts, and in the members of a release. Each reference keeps its place.
    pub fn replan(&mut self, plan: Plan) {
        self.phase.extend_groups(plan.references.len());
        self.plan = Arc::new(plan);
        self.pacing = None;
    }

    pub fn reconcile(&mut self, observations: Observations<'_>, trust: Trust, now: Timestamp) -> Reconciled {
        self.is_new = false;
        let was_syncing = self.is_syncing();
        let was_armed = self.is_armed();
        let was_started = self.is_started();
        let was_awaiting_storage = self.awaits_storage();
        let timers_before = self.phase.timers_mut().cloned();

        self.note_outage(&observations, trust.outage);
        // Until the baseline there are no trackers, and looking for a baseline goes through all members too.
        if !was_armed && let ControlFlow::Break(needs) = self.pace(&observations, &Tracked::default(), trust, now) {
            return Reconciled {
                needs,
                ..Reconciled::default()
            };
        }
        let (tracked, observations) = self.track(observations, now);
        if !was_armed && matches!(self.phase, Phase::Armed(_)) {
            self.start_clock = StartClock::at_baseline(&self.plan, self.change);
        }
        // What has overtaken or undone the rollout is not part of it.
        let has_new_rollout = tracked.verdict.is_none() && self.note_rollout(&observations, was_started);
        let has_new_record = has_new_rollout || tracked.has_new_group || !tracked.changed_trackers.is_empty();
        self.unavailable = observations.unavailable().cloned().map(Box::new);
        let diverted = self.review_with_command(tracked.verdict.clone(), tracked.matches_expect, trust);
        if diverted.is_some() || !was_armed {
            self.pacing = None;
        }
        let stable_since = match self.pace(&observations, &tracked, trust, now) {
            ControlFlow::Continue(stable_since) => stable_since,
            ControlFlow::Break(needs) => {
                return Reconciled {
                    transitions: Vec::new(),
                    needs_storing: has_new_record || timers_before.as_ref() != self.phase.timers_mut().as_deref(),
                    needs,
                };
            }
        };
        let mut deadlines = self.deadlines();
        if self.start_clock == StartClock::AwaitingStorage {
            deadlines.start = None;
        }
        let summary_before = self.summary.clone();
        let round = Round {
            plan: &self.plan,
            observations: &observations,
            trust,
            deadlines,
            change: self.change,
            was_armed,
            now,
            stable_since,
            phase: &mut self.phase,
            command: self.command.as_deref_mut(),
            overdue: &mut self.overdue,
            overtime: &mut self.overtime,
            summary: &mut self.summary,
            table: self.table.as_deref_mut(),
        };
        let result = round.play(diverted, &tracked.culprit);
        match result.step {
            Step::End(verdict) => {
                self.show(verdict);
                self.phase.finish(now);
            }
            Step::Wait(waiting) => self.show(waiting),
            Step::Undecided => {
                if !was_started && let Some(start) = self.phase.start() {
                    self.show(Explained {
                        reason: Reason::Progressing,
                        message: start.evidence.clone(),
                    });
                }
            }
        }

        self.pacing = Pacing::after_round(&self.paced(&observations, trust, now), result.outcome);

        let stages = [
            (Transition::Armed, !was_armed && self.is_armed()),
            (Transition::Started, !was_started && self.is_started()),
            (Transition::Done, self.is_done()),
        ];
        let record_changed = has_new_record || timers_before.as_ref() != self.phase.timers_mut().as_deref();
        let lesser = [
            (
                Transition::ReasonChanged,
                self.reason() != summary_before.reason || was_syncing != self.is_syncing(),
            ),
            (
                Transition::Progressed,
                self.summary != summary_before || result.has_new_table,
            ),
        ];
        let happened = |(transition, happened): (Transition, bool)| happened.then_some(transition);
        let mut transitions: Vec<Transition> = stages.into_iter().filter_map(happened).collect();
        if transitions.is_empty() {
            transitions.extend(lesser.into_iter().find_map(happened));
        }
        Reconciled {
            transitions,
            needs_storing: record_changed || (self.awaits_storage() && !was_awaiting_storage),
            needs: result.outcome.needs,
        }
    }

    /// Breaks off if the round can be put off. [`Pace::next`] explains the result.
    fn pace(
        &mut self,
        observations: &Observations<'_>,
        tracked: &Tracked,
        trust: Trust,
        now: Timestamp,
    ) -> ControlFlow<Needs, Timestamp> {
        let Some(mut pacing) = self.pacing.take() else {
            return ControlFlow::Continue(now);
        };
        let Pace { relapsed, next } = pacing.update(&self.paced(observations, trust, now), &tracked.changed_trackers);
        if relapsed && let Some(timers) = self.phase.timers_mut() {
            timers.settling.restart();
        }
        self.pacing = next.is_break().then_some(pacing);
        next
    }

    fn paced<'a>(&'a self, observations: &'a Observations<'a>, trust: Trust, now: Timestamp) -> PacedRun<'a> {
        PacedRun {
            plan: &self.plan,
            observations,
            phase: &self.phase,
            command: self.command.as_deref(),
            change: self.change,
            overdue: self.overdue,
            trust,
            now,
        }
    }

    fn deadlines(&self) -> Deadlines {
        Deadlines::of(&self.plan, &self.phase, self.began_at, self.change)
    }

    /// Returns whether that has changed the record.
    fn note_rollout(&mut self, observations: &Observations<'_>, was_started: bool) -> bool {
        let Some((planned, observation)) = observations.targets().next() else {
            return false;
        };
        let target = observation.view().and_then(|view| view.members().next());
        let is_named = planned.reference.name.is_some() && self.plan.release.is_none();
        let moment = match (was_started, self.is_started()) {
            _ if !is_named || !self.is_armed() => return false,
            (true, _) => Moment::UnderWay,
            (false, true) => Moment::AtStart,
            (false, false) => Moment::BeforeStart,
        };
        target.is_some_and(|target| self.rollout.note(&target.provenance, moment))
    }

    /// Keeps the time of an outage out of the timers.
    fn note_outage(&mut self, observations: &Observations<'_>, outage: Option<Outage>) {
        if observations.is_unsynced() {
            if self.overtime == Overtime::Running {
                self.overtime = Overtime::Spent;
            }
        } else if let Some((timers, outage)) = self.phase.timers_mut().zip(outage) {
            match outage {
                Outage::Brief(length) => timers.failures.postpone(length),
                Outage::Long => timers.failures.running.clear(),
            }
            timers.settling = Settling::Interrupted;
        }
    }

    /// Updates the trackers, unless their record would grow too large to store. Then the observations are withheld.
    fn track<'a>(&mut self, observations: Observations<'a>, now: Timestamp) -> (Tracked, Observations<'a>) {
        let members = || observations.views().map(|(_, view)| view.members.len());
        if self.plan.release.is_some() && members().sum::<usize>() > MAX_MEMBERS {
            return (Tracked::default(), observations.withhold(&Unavailable::ReleaseTooLarge));
        }
        // Changes may have been withheld from the trackers while something was unavailable.
        let all_members = self.unavailable.is_some();
        let update = TrackerUpdate {
            plan: &self.plan,
            observations: &observations,
            command: self.command.as_deref(),
            all_members,
            is_monitored: !self.rollout.record.baseline.is_empty(),
            now,
        };
        let apply = |phase: &mut Phase| match &self.plan.release {
            Some(release) => ReleaseUpdate {
                plan: &self.plan,
                release,
                observations: &observations,
                command: update.command,
                all_members,
                now,
            }
            .apply(phase),
            None => update.apply(phase),
        };
        let reach = update.reach(&self.phase);
        match self.record_size.guard(&self.plan, &mut self.phase, reach, apply) {
            Ok(tracked) => (tracked, observations),
            Err(cause) => (Tracked::default(), observations.withhold(&cause)),
        }
    }

    /// The command is finished only here, because the events that complete its consistent read may be its own.
    fn review_with_command(
        &mut self,
        diverted: Option<(Reason, String)>,
        matches_expect: bool,
        trust: Trust,
    ) -> Option<(Reason, String)> {
        let can_review = self.plan.has_expect && self.is_started() && self.unavailable.is_none();
        let Some(command) = &mut self.command else {
            return diverted;
        };
        if matches!(self.change, UserChange::MadeAt(made) if trust.confirmed_at >= Some(made)) {
            command.finish();
        }
        if self.plan.release.is_none() && (can_review || (self.plan.has_expect && diverted.is_some())) {
            command.review(diverted, matches_expect)
        } else {
            diverted
        }
    }

    fn show(&mut self, Explained { reason, message }: Explained) {
        self.summary.reason = reason;
        self.summary.message = text::sanitize(&message, MAX_MESSAGE);
        self.summary.message.shrink_to_fit();
        if self.is_syncing() {
            self.phase = Phase::AwaitingBaseline;
        }
    }
}
