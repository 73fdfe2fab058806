//! With a command, the run is about that command. What went wrong before it, or between its steps, is no verdict.

use std::collections::HashSet;

use k8s_openapi::jiff::Timestamp;

use super::plan::Plan;
use crate::{
    api::Reason,
    rules::{Failure, Finding},
    tracker::Event,
};

/// What is known about the making of the change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserChange {
    Unknown,
    /// A command will make it, but has not been told that it may begin.
    Pending,
    /// A command is making it. Nothing succeeds, and the start timeout does not run.
    UnderWay,
    MadeAt(Timestamp),
}

impl UserChange {
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Pending | Self::UnderWay)
    }
}

/// A run that has a command keeps this in memory only, because it cannot outlive the command's process.
#[derive(Default)]
pub struct CommandState {
    /// This turns true once the command has exited and the caches show all that it did.
    is_over: bool,
    /// The keys of the failures that were there before the command began.
    older_failures: HashSet<String>,
    detour: Detour,
    /// This says how the command failed. Only a release is told.
    pub failure: Option<String>,
    /// The command of a release was over before any member had changed.
    pub changed_nothing: bool,
}

/// A command of several steps may take the target away from `expect`, and back.
#[derive(Default)]
enum Detour {
    #[default]
    None,
    /// If the target left by a rollback, this has its description.
    Away(Option<String>),
    Returned,
}

impl CommandState {
    pub fn is_running(&self) -> bool {
        !self.is_over
    }

    pub fn has_succeeded(&self) -> bool {
        self.is_over && self.failure.is_none()
    }

    /// Returns whether a verdict waits for the caches to show all that the command did.
    pub fn needs_confirming(&self, plan: &Plan) -> bool {
        self.is_running() && (plan.has_expect || plan.release.is_some() || !self.older_failures.is_empty())
    }

    pub fn finish(&mut self) {
        self.is_over = true;
        self.older_failures.clear();
    }

    pub fn note_older_failures(&mut self, findings: &[&Finding]) {
        let failures = findings.iter().filter_map(|finding| finding.failure.as_ref());
        self.older_failures.extend(failures.flat_map(keys).cloned());
    }

    /// Returns whether the finding only blocks, because the command may be about to clear it.
    pub fn may_clear(&self, finding: &Finding) -> bool {
        let mut keys = finding.failure.iter().flat_map(keys);
        keys.any(|key| self.older_failures.contains(key))
    }

    /// Returns whether an event is no verdict, in a run that has `expect`.
    pub fn excuses(&self, event: &Event, matches_expect: bool) -> bool {
        match (event, &self.detour) {
            (_, Detour::Away(_)) if matches_expect => true,
            // The revision's number may catch up with a detour well after its end.
            (Event::UndoneUnseen { .. }, Detour::Returned) => true,
            (Event::RolledBack(_), _) => false,
            _ => self.is_running(),
        }
    }

    /// Holds back a rollback while the command may still undo it, in a run that has `expect`.
    pub fn review(&mut self, verdict: Option<(Reason, String)>, matches_expect: bool) -> Option<(Reason, String)> {
        let held_back = match &mut self.detour {
            Detour::Away(rollback) => rollback.take(),
            Detour::None | Detour::Returned => None,
        };
        if matches_expect {
            if matches!(self.detour, Detour::Away(_)) {
                self.detour = Detour::Returned;
            }
            return verdict;
        }
        if self.is_running() {
            self.detour = Detour::Away(verdict.map(|(_, rollback)| rollback).or(held_back));
            return None;
        }
        held_back.map(|rollback| (Reason::RolledBack, rollback)).or(verdict)
    }
}

fn keys(failure: &Failure) -> impl Iterator<Item = &String> {
    [&failure.key].into_iter().chain(&failure.earlier_key)
}
