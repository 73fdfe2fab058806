//! A verdict as text, with the evidence that follows it.

use console::style;

use super::table::{self, Room};
use crate::{
    cli::{
        ending::{RunEnding, RunResult},
        error::Exit,
        kubectl_flags::COMMAND_START,
    },
    text,
};

/// An error is the longest message that a verdict may have.
const MAX_MESSAGE: usize = 2000;

/// Returns text like "Deployment/web in namespace shop (context prod)".
pub fn title(subject: &str, namespaces: &[impl AsRef<str>], context: Option<&str>) -> String {
    let place = match namespaces {
        [] => String::new(),
        [only] => format!(" in namespace {}", only.as_ref()),
        _ => format!(" in namespaces {}", text::some_of(namespaces)),
    };
    match context {
        Some(name) => format!("{subject}{place} (context {name})"),
        None => format!("{subject}{place} (this pod's own cluster)"),
    }
}

/// Returns `M:SS  Reason: cause`. `tag` names the watch if there are several.
pub fn verdict_line(ending: &RunEnding, tag: &str) -> String {
    let reason = match ending.exit {
        Exit::Success => style(&ending.reason).green().bold(),
        _ => style(&ending.reason).red().bold(),
    };
    let message = text::sanitize(&ending.message, MAX_MESSAGE);
    format!("{:>5}  {reason}: {tag}{message}", table::clock(ending.seconds))
}

/// On a terminal, this takes the place of a release's verdict line.
pub fn release_heading(title: &str, ending: &RunEnding) -> String {
    let how = match ending.exit {
        Exit::Success => style("succeeded").green(),
        Exit::OutOfTime => style("ran out of time").red(),
        _ => style("failed").red(),
    };
    let took = table::clock(ending.seconds);
    let message = in_lines(&text::sanitize(&ending.message, MAX_MESSAGE));
    format!("\n{title} {} after {took}.\n{}: {message}", how.bold(), ending.reason)
}

/// On a terminal, the cause has a line of its own, and so has the command, which makes it easy to copy.
pub fn in_lines(message: &str) -> String {
    let mut lines = message.replacen(". ", ".\n", 1);
    // A message that has no command ends as a sentence does.
    if let Some(at) = lines
        .rfind(COMMAND_START)
        .filter(|_| !message.ends_with(['.', '?', '…']))
    {
        lines.replace_range(at..at + ": ".len(), ":\n  ");
    }
    lines
}

/// Returns the members or the blockers, the warning Events and the logs. An empty line comes before each part.
pub fn evidence(run: &RunResult, exit: Exit, room: Room) -> Vec<String> {
    let mut lines = Vec::new();
    let members = table::lines(&run.report.members, room);
    if !members.is_empty() {
        lines.push(String::new());
        lines.extend(members);
    }
    if exit != Exit::Success && !run.is_release() && run.report.blockers.len() > 1 {
        lines.extend([String::new(), "In the way:".into()]);
        for blocker in &run.report.blockers {
            lines.push(format!("  {}", text::sanitize(&blocker.to_string(), 1000)));
        }
    }
    if !run.details.warnings.is_empty() {
        lines.extend([String::new(), "Warning events:".into()]);
        lines.extend(run.details.warnings.iter().map(|warning| format!("  {warning}")));
    }
    for log in &run.details.logs {
        lines.push(String::new());
        lines.extend(log.quoted());
    }
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_command_of_our_own_gets_a_line() {
        assert_eq!(
            super::in_lines("It fails. It says: kubectl x. Read its log: kubectl logs a"),
            "It fails.\nIt says: kubectl x. Read its log:\n  kubectl logs a"
        );
        assert_eq!(
            super::in_lines("It says: kubectl delete a."),
            "It says: kubectl delete a."
        );
    }
}
