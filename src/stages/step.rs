//! One step of a run: take in what is seen, then decide.

use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::{SignedDuration, Timestamp},
};

use super::{
    Change, Gap, Input, Lapse, Next, Sighting, after, is_blind,
    members::{self, Changes, Look, Seen},
    standing::{self, Standing},
    time, trouble,
    words::Words,
};
use crate::{
    api::{Baseline, IfSuperseded, IfUnchanged, Reason, RolloutWatchStatus, RunMemory},
    rules::{Finding, MINIMUM_UPTIME},
    stages::View,
    text,
};

const MAX_BLOCKERS: usize = 10;
const MAX_MESSAGE: usize = 1000;
/// etcd refuses an object of 1.5 MiB, and a status that cannot be stored would be a silent wait.
const MAX_RECORD_BYTES: usize = 1_000_000;
/// How long a deadline waits for a lost connection, once that wait is on record.
pub const OUTAGE_ALLOWANCE: SignedDuration = SignedDuration::from_secs(30);

const UNREAD: &str = "Reading ";

type Verdict = (Reason, String);

pub fn step(previous: &RolloutWatchStatus, input: &Input<'_>) -> Next {
    let next = step_unbounded(previous, input);
    let run = &next.status.run;
    // Measuring is costly, and but for its name a member takes a few kilobytes at the very most.
    let surely_fits = run.members.iter().map(|it| it.name.len() + 10_000).sum::<usize>() < MAX_RECORD_BYTES / 2;
    if surely_fits || serde_json::to_vec(run).is_ok_and(|record| record.len() <= MAX_RECORD_BYTES) {
        return next;
    }
    let message = format!(
        "The record of {} objects is larger than the limit of {MAX_RECORD_BYTES} bytes; narrow the selectors, or use several watches",
        run.members.len()
    );
    let unseen = Sighting { view: None, gap: Some(Gap::Held(Reason::TooManyMembers, message)) };
    step_unbounded(previous, &Input { sightings: &vec![unseen; input.sightings.len()], ..*input })
}

fn step_unbounded(previous: &RolloutWatchStatus, input: &Input<'_>) -> Next {
    let next = Next { status: previous.clone(), wake_at: None, confirm: false, overdue: false, overtime: false };
    if previous.done_at.is_some() {
        return next;
    }
    let mut step = Step { input, next };
    step.begin();
    if let Some((reason, message)) = step.decide() {
        finish(&mut step.next.status, reason, &message, input.now);
        (step.next.wake_at, step.next.confirm, step.next.overdue) = (None, false, false);
    }
    step.next
}

/// The status of a run whose spec cannot even be planned.
pub fn refuse(run_hash: String, message: &str, now: Timestamp) -> RolloutWatchStatus {
    let run = RunMemory { spec: run_hash, ..RunMemory::default() };
    let mut status = RolloutWatchStatus { began_at: Some(MicroTime(now)), run, ..RolloutWatchStatus::default() };
    finish(&mut status, Reason::InvalidSpec, message, now);
    status
}

/// Whether the run has yet to hear anything from the cluster.
pub fn is_unread(status: &RolloutWatchStatus) -> bool {
    status.armed_at.is_none() && status.message.starts_with(UNREAD)
}

/// The next one to run out.
pub fn deadline(status: &RolloutWatchStatus) -> Option<Timestamp> {
    [&status.deadline, &status.start_deadline].into_iter().filter_map(time).min()
}

fn finish(status: &mut RolloutWatchStatus, reason: Reason, message: &str, now: Timestamp) {
    status.reason = reason;
    status.message = text::sanitize(message, MAX_MESSAGE);
    status.done_at = Some(MicroTime(now));
    let RunMemory { spec, stable_at_baseline, evidence, .. } = std::mem::take(&mut status.run);
    status.run = RunMemory { spec, stable_at_baseline, evidence, ..RunMemory::default() };
}

struct Step<'a> {
    input: &'a Input<'a>,
    next: Next,
}

impl<'a> Step<'a> {
    fn run(&mut self) -> &mut RunMemory {
        &mut self.next.status.run
    }

    fn is_armed(&self) -> bool {
        self.next.status.armed_at.is_some()
    }

    fn is_started(&self) -> bool {
        self.next.status.started_at.is_some()
    }

