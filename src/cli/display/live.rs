//! The display on a terminal: the stages, a progress bar, the message and the other blockers, redrawn in place.

use std::time::Duration;

use console::{Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::{
    status_news::message_at,
    table::{self, Room},
};
use crate::{cli::ci_commands::defuse_text, library::Report, rules::MAX_MESSAGE, runtime::now, text};

const BLOCKERS: usize = 5;

/// Clears itself when dropped.
pub struct Live(ProgressBar);

impl Live {
    pub fn new(elapsed: Duration) -> Self {
        let target = ProgressDrawTarget::term_like_with_hz(Box::new(Term::buffered_stdout()), 10);
        let bar = ProgressBar::with_draw_target(None, target)
            .with_elapsed(elapsed)
            .with_finish(ProgressFinish::AndClear);
        bar.set_style(layout(false));
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar)
    }

    pub fn show_release(&self, title: &str, report: &Report) {
        let room = room_on_terminal();
        let fitted = |text: &str, taken: usize| {
            truncate_str(&shown(text, 400), room.columns.saturating_sub(taken), "…").into_owned()
        };
        self.0.set_prefix(style(fitted(title, 8)).bold().to_string());
        let reason = report.reason.to_string();
        let mut lines = vec![format!(
            "{}: {}",
            style(&reason).cyan(),
            fitted(&message_at(report, now()), reason.len() + 2)
        )];
        let below_heading = Room {
            rows: room.rows.saturating_sub(4),
            ..room
        };
        lines.extend(
            table::lines(&report.members, below_heading)
                .iter()
                .map(|line| defuse_text(line)),
        );
        self.0.set_message(lines.join("\n"));
    }

    pub fn show(&self, report: &Report) {
        let stage = |name: &str, reached: bool| {
            if reached {
                style(format!("✓ {name}")).green()
            } else {
                style(format!("· {name}")).dim()
            }
        };
        let stages = [
            stage("Armed", report.armed_at.is_some()),
            stage("Started", report.started_at.is_some()),
            stage("Done", false),
        ];
        self.0.set_prefix(format!(
            "{}  {}",
            style(shown(&report.target, 60)).bold(),
            stages.map(|stage| stage.to_string()).join("  ")
        ));

        let progress = if report.started_at.is_some() {
            report.progress
        } else {
            None
        };
        self.0.set_style(layout(progress.is_some()));
        let mut lines = Vec::new();
        if let Some(progress) = progress {
            self.0.set_length(progress.desired.max(1) as u64);
            self.0.set_position(report.new_ready.max(0) as u64);
            lines.push(format!("{}/{} updated and ready", report.new_ready, progress.desired));
        }
        lines.push(format!(
            "{}: {}",
            style(report.reason).cyan(),
            shown(&message_at(report, now()), MAX_MESSAGE)
        ));
        let width = usize::from(Term::stdout().size().1).saturating_sub(3);
        let blockers = report
            .blockers
            .iter()
            // The message tells of the first.
            .skip(1)
            .take(BLOCKERS)
            .map(|blocker| shown(&blocker.to_string(), 400));
        lines.extend(blockers.map(|blocker| format!("  {}", style(truncate_str(&blocker, width, "…")).yellow())));
        self.0.set_message(lines.join("\n"));
    }
}

/// The last column stays empty, because some terminals wrap a line that fills it.
pub fn room_on_terminal() -> Room {
    let (rows, columns) = Term::stdout().size();
    Room {
        columns: usize::from(columns).saturating_sub(1).max(1),
        rows: rows.into(),
    }
}

/// A CI job may have a terminal too.
fn shown(text: &str, limit: usize) -> String {
    defuse_text(&text::sanitize(text, limit))
}

fn layout(with_bar: bool) -> ProgressStyle {
    let bar = if with_bar { "{bar:30.green/dim} " } else { "" };
    let style = ProgressStyle::with_template(&format!("{{spinner}} {{prefix}}  {{elapsed}}\n{bar}{{msg}}"));
    style.unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Drop for Live {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
