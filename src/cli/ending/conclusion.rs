//! Decides the one verdict of a command, and with it the exit code.

use super::transcript::{CheckedObject, RunEnding, RunResult, Transcript};
use crate::{
    cli::{
        args::VerdictCommand,
        error::{CliError, Exit},
    },
    rules::Verdict,
    text,
};

pub struct CommandConclusion {
    pub transcript: Transcript,
    pub ending: RunEnding,
    /// This is the error that ended the command. It may have followed a verdict.
    pub error: Option<String>,
}

impl CommandConclusion {
    pub fn new(transcript: Transcript, error: Option<&CliError>, seconds: u64) -> Self {
        let of_error = error.map(|error| RunEnding::of_error(error, &transcript.kubectl, seconds));
        let endings: Vec<(&str, &RunEnding)> = transcript
            .runs
            .iter()
            .filter_map(|run| Some((run.label.as_str(), run.ending.as_ref()?)))
            .collect();
        let ending = match (&of_error, &endings[..]) {
            // A command that fails after the verdict changes the exit code, but the verdict is still what was found.
            (Some(error), [(_, verdict)]) if transcript.runs.len() == 1 => RunEnding {
                exit: error.exit,
                ..(*verdict).clone()
            },
            (Some(error), _) => error.clone(),
            (None, _) if transcript.command == VerdictCommand::Check => of_objects(&transcript.objects, seconds),
            (None, [(_, verdict)]) => (*verdict).clone(),
            (None, _) => of_watches(&endings, seconds),
        };
        Self {
            transcript,
            ending,
            error: of_error.map(|error| error.message),
        }
    }

    /// A run that had no verdict yet ends as the command does.
    pub fn ending_of<'a>(&'a self, run: &'a RunResult) -> &'a RunEnding {
        run.ending.as_ref().unwrap_or(&self.ending)
    }

    /// Returns the run from which the exit code comes, or else the only one.
    pub fn deciding_run(&self) -> Option<&RunResult> {
        let runs = &self.transcript.runs;
        let deciding = runs.iter().find(|run| self.ending_of(run).exit == self.ending.exit);
        deciding.or(runs.first())
    }

    /// Returns text like `Deployment/web`, or the command's name if it ended before it knew what to follow.
    pub fn subject(&self) -> String {
        let labels: Vec<&str> = self.transcript.runs.iter().map(|run| run.label.as_str()).collect();
        if labels.is_empty() {
            return format!("rolloutwatch {}", self.transcript.command.name());
        }
        text::some_of(&labels)
    }
}

/// The lowest code that is not 0 counts, so that neither the order of the verdicts nor that of the names matters.
fn of_watches(endings: &[(&str, &RunEnding)], seconds: u64) -> RunEnding {
    let total = endings.len();
    let failed: Vec<_> = endings
        .iter()
        .filter(|(_, ending)| ending.exit != Exit::Success)
        .collect();
    if let Some((name, worst)) = failed.iter().min_by_key(|(_, ending)| ending.exit.code()) {
        return RunEnding {
            message: format!(
                "{} of {total} watches did not pass. [{name}] {}",
                failed.len(),
                worst.message
            ),
            seconds,
            ..(*worst).clone()
        };
    }
    // The reason must not claim more than is true of every watch.
    let reasons: Vec<&str> = endings.iter().map(|(_, ending)| ending.reason.as_str()).collect();
    let weakest = ["Unverified", "Partitioned", "RolledOut"]
        .into_iter()
        .find(|reason| reasons.contains(reason));
    match weakest.or(reasons.first().copied()) {
        Some(reason) => RunEnding {
            exit: Exit::Success,
            reason: reason.into(),
            message: format!("All {total} watches passed."),
            seconds,
        },
        None => RunEnding {
            exit: Exit::Failure,
            reason: "NoVerdict".into(),
            message: "Nothing was followed to a verdict.".into(),
            seconds,
        },
    }
}

fn of_objects(objects: &[CheckedObject], seconds: u64) -> RunEnding {
    let worst = [
        Verdict::Failed,
        Verdict::Failing,
        Verdict::Unknown,
        Verdict::Progressing,
    ]
    .into_iter()
    .find_map(|verdict| objects.iter().find(|object| object.verdict == verdict));
    let stable = objects.iter().filter(|object| object.verdict == Verdict::Stable);
    let mut message = format!("{} of {} stable.", stable.count(), objects.len());
    if let Some(worst) = worst {
        message += &format!(" {}: {}", worst.label(), worst.message);
    }
    RunEnding {
        exit: worst.map_or(Exit::Success, |_| Exit::Failure),
        reason: format!("{:?}", worst.map_or(Verdict::Stable, |object| object.verdict)),
        message,
        seconds,
    }
}
