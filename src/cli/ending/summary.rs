//! The report of `--summary`, in GitHub's Markdown.
//!
//! All text that is not our own goes into code spans. Backslashes would not do, because GitHub finds mentions and
//! addresses in the text that is left after it has read them.

use super::{
    conclusion::CommandConclusion,
    transcript::{CheckedObject, RunResult},
};
use crate::{cli::error::Exit, rules::Verdict, text};

/// GitHub drops a summary of more than 1 MiB.
const MAX_ROWS: usize = 200;
const MAX_TEXT: usize = 2000;
/// GitHub's parser knows no code span of more than 80 backticks, so a longer row of them in a text is broken up.
const MAX_BACKTICKS: usize = 16;

pub fn render(conclusion: &CommandConclusion) -> String {
    let transcript = &conclusion.transcript;
    let ending = &conclusion.ending;
    let how = match ending.exit {
        Exit::Success => "succeeded",
        Exit::Failure | Exit::CommandFailed => "failed",
        Exit::OutOfTime => "ran out of time",
        Exit::BadInput | Exit::NoAccess => "ended with an error",
        Exit::Signal(_) => "was interrupted",
    };
    let mut facts = format!("Exit code {} after {}s", ending.exit.code(), ending.seconds);
    for (noun, name) in [("namespace", &transcript.namespace), ("context", &transcript.context)] {
        if let Some(name) = name {
            facts += &format!(", {noun} {}", code(name));
        }
    }
    let mut blocks = vec![
        format!("### {} {how}", code(&conclusion.subject())),
        format!("Verdict: {}", code(&format!("{}: {}", ending.reason, ending.message))),
        facts + ".",
    ];
    if let Some(error) = conclusion.error.as_ref().filter(|error| **error != ending.message) {
        blocks.push(format!("Error: {}", code(error)));
    }
    blocks.extend(objects(&transcript.objects));
    if let [run] = &transcript.runs[..] {
        blocks.extend(about(run));
    } else {
        blocks.extend(watches(conclusion));
        for run in &transcript.runs {
            let own = about(run);
            if !own.is_empty() {
                blocks.push(format!("#### {}", code(&run.label)));
                blocks.extend(own);
            }
        }
    }
    blocks.join("\n\n") + "\n"
}

fn objects(objects: &[CheckedObject]) -> Option<String> {
    let mut worst_first: Vec<&CheckedObject> = objects.iter().collect();
    worst_first.sort_by_key(|object| object.verdict == Verdict::Stable);
    let row = |object: &CheckedObject| [object.verdict.to_string(), object.label(), object.message.clone()];
    table(["Verdict", "Object", "Message"], worst_first.into_iter().map(row))
}

fn watches(conclusion: &CommandConclusion) -> Option<String> {
    let row = |run: &RunResult| {
        let ending = conclusion.ending_of(run);
        [
            ending.exit.outcome().into(),
            run.label.clone(),
            ending.reason.clone(),
            ending.message.clone(),
        ]
    };
    table(
        ["Outcome", "Watch", "Reason", "Message"],
        conclusion.transcript.runs.iter().map(row),
    )
}

fn about(run: &RunResult) -> Vec<String> {
    let mut blocks = Vec::from_iter(run.age_remark().map(|remark| format!("Warning: {}", code(&remark))));
    let members = run.report.members.iter().map(|member| {
        [
            member.result.to_string(),
            format!("{}/{}", member.kind, member.name),
            member.namespace.clone(),
            member.change.to_string(),
            member.message.clone(),
        ]
    });
    let blockers = run.report.blockers.iter().map(|blocker| {
        [
            format!("{}/{}", blocker.kind, blocker.name),
            blocker.reason.clone(),
            blocker.message.clone(),
        ]
    });
    let members = table(["Result", "Member", "Namespace", "Change", "Message"], members);
    blocks.extend(members.or_else(|| table(["In the way", "Reason", "Message"], blockers)));
    if !run.details.warnings.is_empty() {
        let items = run.details.warnings.iter();
        let items: Vec<String> = items
            .map(|warning| format!("- {}", code(&warning.to_string())))
            .collect();
        blocks.extend(["Warning events:".into(), items.join("\n")]);
    }
    for log in &run.details.logs {
        let lines = with_short_backticks(&log.lines.join("\n"));
        let fence = "`".repeat(3.max(longest_backticks(&lines) + 1));
        blocks.push(format!("Last log lines of {}:", code(&log.source())));
        blocks.push(format!("{fence}text\n{lines}\n{fence}"));
    }
    blocks
}

fn table<const N: usize>(headings: [&str; N], rows: impl ExactSizeIterator<Item = [String; N]>) -> Option<String> {
    let total = rows.len();
    if total == 0 {
        return None;
    }
    let mut table = format!("| {} |\n|{}", headings.join(" | "), "---|".repeat(N));
    for row in rows.take(MAX_ROWS) {
        // A pipe ends a cell even within a code span.
        let cells = row.map(|cell| code(&cell).replace('|', "\\|"));
        table += &format!("\n| {} |", cells.join(" | "));
    }
    if total > MAX_ROWS {
        table += &format!("\n\n… and {} more.", total - MAX_ROWS);
    }
    Some(table)
}

fn code(text: &str) -> String {
    let text = with_short_backticks(&text::sanitize(text, MAX_TEXT));
    if text.is_empty() {
        return text;
    }
    match longest_backticks(&text) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

fn with_short_backticks(text: &str) -> String {
    let row = "`".repeat(MAX_BACKTICKS);
    text.replace(&row, &format!("{row} "))
}