    fn target(&self) -> Option<&'a View> {
        self.input.sightings.first()?.view.as_ref()
    }

    fn wake(&mut self, at: Timestamp) {
        if at > self.input.now {
            self.next.wake_at = Some(self.next.wake_at.map_or(at, |earlier| earlier.min(at)));
        }
    }

    /// Whether `moment` has passed and a read since then has confirmed the sightings; else asks for what is lacking.
    fn confirmed_after(&mut self, moment: Timestamp) -> bool {
        self.wake(moment);
        let confirmed = self.input.circumstances.confirmed_at >= Some(moment);
        self.next.confirm |= !confirmed && moment <= self.input.now;
        confirmed && moment <= self.input.now
    }

    fn begin(&mut self) {
        let (plan, status) = (self.input.plan, &mut self.next.status);
        if status.began_at.is_none() {
            status.began_at = Some(MicroTime(self.input.now));
            status.run.spec.clone_from(&plan.hash);
            status.target = text::sanitize(&plan.target().label(), 100);
            status.reason = Reason::WaitingForStable;
            status.message = format!("{UNREAD}{}", status.target);
        }
        status.deadline = time(&status.began_at).zip(plan.timeout).map(|(at, length)| MicroTime(after(at, length)));
    }

    fn decide(&mut self) -> Option<Verdict> {
        let Input { plan, sightings, circumstances, .. } = *self.input;
        let gaps = || sightings.iter().filter_map(|sighting| sighting.gap.as_ref());
        let gap = gaps().max_by_key(|gap| match gap {
            Gap::Invalid(_) => 4,
            Gap::Held(Reason::Disconnected, _) => 3,
            Gap::Pending => 2,
            Gap::Held(Reason::Forbidden, _) => 1,
            Gap::Held(..) => 0,
        });
        if let Some(Gap::Invalid(message)) = gap {
            return Some((Reason::InvalidSpec, message.clone()));
        }
        if !is_blind(sightings) {
            self.resume(circumstances.lapse);
        }

        let passing_gap = gap.is_some_and(Gap::is_passing);
        let was_started = self.is_started();
        let turn = match self.is_armed() {
            true => self.follow(),
            false if passing_gap => None,
            false => self.arm(),
        };
        self.set_start_deadline();
        let standings = standing::standings(plan, &self.next.status.run, sightings, self.is_started());
        // Before the baseline only the target is in the way.
        let standings = &standings[..if self.is_armed() { standings.len() } else { 1 }];
        let mut findings: Vec<Finding> = standings.iter().flat_map(|it| it.findings.iter().cloned()).collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        if !passing_gap {
            self.show(standings, &findings);
        }
        let status = self.next.status.clone();
        let words = Words { plan, status: &status, sightings, standings, findings: &findings };
        if let Some((reason, cause)) = turn {
            return Some((reason, words.turned(reason, &cause)));
        }
        if let Some(finding) = trouble::find_final(&status.run, &findings).filter(|_| self.is_started()) {
            return Some(words.failed(finding, false));
        }
        match gap {
            None => self.decide_in_sight(&words),
            Some(Gap::Held(reason, cause)) if is_blind(sightings) => self.decide_out_of_sight(*reason, cause, &words),
            // Only something required is out of sight. It may be the target's own failure that keeps it away.
            Some(Gap::Held(Reason::KindNotFound, _)) if !self.is_armed() => self.decide_in_sight(&words),
            Some(Gap::Held(reason, cause)) => {
                self.keep_stable_clock(false);
                self.failure(&words).or_else(|| self.decide_out_of_sight(*reason, cause, &words))
            }
            Some(_) => {
                if self.is_started() && !was_started {
                    self.wait((Reason::Progressing, status.run.evidence.clone()));
                }
                None
            }
        }
    }

    /// Keeps time spent blind out of the clocks.
    fn resume(&mut self, lapse: Option<Lapse>) {
        let run = self.run();
        match lapse {
            None => return,
            Some(Lapse::Brief(length)) => run.trouble.iter_mut().for_each(|it| it.since.0 = after(it.since.0, length)),
            Some(Lapse::Long) => run.trouble.clear(),
        }
        (run.stable_since, run.interrupted) = (None, true);
    }

    /// Keeps the grace clocks, and gives the verdict once one has run out.
    fn failure(&mut self, words: &Words<'_>) -> Option<Verdict> {
        let (grace_period, now) = (self.input.plan.grace_period, self.input.now);
        let findings = if self.is_started() { words.findings } else { &[] };
        let (finding, end) = trouble::keep_clocks(self.run(), findings, grace_period, now)?;
        self.confirmed_after(end).then(|| words.failed(finding, true))
    }

    /// Stores the baseline, if its time has come.
    fn arm(&mut self) -> Option<Verdict> {
        let Input { plan, sightings, now, .. } = *self.input;
        let view = self.target()?;
        let complete = matches!(sightings.first()?.gap, None | Some(Gap::Held(Reason::KindNotFound, _)));
        let made = plan.baseline == Baseline::None || self.matches_expect(view);
        let stable =
            || standing::standings(plan, &RunMemory::default(), sightings, false).first().is_some_and(|it| it.stable);
        if !complete || !(made || plan.baseline == Baseline::Immediate || stable()) {
            return None;
        }
        self.next.status.armed_at = Some(MicroTime(now));
        let run = self.run();
        run.stable_at_baseline = !made && plan.baseline == Baseline::WhenStable;
        for (index, view) in in_full_sight(sightings) {
            members::record(run, index, view, if made && index == 0 { Seen::After } else { Seen::Before });
            if !made && (index > 0 || !plan.expects) {
                trouble::note_old(run, view);
            }
        }
        self.start_if_due(view, Changes::default())
    }

    fn matches_expect(&self, view: &View) -> bool {
        self.input.plan.expects && !view.members.is_empty() && view.members.iter().all(|it| it.mismatch.is_none())
    }

    fn follow(&mut self) -> Option<Verdict> {
        let started = self.is_started();
        let mut of_target = None;
        for ((index, (reference, _)), sighting) in (0..).zip(&self.input.plan.references).zip(self.input.sightings) {
            let Some(view) = &sighting.view else { continue };
            let complete = sighting.gap.is_none() || view.rule.related.is_empty();
            if members::is_recorded(self.run(), index) || index == 0 {
                // A kind that is no longer served says nothing about its objects.
                if !matches!(sighting.gap, Some(Gap::Held(Reason::KindNotFound, _))) {
                    let changes = members::follow(self.run(), &Look { index, reference, view, complete, started });
                    of_target = of_target.or((index == 0).then_some((view, changes)));
                }
            } else if sighting.gap.is_none() {
                members::record(self.run(), index, view, Seen::Before);
                // It was out of sight at the baseline, so its trouble may well be older.
                if self.input.plan.baseline != Baseline::None {
                    trouble::note_old(self.run(), view);
                }
            }
        }
        let (view, changes) = of_target?;
        self.start_if_due(view, changes)
    }

    fn start_if_due(&mut self, view: &View, changes: Changes) -> Option<Verdict> {
        let plan = self.input.plan;
        if !self.is_started() {
            let served = self.input.sightings.first().is_some_and(|it| it.gap.is_none());
            let may_be_empty = served && (plan.target().absent || plan.target().min_count == Some(0));
            let evidence = if plan.expects {
                self.matches_expect(view).then(|| "The target matches expect".into())
            } else if plan.baseline == Baseline::None {
                (!view.members.is_empty() || may_be_empty).then(|| "The change was made before the watch began".into())
            } else {
                changes.start
            };
            self.run().evidence = text::sanitize(&evidence?, 400);
            self.next.status.started_at = Some(MicroTime(self.input.now));
            self.run().stable_since = None;
        }
        members::note_started(self.run(), view, plan.expects);
        let further = changes.further.filter(|_| plan.if_superseded == IfSuperseded::Fail);
        changes.turn.or(further.map(|cause| (Reason::Superseded, cause))).filter(|_| !plan.target().absent)
    }

    fn set_start_deadline(&mut self) {
        let from = match self.input.circumstances.change {
            Change::Unknown => time(&self.next.status.armed_at),
            Change::UnderWay => None,
            Change::MadeAt(at) => Some(at),
        };
        let length = self.input.plan.start_timeout.filter(|_| !self.is_started());
        self.next.status.start_deadline = from.zip(length).map(|(at, length)| MicroTime(after(at, length)));
    }

    fn show(&mut self, standings: &[Standing], findings: &[Finding]) {
        let view = self.target();
        let status = &mut self.next.status;
        status.blockers = findings.iter().take(MAX_BLOCKERS).map(|finding| finding.blocker.clone()).collect();
        if let Some((view, standing)) = view.zip(standings.first()) {
            status.target = text::sanitize(&standing.label, 100);
            status.progress = standing.progress;
            if let ([member], Some(_)) = (&*view.members, &self.input.plan.target().name) {
                status.revision = member.revision.to_string();
            }
        }
    }

    fn wait(&mut self, (reason, message): Verdict) {
        self.next.status.reason = reason;
        self.next.status.message = text::sanitize(&message, MAX_MESSAGE);
    }

    fn decide_out_of_sight(&mut self, reason: Reason, cause: &str, words: &Words<'_>) -> Option<Verdict> {
        let now = self.input.now;
        self.wait((reason, cause.into()));
        let deadline = deadline(&self.next.status)?;
        self.wake(deadline);
        if now < deadline {
            return None;
        }
        if reason == Reason::Disconnected {
            // The rollout may well have finished. If this status can be stored, the apiserver is there, and the
            // target has had its chance to come back into sight.
            self.next.overdue = true;
            self.wait((reason, format!("{cause}; time is up, but the target is judged first if it comes back soon")));
            let end = after(self.input.circumstances.overdue_stored_at?, OUTAGE_ALLOWANCE);
            self.wake(end);
            if now < end {
                return None;
            }
        }
        Some(words.out_of_time(Some(cause), now))
    }

    fn decide_in_sight(&mut self, words: &Words<'_>) -> Option<Verdict> {
        let Input { plan, sightings, now, circumstances } = *self.input;
        let views = sightings.iter().filter_map(|sighting| sighting.view.as_ref());
        views.flat_map(|view| &view.members).filter_map(|it| it.assessment.recheck_at).for_each(|at| self.wake(at));
        trouble::forget_passed(self.run(), words.findings);
        self.wait(words.waiting());

        let may_be_unchanged = self.is_armed() && plan.if_unchanged == IfUnchanged::Succeed && !plan.expects;
        let stable = words.standings.iter().all(|standing| standing.stable);
        let settled = self.keep_stable_clock(stable && (self.is_started() || may_be_unchanged));
        let mut finishing = false;
        if self.is_started() {
            if let Some(failure) = self.failure(words) {
                return Some(failure);
            }
            if let Some(settled) = settled {
                self.wait(words.settling(&settled.cause));
                finishing = (self.run().interrupted && !circumstances.overtime_spent) || settled.at <= now;
                self.next.overtime = deadline(&self.next.status).is_some_and(|deadline| deadline <= now);
                let due = match circumstances.change {
                    Change::Unknown if settled.self_evident => return Some(words.succeeded()),
                    Change::Unknown => Some(settled.at),
                    Change::MadeAt(made) => Some(settled.at.max(made)),
                    Change::UnderWay => None,
                };
                finishing &= due.is_some();
                if due.is_some_and(|due| self.confirmed_after(due)) {
                    return Some(words.succeeded());
                }
            }
        } else if let Some((settled, start_deadline)) = settled.zip(time(&self.next.status.start_deadline)) {
            if self.confirmed_after(settled.at.max(start_deadline)) {
                return Some(words.unchanged());
            }
            // Only the overall timeout cuts its stableFor short.
            let end = time(&self.next.status.deadline).filter(|at| *at < settled.at.max(start_deadline))?;
            return self.confirmed_after(end).then(|| words.out_of_time(None, now));
        }
        let deadline = deadline(&self.next.status).filter(|_| !finishing)?;
        self.confirmed_after(deadline).then(|| words.out_of_time(None, now))
    }

    /// Starts, restarts or stops the clock of `stableFor`.
    fn keep_stable_clock(&mut self, stable: bool) -> Option<Settled> {
        let Input { plan, sightings, now, .. } = *self.input;
        let run = self.run();
        if !stable {
            (run.stable_since, run.steady, run.interrupted) = (None, String::new(), false);
            return None;
        }
        let settling = standing::settling(plan, sightings);
        if run.steady != settling.steady {
            run.interrupted &= run.stable_since.is_none();
            (run.stable_since, run.steady) = (None, settling.steady);
        }
        let since = run.stable_since.get_or_insert(MicroTime(now)).0;
        // A node's clock may be ahead of ours, but no pod needs more than the full trial from now.
        let full_trial = after(since, MINIMUM_UPTIME);
        let pods = settling.pods_at.map(|at| if run.interrupted { full_trial } else { at.min(full_trial) });
        let fixed = after(since, settling.fixed);
        let (at, cause) = match pods {
            Some(pods) if pods > fixed => (
                pods,
                format!(
                    "new pods that lack a readiness probe or have restarted must stay ready for {MINIMUM_UPTIME:#}"
                ),
            ),
            _ if settling.fixed.is_zero() => (fixed, "checking that by a direct read".into()),
            _ => (fixed, format!("it must stay so for {:#}", settling.fixed)),
        };
        let one_stream = match (&*plan.references, sightings.first().and_then(|it| it.view.as_ref())) {
            ([(reference, criteria)], Some(view)) => {
                let sure = view.rule.related.iter().all(|related| related.optional) && !criteria.reads_pods();
                reference.name.is_some() && sure
            }
            _ => false,
        };
        Some(Settled { at, cause, self_evident: one_stream && at <= since })
    }
}

struct Settled {
    /// When everything will have been stable for long enough.
    at: Timestamp,
    cause: String,
    /// Whether the event that was just seen is proof enough.
    self_evident: bool,
}

fn in_full_sight(sightings: &[Sighting]) -> impl Iterator<Item = (u8, &View)> {
    let usable = |sighting: &&Sighting| matches!(sighting.gap, None | Some(Gap::Held(Reason::KindNotFound, _)));
    (0..)
        .zip(sightings)
        .filter_map(move |(index, sighting)| Some((index, Some(sighting).filter(usable)?.view.as_ref()?)))
}
