//! All that tells whether a workload has started a rollout since it was last seen, and its stored form.

use std::{fmt, str::FromStr};

use crate::{
    api::Progress,
    hash::Uid,
    rules::{Hold, Member, Revision, SignalName, SignalState},
    run::{load_signal, store_signal},
    tracker::{BaselineState, Context, FirstSeen, Origin, TargetStage, Tracker},
};

/// No field holds a tab, because all text from the cluster has been sanitized or hashed.
const SEPARATOR: char = '\t';

/// Scaling changes none of this, so it causes no write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkloadBaseline {
    pub uid: Uid,
    /// The part of the revision whose change rolls something out.
    template: Box<str>,
    pub images: Box<str>,
    number: Option<i64>,
    releasing_level: Option<i64>,
    signals: Vec<(SignalName, String)>,
}

impl WorkloadBaseline {
    /// What the member does not show for now is kept from the `earlier` baseline of the same object. `last_seen` is the
    /// member as it was then, if this process saw it.
    pub fn new(member: &Member, earlier: Option<&Self>, last_seen: Option<&Member>) -> Self {
        let assessment = &member.assessment;
        let signals = assessment.start_signals.iter().filter(|signal| !signal.is_weak);
        let signals = signals.map(|signal| {
            let mut recorded = earlier.into_iter().flat_map(|earlier| &earlier.signals);
            match (
                &signal.state,
                recorded.find(|(name, was)| *name == signal.name && !was.is_empty()),
            ) {
                (SignalState::Unset | SignalState::Unreadable, Some(recorded)) => recorded.clone(),
                _ => (signal.name.clone(), signal.fingerprint().into()),
            }
        });
        let of_same_template = earlier.filter(|earlier| earlier.template == member.revision.template);
        let earlier_level = of_same_template.and_then(|earlier| earlier.releasing_level);
        let earlier_progress = last_seen.and_then(|member| member.assessment.progress);
        Self {
            uid: member.uid,
            template: member.revision.template.clone(),
            images: member.provenance.images.clone(),
            number: assessment
                .counter
                .max(of_same_template.and_then(|earlier| earlier.number)),
            releasing_level: assessment
                .hold
                .and_then(|hold| releasing_level(hold, assessment.progress, earlier_level, earlier_progress)),
            signals: signals.collect(),
        }
    }

    /// Returns a tracker that is armed with this baseline. `member` supplies what the baseline does not hold.
    pub fn tracker(&self, member: &Member, first_seen: FirstSeen, context: Context<'_>) -> Tracker {
        let mut tracker = Tracker::new(member, first_seen, context);
        if let Tracker::Present(present) = &mut tracker
            && let Some(target) = &mut present.target
        {
            target.revisions.current = Revision {
                template: self.template.clone(),
                scale: None,
            };
            target.revisions.number = self.number;
            // Whatever starts the run, a further template overtakes it and scaling does not.
            target.revisions.origin = Origin::Rollout;
            target.stage = TargetStage::Armed(BaselineState {
                signals: self.signals.clone(),
                releasing_level: self.releasing_level,
                ..BaselineState::new(member)
            });
        }
        tracker
    }
}

/// Pods and ReplicaSets come in streams of their own, which may show held work as done before the workload shows that it
/// was released. So the earlier level is kept while the hold stands and the workload's own counts have such work.
fn releasing_level(
    hold: Hold,
    progress: Option<Progress>,
    earlier_level: Option<i64>,
    earlier_progress: Option<Progress>,
) -> Option<i64> {
    let Progress { desired, updated, .. } = progress.unwrap_or_default();
    let has_not_advanced = earlier_progress.is_some_and(|earlier| updated <= earlier.updated);
    let may_be_old_below = if has_not_advanced && updated < desired {
        // An aborted canary leaves the highest ordinals old.
        desired
    } else {
        // An update leaves the lowest ordinals old.
        desired.saturating_sub(updated)
    };
    let is_still_held = |&level: &i64| level < hold.level().min(may_be_old_below);
    hold.releasing_level().max(earlier_level.filter(is_still_held))
}

/// This is a stored format. A field may be added only in a way that leaves the earlier lines readable.
impl fmt::Display for WorkloadBaseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
        let mut fields = vec![
            self.uid.to_string(),
            self.template.to_string(),
            self.images.to_string(),
            number(self.number),
            number(self.releasing_level),
        ];
        fields.extend(self.signals.iter().map(store_signal));
        f.write_str(fields.join(&SEPARATOR.to_string()).trim_end_matches(SEPARATOR))
    }
}

impl FromStr for WorkloadBaseline {
    type Err = std::num::ParseIntError;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let mut fields = line.split(SEPARATOR);
        let mut next = || fields.next().unwrap_or_default();
        Ok(Self {
            uid: next().parse()?,
            template: next().into(),
            images: next().into(),
            number: next().parse().ok(),
            releasing_level: next().parse().ok(),
            signals: (0..=u8::MAX).zip(fields).map(load_signal).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_work_is_forgotten_only_when_the_workload_itself_shows_that_it_is_gone() {
        let partition = |at, highest_held| Hold::Partition { at, highest_held };
        let pause = |paused, has_work| Hold::Pause { paused, has_work };
        // The counts are of the updated pods before and now, and of the desired ones.
        #[rustfmt::skip]
        let cases = [
            ("the pods are ahead", partition(2, None), [1, 1, 3], Some(1), Some(1)),
            ("one pod is ahead", partition(2, Some(0)), [1, 1, 3], Some(1), Some(1)),
            ("an aborted canary's pod is ahead", partition(3, None), [2, 2, 3], Some(2), Some(2)),
            ("more is held", partition(3, Some(2)), [1, 0, 3], Some(1), Some(2)),
            ("the partition was lowered", partition(1, Some(0)), [1, 1, 3], Some(1), Some(0)),
            ("it was lowered and raised unseen", partition(2, Some(0)), [1, 2, 3], Some(1), Some(0)),
            ("all pods are updated", partition(2, None), [3, 3, 3], Some(1), None),
            ("the held pod was scaled away", partition(2, Some(0)), [1, 0, 1], Some(1), Some(0)),
            ("pods are only being added", partition(2, None), [1, 1, 3], None, None),
            ("the ReplicaSets are ahead", pause(true, false), [0, 0, 3], Some(0), Some(0)),
            ("the pause has ended", pause(false, true), [0, 0, 3], Some(0), None),
        ];
        for (case, hold, [updated_before, updated, desired], earlier, expected) in cases {
            let progress = |updated| {
                Some(Progress {
                    desired,
                    updated,
                    ready: desired,
                })
            };

            let level = releasing_level(hold, progress(updated), earlier, progress(updated_before));

            assert_eq!(level, expected, "{case}");
        }
    }
}
