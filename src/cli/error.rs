//! The ways in which a command can end, and their exit codes.

use std::{io, path::PathBuf};

use rustix::process::Signal;

use super::{
    client::{CredentialError, KubeconfigError, kubeconfig::KubeconfigFileError},
    documents::DocumentError,
    kubectl_flags::KubectlFlags,
    manifest::ManifestError,
    release_error::ReleaseError,
    rule_files::RuleFileError,
};
use crate::{
    api::{DurationError, Outcome, Reason, SpecError},
    api_error::ApiError,
    library,
    run::{InvalidSpec, Unavailable},
    runtime::stored_watch::WatchKind,
    text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    Failure,
    BadInput,
    OutOfTime,
    CommandFailed,
    NoAccess,
    Signal(i32),
}

impl Exit {
    pub fn of(reason: Reason) -> Self {
        match reason.outcome() {
            _ if reason == Reason::InvalidSpec => Self::BadInput,
            _ if reason == Reason::CommandFailed => Self::CommandFailed,
            Some(Outcome::Success) => Self::Success,
            Some(Outcome::OutOfTime) => Self::OutOfTime,
            Some(Outcome::Failure) | None => Self::Failure,
        }
    }

    /// The first three words are those of `history`.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure | Self::CommandFailed => "failure",
            Self::OutOfTime => "timeout",
            Self::BadInput | Self::NoAccess => "error",
            Self::Signal(_) => "interrupted",
        }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::BadInput => 2,
            Self::OutOfTime => 3,
            Self::CommandFailed => 4,
            Self::NoAccess => 5,
            Self::Signal(number) => 128_u8.saturating_add(number as u8),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    /// clap has refused the command line.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Report(#[from] ReportError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error("cannot read the kubeconfig {0}")]
    KubeconfigFile(#[from] KubeconfigFileError),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error(transparent)]
    RuleFile(#[from] RuleFileError),
    #[error(transparent)]
    Release(#[from] ReleaseError),
    #[error(transparent)]
    Spec(#[from] InvalidSpec),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Command(#[from] CommandError),
    /// The apiserver refused the request for what it holds.
    #[error("{}", .0.message())]
    Rejected(ApiError),
    /// The target cannot be judged, for a cause other than access.
    #[error(transparent)]
    Target(Box<Unavailable>),
    #[error(transparent)]
    Rollout(#[from] library::Error),
    #[error("the command was not run")]
    CommandNotRun { verdict: Reason },
    #[error("{watch} ended {reason}: {message}")]
    EndedUnarmed {
        watch: String,
        reason: Reason,
        message: String,
    },
    #[error("{watch} has no verdict in time: {message}")]
    NoVerdictInTime { watch: String, message: String },
    #[error("{watch} began another run before this one had a verdict")]
    WatchReplaced { watch: String },
    #[error("{watch} was deleted before it had a verdict")]
    WatchDeleted { watch: String },
    #[error("interrupted; {what} goes on")]
    Interrupted { signal: i32, what: String },
    #[error("interrupted before anything was followed")]
    InterruptedEarly { signal: i32 },
    /// A report says this until the real one replaces it.
    #[error("rolloutwatch is still running, or was killed before it had a verdict")]
    Unfinished,
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    #[error("cannot listen for signals: {0}")]
    Signals(io::Error),
    #[error("cannot write to standard output: {0}")]
    Output(io::Error),
    #[error(transparent)]
    Unencodable(Box<dyn std::error::Error + Send + Sync>),
    #[cfg(feature = "controller")]
    #[error(transparent)]
    Controller(#[from] crate::controller::StartError),
    #[cfg(feature = "controller")]
    #[error(transparent)]
    SinksFile(#[from] super::sinks_file::SinksFileError),
}

/// Something is wrong with what the user typed. A `suggestion` is empty, or is like "; did you mean web?".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InputError {
    #[error("name a TARGET such as deploy/web, or a file with -f")]
    NoTarget,
    #[error("{0} is more than one TARGET; use -l for several, or --requires")]
    SeveralTargets(String),
    #[error("{0:?} is no TARGET; write one TYPE/NAME, such as deploy/web")]
    MalformedTarget(String),
    #[error("which {type_}? Write {type_}/NAME, or add -l SELECTOR or --all")]
    NoName { type_: String },
    #[error("give a name, or else -l or --all, but not both")]
    NameAndSelector,
    #[error("--requires {text}: a quote is not closed")]
    UnclosedQuote { text: String },
    #[error("--requires {text}: {cause}")]
    Requires { text: String, cause: String },
    #[error("the cluster serves no type {type_}{suggestion}")]
    UnknownType { type_: String, suggestion: String },
    #[error("--absent, --min-count, --exclude and --node-selector need a live TARGET, not a file")]
    LiveFlagsWithFile,
    #[error("-A takes a type, but {0} is one object; use -n for its namespace, or -l to choose by label")]
    NameInAllNamespaces(String),
    #[error("-A reads the cluster, but -f judges only what is in the file; give one of them")]
    FileInAllNamespaces,
    #[error("status has no baseline: it follows a change that is made already; to make one, use run")]
    BaselineWithStatus,
    #[error("no command follows --")]
    NoCommand,
    #[error("the manifest's namespace is {manifest}, but -n says {flag}")]
    NamespaceConflict { manifest: String, flag: String },
    #[error("--context needs a kubeconfig, and none was found")]
    ContextWithoutKubeconfig,
    #[error("the kubeconfig has no context {name}{suggestion}")]
    UnknownContext { name: String, suggestion: String },
    #[error("the cluster has no {0} resource; install the chart, or use run, status or release, which need none")]
    NotInstalled(WatchKind),
    #[error("wait takes the name of a RolloutWatch or a ReleaseWatch; to follow {0} itself, use status")]
    NotAWatch(String),
    #[error("namespace {namespace} has no {kind} {name}{suggestion}")]
    UnknownWatch {
        kind: WatchKind,
        namespace: String,
        name: String,
        suggestion: String,
    },
    #[error(transparent)]
    Duration(#[from] DurationError),
    #[error(transparent)]
    Selector(#[from] SpecError),
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("no kubeconfig was found, and this is no pod; set KUBECONFIG or use --kubeconfig")]
    NoKubeconfig,
    #[error("cannot use the kubeconfig: {0}")]
    Kubeconfig(#[from] KubeconfigError),
    #[error("cannot use the credentials: {0}")]
    Credentials(#[from] CredentialError),
    #[error("cannot use the credentials: the exec plugin did not finish in time")]
    LoginTimedOut,
    #[error("no access to the cluster: {0}")]
    Request(ApiError),
    #[error("no access to the cluster. {0}")]
    Target(Box<Unavailable>),
}

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("cannot write the report of {flag} to {}: {cause}", path.display())]
    Unwritable {
        flag: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("--junit and --summary both name {}; give each a file of its own", .0.display())]
    SameFile(PathBuf),
}

/// The user's command did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("cannot run {program}: {cause}")]
    NotStarted { program: String, cause: io::Error },
    #[error("the command {program} exited with code {code}")]
    Exited { program: String, code: i32 },
    #[error("the command {program} was ended by signal {signal}")]
    Killed { program: String, signal: i32 },
    #[error("the command {program} could not be waited for: {cause}")]
    Lost { program: String, cause: io::Error },
}

impl CliError {
    pub fn message(&self, kubectl: &KubectlFlags) -> String {
        let mut message = text::sanitize(&self.to_string(), 2000);
        kubectl.add_to(&mut message);
        message
    }

    /// Returns the word that stands for the error where a run would have its reason.
    pub fn reason(&self) -> String {
        let word = match (self, self.exit()) {
            (Self::Spec(_) | Self::Rollout(library::Error::InvalidSpec { .. }), _) => "InvalidSpec",
            (Self::Rollout(library::Error::Failed(report)), _) => return report.reason.to_string(),
            (Self::WatchDeleted { .. }, _) => "WatchDeleted",
            (Self::WatchReplaced { .. }, _) => "WatchReplaced",
            (_, Exit::BadInput) => "BadInput",
            (_, Exit::CommandFailed) => "CommandFailed",
            (_, Exit::NoAccess) => "NoAccess",
            (_, Exit::Signal(_)) => "Interrupted",
            (_, Exit::Success | Exit::Failure | Exit::OutOfTime) => "NoVerdict",
        };
        word.into()
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Release(ReleaseError::Helm { .. }) => Exit::NoAccess,
            Self::Usage(_)
            | Self::Report(_)
            | Self::Input(_)
            | Self::Release(_)
            | Self::Document(_)
            | Self::KubeconfigFile(_)
            | Self::Manifest(_)
            | Self::RuleFile(_)
            | Self::Spec(_)
            | Self::Rejected(_)
            | Self::Target(_) => Exit::BadInput,
            Self::Access(_) | Self::Rollout(library::Error::NoAccess { .. }) => Exit::NoAccess,
            Self::Command(_) => Exit::CommandFailed,
            Self::Rollout(error) => Exit::of(error.reason()),
            Self::CommandNotRun { verdict: reason } | Self::EndedUnarmed { reason, .. } => Exit::of(*reason),
            Self::NoVerdictInTime { .. } => Exit::OutOfTime,
            Self::Interrupted { signal, .. } | Self::InterruptedEarly { signal } => Exit::Signal(*signal),
            Self::Unfinished => Exit::Signal(Signal::KILL.as_raw()),
            Self::WatchReplaced { .. }
            | Self::WatchDeleted { .. }
            | Self::Runtime(_)
            | Self::Signals(_)
            | Self::Output(_)
            | Self::Unencodable(_) => Exit::Failure,
            #[cfg(feature = "controller")]
            Self::Controller(_) => Exit::Failure,
            #[cfg(feature = "controller")]
            Self::SinksFile(_) => Exit::BadInput,
        }
    }
}

impl From<ApiError> for CliError {
    fn from(error: ApiError) -> Self {
        match error.code() {
            Some(400 | 422) => Self::Rejected(error),
            _ => AccessError::Request(error).into(),
        }
    }
}

impl From<Unavailable> for CliError {
    fn from(cause: Unavailable) -> Self {
        match cause.reason() {
            Reason::Forbidden | Reason::Disconnected => AccessError::Target(Box::new(cause)).into(),
            _ => Self::Target(Box::new(cause)),
        }
    }
}
