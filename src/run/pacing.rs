//! Keeps the cost of one member's change from growing with the number of members.
//!
//! Trackers take in every event. But a round, which sums up all members, is put off for as long as it could only
//! change the wording: no failure has come or gone, and either some member is in the way or `stableFor` has yet to run.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
    sync::Arc,
};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{
    aggregate::Aggregator,
    command::{CommandState, UserChange},
    deadlines::Overdue,
    decision::Needs,
    member_summary::{MemberSummary, Stability},
    observation::{ChangedMembers, Coverage, Observation, Observations, Trust, Warnings},
    phase::Phase,
    plan::{MAX_MEMBERS, Plan},
    release::Surveyor,
};
use crate::{api::Blocker, time::after};

/// A run that has no more members than this has a round for every event.
pub const MAX_UNPACED_MEMBERS: usize = 20;
/// A round takes time in proportion to the members, so at this pace rounds take the same share of a core at any size.
const DELAY_PER_MEMBER: SignedDuration = SignedDuration::from_millis(1);

/// What the last round found, and what has changed since.
pub struct Pacing {
    inputs: RoundInputs,
    outcome: RoundOutcome,
    /// There is one map for each reference.
    summaries: Vec<HashMap<Arc<str>, MemberSummary>>,
    in_the_way: usize,
    timed_failures: HashSet<String>,
    due_at: Option<Timestamp>,
    /// When a member's summary last changed.
    moved_at: Option<Timestamp>,
}

/// What pacing must know of a round.
#[derive(Clone, Copy, Default)]
pub struct RoundOutcome {
    pub needs: Needs,
    /// The timer of `stableFor` runs for at least this long.
    pub shortest_window: SignedDuration,
    /// Some pod refers to an object that does not exist, which a member may yet provide.
    pub lacks_objects: bool,
}

/// A run, just after its trackers have been updated.
pub struct PacedRun<'a> {
    pub plan: &'a Plan,
    pub observations: &'a Observations<'a>,
    pub phase: &'a Phase,
    pub command: Option<&'a CommandState>,
    pub change: UserChange,
    pub overdue: Overdue,
    pub trust: Trust,
    pub now: Timestamp,
}

pub struct Pace {
    /// The timer of `stableFor` must stop.
    pub relapsed: bool,
    /// This breaks off if the round can be put off. Otherwise it has the time since which the run has been stable, should
    /// the round find it so.
    pub next: ControlFlow<Needs, Timestamp>,
}

/// All that a round reads apart from the members and the time.
#[derive(PartialEq)]
struct RoundInputs {
    is_started: bool,
    change: UserChange,
    command_runs: bool,
    overdue: Overdue,
    confirmed_at: Option<Timestamp>,
    /// The blockers are those that belong to no member.
    references: Vec<(Coverage, Warnings, Vec<Blocker>)>,
}

impl Pacing {
    /// Returns `None` if the run is to have a round for the next event in any case.
    pub fn after_round(run: &PacedRun<'_>, outcome: RoundOutcome) -> Option<Box<Self>> {
        if run.count_members() <= MAX_UNPACED_MEMBERS || run.phase.done_at().is_some() {
            return None;
        }
        let timers = run.phase.tracking().map(|tracking| &tracking.timers.failures);
        let mut pacing = Box::new(Self {
            inputs: run.inputs()?,
            outcome,
            summaries: Vec::new(),
            in_the_way: 0,
            timed_failures: timers.into_iter().flat_map(|timers| timers.keys()).cloned().collect(),
            due_at: None,
            moved_at: None,
        });
        for reference in 0..run.observations.0.len() {
            let mut summaries = HashMap::new();
            for name in run.names(reference) {
                let summary = pacing.summarize(run, reference, name)?;
                pacing.in_the_way += usize::from(summary.stability.is_in_the_way());
                summaries.insert(name.clone(), summary);
            }
            pacing.summaries.push(summaries);
        }
        Some(pacing)
    }

    /// Takes in the members that have been judged again, and those whose trackers have changed.
    pub fn update(&mut self, run: &PacedRun<'_>, tracked: &[(usize, Arc<str>)]) -> Pace {
        let at_once = Pace {
            relapsed: false,
            next: ControlFlow::Continue(run.now),
        };
        if run.trust.outage.is_some() || run.inputs().as_ref() != Some(&self.inputs) {
            return at_once;
        }
        let Some(relapsed) = self.take_in(run, tracked) else {
            return at_once;
        };
        let mut needs = self.outcome.needs;
        needs.wake_at = needs.wake_at.into_iter().chain(self.due_at).min();
        let next = match self.moved_at {
            _ if needs.wake_at.is_none_or(|at| run.now < at) => ControlFlow::Break(needs),
            Some(moved_at) if self.in_the_way == 0 => ControlFlow::Continue(moved_at),
            _ => ControlFlow::Continue(run.now),
        };
        Pace { relapsed, next }
    }

