//! Showing a run: live on a terminal, a line for each change in a pipe, or JSON.

mod live;
mod member_news;
mod table;

use std::{io::IsTerminal, time::Duration};

use console::style;
use live::Live;
use member_news::MemberNews;
use serde_json::json;
use table::Room;
pub use table::shortened;
use tokio::time::Instant;

use super::{
    args::Output,
    details::Details,
    error::CliError,
    output::{print, print_json, print_remark},
};
use crate::{
    api::{Outcome, Reason},
    library::Report,
    run::Transition,
    runtime::now,
    text,
};

/// CI systems end a job that stays silent.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(30);
/// A first read that takes longer than this is worth a word.
const FIRST_HEARTBEAT: Duration = Duration::from_secs(2);

/// A pod goes through several states in a second, and a reader wants only the last.
const LINE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum LineKind {
    Status,
    Heartbeat,
    Verdict,
}

/// What only the display of a release has.
struct ReleaseDisplay {
    title: String,
    news: MemberNews,
}

pub struct Display {
    output: Output,
    to_stderr: bool,
    live: Option<Live>,
    began: Instant,
    next_line_at: Instant,
    /// This is a status if a change is waiting for its line, and otherwise a heartbeat.
    next_line: LineKind,
    report: Report,
    release: Option<ReleaseDisplay>,
    /// A line that cannot be written is no reason to abandon a command half-way, so the failure waits for the verdict.
    write_failure: Option<CliError>,
}

impl Display {
    pub fn new(output: Output) -> Self {
        let mut display = Self::plain(output, false);
        display.resume();
        display
    }

    /// For a command whose standard output is its result.
    pub fn beside_stdout() -> Self {
        Self::plain(Output::Text, true)
    }

    fn plain(output: Output, to_stderr: bool) -> Self {
        let began = Instant::now();
        Self {
            output,
            to_stderr,
            live: None,
            began,
            next_line_at: began + FIRST_HEARTBEAT,
            next_line: LineKind::Heartbeat,
            report: Report::default(),
            release: None,
            write_failure: None,
        }
    }

    /// `title` is like "Release shop in namespace shop".
    pub fn show_as_release(&mut self, title: String) {
        self.release = Some(ReleaseDisplay {
            title: text::sanitize(&title, 600),
            news: MemberNews::default(),
        });
    }

    /// Prints the first line, which says what is followed and where.
    pub fn introduce_release(&mut self, title: String, members: &str) {
        let line = text::sanitize(&format!("{title}: following {members}"), 1500);
        self.show_as_release(title);
        self.live = None;
        let written = match self.output {
            Output::Text => print(line),
            Output::Json => print_json(&json!({"event": "release", "time": now().to_string(), "message": line})),
        };
        self.note_written(written);
        self.resume();
    }

    /// Leaves the terminal to another program; plain lines go on.
    pub fn pause(&mut self) {
        if self.live.take().is_some() {
            self.write_line(LineKind::Status);
        }
    }

    pub fn resume(&mut self) {
        self.live = None;
        self.live = self.is_on_terminal().then(|| Live::new(self.began.elapsed()));
        if !self.report.message.is_empty() {
            self.draw();
        }
    }

    pub fn show(&mut self, transition: Transition, report: Report) {
        match transition {
            // This is worth a line only if no other follows soon.
            Transition::Began => self.keep(report),
            Transition::Progressed => self.show_progress(report),
            _ => self.show_stage(report),
        }
    }

    /// Shows a new stage or reason at once.
    fn show_stage(&mut self, report: Report) {
        // A release goes back and forth between these two as its members come, and each member has its own lines.
        if self.release.is_some() && matches!(report.reason, Reason::Progressing | Reason::Settling) {
            return self.show_progress(report);
        }
        // One event may take a run through several and they share a line.
        if report != self.report {
            self.keep(report);
            if self.live.is_none() {
                self.write_line(LineKind::Status);
            }
            self.write_member_lines();
        }
    }

    fn show_progress(&mut self, report: Report) {
        let has_new_message = report.message != self.report.message;
        self.keep(report);
        if self.release.is_some() {
            self.write_member_lines();
        } else if self.output == Output::Json {
            self.write_line(LineKind::Status);
        } else if self.live.is_none() && has_new_message {
            self.next_line_at = self.next_line_at.min(Instant::now() + LINE_INTERVAL);
            self.next_line = LineKind::Status;
        }
    }

    /// Shows a stored status. No transition comes with it, so it is compared with the last one.
    pub fn show_stored(&mut self, report: Report) {
        let stage = |report: &Report| (report.reason, report.armed_at.is_some(), report.started_at.is_some());
        let last = &self.report;
        if stage(last) != stage(&report) {
            self.show_stage(report);
        } else if last.message != report.message
            || last.progress != report.progress
            || last.blockers != report.blockers
            || last.members != report.members
        {
            self.show_progress(report);
        }
    }

    fn keep(&mut self, report: Report) {
        self.report = report;
        self.draw();
    }

    fn draw(&self) {
        match (&self.live, &self.release) {
            (Some(live), Some(release)) => live.show_release(&release.title, &self.report),
            (Some(live), None) => live.show(&self.report),
            (None, _) => {}
        }
    }

    fn is_on_terminal(&self) -> bool {
        let capable = std::io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        capable && self.output == Output::Text
    }

