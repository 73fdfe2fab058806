//! What has happened to one member of a release. Its `Tracker` finds the events, and this sums them up.

use k8s_openapi::jiff::Timestamp;

use crate::{api::Progress, rules::Member, text};

const MAX_FAILURE: usize = 600;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeHistory {
    pub state: ChangeState,
    /// The object is tracked, but is no member: it is ignored, or a member owns it.
    pub is_left_out: bool,
    pub is_hook: bool,
    pub was_at_baseline: bool,
    /// These two say how it was at the baseline.
    pub had_ended: bool,
    pub was_unstable: bool,
    /// These are the images that it had at the baseline.
    pub images: Box<str>,
    pub changed_at: Option<Timestamp>,
    /// This is kept only once the member has changed. For one that has gone, it is when it went.
    pub stable_since: Option<Timestamp>,
    pub ending: Ending,
    /// These are its counts, with the time since when it has had them. The record does not hold this.
    pub progress: Option<(Progress, Timestamp)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChangeState {
    #[default]
    Unchanged,
    /// The run has no baseline, so the member is followed as if it had just changed.
    Found,
    /// It was edited with no rollout, which an autoscaler may have done.
    Scaled,
    Changed,
    Added,
    Removed,
    /// It had run to its end and was removed, which a TTL may have done.
    Expired,
    /// It was being deleted already when it was first seen.
    Leaving,
    /// It was deleted, though the release needs it.
    Lost,
}

/// How an object that runs to completion had ended when it was last seen. A TTL or Helm may delete it at once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    NotEnded,
    Succeeded,
    Failed(Box<str>),
}

impl ChangeState {
    pub const ALL: [Self; 9] = [
        Self::Unchanged,
        Self::Found,
        Self::Scaled,
        Self::Changed,
        Self::Added,
        Self::Removed,
        Self::Expired,
        Self::Leaving,
        Self::Lost,
    ];

    /// Returns whether the member must roll out.
    pub fn is_followed(self) -> bool {
        matches!(self, Self::Found | Self::Changed | Self::Added)
    }

    pub fn is_removal(self) -> bool {
        matches!(self, Self::Removed | Self::Expired | Self::Leaving | Self::Lost)
    }
}

impl ChangeHistory {
    pub fn at_baseline(member: &Member, state: ChangeState) -> Self {
        Self {
            state,
            was_at_baseline: true,
            had_ended: member.assessment.ended,
            was_unstable: !member.assessment.is_stable(),
            images: member.images.as_str().into(),
            ..Self::default()
        }
    }

    /// Returns whether the release may have created the object.
    pub fn is_new(&self) -> bool {
        !self.was_at_baseline || self.state == ChangeState::Found
    }

    pub fn enter(&mut self, state: ChangeState, now: Timestamp) {
        if self.state != state {
            self.state = state;
            self.changed_at = Some(now);
            self.stable_since = None;
        }
    }

    /// Notes whether the member is stable or gone, and how it has ended.
    pub fn observe(&mut self, member: Option<&Member>, now: Timestamp) {
        let is_done = match member {
            Some(member) => member.assessment.is_stable() && !self.state.is_removal(),
            None => true,
        };
        if is_done && self.changed_at.is_some() {
            self.stable_since.get_or_insert(now);
        } else {
            self.stable_since = None;
        }
        let Some(member) = member else { return };
        let assessment = &member.assessment;
        if self.progress.map(|(progress, _)| progress) != assessment.progress {
            self.progress = assessment.progress.map(|progress| (progress, now));
        }
        self.ending = match assessment.findings.first() {
            _ if assessment.finished => Ending::Succeeded,
            // The pods of a Job that is being deleted go first, and take the cause with them.
            _ if member.terminating && self.ending != Ending::NotEnded => return,
            // A pod whose owner tries again is not the end of anything.
            Some(cause) if assessment.ended && assessment.retry.is_none() => {
                let own = format!("{}: {}", cause.blocker.reason, cause.blocker.message);
                let cause = match &cause.root_cause {
                    Some(root) => format!("{}; {own}", root.recollection()),
                    None => own,
                };
                Ending::Failed(text::sanitize(&cause, MAX_FAILURE).into())
            }
            _ => Ending::NotEnded,
        };
    }
}
