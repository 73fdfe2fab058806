//! Converts between a run's working model and its stored record. No other file knows the record's layout.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};

use super::{
    group::Group,
    phase::{Arming, Phase, Start, Timers, Tracking},
    plan::{InvalidSpec, Plan},
};
use crate::{
    api::{ChangeMemory, MemberMemory, Reason, RolloutWatchStatus, RunMemory, TroubleClock},
    rules::{MAX_MESSAGE, SignalName},
    text,
    tracker::{
        BaselineState, ChangeHistory, ChangeState, Completion, Continuity, Ending, Evidence, Expectation, FailureTimer,
        FailureTimers, Origin, PodHistory, Present, RevisionHistory, Role, Settling, TargetStage, TargetState, Tracker,
        Verification,
    },
};

/// The record writes this count for a reference that could not be read yet.
const NOT_RECORDED: i32 = -1;

/// The status of a watch whose spec cannot even be planned.
pub fn refused(run_hash: String, cause: &InvalidSpec, now: Timestamp) -> RolloutWatchStatus {
    RolloutWatchStatus {
        reason: Reason::InvalidSpec,
        message: text::sanitize(&cause.to_string(), MAX_MESSAGE),
        began_at: Some(MicroTime(now)),
        done_at: Some(MicroTime(now)),
        run: RunMemory {
            spec: run_hash,
            ..RunMemory::default()
        },
        ..RolloutWatchStatus::default()
    }
}

/// The part of the record that outlasts the run, and that conditions are derived from.
pub fn store_header(plan: &Plan, phase: &Phase) -> RunMemory {
    RunMemory {
        spec: plan.hash.clone(),
        stable_at_baseline: phase.arming().is_some_and(|arming| arming.was_stable),
        evidence: phase.start().map(|start| start.evidence.clone()).unwrap_or_default(),
        ..RunMemory::default()
    }
}

pub fn store(plan: &Plan, phase: &Phase) -> RunMemory {
    let mut record = store_header(plan, phase);
    let Some(Tracking { groups, timers, .. }) = phase.tracking() else {
        return record;
    };
    for (reference, group) in (0..=u8::MAX).zip(groups) {
        record
            .counts
            .push(group.as_ref().map_or(NOT_RECORDED, |group| group.baseline_count as i32));
        let Some(group) = group else { continue };
        let members = group
            .trackers
            .iter()
            .map(|(name, tracker)| store_member(group, name, tracker));
        record
            .members
            .extend(members.map(|member| MemberMemory { reference, ..member }));
    }
    while record.counts.last() == Some(&NOT_RECORDED) {
        record.counts.pop();
    }
    record.old_trouble.clone_from(&timers.failures.preexisting);
    for timer in &timers.failures.running {
        record.trouble.push(TroubleClock {
            key: timer.key.clone(),
            since: MicroTime(timer.since),
        });
    }
    match &timers.settling {
        Settling::Unstable => {}
        Settling::Interrupted => record.interrupted = true,
        Settling::Stable {
            since,
            fingerprint,
            continuity,
        } => {
            record.stable_since = Some(MicroTime(*since));
            record.steady = fingerprint.to_string();
            record.interrupted = *continuity == Continuity::AfterOutage;
        }
    }
    record
}

pub fn store_member(group: &Group, name: &str, tracker: &Tracker) -> MemberMemory {
    MemberMemory {
        name: name.into(),
        change: group.changes.get(name).map(|history| store_change(history, tracker)),
        ..store_tracker(tracker)
    }
}