    fn write_member_lines(&mut self) {
        let Some(release) = &mut self.release else { return };
        let news = release.news.take(&self.report.members);
        if self.live.is_some() || news.is_empty() {
            return;
        }
        self.next_line_at = Instant::now() + HEARTBEAT_INTERVAL;
        let with_namespace = table::spans_namespaces(&self.report.members);
        for member in news {
            let written = match self.output {
                Output::Text => print(format_args!(
                    "{}  {}",
                    self.clock(),
                    member_news::line(&member, with_namespace)
                )),
                Output::Json => print_json(&json!({"event": "member", "time": now().to_string(), "member": member})),
            };
            self.note_written(written);
        }
    }

    /// Waits until a change or a heartbeat is due, and prints it. This is safe to cancel.
    pub async fn keep_alive(&mut self) {
        tokio::time::sleep_until(self.next_line_at).await;
        self.next_line_at = Instant::now() + HEARTBEAT_INTERVAL;
        if self.live.is_none() && !self.report.message.is_empty() {
            self.write_line(self.next_line);
        }
    }

    pub fn conclude(&mut self, report: Report, details: &Details) -> Result<(), CliError> {
        self.live = None;
        self.report = report;
        if self.output == Output::Json {
            self.print_event(LineKind::Verdict, details)?;
        } else {
            match &self.release {
                Some(release) => self.print_release(&release.title)?,
                None => self.print_line(LineKind::Verdict)?,
            }
            self.print_details(details)?;
        }
        self.write_failure.take().map_or(Ok(()), Err)
    }

    fn print_release(&self, title: &str) -> Result<(), CliError> {
        let mut room = Room::UNLIMITED;
        if self.is_on_terminal() {
            let how = match self.report.reason.outcome() {
                Some(Outcome::Success) => style("succeeded").green(),
                Some(Outcome::OutOfTime) => style("ran out of time").red(),
                _ => style("failed").red(),
            };
            let (took, reason) = (table::clock(self.began.elapsed().as_secs()), self.report.reason);
            let message = text::sanitize(&self.report.message, 1500);
            print(format_args!(
                "\n{title} {} after {took}.\n{reason}: {message}",
                how.bold()
            ))?;
            room.columns = live::room_on_terminal().columns;
        } else {
            self.print_line(LineKind::Verdict)?;
        }
        match table::lines(&self.report.members, room).join("\n") {
            table if table.is_empty() => Ok(()),
            table => print(format_args!("\n{table}")),
        }
    }

    fn print_details(&self, details: &Details) -> Result<(), CliError> {
        let has_failed = self.report.reason.outcome() != Some(Outcome::Success);
        if has_failed && self.release.is_none() && self.report.blockers.len() > 1 {
            print("\nIn the way:")?;
            for blocker in &self.report.blockers {
                print(format_args!("  {}", text::sanitize(&blocker.to_string(), 1000)))?;
            }
        }
        if !details.warnings.is_empty() {
            print("\nWarning events:")?;
            for warning in &details.warnings {
                let object = text::sanitize(&warning.object, 320);
                print(format_args!("  {object}: {}: {}", warning.reason, warning.message))?;
            }
        }
        for log in &details.logs {
            let pod = text::sanitize(&log.pod, 253);
            print(format_args!(
                "\nLast log lines of Pod/{pod}, container {}:",
                log.container
            ))?;
            for line in &log.lines {
                print(format_args!("  | {line}"))?;
            }
        }
        Ok(())
    }

    fn write_line(&mut self, kind: LineKind) {
        self.next_line = LineKind::Heartbeat;
        self.next_line_at = Instant::now() + HEARTBEAT_INTERVAL;
        let written = match self.output {
            Output::Json => self.print_event(kind, &Details::default()),
            Output::Text => self.print_line(kind),
        };
        self.note_written(written);
    }

    fn note_written(&mut self, outcome: Result<(), CliError>) {
        if let Err(failure) = outcome {
            self.write_failure = Some(failure);
        }
    }

    fn clock(&self) -> String {
        format!("{:>5}", table::clock(self.began.elapsed().as_secs()))
    }

    fn print_line(&self, kind: LineKind) -> Result<(), CliError> {
        let reason = self.report.reason;
        let reason = match reason.outcome() {
            Some(Outcome::Success) => style(reason).green().bold(),
            Some(_) => style(reason).red().bold(),
            None => style(reason),
        };
        let still = if kind == LineKind::Heartbeat { "still " } else { "" };
        let line = format!(
            "{}  {still}{reason}: {}",
            self.clock(),
            text::sanitize(&self.report.message, 1500)
        );
        if self.to_stderr {
            print_remark(line);
            Ok(())
        } else {
            print(line)
        }
    }

    fn print_event(&self, kind: LineKind, details: &Details) -> Result<(), CliError> {
        let report = &self.report;
        let mut event = json!({
            "event": kind,
            "time": now().to_string(),
            "target": report.target,
            "reason": report.reason,
            "message": report.message,
            "progress": report.progress,
            "blockers": report.blockers,
            "revision": report.revision,
            "conditions": report.conditions,
            "warnings": details.warnings,
            "logs": details.logs,
        });
        if self.release.is_some() && kind == LineKind::Verdict {
            event["members"] = json!(report.members);
        }
        print_json(&event)
    }
}
