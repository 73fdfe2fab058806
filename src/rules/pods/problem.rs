//! A problem is one thing that a pod's own status shows to be wrong.

use k8s_openapi::jiff::Timestamp;

use crate::text;

const MAX_PROBLEM_MESSAGE: usize = 300;

#[derive(Debug)]
pub struct PodProblem {
    pub class: ProblemClass,
    /// The name is empty if the problem is the whole pod's.
    pub container: Box<str>,
    pub reason: String,
    pub message: String,
    /// This becomes the headline of its finding, and may be empty.
    pub headline: Box<str>,
    /// A container that restarted because of a reboot or an edit has no crash.
    pub crash: Option<Crash>,
}

/// The variants are ordered from mildest to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemClass {
    /// The pod's image or resources were changed in place, and the kubelet has not applied that.
    EditPending,
    /// A container has restarted, and is up or on its way up.
    Restarted,
    Starting,
    Unready,
    Unschedulable,
    Crashing,
    Misconfigured,
    Unpullable,
    InvalidImage,
    /// An eviction, a preemption or a deadline ended the pod.
    Stopped,
    /// The kubelet refused to run the pod.
    Rejected,
}

/// This is the latest crash of one container.
#[derive(Clone, Copy, Debug)]
pub struct Crash {
    /// The first crash is number 1. The number stays the same through the back-off and the next try.
    pub number: i64,
    pub exit_code: Option<i64>,
    pub ran_out_of_memory: bool,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    pub will_be_retried: bool,
    /// This is true if the container has a probe or a hook that may have killed it. Only an Event can tell.
    pub may_be_a_kill: bool,
}

impl PodProblem {
    pub fn new(class: ProblemClass, container: &str, reason: &str, message: &str) -> Self {
        let message = message.trim_end().trim_end_matches('.');
        let message = match (container, message) {
            ("", _) => message.into(),
            (_, "") => format!("container {container}"),
            _ => format!("container {container}: {message}"),
        };
        Self {
            class,
            container: container.into(),
            reason: text::sanitize(reason, 63),
            message: text::sanitize(&message, MAX_PROBLEM_MESSAGE),
            headline: Box::default(),
            crash: None,
        }
    }

    pub fn headlined(self, headline: &str) -> Self {
        Self {
            headline: text::sanitize(headline, MAX_PROBLEM_MESSAGE).into(),
            ..self
        }
    }

    /// Returns the message, unless that only names the container.
    pub fn detail(&self) -> &str {
        if self.message.strip_prefix("container ") == Some(&self.container) {
            ""
        } else {
            &self.message
        }
    }

    /// Describes the problem with none of the pod's free text.
    pub fn facts(&self, restarts: i64) -> String {
        let container = text::word(&self.container).map(|name| format!("container {name}"));
        let exit = self.crash.and_then(|crash| {
            let how = if crash.ran_out_of_memory { " (OOMKilled)" } else { "" };
            let restarts = text::counted(restarts, "restart");
            Some(format!("exited with code {}{how}, {restarts}", crash.exit_code?))
        });
        container.into_iter().chain(exit).collect::<Vec<_>>().join(": ")
    }

    pub fn crashed_at(&self) -> Option<Timestamp> {
        self.crash?.finished
    }
}
