//! All that tells whether a workload has started a rollout since it was last seen, and its stored form.

use std::{fmt, str::FromStr};

use crate::{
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
    /// What the member does not show for now is kept from the `earlier` baseline of the same object.
    pub fn new(member: &Member, earlier: Option<&Self>) -> Self {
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
        Self {
            uid: member.uid,
            template: member.revision.template.clone(),
            images: member.provenance.images.clone(),
            number: assessment
                .counter
                .max(of_same_template.and_then(|earlier| earlier.number)),
            releasing_level: assessment.hold.and_then(Hold::releasing_level),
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
