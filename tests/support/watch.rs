//! Follows one run, whatever reports it, and holds every report to the contract.
//!
//! To show that a run still waits, a test waits for a report that proves its change was seen, and
//! checks that the run is not over.

use std::time::Instant;

use serde_json::Value;

use super::{WAIT_TIMEOUT, condition, items};

const CONDITIONS: [&str; 6] = ["StableBeforeStarting", "Started", "Done", "Error", "Ready", "Stalled"];
pub const SUCCESSES: [&str; 4] = ["RolledOut", "Partitioned", "Unchanged", "Unverified"];

/// A run's state at one moment: `reason`, `message`, `progress`, `blockers` and `conditions`.
#[derive(Clone, Default)]
pub struct Report(pub Value);

impl Report {
    pub fn reason(&self) -> &str {
        self.0["reason"].as_str().unwrap_or_default()
    }

    pub fn message(&self) -> &str {
        self.0["message"].as_str().unwrap_or_default()
    }

    pub fn condition(&self, kind: &str) -> &Value {
        condition(&self.0, kind)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.condition(kind)["status"] == "True"
    }

    /// Desired, updated and ready.
    pub fn progress(&self) -> [u64; 3] {
        ["desired", "updated", "ready"].map(|count| self.0["progress"][count].as_u64().unwrap_or(0))
    }

    pub fn blockers(&self) -> &[Value] {
        items(&self.0["blockers"])
    }

    pub fn blocker(&self, name: &str) -> Option<&Value> {
        self.blockers().iter().find(|blocker| blocker["name"] == name)
    }

    /// Whether the message or a blocker has this name or number, and not only as part of a longer one.
    pub fn mentions(&self, fact: &str) -> bool {
        let text = format!("{} {}", self.message(), self.0["blockers"]);
        text.match_indices(fact).any(|(start, _)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && !text[start + fact.len()..].starts_with(char::is_alphanumeric)
        })
    }

    #[track_caller]
    pub fn assert_mentions(&self, facts: &[&str]) -> &Self {
        facts
            .iter()
            .for_each(|fact| assert!(self.mentions(fact), "{fact:?} is not mentioned"));
        self
    }

    /// Whole seconds from a Kubernetes timestamp to the verdict.
    pub fn seconds_to_done_from(&self, time: &Value) -> i64 {
        let seconds = |time: &Value| {
            time.as_str()
                .unwrap()
                .parse::<k8s_openapi::jiff::Timestamp>()
                .unwrap()
                .as_second()
        };
        seconds(&self.condition("Done")["lastTransitionTime"]) - seconds(time)
    }

    #[track_caller]
    fn assert_follows(&self, earlier: &Self) {
        for kind in CONDITIONS {
            assert!(!self.condition(kind).is_null(), "the {kind} condition is missing");
            assert!(self.is(kind) || !earlier.is(kind), "{kind} went back from True");
        }
        assert!(
            !earlier.is("Done") || self.reason() == earlier.reason(),
            "the verdict changed after Done"
        );
        assert_eq!(self.condition("Done")["reason"], self.reason());
        assert_eq!(self.condition("Done")["message"], self.message());
        assert!(!self.message().is_empty(), "there is no message");
        assert!(self.blockers().len() <= 10, "there are too many blockers");
        let expected = match (self.is("Done"), SUCCESSES.contains(&self.reason())) {
            (false, _) => ["Unknown", "False", "False"],
            (true, true) => ["False", "True", "False"],
            (true, false) => ["True", "False", "True"],
        };
        let found = ["Error", "Ready", "Stalled"].map(|kind| self.condition(kind)["status"].as_str().unwrap());
        assert_eq!(found, expected, "Error, Ready and Stalled disagree with Done");
        assert!(
            !self.is("Done") || self.condition("Error")["reason"] == self.reason(),
            "Error has another reason"
        );
    }
}

/// Yields a run's reports in order; None if none comes by the deadline.
pub type Source = Box<dyn FnMut(Instant) -> Option<Report> + Send>;

pub struct Watch {
    source: Source,
    /// Every report received so far.
    pub history: Vec<Report>,
}

impl Watch {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            history: Vec::new(),
        }
    }

    /// The newest report that has arrived.
    #[track_caller]
    pub fn latest(&mut self) -> Report {
        while self.receive(Instant::now()) {}
        self.last()
    }

    /// Waits for a report that passes the test, beginning with the one last seen.
    #[track_caller]
    pub fn until(&mut self, expected: &str, test: impl Fn(&Report) -> bool) -> Report {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        while !self.history.last().is_some_and(&test) {
            assert!(
                !self.last().is("Done"),
                "expected {expected}, but the run ended {}",
                self.last().reason()
            );
            assert!(self.receive(deadline), "expected {expected}, but it never came");
        }
        self.last()
    }

    /// As `until`, and the run is not over.
    #[track_caller]
    pub fn waits(&mut self, expected: &str, test: impl Fn(&Report) -> bool) -> Report {
        let report = self.until(expected, test);
        self.assert_not_done();
        report
    }

    #[track_caller]
    pub fn waits_as(&mut self, reason: &str) -> Report {
        // A run whose first read is slow says so, under the reason WaitingForStable.
        self.waits(reason, |report| {
            report.reason() == reason && !report.message().starts_with("Reading ")
        })
    }

    #[track_caller]
    pub fn waits_naming(&mut self, facts: &[&str]) -> Report {
        self.waits(&format!("a report naming {facts:?}"), |report| {
            facts.iter().all(|fact| report.mentions(fact))
        })
    }

    #[track_caller]
    pub fn until_armed(&mut self) -> Report {
        self.until("StableBeforeStarting", |report| report.is("StableBeforeStarting"))
    }

    #[track_caller]
    pub fn until_started(&mut self) -> Report {
        self.until("Started", |report| report.is("Started"))
    }

    #[track_caller]
    pub fn assert_not_done(&mut self) {
        let latest = self.latest();
        assert!(
            !latest.is("Done"),
            "the run should be waiting, but it ended {}",
            latest.reason()
        );
    }

    /// Waits for the verdict, which must have this reason.
    #[track_caller]
    pub fn ends(&mut self, reason: &str) -> Report {
        let verdict = self.until(reason, |report| report.is("Done"));
        assert_eq!(verdict.reason(), reason, "wrong verdict");
        verdict
    }

    fn last(&self) -> Report {
        self.history.last().cloned().unwrap_or_default()
    }

    #[track_caller]
    fn receive(&mut self, deadline: Instant) -> bool {
        let Some(report) = (self.source)(deadline) else {
            return false;
        };
        let earlier = self.last();
        self.history.push(report);
        self.last().assert_follows(&earlier);
        true
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The watch reported:");
            self.history
                .iter()
                .for_each(|report| eprintln!("  {}: {}", report.reason(), report.message()));
            eprintln!("Its last status: {}", self.last().0);
        }
    }
}
