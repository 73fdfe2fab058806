//! What a run's task has found so far. Its readers may come at any time, and miss no stage.

use std::collections::VecDeque;

use super::{
    error::Error,
    report::{Report, Update},
};
use crate::{
    api::{Outcome, Reason},
    run::Transition,
};

/// Beyond this many updates, the oldest that is no stage is dropped, so that a run that nobody reads stays small.
const MAX_UPDATES: usize = 1000;
/// Each update of a release lists all members, so fewer are kept.
const MAX_RELEASE_UPDATES: usize = 100;

#[derive(Default)]
pub struct Journal {
    /// Each update has a number, which rises from 1.
    updates: VecDeque<(u64, Update)>,
    pub access: Access,
}

/// Whether the run can follow its target.
#[derive(Default)]
pub enum Access {
    #[default]
    Unproven,
    /// The run is armed, and each of its watches has been open.
    Proven,
    /// The run has ended with no verdict.
    Denied(Error),
}

impl Journal {
    pub fn push(&mut self, update: Update) {
        let number = self.updates.back().map_or(0, |(number, _)| *number) + 1;
        let limit = if update.report.members.is_empty() {
            MAX_UPDATES
        } else {
            MAX_RELEASE_UPDATES
        };
        self.updates.push_back((number, update));
        let is_minor = |(_, update): &(u64, Update)| {
            matches!(update.transition, Transition::ReasonChanged | Transition::Progressed)
        };
        if self.updates.len() > limit
            && let Some(oldest) = self.updates.iter().position(is_minor)
        {
            self.updates.remove(oldest);
        }
    }

    pub fn after(&self, number: u64) -> Option<&(u64, Update)> {
        self.updates
            .get(self.updates.partition_point(|(known, _)| *known <= number))
    }

    /// The outcome of waiting for the baseline, once there is one.
    pub fn armed(&self) -> Option<Result<Report, Error>> {
        // A run may start and end on its first list, before any watch is open. Its verdict then belongs to `done`.
        let ran_through = self
            .report_of(Transition::Started)
            .and(self.report_of(Transition::Done))
            .is_some();
        match self.report_of(Transition::Armed) {
            Some(report) if matches!(self.access, Access::Proven) || ran_through => Some(Ok(report.clone())),
            _ => self.done(),
        }
    }

    pub fn started(&self) -> Option<Result<Report, Error>> {
        match self.report_of(Transition::Started) {
            Some(report) => Some(Ok(report.clone())),
            None => Some(self.done()?.and_then(|report| Err(Error::Unchanged(Box::new(report))))),
        }
    }

    pub fn done(&self) -> Option<Result<Report, Error>> {
        if let Access::Denied(error) = &self.access {
            return Some(Err(error.clone()));
        }
        let report = self.report_of(Transition::Done)?.clone();
        Some(match report.reason {
            Reason::InvalidSpec => Err(Error::InvalidSpec {
                message: report.message,
            }),
            reason if reason.outcome() == Some(Outcome::Success) => Ok(report),
            _ => Err(Error::Failed(Box::new(report))),
        })
    }

    fn report_of(&self, transition: Transition) -> Option<&Report> {
        self.updates
            .iter()
            .find(|(_, update)| update.transition == transition)
            .map(|(_, update)| &update.report)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_run_that_timed_out_before_it_could_watch_was_never_ready_for_the_change() {
        let mut journal = Journal::default();
        for (transition, reason) in [
            (Transition::Armed, Reason::Armed),
            (Transition::Done, Reason::NeverStarted),
        ] {
            assert!(journal.armed().is_none());
            journal.push(Update {
                transition,
                report: Report {
                    reason,
                    ..Report::default()
                },
            });
        }
        assert_eq!(journal.armed().unwrap().unwrap_err().reason(), Reason::NeverStarted);
    }

    #[test]
    fn a_reader_that_comes_late_misses_no_stage() {
        for (members, kept) in [(vec![], 1000), (vec![Arc::default()], 100)] {
            let report = Report {
                members,
                ..Report::default()
            };
            let mut journal = Journal::default();
            for stage in [Transition::Armed, Transition::Started, Transition::Done] {
                for transition in [Transition::Progressed; MAX_UPDATES].into_iter().chain([stage]) {
                    let report = report.clone();
                    journal.push(Update { transition, report });
                }
            }

            let read = std::iter::successors(journal.after(0), |(number, _)| journal.after(*number));
            let transitions: Vec<Transition> = read.map(|(_, update)| update.transition).collect();
            assert_eq!(transitions.len(), kept);
            assert_eq!(
                transitions[..3],
                [Transition::Armed, Transition::Started, Transition::Progressed]
            );
            assert_eq!(transitions.last(), Some(&Transition::Done));
        }
    }
}
