//! What a command has learned so far. It outlasts an error and a signal, so that those are reported with it.

use serde::Serialize;
use tokio::time::Instant;

use crate::{
    api::Reference,
    cli::{
        args::{AwaitedStage, ClusterArgs, VerdictCommand},
        connect::{Connection, given},
        details::Details,
        error::{CliError, Exit},
        kubectl_flags::KubectlFlags,
    },
    library::Report,
    rules::Verdict,
    runtime::stored_watch::WatchKind,
    text,
};

pub struct Transcript {
    pub command: VerdictCommand,
    pub began: Instant,
    /// A cluster-scoped target has none, and neither has a command that ends before it knows one.
    pub namespace: Option<String>,
    pub context: Option<String>,
    pub kubectl: KubectlFlags,
    /// `wait` has one for each watch, and `check` has none.
    pub runs: Vec<RunResult>,
    pub objects: Vec<CheckedObject>,
}

pub struct RunResult {
    /// This is like `Deployment/web` or `Release shop`, or is a watch's name as it was typed.
    pub label: String,
    pub followed: Followed,
    /// This is the latest report.
    pub report: Report,
    pub details: Details,
    pub ending: Option<RunEnding>,
}

pub enum Followed {
    Target {
        requires: Vec<Reference>,
    },
    Release,
    Watch {
        /// A bare name has no kind until the watch is found.
        kind: Option<WatchKind>,
        name: String,
        stage: AwaitedStage,
        /// The first status that was seen had the verdict.
        was_already_done: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunEnding {
    pub exit: Exit,
    /// Besides the reasons of a run, there are those of errors, of stages and of `check`.
    pub reason: String,
    pub message: String,
    /// This counts from the start of the program.
    pub seconds: u64,
}

/// A line of `check`.
#[derive(Serialize)]
pub struct CheckedObject {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub verdict: Verdict,
    pub message: String,
    /// This is empty on a line that is about no object's state.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rule: String,
}

impl Transcript {
    pub fn new(command: VerdictCommand, cluster: &ClusterArgs) -> Self {
        Self {
            command,
            began: Instant::now(),
            namespace: given(&cluster.namespace).map(String::from),
            context: given(&cluster.context).map(String::from),
            kubectl: KubectlFlags::of(cluster),
            runs: Vec::new(),
            objects: Vec::new(),
        }
    }

    /// Notes the context and its namespace early, so that an error can name them too. A kubeconfig that cannot be used is
    /// reported later, when the command connects.
    pub async fn locate(&mut self, connection: &Connection) {
        if connection.can_be_read_again()
            && let Ok(context) = connection.context().await
        {
            self.context = context.name;
            self.namespace = self.namespace.take().or(context.namespace);
        }
    }

    pub fn seconds(&self) -> u64 {
        self.began.elapsed().as_secs()
    }
}

impl RunResult {
    pub fn new(label: &str, followed: Followed) -> Self {
        Self {
            label: text::sanitize(label, 400),
            followed,
            report: Report::default(),
            details: Details::default(),
            ending: None,
        }
    }

    pub fn end(&mut self, ending: RunEnding, report: Report, details: Details) {
        self.ending = Some(ending);
        self.report = report;
        self.details = details;
    }

    pub fn is_release(&self) -> bool {
        match self.followed {
            Followed::Target { .. } => false,
            Followed::Release => true,
            Followed::Watch { kind, .. } => kind == Some(WatchKind::ReleaseWatch),
        }
    }

    pub fn was_already_done(&self) -> bool {
        matches!(
            self.followed,
            Followed::Watch {
                was_already_done: true,
                ..
            }
        )
    }

    /// Says so if the verdict is older than the wait, because a pipeline that is run again may take it for a new one.
    pub fn age_remark(&self) -> Option<String> {
        let Followed::Watch {
            name,
            stage,
            was_already_done: true,
            ..
        } = &self.followed
        else {
            return None;
        };
        let done_at = self.report.done_at?.strftime("%Y-%m-%dT%H:%M:%SZ");
        let advice = match stage {
            AwaitedStage::Done => "It says nothing of a later change",
            AwaitedStage::Armed | AwaitedStage::Started => "Its run is over, and will see no further change",
        };
        let remark = format!(
            "{name} reached its verdict ({}) at {done_at}, before this wait began. {advice}; create a new watch for that.",
            self.report.reason
        );
        Some(text::sanitize(&remark, 600))
    }
}

impl RunEnding {
    pub fn of_report(report: &Report, seconds: u64) -> Self {
        Self {
            exit: Exit::of(report.reason),
            reason: report.reason.to_string(),
            message: report.message.clone(),
            seconds,
        }
    }

    pub fn of_error(error: &CliError, kubectl: &KubectlFlags, seconds: u64) -> Self {
        Self {
            exit: error.exit(),
            reason: error.reason(),
            message: error.message(kubectl),
            seconds,
        }
    }
}

impl CheckedObject {
    pub fn kind_and_name(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    /// Returns text like `Deployment/web in shop`.
    pub fn label(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{} in {namespace}", self.kind_and_name()),
            None => self.kind_and_name(),
        }
    }
}
