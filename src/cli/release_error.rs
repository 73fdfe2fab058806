//! Why the members of a release, or its cluster, cannot be known.

use std::io;

/// The advice for a command that does not say with certainty what it releases.
const NAME_THE_MEMBERS: &str = "name the members before --, with -f, -k, --helm-release, -l or TYPE/NAME";

#[derive(Debug, thiserror::Error)]
pub enum ReleaseError {
    #[error("cannot tell what the command releases, because {0}; {NAME_THE_MEMBERS}")]
    Uncertain(Uncertainty),
    #[error("with {0} the command changes nothing, so there is no release to follow")]
    DryRun(String),
    #[error(
        "cannot tell which cluster the command changes, because of {0}; give --context or --kubeconfig before --, and \
         name the members there too"
    )]
    OwnServer(String),
    #[error("our {flag} says {ours}, but the command says {theirs}")]
    Conflict {
        flag: &'static str,
        ours: String,
        theirs: String,
    },
    #[error("our {flag} says {ours}, but the command names none, and so uses {theirs}; give it to the command too")]
    NotPassedOn {
        flag: &'static str,
        ours: String,
        theirs: String,
    },
    #[error("our kubeconfig leads to {ours}, but the command's leads to {theirs}; give both the same --kubeconfig")]
    OtherCluster { ours: String, theirs: String },
    #[error("{0} needs a command after --; without one, the members are judged as they are")]
    NeedsCommand(&'static str),
    #[error("--kinds chooses among the objects that -l matches or the namespace holds, but here the members are named")]
    KindsOfNamedMembers,
    #[error("the release has no members: {0}")]
    Empty(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{path}: {cause}")]
    Directory { path: String, cause: io::Error },
    #[error("cannot run {program}, which is needed to find the members: {cause}")]
    NoProgram { program: String, cause: io::Error },
    #[error("{command} failed: {message}")]
    Kustomize { command: String, message: String },
    #[error("cannot read the Helm release, because {command} failed: {message}")]
    Helm { command: String, message: String },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Uncertainty {
    #[error("its flag {0} is not known here (our own flags go before --)")]
    UnknownFlag(String),
    #[error("its flag {0} lacks a value")]
    NoValue(String),
    #[error("its flag {0} may change that")]
    Flag(String),
    #[error("its argument {0:?} is not understood")]
    Argument(String),
    #[error("it names no manifest")]
    NoManifest,
    #[error("it names no Helm release")]
    NoRelease,
    #[error("{0} is a URL, which is not fetched")]
    Url(String),
    #[error("{0} is a pipe, which can be read only once")]
    Pipe(String),
}

impl From<Uncertainty> for ReleaseError {
    fn from(cause: Uncertainty) -> Self {
        Self::Uncertain(cause)
    }
}
