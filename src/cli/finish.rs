//! The end of a command that gives a verdict: its error, its reports, its last line and its exit code.

use super::{
    args::{Output, OutputArgs, VerdictCommand},
    display::verdict_line,
    ending::{CommandConclusion, ReportFiles, Transcript, verdict_event},
    error::{CliError, Exit},
    output::{print_error, show, show_json},
};

/// Nothing that fails to be written here changes the exit code.
pub fn finish(transcript: Transcript, outcome: Result<(), CliError>, output: &OutputArgs, files: &ReportFiles) -> Exit {
    let error = outcome.err();
    let has_verdict = error.is_none() || matches!(&transcript.runs[..], [run] if run.ending.is_some());
    let has_several_runs = transcript.runs.len() > 1;
    let seconds = transcript.seconds();
    let conclusion = CommandConclusion::new(transcript, error.as_ref(), seconds);
    let is_check = conclusion.transcript.command == VerdictCommand::Check;

    // A run's own display has shown its verdict when it was reached, unless that is quiet.
    let needs_line = match &error {
        _ if has_verdict => output.quiet || has_several_runs,
        Some(CliError::Command(_)) => true,
        _ => false,
    };
    if output.output == Output::Text && needs_line {
        show(verdict_line(&conclusion.ending, ""));
    }
    // clap's own message has been printed, with its advice.
    if let Some(message) = &conclusion.error
        && !matches!(error, Some(CliError::Usage(_)))
    {
        print_error(message);
    }
    for failure in files.write(&conclusion) {
        print_error(failure);
    }
    // The JSON of `check` has a line for each object instead.
    if output.output == Output::Json && (!is_check || output.quiet) {
        show_json(&verdict_event(&conclusion));
    }
    conclusion.ending.exit
}