pub fn load(plan: &Plan, status: &RolloutWatchStatus) -> Phase {
    let record = &status.run;
    let arming = status.armed_at.as_ref().map(|at| Arming {
        at: at.0,
        was_stable: record.stable_at_baseline,
    });
    let start = status.started_at.as_ref().map(|at| Start {
        at: at.0,
        evidence: record.evidence.clone(),
    });
    if let Some(MicroTime(at)) = status.done_at {
        return Phase::Done { at, arming, start };
    }
    let Some(arming) = arming else { return Phase::Syncing };

    let groups = (0..).zip(&plan.references).map(|(index, planned): (u8, _)| {
        let count = record
            .counts
            .get(usize::from(index))
            .and_then(|count| usize::try_from(*count).ok());
        let members = record.members.iter().filter(|member| member.reference == index);
        let changes = members.clone().filter_map(|member| {
            let history = load_change(member.change.as_ref()?);
            Some((member.name.as_str().into(), history))
        });
        let trackers = members.map(|member| {
            // Each member of a release has a start of its own.
            let started = member.change.as_ref().map_or(start.is_some(), |change| change.started);
            (member.name.as_str().into(), load_tracker(member, planned.role, started))
        });
        Some(Group {
            baseline_count: count?,
            trackers: trackers.collect(),
            changes: changes.collect(),
        })
    });
    let running = record.trouble.iter().map(|clock| FailureTimer {
        key: clock.key.clone(),
        since: clock.since.0,
    });
    let settling = match record.stable_since {
        Some(MicroTime(since)) => {
            let continuity = if record.interrupted {
                Continuity::AfterOutage
            } else {
                Continuity::Observed
            };
            Settling::Stable {
                since,
                fingerprint: record.steady.as_str().into(),
                continuity,
            }
        }
        None if record.interrupted => Settling::Interrupted,
        None => Settling::Unstable,
    };
    let failures = FailureTimers {
        preexisting: record.old_trouble.clone(),
        running: running.collect(),
    };
    let tracking = Tracking {
        arming,
        groups: groups.collect(),
        timers: Timers { failures, settling },
    };
    match start {
        Some(start) => Phase::Started(tracking, start),
        None => Phase::Armed(tracking),
    }
}

fn store_tracker(tracker: &Tracker) -> MemberMemory {
    let mut record = MemberMemory {
        finished: tracker.completion() == Completion::Succeeded,
        spent: tracker.completion() == Completion::EndedBeforeChange,
        ..MemberMemory::default()
    };
    let present = match tracker {
        Tracker::Present(present) => present,
        Tracker::Gone { uid, expectation, .. } => {
            let uid = uid.map(|uid| uid.to_string()).unwrap_or_default();
            return MemberMemory {
                gone: true,
                uid,
                matched: *expectation == Expectation::Matched,
                ..record
            };
        }
    };
    record.uid = present.uid.to_string();
    record.pod_failure = present.pods.cause().unwrap_or_default().into();
    if let Evidence::Inferred {
        spec,
        status,
        verification,
    } = &present.evidence
    {
        record.spec_mark = spec.to_string();
        record.status_mark = status.to_string();
        record.unverified = *verification != Verification::Verified;
        record.seen_late = *verification == Verification::ChangeNotSeen;
    }
    let Some(TargetState { revisions, stage }) = &present.target else {
        return record;
    };
    record.revision = revisions.current.to_string();
    record.counter = revisions.number;
    record.followed = revisions.origin == Origin::Rollout;
    record.left = revisions.earlier.iter().map(ToString::to_string).collect();
    match stage {
        TargetStage::Armed(baseline) => {
            record.cues = baseline.signals.iter().map(store_signal).collect();
            record.busy = baseline.busy;
            record.start_partition = baseline.releasing_level;
            record.generation = baseline.generation;
            record.size = baseline.size;
        }
        TargetStage::Started(expectation) => record.matched = *expectation == Expectation::Matched,
    }
    record
}

/// The name goes into the text, because a field of its own would be pruned under the CRD of release 0.1.0. Rules give
/// the signals that are known by their place first, and in order.
pub fn store_signal((name, fingerprint): &(SignalName, String)) -> String {
    match name {
        SignalName::Place(_) => fingerprint.clone(),
        SignalName::Text(name) => format!("{name}={fingerprint}"),
    }
}

pub fn load_signal((place, stored): (u8, &str)) -> (SignalName, String) {
    match stored.rsplit_once('=') {
        Some((name, fingerprint)) => (SignalName::Text(name.to_owned().into()), fingerprint.into()),
        None => (SignalName::Place(place), stored.into()),
    }
}

