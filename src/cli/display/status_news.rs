//! In a pipe, a status gets a line only if it tells the reader something new.

use std::collections::HashSet;

use k8s_openapi::jiff::Timestamp;

use crate::{api::Reason, history::in_words, library::Report, run::grace_sentence, text};

#[derive(Default)]
pub struct StatusNews {
    /// A pod that keeps crashing goes round the same few states, and each is worth one line.
    told: HashSet<Gist>,
    last_message: String,
}

/// A message begins with its cause. The rest is evidence, such as the name of a pod.
#[derive(PartialEq, Eq, Hash)]
struct Gist {
    reason: Reason,
    cause: String,
    is_started: bool,
    is_in_grace_period: bool,
}

impl StatusNews {
    pub fn is_news(&self, report: &Report) -> bool {
        !self.told.contains(&Gist::of(report))
    }

    pub fn note(&mut self, report: &Report) {
        // It is news that a run is held up, and so is whatever state it is in afterwards.
        let goes_round = |reason| matches!(reason, Reason::Progressing | Reason::Settling);
        self.told
            .retain(|told| told.reason == report.reason || (goes_round(told.reason) && goes_round(report.reason)));
        self.told.insert(Gist::of(report));
        self.last_message.clone_from(&report.message);
    }

    /// Returns the text for a line. A message that was the last one printed is cut down to its cause.
    pub fn message(&self, report: &Report, now: Timestamp) -> String {
        if report.message != self.last_message || !report.message.contains(". ") {
            return message_at(report, now);
        }
        let cause = text::first_sentence(&report.message);
        match report.grace_ends_at {
            Some(ends_at) => format!("{cause}. {}", time_left(ends_at, now)),
            None => format!("{cause}."),
        }
    }
}

impl Gist {
    fn of(report: &Report) -> Self {
        Self {
            reason: report.reason,
            cause: text::first_sentence(&report.message).into(),
            is_started: report.started_at.is_some(),
            is_in_grace_period: report.grace_ends_at.is_some(),
        }
    }
}

/// Returns the message with the time that is left of its grace period, in place of the time of day.
pub fn message_at(report: &Report, now: Timestamp) -> String {
    match report.grace_ends_at {
        Some(ends_at) => report
            .message
            .replace(&grace_sentence(ends_at), &time_left(ends_at, now)),
        None => report.message.clone(),
    }
}

pub fn time_left(ends_at: Timestamp, now: Timestamp) -> String {
    match ends_at.duration_since(now).as_secs_f64().round() {
        seconds if seconds >= 1. => format!("The grace period has {} left.", in_words(seconds as u64)),
        _ => "The grace period is over, so the run fails if this goes on.".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(reason: Reason, message: &str) -> Report {
        Report {
            reason,
            message: message.into(),
            ..Report::default()
        }
    }

    #[test]
    fn a_crash_loop_gets_its_lines_once_but_the_end_of_an_outage_is_news() {
        use Reason::{Disconnected, Progressing, Settling};
        let mut news = StatusNews::default();
        for (reason, message, is_news) in [
            (Progressing, "web: 0/1 pods ready.", true),
            (Settling, "web is stable.", true),
            (Progressing, "web is crashing. Pod/a reports Crashed.", true),
            (Progressing, "web is crashing. Pod/a reports CrashLoopBackOff.", false),
            (Settling, "web is stable.", false),
            (Progressing, "web is crashing. Pod/b reports Crashed.", false),
            (Disconnected, "Cannot read pods.", true),
            (Progressing, "web is crashing. Pod/b reports Crashed.", true),
            (Disconnected, "Cannot read pods.", true),
        ] {
            let report = report(reason, message);
            assert_eq!(news.is_news(&report), is_news, "{report}");
            news.note(&report);
        }
    }

    #[test]
    fn a_grace_period_is_shown_with_the_time_left() {
        let at = |seconds| Timestamp::from_second(seconds).unwrap();
        let report = Report {
            grace_ends_at: Some(at(100)),
            ..report(
                Reason::Progressing,
                &format!("It fails. {} Look.", grace_sentence(at(100))),
            )
        };
        assert_eq!(
            message_at(&report, at(35)),
            "It fails. The grace period has 1m05s left. Look."
        );
        assert!(message_at(&report, at(101)).contains("is over"));

        let mut news = StatusNews::default();
        assert!(news.message(&report, at(65)).ends_with("35s left. Look."));
        news.note(&report);
        assert_eq!(news.message(&report, at(95)), "It fails. The grace period has 5s left.");
    }
}
