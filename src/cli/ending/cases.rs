//! Turns a conclusion into test cases: one for each target, member, watch or object.

use super::{
    conclusion::CommandConclusion,
    transcript::{CheckedObject, Followed, RunEnding, RunResult},
};
use crate::{
    api::{Blocker, MemberOutcome, Reference, ReleaseMember},
    cli::error::Exit,
    rules::Verdict,
};

/// The variants are ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CaseResult {
    Failure,
    /// Nothing was learned about the rollout.
    Error,
    Skipped,
    Passed,
}

pub struct TestCase {
    pub name: String,
    pub namespace: Option<String>,
    pub result: CaseResult,
    pub reason: String,
    pub message: String,
    pub seconds: u64,
}

impl CaseResult {
    fn of(exit: Exit) -> Self {
        match exit {
            Exit::Success => Self::Passed,
            Exit::Failure | Exit::OutOfTime | Exit::CommandFailed => Self::Failure,
            Exit::BadInput | Exit::NoAccess | Exit::Signal(_) => Self::Error,
        }
    }

    pub fn is_red(self) -> bool {
        self <= Self::Error
    }
}

pub fn cases(conclusion: &CommandConclusion) -> Vec<TestCase> {
    let transcript = &conclusion.transcript;
    let case = |name: String, ending: &RunEnding| TestCase {
        name,
        namespace: transcript.namespace.clone(),
        result: CaseResult::of(ending.exit),
        reason: ending.reason.clone(),
        message: ending.message.clone(),
        seconds: ending.seconds,
    };
    let mut cases: Vec<TestCase> = transcript.objects.iter().map(of_object).collect();
    for run in &transcript.runs {
        let ending = conclusion.ending_of(run);
        match &run.followed {
            Followed::Release => cases.extend(run.report.members.iter().map(|member| of_member(member, ending.exit))),
            Followed::Watch { .. } => cases.push(case(run.label.clone(), ending)),
            Followed::Target { requires } => {
                cases.push(case(run.label.clone(), ending));
                for required in requires {
                    let own = case(format!("requires {}", required.label()), ending);
                    cases.push(of_required(own, required, run));
                }
            }
        }
    }

    // A release may end badly though no member has, as when its command fails.
    let exit = conclusion.ending.exit;
    let is_release = transcript
        .runs
        .iter()
        .any(|run| matches!(run.followed, Followed::Release));
    let is_unexplained = exit != Exit::Success && !cases.iter().any(|case| case.result.is_red());
    if cases.is_empty() || is_unexplained || (is_release && exit == Exit::CommandFailed) {
        let mut whole = case(conclusion.subject(), &conclusion.ending);
        if let (Exit::CommandFailed, Some(error)) = (exit, &conclusion.error) {
            whole.reason = "CommandFailed".into();
            whole.message.clone_from(error);
        }
        cases.insert(0, whole);
    }
    cases
}

fn of_object(object: &CheckedObject) -> TestCase {
    TestCase {
        name: object.kind_and_name(),
        namespace: object.namespace.clone(),
        result: match object.verdict {
            Verdict::Stable => CaseResult::Passed,
            _ => CaseResult::Failure,
        },
        reason: format!("{:?}", object.verdict),
        message: object.message.clone(),
        seconds: 0,
    }
}

fn of_member(member: &ReleaseMember, exit: Exit) -> TestCase {
    TestCase {
        name: format!("{}/{}", member.kind, member.name),
        namespace: Some(member.namespace.clone()).filter(|namespace| !namespace.is_empty()),
        result: match member.result {
            MemberOutcome::Ok => CaseResult::Passed,
            MemberOutcome::Failed => CaseResult::Failure,
            MemberOutcome::Blocked | MemberOutcome::Waiting if exit == Exit::OutOfTime => CaseResult::Failure,
            // Something else ended the run before this member had its time.
            MemberOutcome::Blocked | MemberOutcome::Waiting => CaseResult::Skipped,
            MemberOutcome::Unverified | MemberOutcome::Listed => CaseResult::Skipped,
        },
        reason: member.reason.clone(),
        message: member.message.clone(),
        seconds: member.seconds.unwrap_or_default().unsigned_abs(),
    }
}

/// A run has one verdict for all its references. If that is no success, only the blockers tell of a required one.
fn of_required(mut case: TestCase, required: &Reference, run: &RunResult) -> TestCase {
    case.seconds = 0;
    case.namespace = required.namespace.clone().or(case.namespace);
    if case.result == CaseResult::Passed {
        return case;
    }
    let is_about_it = |blocker: &&Blocker| {
        blocker.kind.eq_ignore_ascii_case(required.type_name())
            && required.name.as_ref() == Some(&blocker.name)
            && (blocker.namespace.is_empty() || case.namespace.as_ref() == Some(&blocker.namespace))
    };
    match run.report.blockers.iter().find(is_about_it) {
        Some(blocker) if case.result == CaseResult::Failure => {
            case.reason.clone_from(&blocker.reason);
            case.message = blocker.to_string();
        }
        _ => {
            case.result = CaseResult::Skipped;
            case.message = format!("It has no verdict of its own; see {}.", run.label);
        }
    }
    case
}
