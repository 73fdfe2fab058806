//! Showing a run: live on a terminal, a line for each change in a pipe, or JSON.

mod live;

use std::{
    io::{IsTerminal, Write},
    time::Duration,
};

use console::style;
use live::Live;
use serde_json::json;
use tokio::time::Instant;

use super::{args::Output, details::Details, print};
use crate::{
    api::{Outcome, RolloutWatchStatus},
    observe::now,
    stages, text,
};

/// CI systems end a job that stays silent.
const SIGN_OF_LIFE: Duration = Duration::from_secs(30);
/// A first read that takes longer than this is worth a word.
const FIRST_SIGN: Duration = Duration::from_secs(2);

/// A pod goes through several states in a second, and a reader wants only the last.
const LINE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Display {
    output: Output,
    to_stderr: bool,
    live: Option<Live>,
    began: Instant,
    next_sign: Instant,
    /// Whether a change is waiting for its line.
    untold: bool,
    status: RolloutWatchStatus,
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
            next_sign: began + FIRST_SIGN,
            untold: false,
            status: Default::default(),
        }
    }

    /// Leaves the terminal to another program; plain lines go on.
    pub fn pause(&mut self) {
        if self.live.take().is_some() {
            self.write_line("status");
        }
    }

    pub fn resume(&mut self) {
        let capable = std::io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        self.live = (capable && self.output == Output::Text).then(|| Live::new(self.began.elapsed()));
        self.live.iter().filter(|_| !self.status.message.is_empty()).for_each(|live| live.show(&self.status));
    }

    pub fn show(&mut self, status: &RolloutWatchStatus) {
        let before = std::mem::replace(&mut self.status, status.clone());
        let stages = |it: &RolloutWatchStatus| {
            (stages::is_unread(it), it.reason, it.armed_at.is_some(), it.started_at.is_some())
        };
        let told = stages(&before) == stages(status) && before.message == status.message;
        let listed = before.progress == status.progress && before.blockers == status.blockers;
        match &self.live {
            Some(live) => live.show(status),
            None if stages::is_unread(status) || (told && (listed || self.output == Output::Text)) => {}
            None if self.output == Output::Json || stages(&before) != stages(status) => self.write_line("status"),
            None => {
                self.next_sign = self.next_sign.min(Instant::now() + LINE_INTERVAL);
                self.untold = true;
            }
        }
    }

    /// Waits until a change or a sign of life is due, and gives it. Safe to cancel.
    pub async fn keep_alive(&mut self) {
        tokio::time::sleep_until(self.next_sign).await;
        self.next_sign = Instant::now() + SIGN_OF_LIFE;
        if self.live.is_none() && !self.status.message.is_empty() {
            self.write_line(if self.untold { "status" } else { "heartbeat" });
        }
    }

    pub fn conclude(&mut self, status: &RolloutWatchStatus, details: &Details) {
        (self.live, self.status) = (None, status.clone());
        if self.output == Output::Json {
            return self.write_json("verdict", details);
        }
        self.write_line("verdict");
        if status.reason.outcome() != Some(Outcome::Success) && status.blockers.len() > 1 {
            print("\nIn the way:");
            status
                .blockers
                .iter()
                .for_each(|blocker| print(format_args!("  {}", text::sanitize(&blocker.to_string(), 1000))));
        }
        if !details.warnings.is_empty() {
            print("\nWarning events:");
            details
                .warnings
                .iter()
                .for_each(|it| print(format_args!("  {}: {}: {}", it.object, it.reason, it.message)));
        }
        for log in &details.logs {
            print(format_args!("\nLast log lines of Pod/{}, container {}:", log.pod, log.container));
            // The bar keeps a line such as "::error::" from being read as a CI system's command.
            log.lines.iter().for_each(|line| print(format_args!("  | {line}")));
        }
    }

    fn write_line(&mut self, event: &str) {
        self.untold = false;
        self.next_sign = Instant::now() + SIGN_OF_LIFE;
        if self.output == Output::Json {
            return self.write_json(event, &Details::default());
        }
        let (seconds, reason) = (self.began.elapsed().as_secs(), self.status.reason);
        let reason = match reason.outcome() {
            Some(Outcome::Success) => style(reason).green().bold(),
            Some(_) => style(reason).red().bold(),
            None => style(reason),
        };
        let still = if event == "heartbeat" { "still " } else { "" };
        let line = format!(
            "{:2}:{:02}  {still}{reason}: {}",
            seconds / 60,
            seconds % 60,
            text::sanitize(&self.status.message, 1500)
        );
        if self.to_stderr { drop(writeln!(std::io::stderr(), "{line}")) } else { print(line) }
    }

    fn write_json(&self, event: &str, details: &Details) {
        let status = &self.status;
        print(json!({
            "event": event,
            "time": now().to_string(),
            "target": status.target,
            "reason": status.reason,
            "message": status.message,
            "progress": status.progress,
            "blockers": status.blockers,
            "revision": status.revision,
            "conditions": stages::conditions(status),
            "warnings": details.warnings,
            "logs": details.logs,
        }));
    }
}
