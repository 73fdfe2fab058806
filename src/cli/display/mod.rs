//! Showing a run: live on a terminal, a line for each change in a pipe, or JSON.

mod live;
mod member_news;
mod status_news;
mod table;
mod verdict;

use std::{io::IsTerminal, time::Duration};

use live::Live;
use member_news::MemberNews;
use serde_json::{Value, json};
use status_news::StatusNews;
use table::Room;
pub use table::shortened;
use tokio::time::Instant;
pub use verdict::{title, verdict_line};

use super::{
    args::{Output, OutputArgs},
    ending::{RunEnding, RunResult, status_event},
    error::Exit,
    output::{print_error, print_remark, show, show_json},
};
use crate::{api::Reason, library::Report, run::Transition, runtime::now, text};

/// CI systems end a job that stays silent.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(30);
/// A first read that takes longer than this is worth a word.
const FIRST_HEARTBEAT: Duration = Duration::from_secs(2);

/// A pod goes through several states in a second, and a reader wants only the last.
const LINE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineKind {
    Status,
    Heartbeat,
}

/// Where the lines go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Channel {
    Stdout,
    Stderr,
    /// With `--quiet`, the one line is printed when the command ends.
    Nowhere,
}

/// What only the display of a release has.
struct ReleaseDisplay {
    title: String,
    news: MemberNews,
}

pub struct Display {
    output: Output,
    channel: Channel,
    /// This is the name that `wait` was given.
    watch: Option<String>,
    /// This is like `[web] ` if several watches share the output, and is otherwise empty.
    tag: String,
    is_introduced: bool,
    live: Option<Live>,
    began: Instant,
    heartbeat_at: Instant,
    /// This is set while a change is waiting for its line, or the live display for its next second.
    update_at: Option<Instant>,
    news: StatusNews,
    report: Report,
    release: Option<ReleaseDisplay>,
}

impl Display {
    /// The clock counts from `began`.
    pub fn new(args: &OutputArgs, began: Instant) -> Self {
        Self {
            output: args.output,
            channel: if args.quiet { Channel::Nowhere } else { Channel::Stdout },
            watch: None,
            tag: String::new(),
            is_introduced: false,
            live: None,
            began,
            heartbeat_at: Instant::now() + FIRST_HEARTBEAT,
            update_at: None,
            news: StatusNews::default(),
            report: Report::default(),
            release: None,
        }
    }

    /// For a command whose standard output is its result.
    pub fn beside_stdout() -> Self {
        Self {
            channel: Channel::Stderr,
            ..Self::new(&OutputArgs::default(), Instant::now())
        }
    }

    pub fn of_watch(mut self, name: &str, is_one_of_several: bool) -> Self {
        self.watch = Some(name.into());
        if is_one_of_several {
            self.tag = format!("[{}] ", text::sanitize(name, 300));
        }
        self
    }

    /// `title` is like "Release shop in namespace shop".
    pub fn show_as_release(&mut self, title: &str) {
        self.release = Some(ReleaseDisplay {
            title: text::sanitize(title, 600),
            news: MemberNews::default(),
        });
    }

    /// Prints the first line, which says what is followed and where. Later calls do nothing.
    pub fn introduce(&mut self, line: &str) {
        if self.is_introduced {
            return;
        }
        self.is_introduced = true;
        if self.output == Output::Text {
            self.write_text(&text::sanitize(line, 1500));
        }
        self.resume();
    }

    /// The first line of a release is an event in JSON too.
    pub fn introduce_release(&mut self, title: String, members: &str) {
        let line = text::sanitize(&format!("{title}: following {members}"), 1500);
        self.show_as_release(&title);
        if self.output == Output::Json {
            self.write_json(json!({"event": "release", "time": now().to_string(), "message": line}));
        }
        self.introduce(&line);
    }

