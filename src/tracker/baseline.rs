//! What a target looked like before the change, apart from its revision.

use super::event::Event;
use crate::rules::{Hold, Member, SignalName, SignalState};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaselineState {
    /// The fingerprints of the rule's start signals. One that could not be read is empty.
    pub signals: Vec<(SignalName, String)>,
    /// Whether the object was at work when it was last seen. Only turning so is a start.
    pub busy: bool,
    /// A [`Hold`] of this level or less releases work that was held back.
    pub releasing_level: Option<i64>,
    /// The generation and the size are kept only to explain a change that is no rollout.
    pub generation: Option<i64>,
    pub size: Option<i64>,
}

impl BaselineState {
    pub fn new(member: &Member) -> Self {
        let assessment = &member.assessment;
        Self {
            signals: assessment
                .start_signals
                .iter()
                .map(|signal| (signal.name.clone(), signal.fingerprint().into()))
                .collect(),
            busy: assessment.busy.is_some(),
            releasing_level: assessment.hold.and_then(Hold::releasing_level),
            generation: member.generation,
            size: assessment.progress.map(|progress| progress.desired),
        }
    }

    /// Whether the baseline was taken by a rule that gave no signals, though the object's rule now does.
    pub fn predates_signals(&self, member: &Member) -> bool {
        self.signals.is_empty() && !member.assessment.start_signals.is_empty()
    }

    /// Looks for a start that changes no revision. `sees_work` says that turning busy is one, and `weak_signals` that a
    /// weak signal is.
    pub fn find_start(&mut self, member: &Member, sees_work: bool, weak_signals: bool) -> Option<Event> {
        let assessment = &member.assessment;
        if let Some(hold) = assessment.hold
            && Some(hold.level()) <= self.releasing_level
        {
            return Some(match hold {
                Hold::Partition { at, .. } => Event::PartitionLowered(at),
                Hold::Pause { .. } => Event::Resumed,
            });
        }
        if sees_work {
            let was_busy = self.busy;
            self.busy = assessment.busy.is_some();
            if !was_busy && let Some(meaning) = assessment.busy {
                return Some(Event::Signalled(meaning.into()));
            }
        }
        self.update_signals(member, weak_signals)
    }

    /// A signal that is new, because the rule has changed or its objects can now be read, joins the baseline as it is.
    fn update_signals(&mut self, member: &Member, weak_signals: bool) -> Option<Event> {
        let mut start = None;
        let mut signals = Vec::with_capacity(member.assessment.start_signals.len());
        for signal in &member.assessment.start_signals {
            let recorded = self
                .signals
                .iter()
                .find(|(name, was)| *name == signal.name && !was.is_empty());
            let fingerprint = match (recorded, &signal.state) {
                (None, _) | (_, SignalState::Off) => signal.fingerprint(),
                (Some((_, was)), SignalState::Is(now)) if was != now && (weak_signals || !signal.is_weak) => {
                    start.get_or_insert_with(|| Event::Signalled(signal.meaning.clone()));
                    was
                }
                (Some((_, was)), _) => was,
            };
            signals.push((signal.name.clone(), fingerprint.into()));
        }
        if !signals.is_empty() {
            self.signals = signals;
        }
        start
    }
}