    /// Returns whether a member has relapsed, or `None` if a change may decide the run.
    fn take_in(&mut self, run: &PacedRun<'_>, tracked: &[(usize, Arc<str>)]) -> Option<bool> {
        let mut relapsed = false;
        let mut was_reconciling = false;
        for (reference, name) in run.changed_members()?.into_iter().chain(tracked.iter().cloned()) {
            let later = self.summarize(run, reference, &name)?;
            let earlier = self
                .summaries
                .get_mut(reference)?
                .insert(name, later)
                .unwrap_or_default();
            if earlier.decisive != later.decisive {
                return None;
            }
            self.in_the_way -= usize::from(earlier.stability.is_in_the_way());
            self.in_the_way += usize::from(later.stability.is_in_the_way());
            relapsed |= later.stability == Stability::Unstable
                || (later.stability == Stability::NotCounted && earlier.stability != Stability::NotCounted);
            was_reconciling |= earlier.stability == Stability::Reconciling;
            if earlier != later {
                self.moved_at = Some(run.now);
            }
            let members = run.count_members().min(MAX_MEMBERS);
            self.due_at
                .get_or_insert(after(run.now, DELAY_PER_MEMBER * members as i32));
        }
        if self.in_the_way == 0 && self.moved_at == Some(run.now) {
            // A baseline needs no window, and the window of a member that was only reconciling may be over.
            let earliest_effect = match run.phase.arming() {
                Some(_) if run.change.is_unfinished() => Timestamp::MAX,
                Some(_) if !was_reconciling => after(run.now, self.outcome.shortest_window),
                _ => run.now,
            };
            self.due_at = self.due_at.map(|at| at.min(earliest_effect));
        }
        Some(relapsed)
    }

    /// Returns `None` for a member that bears on how others count.
    fn summarize(&self, run: &PacedRun<'_>, reference: usize, name: &Arc<str>) -> Option<MemberSummary> {
        let (planned, observation) = run.observations.0.get(reference)?;
        if let Some(release) = &run.plan.release {
            let surveyor = Surveyor {
                plan: run.plan,
                release,
                observations: run.observations,
                phase: run.phase,
                command: run.command,
                now: run.now,
            };
            return surveyor.summarize(reference, name, &self.timed_failures, self.outcome.lacks_objects);
        }
        let view = observation.view()?;
        let is_armed = run.phase.arming().is_some();
        if !is_armed && !planned.is_target() {
            return Some(MemberSummary::default());
        }
        let aggregator = Aggregator {
            plan: run.plan,
            view,
            group: run.phase.group(reference),
            is_target: planned.is_target(),
            followed: planned.is_target() && run.phase.start().is_some(),
        };
        let member = view.members.get(name).map(Arc::as_ref);
        let mut summary = aggregator.summarize(member, planned.reference.absent, &self.timed_failures)?;
        // A name that has no object is a failure of its own, and a match of `expect` makes a baseline needless.
        if planned.reference.name.is_some() {
            summary.rests_on(member.map(|member| member.terminating));
        }
        if let Some(member) = member
            && !is_armed
            && run.plan.has_expect
        {
            summary.rests_on((member.mismatch.is_some(), member.assessment.ended));
        }
        Some(summary)
    }
}

impl PacedRun<'_> {
    fn count_members(&self) -> usize {
        self.observations.views().map(|(_, view)| view.members.len()).sum()
    }

    /// Returns `None` unless everything can be read.
    fn inputs(&self) -> Option<RoundInputs> {
        let of_reference = |(_, observation): &(_, Observation<'_>)| match observation {
            Observation::Complete(view) => {
                let blockers = view.findings.iter().map(|finding| finding.blocker.clone());
                Some((view.coverage.clone(), view.warnings, blockers.collect()))
            }
            Observation::Partial(..) | Observation::Unavailable(_) => None,
        };
        Some(RoundInputs {
            is_started: self.phase.start().is_some(),
            change: self.change,
            command_runs: self.command.is_some_and(CommandState::is_running),
            overdue: self.overdue,
            confirmed_at: self.trust.confirmed_at,
            references: self.observations.0.iter().map(of_reference).collect::<Option<_>>()?,
        })
    }

    /// Returns the names that can have a summary in a reference, each once.
    fn names(&self, reference: usize) -> HashSet<&Arc<str>> {
        let Some((planned, observation)) = self.observations.0.get(reference) else {
            return HashSet::new();
        };
        let present = observation.view().into_iter().flat_map(|view| view.members());
        let tracked = self
            .phase
            .group(reference)
            .into_iter()
            .flat_map(|group| group.trackers.keys());
        let named = planned.membership.iter().flat_map(|membership| membership.named.keys());
        present.map(|member| &member.name).chain(tracked).chain(named).collect()
    }

    /// Returns `None` if all members of some reference have been judged again.
    fn changed_members(&self) -> Option<Vec<(usize, Arc<str>)>> {
        let mut changed = Vec::new();
        for (reference, (_, observation)) in self.observations.0.iter().enumerate() {
            let view = observation.view()?;
            match &view.changed {
                ChangedMembers::Only(names) => changed.extend(names.iter().map(|name| (reference, name.clone()))),
                ChangedMembers::All if view.coverage == Coverage::Read => return None,
                // What is not read has no members.
                ChangedMembers::All => {}
            }
        }
        Some(changed)
    }
}
