//! Why a kubeconfig or its credentials cannot be used. No message quotes a secret.

use std::{io, path::PathBuf, process::ExitStatus};

use kube::config::LoadDataError;

#[derive(Debug, thiserror::Error)]
pub enum KubeconfigError {
    #[error("it has no current-context; set one, or use --context")]
    NoCurrentContext,
    #[error("it has no context {0}")]
    NoContext(String),
    #[error("it has no cluster {0:?}, which the context names")]
    NoCluster(String),
    #[error("the cluster has no server")]
    NoServer,
    #[error("the server must be a URL such as https://HOST:PORT")]
    InvalidServer,
    #[error("the proxy must be a URL that begins with http://, https:// or socks5://")]
    InvalidProxy,
    #[error("NO_PROXY must be a list of hosts, domains and networks")]
    InvalidNoProxy,
    #[error("cannot read the certificate-authority {}: {cause}", path.display())]
    UnreadableAuthority { path: PathBuf, cause: io::Error },
    #[error("certificate-authority-data is not base64")]
    AuthorityNotBase64,
    #[error("the certificate authority is no certificate in PEM form")]
    InvalidAuthority,
    #[error("it names no certificate authority, and this machine has none")]
    NoAuthority,
    #[error("tls-server-name is no host name or address")]
    InvalidServerName,
    #[error("the name to impersonate holds a control character")]
    InvalidImpersonation,
    #[error("{0}")]
    Other(Box<kube::config::KubeconfigError>),
}

impl From<kube::config::KubeconfigError> for KubeconfigError {
    fn from(error: kube::config::KubeconfigError) -> Self {
        use kube::config::KubeconfigError as Kube;
        match error {
            Kube::CurrentContextNotSet => Self::NoCurrentContext,
            Kube::LoadContext(name) => Self::NoContext(name),
            Kube::LoadClusterOfContext(name) => Self::NoCluster(name),
            Kube::MissingClusterUrl => Self::NoServer,
            Kube::ParseClusterUrl(_) => Self::InvalidServer,
            Kube::ParseProxyUrl(_) => Self::InvalidProxy,
            Kube::ParseNoProxy(_) => Self::InvalidNoProxy,
            Kube::LoadCertificateAuthority(LoadDataError::ReadFile(cause, path)) => {
                Self::UnreadableAuthority { path, cause }
            }
            Kube::LoadCertificateAuthority(_) => Self::AuthorityNotBase64,
            Kube::ParseCertificates(_) => Self::InvalidAuthority,
            other => Self::Other(Box::new(other)),
        }
    }
}

/// rustls describes these two by the names of its own types.
#[derive(Debug, thiserror::Error)]
pub enum UntrustedServer {
    #[error("the server's certificate is not signed by a trusted certificate authority")]
    UnknownIssuer,
    #[error("the server's certificate cannot be used; it must be X.509 version 3, and not that of an authority")]
    Unusable,
}

/// No variant has a `source`, because a failed request is reported by its innermost cause.
#[derive(Debug, thiserror::Error)]
pub enum CredentialError {
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: String, cause: io::Error },
    #[error("the token file {path} is empty")]
    EmptyTokenFile { path: String },
    #[error("the token holds a line break or another control character")]
    InvalidToken,
    #[error("{field} is not base64")]
    NotBase64 { field: &'static str },
    #[error("the client certificate is not in PEM form")]
    InvalidCertificate,
    #[error("a client certificate needs its key")]
    NoKey,
    #[error("the client key must be in PEM form, unencrypted, and RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519")]
    InvalidKey,
    #[error("the client key does not belong to the client certificate")]
    KeyMismatch,
    #[error("the auth-provider {name} gives no token; use an exec plugin")]
    AuthProvider { name: String },
    #[error("the exec plugin has no command")]
    NoPluginCommand,
    #[error("the exec plugin {program} {problem}")]
    Plugin { program: String, problem: PluginProblem },
}

#[derive(Debug, thiserror::Error)]
pub enum PluginProblem {
    #[error("needs a terminal, and standard input is none")]
    NoTerminal,
    #[error("cannot be run: {cause}. {install_hint}")]
    NotStarted { cause: io::Error, install_hint: String },
    #[error("failed with {0}")]
    Failed(ExitStatus),
    #[error("printed no valid ExecCredential")]
    InvalidOutput,
    #[error("gave neither a token nor a client certificate")]
    NoCredential,
}
