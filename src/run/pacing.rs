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
    observation::{ChangedMembers, Coverage, Observation, Observations, Trust, Warnings},
    phase::Phase,
    plan::{MAX_MEMBERS, Plan},
    release::Surveyor,
    standing::{Say, Standing},
};
use crate::time::after;

/// A run that has no more members than this has a round for every event.
const MAX_UNPACED_MEMBERS: usize = 20;
/// A round takes time in proportion to the members, so at this pace rounds take the same share of a core at any size.
const DELAY_PER_MEMBER: SignedDuration = SignedDuration::from_millis(1);

/// What the last round found, and what has changed since.
pub struct Pacing {
    circumstances: Circumstances,
    outcome: RoundOutcome,
    /// There is one map for each reference.
    standings: Vec<HashMap<Arc<str>, Standing>>,
    in_the_way: usize,
    timed_failures: HashSet<String>,
    due_at: Option<Timestamp>,
    /// When a member's standing last changed.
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
    /// This breaks off if the round can be put off.
    pub next: ControlFlow<Needs, StableSince>,
}

/// When the run turned stable, if a round that was put off finds it so.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StableSince {
    #[default]
    Now,
    Known(Timestamp),
    /// It may have been a moment ago.
    Unknown,
}

/// All that a round reads apart from the members and the time.
#[derive(PartialEq)]
struct Circumstances {
    is_started: bool,
    change: UserChange,
    command_runs: bool,
    overdue: Overdue,
    confirmed_at: Option<Timestamp>,
    /// The flag says that nothing but members is in the reference's way.
    references: Vec<(Coverage, Warnings, bool)>,
}

impl StableSince {
    pub fn or(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Known(since) => since,
            Self::Now | Self::Unknown => now,
        }
    }
}

impl Pacing {
    /// Returns `None` if the run is to have a round for the next event in any case.
    pub fn after_round(run: &PacedRun<'_>, outcome: RoundOutcome) -> Option<Box<Self>> {
        if run.count_members() <= MAX_UNPACED_MEMBERS || run.phase.done_at().is_some() {
            return None;
        }
        let timers = run.phase.tracking().map(|tracking| &tracking.timers.failures);
        let mut pacing = Box::new(Self {
            circumstances: run.circumstances()?,
            outcome,
            standings: Vec::new(),
            in_the_way: 0,
            timed_failures: timers.into_iter().flat_map(|timers| timers.keys()).cloned().collect(),
            due_at: None,
            moved_at: None,
        });
        for reference in 0..run.observations.0.len() {
            let mut standings = HashMap::new();
            for name in run.names(reference) {
                let standing = pacing.standing_of(run, reference, name)?;
                pacing.in_the_way += usize::from(standing.say.is_in_the_way());
                standings.insert(name.clone(), standing);
            }
            pacing.standings.push(standings);
        }
        Some(pacing)
    }

    /// Takes in the members that have been judged again, and those whose trackers have changed.
    pub fn update(&mut self, run: &PacedRun<'_>, tracked: &[(usize, Arc<str>)]) -> Pace {
        let stable_since = match self.moved_at {
            Some(_) => StableSince::Unknown,
            None => StableSince::Now,
        };
        let is_as_before = run.trust.outage.is_none()
            && run.circumstances().as_ref() == Some(&self.circumstances)
            && self.outcome.needs.wake_at.is_none_or(|at| run.now < at);
        let Some(relapsed) = is_as_before.then(|| self.take_in(run, tracked)).flatten() else {
            return Pace {
                relapsed: false,
                next: ControlFlow::Continue(stable_since),
            };
        };
        let may_be_stable = self.in_the_way == 0;
        if self.due_at.is_some_and(|at| at <= run.now) {
            let known = self.moved_at.filter(|_| may_be_stable).map(StableSince::Known);
            return Pace {
                relapsed,
                next: ControlFlow::Continue(known.unwrap_or_default()),
            };
        }
        let mut needs = self.outcome.needs;
        needs.wake_at = needs.wake_at.into_iter().chain(self.due_at).min();
        Pace {
            relapsed,
            next: ControlFlow::Break(needs),
        }
    }

    /// Returns whether a member has relapsed, or `None` if a change may decide the run.
    fn take_in(&mut self, run: &PacedRun<'_>, tracked: &[(usize, Arc<str>)]) -> Option<bool> {
        let mut relapsed = false;
        let mut was_reconciling = false;
        for (reference, name) in run.changed_members()?.into_iter().chain(tracked.iter().cloned()) {
            let later = self.standing_of(run, reference, &name)?;
            let earlier = self
                .standings
                .get_mut(reference)?
                .insert(name, later)
                .unwrap_or_default();
            if earlier.decisive != later.decisive {
                return None;
            }
            self.in_the_way -= usize::from(earlier.say.is_in_the_way());
            self.in_the_way += usize::from(later.say.is_in_the_way());
            relapsed |= later.say == Say::HoldsUp || (later.say == Say::None && earlier.say != Say::None);
            was_reconciling |= earlier.say == Say::Reconciling;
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
    fn standing_of(&self, run: &PacedRun<'_>, reference: usize, name: &Arc<str>) -> Option<Standing> {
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
            return surveyor.standing(reference, name, &self.timed_failures, self.outcome.lacks_objects);
        }
        let view = observation.view()?;
        let is_armed = run.phase.arming().is_some();
        if !is_armed && !planned.is_target() {
            return Some(Standing::default());
        }
        let aggregator = Aggregator {
            plan: run.plan,
            view,
            group: run.phase.group(reference),
            is_target: planned.is_target(),
            followed: planned.is_target() && run.phase.start().is_some(),
        };
        let member = view.members.get(name).map(Arc::as_ref);
        let mut standing = aggregator.standing(member, planned.reference.absent, &self.timed_failures)?;
        // A name that has no object is a failure of its own, and a match of `expect` makes a baseline needless.
        if planned.reference.name.is_some() {
            standing.rests_on(member.map(|member| member.terminating));
        }
        if let Some(member) = member.filter(|_| !is_armed && run.plan.has_expect) {
            standing.rests_on((member.mismatch.is_some(), member.assessment.ended));
        }
        Some(standing)
    }
}

impl PacedRun<'_> {
    fn count_members(&self) -> usize {
        self.observations.views().map(|(_, view)| view.members.len()).sum()
    }

    /// Returns `None` unless everything can be read.
    fn circumstances(&self) -> Option<Circumstances> {
        let of_reference = |(_, observation): &(_, Observation<'_>)| match observation {
            Observation::Complete(view) => Some((view.coverage.clone(), view.warnings, view.findings.is_empty())),
            Observation::Partial(..) | Observation::Unavailable(_) => None,
        };
        Some(Circumstances {
            is_started: self.phase.start().is_some(),
            change: self.change,
            command_runs: self.command.is_some_and(CommandState::is_running),
            overdue: self.overdue,
            confirmed_at: self.trust.confirmed_at,
            references: self.observations.0.iter().map(of_reference).collect::<Option<_>>()?,
        })
    }

    /// Returns the names that can have a standing in a reference, each once.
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
