//! The lines of `-o json`.

use serde_json::{Value, json};

use super::{
    conclusion::CommandConclusion,
    transcript::{Followed, RunEnding, RunResult},
};
use crate::{cli::args::VerdictCommand, library::Report, runtime::now};

pub fn status_event(kind: &str, report: &Report) -> Value {
    let mut event = of_report(report);
    event["event"] = json!(kind);
    event["time"] = json!(now().to_string());
    event
}

pub fn verdict_event(conclusion: &CommandConclusion) -> Value {
    let transcript = &conclusion.transcript;
    let mut event = match conclusion.deciding_run() {
        Some(run) => of_run(run),
        None => of_report(&Report::default()),
    };
    add_ending(&mut event, &conclusion.ending);
    event["event"] = json!("verdict");
    event["time"] = json!(now().to_string());
    event["namespace"] = json!(transcript.namespace);
    event["context"] = json!(transcript.context);
    event["error"] = json!(conclusion.error);
    if transcript.command == VerdictCommand::Release && transcript.runs.is_empty() {
        event["members"] = json!([]);
    }
    if transcript.command == VerdictCommand::Wait {
        event["alreadyDone"] = json!(transcript.runs.iter().any(RunResult::was_already_done));
        event["watches"] = transcript
            .runs
            .iter()
            .map(|run| of_watch(run, conclusion.ending_of(run)))
            .collect();
    }
    event
}

fn of_report(report: &Report) -> Value {
    json!({
        "target": report.target,
        "reason": report.reason,
        "message": report.message,
        "progress": report.progress,
        "newReady": report.progress.map(|_| report.new_ready),
        "graceEndsAt": report.grace_ends_at.map(|at| at.to_string()),
        "blockers": report.blockers,
        "revision": report.revision,
        "conditions": report.conditions,
        "warnings": [],
        "logs": [],
    })
}

fn of_run(run: &RunResult) -> Value {
    let mut fields = of_report(&run.report);
    if run.report.target.is_empty() && !matches!(run.followed, Followed::Watch { .. }) {
        fields["target"] = json!(run.label);
    }
    fields["warnings"] = json!(run.details.warnings);
    fields["logs"] = json!(run.details.logs);
    fields["doneAt"] = json!(run.report.done_at.map(|at| at.to_string()));
    if run.is_release() {
        fields["members"] = json!(run.report.members);
    }
    fields
}

fn of_watch(run: &RunResult, ending: &RunEnding) -> Value {
    let mut fields = of_run(run);
    add_ending(&mut fields, ending);
    if let Followed::Watch {
        kind,
        name,
        was_already_done,
        ..
    } = &run.followed
    {
        fields["kind"] = json!(kind.map(|kind| kind.to_string()));
        fields["name"] = json!(name);
        fields["alreadyDone"] = json!(was_already_done);
    }
    fields
}

fn add_ending(fields: &mut Value, ending: &RunEnding) {
    fields["reason"] = json!(ending.reason);
    fields["message"] = json!(ending.message);
    fields["outcome"] = json!(ending.exit.outcome());
    fields["exitCode"] = json!(ending.exit.code());
    fields["seconds"] = json!(ending.seconds);
}