    pub fn warn(&mut self, warning: impl std::fmt::Display) {
        self.live = None;
        print_error(format_args!("warning: {warning}"));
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
            if self.live.is_none() && (self.output == Output::Json || self.news.is_news(&self.report)) {
                self.write_line(LineKind::Status);
            }
            self.write_member_lines();
        }
    }

    fn show_progress(&mut self, report: Report) {
        let new_grace_period = report.grace_ends_at.filter(|_| self.report.grace_ends_at.is_none());
        self.keep(report);
        if self.release.is_some() {
            self.write_member_lines();
            if let (Some(ends_at), None, Output::Text) = (new_grace_period, &self.live, self.output) {
                let time_left = status_news::time_left(ends_at, now());
                self.write_status("", &format!("A member is failing. {time_left}"));
            }
        } else if self.output == Output::Json {
            self.write_line(LineKind::Status);
        } else if self.news.is_news(&self.report) {
            self.update_at.get_or_insert(Instant::now() + LINE_INTERVAL);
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

    fn draw(&mut self) {
        if self.live.is_some() && self.report.grace_ends_at.is_some() {
            self.update_at = Some(Instant::now() + LINE_INTERVAL);
        }
        match (&self.live, &self.release) {
            (Some(live), Some(release)) => live.show_release(&release.title, &self.report),
            (Some(live), None) => live.show(&self.report),
            (None, _) => {}
        }
    }

    fn is_on_terminal(&self) -> bool {
        let capable = std::io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        // Several watches cannot each redraw the terminal.
        capable && self.output == Output::Text && self.channel == Channel::Stdout && self.tag.is_empty()
    }

    fn write_member_lines(&mut self) {
        let Some(release) = &mut self.release else { return };
        let news = release.news.take(&self.report.members);
        if self.live.is_some() || news.is_empty() {
            return;
        }
        self.heartbeat_at = Instant::now() + HEARTBEAT_INTERVAL;
        let with_namespace = table::spans_namespaces(&self.report.members);
        for member in news {
            match self.output {
                Output::Text => {
                    let line = member_news::line(&member, with_namespace);
                    self.write_text(&format!("{}  {}{line}", self.clock(), self.tag));
                }
                Output::Json => {
                    self.write_json(json!({"event": "member", "time": now().to_string(), "member": member}))
                }
            }
        }
    }

    /// Waits until a change or a heartbeat is due, and prints it. This is safe to cancel.
    pub async fn keep_alive(&mut self) {
        tokio::time::sleep_until(self.update_at.unwrap_or(self.heartbeat_at).min(self.heartbeat_at)).await;
        let has_update = self.update_at.take().is_some();
        let is_silent = self.heartbeat_at <= Instant::now();
        if is_silent {
            self.heartbeat_at = Instant::now() + HEARTBEAT_INTERVAL;
        }
        if self.report.message.is_empty() {
            return;
        }
        if self.live.is_some() {
            self.draw();
        } else if has_update && self.news.is_news(&self.report) {
            self.write_line(LineKind::Status);
        } else if is_silent {
            self.write_line(LineKind::Heartbeat);
        }
    }

    /// Shows the verdict as text. In JSON it is the command's last line, so if the command `goes_on`, it is shown as a
    /// status now.
    pub fn conclude(&mut self, run: &RunResult, goes_on: bool) {
        self.live = None;
        let Some(ending) = &run.ending else { return };
        if self.output == Output::Json {
            if goes_on {
                self.write_json(status_event("status", &run.report));
            }
            return;
        }
        let mut room = Room::UNLIMITED;
        // A release that has only reached the stage that was awaited has not succeeded.
        let is_own_verdict = run.report.done_at.is_some() && ending.exit == Exit::of(run.report.reason);
        match &self.release {
            Some(release) if self.is_on_terminal() && is_own_verdict => {
                self.write_text(&verdict::release_heading(&release.title, ending));
                room.columns = live::room_on_terminal().columns;
            }
            _ if self.is_on_terminal() => self.write_text(&verdict::in_lines(&verdict_line(ending, ""))),
            _ => self.write_text(&verdict_line(ending, &self.tag)),
        }
        for line in verdict::evidence(run, ending.exit, room) {
            if self.tag.is_empty() || !line.is_empty() {
                self.write_text(&format!("{}{line}", self.tag));
            }
        }
    }

    /// Shows that one of several watches cannot be followed any further.
    pub fn conclude_with_error(&self, ending: &RunEnding) {
        if self.output == Output::Text && self.channel == Channel::Stdout {
            self.write_text(&verdict_line(ending, &self.tag));
        } else {
            print_error(format_args!("{}{}", self.tag, ending.message));
        }
    }

    /// Clears the terminal. A run that had no verdict gets the report that was shown last.
    pub fn close(self, mut run: RunResult) -> RunResult {
        if run.report == Report::default() {
            run.report = self.report;
        }
        run
    }

    pub fn seconds(&self) -> u64 {
        self.began.elapsed().as_secs()
    }

    fn write_line(&mut self, kind: LineKind) {
        self.update_at = None;
        self.heartbeat_at = Instant::now() + HEARTBEAT_INTERVAL;
        let message = self.news.message(&self.report, now());
        self.news.note(&self.report);
        let (event, still) = match kind {
            LineKind::Status => ("status", ""),
            LineKind::Heartbeat => ("heartbeat", "still "),
        };
        match self.output {
            Output::Json => self.write_json(status_event(event, &self.report)),
            Output::Text => self.write_status(still, &message),
        }
    }

    fn write_status(&self, still: &str, message: &str) {
        let (clock, reason, message) = (self.clock(), self.report.reason, text::sanitize(message, 1500));
        self.write_text(&format!("{clock}  {still}{reason}: {}{message}", self.tag));
    }

    fn clock(&self) -> String {
        format!("{:>5}", table::clock(self.seconds()))
    }

    fn write_text(&self, line: &str) {
        match self.channel {
            Channel::Stdout => show(line),
            Channel::Stderr => print_remark(line),
            Channel::Nowhere => {}
        }
    }

    fn write_json(&self, mut event: Value) {
        if let Some(watch) = &self.watch {
            event["watch"] = json!(watch);
        }
        if self.channel == Channel::Stdout {
            show_json(&event);
        }
    }
}
