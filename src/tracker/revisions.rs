//! The revisions that an object has had, which tell a rollback from a further change.

use super::{
    event::{Event, KnownRevision, RevisionChange},
    evidence::FirstSeen,
};
use crate::rules::{KindRules, Member, Revision, Rule, Starts};

const MAX_EARLIER_REVISIONS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RevisionHistory {
    pub current: Revision,
    /// The number that `kubectl rollout history` shows for `current`, for kinds that count their revisions.
    pub number: Option<i64>,
    /// Only messages read the images of `current`, so they are not stored.
    pub images: Box<str>,
    pub origin: Origin,
    /// A return to one of these is a rollback.
    pub earlier: Vec<Revision>,
}

/// Where the current revision comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Baseline,
    Rollout,
}

impl RevisionHistory {
    pub fn new(member: &Member, rule: &Rule, first_seen: FirstSeen) -> Self {
        let assessment = &member.assessment;
        let origin = match first_seen {
            FirstSeen::BeforeChange => Origin::Baseline,
            FirstSeen::AfterChange => Origin::Rollout,
        };
        let mut history = Self {
            current: member.revision.clone(),
            number: assessment.counter,
            images: member.images.as_str().into(),
            origin,
            earlier: Vec::new(),
        };
        if rule.starts != Starts::OnSignalsOnly {
            for revision in &assessment.replacing {
                history.remember(revision.as_str().into());
            }
            // An object that is met in the middle of a rollout can still be undone to the revision before it.
            if let Some(previous) = &assessment.previous
                && (origin == Origin::Rollout || !assessment.is_stable())
            {
                history.remember(previous.as_str().into());
            }
        }
        history
    }

    pub fn update(&mut self, member: &Member, rule: &KindRules, started: bool) -> Option<Event> {
        let earlier_images = std::mem::replace(&mut self.images, member.images.as_str().into());
        // Revisions from different fields cannot be compared. The rule has changed, or applies another way now.
        if self.current.field() != member.revision.field() {
            self.earlier.clear();
            self.current = member.revision.clone();
        }
        let only_scaled = self.current.template == member.revision.template;
        if rule.built_in.starts == Starts::OnSignalsOnly || (only_scaled && rule.ignores_scaling()) {
            self.current = member.revision.clone();
            return None;
        }
        if self.current == member.revision {
            return self.update_number(member.assessment.counter);
        }
        let had_template = self
            .earlier
            .iter()
            .any(|earlier| earlier.template == member.revision.template);
        let from = std::mem::replace(&mut self.current, member.revision.clone());
        // Scaling or pausing matters only if the rollout being followed was such a change too.
        if only_scaled && self.origin == Origin::Rollout && !had_template {
            return None;
        }

        let is_return = self.earlier.contains(&self.current) || (had_template && !only_scaled);
        let change = RevisionChange {
            from: KnownRevision {
                revision: from.clone(),
                number: self.number,
                images: earlier_images,
            },
            to: KnownRevision {
                revision: self.current.clone(),
                // A controller that has yet to see the change will give it the next number, even if it is an undo.
                number: member
                    .assessment
                    .counter
                    .max(self.number.map(|number| number.saturating_add(1))),
                images: self.images.clone(),
            },
            failure: None,
        };
        let event = match self.origin {
            Origin::Rollout if started && is_return => Event::RolledBack(change),
            Origin::Rollout if started => Event::MovedOn(change),
            _ => Event::Revised(change),
        };
        let current = &self.current;
        self.earlier
            .retain(|earlier| earlier != current && (only_scaled || earlier.template != current.template));
        self.remember(from);
        self.origin = Origin::Rollout;
        self.number = member.assessment.counter;
        Some(event)
    }

    fn update_number(&mut self, number: Option<i64>) -> Option<Event> {
        match (self.number, number) {
            (Some(was), Some(is)) if is > was => {
                self.number = Some(is);
                Some(Event::UndoneUnseen { was, is })
            }
            _ => {
                self.number = self.number.or(number);
                None
            }
        }
    }

    fn remember(&mut self, revision: Revision) {
        if revision == self.current || self.earlier.contains(&revision) {
            return;
        }
        if self.earlier.len() >= MAX_EARLIER_REVISIONS {
            // The oldest revisions are the baseline's, and an undo most likely returns to those or to the newest.
            self.earlier.remove(MAX_EARLIER_REVISIONS / 2);
        }
        self.earlier.push(revision);
    }
}