fn load_tracker(record: &MemberMemory, role: Role, started: bool) -> Tracker {
    let expectation = if record.matched {
        Expectation::Matched
    } else {
        Expectation::NotMatched
    };
    let completion = match (record.spent, record.finished) {
        (true, _) => Completion::EndedBeforeChange,
        (false, true) => Completion::Succeeded,
        (false, false) => Completion::Incomplete,
    };
    let uid = match record.uid.parse().ok() {
        Some(uid) if !record.gone => uid,
        uid => {
            return Tracker::Gone {
                uid,
                completion,
                expectation,
            };
        }
    };
    // The record does not say whether any pod ran, so it must not be claimed that none did.
    let pods = match record.pod_failure.as_str() {
        "" => PodHistory::Ran,
        cause => PodHistory::Failed(cause.into()),
    };
    let verification = match (record.unverified, record.seen_late) {
        (false, _) => Verification::Verified,
        (true, true) => Verification::ChangeNotSeen,
        (true, false) => Verification::SpecChanged,
    };
    let evidence = match record.status_mark.as_str() {
        "" => Evidence::NotNeeded,
        status => Evidence::Inferred {
            spec: record.spec_mark.as_str().into(),
            status: status.into(),
            verification,
        },
    };
    let revisions = RevisionHistory {
        current: record.revision.as_str().into(),
        number: record.counter,
        images: Box::default(),
        origin: if record.followed {
            Origin::Rollout
        } else {
            Origin::Baseline
        },
        earlier: record.left.iter().map(|revision| revision.as_str().into()).collect(),
    };
    let baseline = BaselineState {
        signals: (0..=u8::MAX)
            .zip(record.cues.iter().map(String::as_str))
            .map(load_signal)
            .collect(),
        busy: record.busy,
        releasing_level: record.start_partition,
        generation: record.generation,
        size: record.size,
    };
    let stage = if started {
        TargetStage::Started(expectation)
    } else {
        TargetStage::Armed(baseline)
    };
    let target = (role == Role::Target).then_some(TargetState { revisions, stage });
    Tracker::Present(Box::new(Present {
        uid,
        completion,
        evidence,
        pods,
        workloads: None,
        target,
    }))
}

/// The record leaves out what only hooks and open releases need, because only the command line has those.
fn store_change(history: &ChangeHistory, tracker: &Tracker) -> ChangeMemory {
    ChangeMemory {
        state: name_of(history.state).into(),
        started: tracker.is_started(),
        left_out: history.is_left_out,
        at_baseline: history.was_at_baseline,
        had_ended: history.had_ended,
        images: history.images.to_string(),
        changed_at: history.changed_at.map(MicroTime),
        stable_since: history.stable_since.map(MicroTime),
        ended: history.ending != Ending::NotEnded,
        failure: match &history.ending {
            Ending::Failed(cause) => cause.to_string(),
            Ending::NotEnded | Ending::Succeeded => String::new(),
        },
    }
}

fn load_change(record: &ChangeMemory) -> ChangeHistory {
    let state = ChangeState::ALL
        .into_iter()
        .find(|state| name_of(*state) == record.state);
    ChangeHistory {
        state: state.unwrap_or_default(),
        is_left_out: record.left_out,
        is_hook: false,
        progress: None,
        was_unstable: false,
        had_ended: record.had_ended,
        was_at_baseline: record.at_baseline,
        images: record.images.as_str().into(),
        changed_at: record.changed_at.as_ref().map(|at| at.0),
        stable_since: record.stable_since.as_ref().map(|at| at.0),
        ending: match record.failure.as_str() {
            "" if record.ended => Ending::Succeeded,
            "" => Ending::NotEnded,
            cause => Ending::Failed(cause.into()),
        },
    }
}

fn name_of(state: ChangeState) -> &'static str {
    match state {
        ChangeState::Unchanged => "",
        ChangeState::Found => "Found",
        ChangeState::Scaled => "Scaled",
        ChangeState::Changed => "Changed",
        ChangeState::Added => "Added",
        ChangeState::Removed => "Removed",
        ChangeState::Expired => "Expired",
        ChangeState::Leaving => "Leaving",
        ChangeState::Lost => "Lost",
    }
}
