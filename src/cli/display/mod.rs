//! Showing a run: live on a terminal, a line for each change in a pipe, or JSON.

mod live;

use std::{io::IsTerminal, time::Duration};

use console::style;
use live::Live;
use serde_json::json;
use tokio::time::Instant;

use super::{
    args::Output,
    details::Details,
    error::CliError,
    output::{print, print_json, print_remark},
};
use crate::{api::Outcome, library::Report, runtime::now, text};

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

pub struct Display {
    output: Output,
    to_stderr: bool,
    live: Option<Live>,
    began: Instant,
    next_line_at: Instant,
    /// This is a status if a change is waiting for its line, and otherwise a heartbeat.
    next_line: LineKind,
    report: Report,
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
            write_failure: None,
        }
    }

    /// Leaves the terminal to another program; plain lines go on.
    pub fn pause(&mut self) {
        if self.live.take().is_some() {
            self.write_line(LineKind::Status);
        }
    }

    pub fn resume(&mut self) {
        let capable = std::io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        self.live = (capable && self.output == Output::Text).then(|| Live::new(self.began.elapsed()));
        if let Some(live) = &self.live
            && !self.report.message.is_empty()
        {
            live.show(&self.report);
        }
    }

    /// Keeps a report that is worth a line only if no other follows soon.
    pub fn show_if_slow(&mut self, report: Report) {
        self.keep(report);
    }

    /// Shows a new stage or reason at once.
    pub fn show_stage(&mut self, report: Report) {
        // One event may take a run through several and they share a line.
        if report != self.report {
            self.keep(report);
            if self.live.is_none() {
                self.write_line(LineKind::Status);
            }
        }
    }

    pub fn show_progress(&mut self, report: Report) {
        let has_new_message = report.message != self.report.message;
        self.keep(report);
        if self.output == Output::Json {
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
        } else if last.message != report.message || last.progress != report.progress || last.blockers != report.blockers
        {
            self.show_progress(report);
        }
    }

    fn keep(&mut self, report: Report) {
        if let Some(live) = &self.live {
            live.show(&report);
        }
        self.report = report;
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
            self.print_line(LineKind::Verdict)?;
            self.print_details(details)?;
        }
        self.write_failure.take().map_or(Ok(()), Err)
    }

    fn print_details(&self, details: &Details) -> Result<(), CliError> {
        if self.report.reason.outcome() != Some(Outcome::Success) && self.report.blockers.len() > 1 {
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
        if let Err(failure) = written {
            self.write_failure = Some(failure);
        }
    }

    fn print_line(&self, kind: LineKind) -> Result<(), CliError> {
        let (seconds, reason) = (self.began.elapsed().as_secs(), self.report.reason);
        let reason = match reason.outcome() {
            Some(Outcome::Success) => style(reason).green().bold(),
            Some(_) => style(reason).red().bold(),
            None => style(reason),
        };
        let still = if kind == LineKind::Heartbeat { "still " } else { "" };
        let line = format!(
            "{:2}:{:02}  {still}{reason}: {}",
            seconds / 60,
            seconds % 60,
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
        print_json(&json!({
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
        }))
    }
}
